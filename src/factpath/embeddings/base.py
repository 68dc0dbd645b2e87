"""The base classes of embedding models."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from factpath.core.arrays import FloatArray, IntArray
from factpath.training.hardware import to_model_device

# With more directed relations than this, relation prediction uses only the batch's relations as negatives.
MAX_NEGATIVE_RELATIONS = 1024


class Regularization(NamedTuple):
    n3: float = 0.0  # the weight of the N3 penalty (Lacroix et al., 2018)
    relation_loss: float = 0.0  # the weight of the relation prediction loss (Chen et al., 2021)
    dropout: float = 0.0


class Ranker(nn.Module, ABC):
    """A model that scores edges. Scores are float32 whatever the training precision, since bfloat16 causes ties."""

    entities: nn.Parameter  # [entities, width]
    relations: nn.Parameter  # [directed relations, width]

    @abstractmethod
    def score_all(self, heads: IntArray, relations: IntArray) -> FloatArray:
        """Return the scores [queries, trained entities]."""

    @abstractmethod
    def score_edges(self, edges: IntArray) -> FloatArray:
        """Return the scores [n] of `edges` [n, 3], whose tails must be trained entities."""

    def score_widely(self, heads: IntArray, relations: IntArray, entity_count: int) -> FloatArray:
        """Return `score_all` padded to `entity_count` columns. Untrained entities and relations score lowest."""
        is_trained = relations < len(self.relations)
        trained_scores = self.score_all(heads[is_trained], relations[is_trained])
        if trained_scores.shape == (len(heads), entity_count):
            return trained_scores
        scores = np.full((len(heads), entity_count), trained_scores.min(initial=0) - 1, np.float32)
        scores[is_trained, : trained_scores.shape[1]] = trained_scores
        return scores

    def vectors_of(self, entities: IntArray) -> Tensor:
        """Return the vectors of `entities`. An entity added after training gets the mean vector."""
        is_unseen = to_model_device(entities >= len(self.entities), self)
        vectors = self.entities.index_select(0, to_model_device(entities, self).masked_fill(is_unseen, 0))
        if is_unseen.any():
            vectors[is_unseen] = self.entities.mean(0)
        return vectors


class EmbeddingModel(Ranker):
    """Scores (head, relation, tail) as a query vector times the tail's row of `entities`.

    So one matrix product ranks all entities. Relations are directed: an inverse has separate weights.
    A subclass implements `query`, and overrides other members as needed.
    """

    columns_a_dimension = 1
    initial_spread = 1e-3
    # Whether the model tends to score a query's head highly. If so, a sampled softmax always includes the head.
    favours_head = False

    def __init__(
        self, entity_count: int, relation_count: int, dimensions: int, regularisers: Regularization | None = None
    ) -> None:
        super().__init__()
        width = dimensions * self.columns_a_dimension
        self.entities = nn.Parameter(self.initial_spread * torch.randn(entity_count, width))
        self.relations = nn.Parameter(self.initial_spread * torch.randn(relation_count, width))
        self.regularisers = regularisers or Regularization()

    @abstractmethod
    def query(self, head_vectors: Tensor, relations: Tensor) -> Tensor:
        """Map `head_vectors` [batch, width] and `relations` [batch] to query vectors [batch, width]."""

    def cubes(self, vectors: Tensor) -> Tensor:
        """Return the N3 penalty of each row."""
        return (vectors.square() * vectors.abs()).sum(1)

    def score_relations(self, head_vectors: Tensor, tail_vectors: Tensor, relation_vectors: Tensor) -> Tensor | None:
        """Return the scores [batch, relations], or None if the model cannot score all relations cheaply."""
        return None

    def side_loss(self, head_vectors: Tensor, relations: Tensor, tail_vectors: Tensor) -> Tensor:
        """Return each training edge's auxiliary loss [batch]: the N3 penalty plus the relation prediction loss.

        N3 counts the head twice rather than head and tail, which sums to the same over an edge and its inverse.
        """
        batch_relations, inverse_indices = relations.unique(return_inverse=True)
        batch_vectors = self.relations.index_select(0, batch_relations)
        n3_penalties = 2 * self.cubes(head_vectors) + self.cubes(batch_vectors)[inverse_indices]
        loss = self.regularisers.n3 * n3_penalties
        weight = self.regularisers.relation_loss
        uses_all_relations = len(self.relations) <= MAX_NEGATIVE_RELATIONS
        candidates = self.relations if uses_all_relations else batch_vectors
        targets = relations if uses_all_relations else inverse_indices
        if weight and (scores := self.score_relations(head_vectors, tail_vectors, candidates)) is not None:
            return loss + weight * nn.functional.cross_entropy(scores, targets, reduction="none")
        return loss

    def optimizer(self, rate: float) -> torch.optim.Optimizer:
        """Create the optimizer of all parameters except `entities`, whose rows the trainer updates sparsely."""
        return torch.optim.Adagrad(self.parameters(), lr=rate)

    def tie_gradients(self, rows: Tensor, gradients: Tensor) -> None:
        """Propagate, in place, the `gradients` of derived columns of `entities` to the columns they depend on."""

    def tie_rows(self, rows: Tensor) -> None:
        """Recompute the derived columns of `entities` after an update of `rows`."""

    @torch.no_grad()
    def query_vectors(self, heads: IntArray, relations: IntArray) -> FloatArray:
        return self.query(self.vectors_of(heads), to_model_device(relations, self)).cpu().numpy()

    def score_all(self, heads: IntArray, relations: IntArray) -> FloatArray:
        queries = self.query_vectors(heads, relations)
        table = self.entities.detach()
        if table.is_cuda:
            return (to_model_device(queries, self) @ table.T).cpu().numpy()
        return np.matmul(queries, table.numpy().T)  # OpenBLAS; torch's MKL is far slower on AMD processors

    @torch.no_grad()
    def score_edges(self, edges: IntArray) -> FloatArray:
        tails = self.vectors_of(edges[:, 2]).cpu().numpy()
        return (self.query_vectors(edges[:, 0], edges[:, 1]) * tails).sum(axis=1)
