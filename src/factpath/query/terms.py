"""Conversion between labels or values and RDF terms. A term is a string in N-Triples syntax, which SPARQL accepts."""

import datetime
import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from pyoxigraph import BaseDirection, Literal, NamedNode, RdfFormat, parse

from factpath.graph.graph import RDF_TYPE
from factpath.graph.literals import XSD, RdfLiteral, format_literal, parse_literal

BASE_IRI = "urn:factpath:"
PREFIXES = {
    "": BASE_IRI,
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "xsd": XSD,
}
TYPE_TERM = f"<{RDF_TYPE}>"
NAME_TERM = f"<{PREFIXES['rdfs']}label>"
SYNONYM_TERM = f"<{PREFIXES['skos']}altLabel>"
DESCRIPTION_TERM = f"<{PREFIXES['rdfs']}comment>"

# `city:42` is syntactically an IRI too, but users mean `city` as a prefix, so it does not match.
IRI_PATTERN = re.compile(r"(?i)<?((?:[a-z][a-z0-9+.-]*://|urn:|mailto:|tag:|info:)[^>]+)>?")
_VALUE_PARSERS: dict[str, Any] = {
    f"^^<{XSD}integer>": int,
    **{f"^^<{XSD}{name}>": float for name in ("decimal", "double", "float")},
    f"^^<{XSD}boolean>": {"true": True, "false": False}.__getitem__,
    f"^^<{XSD}date>": datetime.date.fromisoformat,
    f"^^<{XSD}dateTime>": datetime.datetime.fromisoformat,
}


def format_iri(label: str, *, base_iri: str = BASE_IRI) -> str:
    """Return the IRI of an entity, relation, attribute or type. No character of `label` can end the term."""
    if match := IRI_PATTERN.fullmatch(label):
        with suppress(ValueError):
            return str(NamedNode(match[1]))
    return f"<{base_iri}{quote(label, safe=':')}>"


def format_entity(identifier: str) -> str:
    """Return the term that denotes an entity in a query: an RDF literal, or else an IRI."""
    if literal := parse_literal(identifier):
        with suppress(ValueError):  # a table's label that only resembles a literal
            if literal.suffix.startswith("@"):
                language, _, direction = literal.suffix[1:].partition("--")
                base_direction = BaseDirection(direction) if direction else None
                return str(Literal(literal.text, language=language, direction=base_direction))
            return str(Literal(literal.text, datatype=NamedNode(literal.suffix[3:-1])))
    return format_iri(identifier)


def format_node(identifier: str) -> str:
    """Like `format_entity`, but `_:x` is a blank node, as in the store and in results."""
    if identifier.startswith("_:"):
        return f"_:b{identifier[2:].encode().hex()}x"
    return format_entity(identifier)


def format_value(value: str | float | datetime.date) -> str:
    """Return the typed literal of a string, Boolean, number, date or datetime."""
    if isinstance(value, str | bool):
        return str(Literal(value))
    if isinstance(value, datetime.date):
        return f'"{value.isoformat()}"^^<{XSD}{"dateTime" if isinstance(value, datetime.datetime) else "date"}>'
    if abs(value) < 2**63 and value == int(value):
        return f'"{int(value)}"^^<{XSD}integer>'
    text = repr(float(value))
    # Oxigraph's decimals have 18 fractional digits.
    if math.isfinite(value) and "e" not in text and len(text.partition(".")[2]) <= 18:
        return f'"{text}"^^<{XSD}decimal>'
    return str(Literal(float(value)))


def list_labels(term: str) -> list[str]:
    """Return the identifiers that `format_node` maps to `term`. The first is the usual one."""
    if term.startswith('"'):
        return [format_literal(split_literal(term))]
    if blank_node := re.fullmatch(r"_:b((?:[0-9a-f]{2})*)x", term):
        return ["_:" + bytes.fromhex(blank_node[1]).decode(errors="replace")]
    if term.startswith(f"<{BASE_IRI}"):
        return [unquote(term[len(BASE_IRI) + 1 : -1]), term[1:-1], term]
    return [term[1:-1], term] if term.startswith("<") and not term.startswith("<<") else [term]


def split_literal(term: str) -> RdfLiteral:
    text, _, suffix = term[1:].rpartition('"')
    if "\\" in text:
        [quad] = parse(f'<urn:s> <urn:p> "{text}" .', RdfFormat.N_TRIPLES)
        assert isinstance(quad.object, Literal)
        text = quad.object.value
    return RdfLiteral(text, suffix)


def parse_value(term: str) -> Any:
    """Return the Python value of a literal: a number, Boolean, date or datetime, or else its text."""
    literal = split_literal(term)
    with suppress(KeyError, ValueError):
        return _VALUE_PARSERS[literal.suffix](literal.text)
    return literal.text
