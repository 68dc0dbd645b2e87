"""Generating a family's selection node, and a train node and an evaluate node for each of its models."""

from collections.abc import Mapping
from typing import Any

from kedro.pipeline import Node

from factpath.comparison.data import ExperimentData, ModelInputs
from factpath.comparison.family import Family, TrainedModels
from factpath.comparison.results import ResultTables
from factpath.comparison.selection import Selection
from factpath.datasets.absent import ABSENT, Absent
from factpath.pipelines.comparison.reporting import create_report_node
from factpath.pipelines.parameters import parse_parameter
from factpath.training.loop import TrainingContext

_PREPARED_DATASETS = ("tasks", "metapaths", "episodes")


def create_selection_node(family: Family) -> Node:
    def select_models(requested_models: Any, seeds: Any, first_seed: int) -> Selection:
        return family.select_models(requested_models, seeds, first_seed)

    return Node(
        func=select_models,
        inputs={"requested_models": "params:model", "seeds": "params:seeds", "first_seed": "params:seed"},
        outputs=f"{family.name}.model_selection",
        name="select_models",
        namespace=family.name,
    )


def create_model_nodes(family: Family, dataset_names: Mapping[str, str]) -> list[Node]:
    """Create every model's nodes and the report node. `dataset_names` maps the specs' datasets to catalog names."""
    evaluated_models = [name for name in family.specs if name not in family.pretraining]
    return [
        *(_create_train_node(family, name, dataset_names) for name in family.specs),
        *(_create_evaluate_node(family, name, dataset_names) for name in evaluated_models),
        create_report_node(family.name, evaluated_models),
    ]


def _create_train_node(family: Family, model_name: str, dataset_names: Mapping[str, str]) -> Node:
    spec = family.specs[model_name]

    def train_model(
        *,
        selection: Selection,
        data: ExperimentData,
        context: TrainingContext,
        pretrained: TrainedModels | None = None,
        **values: Any,
    ) -> TrainedModels | Absent:
        if model_name not in selection.trained_models:
            return ABSENT
        inputs, arguments = _split_node_inputs(data, values, spec.parameters)
        return family.train_model(model_name, selection, inputs, context, arguments=arguments, pretrained=pretrained)

    node_inputs = _get_common_inputs(family, spec.parameters)
    node_inputs |= {name: dataset_names.get(name, name) for name in spec.datasets}
    if spec.dependency:
        node_inputs["pretrained"] = f"{family.name}.{spec.dependency}.trained_models"
    namespace = f"{family.name}.{model_name}"
    return Node(
        func=train_model,
        inputs=node_inputs,
        outputs=f"{namespace}.trained_models",
        name="train_model",
        namespace=namespace,
    )


def _create_evaluate_node(family: Family, model_name: str, dataset_names: Mapping[str, str]) -> Node:
    def evaluate_model(
        *,
        selection: Selection,
        data: ExperimentData,
        context: TrainingContext,
        trained_models: TrainedModels,
        **values: Any,
    ) -> ResultTables | Absent:
        if model_name not in selection.evaluated_models:
            return ABSENT
        inputs, arguments = _split_node_inputs(data, values, family.evaluation_parameters)
        return family.evaluate_model(model_name, trained_models, inputs, context, arguments=arguments)

    namespace = f"{family.name}.{model_name}"
    node_inputs = _get_common_inputs(family, family.evaluation_parameters)
    node_inputs["trained_models"] = f"{namespace}.trained_models"
    node_inputs[family.evaluation_dataset] = dataset_names[family.evaluation_dataset]
    return Node(
        func=evaluate_model,
        inputs=node_inputs,
        outputs=f"{namespace}.model_results",
        name="evaluate_model",
        namespace=namespace,
    )


def _get_common_inputs(family: Family, parameters: Mapping[str, str]) -> dict[str, str]:
    datasets = {"selection": f"{family.name}.model_selection", "data": "experiment_data", "context": "training_context"}
    return datasets | {argument: f"params:{key}" for argument, key in parameters.items()}


def _split_node_inputs(
    data: ExperimentData, values: dict[str, Any], parameters: Mapping[str, str]
) -> tuple[ModelInputs, dict[str, Any]]:
    """Separate the prepared datasets from the other arguments, and parse the `parameters` among those."""
    datasets = {name: value for name, value in values.items() if name in _PREPARED_DATASETS}
    arguments = {name: value for name, value in values.items() if name not in _PREPARED_DATASETS}
    arguments |= {argument: parse_parameter(key, values[argument]) for argument, key in parameters.items()}
    return ModelInputs(data=data, **datasets), arguments
