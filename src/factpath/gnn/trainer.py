"""GNN training: each epoch holds out some facts, and predicts them from the remaining graph."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_group_offsets,
    compute_segment_ranks,
    pack_pairs,
    subsample_rows,
    unpack_pairs,
)
from factpath.core.options import Options
from factpath.gnn.model import select_rows
from factpath.gnn.pair_model import PairGNN
from factpath.graph.adjacency import Adjacency, invert_relation
from factpath.graph.splits import SplitOptions, Splits
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    make_shuffled_batches,
    run_training,
    use_torch_seed,
)
from factpath.traversal.random_walks import find_nearest_entities

HOLDOUT_FRACTION = 0.05
QUERIES_PER_STEP = 16
RELATION_COUNT_THRESHOLD = 2000  # A step's cost grows with the directed relations, so more of them get fewer steps.
FREQUENT_NEGATIVE_COUNT = 48  # tails of the query's relation
NEARBY_NEGATIVE_COUNT = 12  # entities near the query's head
UNIFORM_NEGATIVE_COUNT = 6
MAX_NEGATIVE_COUNT = FREQUENT_NEGATIVE_COUNT + NEARBY_NEGATIVE_COUNT + UNIFORM_NEGATIVE_COUNT
WARMUP_FRACTION = 0.1  # of the steps; the learning rate then decays linearly


class GNNOptions(Options):
    queries: NonNegativeInt
    epochs: PositiveInt
    most_edges: PositiveInt
    learning_rate: PositiveFloat


class _EpochSplit(NamedTuple):
    remaining_edges: Adjacency
    degree_features: sparse.csr_array  # of the remaining graph
    held_out_edges: Adjacency


class _GNNTrainer:
    """Sampled softmax of each held-out tail against negatives, corrected for their sampling probabilities."""

    def __init__(self, model: PairGNN, splits: Splits, options: GNNOptions, epoch_count: int) -> None:
        self.model = model
        self.splits = splits
        self.options = options
        self.epoch_count = epoch_count
        self.optimizer = torch.optim.AdamW(model.parameters(), options.learning_rate, weight_decay=0.01, fused=True)
        self.graph = splits.training_graph
        self.cumulative_weights = np.append(0, np.cumsum(np.sqrt(self.graph.relation_entity_counts.data)))

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        step_cost = max(self.graph.directed_relation_count / RELATION_COUNT_THRESHOLD, 1)
        query_count = int(self.options.queries / self.epoch_count / step_cost) + 1
        split_options = SplitOptions(share=HOLDOUT_FRACTION, most=4 * query_count)
        is_held_out = self.splits.sample_holdout(split_options, int(rng.integers(2**31)))
        remaining_graph = self.graph.remove_facts(is_held_out)
        held_out_edges = self.graph.remove_facts(~is_held_out).adjacency
        degree_features = self.model.compute_degree_features(remaining_graph)
        self.epoch_split = _EpochSplit(remaining_graph.adjacency, degree_features, held_out_edges)
        groups = subsample_rows(np.arange(len(held_out_edges.group_keys)), query_count, rng)
        batches = make_shuffled_batches(groups, QUERIES_PER_STEP, rng)
        self.step_count = len(batches) * self.epoch_count
        return batches

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        loss = self._compute_loss(batch, rng)
        self.optimizer.param_groups[0]["lr"] = self._compute_learning_rate()
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        return loss.item()

    def _compute_loss(self, batch: IntArray, rng: np.random.Generator) -> Tensor:
        held_out_edges = self.epoch_split.held_out_edges
        heads, relations = unpack_pairs(held_out_edges.group_keys[batch])
        positives = pack_pairs(*held_out_edges.get_answers(heads, relations))
        negatives, probabilities = self._sample_negatives(heads, relations, rng)
        keys, inverse_indices = np.unique(np.concatenate([positives, negatives]), return_inverse=True)
        query_indices, tails = unpack_pairs(keys)
        offsets = compute_group_offsets(query_indices, len(batch))
        unique_scores = self.model(
            self.epoch_split.remaining_edges,
            self._compute_entity_features,
            heads,
            relations,
            offsets=offsets,
            tails=tails,
        )
        scores = select_rows(unique_scores, inverse_indices)

        negative_queries, _ = unpack_pairs(negatives)
        corrected_scores = scores[len(positives) :] - torch.as_tensor(np.log(probabilities)).float()
        negative_logits = torch.full((len(batch), MAX_NEGATIVE_COUNT), -1e4)
        negative_logits[negative_queries, compute_segment_ranks(negative_queries)] = corrected_scores
        positive_queries, _ = unpack_pairs(positives)
        score_gaps = select_rows(negative_logits.logsumexp(1), positive_queries) - scores[: len(positives)]
        return functional.softplus(score_gaps).sum() / len(batch)

    def _compute_learning_rate(self) -> float:
        progress = float(self.optimizer.state[self.model.questions].get("step", 0) + 1) / self.step_count
        return self.options.learning_rate * max(min(progress / WARMUP_FRACTION, 1.02 - progress), 0.02)

    def _sample_negatives(
        self, heads: IntArray, relations: IntArray, rng: np.random.Generator
    ) -> tuple[IntArray, FloatArray]:
        """Return the sorted `pack_pairs` keys of query index and false tail, and each one's sampling probability."""
        edge_counts = self.graph.relation_entity_counts
        adjacency = self.graph.adjacency
        entity_count = len(self.graph.nodes)
        inverse_relations = invert_relation(relations)
        # Systematic sampling of each relation's tails, weighted by the square root of their edge counts.
        weight_starts = self.cumulative_weights[edge_counts.indptr[inverse_relations]][:, None]
        weight_sums = self.cumulative_weights[edge_counts.indptr[inverse_relations + 1]][:, None] - weight_starts
        positions = np.arange(FREQUENT_NEGATIVE_COUNT) + rng.uniform(0.001, 0.999, (len(heads), 1))
        thresholds = weight_starts + weight_sums * positions / FREQUENT_NEGATIVE_COUNT
        frequent_tails = edge_counts.indices[np.searchsorted(self.cumulative_weights, thresholds) - 1]
        uniform_tails = rng.integers(entity_count, size=(len(heads), UNIFORM_NEGATIVE_COUNT))
        sampled_keys = pack_pairs(np.arange(len(heads))[:, None], np.hstack([frequent_tails, uniform_tails]))
        nearby_keys = pack_pairs(
            *find_nearest_entities(self.epoch_split.remaining_edges, heads, relations, NEARBY_NEGATIVE_COUNT)
        )
        keys = np.union1d(sampled_keys, nearby_keys)

        query_indices, tails = unpack_pairs(keys)
        _, tail_edge_counts = adjacency.locate_answers(tails, inverse_relations[query_indices])
        expected_counts = (
            FREQUENT_NEGATIVE_COUNT * np.sqrt(tail_edge_counts) / weight_sums[query_indices, 0]
            + UNIFORM_NEGATIVE_COUNT / entity_count
            + np.isin(keys, nearby_keys)
        )
        is_negative = ~adjacency.contains_edges(
            np.column_stack([heads[query_indices], relations[query_indices], tails])
        )
        return keys[is_negative], np.minimum(expected_counts, 1)[is_negative]

    def _compute_entity_features(self, entities: IntArray) -> Tensor:
        inverse_indices, unique_entities = pd.factorize(entities)
        features = _SparseProduct.apply(self.epoch_split.degree_features[unique_entities], self.model.traits)
        return select_rows(features, inverse_indices)


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: sparse.csr_array, weights: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ weights.detach().numpy())

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.matrix.T @ output_gradient.numpy())


def train_gnn(
    splits: Splits, is_reversed: BoolArray, options: GNNOptions, context: TrainingContext
) -> tuple[PairGNN, pd.DataFrame]:
    """Return the trained model and its history. Training runs on the CPU, because the message-passing kernels do."""
    graph = splits.training_graph
    with use_torch_seed(context.seed):
        model = PairGNN(is_reversed)
    epochs = int(np.clip(options.most_edges // len(graph.adjacency.tails), min(2, options.epochs), options.epochs))
    schedule = EarlyStoppingOptions(epochs=epochs, patience=1, min_gain=0)
    cache_inputs = [
        graph.facts,
        splits.validation_facts,
        splits.requested_relations,
        splits.groups_redundant_facts,
        is_reversed,
        options,
    ]
    trainer = _GNNTrainer(model, splits, options, epochs)
    history = run_training("messenger_part", trainer, None, schedule, context=context, cache_inputs=cache_inputs)
    model.questions.data[np.setdiff1d(np.arange(graph.directed_relation_count), splits.target_relations)] = 0
    return model, history
