"""The `update` pipeline: its own nodes change the model, and those of `completion` and `report` do the rest."""

from kedro.pipeline import Node, Pipeline

from factpath.datasets.update import COPIED_ENTRIES
from factpath.pipelines import completion, report
from factpath.pipelines.update import nodes

_NAMESPACE = "update"
_REPORT_INPUTS = {
    "verdicts": "previous_verdicts",
    "previous_history": "previous_run_history",
    "metrics": "previous_test_results",
    "metrics_by_relation": "previous_relation_results",
    "reliability": "previous_reliability",
}


def create_pipeline() -> Pipeline:
    listing_pipeline = completion.create_pipeline().only_nodes(
        "completion.discover_missing_facts", "completion.list_entailed_facts", "completion.detect_duplicates"
    )
    return Pipeline(
        [
            Pipeline(_create_update_nodes(), namespace=_NAMESPACE, prefix_datasets_with_namespace=False),
            _reuse_nodes(listing_pipeline, inputs={"model": "listing_model"}),
            _reuse_nodes(report.create_pipeline(), inputs=_REPORT_INPUTS),
        ]
    )


def _reuse_nodes(pipeline: Pipeline, *, inputs: dict[str, str]) -> Pipeline:
    return Pipeline(pipeline, inputs=inputs, namespace=_NAMESPACE, prefix_datasets_with_namespace=False)


def _create_update_nodes() -> list[Node]:
    return [
        Node(func=nodes.cache_run, inputs={"run": "previous_run"}, outputs="loaded_run", name="load_run"),
        Node(
            func=nodes.get_report_inputs,
            inputs={"run": "loaded_run"},
            outputs=_REPORT_INPUTS,
            name="get_report_inputs",
        ),
        Node(
            func=nodes.list_copied_paths,
            inputs={"run": "loaded_run"},
            outputs={name: f"copied_{name}" for name in COPIED_ENTRIES},
            name="copy_unchanged_results",
        ),
        Node(
            func=nodes.update_model,
            inputs={"run": "loaded_run", "changes": "fact_changes", "schema_file": "schema_file"},
            outputs=["model", "schema_text"],
            name="update_model",
        ),
        Node(
            func=nodes.hide_removed_facts,
            inputs={"model": "model", "run": "loaded_run"},
            outputs="listing_model",
            name="hide_removed_facts",
        ),
        Node(
            func=nodes.update_suspects,
            inputs={"model": "model", "run": "loaded_run", "options": "params:suspects"},
            outputs=["suspect_facts", "suspicions"],
            name="update_suspects",
        ),
        Node(
            func=nodes.summarize_updated_graph,
            inputs={"model": "model", "run": "loaded_run"},
            outputs="graph_summary",
            name="summarize_graph",
        ),
        Node(func=nodes.get_trained_facts, inputs={"run": "loaded_run"}, outputs="split_table", name="export_splits"),
    ]
