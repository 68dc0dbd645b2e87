"""A graph as RDF: its facts, names, types and attributes. Triples are generated on demand, a predicate at a time."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, IntArray, compute_group_offsets
from factpath.graph.attributes.columns import EDGE, NODE, RELATION, AttributeColumn
from factpath.graph.attributes.formats import SECONDS_PER_DAY
from factpath.graph.attributes.inference import CATEGORY, DATE, TEXT, AttributeSpec, parse_values
from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.entity_types import list_declared_types
from factpath.graph.graph import LIST_SEPARATOR, RDF_TYPE, Graph
from factpath.query import terms

type TermPairs = Iterable[tuple[str, str | None]]  # subjects and objects, with None for a missing value

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_READING_PROBLEM = re.compile(".*(?:is ambiguous|mixes notations|are unreadable|no known date format).*")
_INTEGER_PATTERN = re.compile(r"-?[0-9]{1,18}")


class RdfView:
    def __init__(self, graph: Graph, attribute_reader: AttributeReader) -> None:
        self.graph = graph
        self._attribute_reader = attribute_reader
        self._entity_terms = np.full(len(graph.nodes), "", object)
        self._entity_by_term: dict[str, int] = {}  # for the terms generated so far: decoding one is slow

    @cached_property
    def predicates(self) -> dict[str, list[Callable[[], TermPairs]]]:
        """The sources of each predicate's triples."""
        sources: dict[str, list[Callable[[], TermPairs]]] = defaultdict(list)
        for relation, label in enumerate(self.graph.relations):
            sources[terms.format_iri(label)].append(partial(self._list_facts, relation))
        for spec, column in self._attribute_reader.attributes:
            if spec.source == NODE:
                sources[terms.format_iri(spec.name)].append(partial(self._list_attribute_values, spec, column))
        for label, rows in self.graph.attributes.statements.groupby("relation"):
            sources[terms.format_iri(label)].append(partial(_list_statements, rows))
        sources[terms.TYPE_TERM].append(self._list_types)
        sources[terms.NAME_TERM].append(partial(self._list_texts, "name"))
        sources[terms.SYNONYM_TERM].append(partial(self._list_texts, "synonyms"))
        sources[terms.DESCRIPTION_TERM].append(partial(self._list_texts, "description"))
        return dict(sources)

    @cached_property
    def entity_relations(self) -> dict[str, int]:
        """The id of each predicate whose triples are exactly the facts of one relation between entities."""
        relation_terms = map(terms.format_iri, self.graph.relations)
        return {
            term: relation
            for relation, term in enumerate(relation_terms)
            if len(self.predicates[term]) == 1 and self.graph.relations[relation] not in self._literal_relations
        }

    @cached_property
    def attribute_notes(self) -> dict[str, str]:
        """By predicate, why values that look like numbers or dates are strings or missing. A filter would skip them."""
        return {
            terms.format_iri(
                spec.name
            ): f"{spec.name!r} {'has strings' if spec.type == TEXT else 'lacks values'}: {note[0]}."
            for spec, _ in self._attribute_reader.attributes
            if spec.source != EDGE and (note := _READING_PROBLEM.search(spec.note))
        }

    @cached_property
    def other_nodes(self) -> set[str]:
        """The terms of the types, and of the subjects of RDF statements. These need not be entities."""
        labels = [*self._declared_types.unique(), *self.graph.attributes.statements["head"].unique()]
        return set(map(terms.format_node, labels))

    def generate_triples(self, predicate: str) -> Iterator[str]:
        """Yield the lines of N-Triples for `predicate`."""
        for list_pairs in self.predicates[predicate]:
            yield from (f"{subject} {predicate} {value} .\n" for subject, value in list_pairs() if value)

    def get_entity_terms(self, entities: IntArray) -> list[str]:
        new_entities = np.unique(entities[self._entity_terms[entities] == ""])
        self._entity_terms[new_entities] = list(map(terms.format_node, self.identifiers[new_entities]))
        self._entity_by_term.update(zip(self._entity_terms[new_entities], new_entities.tolist(), strict=True))
        return list(self._entity_terms[entities])

    def find_entity(self, term: str) -> int | None:
        """Return the id of the entity that `term` denotes."""
        if term in self._entity_by_term:
            return self._entity_by_term[term]
        if term.startswith('"""'):  # valid in a query, but not in N-Triples
            return None
        return next((self._entity_ids[label] for label in terms.list_labels(term) if label in self._entity_ids), None)

    def decode_term(self, term: str | None) -> Any:
        """Return the user's identifier for `term`, the value of a literal, or None for an unbound variable."""
        if term is None:
            return None
        if term.startswith('"'):
            return terms.parse_value(term)
        if term in self._entity_by_term:
            return self.identifiers[self._entity_by_term[term]]
        labels = terms.list_labels(term)
        known_labels = (label for label in labels if label in self._entity_ids or label in self._relation_labels)
        return next(known_labels, labels[0])

    @cached_property
    def identifiers(self) -> np.ndarray:
        """[entities] of Python strings, which are faster to index than Arrow's."""
        return np.asarray(self.graph.entities.to_numpy(object))

    @cached_property
    def names(self) -> np.ndarray:
        return np.asarray(self.graph.names.to_numpy(object))

    @cached_property
    def _entity_ids(self) -> dict[str, int]:
        return dict(zip(self.identifiers, range(len(self.identifiers)), strict=True))

    @cached_property
    def _relation_labels(self) -> set[str]:
        return set(self.graph.relations)

    @cached_property
    def _literal_relations(self) -> dict[str, AttributeSpec]:
        return {spec.name: spec for spec, _ in self._attribute_reader.attributes if spec.source == RELATION}

    @cached_property
    def _facts_by_relation(self) -> list[IntArray]:
        """The indices of each relation's facts."""
        relations = self.graph.facts[:, 1]
        order = np.argsort(relations, kind="stable")
        return np.split(order, compute_group_offsets(relations[order], len(self.graph.relations))[1:-1])

    @cached_property
    def _is_table_value(self) -> BoolArray:
        """[entities]: whether a label is a value where it is the tail of a literal-valued relation."""
        is_leaf = np.bincount(self.graph.facts[:, 0], minlength=len(self.graph.nodes)) == 0
        is_rdf_term = self.graph.entities.str.match(r'_:|".*"(?:@|\^\^<)|[a-z][a-z0-9+.-]*://|urn:')
        return np.asarray(is_leaf & (self.graph.nodes["name"] == "").to_numpy() & ~is_rdf_term)

    @cached_property
    def _declared_types(self) -> pd.Series:
        """The types by entity id, except where they were derived from `rdf:type` facts."""
        types = list_declared_types(self.graph)
        facts = self.graph.facts
        return types[~types.index.isin(facts[(self.graph.relations == RDF_TYPE)[facts[:, 1]], 0])]

    def _list_facts(self, relation: int) -> TermPairs:
        heads, _, tails = self.graph.facts[self._facts_by_relation[relation]].T
        objects = np.array(self.get_entity_terms(tails), object)
        if spec := self._literal_relations.get(self.graph.relations[relation]):
            is_value = self._is_table_value[tails]
            objects[is_value] = _format_values(pd.Series(self.graph.entities.array.take(tails[is_value])), spec)
        return zip(self.get_entity_terms(heads), objects, strict=True)

    def _list_attribute_values(self, spec: AttributeSpec, column: AttributeColumn) -> TermPairs:
        return zip(self.get_entity_terms(column.keys), _format_values(column.texts, spec), strict=True)

    def _list_types(self) -> TermPairs:
        type_ids, labels = pd.factorize(self._declared_types)
        type_terms = np.array(list(map(terms.format_iri, labels)), object)
        return zip(self.get_entity_terms(self._declared_types.index.to_numpy()), type_terms[type_ids], strict=True)

    def _list_texts(self, field: str) -> TermPairs:
        """Return a column of the nodes. RDF input keeps its own statements, with their predicates and languages."""
        has_statements = self.graph.entities.isin(self.graph.attributes.statements["head"])
        texts = self.graph.nodes[field].reset_index(drop=True)[~has_statements]
        texts = texts[texts != ""]
        if field == "synonyms":
            texts = texts.str.split(LIST_SEPARATOR, regex=False).explode()
        pairs = zip(self.get_entity_terms(texts.index.to_numpy()), texts.tolist(), strict=True)
        return ((subject, terms.format_value(text)) for subject, text in pairs if text and subject[0] != '"')


