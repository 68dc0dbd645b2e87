"""A client of the OpenAI-compatible chat completions API, for an address that the user names."""

import json
import os
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from factpath.core.errors import FactpathError
from factpath.core.hosts import is_loopback
from factpath.core.redaction import redact_url

API_KEY_VARIABLE = "FACTPATH_LANGUAGE_MODEL_KEY"
MAX_RESPONSE_BYTES = 2**20
MAX_ERROR_CHARACTERS = 300
CONNECT_TIMEOUT_SECONDS = 10

type Message = dict[str, str]


@dataclass(frozen=True)
class LanguageModel:
    """A chat model at the base `url`, such as `http://127.0.0.1:8080/v1`. `name` selects one of the server's models."""

    url: str
    name: str | None = None
    timeout_seconds: float = 60
    max_output_tokens: int = 400

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FactpathError("The language model's URL must have the form http://HOST:PORT/v1 or https://HOST/v1.")
        if "@" in self.url or parts.query or parts.fragment:
            raise FactpathError(
                f"The language model's URL must have no credentials or query. Use {redact_url(self.url)}, "
                f"and put a key in {API_KEY_VARIABLE}."
            )
        if not self.timeout_seconds > 0:
            raise FactpathError(f"timeout_seconds must be positive, not {self.timeout_seconds!r}.")

    def request_json(self, messages: list[Message], *, json_schema: dict[str, Any]) -> str:
        """Return the reply to `messages`. The server is asked to follow `json_schema`, but may not."""
        body = {
            **({"model": self.name} if self.name else {}),
            "messages": messages,
            "temperature": 0,
            "max_tokens": self.max_output_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reading", "strict": True, "schema": json_schema},
            },
        }
        content = self._post_request(body)
        try:
            return str(json.loads(content)["choices"][0]["message"]["content"])
        except ValueError, LookupError, TypeError, RecursionError:
            raise self._create_error("did not return a chat completion") from None

    def _post_request(self, body: dict[str, Any]) -> bytes:
        api_key = self._read_api_key()
        deadline = time.monotonic() + self.timeout_seconds

        def add_api_key(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if api_key:
                request.headers["Authorization"] = f"Bearer {api_key}"
            return request

        try:
            with requests.Session() as session:
                session.trust_env = not self._is_local  # a proxy would see a local server's questions and key
                response = session.post(
                    self.url.rstrip("/") + "/chat/completions",
                    json=body,
                    auth=add_api_key,  # unlike a header, this takes precedence over .netrc
                    timeout=(min(CONNECT_TIMEOUT_SECONDS, self.timeout_seconds), self.timeout_seconds),
                    hooks={"response": self._refuse_redirect},
                    stream=True,
                )
                with response:
                    content = self._read_content(response, deadline=deadline)
        except requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError:
            raise self._create_error(f"did not answer within {self.timeout_seconds:g} seconds") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise self._create_error(f"is not reachable ({type(error).__name__})") from None
        if response.status_code != requests.codes.ok:
            text = content.decode(errors="replace")
            # A server may echo a rejected key, wholly or in part.
            is_sensitive = response.status_code in (401, 403) or (api_key and api_key in text)
            detail = f"Check {API_KEY_VARIABLE}" if is_sensitive else repr(text[:MAX_ERROR_CHARACTERS])
            raise self._create_error(f"answered with status {response.status_code}. {detail}")
        return content

    def _refuse_redirect(self, response: requests.Response, **_: Any) -> None:
        """With `allow_redirects=False` instead, Requests would still read the redirect's body without a limit."""
        if response.is_redirect:
            response.close()
            raise self._create_error("answered with a redirect, which is not followed. Give the final URL")

    def _read_content(self, response: requests.Response, *, deadline: float) -> bytes:
        content = bytearray()
        while chunk := response.raw.read1(2**16, decode_content=True):
            content += chunk
            if len(content) > MAX_RESPONSE_BYTES:
                raise self._create_error(f"sent more than {MAX_RESPONSE_BYTES} bytes")
            if time.monotonic() > deadline:
                raise TimeoutError
        return bytes(content)

    def _read_api_key(self) -> str:
        api_key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (api_key.isascii() and api_key.isprintable()):
            raise FactpathError(f"{API_KEY_VARIABLE} must consist of printable ASCII characters.")
        if api_key and not self._is_local and urlsplit(self.url).scheme != "https":
            raise FactpathError(f"{API_KEY_VARIABLE} is sent only over HTTPS or to a loopback address, not {self.url}.")
        return api_key

    @property
    def _is_local(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    def _create_error(self, problem: str) -> FactpathError:
        return FactpathError(f"The language model at {self.url} {problem}.")
