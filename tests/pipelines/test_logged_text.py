"""Passage text reaches a tracking store only with `tracking.log_text`."""

import json
import re

import edge_cases
import mlflow
import pandas as pd
import pytest
import yaml
from graphs import DEFAULT_PARAMETERS, PROJECT_ROOT, get_tracked_runs

import factpath
from factpath.pipelines.parameters import Parameters, check_parameters
from factpath.pipelines.tracking import TrackedRun
from factpath.report.passage_removal import remove_passages
from factpath.report.spreadsheets import encode_csv, read_escaped_csv

STORED_RUN = PROJECT_ROOT / "tests/stored/format-1-full/run"
PHRASE = "后来去了"


def read_text(path):
    return pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text(errors="replace")


def read_report_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text())[1])


def test_no_file_of_the_store_has_passage_text(edge_case_run):
    assert PHRASE in read_text(edge_case_run / "missing_facts.csv")
    assert PHRASE in read_text(edge_case_run / "report.html")
    files = [
        edge_case_run / "mlflow.db",
        *(path for path in edge_case_run.glob("mlflow-artifacts/**") if path.is_file()),
    ]
    assert {"missing_facts.csv", "report.html", "text.safetensors"} <= {path.name for path in files}
    assert [path.name for path in files if PHRASE in read_text(path)] == []


def test_logged_results_lose_only_their_citations(edge_case_run):
    (logged_report,) = edge_case_run.glob("mlflow-artifacts/*/artifacts/report.html")
    expected_rows = read_report_data(edge_case_run / "report.html")["missing"]
    for row in expected_rows:
        row["reasons"] = [reason for reason in row["reasons"] if reason["kind"] != "passage"]
    assert read_report_data(logged_report)["missing"] == expected_rows
    assert edge_cases.SCRIPT_LABEL not in logged_report.read_text()
    expected_facts = read_escaped_csv(edge_case_run / "missing_facts.csv")
    expected_facts["reasons"] = expected_facts["reasons"].str.replace(r" \| “.*", "", regex=True)
    assert logged_report.with_name("missing_facts.csv").read_bytes() == encode_csv(expected_facts)


def test_the_logged_model_has_the_same_probabilities_and_no_text(edge_case_run, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{edge_case_run}/mlflow.db")
    (run,) = [run for run in get_tracked_runs(edge_case_run)[1] if "pipeline" in run.data.tags]
    logged_model = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model").get_raw_model()
    logged_model.save(tmp_path / "model")
    expected = factpath.load(edge_case_run).predict(*edge_cases.NAMED_FACT[:2])
    assert PHRASE in expected["reasons"].sum()
    for model in (logged_model, factpath.load(tmp_path / "model")):
        predictions = model.predict(*edge_cases.NAMED_FACT[:2])
        pd.testing.assert_frame_equal(predictions.drop(columns="reasons"), expected.drop(columns="reasons"))
        assert PHRASE not in predictions["reasons"].sum()
        assert "passage" not in set(model.explain(*edge_cases.NAMED_FACT)["kind"])
        with pytest.raises(factpath.FactpathError, match=r"tracking\.log_text"):
            model.search(PHRASE)


def test_the_joint_pipeline_loses_its_sentences_and_vocabulary(tmp_path):
    (tmp_path / "scratch").mkdir()
    facts = pd.DataFrame({"head": ["007"], "sentence": [PHRASE], "document": ["news"]})
    (tmp_path / "extracted_facts.csv").write_bytes(encode_csv(facts))
    vectors = pd.DataFrame({"kind": ["entity", "word"], "id": ["007", PHRASE], "vector": [[1.0], [2.0]]})
    vectors.to_parquet(tmp_path / "joint_vectors.parquet")
    for name in ("extracted_facts.csv", "joint_vectors.parquet"):
        content = read_text(remove_passages(tmp_path / name, tmp_path / "scratch"))
        assert "007" in content
        assert PHRASE not in content


def test_log_text_logs_the_files_unchanged(tmp_path):
    defaults = DEFAULT_PARAMETERS | yaml.safe_load((PROJECT_ROOT / "conf/base/parameters.yml").read_text())
    keys = {field.alias or name for name, field in Parameters.model_fields.items()}
    defaults = {key: value for key, value in defaults.items() if key in keys}
    tracking = defaults["tracking"] | {"log_text": True}
    overrides = {"graph": "facts.tsv", "out": "out", "text": None, "benchmark": None, "benchmark_pipelines": None}
    run = TrackedRun(check_parameters(defaults | overrides | {"tracking": tracking}), ["completion"], tmp_path)
    run.log_artifact(STORED_RUN / "report.html")
    run.log_model(STORED_RUN / "model")
    for name in ("report.html", "model/text_passages.parquet", "model/manifest.json"):
        (logged_file,) = tmp_path.glob(f"mlflow-artifacts/**/{name}")
        assert logged_file.read_bytes() == (STORED_RUN / name).read_bytes()
