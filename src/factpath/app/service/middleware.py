"""Access checks, the body size limit and the security headers of the HTTP service."""

import hmac
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from factpath.core.hosts import is_ip_address, is_loopback

MAX_BODY_BYTES = 2**20
SPARQL_PATH = "/sparql"  # read-only, and its protocol defines other media types than JSON
_BODY_TOO_LARGE_MESSAGE = f"The body is over the limit of {MAX_BODY_BYTES} bytes."
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class AccessPolicy:
    """`allowed_hosts` are the accepted Host names. With `is_remote`, any IP address is accepted too."""

    token: str | None = None
    allowed_hosts: frozenset[str] = frozenset()
    is_remote: bool = False

    def is_allowed_host(self, host: str) -> bool:
        """Check a Host name. DNS rebinding lets another site use its own host name, but never an IP address."""
        return is_loopback(host) or host in self.allowed_hosts or (self.is_remote and is_ip_address(host))

    def is_authorized(self, authorization: str) -> bool:
        scheme, _, client_token = authorization.partition(" ")
        return not self.token or (
            scheme.lower() == "bearer" and hmac.compare_digest(client_token.strip().encode(), self.token.encode())
        )


def make_error_response(status_code: int, detail: str) -> Response:
    """Return a JSON error. It is ASCII, since `detail` may quote text that UTF-8 cannot encode."""
    headers = {"WWW-Authenticate": "Bearer"} if status_code == 401 else None
    return Response(json.dumps({"detail": detail}), status_code, headers, "application/json")


class AccessMiddleware:
    """Enforces `access_policy`. `public_paths` expose no graph data and need no token."""

    def __init__(self, app: ASGIApp, access_policy: AccessPolicy, public_paths: set[str]) -> None:
        self.app = app
        self.access_policy = access_policy
        self.public_paths = public_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > MAX_BODY_BYTES:  # a chunked body has no Content-Length
                raise HTTPException(413, _BODY_TOO_LARGE_MESSAGE)
            return message

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        handler = self._check_request(scope) or self.app
        return await handler(scope, receive_within_limit, send_with_security_headers)

    def _check_request(self, scope: Scope) -> Response | None:
        """Return an error response if the request is rejected, and None otherwise."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self.access_policy.is_allowed_host(_parse_hostname(f"//{host}")):
            return make_error_response(
                400, f"The Host header {host[:100]!r} is not this service's. Name it with --allow-host."
            )
        if scope["path"] in self.public_paths:
            return None
        if self._is_cross_site(headers, host):
            return make_error_response(403, "Requests from other sites' pages are refused.")
        if not self.access_policy.is_authorized(headers.get("authorization", "")):
            return make_error_response(401, "The token is missing or wrong. Send it as: Authorization: Bearer TOKEN")
        if (length := headers.get("content-length", "")).isdecimal() and float(length) > MAX_BODY_BYTES:
            return make_error_response(413, _BODY_TOO_LARGE_MESSAGE)
        needs_json = scope["method"] == "POST" and scope["path"] != SPARQL_PATH
        if needs_json and headers.get("content-type", "").split(";")[0].strip() != "application/json":
            return make_error_response(415, "Send the body as JSON, with the header Content-Type: application/json")
        return None

    def _is_cross_site(self, headers: Headers, host: str) -> bool:
        """Use Sec-Fetch-Site. Older browsers, and all browsers over plain HTTP, send only Origin."""
        if fetch_site := headers.get("sec-fetch-site"):
            return fetch_site not in ("same-origin", "none")
        return "origin" in headers and headers["origin"].lower().partition("://")[2] != host


def _parse_hostname(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""
