"""Validation of proposed queries, the controls, and each interface. The real server's test needs its URL."""

import re

import pytest
from commands import invoke_command
from corpora import SAMPLE_DIRECTORY, get_env_or_skip
from fake_language_model import reply_with_queries, run_language_model, send_completion
from fastapi.testclient import TestClient

from factpath.app.service.application import create_app
from factpath.graph.attributes.listing import AttributeReader
from factpath.io.graphs.files import read_graph
from factpath.query.engine import QueryEngine
from factpath.questions import ranker
from factpath.questions.language_model.client import LanguageModel
from factpath.questions.language_model.prompt import REPLY_SCHEMA
from factpath.questions.language_model.proposals import evaluate_proposal
from factpath.questions.parser_factory import ParserFactory

pytestmark = pytest.mark.filterwarnings("ignore:Declined")

NEIGHBORS = "?answer <borders> <country:DE> ."
USES_EURO = "?answer <uses currency> <currency:EUR> ."
AUSTRALIAN_CITIES = "?answer a <city> ; <in country> <country:AU> ; <population> ?n ."
SPOUSE_QUESTION = "Who is Person 4 married to?"
SPOUSE_QUERIES = {SPOUSE_QUESTION: "SELECT ?answer { <p4> <married to> ?answer }"}


@pytest.fixture(autouse=True, scope="module")
def _require_encoder():
    get_env_or_skip("FACTPATH_TEST_ENCODER")


@pytest.fixture
def _decline_all_readings(monkeypatch):
    monkeypatch.setattr(ranker, "MIN_CONFIDENCE", 2.0)


@pytest.fixture(scope="module")
def sample_factory():
    graph = read_graph(SAMPLE_DIRECTORY / "facts.tsv", node_paths=[SAMPLE_DIRECTORY / "nodes.tsv"]).graph
    return ParserFactory(graph, AttributeReader(graph, []))


@pytest.fixture(scope="module")
def evaluate(sample_factory):
    engine = QueryEngine(sample_factory.index.graph)

    def evaluate_on_sample(question, sparql):
        parser = sample_factory.get_parser(question)
        return evaluate_proposal(sparql, parser.parse_question(question), parser=parser, engine=engine)

    return evaluate_on_sample


@pytest.mark.parametrize(
    ("question", "sparql"),
    [
        ("Which countries border Germany and use the euro?", f"SELECT ?answer {{ {NEIGHBORS} {USES_EURO} }}"),
        (
            "What borders Germany and does not use the euro?",
            f"SELECT ?answer {{ {NEIGHBORS} MINUS {{ {USES_EURO} }} }}",
        ),
        ("How many countries border Germany?", f"SELECT (COUNT(?answer) AS ?n) {{ {NEIGHBORS} ?answer a <country> }}"),
        (
            "What is the largest city in Australia?",
            f"SELECT ?answer {{ {AUSTRALIAN_CITIES} }} ORDER BY DESC(?n) LIMIT 1",
        ),
        (
            "Which cities in Australia have a population of at least 2 million?",
            f"SELECT ?answer {{ {AUSTRALIAN_CITIES} FILTER(?n >= 2000000) }}",
        ),
        ("Is Sydney the capital of Australia?", "ASK { <Australia> <has capital> <Sydney> }"),
    ],
)
def test_a_faithful_query_is_accepted(evaluate, question, sparql):
    proposal = evaluate(question, sparql)
    assert proposal.rejection == ""
    assert proposal.result.rows


@pytest.mark.parametrize(
    ("question", "sparql", "reason"),
    [
        ("What sea borders Germany?", f"SELECT ?answer {{ {NEIGHBORS} }}", "'sea'"),
        ("What sea borders Germany?", f"SELECT ?answer {{ {NEIGHBORS} ?answer a <country> }}", "'sea'"),
        ("Who is the president of Germany?", "SELECT ?answer { <country:DE> <has capital> ?answer }", "'president'"),
        ("Which countries do not use the euro?", f"SELECT ?answer {{ {USES_EURO} }}", "'not'"),
        ("Which countries border Germany and use the euro?", f"SELECT ?answer {{ {NEIGHBORS} }}", "'euro'"),
        ("What borders Germany?", f"SELECT ?answer {{ {NEIGHBORS} {USES_EURO} }}", "does not ask for"),
        ("What borders Germany?", f"SELECT ?answer {{ {NEIGHBORS} }} LIMIT 1", "does not ask for"),
        ("Which countries are in Europe?", "SELECT ?answer { ?answer <in continent> <continent:EU> }", "'countries'"),
        ("What borders Germany?", f"ASK {{ {NEIGHBORS} }}", "yes/no"),
        ("What borders Germany?", "SELECT * { ?answer <borders> <country:DE>, ?other }", "exactly one variable"),
        ("What borders Germany?", "SELECT ?answer { <country:DE> ?relation ?answer }", "variable predicate"),
        ("What borders Germany?", "SELECT ?answer { ?answer <is next to> <country:DE> }", "unknown term"),
        ("What borders Germany?", f"SELECT ?answer {{ {NEIGHBORS}", "invalid"),
        ("What borders Germany?", f"DELETE WHERE {{ {NEIGHBORS} }}", "read-only"),
        ("Which country is Valencia in?", "SELECT ?answer { <city:2509954> <in country> ?answer }", "'Valencia'"),
        (
            "What is the largest city in Australia?",
            f"SELECT ?answer {{ {AUSTRALIAN_CITIES} }} ORDER BY ?n LIMIT 1",
            "'largest'",
        ),
        (
            "Which cities in Australia have a population over 2 million?",
            f"SELECT ?answer {{ {AUSTRALIAN_CITIES} FILTER(?n > 2) }}",
            "'2 million'",
        ),
    ],
)
def test_an_unfaithful_query_is_rejected(evaluate, question, sparql, reason):
    proposal = evaluate(question, sparql)
    assert proposal.result is None
    assert reason in proposal.rejection


