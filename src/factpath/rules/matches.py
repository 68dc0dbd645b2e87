"""Matching path rules against queries: statistics for the input candidates, and proposals of new candidates."""

from typing import Any, NamedTuple, Self

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_offsets
from factpath.graph.adjacency import Adjacency
from factpath.rules.path_rules import (
    CONFIDENCE_COLUMN,
    NOISY_OR_COLUMN,
    SHORT_CONFIDENCE_COLUMN,
    GroundingBuffer,
    Rules,
    RuleTrie,
    create_grounding_buffer,
    ground_rules,
)
from factpath.traversal.path_search import ENTITY, PARENT, STEP, find_group

MAX_RULES_PER_CANDIDATE = 4
RULE_STATISTICS = ("rule_noisy_or", "rule_count", "rule_paths", "rule_walk", "rule_short")
_NOISY_OR, _COUNT, _PATHS, _WALK, _SHORT = range(len(RULE_STATISTICS))
_HEAD, _RELATION, _PROPOSAL_COUNT = range(3)  # the columns of `queries`
_RULE, _TREE_ROW = range(2)  # the last axis of `_Accumulator.top_rules`
_NO_RULE = 2**31 - 1


class RuleMatches(NamedTuple):
    """A row for each query and candidate, grouped by query: the input candidates, then the proposed ones."""

    query_indices: IntArray  # [rows]
    tails: IntArray  # [rows]
    scores: FloatArray  # [rows] the highest confidence, with ties broken by the next: the rule-only ranking
    is_proposed: IntArray  # [rows] 1 if the candidate is among the rules' top proposals
    rule_statistics: FloatArray  # [rows, RULE_STATISTICS]
    rule_ids: IntArray  # [rows, MAX_RULES_PER_CANDIDATE] the most confident matching rules, padded with -1
    path_entities: IntArray  # [rows, MAX_RULES_PER_CANDIDATE, steps] each rule's most probable path, without the head

    def take(self, rows: IntArray | slice) -> Self:
        columns: list[Any] = [column[rows] for column in self]
        return type(self)(*columns)


def match_rules(
    adjacency: Adjacency,
    rules: Rules,
    heads: IntArray,
    relations: IntArray,
    *,
    offsets: IntArray,
    tails: IntArray,
    proposal_counts: IntArray,
    include_known: bool,
) -> RuleMatches:
    """Match the rules against each query's distinct `tails`, and propose its `proposal_counts` best tails.

    Known answers are proposed only if `include_known` is true.
    """
    capacity = len(tails) + int(proposal_counts.sum())
    matches = RuleMatches(
        query_indices=np.empty(capacity, np.int64),
        tails=np.empty(capacity, np.int64),
        scores=np.empty(capacity, np.float32),
        is_proposed=np.empty(capacity, np.int8),
        rule_statistics=np.empty((capacity, len(RULE_STATISTICS)), np.float32),
        rule_ids=np.full((capacity, MAX_RULES_PER_CANDIDATE), -1, np.int32),
        path_entities=np.full((capacity, MAX_RULES_PER_CANDIDATE, rules.bodies.shape[1]), -1, np.int32),
    )
    buffer = create_grounding_buffer(rules.trie)
    slot_count = min(adjacency.entity_count, len(buffer.tree) + int(np.diff(offsets).max(initial=0)))
    accumulator = _Accumulator(
        entity_slots=np.full(adjacency.entity_count, -1, np.int32),
        entities=np.empty(slot_count, np.int64),
        statistics=np.empty((slot_count, len(RULE_STATISTICS)), np.float32),
        top_rules=np.empty((slot_count, MAX_RULES_PER_CANDIDATE + 1, 2), np.int32),
    )
    queries = np.column_stack([heads, relations, proposal_counts]).astype(np.int64)
    used_count = _match_queries(
        adjacency, rules.trie, rules.weights, queries, offsets, tails, include_known, buffer, accumulator, matches
    )
    return matches.take(slice(used_count))


def predict_tails(adjacency: Adjacency, rules: Rules, heads: IntArray, relations: IntArray, top_k: int) -> RuleMatches:
    """Return each query's `top_k` tails by rule confidence, including known answers."""
    zeros = np.zeros(len(heads), np.int64)
    return match_rules(
        adjacency,
        rules,
        heads,
        relations,
        offsets=compute_offsets(zeros),
        tails=zeros[:0],
        proposal_counts=zeros + top_k,
        include_known=True,
    )


class _Accumulator(NamedTuple):
    """One query's running totals, with a slot for each entity that it reaches."""

    entity_slots: IntArray  # [entities] or -1
    entities: IntArray  # [slots]
    statistics: FloatArray  # [slots, RULE_STATISTICS]
    # The extra entry of `top_rules` holds the latest matching rule.
    top_rules: IntArray  # [slots, MAX_RULES_PER_CANDIDATE + 1, 2] rule id and tree row


