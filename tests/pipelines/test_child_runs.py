"""Each model and seed of a comparison is an MLflow child run with that model's parameters and duration."""

import pytest
from graphs import get_tracked_runs, make_planted_facts, write_facts


@pytest.fixture(scope="module")
def runs(tmp_path_factory, run_in_process):
    """The runs of one comparison by model and seed. The parent run's model is None."""
    directory = tmp_path_factory.mktemp("child_runs")
    graph = write_facts(directory / "facts.tsv", make_planted_facts()[0])
    parameters = "model=distmult,seeds=2,embeddings.distmult.schedule.epochs=2"
    _, all_runs = get_tracked_runs(run_in_process(graph, directory / "out", parameters, "embeddings"))
    runs_by_key = {(run.data.tags.get("model"), int(run.data.tags["seed"])): run for run in all_runs}
    assert len(runs_by_key) == len(all_runs)
    return runs_by_key


def test_a_child_run_has_only_the_parameters_of_its_model(runs):
    parameters = runs["distmult", 1].data.params
    assert parameters.items() >= {"model": "distmult", "seed": "1"}.items()
    assert parameters["embeddings.distmult.schedule.epochs"] == "2"
    assert not [key for key in parameters if key.startswith(("embeddings.transe", "paths", "seeds"))]
    assert runs["popularity", 0].data.params["model"] == "popularity"
    assert not [key for key in runs["popularity", 0].data.params if "distmult" in key]


def test_the_seeds_of_a_model_divide_the_time_of_its_nodes(runs):
    metrics = runs[None, 0].data.metrics
    expected_seconds = sum(metrics[f"seconds.embeddings.distmult.{name}"] for name in ("train_model", "evaluate_model"))
    durations = [runs["distmult", seed].info.end_time - runs["distmult", seed].info.start_time for seed in (0, 1)]
    assert min(durations) > 0
    assert sum(durations) / 1000 == pytest.approx(expected_seconds, abs=0.01)


def test_a_skipped_node_logs_nothing(runs):
    assert not [key for key in runs[None, 0].data.metrics if "transe" in key]
    assert ("transe", 0) not in runs


def test_every_run_has_the_input_dataset(runs):
    assert {run.inputs.dataset_inputs[0].dataset.name for run in runs.values()} == {"facts.tsv"}
