"""Size limits of input files. Each is checked before the operation whose time or memory it bounds."""

import re
from pathlib import Path
from typing import IO

import numpy as np

from factpath.core.errors import FactpathError

MAX_DECOMPRESSED_BYTES = 4 * 2**30
MAX_COMPRESSION_RATIO = 200  # real graphs compress 5 to 50 times, and decompression bombs about 1,000 times
MIN_LIMIT_BYTES = 2**26
MAX_BYTES_PER_LINE = 2**24
MAX_LABEL_LENGTH = 2**17
MAX_COMBINING_MARKS = 200  # NFC normalization sorts a character's combining marks in quadratic time
MAX_NESTING_DEPTH = 100
MAX_ENTITY_CHARACTERS = 100_000  # of all entities that an XML document declares, expanded
MAX_COLUMNS = 20_000
MAX_CELLS_PER_SHEET = 50_000_000

_DEPTH_CHANGE_BY_BYTE = np.zeros(256, np.int8)
_DEPTH_CHANGE_BY_BYTE[list(b"[{(<")] = 1
_DEPTH_CHANGE_BY_BYTE[list(b"]})>")] = -1
_NON_BRACKET_BYTES = bytes(np.flatnonzero(_DEPTH_CHANGE_BY_BYTE == 0).tolist())


class DecompressionLimit:
    """The limit on one file's decompressed size, summed over its compression layers and archive members."""

    def __init__(self, path: Path, file_size: int) -> None:
        self.path = path
        self.file_size = file_size
        self.consumed_bytes = 0
        self.max_bytes = min(MAX_DECOMPRESSED_BYTES, max(MIN_LIMIT_BYTES, MAX_COMPRESSION_RATIO * file_size))
        self.check_size(file_size)

    def check_size(self, byte_count: int) -> None:
        if byte_count <= self.max_bytes:
            return
        if self.max_bytes == MAX_DECOMPRESSED_BYTES:
            limit_text = f"{MAX_DECOMPRESSED_BYTES / 2**30:g} GiB"
        else:
            limit_text = f"{MAX_COMPRESSION_RATIO} times its size. If the file is valid, decompress it first"
        raise FactpathError(f"{self.path} decompresses to more than the limit of {limit_text}.")

    def consume_bytes(self, byte_count: int) -> None:
        self.consumed_bytes += byte_count
        self.check_size(self.consumed_bytes)

    def consume_label_bytes(self, byte_count: int) -> None:
        """Count a quarter of `byte_count`, as Parquet dictionaries and Turtle prefixes expand more than gzip."""
        self.consume_bytes(byte_count // 4)

    def read_stream(self, stream: IO[bytes]) -> bytes:
        blocks = []
        while block := stream.read(max(self.file_size, 2**20)):  # an uncompressed file takes one read
            self.consume_bytes(len(block))
            blocks.append(block)
        return b"".join(blocks)


def get_line_number(content: bytes, offset: int) -> int:
    return 1 + (content.count(b"\n", 0, offset) or content.count(b"\r", 0, offset))


def check_line_lengths(source_location: str, content: bytes) -> None:
    start = 0
    while (end := start + MAX_BYTES_PER_LINE + 1) <= len(content):
        if (line_end := max(content.rfind(b"\n", start, end), content.rfind(b"\r", start, end))) < 0:
            raise FactpathError(
                f"{source_location}, line {get_line_number(content, start)}: "
                f"the line is over the limit of {MAX_BYTES_PER_LINE:,} bytes."
            )
        start = line_end + 1


def check_nesting_depth(source_location: str, content: bytes, literal_pattern: re.Pattern[bytes]) -> None:
    """Bound the parser's recursion depth. Brackets inside matches of `literal_pattern` do not count."""
    brackets = np.frombuffer(literal_pattern.sub(b"", content).translate(None, _NON_BRACKET_BYTES), np.uint8)
    if _DEPTH_CHANGE_BY_BYTE[brackets].cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING_DEPTH:
        raise FactpathError(f"{source_location} is nested deeper than the limit of {MAX_NESTING_DEPTH} levels.")
