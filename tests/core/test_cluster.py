import gzip
import itertools
import os
import signal
import socket
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from clusters import DaskTestCluster, serve_directory
from corpora import SAMPLE_DIRECTORY, write_documents
from graphs import DEFAULT_PARAMETERS, get_tracked_runs, make_training_context, read_run_metrics

from factpath import FactpathError
from factpath.app.session import run_pipeline
from factpath.comparison.detector_evaluation import evaluate_detectors
from factpath.comparison.question_splits import BalanceOptions, split_questions
from factpath.comparison.questions import select_detectors, train_adapters
from factpath.core import cluster
from factpath.io.dumps import rdf
from factpath.io.graphs.files import read_graph
from factpath.questions.detectors.adapters import BASELINE_VARIANT, AdapterOptions
from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.user_questions import read_questions
from factpath.store.table_directory import TableDirectory
from factpath.training.checkpoints import compute_code_digest

pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    dask_cluster = DaskTestCluster(tmp_path_factory.mktemp("cluster"))
    yield dask_cluster
    dask_cluster.stop_processes()


@pytest.fixture
def dask_cluster(shared_cluster):
    return shared_cluster.start_workers(2)


@pytest.fixture
def result_spy(monkeypatch):
    """Records the results that workers return. `callbacks[n]` runs once, after the first `n` results."""
    wait_for_result = cluster._Cluster._wait_for_result
    results = []
    callbacks = {}

    def record_result(self, future):
        callbacks.pop(len(results), lambda: None)()
        results.append(wait_for_result(self, future))
        return results[-1]

    monkeypatch.setattr(cluster._Cluster, "_wait_for_result", record_result)
    return SimpleNamespace(results=results, callbacks=callbacks)


def read_metrics_without_timings(run):
    return {key: value for key, value in read_run_metrics(run).items() if "seconds" not in key}


def test_connecting_fails_without_workers_or_without_a_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 1)
    empty_cluster = DaskTestCluster(tmp_path)
    try:
        with (
            pytest.raises(FactpathError, match="no workers"),
            cluster.connect_scheduler(empty_cluster.address, compute_code_digest),
        ):
            pass
    finally:
        empty_cluster.stop_processes()
    with socket.socket() as unconnected_socket:
        unconnected_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unconnected_socket.getsockname()[1]}"
        with (
            pytest.raises(FactpathError, match="No Dask scheduler"),
            cluster.connect_scheduler(address, compute_code_digest),
        ):
            pass


def test_workers_with_a_different_code_version_are_rejected(dask_cluster):
    with (
        pytest.raises(FactpathError, match="runs other code"),
        cluster.connect_scheduler(dask_cluster.address, os.getpid),
    ):
        pass


def test_the_function_is_sent_once_per_worker_and_results_are_ordered(dask_cluster):
    table = np.arange(200) ** 2
    processed_items = []

    def process_item(item):
        processed_items.append(item)
        return table[item], os.getpid(), len(processed_items), cluster.parallel_map(lambda _: os.getpid(), range(2))

    with cluster.connect_scheduler(dask_cluster.address, compute_code_digest):
        values, process_ids, counts, nested_process_ids = zip(
            *cluster.parallel_map(process_item, range(200)), strict=True
        )
    assert list(values) == table.tolist()
    assert set(process_ids) == {worker.pid for worker in dask_cluster.get_running_workers()}
    assert counts.count(1) == 2
    assert list(nested_process_ids) == [[process_id] * 2 for process_id in process_ids]
    assert cluster.parallel_map(lambda _: os.getpid(), range(2)) == [os.getpid()] * 2


def test_parallel_imap_bounds_its_prefetch_and_propagates_user_errors(dask_cluster):
    def process_item(item):
        if item == 20:
            raise FactpathError("Invalid item.")
        return -item

    counter = itertools.count()
    with cluster.connect_scheduler(dask_cluster.address, compute_code_digest):
        results = cluster.parallel_imap(process_item, counter)
        assert list(itertools.islice(results, 10)) == [-item for item in range(10)]
        assert next(counter) <= 10 + 2 * cluster.PREFETCH_PER_THREAD
        with pytest.raises(FactpathError, match="Invalid item"):
            list(results)


