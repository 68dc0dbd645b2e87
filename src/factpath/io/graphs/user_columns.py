"""All columns of a fact table, so that results can be appended to the user's rows."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.facts import find_fact_table, has_formula_guards, read_fact_rows, remove_formula_guards
from factpath.io.tables.parquet import ParquetTable
from factpath.io.tables.table import RowTable, Table, is_apoc_header, normalize_labels


class FactFile(NamedTuple):
    """Two views of the same rows, in the file's order."""

    facts: pd.DataFrame  # the columns of `FactRows.rows`
    cells: pd.DataFrame  # every column of the file, with its original name


def read_fact_file(path: Path, *, encoding: str = "utf-8", columns: Sequence[str] = ()) -> FactFile:
    """Read the facts and all cells of `path`. A non-blank row without a fact gets empty labels."""
    table = find_fact_table(path, encoding=encoding, columns=columns)
    parsed = read_fact_rows(table, columns)
    fact_indices = [index for name, index in parsed.column_indices.items() if name in FACT_COLUMNS]
    cells = _read_cells(table, fact_indices)
    is_fact = cells.index.isin(parsed.rows.index)
    is_blank = (cells.astype("str").fillna("").apply(normalize_labels) == "").to_numpy(bool)
    # APOC writes its nodes into the same table.
    is_note = is_blank[:, fact_indices].all(axis=1) & ~is_blank.all(axis=1) & (not is_apoc_header(table.header or []))
    if table.column_names:
        header = table.column_names
    elif isinstance(table, RowTable) and len(cells) and not is_fact[0] and not is_note[0]:
        header = cells.iloc[0].tolist()  # an unknown header, which `read_fact_rows` has dropped
    else:
        default_names = {index: name for name, index in parsed.column_indices.items() if name in FACT_COLUMNS}
        header = [default_names.get(index, "") for index in range(cells.shape[1])]
    row_indices = np.flatnonzero(is_fact | is_note)
    facts = parsed.rows.drop(columns="negated").set_axis(np.flatnonzero(is_fact)).reindex(row_indices, fill_value="")
    cells = cells.iloc[row_indices].set_axis(_make_unique_names(header[: cells.shape[1]]), axis=1)
    return FactFile(facts.reset_index(drop=True), cells.reset_index(drop=True))


def find_unused_name(name: str, used_names: Container[str]) -> str:
    """Return `name`, or else the first of `name_2`, `name_3` and so on that is not in `used_names`."""
    unused_name = name
    suffix = 1
    while unused_name in used_names:
        suffix += 1
        unused_name = f"{name}_{suffix}"
    return unused_name


def _read_cells(table: Table, fact_indices: list[int]) -> pd.DataFrame:
    if isinstance(table, ParquetTable):
        return table.load_typed()
    column_indices = {str(index): index for index in range(max(table.width, len(fact_indices)))}
    cells = table.read_cells(column_indices, list(map(str, fact_indices)))
    return cells.apply(remove_formula_guards) if has_formula_guards(table) else cells


def _make_unique_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for column_number, name in enumerate(header, 1):
        names[find_unused_name(name or f"column {column_number}", names)] = None
    return list(names)
