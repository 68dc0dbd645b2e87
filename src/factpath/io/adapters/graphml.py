"""GraphML and GEXF.

The readers of networkx are not used: they reorder the endpoints of undirected edges, reject mixed graphs and
undeclared keys, skip nested graphs, and convert `007` to a number.
"""

import io
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, iterparse

from factpath.core.errors import FactpathError
from factpath.io.adapters.property_graphs import EdgeRecord, NodeRecord, build_property_graph_tables
from factpath.io.tables.table import Table

_YED_LABEL_TAGS = ("NodeLabel", "EdgeLabel")


def read_graphml_tables(source_location: str, content: bytes) -> list[Table]:
    names_by_key: dict[str, str] = {}
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    nodes = []
    edges = []
    edge_ids = []
    for element in _iter_elements(source_location, content, {"key", "node", "edge", "hyperedge"}):
        if element.tag == "hyperedge":
            raise FactpathError(f"{source_location} has a hyperedge. Replace it with a node and ordinary edges.")
        if element.tag == "key":
            key = element.get("id", "")
            names_by_key[key] = element.get("attr.name", key)
            for tag, tag_defaults in defaults.items():
                if element.get("for", "all") in (tag, "all") and (default := element.findtext("default")):
                    tag_defaults[names_by_key[key]] = default
            continue
        properties = defaults[element.tag] | _read_graphml_properties(element, names_by_key)
        if element.tag == "node":
            nodes.append(NodeRecord(element.get("id"), properties))
        else:
            edges.append(EdgeRecord(element.get("source"), element.get("target"), properties))
            edge_ids.append(element.get("id"))
    if all(edge_ids) and len(set(edge_ids)) < len(edge_ids):  # networkx writes a multigraph's keys as the IDs
        edges = [
            edge._replace(properties={"key": key, **edge.properties}) for edge, key in zip(edges, edge_ids, strict=True)
        ]
    return build_property_graph_tables(source_location, "GraphML", nodes=nodes, edges=edges)


def read_gexf_tables(source_location: str, content: bytes) -> list[Table]:
    titles: dict[tuple[str | None, str | None], str] = {}  # by element and attribute ID
    nodes = []
    edges = []
    for element in _iter_elements(source_location, content, {"attributes", "node", "edge"}):
        if element.tag == "attributes":
            titles |= {(element.get("class"), item.get("id")): item.get("title", "") for item in element}
            continue
        properties = {name: value for name, value in element.items() if name in ("kind", "label", "weight")}
        for item in element.iterfind("attvalues/attvalue"):
            title = titles.get((element.tag, item.get("for")), item.get("for", ""))
            properties["key" if title == "networkx_key" else title] = item.get("value", "")
        if element.tag == "node":
            nodes.append(NodeRecord(element.get("id"), properties))
        else:
            edges.append(EdgeRecord(element.get("source"), element.get("target"), properties))
    return build_property_graph_tables(source_location, "GEXF", nodes=nodes, edges=edges)


def _iter_elements(source_location: str, content: bytes, tags: set[str]) -> Iterator[Element]:
    """Yield the elements with `tags`, without namespaces. Each is cleared afterwards, to bound memory."""
    try:
        for _, element in iterparse(io.BytesIO(content)):
            element.tag = element.tag.rpartition("}")[2]
            if element.tag in tags:
                yield element
                element.clear()
    except ParseError as error:
        raise FactpathError(f"{source_location}: not XML: {error}.") from None


def _read_graphml_properties(element: Element, names_by_key: dict[str, str]) -> dict[str, str]:
    properties = {name: value for name, value in element.items() if name in ("label", "labels")}  # APOC's
    for data in element.findall("data"):
        if len(data):  # yEd's graphics
            labels = [(item.text or "").strip() for item in data.iter() if item.tag in _YED_LABEL_TAGS]
            properties.setdefault("label", next(filter(None, labels), ""))
        else:
            key = data.get("key", "")
            properties[names_by_key.get(key, key)] = data.text or ""
    if properties.get("labels", "").startswith(":"):
        properties[":LABEL"] = properties.pop("labels")[1:].replace(":", "|")
    return properties
