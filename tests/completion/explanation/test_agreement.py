"""Every interface gives the same first paths for a fact."""

import json
import re

import httpx
import pytest
from edge_cases import run_service
from hypothesis import given, strategies

import factpath
from factpath.completion.explanation.reasons import NO_PATH_MESSAGE, OPENING_QUOTE, SEPARATOR
from factpath.graph.graph import FACT_COLUMNS
from factpath.report.spreadsheets import read_escaped_csv

LIST_FILENAMES = {"missing": "missing_facts.csv", "mirrors": "mirrors.csv", "conflicts": "conflicts.csv"}


@pytest.fixture(scope="module")
def edge_case_model(edge_case_run):
    return factpath.load(edge_case_run)


@pytest.fixture(scope="module")
def client(edge_case_run):
    with run_service(edge_case_run) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def report_data(edge_case_run):
    return json.loads(re.search(r'id="data">(.*?)</script>', (edge_case_run / "report.html").read_text())[1])


def split_paths(reasons):
    return [reason for reason in reasons.split(SEPARATOR) if not reason.startswith((OPENING_QUOTE, NO_PATH_MESSAGE))]


def select_reasons(reasons, kind, field):
    return [reason[field] for reason in reasons if reason["kind"] == kind]


@given(strategies.data())
def test_queries_and_the_service_agree_with_explain(edge_case_model, client, data):
    graph = edge_case_model.graph
    facts = graph.decode_facts(graph.facts).query("relation in @edge_case_model.about['relations']")
    head, relation, known_tail = facts.iloc[data.draw(strategies.integers(0, len(facts) - 1))]
    tails = facts.loc[facts["relation"] == relation, "tail"].tolist()
    tail = data.draw(strategies.just(known_tail) | strategies.sampled_from(tails))
    explanation = edge_case_model.explain(head, relation, tail, top=data.draw(strategies.integers(3, 30)))
    paths = explanation[explanation["kind"] == "path"]
    assert not any((head, relation, tail) in path_facts for path_facts in paths["facts"])

    queries = [(head, relation, None), (None, relation, tail)]
    tables = [
        edge_case_model.predict(head=head, relation=relation, known=True, candidates=[tail]),
        edge_case_model.predict(tail=tail, relation=relation, known=True, candidates=[head]),
        edge_case_model.predict_many(queries, reasons=True, known=True, candidates=[head, tail]),
    ]
    rows = [row for table in tables for row in table.to_dict("records")]
    body = {"tail": tail, "relation": relation, "known": True, "candidates": [head]}
    rows += client.post("/predict", json=body).json()
    results = [split_paths(row["reasons"]) for row in rows if (row["head"], row["tail"]) == (head, tail)]
    response = client.post("/explain", json={"head": head, "relation": relation, "tail": tail, "top": 3}).json()
    results.append(select_reasons(response["reasons"], "path", "text"))
    assert results == [paths["text"].tolist()[:3]] * 6


def test_csv_lists_and_the_report_agree_with_explain(edge_case_model, edge_case_run, report_data):
    path_count = 0
    for name, filename in LIST_FILENAMES.items():
        facts = read_escaped_csv(edge_case_run / filename)[: len(report_data[name])]
        reasons = edge_case_model.explain_many(facts[FACT_COLUMNS], top=5)
        paths = reasons[reasons["kind"] == "path"]
        for row, record in enumerate(report_data[name]):
            expected = paths[paths["row"] == row][:3]
            assert split_paths(facts["reasons"][row]) == expected["text"].tolist()
            assert select_reasons(record["reasons"], "path", "facts") == [
                list(map(list, path_facts)) for path_facts in expected["facts"]
            ]
            path_count += len(expected)
    assert path_count > 100


def test_suspects_have_the_same_objections_in_the_csv_the_report_and_the_service(edge_case_run, report_data, client):
    suspects = read_escaped_csv(edge_case_run / "suspect_facts.csv")[:20]
    assert (suspects["against"] != "").any()
    assert [row["against"] for row in client.get("/suspects?top=20").json()] == suspects["against"].tolist()
    for suspect, record in zip(suspects.to_dict("records"), report_data["suspects"], strict=False):
        body = {name: suspect[name] for name in FACT_COLUMNS} | {"against": True}
        for reasons in (record["reasons"], client.post("/explain", json=body).json()["reasons"]):
            assert SEPARATOR.join(select_reasons(reasons, "against", "text")) == suspect["against"]
