"""Runs that are killed, fail or fill the disk, in an output directory that contains a previous run."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from graphs import FAST_PARAMS, get_tracked_runs
from mlflow import MlflowClient

import factpath
from factpath import FactpathError
from factpath.datasets import SpreadsheetDataset
from factpath.training.checkpoints import Checkpoint

# Runs the CLI, and sends itself SIGKILL at the nth audit event whose first argument matches a pattern.
SELF_KILLING_SCRIPT = """
import os, re, signal, sys
target_event = sys.argv.pop(1)
pattern = re.compile(sys.argv.pop(1))
remaining_count = int(sys.argv.pop(1))

def kill_on_event(event, arguments):
    global remaining_count
    if event == target_event and pattern.search(str(arguments[0])):
        remaining_count -= 1
        if not remaining_count:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_on_event)
from factpath.app.cli import main
from factpath.training import loop
loop.CHECKPOINT_INTERVAL_SECONDS = 0
main()
"""
KILL_POINTS = {
    "during MLflow's migrations": ("open", r"db_migrations.versions.", 1),
    "during training": ("os.rename", r"complex_part", 3),
    "after the model is saved": ("open", r"stage.missing_facts\.csv", 2),
}
COMMIT_KILL_POINT = ("os.rename", r"stage.missing_facts\.csv$", 1)


def read_result_files(directory):
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    result_paths = (path for path in paths if not path.parts[0].startswith((".", "mlflow")))
    return {str(path): (directory / path).read_bytes() for path in result_paths}


def assert_same_results(directory, expected_directory):
    actual_files = read_result_files(directory)
    expected_files = read_result_files(expected_directory)
    assert actual_files.keys() == expected_files.keys()
    changed_names = {name for name in actual_files if actual_files[name] != expected_files[name]}
    assert changed_names <= {"report.html"}  # it contains the date


@pytest.fixture(scope="module")
def copy_run(planted_run, tmp_path_factory):
    """A function that returns a new copy of the finished run."""
    ignored = shutil.ignore_patterns("mlflow*", "checkpoints")
    return lambda: shutil.copytree(planted_run, tmp_path_factory.mktemp("crash") / "out", ignore=ignored)


@pytest.fixture(scope="module")
def graph(planted_run):
    return planted_run.parent / "facts.tsv"


def test_a_killed_run_changes_nothing_and_resumes_to_the_uninterrupted_result(
    copy_run, graph, run_in_process, monkeypatch
):
    output_directory = copy_run()
    uninterrupted_directory = run_in_process(graph, copy_run(), "seed=1")
    (output_directory / "notes.txt").write_text("User notes.")
    (uninterrupted_directory / "notes.txt").write_text("User notes.")
    original_files = read_result_files(output_directory)
    assert original_files["model/manifest.json"] != read_result_files(uninterrupted_directory)["model/manifest.json"]

    def run_until_killed(directory, kill_point):
        arguments = [*kill_point, "run", graph, "--out", directory, "--params", f"{FAST_PARAMS},seed=1"]
        result = subprocess.run(
            [sys.executable, "-c", SELF_KILLING_SCRIPT, *map(str, arguments)], capture_output=True, text=True
        )
        assert result.returncode == -signal.SIGKILL, result.stderr
        return result.stderr

    for phase, kill_point in KILL_POINTS.items():
        with monkeypatch.context() as patch:
            if "migrations" in phase:  # they run only if no empty store is cached
                patch.setenv("FACTPATH_CACHE", str(output_directory.with_name("empty_cache")))
            stderr = run_until_killed(output_directory, kill_point)
        assert read_result_files(output_directory) == original_files, phase
    assert "complex_part: resuming after epoch 2" in stderr

    commit_directory = shutil.copytree(
        output_directory,
        output_directory.with_name("interrupted_commit"),
        symlinks=True,
        ignore=shutil.ignore_patterns("stage"),
    )
    assert_same_results(run_in_process(graph, output_directory, "seed=1"), uninterrupted_directory)
    statuses = {(run.data.tags.get("pipeline"), run.info.status) for run in get_tracked_runs(output_directory)[1]}
    assert statuses == {(pipeline, status) for pipeline in ("completion", None) for status in ("KILLED", "FINISHED")}
    assert not list(output_directory.rglob("*.partial"))

    run_until_killed(commit_directory, COMMIT_KILL_POINT)
    factpath.load(commit_directory)
    assert_same_results(commit_directory, uninterrupted_directory)


@pytest.mark.parametrize(
    ("patched_class", "method"), [(SpreadsheetDataset, "save"), (MlflowClient, "log_model_artifacts")]
)
def test_a_full_disk_gives_a_short_error_and_changes_nothing(
    copy_run, graph, run_in_process, monkeypatch, patched_class, method
):
    def raise_disk_full(self, *arguments):
        if patched_class is MlflowClient or "reasons" in arguments[0]:  # both come after the model
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return original_method(self, *arguments)

    output_directory = copy_run()
    original_method = getattr(patched_class, method)
    original_files = read_result_files(output_directory)
    monkeypatch.setattr(patched_class, method, raise_disk_full)
    with pytest.raises(FactpathError, match="The disk is full"):
        run_in_process(graph, output_directory, "embedding.schedule.epochs=1")
    assert read_result_files(output_directory) == original_files
    assert {run.info.status for run in get_tracked_runs(output_directory)[1]} == {"FAILED"}


def test_the_corpus_of_a_failed_run_is_reused(tmp_path, run_in_process, monkeypatch):
    text = tmp_path / "a.txt"
    output_directory = tmp_path / "out"
    text.write_text("One.")
    original_files = read_result_files(run_in_process(tmp_path, output_directory, "", "passages", text=[str(text)]))
    text.write_text("Two.")
    with monkeypatch.context() as patch:
        patch.setattr("factpath.datasets.directories.build_index", lambda *arguments: 1 / 0)
        with pytest.raises(Exception, match="division by zero"):
            run_in_process(tmp_path, output_directory, "", "passages", text=[str(text)])
    assert read_result_files(output_directory) == original_files
    monkeypatch.setattr("factpath.text.readers.corpus.read_documents", None)
    run_in_process(tmp_path, output_directory, "", "passages", text=[str(text)])
    assert pd.read_parquet(output_directory / "passages/passages")["text"].tolist() == ["Two."]


def test_a_process_that_survives_ctrl_c_can_run_again(tmp_path, graph, run_in_process, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifact", lambda *arguments: signal.default_int_handler(signal.SIGINT, None))
        with pytest.raises(KeyboardInterrupt):
            run_in_process(graph, tmp_path, pipeline="graph")
    run_in_process(graph, tmp_path, pipeline="graph")
    assert [run.info.status for run in get_tracked_runs(tmp_path)[1]] == ["FINISHED", "KILLED"]


def test_two_runs_share_a_new_store_concurrently(tmp_path, graph):
    arguments = [sys.executable, "-m", "factpath", "run", graph, "--pipeline", "graph", "--out"]
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    runs = [subprocess.Popen([*arguments, tmp_path / name], env=environment) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    status_by_directory = {run.data.tags["out"]: run.info.status for run in get_tracked_runs(tmp_path)[1]}
    assert status_by_directory == {str(tmp_path / name): "FINISHED" for name in "ab"}


def test_only_a_dead_run_of_a_shared_store_is_closed(tmp_path, graph, run_in_process):
    shared_options = {"pipeline": "graph", "tracking": {"folder": str(tmp_path)}}
    run_in_process(graph, tmp_path / "first", **shared_options)
    client, (first_run,) = get_tracked_runs(tmp_path)
    cases = {"alive": {}, "dead": {"process": f"{os.getpid()} 0"}, "other_host": {"process": "1 0", "host": "another"}}
    run_ids = [
        client.create_run(first_run.info.experiment_id, tags=first_run.data.tags | tags).info.run_id
        for tags in cases.values()
    ]
    run_in_process(graph, tmp_path / "second", **shared_options)
    assert [client.get_run(run).info.status for run in run_ids] == ["RUNNING", "KILLED", "RUNNING"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "[]",
        lambda text: text.replace('"shortlist"', '"shortlisp"'),
        lambda text: text.replace("0.", "1.", 1),
        lambda text: json.dumps(json.loads(text) | {"files": 3}),
        None,
    ],
)
def test_a_damaged_manifest_is_refused(planted_run, tmp_path, damage):
    manifest = shutil.copytree(planted_run / "model", tmp_path / "model") / "manifest.json"
    if damage:
        manifest.write_text(damage(manifest.read_text()))
    else:
        manifest.unlink()
    with pytest.raises(FactpathError, match=r"damaged: .*manifest\.json"):
        factpath.load(tmp_path)


def test_a_worker_without_the_output_directory_writes_no_checkpoint(tmp_path):
    path = tmp_path / "out/.factpath/checkpoints/a.safetensors"
    Checkpoint(path, []).write_state({}, "remote")
    assert not list(tmp_path.iterdir())
    (tmp_path / "out/.factpath").mkdir(parents=True)
    Checkpoint(path, []).write_state({}, "local")
    assert Checkpoint(path, []).read_state() == ({}, "local")
    assert Checkpoint(path, ["changed"]).read_state() is None
