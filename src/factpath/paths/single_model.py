"""Single-Model: one RNN for all relations, and a pooling of its paths' scores."""

import torch
from torch import Tensor, nn

from factpath.paths.base import ModelSizes, PathModel, compute_attention_logits


class SingleModel(PathModel):
    """Das, Neelakantan, Belanger and McCallum (2017).

    An RNN with ReLU reads a path's relations, and its last state times the relation's vector is the path's
    score. A pair's logit is the LogSumExp of its paths' scores.

    Departures: it is the paper's variant without entities. Pairs with no path are kept, and get a logit that is
    learned for each relation.
    """

    one_for_all_tasks = True
    reads_types = False

    def __init__(self, sizes: ModelSizes) -> None:
        super().__init__(sizes)
        self.rnn = nn.RNN(sizes.dimensions, sizes.dimensions, nonlinearity="relu", batch_first=True)
        self.no_path_logits = nn.Parameter(torch.zeros(sizes.questions))

    def embed(self, steps: Tensor, types: Tensor) -> Tensor:
        return self.steps(steps)

    def read(self, steps: Tensor) -> Tensor:
        return self.rnn(steps)[1][0]

    def pool(self, vectors: Tensor, choices: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        scores = compute_attention_logits(vectors, choices, self.questions.index_select(0, relations))
        path_mask = choices > 0
        logits = torch.where(path_mask[:, 0], self.pool_scores(scores, path_mask), self.no_path_logits[relations])
        return logits, scores.softmax(1) * path_mask

    def pool_scores(self, scores: Tensor, path_mask: Tensor) -> Tensor:
        return scores.logsumexp(1)


class MaxSingleModel(SingleModel):
    """Max pooling of the path scores."""

    def pool_scores(self, scores: Tensor, path_mask: Tensor) -> Tensor:
        return scores.amax(1)


class MeanSingleModel(SingleModel):
    """Mean pooling of the path scores."""

    def pool_scores(self, scores: Tensor, path_mask: Tensor) -> Tensor:
        return (scores * path_mask).sum(1) / path_mask.sum(1).clamp(min=1)
