"""Training a path model on the labeled pairs of relation tasks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_offsets,
    make_batch_slices,
    pack_pairs,
    unpack_pairs,
)
from factpath.core.options import Options
from factpath.evaluation.task_ranking import compute_mean_average_precision
from factpath.graph.splits import TRAIN, VALID
from factpath.graph.tasks import Task
from factpath.paths.base import ModelSizes, PathModel, PathSet
from factpath.paths.trainer import PathTrainer
from factpath.training.loop import EarlyStoppingOptions, TrainingContext, run_training, use_torch_seed
from factpath.traversal.metapaths import PairMetapaths, select_metapaths

# A type or an entity on the paths of fewer training pairs than this becomes the unknown token.
MIN_PAIRS_PER_TOKEN = 5


class PathOptions(Options):
    steps: int | None = Field(ge=1)
    threshold: float = Field(ge=0, le=1)
    paths: PositiveInt
    type_coverage: float = Field(ge=0, le=1)
    dimensions: int = Field(ge=2, multiple_of=2)
    filters: PositiveInt
    learning_rate: PositiveFloat
    l2: NonNegativeFloat
    batch: PositiveInt | None
    pairs: PositiveInt | None
    schedule: EarlyStoppingOptions


def select_task_metapaths(task: Task, pair_metapaths: PairMetapaths, options: PathOptions) -> PairMetapaths:
    if options.steps:
        pair_metapaths = pair_metapaths.take(pair_metapaths.lengths <= options.steps)
    negative_rows = np.flatnonzero((task.split_ids == TRAIN) & ~task.is_positive)
    return select_metapaths(
        pair_metapaths, task.get_positive_rows(TRAIN), negative_rows, options.threshold, options.paths
    )


def build_typed_paths(
    tasks: Sequence[Task], pair_metapaths: Sequence[PairMetapaths], type_ids: IntArray | None, max_paths_per_pair: int
) -> PathSet:
    """Build the paths of all the tasks' pairs, in task order.

    An entity's token is its entry in `type_ids`, or the entity itself if that is -1. If `type_ids` is None, all
    entities get token 0.
    """
    sizes = np.array([len(task.is_positive) for task in tasks])
    metapaths = PairMetapaths.concatenate(list(pair_metapaths), compute_offsets(sizes).tolist())
    is_training = np.concatenate([task.split_ids == TRAIN for task in tasks])[metapaths.pair_indices]
    tokens = np.zeros_like(metapaths.entities)
    if type_ids is not None:
        entity_types = np.append(type_ids, -1)[np.minimum(metapaths.entities, len(type_ids))]
        tokens = np.where(entity_types >= 0, entity_types, type_ids.max() + 1 + metapaths.entities)
        tokens = np.where(metapaths.entities < 0, -1, tokens)
        tokens = _reindex_tokens(tokens, metapaths.pair_indices, is_training, MIN_PAIRS_PER_TOKEN).clip(min=0)
    steps = _reindex_tokens(metapaths.relations, metapaths.pair_indices, is_training, 1)
    return PathSet.from_paths(
        np.repeat(np.arange(len(tasks)), sizes), metapaths.pair_indices, steps, tokens, max_paths_per_pair
    )


def _reindex_tokens(table: IntArray, pair_indices: IntArray, is_training: BoolArray, min_pair_count: int) -> IntArray:
    """Give ids from 1 to the tokens of at least `min_pair_count` training pairs, and 0 to others. Padding stays -1."""
    _, tokens = unpack_pairs(pd.unique(pack_pairs(pair_indices[is_training, None], table[is_training] + 1).ravel()))
    is_frequent = np.bincount(tokens, minlength=table.max(initial=0) + 2)[1:] >= min_pair_count
    return np.append(np.cumsum(is_frequent) * is_frequent, -1).astype(np.int32)[table]


def train_path_model(
    name: str,
    model_class: type[PathModel],
    tasks: Sequence[Task],
    paths: PathSet,
    *,
    options: PathOptions,
    context: TrainingContext,
) -> tuple[PathModel, pd.DataFrame]:
    """Return the trained model and its history. Early stopping uses the tasks' mean validation MAP."""
    is_positive = np.concatenate([task.is_positive for task in tasks])
    split_ids = np.concatenate([task.split_ids for task in tasks])
    sizes = ModelSizes(
        paths.types.max(initial=0) + 1, paths.steps.max(initial=0) + 1, len(tasks), options.dimensions, options.filters
    )
    with use_torch_seed(context.seed):
        model = model_class(sizes).to(context.hardware.device)
    training_rows = np.flatnonzero(split_ids == TRAIN)
    epoch_size = min(len(training_rows), (options.pairs or len(training_rows)) * len(tasks))
    optimizer = torch.optim.Adam(model.parameters(), options.learning_rate, weight_decay=2 * options.l2, fused=True)
    batch_size = options.batch or int(np.clip(epoch_size // 30, 16, 512))
    trainer = PathTrainer(
        model, optimizer, paths, is_positive, training_rows=training_rows, batch_size=batch_size, epoch_size=epoch_size
    )

    validation_rows = np.flatnonzero(split_ids == VALID)
    query_ids = np.concatenate([task.query_ids for task in tasks])[validation_rows]
    labels = is_positive[validation_rows]
    task_indices = paths.relations[validation_rows]
    task_masks = [task_indices == task_index for task_index in np.unique(task_indices[labels])]

    def compute_validation_map() -> float:
        scores = score_pairs(model, paths, validation_rows)
        task_scores = [
            compute_mean_average_precision(query_ids[mask], labels[mask], scores[mask]) for mask in task_masks
        ]
        return float(np.mean(task_scores))

    validate = compute_validation_map if task_masks else None
    cache_inputs = [model_class, *paths, is_positive, split_ids, options]
    history = run_training(name, trainer, validate, options.schedule, context=context, cache_inputs=cache_inputs)
    return model, history


@torch.no_grad()
def score_pairs(model: PathModel, paths: PathSet, rows: IntArray) -> FloatArray:
    """Return the logits of `rows`, rounded so that pairs with equal paths tie regardless of their batches."""
    logits = [model(paths.take(rows[batch]))[0].cpu().numpy() for batch in make_batch_slices(len(rows), 2048)]
    return np.concatenate([np.zeros(0), *logits]).round(5)