def test_the_language_model_is_not_asked_if_the_parser_answers(model):
    with run_language_model(reply_with_queries({})) as (url, requests):
        assert model.ask(SPOUSE_QUESTION, language_model=url).attrs["source"] == "parser"
    assert not requests


@pytest.mark.usefixtures("_decline_all_readings")
def test_each_interface_returns_a_validated_proposal(model, planted_run):
    with run_language_model(reply_with_queries(SPOUSE_QUERIES)) as (url, requests):
        answers = model.ask(SPOUSE_QUESTION, language_model=url)
        output = invoke_command(
            "ask", planted_run, SPOUSE_QUESTION, "--language-model", url, "--language-model-name", "x"
        )
        assert requests[-1].body["model"] == "x"
        with TestClient(create_app(planted_run, language_model=LanguageModel(url)), "http://localhost") as client:
            response = client.post("/ask", json={"question": SPOUSE_QUESTION}).json()
    assert answers["answer"].tolist() == [row["answer"] for row in response["answers"]] == ["p5"]
    assert (answers.attrs["source"], answers.attrs["sparql"]) == ("language_model", SPOUSE_QUERIES[SPOUSE_QUESTION])
    assert "language model" in output
    assert "Person 5" in output
    prompt = requests[0].body["messages"][-1]["content"]
    assert "person <married to> person" in prompt
    assert "Person 4 (person) = <p4>" in prompt


@pytest.mark.usefixtures("_decline_all_readings")
@pytest.mark.parametrize(
    ("control", "sparql"),
    [
        ("Who mentors Ben?", "SELECT ?answer { <ben> <mentors> ?answer }"),
        ("Which island does Ben live on?", "SELECT ?answer { <ben> <lives in> ?answer }"),
    ],
)
def test_a_model_that_reverses_a_relation_or_guesses_is_not_used(model, control, sparql):
    with run_language_model(reply_with_queries(SPOUSE_QUERIES | {control: sparql})) as (url, _):
        answers = model.ask(SPOUSE_QUESTION, language_model=url)
    assert answers.empty
    assert answers.attrs["is_declined"]
    assert control in answers.attrs["reading"]


@pytest.mark.usefixtures("_decline_all_readings")
@pytest.mark.parametrize("reply", ["Person 5", "[]", '{"is_answerable": true, "sparql": 5}', '{"is_answerable": tr'])
def test_a_malformed_reply_leaves_the_question_declined(model, reply):
    with run_language_model(lambda handler: send_completion(handler, reply)) as (url, _):
        answers = model.ask(SPOUSE_QUESTION, language_model=url)
    assert answers.attrs["is_declined"]
    assert answers.attrs["reading"].endswith("proposed no query.")


@pytest.mark.usefixtures("_decline_all_readings")
def test_a_real_server_follows_the_reply_schema_and_causes_no_wrong_answer(model):
    language_model = LanguageModel(get_env_or_skip("FACTPATH_TEST_LANGUAGE_MODEL"), max_output_tokens=64)
    reply = language_model.request_json([{"role": "user", "content": "Hello"}], json_schema=REPLY_SCHEMA)
    assert re.match(r'\{\s*"is_answerable":\s*(true|false),\s*"sparql":', reply)
    answers = model.ask(SPOUSE_QUESTION, language_model=language_model)
    assert "language model" in answers.attrs["reading"]
    assert answers["answer"].tolist() in ([], ["p5"])
    assert model.ask("Which volcano did Person 4 climb?", language_model=language_model).attrs["is_declined"]
