"""The highest-weight rule paths between a fact's head and its tail, by branch and bound.

A path's weight is its rule's confidence, times `STEP_DISCOUNT / fan_out ** (1 / FAN_OUT_ROOT)` for each intermediate
entity. `fan_out` is that entity's number of edges of the path's incoming relation, times the square of its number of
the outgoing one, which makes the rule branch. So a long path, or one through a hub, has a low weight.

The paths that are considered depend only on the fact, and pruning is exact. So the result for a smaller `top_k` is a
prefix of that for a larger one.
"""

from typing import NamedTuple

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import Adjacency
from factpath.rules.path_rules import Rules
from factpath.traversal.path_search import find_edge, find_group, get_sample_index

STEP_DISCOUNT = 0.5
FAN_OUT_ROOT = 4
# The maximum number of partial paths of one length, for one fact and rule. It bounds the cost of a hub.
MAX_SEARCH_WIDTH = 1000
# The columns of the search stack. A frame is a path with a gap: `_GAP` is the index of the first missing step, and
# the groups hold the edges that continue the path from the head's side and from the tail's.
_GAP, _HEAD_GROUP, _TAIL_GROUP, _WIDTH, _CURSOR = range(5)


class BestPaths(NamedTuple):
    """Each edge's paths by descending weight. Of paths that differ only in edge directions, it has the best."""

    weights: FloatArray  # [edges, top_k] padded with 0
    rule_ids: IntArray  # [edges, top_k] padded with -1
    entities: IntArray  # [edges, top_k, steps + 1] padded with -1


def find_best_paths(adjacency: Adjacency, rules: Rules, edges: IntArray, top_k: int) -> BestPaths:
    """Return the `top_k` paths from the head to the tail of each of `edges` that instantiate a rule of its relation."""
    best = BestPaths(
        weights=np.zeros((len(edges), top_k)),
        rule_ids=np.full((len(edges), top_k), -1),
        entities=np.full((len(edges), top_k, rules.bodies.shape[1] + 1), -1),
    )
    _search_edges(
        adjacency,
        np.ascontiguousarray(edges, np.int64),
        rules.relation_offsets,
        rules.bodies,
        rules.lengths,
        rules.confidences,
        best,
    )
    # The kernel compares the weights raised to the power `FAN_OUT_ROOT`, which needs no root for each path.
    return best._replace(weights=best.weights ** (1 / FAN_OUT_ROOT))


def find_rule_paths(
    adjacency: Adjacency, rules: Rules, heads: IntArray, tails: IntArray, rule_ids: IntArray
) -> IntArray:
    """Return the entities [n, steps + 1] of the first path of each rule from its head to its tail, padded with -1."""
    first = BestPaths(
        weights=np.zeros((len(heads), 1)),
        rule_ids=np.full((len(heads), 1), -1),
        entities=np.full((len(heads), 1, rules.bodies.shape[1] + 1), -1),
    )
    searches = np.column_stack([heads, rule_ids, tails]).astype(np.int64)
    _search_first_paths(adjacency, searches, rules.bodies, rules.lengths, first)
    return first.entities[:, 0]


@parallel.kernel
def _search_first_paths(
    adjacency: Adjacency, searches: IntArray, bodies: IntArray, lengths: IntArray, first: BestPaths
) -> None:
    max_length = bodies.shape[1]
    stack = np.empty((max_length, _CURSOR + 1), np.int64)
    bounds = np.full(max_length, np.inf)  # every path has an infinite weight, so the first one prunes all others
    entities = np.empty(max_length + 1, np.int64)
    for row in range(len(searches)):
        head, rule, tail = searches[row]
        entities[:] = -1
        entities[0] = head
        entities[lengths[rule]] = tail
        _search_rule(adjacency, bodies, rule, lengths[rule], entities, stack, bounds, first, row)


@parallel.kernel
def _search_edges(
    adjacency: Adjacency,
    edges: IntArray,
    relation_offsets: IntArray,
    bodies: IntArray,
    lengths: IntArray,
    confidences: FloatArray,
    best: BestPaths,
) -> None:
    max_length = bodies.shape[1]
    stack = np.empty((max_length, _CURSOR + 1), np.int64)
    bounds = np.empty(max_length)
    entities = np.empty(max_length + 1, np.int64)
    for row in range(len(edges)):
        head, relation, tail = edges[row]
        if head == tail or relation + 1 >= len(relation_offsets):
            continue
        for length in range(1, max_length + 1):  # short rules come first, so they win ties and raise the threshold
            entities[:] = -1
            entities[0] = head
            entities[length] = tail
            discount = STEP_DISCOUNT ** (length - 1)
            for rule in range(relation_offsets[relation], relation_offsets[relation + 1]):
                if lengths[rule] == length:
                    bounds[0] = (confidences[rule] * discount) ** FAN_OUT_ROOT
                    if bounds[0] > best.weights[row, -1]:
                        _search_rule(adjacency, bodies, rule, length, entities, stack, bounds, best, row)


