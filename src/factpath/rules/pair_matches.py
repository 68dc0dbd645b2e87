"""Matching path rules against pairs of entities, with a result that does not depend on which end is the query's head.

`matches` samples paths on the way from the head, so it sees a pair differently from each end. Here the paths are
counted exactly, by merging those that reach the same entity. Only the interior steps of a large relation are sampled,
by a criterion on the edge alone.

Merged paths cannot be checked for repeated entities. So a rule matches a pair if a walk that never returns to the
preceding entity joins them, and the sums of a matching rule are over all walks.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_offsets, hash_rows
from factpath.graph.adjacency import Adjacency, invert_relation
from factpath.rules.matches import MAX_RULES_PER_CANDIDATE, RULE_STATISTICS
from factpath.rules.path_rules import CONFIDENCE_COLUMN, NOISY_OR_COLUMN, SHORT_CONFIDENCE_COLUMN, Rules, RuleTrie
from factpath.rules.walk_graph import StepEdges, WalkGraph
from factpath.traversal.path_search import find_edge, find_group

HEAD_SIDE, TAIL_SIDE = range(2)  # the rules of the query's relation, and those of its inverse
_NOISY_OR, _COUNT, _PATHS, _WALK, _SHORT = range(len(RULE_STATISTICS))
_WALK_COUNT = 2  # follows the two sides' random-walk probabilities in the last axis of the walk sums
_NO_PARENT = -1  # every walk to the entity returns to a preceding one
_SEVERAL_PARENTS = -2
_SEARCH_COST = 8  # of a binary search, relative to reading one edge
_ROW, _GROUP, _NEXT = range(3)  # the columns of `_Candidates.links`


class PairRules(NamedTuple):
    """For each directed relation, its own rules and the reversed rules of its inverse."""

    trie: RuleTrie
    side_rule_ids: IntArray  # [distinct bodies, 2] the id in `Rules` for each side, or -1
    weights: FloatArray  # `Rules.weights`
    max_length: int

    @classmethod
    def from_rules(cls, rules: Rules) -> Self:
        columns = rules.lengths[:, None] - 1 - np.arange(rules.bodies.shape[1])
        reversed_bodies = np.where(columns >= 0, invert_relation(np.take_along_axis(rules.bodies, columns, 1)), -1)
        relations = np.concatenate([rules.relations, invert_relation(rules.relations)])
        bodies = np.concatenate([rules.bodies, reversed_bodies])
        body_ids, unique_keys = pd.factorize(hash_rows(relations, *bodies.T))
        example_rows = np.empty(len(unique_keys), np.int64)
        example_rows[body_ids] = np.arange(len(body_ids))
        side_rule_ids = np.full((len(unique_keys), 2), -1)
        for side, side_body_ids in enumerate(np.split(body_ids, 2)):
            side_rule_ids[side_body_ids, side] = np.arange(len(side_body_ids))
        merged = Rules(relations[example_rows], bodies[example_rows], np.zeros(len(example_rows)), rules.relation_count)
        return cls(merged.trie, side_rule_ids, rules.weights, rules.bodies.shape[1])


class PairMatches(NamedTuple):
    statistics: FloatArray  # [pairs, 2, RULE_STATISTICS] for each side
    rule_ids: IntArray  # [pairs, 2, MAX_RULES_PER_CANDIDATE] each side's most confident matching rules, padded with -1


class _Levels(NamedTuple):
    """The entities that each prefix of the current rule body reaches."""

    sizes: IntArray  # [levels]
    slots: IntArray  # [levels, entities] 1 + each entity's index in the level, or 0
    entities: IntArray  # [levels, slots]
    parents: IntArray  # [levels, slots] the only entity that precedes it, `_NO_PARENT` or `_SEVERAL_PARENTS`
    sums: FloatArray  # [levels, slots, 3] over the walks to the entity
    groups: IntArray  # [slots] working memory


class _Candidates(NamedTuple):
    """One query's candidates, and their totals for the current rule."""

    rows: IntArray  # [entities] 1 + each candidate's row, or 0
    first_links: IntArray  # [directed relations] the start of a linked list of the candidates' groups, or -1
    links: IntArray  # [links, 3]
    edge_counts: IntArray  # [directed relations] of all candidates together
    sums: FloatArray  # [pairs, 3]
    is_matched: IntArray  # [pairs]
    touched_rows: IntArray  # [pairs]


