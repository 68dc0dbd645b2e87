"""Nodes and edges with arbitrary properties, as tables with the columns of Neo4j's import tool."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from factpath.core.errors import FactpathError
from factpath.graph.graph import LIST_SEPARATOR
from factpath.io.tables.json_records import build_record_table
from factpath.io.tables.table import EDGE_ROW_UNIT, Table


class NodeRecord(NamedTuple):
    identifier: Any
    properties: Mapping[Any, Any]


class EdgeRecord(NamedTuple):
    source: Any
    target: Any
    properties: Mapping[Any, Any]


def build_property_graph_tables(
    source_location: str, format_name: str, *, nodes: Iterable[NodeRecord], edges: Iterable[EdgeRecord]
) -> list[Table]:
    """Return the edge table and the node table. The header of the edges decides which property is the relation."""
    edge_rows = [_format_row({":START_ID": edge.source, ":END_ID": edge.target}, edge.properties) for edge in edges]
    if not edge_rows:
        raise FactpathError(f"{source_location} holds no facts: the graph has no edges.")
    node_rows = [_format_row({":ID": node.identifier}, node.properties) for node in nodes]
    return [
        build_record_table(source_location, name, list(enumerate(rows, 1)), row_unit=row_unit, format_name=format_name)
        for name, row_unit, rows in (("edges", EDGE_ROW_UNIT, edge_rows), ("nodes", "node", node_rows))
        if rows
    ]


def read_networkx_tables(graph: Any, source_location: str, *, format_name: str = "networkx") -> list[Table]:
    """Convert a networkx graph. An undirected edge is one fact, and a multigraph's text key may be its relation."""
    if len({format_value(node).strip() for node in graph}) < len(graph):
        raise FactpathError(
            f"{source_location} has distinct nodes with the same text, such as 1 and '1'. Relabel them."
        )
    if graph.is_multigraph():
        edges = [
            EdgeRecord(source, target, {"key": key, **properties} if isinstance(key, str) else properties)
            for source, target, key, properties in graph.edges(keys=True, data=True)
        ]
    else:
        edges = [EdgeRecord(*edge) for edge in graph.edges(data=True)]
    nodes = (NodeRecord(*node) for node in graph.nodes(data=True))
    return build_property_graph_tables(source_location, format_name, nodes=nodes, edges=edges)


def read_gml_tables(source_location: str, text: str) -> list[Table]:
    import networkx

    # An undirected simple graph would reorder each edge's endpoints and reject parallel edges.
    text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> directed 1 multigraph 1 ", text, count=1)
    try:
        graph = networkx.parse_gml(text, label=None)
    except (networkx.NetworkXError, RecursionError, TypeError, AttributeError) as error:
        raise FactpathError(f"{source_location}: not GML: {str(error)[:200]}.") from None
    labels = dict(graph.nodes(data="label"))
    if all(isinstance(label, str) for label in labels.values()) and len(set(labels.values())) == len(labels):
        graph = networkx.relabel_nodes(graph, labels)  # the `id` is only a position in the file
    return read_networkx_tables(graph, source_location, format_name="GML")


def _format_row(keys: dict[str, Any], properties: Mapping[Any, Any]) -> dict[str, str]:
    row = {**keys, **properties, **keys}
    return {str(name): value if type(value) is str else format_value(value) for name, value in row.items()}


def format_value(value: Any) -> str:
    """Return a Python value as the text of a cell. A missing value is empty."""
    if isinstance(value, str):
        return str(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, list):
        return LIST_SEPARATOR.join(map(format_value, value))
    if isinstance(value, set | frozenset):
        return LIST_SEPARATOR.join(sorted(map(format_value, value)))
    return json.dumps(value) if isinstance(value, bool) else str(value)
