"""The inputs and outputs of training and scoring one model with one seed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd
import torch

from factpath.comparison.data import ModelInputs, get_task_checkpoint_name, sort_largest_first
from factpath.core import cluster
from factpath.core.arrays import BoolArray, FloatArray
from factpath.core.options import Options
from factpath.graph.tasks import Task
from factpath.training.checkpoints import Checkpoint, Tensors
from factpath.training.loop import TrainingContext


@dataclass(frozen=True, eq=False)
class ModelRun:
    model_name: str
    inputs: ModelInputs
    context: TrainingContext


class Predictions(NamedTuple):
    scores: Sequence[FloatArray] | None = None  # [pairs] for each task; the scores of training pairs are not read
    has_path: Sequence[BoolArray] | None = None  # [pairs] for each task: whether a path connects the pair
    ranks: pd.DataFrame | None = None  # protocol, part, head, relation, tail, side, rank


class TrainedModel(NamedTuple):
    """The result of training with one seed.

    For a model that trains on tasks, `state` is its `Predictions`. Keeping one network for each task would also keep
    each task's graph and paths in memory.
    """

    state: Any = None
    training_seconds: float = 0.0
    history: pd.DataFrame | None = None
    options: Options | None = None  # part of the checkpoint key of a model that depends on this one


class TaskResult(NamedTuple):
    scores: FloatArray
    history: pd.DataFrame | None = None
    has_path: BoolArray | None = None


class _TaskState(NamedTuple):
    """The content of a finished task's checkpoint."""

    tensors: Tensors
    metadata: dict[str, Any]


def create_model_run(model_name: str, inputs: ModelInputs, context: TrainingContext, seed: int) -> ModelRun:
    """Return a run whose context has `seed` and that seed's checkpoint directory."""
    directory = context.checkpoint_directory and context.checkpoint_directory / f"seed_{seed}"
    return ModelRun(model_name, inputs, replace(context, seed=seed, checkpoint_directory=directory))


def get_task_predictions(run: ModelRun, trained: TrainedModel) -> Predictions:
    """Return the predictions of a model that trains on tasks."""
    predictions: Predictions = trained.state
    return predictions


def train_per_task(
    run: ModelRun, checkpoint_prefix: str, cache_inputs: Sequence[Any], train: Callable[[str, Task], TaskResult]
) -> TrainedModel:
    """Call `train(checkpoint_name, task)` in parallel for each task that has no checkpoint for `cache_inputs`."""
    tasks = run.inputs.tasks
    checkpoint_inputs = [run.inputs.data.cache_key, *cache_inputs]

    def get_checkpoint(task: Task) -> Checkpoint:
        name = get_task_checkpoint_name(checkpoint_prefix, task)
        return run.context.get_checkpoint(f"{name}_scores", checkpoint_inputs)

    def train_task(task_index: int) -> _TaskState:
        task = pending_tasks[task_index]
        start_time = time.perf_counter()
        result = train(get_task_checkpoint_name(checkpoint_prefix, task), task)
        state = _encode_task_result(result, time.perf_counter() - start_time)
        get_checkpoint(task).write_state(*state)
        return state

    states = {task: _TaskState(*state) for task in tasks if (state := get_checkpoint(task).read_state())}
    pending_tasks = sort_largest_first([task for task in tasks if task not in states])
    new_states = cluster.parallel_map(train_task, range(len(pending_tasks)), checkpoint_prefix)
    for task, new_state in zip(pending_tasks, new_states, strict=True):
        states[task] = new_state
        if not get_checkpoint(task).read_state():  # the worker does not share this checkpoint directory
            get_checkpoint(task).write_state(*new_state)
    return _merge_task_states([states[task] for task in tasks])


def _encode_task_result(result: TaskResult, seconds: float) -> _TaskState:
    tensors = {"scores": torch.tensor(result.scores)}
    if result.has_path is not None:
        tensors["has_path"] = torch.tensor(result.has_path)
    history = [] if result.history is None else result.history.drop(columns="model").to_dict("records")
    return _TaskState(tensors, {"history": history, "seconds": seconds})


def _merge_task_states(states: list[_TaskState]) -> TrainedModel:
    scores = [state.tensors["scores"].numpy() for state in states]
    has_path = [state.tensors["has_path"].numpy() for state in states if "has_path" in state.tensors]
    epochs = pd.DataFrame([row for state in states for row in state.metadata["history"]])
    concurrent_task_count = min(cluster.get_thread_count(), len(states))
    return TrainedModel(
        state=Predictions(scores, has_path or None),
        training_seconds=sum(state.metadata["seconds"] for state in states) / concurrent_task_count,
        history=epochs.groupby("epoch", as_index=False).mean() if len(epochs) else None,
    )
