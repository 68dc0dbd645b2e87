"""A GNN that scores candidates by message passing from a query's head."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, make_batch_slices
from factpath.gnn.subgraphs import (
    ENTITY,
    LABEL,
    LAYER_COUNT,
    QUERY,
    SELF_LOOP,
    SOURCE,
    TARGET,
    SubgraphLayer,
    sample_subgraphs,
)
from factpath.graph.adjacency import Adjacency
from factpath.graph.graph import Graph

HIDDEN_SIZE = 32
MAX_BASES = 8  # per layer
MAX_BASIS_VECTORS = 8000  # per layer, so a graph with many relations gets fewer bases
QUERY_BATCH_SIZE = 8  # small enough that the states fit in the CPU cache
_PREVIOUS_STATE, _MESSAGE_SUM = range(2)  # axis 1 of the output of `_pass_messages`


class ConditionedGNN(nn.Module):
    """The weights that condition message passing on the query's relation. None of them belongs to an entity.

    `questions` has a vector for each relation. A query's edge vectors are a combination (`mixtures`) of a few `bases`.
    An entity's input features are its edge count for each relation, projected by `traits`.
    """

    def __init__(self, relation_count: int) -> None:
        super().__init__()
        basis_count = int(np.clip(MAX_BASIS_VECTORS // relation_count, 1, MAX_BASES))
        self.questions = nn.Parameter(torch.randn(relation_count, HIDDEN_SIZE))
        self.mixtures = nn.Parameter(basis_count**-0.5 * torch.randn(relation_count, LAYER_COUNT, basis_count))
        self.bases = nn.Parameter(0.5 * torch.randn(LAYER_COUNT, basis_count, relation_count * HIDDEN_SIZE))
        self.traits = nn.Parameter(0.04 * torch.randn(2 * relation_count + 2, HIDDEN_SIZE))

    def compute_degree_features(self, graph: Graph) -> sparse.csr_array:
        """Return the features [entities, rows of `traits`]. Relations added after training are ignored."""
        edge_counts = graph.relation_entity_counts[: len(self.questions)].T.tocsr()
        degrees = np.column_stack([np.log1p(edge_counts.sum(axis=1)), np.ones(len(graph.nodes))])
        return sparse.hstack([edge_counts.log1p(), edge_counts.sign(), sparse.csr_array(degrees)], "csr", np.float32)


class QueryGNN(ConditionedGNN):
    """The GNN of format 1, after NBFNet (Zhu et al., 2021). Its score depends on the end that a query starts from.

    The head's initial state is the query relation's vector (`questions`), and every other entity's is zero. In each
    layer an entity sums its neighbors' states, each multiplied by a vector for the edge's relation under this query,
    and updates its state. There are no per-entity weights, so the model cannot memorize facts and is inductive.

    Departures: it has three layers, on the edges that `sample_subgraphs` samples. Sums are scaled by the square root
    of their size, instead of PNA aggregation.
    """

    def __init__(self, relation_count: int) -> None:
        super().__init__(relation_count)
        self.updates = nn.ModuleList(nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE) for _ in range(LAYER_COUNT))
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN_SIZE) for _ in range(LAYER_COUNT))
        self.output = nn.Sequential(
            nn.Linear(4 * HIDDEN_SIZE, 2 * HIDDEN_SIZE), nn.ReLU(), nn.Linear(2 * HIDDEN_SIZE, 1)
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
        query_vectors = select_rows(self.questions, relations)
        states = query_vectors
        mixtures = select_rows(self.mixtures, unique_relations)
        layers = sample_subgraphs(adjacency, heads, offsets, tails)
        query_indices = layers[-1].rows[:, QUERY]
        entities = [heads[query_indices], *(layer.rows[:, ENTITY] for layer in layers)]
        head_features, *layer_features = get_entity_features(np.concatenate(entities)).split(list(map(len, entities)))
        for layer, mixture, bases, features, update, norm in zip(
            layers, mixtures.unbind(1), self.bases, layer_features, self.updates, self.norms, strict=True
        ):
            inputs = MessagePassing.apply(
                states, (mixture @ bases).unflatten(1, (-1, HIDDEN_SIZE)), layer, table_indices
            )
            states = inputs[:, :HIDDEN_SIZE] + norm(update(inputs).add_(features, alpha=0.3)).relu_()
        query_vectors = select_rows(query_vectors, query_indices)
        tail_features = layer_features[-1]
        inputs = torch.cat([states, query_vectors, tail_features * query_vectors, tail_features * head_features], dim=1)
        return self.output(inputs)[:, 0]


class GNNScorer:
    """A trained GNN bound to a graph, with its entity features precomputed."""

    def __init__(self, model: ConditionedGNN, graph: Graph) -> None:
        self.model = model
        self.graph = graph
        self.entity_features = torch.as_tensor(model.compute_degree_features(graph) @ model.traits.detach().numpy())

    @torch.inference_mode()
    def score_candidates(self, heads: IntArray, relations: IntArray, offsets: IntArray, tails: IntArray) -> FloatArray:
        """Score each query's `tails`. Scores are 0 for an untrained relation, whose query vector is zeros."""
        scores = np.empty(len(tails), np.float32)
        score_batch = partial(self.model, self.graph.adjacency, partial(select_rows, self.entity_features))
        for batch in make_batch_slices(len(heads), QUERY_BATCH_SIZE):
            batch_offsets = offsets[batch.start : batch.stop + 1]
            rows = slice(batch_offsets[0], batch_offsets[-1])
            batch_scores = score_batch(
                heads[batch], relations[batch], offsets=batch_offsets - batch_offsets[0], tails=tails[rows]
            )
            scores[rows] = batch_scores.numpy()
        is_trained = self.model.questions.detach().numpy()[relations].any(axis=1)
        return scores * is_trained.repeat(np.diff(offsets))


