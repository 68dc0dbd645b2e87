import itertools

import numpy as np
import pytest
from graphs import build_edge_set, make_hub_graph, small_graphs
from hypothesis import given

from factpath.rules.peer_rules import PEER_STATISTICS, PSEUDOCOUNT, PeerIndex, compute_peer_statistics


def evaluate_all_pairs(graph, relation, entities):
    count = len(entities)
    return compute_peer_statistics(
        PeerIndex.from_adjacency(graph.adjacency),
        entities,
        np.full(count, relation),
        offsets=np.arange(count + 1) * count,
        tails=np.tile(entities, count),
    ).reshape(count, count, 2, -1)


@given(small_graphs)
def test_statistics_equal_brute_force(graph):
    edges = build_edge_set(graph)
    entities = np.arange(len(graph.nodes))
    degrees = graph.adjacency.get_degrees(entities)
    statistics = evaluate_all_pairs(graph, 0, entities)
    for relation, entity, answer in itertools.product((0, 1), entities, entities):
        confidences = [0]
        cosines = np.zeros(len(entities))
        for _, step, constant in (edge for edge in edges if edge[0] == entity):
            peers = [peer for peer in entities if (peer, step, constant) in edges]
            hits = [peer for peer in peers if (peer, relation, answer) in edges]
            voter_count = sum(any(edge[:2] == (peer, relation) for edge in edges) for peer in peers)
            confidences.append(len(hits) / (voter_count + PSEUDOCOUNT))
            cosines[hits] += 1 / np.log1p(len(peers)) / np.sqrt(degrees[entity] * degrees[hits])
        cell = (answer, entity, 1) if relation else (entity, answer, 0)
        actual = dict(zip(PEER_STATISTICS, statistics[cell], strict=True))
        assert (actual["best"], actual["nearest"]) == pytest.approx((max(confidences), cosines.max()))


def test_sampled_statistics_are_the_same_from_both_ends():
    graph = make_hub_graph()
    entities = np.array([0, 1, 5, 50, 500, 1500, 1999])
    forward, backward = (evaluate_all_pairs(graph, relation, entities) for relation in (0, 1))
    assert forward.any(axis=(0, 1)).all()
    assert forward == pytest.approx(backward.transpose(1, 0, 2, 3)[:, :, ::-1], rel=1e-9)
