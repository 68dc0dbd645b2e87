"""Relation prediction, rules, embeddings and similar entities."""

import numpy as np
import pytest
from commands import invoke_command

from factpath import FactpathError

CITIZENSHIP_RULE = "A -[works at]-> B -[based in]-> C -[lies in]-> Z => A -[citizen of]-> Z"


def test_relation_prediction_agrees_with_score(model):
    country = model.predict("p3", "citizen of")["tail"][0]  # held out of the planted graph
    answers = model.predict(head="Person 3", tail=country)
    assert answers["relation"][0] == "citizen of"
    assert set(answers["relation"]) <= set(model.about["relations"])
    assert answers["probability"].is_monotonic_decreasing
    assert answers["probability"].tolist() == pytest.approx(model.score(answers)["probability"].tolist(), rel=1e-4)
    assert "works at" in answers["reasons"][0]
    assert model.predict(head="p3", tail=country, candidates=["works at"])["relation"].tolist() == ["works at"]


def test_relation_prediction_omits_known_and_rejected_facts(model):
    assert "lies in" not in model.predict(head="c1", tail="n1")["relation"].tolist()
    assert model.predict(head="c1", tail="n1", known=True, top=1).iloc[0, [1, 3]].tolist() == ["lies in", 1]
    false_fact = {"head": "c1", "relation": "citizen of", "tail": "n1", "negated": True}
    assert "citizen of" not in model.add_facts([false_fact]).predict(head="c1", tail="n1")["relation"].tolist()


def test_rules_are_listed_once_from_head_to_tail(model, planted_run):
    rules = model.list_rules()
    assert rules["rule"].is_unique
    assert rules["confidence"].is_monotonic_decreasing
    citizenship_rules = model.list_rules("citizen of")
    assert citizenship_rules.equals(rules[rules["relation"] == "citizen of"].reset_index(drop=True))
    rule = citizenship_rules.set_index("rule").loc[CITIZENSHIP_RULE]
    assert rule["body"] == [("works at", False), ("based in", False), ("lies in", False)]
    assert rule["confidence"] > 0.5
    assert all(body[-1] != ("works at", True) for body in citizenship_rules["body"])  # that would end at a person
    assert CITIZENSHIP_RULE in invoke_command("rules", planted_run, "--relation", "citizen of")
    assert model.list_rules("height").empty


def test_similar_entities_are_the_nearest_embeddings(model, planted_run):
    embeddings = model.get_embeddings()
    unit_vectors = embeddings.div(np.linalg.norm(embeddings, axis=1), axis=0)
    expected = (unit_vectors @ unit_vectors.loc["p5"]).drop("p5").nlargest(5)
    similar = model.find_similar("Person 5", top=5)
    assert similar["entity"].tolist() == expected.index.tolist()
    assert similar["similarity"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)
    assert invoke_command("similar", planted_run, "p5", "--top", 5, "--json") == similar.to_dict("records")
    embeddings.iloc[:] = 0
    assert model.find_similar("p5", top=5).equals(similar)
    assert set(model.get_embeddings(kind="relation").index) == set(model.graph.relations)
    with pytest.raises(FactpathError, match="has no embedding"):
        model.add_facts([("new person", "works at", "f1")]).find_similar("new person")
