"""The text pipelines, and text features in the default pipeline, run through Kedro sessions."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from corpora import SAMPLE_DIRECTORY, write_documents
from graphs import get_tracked_runs, read_run_metrics, write_facts

import factpath
from factpath import FactpathError
from factpath.pipeline_registry import register_pipelines


class TextRun(NamedTuple):
    directory: Path
    birth_cities: np.ndarray


@pytest.fixture(scope="module")
def text_run(tmp_path_factory, run_in_process):
    """A run in which only the text predicts each person's birthplace."""
    directory = tmp_path_factory.mktemp("text_run")
    rng = np.random.default_rng(0)
    birth_cities = rng.integers(0, 40, 400)
    facts = [(f"p{person}", "born in", f"c{city}") for person, city in enumerate(birth_cities) if person]
    facts += [(f"p{person}", "likes", f"f{food}") for person in range(400) for food in rng.choice(9, 2)]
    nodes = [("id", "name"), *((f"c{city}", f"Town{city}") for city in range(40)), ("p0", "Ada Quill")]
    documents = [
        {"id": f"p{person}", "text": f"Born | raised in Town{city}. Then came fame."}
        for person, city in enumerate(birth_cities)
    ]
    files = {
        "nodes": [str(write_facts(directory / "nodes.tsv", nodes))],
        "text": [str(write_documents(directory / "text.jsonl", documents))],
    }
    graph = write_facts(directory / "facts.tsv", facts)
    return TextRun(run_in_process(graph, directory / "out", relation="born in", **files), birth_cities)


def test_text_features_predict_and_cite_facts_that_the_graph_cannot(text_run):
    output_directory, birth_cities = text_run
    metrics = read_run_metrics(output_directory)
    assert metrics["test.tail.mrr"] > 0.9 > 0.3 > metrics["complex_part.test.tail.mrr"]
    top_prediction = factpath.load(output_directory).predict(head="p0", relation="born in").iloc[0]
    assert top_prediction["tail"] == f"c{birth_cities[0]}"
    assert top_prediction["reasons"].split(" | ")[-1] == f"“Born ¦ raised in Town{birth_cities[0]}.” [p0]"
    assert pd.read_csv(output_directory / "missing_facts.csv").iloc[0]["reasons"] == top_prediction["reasons"]


def test_a_copied_model_returns_the_same_predictions_and_search_results(text_run, tmp_path, command):
    original_model = factpath.load(text_run.directory)
    copied_model = factpath.load(shutil.copytree(text_run.directory / "model", tmp_path / "copy"))
    assert original_model.predict(head="p0", relation="born in").equals(
        copied_model.predict(head="p0", relation="born in")
    )
    results = original_model.search("Town7", top=100)
    assert set(results["document"]) == {f"p{person}" for person in np.flatnonzero(text_run.birth_cities == 7)}
    assert results.equals(copied_model.search("Town7", top=100))
    assert "Town7" in original_model.search(head="Ada Quill", tail="c7")["text"][0]
    assert json.loads(command("search", text_run.directory, "Town7", "--top", 100, "--json").stdout) == results.to_dict(
        "records"
    )


def test_search_without_text_raises(model):
    with pytest.raises(FactpathError, match="--text"):
        model.search("anything")


def test_the_five_pipelines_run_on_the_sample(command, project):
    pipelines = ["--pipelines", "freebase,nyt,bilingual,passages,joint", "--params", "joint.schedule.epochs=2"]
    process = command("run", *pipelines, program="kedro", cwd=project)
    assert process.returncode == 0, process.stderr
    assert "Warning" not in process.stderr
    output_directory = project / "data/08_reporting/latest"
    metrics = read_run_metrics(output_directory)
    keys = ["freebase.facts", "nyt.related_pairs", "bilingual.matched", "corpus.passages", "jointnre.test.bags.count"]
    assert all(metrics[key] > 10 for key in keys)
    parent = next(run for run in get_tracked_runs(project)[1] if "pipeline" in run.data.tags)
    assert {key: parent.data.metrics[key] for key in keys} == {key: metrics[key] for key in keys}
    assert {"relation", "word"} < set(pd.read_parquet(output_directory / "joint_vectors.parquet")["kind"])
    assert pd.read_csv(output_directory / "joint/results.csv")["model"].tolist() == ["jointnre", "text_only"]
    assert (
        pd.read_csv(output_directory / "alignment/source_counts.csv")["entities"].sum()
        == metrics["bilingual.alignment"]
    )
    for name in ("bilingual", "joint"):
        assert (output_directory / f"charts/{name}.png").read_bytes().startswith(b"\x89PNG")
    # Labels come from the training facts alone.
    splits = pd.read_parquet(output_directory / "splits.parquet")
    pairs = pd.read_parquet(output_directory / "labelled/pairs")
    assert set(pairs.merge(splits, on=["head", "relation", "tail"])["split"]) == {"train"}
    assert "test" in set(pairs.merge(splits, on=["head", "tail"])["split"])


