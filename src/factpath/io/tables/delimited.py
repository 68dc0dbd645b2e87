"""Delimited text. Arrow parses regular files; Python's `csv` parses irregular ones and reports line numbers."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from factpath.core.errors import FactpathError
from factpath.io.limits import MAX_BYTES_PER_LINE, check_line_lengths
from factpath.io.tables.table import (
    PADDING_CHARACTERS,
    QUOTED_PATTERN,
    SAMPLE_ROW_COUNT,
    Row,
    RowTable,
    TableSpec,
    get_row_width,
    is_comment,
)

_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
# Labels contain commas and spaces far more often than tabs, so a tab has the highest weight and a space the lowest.
_SEPARATOR_WEIGHTS = {"\t": 2.0, " ": 0.3}
_SAMPLE_BYTES = 2**20
_MAX_COLUMNS_FOR_ARROW = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class DelimitedTable(RowTable):
    content: bytes  # UTF-8
    separators: str  # the candidates; `detect_layout` selects one
    is_quoted_tsv: bool = False  # a TSV in which quotes keep a tab or a line break inside a field

    @classmethod
    def from_bytes(cls, source_location: str, name: str, content: bytes) -> Self:
        check_line_lengths(source_location, content)
        if separator_hint := re.match(rb'"?sep=([\t -~])"?(?=[\r\n])', content):  # Excel's hint
            content = content[separator_hint.end() :]
        separators = separator_hint[1].decode() if separator_hint else "".join(_SEPARATOR_NAMES)
        return cls(source_location=source_location, name=name, format="text", content=content, separators=separators)

    def detect_layout(self, spec: TableSpec) -> Self:
        candidates = []
        sample_end = 2 * _SAMPLE_BYTES
        # The first separator stands for all that do not occur, which give the same single column.
        present_separators = [
            item for item in self.separators[1:] if self.content.find(item.encode(), 0, sample_end) >= 0
        ]
        for separator in [self.separators[0], *present_separators]:
            format_name = f"text separated by {_SEPARATOR_NAMES.get(separator, repr(separator))}"
            table = replace(self, separators=separator, format=format_name)
            rows = table.read_sample_rows()
            table = table.detect_layout_from_rows(rows, spec)
            widths = np.array([get_row_width(cells) for _, cells in rows if not is_comment(cells)] or [0])
            # A sentence that is split at spaces can contain the column names "from", "to" and "type".
            is_prose = separator == " " and (
                np.mean(widths == table.width) < 0.5 or "\t" in "".join(table.header or [])
            )
            if table.header and not is_prose:
                return table
            if table.header:
                continue
            regular_fraction = np.mean(widths == table.width) * (table.width >= spec.min_width)
            score = np.mean(widths >= spec.min_width) if separator == "\t" else regular_fraction
            # Two columns may be too few, but the error message should still name their separator.
            score = max(score, 0.4 * np.mean(widths == 2))
            candidates.append(((score * _SEPARATOR_WEIGHTS.get(separator, 1.0), table.width == spec.min_width), table))
        return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else table

    def iter_rows(self) -> Iterator[Row]:
        is_tsv = self.separators == "\t"
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline=""),
            delimiter=self.separators,
            quoting=csv.QUOTE_NONE if is_tsv and not self.is_quoted_tsv else csv.QUOTE_MINIMAL,
            skipinitialspace=not is_tsv,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                if "".join(cells).strip(PADDING_CHARACTERS):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise self.make_error(line, "a quote is not closed where its field ends") from None

    def read_cells(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        table = self._read_with_arrow(column_indices)
        needs_unquoting = self.separators == "\t" and b'"' in self.content
        if table is None:
            # Two unpaired quotes would enclose both tabs and line breaks, so a field may contain only one of the two.
            is_quoted = needs_unquoting and self._has_only_field_quotes(r'(?:[^"\t]|"")*|(?:[^"\r\n]|"")*')
            with _allow_long_fields():
                table = RowTable.read_cells(replace(self, is_quoted_tsv=is_quoted), column_indices, required_columns)
            needs_unquoting &= not is_quoted
        return _unquote_cells(table) if needs_unquoting else table

    def format_width_mismatch(self, expected: int, actual: int) -> str:
        may_need_quotes = actual > expected and self.separators != "\t"
        hint = "; a label that contains the separator needs quotes" if may_need_quotes else ""
        return f"expected {expected} fields separated by {self.separators!r}, found {actual}{hint}"

    def read_sample_rows(self) -> list[Row]:
        """Return the first rows up to any parse error, which may only mean that the separator is wrong."""
        end = self.content.find(b"\n", _SAMPLE_BYTES)
        sample = replace(self, content=self.content[:end]) if end > 0 else self
        rows: list[Row] = []
        with suppress(FactpathError), _allow_long_fields():
            rows.extend(islice(sample.iter_rows(), SAMPLE_ROW_COUNT))
        return rows

    def _read_with_arrow(self, column_indices: dict[str, int]) -> pd.DataFrame | None:
        """Return the cells if each line is one row of `width` cells, so that both parsers agree. Else return None."""
        if not max(column_indices.values()) < self.width <= _MAX_COLUMNS_FOR_ARROW or not self._is_plainly_quoted():
            return None
        selected_columns = [str(index) for index in column_indices.values()]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(self.content),
                arrow_csv.ReadOptions(
                    skip_rows=self.skipped_line_count,
                    column_names=[str(index) for index in range(self.width)],
                    block_size=MAX_BYTES_PER_LINE,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separators, quote_char=self.separators != "\t" and '"', ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(selected_columns, pa.large_string()),
                    include_columns=selected_columns,
                ),
            )
        except pa.ArrowInvalid:
            return None
        lines = pd.RangeIndex(self.skipped_line_count + 1, self.skipped_line_count + 1 + len(table))
        return table.rename_columns(list(column_indices)).to_pandas().set_axis(lines)

    def _is_plainly_quoted(self) -> bool:
        """Return whether quotes only enclose whole fields within a line. Arrow merges rows at any other quote."""
        if self.separators == " " and re.search(rb"  |[\r\n] |^ ", self.content):
            return False
        return self.separators == "\t" or b'"' not in self.content or self._has_only_field_quotes(r'(?:[^"\r\n]|"")*')

    def _has_only_field_quotes(self, content_pattern: str) -> bool:
        """Return whether every quote belongs to a quoted field whose text matches `content_pattern`."""
        terminators = rf"\x{ord(self.separators):02x}\r\n"
        field_pattern = rf'(?:"(?:{content_pattern})"|[^"{terminators}]*)'
        content_array = pa.array([self.content], pa.large_binary())
        return bool(
            compute.match_substring_regex(content_array, rf"\A{field_pattern}(?:[{terminators}]{field_pattern})*\z")[
                0
            ].as_py()
        )


@contextmanager
def _allow_long_fields() -> Iterator[None]:
    """Raise the field size limit of `csv`, because an unused column may be as long as a line."""
    previous_limit = csv.field_size_limit(MAX_BYTES_PER_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _unquote_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Remove a spreadsheet's quoting from TSV cells, unless some quote is not part of a fully quoted cell."""
    columns = {name: table[name].str.strip(PADDING_CHARACTERS) for name in table}
    is_quoted = {name: cells.str.fullmatch(QUOTED_PATTERN) for name, cells in columns.items()}
    if any((cells.str.contains('"', regex=False) & ~is_quoted[name]).any() for name, cells in columns.items()):
        return table
    return pd.DataFrame(
        {name: cells.mask(is_quoted[name], cells.str[1:-1].str.replace('""', '"')) for name, cells in columns.items()}
    )
