"""JSON input: JSON-LD, SPARQL results, Cytoscape's elements and OBO Graphs. Anything else is read as records."""

import logging
import re
from typing import Any

from factpath.core.errors import FactpathError
from factpath.io.adapters.property_graphs import EdgeRecord, NodeRecord, build_property_graph_tables
from factpath.io.limits import DecompressionLimit
from factpath.io.tables.json_records import Records, build_json_tables, parse_json_values
from factpath.io.tables.table import Table

log = logging.getLogger(__name__)

_SCHEMA_ORG_CONTEXT = re.compile(r'("@context"\s*:\s*\[?\s*)"https?:\\?/\\?/schema\.org\\?/?"')
_SCHEMA_ORG_VOCABULARY = '{"@vocab": "http://schema.org/", "id": "@id", "type": "@type"}'


def read_json_tables(source_location: str, name: str, text: str, limit: DecompressionLimit) -> list[Table]:
    values = parse_json_values(source_location, text)
    document = values[0][1] if values else None
    if name.endswith(".jsonld") or _is_json_ld(document):
        return _read_json_ld_tables(source_location, name, text, values, limit)
    if len(values) == 1:
        if isinstance(_get_path(document, "results", "bindings"), list):
            from factpath.io.adapters.sparql_results import read_result_tables

            return read_result_tables(source_location, name, text.encode(), "srj")
        graphs = _list_objects(_get_path(document, "graphs"))
        if any("sub" in edge for graph in graphs for edge in _list_objects(graph.get("edges"))):
            return _read_obo_graph_tables(source_location, graphs)
        elements = _list_cytoscape_elements(document)
        if any("source" in data and "target" in data for data in elements):
            return _read_cytoscape_tables(source_location, elements)
    return build_json_tables(source_location, name, values)


def _get_path(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list_objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_json_ld(document: Any) -> bool:
    node = document[0] if isinstance(document, list) and document else document
    if not isinstance(node, dict):
        return False
    is_expanded = "@id" in node and all(key.startswith("@") or ":" in key for key in node)
    return is_expanded or "@context" in node or "@graph" in node


def _read_json_ld_tables(
    source_location: str, name: str, text: str, values: Records, limit: DecompressionLimit
) -> list[Table]:
    from factpath.io.adapters.rdf import read_rdf_tables

    if len(values) > 1:  # JSON Lines
        lines = text.split("\n")
        for line_number, _ in values[1:]:
            lines[line_number - 1] = "," + lines[line_number - 1]
        text = "[" + "\n".join(lines) + "]"
    text, replacement_count = _SCHEMA_ORG_CONTEXT.subn(lambda match: match[1] + _SCHEMA_ORG_VOCABULARY, text)
    if replacement_count:
        log.warning(
            "%s: schema.org's context is not fetched, so URLs written as strings are literals.", source_location
        )
    return read_rdf_tables(source_location, name, text.encode(), "jsonld", limit=limit)


def _list_cytoscape_elements(document: Any) -> list[dict[str, Any]]:
    """Return the `data` of each element. The elements are one array, or grouped into `nodes` and `edges`."""
    elements = _get_path(document, "elements") or document
    if isinstance(elements, dict):
        elements = _list_objects(elements.get("nodes")) + _list_objects(elements.get("edges"))
    return [element["data"] for element in _list_objects(elements) if isinstance(element.get("data"), dict)]


def _read_cytoscape_tables(source_location: str, elements: list[dict[str, Any]]) -> list[Table]:
    nodes = []
    edges = []
    for data in elements:
        identifier = data.pop("id", None)
        if "source" in data and "target" in data:
            edges.append(EdgeRecord(data.pop("source"), data.pop("target"), data))
        elif identifier is None:
            raise FactpathError(f"{source_location}: an element has neither an id nor both a source and a target.")
        else:
            nodes.append(NodeRecord(identifier, data))
    return build_property_graph_tables(source_location, "Cytoscape JSON", nodes=nodes, edges=edges)


def _read_obo_graph_tables(source_location: str, graphs: list[dict[str, Any]]) -> list[Table]:
    nodes = [
        NodeRecord(
            node.get("id"),
            {
                "name": node.get("lbl"),
                "synonyms": [synonym.get("val") for synonym in _list_objects(_get_path(node, "meta", "synonyms"))],
                "description": _get_path(node, "meta", "definition", "val"),
            },
        )
        for graph in graphs
        for node in _list_objects(graph.get("nodes"))
    ]
    edges = [
        EdgeRecord(edge.get("sub"), edge.get("obj"), {":TYPE": edge.get("pred")})
        for graph in graphs
        for edge in _list_objects(graph.get("edges"))
    ]
    return build_property_graph_tables(source_location, "OBO Graphs JSON", nodes=nodes, edges=edges)
