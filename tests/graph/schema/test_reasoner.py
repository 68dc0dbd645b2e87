from itertools import pairwise, product

import numpy as np
from graphs import build_edge_set, make_graph, make_random_graph
from hypothesis import given, settings, strategies

from factpath.graph.schema.laws import Law
from factpath.graph.schema.reasoner import Reasoner

LAWS = [
    *(Law(relation=name, law_type=law_type) for name in ("r0", "r1") for law_type in ("symmetric", "transitive")),
    Law(relation="r0", law_type="inverse_of", other_relation="r1"),
    Law(relation="r2", law_type="equivalent_to", other_relation="r1"),
    Law(relation="r2", law_type="transitive", holds="likely"),
]
HIERARCHY = (Law(relation="r0", law_type="transitive"), Law(relation="r0", law_type="acyclic"))


def compute_closure(graph, laws):
    """Apply the certain laws until nothing changes, by brute force. A chain entails no self-loop."""
    facts = set(map(tuple, graph.facts.tolist()))
    while True:
        closure = set(facts)
        for law in (law for law in laws if law.is_certain):
            first, second = int(law.relation[1]), int((law.other_relation or law.relation)[1])
            for source, target in ((first, second), (second, first)):
                pairs = [(head, tail) for head, relation, tail in facts if relation == source]
                if law.law_type == "transitive":
                    closure |= {(a, target, d) for (a, b), (c, d) in product(pairs, pairs) if b == c and a != d}
                elif law.law_type != "acyclic":
                    closure |= {(a, target, b) if law.law_type == "equivalent_to" else (b, target, a) for a, b in pairs}
        if closure == facts:
            return build_edge_set(graph.with_facts(np.array(sorted(facts))))
        facts = closure


def to_set(edges):
    return set(map(tuple, edges.tolist()))


@settings(max_examples=150)
@given(strategies.integers(0, 10**6), strategies.integers(1, 14), strategies.sets(strategies.sampled_from(LAWS)))
def test_entailment_matches_brute_force(seed, fact_count, laws):
    graph = make_random_graph(seed, 7, 3, fact_count)
    reasoner = Reasoner(graph, tuple(laws))
    known_edges = build_edge_set(graph)
    expected = compute_closure(graph, laws) - known_edges
    edges = np.array([edge for edge in product(range(7), range(6), range(7)) if edge not in known_edges])
    assert to_set(edges[reasoner.is_entailed(edges)]) == expected

    listed_edges = reasoner.list_entailed_edges(np.array([0, 2, 4]), 1000)
    assert sorted(map(tuple, listed_edges.tolist())) == sorted(edge for edge in expected if edge[1] % 2 == 0)
    assert len(reasoner.list_entailed_edges(np.array([0, 2, 4]), 3)) <= 3
    queries = np.array(list(product(range(7), range(6)))).T
    answers = to_set(reasoner.generate_answers(*queries, 10, include_implicit=True))
    assert answers == {edge for edge in expected if edge[0] != edge[2]}

    chains = reasoner.find_chains(edges)
    assert to_set(edges[list(chains)]) == expected
    for row, (entities, steps) in chains.items():
        assert [entities[0], entities[-1]] == edges[row, ::2].tolist()
        assert all(
            (head, step, tail) in known_edges for (head, tail), step in zip(pairwise(entities), steps, strict=True)
        )


@given(strategies.integers(0, 10**6), strategies.booleans())
def test_cycles_match_brute_force(seed, points_to_root):
    pairs = np.sort(np.random.default_rng(seed).permuted(np.tile(np.arange(9), (12, 1)), axis=1)[:, :2])
    graph = make_graph(np.insert(pairs if points_to_root else pairs[:, ::-1], 1, 0, axis=1), entity_count=9)
    closure = compute_closure(graph, HIERARCHY)
    edges = list(product(range(9), range(2), range(9)))
    expected = [head == tail or (tail, relation, head) in closure for head, relation, tail in edges]
    assert Reasoner(graph, HIERARCHY).closes_cycle(np.array(edges)).tolist() == expected


def test_facts_in_a_cycle_entail_nothing():
    reasoner = Reasoner(make_graph([(0, 0, 1), (1, 0, 2), (2, 0, 3), (3, 0, 2)]), HIERARCHY)
    assert reasoner.is_entailed(np.array([(0, 0, 2), (0, 0, 3)])).tolist() == [True, False]


def test_chains_are_answers_by_default_only_if_the_closure_is_stored():
    query = np.array([0]), np.array([0])
    chain = Reasoner(make_graph([(index, 0, index + 1) for index in range(5)]), HIERARCHY)
    assert not len(chain.generate_answers(*query, 2, include_implicit=False))
    assert chain.generate_answers(*query, 2, include_implicit=True)[:, 2].tolist() == [2, 3]
    closure = [(head, 0, tail) for head, tail in product(range(6), range(6)) if head < tail and (head, tail) != (0, 5)]
    answers = Reasoner(make_graph(closure), HIERARCHY).generate_answers(*query, 2, include_implicit=False)
    assert answers.tolist() == [[0, 0, 5]]
