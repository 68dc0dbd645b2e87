"""ConvE."""

import math

import torch
from torch import Tensor, nn

from factpath.embeddings.base import EmbeddingModel, Regularization

# The network's learning rate, as a fraction of the entities' learning rate.
NETWORK_LEARNING_RATE_FACTOR = 0.02


class ConvE(EmbeddingModel):
    """score(h, r, t) = f(vec(f([h; r] * w)) W) . t + b_t  (Dettmers et al., 2018).

    Head and relation are reshaped into two halves of an image, which is convolved with 3x3 filters w. An
    entity's last column is its bias b.

    Departures: the loss is a softmax, not a sigmoid for each entity. The number of filters grows with the
    dimensions, up to the paper's 32 at its 200. The input and the hidden layer share one dropout rate.
    """

    initial_spread = 0.05

    def __init__(
        self, entity_count: int, relation_count: int, dimensions: int, regularisers: Regularization | None = None
    ) -> None:
        super().__init__(entity_count, relation_count, dimensions, regularisers)
        self.entities = nn.Parameter(nn.functional.pad(self.entities.detach(), (0, 1)))
        self.row_count = max(rows for rows in range(1, math.isqrt(dimensions) + 1) if dimensions % rows == 0)
        filter_count = min(max(dimensions**2 // 1250, 8), 32)
        padding = int(self.row_count < 3)
        cell_count = (2 * self.row_count - 2 + 2 * padding) * (dimensions // self.row_count - 2 + 2 * padding)
        self.input_norm = nn.BatchNorm1d(2 * dimensions)
        self.convolution = nn.Conv2d(1, filter_count, 3, padding=padding)
        self.projection = nn.Sequential(
            nn.Linear(filter_count * cell_count, dimensions, bias=False),
            nn.Dropout(self.regularisers.dropout),
            nn.BatchNorm1d(dimensions),
            nn.ReLU(),
        )

    def query(self, head_vectors: Tensor, relations: Tensor) -> Tensor:
        inputs = self.input_norm(torch.cat([head_vectors[:, :-1], self.relations.index_select(0, relations)], dim=1))
        image = inputs.view(len(inputs), 1, 2 * self.row_count, self.relations.shape[1] // self.row_count)
        return nn.functional.pad(self.projection(self.convolution(image).relu_().flatten(1)), (0, 1), value=1.0)

    def cubes(self, vectors: Tensor) -> Tensor:
        return super().cubes(vectors[:, : self.relations.shape[1]])

    def optimizer(self, rate: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.parameters(), lr=rate * NETWORK_LEARNING_RATE_FACTOR, weight_decay=0.05, fused=True
        )
