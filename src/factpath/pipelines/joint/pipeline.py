"""Train and evaluate JointNRE and its text-only baseline on the graph and its aligned text."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.joint import nodes
from factpath.text.extraction.training import MODEL_NAMES


def create_pipeline() -> Pipeline:
    """Each `Node` sets its own `namespace`: otherwise Kedro warns about the dots in its dataset names."""
    model_pipelines = [_create_model_pipeline(model_name) for model_name in MODEL_NAMES]
    return Pipeline([_create_data_pipeline(), *model_pipelines, _create_output_pipeline()])


def _create_data_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.build_bags,
                inputs={
                    "pairs": "labelled_pairs",
                    "splits": "splits",
                    "options": "params:joint",
                    "seed": "params:seed",
                },
                outputs="bags",
                name="build_bags",
                namespace="joint",
            ),
            Node(
                func=nodes.select_models,
                inputs={"requested_models": "params:model", "seeds": "params:seeds", "first_seed": "params:seed"},
                outputs="joint_seeds_by_model",
                name="select_models",
                namespace="joint",
            ),
        ],
    )


def _create_model_pipeline(model_name: str) -> Pipeline:
    namespace = f"joint.{model_name}"
    return Pipeline(
        [
            Node(
                func=nodes.make_training_function(model_name),
                inputs={
                    "bags": "bags",
                    "seeds_by_model": "joint_seeds_by_model",
                    "context": "training_context",
                    "options": "params:joint",
                },
                outputs=[f"{namespace}.model", f"{namespace}.history"],
                name="train_model",
                namespace=namespace,
            ),
            Node(
                func=nodes.evaluate_model,
                inputs={"trainers": f"{namespace}.model"},
                outputs=[f"{namespace}.scores", f"{namespace}.precision_recall"],
                name="evaluate_model",
                namespace=namespace,
            ),
        ],
    )


def _create_output_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.report_results,
                inputs={"bags": "bags", "splits": "splits", **_get_model_datasets("scores")},
                outputs=["joint_metrics", "joint_table"],
                name="report_results",
                namespace="joint",
            ),
            Node(
                func=nodes.plot_precision_recall,
                inputs=_get_model_datasets("precision_recall"),
                outputs="joint_chart",
                name="plot_precision_recall",
                namespace="joint",
            ),
            Node(
                func=nodes.select_extractor,
                inputs=_get_model_datasets("model"),
                outputs="relation_extractor",
                name="select_extractor",
                namespace="joint",
            ),
            Node(
                func=nodes.extract_facts,
                inputs={"trainer": "relation_extractor", "splits": "splits", "options": "params:joint"},
                outputs="extracted_facts",
                name="extract_facts",
                namespace="joint",
            ),
            Node(
                func=nodes.export_vectors,
                inputs={"trainer": "relation_extractor"},
                outputs="joint_vectors",
                name="export_vectors",
                namespace="joint",
            ),
        ],
    )


def _get_model_datasets(suffix: str) -> dict[str, str]:
    return {model_name: f"joint.{model_name}.{suffix}" for model_name in MODEL_NAMES}
