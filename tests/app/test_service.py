import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from edge_cases import (
    ACCEPTED_FACT,
    CITIZEN_RELATION,
    ENTITY_NAMES,
    FORMULA_LABEL,
    HELD_OUT_FACTS,
    NAMED_FACT,
    REJECTED_FACT,
    SENTENCE,
    make_fact_record,
    run_service,
)

import factpath
from factpath.app.service.middleware import MAX_BODY_BYTES, AccessPolicy
from factpath.app.service.server import build_access_policy, serve_run

QUERY = {"head": FORMULA_LABEL, "relation": CITIZEN_RELATION}
JSON_HEADERS = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(edge_case_run):
    with run_service(edge_case_run) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


def test_endpoints_match_the_python_api(client, edge_case_run):
    model = factpath.load(edge_case_run)
    facts = [ACCEPTED_FACT, ("nobody", CITIZEN_RELATION, "n1")]
    expected = model.predict(**QUERY, top=3).assign(verdict=None).to_dict("records")
    assert client.post("/predict", json=QUERY | {"top": 3}).json() == expected
    batch = client.post(
        "/predict_many", json={"queries": [{"tail": "n1", "relation": CITIZEN_RELATION}, QUERY], "top": 1}
    ).json()
    assert [(row["query"], row["tail"]) for row in batch] == [(0, "n1"), (1, ACCEPTED_FACT[2])]
    known, unknown = client.post("/score", json={"facts": list(map(make_fact_record, facts))}).json()
    assert known["probability"] == pytest.approx(model.score(facts)["probability"][0])
    assert (unknown["probability"], unknown["status"]) == (None, "unknown_head")
    assert client.post("/score", json={"facts": []}).json() == []
    assert client.post("/search", json={"words": "新西兰"}).json()[0]["text"] == SENTENCE
    assert client.get("/complete", params={"prefix": "林"}).json()[0]["id"] == NAMED_FACT[0]


def test_entity_and_explain_accept_names(client):
    entity = client.get("/entity", params={"name": "林则徐"}).json()
    assert make_fact_record(NAMED_FACT).items() <= entity["predicted"][0].items()
    assert len(entity["known"]) == entity["degree"]
    assert client.get("/entity", params={"name": "1.500"}).json()["known"][0]["head"] == "p0"
    explanation = client.post(
        "/explain", json=make_fact_record(ENTITY_NAMES.get(label, label) for label in NAMED_FACT)
    ).json()
    reasons = {reason["kind"]: reason for reason in reversed(explanation["reasons"])}
    assert reasons["path"]["names"][NAMED_FACT[0]] == "林则徐"
    assert [reasons["passage"]["text"][start:end] for start, end in reasons["passage"]["marks"]] == list(
        ENTITY_NAMES.values()
    )


@pytest.mark.skipif(not os.environ.get("FACTPATH_TEST_ENCODER"), reason="needs the sentence encoders")
def test_an_answer_includes_its_predicted_fact(client):
    best_answer = client.post("/ask", json={"question": "林则徐的国籍是什么？"}).json()["answers"][0]
    assert (best_answer["origin"], best_answer["answer"]) == ("predicted", NAMED_FACT[2])
    assert make_fact_record(NAMED_FACT).items() <= best_answer["fact"].items()
    assert client.post("/ask", json={"question": "Why?"}).json()["answers"] == []


def test_the_schema_types_every_response(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/predict", "/score", "/explain", "/ask", "/search", "/complete", "/health"} <= paths.keys()
    for path in paths.keys() - {"/export", "/sparql"}:  # these return files, not JSON
        for operation in paths[path].values():
            assert "$ref" in json.dumps(operation["responses"]["200"])
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/predict", {"head": "林则除", "relation": CITIZEN_RELATION}, 422, "Did you mean '林则徐'"),
        ("/predict", {"relation": CITIZEN_RELATION}, 422, "either a head or a tail"),
        ("/predict", QUERY | {"top": 10**30}, 422, "top"),
        ("/predict", QUERY | {"top": float("nan")}, 422, "top"),
        ("/predict", QUERY | {"head": "\ud800"}, 422, "head"),
        ("/predict", QUERY | {"\ud800": 1}, 422, "unicode"),
        ("/predict", QUERY | {"head": "x" * 5000}, 422, "at most 2000"),
        ("/predict", QUERY | {"head": "\0 "}, 422, "Unknown entity"),
        ("/predict", QUERY | {"examples": []}, 422, "examples"),
        ("/predict_many", {"queries": [QUERY] * 100, "top": 1000}, 422, "times top"),
        ("/predict_many", {"queries": [QUERY] * 100, "candidates": ["n1"] * 1000}, 422, "times the candidates"),
        ("/score", {"facts": [make_fact_record(ACCEPTED_FACT)] * 1001}, 422, "at most 1000"),
        ("/search", {"words": " "}, 422, "words"),
        ("/ask", {"question": "?" * 301}, 422, "300 characters"),
        (
            "/verdicts",
            make_fact_record(("nobody", CITIZEN_RELATION, "n1")) | {"verdict": "accepted"},
            422,
            "Unknown entity",
        ),
        ("/verdicts", make_fact_record(ACCEPTED_FACT) | {"verdict": "maybe"}, 422, "verdict"),
        ("/score", b"{", 422, "JSON"),
        ("/score", b'{"facts": "\xff"}', 400, "utf-8"),
        pytest.param("/score", b"[" * 100_000, 400, "nested too deeply", id="deep"),
        pytest.param("/score", b" " * (MAX_BODY_BYTES + 1), 413, "limit", id="large"),
        ("/export?what=missing&format=nt", None, 422, "only accepted"),
        ("/complete?prefix=a&top=0", None, 422, "top"),
        ("/entity?name=%ED%A0%80", None, 422, "Unknown entity"),
    ],
)
def test_invalid_input_gets_a_specific_error(client, path, body, status, message):
    content = json.dumps(body) if isinstance(body, dict) else body
    response = client.request("GET" if body is None else "POST", path, content=content, headers=JSON_HEADERS)
    assert (response.status_code, message in response.json()["detail"]) == (status, True), response.text


