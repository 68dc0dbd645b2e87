"""What the SQL and SPARQL readers share: options, secrets, the size limit, and a timeout for each page."""

import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.core.redaction import redact_text
from factpath.io import limits

PASSWORD_VARIABLE = "FACTPATH_SOURCE_PASSWORD"
TOKEN_VARIABLE = "FACTPATH_SOURCE_TOKEN"
_MAX_REASON_LENGTH = 400
_END = object()


class SourceOptions(Options):
    """The defaults are those of `conf/base/parameters.yml`, for `factpath inspect`, which reads no configuration."""

    query: str | None = None
    timeout: Annotated[float, Field(gt=0, le=10**6)] = 300
    page_size: PositiveInt = 100_000


def iter_with_timeout[Page](
    location: str, fetch_pages: Callable[[], Generator[Page]], timeout: float
) -> Iterator[Page]:
    """Yield the pages of `fetch_pages`, and raise if one takes over `timeout` seconds.

    They are fetched on a daemon thread, as not every driver has a timeout, and that of a socket restarts at each byte.
    """
    results: queue.SimpleQueue[Any] = queue.SimpleQueue()
    is_cancelled = threading.Event()

    def produce_pages() -> None:
        try:
            with closing(fetch_pages()) as pages:
                for page in pages:
                    if is_cancelled.is_set():
                        return
                    results.put(page)
            results.put(_END)
        except Exception as error:  # raised again on the caller's thread
            results.put(error)

    threading.Thread(target=produce_pages, daemon=True).start()
    try:
        while (result := results.get(timeout=timeout)) is not _END:
            if isinstance(result, Exception):
                raise result
            yield result
    except queue.Empty:
        raise make_timeout_error(location, timeout) from None
    finally:
        is_cancelled.set()


def make_timeout_error(location: str, timeout: float) -> FactpathError:
    return FactpathError(
        f"{location} returned no page of results within the timeout of {timeout:g} s. "
        f"Pass --timeout {10 * timeout:g} to wait longer; in `kedro run`, that is the parameter source.timeout."
    )


def make_source_error(location: str, reason: object, secrets: Iterable[str | None]) -> FactpathError:
    """Return an error with the server's `reason`, which may repeat any of `secrets`."""
    text = str(reason)
    all_secrets = [*secrets, os.environ.get(PASSWORD_VARIABLE), os.environ.get(TOKEN_VARIABLE)]
    for secret in sorted(filter(None, all_secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    summary = redact_text(" ".join(text.split()))[:_MAX_REASON_LENGTH].rstrip(".")
    return FactpathError(f"{location} cannot be read: {summary}.")


def make_url_error(location: str) -> FactpathError:
    return FactpathError(
        f"{location} is not a valid URL. Percent-encode the special characters of its password, "
        f"or put the password in the environment variable {PASSWORD_VARIABLE}."
    )


def check_result_size(location: str, byte_count: int) -> None:
    if byte_count > limits.MAX_DECOMPRESSED_BYTES:
        limit_text = f"{limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GiB"
        raise FactpathError(f"{location}: the results are over the limit of {limit_text}. Select fewer rows.")
