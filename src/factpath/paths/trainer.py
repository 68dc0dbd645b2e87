"""The trainer of path models, and the default model's task: to separate known facts from other rule predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch.nn import functional

from factpath.core import parallel
from factpath.core.arrays import BoolArray, IntArray, compute_segment_ranks, make_batch_slices, subsample_rows
from factpath.core.options import Options
from factpath.graph.entity_types import compute_type_labels, encode_types
from factpath.graph.graph import Graph
from factpath.paths.base import PathModel, PathSet
from factpath.paths.pkicla import MatchingPkicla
from factpath.rules.matches import RuleMatches, predict_tails
from factpath.rules.path_rules import Rules
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    make_shuffled_batches,
    run_training,
    take_gradient_step,
    use_torch_seed,
)

CANDIDATES_PER_QUERY = 64
POSITIVES_PER_QUERY = 4
NEGATIVES_PER_QUERY = 12


class PkiclaOptions(Options):
    dimensions: int = Field(ge=2, multiple_of=2)
    queries: PositiveInt
    learning_rate: PositiveFloat
    schedule: EarlyStoppingOptions


class TrainedPkicla(NamedTuple):
    model: MatchingPkicla
    type_labels: pd.Index  # the vocabulary of entity types
    history: pd.DataFrame


class _Examples(NamedTuple):
    heads: IntArray  # [queries]
    relations: IntArray  # [queries]
    matches: RuleMatches  # a row for each example
    is_positive: BoolArray  # [examples]


class PathTrainer:
    """Minimizes binary cross-entropy. Each epoch draws a new sample of `epoch_size` of the `training_rows`."""

    def __init__(
        self,
        model: PathModel,
        optimizer: torch.optim.Optimizer,
        paths: PathSet,
        is_positive: BoolArray,
        *,
        training_rows: IntArray,
        batch_size: int,
        epoch_size: int,
    ) -> None:
        self.model = model
        self.optimizer = optimizer
        self.paths = paths
        self.is_positive = is_positive
        self.training_rows = training_rows
        self.batch_size = batch_size
        self.epoch_size = epoch_size

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        return make_shuffled_batches(subsample_rows(self.training_rows, self.epoch_size, rng), self.batch_size, rng)

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        return take_gradient_step(self.optimizer, self.compute_loss(batch))

    def compute_loss(self, rows: IntArray) -> torch.Tensor:
        logits, _ = self.model(self.paths.take(rows))
        return functional.binary_cross_entropy_with_logits(logits, torch.as_tensor(self.is_positive[rows]).to(logits))


def train_pkicla(graph: Graph, rules: Rules, options: PkiclaOptions, context: TrainingContext) -> TrainedPkicla:
    """Train PKICLA on the paths of `rules`. Early stopping uses the loss on every tenth query."""
    type_labels = compute_type_labels(graph).unique().sort_values()
    heads, relations, matches, is_positive = _sample_examples(
        graph, rules, options.queries, np.random.default_rng(context.seed)
    )
    paths = PathSet.from_rule_matches(matches, rules, heads, relations, encode_types(graph, type_labels))
    with use_torch_seed(context.seed):
        model = MatchingPkicla(len(type_labels) + 1, graph.directed_relation_count, options.dimensions)
    model.to(context.hardware.device)
    is_validation = matches.query_indices % 10 == 9
    training_rows = np.flatnonzero(~is_validation)
    validation_rows = np.flatnonzero(is_validation)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.learning_rate, weight_decay=0.02, fused=True)
    trainer = PathTrainer(
        model,
        optimizer,
        paths,
        is_positive,
        training_rows=training_rows,
        batch_size=int(np.clip(len(training_rows) // 40, 64, 2048)),
        epoch_size=len(training_rows),
    )
    validate = (lambda: -trainer.compute_loss(validation_rows).item()) if len(validation_rows) else None
    cache_inputs = [*paths, is_positive, options]
    history = run_training(
        "pkicla_part", trainer, validate, options.schedule, context=context, cache_inputs=cache_inputs
    )
    return TrainedPkicla(model, type_labels, history)


def _sample_examples(graph: Graph, rules: Rules, query_count: int, rng: np.random.Generator) -> _Examples:
    """Sample queries and some of the rules' top tails for each, labeled by whether they are facts.

    Positives and negatives come from the same candidate list. With all facts as positives but only the top tails as
    negatives, low-confidence paths would correlate with a positive label.
    """
    adjacency = graph.adjacency
    groups = np.flatnonzero(np.isin(adjacency.group_relations, rules.relations))
    sort_keys = rng.exponential(size=len(groups)) / adjacency.group_sizes[groups]  # a sample weighted by size
    groups = groups[np.argsort(sort_keys)[:query_count]]
    groups = groups[np.argsort(adjacency.group_relations[groups], kind="stable")]
    heads = adjacency.group_heads[groups]
    relations = adjacency.group_relations[groups].astype(np.int64)
    seed = rng.integers(2**32)

    def sample_chunk(chunk: slice) -> tuple[RuleMatches, BoolArray]:
        matches = predict_tails(adjacency, rules, heads[chunk], relations[chunk], CANDIDATES_PER_QUERY)
        query_indices = matches.query_indices + chunk.start
        is_positive = adjacency.contains_edges(
            np.column_stack([heads[query_indices], relations[query_indices], matches.tails])
        )
        stratum_ids = 2 * query_indices + is_positive
        order = np.lexsort((np.random.default_rng([seed, chunk.start]).random(len(stratum_ids)), stratum_ids))
        limits = np.where(is_positive[order], POSITIVES_PER_QUERY, NEGATIVES_PER_QUERY)
        rows = order[compute_segment_ranks(stratum_ids[order]) < limits]
        return matches._replace(query_indices=query_indices).take(rows), is_positive[rows]

    chunks = make_batch_slices(len(heads), 512) or [slice(0, 0)]
    chunk_matches, chunk_labels = zip(*parallel.parallel_map(sample_chunk, chunks, "Finding paths"), strict=True)
    matches = RuleMatches(*map(np.concatenate, zip(*chunk_matches, strict=True)))
    return _Examples(heads, relations, matches, np.concatenate(chunk_labels))
