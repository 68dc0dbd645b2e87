"""Refused queries, and the limits on size, nesting, rows, time and memory."""

import socket

import psutil
import pyoxigraph
import pytest
from graphs import make_random_graph

from factpath.core.errors import FactpathError
from factpath.query import worker
from factpath.query.engine import QueryEngine
from factpath.query.store import QueryLimitError, QueryLimits

CROSS_PRODUCT = "{ ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o }"


@pytest.fixture(scope="module")
def engine():
    return QueryEngine(make_random_graph(0, 50, 2, 200))


@pytest.fixture
def mock_address():
    """The address of a loopback listener, to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "template",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "SELECT * { ?s ?p ?o.serviceSILENT<URL>{} }",
        "PREFIX m: <URL> ASK { SERVICEm:x {} }",
        r"ASK { \u0053ERVICE <URL> {} }",
        "SELECT * FROM <URL> { ?s ?p ?o }",
        "SELECT * FROM NAMED <URL> { ?s ?p ?o }",
        "LOAD <URL>",
        "INSERT DATA { <URL> <r0> <e0> }",
        "DELETE WHERE { ?s ?p ?o }",
        "DESCRIBE <URL>",
    ],
)
def test_updates_and_addresses_are_refused(engine, mock_address, template):
    with pytest.raises(FactpathError, match=r"refused|not declared|backslash"):
        engine.execute_query(template.replace("URL", mock_address), limits=QueryLimits(timeout_seconds=2))


def test_the_worker_refuses_service_by_itself(mock_address):
    with pytest.raises(SyntaxError):
        worker.evaluate_query(pyoxigraph.Store(), f"SELECT * {{ SERVICE <{mock_address}> {{}} }}", max_rows=1)


def test_keywords_in_strings_names_and_comments_are_text(engine):
    table = engine.query('SELECT ?service { BIND("""SERVICE\nFROM""" AS ?service) } # DELETE')
    assert table["service"].tolist() == ["SERVICE\nFROM"]
    assert engine.query(r'SELECT ("\u0022 \u0053ERVICE" AS ?text) {}')["text"].tolist() == ['" SERVICE']


@pytest.mark.parametrize(
    ("sparql", "message"),
    [
        ("", "empty"),
        (None, "must be a string"),
        ("ASK {}" + " " * 100_000, "limit of 100000"),
        ("ASK " + "{" * 40 + "}" * 40, "nested more than 32"),
        ("ASK { FILTER" + "(]" * 2000, "nested more than 32"),
        (f"PREFIX p: <urn:{'x' * 3000}> ASK {{ p:a p:b p:c }}", "limit of 2000"),
        ("ASK { ?s ?p '\ud800' }", "not valid Unicode"),
        ("SELECT ?x {\n ?x <r0> ?y ?z }", "Invalid SPARQL on line 2"),
        ("SELECT ?x { ?x <r0> ?y", "Invalid SPARQL on line 1, near .*<r0>"),
        ("ASK {\n city:1 ?p ?o }", "line 2.*Write an identifier as <city:1>"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_queries_name_their_cause(engine, sparql, message):
    with pytest.raises(FactpathError, match=message):
        engine.query(sparql)


@pytest.mark.parametrize(
    ("sparql", "limits", "message"),
    [
        (f"SELECT (COUNT(*) AS ?count) {CROSS_PRODUCT}", QueryLimits(timeout_seconds=0.2), "time limit"),
        (f"SELECT * {CROSS_PRODUCT} ORDER BY ?a", QueryLimits(max_memory_bytes=2**24), "memory limit"),
    ],
)
def test_a_limit_stops_the_evaluation_and_the_engine_recovers(engine, sparql, limits, message):
    expected_rows = engine.query("SELECT * { ?s <r0> ?o }", predicted=False)
    child_count = len(psutil.Process().children())
    with pytest.raises(QueryLimitError, match=message):
        engine.execute_query(sparql, limits=limits)
    assert len(psutil.Process().children()) < child_count
    assert len(engine.query("SELECT * { ?s <r0> ?o }", predicted=False)) == len(expected_rows) > 0


def test_too_many_rows_are_refused_and_not_truncated(engine):
    with pytest.raises(QueryLimitError, match="limit of 10 rows"):
        engine.execute_query("SELECT * { ?s ?p ?o }", limits=QueryLimits(max_rows=10))
    assert len(engine.execute_query("SELECT * { ?s ?p ?o } LIMIT 10", limits=QueryLimits(max_rows=10)).rows) == 10