def test_a_chunked_body_has_the_same_limit(client):
    assert client.post("/score", content=iter([b" " * 2**16] * 17), headers=JSON_HEADERS).status_code == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 400),
        ({"Host": "[::1"}, 400),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_only_same_origin_and_non_browser_clients_can_write(client, headers, status):
    body = json.dumps(make_fact_record(ACCEPTED_FACT) | {"verdict": None})
    assert client.post("/verdicts", content=body, headers=JSON_HEADERS | headers).status_code == status


def test_a_non_loopback_host_requires_a_token(edge_case_run):
    with pytest.raises(factpath.FactpathError, match="--token"):
        build_access_policy("0.0.0.0", "", [])
    assert build_access_policy("::1", None, []) == AccessPolicy()
    access_policy = build_access_policy("0.0.0.0", "s3cret", ["Graph.example"])
    assert [access_policy.is_allowed_host(name) for name in ("192.0.2.1", "graph.example", "other.example")] == [
        True,
        True,
        False,
    ]
    with (
        run_service(edge_case_run, access_policy=access_policy) as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        authorizations = [b"", b"Bearer wrong", b"Bearer \xe9", b"Basic s3cret", b"Bearer s3cret"]
        assert [client.get("/about", headers={"Authorization": header}).status_code for header in authorizations] == [
            *[401] * 4,
            200,
        ]
        assert [client.get(path).status_code for path in ("/", "/health", "/export")] == [200, 200, 401]


def test_concurrent_responses_match_sequential_responses(client):
    def request_prediction(fact):
        return client.post("/predict", json={"head": fact[0], "relation": CITIZEN_RELATION}).raise_for_status().json()

    with ThreadPoolExecutor(16) as executor:
        assert (
            list(executor.map(request_prediction, HELD_OUT_FACTS * 2))
            == list(map(request_prediction, HELD_OUT_FACTS)) * 2
        )


def test_a_new_model_is_reloaded_and_a_damaged_one_is_ignored(writable_run, second_run):
    with run_service(writable_run / "model") as address, httpx.Client(base_url=address, trust_env=False) as client:

        def score_facts():
            return client.post(
                "/score", json={"facts": [make_fact_record(ACCEPTED_FACT), make_fact_record(REJECTED_FACT)]}
            ).json()

        client.post("/verdicts", json=make_fact_record(REJECTED_FACT) | {"verdict": "rejected"})
        shutil.rmtree(writable_run / "model")
        assert score_facts()[0]["status"] == "new"
        shutil.copytree(second_run / "model", writable_run / "model")
        assert (score_facts()[0]["status"], score_facts()[1]["verdict"]) == ("known", "rejected")


def test_serve_starts_and_reports_a_port_in_use(edge_case_run):
    with (
        socket.create_server(("127.0.0.1", 0)) as occupied_socket,
        pytest.raises(factpath.FactpathError, match="is in use"),
    ):
        serve_run(
            edge_case_run, "127.0.0.1", occupied_socket.getsockname()[1], token=None, allowed_hosts=[], on_ready=print
        )
    command_line = [sys.executable, "-m", "factpath", "serve", edge_case_run, "--port", "0"]
    environment = os.environ | {"FACTPATH_TOKEN": "s3cret"}
    with subprocess.Popen(command_line, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            assert httpx.get(f"{address}about", trust_env=False, timeout=60).status_code == 401
        finally:
            server.terminate()
