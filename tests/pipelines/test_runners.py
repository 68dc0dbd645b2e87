"""Kedro's runners and slicing options either work or are refused before any node runs."""

import re
import shutil

import pandas as pd
import pytest
from graphs import PROJECT_ROOT, make_planted_facts, read_run_metrics, write_facts
from kedro.framework.project import configure_project
from kedro.framework.session import KedroSession
from kedro.runner import SequentialRunner, ThreadRunner

from factpath import FactpathError

INPUT_FACTS, _ = make_planted_facts()


@pytest.fixture
def run_session(tmp_path):
    """Run a Kedro session into `tmp_path / "out"`. Keyword arguments go to `KedroSession.run`."""
    graph = write_facts(tmp_path / "facts.tsv", INPUT_FACTS)
    (tmp_path / "a.txt").write_text("p1 was born in c1. p2 works at o1.")

    def run_pipelines(pipeline_names, *, with_text=True, **options):
        output_directory = tmp_path / "out"
        params = {"graph": str(graph), "out": str(output_directory), "tracking": {"folder": str(tmp_path)}}
        params["text"] = [str(tmp_path / "a.txt")] if with_text else []
        configure_project("factpath")
        with KedroSession.create(tmp_path, False, "base", params, str(PROJECT_ROOT / "conf")) as session:
            session.run(pipeline_names=pipeline_names, **options)
        return output_directory

    return run_pipelines


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runner": ThreadRunner()}, "--runner ThreadRunner is not supported"),
        ({"only_missing_outputs": True}, "--only-missing-outputs is not supported"),
        ({"from_nodes": ["nyt.link_mentions"]}, r"not on disk: corpus, splits\..*graph\.split_facts"),
        ({"node_names": ["passages.index_passages"]}, r"not on disk: corpus\..*passages\.read_text_corpus"),
        ({"from_inputs": ["sentences"]}, "not on disk: sentences, splits"),
        ({"namespaces": ["nyt"]}, "not on disk: corpus, splits"),
    ],
)
def test_unsupported_options_are_refused_before_any_output(run_session, tmp_path, options, message):
    with pytest.raises(FactpathError, match=message):
        run_session(["nyt", "passages"], **options)
    assert {path.name for path in tmp_path.iterdir()} == {"facts.tsv", "a.txt"}


def test_parallel_runner_is_refused_without_a_traceback(command, project):
    result = command("run", "--runner", "ParallelRunner", "--params", "out=out", program="kedro", cwd=project)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: --runner ParallelRunner is not supported")
    assert len(result.stderr.splitlines()) == 1
    assert not (project / "out").exists()


def test_asynchronous_saving_gives_the_same_outputs(run_session, tmp_path):
    expected = run_session(["nyt", "passages"]).rename(tmp_path / "expected")
    actual = run_session(["nyt", "passages"], runner=SequentialRunner(is_async=True))
    assert {path.name for path in actual.iterdir()} == {path.name for path in expected.iterdir()}
    assert read_run_metrics(actual) == read_run_metrics(expected)
    assert (actual / "nyt10/train.txt").read_text() == (expected / "nyt10/train.txt").read_text()


def test_slices_continue_from_the_outputs_on_disk(run_session):
    output_directory = run_session(["passages"], to_nodes=["passages.read_text_corpus"])
    assert {path.name for path in output_directory.iterdir()} == {".factpath", "corpus"}
    run_session(["passages"], with_text=False, from_nodes=["passages.index_passages"])
    assert "born" in pd.read_parquet(output_directory / "passages/passages")["text"].item()
    run_session(["passages"], to_outputs=["corpus_metrics"])
    assert read_run_metrics(output_directory)["corpus.passages"] == 1


def test_a_slice_cannot_load_the_corpus_that_a_later_run_lacked(run_session):
    run_session(["passages"])
    run_session(["completion"], with_text=False, to_outputs=["corpus"])
    with pytest.raises(FactpathError, match="not on disk: corpus"):
        run_session(["completion"], with_text=False, node_names=["passages.index_passages"])


def test_the_report_is_rebuilt_from_a_stored_run(run_session, tmp_path):
    ignored = shutil.ignore_patterns("mlflow*", "report.html")
    shutil.copytree(PROJECT_ROOT / "tests/stored/format-1-full/run", tmp_path / "out", ignore=ignored)
    with pytest.raises(FactpathError, match="not on disk: duplicates, entailed_facts"):  # format 1 had neither
        run_session(["completion"], from_nodes=["report.write_report"])
    (tmp_path / "out/duplicates.csv").write_text("entity,duplicate,entity_name,duplicate_name,probability,reason\n")
    (tmp_path / "out/entailed.csv").write_text("head,relation,tail,probability,reasons,head_name,tail_name\n")
    output_directory = run_session(["completion"], from_nodes=["report.write_report"])
    report = (output_directory / "report.html").read_text()
    assert "Argentina" in report
    assert f"<b>Input:</b> {tmp_path / 'facts.tsv'}" in report
    assert re.search(r"<b>Date:</b> <time [^>]+>\d{4}-\d\d-\d\d ", report)
    assert re.search(r"<b>Relations predicted:</b> [^<]*borders", report)
    assert (output_directory / "corpus/summary.json").exists()
