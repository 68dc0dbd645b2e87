"""The MCP server, through the SDK's own client."""

import json
import os
import sys

import anyio
import pytest
from corpora import get_env_or_skip
from graphs import make_planted_facts
from mcp import Client, StdioServerParameters

from factpath.app.mcp import results
from factpath.app.mcp.server import create_server
from factpath.core.errors import FactpathError

FACTS, HELD_OUT_FACTS = make_planted_facts()
HELD_OUT_FACT = dict(zip(("head", "relation", "tail"), HELD_OUT_FACTS[0], strict=True))
CITIZENS_QUERY = "SELECT ?person WHERE { ?person <citizen of> <n3> }"
KNOWN_CITIZENS = {head for head, *rest in FACTS if rest == ["citizen of", "n3"]}


@pytest.fixture(scope="module")
def call_tool(planted_run):
    """A function that calls a tool in this process, and returns its result or the text of its error."""
    server = create_server(planted_run)

    async def send_request(name, arguments):
        async with Client(server) as client:
            result = await client.call_tool(name, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    return lambda name, /, **arguments: anyio.run(send_request, name, arguments)


def read_file_versions(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*") if path.is_file()}


def test_the_client_calls_every_tool_over_stdio(planted_run):
    get_env_or_skip("FACTPATH_TEST_ENCODER")
    arguments_by_tool = {
        "get_schema": {},
        "find_entities": {"name": "Alex"},
        "query": {"sparql": CITIZENS_QUERY, "top": 200},
        "ask": {"question": "Who is Person 4 married to?"},
        "predict": {"head": HELD_OUT_FACT["head"], "relation": "citizen of"},
        "score": {"facts": [HELD_OUT_FACT]},
        "explain": HELD_OUT_FACT,
    }
    transport_errors = []

    async def record_error(message):
        if isinstance(message, Exception):  # a line of stdout that is no JSON-RPC message
            transport_errors.append(message)

    async def call_tools():
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "factpath", "mcp", str(planted_run)], env=dict(os.environ)
        )
        async with Client(command, message_handler=record_error) as client:
            tools = (await client.list_tools()).tools
            return tools, {tool.name: await client.call_tool(tool.name, arguments_by_tool[tool.name]) for tool in tools}

    file_versions = read_file_versions(planted_run)
    tools, responses = anyio.run(call_tools)
    assert not transport_errors
    assert read_file_versions(planted_run) == file_versions
    assert responses.keys() == arguments_by_tool.keys()
    assert all(tool.annotations.read_only_hint and tool.description and tool.output_schema for tool in tools)
    assert not [response.content for response in responses.values() if response.is_error]
    output = {name: response.structured_content for name, response in responses.items()}
    assert output["get_schema"]["fact_count"] == len(set(FACTS))
    assert {row["id"] for row in output["find_entities"]["rows"]} == {"p0", "p1"}
    assert {row["person"] for row in output["query"]["rows"] if row["origin"] == "graph"} == KNOWN_CITIZENS
    assert [(row["answer"], row["origin"]) for row in output["ask"]["rows"]] == [("p5", "graph")]
    prediction = output["predict"]["rows"][0]
    assert (prediction["tail"], prediction["origin"]) == (HELD_OUT_FACT["tail"], "predicted")
    assert output["score"]["rows"][0]["probability"] == pytest.approx(prediction["probability"], abs=1e-4)
    assert output["explain"]["fact"] == output["score"]["rows"][0]
    assert "path" in {row["kind"] for row in output["explain"]["rows"]}


