"""Compressed adjacency.

Each fact is two *edges*: (head, 2r, tail) and (tail, 2r + 1, head). So `invert_relation` flips the lowest bit,
a head query is a tail query of the inverse relation, and a new relation changes no existing id.
"""

from typing import NamedTuple, Self

import numpy as np

from factpath.core.arrays import (
    BoolArray,
    IntArray,
    compute_group_offsets,
    compute_run_offsets,
    concatenate_ranges,
    pack_pairs,
    unpack_pairs,
)


def to_forward_edges(facts: IntArray) -> IntArray:
    """Convert `facts` [n, 3] to the edges that start at their heads."""
    return facts * np.array([1, 2, 1], np.int64)


def facts_to_edges(facts: IntArray) -> IntArray:
    """Convert `facts` [n, 3] to edges [2n, 3]: all forward edges, then all inverse edges."""
    forward = to_forward_edges(facts)
    return np.concatenate([forward, invert_edges(forward)])


def invert_relation[Relations: (int, IntArray)](relations: Relations) -> Relations:
    """Return the inverse of each directed relation: `2 * r` is relation `r` forward, and `2 * r + 1` backward."""
    return relations ^ 1


def invert_edges(edges: IntArray) -> IntArray:
    """Return the inverse of each edge, which states the same fact."""
    return np.column_stack([edges[:, 2], invert_relation(edges[:, 1]), edges[:, 0]])


def edges_to_facts(edges: IntArray) -> IntArray:
    """Return the fact that each edge states."""
    facts = np.where(edges[:, 1:2] & 1, edges[:, ::-1], edges)
    facts[:, 1] >>= 1
    return facts


def compute_row_keys(heads: IntArray, relations: IntArray, tails: IntArray) -> IntArray:
    """Return an int64 key for each row. The keys sort in the lexicographic order of the rows."""
    keys = heads.astype(np.int64) * (int(relations.max(initial=0)) + 1) + relations
    tail_count = int(tails.max(initial=0)) + 1
    if (int(keys.max(initial=0)) + 1) * tail_count > np.iinfo(np.int64).max:
        keys = np.unique(keys, return_inverse=True)[1]
    keys *= tail_count
    keys += tails
    return keys


class AnswerRanges(NamedTuple):
    starts: IntArray  # [queries] indices into `Adjacency.tails`
    sizes: IntArray  # [queries]


class Answers(NamedTuple):
    query_indices: IntArray  # [answers]
    tails: IntArray  # [answers]


class Adjacency(NamedTuple):
    """Edges sorted by head, relation and tail. A *group* is the tails of one head and relation.

    It is a named tuple so that compiled kernels accept it as one argument.
    """

    entity_offsets: IntArray  # [entities + 1] offsets into the groups
    group_keys: IntArray  # [groups] head and relation, packed by `pack_pairs`
    group_relations: IntArray  # [groups]
    group_offsets: IntArray  # [groups + 1] offsets into the edges
    tails: IntArray  # [edges]
    inverse_groups: IntArray  # [edges] the group that holds the edge's inverse

    @classmethod
    def from_facts(cls, facts: IntArray, entity_count: int) -> Self:
        """Index distinct facts [n, 3]."""
        fact_heads, fact_relations, fact_tails = facts.astype(np.int32).T
        heads = np.concatenate([fact_heads, fact_tails])
        tails = np.concatenate([fact_tails, fact_heads])
        relations = np.concatenate([2 * fact_relations, 2 * fact_relations + 1])
        order = np.argsort(compute_row_keys(heads, relations, tails))
        keys = pack_pairs(heads, relations)[order]
        group_offsets = compute_run_offsets(keys)
        keys = keys[group_offsets[:-1]]
        groups = np.empty(len(order), np.int32)
        groups[order] = np.repeat(np.arange(len(keys), dtype=np.int32), np.diff(group_offsets))
        group_heads, group_relations = unpack_pairs(keys)
        return cls(
            entity_offsets=compute_group_offsets(group_heads, entity_count),
            group_keys=keys,
            group_relations=group_relations.astype(np.int32),
            group_offsets=group_offsets,
            tails=tails[order],
            inverse_groups=np.roll(groups, len(facts))[order],
        )

    @property
    def entity_count(self) -> int:
        return len(self.entity_offsets) - 1

    @property
    def group_heads(self) -> IntArray:
        return unpack_pairs(self.group_keys)[0]

    @property
    def group_sizes(self) -> IntArray:
        return np.diff(self.group_offsets)

    def get_degrees(self, entities: IntArray) -> IntArray:
        """Return the number of edges of each entity."""
        return self.group_offsets[self.entity_offsets[entities + 1]] - self.group_offsets[self.entity_offsets[entities]]

    def locate_answers(self, heads: IntArray, relations: IntArray) -> AnswerRanges:
        """Return the start index in `tails` and the count of each query's known answers."""
        keys = pack_pairs(heads, relations)
        if not len(self.group_keys):
            return AnswerRanges(np.zeros_like(keys), np.zeros_like(keys))
        groups = np.minimum(np.searchsorted(self.group_keys, keys), len(self.group_keys) - 1)
        starts = self.group_offsets[groups]
        has_answers = self.group_keys[groups] == keys
        return AnswerRanges(starts, np.where(has_answers, self.group_offsets[groups + 1] - starts, 0))

    def get_answers(self, heads: IntArray, relations: IntArray) -> Answers:
        """Return all known answers of the queries as two columns: the query index and the tail."""
        starts, sizes = self.locate_answers(heads, relations)
        tails = self.tails[concatenate_ranges(starts, sizes)].astype(np.int64)
        return Answers(np.repeat(np.arange(len(heads)), sizes), tails)

    def contains_edges(self, edges: IntArray) -> BoolArray:
        """Return whether the graph has each of `edges` [n, 3], by a vectorized binary search of their groups."""
        lower_bounds, sizes = self.locate_answers(edges[:, 0], edges[:, 1])
        if not sizes.any():
            return np.zeros(len(edges), bool)
        while (half_sizes := sizes // 2).any():
            lower_bounds = lower_bounds + half_sizes * (self.tails[lower_bounds + half_sizes] <= edges[:, 2])
            sizes = sizes - half_sizes
        return (sizes > 0) & (self.tails[lower_bounds] == edges[:, 2])
