"""Metapath search against brute force, and metapath selection."""

from collections import Counter

import numpy as np
import pytest
from graphs import enumerate_simple_paths, small_graphs
from hypothesis import given

from factpath.traversal.metapaths import MetapathOptions, PairMetapaths, find_metapaths, select_metapaths
from factpath.traversal.path_search import find_paths_from_heads


@given(small_graphs)
def test_bidirectional_and_forward_search_equal_brute_force(graph):
    entity_count = len(graph.nodes)
    tails = np.arange(entity_count)
    expected = Counter((entities[-1], metapath) for entities, metapath in enumerate_simple_paths(graph, 0, 3))
    options = MetapathOptions(steps=3, width=5000, paths=5000, shapes=5000)
    metapaths = find_metapaths(graph.adjacency, np.zeros(entity_count, int), tails, options)
    rows = zip(metapaths.pair_indices, metapaths.relations, metapaths.path_counts, strict=True)
    actual = {(pair, tuple(relations[relations >= 0])): path_count for pair, relations, path_count in rows}
    assert actual == dict(expected)
    forward_paths = find_paths_from_heads(graph.adjacency, np.zeros(1, int), tails, 3, 5000)
    assert np.bincount(forward_paths.pair_indices, forward_paths.probabilities, entity_count) == pytest.approx(
        np.bincount(metapaths.pair_indices, metapaths.probabilities, entity_count)
    )


def test_a_rare_metapath_is_selected_only_for_a_pair_without_another():
    pair_indices = np.array([*range(20), 0, 20])
    relations = np.array([0] * 20 + [1, 2])
    metapaths = PairMetapaths(pair_indices, relations[:, None], np.zeros((22, 2), int), np.ones(22), np.ones(22, int))
    selected = select_metapaths(metapaths, np.arange(21), np.zeros(0, int), 0.1, 5)
    assert selected.pair_indices.tolist() == [*range(21)]
    assert selected.relations[:, 0].tolist() == [0] * 20 + [2]
