"""The comparison pipelines, through real Kedro sessions."""

import gzip
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
import yaml
from graphs import FAST_PARAMS, PROJECT_ROOT, get_tracked_runs, make_planted_facts, read_run_metrics, write_facts

import factpath
from factpath import FactpathError
from factpath.comparison import data as experiment
from factpath.comparison import embeddings, fewshot, paths, questions, walkers
from factpath.core.errors import find_user_error
from factpath.datasets import BenchmarkDataset
from factpath.graph.splits import TEST, TRAIN, VALID, SplitOptions
from factpath.graph.tasks import build_benchmark_tasks
from factpath.io.graphs.benchmarks import read_deeppath, read_fc17
from factpath.io.graphs.files import split_graph
from factpath.pipeline_registry import register_pipelines
from factpath.pipelines.config import PresetConfigLoader
from factpath.pipelines.parameters import check_parameters

FACTS, HELD_OUT_FACTS = make_planted_facts()
SHORT_TRAINING = "paths.schedule.epochs=4,embeddings.transe.schedule.epochs=2,embeddings.own.schedule.epochs=2"
MARKUP_LABEL = "<b>$x_</b>=1"


CUSTOM_MODELS_SOURCE = """
from factpath.embeddings.base import EmbeddingModel
from factpath.fewshot.matchers import GMatching
from factpath.walkers.deeppath import DeepPath


class Shift(EmbeddingModel):
    def query(self, head_vectors, relations):
        return head_vectors + self.relations[relations]


class Scale(EmbeddingModel):
    def query(self, head_vectors, relations):
        return head_vectors * self.relations[relations]


class OwnWalker(DeepPath):
    pass


class OwnMatcher(GMatching):
    pass
"""


@pytest.fixture
def graph_path(tmp_path):
    facts = [(head, MARKUP_LABEL if relation == "works at" else relation, tail) for head, relation, tail in FACTS]
    return write_facts(tmp_path / "graph.tsv", facts)


