"""Input locations: local paths, and fsspec URLs that each machine downloads into its cache."""

import hashlib
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from factpath.core.atomic import remove_path, replace_file_atomically
from factpath.core.errors import FactpathError
from factpath.core.redaction import redact_text, redact_url
from factpath.io.streams import list_files

log = logging.getLogger(__name__)


class RemoteUrl(str):
    """A URL whose string value has no credentials, so it can be printed and stored. Requests use `full_url`."""

    full_url: str

    def __new__(cls, url: str | Path) -> Self:
        instance = super().__new__(cls, redact_url(str(url)))
        instance.full_url = url.full_url if isinstance(url, RemoteUrl) else str(url)
        return instance


Location = Path | str  # a local path or a URL
# Metadata keys whose values change with a file. A file with none of them is downloaded once per process.
_VERSION_KEYS = ("etag", "last-modified", "lastmodified", "last_modified", "mtime", "modify", "md5hash", "created")
_DATABASE_URL = re.compile(r"(?:postgres|postgresql|mysql|mariadb|mssql|oracle|sqlite)(?:\+\w+)?://")
_PROCESS_TOKEN = secrets.token_hex()


class FileInfo(NamedTuple):
    location: Location
    size: int
    version: str  # changes when the file does


def parse_location(text: Any) -> Location:
    if isinstance(text, RemoteUrl):
        return text
    text = str(text)
    if text.startswith("file://"):
        return Path(unquote(text.removeprefix("file://")))
    return RemoteUrl(text) if "://" in text else Path(text).expanduser()


def list_file_infos(location: Location) -> list[FileInfo]:
    """List the file at `location`, or the non-hidden files of a directory, recursively."""
    if isinstance(location, Path):
        stats = ((file, file.stat()) for file in list_files(location))
        return [FileInfo(file, stat.st_size, f"{stat.st_mtime_ns} {stat.st_ctime_ns}") for file, stat in stats]
    url = RemoteUrl(location)
    with _open_filesystem(url) as (filesystem, path):
        # HTTP reports every URL as a file, so a trailing slash marks a directory.
        if not url.full_url.endswith("/") and (metadata := filesystem.info(path))["type"] == "file":
            return [_make_file_info(url, metadata)]
        names = [name for name in sorted(filesystem.find(path)) if "/." not in "/" + name.removeprefix(path)]
        return [_make_file_info(RemoteUrl(filesystem.unstrip_protocol(name)), filesystem.info(name)) for name in names]


def fetch_location(location: Location) -> Path:
    """Return a local path unchanged, or the path of an up-to-date cached copy of a URL."""
    if isinstance(location, Path):
        return location
    from filelock import FileLock

    url = RemoteUrl(location)
    files = list_file_infos(url)
    url_cache_directory = get_cache_directory() / "fetched" / _compute_short_hash(url.full_url)
    local_path = url_cache_directory / _compute_short_hash(files) / (_get_url_path(url).name or "files")
    url_cache_directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{url_cache_directory}.lock"):
        if not local_path.exists():
            log.info("Fetching %s", local_path.name)
            remove_path(url_cache_directory)
            with replace_file_atomically(local_path) as temporary_path:
                for file in files:
                    _download_file(
                        RemoteUrl(file.location),
                        temporary_path / _get_url_path(file.location).relative_to(_get_url_path(url)),
                    )
    return local_path


def get_cache_directory() -> Path:
    import pooch

    return Path(os.environ.get("FACTPATH_CACHE") or pooch.os_cache("factpath"))


def _download_file(url: RemoteUrl, target_path: Path) -> None:
    target_path.parent.mkdir(parents=True, exist_ok=True)
    with _open_filesystem(url) as (filesystem, path):
        filesystem.get_file(path, str(target_path))


@contextmanager
def _open_filesystem(url: RemoteUrl) -> Iterator[tuple[Any, str]]:
    import fsspec

    if _DATABASE_URL.match(url):
        raise FactpathError(
            f"{url} is a database, so it needs a query, such as --query 'SELECT head, relation, tail FROM facts'. "
            "In `kedro run`, that is the parameter source.query."
        )
    try:
        yield fsspec.url_to_fs(url.full_url, use_listings_cache=False)
    except FileNotFoundError:
        raise FactpathError(f"{url} does not exist, or cannot be reached.") from None
    except Exception as error:  # each file system raises its own exception types
        reason = redact_text(str(error).replace(url.full_url, url))
        raise FactpathError(f"{url} cannot be read: {reason}") from None


def _make_file_info(url: RemoteUrl, metadata: dict[str, Any]) -> FileInfo:
    version_values = [str(value) for key, value in sorted(metadata.items()) if key.lower() in _VERSION_KEYS]
    version = " ".join(version_values) or _PROCESS_TOKEN
    if url.full_url != url:  # the query string can select the file
        version += f" {_compute_short_hash(url.full_url)}"
    return FileInfo(url, metadata["size"] or 0, version)


def _get_url_path(url: Location) -> PurePosixPath:
    """Return the URL's path with `..` resolved, so that a server's listing cannot escape the cache directory."""
    return PurePosixPath(os.path.normpath("/" + unquote(urlsplit(str(url)).path).lstrip("/")))


def _compute_short_hash(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
