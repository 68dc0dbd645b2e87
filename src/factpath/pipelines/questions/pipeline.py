"""Split the questions, train and evaluate each relation detector, and report."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from kedro.pipeline import Node, Pipeline

from factpath.comparison.questions import (
    DEFAULT_DETECTOR,
    MODEL_NAMES,
    RANDOM_BASELINE,
    ZERO_SHOT_DETECTOR,
    get_dependency,
)
from factpath.pipelines.comparison.reporting import create_report_node
from factpath.pipelines.questions import nodes

_NAMESPACE = "questions"
_SELECTION = f"{_NAMESPACE}.model_selection"
_MODEL_INPUTS = {"selection": _SELECTION, "question_splits": "question_splits"}


def create_pipeline() -> Pipeline:
    model_names = [*MODEL_NAMES, RANDOM_BASELINE]
    return Pipeline(
        [
            *_create_data_nodes(),
            *map(_create_train_node, model_names),
            *map(_create_evaluate_node, model_names),
            create_report_node(_NAMESPACE, model_names),
        ]
    )


def _create_data_nodes() -> list[Node]:
    create_node = partial(Node, namespace=_NAMESPACE)
    seed_inputs = {"seeds": "params:seeds", "first_seed": "params:seed"}
    vector_inputs = {"vector_file": "general_vector_file", "joint_vectors": "joint_vectors"}
    question_inputs = {"questions": "question_set", "selection": _SELECTION}
    return [
        create_node(
            func=nodes.select_models,
            inputs={"requested_models": "params:model", **seed_inputs, "options": "params:balance"},
            outputs=_SELECTION,
            name="select_models",
        ),
        create_node(
            func=nodes.load_question_set,
            inputs={"source": "question_files", "splits": "splits", "selection": _SELECTION},
            outputs="question_set",
            name="load_question_set",
        ),
        create_node(
            func=nodes.load_pretrained_vectors,
            inputs={"questions": "question_set", **vector_inputs, "options": "params:adapters", "seed": "params:seed"},
            outputs="pretrained_vectors",
            name="load_pretrained_vectors",
        ),
        create_node(
            func=nodes.split_questions,
            inputs={**question_inputs, "splits": "splits", "options": "params:balance"},
            outputs="question_splits",
            name="split_questions",
        ),
        create_node(
            func=nodes.encode_questions,
            inputs={**question_inputs, "options": "params:detector"},
            outputs="zero_shot_detector",
            name="encode_questions",
        ),
    ]


def _create_train_node(model_name: str) -> Node:
    training_inputs = {"context": "training_context", "pretrained_vectors": "pretrained_vectors"}
    function: Callable[..., Any]
    if model_name in (ZERO_SHOT_DETECTOR, RANDOM_BASELINE):
        function = nodes.create_untrained_detectors
        inputs = {}
    elif model_name == DEFAULT_DETECTOR:
        function = nodes.train_default_detectors
        inputs = training_inputs | {"zero_shot_detector": "zero_shot_detector", "options": "params:detector"}
    else:
        function = nodes.train_adapters
        inputs = training_inputs | {"options": "params:adapters"}
    if dependency := get_dependency(model_name):
        inputs["baselines"] = f"{_NAMESPACE}.{dependency}.trained_models"
    return _create_model_node(model_name, function, inputs, output="trained_models", name="train_model")


def _create_evaluate_node(model_name: str) -> Node:
    inputs = {"trained_detectors": f"{_NAMESPACE}.{model_name}.trained_models"}
    if model_name in (DEFAULT_DETECTOR, ZERO_SHOT_DETECTOR):
        inputs["zero_shot_detector"] = "zero_shot_detector"
    return _create_model_node(model_name, nodes.evaluate_model, inputs, output="model_results", name="evaluate_model")


def _create_model_node(
    model_name: str, function: Callable[..., Any], inputs: dict[str, str], *, output: str, name: str
) -> Node:
    namespace = f"{_NAMESPACE}.{model_name}"
    return Node(
        func=update_wrapper(partial(function, model_name=model_name), function),
        inputs=_MODEL_INPUTS | inputs,
        outputs=f"{namespace}.{output}",
        name=name,
        namespace=namespace,
    )
