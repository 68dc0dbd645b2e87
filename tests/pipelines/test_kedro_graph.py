"""What Kedro-Viz shows: ordered layers, the nodes of every model, and previews."""

import base64
import inspect
import json

import pytest
from graphs import PROJECT_ROOT, make_planted_facts, write_facts
from kedro.framework.project import configure_project
from kedro.framework.session import KedroSession

from factpath.comparison import embeddings, fewshot, paths, questions, walkers
from factpath.completion.features.registry import PROVIDER_REGISTRY
from factpath.pipeline_registry import register_pipelines
from factpath.text.extraction import training

LAYERS = ["raw", "intermediate", "model_input", "models", "model_output", "reporting"]
ENVIRONMENTS = sorted(path.parent.name for path in PROJECT_ROOT.glob("conf/*/catalog.yml"))
MODELS_BY_PIPELINE = {
    "embeddings": embeddings.MODEL_REGISTRY,
    "pkicla": paths.MODEL_REGISTRY,
    "ablations": paths.ABLATIONS,
    "tuning": ["pkicla"],
    "walkers": walkers.MODEL_REGISTRY,
    "fewshot": fewshot.MODEL_REGISTRY,
    "joint": training.MODEL_NAMES,
    "questions": questions.MODEL_NAMES,
}
PREVIEWED_SUFFIXES = (".csv", ".parquet", ".json", ".png")


@pytest.fixture(scope="module")
def pipelines():
    return register_pipelines()


def load_catalog(project_directory, *, environment="base", **parameters):
    configure_project("factpath")
    with KedroSession.create(project_directory, False, environment, parameters, str(PROJECT_ROOT / "conf")) as session:
        return session.load_context().catalog


def get_layer(catalog, dataset_name):
    metadata = catalog.config_resolver.resolve_pattern(dataset_name).get("metadata", {})
    return metadata.get("kedro-viz", {}).get("layer")


def read_previews(catalog, dataset_names):
    """Return the type and the preview of each existing table, JSON file and chart, by dataset name."""
    previews = {}
    for name in dataset_names:
        entry = catalog.config_resolver.resolve_pattern(name)
        entry = entry | entry.get("dataset", {})
        if entry.get("filepath", entry.get("path", "")).endswith(PREVIEWED_SUFFIXES) and catalog.exists(name):
            get_preview = catalog.get(name).preview
            annotation = inspect.signature(get_preview).return_annotation
            previews[name] = (getattr(annotation, "__name__", annotation), get_preview())
    return previews


def assert_all_preview_types(previews):
    assert {preview_type for preview_type, _ in previews.values()} == {"TablePreview", "JSONPreview", "ImagePreview"}
    for name, (preview_type, preview) in previews.items():
        if preview_type == "TablePreview":
            assert preview["columns"], name
            json.dumps(preview)
        elif preview_type == "JSONPreview":
            assert json.loads(preview), name
        else:
            assert base64.b64decode(preview).startswith(b"\x89PNG"), name


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_every_dataset_has_a_layer_and_no_edge_leads_to_an_earlier_one(pipelines, tmp_path, environment):
    catalog = load_catalog(tmp_path, environment=environment)
    dataset_names = {name for pipeline in pipelines.values() for name in pipeline.datasets()}
    layers = {name: get_layer(catalog, name) for name in dataset_names if not name.startswith("params:")}
    assert {name: layer for name, layer in layers.items() if layer not in LAYERS} == {}
    backward_edges = [
        (source, target)
        for node in pipelines["all"].nodes
        for source in layers.keys() & node.inputs
        for target in node.outputs
        if LAYERS.index(layers[source]) > LAYERS.index(layers[target])
    ]
    assert backward_edges == []


@pytest.mark.parametrize("family", MODELS_BY_PIPELINE)
def test_every_model_has_a_train_node_and_an_evaluate_node(pipelines, family):
    expected_names = {
        f"{family}.{model_name}.{node_name}"
        for model_name in MODELS_BY_PIPELINE[family]
        for node_name in ("train_model", "evaluate_model")
    }
    assert expected_names <= {node.name for node in pipelines[family].nodes}


def test_every_trained_feature_provider_has_a_namespace(pipelines):
    expected_namespaces = {f"completion.{provider.name}" for provider in PROVIDER_REGISTRY if provider.is_trained}
    assert expected_namespaces <= {node.namespace for node in pipelines["completion"].nodes}


def test_the_outputs_of_the_default_pipeline_have_previews(pipelines, planted_run, tmp_path):
    catalog = load_catalog(tmp_path, out=str(planted_run))
    previews = read_previews(catalog, pipelines["completion"].all_outputs())
    assert previews.keys() >= {"missing_facts", "metrics", "ranks"}
    assert_all_preview_types(previews)
    assert json.loads(catalog.get("model").preview())["files"]


def test_the_outputs_of_a_comparison_have_previews(pipelines, run_in_process, tmp_path):
    graph = write_facts(tmp_path / "facts.tsv", make_planted_facts()[0])
    parameters = "model=transe,embeddings.transe.schedule.epochs=1"
    output_directory = run_in_process(graph, tmp_path / "out", parameters, "embeddings")
    catalog = load_catalog(tmp_path, out=str(output_directory))
    assert_all_preview_types(read_previews(catalog, pipelines["embeddings"].all_outputs()))