def match_pairs(
    graph: WalkGraph, rules: PairRules, heads: IntArray, relations: IntArray, *, offsets: IntArray, tails: IntArray
) -> PairMatches:
    """Match both sides' rules against each query's distinct `tails`. A pair of one entity matches no rule."""
    adjacency = graph.adjacency
    shape = (rules.max_length, adjacency.entity_count)
    levels = _Levels(
        sizes=np.zeros(rules.max_length, np.int64),
        slots=np.zeros(shape, np.int32),
        entities=np.empty(shape, np.int32),
        parents=np.empty(shape, np.int32),
        sums=np.empty((*shape, 3)),
        groups=np.empty(adjacency.entity_count, np.int64),
    )
    group_offsets = compute_offsets(adjacency.entity_offsets[tails + 1] - adjacency.entity_offsets[tails])
    relation_count = int(rules.trie.child_offsets[0])  # the trie's roots
    candidates = _Candidates(
        rows=np.zeros(adjacency.entity_count, np.int32),
        first_links=np.empty(relation_count, np.int64),
        links=np.empty((np.diff(group_offsets[offsets]).max(initial=0), 3), np.int64),
        edge_counts=np.empty(relation_count, np.int64),
        sums=np.zeros((len(tails), 3)),
        is_matched=np.zeros(len(tails), np.int8),
        touched_rows=np.empty(len(tails), np.int64),
    )
    matches = PairMatches(
        np.zeros((len(tails), 2, len(RULE_STATISTICS))), np.full((len(tails), 2, MAX_RULES_PER_CANDIDATE), -1)
    )
    queries = np.column_stack([heads, relations]).astype(np.int64)
    _match_queries(graph, rules, queries, offsets, tails.astype(np.int64), levels, candidates, matches)
    return matches


@parallel.kernel
def _match_queries(
    graph: WalkGraph,
    rules: PairRules,
    queries: IntArray,
    offsets: IntArray,
    tails: IntArray,
    levels: _Levels,
    candidates: _Candidates,
    matches: PairMatches,
) -> None:
    """Traverse each query's trie depth first. `cursors` and `ends` are the range of each level's remaining nodes."""
    trie = rules.trie
    cursors = np.empty(rules.max_length, np.int64)
    ends = np.empty(rules.max_length, np.int64)
    for query in range(len(queries)):
        head = queries[query, 0]
        relation = queries[query, 1]
        first_row = offsets[query]
        last_row = offsets[query + 1]
        _index_candidates(graph.adjacency, head, tails, first_row, last_row, candidates)
        levels.sizes[0] = 1
        levels.slots[0, head] = 1
        levels.entities[0, 0] = head
        levels.parents[0, 0] = _SEVERAL_PARENTS
        for column in range(3):
            levels.sums[0, 0, column] = 1.0
        cursors[0] = trie.child_offsets[relation]
        ends[0] = trie.child_offsets[relation + 1]
        depth = 0
        while depth >= 0:
            node = cursors[depth]
            if node == ends[depth]:
                for slot in range(levels.sizes[depth]):
                    levels.slots[depth, levels.entities[depth, slot]] = 0
                depth -= 1
                continue
            cursors[depth] += 1
            step = trie.relations[node]
            if trie.rule_ids[node] >= 0 and candidates.edge_counts[step ^ 1]:
                touched_count = _take_last_step(graph, levels, depth, step, tails, first_row, last_row, candidates)
                _add_rule(rules, trie.rule_ids[node], touched_count, candidates, matches)
            if _can_reach_candidate(trie, node, candidates):
                edges = graph.interior_edges if depth else graph.end_edges
                if _expand_level(graph.adjacency, edges, levels, depth, step):
                    depth += 1
                    cursors[depth] = trie.child_offsets[node]
                    ends[depth] = trie.child_offsets[node + 1]
        for row in range(first_row, last_row):
            candidates.rows[tails[row]] = 0


