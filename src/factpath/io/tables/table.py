"""The format-independent table interface. Every cell is a string."""

import io
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import webencodings

from factpath.core.errors import FactpathError
from factpath.io.limits import MAX_COLUMNS, MAX_COMBINING_MARKS, MAX_LABEL_LENGTH, DecompressionLimit, get_line_number
from factpath.io.streams import make_encoding_error, open_stream

PADDING_CHARACTERS = " \t\r\n\u00a0\u3000\u200b\ufeff"
QUOTED_PATTERN = r'"(?:[^"]|"")*"'
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
SAMPLE_ROW_COUNT = 200
HEADER_SEARCH_ROW_COUNT = 20
EDGE_ROW_UNIT = "edge"  # of a format in which any property of an edge, even its relation, is optional
_MAX_COLUMN_NAME_LENGTH = 200
_APOC_COLUMNS = {"_id": ":id", "_labels": ":label", "_start": ":startid", "_end": ":endid", "_type": ":type"}

Row = tuple[int, list[str]]  # the first line number and the cells; a plain tuple, for speed


class TableSpec(NamedTuple):
    """The minimum column count and the header predicate that a reader requires of a table."""

    min_width: int
    is_header: Callable[[list[str]], bool]


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(ABC):
    """A file, archive member or sheet. Call `detect_layout` before `read_cells` or `read_labels`."""

    source_location: str  # for messages
    name: str
    format: str
    row_unit: str = "line"
    header: list[str] | None = None  # set only if `TableSpec.is_header` accepts it
    width: int = 0
    prefixes: Mapping[str, str] = field(default_factory=dict)  # the namespace of each RDF prefix
    statements: pd.DataFrame | None = None  # the RDF triples that are not facts, for `AttributeTables`

    @abstractmethod
    def detect_layout(self, spec: TableSpec) -> Self: ...

    @abstractmethod
    def read_cells(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        """Return the raw cells at `column_indices`, indexed by line number."""

    @property
    def column_names(self) -> list[str] | None:
        """The column names, recognized or not, or None if the file may have no header."""
        return self.header

    def read_labels(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        """Return the normalized cells at `column_indices`, indexed by line number, without blank rows."""
        cells = self.read_cells(column_indices, required_columns)
        self._check_lengths(cells)
        table = pd.DataFrame({name: normalize_labels(cells[name]) for name in cells})
        is_empty = table == ""
        # APOC writes nodes and relationships into one table, each blank in the other's columns.
        is_blank = (is_empty[required_columns] if is_apoc_header(self.header or []) else is_empty).all(axis=1)
        for name in required_columns:
            self.raise_if_invalid(is_empty[name] & ~is_blank, f"the {name} is empty")
        return table[~is_blank] if is_blank.any() else table

    def read_sample(self, column_indices: list[int], key_index: int) -> pd.DataFrame:
        """Return the trimmed cells of the first rows, by column index. Every row has the column `key_index`."""
        columns = {str(index): index for index in [key_index, *column_indices]}
        cells = self.read_cells(columns, [str(key_index)])[:SAMPLE_ROW_COUNT]
        return pd.DataFrame({index: cells[str(index)].str.strip(PADDING_CHARACTERS) for index in column_indices})

    def make_error(self, line_number: int, reason: str) -> FactpathError:
        return FactpathError(f"{self.source_location}, {self.row_unit} {line_number}: {reason}.")

    def raise_if_invalid(self, is_invalid: pd.Series, reason: str) -> None:
        """Raise `FactpathError` with `reason` for the first row where `is_invalid` is true."""
        if is_invalid.any():
            raise self.make_error(is_invalid.idxmax(), reason)

    def _check_lengths(self, cells: pd.DataFrame) -> None:
        for name in cells:
            long_cells = cells[name][cells[name].str.len() > MAX_COMBINING_MARKS]
            self.raise_if_invalid(
                long_cells.str.len() > MAX_LABEL_LENGTH,
                f"a field is over the limit of {MAX_LABEL_LENGTH:,} characters",
            )
            self.raise_if_invalid(
                long_cells[~long_cells.str.isascii()].str.contains(rf"\pM{{{MAX_COMBINING_MARKS + 1}}}"),
                f"a letter has more than the limit of {MAX_COMBINING_MARKS} accents",
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedTable(Table):
    """A table whose format stores column names.

    `load_columns(column_indices, scalar_indices)` reads columns, and rejects lists in those at `scalar_indices`.
    """

    names: list[str]
    load_columns: Callable[[list[int], list[int]], pd.DataFrame]

    @property
    def column_names(self) -> list[str] | None:
        are_placeholders = all(re.fullmatch(r"(?i)(?:_?c|col|column|f|v)?_?\d+", name) for name in self.names)
        return None if are_placeholders else self.names

    def detect_layout(self, spec: TableSpec) -> Self:
        return replace(self, header=self.names if spec.is_header(self.names) else None, width=len(self.names))

    def read_cells(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        scalar_indices = [column_indices[name] for name in required_columns]
        return self.load_columns(list(column_indices.values()), scalar_indices).set_axis(list(column_indices), axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class RowTable(Table):
    """A row-oriented table, with optional title rows, header and comments."""

    skipped_line_count: int = 0  # above the first row of data

    @abstractmethod
    def iter_rows(self) -> Iterator[Row]:
        """Yield the non-blank rows."""

    def read_sample_rows(self) -> list[Row]:
        return list(islice(self.iter_rows(), SAMPLE_ROW_COUNT))

    def read_sample(self, column_indices: list[int], key_index: int) -> pd.DataFrame:
        rows = [
            cells
            for line, cells in self.read_sample_rows()
            if line > self.skipped_line_count and not is_comment(cells) and cells != self.header
        ]
        columns = {
            index: [_get_cell(cells, index).strip(PADDING_CHARACTERS + '"') for cells in rows]
            for index in column_indices
        }
        return pd.DataFrame(columns, dtype="str")

    def detect_layout_from_rows(self, rows: list[Row], spec: TableSpec) -> Self:
        """Find the header and the width. Only title rows, which have fewer non-empty cells, may precede a header."""
        for row_number, (line, cells) in enumerate(rows[:HEADER_SEARCH_ROW_COUNT], 1):
            names = [cell.strip(PADDING_CHARACTERS + '"') for cell in cells[:MAX_COLUMNS]]
            if spec.is_header(names):
                return self._apply_header(names, line, rows[row_number:])
            if count_nonempty_cells(cells) >= max(spec.min_width, 2) and not is_comment(cells):
                break
        widths = [get_row_width(cells) for _, cells in rows if not is_comment(cells)]
        width = int(np.bincount(widths or [0]).argmax())
        if len({len(cells) for _, cells in rows}) == 1:  # a last column that is mostly empty still counts
            width = max(widths, default=0)
        first_line = next((line for line, cells in rows if len(cells) == width or not is_comment(cells)), 1)
        return replace(self, header=None, skipped_line_count=first_line - 1, width=width)

    def read_cells(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        rows = (row for row in self.iter_rows() if row[0] > self.skipped_line_count)
        required_width = 1 + max(column_indices[name] for name in required_columns)
        width = max(self.width, 1 + max(column_indices.values()))
        chunks = [build_text_frame({name: [] for name in column_indices}, [])]
        while batch := list(islice(rows, 20_000)):
            data_rows = [row for row in batch if len(row[1]) == width or self._is_data_row(row, required_width, width)]
            columns = {
                name: [_get_cell(cells, index) for _, cells in data_rows] for name, index in column_indices.items()
            }
            chunks.append(build_text_frame(columns, [line for line, _ in data_rows]))
        return pd.concat(chunks)

    def read_labels(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        table = super().read_labels(column_indices, required_columns)
        if self.header:  # concatenated files repeat their header
            is_header_row = np.all(
                [table[name] == self.header[index] for name, index in column_indices.items()], axis=0
            )
            return table[~is_header_row] if is_header_row.any() else table
        return table

    def format_width_mismatch(self, expected: int, actual: int) -> str:
        return f"expected {expected} cells, found {actual}"

    def _apply_header(self, header: list[str], line: int, rows: list[Row]) -> Self:
        if rows and all(re.fullmatch(r" *(?::?-{3,}:? *)?", cell) for cell in rows[0][1]):  # Markdown's delimiter row
            line = rows[0][0]
        if rows and all(
            len(cells) == len(header) + 1 and cells[0].strip('"') == str(row_number)
            for row_number, (_, cells) in enumerate(rows, 1)
        ):
            header = ["", *header]  # R writes a column of row numbers without a header cell
        return replace(self, header=header, skipped_line_count=line, width=get_row_width(header))

    def _is_data_row(self, row: Row, required_width: int, width: int) -> bool:
        """Check a row whose length is not `width`: skip a comment, accept empty trailing cells, and raise otherwise."""
        line, cells = row
        if is_comment(cells):
            return False
        if len(cells) < required_width or count_nonempty_cells(cells[width:]):
            raise self.make_error(line, self.format_width_mismatch(width, len(cells)))
        return True


def build_text_frame(columns: dict[str, list[str]], line_numbers: Iterable[int]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.array(cells, "str") for name, cells in columns.items()}, np.fromiter(line_numbers, int)
    )


def build_column_table(
    source_location: str, name: str, format_name: str, *, names: list[str], columns: Sequence[Any]
) -> NamedTable:
    """Return a table of `columns` of strings, which are lists or arrays. Rows are numbered from 1."""
    cells = build_text_frame(
        dict(zip(map(str, range(len(names))), columns, strict=True)), range(1, len(columns[0]) + 1)
    )
    return NamedTable(
        source_location=source_location,
        name=name,
        format=format_name,
        row_unit="row",
        names=names,
        load_columns=lambda column_indices, _: cells.iloc[:, column_indices],
    )


def normalize_labels(labels: pd.Series) -> pd.Series:
    """Trim `labels`, replace non-breaking spaces, and normalize to Unicode NFC."""
    labels = labels.str.strip(PADDING_CHARACTERS)
    is_non_ascii = ~labels.str.isascii().to_numpy(bool, na_value=True)
    if is_non_ascii.any():  # NFC normalization runs in Python, so apply it once per unique label
        codes, unique_labels = pd.factorize(labels[is_non_ascii], use_na_sentinel=False)
        labels[is_non_ascii] = unique_labels.str.replace("\u00a0", " ").str.normalize("NFC").array.take(codes)
    return labels


def normalize_column_name(name: str) -> str:
    """Remove letter case, punctuation, and Gremlin or Neo4j type annotations such as `(City)` in `:START_ID(City)`."""
    name = unicodedata.normalize("NFKC", name[:_MAX_COLUMN_NAME_LENGTH]).casefold()
    name = re.sub(
        r"(?<=\w):(?:string|int|long|double|float|bool|boolean)(?:\[\])?$", "", re.sub(r"[({].*[)}]$", "", name)
    )
    return re.sub(
        r"[\s_#.,-]|^\?", "", re.sub(r"^[^,;|\t]+(?=:(?:id|start_id|end_id|type|label)$)(?<!rdf)(?<!rdfs)", "", name)
    )


def is_apoc_header(header: list[str]) -> bool:
    return "_start" in header and "_end" in header


def normalize_header(header: list[str]) -> list[str]:
    apoc_names = _APOC_COLUMNS if is_apoc_header(header) else {}
    return [apoc_names.get(name) or normalize_column_name(name) for name in header]


def find_columns(header: list[str], aliases: dict[str, str]) -> dict[str, int]:
    """Map each field to the index of the first of its space-separated `aliases` that is in `header`."""
    keys = normalize_header(header)
    column_indices: dict[str, int] = {}
    for field_name, names in aliases.items():
        matches = [keys.index(name) for name in names.split() if name in keys]
        if unused_indices := [index for index in matches if index not in column_indices.values()]:
            column_indices[field_name] = unused_indices[0]
    return column_indices


def stream_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each non-blank line of a UTF-8 file, in constant memory."""
    try:
        with open_stream(path) as stream, io.TextIOWrapper(stream, "utf-8-sig") as lines:
            yield from (
                (line_number, line.rstrip("\n")) for line_number, line in enumerate(lines, start=1) if line.strip()
            )
    except UnicodeDecodeError as error:
        raise FactpathError(f"{path} cannot be read: {error}") from None


def read_text(path: Path, encoding: str = "utf-8") -> str:
    with open_stream(path) as stream:
        return decode_text(str(path), DecompressionLimit(path, path.stat().st_size).read_stream(stream), encoding)


def decode_text(source_location: str, content: bytes, encoding: str) -> str:
    try:
        text: str = webencodings.decode(content, encoding, errors="strict")[0]
    except LookupError:
        raise make_encoding_error(encoding) from None
    except UnicodeDecodeError as error:
        raise FactpathError(
            f"{source_location}, line {get_line_number(content, error.start)}: not {encoding} text. "
            "Name the file's encoding: --encoding gb18030 if Excel wrote it in China, "
            "or --encoding windows-1252 in the West."
        ) from None
    if "\0" in text:
        raise FactpathError(
            f"{source_location} is not {encoding} text: it contains null bytes. Pass --encoding utf-16 if it is UTF-16."
        )
    return text.rstrip("\x1a")


def get_row_width(cells: list[str]) -> int:
    """Return the cell count without trailing empty cells."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index].strip(PADDING_CHARACTERS)), 0)


def is_comment(cells: list[str]) -> bool:
    """Return whether the row is a `#` comment, or the code fence of a pasted Markdown table."""
    return (
        cells[0].startswith("# ")
        or cells[0] == "#"
        or (cells[0].startswith(("#", "```")) and count_nonempty_cells(cells) == 1)
    )


def count_nonempty_cells(cells: list[str]) -> int:
    return sum(bool(cell.strip(PADDING_CHARACTERS)) for cell in cells)


def _get_cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""