@parallel.kernel
def _match_queries(
    adjacency: Adjacency,
    trie: RuleTrie,
    weights: FloatArray,
    queries: IntArray,
    offsets: IntArray,
    tails: IntArray,
    include_known: bool,
    buffer: GroundingBuffer,
    accumulator: _Accumulator,
    matches: RuleMatches,
) -> int:
    output_count = 0
    for query in range(len(queries)):
        head = queries[query, _HEAD]
        relation = queries[query, _RELATION]
        proposal_count = queries[query, _PROPOSAL_COUNT]
        input_tails = tails[offsets[query] : offsets[query + 1]]
        row_count = ground_rules(adjacency, trie, head, relation, buffer)
        used_count = _accumulate_paths(trie, weights, input_tails, row_count, buffer, accumulator)
        scores = np.zeros(used_count, np.float32)
        for slot in range(used_count):
            for rank in range(MAX_RULES_PER_CANDIDATE):
                rule = accumulator.top_rules[slot, rank, _RULE]
                if rule != _NO_RULE:
                    scores[slot] += weights[rule, CONFIDENCE_COLUMN] * 0.25**rank
        proposal_scores = scores.copy()
        group = find_group(adjacency.entity_offsets, adjacency.group_relations, head, relation)
        if group >= 0 and not include_known:
            for edge in range(adjacency.group_offsets[group], adjacency.group_offsets[group + 1]):
                if accumulator.entity_slots[adjacency.tails[edge]] >= 0:
                    proposal_scores[accumulator.entity_slots[adjacency.tails[edge]]] = 0
        is_proposed = np.zeros(used_count, np.int8)
        for slot in parallel.select_top_k(proposal_scores, accumulator.entities, proposal_count, np.float32(0)):
            is_proposed[slot] = 1
        for slot in range(used_count):
            accumulator.entity_slots[accumulator.entities[slot]] = -1
            if slot < len(input_tails) or is_proposed[slot]:
                matches.query_indices[output_count] = query
                matches.tails[output_count] = accumulator.entities[slot]
                matches.scores[output_count] = scores[slot]
                matches.is_proposed[output_count] = is_proposed[slot]
                _copy_slot(buffer.tree, accumulator, slot, matches, output_count)
                output_count += 1
    return output_count


@parallel.kernel
def _accumulate_paths(
    trie: RuleTrie,
    weights: FloatArray,
    input_tails: IntArray,
    row_count: int,
    buffer: GroundingBuffer,
    accumulator: _Accumulator,
) -> int:
    """Aggregate the paths in `buffer` by end entity, and return the slot count. `input_tails` get the first slots."""
    entity_slots, entities, statistics, top_rules = accumulator
    tree = buffer.tree
    probabilities = buffer.probabilities
    rule_ids = trie.rule_ids
    used_count = 0
    for row in range(-len(input_tails), row_count):  # negative rows index `input_tails`
        rule = -1 if row < 0 else rule_ids[tree[row, STEP]]
        if rule < 0 and row >= 0:
            continue
        entity = input_tails[len(input_tails) + row] if row < 0 else tree[row, ENTITY]
        if entity_slots[entity] < 0:
            entity_slots[entity] = used_count
            entities[used_count] = entity
            for column in range(len(RULE_STATISTICS)):
                statistics[used_count, column] = 0
            for rank in range(MAX_RULES_PER_CANDIDATE + 1):
                top_rules[used_count, rank, _RULE] = _NO_RULE
            used_count += 1
        if rule < 0:
            continue
        slot = entity_slots[entity]
        statistics[slot, _PATHS] += weights[rule, CONFIDENCE_COLUMN]
        statistics[slot, _WALK] += weights[rule, CONFIDENCE_COLUMN] * probabilities[row]
        if top_rules[slot, MAX_RULES_PER_CANDIDATE, _RULE] == rule:  # a repeated rule keeps its most probable path
            for rank in range(MAX_RULES_PER_CANDIDATE):
                if (
                    top_rules[slot, rank, _RULE] == rule
                    and probabilities[row] > probabilities[top_rules[slot, rank, _TREE_ROW]]
                ):
                    top_rules[slot, rank, _TREE_ROW] = row
            continue
        statistics[slot, _NOISY_OR] += weights[rule, NOISY_OR_COLUMN]
        statistics[slot, _COUNT] += 1
        statistics[slot, _SHORT] = max(statistics[slot, _SHORT], weights[rule, SHORT_CONFIDENCE_COLUMN])
        rank = MAX_RULES_PER_CANDIDATE
        while rank > 0 and rule < top_rules[slot, rank - 1, _RULE]:
            top_rules[slot, rank, _RULE] = top_rules[slot, rank - 1, _RULE]
            top_rules[slot, rank, _TREE_ROW] = top_rules[slot, rank - 1, _TREE_ROW]
            rank -= 1
        top_rules[slot, rank, _RULE] = rule
        top_rules[slot, rank, _TREE_ROW] = row
        top_rules[slot, MAX_RULES_PER_CANDIDATE, _RULE] = rule
    return used_count


@parallel.kernel
def _copy_slot(tree: IntArray, accumulator: _Accumulator, slot: int, matches: RuleMatches, output_count: int) -> None:
    for column in range(len(RULE_STATISTICS)):
        matches.rule_statistics[output_count, column] = accumulator.statistics[slot, column]
    for rank in range(MAX_RULES_PER_CANDIDATE):
        if accumulator.top_rules[slot, rank, _RULE] == _NO_RULE:
            break
        matches.rule_ids[output_count, rank] = accumulator.top_rules[slot, rank, _RULE]
        row = accumulator.top_rules[slot, rank, _TREE_ROW]
        length = 0
        while row > 0:
            row = tree[row, PARENT]
            length += 1
        row = accumulator.top_rules[slot, rank, _TREE_ROW]
        for step in range(length - 1, -1, -1):
            matches.path_entities[output_count, rank, step] = tree[row, ENTITY]
            row = tree[row, PARENT]
