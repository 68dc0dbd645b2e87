"""The evidence against a fact: a cycle, a rival value, a path to another value, an unusual type, or weak support."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.completion.explanation.paths import ExplanationPath, find_explanation_paths
from factpath.completion.explanation.reasons import SEPARATOR, format_paths
from factpath.completion.predictor import LinkPredictor
from factpath.core.arrays import BoolArray, IntArray
from factpath.graph.adjacency import edges_to_facts, facts_to_edges
from factpath.graph.entity_types import list_declared_types
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import is_single_valued
from factpath.graph.schema.violations import find_return_paths
from factpath.rules.matches import predict_tails
from factpath.rules.path_rules import Rules

MIN_RULE_SCORE = 0.3
MAX_MEAN_ANSWERS = 2  # per query; a relation with more gets no suggested replacement tails
MAX_UNUSUAL_TYPE_FRACTION = 0.05
MIN_TYPED_ENTITIES = 10  # at one end of a relation; with fewer, no type is unusual
MAX_RIVAL_VALUES = 2
_ENDPOINT_NAMES = ("head", "tail")  # of the fact, for the start of a forward and of an inverse edge


class Objection(NamedTuple):
    text: str
    path: ExplanationPath | None = None  # the facts that `text` cites


def format_objections(objections: list[Objection]) -> str:
    return SEPARATOR.join(objection.text for objection in objections)


def suggest_replacement_tails(graph: Graph, rules: Rules, edges: IntArray) -> IntArray:
    """Return for each edge the rules' best tail if it differs and reaches `MIN_RULE_SCORE`, or else -1.

    This applies only to relations that are nearly single-valued. The embedding is not used: it has memorized the fact.
    """
    entity_counts = graph.relation_entity_counts
    has_few_answers = entity_counts.sum(axis=1) < MAX_MEAN_ANSWERS * np.diff(entity_counts.indptr)
    rows = np.flatnonzero(has_few_answers[edges[:, 1]] & (edges[:, 1] < rules.relation_count))
    predictions = predict_tails(graph.adjacency, rules, edges[rows, 0], edges[rows, 1], 1)
    is_confident = predictions.scores >= MIN_RULE_SCORE
    tails = edges[:, 2].copy()
    tails[rows[predictions.query_indices[is_confident]]] = predictions.tails[is_confident]
    return np.where(tails == edges[:, 2], -1, tails)


class ObjectionFinder:
    """Finds the objections to facts, whether or not the graph has them. It caches the statistics of the graph."""

    def __init__(self, predictor: LinkPredictor) -> None:
        self.predictor = predictor
        self.graph = predictor.extractor.graph
        self.rules = predictor.extractor.components.rules

    def find_objections(self, facts: IntArray) -> list[list[Objection]]:
        """Return the objections to each of `facts` [n, 3], the most conclusive first."""
        # Each source takes `facts`, and yields rows with their objections.
        sources = (
            self._find_cycles,
            self._find_rival_values,
            self._find_unusual_types,
            self._find_alternative_paths,
            self._find_weak_support,
        )
        objections_by_row: list[list[Objection]] = [[] for _ in facts]
        for find_source_objections in sources:
            for row, objection in find_source_objections(facts):
                objections_by_row[row].append(objection)
        return objections_by_row

    def _find_cycles(self, facts: IntArray) -> Iterator[tuple[int, Objection]]:
        for row, entities in find_return_paths(self.predictor.reasoner.index, self.predictor.schema, facts):
            path = ExplanationPath(entities, [2 * int(facts[row, 1])] * (len(entities) - 1))
            yield row, Objection(f"This relation has no cycles, and the graph has {self._format_path(path)}", path)

    def _find_rival_values(self, facts: IntArray) -> Iterator[tuple[int, Objection]]:
        """Yield the graph's other values of a relation that is single-valued in either direction."""
        adjacency = self.graph.adjacency
        edges = facts_to_edges(facts)
        starts, sizes = adjacency.locate_answers(edges[:, 0], edges[:, 1])
        for index in np.flatnonzero(self._single_valued_mask[edges[:, 1]]).tolist():
            entity, relation, value = edges[index].tolist()
            values = adjacency.tails[starts[index] : starts[index] + sizes[index]]
            direction = relation & 1
            for rival in values[values != value][:MAX_RIVAL_VALUES].tolist():
                path = ExplanationPath([rival, entity] if direction else [entity, rival], [relation - direction])
                text = (
                    f"A {_ENDPOINT_NAMES[direction]} of this relation usually has one {_ENDPOINT_NAMES[1 - direction]}"
                    f", and the graph has another: {self._format_path(path)}"
                )
                yield index % len(facts), Objection(text, path)

    def _find_unusual_types(self, facts: IntArray) -> Iterator[tuple[int, Objection]]:
        """Yield the endpoints whose every type is rare at that end of the relation, and rarely has the relation."""
        type_names, entity_types, relation_types = self._type_statistics
        type_sizes = entity_types.sum(axis=0)
        has_type = np.diff(entity_types.indptr) > 0
        typed_counts = (self.graph.relation_entity_counts > 0) @ has_type.astype(np.int64)
        edges = facts_to_edges(facts)
        self_counts = self.graph.adjacency.locate_answers(edges[:, 0], edges[:, 1]).sizes.clip(max=1)
        for index in np.flatnonzero(has_type[edges[:, 0]]).tolist():
            entity, relation, _ = edges[index]
            type_ids = entity_types.indices[entity_types.indptr[entity] : entity_types.indptr[entity + 1]]
            counts = relation_types[np.full(len(type_ids), relation), type_ids] - self_counts[index]
            other_count = typed_counts[relation] - self_counts[index]
            limits = MAX_UNUSUAL_TYPE_FRACTION * np.minimum(other_count, type_sizes[type_ids] - 1)
            if other_count >= MIN_TYPED_ENTITIES and (counts < limits).all():
                best_index = counts.argmax()
                text = (
                    f"{self.graph.names[entity]} has the type {type_names[type_ids[best_index]]}, which "
                    f"{f'only {counts[best_index]}' if counts[best_index] else 'none'} of this relation's "
                    f"{other_count} other {_ENDPOINT_NAMES[relation & 1]}s have"
                )
                yield index % len(facts), Objection(text)

    def _find_alternative_paths(self, facts: IntArray) -> Iterator[tuple[int, Objection]]:
        """Yield the best rule path to a tail, or from a head, that the rules prefer. It never uses the fact itself."""
        edges = facts_to_edges(facts)
        edges[:, 2] = suggest_replacement_tails(self.graph, self.rules, edges)
        indices = np.flatnonzero(edges[:, 2] >= 0)
        paths_by_index = find_explanation_paths(self.predictor, edges_to_facts(edges[indices]))
        for index, paths in zip(indices.tolist(), paths_by_index, strict=True):
            row = index % len(facts)
            for _, path, rule_id in paths:
                if rule_id >= 0 and not (path.facts == facts[row]).all(axis=1).any():
                    text = (
                        f"A rule that holds {self.rules.confidences[rule_id]:.0%} of the time gives the "
                        f"{_ENDPOINT_NAMES[1 - (edges[index, 1] & 1)]} {self.graph.names[edges[index, 2]]} instead: "
                        f"{self._format_path(path)}"
                    )
                    yield row, Objection(text, path)
                    break

    def _find_weak_support(self, facts: IntArray) -> Iterator[tuple[int, Objection]]:
        """Yield the facts whose displayed paths all have a confidence below `MIN_RULE_SCORE`."""
        has_rules = np.isin(2 * facts[:, 1], self.rules.relations)
        for row, paths in enumerate(find_explanation_paths(self.predictor, facts)):
            confidences = [self.rules.confidences[path.rule_id] if path.rule_id >= 0 else path.weight for path in paths]
            confidence = max(confidences, default=0)
            if has_rules[row] and confidence == 0:
                yield row, Objection("No rule of this relation leads from the head to the tail")
            elif has_rules[row] and confidence < MIN_RULE_SCORE:
                percentage = max(confidence, 0.01)
                yield row, Objection(f"The rules of its best paths hold at most {percentage:.0%} of the time")

    def _format_path(self, path: ExplanationPath) -> str:
        return format_paths(self.graph, [[path]])[0][0]

    @cached_property
    def _single_valued_mask(self) -> BoolArray:
        return is_single_valued(self.graph)

    @cached_property
    def _type_statistics(self) -> _TypeStatistics:
        declared_types = list_declared_types(self.graph)
        type_ids, type_names = pd.factorize(declared_types)
        shape = (len(self.graph.nodes), len(type_names))
        cells = (declared_types.index.to_numpy(), type_ids)
        entity_types = sparse.csr_array((np.ones(len(type_ids), bool), cells), shape).astype(np.int64)
        return _TypeStatistics(type_names, entity_types, (self.graph.relation_entity_counts > 0) @ entity_types)


class _TypeStatistics(NamedTuple):
    type_names: pd.Index
    entity_types: sparse.csr_array  # [entities, types] 1 where the entity has the type
    relation_types: sparse.csr_array  # [directed relations, types] the number of heads that have the type
