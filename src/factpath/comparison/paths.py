"""The path family, and the paper's ablations of PKICLA."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from factpath.comparison import baselines
from factpath.comparison.family import Family, ModelSpec
from factpath.comparison.model_run import ModelRun, Predictions, TaskResult, TrainedModel, train_per_task
from factpath.core import parallel
from factpath.graph.entity_types import select_primary_types
from factpath.graph.splits import TRAIN
from factpath.graph.tasks import Task, split_scores_by_task
from factpath.paths.att_model import AttModel
from factpath.paths.base import PathModel
from factpath.paths.pkicla import GruPkicla, PeepholePkicla, Pkicla
from factpath.paths.single_model import MaxSingleModel, MeanSingleModel, SingleModel
from factpath.paths.supervised import (
    PathOptions,
    build_typed_paths,
    score_pairs,
    select_task_metapaths,
    train_path_model,
)
from factpath.traversal.metapaths import PairMetapaths


class Ablation(NamedTuple):
    model_class: type[PathModel]
    overrides: Mapping[str, Any]  # of `PathOptions`


MODEL_REGISTRY: dict[str, type[PathModel]] = {
    "pkicla": Pkicla,
    "single_model": SingleModel,
    "single_model_max": MaxSingleModel,
    "single_model_mean": MeanSingleModel,
    "att_model_type": AttModel,
}
ABLATIONS = {
    "pkicla": Ablation(Pkicla, {}),
    "pkicla_coverage_30": Ablation(Pkicla, {"type_coverage": 0.3}),
    "pkicla_coverage_70": Ablation(Pkicla, {"type_coverage": 0.7}),
    "pkicla_length_3": Ablation(Pkicla, {"steps": 3}),
    "pkicla_peephole": Ablation(PeepholePkicla, {}),
    "pkicla_gru": Ablation(GruPkicla, {}),
}
# The published differences between the ablations are smaller than those between seeds.
ABLATION_SEED_COUNT = 3


def override_options(options: PathOptions, overrides: Mapping[str, Any]) -> PathOptions:
    return PathOptions(**{**options.model_dump(), **overrides})


def train_path_models(
    run: ModelRun, *, model_class: type[PathModel], options: PathOptions, overrides: Mapping[str, Any] | None = None
) -> TrainedModel:
    """Train one model for each task, or a single model if `model_class.one_for_all_tasks` is set."""
    options = override_options(options, overrides or {})
    checkpoint_prefix = f"paths/{run.model_name}"
    type_ids = None
    if model_class.reads_types:
        type_ids = select_primary_types(run.inputs.data.splits.evaluation_graph, coverage=options.type_coverage)

    def select_metapaths(task: Task) -> PairMetapaths:
        return select_task_metapaths(task, run.inputs.metapaths[task.label], options)

    def train_model(name: str, tasks: Sequence[Task], metapaths: Sequence[PairMetapaths]) -> TrainedModel:
        paths = build_typed_paths(tasks, metapaths, type_ids, options.paths)
        model, history = train_path_model(name, model_class, tasks, paths, options=options, context=run.context)
        holdout_rows = np.flatnonzero(np.concatenate([task.split_ids != TRAIN for task in tasks]))
        scores = split_scores_by_task(tasks, score_pairs(model, paths, holdout_rows))
        has_path = [
            np.isin(np.arange(len(task.is_positive)), task_metapaths.pair_indices)
            for task, task_metapaths in zip(tasks, metapaths, strict=True)
        ]
        return TrainedModel(Predictions(scores, has_path), history["seconds"].sum(), history)

    def train_task(checkpoint_name: str, task: Task) -> TaskResult:
        trained = train_model(checkpoint_name, [task], [select_metapaths(task)])
        return TaskResult(trained.state.scores[0], trained.history, trained.state.has_path[0])

    if model_class.one_for_all_tasks:
        all_metapaths = parallel.parallel_map(select_metapaths, run.inputs.tasks)
        return train_model(checkpoint_prefix, run.inputs.tasks, all_metapaths)
    return train_per_task(run, checkpoint_prefix, [model_class, options], train_task)


def _create_spec(model_class: type[PathModel] | None, overrides: Mapping[str, Any] | None = None) -> ModelSpec:
    return ModelSpec(
        train=partial(train_path_models, overrides=overrides),
        model_class=model_class,
        parameters={"options": "paths"},
        overrides=overrides or {},
        datasets=["tasks", "metapaths"],
    )


FAMILY = Family(
    name="pkicla",
    models={name: _create_spec(model_class) for name, model_class in MODEL_REGISTRY.items()},
    baselines=baselines.TASK_RANKING_BASELINES,
    base_class=PathModel,
    custom_spec=_create_spec(None),
)
ABLATION_FAMILY = Family(
    name="ablations",
    models={name: _create_spec(*ablation) for name, ablation in ABLATIONS.items()},
    baselines=baselines.TASK_RANKING_BASELINES,
    default_seed_count=ABLATION_SEED_COUNT,
)
