"""Reading a table of facts."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.attributes import read_attribute_cells
from factpath.io.graphs.collisions import qualify_fact_identifiers
from factpath.io.graphs.column_order import order_columns
from factpath.io.graphs.column_roles import (
    FALSE_LABELS,
    TRUE_LABELS,
    detect_edges_header,
    format_relation_hint,
    list_required_fields,
    parse_column_names,
    resolve_fact_columns,
)
from factpath.io.graphs.diagnosis import diagnose_layout
from factpath.io.graphs.headers import is_facts_header, is_nodes_header, parse_id_space
from factpath.io.tables.formats import get_single_table, read_tables, select_candidate_tables
from factpath.io.tables.table import RowTable, Table, TableSpec, normalize_column_name

log = logging.getLogger(__name__)

DEFAULT_RELATION = "related_to"
_PREVIEW_ROW_COUNT = 5
# A formula's first character, after any apostrophes. Factpath's exports escape it with one more apostrophe.
FORMULA_PATTERN = r"('*[-+=@\t\r])"
ESCAPED_FORMULA_PATTERN = f"^'{FORMULA_PATTERN}"
_TRUE_VALUES = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "是"]
_FALSE_VALUES = ["", "false", "f", "no", "n", "0", "0.0", "falsch", "faux", "否", "na", "nan", "none", "null"]


class FactRows(NamedTuple):
    rows: pd.DataFrame  # head, relation, tail, negated, and optionally verdict and endpoint name, type and scope
    layout: dict[str, Any]  # the detected format and columns, for `factpath inspect`
    column_indices: dict[str, int]  # of the fields that the table has


def read_facts(path: Path, *, encoding: str = "utf-8", columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return the columns head, relation, tail and `negated`, indexed by line number.

    `columns` gives the names or 1-based numbers of the head, relation and tail columns if the header is not recognized.
    """
    table = find_fact_table(path, encoding=encoding, columns=columns)
    [facts] = qualify_fact_identifiers([read_fact_rows(table, columns).rows]).tables
    return facts[[*FACT_COLUMNS, "negated"]]


def find_fact_table(path: Path, *, encoding: str = "utf-8", columns: Sequence[str] = ()) -> Table:
    return get_single_table(path, find_fact_tables(read_tables(path, encoding), columns), "facts")


def find_fact_tables(tables: Sequence[Table], columns: Sequence[str]) -> list[Table]:
    """Return the tables that may contain the facts. Node tables are excluded unless there are no others."""
    column_names = parse_column_names(columns)
    fact_spec = TableSpec(len(FACT_COLUMNS), lambda names: is_facts_header(names, column_names=column_names))
    node_spec = TableSpec(2, is_nodes_header)
    detected_tables = [table.detect_layout(fact_spec) for table in tables]
    if len(columns) != len(FACT_COLUMNS) and not any(table.header for table in detected_tables):
        edge_tables = [edge_table for table in detected_tables if (edge_table := detect_edges_header(table, columns))]
        if edge_tables:
            return edge_tables
    candidates = select_candidate_tables(detected_tables, fact_spec)
    return [table for table in candidates if table.header or not table.detect_layout(node_spec).header] or candidates


def read_fact_rows(table: Table, columns: Sequence[str], *, training_rows: FactRows | None = None) -> FactRows:
    """Read the facts of `table`. Without headers, a split takes its column order from `training_rows`."""
    column_indices = resolve_fact_columns(table, columns)
    try:
        facts = table.read_labels(column_indices, list_required_fields(table, column_indices))
    except FactpathError as row_error:
        raise diagnose_layout(table, column_indices, columns) or row_error from None
    if not table.header:
        known_order = training_rows.column_indices if training_rows and not training_rows.layout["header"] else None
        facts, column_indices = order_columns(table, facts, column_indices, columns=columns, known_order=known_order)
    if has_formula_guards(table):
        facts = facts.assign(**{name: remove_formula_guards(facts[name]) for name in facts})
    facts = _convert_truth_values(table, _fill_relation(table, _strip_query_syntax(table, facts), columns))
    facts = facts.assign(
        negated=parse_negated(facts, table.raise_if_invalid), **_get_scope_columns(table, column_indices, facts)
    )
    names = table.column_names
    layout = {
        "file": table.source_location,
        "format": table.format,
        "header": bool(names),
        "columns": {field: names[index] if names else f"column {index + 1}" for field, index in column_indices.items()},
        "rows": len(facts),
        "first_rows": facts[:_PREVIEW_ROW_COUNT][FACT_COLUMNS].to_numpy().tolist(),
    }
    return FactRows(facts, layout, column_indices)


