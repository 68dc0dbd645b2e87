"""Rows over known facts, against a pyoxigraph store that is loaded independently."""

import datetime
import random
from collections import Counter
from dataclasses import replace

import pandas as pd
import pyoxigraph
import pytest
from graphs import make_labelled_graph, make_random_graph

from factpath.core.errors import FactpathError
from factpath.graph.attributes.tables import AttributeTables
from factpath.io.graphs.files import read_graph
from factpath.query import terms
from factpath.query.engine import QueryEngine
from factpath.query.results import QueryWarning

PROLOGUE = "PREFIX : <urn:factpath:> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> "
ENTITY_COUNT = 12
AWKWARD_LABELS = ["a b", "x> . ?s ?p ?o #", '"quoted"', "x%25", "福州", "/m/0ab", "city:1", "http://example.org/a#b"]


def create_store(turtle):
    store = pyoxigraph.Store()
    store.load(turtle, pyoxigraph.RdfFormat.TURTLE)
    return store


def count_store_rows(store, sparql):
    solutions = store.query(sparql)
    if isinstance(solutions, pyoxigraph.QueryBoolean):
        return Counter([('"yes"' if solutions else '"no"',)])
    return Counter(tuple(term and str(term) for term in row) for row in solutions)


def count_engine_rows(engine, sparql, **options):
    return Counter(row.terms for row in engine.execute_query(sparql, **options).rows if row.origin == "graph")


def generate_pattern(rng, depth):
    def generate_node():
        return rng.choice(["?a", "?b", "?c", "?a", "$b", f":e{rng.randrange(ENTITY_COUNT)}", "[]"])

    def generate_triple():
        predicate = rng.choice(
            [":r0", ":r1", "<urn:factpath:r2>"] * 4 + "^:r0 :r0/:r1 :r1|:r2 :r0* :r1+ !:r0 ?p".split()
        )
        return f"{generate_node()} {predicate} {generate_node()} ."

    generators = [
        generate_triple,
        generate_triple,
        lambda: f"?a a :t{rng.randrange(2)} ; rdfs:label ?name .",
        lambda: f"?b :size ?size . FILTER(?size<{rng.randrange(30)}&&?size>2)",
        lambda: "FILTER(?a != ?b)",
        lambda: "VALUES ?a { :e0 :e1 :e2 }",
    ]
    if depth:
        generators += [
            lambda: f"{generate_pattern(rng, depth - 1)} UNION {generate_pattern(rng, depth - 1)}",
            lambda: f"{rng.choice(['OPTIONAL', 'MINUS', 'FILTER EXISTS'])} {generate_pattern(rng, depth - 1)}",
            lambda: f"FILTER NOT EXISTS {generate_pattern(rng, depth - 1)}",
            lambda: f"{{ SELECT DISTINCT ?a {generate_pattern(rng, depth - 1)} }}",
        ]
    return f"{{ {generate_triple()} {' '.join(rng.choice(generators)() for _ in range(rng.randrange(3)))} }}"


def test_random_queries_give_the_rows_of_a_triple_store():
    graph = make_random_graph(0, ENTITY_COUNT, 3, 30)
    indices = range(ENTITY_COUNT)
    nodes = graph.nodes.assign(name=[f"Name {index}" for index in indices], type=[f"t{index % 2}" for index in indices])
    sizes = pd.DataFrame({"size": [str(index * 2.5) for index in indices]}, graph.entities)
    engine = QueryEngine(replace(graph, nodes=nodes, attributes=AttributeTables(sizes)))
    store = create_store(
        PROLOGUE
        + "".join(f":e{head} :r{relation} :e{tail} ." for head, relation, tail in graph.facts)
        + "".join(f':e{index} a :t{index % 2}; rdfs:label "Name {index}"; :size {index * 2.5:g} .' for index in indices)
    )
    rng = random.Random(0)
    forms = [
        "SELECT * {}",
        "SELECT DISTINCT ?a WHERE {}",
        "ASK {}",
        "SELECT (COUNT(*) AS ?n) {}",
        "SELECT ?a (COUNT(DISTINCT ?b) AS ?n) (SUM(?size) AS ?total) {} GROUP BY ?a",
        "SELECT ?a {} ORDER BY DESC(?a) LIMIT 3 OFFSET 1",
    ]
    nonempty_count = 0
    for _ in range(250):
        sparql = PROLOGUE + rng.choice(forms).format(generate_pattern(rng, 1))
        expected_rows = count_store_rows(store, sparql)
        assert count_engine_rows(engine, sparql) == expected_rows, sparql
        nonempty_count += bool(expected_rows)
    assert nonempty_count > 150


