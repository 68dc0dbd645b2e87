import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from graphs import FAST_PARAMS, PROJECT_ROOT, get_tracked_runs, make_planted_facts, read_run_metrics, write_facts

import factpath
from factpath.core.errors import find_user_error
from factpath.store.run_directory import lock_directory

INPUT_FACTS, HELD_OUT_FACTS = make_planted_facts()


def test_every_component_is_evaluated_with_the_baselines(planted_run):
    metrics = read_run_metrics(planted_run)
    by_relation = pd.read_csv(planted_run / "metrics_by_relation.csv")
    assert metrics["test.full.mrr"] > metrics["popularity.test.full.mrr"] > metrics["random.test.full.mrr"]
    assert metrics["test.full.mrr_low"] < metrics["test.full.mrr"] < metrics["test.full.mrr_high"]
    assert metrics["test.full.count"] == 2 * metrics["graph.test_facts"]
    assert metrics["test.full.hits_at_10"] <= metrics["test.shortlist_recall"] <= 1
    citizenship = by_relation[by_relation["relation"] == "citizen of"].set_index("model")["tail.mrr"]
    assert set(citizenship.index) == {"completion", "complex_part", "rules_part", "pkicla_part", "popularity", "random"}
    # A fifth of each step of the planted path is held out, so only about half of the paths are complete.
    assert citizenship["completion"] > 0.6 > citizenship["popularity"]


def test_mlflow_has_the_run_and_a_child_for_each_model(planted_run):
    client, runs = get_tracked_runs(planted_run)
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    children = {run.data.tags["model"]: run for run in runs if run is not parent}
    metrics = read_run_metrics(planted_run)
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert metrics.items() <= parent.data.metrics.items()
    assert parent.data.params["embedding.schedule.epochs"] == "10"
    assert parent.data.tags["input_digest"] == json.loads((planted_run / "graph.json").read_text())["digest"]
    commit = subprocess.run(["git", "rev-parse", "HEAD"], cwd=PROJECT_ROOT, capture_output=True, text=True, check=False)
    assert parent.data.tags.get("mlflow.source.git.commit", "") == commit.stdout.strip()
    assert children["rules_part"].data.metrics["test.full.mrr"] == metrics["rules_part.test.full.mrr"]
    assert children["completion"].data.metrics["test.full.mrr"] == metrics["test.full.mrr"]
    losses = client.get_metric_history(children["complex_part"].info.run_id, "train.loss")
    assert [point.step for point in losses[:3]] == [1, 2, 3]
    assert {"missing_facts.csv", "metrics.json"} <= {file.path for file in client.list_artifacts(parent.info.run_id)}


def test_a_component_has_its_parameters_and_duration(planted_run):
    runs = {run.data.tags.get("model"): run for run in get_tracked_runs(planted_run)[1]}
    assert runs["popularity"].data.params == {"model": "popularity", "seed": "0"}
    assert runs["complex_part"].data.params["embedding.schedule.epochs"] == "10"
    assert "combiner.trees" not in runs["complex_part"].data.params
    assert "combiner.trees" in runs["completion"].data.params
    durations = {name: run.info.end_time - run.info.start_time for name, run in runs.items()}
    assert 0 < durations["rules_part"] < durations["completion"] < durations[None]


def test_the_test_split_does_not_affect_the_trained_model(tmp_path, run_in_process):
    facts = [tuple(fact) for fact in np.random.default_rng(0).permutation(INPUT_FACTS)]
    manifests = []
    for name, test_facts in {
        "first": facts[:60],
        "second": [*facts[60:80], ("a", "aa", "p1"), ("p2", "citizen of", "A")],
    }.items():
        for split, rows in {"train": facts[280:], "valid": facts[80:280], "test": test_facts}.items():
            write_facts(tmp_path / name / f"{split}.tsv", rows)
        run = run_in_process(tmp_path / name, tmp_path / f"{name}-out")
        manifests.append(json.loads((run / "model/manifest.json").read_text()))
    first, second = manifests
    changed_files = {
        name for name in first["files"] | second["files"] if first["files"].get(name) != second["files"].get(name)
    }
    # The delivered model's graph has all facts, and its laws are inferred from that graph after evaluation.
    assert changed_files == {"facts.parquet", "entities.parquet", "relations.parquet", "schema.json"}
    assert first["calibration"] == second["calibration"]
    assert read_run_metrics(run)["test.tail.count"] == len(test_facts)  # unknown labels stay in the count
    assert read_run_metrics(run)["test.unseen_entities.count"] >= 2
    assert len(factpath.load(run).predict(head="a", relation="works at")) == 10


