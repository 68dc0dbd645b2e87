"""Random-walk proximity of a candidate to the head, ignoring relations.

It needs no training, so it also applies to entities that are added after training.
"""

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import (
    ENTITY,
    PARENT,
    expand_search_tree,
    find_group,
    get_edge_range,
    get_sample_index,
)

WALK_LENGTH = 3
MAX_PATHS_PER_LEVEL = 400
NEIGHBOR_SAMPLE_SIZE = 48  # the number of a candidate's neighbors that are sampled for the last step
RANDOM_WALK_FEATURES = ("near_2", "near_3", "near_4")
# Scales the score of a nearby entity that is not yet a tail of the query's relation.
_UNSEEN_TAIL_WEIGHT = 0.1


@parallel.kernel
def compute_walk_probabilities(adjacency: Adjacency, heads: IntArray, offsets: IntArray, tails: IntArray) -> FloatArray:
    """Return [tails, RANDOM_WALK_FEATURES]: the probability that a walk of 2, 3 and 4 steps ends at each tail."""
    features = np.zeros((len(tails), WALK_LENGTH), np.float32)
    visit_weights = np.zeros((len(adjacency.entity_offsets), WALK_LENGTH), np.float32)
    tree = np.empty((1 + WALK_LENGTH * MAX_PATHS_PER_LEVEL, 3), np.int64)
    level_offsets = np.empty(WALK_LENGTH + 2, np.int64)
    for query in range(len(heads)):
        _accumulate_walks(adjacency, heads[query], tree, level_offsets, visit_weights)
        for row in range(offsets[query], offsets[query + 1]):
            start = adjacency.group_offsets[adjacency.entity_offsets[tails[row]]]
            degree = adjacency.group_offsets[adjacency.entity_offsets[tails[row] + 1]] - start
            sample_size = min(degree, NEIGHBOR_SAMPLE_SIZE)
            for index in range(sample_size):
                neighbor = adjacency.tails[get_sample_index(start, degree, index, sample_size, 0)]
                for step in range(WALK_LENGTH):
                    features[row, step] += visit_weights[neighbor, step]
            for step in range(WALK_LENGTH):
                features[row, step] *= degree / max(sample_size, 1)
        for row in range(level_offsets[WALK_LENGTH + 1]):
            for step in range(WALK_LENGTH):
                visit_weights[tree[row, ENTITY], step] = 0
    return features


@parallel.kernel
def find_nearest_entities(
    adjacency: Adjacency, heads: IntArray, relations: IntArray, top_k: int
) -> tuple[IntArray, IntArray]:
    """Return up to `top_k` nearby entities for each query, as two arrays: query indices and entities."""
    queries = np.empty(top_k * len(heads), np.int64)
    tails = np.empty(top_k * len(heads), np.int64)
    output_count = 0
    visit_weights = np.zeros((len(adjacency.entity_offsets), WALK_LENGTH), np.float32)
    tree = np.empty((1 + WALK_LENGTH * MAX_PATHS_PER_LEVEL, 3), np.int64)
    level_offsets = np.empty(WALK_LENGTH + 2, np.int64)
    entities = np.empty(len(tree), np.int64)
    scores = np.empty(len(tree), np.float32)
    for query in range(len(heads)):
        _accumulate_walks(adjacency, heads[query], tree, level_offsets, visit_weights)
        row_count = level_offsets[WALK_LENGTH + 1]
        for row in range(row_count):  # an entity's first row gets its total weight
            entity = tree[row, ENTITY]
            total = 0.0
            for step in range(WALK_LENGTH):
                total += visit_weights[entity, step]
                visit_weights[entity, step] = 0
            is_seen_tail = (
                find_group(adjacency.entity_offsets, adjacency.group_relations, entity, relations[query] ^ 1) >= 0
            )
            entities[row] = entity
            scores[row] = total * get_edge_range(adjacency, entity)[1] * (1.0 if is_seen_tail else _UNSEEN_TAIL_WEIGHT)
        for row in parallel.select_top_k(scores[:row_count], entities, top_k, np.float32(0)):
            queries[output_count] = query
            tails[output_count] = entities[row]
            output_count += 1
    return queries[:output_count], tails[:output_count]


@parallel.kernel
def _accumulate_walks(
    adjacency: Adjacency, head: int, tree: IntArray, level_offsets: IntArray, visit_weights: FloatArray
) -> None:
    """Add each entity's probability after each step, over its degree, to `visit_weights` [entities, WALK_LENGTH]."""
    expand_search_tree(adjacency, head, head, WALK_LENGTH, MAX_PATHS_PER_LEVEL, tree, level_offsets)
    probabilities = np.ones(level_offsets[WALK_LENGTH + 1], np.float32)
    child_counts = np.zeros(level_offsets[WALK_LENGTH + 1], np.float32)
    for row in range(1, len(probabilities)):
        child_counts[tree[row, PARENT]] += 1
    for step in range(WALK_LENGTH):
        for row in range(level_offsets[step + 1], level_offsets[step + 2]):
            probabilities[row] = probabilities[tree[row, PARENT]] / child_counts[tree[row, PARENT]]
            visit_weights[tree[row, ENTITY], step] += (
                probabilities[row] / get_edge_range(adjacency, tree[row, ENTITY])[1]
            )
