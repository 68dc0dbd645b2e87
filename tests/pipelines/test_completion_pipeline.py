import pytest
from graphs import make_random_graph, write_facts

from factpath import FactpathError
from factpath.completion.features.registry import PROVIDER_REGISTRY
from factpath.pipelines.completion import create_pipeline


def test_every_node_depends_on_the_memory_check():
    pipeline = create_pipeline()
    assert set(pipeline.from_nodes("completion.check_memory").nodes) == set(pipeline.nodes)


def test_run_over_the_memory_limit_suggests_dimensions_before_training(run_in_process, tmp_path):
    graph_path = write_facts(tmp_path / "facts.tsv", make_random_graph(0, 3000, 2, 9000).facts.tolist())
    with pytest.raises(FactpathError, match=r"about \d+\.\d GiB.*embedding\.dimensions=96"):
        run_in_process(graph_path, tmp_path / "out", "embedding.dimensions=100000,memory=4")
    assert not list(tmp_path.rglob("*.safetensors"))


def test_each_trained_provider_is_produced_in_its_namespace():
    namespaces_by_output = {output: node.namespace for node in create_pipeline().nodes for output in node.outputs}
    for provider in PROVIDER_REGISTRY:
        if provider.is_trained:
            assert namespaces_by_output[f"{provider.name}_provider"] == f"completion.{provider.name}"


@pytest.mark.parametrize("name", ["reliability", "training_histories"])
def test_run_writes_chart_as_png(planted_run, name):
    assert (planted_run / "charts" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
