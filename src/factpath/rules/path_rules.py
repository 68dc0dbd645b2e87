"""Path rules, "relation(h, t) if a path of these relations leads from h to t", and their grounding."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_group_offsets, pack_pairs, unpack_pairs
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import (
    ENTITY,
    PARENT,
    STEP,
    compute_sample_size,
    contains_entity,
    find_group,
    get_sample_index,
)

# The maximum number of partial paths of one query for one rule prefix. It bounds the cost of a hub.
MAX_PATHS_PER_PREFIX = 300
CONFIDENCE_COLUMN, NOISY_OR_COLUMN, SHORT_CONFIDENCE_COLUMN, LENGTH_COLUMN = range(4)  # of `Rules.weights`
_NODE, _START_ROW, _END_ROW = range(3)  # the columns of `GroundingBuffer.stack`


class RuleTrie(NamedTuple):
    """Rule bodies with their shared prefixes merged. Node r is the root for the directed relation r."""

    relations: IntArray  # [nodes] the relation that leads to the node
    child_offsets: IntArray  # [nodes + 1] offsets into the nodes
    rule_ids: IntArray  # [nodes] the rule that ends here, or -1
    max_nodes_per_root: int  # under any one root


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules sorted by relation, then by descending confidence: within a relation, a lower rule id is better."""

    relations: IntArray  # [rules] directed
    bodies: IntArray  # [rules, steps] directed relations, padded with -1
    confidences: FloatArray  # [rules]
    relation_count: int

    def take(self, rows: IntArray) -> Self:
        return type(self)(self.relations[rows], self.bodies[rows], self.confidences[rows], self.relation_count)

    @cached_property
    def lengths(self) -> IntArray:
        return (self.bodies >= 0).sum(axis=1)

    @cached_property
    def relation_offsets(self) -> IntArray:
        """[relation_count + 1]: offsets into the rules."""
        return compute_group_offsets(self.relations, self.relation_count)

    @cached_property
    def weights(self) -> FloatArray:
        """[rules + 1, 4]: confidence, noisy-or term, confidence if under 3 steps, and length. Row -1 is zeros."""
        columns = [self.confidences, -np.log1p(-self.confidences), self.confidences * (self.lengths < 3), self.lengths]
        return np.pad(np.column_stack(columns), ((0, 1), (0, 0))).astype(np.float32)

    @cached_property
    def trie(self) -> RuleTrie:
        rule_nodes = self.relations.astype(np.int64)  # the node of each rule's current prefix
        node_relations = [np.full(self.relation_count, -1)]
        parents = []
        roots = [np.arange(self.relation_count)]
        for column in self.bodies.T:
            has_step = column >= 0
            keys, first_indices, inverse_indices = np.unique(
                pack_pairs(rule_nodes[has_step], column[has_step]), return_index=True, return_inverse=True
            )
            rule_nodes[has_step] = sum(map(len, node_relations)) + inverse_indices
            level_parents, level_relations = unpack_pairs(keys)
            parents.append(level_parents)
            node_relations.append(level_relations)
            roots.append(self.relations[has_step][first_indices])
        rule_ids = np.full(sum(map(len, node_relations)), -1)
        rule_ids[rule_nodes] = np.arange(len(rule_nodes))
        child_offsets = self.relation_count + compute_group_offsets(np.concatenate(parents), len(rule_ids))
        return RuleTrie(
            np.concatenate(node_relations), child_offsets, rule_ids, int(np.bincount(np.concatenate(roots)).max())
        )


class GroundingBuffer(NamedTuple):
    """Working memory and output of `ground_rules`. A query writes only the rows that it needs."""

    tree: IntArray  # [rows, 3] partial paths; `STEP` is a trie node, and the rows of one node are contiguous
    probabilities: FloatArray  # [rows] that a random walk along the prefix takes this path
    stack: IntArray  # [nodes, 3] a trie node, and the range of its rows in `tree`
    groups: IntArray  # [MAX_PATHS_PER_PREFIX] the edge group that extends each of a node's paths, or -1


def create_grounding_buffer(trie: RuleTrie) -> GroundingBuffer:
    capacity = trie.max_nodes_per_root * MAX_PATHS_PER_PREFIX
    return GroundingBuffer(
        tree=np.empty((capacity, 3), np.int32),
        probabilities=np.empty(capacity, np.float32),
        stack=np.empty((trie.max_nodes_per_root, 3), np.int64),
        groups=np.empty(MAX_PATHS_PER_PREFIX, np.int64),
    )


@parallel.kernel
def ground_rules(adjacency: Adjacency, trie: RuleTrie, head: int, relation: int, buffer: GroundingBuffer) -> int:
    """Ground all the rules of `relation` from `head`, and return the number of rows written to `buffer.tree`."""
    entity_offsets = adjacency.entity_offsets
    group_relations = adjacency.group_relations
    group_offsets = adjacency.group_offsets
    tails = adjacency.tails
    tree, probabilities, stack, groups = buffer
    tree[0, ENTITY] = head
    tree[0, PARENT] = -1
    tree[0, STEP] = relation
    probabilities[0] = 1.0
    stack[0, _NODE] = relation
    stack[0, _START_ROW] = 0
    stack[0, _END_ROW] = 1
    row_count = 1
    stack_size = 1
    while stack_size:
        stack_size -= 1
        node = stack[stack_size, _NODE]
        parent_start = stack[stack_size, _START_ROW]
        parent_end = stack[stack_size, _END_ROW]
        for child in range(trie.child_offsets[node], trie.child_offsets[node + 1]):
            edge_count = 0
            group_count = 0
            child_start = row_count
            for row in range(parent_start, parent_end):
                group = find_group(entity_offsets, group_relations, np.int64(tree[row, ENTITY]), trie.relations[child])
                groups[row - parent_start] = group
                if group >= 0:
                    edge_count += group_offsets[group + 1] - group_offsets[group]
                    group_count += 1
            for row in range(parent_start, parent_end):
                group = groups[row - parent_start]
                if group < 0:
                    continue
                group_size = group_offsets[group + 1] - group_offsets[group]
                sample_size = compute_sample_size(
                    group_size, edge_count, MAX_PATHS_PER_PREFIX, row_count - child_start, group_count
                )
                group_count -= 1
                for index in range(sample_size):
                    tail = tails[get_sample_index(group_offsets[group], group_size, index, sample_size, head + row)]
                    if not contains_entity(tree, row, tail):
                        tree[row_count, ENTITY] = tail
                        tree[row_count, PARENT] = row
                        tree[row_count, STEP] = child
                        probabilities[row_count] = probabilities[row] / group_size
                        row_count += 1
            if row_count > child_start:
                stack[stack_size, _NODE] = child
                stack[stack_size, _START_ROW] = child_start
                stack[stack_size, _END_ROW] = row_count
                stack_size += 1
    return row_count
