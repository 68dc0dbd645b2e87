"""Every interface gives a fact the same probability."""

from urllib.parse import quote

import httpx
import pytest
from edge_cases import run_service
from graphs import make_planted_facts
from hypothesis import assume, given, settings, strategies

import factpath
from factpath.graph.graph import FACT_COLUMNS
from factpath.report.spreadsheets import read_escaped_csv

TOLERANCE = 1e-3
RELATIONS = ["works at", "citizen of", "married to", "based in", "lies in"]


@pytest.fixture(scope="module")
def client(planted_run):
    with run_service(planted_run) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def grown_model(model):
    """A model with entities that have no embedding, and with fewer facts of each relation."""
    facts = [fact for fact in make_planted_facts()[0][::9] if fact[1] != "height"]
    return model.remove_facts(facts).add_facts([("p900", "works at", "f1"), ("p901", "married to", "p900")])


def draw_prediction(model, data, *, extra_queries=()):
    """Return one of the three best answers to a query from either end."""
    queries = [fact for fact in make_planted_facts()[0] if fact[1] in RELATIONS]
    head, relation, tail = data.draw(strategies.sampled_from([*extra_queries] * 100 + queries))
    query = data.draw(strategies.sampled_from([{"head": head}, {"tail": tail}]))
    answers = model.predict(relation=relation, top=3, reasons=False, **query)
    assume(len(answers))
    return answers.iloc[data.draw(strategies.integers(0, len(answers) - 1))]


def collect_probabilities(model, head, relation, tail):
    relations = model.predict(head=head, tail=tail, top=20, reasons=False)
    return [
        *model.score([(head, relation, tail)])["probability"],
        *model.predict(head, relation, candidates=[tail], reasons=False)["probability"],
        *model.predict(tail=tail, relation=relation, candidates=[head], reasons=False)["probability"],
        *relations.loc[relations["relation"] == relation, "probability"],
        *model.predict_many([(head, relation, None), (None, relation, tail)], top=30)
        .query("head == @head and tail == @tail")["probability"],
    ]  # fmt: skip


@settings(max_examples=20)
@given(strategies.data())
def test_python_and_the_service_agree_from_both_ends(model, client, data):
    answer = draw_prediction(model, data)
    head, relation, tail = answer[FACT_COLUMNS]
    probabilities = collect_probabilities(model, head, relation, tail)
    fact = {"head": head, "relation": relation, "tail": tail}
    probabilities.append(client.post("/score", json={"facts": [fact]}).json()[0]["probability"])
    for side, other_side in (("head", "tail"), ("tail", "head")):
        rows = client.post("/predict", json={side: fact[side], "relation": relation, "top": 30}).json()
        probabilities += [row["probability"] for row in rows if row[other_side] == fact[other_side]]
    for pattern, entity in ((f"<{head}> <{quote(relation)}> ?x", tail), (f"?x <{quote(relation)}> <{tail}>", head)):
        rows = model.query(f"SELECT ?x WHERE {{ {pattern} }}")
        probabilities += rows.loc[rows["x"] == entity, "probability"].tolist()
    assert len(probabilities) >= 6
    assert probabilities == pytest.approx([answer["probability"]] * len(probabilities), rel=TOLERANCE)


@settings(max_examples=20)
@given(strategies.data())
def test_new_entities_have_one_probability(grown_model, data):
    answer = draw_prediction(
        grown_model, data, extra_queries=[("p900", "citizen of", "n1"), ("p901", "works at", "f1")]
    )
    probabilities = collect_probabilities(grown_model, *answer[FACT_COLUMNS])
    assert probabilities == pytest.approx([answer["probability"]] * len(probabilities), rel=TOLERANCE)


def test_a_symmetric_pair_shares_its_probability(model):
    pairs = [(f"p{index}", f"p{index + 3}") for index in range(2, 60)]
    forward = model.score([(head, "married to", tail) for head, tail in pairs])["probability"]
    backward = model.score([(tail, "married to", head) for head, tail in pairs])["probability"]
    assert forward.nunique() > 10
    assert forward.tolist() == pytest.approx(backward.tolist(), rel=TOLERANCE)


def test_the_list_agrees_with_score(planted_run):
    listed_facts = read_escaped_csv(planted_run / "missing_facts.csv", required_columns=FACT_COLUMNS)
    scores = factpath.load(planted_run).score(listed_facts[FACT_COLUMNS])
    assert scores["probability"].max() > 0.5
    assert listed_facts["probability"].astype(float).tolist() == pytest.approx(
        scores["probability"].tolist(), abs=TOLERANCE
    )
