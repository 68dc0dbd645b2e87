"""A rerun removes the optional outputs of its pipeline for which it has no input."""

import json
import shutil
from pathlib import Path

import pytest
from graphs import PROJECT_ROOT, read_run_metrics, write_facts

import factpath
from factpath.datasets import MetricsDataset, OptionalDataset
from factpath.datasets.absent import ABSENT
from factpath.store import run_directory

TEXT_OUTPUTS = {"corpus", "mentions", "passages"}


@pytest.fixture
def output_directory(tmp_path):
    """A copy of a finished run with text."""
    ignored = shutil.ignore_patterns("mlflow*", "verdicts*")
    return shutil.copytree(PROJECT_ROOT / "tests/stored/format-1-full/run", tmp_path / "out", ignore=ignored)


@pytest.fixture
def graph(tmp_path):
    return write_facts(tmp_path / "facts.tsv", [("a", "r", "b"), ("b", "r", "c"), ("c", "s", "a")])


def list_names(directory):
    return {path.name for path in directory.iterdir()}


def test_a_rerun_without_text_removes_the_text_outputs(output_directory, graph, run_in_process):
    assert len(factpath.load(output_directory).search("Argentina"))
    run_in_process(graph, output_directory)
    assert not TEXT_OUTPUTS & list_names(output_directory)
    assert not [key for key in read_run_metrics(output_directory) if key.startswith("corpus.")]
    assert {"results", "embeddings", "pairs.parquet"} <= list_names(output_directory)
    assert not list(output_directory.glob(".*.previous"))
    with pytest.raises(factpath.FactpathError, match="text"):
        factpath.load(output_directory).search("Argentina")


def test_another_pipeline_keeps_the_text_outputs(output_directory, graph, run_in_process):
    run_in_process(graph, output_directory, pipeline="graph")
    assert list_names(output_directory) >= TEXT_OUTPUTS


def test_a_failed_rerun_removes_nothing(output_directory, graph, run_in_process, monkeypatch):
    expected = read_run_metrics(output_directory)
    monkeypatch.setattr("factpath.pipelines.report.nodes.render_run_page", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_in_process(graph, output_directory)
    assert list_names(output_directory) >= TEXT_OUTPUTS
    assert (output_directory / "passages/index.json").exists()
    assert read_run_metrics(output_directory) == expected


def test_inputs_and_user_directories_are_kept(output_directory, graph, run_in_process):
    graph_in_corpus = shutil.copy(graph, output_directory / "corpus")
    (output_directory / "mentions/summary.json").rename(output_directory / "mentions/notes.txt")
    with pytest.raises(factpath.FactpathError, match="overwrite the input"):
        run_in_process(graph_in_corpus, output_directory)
    assert Path(graph_in_corpus).exists()
    run_in_process(graph, output_directory)
    assert TEXT_OUTPUTS & list_names(output_directory) == {"mentions"}


def test_a_reader_completes_an_interrupted_removal(output_directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(run_directory, "_finish_commit", lambda directory: None)
        run_directory.commit_outputs(output_directory, [], removals=[Path("passages")])
    assert "passages" in list_names(output_directory)
    factpath.load(output_directory)
    assert "passages" not in list_names(output_directory)


def test_removals_stay_inside_the_output_directory(output_directory, graph):
    (output_directory / "link").symlink_to(graph.parent)
    run_directory.commit_outputs(
        output_directory, [], removals=[graph, Path("..", graph.name), Path("link", graph.name)]
    )
    assert graph.exists()


def test_absence_is_read_from_disk(tmp_path):
    config = {"type": "json.JSONDataset", "filepath": str(tmp_path / "a.json")}
    OptionalDataset(config).save({"a": 1})
    assert OptionalDataset(config).load() == {"a": 1}
    OptionalDataset(config).save(ABSENT)
    assert OptionalDataset(config).load() is ABSENT


def test_new_splits_keep_the_row_counts_and_drop_the_metrics(tmp_path):
    path = tmp_path / "metrics.json"
    path.write_text(json.dumps({"splits.fingerprint": 1, "corpus.passages": 3, "transe.test.full.mrr": 0.5}))
    MetricsDataset(str(path)).save({"splits.fingerprint": 2})
    assert read_run_metrics(tmp_path) == {"splits.fingerprint": 2, "corpus.passages": 3}


def test_prefixed_keys_accumulate_only_under_one_fingerprint(tmp_path):
    dataset = MetricsDataset(str(tmp_path / "metrics.json"), prefixes=["a.", "b."], fingerprint="bags.fingerprint")
    dataset.save({"bags.fingerprint": 1, "a.test.map": 0.1})
    dataset.save({"bags.fingerprint": 1, "b.test.map": 0.2})
    assert dataset.load().keys() == {"bags.fingerprint", "a.test.map", "b.test.map"}
    dataset.save({"bags.fingerprint": 2, "b.test.map": 0.3})
    assert dataset.load() == {"bags.fingerprint": 2, "b.test.map": 0.3}