def select_rows(table: Tensor, rows: IntArray) -> Tensor:
    return table.index_select(0, torch.as_tensor(rows, dtype=torch.int64))


class MessagePassing(torch.autograd.Function):
    """Computes [rows, 2 * HIDDEN_SIZE]: previous state and message sum, without materializing per-edge vectors."""

    @staticmethod
    def forward(
        context: Any, states: Tensor, edge_vectors: Tensor, layer: SubgraphLayer, table_indices: IntArray
    ) -> Tensor:
        context.inputs = states.detach().numpy(), edge_vectors.detach().numpy(), layer, table_indices
        return torch.from_numpy(_pass_messages(*context.inputs)).flatten(1)

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _backpropagate_messages(
            *context.inputs, output_gradient.contiguous().view(-1, 2, HIDDEN_SIZE).numpy()
        )
        return *map(torch.from_numpy, gradients), None, None


@parallel.vector_kernel
def _pass_messages(
    states: FloatArray, edge_vectors: FloatArray, layer: SubgraphLayer, table_indices: IntArray
) -> FloatArray:
    """`edge_vectors` is [tables, relations, HIDDEN_SIZE], and `table_indices` [queries] selects each query's table."""
    output = np.zeros((len(layer.rows), 2, HIDDEN_SIZE), np.float32)
    for edge in range(len(layer.edges)):
        source = layer.edges[edge, SOURCE]
        label = layer.edges[edge, LABEL]
        target = layer.edges[edge, TARGET]
        if label == SELF_LOOP:
            output[target, _PREVIOUS_STATE] = states[source]
        elif label < edge_vectors.shape[1]:  # a relation added after training sends no message
            table_index = table_indices[layer.rows[target, QUERY]]
            _add_product(
                output[target, _MESSAGE_SUM], states[source], edge_vectors[table_index, label], layer.weights[edge]
            )
    return output


@parallel.vector_kernel
def _backpropagate_messages(
    states: FloatArray,
    edge_vectors: FloatArray,
    layer: SubgraphLayer,
    table_indices: IntArray,
    output_gradient: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    state_gradients = np.zeros_like(states)
    vector_gradients = np.zeros_like(edge_vectors)
    for edge in range(len(layer.edges)):
        source = layer.edges[edge, SOURCE]
        label = layer.edges[edge, LABEL]
        target = layer.edges[edge, TARGET]
        if label == SELF_LOOP:
            for column in range(HIDDEN_SIZE):
                state_gradients[source, column] += output_gradient[target, _PREVIOUS_STATE, column]
        else:
            table_index = table_indices[layer.rows[target, QUERY]]
            weight = layer.weights[edge]
            _add_product(
                state_gradients[source], output_gradient[target, _MESSAGE_SUM], edge_vectors[table_index, label], weight
            )
            _add_product(
                vector_gradients[table_index, label], output_gradient[target, _MESSAGE_SUM], states[source], weight
            )
    return state_gradients, vector_gradients


@parallel.inner_kernel
def _add_product(total: FloatArray, first: FloatArray, second: FloatArray, weight: float) -> None:
    for column in range(len(total)):
        total[column] += first[column] * second[column] * weight
