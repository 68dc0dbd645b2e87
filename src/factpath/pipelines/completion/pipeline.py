"""Train the default model, evaluate it, and list the graph's missing and suspect facts."""

from kedro.pipeline import Node, Pipeline

from factpath.completion.features.registry import PROVIDER_REGISTRY
from factpath.pipelines.completion import nodes
from factpath.pipelines.completion.providers import TRAINING_INPUTS, create_provider_pipeline
from factpath.pipelines.completion.schema import create_schema_pipeline


def create_pipeline() -> Pipeline:
    memory_check = Node(
        func=nodes.check_memory,
        inputs={
            "splits": "splits",
            "embedding_options": "params:embedding",
            "cross_fitting_options": "params:lessons",
            "limit_gib": "params:memory",
        },
        outputs=["checked_splits", "memory_metrics"],
        name="check_memory",
        namespace="completion",
    )
    providers = create_provider_pipeline()
    history_names = sorted(name for name in providers.all_outputs() if name.endswith("_curve"))
    return Pipeline(
        [
            memory_check,
            providers,
            _create_reranker_pipeline(),
            _create_model_pipeline(),
            create_schema_pipeline(),
            _create_evaluation_pipeline(history_names),
        ]
    )


def _create_reranker_pipeline() -> Pipeline:
    provider_inputs = {
        provider.name: f"{provider.name}_provider" for provider in PROVIDER_REGISTRY if provider.is_trained
    }
    return Pipeline(
        [
            Node(
                func=nodes.orient_relations,
                inputs={"splits": "checked_splits"},
                outputs="orientation",
                name="orient_relations",
                namespace="completion",
            ),
            Node(
                func=nodes.build_feature_extractor,
                inputs={
                    "splits": "checked_splits",
                    "orientation": "orientation",
                    "options": "params:shortlist",
                    **provider_inputs,
                },
                outputs="extractor",
                name="build_feature_extractor",
                namespace="completion",
            ),
            Node(
                func=nodes.build_ranking_datasets,
                inputs={**TRAINING_INPUTS, "extractor": "extractor", "options": "params:lessons"},
                outputs="ranking_datasets",
                name="build_ranking_datasets",
                namespace="completion.reranker",
            ),
            Node(
                func=nodes.fit_rerankers,
                inputs={"datasets": "ranking_datasets", "options": "params:combiner", "seed": "params:seed"},
                outputs="rerankers",
                name="train_model",
                namespace="completion.reranker",
            ),
            Node(
                func=nodes.calibrate_rerankers,
                inputs={
                    "extractor": "extractor",
                    "rerankers": "rerankers",
                    "splits": "checked_splits",
                    "options": "params:calibration",
                },
                outputs="calibrated_predictor",
                name="calibrate_rerankers",
                namespace="completion.reranker",
            ),
            Node(
                func=nodes.fit_triple_classifier,
                inputs={
                    "predictor": "calibrated_predictor",
                    "splits": "checked_splits",
                    "options": "params:combiner",
                    "seed": "params:seed",
                },
                outputs="predictor",
                name="train_model",
                namespace="completion.triple_classifier",
            ),
        ]
    )


def _create_model_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.fit_fewshot_model,
                inputs={"splits": "checked_splits", "options": "params:examples", "seed": "params:seed"},
                outputs="fewshot_ranker",
                name="train_model",
                namespace="completion.fewshot_ranker",
            ),
            Node(
                func=nodes.fit_question_parser,
                inputs={"files": "question_files", "splits": "checked_splits", "options": "params:detector"},
                outputs="question_components",
                name="train_model",
                namespace="completion.question_parser",
            ),
            Node(
                func=nodes.build_final_model,
                inputs={
                    "predictor": "predictor",
                    "fewshot_ranker": "fewshot_ranker",
                    "question_components": "question_components",
                    "schema": "schema",
                    "splits": "checked_splits",
                },
                outputs="model",
                name="build_final_model",
                namespace="completion",
            ),
            Node(
                func=nodes.discover_missing_facts,
                inputs={"model": "model", "options": "params:discovery"},
                outputs=["missing_facts", "mirrors", "conflicts"],
                name="discover_missing_facts",
                namespace="completion",
            ),
            Node(
                func=nodes.detect_errors,
                inputs={
                    **TRAINING_INPUTS,
                    "model": "model",
                    "embedding_options": "params:embedding",
                    "options": "params:suspects",
                },
                outputs=["suspect_facts", "suspicions"],
                name="detect_errors",
                namespace="completion",
            ),
            Node(
                func=nodes.detect_duplicates,
                inputs={"model": "model", "options": "params:duplicates", "seed": "params:seed"},
                outputs="duplicates",
                name="detect_duplicates",
                namespace="completion",
            ),
        ]
    )


def _create_evaluation_pipeline(history_names: list[str]) -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.evaluate_predictor,
                inputs={
                    "predictor": "predictor",
                    "splits": "checked_splits",
                    "calibration_metrics": "calibration_errors",
                    "seed": "params:seed",
                },
                outputs=["metrics", "metrics_by_relation", "ranks"],
                name="evaluate_model",
                namespace="completion",
            ),
            Node(
                func=nodes.evaluate_calibration,
                inputs={"predictor": "predictor", "splits": "checked_splits", "options": "params:calibration"},
                outputs=["reliability", "reliability_chart", "calibration_errors"],
                name="evaluate_calibration",
                namespace="completion",
            ),
            Node(
                func=nodes.plot_training_histories,
                inputs={name.removesuffix("_curve"): name for name in history_names},
                outputs="training_history_chart",
                name="plot_training_histories",
                namespace="completion",
            ),
        ]
    )
