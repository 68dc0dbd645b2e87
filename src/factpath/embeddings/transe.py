"""TransE."""

import torch
from torch import Tensor, nn

from factpath.embeddings.base import EmbeddingModel, Regularization


class TransE(EmbeddingModel):
    """score(h, r, t) = -|h + r - t|^2 / 2  (Bordes et al., 2013).

    Up to a constant of the query, that is (h + r) . t - |t|^2 / 2. An entity's last column holds the second
    term, so the score is a plain product.

    Departures: it is trained by a softmax with reciprocal relations, not by a margin loss, and N3
    replaces the unit-length constraint on entities.
    """

    favours_head = True

    def __init__(
        self, entity_count: int, relation_count: int, dimensions: int, regularisers: Regularization | None = None
    ) -> None:
        super().__init__(entity_count, relation_count, dimensions, regularisers)
        self.entities = nn.Parameter(nn.functional.pad(self.entities.detach(), (0, 1)))
        self.tie_rows(torch.arange(entity_count))

    def query(self, head_vectors: Tensor, relations: Tensor) -> Tensor:
        return nn.functional.pad(head_vectors[:, :-1] + self.relations.index_select(0, relations), (0, 1), value=1.0)

    def compute_fewshot_query(self, head_vectors: Tensor, example_heads: Tensor, example_tails: Tensor) -> Tensor:
        """Return `query` for the relation that scores the examples highest."""
        return nn.functional.pad((head_vectors + (example_tails - example_heads).mean(0))[:, :-1], (0, 1), value=1.0)

    def cubes(self, vectors: Tensor) -> Tensor:
        return super().cubes(vectors[:, : self.relations.shape[1]])

    def score_relations(self, head_vectors: Tensor, tail_vectors: Tensor, relation_vectors: Tensor) -> Tensor:
        return (tail_vectors - head_vectors)[:, :-1] @ relation_vectors.T - relation_vectors.square().sum(1) / 2

    def tie_gradients(self, rows: Tensor, gradients: Tensor) -> None:
        gradients.addcmul_(self.entities.detach().index_select(0, rows), gradients[:, -1:].clone(), value=-1)
        gradients[:, -1] = 0

    def tie_rows(self, rows: Tensor) -> None:
        table = self.entities.detach()
        table[rows, -1] = torch.linalg.vector_norm(table.index_select(0, rows)[:, :-1], dim=1).square() / -2

    def train(self, mode: bool = True) -> TransE:
        """Recompute the last column on entering evaluation mode, because weight averaging leaves it inexact."""
        if not mode:
            self.tie_rows(torch.arange(len(self.entities), device=self.entities.device))
        return super().train(mode)
