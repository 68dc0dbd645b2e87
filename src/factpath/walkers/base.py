"""The base class of the walking agents, their shared action scorer, and their training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from factpath.core.arrays import BoolArray, FloatArray, IntArray, make_batch_slices, pack_pairs, subsample_rows
from factpath.core.options import Options
from factpath.embeddings.base import Ranker
from factpath.evaluation.task_ranking import compute_mean_average_precision
from factpath.graph.entity_types import infer_type_ids
from factpath.graph.splits import TRAIN, VALID
from factpath.graph.tasks import Task
from factpath.training.hardware import to_model_device
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    run_training,
    take_gradient_step,
    use_torch_seed,
)
from factpath.traversal.metapaths import PairMetapaths
from factpath.walkers.environment import ActionSpace, Environment

BATCHES_PER_EPOCH = 25
MAX_VALIDATION_HEADS = 128
# A tail of at least this many training pairs has a separate embedding. Other entities use the embedding of their type.
MIN_PAIRS_PER_TAIL = 5
MASKED_LOGIT = -1e4


class WalkerOptions(Options):
    steps: PositiveInt
    width: PositiveInt
    dimensions: PositiveInt
    learning_rate: PositiveFloat
    batch: PositiveInt
    rollouts: PositiveInt
    search: PositiveInt
    schedule: EarlyStoppingOptions


class WalkerInputs(NamedTuple):
    """The inputs of a `Walker`. Calling `routes` returns the searched metapaths of the task's pairs."""

    task: Task
    routes: Callable[[], PairMetapaths]
    embedding: Ranker | None
    options: WalkerOptions


class Walker(nn.Module, ABC):
    """An agent for one task. `pretrained` names the embedding model that it receives as `WalkerInputs.embedding`."""

    pretrained: str | None = None

    def __init__(self, walker_inputs: WalkerInputs) -> None:
        super().__init__()
        self.task = walker_inputs.task
        self.options = walker_inputs.options
        self.environment = Environment(self.task.graph, self.options.width)
        self._positive_pair_keys = pack_pairs(*self.task.edges[self.task.get_positive_rows(TRAIN), ::2].T)

    @abstractmethod
    def loss(self, edges: IntArray, rng: np.random.Generator) -> Tensor:
        """Return the loss for `edges`, a batch of positive training pairs."""

    @abstractmethod
    def score(self, rows: IntArray) -> FloatArray:
        """Return a score for each of the task's pairs in `rows`."""

    def rewards(self, heads: IntArray, ends: IntArray) -> BoolArray:
        return np.isin(pack_pairs(heads, ends), self._positive_pair_keys)

    def tensor(self, array: np.ndarray) -> Tensor:
        return to_model_device(array, self)

    def score_by_ends(self, rows: IntArray, explore: Callable[[IntArray], tuple[IntArray, FloatArray]]) -> FloatArray:
        """Sum the values of the walks that end at each pair's tail. Unreached tails tie at 0.

        `explore` maps a batch of heads to the end entities and the values of their walks, each [heads, walks].
        """
        heads, head_indices = np.unique(self.task.edges[rows, 0], return_inverse=True)
        batch_results = [explore(heads[batch]) for batch in make_batch_slices(len(heads), 128)]
        end_entities, walk_values = map(np.concatenate, zip(*batch_results, strict=True))
        pair_keys = pack_pairs(np.arange(len(heads))[:, None], end_entities).ravel()
        totals = pd.Series(walk_values.ravel().astype(float)).groupby(pair_keys).sum()
        return totals.reindex(pack_pairs(head_indices, self.task.edges[rows, 2]), fill_value=0.0).to_numpy()


