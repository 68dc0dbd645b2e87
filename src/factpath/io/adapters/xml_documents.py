"""XML input: decoding, the limits on entities and nesting, and dispatch on the root element."""

import re
from typing import NamedTuple
from xml.parsers import expat

from factpath.core.errors import FactpathError
from factpath.io.limits import MAX_ENTITY_CHARACTERS, MAX_NESTING_DEPTH, DecompressionLimit
from factpath.io.tables.table import Table

_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
_INTERNAL_ENTITY = re.compile(rb"""<!ENTITY\s+([\w.:-]+)\s+("[^"<]*"|'[^'<]*')\s*>""")
_ENTITY_REFERENCE = re.compile(rb"&([\w.:-]+);")
_RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


class _RootElement(NamedTuple):
    local_name: str
    prefixes: dict[str, str]


def read_xml_tables(source_location: str, name: str, text: str, limit: DecompressionLimit) -> list[Table]:
    """Read RDF/XML, GraphML, GEXF or SPARQL results. No parser resolves an external DTD or entity."""
    content = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text).encode()  # it names the old encoding
    root = _check_document(source_location, content)
    if root.local_name in ("graphml", "gexf"):
        from factpath.io.adapters.graphml import read_gexf_tables, read_graphml_tables

        return (read_graphml_tables if root.local_name == "graphml" else read_gexf_tables)(source_location, content)
    if root.local_name == "sparql":
        from factpath.io.adapters.sparql_results import read_result_tables

        return read_result_tables(source_location, name, content, "srx")
    if root.local_name == "Ontology" and b"<Declaration" in content:
        raise FactpathError(f"{source_location}: OWL/XML is not supported. Save the ontology as RDF/XML or Turtle.")
    if root.local_name == "RDF" or (root.local_name != "html" and _RDF_NAMESPACE in root.prefixes.values()):
        from factpath.io.adapters.rdf import read_rdf_tables

        return read_rdf_tables(source_location, name, content, "rdf", limit=limit, prefixes=root.prefixes)
    raise FactpathError(
        f"{source_location}: the root element <{root.local_name}> is not that of RDF/XML, GraphML, GEXF or SPARQL "
        "results. Save the facts in one of these formats, or as CSV."
    )


def _check_document(source_location: str, content: bytes) -> _RootElement:
    """Check well-formedness and the limits in constant memory. Expat itself bounds the references to entities."""
    parser = expat.ParserCreate("utf-8")
    roots: list[_RootElement] = []
    depth = 0

    def start_root(name: str, attributes: dict[str, str]) -> None:
        _check_entities(source_location, content[: parser.CurrentByteIndex])
        prefixes = {key[6:]: value for key, value in attributes.items() if key.partition(":")[0] == "xmlns"}
        roots.append(_RootElement(name.rpartition(":")[2], prefixes))
        parser.StartElementHandler = start_element

    def start_element(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth >= MAX_NESTING_DEPTH:
            raise FactpathError(f"{source_location} is nested deeper than the limit of {MAX_NESTING_DEPTH} levels.")

    def end_element(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler = start_root
    parser.EndElementHandler = end_element
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise FactpathError(
            f"{source_location}, line {error.lineno}: not XML: {expat.ErrorString(error.code)}."
        ) from None
    return roots[0]


def _check_entities(source_location: str, prolog: bytes) -> None:
    """Allow the short internal entities that abbreviate IRIs in OWL files.

    This scans the text, comments included, because the RDF parser expands every declaration in it, even if unused.
    """
    declarations = _INTERNAL_ENTITY.findall(prolog)
    if len(declarations) != prolog.count(b"!ENTITY"):
        raise FactpathError(
            f"{source_location} declares an external, parameter or markup entity, which is never resolved. "
            "Replace its references with their text."
        )
    lengths: dict[bytes, int] = {}
    total_length = 0
    for name, value in declarations:
        lengths[name] = len(value) + sum(lengths.get(reference, 0) for reference in _ENTITY_REFERENCE.findall(value))
        total_length += lengths[name]
        if total_length > MAX_ENTITY_CHARACTERS:
            raise FactpathError(
                f"{source_location}: its XML entities expand to more than the limit of "
                f"{MAX_ENTITY_CHARACTERS:,} characters."
            )
