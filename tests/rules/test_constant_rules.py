import numpy as np
import pytest
from graphs import (
    build_edge_set,
    small_graphs,
)
from hypothesis import given

from factpath.rules import constant_rules


@given(small_graphs)
def test_rules_with_a_constant_equal_brute_force(graph):
    edges = build_edge_set(graph)
    entities = range(len(graph.nodes))

    def compute_max_confidence(entity, relation, target):
        """Return the highest smoothed fraction, over the peer groups of `entity`, with an edge to `target`."""
        confidences = [0]
        for _, step, constant in (edge for edge in edges if edge[0] == entity):
            peers = [
                peer
                for peer in entities
                if (peer, step, constant) in edges and any(edge[:2] == (peer, relation) for edge in edges)
            ]
            peers = [peer for peer in peers if peer != entity or relation]
            confidences.append(
                sum((peer, relation, target) in edges for peer in peers) / (len(peers) + constant_rules.PSEUDOCOUNT)
            )
        return max(confidences)

    query = np.array([0]), np.array([0]), np.array([0, len(entities)]), np.array(entities)
    relation_entities = graph.relation_entity_counts.indptr, graph.relation_entity_counts.indices
    head_features = constant_rules.compute_head_rule_features(graph.adjacency, *query)
    tail_features = constant_rules.compute_tail_rule_features(graph.adjacency, relation_entities, *query)
    assert head_features[:, 0] == pytest.approx([compute_max_confidence(0, 0, tail) for tail in entities])
    assert tail_features[:, 0] == pytest.approx([compute_max_confidence(tail, 1, 0) for tail in entities])
