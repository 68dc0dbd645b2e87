from collections import defaultdict

import numpy as np
import pytest
from graphs import (
    build_edge_set,
    enumerate_simple_paths,
    make_graph,
    make_random_graph,
)
from rule_mining import mine_test_rules, strip_padding

from factpath.rules.matches import MAX_RULES_PER_CANDIDATE, RULE_STATISTICS, predict_tails
from factpath.rules.mining import PSEUDOCOUNT
from factpath.rules.path_rules import MAX_PATHS_PER_PREFIX, create_grounding_buffer, ground_rules


def test_grounding_is_bounded_at_a_hub():
    graph = make_graph([(leaf, relation, relation) for leaf in range(2, 20_000) for relation in (0, 1)])
    trie = mine_test_rules(graph, [0]).trie
    row_count = ground_rules(graph.adjacency, trie, 5, 0, create_grounding_buffer(trie))
    assert MAX_PATHS_PER_PREFIX <= row_count <= trie.max_nodes_per_root * MAX_PATHS_PER_PREFIX


@pytest.mark.parametrize("seed", range(3))
def test_confidences_and_matches_equal_brute_force(seed):
    graph = make_random_graph(seed, 12, 2, 34)
    rules = mine_test_rules(graph)
    edges = build_edge_set(graph)
    paths_by_metapath = defaultdict(list)
    for head in range(12):
        for entities, metapath in enumerate_simple_paths(graph, head, 3):
            paths_by_metapath[head, metapath].append(entities[1:])
    assert len(rules.bodies) > 20
    for relation, body, confidence in zip(
        rules.relations, map(strip_padding, rules.bodies), rules.confidences, strict=True
    ):
        predicted = {
            (head, relation, entities[-1])
            for head in graph.get_heads(relation)
            for entities in paths_by_metapath[head, body]
        }
        assert body != (relation,)
        assert confidence == pytest.approx(len(predicted & edges) / (len(predicted) + PSEUDOCOUNT))

    matches = predict_tails(graph.adjacency, rules, np.arange(12), np.zeros(12, int), 12)
    expected = defaultdict(list)
    for head in range(12):
        for rule in np.flatnonzero(rules.relations == 0):
            for tail in {entities[-1] for entities in paths_by_metapath[head, strip_padding(rules.bodies[rule])]}:
                expected[head, tail].append(rule)
    assert set(zip(matches.query_indices, matches.tails, strict=True)) == set(expected)
    for row, (head, tail) in enumerate(zip(matches.query_indices, matches.tails, strict=True)):
        assert list(strip_padding(matches.rule_ids[row])) == expected[head, tail][:MAX_RULES_PER_CANDIDATE]
        assert matches.rule_statistics[row, RULE_STATISTICS.index("rule_count")] == len(expected[head, tail])
        for rule, entities in zip(
            strip_padding(matches.rule_ids[row]), map(strip_padding, matches.path_entities[row]), strict=False
        ):
            assert entities in paths_by_metapath[head, strip_padding(rules.bodies[rule])]
            assert entities[-1] == tail


def test_a_fact_does_not_support_a_rule_that_predicts_it():
    assert not len(mine_test_rules(make_graph([(2 * pair, 0, 2 * pair + 1) for pair in range(50)])).bodies)


def test_an_excluded_rule_is_not_mined():
    graph = make_graph([fact for pair in range(50) for fact in ((pair, 0, pair + 50), (pair + 50, 0, pair))])
    assert [strip_padding(body) for body in mine_test_rules(graph, [0]).bodies] == [(1,)]
    assert not len(mine_test_rules(graph, [0], np.array([[0, 1]])).bodies)
