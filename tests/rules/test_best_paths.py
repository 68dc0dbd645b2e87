import math
from collections import Counter

import numpy as np
import pytest
from graphs import build_edge_set, enumerate_simple_paths, make_graph, make_random_graph
from hypothesis import given, strategies

from factpath.rules.best_paths import FAN_OUT_ROOT, MAX_SEARCH_WIDTH, STEP_DISCOUNT, find_best_paths
from factpath.rules.path_rules import Rules


def make_rules(bodies, confidences):
    padded_bodies = np.array([[*body, *[-1] * (4 - len(body))] for body in bodies], np.int64)
    return Rules(np.zeros(len(bodies), np.int64), padded_bodies, np.array(confidences, np.float32), 2)


def make_path_key(entities, steps):
    return tuple(entity for entity in entities if entity >= 0), tuple(step // 2 for step in steps if step >= 0)


@given(strategies.integers(0, 1000), strategies.integers(1, 8))
def test_best_paths_match_brute_force(seed, top_k):
    graph = make_random_graph(seed, 8, 2, 22)
    rng = np.random.default_rng(seed)
    bodies = sorted({tuple(rng.integers(0, 4, rng.integers(1, 5)).tolist()) for _ in range(80)})
    rules = make_rules(bodies, rng.uniform(0.01, 1, len(bodies)))
    confidence_by_body = dict(zip(bodies, rules.confidences.tolist(), strict=True))
    group_sizes = Counter((head, relation) for head, relation, _ in build_edge_set(graph))
    weights_by_tail = [{} for _ in range(8)]
    for entities, steps in enumerate_simple_paths(graph, 0, 4):
        if steps in confidence_by_body:
            weight = confidence_by_body[steps] * math.prod(
                STEP_DISCOUNT
                / (group_sizes[entity, in_step ^ 1] * group_sizes[entity, out_step] ** 2) ** (1 / FAN_OUT_ROOT)
                for entity, in_step, out_step in zip(entities[1:], steps, steps[1:], strict=False)
            )
            weights = weights_by_tail[entities[-1]]
            key = make_path_key(entities, steps)
            weights[key] = max(weight, weights.get(key, 0))

    best = find_best_paths(graph.adjacency, rules, np.array([[0, 0, tail] for tail in range(8)]), top_k)
    for tail, expected_weights in enumerate(weights_by_tail):
        slots = np.flatnonzero(best.rule_ids[tail] >= 0)
        keys = [make_path_key(best.entities[tail, slot], rules.bodies[best.rule_ids[tail, slot]]) for slot in slots]
        assert len(set(keys)) == len(keys)
        assert best.weights[tail, slots] == pytest.approx([expected_weights[key] for key in keys], rel=1e-5)
        assert best.weights[tail, slots] == pytest.approx(sorted(expected_weights.values())[::-1][:top_k], rel=1e-5)


def test_smaller_top_k_gives_a_prefix_when_the_search_samples():
    graph = make_random_graph(0, 150, 1, 9000)
    assert np.median(graph.adjacency.group_sizes) ** 2 > MAX_SEARCH_WIDTH
    rules = make_rules([(0, 1, 0, 0), (1, 1, 0, 1), (0, 0, 0, 0)], [0.5, 0.5, 0.45])
    edges = np.array([[0, 0, tail] for tail in range(1, 30)])
    short, long = (find_best_paths(graph.adjacency, rules, edges, top_k) for top_k in (3, 50))
    assert (long.rule_ids >= 0).all()
    assert np.array_equal(short.entities, long.entities[:, :3])


def test_a_specific_path_precedes_a_more_confident_one_through_a_hub():
    specific_facts = [(0, 0, 2), (2, 0, 1)]
    hub_facts = [(member, 1, 3) for member in (0, 1, *range(4, 100_000))]
    graph = make_graph(specific_facts + hub_facts)
    best = find_best_paths(graph.adjacency, make_rules([(2, 3), (0, 0)], [0.9, 0.2]), np.array([[0, 0, 1]]), 3)
    assert best.entities[0, :, 1].tolist() == [2, 3, -1]