class ActionScorer(nn.Module):
    """Scores an action by the dot product of a state's key and the sum of its relation and entity type embeddings."""

    def __init__(self, task: Task, dimensions: int) -> None:
        super().__init__()
        type_ids = infer_type_ids(task.graph)
        is_frequent_tail = (
            np.bincount(task.edges[task.get_rows(TRAIN), 2], minlength=len(type_ids)) >= MIN_PAIRS_PER_TAIL
        )
        self.type_ids = np.where(is_frequent_tail, type_ids.max() + np.cumsum(is_frequent_tail), type_ids)
        self.relation_embeddings = nn.Parameter(0.3 * torch.randn(task.graph.directed_relation_count, dimensions))
        self.type_embeddings = nn.Parameter(0.1 * torch.randn(int(self.type_ids.max()) + 1, dimensions))
        self.key_projection = nn.Linear(dimensions, dimensions)
        self.fan_out_weight = nn.Parameter(torch.tensor(-1.0))  # initially, all relations are equally probable

    def embed_entities(self, entities: IntArray) -> Tensor:
        return self.type_embeddings.index_select(0, to_model_device(self.type_ids[entities], self))

    def embed_actions(self, relations: IntArray, entities: IntArray) -> Tensor:
        return self.relation_embeddings.index_select(0, to_model_device(relations, self)) + self.embed_entities(
            entities
        )

    def forward(self, states: Tensor, action_space: ActionSpace) -> Tensor:
        """Return the logits [walkers, max_actions] of the actions in `action_space`."""
        keys = self.key_projection(states)
        relations = to_model_device(action_space.relations, self)
        type_ids = to_model_device(self.type_ids[action_space.entities], self)
        logits = (keys @ self.relation_embeddings.T).gather(1, relations)
        logits = logits + (keys @ self.type_embeddings.T).gather(1, type_ids)
        logits = logits + self.fan_out_weight * to_model_device(action_space.log_fan_outs, self)
        return logits.masked_fill(to_model_device(~action_space.is_valid, self), MASKED_LOGIT)


def sample_actions(log_probabilities: Tensor, rng: np.random.Generator) -> IntArray:
    """Sample one column index from each row of `log_probabilities`."""
    cumulative_probabilities = log_probabilities.detach().softmax(1).cumsum(1).cpu().numpy()
    return (
        cumulative_probabilities
        < rng.uniform(1e-6, 1 - 1e-6, (len(cumulative_probabilities), 1)) * cumulative_probabilities[:, -1:]
    ).sum(axis=1)


class _WalkerTrainer:
    def __init__(self, model: Walker) -> None:
        self.model = model
        self.edges = model.task.edges[model.task.get_positive_rows(TRAIN)]
        self.optimizer = torch.optim.Adam(model.parameters(), model.options.learning_rate, fused=True)

    def make_batches(self, rng: np.random.Generator) -> list[Any]:
        return list(rng.integers(0, len(self.edges), (BATCHES_PER_EPOCH, self.model.options.batch)))

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        return take_gradient_step(self.optimizer, self.model.loss(self.edges[batch], rng))


def train_walker(
    name: str,
    model_class: type[Walker],
    walker_inputs: WalkerInputs,
    checkpoint_inputs: list[Any],
    context: TrainingContext,
) -> tuple[Walker, pd.DataFrame]:
    """Return the trained agent and its training history. Early stopping uses the MAP of sampled validation heads."""
    task = walker_inputs.task
    _ = task.graph.adjacency  # build the cached adjacency first, because `use_torch_seed` blocks other threads
    with use_torch_seed(context.seed):
        walker = model_class(walker_inputs).to(context.hardware.device)
    heads = subsample_rows(
        np.unique(task.query_ids[task.get_positive_rows(VALID)]),
        MAX_VALIDATION_HEADS,
        np.random.default_rng(context.seed),
    )
    rows = np.flatnonzero((task.split_ids == VALID) & np.isin(task.query_ids, heads))

    def compute_validation_map() -> float:
        return compute_mean_average_precision(task.query_ids[rows], task.is_positive[rows], walker.score(rows))

    return walker, run_training(
        name,
        _WalkerTrainer(walker),
        compute_validation_map if len(rows) else None,
        walker_inputs.options.schedule,
        context=context,
        cache_inputs=checkpoint_inputs,
    )