def test_a_dump_gives_the_same_subset_locally_on_workers_and_from_remote_files(
    dask_cluster, result_spy, tmp_path, monkeypatch
):
    monkeypatch.setattr(rdf, "BLOCK_BYTES", 5000)
    monkeypatch.setenv("FACTPATH_CACHE", str(tmp_path / "cache"))
    lines = [*(SAMPLE_DIRECTORY / "dump.nt").read_bytes().splitlines(keepends=True), b"junk\n"]
    (tmp_path / "dump.nt").write_bytes(b"".join(lines))
    (tmp_path / "parts").mkdir()
    for part_index in range(3):
        (tmp_path / f"parts/{part_index}.nt.gz").write_bytes(gzip.compress(b"".join(lines[part_index::3])))

    def extract_subset(name, dump, scheduler):
        run_pipeline(
            "freebase", "", {"dump": dump, "out": str(tmp_path / name), "scheduler": scheduler, **common_options}
        )
        tables = [pd.read_parquet(tmp_path / name / "freebase" / table) for table in ("facts", "nodes", "rejects")]
        return [sorted(table.to_numpy().tolist()) for table in tables]

    common_options = {"tracking": {"folder": str(tmp_path)}}
    local_result = extract_subset("local", str(tmp_path / "dump.nt"), None)
    assert all(local_result)
    assert extract_subset("single_file", (tmp_path / "dump.nt").as_uri(), dask_cluster.address) == local_result
    assert len(result_spy.results) > 3
    with serve_directory(tmp_path) as address:
        assert extract_subset("fetched", f"{address}/parts/", dask_cluster.address)[:2] == local_result[:2]
    assert not (tmp_path / "cache/fetched").exists()


def test_text_alignment_is_the_same_on_a_cluster_across_batches(
    dask_cluster, result_spy, run_in_process, tmp_path, monkeypatch
):
    documents = ["Peru borders Chile. France is far. " * (1 + 4 * index) for index in range(30)]
    monkeypatch.setattr(TableDirectory.iter_batches, "__kwdefaults__", {"batch_size": 7})
    sources = {
        "text": [str(write_documents(tmp_path / "a.jsonl", documents))],
        "nodes": [str(SAMPLE_DIRECTORY / "nodes.tsv")],
    }
    sources |= {"tracking": {"folder": str(tmp_path)}}
    local_result, cluster_result = (
        pd.read_parquet(
            run_in_process(SAMPLE_DIRECTORY / "facts.tsv", tmp_path / name, params, "nyt", **sources)
            / "mentions/sentences"
        )
        for name, params in {"local": "", "cluster": f"scheduler={dask_cluster.address}"}.items()
    )
    assert len(result_spy.results) > 1
    pd.testing.assert_frame_equal(local_result, cluster_result)
    assert cluster_result["passage"].nunique() > len(documents)
    assert cluster_result["place"].equals(cluster_result.groupby("document").cumcount().astype("int32"))


@pytest.mark.parametrize(
    ("pipeline", "params"),
    [
        ("pkicla", "model=pkicla"),
        ("tuning", "tuning.trials=2,tuning.pool.dimensions=[8,12],tuning.pool.filters=[4]"),
        ("embeddings", "model=transe,seeds=2,embeddings.transe.schedule.epochs=1"),
    ],
)
def test_tasks_trials_and_seeds_give_the_same_metrics_on_a_cluster(
    dask_cluster, result_spy, planted_run, run_in_process, tmp_path, pipeline, params
):
    graph = planted_run.parent / "facts.tsv"
    relations = ["citizen of", "based in"]
    local_result, cluster_result = (
        run_in_process(
            graph, tmp_path / name, f"paths.schedule.epochs=1,{params},{scheduler_param}", pipeline, relation=relations
        )
        for name, scheduler_param in {"local": "", "cluster": f"scheduler={dask_cluster.address}"}.items()
    )
    assert len(result_spy.results) > 1
    assert read_metrics_without_timings(local_result) == read_metrics_without_timings(cluster_result)
    (parent,) = [run for run in get_tracked_runs(cluster_result)[1] if "pipeline" in run.data.tags]
    assert read_metrics_without_timings(cluster_result).items() <= parent.data.metrics.items()
    assert len(get_tracked_runs(local_result)[1]) == len(get_tracked_runs(cluster_result)[1])
    checkpoint_paths = [
        {path.relative_to(run) for path in run.rglob("*.safetensors")} for run in (local_result, cluster_result)
    ]
    assert checkpoint_paths[0] == checkpoint_paths[1] != set()


