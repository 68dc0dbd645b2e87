"""Reading the columns of a node or fact table that have no other role, as text."""

import re
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.attributes.tables import ATTRIBUTE_PREFIX, get_attribute_name
from factpath.io.tables.table import Table, is_apoc_header, normalize_labels

MAX_ATTRIBUTE_COLUMNS = 100
_APOC_COLUMNS = {"_id", "_labels", "_start", "_end", "_type"}


class AttributeCells(NamedTuple):
    cells: pd.DataFrame  # with `ATTRIBUTE_PREFIX` before each header
    skipped_columns: dict[str, str]  # the reason, by header


def read_attribute_cells(
    table: Table, lines: pd.Index, *, key_index: int, used_indices: Collection[int]
) -> AttributeCells:
    """Read the rows at `lines`, in the columns other than `used_indices`. `key_index` is a column that every row has.

    This is a separate pass, so that an attribute's cell never makes a row invalid.
    """
    headers = table.header or []
    skipped_columns: dict[str, str] = {}
    indices_by_name: dict[str, int] = {}
    for index, header in enumerate(headers[: table.width]):
        if index in used_indices or (header in _APOC_COLUMNS and is_apoc_header(headers)):
            continue
        if re.fullmatch(r"|Unnamed: \d+", header):
            skipped_columns[f"column {index + 1}"] = "it has no name"
        elif get_attribute_name(header) in indices_by_name:
            skipped_columns[f"column {index + 1}"] = f"an earlier column is named {get_attribute_name(header)!r} too"
        elif len(indices_by_name) == MAX_ATTRIBUTE_COLUMNS:
            skipped_columns[header] = f"only {MAX_ATTRIBUTE_COLUMNS} attribute columns of a table are read"
        else:
            indices_by_name[get_attribute_name(header)] = index

    def read_columns(indices: list[int]) -> dict[str, pd.Series]:
        column_indices = {ATTRIBUTE_PREFIX + headers[index]: index for index in indices}
        try:
            cells = table.read_cells({"key": key_index} | column_indices, ["key"])
        except FactpathError as error:
            if len(indices) > 1:
                return {name: cells for index in indices for name, cells in read_columns([index]).items()}
            skipped_columns[headers[indices[0]]] = str(error)
            return {}
        return {name: normalize_labels(cells[name]).reindex(lines, fill_value="") for name in column_indices}

    columns = read_columns(list(indices_by_name.values())) if indices_by_name else {}
    for name in [name for name, cells in columns.items() if (cells == "").all()]:
        skipped_columns[name.removeprefix(ATTRIBUTE_PREFIX)] = "it has no values"
        del columns[name]
    return AttributeCells(pd.DataFrame(columns, lines), skipped_columns)
