"""RDF as two tables: the facts, and the entities' names, types and descriptions."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, parse

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS, LIST_SEPARATOR, RDF_TYPE
from factpath.graph.literals import RdfLiteral, format_literal
from factpath.io.adapters.annotations import FIELD_BY_PREDICATE
from factpath.io.adapters.owl import DECLARATION_TYPES, Fact, project_ontology
from factpath.io.limits import DecompressionLimit, check_line_lengths, check_nesting_depth
from factpath.io.tables.table import NamedTable, Table, build_text_frame, normalize_labels

log = logging.getLogger(__name__)

_LITERAL_PATTERN = re.compile(
    rb'"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\r\n]++|\\.)*+"?'
    rb"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\r\n]++|\\.)*+'?"
    rb"|<[^<>\r\n]*+>(?!>)|<[^<>\s]*+>|#[^\r\n]*+|\\."
)
_RELATIVE_BASE = "relative:/_/"  # resolves the relative IRIs of a document without a base, and is then removed
_RANDOM_ID_PATTERN = "[0-9a-f]{20,32}"
_LANGUAGE_RANKS = {"en": 0, "mul": 1}  # `mul` tags a label that applies to all languages

RdfTriple = tuple[str, str, str, RdfLiteral | None]  # three labels, and the tail if a literal; plain, for speed
EntityLiterals = dict[str, list[tuple[int, str]]]  # by field: the rank of each text's language, and the text


class _NodeAttributes(NamedTuple):
    name: str
    synonyms: str
    type: str
    description: str


def read_rdf_tables(
    source_location: str,
    name: str,
    content: bytes,
    extension: str,
    *,
    limit: DecompressionLimit,
    prefixes: Mapping[str, str] | None = None,
) -> list[Table]:
    """Parse `content`. The caller checks the nesting of XML and JSON, and passes the `prefixes` of XML."""
    rdf_format = RdfFormat.from_extension(extension) or RdfFormat.TURTLE
    if rdf_format not in (RdfFormat.RDF_XML, RdfFormat.JSON_LD):
        check_line_lengths(source_location, content)
        check_nesting_depth(source_location, content, _LITERAL_PATTERN)
    quads = parse(content, rdf_format, base_iri=_RELATIVE_BASE, lenient=True)  # real files often have invalid IRIs
    defined_quads = _remove_undefined_terms(source_location, quads) if rdf_format == RdfFormat.JSON_LD else quads
    try:
        triples = _iter_triples(name, content, defined_quads, limit)
        tables = build_rdf_tables(source_location, name, rdf_format.name, triples)
    except SyntaxError as error:
        raise _make_syntax_error(source_location, rdf_format, error) from None
    namespaces = {**(prefixes or {}), **quads.prefixes}
    absolute_prefixes = {prefix: iri for prefix, iri in namespaces.items() if not iri.startswith("relative:")}
    return [replace(table, prefixes=absolute_prefixes) for table in tables]


def build_rdf_tables(source_location: str, name: str, format_name: str, triples: Iterable[RdfTriple]) -> list[Table]:
    """A literal that is no name or description is a fact's tail, with its text as a synonym."""
    facts: list[Fact] = []
    row_numbers = []
    statements: list[Fact] = []
    literals_by_entity: dict[str, EntityLiterals] = defaultdict(lambda: defaultdict(list))
    for row_number, (head, relation, tail, literal) in enumerate(triples, 1):
        if literal is not None and relation in FIELD_BY_PREDICATE:
            language = literal.suffix[1:].split("-")[0] if literal.suffix.startswith("@") else "en"
            rank = _LANGUAGE_RANKS.get(language, len(_LANGUAGE_RANKS))
            literals_by_entity[head][FIELD_BY_PREDICATE[relation]].append((rank, literal.text))
            statements.append((head, relation, tail))
        elif (tail if literal is None else literal.text).strip():
            facts.append((head, relation, tail))
            row_numbers.append(row_number)
            # As a name, the text would make the name of an entity ambiguous.
            if literal is not None and LIST_SEPARATOR not in literal.text:
                literals_by_entity[tail]["synonyms"] = [(0, literal.text)]
        else:
            statements.append((head, relation, tail))
    if any(tail in DECLARATION_TYPES for _, relation, tail in facts if relation == RDF_TYPE):
        projected_facts = list(project_ontology(facts))
        log.warning(
            "%s: OWL declarations and anonymous class expressions are not facts, and an existential restriction is "
            "one. %d triples give %d facts.", source_location, len(facts), len(projected_facts),
        )  # fmt: skip
        statements += sorted(set(facts).difference(fact for _, fact in projected_facts))
        facts = [fact for _, fact in projected_facts]
        row_numbers = [row_numbers[index] for index, _ in projected_facts]
    columns = ["subject", "predicate", "object"]
    fact_table = _build_table(source_location, name, format_name, columns=columns, rows=facts, row_numbers=row_numbers)
    statement_frame = pd.DataFrame(statements, columns=FACT_COLUMNS, dtype="str")
    return [
        replace(fact_table, statements=statement_frame.assign(head=normalize_labels(statement_frame["head"]))),
        _build_node_table(source_location, format_name, facts, literals_by_entity),
    ]


