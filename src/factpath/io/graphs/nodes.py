"""Reading entities' names, synonyms, types and descriptions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import LIST_SEPARATOR, NODE_COLUMNS
from factpath.io.graphs.attributes import read_attribute_cells
from factpath.io.graphs.headers import (
    find_node_columns,
    is_attributes_header,
    is_facts_header,
    is_nodes_header,
    parse_id_space,
)
from factpath.io.tables.formats import find_candidate_tables, get_single_table, read_tables
from factpath.io.tables.table import Table, TableSpec, is_apoc_header

_ROW_COLUMNS = ["id", *NODE_COLUMNS, "space", "source_location"]
_NODE_TABLE_SPEC = TableSpec(2, is_nodes_header)
_NODE_FILE_SPEC = TableSpec(2, lambda header: is_nodes_header(header) or is_attributes_header(header))
_MIN_GLOSS_WORDS = 7
_MIN_PROSE_WORDS = 20  # higher, because titles are names and may be as long as a gloss


class NodeRows(NamedTuple):
    rows: pd.DataFrame  # as from `read_node_rows`, and the attribute columns
    layouts: list[dict[str, Any]]  # the columns of each table with a header, for `factpath inspect`


def read_nodes(paths: Sequence[Path], *, encoding: str = "utf-8") -> pd.DataFrame:
    """Return one row per identifier. The first value of each column is used, and later names become synonyms."""
    return merge_nodes(read_node_rows([table for path in paths for table in read_node_tables(path, encoding)]))


def read_node_tables(path: Path, encoding: str) -> list[Table]:
    """Return the node tables of the file at `path`."""
    tables = read_tables(path, encoding)
    return filter_node_tables(tables) or [
        get_single_table(path, find_candidate_tables(tables, _NODE_FILE_SPEC), "nodes")
    ]


def filter_node_tables(tables: Sequence[Table]) -> list[Table]:
    """Return the tables with a node header, excluding fact tables that also have `id` and `type` columns."""
    detected_tables = (table.detect_layout(_NODE_TABLE_SPEC) for table in tables)
    return [
        table
        for table in detected_tables
        if table.header and (is_apoc_header(table.header) or not is_facts_header(table.header))
    ]


def read_node_rows(tables: Sequence[Table], *extra_rows: pd.DataFrame) -> pd.DataFrame:
    """Concatenate `tables` and `extra_rows` into the columns `id`, `NODE_COLUMNS`, `space` and `source_location`."""
    empty_rows = pd.DataFrame(columns=_ROW_COLUMNS, dtype="str")
    return (
        pd.concat([empty_rows, *map(_read_node_table, tables), *extra_rows], ignore_index=True).fillna("").astype("str")
    )


def read_attributed_node_rows(tables: Sequence[Table], *extra_rows: pd.DataFrame) -> NodeRows:
    """Like `read_node_rows`, with each table's further columns as attributes."""
    row_tables = []
    layouts = []
    for table in tables:
        rows = _read_node_table(table)
        if table.header:
            indices = find_node_columns(table.header)
            cells, skipped = read_attribute_cells(
                table, rows.index, key_index=indices["id"], used_indices=indices.values()
            )
            rows = pd.concat([rows, cells], axis=1)
            roles = {
                table.header[index]: "synonyms" if field.startswith("name ") else field.replace("category", "type")
                for field, index in indices.items()
            }
            layouts.append(
                {"file": table.source_location, "rows": len(rows), "roles": roles, "skipped_columns": skipped}
            )
        row_tables.append(rows)
    return NodeRows(read_node_rows([], *row_tables, *extra_rows), layouts)


def merge_nodes(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[["id", *NODE_COLUMNS]].drop_duplicates()
    nodes = rows.drop_duplicates("id").set_index("id")
    duplicates = rows[rows["id"].duplicated(keep=False)]
    if len(duplicates):
        first_values = duplicates.mask(duplicates == "").groupby("id", sort=False).first().fillna("")
        other_names = duplicates["name"].mask(
            duplicates["name"].array == first_values["name"].reindex(duplicates["id"]).array, ""
        )
        names = pd.concat([other_names, duplicates["synonyms"]]).set_axis(pd.concat([duplicates["id"]] * 2))
        synonyms = names[names != ""].groupby(level=0).agg(lambda texts: LIST_SEPARATOR.join(dict.fromkeys(texts)))
        nodes.loc[first_values.index] = first_values.assign(
            synonyms=synonyms.reindex(first_values.index, fill_value="")
        )
    return nodes.astype("str")


def _read_node_table(table: Table) -> pd.DataFrame:
    if table.header:
        column_indices = find_node_columns(table.header)
    elif table.width <= 3 and not table.column_names:
        column_indices = dict(zip(["id", "name", "type"], range(max(table.width, 2)), strict=False))
    else:
        raise FactpathError(
            f"{table.source_location} needs a header that names its columns: "
            "id, and name, type, synonyms or description."
        )
    columns = list(dict.fromkeys(["id", *NODE_COLUMNS, *column_indices]))
    rows = table.read_labels(column_indices, ["id"]).reindex(columns=columns, fill_value="")
    if "category" in column_indices:  # KGX stores types in `category`, and `type` is usually empty
        rows["type"] = max(rows["type"], rows.pop("category"), key=lambda types: (types != "").sum())
    for column in rows.columns[1 + len(NODE_COLUMNS) :]:
        rows["synonyms"] = (rows["synonyms"] + LIST_SEPARATOR + rows.pop(column)).str.strip(LIST_SEPARATOR)
    if not table.header:
        return _extract_descriptions(rows).assign(source_location=table.source_location)
    if is_apoc_header(table.header):
        rows["type"] = rows["type"].str.lstrip(":").str.replace(":", LIST_SEPARATOR)
    id_space = parse_id_space(table.header[column_indices["id"]])
    return rows.assign(type=rows["type"].replace("", id_space), space=id_space, source_location=table.source_location)


def _extract_descriptions(rows: pd.DataFrame) -> pd.DataFrame:
    """Move sentences from `name` to `description`. If nearly all read "lemma, gloss", the lemma is the name."""
    texts = rows["name"]
    median_word_count = texts[texts != ""].str.count(r"\s+|[，。；]").median() + 1
    lemmas = texts.str.extract(r"^([^\s,]+(?: [^\s,]+){0,4}), ", expand=False)
    if median_word_count >= _MIN_GLOSS_WORDS and lemmas.notna().mean() >= 0.95:
        return rows.assign(name=lemmas.fillna(""), description=texts)
    if median_word_count >= _MIN_PROSE_WORDS or (
        median_word_count >= _MIN_GLOSS_WORDS and texts.str.contains("[.。]$").mean() > 0.5
    ):
        return rows.assign(name="", description=texts)
    return rows
