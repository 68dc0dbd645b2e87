from collections import Counter

import numpy as np
from graphs import small_graphs
from hypothesis import given

from factpath.fewshot.neighborhoods import Neighborhoods
from factpath.graph.adjacency import facts_to_edges


@given(small_graphs)
def test_transition_matrix_equals_brute_force(graph):
    relation_weights = 1.0 + np.arange(graph.directed_relation_count)
    edges = facts_to_edges(graph.facts).tolist()
    tail_counts = Counter((head, relation) for head, relation, _ in edges)
    weights = np.zeros((len(graph.nodes), len(graph.nodes)))
    for head, relation, tail in edges:
        weights[head, tail] += relation_weights[relation] / tail_counts[head, relation] ** 0.5
    expected = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    transitions = Neighborhoods(graph).build_transition_matrix(relation_weights)
    np.testing.assert_allclose(transitions.toarray(), expected, rtol=1e-5)
