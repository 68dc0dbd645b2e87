"""Metrics share a table only if they were measured on the same tasks, episodes or question draws."""

import shutil

import pandas as pd
from graphs import PROJECT_ROOT, make_planted_facts, read_run_metrics, write_facts

from factpath.comparison.results import ComparisonReport, build_metric_rows, collect_result_tables
from factpath.datasets import ResultsDataset

FACTS, _ = make_planted_facts()
SHORT_TRAINING = "paths.schedule.epochs=1,embeddings.transe.schedule.epochs=1,routes.steps=2"


def list_models(directory, protocol):
    means = pd.read_csv(directory / "figures.csv")
    return set(means.loc[means["protocol"] == protocol, "model"]) - {"random", "popularity", "path_counts"}


def test_results_on_other_tasks_are_archived_and_restored(tmp_path, run_in_process):
    graph = write_facts(tmp_path / "facts.tsv", FACTS)
    output_directory = run_in_process(
        graph, tmp_path / "out", f"{SHORT_TRAINING},model=pkicla,tasks.relations=2", "pkicla"
    )
    results = output_directory / "results"
    expected_map = read_run_metrics(output_directory)["pkicla.test.task.map"]

    run_in_process(graph, output_directory, f"{SHORT_TRAINING},model=transe", "embeddings")
    (archive,) = (results / "archive").iterdir()
    page = (results / "results.html").read_text()
    assert list_models(results, "task") == {"transe"}
    assert list_models(archive, "task") == {"pkicla"}
    assert "<th>pkicla</th>" not in page
    assert f'href="archive/{archive.name}/results.html"' in page
    assert "<th>pkicla</th>" in (archive / "results.html").read_text()
    assert not [key for key in read_run_metrics(output_directory) if key.startswith("pkicla.")]

    run_in_process(graph, output_directory, f"{SHORT_TRAINING},model=single_model,tasks.relations=2", "pkicla")
    metrics = read_run_metrics(output_directory)
    assert list_models(results, "task") == {"pkicla", "single_model"}
    assert list_models(results, "full") == {"transe"}
    assert metrics["pkicla.test.task.map"] == expected_map
    assert "transe.test.full.mrr" in metrics
    assert "transe.test.task.map" not in metrics


def test_results_on_other_episodes_are_archived(tmp_path, run_in_process):
    graph = write_facts(tmp_path / "facts.tsv", FACTS)
    for model, fact_count in {"transe": 20, "distmult": 30}.items():
        params = f"model={model},episodes.facts={fact_count},fewshot.embedding.schedule.epochs=1"
        results = run_in_process(graph, tmp_path / "out", params, "fewshot") / "results"
    (archive,) = (results / "archive").iterdir()
    assert list_models(results, "1_shot") == list_models(results, "5_shot") == {"distmult"}
    assert list_models(archive, "1_shot") == list_models(archive, "5_shot") == {"transe"}


def test_stored_results_without_evaluation_sets_lose_no_metric(tmp_path):
    directory = shutil.copytree(PROJECT_ROOT / "tests/stored/format-1-full/run/results", tmp_path / "results")
    shutil.copy(PROJECT_ROOT / "tests/stored/format-1-full/run/metrics.json", tmp_path)
    stored = pd.read_parquet(directory / "figures.parquet")
    dataset = ResultsDataset(str(directory), str(tmp_path / "metrics.json"))
    pd.testing.assert_frame_equal(dataset.load().figures[stored.columns], stored)

    columns = {"data": stored["data"].iloc[0], "model": "new", "seed": 0, "evaluation_set": "0123456789ab"}
    metric_rows = build_metric_rows({"map": 0.5}, "task", "valid", "").assign(**columns)
    dataset.save(ComparisonReport(collect_result_tables([("figures", metric_rows)]), "facts.tsv"))
    (archive,) = (directory / "archive").iterdir()
    assert list_models(directory, "task") == {"new"}
    assert list_models(directory, "full") == list_models(archive, "task") == {"distmult"}
    assert sum(len(pd.read_parquet(path / "figures.parquet")) for path in (directory, archive)) == len(stored) + 1
    assert "distmult.test.task.map" not in read_run_metrics(tmp_path)


def test_results_on_other_question_draws_are_archived(tmp_path, run_in_process):
    params = "model=hr_bilstm,adapters.hidden=8,adapters.schedule.epochs=1,balance.curve=[100]"
    for seed_count in (2, 1):
        run_in_process(
            PROJECT_ROOT / "data/01_raw/sample", tmp_path, f"{params},seeds={seed_count}", "questions", text=[]
        )
    (archive,) = (tmp_path / "results/archive").iterdir()
    assert set(pd.read_parquet(archive / "figures.parquet")["seed"]) == {0, 1}
    assert set(pd.read_parquet(tmp_path / "results/figures.parquet")["seed"]) == {0}
    assert "hr_bilstm.test.detection.micro_all_deviation" not in read_run_metrics(tmp_path)