def _list_statements(rows: pd.DataFrame) -> TermPairs:
    return zip(map(terms.format_node, rows["head"]), map(terms.format_node, rows["tail"]), strict=True)


def _format_values(texts: pd.Series, spec: AttributeSpec) -> list[str | None]:
    """Return the typed literal of each of `texts`, or None where it is missing or unreadable."""
    if texts.empty:
        return []
    floats = parse_values(texts, spec)
    is_missing = np.isnan(floats.reshape(len(texts), -1)[:, 0])
    values: list[Any] = texts.tolist()
    if spec.type == DATE:
        seconds = np.round(np.nan_to_num(floats) * SECONDS_PER_DAY, 3)
        values = [_EPOCH + datetime.timedelta(seconds=offset) for offset in seconds.tolist()]
        if not (seconds % SECONDS_PER_DAY).any():
            values = [value.date() for value in values]
    elif spec.type not in (CATEGORY, TEXT) and floats.ndim == 1:
        # A float has only 53 bits.
        values = [
            int(text) if _INTEGER_PATTERN.fullmatch(text) else number
            for text, number in zip(values, floats.tolist(), strict=True)
        ]
    elif texts[~is_missing].str.fullmatch("(?i)true|false").all():
        values = (texts.str.lower() == "true").tolist()
    return [None if missing else terms.format_value(value) for value, missing in zip(values, is_missing, strict=True)]
