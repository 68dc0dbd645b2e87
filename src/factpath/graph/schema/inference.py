"""Inference of a graph's laws from its facts, its relations' names and its ontology."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from factpath.core.arrays import pack_pairs, unpack_pairs
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import MIN_HEAD_COUNT, MIN_SINGLE_VALUED_FRACTION, find_redundant_relations
from factpath.graph.schema.index import GraphIndex, find_cycle_groups
from factpath.graph.schema.laws import CARDINALITY_LAW_TYPES, ENDPOINT_LAW_TYPES, RESTATEMENT_TYPES, Law, Schema
from factpath.graph.schema.reachability import Digraph
from factpath.graph.schema.vocabulary import find_ontology_laws, suggest_hierarchy_laws


class _Thresholds(NamedTuple):
    min_likely_fraction: float
    min_likely_support: int
    min_certain_fraction: float
    min_certain_support: int


# A law that entails facts is certain only without exceptions. A constraint sets no probability, so it may have a few.
_ENTAILMENT_THRESHOLDS = _Thresholds(0.75, 6, 1.0, 100)
_CONSTRAINT_THRESHOLDS = _Thresholds(MIN_SINGLE_VALUED_FRACTION, MIN_HEAD_COUNT, 0.995, 200)
MAX_HIERARCHY_CYCLE_FRACTION = 0.25  # of its facts: one wrong fact puts a whole chain in a cycle
MIN_SHAPE_SUPPORT = 20  # two-step paths, or entities of a pair of types
MIN_TRANSITIVE_ENTITY_COUNT = 50  # a single small clique already has many closed paths
MAX_TYPE_PAIRS = 10
MAX_ENDPOINT_TYPES = 5
# A type belongs to a domain or range if it reaches either bound. Rarer ones are exceptions.
MIN_ENDPOINT_TYPE_FRACTION = 0.005
MIN_ENDPOINT_TYPE_COUNT = 5
MIN_FULL_FRACTION = 0.75  # of the entities have exactly the `count` of a `max_values` law
_SCREENING_PATH_COUNT = 2000


def infer_schema(graph: Graph) -> Schema:
    """Return the laws of `graph`, by relation. A law of its ontology replaces the inferred ones of that type."""
    index = GraphIndex(graph)
    stated_laws = [measure_law(index, law) for law in find_ontology_laws(graph)]
    inferred_laws = list(_infer_restatements(index))
    for relation in graph.relations:
        inferred_laws += _infer_order(index, relation)
        inferred_laws += _infer_cardinalities(index, relation)
        inferred_laws += _infer_endpoint_types(index, relation)
    stated_keys = {law.key for law in stated_laws}
    stated_types = {(law.relation, law.law_type) for law in stated_laws if law.law_type in ENDPOINT_LAW_TYPES}
    stated_types |= {(law.relation, "acyclic") for law in stated_laws if law.law_type == "symmetric"}
    laws = stated_laws + [
        law for law in inferred_laws if law.key not in stated_keys and (law.relation, law.law_type) not in stated_types
    ]
    return tuple(sorted(laws, key=lambda law: law.relation))


def override_schema(graph: Graph, schema: Schema, user_laws: dict[str, list[Law]]) -> Schema:
    """Replace the laws of each relation in `user_laws`. A law that the user left unchanged keeps its source."""
    index = GraphIndex(graph)
    sources = {(law.key, law.holds): law.source for law in schema}
    laws = [
        measure_law(index, law.model_copy(update={"source": sources.get((law.key, law.holds), "user")}))
        for relation_laws in user_laws.values()
        for law in relation_laws
        if all(label in graph.relations for label in (law.relation, law.other_relation or law.relation))
    ]
    user_keys = {law.key for law in laws}
    laws += [law for law in schema if law.relation not in user_laws and law.key not in user_keys]
    return tuple(sorted(laws, key=lambda law: law.relation))


def group_by_relation(schema: Schema) -> dict[str, list[Law]]:
    laws_by_relation = defaultdict(list)
    for law in schema:
        laws_by_relation[law.relation].append(law)
    return dict(laws_by_relation)


def measure_law(index: GraphIndex, law: Law) -> Law:
    """Return `law` with its `support` and `exceptions` in the graph."""
    pairs = index.get_pairs(law.relation)
    if law.law_type == "transitive":
        counts = Digraph(pairs).count_closed_paths()
        return law.model_copy(update={"support": counts.closed, "exceptions": counts.open})
    if law.law_type in RESTATEMENT_TYPES:
        other_pairs = index.get_pairs(law.other_relation or law.relation)
        keys, other_keys = (
            pack_pairs(*endpoints[endpoints[:, 0] != endpoints[:, 1]].T)
            for endpoints in (pairs, other_pairs if law.law_type == "equivalent_to" else other_pairs[:, ::-1])
        )
        is_exception = ~np.isin(keys, other_keys)
        if law.other_relation:
            is_exception = np.concatenate([is_exception, ~np.isin(other_keys, keys)])
    elif law.law_type in CARDINALITY_LAW_TYPES:
        keys = index.find_cardinality_keys(law, pairs)
        is_exception = np.unique(keys[keys >= 0], return_counts=True)[1] > law.count
    elif law.law_type in ENDPOINT_LAW_TYPES:
        is_typed = index.primary_types[pairs[:, int(law.law_type == "range")]] >= 0
        is_exception = index.is_type_violation(law, pairs[is_typed])
    else:
        is_exception = find_cycle_groups(pairs) >= 0
    exception_count = int(is_exception.sum())
    return law.model_copy(update={"support": len(is_exception) - exception_count, "exceptions": exception_count})


def _evaluate_law(index: GraphIndex, law: Law, thresholds: _Thresholds, *, allow_certain: bool = True) -> list[Law]:
    """Return the measured `law` as certain or likely, or no law if it reaches neither threshold."""
    law = measure_law(index, law)
    fraction = law.support / max(law.support + law.exceptions, 1)
    if fraction < thresholds.min_likely_fraction or law.support < thresholds.min_likely_support:
        return []
    is_certain = fraction >= thresholds.min_certain_fraction and law.support >= thresholds.min_certain_support
    return [law.model_copy(update={"holds": True if is_certain and allow_certain else "likely"})]


def _infer_restatements(index: GraphIndex) -> Iterator[Law]:
    labels = index.graph.relations
    table = find_redundant_relations(index.graph)
    for relation, other in table[["relation", "twin"]].to_numpy().tolist():
        if relation & 1 or other < relation:  # each pair of relations has four rows
            continue
        law = Law(relation=labels[relation // 2], law_type="symmetric")
        if other // 2 != relation // 2:
            law_type = "inverse_of" if other & 1 else "equivalent_to"
            law = law.model_copy(update={"law_type": law_type, "other_relation": labels[other // 2]})
        yield from _evaluate_law(index, law, _ENTAILMENT_THRESHOLDS)


def _infer_order(index: GraphIndex, relation: str) -> list[Law]:
    """Infer transitivity and acyclicity. Without its closure, only its name tells a hierarchy from a lineage."""
    digraph = Digraph(index.get_pairs(relation))
    counts = digraph.count_closed_paths(_SCREENING_PATH_COUNT)
    if not sum(counts):
        return []
    acyclic = measure_law(index, Law(relation=relation, law_type="acyclic", holds="likely"))
    cycle_fraction = acyclic.exceptions / (acyclic.support + acyclic.exceptions)
    laws = []
    if cycle_fraction <= MAX_HIERARCHY_CYCLE_FRACTION:
        laws = [measure_law(index, law) for law in suggest_hierarchy_laws(relation)]
    if sum(counts) < MIN_SHAPE_SUPPORT:
        return laws
    if cycle_fraction <= 1 - _CONSTRAINT_THRESHOLDS.min_certain_fraction:
        laws.append(acyclic)
    if counts.closed_fraction >= _ENTAILMENT_THRESHOLDS.min_likely_fraction:
        allow_certain = len(digraph.entities) >= MIN_TRANSITIVE_ENTITY_COUNT
        transitive = Law(relation=relation, law_type="transitive")
        laws += _evaluate_law(index, transitive, _ENTAILMENT_THRESHOLDS, allow_certain=allow_certain)
    best_laws: dict[str, Law] = {}
    for law in sorted(laws, key=lambda law: not law.is_certain):
        best_laws.setdefault(law.law_type, law)
    return list(best_laws.values())


def _infer_cardinalities(index: GraphIndex, relation: str) -> Iterator[Law]:
    """For each endpoint, yield the first that holds: one value, one value per pair of types, or a fixed count."""
    endpoints: tuple[Literal["head", "tail"], ...] = ("head", "tail")
    for endpoint in endpoints:
        law = Law(relation=relation, law_type="single_valued", per=endpoint)
        yield from (
            _evaluate_law(index, law, _CONSTRAINT_THRESHOLDS)
            or _infer_typed_cardinalities(index, law)
            or _infer_max_values(index, law)
        )


def _infer_typed_cardinalities(index: GraphIndex, untyped_law: Law) -> list[Law]:
    types = index.primary_types[index.get_pairs(untyped_law.relation)]
    keys, counts = np.unique(pack_pairs(*types[(types >= 0).all(axis=1)].T), return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MAX_TYPE_PAIRS]
    thresholds = _CONSTRAINT_THRESHOLDS._replace(min_likely_support=MIN_SHAPE_SUPPORT)
    laws = []
    for head_type, tail_type in zip(*unpack_pairs(keys[order[counts[order] >= MIN_SHAPE_SUPPORT]]), strict=True):
        fields = {"head_type": index.type_names[head_type], "tail_type": index.type_names[tail_type]}
        laws += _evaluate_law(index, untyped_law.model_copy(update=fields), thresholds)
    return laws


def _infer_max_values(index: GraphIndex, untyped_law: Law) -> list[Law]:
    """Without types, one country and one continent per airport appear only as two values for nearly every airport."""
    keys = index.find_cardinality_keys(untyped_law, index.get_pairs(untyped_law.relation))
    histogram = np.bincount(np.unique(keys, return_counts=True)[1], minlength=1)
    count = int(histogram.argmax())
    if count < 2 or histogram[count] < max(MIN_FULL_FRACTION * histogram.sum(), MIN_SHAPE_SUPPORT):
        return []
    fields: dict[str, Any] = {"law_type": "max_values", "count": count}
    return _evaluate_law(index, untyped_law.model_copy(update=fields), _CONSTRAINT_THRESHOLDS)


def _infer_endpoint_types(index: GraphIndex, relation: str) -> Iterator[Law]:
    law_types: tuple[Literal["domain", "range"], ...] = ("domain", "range")
    for law_type, types in zip(law_types, index.primary_types[index.get_pairs(relation)].T, strict=True):
        type_ids, counts = np.unique(types[types >= 0], return_counts=True)
        frequent_types = type_ids[counts >= min(MIN_ENDPOINT_TYPE_FRACTION * counts.sum(), MIN_ENDPOINT_TYPE_COUNT)]
        if 0 < len(frequent_types) <= MAX_ENDPOINT_TYPES:
            law = Law(relation=relation, law_type=law_type, types=tuple(index.type_names[frequent_types]))
            yield from _evaluate_law(index, law, _CONSTRAINT_THRESHOLDS)
