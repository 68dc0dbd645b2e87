"""A GNN whose score of a fact is the same from either end."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from factpath.core.arrays import BoolArray, IntArray
from factpath.gnn.model import HIDDEN_SIZE, ConditionedGNN, MessagePassing, select_rows
from factpath.gnn.pair_subgraphs import sample_pair_subgraphs
from factpath.gnn.subgraphs import ENTITY, QUERY
from factpath.graph.adjacency import Adjacency, invert_relation

SHORT_PATH_SIZE = HIDDEN_SIZE // 2  # the first dimensions of a state sum the paths of two edges, the others of three
EDGE_VECTOR_OFFSET = 0.7  # so that an untrained model counts paths, and every product has a gradient


class PairGNN(ConditionedGNN):
    """The path formulation of NBFNet (Zhu et al., 2021) with DistMult messages: a sum over paths of products of edges.

    Each edge of a path has a vector for its relation, its position and the query's relation, and each entity in between
    a gate from its edge counts. Elementwise products commute, so messages from the tail, with the positions and
    relations reversed, give the same sums as messages from the head. A network maps the sums to a score.

    Departures: there is no nonlinearity between the layers, as it would break that symmetry. Paths have two or three
    edges, are sampled by `sample_pair_subgraphs`, and are weighted by their degrees instead of by PNA aggregation.
    """

    is_reversed: Tensor  # [directed relations] whether a query of the relation starts at the tail of the pair

    def __init__(self, is_reversed: BoolArray) -> None:
        super().__init__(len(is_reversed))
        self.register_buffer("is_reversed", torch.tensor(is_reversed))
        self.output = nn.Sequential(
            nn.Linear(5 * HIDDEN_SIZE, 2 * HIDDEN_SIZE), nn.ReLU(), nn.Linear(2 * HIDDEN_SIZE, 1)
        )

    def forward(
        self,
        adjacency: Adjacency,
        get_entity_features: Callable[[IntArray], Tensor],
        heads: IntArray,
        relations: IntArray,
        *,
        offsets: IntArray,
        tails: IntArray,
    ) -> Tensor:
        """Return a score for each of the queries' `tails`."""
        unique_relations, table_indices = np.unique(relations, return_inverse=True)
        tables = self._build_edge_vectors(unique_relations)
        layers = sample_pair_subgraphs(adjacency, heads, offsets, tails)
        query_indices = layers[-1].rows[:, QUERY]
        entities = [heads[query_indices], *(layer.rows[:, ENTITY] for layer in layers)]
        features = get_entity_features(np.concatenate(entities)).split(list(map(len, entities)))
        head_features, first_features, second_features, tail_features = features

        def pass_messages(states: Tensor, index: int) -> tuple[Tensor, ...]:
            return MessagePassing.apply(states, tables[index], layers[index], table_indices).chunk(2, dim=1)

        _, sums = pass_messages(torch.ones(len(heads), HIDDEN_SIZE), 0)
        short_sums, sums = pass_messages(sums * (1 + first_features.tanh()), 1)
        long_sums = sums[:, SHORT_PATH_SIZE:] * (1 + second_features[:, SHORT_PATH_SIZE:].tanh())
        _, sums = pass_messages(torch.cat([short_sums[:, :SHORT_PATH_SIZE], long_sums], dim=1), 2)

        is_reversed = select_rows(self.is_reversed, relations[query_indices])[:, None]
        source_features = torch.where(is_reversed, tail_features, head_features)
        target_features = torch.where(is_reversed, head_features, tail_features)
        query_vectors = select_rows(self.questions, self._orient_relations(relations)[query_indices])
        inputs = [
            (10 * sums).asinh(),
            query_vectors,
            source_features * query_vectors,
            target_features * query_vectors,
            source_features * target_features,
        ]
        return self.output(torch.cat(inputs, dim=1))[:, 0]

    def _orient_relations(self, relations: IntArray) -> IntArray:
        return np.where(self.is_reversed.numpy()[relations], invert_relation(relations), relations)

    def _build_edge_vectors(self, relations: IntArray) -> Tensor:
        """Return [layers, `relations`, edge labels, HIDDEN_SIZE], for messages from the head of each one's queries."""
        mixtures = select_rows(self.mixtures, self._orient_relations(relations)).transpose(0, 1)
        vectors = (mixtures @ self.bases).unflatten(2, (-1, 2, HIDDEN_SIZE)) + EDGE_VECTOR_OFFSET
        is_reversed = select_rows(self.is_reversed, relations)[:, None, None, None]
        return torch.where(is_reversed, vectors.flip(0, 3), vectors).flatten(2, 3)
