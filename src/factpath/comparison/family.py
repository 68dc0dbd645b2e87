"""A family of models, and the training and evaluation steps that all families share."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from factpath.comparison.data import ModelInputs
from factpath.comparison.evaluation import evaluate_predictions, format_primary_metrics
from factpath.comparison.jobs import run_jobs, start_jobs
from factpath.comparison.model_run import Predictions, TrainedModel, create_model_run, get_task_predictions
from factpath.comparison.results import ResultTables
from factpath.comparison.selection import CUSTOM_MODELS, Selection, find_custom_classes, resolve_seeds, select_names
from factpath.training.loop import TrainingContext

log = logging.getLogger(__name__)


class RunKey(NamedTuple):
    model_name: str
    seed: int


TrainedModels = Future[dict[RunKey, TrainedModel]]


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """How to train and score one model. The pipeline generates a train node and an evaluate node from it.

    `train(run, **arguments)` receives each of `parameters`, each of `datasets` that is not a field of `ModelInputs`,
    `model_class` if there is one, and the `dependency`'s `TrainedModel` of the same seed as `pretrained`.
    `predict(run, trained, **arguments)` receives the family's `evaluation_parameters`.
    """

    train: Callable[..., TrainedModel]
    predict: Callable[..., Predictions] = get_task_predictions
    model_class: type | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)  # the parameter key of each argument
    overrides: Mapping[str, Any] = field(default_factory=dict)  # values that `train` replaces in its `options`
    datasets: Sequence[str] = ()
    dependency: str | None = None


@dataclass(frozen=True, kw_only=True)
class Family:
    """Models that are evaluated under the same protocols."""

    name: str
    models: Mapping[str, ModelSpec]
    baselines: Mapping[str, ModelSpec]
    pretraining: Mapping[str, ModelSpec] = field(default_factory=dict)  # dependencies that are not evaluated
    base_class: type | None = None  # of a user's own models
    custom_spec: ModelSpec | None = None  # for subclasses of `base_class`
    evaluation_dataset: str = "tasks"
    evaluation_parameters: Mapping[str, str] = field(default_factory=dict)
    default_seed_count: int = 1
    # If set, each training distributes its tasks. Otherwise a cluster runs one training for each model and seed.
    trains_per_task: bool = True

    @property
    def specs(self) -> dict[str, ModelSpec]:
        custom_specs = {CUSTOM_MODELS: self.custom_spec} if self.custom_spec else {}
        return {**self.pretraining, **self.baselines, **self.models, **custom_specs}

    def select_models(self, requested_models: Any, seeds: Any, first_seed: int) -> Selection:
        """Select the family's requested models with their dependencies, and the baselines if there are any models."""
        evaluated_models = select_names(self.models, requested_models)
        custom_classes = find_custom_classes(self.base_class, requested_models) if self.base_class else {}
        if custom_classes:
            evaluated_models.append(CUSTOM_MODELS)
        if evaluated_models:
            evaluated_models = [*self.baselines, *evaluated_models]
        return Selection(
            evaluated_models=evaluated_models,
            trained_models=add_dependencies(evaluated_models, self.specs),
            seeds=resolve_seeds(seeds, first_seed, default_count=self.default_seed_count),
            custom_classes=custom_classes,
        )

    def train_model(
        self,
        name: str,
        selection: Selection,
        inputs: ModelInputs,
        context: TrainingContext,
        *,
        arguments: Mapping[str, Any],
        pretrained: TrainedModels | None = None,
    ) -> TrainedModels:
        """Train the model `name` with each seed. The name `own` stands for all of the user's own models."""
        spec = self.specs[name]
        model_classes = selection.custom_classes if name == CUSTOM_MODELS else {name: spec.model_class}

        def create_jobs() -> dict[RunKey, tuple[RunKey, TrainedModel | None]]:
            dependencies = {key.seed: model for key, model in pretrained.result().items()} if pretrained else {}
            keys = [RunKey(*key) for key in product(model_classes, selection.seeds)]
            return {key: (key, dependencies.get(key.seed)) for key in keys}

        def train_run(job: tuple[RunKey, TrainedModel | None]) -> TrainedModel:
            key, dependency = job
            run_arguments = dict(arguments)
            if model_class := model_classes[key.model_name]:
                run_arguments["model_class"] = model_class
            if dependency:  # copied, since training may change its weights, mode or device
                run_arguments["pretrained"] = deepcopy(dependency)
            return spec.train(create_model_run(key.model_name, inputs, context, key.seed), **run_arguments)

        return start_jobs(train_run, create_jobs, distribute=not self.trains_per_task)

    def evaluate_model(
        self,
        name: str,
        trained_models: TrainedModels,
        inputs: ModelInputs,
        context: TrainingContext,
        *,
        arguments: Mapping[str, Any],
    ) -> ResultTables:
        """Score the held-out data with each seed's model, and compute the metrics."""
        spec = self.specs[name]

        def evaluate_run(job: tuple[RunKey, TrainedModel]) -> ResultTables:
            key, trained = job
            run = create_model_run(key.model_name, inputs, context, key.seed)
            results = evaluate_predictions(run, trained, spec.predict(run, trained, **arguments))
            return results.add_overrides(spec.parameters["options"], spec.overrides) if spec.overrides else results

        jobs = {key: (key, trained) for key, trained in trained_models.result().items()}
        results = run_jobs(evaluate_run, jobs, distribute=not self.trains_per_task and len(jobs) > 1)
        for key, run_results in results.items():
            log.info("%s, seed %d: %s", key.model_name, key.seed, format_primary_metrics(run_results))
        return ResultTables.concatenate(list(results.values()))


def add_dependencies(model_names: Sequence[str], specs: Mapping[str, ModelSpec]) -> list[str]:
    """Return `model_names` with their transitive dependencies, each before the models that depend on it."""
    ordered_names = []
    for name in model_names:
        if dependency := specs[name].dependency:
            ordered_names += add_dependencies([dependency], specs)
        ordered_names.append(name)
    return list(dict.fromkeys(ordered_names))