def test_requested_relations_and_false_facts(tmp_path, run_in_process):
    facts = [fact for fact in INPUT_FACTS if fact[1] == "citizen of"]
    false_facts = [(person, relation, f"n{(int(country[1:]) + 3) % 10}") for person, relation, country in facts]
    files = {
        "train": [fact for fact in INPUT_FACTS if fact not in facts[:80]],
        "valid": facts[:40],
        "test": facts[40:80],
        "valid_negatives": [*false_facts[:40], HELD_OUT_FACTS[0]],
        "test_negatives": false_facts[40:80],
    }
    for name, rows in files.items():
        write_facts(tmp_path / "graph" / f"{name}.tsv", rows)
    run = run_in_process(tmp_path / "graph", tmp_path / "out", relation=["citizen of"])
    missing_facts = pd.read_csv(run / "missing_facts.csv")
    model = factpath.load(run)
    assert set(missing_facts["relation"]) == {"citizen of"}
    assert missing_facts["head"].str.startswith("p").all()
    assert missing_facts["tail"].str.startswith("n").all()
    assert HELD_OUT_FACTS[0] not in set(missing_facts[["head", "relation", "tail"]].itertuples(index=False, name=None))
    assert model.score([HELD_OUT_FACTS[0], *false_facts[:80]])["probability"].eq(0).all()
    assert HELD_OUT_FACTS[0][2] not in set(model.predict(*HELD_OUT_FACTS[0][:2], top=50)["tail"])
    assert read_run_metrics(run)["test.negatives.accuracy"] > 0.9
    assert (model.score(HELD_OUT_FACTS[1:])["classifier_probability"] > 0.5).all()
    assert (model.score(false_facts[80:])["classifier_probability"] < 0.5).mean() > 0.95
    assert "false" in model.about["classifier_population"]
    scores = model.score(missing_facts[["head", "relation", "tail"]])
    assert scores["probability"].tolist() == pytest.approx(missing_facts["probability"].tolist(), abs=1e-3)
    other_relation = model.score([("p3", "works at", "c1")]).iloc[0]
    assert other_relation["status"] == "uncalibrated"
    assert other_relation[["probability", "classifier_probability"]].isna().all()


@pytest.mark.parametrize("facts", [[("a", "r", "a")], [("a", "r", "b"), ("b", "r", "c"), ("=1+1", "s", "a")]])
def test_a_tiny_graph_trains_and_reports_missing_metrics(tmp_path, run_in_process, capsys, facts):
    run = run_in_process(write_facts(tmp_path / "tiny.tsv", facts), tmp_path / "out")
    assert "could not be measured" in capsys.readouterr().out
    assert "test.full.mrr" not in read_run_metrics(run)
    assert factpath.load(run).predict(head="a", relation="r", known=True)["probability"].between(0, 1).all()


def test_a_failed_run_is_marked_and_leaves_the_directory_usable(tmp_path, run_in_process):
    graph = write_facts(tmp_path / "graph.tsv", [("a", "r", "b"), ("b", "r")])
    with pytest.raises(Exception, match="line 2"):
        run_in_process(graph, tmp_path / "out")
    run_in_process(write_facts(graph, INPUT_FACTS), tmp_path / "out", pipeline="graph")
    assert [run.info.status for run in get_tracked_runs(tmp_path / "out")[1]] == ["FINISHED", "FAILED"]


def test_an_unrelated_or_locked_directory_is_refused(tmp_path, run_in_process):
    graph = write_facts(tmp_path / "graph.tsv", INPUT_FACTS)
    with pytest.raises(factpath.FactpathError, match="did not make"):
        run_in_process(graph, tmp_path)
    assert list(tmp_path.iterdir()) == [graph]
    with lock_directory(tmp_path / "out"), pytest.raises(factpath.FactpathError, match="Another run"):
        run_in_process(graph, tmp_path / "out")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("embedding.dimension=8", "embedding.dimension: no such setting"),
        ("sed=1", "sed: no such"),
        ("split.share=2", "split.share"),
        ("fast", "KEY=VALUE"),
    ],
)
def test_invalid_parameters_are_refused(tmp_path, run_in_process, params, message):
    with pytest.raises(Exception, match=message) as failure:
        run_in_process(tmp_path / "graph.tsv", tmp_path / "out", params)
    assert find_user_error(failure.value)


def test_kedro_run_finds_the_facts_left_out_of_the_sample(command, project):
    result = command("run", "--params", FAST_PARAMS, program="kedro", cwd=project)
    assert result.returncode == 0, result.stderr
    assert "-[" in result.stdout
    assert all(re.match(r"\d\d:\d\d:\d\d ", line) for line in result.stderr.splitlines()), result.stderr  # no warnings
    assert str(project / "data/08_reporting/latest") in result.stdout
    assert result.stdout.splitlines()[-1].endswith("/#/experiments/1/runs?workflowType=machine_learning")
    top_facts = pd.read_csv(project / "data/08_reporting/latest/missing_facts.csv", keep_default_na=False)[:100]
    assert len(top_facts.merge(pd.read_csv(project / "data/01_raw/sample/left_out.tsv", sep="\t"))) >= 85


def test_kedro_run_splits_a_users_file_reproducibly(command, project, planted_run):
    write_facts(project / "custom.tsv", INPUT_FACTS[::-1])
    result = command(
        "run", "--pipeline", "graph", "--params", "graph=custom.tsv,out=custom", program="kedro", cwd=project
    )
    assert result.returncode == 0, result.stderr
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(run / "splits.parquet") for run in (project / "custom", planted_run))
    )
    result = command("run", "--params", "graph=absent.tsv,out=custom", program="kedro", cwd=project)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1] == f"Error: {project / 'absent.tsv'} does not exist."


def test_kedro_viz_orders_the_layers(command, project):
    result = command("viz", "build", program="kedro", cwd=project)
    assert result.returncode == 0, result.stderr
    assert json.loads((project / "build/api/pipelines/all").read_text())["layers"] == [
        "raw",
        "intermediate",
        "model_input",
        "models",
        "model_output",
        "reporting",
    ]