def test_question_splits_give_the_same_metrics_on_a_cluster(dask_cluster, result_spy):
    graph = read_graph(SAMPLE_DIRECTORY / "facts.tsv", node_paths=[SAMPLE_DIRECTORY / "nodes.tsv"]).graph
    questions = read_questions([SAMPLE_DIRECTORY / "questions.tsv"], "utf-8", graph)
    pretrained_vectors = PretrainedVectors.from_factorization(questions, 8, 0)
    schedule = {"epochs": 1, "patience": 1, "min_gain": 0}
    options = AdapterOptions(**DEFAULT_PARAMETERS["adapters"] | {"hidden": 8, "schedule": schedule})
    balance = BalanceOptions(draws=2, curve=[50], curve_questions=100)
    selection = select_detectors(BASELINE_VARIANT, None, 0, balance)
    splits = split_questions(questions, selection.seeds, balance, data_fingerprint=0)

    def compute_metrics():
        context = make_training_context()
        detectors = train_adapters(
            BASELINE_VARIANT, selection, splits, context, pretrained_vectors=pretrained_vectors, options=options
        )
        results = evaluate_detectors(BASELINE_VARIANT, detectors, splits)
        return results.figures.query("metric != 'seconds'")

    with cluster.connect_scheduler(dask_cluster.address, compute_code_digest):
        cluster_result = compute_metrics()
    assert len(result_spy.results) == 3
    pd.testing.assert_frame_equal(cluster_result, compute_metrics())


def test_completion_writes_the_same_files_when_a_worker_is_killed(
    dask_cluster, result_spy, planted_run, run_in_process, tmp_path
):
    result_spy.callbacks[3] = lambda: os.kill(dask_cluster.get_running_workers()[0].pid, signal.SIGKILL)
    input_directory = planted_run.parent
    output_directory = run_in_process(
        input_directory / "facts.tsv",
        tmp_path,
        f"scheduler={dask_cluster.address}",
        nodes=[str(input_directory / "nodes.tsv")],
    )
    assert len(result_spy.results) > 6
    assert len(dask_cluster.get_running_workers()) == 1
    for name in ("missing_facts.csv", "metrics.json", "ranks.parquet", "model/manifest.json"):
        assert (output_directory / name).read_bytes() == (planted_run / name).read_bytes(), name


def test_a_task_is_retried_when_its_worker_dies(dask_cluster, tmp_path):
    def process_item(item):
        if item == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return -item

    with cluster.connect_scheduler(dask_cluster.address, compute_code_digest):
        assert cluster.parallel_map(process_item, range(100)) == [-item for item in range(100)]
    assert len(dask_cluster.get_running_workers()) == 1


def test_losing_all_workers_or_the_scheduler_raises_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT_SECONDS", 1)
    dask_cluster = DaskTestCluster(tmp_path).start_workers(1)
    try:
        with cluster.connect_scheduler(dask_cluster.address, compute_code_digest):
            monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 1)
            with pytest.raises(FactpathError, match="no workers"):
                cluster.parallel_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(2))
            dask_cluster.scheduler.terminate()
            dask_cluster.scheduler.wait()
            with pytest.raises(FactpathError, match="scheduler was lost"):
                cluster.parallel_map(abs, range(2))
    finally:
        dask_cluster.stop_processes()
