"""The graph as a batched reinforcement learning environment."""

from typing import NamedTuple

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_offsets,
    compute_segment_ids,
    concatenate_ranges,
)
from factpath.graph.graph import Graph
from factpath.traversal.path_search import compute_sample_size, get_sample_index


class ActionSpace(NamedTuple):
    """Arrays of shape [walkers, max_actions]. Entries where `is_valid` is false are padding, filled with zeros."""

    relations: IntArray
    entities: IntArray
    log_fan_outs: FloatArray  # the log of the entity's number of edges with the action's relation
    is_valid: BoolArray


class Environment:
    """An entity with more than `max_actions` edges gets a fixed, evenly spaced sample, stratified by relation."""

    def __init__(self, graph: Graph, max_actions: int) -> None:
        self.adjacency = graph.adjacency
        self.max_actions = max_actions
        self.directed_relation_count = graph.directed_relation_count

    def get_action_space(self, entities: IntArray) -> ActionSpace:
        adjacency = self.adjacency
        shape = (len(entities), self.max_actions)
        action_space = ActionSpace(
            np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape, np.float32), np.zeros(shape, bool)
        )
        _fill_action_space(
            adjacency.entity_offsets,
            adjacency.group_relations,
            adjacency.group_offsets,
            adjacency.tails,
            entities.astype(np.int64),
            action_space,
        )
        return action_space

    def get_relation_mask(self, entities: IntArray) -> BoolArray:
        """Return a mask [walkers, directed relations] of the relations that have an edge from each of `entities`."""
        starts = self.adjacency.entity_offsets[entities]
        group_counts = self.adjacency.entity_offsets[entities + 1] - starts
        walker_indices = compute_segment_ids(compute_offsets(group_counts))
        relations = self.adjacency.group_relations[concatenate_ranges(starts, group_counts)]
        mask = np.zeros((len(entities), self.directed_relation_count), bool)
        mask[walker_indices, relations] = True
        return mask

    def sample_tails(self, entities: IntArray, relations: IntArray, rng: np.random.Generator) -> IntArray:
        """Sample a tail for each pair of `entities` and `relations`. A pair without a tail returns its entity."""
        starts, tail_counts = self.adjacency.locate_answers(entities, relations)
        has_tail = tail_counts > 0
        tails = entities.copy()
        tails[has_tail] = self.adjacency.tails[starts[has_tail] + rng.integers(0, tail_counts[has_tail])]
        return tails


@parallel.kernel
def _fill_action_space(
    entity_offsets: IntArray,
    group_relations: IntArray,
    group_offsets: IntArray,
    tails: IntArray,
    entities: IntArray,
    action_space: ActionSpace,
) -> None:
    for walker in range(len(entities)):
        first_group = entity_offsets[entities[walker]]
        end_group = entity_offsets[entities[walker] + 1]
        degree = group_offsets[end_group] - group_offsets[first_group]
        action_count = 0
        for group in range(first_group, end_group):
            group_size = group_offsets[group + 1] - group_offsets[group]
            sample_size = compute_sample_size(
                group_size, degree, action_space.is_valid.shape[1], action_count, end_group - group
            )
            log_fan_out = np.log(group_size)
            for index in range(sample_size):
                action_space.relations[walker, action_count] = group_relations[group]
                action_space.log_fan_outs[walker, action_count] = log_fan_out
                action_space.entities[walker, action_count] = tails[
                    get_sample_index(group_offsets[group], group_size, index, sample_size, entities[walker])
                ]
                action_space.is_valid[walker, action_count] = True
                action_count += 1
