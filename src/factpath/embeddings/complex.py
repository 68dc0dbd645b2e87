"""ComplEx with the N3 penalty and relation prediction."""

from typing import Any

import torch
from torch import Tensor

from factpath.embeddings.base import EmbeddingModel


class ComplEx(EmbeddingModel):
    """score(h, r, t) = Re <h, r, conj(t)>  (Trouillon et al., 2016).

    It has reciprocal relations and the N3 penalty, the sum of cubed moduli (Lacroix et al., 2018), and also
    learns to predict the relation between two entities (Chen et al., 2021).

    Departures: both auxiliary losses use one random tail of each training query, weighted by the query's number
    of tails, which is the same loss in expectation.
    """

    # Real and imaginary parts alternate, so that a row is a complex vector with no copy.
    columns_a_dimension = 2

    def query(self, head_vectors: Tensor, relations: Tensor) -> Tensor:
        return _view_as_real(
            _view_as_complex(head_vectors) * _view_as_complex(self.relations.index_select(0, relations))
        )

    def cubes(self, vectors: Tensor) -> Tensor:
        return _CubedModuli.apply(vectors)

    def score_relations(self, head_vectors: Tensor, tail_vectors: Tensor, relation_vectors: Tensor) -> Tensor:
        return (
            _view_as_real(_view_as_complex(head_vectors).conj() * _view_as_complex(tail_vectors)) @ relation_vectors.T
        )


def _view_as_complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(1, (-1, 2)))


def _view_as_real(vectors: Tensor) -> Tensor:
    return torch.view_as_real(vectors).flatten(1)


class _CubedModuli(torch.autograd.Function):
    """Sum |z|^3 along each row. Its gradient, 3 |z| z, is much faster in closed form than by autograd."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, vectors: Tensor) -> Tensor:
        squared_components = vectors.square()
        squared_moduli = squared_components[:, 0::2] + squared_components[:, 1::2]
        moduli = squared_moduli.sqrt()
        context.save_for_backward(vectors, moduli)
        return (squared_moduli * moduli).sum(1)

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> Tensor:
        vectors, moduli = context.saved_tensors
        return _view_as_real(_view_as_complex(vectors) * (moduli * (3 * output_gradient[:, None])))