@parallel.inner_kernel
def _index_candidates(
    adjacency: Adjacency, head: int, tails: IntArray, first_row: int, last_row: int, candidates: _Candidates
) -> None:
    for relation in range(len(candidates.first_links)):
        candidates.first_links[relation] = -1
        candidates.edge_counts[relation] = 0
    link_count = 0
    for row in range(first_row, last_row):
        if tails[row] == head:
            continue
        candidates.rows[tails[row]] = row + 1
        for group in range(adjacency.entity_offsets[tails[row]], adjacency.entity_offsets[tails[row] + 1]):
            relation = adjacency.group_relations[group]
            if relation < len(candidates.first_links):  # a relation added after training is in no rule
                candidates.links[link_count, _ROW] = row
                candidates.links[link_count, _GROUP] = group
                candidates.links[link_count, _NEXT] = candidates.first_links[relation]
                candidates.first_links[relation] = link_count
                candidates.edge_counts[relation] += adjacency.group_offsets[group + 1] - adjacency.group_offsets[group]
                link_count += 1


@parallel.inner_kernel
def _can_reach_candidate(trie: RuleTrie, node: int, candidates: _Candidates) -> bool:
    """Return whether a child of `node` has children, or a relation by which some candidate can be entered."""
    is_possible = False
    for child in range(trie.child_offsets[node], trie.child_offsets[node + 1]):
        is_possible |= trie.child_offsets[child] < trie.child_offsets[child + 1]
        is_possible |= candidates.edge_counts[trie.relations[child] ^ 1] > 0
    return is_possible


@parallel.inner_kernel
def _expand_level(adjacency: Adjacency, edges: StepEdges, levels: _Levels, depth: int, step: int) -> int:
    """Fill the level after `depth` with the entities that the relation `step` leads to, and return their number."""
    _, slots, entities, parents, sums, _ = levels
    next_depth = depth + 1
    size = 0
    for slot in range(levels.sizes[depth]):
        entity = np.int64(entities[depth, slot])
        group = find_group(adjacency.entity_offsets, adjacency.group_relations, entity, step)
        if group < 0:
            continue
        parent = parents[depth, slot]
        head_rate = sums[depth, slot, HEAD_SIDE] / (adjacency.group_offsets[group + 1] - adjacency.group_offsets[group])
        tail_rate = sums[depth, slot, TAIL_SIDE]
        walk_count = sums[depth, slot, _WALK_COUNT]
        for edge in range(edges.group_offsets[group], edges.group_offsets[group + 1]):
            target = edges.tails[edge]
            target_slot = slots[next_depth, target] - 1
            if target_slot < 0:
                target_slot = size
                size += 1
                slots[next_depth, target] = size
                entities[next_depth, target_slot] = target
                parents[next_depth, target_slot] = _NO_PARENT
                for column in range(3):
                    sums[next_depth, target_slot, column] = 0.0
            sums[next_depth, target_slot, HEAD_SIDE] += head_rate
            sums[next_depth, target_slot, TAIL_SIDE] += tail_rate * edges.inverse_rates[edge]
            sums[next_depth, target_slot, _WALK_COUNT] += walk_count
            if (parent != _NO_PARENT) & (parent != target):
                is_first = parents[next_depth, target_slot] == _NO_PARENT
                parents[next_depth, target_slot] = entity if is_first else _SEVERAL_PARENTS
    levels.sizes[next_depth] = size
    return size


