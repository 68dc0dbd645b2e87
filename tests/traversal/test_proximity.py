import numpy as np
import pytest
from graphs import build_edge_set, make_hub_graph, make_random_graph

from factpath.traversal.proximity import compute_proximities


def compute_all_proximities(graph, entities):
    count = len(entities)
    offsets = np.arange(count + 1) * count
    return compute_proximities(graph.adjacency, entities, offsets, np.tile(entities, count)).reshape(count, count, -1)


@pytest.mark.parametrize("seed", range(5))
def test_proximities_equal_matrix_powers(seed):
    graph = make_random_graph(seed, 12, 2, 20)
    edge_counts = np.zeros((12, 12))
    for head, _, tail in build_edge_set(graph):
        edge_counts[head, tail] += 1
    transitions = edge_counts / np.maximum(edge_counts.sum(axis=1, keepdims=True), 1)
    expected = np.dstack([edge_counts @ np.linalg.matrix_power(transitions, power) for power in range(1, 5)])
    assert compute_all_proximities(graph, np.arange(12)) == pytest.approx(expected)


def test_sampled_proximities_are_symmetric():
    proximities = compute_all_proximities(make_hub_graph(), np.array([0, 1, 5, 50, 500, 1500, 1999]))
    assert proximities.any(axis=(0, 1)).all()
    assert proximities == pytest.approx(proximities.transpose(1, 0, 2), rel=1e-9)
