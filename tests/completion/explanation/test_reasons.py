"""The content of explanations and objections, on the format-1 model of countries and cities."""

import pytest
from graphs import PROJECT_ROOT

import factpath


@pytest.fixture(scope="module")
def stored_model():
    return factpath.load(PROJECT_ROOT / "tests/stored/format-1-full/run/model")


def get_objections(model, *fact):
    return model.explain(*fact, against=True).query("kind == 'against'")


def test_the_shortest_specific_path_is_first(stored_model):
    paths = stored_model.explain("Italy", "uses currency", "Euro")
    assert [relation for _, relation, _ in paths["facts"][0]] == ["borders", "uses currency"]
    assert "against" not in set(paths["kind"])


def test_a_self_loop_is_not_explained_by_itself(stored_model):
    fact = ("country:PE", "borders", "country:PE")
    assert "path" not in set(stored_model.add_facts([fact]).explain(*fact)["kind"])


def test_fewshot_reasons_agree_from_both_ends_and_omit_the_named_edge(stored_model):
    options = {"relation": "has capital", "examples": [("Germany", "Berlin"), ("Italy", "Rome")]}
    [forward] = stored_model.predict(head="Peru", candidates=["Lima"], **options)["reasons"]
    [backward] = stored_model.predict(tail="Lima", candidates=["Peru"], **options)["reasons"]
    assert forward == backward
    assert forward.startswith("Peru <-[in country]- Lima")
    assert "Peru -[has capital]-> Lima" not in forward


def test_rival_values_are_objections_from_both_ends(stored_model):
    cited_facts = get_objections(stored_model, "Peru", "has capital", "Madrid")["facts"].tolist()
    for country in ("Peru", "Spain"):
        capital_fact = stored_model.predict(head=country, relation="has capital", known=True, top=1).iloc[0, :3]
        assert [tuple(capital_fact)] in cited_facts


def test_a_rule_path_to_another_tail_is_an_objection_and_avoids_the_fact(stored_model):
    fact = ("country:PL", "in continent", "continent:SA")
    objections = get_objections(stored_model.add_facts([fact]), *fact)
    [alternative] = objections[objections["text"].str.contains("gives the tail Europe instead: Poland ")].itertuples()
    assert alternative.text.endswith("-> Europe")
    assert fact not in alternative.facts
    assert set(stored_model.score(alternative.facts)["status"]) == {"known"}


def test_an_unusual_type_is_an_objection_that_does_not_count_the_fact(stored_model):
    fact = ("Lima", "in country", "Spanish")
    [text], [text_if_known] = (
        [text for text in get_objections(model, *fact)["text"] if "type" in text]
        for model in (stored_model, stored_model.add_facts([fact]))
    )
    assert text.startswith("Spanish has the type language, which none of")
    assert text_if_known == text


def test_a_well_supported_fact_has_no_objection(stored_model):
    assert get_objections(stored_model, "Lima", "in country", "Peru").empty


def test_a_new_relation_has_no_objection_from_rules(stored_model):
    fact = ("Lima", "twinned with", "Madrid")
    assert get_objections(stored_model.add_facts([fact]), *fact).empty
