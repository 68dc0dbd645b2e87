"""The lookups with which a law is checked against a graph."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, IntArray, compute_group_offsets, pack_pairs
from factpath.graph.entity_types import list_declared_types, select_primary_types
from factpath.graph.graph import Graph
from factpath.graph.schema.laws import Law
from factpath.graph.schema.reachability import Digraph
from factpath.graph.schema.vocabulary import select_pairs

# If this fraction of a relation's heads have a self-loop, it is stored reflexively, and a self-loop is no cycle.
MIN_REFLEXIVE_FRACTION = 0.5


class _TypeMemberships(NamedTuple):
    names: pd.Index  # sorted, so that they match the ids of `select_primary_types`
    keys: IntArray  # sorted `pack_pairs(type_ids, entities)`
    is_typed: BoolArray  # [entities]


class GraphIndex:
    """A graph's facts by relation, and its entities by type. A *pair* is a fact's head and tail."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def with_facts(self, facts: IntArray) -> Self:
        """Return an index of other `facts` that shares this one's types and class hierarchy."""
        index = type(self)(self.graph.with_facts(facts))
        index._memberships = self._memberships
        index._class_hierarchy = self._class_hierarchy
        return index

    def get_relation_id(self, label: str) -> int:
        return self._relation_ids[label]

    def get_rows(self, relation_id: int) -> IntArray:
        """Return the rows of `graph.facts` that have the relation."""
        order, offsets = self._rows_by_relation
        return order[offsets[relation_id] : offsets[relation_id + 1]]

    def get_pairs(self, relation: str) -> IntArray:
        return self.get_directed_pairs(2 * self.get_relation_id(relation))

    def get_directed_pairs(self, directed_relation: int) -> IntArray:
        pairs = self.graph.facts[self.get_rows(directed_relation // 2), ::2]
        return pairs[:, ::-1] if directed_relation & 1 else pairs

    @property
    def type_names(self) -> pd.Index:
        return self._memberships.names

    @cached_property
    def primary_types(self) -> IntArray:
        """[entities]: an index into `type_names`, or -1."""
        return select_primary_types(self.graph)

    def has_any_type(self, entities: IntArray, type_names: list[str]) -> BoolArray:
        keys = self._memberships.keys
        has_type = np.zeros(len(entities), bool)
        for name in type_names:
            if name in self.type_names:
                queries = pack_pairs(np.array([self.type_names.get_loc(name)]), entities)
                has_type |= keys[np.minimum(np.searchsorted(keys, queries), len(keys) - 1)] == queries
        return has_type

    def is_type_violation(self, law: Law, pairs: IntArray) -> BoolArray:
        """Return whether each pair's endpoint has types, none of which the domain or range `law` admits."""
        entities = pairs[:, int(law.law_type == "range")]
        admitted_types = [*law.types, *self._find_related_classes(law.types)]
        return self._memberships.is_typed[entities] & ~self.has_any_type(entities, admitted_types)

    def find_cardinality_keys(self, law: Law, pairs: IntArray) -> IntArray:
        """Return each pair's entity whose values the cardinality `law` limits, or -1 if the types do not match."""
        keys = pairs[:, int(law.per == "tail")].copy()
        for entities, type_name in zip(pairs.T, (law.head_type, law.tail_type), strict=True):
            if type_name:
                keys[~self.has_any_type(entities, [type_name])] = -1
        return keys

    def _find_related_classes(self, class_names: tuple[str, ...]) -> list[str]:
        """Return the types that are subclasses or superclasses of `class_names`: neither contradicts a domain."""
        if not len(self._class_hierarchy.entities):
            return []
        type_entities = self._type_entities
        is_related = np.zeros(len(type_entities), bool)
        for class_entity in self.graph.entities.get_indexer(list(class_names)):
            pairs = np.column_stack([type_entities, np.full(len(type_entities), class_entity)])
            is_related |= self._class_hierarchy.has_paths(pairs) | self._class_hierarchy.has_paths(pairs[:, ::-1])
        return list(self.type_names[is_related])

    @cached_property
    def _type_entities(self) -> IntArray:
        return self.graph.entities.get_indexer(self.type_names)

    @cached_property
    def _class_hierarchy(self) -> Digraph:
        equivalences = select_pairs(self.graph, "owl:equivalentClass")
        subclasses = select_pairs(self.graph, "rdfs:subClassOf")
        return Digraph(np.concatenate([subclasses, equivalences, equivalences[:, ::-1]]))

    @cached_property
    def _relation_ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.graph.relations)}

    @cached_property
    def _rows_by_relation(self) -> tuple[IntArray, IntArray]:
        relations = self.graph.facts[:, 1]
        return np.argsort(relations, kind="stable"), compute_group_offsets(relations, len(self.graph.relations))

    @cached_property
    def _memberships(self) -> _TypeMemberships:
        declared_types = list_declared_types(self.graph)
        type_ids, names = pd.factorize(declared_types, sort=True)
        entities = declared_types.index.to_numpy()
        is_typed = np.bincount(entities, minlength=len(self.graph.nodes)) > 0
        return _TypeMemberships(pd.Index(names, object), np.sort(pack_pairs(type_ids, entities)), is_typed)


def is_reflexive(pairs: IntArray) -> bool:
    loop_count = np.count_nonzero(pairs[:, 0] == pairs[:, 1])
    return bool(loop_count > 1 and loop_count >= MIN_REFLEXIVE_FRACTION * len(np.unique(pairs[:, 0])))


def find_cycle_groups(pairs: IntArray) -> IntArray:
    """Return an id that the `pairs` of the same cycles share, or -1 for a pair that is in no cycle."""
    groups = Digraph(pairs).find_cycle_ids(pairs)
    if not is_reflexive(pairs):
        loop_rows = np.flatnonzero(pairs[:, 0] == pairs[:, 1])
        groups[loop_rows] = groups.max(initial=0) + 1 + np.arange(len(loop_rows))
    return groups
