"""An estimate of how many facts of a relation an entity lacks, from the facts that it has.

A film with actors and a genre but no language lacks a language. A small network learns this by self-supervision:
a tenth of each entity's edges are dropped, and it predicts the number of dropped edges of each relation.
"""

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_offsets,
    compute_segment_ids,
    concatenate_ranges,
    make_batch_slices,
)
from factpath.core.options import Options
from factpath.graph.adjacency import Adjacency
from factpath.graph.graph import Graph
from factpath.training.hardware import to_model_device
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    run_training,
    take_gradient_step,
    use_torch_seed,
)

EDGE_DROP_RATE = 0.1
_BATCHES_PER_EPOCH = 100
_MAX_CELLS_PER_BATCH = 500_000  # entities times relations
_MAX_ABS_LOG_RATE = 12.0


class MissingEdgeOptions(Options):
    dimensions: PositiveInt
    schedule: EarlyStoppingOptions


class MissingEdgeEstimator(nn.Module):
    """Predicts the log of a Poisson rate, on the scale of a graph that lacks `EDGE_DROP_RATE` of its facts."""

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__()
        self.presence = nn.Parameter(0.1 * torch.randn(relation_count, dimensions))
        self.amount = nn.Parameter(0.1 * torch.randn(relation_count, dimensions))
        self.mixer = nn.Sequential(nn.LayerNorm(dimensions), nn.ReLU(), nn.Linear(dimensions, dimensions), nn.ReLU())
        self.output = nn.Linear(dimensions, relation_count)
        self.own = nn.Parameter(torch.zeros(relation_count, 2))  # weights on the presence and log count of the relation
        nn.init.constant_(self.output.bias, -4.0)

    def encode_profiles(self, relations: IntArray, edge_counts: IntArray, offsets: IntArray) -> Tensor:
        """Return [entities, dimensions], from each entity's relations and their edge counts."""
        indices = to_model_device(relations, self).long()
        starts = to_model_device(offsets[:-1], self).long()
        counts = to_model_device(edge_counts.astype(np.float32), self)
        presence = functional.embedding_bag(
            indices, self.presence, starts, mode="sum", per_sample_weights=counts.sign()
        )
        amount = functional.embedding_bag(indices, self.amount, starts, mode="sum", per_sample_weights=counts.log1p())
        return self.mixer(presence + amount)

    def compute_log_rates(self, base_log_rates: Tensor, count_weights: Tensor, edge_counts: Tensor) -> Tensor:
        presence_weights, amount_weights = count_weights.unbind(-1)
        log_rates = base_log_rates + presence_weights * edge_counts.sign() + (1 + amount_weights) * edge_counts.log1p()
        return log_rates.clamp(max=_MAX_ABS_LOG_RATE)

    @torch.no_grad()
    def encode_entities(self, adjacency: Adjacency) -> Tensor:
        """Return the profile of every entity. Relations that were added after training are ignored."""
        is_trained_relation = adjacency.group_relations < self.output.out_features
        return self.encode_profiles(
            adjacency.group_relations * is_trained_relation,
            adjacency.group_sizes * is_trained_relation,
            adjacency.entity_offsets,
        )

    @torch.no_grad()
    def estimate_log_rates(self, profiles: Tensor, relations: IntArray, edge_counts: IntArray) -> FloatArray:
        """Return the log rate for each profile, given a relation and the entity's current edge count for it."""
        rows = torch.as_tensor(relations)
        base_log_rates = (profiles * self.output.weight.index_select(0, rows)).sum(1) + self.output.bias[rows]
        log_rates = self.compute_log_rates(
            base_log_rates, self.own[rows], torch.as_tensor(edge_counts, dtype=torch.float32)
        )
        return log_rates.clamp(min=-_MAX_ABS_LOG_RATE).numpy()


class _EdgeDropTrainer:
    def __init__(self, model: MissingEdgeEstimator, adjacency: Adjacency) -> None:
        self.model = model
        self.adjacency = adjacency
        self.group_sizes = adjacency.group_sizes
        self.optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, weight_decay=0.01, fused=True)

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        batch_size = int(np.clip(self.adjacency.entity_count // 16, 64, 512))
        batch_size = min(batch_size, max(_MAX_CELLS_PER_BATCH // self.model.output.out_features, 16))
        entities = rng.integers(0, self.adjacency.entity_count, _BATCHES_PER_EPOCH * batch_size)
        return [entities[batch_slice] for batch_slice in make_batch_slices(len(entities), batch_size)]

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        lengths = self.adjacency.entity_offsets[batch + 1] - self.adjacency.entity_offsets[batch]
        groups = concatenate_ranges(self.adjacency.entity_offsets[batch], lengths)
        offsets = compute_offsets(lengths)
        relations = self.adjacency.group_relations[groups]
        dropped = rng.binomial(self.group_sizes[groups], EDGE_DROP_RATE)
        tables = np.zeros((2, len(batch), self.model.output.out_features), np.float32)
        tables[:, compute_segment_ids(offsets), relations] = self.group_sizes[groups] - dropped, dropped
        counts, dropped_counts = to_model_device(tables, self.model)
        base_log_rates = self.model.output(
            self.model.encode_profiles(relations, self.group_sizes[groups] - dropped, offsets)
        )
        log_rates = self.model.compute_log_rates(base_log_rates, self.model.own, counts)
        # Each loss is divided by about the count's standard deviation, or hubs would dominate the sum.
        losses = (
            functional.poisson_nll_loss(log_rates, dropped_counts, reduction="none")
            * (1 + EDGE_DROP_RATE * counts).rsqrt()
        )
        return take_gradient_step(self.optimizer, losses.sum() / len(batch))


def train_missing_edge_estimator(
    graph: Graph, options: MissingEdgeOptions, context: TrainingContext
) -> tuple[MissingEdgeEstimator, pd.DataFrame]:
    with use_torch_seed(context.seed):
        model = MissingEdgeEstimator(graph.directed_relation_count, options.dimensions).to(context.hardware.device)
    trainer = _EdgeDropTrainer(model, graph.adjacency)
    return model, run_training(
        "shortfall", trainer, None, options.schedule, context=context, cache_inputs=[graph.facts, options]
    )
