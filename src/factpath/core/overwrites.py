"""A check that a command's outputs do not overwrite its inputs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from factpath.core.errors import FactpathError


def check_no_overwrite(*, inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Raise if an input file is also an output file. A directory stands for all the files under it.

    Files are compared by inode, which covers symlinks, hard links and case-insensitive file systems.
    """
    output_files = {_get_inode(file): file for file in _walk_files(outputs)}
    if not output_files:
        return
    for input_file in _walk_files(inputs):
        if output_file := output_files.get(_get_inode(input_file)):
            alias = "" if output_file.absolute() == input_file.absolute() else f" (the same file as {output_file})"
            raise FactpathError(f"This would overwrite the input {input_file}{alias}. Choose another path for --out.")


def _walk_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield from filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])


def _get_inode(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino
