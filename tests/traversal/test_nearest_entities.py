import numpy as np
import pytest
from graphs import (
    build_edge_set,
    enumerate_simple_paths,
    small_graphs,
)
from hypothesis import given

from factpath.traversal import random_walks


@given(small_graphs)
def test_nearest_entities_and_walk_probabilities_equal_brute_force(graph):
    head = np.array([0])
    entity_count = len(graph.nodes)
    reachable = {entities[-1] for entities, _ in enumerate_simple_paths(graph, 0, 3)}
    if len(list(enumerate_simple_paths(graph, 0, 3))) <= random_walks.MAX_PATHS_PER_LEVEL:
        assert set(random_walks.find_nearest_entities(graph.adjacency, head, head, entity_count)[1]) == reachable
    edges = [(source, target) for source, _, target in build_edge_set(graph)]
    degrees = np.bincount([source for source, _ in edges], minlength=entity_count)
    neighbors = [target for source, target in edges if source == 0 != target]
    expected = [
        sum(edges.count((neighbor, tail)) / degrees[neighbor] / len(neighbors) for neighbor in neighbors)
        for tail in range(entity_count)
    ]
    probabilities = random_walks.compute_walk_probabilities(
        graph.adjacency, head, np.array([0, entity_count]), np.arange(entity_count)
    )
    assert probabilities[:, 0] == pytest.approx(expected, abs=1e-6)