def read_attributed_fact_rows(
    table: Table, columns: Sequence[str], *, training_rows: FactRows | None = None
) -> FactRows:
    """Like `read_fact_rows`, with the further columns as attributes, except those of Factpath's own exports."""
    rows, layout, indices = read_fact_rows(table, columns, training_rows=training_rows)
    used_indices = range(table.width) if has_formula_guards(table) else indices.values()
    cells, skipped = read_attribute_cells(table, rows.index, key_index=indices["head"], used_indices=used_indices)
    return FactRows(rows.assign(**dict(cells.items())), layout | {"skipped_columns": skipped}, indices)


def has_formula_guards(table: Table) -> bool:
    """Return whether the table is a Factpath export, which escapes each formula with an apostrophe."""
    names = set(table.header or [])
    return isinstance(table, RowTable) and names >= set(FACT_COLUMNS) and bool(names & {"probability", "suspicion"})


def remove_formula_guards(cells: pd.Series) -> pd.Series:
    return cells.str.replace(ESCAPED_FORMULA_PATTERN, r"\1", regex=True)


def parse_negated(facts: pd.DataFrame, raise_if_invalid: Callable[[pd.Series, str], None]) -> pd.Series:
    """Return whether each row states a false fact, according to its `negated` or `verdict` cell."""
    if "negated" not in facts:
        return parse_rejected(facts)
    values = facts["negated"].str.lower()
    raise_if_invalid(~values.isin(_TRUE_VALUES + _FALSE_VALUES), "negated is neither true, false nor empty")
    return values.isin(_TRUE_VALUES) | parse_rejected(facts)


def parse_rejected(facts: pd.DataFrame) -> pd.Series:
    """Return whether each row has the verdict `rejected`, as `factpath export` writes it."""
    return facts["verdict"].str.lower() == "rejected" if "verdict" in facts else pd.Series(False, facts.index)


def _strip_query_syntax(table: Table, facts: pd.DataFrame) -> pd.DataFrame:
    """Remove the `<>` of SPARQL results that a spreadsheet saved again, and the `[: ]` of Cypher's relationships."""
    if sum(name.startswith("?") for name in table.header or []) >= 2:
        return facts.apply(lambda cells: cells.str.replace(r"^<([^<>]*)>$", r"\1", regex=True))
    if "relation" in facts and len(facts) and facts["relation"].iloc[0].startswith("[:"):
        return facts.assign(relation=facts["relation"].str.replace(r"^\[:(\w+)(?: \{.*\})?\]$", r"\1", regex=True))
    return facts


def _fill_relation(table: Table, facts: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Give `DEFAULT_RELATION` to the edges that state no relation."""
    if "relation" not in facts:
        if not columns:
            hint = format_relation_hint(table)
            log.warning("%s names no relation, so every edge is %s.%s", table.source_location, DEFAULT_RELATION, hint)
        facts = facts.copy(deep=False)
        facts.insert(1, "relation", pd.Series(DEFAULT_RELATION, facts.index, "str"))
    elif (is_empty := facts["relation"] == "").any():
        log.warning(
            "%s: %d edges name no relation, and are %s.", table.source_location, is_empty.sum(), DEFAULT_RELATION
        )
        facts = facts.assign(relation=facts["relation"].mask(is_empty, DEFAULT_RELATION))
    return facts


def _convert_truth_values(table: Table, facts: pd.DataFrame) -> pd.DataFrame:
    """Replace the column `truth`, if any, with `negated`. A row without a value is true."""
    if "truth" not in facts:
        return facts
    values = facts["truth"].str.lower()
    table.raise_if_invalid(
        ~values.isin(["", *TRUE_LABELS, *FALSE_LABELS]), "the label is neither true, false nor empty"
    )
    is_false = values.isin(FALSE_LABELS)
    if is_false.any():
        log.warning(
            "%s: %d rows are labelled false, and are read as false facts.", table.source_location, is_false.sum()
        )
    return facts.drop(columns="truth").assign(negated=is_false.map({True: "true", False: ""}).astype("str"))


def _get_scope_columns(table: Table, column_indices: dict[str, int], facts: pd.DataFrame) -> dict[str, Any]:
    """Return each endpoint's scope: its ID space or its type. KGX and APOC identifiers are globally unique."""
    if not table.header:
        return {}
    scopes: dict[str, Any] = {}
    for endpoint in ("head", "tail"):
        type_column = f"{endpoint}_type"
        if id_space := parse_id_space(table.header[column_indices[endpoint]]):
            scopes[f"{endpoint}_scope"] = id_space
        elif type_column in column_indices:
            type_name = normalize_column_name(table.header[column_indices[type_column]])
            scopes[f"{endpoint}_scope"] = "" if type_name.endswith(("category", "labels")) else facts[type_column]
    return scopes