def test_rdf_input_keeps_its_terms(tmp_path):
    turtle = r"""
        @prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :a a :City ; :near :b ; :size 12, "3.50"^^xsd:decimal, "1e3"^^xsd:double ; :code "007", "x"^^:custom .
        :a rdfs:label "A"@en, "甲"@zh, " a|b " ; rdfs:comment "" . :b <http://xmlns.com/foaf/0.1/name> "B" .
        :isolated rdfs:label "In no fact" .
        :b :motto "Salut"@fr-CA, "line\nbreak \"q\"" ; :founded "1999-02-03"^^xsd:date ; :part [ :near :a ] .
    """
    (tmp_path / "graph.ttl").write_text(turtle)
    engine = QueryEngine(read_graph(tmp_path / "graph.ttl").graph)
    for sparql in (
        "SELECT * { ?s ?p ?o FILTER(!isBlank(?s) && !isBlank(?o)) }",
        "SELECT ?p ?q ?o { ?s ?p ?b . ?b ?q ?o FILTER isBlank(?b) }",
    ):
        assert count_engine_rows(engine, sparql) == count_store_rows(create_store(turtle), sparql) != Counter()


def test_awkward_labels_round_trip():
    engine = QueryEngine(make_labelled_graph([("hub", label, label) for label in AWKWARD_LABELS]))
    for label in AWKWARD_LABELS:
        table = engine.query(f"SELECT ?p ?o {{ ?s ?p {terms.format_entity(label)} ; {terms.format_iri(label)} ?o }}")
        assert table[["p", "o"]].to_numpy().tolist() == [[label, label]]
    for spelling in ("<a b>", "<a%20b>", "<福州>", "</m/0ab>", "<city:1>", ":city:1", "<urn:factpath:/m/0ab>"):
        assert engine.query(f"ASK {{ <hub> {spelling} {spelling} }}")["answer"].tolist() == ["yes"], spelling


@pytest.fixture(scope="module")
def city_engine():
    facts = [("c1", "in", "DE"), ("c2", "in", "ES"), ("c3", "in", "VE")]
    facts += [("c1", "founded", "1237-10-28"), ("c2", "founded", "1100-01-02"), ("c3", "founded", "1555-03-25")]
    graph = make_labelled_graph(facts)
    graph.nodes.loc[["c1", "c2", "c3", "DE"], "name"] = ["Berlin", "Valencia", "Valencia", "Germany"]
    attributes = pd.DataFrame(
        {"population": ["3,600,000", "n/a", "9007199254740993"], "is port": ["false", "TRUE", ""]}, ["c1", "c2", "c3"]
    )
    return QueryEngine(replace(graph, attributes=AttributeTables(attributes)))


def test_attributes_are_typed_literals(city_engine):
    table = city_engine.query(
        "SELECT ?c ?date ?size ?port { ?c <founded> ?date OPTIONAL { ?c <population> ?size } "
        "OPTIONAL { ?c <is port> ?port } } ORDER BY ?date"
    )
    assert table[["c", "date", "size", "port"]].to_numpy().tolist() == [
        ["c2", datetime.date(1100, 1, 2), None, True],
        ["c1", datetime.date(1237, 10, 28), 3_600_000, False],
        ["c3", datetime.date(1555, 3, 25), 2**53 + 1, None],
    ]


def test_a_name_serves_only_where_it_is_unambiguous(city_engine):
    assert city_engine.query("SELECT ?c { ?c <in> <Germany> }")["c"].tolist() == ["c1"]
    with pytest.raises(FactpathError, match=r"'Valencia' names 2 .*'c2', 'c3'"):
        city_engine.query("SELECT ?c { <Valencia> <in> ?c }")
    with pytest.warns(QueryWarning, match=r"no entity or type 'Germny'. Did you mean 'Germany'"):
        assert city_engine.query("SELECT ?c { ?c <in> <Germny> }").empty


def test_a_declared_base_resolves_relative_iris():
    engine = QueryEngine(make_labelled_graph([("http://example.org/a/x", "http://example.org/p", "y")]))
    table = engine.query('BASE <http://example.org/a/> SELECT ?o { BIND(IRI("x") AS ?s) ?s <../p> ?o }')
    assert table["o"].tolist() == ["y"]


def test_a_variable_named_like_a_result_column_is_kept(city_engine):
    table = city_engine.query("SELECT ?origin { <Berlin> <in> ?origin }")
    assert table[["origin_", "origin"]].to_numpy().tolist() == [["DE", "graph"]]
