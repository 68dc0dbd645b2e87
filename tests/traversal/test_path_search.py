import math
from collections import Counter

import numpy as np
import pytest
from graphs import (
    build_edge_set,
    enumerate_simple_paths,
    make_graph,
    small_graphs,
)
from hypothesis import given
from hypothesis import strategies as st
from rule_mining import strip_padding

from factpath.traversal.path_search import find_paths


@given(small_graphs, st.integers(1, 5))
def test_path_search_equals_brute_force(graph, max_length):
    entity_count = len(graph.nodes)
    group_sizes = Counter(edge[:2] for edge in build_edge_set(graph))
    paths = find_paths(
        graph.adjacency, np.zeros(entity_count, int), np.arange(entity_count), max_length, max_paths=5000
    )
    actual_paths = [
        (strip_padding(entities), strip_padding(metapath))
        for entities, metapath in zip(paths.entities, paths.relations, strict=True)
    ]
    assert sorted(actual_paths) == sorted(enumerate_simple_paths(graph, 0, max_length))
    assert [entities[-1] for entities, _ in actual_paths] == paths.pair_indices.tolist()
    assert paths.probabilities == pytest.approx(
        [1 / math.prod(group_sizes[step] for step in zip(*path, strict=False)) for path in actual_paths]
    )


def test_path_search_is_bounded_at_a_hub_and_returns_existing_edges():
    graph = make_graph([(leaf, relation, relation) for leaf in range(2, 20_000) for relation in (0, 1)])
    paths = find_paths(graph.adjacency, np.array([0]), np.array([1]), 3, max_width=500, max_paths=50)
    edges = build_edge_set(graph)
    assert 0 < len(paths.pair_indices) <= 150
    for entities, metapath in zip(paths.entities, paths.relations, strict=True):
        assert set(zip(entities, strip_padding(metapath), entities[1:], strict=False)) <= edges
