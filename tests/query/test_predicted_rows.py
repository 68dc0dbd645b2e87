"""Predicted rows against the enumeration of all assignments."""

import math
import random
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from graphs import make_graph, make_random_graph

from factpath.graph.adjacency import edges_to_facts
from factpath.graph.attributes.tables import AttributeTables
from factpath.query.engine import QueryEngine
from factpath.query.results import QueryWarning
from factpath.query.scoring import ScoredEdges

ENTITY_COUNT = 6
UNCALIBRATED_RELATION = 2


class TableScorer:
    """An `EdgeScorer` that reads the probabilities from a table [heads, relations, tails]."""

    def __init__(self, graph, table):
        self.graph = graph
        self.table = table

    def is_calibrated(self, relation):
        return relation // 2 != UNCALIBRATED_RELATION

    def predict_edges(self, heads, relation, top_k):
        edges = np.array(list(product(heads, [relation], range(len(self.table)))))
        edges = edges[~self.graph.adjacency.contains_edges(edges)]
        edges = edges[np.argsort(-self.score_edges(edges), kind="stable")]
        edges = edges[pd.Series(edges[:, 0]).groupby(edges[:, 0]).cumcount() < top_k]
        return ScoredEdges(edges, self.score_edges(edges))

    def score_edges(self, edges):
        assert not self.graph.adjacency.contains_edges(edges).any()
        return self.table[tuple(edges_to_facts(edges).T)]

    def estimate_missing_edges(self, heads, relation):
        return np.ones(len(heads))

    def compute_fact_keys(self, edges):
        return np.ravel_multi_index(tuple(edges_to_facts(edges).T), self.table.shape)


def create_engine(graph, table, **options):
    engine = QueryEngine(graph, TableScorer(graph, table))
    engine.search_options = engine.search_options._replace(**options)
    return engine


def get_probabilities(table, variable="x"):
    return dict(zip(table[variable], table["probability"], strict=True))


@pytest.fixture(scope="module")
def graph():
    """Entity i has the size 10 i, and the type `t0` or `t1`."""
    graph = make_random_graph(1, ENTITY_COUNT, 3, 14)
    sizes = pd.DataFrame({"size": [str(10 * index) for index in range(ENTITY_COUNT)]}, graph.entities)
    nodes = graph.nodes.assign(type=[f"t{index % 2}" for index in range(ENTITY_COUNT)])
    return replace(graph, nodes=nodes, attributes=AttributeTables(sizes))


@pytest.fixture(scope="module")
def table(graph):
    table = np.random.default_rng(0).random((ENTITY_COUNT, 3, ENTITY_COUNT)) ** 3
    table[:, UNCALIBRATED_RELATION] = 0
    table[tuple(graph.facts.T)] = 1
    return table


@pytest.fixture(scope="module")
def engine(graph, table):
    return create_engine(graph, table)


class RandomQuery:
    """A tree of triples, perhaps with a union, a negated branch and a constraint. Nodes are variables or entity ids."""

    def __init__(self, rng):
        self.rng = rng
        self.variables = ["?x"]
        self.triples = [self.generate_triple(variable, self.variables) for variable in ("?y", "?z")]
        self.alternatives = [[self.generate_triple(None, self.variables)] for _ in range(rng.choice([1, 1, 2]))]
        negation_variables = [rng.choice(self.variables)]
        self.negated_triples = [
            self.generate_triple(new, negation_variables) for new in ("?n", None)[: rng.randrange(3)]
        ]
        self.constrained_variable = rng.choice(self.variables)
        self.constraint, self.allowed_entities = rng.choice(
            [
                ("", range(ENTITY_COUNT)),
                ("{} a <t1> .", [1, 3, 5]),
                ("{} <size> ?size FILTER(?size >= 20)", [2, 3, 4, 5]),
                ("VALUES {} {{ <e0> <e4> }}", [0, 4]),
            ]
        )
        self.selected_variables = rng.sample(self.variables, min(len(self.variables), rng.choice([1, 1, 2])))

    def generate_triple(self, new_variable, variables):
        ends = [self.rng.choice(variables), self.rng.randrange(ENTITY_COUNT)]
        if new_variable and self.rng.random() < 0.7:
            ends[1] = new_variable
            variables.append(new_variable)
        self.rng.shuffle(ends)
        return ends[0], self.rng.choice([0, 0, 1, 1, UNCALIBRATED_RELATION]), ends[1]

    def format_sparql(self):
        def format_triples(triples):
            def format_node(node):
                return node if isinstance(node, str) else f"<e{node}>"

            return " ".join(
                f"{format_node(head)} <r{relation}> {format_node(tail)} ." for head, relation, tail in triples
            )

        union = " UNION ".join(f"{{ {format_triples(triples)} }}" for triples in self.alternatives)
        negation = f"{self.rng.choice(['MINUS', 'FILTER NOT EXISTS'])} {{ {format_triples(self.negated_triples)} }}"
        return (
            f"SELECT DISTINCT {' '.join(self.selected_variables)} {{ {format_triples(self.triples)} {union} "
            f"{self.constraint.format(self.constrained_variable)} {negation if self.negated_triples else ''} }}"
        )

    def compute_best_probabilities(self, table):
        """Return each row's highest probability over all assignments."""

        def ground(triples, assignment):
            return {tuple(assignment.get(node, node) for node in triple) for triple in triples}

        probabilities = {}
        for entities, alternative in product(
            product(range(ENTITY_COUNT), repeat=len(self.variables)), self.alternatives
        ):
            assignment = dict(zip(self.variables, entities, strict=True))
            facts = ground(self.triples + alternative, assignment)
            probability = math.prod(table[fact] for fact in facts)
            if self.negated_triples:
                negated_facts = (ground(self.negated_triples, assignment | {"?n": n}) for n in range(ENTITY_COUNT))
                probability *= 1 - max(math.prod(table[fact] for fact in other - facts) for other in negated_facts)
            if probability and assignment[self.constrained_variable] in self.allowed_entities:
                row = tuple(f"<urn:factpath:e{assignment[variable]}>" for variable in self.selected_variables)
                probabilities[row] = max(probabilities.get(row, 0), probability)
        return probabilities


