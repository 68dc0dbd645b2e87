"""Errors for a fact table whose layout, not a single row, makes it unreadable."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.header_detection import describe_unknown_header
from factpath.io.tables.table import (
    HEADER_SEARCH_ROW_COUNT,
    PADDING_CHARACTERS,
    RowTable,
    Table,
    count_nonempty_cells,
    is_comment,
)

_MIN_ROWS_FOR_EMPTY_COLUMN = 2  # one empty cell is reported as a row error


def diagnose_layout(table: Table, column_indices: dict[str, int], columns: Sequence[str]) -> FactpathError | None:
    """Return an error for title rows or an empty column in a table that failed to read, or None if it has neither."""
    if "relation" not in column_indices:
        return None
    fact_indices = {name: column_indices[name] for name in FACT_COLUMNS}
    with suppress(FactpathError):  # a malformed row: the caller's error applies
        return _diagnose_title_rows(table, fact_indices, columns) or _diagnose_empty_column(table, fact_indices)
    return None


def _diagnose_title_rows(table: Table, fact_indices: dict[str, int], columns: Sequence[str]) -> FactpathError | None:
    if not isinstance(table, RowTable) or table.header:
        return None
    rows = [row for row in islice(table.iter_rows(), HEADER_SEARCH_ROW_COUNT) if not is_comment(row[1])]
    title_rows = list(takewhile(lambda row: count_nonempty_cells(row[1]) < len(FACT_COLUMNS), rows))
    if not 0 < len(title_rows) < len(rows):
        return None
    body_line, _ = rows[len(title_rows)]
    if not columns:
        with suppress(FactpathError):
            facts = replace(table, skipped_line_count=body_line - 1).read_labels(fact_indices, FACT_COLUMNS)
            if reason := describe_unknown_header(facts):
                return table.make_error(body_line, reason)
    title_line, title_cells = title_rows[0]
    if count_nonempty_cells(title_cells) > 1:  # more likely a fact with a missing value
        return None
    return table.make_error(
        title_line,
        "this looks like a title row, but no known header follows it. Delete the row, "
        "or pass the header's column names with --columns (in the order head, relation, tail)",
    )


def _diagnose_empty_column(table: Table, fact_indices: dict[str, int]) -> FactpathError | None:
    cells = table.read_cells(fact_indices, FACT_COLUMNS)
    is_empty = cells.apply(lambda column: column.str.strip(PADDING_CHARACTERS) == "")
    is_empty = is_empty[~is_empty.all(axis=1)]
    if len(is_empty) < _MIN_ROWS_FOR_EMPTY_COLUMN:
        return None
    # Without column names, the first row may be an unknown header.
    can_skip_first_row = not table.column_names and len(is_empty) > _MIN_ROWS_FOR_EMPTY_COLUMN
    for field, index in fact_indices.items():
        if is_empty[field].all():
            extent = "in every row"
        elif can_skip_first_row and is_empty[field].iloc[1:].all():
            extent = "in every row but the first"
        else:
            continue
        column = repr(table.column_names[index]) if table.column_names else index + 1
        return FactpathError(
            f"{table.source_location}: column {column}, which is read as the {field}, is empty {extent}. "
            "Fill it in, or select the head, relation and tail columns with --columns."
        )
    return None