@parallel.inner_kernel
def _take_last_step(
    graph: WalkGraph,
    levels: _Levels,
    depth: int,
    step: int,
    tails: IntArray,
    first_row: int,
    last_row: int,
    candidates: _Candidates,
) -> int:
    """Sum the walks from the level `depth` into the candidates, from the side that has fewer edges to read.

    Return the number of `touched_rows`.
    """
    adjacency = graph.adjacency
    offsets, neighbors, inverse_rates = graph.end_edges
    search_cost = _SEARCH_COST * (last_row - first_row)
    backward_cost = candidates.edge_counts[step ^ 1]
    forward_cost = _SEARCH_COST * levels.sizes[depth]
    for slot in range(levels.sizes[depth] if forward_cost < backward_cost else 0):
        group = find_group(adjacency.entity_offsets, adjacency.group_relations, levels.entities[depth, slot], step)
        levels.groups[slot] = group
        if group >= 0:
            forward_cost += min(offsets[group + 1] - offsets[group], search_cost)

    count = 0
    if forward_cost >= backward_cost:
        link = candidates.first_links[step ^ 1]
        while link >= 0:
            row = candidates.links[link, _ROW]
            group = candidates.links[link, _GROUP]
            rate = 1 / (offsets[group + 1] - offsets[group])
            for edge in range(offsets[group], offsets[group + 1]):
                slot = levels.slots[depth, neighbors[edge]] - 1
                if slot >= 0:
                    count = _add_walks(levels, depth, slot, inverse_rates[edge], rate, tails, row, count, candidates)
            link = candidates.links[link, _NEXT]
        return count
    for slot in range(levels.sizes[depth]):
        group = levels.groups[slot]
        if group < 0:
            continue
        size = offsets[group + 1] - offsets[group]
        is_searched = size > search_cost
        for index in range(last_row - first_row if is_searched else size):
            edge = offsets[group] + index
            if is_searched:
                edge = find_edge(neighbors, offsets[group], size, tails[first_row + index])
            row = candidates.rows[neighbors[edge]] - 1 if edge >= 0 else -1
            if row >= 0:
                count = _add_walks(levels, depth, slot, 1 / size, inverse_rates[edge], tails, row, count, candidates)
    return count


@parallel.inner_kernel
def _add_walks(
    levels: _Levels,
    depth: int,
    slot: int,
    head_rate: float,
    tail_rate: float,
    tails: IntArray,
    row: int,
    touched_count: int,
    candidates: _Candidates,
) -> int:
    """Extend the walks to `slot` by an edge to the candidate of `row`, and return the new `touched_count`."""
    if candidates.sums[row, _WALK_COUNT] == 0:
        candidates.touched_rows[touched_count] = row
        touched_count += 1
    candidates.sums[row, HEAD_SIDE] += levels.sums[depth, slot, HEAD_SIDE] * head_rate
    candidates.sums[row, TAIL_SIDE] += levels.sums[depth, slot, TAIL_SIDE] * tail_rate
    candidates.sums[row, _WALK_COUNT] += levels.sums[depth, slot, _WALK_COUNT]
    parent = levels.parents[depth, slot]
    candidates.is_matched[row] |= (parent != _NO_PARENT) & (parent != tails[row])
    return touched_count


@parallel.inner_kernel
def _add_rule(rules: PairRules, body: int, touched_count: int, candidates: _Candidates, matches: PairMatches) -> None:
    """Add the rules with `body` to the statistics of the touched candidates, and reset those candidates' sums."""
    statistics, rule_ids = matches
    for index in range(touched_count):
        row = candidates.touched_rows[index]
        for side in range(2):
            rule = rules.side_rule_ids[body, side]
            if rule < 0 or not candidates.is_matched[row]:
                continue
            confidence = rules.weights[rule, CONFIDENCE_COLUMN]
            statistics[row, side, _NOISY_OR] += rules.weights[rule, NOISY_OR_COLUMN]
            statistics[row, side, _COUNT] += 1
            statistics[row, side, _PATHS] += confidence * np.sqrt(candidates.sums[row, _WALK_COUNT])
            statistics[row, side, _WALK] += confidence * candidates.sums[row, side]
            short_confidence = rules.weights[rule, SHORT_CONFIDENCE_COLUMN]
            statistics[row, side, _SHORT] = max(statistics[row, side, _SHORT], short_confidence)
            for rank in range(MAX_RULES_PER_CANDIDATE):  # an insertion that passes the displaced rule on
                other_rule = rule_ids[row, side, rank]
                if rule >= 0 and (other_rule < 0 or rule < other_rule):
                    rule_ids[row, side, rank] = rule
                    rule = other_rule
        candidates.is_matched[row] = 0
        for column in range(3):
            candidates.sums[row, column] = 0.0
