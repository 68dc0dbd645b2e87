import itertools

import numpy as np
import pytest
from graphs import build_edge_set, make_hub_graph, small_graphs
from hypothesis import given

from factpath.rules import walk_graph
from factpath.rules.best_paths import find_rule_paths
from factpath.rules.matches import MAX_RULES_PER_CANDIDATE, RULE_STATISTICS
from factpath.rules.pair_matches import HEAD_SIDE, TAIL_SIDE, PairRules, match_pairs
from factpath.rules.path_rules import Rules
from factpath.rules.walk_graph import WalkGraph


def make_rules(relation_count):
    """Return random rules of up to four steps for the directed relations 0 and 1."""
    rng = np.random.default_rng(0)
    bodies = [body for length in range(1, 5) for body in itertools.product(range(relation_count), repeat=length)]
    rule_count = min(len(bodies), 25)
    rows = np.concatenate([rng.choice(len(bodies), rule_count, replace=False) for _ in range(2)])
    padded_bodies = np.array([[*bodies[row], *[-1] * (4 - len(bodies[row]))] for row in rows])
    confidences = np.tile(np.linspace(0.9, 0.1, rule_count), 2)
    return Rules(np.repeat([0, 1], rule_count), padded_bodies, confidences, relation_count)


def match_all_pairs(graph, rules, relation, entities):
    count = len(entities)
    matches = match_pairs(
        WalkGraph.from_adjacency(graph.adjacency),
        PairRules.from_rules(rules),
        entities,
        np.full(count, relation),
        offsets=np.arange(count + 1) * count,
        tails=np.tile(entities, count),
    )
    return [values.reshape(count, count, 2, -1) for values in matches]


def enumerate_walks(edges, start, body):
    """Return the entities of each walk from `start` along `body`, and its probability."""
    walks = [((start,), 1.0)]
    for step in body[body >= 0]:
        walks = [
            ((*entities, tail), probability / len(tails))
            for entities, probability in walks
            for tails in [[edge[2] for edge in edges if edge[:2] == (entities[-1], step)]]
            for tail in tails
        ]
    return walks


@given(small_graphs)
def test_matches_equal_brute_force(graph):
    rules = make_rules(graph.directed_relation_count)
    edges = build_edge_set(graph)
    statistics, rule_ids = match_all_pairs(graph, rules, 0, np.arange(len(graph.nodes)))
    for side, start in itertools.product((HEAD_SIDE, TAIL_SIDE), range(len(graph.nodes))):
        walks_by_rule = {
            rule: enumerate_walks(edges, start, rules.bodies[rule]) for rule in np.flatnonzero(rules.relations == side)
        }
        for end in range(len(graph.nodes)):
            matching_walks = {
                rule: walks
                for rule, all_walks in walks_by_rule.items()
                for walks in [[walk for walk in all_walks if walk[0][-1] == end != start]]
                if any(all(np.not_equal(entities[:-2], entities[2:])) for entities, _ in walks)
            }
            cell = (start, end, side) if side == HEAD_SIDE else (end, start, side)
            assert rule_ids[cell].tolist() == [*matching_walks, *[-1] * 4][:MAX_RULES_PER_CANDIDATE]
            actual = dict(zip(RULE_STATISTICS, statistics[cell], strict=True))
            weighted_walks = [(rules.confidences[rule], walks) for rule, walks in matching_walks.items()]
            assert actual["rule_count"] == len(matching_walks)
            assert actual["rule_paths"] == pytest.approx(
                sum(weight * len(walks) ** 0.5 for weight, walks in weighted_walks)
            )
            assert actual["rule_walk"] == pytest.approx(
                sum(weight * probability for weight, walks in weighted_walks for _, probability in walks)
            )


@pytest.mark.parametrize("max_interior_edges", [walk_graph.MAX_INTERIOR_EDGES, 2000])
def test_matches_at_hubs_are_the_same_from_both_ends(monkeypatch, max_interior_edges):
    monkeypatch.setattr(walk_graph, "MAX_INTERIOR_EDGES", max_interior_edges)
    graph = make_hub_graph()
    interior_edge_count = len(WalkGraph.from_adjacency(graph.adjacency).interior_edges.tails)
    assert (interior_edge_count < len(graph.adjacency.tails)) == (max_interior_edges == 2000)
    rules = make_rules(graph.directed_relation_count)
    entities = np.array([0, 1, 5, 50, 500, 1500, 1999])
    for forward, backward in zip(*(match_all_pairs(graph, rules, side, entities) for side in (0, 1)), strict=True):
        assert (forward > 0).any()
        assert forward == pytest.approx(backward.transpose(1, 0, 2, 3)[:, :, ::-1], rel=1e-9)


@given(small_graphs)
def test_a_rule_has_a_first_path_exactly_if_it_has_a_simple_one(graph):
    rules = make_rules(graph.directed_relation_count)
    edges = build_edge_set(graph)
    rule_ids = np.arange(len(rules.bodies))
    paths = find_rule_paths(graph.adjacency, rules, np.zeros_like(rule_ids), np.ones_like(rule_ids), rule_ids)
    for path, body in zip(paths, rules.bodies, strict=True):
        walks = [entities for entities, _ in enumerate_walks(edges, 0, body) if entities[-1] == 1]
        assert tuple(path[path >= 0]) in ([walk for walk in walks if len(set(walk)) == len(walk)] or [()])
