"""The trainer of embedding models: cross-entropy of each query's tails, with Adagrad."""

from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from factpath.core.arrays import IntArray, compute_offsets, compute_segment_ranks, concatenate_ranges
from factpath.embeddings.base import EmbeddingModel
from factpath.embeddings.softmax import SAMPLE_COUNT, SoftmaxSampler
from factpath.graph.adjacency import Adjacency
from factpath.training.hardware import Hardware, to_model_device
from factpath.training.loop import make_shuffled_batches, use_torch_seed

# Tails that share a query share its scores. More of them in one example would make hubs' steps too large.
MAX_TAILS_PER_EXAMPLE = 16


class SoftmaxTrainer:
    """Ranks each query's tails among all entities or, given `negative_count`, among a sample of that size.

    The sample is shared by the batch, includes the batch's tails, and is corrected for each entity's inclusion
    probability (Bengio and Senécal, 2008). In both cases a step updates only the entities with a nonzero gradient,
    using one Adagrad accumulator per row.
    """

    def __init__(
        self,
        model: EmbeddingModel,
        adjacency: Adjacency,
        *,
        batch_size: int,
        learning_rate: float,
        negative_count: int | None,
        hardware: Hardware,
    ) -> None:
        self.model = model.to(hardware.device)
        self.adjacency = adjacency
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.negative_count = negative_count
        self.device = hardware.device
        self.sampler = SoftmaxSampler(hardware.dtype)
        self.optimizer = model.optimizer(learning_rate)
        # The entity table never gets a `grad`, so the optimizer only stores this state for the sparse updates.
        squared_gradient_sums = torch.zeros(len(model.entities), device=self.device)
        self.optimizer.state[model.entities] = {"sum": squared_gradient_sums, "step": torch.zeros(())}

        example_counts = -(-adjacency.group_sizes // MAX_TAILS_PER_EXAMPLE)
        groups = np.repeat(np.arange(len(example_counts)), example_counts)
        skipped_counts = compute_segment_ranks(groups) * MAX_TAILS_PER_EXAMPLE
        self.heads = adjacency.group_heads[groups]
        self.relations = adjacency.group_relations[groups].astype(np.int64)
        self.edge_starts = adjacency.group_offsets[groups] + skipped_counts
        self.tail_counts = np.minimum(adjacency.group_sizes[groups] - skipped_counts, MAX_TAILS_PER_EXAMPLE)

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        return make_shuffled_batches(np.arange(len(self.heads)), self.batch_size, rng)

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        tail_counts = self.tail_counts[batch]
        tails = self.adjacency.tails[concatenate_ranges(self.edge_starts[batch], tail_counts)].astype(np.int64)
        sampled_tails = self.adjacency.tails[self.edge_starts[batch] + rng.integers(0, tail_counts)].astype(np.int64)
        endpoints = self._to_tensor(np.concatenate([self.heads[batch], sampled_tails]))
        relations = self._to_tensor(self.relations[batch])
        tail_ids = self._to_tensor(tails)
        example_weights = self._to_tensor((tail_counts / len(tails)).astype(np.float32))
        table = self.model.entities.detach()

        endpoint_vectors = table.index_select(0, endpoints).requires_grad_()
        head_vectors, tail_vectors = endpoint_vectors.chunk(2)
        with use_torch_seed(int(rng.integers(2**31))):
            queries = self.model.query(functional.dropout(head_vectors, self.model.regularisers.dropout), relations)
        side_loss = self.model.side_loss(head_vectors, relations, tail_vectors) @ example_weights
        samples, log_normalizers = self._sample_candidates(queries.detach(), self.heads[batch], tails, rng)

        # d loss / d score is sparse: example weight / SAMPLE_COUNT at each sample, and -1 / edges at each tail.
        expected_vectors = functional.embedding_bag(samples, table, mode="mean") * example_weights[:, None]
        target_vectors = functional.embedding_bag(
            tail_ids, table, self._to_tensor(compute_offsets(tail_counts)[:-1]), mode="sum"
        )
        target_vectors /= len(tails)
        self.optimizer.zero_grad()
        torch.autograd.backward([queries, side_loss], [expected_vectors - target_vectors, None])
        self.optimizer.step()

        example_indices = torch.arange(len(batch), device=self.device)
        vectors = [queries.detach(), cast(Tensor, endpoint_vectors.grad)]
        # The entity gradient's terms: entities, rows of `vectors`, and weights.
        terms = [
            (
                samples.flatten(),
                example_indices.repeat_interleave(SAMPLE_COUNT),
                example_weights.repeat_interleave(SAMPLE_COUNT) / SAMPLE_COUNT,
            ),
            (
                tail_ids,
                example_indices.repeat_interleave(self._to_tensor(tail_counts)),
                example_weights.new_full([len(tails)], -1 / len(tails)),
            ),
            (
                endpoints,
                len(batch) + torch.arange(len(endpoints), device=self.device),
                example_weights.new_ones(len(endpoints)),
            ),
        ]
        self._update_entity_rows(torch.cat(vectors), *(torch.cat(column) for column in zip(*terms, strict=True)))
        return float(log_normalizers @ example_weights - (queries.detach() * target_vectors).sum() + side_loss.detach())

    def _sample_candidates(
        self, queries: Tensor, heads: IntArray, tails: IntArray, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        table = self.model.entities.detach()
        if self.negative_count is None:
            return self.sampler.sample_candidates(queries, table, None, rng)
        batch_entities = np.concatenate([heads, tails]) if self.model.favours_head else tails
        sample = np.unique(np.concatenate([batch_entities, rng.integers(0, len(table), self.negative_count)]))
        expected_batch_counts = self.adjacency.get_degrees(sample) * len(batch_entities) / len(self.adjacency.tails)
        expected_counts = self.negative_count / len(table) + expected_batch_counts
        logit_offsets = self._to_tensor(-np.log(-np.expm1(-expected_counts)).astype(np.float32))
        columns = self._to_tensor(sample)
        samples, log_normalizers = self.sampler.sample_candidates(
            queries, table.index_select(0, columns), logit_offsets, rng
        )
        return columns[samples], log_normalizers

    def _update_entity_rows(self, vectors: Tensor, entities: Tensor, sources: Tensor, weights: Tensor) -> None:
        """Take one Adagrad step, in which each term adds `weight * vectors[source]` to its entity's gradient."""
        entities, order = entities.sort(stable=True)
        rows, counts = entities.unique_consecutive(return_counts=True)
        gradients = functional.embedding_bag(
            sources[order], vectors, counts.cumsum(0) - counts, mode="sum", per_sample_weights=weights[order]
        )
        self.model.tie_gradients(rows, gradients)
        squared_gradient_sums = self.optimizer.state[self.model.entities]["sum"]
        squared_gradient_sums[rows] += torch.linalg.vector_norm(gradients, dim=1).square() / gradients.shape[1]
        gradients *= (-self.learning_rate / (squared_gradient_sums[rows].sqrt() + 1e-10))[:, None]
        self.model.entities.detach().index_add_(0, rows, gradients)
        self.model.tie_rows(rows)

    def _to_tensor(self, array: np.ndarray) -> Tensor:
        return to_model_device(array, self.model)
