"""The walker family: one reinforcement-learning agent for each task."""

from typing import Any

import numpy as np

from factpath.comparison import baselines, embeddings
from factpath.comparison.embeddings import EmbeddingsOptions
from factpath.comparison.family import Family, ModelSpec, add_dependencies
from factpath.comparison.model_run import ModelRun, TaskResult, TrainedModel, train_per_task
from factpath.comparison.selection import get_options_field
from factpath.core.options import Options
from factpath.graph.splits import TRAIN
from factpath.graph.tasks import Task, split_scores_by_task
from factpath.walkers.base import Walker, WalkerInputs, WalkerOptions, train_walker
from factpath.walkers.deeppath import DeepPath
from factpath.walkers.gmh import Gmh
from factpath.walkers.mwalk import MWalk

MODEL_REGISTRY: dict[str, type[Walker]] = {"deeppath": DeepPath, "mwalk": MWalk, "gmh": Gmh}


class WalkersOptions(Options):
    deeppath: WalkerOptions
    mwalk: WalkerOptions
    gmh: WalkerOptions
    own: WalkerOptions


def train_walkers(
    run: ModelRun, *, model_class: type[Walker], options: WalkerOptions, pretrained: TrainedModel | None = None
) -> TrainedModel:
    """Train one agent for each task. The training time includes that of the `pretrained` embedding."""
    embedding = pretrained or TrainedModel()
    cache_inputs: list[Any] = [model_class, options, embedding.options]

    def train_task(checkpoint_name: str, task: Task) -> TaskResult:
        walker_inputs = WalkerInputs(task, lambda: run.inputs.metapaths[task.label], embedding.state, options)
        checkpoint_inputs = [run.inputs.data.cache_key, *cache_inputs]
        walker, history = train_walker(checkpoint_name, model_class, walker_inputs, checkpoint_inputs, run.context)
        (scores,) = split_scores_by_task([task], walker.score(np.flatnonzero(task.split_ids != TRAIN)))
        return TaskResult(scores, history)

    trained = train_per_task(run, f"walkers/{run.model_name}", cache_inputs, train_task)
    return trained._replace(training_seconds=trained.training_seconds + embedding.training_seconds)


def train_custom_walkers(
    run: ModelRun, *, model_class: type[Walker], options: WalkerOptions, embedding_options: EmbeddingsOptions
) -> TrainedModel:
    """Train a user's walker, after the embedding that it names. That name is unknown when the nodes are built."""
    pretrained = None
    if model_class.pretrained:
        pretrained = embeddings.pretrain_embedding(run, model_class.pretrained, embedding_options)
    return train_walkers(run, model_class=model_class, options=options, pretrained=pretrained)


def _create_spec(model_name: str, model_class: type[Walker]) -> ModelSpec:
    return ModelSpec(
        train=train_walkers,
        model_class=model_class,
        parameters={"options": f"walkers.{get_options_field(model_name, WalkersOptions)}"},
        datasets=["tasks", "metapaths"],
        dependency=model_class.pretrained,
    )


def _create_pretraining_specs() -> dict[str, ModelSpec]:
    names = [model_class.pretrained for model_class in MODEL_REGISTRY.values() if model_class.pretrained]
    return {name: embeddings.FAMILY.models[name] for name in add_dependencies(names, embeddings.FAMILY.models)}


FAMILY = Family(
    name="walkers",
    models={name: _create_spec(name, model_class) for name, model_class in MODEL_REGISTRY.items()},
    baselines=baselines.TASK_RANKING_BASELINES,
    pretraining=_create_pretraining_specs(),
    base_class=Walker,
    custom_spec=ModelSpec(
        train=train_custom_walkers,
        parameters={"options": "walkers.own", "embedding_options": "embeddings"},
        datasets=["tasks", "metapaths"],
    ),
)
