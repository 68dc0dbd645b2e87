"""Atomic replacement of files and directories: a crash leaves the previous version intact."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factpath.core.errors import FactpathError

PRIVATE_DIRECTORY = ".factpath"  # in a run directory: the files that only Factpath reads
STAGING_DIRECTORY = "stage"  # in PRIVATE_DIRECTORY: the uncommitted outputs of a run


@contextmanager
def replace_directory_atomically(directory: Path, marker_name: str) -> Iterator[Path]:
    """Yield a temporary directory, which replaces `directory` on success.

    An existing `directory` is replaced only if it contains the file `marker_name`, which identifies it as Factpath's.
    """
    temporary_path = get_sibling_path(directory, "partial")
    if directory.exists() and not (directory / marker_name).exists():
        raise FactpathError(
            f"{get_committed_path(directory)} exists and is not a Factpath model or table directory, "
            "so it is left as it is."
        )
    remove_path(temporary_path)
    temporary_path.mkdir(parents=True)
    try:
        yield temporary_path
        replace_path(temporary_path, directory)
        remove_path(get_sibling_path(directory, "previous"))
    finally:
        remove_path(temporary_path)


@contextmanager
def replace_file_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` on success. Of concurrent writers, the last wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = get_sibling_path(path, f"{secrets.token_hex(4)}.partial")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        remove_path(temporary_path)


def write_bytes_atomically(path: Path, content: bytes) -> None:
    with replace_file_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def replace_path(source: Path, target: Path) -> None:
    """Rename `source` to `target`.

    A directory cannot be renamed over another, so an existing `target` is first renamed to its sibling `previous`.
    """
    if source.is_dir() and (target.exists() or target.is_symlink()):
        remove_path(get_sibling_path(target, "previous"))
        target.rename(get_sibling_path(target, "previous"))
    source.replace(target)


def remove_path(path: Path) -> None:
    """Remove the file or directory `path` if it exists, without following symlinks."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def get_sibling_path(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def get_committed_path(path: Path) -> Path:
    """Return the path that a staged output has after the commit. Any other `path` is unchanged."""
    staging_directory = next(
        (parent for parent in path.parents if parent.parts[-2:] == (PRIVATE_DIRECTORY, STAGING_DIRECTORY)), None
    )
    return staging_directory.parents[1] / path.relative_to(staging_directory) if staging_directory else path
