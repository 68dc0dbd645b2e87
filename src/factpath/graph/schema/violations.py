"""The facts of a graph that violate its schema, and the new facts that would."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray, IntArray
from factpath.graph.schema.index import GraphIndex, find_cycle_groups
from factpath.graph.schema.laws import CARDINALITY_LAW_TYPES, ENDPOINT_LAW_TYPES, Law, Schema
from factpath.graph.schema.reachability import Digraph

# In a citation graph, a search can reach most entities. The cycles of a certain law are found exactly, by `Reasoner`.
MAX_CYCLE_VISITS = 1000


class RankedSuspects(NamedTuple):
    facts: IntArray  # [n, 3] the violations first, and each part by descending error probability
    error_probabilities: FloatArray
    violations: list[str]  # the law that each of the leading facts violates


def find_conflicts(index: GraphIndex, schema: Schema, facts: IntArray) -> IntArray:
    """Return for each new fact the index in `schema` of a law that it would violate in the graph, or -1."""
    law_indices = np.full(len(facts), -1)
    for law_index, law, rows in _group_rows_by_law(index, schema, facts):
        pairs = facts[rows, ::2]
        if law.law_type in CARDINALITY_LAW_TYPES:
            is_conflict = _count_stored_values(index, law, index.find_cardinality_keys(law, pairs)) >= law.count
        elif law.law_type == "acyclic":
            is_conflict = Digraph(index.get_pairs(law.relation)).has_paths(pairs[:, ::-1], max_visits=MAX_CYCLE_VISITS)
        elif law.law_type in ENDPOINT_LAW_TYPES and law.is_certain:
            is_conflict = index.is_type_violation(law, pairs)
        else:
            continue
        law_indices[rows[is_conflict]] = law_index
    return law_indices


def conflicts_with_earlier_fact(index: GraphIndex, schema: Schema, facts: IntArray) -> BoolArray:
    """Return whether each new fact exceeds a cardinality given the earlier `facts`, or closes a cycle with one."""
    is_conflict = np.zeros(len(facts), bool)
    for _, law, rows in _group_rows_by_law(index, schema, facts):
        if law.law_type in CARDINALITY_LAW_TYPES:
            keys = index.find_cardinality_keys(law, facts[rows, ::2])
            earlier_counts = pd.Series(keys).groupby(keys).cumcount().to_numpy()
            is_conflict[rows] |= (keys >= 0) & (earlier_counts + _count_stored_values(index, law, keys) >= law.count)
        elif law.law_type == "acyclic":
            is_conflict[rows] |= pd.DataFrame(np.sort(facts[rows, ::2])).duplicated().to_numpy()
    return is_conflict


def find_return_paths(index: GraphIndex, schema: Schema, facts: IntArray) -> Iterator[tuple[int, list[int]]]:
    """Yield the row of each fact that closes a cycle under a certain law, and the path from its tail to its head."""
    acyclic_laws = tuple(law for law in schema if law.law_type == "acyclic" and law.is_certain)
    for _, law, rows in _group_rows_by_law(index, acyclic_laws, facts):
        paths = Digraph(index.get_pairs(law.relation)).find_shortest_paths(facts[rows, ::-2])
        yield from ((row, path) for row, path in zip(rows.tolist(), paths, strict=True) if path)


def rank_violations_first(
    index: GraphIndex, schema: Schema, facts: IntArray, error_probabilities: FloatArray
) -> RankedSuspects:
    """Move the violations of certain laws to the front of `facts`, which has all facts of its relations.

    Under a stated law, at least one fact of a violating group is wrong, and the probabilities are conditioned on that.
    The exceptions of an inferred law may be true, so they keep their probabilities.
    """
    law_indices = np.full(len(facts), -1)
    probabilities = error_probabilities.copy()
    for law_index, law, rows in _group_rows_by_law(index, schema, facts):
        if not (law.is_certain and law.exceptions):
            continue
        groups = _find_violating_groups(index, law, facts[rows, ::2])
        rows = rows[groups >= 0]
        law_indices[rows] = law_index
        if law.source != "inferred":
            priors = error_probabilities[rows].clip(1e-9, 1 - 1e-9)
            group_ids = np.unique(groups[groups >= 0], return_inverse=True)[1]
            any_error_probabilities = -np.expm1(np.bincount(group_ids, np.log1p(-priors)))
            posteriors = np.minimum(priors / any_error_probabilities[group_ids], 1)
            probabilities[rows] = np.maximum(probabilities[rows], posteriors)
    order = np.lexsort((-probabilities, law_indices < 0))
    violations = [schema[law_index].format_statement() for law_index in law_indices[order] if law_index >= 0]
    return RankedSuspects(facts[order], probabilities[order], violations)


def _find_violating_groups(index: GraphIndex, law: Law, pairs: IntArray) -> IntArray:
    """Return an id that the pairs of one violation share, or -1 for a pair that is in none."""
    if law.law_type == "acyclic":
        return find_cycle_groups(pairs)
    if law.law_type in CARDINALITY_LAW_TYPES:
        keys = index.find_cardinality_keys(law, pairs)
        return np.where(_count_stored_values(index, law, keys) > law.count, keys, -1)
    if law.law_type in ENDPOINT_LAW_TYPES:
        return np.where(index.is_type_violation(law, pairs), np.arange(len(pairs)), -1)
    return np.full(len(pairs), -1)


def _count_stored_values(index: GraphIndex, law: Law, keys: IntArray) -> IntArray:
    """Return how many values of the cardinality `law` the graph has for each of `keys`, and 0 for -1."""
    stored_keys = np.sort(index.find_cardinality_keys(law, index.get_pairs(law.relation)))
    return (np.searchsorted(stored_keys, keys, "right") - np.searchsorted(stored_keys, keys)) * (keys >= 0)


def _group_rows_by_law(index: GraphIndex, schema: Schema, facts: IntArray) -> Iterator[tuple[int, Law, IntArray]]:
    """Yield the index of each law that holds, the law, and the ascending rows of `facts` with its relation."""
    fact_index = GraphIndex(index.graph.with_facts(facts))
    for law_index, law in enumerate(schema):
        if law.holds and len(rows := fact_index.get_rows(index.get_relation_id(law.relation))):
            yield law_index, law, rows
