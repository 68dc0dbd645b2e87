"""`/sparql` through a stock client and raw HTTP, and `factpath query`."""

import json

import httpx
import pytest
import SPARQLWrapper
from edge_cases import run_service
from typer.testing import CliRunner

from factpath.app.cli import app
from factpath.core.errors import FactpathError

QUERY = "SELECT ?x ?name { ?x <citizen of> <n0> ; rdfs:label ?name }"
QUERY_HEADERS = {"Content-Type": "application/sparql-query"}


@pytest.fixture(scope="module")
def address(planted_run):
    with run_service(planted_run) as service_address:
        yield f"{service_address}/sparql"


@pytest.fixture(scope="module")
def client():
    with httpx.Client(timeout=120, trust_env=False) as http_client:
        yield http_client


def create_stock_client(address, sparql, **options):
    stock_client = SPARQLWrapper.SPARQLWrapper(address, **options)
    stock_client.setQuery(sparql)
    return stock_client


@pytest.mark.parametrize(
    ("method", "encoding"),
    [("GET", SPARQLWrapper.URLENCODED), ("POST", SPARQLWrapper.URLENCODED), ("POST", SPARQLWrapper.POSTDIRECTLY)],
)
def test_a_stock_client_gets_the_rows_of_the_python_api(address, model, method, encoding):
    stock_client = create_stock_client(address, QUERY, returnFormat=SPARQLWrapper.JSON)
    stock_client.setMethod(method)
    stock_client.setRequestMethod(encoding)
    response = stock_client.queryAndConvert()
    expected = model.query(QUERY)
    assert response["head"]["vars"] == list(expected)
    columns = {name: [row[name]["value"] for row in response["results"]["bindings"]] for name in expected}
    rows = sorted(zip(columns["x"], columns["name"], columns["origin"], columns["reasons"], strict=True))
    assert rows == sorted((f"urn:factpath:{row.x}", row.name, row.origin, row.reasons) for row in expected.itertuples())
    assert list(map(float, columns["probability"])) == pytest.approx(expected["probability"].tolist())
    assert set(columns["origin"]) == {"graph", "predicted"}


def test_without_predictions_the_result_is_a_triple_stores(address, model):
    stock_client = create_stock_client(address, QUERY)
    stock_client.addParameter("predicted", "false")
    xml = stock_client.queryAndConvert()
    assert [element.getAttribute("name") for element in xml.getElementsByTagName("variable")] == ["x", "name"]
    assert len(xml.getElementsByTagName("result")) == len(model.query(QUERY, predicted=False))


def test_ask_gives_the_graphs_answer_and_the_probability_in_a_header(address, client, model):
    [prediction] = model.predict("p3", "citizen of", top=1).itertuples()
    response = client.get(address, params={"query": f"ASK {{ <p3> <citizen of> <{prediction.tail}> }}"})
    assert response.json()["boolean"] is False
    assert float(response.headers["Factpath-Probability"]) == pytest.approx(prediction.probability, rel=1e-4)
    assert client.get(address, params={"query": "ASK { <福州> <lies in> <n0> }"}).json()["boolean"] is True


def test_awkward_results_are_serialized(address, client):
    sparql = r'SELECT ?origin ?none { BIND("a\tb\n\"c\" 福"@zh AS ?origin) FILTER(?origin != <不存在>) }'
    response = client.post(address, content=sparql, headers=QUERY_HEADERS)
    [row] = response.json()["results"]["bindings"]
    assert row["origin"] == {"type": "literal", "value": 'a\tb\n"c" 福', "xml:lang": "zh"}
    assert row.keys() == {"origin", "probability", "_origin", "reasons"}
    assert "不存在" in json.loads(response.headers["Factpath-Notes"])[0]
    empty_row = client.get(address, params={"query": "SELECT * {}", "predicted": "false"})
    assert empty_row.json()["results"]["bindings"] == [{}]


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("text/html,*/*;q=0.8", "application/sparql-results+json"),
        ("application/sparql-results+json;q=0.5, application/sparql-results+xml", "application/sparql-results+xml"),
        ("application/*;q=0, */*", "text/tab-separated-values"),
    ],
)
def test_content_negotiation(address, client, accept, media_type):
    response = client.get(address, params={"query": "SELECT (1 AS ?one) {}"}, headers={"Accept": accept})
    assert response.headers["Content-Type"].split(";")[0] == media_type
    assert "one" in response.text


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"data": {"query": "SELECT"}}, 400, "Invalid SPARQL"),
        ({"data": {"query": "CLEAR ALL"}}, 400, "read-only"),
        ({"data": {"update": "CLEAR ALL"}}, 400, "read-only"),
        ({"content": "CLEAR ALL", "headers": {"Content-Type": "application/sparql-update"}}, 415, "read-only"),
        ({"data": {"query": ["ASK {}", "ASK {}"]}}, 400, "exactly one"),
        ({"data": {"query": "ASK {}", "default-graph-uri": "urn:other"}}, 400, "refused"),
        ({"data": {"query": "ASK {}", "top": "0"}}, 400, "top must"),
        ({"content": b"ASK {} #\xff", "headers": QUERY_HEADERS}, 400, "not UTF-8"),
        ({"data": {"query": "ASK {}"}, "headers": {"Accept": "image/png"}}, 406, "Accept"),
        ({"data": {"query": "ASK {}"}, "headers": {"Sec-Fetch-Site": "cross-site"}}, 403, "other sites"),
    ],
)
def test_bad_requests_name_their_cause(address, client, options, status, message):
    response = client.post(address, **options)
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_the_command_reads_a_query_or_a_file(planted_run, model, tmp_path):
    path = tmp_path / "nations.rq"
    path.write_text("SELECT ?x { <Person 3> <citizen of> ?x }")
    output = CliRunner().invoke(app, ["query", str(planted_run), str(path), "--top", "2", "--json"]).stdout
    assert [row["x"] for row in json.loads(output)] == model.query(path.read_text(), top=2)["x"].tolist()
    output = CliRunner().invoke(app, ["query", str(planted_run), QUERY, "--no-predicted"]).stdout
    assert "1.000  graph      Person" in output
    assert "predicted" not in output
    with pytest.raises(FactpathError, match="Cannot read"):
        CliRunner().invoke(app, ["query", str(planted_run), str(tmp_path / "absent.rq")], catch_exceptions=False)