def test_the_terms_of_the_schema_and_of_entities_work_in_queries(call_tool):
    schema = call_tool("get_schema")
    for row in schema["relations"]["rows"]:
        sparql = f"SELECT (COUNT(*) AS ?count) WHERE {{ ?head {row['term']} ?tail }}"
        assert call_tool("query", sparql=sparql, predicted=False)["rows"][0]["count"] == row["fact_count"]
    [marriage] = call_tool("get_schema", contains="MARRIED")["relations"]["rows"]
    assert marriage["head_types"] == marriage["tail_types"] == ["person"]
    assert "domain person" in marriage["laws"]
    assert [row["attribute"] for row in schema["attributes"]["rows"]] == ["height"]
    [city] = call_tool("find_entities", name="福州")["rows"]
    [row] = call_tool("query", sparql=f"SELECT ?x {{ ?x a <city> FILTER(?x = {city['term']}) }}")["rows"]
    assert row["@names"] == {"c0": "福州"}


def test_known_rows_do_not_displace_predicted_ones(call_tool):
    table = call_tool("query", sparql=CITIZENS_QUERY, top=2)
    assert [row["origin"] for row in table["rows"]] == ["graph", "graph", "predicted", "predicted"]
    assert table["is_truncated"]
    assert f"The graph gives {len(KNOWN_CITIZENS)} rows in all." in table["notes"]


@pytest.mark.parametrize("surplus", [-1, 0, 1])
def test_a_table_is_marked_exactly_when_rows_are_left_out(call_tool, surplus):
    table = call_tool("query", sparql=CITIZENS_QUERY, top=len(KNOWN_CITIZENS) - surplus, predicted=False)
    assert table["is_truncated"] == (surplus > 0) == (len(table["rows"]) < len(KNOWN_CITIZENS))


def test_long_values_and_tables_are_truncated(call_tool):
    sparql = f'SELECT ?text {{ ?person <works at> ?firm BIND("{"x" * 5000}" AS ?text) }}'
    table = call_tool("query", sparql=sparql, top=200, predicted=False)
    assert table["is_truncated"]
    assert table["rows"][0]["text"].endswith(results.TRUNCATION_MARKER)
    assert len(json.dumps(table)) < results.MAX_TABLE_CHARACTERS + 1000


def test_known_facts_and_missing_probabilities_are_marked(call_tool):
    rows = call_tool("predict", head="p4", relation="married to", known=True)["rows"]
    assert [row["tail"] for row in rows if row["origin"] == "graph"] == ["p5"]
    [row] = call_tool("score", facts=[HELD_OUT_FACT | {"head": "Alex"}])["rows"]
    assert (row["status"], row["probability"]) == ("unknown_head", None)
    table = call_tool("predict", head="p4", relation="height")
    assert table["rows"][0]["probability"] is None
    assert any("no probability" in note for note in table["notes"])


def test_a_declined_question_is_marked(call_tool):
    get_env_or_skip("FACTPATH_TEST_ENCODER")
    answers = call_tool("ask", question="Which volcano did Person 4 climb?")
    assert (answers["is_declined"], answers["rows"], answers["sparql"]) == (True, [], None)
    assert "volcano" in answers["reading"]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("query", {"sparql": "DELETE WHERE { ?s ?p ?o }"}, "read-only"),
        ("query", {"sparql": "ASK { <p4> <maried to> <p5> }"}, "married to"),
        ("query", {"sparql": CITIZENS_QUERY, "top": results.MAX_ROWS + 1}, "less than or equal to 200"),
        ("predict", {"head": "Alex", "relation": "works at"}, "'p0', 'p1'"),
        ("explain", HELD_OUT_FACT | {"relation": "citizen"}, "Did you mean 'citizen of'"),
        ("score", {"facts": [HELD_OUT_FACT] * (results.MAX_ROWS + 1)}, "at most 200"),
    ],
)
def test_invalid_arguments_give_an_error_that_names_the_cause(call_tool, name, arguments, message):
    error_text = call_tool(name, **arguments)
    assert isinstance(error_text, str)
    assert message in error_text


def test_a_directory_without_a_run_is_refused_before_serving(tmp_path):
    with pytest.raises(FactpathError):
        create_server(tmp_path)
