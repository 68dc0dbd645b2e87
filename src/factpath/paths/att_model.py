"""Att-Model+Type: Single-Model with entity types, and attention instead of pooled scores."""

import torch
from torch import Tensor, nn

from factpath.paths.base import ModelSizes, apply_attention
from factpath.paths.single_model import SingleModel


class AttModel(SingleModel):
    """Jiang, Wang, Qi, Qiu, Li and Wang (2017).

    The RNN reads each relation together with the type of the entity that it leads to, starting from the head's
    type. With p a path's last state:

        a = softmax over the pair's paths of tanh(p T) . r;   logit = tanh(sum of a p) . r

    Departures: an entity has one type, not the mean of several. Pairs with no path get a learned logit.
    """

    reads_types = True

    def __init__(self, sizes: ModelSizes) -> None:
        super().__init__(sizes)
        self.attention = nn.Linear(sizes.dimensions, sizes.dimensions, bias=False)
        self.head_type_projection = nn.Linear(sizes.dimensions, sizes.dimensions, bias=False)

    def embed(self, steps: Tensor, types: Tensor) -> Tensor:
        embedded = self.steps(steps) + self.types(types[:, 1:])
        embedded[:, 0] += self.head_type_projection(self.types(types[:, 0]))
        return embedded

    def pool(self, vectors: Tensor, choices: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        relation_vectors = self.questions.index_select(0, relations)
        pair_vectors, weights = apply_attention(vectors, torch.tanh(self.attention(vectors)), choices, relation_vectors)
        has_path = choices[:, 0] > 0
        logits = torch.where(has_path, (pair_vectors.tanh() * relation_vectors).sum(1), self.no_path_logits[relations])
        return logits, weights