@pytest.fixture
def custom_models_module(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(CUSTOM_MODELS_SOURCE)
    monkeypatch.chdir(tmp_path)


def test_every_model_has_train_and_evaluate_nodes_with_edges_to_its_dependencies():
    nodes = {node.name: node for node in register_pipelines()["all"].nodes}
    families = (embeddings.FAMILY, paths.FAMILY, paths.ABLATION_FAMILY, walkers.FAMILY, fewshot.FAMILY)
    namespaces = [f"{family.name}.{name}" for family in families for name in [*family.baselines, *family.models]]
    namespaces += ["tuning.pkicla", *(f"questions.{name}" for name in questions.MODEL_NAMES)]
    for namespace in namespaces:
        evaluate_node = nodes[f"{namespace}.evaluate_model"]
        report_node = nodes[f"{namespace.split('.')[0]}.report_results"]
        assert set(nodes[f"{namespace}.train_model"].outputs) <= set(evaluate_node.inputs)
        assert set(evaluate_node.outputs) <= set(report_node.inputs)
    dependencies = {
        "embeddings.ggat": "embeddings.transe",
        "walkers.deeppath": "walkers.transe",
        "walkers.gmh": "walkers.conve",
        "questions.basic_adapter": "questions.hr_bilstm",
    }
    for namespace, dependency in dependencies.items():
        assert f"{dependency}.trained_models" in nodes[f"{namespace}.train_model"].inputs


def test_runs_merge_into_one_page_with_a_child_run_for_each_model_and_seed(graph_path, tmp_path, run_in_process):
    output_directory = run_in_process(graph_path, tmp_path / "out", f"{SHORT_TRAINING},model=pkicla,seeds=2", "pkicla")
    run_in_process(graph_path, output_directory, f"{SHORT_TRAINING},model=transe", "embeddings")
    metrics = read_run_metrics(output_directory)
    metric_rows = pd.read_parquet(output_directory / "results/figures.parquet")
    map_rows = metric_rows.query("model == 'pkicla' and part == 'test' and metric == 'map' and relation == ''")
    map_by_seed = map_rows.set_index("seed")["value"]
    assert metrics["pkicla.test.task.map"] == pytest.approx(map_by_seed.mean())
    assert metrics["pkicla.test.task.map_deviation"] == pytest.approx(map_by_seed.std())
    assert metrics["pkicla.test.task.map"] > metrics["popularity.test.task.map"]
    ranks = pd.read_parquet(output_directory / "results/ranks.parquet").query(
        "model == 'transe' and protocol == 'full'"
    )
    assert (1 / ranks["rank"]).mean() == pytest.approx(metrics["transe.test.full.mrr"])

    positive_pairs = pd.read_parquet(output_directory / "pairs.parquet").query("truth")
    pairs = positive_pairs.merge(pd.read_parquet(output_directory / "splits.parquet"), on=["head", "relation", "tail"])
    assert len(pairs) > 100
    assert pairs["split_x"].tolist() == pairs["split_y"].tolist()
    vectors = pd.read_parquet(output_directory / "embeddings/transe.parquet").set_index(["kind", "id"])["vector"]
    assert len(vectors["relation", "citizen of"]) == 128
    predictor = factpath.load(output_directory, model="transe")
    assert np.array_equal(predictor.get_embeddings().loc["p5"], vectors["entity", "p5"])
    assert len(predictor.predict("p5", "citizen of", top=3)) == 3
    with pytest.raises(FactpathError, match="only embedding models"):
        factpath.load(output_directory)

    page = (output_directory / "results/results.html").read_text()
    escaped_label = "&lt;b&gt;$x_&lt;/b&gt;=1"
    assert all(text in page for text in ("<th>pkicla</th>", "<th>transe</th>", "Full ranking", "±", "F1", "image/svg"))
    assert all(text in page for text in ("Results on graph.tsv", str(date.today().year), "citizen of", escaped_label))
    assert escaped_label in (output_directory / "results/map_by_relation.svg").read_text()

    summary = pd.read_parquet(output_directory / "summaries/pkicla.parquet").set_index(["split", "model"])
    assert summary.loc[("test", "pkicla"), "map"] == pytest.approx(map_by_seed.mean(), abs=1e-4)
    assert json.loads((output_directory / "summaries/embeddings.json").read_text()).items() <= metrics.items()
    assert (output_directory / "charts/pkicla.png").read_bytes().startswith(b"\x89PNG")

    client, runs = get_tracked_runs(output_directory)
    child_runs = {int(run.data.tags["seed"]): run for run in runs if run.data.tags.get("model") == "pkicla"}
    assert {seed: run.data.metrics["test.task.map"] for seed, run in child_runs.items()} == map_by_seed.to_dict()
    artifacts = client.list_artifacts(child_runs[0].data.tags["mlflow.parentRunId"], "results")
    assert "results/results.html" in {artifact.path for artifact in artifacts}

    run_in_process(write_facts(graph_path, FACTS[5:]), output_directory, f"{SHORT_TRAINING},model=transe", "embeddings")
    assert "pkicla.test.task.map" not in read_run_metrics(output_directory)  # it was measured on another graph
    assert "<th>pkicla</th>" not in (output_directory / "results/results.html").read_text()


def test_vectors_are_removed_only_by_a_comparison_on_another_graph(graph_path, tmp_path, run_in_process):
    params = f"{SHORT_TRAINING},paths.schedule.epochs=1,embeddings.distmult.schedule.epochs=1,tasks.relations=1"
    vector_directory = tmp_path / "out/embeddings"

    def list_vector_files(model_name, pipeline):
        run_in_process(graph_path, tmp_path / "out", f"{params},model={model_name}", pipeline)
        return {path.stem for path in vector_directory.iterdir()}

    assert list_vector_files("transe", "embeddings") == {"transe"}
    pd.DataFrame({"id": ["a"]}).to_parquet(vector_directory / "user.parquet")
    assert list_vector_files("distmult", "embeddings") == {"transe", "distmult", "user"}
    write_facts(graph_path, FACTS[5:])
    assert list_vector_files("transe", "embeddings") == {"transe", "user"}
    write_facts(graph_path, FACTS[10:])
    assert list_vector_files("pkicla", "pkicla") == {"user"}


def test_finished_tasks_are_not_retrained_until_a_parameter_changes(graph_path, tmp_path, run_in_process, monkeypatch):
    train_path_model = paths.train_path_model
    events = []

    def train_or_interrupt(name, model_class, tasks, *arguments, **options):
        if tasks[0].label == "citizen of" and "interruption" not in events:
            events.append("interruption")
            raise RuntimeError("interrupted")
        events.append(tasks[0].label)
        return train_path_model(name, model_class, tasks, *arguments, **options)

    monkeypatch.setattr(paths, "train_path_model", train_or_interrupt)
    monkeypatch.setattr("factpath.core.parallel.get_thread_count", lambda: 1)
    relations = [MARKUP_LABEL, "citizen of"]
    params = f"{SHORT_TRAINING},model=pkicla"
    with pytest.raises(RuntimeError, match="interrupted"):
        run_in_process(graph_path, tmp_path / "out", params, "pkicla", relation=relations)
    monkeypatch.delattr(experiment, "find_metapaths")  # the metapaths must come from their checkpoints
    for override in ("", "", ",paths.l2=0.1"):
        run_in_process(graph_path, tmp_path / "out", params + override, "pkicla", relation=relations)
    assert events == [MARKUP_LABEL, "interruption", "citizen of", MARKUP_LABEL, "citizen of"]


def test_each_trial_is_a_child_run_and_only_the_best_is_tested(graph_path, tmp_path, run_in_process):
    params = "paths.schedule.epochs=1,tuning.trials=3,tuning.pool.dimensions=[8,12]"
    _, runs = get_tracked_runs(run_in_process(graph_path, tmp_path / "out", params, "tuning", relation=["citizen of"]))
    trials = {run.data.tags["model"]: run.data for run in runs if "mlflow.parentRunId" in run.data.tags}
    tuned = trials.pop("pkicla_tuned")
    best_trial = max((trials[name] for name in sorted(trials)), key=lambda run: run.metrics["valid.task.map"])
    assert len(trials) == 3
    assert tuned.params == best_trial.params | {"model": "pkicla_tuned"}
    assert best_trial.params["paths.dimensions"] in ("8", "12")
    assert ["test.task.map" in run.metrics for run in (tuned, *trials.values())] == [True, False, False, False]


@pytest.mark.usefixtures("custom_models_module")
def test_user_models_run_by_import_path(graph_path, tmp_path, run_in_process):
    models = ["mine.Shift", "mine:Scale"]
    output_directory = run_in_process(graph_path, tmp_path / "out", SHORT_TRAINING, "embeddings", model=models)
    metrics = read_run_metrics(output_directory)
    assert metrics["Shift.test.full.mrr"] > 3 * metrics["random.test.full.mrr"]
    assert "Scale.test.full.mrr" in metrics
    assert {path.stem for path in (output_directory / "embeddings").iterdir()} == {"Shift", "Scale"}


@pytest.mark.usefixtures("custom_models_module")
@pytest.mark.parametrize(
    ("pipeline", "metric_key"), [("walkers", "OwnWalker.test.task.map"), ("fewshot", "OwnMatcher.test.1_shot.mrr")]
)
def test_user_models_receive_their_pretrained_embedding(graph_path, tmp_path, run_in_process, pipeline, metric_key):
    schedules = ",".join(f"{key}.schedule.epochs=1" for key in ("walkers.own", "fewshot.embedding", "fewshot.matcher"))
    params = f"{SHORT_TRAINING},{schedules},tasks.relations=1,model=mine.{metric_key.split('.')[0]}"
    assert metric_key in read_run_metrics(run_in_process(graph_path, tmp_path / "out", params, pipeline))


def test_data_that_no_selected_model_reads_is_not_prepared(graph_path, tmp_path, run_in_process, monkeypatch):
    monkeypatch.delattr(experiment, "sample_episodes")
    params = f"{SHORT_TRAINING},tasks.relations=1,model=single_model"
    output_directory = run_in_process(graph_path, tmp_path / "out", params, "all")
    models = set(pd.read_parquet(output_directory / "results/figures.parquet")["model"])
    assert models == {"single_model", "random", "popularity", "path_counts"}
    assert not (output_directory / "episodes.parquet").exists()


@pytest.mark.parametrize(
    ("params", "pipeline", "message"),
    [
        ("model=trans", "embeddings", "Did you mean 'transe'"),
        ("model=mwalk", "completion", "--pipeline walkers"),
        ("model=absent.Model", "pkicla", "cannot be imported"),
        ("model=json.JSONDecoder", "pkicla", "must derive from"),
        ("preset=papr", "pkicla", "Did you mean 'paper'"),
        ("benchmark_pipelines=[fewshot]", "walkers", "only with --pipeline fewshot"),
        ("seeds=0", "pkicla", "seeds"),
        ("tuning.pool.dimensions=[3]", "tuning", "tuning.pool"),
        ("", "pkicla", "too small"),
        ("", "fewshot", "need a relation to test"),
    ],
)
def test_an_invalid_comparison_raises_a_user_error(tmp_path, run_in_process, params, pipeline, message):
    with pytest.raises(Exception, match=message) as error_info:
        run_in_process(write_facts(tmp_path / "tiny.tsv", FACTS[:5]), tmp_path / "out", params, pipeline)
    assert find_user_error(error_info.value)


def test_runtime_params_override_the_paper_preset():
    runtime_params = {
        "preset": "paper",
        "paths": {"dimensions": 6},
        "embeddings": {"conve": {"schedule": {"epochs": 2}}},
    }
    loader = PresetConfigLoader(
        str(PROJECT_ROOT / "conf"), base_env="base", default_run_env="base", runtime_params=runtime_params
    )
    parameters = check_parameters(loader["parameters"])
    assert (parameters.paths.dimensions, parameters.paths.batch, parameters.paths.pairs) == (6, 64, None)
    assert (parameters.embeddings.conve.schedule.epochs, parameters.embeddings.conve.schedule.patience) == (2, 10)


def write_nell995(directory, facts, citizenship_facts):
    for split, rows in {"train": facts[20:], "valid": facts[:10], "test": facts[10:20]}.items():
        write_facts(directory / f"link-prediction/{split}.txt", rows)
    rng = np.random.default_rng(0)
    facts_by_split = {"train": [*citizenship_facts[:180], citizenship_facts[-1]], "sort_test": citizenship_facts[180:]}
    for split, rows in facts_by_split.items():
        lines = [
            [f"thing${head},thing${tail}: {'+' if tail == true_tail else '-'}"]
            for head, _, true_tail in rows
            for tail in sorted({true_tail, *(f"concept_n_n{country}" for country in rng.choice(10, 5))})
        ]
        write_facts(directory / f"tasks/concept_citizenof/{split}.pairs", lines)


def write_nell_one(directory, facts, citizenship_facts):
    write_facts(directory / "path_graph", [fact for fact in facts if fact not in citizenship_facts])
    splits = ["train", "dev", "test"]
    for offset, split in enumerate(splits):
        rows = [(head, split, tail) for head, _, tail in citizenship_facts[offset::3]]
        (directory / f"{split}_tasks.json").write_text(json.dumps({split: rows}))
    candidates = {split: [f"concept_n_n{country}" for country in range(10)] for split in splits}
    (directory / "rel2candidates.json.gz").write_bytes(gzip.compress(json.dumps(candidates).encode()))


def write_fc17(directory):
    def make_row(index, is_positive):
        noise_paths = f"_in-/m/x{index}-is,near" + "###" + "-/m/y-".join(["too,long"] * 8)
        informative_path = "/a/b-/m/z-_/c/d" if is_positive else "_/c/d-/m/z-/a/b"
        return f"/m/h{index}", f"/m/t{index}", f"{noise_paths}###{informative_path}"

    for name, first_index in {"positive": 0, "negative": 100, "dev": 200, "test": 300}.items():
        if name in ("dev", "test"):
            rows = [(*make_row(first_index + offset, offset % 2), 1 if offset % 2 else -1) for offset in range(20)]
        else:
            rows = [make_row(first_index + offset, name == "positive") for offset in range(100)]
        write_facts(directory / f"_a_b_c/{name}_matrix.tsv.translated", rows)


@pytest.fixture
def benchmark_directory(tmp_path, monkeypatch):
    """The planted graph in the formats of NELL-995, NELL-One and FC17."""
    directory = tmp_path / "data/graphs"
    monkeypatch.setenv("FACTPATH_DATA", str(directory.parent))
    facts = [
        (f"concept_{head[0]}_{head}", "concept:" + relation.replace(" ", ""), f"concept_{tail[0]}_{tail}")
        for head, relation, tail in FACTS + HELD_OUT_FACTS
        if relation != "height"
    ]
    citizenship_facts = [fact for fact in facts if fact[1] == "concept:citizenof"]
    write_nell995(directory / "NELL-995", facts, citizenship_facts)
    write_nell_one(directory / "NELL-One", facts, citizenship_facts)
    write_fc17(directory / "FC17-sample")
    return directory


def test_benchmark_tasks_exclude_test_and_validation_pairs_from_training(benchmark_directory):
    files = read_deeppath(benchmark_directory / "NELL-995", benchmark_directory / "NELL-995/link-prediction")
    splits = split_graph(files, [], SplitOptions(share=0.1, most=100), 0)
    (task,) = build_benchmark_tasks(splits, files.benchmark)
    assert len(task.get_positive_rows(TRAIN)) + len(task.get_positive_rows(VALID)) == 180
    assert len(task.get_positive_rows(TEST)) == 60
    assert not set(task.query_ids[task.get_rows(TRAIN)]) & set(task.query_ids[task.get_rows(VALID)])
    is_in_training_graph = splits.training_graph.adjacency.contains_edges(task.edges[task.is_positive])
    assert is_in_training_graph.tolist() == (task.split_ids[task.is_positive] == TRAIN).tolist()
    assert len(task.graph.facts) == len(splits.graph.facts) - 240
    assert splits.graph.nodes.loc["concept_p_p3", "type"] == "p"


@pytest.mark.usefixtures("benchmark_directory")
@pytest.mark.parametrize(
    ("env", "pipelines", "params", "key"),
    [
        (
            "nell995",
            "completion,walkers",
            f"{FAST_PARAMS},walkers.mwalk.schedule.epochs=1,model=mwalk",
            "test.task.map",
        ),
        ("nell_one", "fewshot", "model=default", "default.test.5_shot.mrr"),
        ("fc17", "pkicla", SHORT_TRAINING, "pkicla.test.task.map"),
    ],
)
def test_each_benchmark_format_runs_from_its_environment(run_kedro, project, env, pipelines, params, key):
    catalog = yaml.safe_load((project / f"conf/{env}/catalog.yml").read_text())
    catalog["graph_files"].pop("facts", None)
    (project / f"conf/{env}/catalog.yml").write_text(yaml.safe_dump(catalog))
    run_kedro("--env", env, "--pipelines", pipelines, "--params", params)
    assert read_run_metrics(project / "data/08_reporting" / env)[key] > 0.9
    page = (project / f"data/08_reporting/{env}/results/results.html").read_text()
    assert f"Results on {env}" in page
    assert ("Paper&#39;s" in page) == (env != "nell_one")


def test_a_malformed_benchmark_file_is_reported_with_its_line(benchmark_directory):
    fc17_directory = benchmark_directory / "FC17-sample"
    rows = [("/m/a", "/m/b", "/r", 1), ("/m/a", "/m/c", "/r")]
    write_facts(fc17_directory / "_a_b_c/dev_matrix.tsv.translated", rows)
    with pytest.raises(FactpathError, match=r"dev_matrix.*line 2"):
        read_fc17(fc17_directory)
    nell_directory = benchmark_directory / "NELL-995"
    write_facts(nell_directory / "tasks/concept_citizenof/train.pairs", [["thing$a,thing$b: +"], ["thing$a,thing$c"]])
    with pytest.raises(FactpathError, match=r"train\.pairs, line 2"):
        read_deeppath(nell_directory, nell_directory / "link-prediction")
    with pytest.raises(Exception, match=r"Put its files in \$FACTPATH_DATA/absent"):
        BenchmarkDataset("toy", "absent", {}, format="fc17").load()


def test_an_ablations_child_run_has_its_overridden_parameter(tmp_path, run_in_process):
    params = "model=pkicla_coverage_30,seeds=1,tasks.relations=1,paths.schedule.epochs=1"
    output_directory = run_in_process(write_facts(tmp_path / "graph.tsv", FACTS), tmp_path / "out", params, "ablations")
    _, runs = get_tracked_runs(output_directory)
    parameters = {run.data.tags.get("model"): run.data.params for run in runs}
    assert parameters["pkicla_coverage_30"]["paths.type_coverage"] == "0.3"
    assert "paths.type_coverage" not in parameters["popularity"]
