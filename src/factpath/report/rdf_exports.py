"""Facts as RDF, with the IRIs that the user's own store has."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import pandas as pd
from pyoxigraph import NamedNode, RdfFormat, Triple, parse, serialize

from factpath.core.errors import FactpathError
from factpath.graph.attributes.tables import get_attribute_name
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.query import terms

_IRI_ATTRIBUTE_NAMES = ("iri", "uri")
_STANDARD_PREFIXES = {prefix: namespace for prefix, namespace in terms.PREFIXES.items() if prefix} | {
    "biolink": "https://w3id.org/biolink/vocab/"
}


class RdfDocument(NamedTuple):
    triples: list[Triple]
    prefixes: dict[str, str]


def build_rdf_document(
    facts: pd.DataFrame,
    graph: Graph | None,
    *,
    base_iri: str = terms.BASE_IRI,
    prefixes: Mapping[str, str] | None = None,
) -> RdfDocument:
    """Convert `facts`. An entity's `iri` attribute comes first, then `prefixes`, the label itself, and `base_iri`."""
    namespaces = _STANDARD_PREFIXES | dict(prefixes or {})
    for namespace in (base_iri, *namespaces.values()):
        if not _is_iri(f"{namespace}x"):
            raise FactpathError(
                f"A base or a prefix must be the start of an IRI, such as https://example.org/, not {namespace!r}."
            )
    stated_iris = _get_stated_iris(graph, pd.concat([facts["head"], facts["tail"]])) if graph else {}

    def format_label(label: str, *, is_rdf_term: bool) -> str:
        prefix, separator, local_name = label.partition(":")
        if separator and prefix in namespaces:
            return terms.format_iri(local_name, base_iri=namespaces[prefix])
        # In RDF input, `doi:10.1/x` is an IRI. In a table, `city:42` is not.
        return f"<{label}>" if is_rdf_term and _is_iri(label) else terms.format_iri(label, base_iri=base_iri)

    lines = []
    is_rdf_graph = graph is not None and bool(graph.relations.str.fullmatch(terms.IRI_PATTERN).all())
    for head, relation, tail in facts[FACT_COLUMNS].itertuples(index=False):
        subject, predicate, value = (format_label(label, is_rdf_term=is_rdf_graph) for label in (head, relation, tail))
        if (literal := terms.format_entity(tail)).startswith('"'):
            value = literal
        lines.append(f"{stated_iris.get(head, subject)} {predicate} {stated_iris.get(tail, value)} .\n")
    triples = [quad.triple for quad in parse("".join(lines), RdfFormat.N_TRIPLES, lenient=True)]
    declared_prefixes = graph.attributes.prefixes if graph else {}
    return RdfDocument(triples, _select_used_prefixes({**namespaces, **declared_prefixes}, "".join(lines)))


def has_blank_node(facts: pd.DataFrame) -> pd.Series:
    """Return whether each fact has a blank node, whose label means nothing outside the file that it came from."""
    return facts["head"].str.startswith("_:") | facts["tail"].str.startswith("_:")


def encode_ntriples(document: RdfDocument) -> bytes:
    return serialize(document.triples, format=RdfFormat.N_TRIPLES) or b""


def encode_turtle(document: RdfDocument) -> bytes:
    return serialize(sorted(document.triples, key=str), format=RdfFormat.TURTLE, prefixes=document.prefixes) or b""


def encode_sparql_update(document: RdfDocument) -> bytes:
    # SPARQL decodes \u escapes before it parses, so the `u` after a literal's own backslash is escaped too.
    statements = re.sub(
        rb"\\\\([uU]?)",
        lambda match: rb"\\\U%08X" % ord(match[1]) if match[1] else match[0],
        encode_ntriples(document),
    )
    return b"INSERT DATA {\n" + statements + b"}\n"


def _get_stated_iris(graph: Graph, labels: pd.Series) -> dict[str, str]:
    """Return the term of each of `labels` that has an IRI in the nodes' `iri` or `uri` column."""
    attributes = graph.attributes.nodes
    stated_iris: dict[str, str] = {}
    for header in attributes:
        if get_attribute_name(header).lower() in _IRI_ATTRIBUTE_NAMES:
            for label, text in attributes.loc[attributes.index.isin(labels), header].items():
                if _is_iri(iri := text.strip("<>").replace(" ", "%20")):
                    stated_iris.setdefault(label, f"<{iri}>")
    return stated_iris


def _select_used_prefixes(namespaces: Mapping[str, str], text: str) -> dict[str, str]:
    return {prefix: namespace for prefix, namespace in namespaces.items() if f"<{namespace}" in text}


def _is_iri(text: str) -> bool:
    with suppress(ValueError):
        NamedNode(text)
        return True
    return False
