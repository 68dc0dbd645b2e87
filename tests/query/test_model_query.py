"""`Model.query` with a trained predictor."""

from dataclasses import replace

import numpy as np
import pytest

from factpath.graph.schema.laws import Law
from factpath.model import Model
from factpath.query.results import QueryWarning


@pytest.fixture(scope="module")
def symmetric_model(model):
    predictor = replace(model.predictor, schema=(Law(relation="married to", law_type="symmetric"),))
    return Model(predictor, model.fewshot_ranker, model.about, model.question_components)


def test_one_step_equals_predict(model):
    rows = model.query("SELECT ?x { <p3> <citizen of> ?x }", top=len(model.graph.entities))[:5]
    predictions = model.predict("p3", "citizen of", top=5, candidates=model.graph.entities)
    assert rows["x"].tolist() == predictions["tail"].tolist()
    assert rows["probability"].tolist() == pytest.approx(predictions["probability"].tolist(), rel=1e-4)
    assert rows["reasons"][0].startswith(f"Person 3 -[citizen of]-> {rows['x'][0]} (predicted, ")


def test_two_steps_equal_brute_force(model):
    rows = model.query("SELECT DISTINCT ?x { <p3> <citizen of> ?nation . ?x <lies in> ?nation }", top=3)
    entities = model.graph.entities.tolist()
    first_step = model.score([("p3", "citizen of", nation) for nation in entities])["probability"].to_numpy()
    weights = np.arange(1, len(entities) + 1) ** -model.query_engine.search_options.rank_discount
    assert len(rows) == 3
    for row in rows.itertuples():
        second_step = model.score([(row.x, "lies in", nation) for nation in entities])["probability"].to_numpy()
        proofs = np.sort(first_step * second_step)[::-1]
        assert row.probability == pytest.approx(1 - np.prod(1 - proofs * weights), abs=1e-3)


def test_a_rejected_fact_is_in_no_proof(model):
    sparql = "SELECT ?x { <p3> <citizen of> ?x }"
    nation = model.query(sparql)["x"][0]
    updated_model = model.add_facts([{"head": "p3", "relation": "citizen of", "tail": nation, "negated": True}])
    assert nation not in updated_model.query(sparql)["x"].tolist()
    answer = updated_model.query(f"ASK {{ <p3> <citizen of> <{nation}> }}")
    assert answer[["answer", "probability"]].to_numpy().tolist() == [["no", 1]]


def test_an_entailed_fact_is_a_predicted_row_with_probability_one(symmetric_model):
    with pytest.warns(UserWarning, match="still follow"):
        updated_model = symmetric_model.remove_facts([("p2", "married to", "p3")])
    sparql = "SELECT ?x { <p2> <married to> ?x }"
    assert updated_model.query(sparql, top=1).to_numpy().tolist() == [
        ["p3", 1, "predicted", "Person 2 -[married to]-> Person 3 (entailed)"]
    ]
    assert updated_model.query(sparql, predicted=False).empty


def test_a_fact_and_its_mirror_count_once(symmetric_model):
    one_way = symmetric_model.query("SELECT ?x { <p2> <married to> ?x }", top=3)
    both_ways = symmetric_model.query("SELECT ?x { <p2> <married to> ?x . ?x <married to> <p2> }", top=3)
    assert both_ways["probability"].tolist() == pytest.approx(one_way["probability"].tolist(), rel=1e-4)


def test_an_attribute_of_ambiguous_notation_has_strings_and_a_warning(model):
    with pytest.warns(QueryWarning, match=r"'height' has strings: .* is ambiguous"):
        rows = model.query("SELECT ?x ?height { ?x <citizen of> <n0> ; <height> ?height }")
    assert set(rows["origin"]) == {"graph", "predicted"}
    assert rows["height"].tolist() == [f"{1.5 + int(person[1:]) / 500:.3f}" for person in rows["x"]]


def test_an_unknown_relation_is_named(model):
    with pytest.warns(QueryWarning, match="Did you mean 'citizen of'"):
        assert model.query("SELECT ?x { <p3> <citizn of> ?x }").empty
