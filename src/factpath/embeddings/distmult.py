"""DistMult."""

from torch import Tensor

from factpath.embeddings.base import EmbeddingModel


class DistMult(EmbeddingModel):
    """score(h, r, t) = <h, r, t>  (Yang et al., 2015).

    Departures: it is trained like `ComplEx`, by a softmax with reciprocal relations, N3 and relation
    prediction, not by a margin loss. Ruffinelli et al. (2020) showed that training determines its accuracy.
    """

    favours_head = True

    def query(self, head_vectors: Tensor, relations: Tensor) -> Tensor:
        return head_vectors * self.relations.index_select(0, relations)

    def score_relations(self, head_vectors: Tensor, tail_vectors: Tensor, relation_vectors: Tensor) -> Tensor:
        return (head_vectors * tail_vectors) @ relation_vectors.T

    def compute_fewshot_query(self, head_vectors: Tensor, example_heads: Tensor, example_tails: Tensor) -> Tensor:
        """Return `query` for the relation of unit length that scores the examples highest."""
        return head_vectors * (example_heads * example_tails).mean(0)