def test_random_queries_equal_brute_force(graph, table):
    # An infinite discount leaves only the best proof.
    engine = create_engine(graph, table, rank_discount=math.inf, max_proofs=1000)
    rng = random.Random(0)
    predicted_count = 0
    for _ in range(100):
        query = RandomQuery(rng)
        sparql = query.format_sparql()
        result = engine.execute_query(sparql)
        exact_rows = {row.terms for row in engine.execute_query(sparql, predicted=False, include_proofs=False).rows}
        expected = {row: p for row, p in query.compute_best_probabilities(table).items() if row not in exact_rows}
        predicted_rows = result.rows[len(exact_rows) :]
        assert {row.terms for row in result.rows if row.origin == "graph"} == exact_rows, sparql
        assert {row.terms: row.probability for row in predicted_rows} == pytest.approx(expected), sparql
        assert [row.probability for row in predicted_rows] == pytest.approx(sorted(expected.values(), reverse=True))
        for row in result.rows:
            statuses = [fact.status for fact in row.proof]
            assert statuses, sparql
            assert ("predicted" in statuses) == (row.origin == "predicted")
            for fact in row.proof:
                assert fact.probability == table[tuple(int(label[1:]) for label in fact[:3])]
        predicted_count += len(predicted_rows)
    assert predicted_count > 200


def test_independent_proofs_combine_by_discounted_noisy_or(engine, table):
    rows = engine.query("SELECT DISTINCT ?x { <e0> <r0>/^<r1> ?x }")
    for tail in range(ENTITY_COUNT):
        proofs = np.sort(table[0, 0] * table[tail, 1])[::-1]
        weights = np.arange(1, ENTITY_COUNT + 1) ** -engine.search_options.rank_discount
        assert get_probabilities(rows)[f"e{tail}"] == pytest.approx(1 - np.prod(1 - proofs * weights))


def test_a_predicted_fact_that_many_proofs_share_counts_once():
    graph = make_graph([fact for entity in range(3, 9) for fact in [(1, 1, entity), (entity, 1, 2)]])
    table = np.zeros((9, 2, 9))
    table[0, 0, 1] = 0.3
    rows = create_engine(graph, table, rank_discount=0).query("SELECT ?x { <e0> <r0>/<r1>/<r1> ?x }")
    assert get_probabilities(rows) == {"e2": pytest.approx(0.3)}
    assert rows["reasons"][0].startswith("e0 -[r0]-> e1 (predicted, 0.3); e1 -[r1]-> e")


def test_a_narrow_search_still_scores_the_answers_of_the_other_branch():
    graph = make_graph([(1, 1, 8)], entity_count=9)
    table = np.zeros((9, 2, 9))
    table[0, 0] = np.linspace(0.9, 0.1, 9)
    engine = create_engine(graph, table, answers_per_entity=2)
    rows = engine.query("SELECT ?x { <e0> <r0> ?x . <e1> <r1> ?x }", top=2)
    assert get_probabilities(rows) == {"e8": pytest.approx(0.1)}


def test_a_narrow_search_finds_the_best_predicted_answer_among_a_hubs_known_ones():
    graph = make_graph([(0, 0, tail) for tail in range(9)], relation_count=2)
    table = np.zeros((9, 2, 9))
    table[1, 1] = np.linspace(0.1, 0.9, 9)
    engine = create_engine(graph, table, answers_per_entity=1, max_scored_edges=2)
    rows = engine.query("SELECT ?x { <e0> <r0> ?x . <e1> <r1> ?x }", top=1)
    assert get_probabilities(rows) == {"e8": pytest.approx(0.9)}


