import json
from types import SimpleNamespace

import mlflow
import pandas as pd
import pytest
from graphs import get_tracked_runs, make_planted_facts, read_run_metrics
from mlflow.pyfunc import scoring_server

from factpath.pipelines import mlflow_model

INPUT_FACTS, HELD_OUT_FACTS = make_planted_facts()
FACT_COLUMNS = ["head", "relation", "tail"]


@pytest.fixture
def model_uri(planted_run, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{planted_run}/mlflow.db")
    (run,) = [run for run in get_tracked_runs(planted_run)[1] if "pipeline" in run.data.tags]
    return f"runs:/{run.info.run_id}/model"


def test_the_logged_model_scores_facts_and_answers_queries(model_uri, model):
    logged_model = mlflow.pyfunc.load_model(model_uri)
    rows = [
        HELD_OUT_FACTS[0],
        ("p3", "citizen of", None),
        INPUT_FACTS[0],
        (None, "works at", "f1"),
        ("nobody", "works at", "f1"),
    ]
    predictions = logged_model.predict(
        pd.DataFrame(rows, columns=FACT_COLUMNS, index=range(10, 15)), params={"top": 2, "reasons": True}
    )
    assert list(predictions) == logged_model.metadata.get_output_schema().required_input_names()
    assert predictions["query"].tolist() == [0, 1, 1, 2, 3, 3, 4]
    assert predictions["status"].tolist() == ["new", "new", "new", "known", "new", "new", "unknown_head"]
    assert predictions["probability"][0] == pytest.approx(model.score(HELD_OUT_FACTS[:1])["probability"][0])
    expected = model.predict(head="p3", relation="citizen of", top=2)
    assert (
        predictions[1:3][[*FACT_COLUMNS, "reasons"]].to_numpy().tolist()
        == expected[[*FACT_COLUMNS, "reasons"]].to_numpy().tolist()
    )
    with pytest.raises(mlflow.MlflowException, match="relation"):
        logged_model.predict(pd.DataFrame({"head": ["p3"]}))


def test_the_scoring_server_accepts_json_with_nulls(model_uri):
    logged_model = mlflow.pyfunc.load_model(model_uri)
    rows = [
        dict(zip(FACT_COLUMNS, row, strict=True)) for row in [("p3", "citizen of", None), ("007", "works at", "f1")]
    ]
    body = json.dumps({"dataframe_records": rows, "params": {"top": 1}})
    response = scoring_server.invocations(
        body, "application/json", logged_model, logged_model.metadata.get_input_schema()
    )
    predictions = json.loads(response.response)["predictions"]
    assert [(row["head"], row["status"]) for row in predictions] == [("p3", "new"), ("007", "unknown_head")]


def test_a_registered_model_predicts(model_uri):
    version = mlflow.register_model(model_uri, "citizens").version
    predictions = mlflow.pyfunc.load_model(f"models:/citizens/{version}").predict(
        {"head": "p3", "relation": "citizen of"}
    )
    assert tuple(predictions[FACT_COLUMNS].iloc[0]) == HELD_OUT_FACTS[0]


def test_the_logged_model_has_its_test_metrics(planted_run):
    client, runs = get_tracked_runs(planted_run)
    (logged_model,) = client.search_logged_models([runs[0].info.experiment_id])
    actual = {metric.key: metric.value for metric in logged_model.metrics}
    expected = {key: value for key, value in read_run_metrics(planted_run).items() if key.startswith("test.")}
    assert "test.full.mrr" in actual
    assert actual == expected
    assert len(client.get_metric_history(logged_model.source_run_id, "test.full.mrr")) == 1


def test_the_model_is_stored_once_without_pickle_or_code(planted_run):
    artifact_paths = [path for path in (planted_run / "mlflow-artifacts").rglob("*") if path.is_file()]
    assert [path.name for path in artifact_paths].count("manifest.json") == 1
    assert not {".pkl", ".py"} & {path.suffix for path in artifact_paths}
    requirements = next(path for path in artifact_paths if path.name == "requirements.txt").read_text().splitlines()
    assert f"pandas=={pd.__version__}" in requirements
    assert [line.split()[1] for line in requirements if line.startswith("factpath")] == ["@"]


def test_an_installation_from_git_is_pinned_to_its_commit():
    direct_url = {"url": "file:///srv/factpath", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    distribution = SimpleNamespace(read_text=lambda name: json.dumps(direct_url))
    assert mlflow_model._format_requirement(distribution) == "factpath @ git+file:///srv/factpath@abc"
