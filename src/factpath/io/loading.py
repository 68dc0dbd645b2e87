"""A graph from any location: files, which may be remote, or a query to a database or a SPARQL endpoint."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.files import GraphFiles, assemble_graph, read_graph
from factpath.io.graphs.sources import TableSource
from factpath.io.locations import Location, RemoteUrl, fetch_location
from factpath.io.servers.paging import SourceOptions
from factpath.io.tables.table import Table, read_text

_QUERY_FILE = re.compile(r"(?i)(?!(?:select|with|prefix)\s).*\.(?:sql|rq|sparql)")


def load_graph(
    location: Location, *, nodes: Sequence[Location], encoding: str, columns: Sequence[str], options: SourceOptions
) -> GraphFiles:
    node_paths = list(map(fetch_location, nodes))
    if not options.query:
        return read_graph(fetch_location(location), node_paths=node_paths, encoding=encoding, columns=columns)
    is_file = _QUERY_FILE.fullmatch(options.query)
    query = read_text(Path(options.query).expanduser(), encoding) if is_file else options.query
    if str(location).lower().startswith(("http://", "https://")):
        from factpath.io.servers.sparql import read_endpoint_tables

        tables = read_endpoint_tables(RemoteUrl(location), query, options)
    else:
        from factpath.io.servers.sql import read_sql_tables

        tables = read_sql_tables(location, query, options)
    return read_table_graph(str(location), tables, node_paths=node_paths, encoding=encoding, columns=columns)


def read_table_graph(
    location: str,
    tables: list[Table],
    *,
    node_paths: Sequence[Path] = (),
    encoding: str = "utf-8",
    columns: Sequence[str] = (),
) -> GraphFiles:
    """Build a graph from `tables` as from a file's. Its digest is of its content, whatever the order of the rows."""
    sources = {"train": TableSource(location, tables)}
    files = assemble_graph(Path(location), sources, "", node_paths=node_paths, encoding=encoding, columns=columns)
    graph = files.graph
    hasher = hashlib.sha256(graph.facts.tobytes() + files.split_ids.tobytes())
    hasher.update(repr((graph.relations.tolist(), sorted(graph.attributes.prefixes.items()))).encode())
    false_facts = [facts.set_index(list(facts)) for facts in files.false_facts.values()]
    statements = graph.attributes.statements.set_index(FACT_COLUMNS)
    for table in (graph.nodes, graph.attributes.nodes, graph.attributes.edges, statements, *false_facts):
        row_hashes = pd.util.hash_pandas_object(table.reset_index(allow_duplicates=True), index=False)
        hasher.update(repr(list(table)).encode() + row_hashes.sort_values().to_numpy().tobytes())
    return replace(files, digest=hasher.hexdigest())
