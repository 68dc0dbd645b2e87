"""The edges that rules are matched on: all of them at a path's ends, and a sample of a large relation in between."""

from typing import NamedTuple, Self

import numpy as np

from factpath.core.arrays import FloatArray, IntArray, compute_offsets, compute_segment_ids, hash_rows
from factpath.graph.adjacency import Adjacency

# The interior steps use about this many edges of a relation, but up to `MIN_INTERIOR_FAN_OUT` of each entity.
MAX_INTERIOR_EDGES = 32_768
MIN_INTERIOR_FAN_OUT = 16


class StepEdges(NamedTuple):
    """Edges that a step of a walk may take, in the groups of an `Adjacency`."""

    group_offsets: IntArray  # [groups + 1]
    tails: IntArray  # [edges]
    inverse_rates: FloatArray  # [edges] 1 over the size of the inverse edge's group in the full graph


class WalkGraph(NamedTuple):
    adjacency: Adjacency
    end_edges: StepEdges  # all edges, for the first and the last step
    interior_edges: StepEdges

    @classmethod
    def from_adjacency(cls, adjacency: Adjacency) -> Self:
        group_sizes = adjacency.group_sizes
        inverse_sizes = group_sizes[adjacency.inverse_groups]
        end_edges = StepEdges(adjacency.group_offsets, adjacency.tails, 1 / inverse_sizes)
        relation_sizes = np.bincount(adjacency.group_relations, group_sizes)
        if relation_sizes.max(initial=0) <= MAX_INTERIOR_EDGES:
            return cls(adjacency, end_edges, end_edges)
        groups = compute_segment_ids(adjacency.group_offsets)
        relations = adjacency.group_relations[groups]
        fan_outs = np.maximum(group_sizes[groups], inverse_sizes)
        heads = adjacency.group_heads[groups]
        uniforms = hash_rows(np.minimum(heads, adjacency.tails), np.maximum(heads, adjacency.tails)) / 2.0**64
        is_kept = uniforms * fan_outs < _choose_max_fan_outs(relations // 2, fan_outs)[relations // 2]
        offsets = compute_offsets(np.bincount(groups[is_kept], minlength=len(group_sizes)))
        return cls(adjacency, end_edges, StepEdges(offsets, adjacency.tails[is_kept], end_edges.inverse_rates[is_kept]))


def _choose_max_fan_outs(relations: IntArray, fan_outs: IntArray) -> FloatArray:
    """Return for each relation the highest power of two that, as a cap on `fan_outs`, keeps `MAX_INTERIOR_EDGES`."""
    exponents = np.ceil(np.log2(fan_outs)).astype(np.int64)
    caps = 2.0 ** np.arange(exponents.max() + 1)
    edge_counts = np.bincount(relations * len(caps) + exponents, minlength=(relations.max() + 1) * len(caps))
    kept_counts = edge_counts.reshape(-1, len(caps)) / 2 @ np.minimum(caps / caps[:, None], 1)
    return np.maximum((caps * (kept_counts <= MAX_INTERIOR_EDGES)).max(axis=1), MIN_INTERIOR_FAN_OUT)
