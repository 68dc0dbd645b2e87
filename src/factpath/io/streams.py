"""Constant-memory reading of plain or compressed files, directories and archives."""

import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import webencodings
from isal import isal_zlib

from factpath.core.errors import FactpathError

MAX_RECORD_LENGTH = 2**24
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
CORRUPTION_ERRORS: tuple[Any, ...] = (
    OSError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)
REJECTS_SCHEMA = pa.schema([("place", pa.string()), ("cause", pa.string())])

Batch = tuple[str, pa.Table]  # a table's name and a batch of its rows


class RejectedRecord(NamedTuple):
    """A record that could not be read."""

    source_location: str
    reason: str


class ArchiveMember(NamedTuple):
    source_location: str  # for messages
    name: str  # its path inside the directory or archive
    stream: IO[bytes]


@contextmanager
def open_stream(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` as a decompressed byte stream. Corruption detected while reading raises `FactpathError`."""
    from factpath.core import progress

    try:
        with progress.open_with_progress(path) as raw_stream, open_decompressed(raw_stream) as stream:
            yield stream
    except FileNotFoundError:
        raise FactpathError(f"{path} does not exist.") from None
    except EOFError:
        raise make_truncation_error(path) from None
    except CORRUPTION_ERRORS as error:
        raise FactpathError(f"{path} cannot be read: {error}. It may be corrupt or truncated.") from None


@contextmanager
def open_decompressed(raw_stream: IO[bytes]) -> Iterator[IO[bytes]]:
    import xopen  # imported lazily, like the progress bar, because the query commands import this module

    try:
        with xopen.xopen(raw_stream, "rb", threads=0) as stream:
            yield stream
    except xopen.zstd.ZstdError as error:
        raise OSError(error) from None


def make_truncation_error(source_location: str | Path) -> FactpathError:
    return FactpathError(f"{source_location} is truncated. Copy or download it again.")


def make_empty_input_error(
    sources: Iterable[Path], content_label: str, first_reject: RejectedRecord | None
) -> FactpathError:
    message = f"No {content_label} could be read from {', '.join(map(str, sources))}."
    if first_reject:
        message += f" The first malformed record is {first_reject.source_location}: {first_reject.reason}."
    return FactpathError(message)


def strip_compression_suffix(name: str) -> str:
    """Return the file name in lower case, without its compression suffix."""
    name = name.lower()
    return name.rpartition(".")[0] if name.endswith(COMPRESSION_SUFFIXES) else name


def list_files(path: Path) -> list[Path]:
    """List the file at `path`, or the non-hidden files of a directory, recursively."""
    if not path.exists():
        raise FactpathError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if file.is_file() and not _is_hidden(str(file.relative_to(path))))


def map_members[Item](path: Path, name: str, read_member: Callable[[ArchiveMember], Iterator[Item]]) -> Iterator[Item]:
    """Yield the items of `read_member` for the file, or for each of its members if it is a tar or zip archive."""
    with open_stream(path) as stream:
        if strip_compression_suffix(path.name).endswith((".tar", ".tgz")):
            members = _iter_tar_members(path, stream)
        elif path.suffix.lower() == ".zip":
            members = _iter_zip_members(path)
        else:
            members = iter([ArchiveMember(str(path), name, stream)])
        for member in members:
            if member.stream is stream or not _is_hidden(member.name):
                yield from read_member(member)


def iter_text_chunks(member: ArchiveMember, encoding: str) -> Iterator[str]:
    """Yield decoded text with universal newlines. Invalid bytes become surrogates, which the caller rejects."""
    first_block = member.stream.read(2**18)
    if declaration := re.match(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", first_block):
        encoding = declaration[1].decode()
    if not webencodings.lookup(encoding):
        raise make_encoding_error(encoding)
    blocks = chain([first_block], iter(lambda: member.stream.read(2**18), b""))
    chunks, _ = webencodings.iter_decode(blocks, encoding, "surrogateescape")
    newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        yield from map(newline_decoder.decode, chunks)
    except UnicodeDecodeError as error:
        raise FactpathError(f"{member.source_location} is not {error.encoding} text: {error.reason}.") from None
    yield newline_decoder.decode("", final=True)


def make_encoding_error(encoding: str) -> FactpathError:
    return FactpathError(f"Unknown encoding {encoding!r}. Usual ones are utf-8, gb18030 and windows-1252.")


def split_records(chunks: Iterable[str], terminator: str, source_location: str) -> Iterator[tuple[int, str]]:
    """Yield each record's first line number and its text with `terminator`, then the unterminated remainder."""
    line_number = 1
    remainder = ""
    for chunk in chunks:
        *records, remainder = (remainder + chunk).split(terminator)
        for record in records:
            yield line_number, record + terminator
            line_number += record.count("\n") + terminator.count("\n")
        if len(remainder) > MAX_RECORD_LENGTH:
            raise FactpathError(
                f"{source_location}, line {line_number}: "
                f"a record is over the limit of {MAX_RECORD_LENGTH:,} characters."
            )
    yield line_number, remainder


def _iter_tar_members(path: Path, stream: IO[bytes]) -> Iterator[ArchiveMember]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile caches every entry
            if entry.isfile() and (content := archive.extractfile(entry)):
                yield _make_member(path, entry.name, content)
        # tarfile accepts an early EOF, so check for the end-of-archive block of zeros.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise make_truncation_error(path)
    while stream.read(2**20):  # read to EOF, which verifies the checksum
        pass


def _iter_zip_members(path: Path) -> Iterator[ArchiveMember]:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                with open_zip_entry(archive, entry) as content:
                    yield _make_member(path, entry.filename, content)


def open_zip_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(entry)
    except RuntimeError:
        raise zipfile.BadZipFile(
            f"{entry.filename} needs a password, or uses an unsupported compression method"
        ) from None


def _make_member(path: Path, name: str, content: IO[bytes]) -> ArchiveMember:
    name = name.removeprefix("./").encode(errors="replace").decode()
    return ArchiveMember(f"{path}: {name}", name, content)


def _is_hidden(name: str) -> bool:
    return any(component.startswith((".", "__MACOSX")) or component == "Thumbs.db" for component in Path(name).parts)
