"""A graph in memory as files, so that `factpath.fit` reads it exactly as `factpath run` reads a file."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml
from pandas.api import types

from factpath.app.session import to_absolute_location
from factpath.core.errors import FactpathError
from factpath.graph.attributes.tables import ATTRIBUTE_PREFIX
from factpath.graph.graph import FACT_COLUMNS, LIST_SEPARATOR
from factpath.io.graphs.facts import find_fact_tables, read_attributed_fact_rows
from factpath.io.graphs.headers import find_fact_columns, find_node_columns, is_edges_header
from factpath.io.graphs.schema_file import SCHEMA_FILENAME
from factpath.names.lookup import to_labels

_NODE_TUPLE_COLUMNS = ["id", "name", "type"]
_ESCAPED_IRI_CHARACTER = re.compile(r'[\x00-\x20<>"{}|^`\\]')


class InputFiles(NamedTuple):
    """Paths that are absolute, or relative to the directory of `write_input_files`."""

    facts: str
    nodes: list[str]
    schema: str | None = None


def write_input_files(facts: Any, nodes: Any, directory: Path) -> InputFiles:
    if isinstance(facts, str | os.PathLike):
        files = InputFiles(to_absolute_location(os.fspath(facts)), [])
    elif _is_graph_of(facts, "rdflib"):
        files = InputFiles(_write_turtle(facts, directory / "facts.ttl"), [])
    elif _is_graph_of(facts, "networkx"):
        files = _write_networkx_graph(facts, directory)
    else:
        files = InputFiles(_write_table(_build_fact_table(facts), directory / "facts.parquet"), [])
    if nodes is None:
        return files
    if isinstance(nodes, str | os.PathLike):
        node_file = to_absolute_location(os.fspath(nodes))
    else:
        node_file = _write_table(_build_node_table(nodes), directory / "nodes.parquet")
    return files._replace(nodes=[node_file, *files.nodes])


def _is_graph_of(value: Any, library_name: str) -> bool:
    """An instance can exist only if its library is already imported."""
    return library_name in sys.modules and isinstance(value, sys.modules[library_name].Graph)


def _write_turtle(graph: Any, path: Path) -> str:
    """Write sorted lines. rdflib's own serializers refuse the invalid IRIs that its parsers accept."""
    import rdflib

    def format_term(term: Any) -> str:
        if not isinstance(term, rdflib.URIRef):
            return str(term.n3())
        return "<" + _ESCAPED_IRI_CHARACTER.sub(lambda match: rf"\u{ord(match[0]):04X}", term) + ">"

    statements = graph.quads() if graph.context_aware else graph
    lines = [f"@prefix {prefix}: {format_term(namespace)} .\n" for prefix, namespace in graph.namespaces()]
    lines += sorted(" ".join(map(format_term, statement[:3])) + " .\n" for statement in statements)
    path.write_text("".join(lines), "utf-8", newline="\n")
    return path.name


def _write_networkx_graph(graph: Any, directory: Path) -> InputFiles:
    from factpath.io.adapters.property_graphs import read_networkx_tables

    edge_table, node_table = read_networkx_tables(graph, "The networkx graph")
    [edge_table] = find_fact_tables([edge_table], [])
    facts = read_attributed_fact_rows(edge_table, []).rows
    facts = facts.rename(columns=lambda name: name.removeprefix(ATTRIBUTE_PREFIX))
    names = node_table.column_names or []
    nodes = node_table.read_cells({name: index for index, name in enumerate(names)}, names[:1])
    node_files = [_write_table(nodes, directory / "graph_nodes.parquet")] if nodes.shape[1] > 1 else []
    files = InputFiles(_write_table(facts, directory / "facts.parquet"), node_files)
    if graph.is_directed():
        return files
    # Each edge is one fact. Without this law, its reverse would count as missing.
    laws = {relation: {"symmetric": True} for relation in facts["relation"].unique()}
    (directory / SCHEMA_FILENAME).write_text(yaml.safe_dump(laws, allow_unicode=True), "utf-8")
    return files._replace(schema=SCHEMA_FILENAME)


def _build_table(rows: Any, argument_name: str, tuple_columns: list[str]) -> pd.DataFrame:
    """Return `rows` with a named index as columns. Tuples get `tuple_columns`."""
    if isinstance(rows, pd.DataFrame):
        return rows.reset_index([name for name in rows.index.names if name is not None and name not in rows])
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise FactpathError(
            f"{argument_name} must be a DataFrame, a list of rows or a path, not {type(rows).__name__}."
        )
    min_length = len(FACT_COLUMNS) if tuple_columns == FACT_COLUMNS else 2
    records = []
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            if not types.is_list_like(row, allow_sets=False) or not min_length <= len(row) <= len(tuple_columns):
                raise FactpathError(f"{argument_name}[{index}] must be ({', '.join(tuple_columns)}), not {row!r}.")
            row = dict(zip(tuple_columns, row, strict=False))
        records.append(dict(row))
    # As objects, large integers stay exact beside a missing value.
    return pd.DataFrame(records, columns=None if records else tuple_columns, dtype=object)


def _build_fact_table(facts: Any) -> pd.DataFrame:
    """Three columns with unknown names are read like a file without a header, whose column order is checked."""
    table = _build_table(facts, "facts", FACT_COLUMNS)
    names = list(map(str, table.columns))
    if len(names) != len(FACT_COLUMNS) or is_edges_header(names):
        return table
    relation_index = find_fact_columns(names).get("relation")
    if relation_index is None:
        return table.set_axis(range(len(names)), axis=1)
    names = ["head", "tail"]
    names.insert(relation_index, "relation")
    return table.set_axis(names, axis=1)


def _build_node_table(nodes: Any) -> pd.DataFrame:
    """An index without a name has the identifiers, unless it is a range or a column has them."""
    table = _build_table(nodes, "nodes", _NODE_TUPLE_COLUMNS)
    has_id_column = "id" in find_node_columns([str(name) for name in table if name != "name"])
    if has_id_column or isinstance(table.index, pd.RangeIndex):
        return table
    return table.reset_index(names="id")


def _write_table(table: pd.DataFrame, path: Path) -> str:
    names = pd.Index(map(str, table.columns))
    if names.has_duplicates:
        raise FactpathError(f"The {path.stem} have two columns named {names[names.duplicated()][0]!r}.")
    columns = {name: _format_cells(table.iloc[:, index]).array for index, name in enumerate(names)}
    pd.DataFrame(columns).to_parquet(path, index=False)
    return path.name


def _format_cells(column: pd.Series) -> pd.Series:
    """Return the text that a clean file would have: nothing for a missing value, and 7 for the float 7.0."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if types.is_object_dtype(column):
        return to_labels(map(_format_cell, column))
    texts = column.astype("str").fillna("")
    return texts.str.removesuffix(".0") if types.is_float_dtype(column) else texts


def _format_cell(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if types.is_list_like(value) and not isinstance(value, tuple | Mapping):  # a tuple may be a composite identifier
        items = to_labels(value).tolist()
        return LIST_SEPARATOR.join(sorted(items) if isinstance(value, set | frozenset) else items)
    return value