@parallel.inner_kernel
def _search_rule(
    adjacency: Adjacency,
    bodies: IntArray,
    rule: int,
    length: int,
    entities: IntArray,
    stack: IntArray,
    bounds: FloatArray,
    best: BestPaths,
    row: int,
) -> None:
    """Fill the gap between the ends of `entities` depth first, each time from the side that has fewer edges."""
    entity_offsets, _, group_relations, offsets, tails, inverse_groups = adjacency
    stack[0, _GAP] = 0
    stack[0, _HEAD_GROUP] = find_group(entity_offsets, group_relations, entities[0], bodies[rule, 0])
    stack[0, _TAIL_GROUP] = find_group(entity_offsets, group_relations, entities[length], bodies[rule, length - 1] ^ 1)
    stack[0, _WIDTH] = MAX_SEARCH_WIDTH
    stack[0, _CURSOR] = 0
    depth = 0 if min(stack[0, _HEAD_GROUP], stack[0, _TAIL_GROUP]) >= 0 else -1
    while depth >= 0:
        gap = stack[depth, _GAP]
        gap_end = gap + length - depth
        head_group = stack[depth, _HEAD_GROUP]
        tail_group = stack[depth, _TAIL_GROUP]
        head_size = offsets[head_group + 1] - offsets[head_group]
        tail_size = offsets[tail_group + 1] - offsets[tail_group]
        size = min(head_size, tail_size)
        sample_size = min(size, stack[depth, _WIDTH])
        if stack[depth, _CURSOR] == sample_size or bounds[depth] <= best.weights[row, -1]:
            depth -= 1
            continue
        if gap + 1 == gap_end:
            if find_edge(tails, offsets[head_group], head_size, entities[gap_end]) >= 0:
                _insert_path(best, row, bounds[depth], rule, entities, bodies)
            depth -= 1
            continue
        is_forward = head_size <= tail_size
        start = offsets[head_group if is_forward else tail_group]
        edge = get_sample_index(start, size, stack[depth, _CURSOR], sample_size, entities[gap] + entities[gap_end])
        stack[depth, _CURSOR] += 1
        entity = np.int64(tails[edge])
        step = bodies[rule, gap + 1] if is_forward else bodies[rule, gap_end - 2] ^ 1
        group = find_group(entity_offsets, group_relations, entity, step)
        is_valid = group >= 0
        for index in range(length + 1):
            is_valid &= entities[index] != entity or gap < index < gap_end
        if is_valid:
            arrival_size = np.float64(offsets[inverse_groups[edge] + 1] - offsets[inverse_groups[edge]])
            departure_size = np.float64(offsets[group + 1] - offsets[group])
            out_size = departure_size if is_forward else arrival_size
            bounds[depth + 1] = bounds[depth] / (arrival_size * departure_size * out_size)
            entities[gap + 1 if is_forward else gap_end - 1] = entity
            stack[depth + 1, _GAP] = gap + is_forward
            stack[depth + 1, _HEAD_GROUP] = group if is_forward else head_group
            stack[depth + 1, _TAIL_GROUP] = tail_group if is_forward else group
            stack[depth + 1, _WIDTH] = stack[depth, _WIDTH] // sample_size
            stack[depth + 1, _CURSOR] = 0
            depth += 1


@parallel.inner_kernel
def _insert_path(best: BestPaths, row: int, weight: float, rule: int, entities: IntArray, bodies: IntArray) -> None:
    """Insert a path into the sorted `row` of `best`. It replaces its variant in other directions, or else the last."""
    slot = 0
    while slot + 1 < best.weights.shape[1] and best.rule_ids[row, slot] >= 0:
        is_variant = True
        for step in range(bodies.shape[1]):
            is_variant &= best.entities[row, slot, step + 1] == entities[step + 1]
            is_variant &= bodies[best.rule_ids[row, slot], step] >> 1 == bodies[rule, step] >> 1
        if is_variant:
            break
        slot += 1
    if weight <= best.weights[row, slot]:
        return
    while slot > 0 and best.weights[row, slot - 1] < weight:
        best.weights[row, slot] = best.weights[row, slot - 1]
        best.rule_ids[row, slot] = best.rule_ids[row, slot - 1]
        for index in range(len(entities)):
            best.entities[row, slot, index] = best.entities[row, slot - 1, index]
        slot -= 1
    best.weights[row, slot] = weight
    best.rule_ids[row, slot] = rule
    for index in range(len(entities)):
        best.entities[row, slot, index] = entities[index]
