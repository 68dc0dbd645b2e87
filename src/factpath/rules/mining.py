"""Rule mining: propose the metapaths that connect known facts as rule bodies, then estimate their confidences."""

import math

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from factpath.core import parallel
from factpath.core.arrays import IntArray, subsample_rows
from factpath.core.options import Options
from factpath.graph.adjacency import Adjacency
from factpath.graph.graph import Graph
from factpath.rules.path_rules import GroundingBuffer, Rules, RuleTrie, create_grounding_buffer, ground_rules
from factpath.traversal.path_search import ENTITY, STEP, find_group, find_paths

# Added to a rule's number of predictions, so that a rule with few predictions has a low confidence.
PSEUDOCOUNT = 5
MIN_SUPPORT = 2


class RuleOptions(Options):
    steps: int | None = Field(ge=1, le=6)
    facts: PositiveInt
    heads: PositiveInt
    keep: PositiveInt


def mine_rules(graph: Graph, relations: IntArray, excluded_rules: IntArray, options: RuleOptions, seed: int) -> Rules:
    """Mine the best rules of the directed `relations`, except the one-step `excluded_rules` [n, 2]: relation, body.

    Confidence is the fraction of a rule's predictions that are known facts, among the heads that have the relation.
    Predictions for other heads do not count as errors (the partial completeness assumption).
    """
    max_length = options.steps or _choose_max_length(graph)
    # Compute both cached properties here, or each thread would compute them.
    adjacency = graph.adjacency
    _ = graph.relation_entity_counts

    def mine_relation(relation: int) -> Rules:
        rng = np.random.default_rng([seed, relation])
        heads = subsample_rows(graph.get_heads(relation), options.heads, rng)
        bodies = _propose_bodies(adjacency, heads, relation, max_length=max_length, options=options, rng=rng)
        excluded_bodies = [relation, *excluded_rules[excluded_rules[:, 0] == relation, 1]]
        is_single_step = (bodies[:, 1:] < 0).all(1)
        is_excluded = is_single_step & np.isin(bodies[:, 0], excluded_bodies)
        return _select_rules(adjacency, heads, relation, bodies[~is_excluded], options.keep)

    rule_sets = parallel.parallel_map(mine_relation, sorted(relations.tolist()), "Mining rules")
    return Rules(
        np.repeat(np.sort(relations), [len(rule_set.bodies) for rule_set in rule_sets]),
        np.concatenate([rule_set.bodies for rule_set in rule_sets]),
        np.concatenate([rule_set.confidences for rule_set in rule_sets]),
        graph.directed_relation_count,
    )


def _choose_max_length(graph: Graph) -> int:
    """Return 3, or up to 5 for a sparse graph, where short paths are rare and long ones are cheap to search."""
    branching_factor = max(2 * len(graph.facts) / len(graph.nodes), 2.0)
    return int(np.clip(math.log(5000) / math.log(branching_factor), 3, 5))


def _propose_bodies(
    adjacency: Adjacency,
    heads: IntArray,
    relation: int,
    *,
    max_length: int,
    options: RuleOptions,
    rng: np.random.Generator,
) -> IntArray:
    """Return the metapaths that connect the most sampled facts, down-weighting paths with a high fan-out."""
    starts, sizes = adjacency.locate_answers(heads, np.full(len(heads), relation))
    head_indices = rng.choice(len(heads), options.facts, p=np.sqrt(sizes) / np.sqrt(sizes).sum())
    pairs = np.unique(
        np.column_stack(
            [heads[head_indices], adjacency.tails[starts[head_indices] + rng.integers(0, sizes[head_indices])]]
        ),
        axis=0,
    )
    paths = find_paths(adjacency, pairs[:, 0], pairs[:, 1], max_length)
    body_ids = np.zeros(len(paths.pair_indices), np.int64)
    for column in paths.relations.T:
        body_ids = pd.factorize(body_ids << 32 | column + 1)[0]
    key_indices, keys = pd.factorize(body_ids * len(pairs) + paths.pair_indices)
    key_body_ids = keys // len(pairs)
    scores = np.bincount(key_body_ids, np.bincount(key_indices, paths.probabilities) ** 0.25)
    example_rows = np.empty(len(scores), np.int64)
    example_rows[body_ids] = np.arange(len(body_ids))
    scores = scores / 2.0 ** (paths.relations[example_rows] >= 0).sum(axis=1)
    return paths.relations[example_rows[np.argsort(-scores, kind="stable")[: 2 * options.keep]]]


def _select_rules(adjacency: Adjacency, heads: IntArray, relation: int, bodies: IntArray, max_rules: int) -> Rules:
    # The proposals form a separate trie, whose only root is 0.
    proposals = Rules(np.zeros(len(bodies), np.int64), bodies, np.zeros(len(bodies)), 1)
    hit_counts, prediction_counts = _count_predictions(
        adjacency, proposals.trie, heads, relation, len(bodies), create_grounding_buffer(proposals.trie)
    )
    confidences = (hit_counts / (prediction_counts + PSEUDOCOUNT)).astype(np.float32)
    selected_rows = np.argsort(-confidences * np.sqrt(hit_counts), kind="stable")[:max_rules]
    selected_rows = selected_rows[hit_counts[selected_rows] >= MIN_SUPPORT]
    selected_rows = selected_rows[np.argsort(-confidences[selected_rows], kind="stable")]
    return Rules(proposals.relations, bodies, confidences, 1).take(selected_rows)


@parallel.kernel
def _count_predictions(
    adjacency: Adjacency, trie: RuleTrie, heads: IntArray, relation: int, rule_count: int, buffer: GroundingBuffer
) -> tuple[IntArray, IntArray]:
    """Return, for each rule, the numbers of correct and of all distinct pairs that it predicts from `heads`."""
    hit_counts = np.zeros(rule_count, np.int64)
    prediction_counts = np.zeros(rule_count, np.int64)
    answer_stamps = np.zeros(len(adjacency.entity_offsets), np.int64)
    prediction_stamps = np.zeros(len(adjacency.entity_offsets), np.int64)
    for head_index in range(len(heads)):
        group = find_group(adjacency.entity_offsets, adjacency.group_relations, heads[head_index], relation)
        for edge in range(adjacency.group_offsets[group], adjacency.group_offsets[group + 1]):
            answer_stamps[adjacency.tails[edge]] = head_index + 1
        for row in range(1, ground_rules(adjacency, trie, heads[head_index], np.int64(0), buffer)):
            rule = trie.rule_ids[buffer.tree[row, STEP]]
            entity = buffer.tree[row, ENTITY]
            stamp = 1 + head_index * rule_count + rule
            if rule >= 0 and prediction_stamps[entity] != stamp:
                prediction_stamps[entity] = stamp
                prediction_counts[rule] += 1
                hit_counts[rule] += answer_stamps[entity] == head_index + 1
    return hit_counts, prediction_counts