@pytest.mark.parametrize(("source", "builder"), [("dump", "freebase"), ("encyclopedias", "bilingual")])
def test_the_default_model_trains_on_a_built_graph(source, builder, run_kedro, project):
    path = SAMPLE_DIRECTORY / source.replace("dump", "dump.nt")
    run_kedro("--pipelines", f"{builder},completion", "--params", f"{source}={path},out=out")
    model = factpath.load(project / "out")
    assert len(model.graph.nodes) < 50
    assert len(model.predict(head="德国", relation=model.graph.relations[0]))
    # Only the merged graph has text: the sample's news articles are not used with a graph that the run builds.
    assert read_run_metrics(project / "out").get("corpus.passages") == {"freebase": None, "bilingual": 34}[builder]


def test_the_models_are_downstream_of_the_raw_sources():
    pipeline = register_pipelines()["all"]
    for source, target in [
        ("dump_files", "model"),
        ("encyclopedia_files", "model"),
        ("sentences", "model"),
        ("sentences", "joint_vectors"),
    ]:
        assert target in pipeline.from_inputs(source).all_outputs()


def test_an_unchanged_source_is_not_read_again(tmp_path, run_in_process):
    text = write_documents(tmp_path / "a.jsonl", ["One."])
    output_directory = tmp_path / "out"
    modification_times = []
    for is_changed in (False, False, True):
        if is_changed:
            write_documents(text, ["Two."])
        run_in_process(tmp_path, output_directory, "", "passages", text=[str(text)])
        modification_times.append(
            [(output_directory / name).stat().st_mtime_ns for name in ("corpus/summary.json", "passages/index.json")]
        )
    assert modification_times[0] == modification_times[1]
    assert not set(modification_times[1]) & set(modification_times[2])


def test_a_changed_alignment_option_reuses_the_corpus_and_the_entity_index(tmp_path, run_in_process):
    step_names = ["encyclopedias", "alignment/entities", "alignment/chinese", "alignment/cross_lingual", "bilingual"]
    modification_times = []
    for round_count in (5, 5, 2):
        run_in_process(SAMPLE_DIRECTORY, tmp_path, f"bilingual.rounds={round_count}", "bilingual")
        modification_times.append([(tmp_path / name / "summary.json").stat().st_mtime_ns for name in step_names])
    is_rewritten = np.diff(modification_times, axis=0) != 0
    assert is_rewritten.tolist() == [[False] * 5, [False, False, True, True, True]]


def test_the_joint_pipeline_trains_only_the_selected_model(tmp_path, run_in_process):
    run_in_process(SAMPLE_DIRECTORY, tmp_path, "joint.schedule.epochs=1,model=text_only,seeds=2", "joint")
    metrics = read_run_metrics(tmp_path)
    assert "text_only.test.bags.average_precision_deviation" in metrics
    assert not any(key.startswith("jointnre.") for key in metrics)
    assert pd.read_parquet(tmp_path / "joint/text_only_scores.parquet")["seed"].tolist() == [0, 1]
    assert len(pd.read_csv(tmp_path / "extracted_facts.csv"))


@pytest.mark.parametrize(
    ("pipeline", "options", "message"),
    [
        ("nyt", {}, "nothing to read"),
        ("completion", {"text": ["missing.txt"]}, "does not exist"),
        ("completion", {"dump": "dump.nt"}, "one source"),
    ],
)
def test_invalid_sources_raise_before_any_output(tmp_path, run_in_process, pipeline, options, message):
    with pytest.raises(Exception, match=message) as raised:
        run_in_process(SAMPLE_DIRECTORY / "facts.tsv", tmp_path / "out", "", pipeline, **options)
    assert factpath.core.errors.find_user_error(raised.value)
    assert not (tmp_path / "out").exists()


def test_text_that_names_no_entity_is_still_searchable(tmp_path, run_in_process):
    graph = write_facts(tmp_path / "facts.tsv", [(f"a{index}", "next", f"a{index + 1}") for index in range(9)])
    model = factpath.load(
        run_in_process(graph, tmp_path / "out", text=[str(write_documents(tmp_path / "a.jsonl", ["Rain."]))])
    )
    assert len(model.predict(head="a9", relation="next", top=3)) == 3
    assert model.search("rain")["text"].tolist() == ["Rain."]