def _build_node_table(
    source_location: str, format_name: str, facts: list[Fact], literals_by_entity: dict[str, EntityLiterals]
) -> Table:
    for head, relation, tail in facts:
        if relation == RDF_TYPE:
            literals_by_entity[head]["type"].append((0, tail))
    nodes = [(entity, *_select_attributes(fields)) for entity, fields in literals_by_entity.items()]
    columns = ["id", *_NodeAttributes._fields]
    row_numbers = range(1, len(nodes) + 1)
    return _build_table(source_location, "nodes", format_name, columns=columns, rows=nodes, row_numbers=row_numbers)


def format_term(term: NamedNode | BlankNode | Literal) -> str:
    if isinstance(term, Literal):
        return format_literal(_convert_literal(term))
    return term.value if isinstance(term, NamedNode) else str(term)


def make_triple(head: NamedNode | BlankNode, relation: NamedNode, tail: NamedNode | BlankNode | Literal) -> RdfTriple:
    literal = _convert_literal(tail) if isinstance(tail, Literal) else None
    return format_term(head), relation.value, format_literal(literal) if literal else format_term(tail), literal


def _convert_literal(term: Literal) -> RdfLiteral:
    suffix = str(term).rpartition('"')[2]
    return RdfLiteral(term.value, suffix.lower() if term.language else suffix)


def _iter_triples(name: str, content: bytes, quads: Iterable[Any], limit: DecompressionLimit) -> Iterator[RdfTriple]:
    explicit_ids = {node_id.decode() for node_id in re.findall(f"_:({_RANDOM_ID_PATTERN})".encode(), content)}
    anonymous_labels: dict[str, str] = {}

    def stabilize_label(label: str) -> str:
        if not label.startswith(("_:", "relative:/")):
            return label
        if label.startswith("relative:"):
            return label.removeprefix(_RELATIVE_BASE).removeprefix("relative:") or name
        if label[2:] in explicit_ids or not re.fullmatch(_RANDOM_ID_PATTERN, label[2:]):
            return label
        # The parser gives `[]` a random identifier, so number these nodes to keep the graph deterministic.
        return anonymous_labels.setdefault(label, f"_:{PurePath(name).stem}#{len(anonymous_labels) + 1}")

    for quad in quads:
        head_term = quad.subject
        tail_term = quad.object
        if not isinstance(head_term, Triple) and not isinstance(tail_term, Triple):
            head, relation, tail, literal = make_triple(head_term, quad.predicate, tail_term)
            limit.consume_label_bytes(len(head) + len(relation) + len(tail))
            yield stabilize_label(head), stabilize_label(relation), stabilize_label(tail), literal


def _remove_undefined_terms(source_location: str, quads: Iterable[Any]) -> Iterator[Any]:
    """JSON-LD ignores a key that its context does not map to an IRI, but the lenient parser keeps it."""
    undefined_keys: dict[str, None] = {}
    for quad in quads:
        if ":" in quad.predicate.value:
            yield quad
        else:
            undefined_keys[quad.predicate.value] = None
    if undefined_keys:
        keys = ", ".join(list(undefined_keys)[:10])
        log.warning("%s: keys that the context does not define are not read: %s", source_location, keys)


def _make_syntax_error(source_location: str, rdf_format: RdfFormat, error: SyntaxError) -> FactpathError:
    if "remote context" in error.msg:
        return FactpathError(
            f"{source_location} refers to a remote JSON-LD context, which is never fetched. "
            "Replace its URL with the context itself, or export the graph as N-Triples."
        )
    reason = re.sub(r"^Parser error[^:]*: ", "", error.msg)[:200]
    line = f", line {error.lineno}" if error.lineno else ""
    return FactpathError(f"{source_location}{line}: not {rdf_format.name}: {reason}.")


def _select_attributes(literals: EntityLiterals) -> _NodeAttributes:
    names, synonyms, types, descriptions = (
        [text for _, text in sorted(literals.get(field, []))] for field in ("name", "synonyms", "type", "description")
    )
    all_synonyms = LIST_SEPARATOR.join(dict.fromkeys(names[1:] + synonyms))
    return _NodeAttributes("".join(names[:1]), all_synonyms, LIST_SEPARATOR.join(types), "".join(descriptions[:1]))


def _build_table(
    source_location: str,
    name: str,
    format_name: str,
    *,
    columns: list[str],
    rows: Sequence[tuple[str, ...]],
    row_numbers: Sequence[int],
) -> Table:
    def load_columns(column_indices: list[int], _: list[int]) -> pd.DataFrame:
        return build_text_frame({columns[index]: [row[index] for row in rows] for index in column_indices}, row_numbers)

    row_unit = "entity" if name == "nodes" else "triple"
    return NamedTable(
        source_location=source_location,
        name=name,
        format=format_name,
        row_unit=row_unit,
        names=columns,
        load_columns=load_columns,
    )
