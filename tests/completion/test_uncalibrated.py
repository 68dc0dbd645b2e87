"""The planted graph's `height` is literal-valued, so the run holds out none of its facts."""

import numpy as np
import pandas as pd
import pytest
from library_graph import encode_randomly

from factpath.app import query_commands
from factpath.app.service import schemas
from factpath.app.service.endpoints import Endpoints
from factpath.app.service.loaded_run import LoadedRun
from factpath.completion.uncalibrated import UncalibratedWarning
from factpath.model import Model
from factpath.pipelines.mlflow_model import PyfuncModel
from factpath.training import encoders

pytestmark = pytest.mark.filterwarnings("ignore::factpath.completion.uncalibrated.UncalibratedWarning")


def test_predict_keeps_the_order_and_warns(model):
    with pytest.warns(UncalibratedWarning, match="'height'.*--relation"):
        answers = model.predict(head="p3", relation="height", known=True)
    calibrated_model = Model(
        model.predictor, model.fewshot_ranker, model.about | {"relations": ["height"]}, model.question_components
    )
    assert answers["probability"][0] == 1
    assert answers["probability"][1:].isna().all()
    assert answers["tail"].equals(calibrated_model.predict(head="p3", relation="height", known=True)["tail"])


def test_score_gives_a_status_and_keeps_certain_values(model):
    extended_model = model.add_facts(
        pd.DataFrame([{"head": "p3", "relation": "height", "tail": "1.510", "negated": 1}])
    )
    scores = extended_model.score([("p3", "height", tail) for tail in ("1.500", "1.506", "1.510")])
    assert scores["status"].tolist() == ["uncalibrated", "known", "new"]
    np.testing.assert_array_equal(scores["probability"], [np.nan, 1, 0])
    assert "classifier_probability" not in scores


def test_mlflow_model_gives_a_status(model):
    rows = pd.DataFrame({"head": ["p3", "p3"], "relation": ["height", "citizen of"]})
    answers = PyfuncModel(model).predict(rows, {"top": 1})
    assert answers["status"].tolist() == ["uncalibrated", "new"]
    assert answers["probability"].isna().tolist() == [True, False]


def test_ask_predicts_nothing_for_an_uncalibrated_relation(model, monkeypatch):
    monkeypatch.setattr(encoders, "encode_texts", encode_randomly)
    extended_model = model.add_facts([("Zed Newcomer", "works at", "f7")])
    with pytest.warns(UserWarning, match="the height of Zed Newcomer. The graph has no answer"):
        assert extended_model.ask("What is the height of Zed Newcomer?").empty


def test_command_prints_the_reason_and_no_number(planted_run, capsys):
    query_commands.predict(planted_run, "height", head="p3", top=1)
    output = capsys.readouterr()
    assert output.out.split()[:2] == ["Person", "3"]
    assert "no probability" in output.err


def test_service_returns_null_with_a_status(planted_run):
    records = Endpoints(LoadedRun(planted_run)).predict(schemas.PredictRequest(head="p3", relation="height", top=1))
    response = schemas.Prediction(**records[0]).model_dump()
    assert (response["probability"], response["status"]) == (None, "uncalibrated")
