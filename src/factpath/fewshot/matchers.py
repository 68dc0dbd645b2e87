"""Networks that compare a query's pair with the examples' pairs: PKICLA alone, and GMatching."""

from abc import ABC, abstractmethod
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from factpath.core.arrays import IntArray
from factpath.embeddings.base import Ranker
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.graph import Graph
from factpath.paths.base import ModelSizes, PathSet
from factpath.paths.pkicla import Pkicla
from factpath.training.hardware import to_model_device

MATCHING_STEPS = 2


class PairBatch(NamedTuple):
    """Entity pairs in one graph. `paths` is None unless the matcher's `reads_paths` is true."""

    graph: Graph
    heads: IntArray
    tails: IntArray
    paths: PathSet | None

    def take(self, rows: IntArray) -> PairBatch:
        return PairBatch(self.graph, self.heads[rows], self.tails[rows], self.paths and self.paths.take(rows))


class Matcher(nn.Module, ABC):
    """Scores query pairs against example pairs. `pretrained` names the embedding model passed as `embedding`."""

    pretrained: str | None = None
    reads_paths = False

    def __init__(self, sizes: ModelSizes, embedding: Ranker | None) -> None:
        super().__init__()

    @abstractmethod
    def forward(self, examples: PairBatch, queries: PairBatch) -> Tensor:
        """Return a score for each pair in `queries`."""


class PathMatcher(Matcher):
    """PKICLA for a relation that has no vector: r is the mean of the examples' path vectors.

    The paper does not specify how PKICLA runs on new relations. Its logit, W_p (c + r), would rank pairs almost
    identically for every relation, so this model adds c . r.
    """

    reads_paths = True

    def __init__(self, sizes: ModelSizes, embedding: Ranker | None) -> None:
        super().__init__(sizes, embedding)
        self.pkicla = Pkicla(sizes)

    def aggregate_paths(self, examples: PairBatch, queries: PairBatch) -> tuple[Tensor, Tensor]:
        """Return the aggregated path vectors c of `examples` and of `queries`."""
        vectors, choices, _ = self.pkicla.encode(cast(PathSet, examples.paths))
        example_vectors, _ = self.pkicla.aggregate_paths(vectors, choices, self.pkicla.questions)
        vectors, choices, _ = self.pkicla.encode(cast(PathSet, queries.paths))
        return example_vectors, self.pkicla.aggregate_paths(
            vectors, choices, self.pkicla.questions + example_vectors.mean(0)
        )[0]

    def forward(self, examples: PairBatch, queries: PairBatch) -> Tensor:
        example_vectors, query_vectors = self.aggregate_paths(examples, queries)
        return self.pkicla.output(query_vectors + example_vectors.mean(0))[:, 0] + query_vectors @ example_vectors.mean(
            0
        )


class GMatching(Matcher):
    """Xiong, Yu, Chang, Guo and Wang (2018), over frozen TransE embeddings.

    An entity's vector is tanh(W mean of [relation; neighbor] + b), and a pair concatenates its two entities. An LSTM
    then refines the query pair q conditioned on the example pair s, with q added to each of its outputs. The score is
    the dot product of the last output and s.

    Departures: s is the mean of several examples. The mean is over all neighbors, not 50. The loss is a softmax
    over several negative tails, not a hinge on one.
    """

    pretrained = "transe"

    def __init__(self, sizes: ModelSizes, embedding: Ranker | None) -> None:
        super().__init__(sizes, embedding)
        assert embedding
        embedding_size = embedding.relations.shape[1]
        pair_size = self.get_pair_size(sizes.dimensions)
        self._relation_vectors = embedding.relations.detach().numpy()
        self._entity_vectors = embedding.entities.detach().numpy()[:, :embedding_size]
        self._neighbor_means: dict[Graph, Tensor] = {}
        self.encoder = nn.Linear(2 * embedding_size, sizes.dimensions)
        self.norm = nn.LayerNorm(pair_size)
        self.lstm = nn.LSTMCell(2 * pair_size, pair_size)

    def get_pair_size(self, dimensions: int) -> int:
        return 2 * dimensions

    def get_neighbor_means(self, graph: Graph) -> Tensor:
        """Return the mean of [relation; neighbor] as [entities, 2 * embedding size]. Each table has unit variance."""
        if graph not in self._neighbor_means:
            heads, relations, tails = facts_to_edges(graph.facts).T
            edge_weights = (1 / graph.adjacency.get_degrees(heads)).astype(np.float32)
            means = [
                sparse.csr_array((edge_weights, (heads, ids)), (len(graph.nodes), len(table))) @ (table / table.std())
                for ids, table in ((relations, self._relation_vectors), (tails, self._entity_vectors))
            ]
            self._neighbor_means[graph] = torch.as_tensor(np.hstack(means))
        return self._neighbor_means[graph]

    def encode_entities(self, pairs: PairBatch) -> Tensor:
        entity_ids, inverse_indices = np.unique(np.column_stack([pairs.heads, pairs.tails]), return_inverse=True)
        neighbor_means = self.get_neighbor_means(pairs.graph)[torch.as_tensor(entity_ids)]
        entity_vectors = self.encoder(to_model_device(neighbor_means, self)).tanh()
        return nn.functional.embedding(to_model_device(inverse_indices.reshape(-1, 2), self), entity_vectors).flatten(1)

    def encode_pairs(self, examples: PairBatch, queries: PairBatch) -> tuple[Tensor, Tensor]:
        return self.encode_entities(examples), self.encode_entities(queries)

    def forward(self, examples: PairBatch, queries: PairBatch) -> Tensor:
        example_vectors, query_vectors = map(self.norm, self.encode_pairs(examples, queries))
        prototype = example_vectors.mean(0)
        inputs = torch.cat([query_vectors, prototype.expand_as(query_vectors)], dim=1)
        state = None
        for _ in range(MATCHING_STEPS):
            hidden, cell = self.lstm(inputs, state)
            state = (query_vectors + hidden, cell)
        return (query_vectors + hidden) @ prototype / len(prototype) ** 0.5


class DistMultGMatching(GMatching):
    """GMatching over DistMult's vectors."""

    pretrained = "distmult"


class PathGMatching(GMatching):
    """GMatching with PKICLA's aggregated path vector appended to each pair, since PKICLA has no entity embeddings."""

    reads_paths = True

    def __init__(self, sizes: ModelSizes, embedding: Ranker | None) -> None:
        super().__init__(sizes, embedding)
        self.path_matcher = PathMatcher(sizes, None)

    def get_pair_size(self, dimensions: int) -> int:
        return 3 * dimensions

    def encode_pairs(self, examples: PairBatch, queries: PairBatch) -> tuple[Tensor, Tensor]:
        example_entities, query_entities = super().encode_pairs(examples, queries)
        example_paths, query_paths = self.path_matcher.aggregate_paths(examples, queries)
        return torch.cat([example_entities, example_paths], dim=1), torch.cat([query_entities, query_paths], dim=1)
