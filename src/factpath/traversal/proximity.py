"""The proximity of two entities, ignoring relations: the resource allocation index over paths of two to five edges.

It needs no training, so it also applies to entities that are added after training. It is symmetric in the two entities.
"""

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import get_edge_range, get_sample_index

PROXIMITY_FEATURES = ("near_2", "near_3", "near_4", "near_5")
NEIGHBOR_SAMPLE_SIZE = 128
# A path through an entity of higher degree is ignored. It would add little, and the limits bound the cost of a hub.
MAX_DEGREE_3 = 256
MAX_DEGREE_4_5 = 32
# The columns of `path_weights`, by the feature that they serve. Their paths from the head have 1, 2, 2 and 3 edges.
_NEAR_2, _NEAR_3, _NEAR_4, _NEAR_5 = range(4)


def compute_proximities(adjacency: Adjacency, heads: IntArray, offsets: IntArray, tails: IntArray) -> FloatArray:
    """Return [tails, PROXIMITY_FEATURES]: the sum over walks of 1 over the product of the interior degrees."""
    path_weights = np.zeros((adjacency.entity_count, len(PROXIMITY_FEATURES)))
    return _sum_paths(adjacency, heads, offsets, tails, path_weights)


@parallel.kernel
def _sum_paths(
    adjacency: Adjacency, heads: IntArray, offsets: IntArray, tails: IntArray, path_weights: FloatArray
) -> FloatArray:
    sums = np.zeros((len(tails), len(PROXIMITY_FEATURES)))
    for query in range(len(heads)):
        head_scale = _spread_weights(adjacency, heads[query], path_weights, 1.0)
        for row in range(offsets[query], offsets[query + 1]):
            start, degree = get_edge_range(adjacency, tails[row])
            sample_size = min(degree, NEIGHBOR_SAMPLE_SIZE)
            for index in range(sample_size):
                neighbor = adjacency.tails[get_sample_index(start, degree, index, sample_size, 0)]
                neighbor_start, neighbor_degree = get_edge_range(adjacency, neighbor)
                weight = head_scale * degree / (sample_size * neighbor_degree)
                sums[row, _NEAR_2] += weight * path_weights[neighbor, _NEAR_2]
                sums[row, _NEAR_3] += weight * path_weights[neighbor, _NEAR_3] * (neighbor_degree <= MAX_DEGREE_3)
                for edge in range(
                    neighbor_start, neighbor_start + neighbor_degree * (neighbor_degree <= MAX_DEGREE_4_5)
                ):
                    sums[row, _NEAR_4] += weight * path_weights[adjacency.tails[edge], _NEAR_4]
                    sums[row, _NEAR_5] += weight * path_weights[adjacency.tails[edge], _NEAR_5]
        _spread_weights(adjacency, heads[query], path_weights, 0.0)
    return sums


@parallel.inner_kernel
def _spread_weights(adjacency: Adjacency, head: int, path_weights: FloatArray, factor: float) -> float:
    """Add the paths from `head`, or reset their weights if `factor` is 0. Return the inverse sampling rate."""
    start, degree = get_edge_range(adjacency, head)
    sample_size = min(degree, NEIGHBOR_SAMPLE_SIZE)
    for index in range(sample_size):
        first = adjacency.tails[get_sample_index(start, degree, index, sample_size, 0)]
        path_weights[first, _NEAR_2] = factor * (path_weights[first, _NEAR_2] + 1)
        first_start, first_degree = get_edge_range(adjacency, first)
        for first_edge in range(first_start, first_start + first_degree * (first_degree <= MAX_DEGREE_3)):
            second = adjacency.tails[first_edge]
            path_weights[second, _NEAR_3] = factor * (path_weights[second, _NEAR_3] + 1 / first_degree)
            if first_degree > MAX_DEGREE_4_5:
                continue
            second_start, second_degree = get_edge_range(adjacency, second)
            if second_degree > MAX_DEGREE_4_5:
                continue
            weight = 1 / (first_degree * second_degree)
            path_weights[second, _NEAR_4] = factor * (path_weights[second, _NEAR_4] + weight)
            for second_edge in range(second_start, second_start + second_degree):
                third = adjacency.tails[second_edge]
                third_degree = get_edge_range(adjacency, third)[1]
                third_weight = weight / third_degree * (third_degree <= MAX_DEGREE_4_5)
                path_weights[third, _NEAR_5] = factor * (path_weights[third, _NEAR_5] + third_weight)
    return degree / max(sample_size, 1)