def test_a_graph_row_shows_the_predicted_fact_that_would_refute_it():
    graph = make_graph([(0, 0, 1), (2, 1, 3)])
    table = np.zeros((4, 2, 4))
    table[1, 1, 2] = 0.9
    with pytest.warns(QueryWarning, match="probably refute 1 of"):
        rows = create_engine(graph, table).query("SELECT ?x { <e0> <r0> ?x MINUS { ?x <r1>/<r1> <e3> } }")
    reasons = "e0 -[r0]-> e1 (known); not e1 -[r1]-> e2 (absent, true with probability 0.9)"
    assert rows.to_numpy().tolist() == [["e1", 1, "graph", reasons]]


def test_a_count_gives_the_known_and_the_expected_number(engine, table):
    rows = engine.query("SELECT (COUNT(DISTINCT ?x) AS ?n) { <e0> <r0> ?x MINUS { ?x <r1> <e1> } }")
    expected_count = (table[0, 0] * (1 - table[:, 1, 1])).sum()
    known_count = ((table[0, 0] == 1) & (table[:, 1, 1] < 1)).sum()
    assert rows["n"].tolist() == [known_count, pytest.approx(expected_count, abs=1e-6)]
    assert rows["origin"].tolist() == ["graph", "predicted"]
    assert rows.attrs["expected_count"] == rows["n"][1]
    assert engine.query("SELECT (COUNT(*) AS ?n) { ?x <r0> ?y }")["n"][1] == pytest.approx(table[:, 0].sum())


def test_a_count_from_a_partial_beam_says_so():
    engine = create_engine(make_graph([(0, 0, 1)], entity_count=201), np.full((201, 1, 201), 0.01))
    with pytest.warns(QueryWarning, match="only the likeliest"):
        rows = engine.query("SELECT (COUNT(*) AS ?n) { ?x <r0> ?y }")
    assert rows["n"][0] < rows["n"][1] < 0.01 * 201**2


def test_ask_gives_the_more_probable_answer(engine, table):
    for head, tail in product(range(ENTITY_COUNT), repeat=2):
        [row] = engine.query(f"ASK {{ <e{head}> <r0> <e{tail}> }}").itertuples()
        probability = table[head, 0, tail]
        assert row.answer == ("yes" if probability >= 0.5 else "no")
        assert row.probability == pytest.approx(max(probability, 1 - probability))
        assert row.origin == ("predicted" if 0.5 <= probability < 1 else "graph")


def test_top_and_limit_bound_the_predicted_rows(engine):
    sparql = "SELECT * { ?x <r0> ?y }"
    known_count = len(engine.query(sparql, predicted=False))
    assert len(engine.query(sparql, top=3)) == known_count + 3
    assert len(engine.query(f"{sparql} LIMIT {known_count + 2}")) == known_count + 2
    assert engine.query(f"{sparql} LIMIT 1")["origin"].tolist() == ["graph"]


def test_predicted_rows_have_optional_values_and_expressions(engine, table):
    rows = engine.query(
        "SELECT ?x (?size + 1 AS ?next) { BIND(<e0> AS ?s) FILTER EXISTS { ?s <r0> ?x } ?x a [] "
        "OPTIONAL { ?x <size> ?size FILTER(?size > 10) } }"
    )
    assert get_probabilities(rows) == pytest.approx({f"e{tail}": table[0, 0, tail] for tail in range(ENTITY_COUNT)})
    assert rows.sort_values("x")["next"].tolist() == [None, None, 21, 31, 41, 51]


def test_predicted_blank_nodes_pass_filters():
    graph = make_graph([(1, 0, 2)])
    graph = replace(graph, nodes=graph.nodes.rename(index={"e1": "_:b#1"}))
    rows = create_engine(graph, np.full((3, 1, 3), 0.5)).query("SELECT ?x { <e0> <r0> ?x FILTER isBlank(?x) }")
    assert get_probabilities(rows) == {"_:b#1": 0.5}


@pytest.mark.parametrize(
    ("sparql", "reason"),
    [
        ("SELECT ?x { ?x <r0> ?y . ?x <size> ?size } ORDER BY DESC(?size) LIMIT 1", "ORDER BY with LIMIT"),
        ("SELECT (SUM(?size) AS ?total) { ?x <r0> ?y . ?x <size> ?size }", "an aggregate"),
        ("SELECT ?x { { SELECT ?x { ?x <r0> ?y } } }", "a subquery"),
        ("SELECT ?x { ?x <r0> ?y MINUS { ?x <r1> ?z MINUS { ?z <r0> [] } } }", "inside a negation"),
        ("SELECT ?x { ?x <r0> ?y { FILTER(!BOUND(?y)) } }", "y in two scopes"),
        ("SELECT ?x { ?x <r0> ?y FILTER(EXISTS { ?x <r1> [] } || true) }", "EXISTS inside"),
        ("SELECT ?x { ?x <r0>+ ?y }", "a path with"),
        ("SELECT ?x { ?x <r2> ?y }", "'r2', which the run did not calibrate"),
    ],
)
def test_patterns_beyond_prediction_give_exact_rows_and_say_so(engine, sparql, reason):
    with pytest.warns(QueryWarning, match=reason):
        rows = engine.query(sparql)
    assert not rows.attrs["is_predicted"]
    assert len(rows)
    pd.testing.assert_frame_equal(rows, engine.query(sparql, predicted=False))
