"""RDF literals as entity identifiers: the quoted text, then `@language` or `^^<datatype>`.

A plain string states `xsd:string`, so that a table's label in quotes is never parsed as a literal.
"""

import json
import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray

XSD = "http://www.w3.org/2001/XMLSchema#"

_CODE_POINT = r"[0-9a-ce-f][0-9a-f]{3}|d[0-7][0-9a-f]{2}|d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}"
_STRING = rf'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u(?:{_CODE_POINT}))*"'
_LITERAL = rf'({_STRING})(@[A-Za-z][A-Za-z0-9-]*|\^\^<[^<>"]*>)'


class RdfLiteral(NamedTuple):
    text: str
    suffix: str  # `@de` or `^^<IRI>`, as in N-Triples


def format_literal(literal: RdfLiteral) -> str:
    """Return the identifier of `literal`. Text that label normalization would alter is escaped, so none is lost."""
    identifier = json.dumps(literal.text, ensure_ascii=False)
    if "\u00a0" in identifier or not unicodedata.is_normalized("NFC", identifier):
        identifier = json.dumps(literal.text)
    return identifier + (literal.suffix or f"^^<{XSD}string>")


def parse_literal(identifier: str) -> RdfLiteral | None:
    """Invert `format_literal`. Return None if `identifier` is not a literal."""
    match = re.fullmatch(_LITERAL, identifier)
    return RdfLiteral(json.loads(match[1]), match[2]) if match else None


def is_literal(identifiers: pd.Index) -> BoolArray:
    return np.asarray(identifiers.str.fullmatch(_LITERAL), bool)


def get_literal_texts(identifiers: pd.Index) -> pd.Index:
    """Return `identifiers` with each literal replaced by its trimmed text."""
    mask = is_literal(identifiers)
    if not mask.any():
        return identifiers
    texts = identifiers.array.copy()
    texts[mask] = [literal.text.strip() for literal in map(parse_literal, identifiers[mask].tolist()) if literal]
    return pd.Index(texts, name=identifiers.name)
