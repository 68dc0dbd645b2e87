"""Tracking stores that were moved, or that cannot be used."""

import gzip
import json
import shutil
import socket
import threading
import time
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mlflow
import pandas as pd
import pytest
from graphs import PROJECT_ROOT, get_tracked_runs, make_planted_facts, write_facts
from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from stored_answers import restore_classifier_column

from factpath import FactpathError
from factpath.app.session import run_pipeline
from factpath.pipelines.mlflow_relocation import update_artifact_uris

FIXTURE = PROJECT_ROOT / "tests/stored/format-1-full"
EXPECTED = json.loads((FIXTURE / "expected.json").read_bytes())["mlflow"]
PASSWORD = "s3cr3t"


@pytest.fixture
def run_graph_pipeline(tmp_path):
    graph = write_facts(tmp_path / "facts.tsv", make_planted_facts()[0])

    def run_graph(output_directory, **tracking):
        run_pipeline("graph", "", {"graph": str(graph), "out": str(output_directory), "tracking": tracking})
        return output_directory

    return run_graph


@pytest.fixture
def stored_run(tmp_path, monkeypatch):
    """A copy of the format-1 run, whose store records a directory that does not exist."""
    directory = shutil.copytree(FIXTURE / "run", tmp_path / "renamed 结果")
    (directory / "mlflow.db").write_bytes(gzip.decompress((directory / "mlflow.db.gz").read_bytes()))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{directory}/mlflow.db")
    return directory


@contextmanager
def serve_status(status_code):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status_code)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://ann:{PASSWORD}@127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def assert_stored_predictions(model_uri):
    queries = pd.DataFrame(EXPECTED["input"], columns=["head", "relation", "tail"])
    predictions = mlflow.pyfunc.load_model(model_uri).predict(queries, params=EXPECTED["params"])
    predictions = restore_classifier_column(predictions).drop(columns="reasons")  # test_stored.py checks those
    expected = pd.DataFrame(EXPECTED["rows"]).drop(columns="reasons")
    pd.testing.assert_frame_equal(predictions, expected, check_dtype=False, rtol=1e-4)


def assert_refused(run_graph_pipeline, output_directory, expected_message, **tracking):
    start_time = time.monotonic()
    with pytest.raises(FactpathError, match=expected_message) as failure:
        run_graph_pipeline(output_directory, **tracking)
    assert time.monotonic() - start_time < 30
    assert PASSWORD not in "".join(traceback.format_exception(failure.value))
    assert not list(output_directory.rglob("graph.json"))


def test_a_moved_format_1_store_serves_its_model_and_artifacts(stored_run):
    run_id = EXPECTED["run_id"]
    assert_stored_predictions(f"runs:/{run_id}/model")
    # As MLflow's UI does.
    repository = get_artifact_repository(mlflow.get_run(run_id).info.artifact_uri)
    assert "report.html" in [artifact.path for artifact in repository.list_artifacts()]


def test_a_registered_model_survives_a_move(stored_run, tmp_path, monkeypatch):
    mlflow.register_model(f"runs:/{EXPECTED['run_id']}/model", "countries")
    moved = stored_run.rename(tmp_path / "moved")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{moved}/mlflow.db")
    assert_stored_predictions("models:/countries/1")


def test_the_uris_of_a_format_1_store_are_updated(stored_run):
    update_artifact_uris(stored_run / "mlflow.db", "factpath")
    client, runs = get_tracked_runs(stored_run)
    (model,) = client.search_logged_models([runs[0].info.experiment_id])
    uris = [model.artifact_location, *(run.info.artifact_uri for run in runs)]
    assert all(uri.startswith(f"{stored_run.as_uri()}/mlflow-artifacts/") for uri in uris)
    assert_stored_predictions(f"runs:/{EXPECTED['run_id']}/model")


@pytest.mark.parametrize("has_artifacts", [True, False])
@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_later_run_writes_into_the_new_directory(run_graph_pipeline, tmp_path, relocate, has_artifacts):
    original = run_graph_pipeline(tmp_path / "original")
    if not has_artifacts:
        shutil.rmtree(original / "mlflow-artifacts")
    relocate(original, tmp_path / "new")
    original_files = set(original.rglob("*"))
    run_graph_pipeline(tmp_path / "new")
    assert set(original.rglob("*")) == original_files
    assert len(list((tmp_path / "new/mlflow-artifacts").rglob("graph.json"))) == 1 + has_artifacts


def test_an_artifact_location_that_the_user_chose_is_kept(run_graph_pipeline, tmp_path):
    client, _ = get_tracked_runs(run_graph_pipeline(tmp_path / "out"))
    (tmp_path / "disk").mkdir()
    client.create_experiment("custom", (tmp_path / "disk/mlflow-artifacts").as_uri())
    for _ in range(2):
        run_graph_pipeline(tmp_path / "out", experiment="custom")
    assert len(list((tmp_path / "disk").rglob("graph.json"))) == 2


@pytest.mark.parametrize(
    ("status_code", "expected_message"),
    [(401, "401.*MLFLOW_TRACKING_TOKEN"), (403, "403.*access"), (404, "404.*tracking.uri"), (503, "503.*tracking.uri")],
)
def test_an_http_error_is_explained(run_graph_pipeline, tmp_path, status_code, expected_message):
    with serve_status(status_code) as uri:
        assert_refused(run_graph_pipeline, tmp_path / "out", expected_message, uri=uri)


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_unreachable_server_is_explained(run_graph_pipeline, tmp_path, monkeypatch, is_listening):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if is_listening:
            listener.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:{PASSWORD}@127.0.0.1:{listener.getsockname()[1]}")
        assert_refused(run_graph_pipeline, tmp_path / "out", "unreachable.*MLFLOW_TRACKING_URI")


def test_an_unknown_scheme_and_a_corrupt_database_are_explained(run_graph_pipeline, tmp_path):
    assert_refused(run_graph_pipeline, tmp_path / "out", "nonesuch://store", uri=f"nonesuch://ann:{PASSWORD}@store")
    (tmp_path / "out/mlflow.db").write_text("not a database " * 100)
    assert_refused(run_graph_pipeline, tmp_path / "out", "mlflow.db cannot be used.*not a database")


def test_a_deleted_experiment_is_explained(run_graph_pipeline, tmp_path):
    client, (run,) = get_tracked_runs(run_graph_pipeline(tmp_path / "first"))
    client.delete_experiment(run.info.experiment_id)
    expected_message = f"experiments restore --experiment-id {run.info.experiment_id}"
    assert_refused(run_graph_pipeline, tmp_path / "out", expected_message, folder=str(tmp_path / "first"))


@pytest.mark.filterwarnings("ignore:codecs.open:DeprecationWarning")
def test_a_file_store_is_refused_until_it_is_allowed(run_graph_pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_ALLOW_FILE_STORE", raising=False)
    assert_refused(run_graph_pipeline, tmp_path / "out", "MLFLOW_ALLOW_FILE_STORE=true", uri="./mlruns")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    run_graph_pipeline(tmp_path / "out", uri="./mlruns")
    (run,) = MlflowClient("./mlruns").search_runs(
        [MlflowClient("./mlruns").get_experiment_by_name("factpath").experiment_id]
    )
    assert run.info.status == "FINISHED"
