"""`Model.remove_facts`: a removed fact is unknown, not false."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from graphs import PROJECT_ROOT

import factpath
from factpath.graph.attributes.tables import ATTRIBUTE_PREFIX
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.schema.laws import Law
from factpath.model import Model


@pytest.fixture(scope="module")
def stored_model():
    return factpath.load(PROJECT_ROOT / "tests/stored/format-1-full/run/model")


def get_fact_set(model):
    return set(model.graph.decode_facts(model.graph.facts).itertuples(index=False, name=None))


def test_removal_is_exact_and_adding_reverses_it(stored_model, tmp_path):
    facts = sorted(get_fact_set(stored_model))[::40]
    reduced_model = stored_model.remove_facts(facts + facts[:1])
    reduced_model.save(tmp_path / "model")
    assert get_fact_set(factpath.load(tmp_path / "model")) == get_fact_set(stored_model) - set(facts)
    assert reduced_model.changes.removed_facts == len(facts)
    assert np.array_equal(reduced_model.predictor.rejected_facts, stored_model.predictor.rejected_facts)
    scores = reduced_model.score(facts)
    assert (scores["status"] == "new").all()
    assert scores["probability"].between(0, 1, inclusive="neither").all()
    assert (stored_model.score(facts)["status"] == "known").all()
    assert get_fact_set(reduced_model.add_facts(facts)) == get_fact_set(stored_model)


def test_absent_facts_are_skipped_with_a_warning(stored_model):
    with pytest.warns(UserWarning, match=r"Skipped 2 of 2 facts .*\(Atlantis, borders, country:IT\)"):
        model = stored_model.remove_facts([("Atlantis", "borders", "country:IT"), ("country:PE", "borders", "Italy")])
    assert get_fact_set(model) == get_fact_set(stored_model)
    assert stored_model.remove_facts([]).changes.removed_facts == 0


def test_remaining_mirror_entails_the_removed_fact_with_a_warning(stored_model):
    predictor = replace(stored_model.predictor, schema=(Law(relation="borders", law_type="symmetric"),))
    model = Model(predictor, stored_model.fewshot_ranker, stored_model.about, stored_model.question_components)
    facts = get_fact_set(model)
    fact = min(fact for fact in facts if fact[1] == "borders" and fact[::-1] in facts)
    with pytest.warns(UserWarning, match="still follow from a mirror"):
        assert model.remove_facts([fact]).score([fact])["probability"][0] == 1
    assert model.remove_facts([fact, fact[::-1]]).score([fact])["probability"][0] < 1


def test_entity_without_facts_can_still_be_queried(stored_model):
    model = stored_model.remove_facts(stored_model.known("country:PE", top=10_000))
    assert model.known("country:PE").empty
    assert model.predict("country:PE", "borders")["probability"].between(0, 1).all()


def test_edge_attributes_are_removed_with_their_fact(stored_model):
    facts = [("country:PE", "borders", "country:IT"), ("country:AR", "borders", "country:IT")]
    table = pd.DataFrame(facts, columns=FACT_COLUMNS).assign(**{f"{ATTRIBUTE_PREFIX}length": ["10", "20"]})
    model = stored_model.add_facts(table).remove_facts(facts[:1]).add_facts(facts[:1])
    assert model.get_edge_attributes()["text"].tolist() == ["20"]
