"""The run directory: locking it, and committing all outputs of a run atomically."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from factpath.core.atomic import (
    PRIVATE_DIRECTORY,
    STAGING_DIRECTORY,
    get_sibling_path,
    remove_path,
    replace_file_atomically,
    replace_path,
)
from factpath.core.errors import FactpathError

_IGNORED_FILENAMES = {".DS_Store", "Thumbs.db", ".gitkeep"}
_JOURNAL_FILENAME = "delivering.json"
_REMOVALS_FILENAME = ".removals.json"  # in the staging directory; it takes effect only while the journal exists


def lock_directory(run_directory: Path) -> BaseFileLock:
    """Create and lock `run_directory`. Raise if it contains foreign files or another run holds the lock."""
    try:
        if (
            run_directory.exists()
            and not (run_directory / PRIVATE_DIRECTORY).exists()
            and {path.name for path in run_directory.iterdir()} - _IGNORED_FILENAMES
        ):
            raise FactpathError(
                f"{run_directory} holds files that Factpath did not make. Choose a new or empty directory."
            )
        (run_directory / PRIVATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
        lock = FileLock(run_directory / PRIVATE_DIRECTORY / "lock")
        lock.acquire(blocking=False)
        _finish_commit(run_directory)
        for temporary_path in list((run_directory / PRIVATE_DIRECTORY).rglob(".*.partial")):
            remove_path(temporary_path)  # of a run that was killed
    except Timeout:
        raise FactpathError(
            f"Another run is writing to {run_directory}. Wait for it, or choose another directory."
        ) from None
    except OSError as error:
        raise FactpathError(f"Cannot write to {run_directory}: {error.strerror}.") from None
    return lock


def get_staging_directory(run_directory: Path) -> Path:
    return run_directory / PRIVATE_DIRECTORY / STAGING_DIRECTORY


def commit_outputs(run_directory: Path, relative_paths: Iterable[Path], *, removals: Iterable[Path] = ()) -> None:
    """Move `relative_paths` from the staging directory into the locked `run_directory`, and delete `removals`.

    Nothing changes until the journal is on disk. After that only renames remain, which any process can finish.
    """
    staging_directory = get_staging_directory(run_directory)
    staged_paths = [
        path
        for path in relative_paths
        if (staging_directory / path).exists() and not (staging_directory / path).is_symlink()
    ]
    for path in staged_paths:
        for file in [staging_directory / path, *(staging_directory / path).rglob("*")]:
            _fsync_file(file)
    _write_paths(staging_directory / _REMOVALS_FILENAME, removals)
    _write_paths(run_directory / PRIVATE_DIRECTORY / _JOURNAL_FILENAME, staged_paths)
    _finish_commit(run_directory)


def recover_commit(run_directory: Path) -> None:
    """Finish the commit of a run that was killed between its renames. Readers call this first."""
    if (run_directory / PRIVATE_DIRECTORY / _JOURNAL_FILENAME).exists():
        with suppress(FactpathError):  # the run is alive, or the directory is read-only
            lock_directory(run_directory).release()


def _finish_commit(run_directory: Path) -> None:
    journal_path = run_directory / PRIVATE_DIRECTORY / _JOURNAL_FILENAME
    staging_directory = get_staging_directory(run_directory)
    if not journal_path.exists():
        return
    staged_paths = _read_paths(journal_path)
    removals = [
        path
        for path in _read_paths(staging_directory / _REMOVALS_FILENAME)
        if (run_directory / path).parent.resolve().is_relative_to(run_directory.resolve())
    ]
    for path in removals:
        if (run_directory / path).exists():  # renamed first, so that no reader sees a partly removed directory
            remove_path(get_sibling_path(run_directory / path, "previous"))
            (run_directory / path).rename(get_sibling_path(run_directory / path, "previous"))
    for path in staged_paths:
        if (staging_directory / path).exists():
            (run_directory / path).parent.mkdir(parents=True, exist_ok=True)
            replace_path(staging_directory / path, run_directory / path)
    for path in [*staged_paths, *removals]:
        remove_path(get_sibling_path(run_directory / path, "previous"))
    journal_path.unlink()
    remove_path(staging_directory)


def _write_paths(file: Path, paths: Iterable[Path]) -> None:
    with replace_file_atomically(file) as temporary_path:
        temporary_path.write_text(json.dumps(list(map(str, paths))))
        _fsync_file(temporary_path)


def _read_paths(file: Path) -> list[Path]:
    """Read the relative paths in `file`. The directory is untrusted, so paths that leave it are skipped."""
    paths = map(Path, json.loads(file.read_text()) if file.exists() else [])
    return [path for path in paths if path.parts and not path.anchor and ".." not in path.parts]


def _fsync_file(path: Path) -> None:
    """Flush `path` to disk: some file systems report a full disk only now, and a power loss must not truncate it."""
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
