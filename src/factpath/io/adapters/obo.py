"""The OBO flat file format. `is_a`, `instance_of` and `relationship` clauses are the facts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from obonet.read import parse_tag_line

from factpath.core.errors import FactpathError
from factpath.io.adapters.property_graphs import EdgeRecord, NodeRecord, build_property_graph_tables
from factpath.io.limits import MAX_LABEL_LENGTH
from factpath.io.tables.table import Table

_PURL_PREFIX = "http://purl.obolibrary.org/obo/"
_SYNONYM_TAGS = ("synonym", "exact_synonym", "narrow_synonym", "broad_synonym", "related_synonym")
_FACT_WORD_COUNTS = {"is_a": 1, "instance_of": 1, "relationship": 2}
_USED_TAGS = {"id", "idspace", "name", "namespace", "def", "is_obsolete", *_SYNONYM_TAGS, *_FACT_WORD_COUNTS}
_QUOTED_TEXT = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}


class _Stanza(NamedTuple):
    stanza_type: str  # empty for the header
    line_number: int
    values: dict[str, list[str]]  # by tag


def read_obo_tables(source_location: str, text: str) -> list[Table]:
    """Read the terms and instances that are not obsolete. An `import` is not followed."""
    stanzas = _iter_stanzas(source_location, text)
    header = next(stanzas)
    namespaces = {words[0]: words[1] for words in map(str.split, header.values["idspace"]) if len(words) > 1}
    nodes = []
    edges = []
    for stanza_type, line_number, values in stanzas:
        if stanza_type not in ("Term", "Instance") or "true" in values["is_obsolete"]:
            continue
        if len(values["id"]) != 1:
            raise FactpathError(f"{source_location}, line {line_number}: expected one id, found {len(values['id'])}.")
        [identifier] = values["id"]
        properties = {
            "name": _unescape_text("".join(values["name"][:1])),
            "synonyms": [_parse_quoted_text(value) for tag in _SYNONYM_TAGS for value in values[tag]],
            "type": values["namespace"],
            "description": _parse_quoted_text("".join(values["def"][:1])),
            "iri": _expand_identifier(identifier, namespaces),
        }
        nodes.append(NodeRecord(identifier, properties))
        for tag in _FACT_WORD_COUNTS:
            for value in values[tag]:
                *_, relation, target = [tag, *value.split()]
                edges.append(EdgeRecord(identifier, target, {":TYPE": relation}))
    return build_property_graph_tables(source_location, "OBO", nodes=nodes, edges=edges)


def _iter_stanzas(source_location: str, text: str) -> Iterator[_Stanza]:
    """Yield the header, then each stanza. obonet's own reader needs exactly the conventional blank lines."""
    stanza = _Stanza("", 1, defaultdict(list))
    for line_number, raw_line in enumerate(re.split(r"\r\n|[\r\n]", text), 1):
        line = " ".join(raw_line.split())  # obonet's pattern takes quadratic time on a run of spaces
        if stanza_type := re.match(r"\[(\w+)\]", line):
            yield stanza
            stanza = _Stanza(stanza_type[1], line_number, defaultdict(list))
        elif line and not line.startswith("!"):
            tag, separator, _ = line.partition(":")
            if not separator or len(line) > MAX_LABEL_LENGTH:
                reason = f"over the limit of {MAX_LABEL_LENGTH:,} characters" if separator else "not `tag: value`"
                raise FactpathError(f"{source_location}, line {line_number}: the line is {reason}.")
            if (tag := tag.strip()) in _USED_TAGS:
                stanza.values[tag].append(_parse_value(f"{source_location}, line {line_number}", tag, line))
    yield stanza


def _parse_value(source_location: str, tag: str, line: str) -> str:
    """Return the value of `line` without its qualifiers and comment."""
    value = line.partition(":")[2].strip()
    if value.startswith('"'):  # may contain an unescaped `!`
        return value
    if tag in _FACT_WORD_COUNTS:
        value = re.split(r"(?<!\\)[!{]", value, maxsplit=1)[0]
        if len(value.split()) != _FACT_WORD_COUNTS[tag]:
            expected = "a relation and an identifier" if tag == "relationship" else "one identifier"
            raise FactpathError(f"{source_location}: {tag} takes {expected}, not {value.strip()[:100]!r}.")
        return value
    return str(parse_tag_line(line).value) if "!" in value or "{" in value else value


def _parse_quoted_text(value: str) -> str:
    match = _QUOTED_TEXT.match(value)
    return _unescape_text(match[1] if match else value)


def _unescape_text(text: str) -> str:
    if "\\" not in text:
        return text
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _expand_identifier(identifier: str, namespaces: dict[str, str]) -> str:
    """Return the IRI of `PREFIX:LOCAL`, by the header's `idspace` or else OBO's default."""
    prefix, separator, local_name = identifier.partition(":")
    if not separator or local_name.startswith("//"):
        return ""
    return namespaces.get(prefix, f"{_PURL_PREFIX}{prefix}_") + local_name
