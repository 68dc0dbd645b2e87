"""The GNN of format 1, against a reference implementation that visits every edge and entity."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
from graphs import (
    build_edge_set,
    make_random_graph,
    small_graphs,
)
from hypothesis import given

from factpath.core.arrays import compute_offsets
from factpath.gnn import subgraphs
from factpath.gnn.model import HIDDEN_SIZE, GNNScorer, QueryGNN, select_rows
from factpath.training.loop import use_torch_seed


def compute_reference_scores(model, graph, entity_features, head, relation):
    edges = build_edge_set(graph)
    query_vector = model.questions[relation]
    group_sizes = Counter(edge[:2] for edge in edges)
    states = {head: query_vector}
    scores = []
    for layer, (update, norm) in enumerate(zip(model.updates, model.norms, strict=True)):
        vectors = (model.mixtures[relation, layer] @ model.bases[layer]).view(-1, HIDDEN_SIZE)
        next_states = {}
        for entity in range(len(graph.nodes)):
            messages = [
                states[neighbor] * vectors[edge_relation] / group_sizes[source, edge_relation] ** 0.5
                for source, edge_relation, neighbor in edges
                if source == entity and neighbor in states
            ]
            if messages or entity in states or layer == subgraphs.LAYER_COUNT - 1:
                previous_state = states.get(entity, torch.zeros(HIDDEN_SIZE))
                inputs = torch.cat([previous_state, sum(messages, torch.zeros(HIDDEN_SIZE))])
                next_states[entity] = previous_state + norm(update(inputs) + 0.3 * entity_features[entity]).relu()
        states = next_states
    for entity, features in enumerate(entity_features):
        scores.append(
            model.output(
                torch.cat([states[entity], query_vector, features * query_vector, features * entity_features[head]])
            )
        )
    return torch.cat(scores)


@given(small_graphs)
def test_scores_and_gradients_equal_the_reference_implementation(graph):
    with use_torch_seed(0):
        model = QueryGNN(graph.directed_relation_count)
        entity_features = torch.randn(len(graph.nodes), HIDDEN_SIZE, requires_grad=True)
    heads = np.array([0, 1])
    relations = np.array([1, 0])
    entities = np.arange(len(graph.nodes))
    offsets = compute_offsets(np.full(2, len(entities)))
    actual = model(
        graph.adjacency,
        partial(select_rows, entity_features),
        heads,
        relations,
        offsets=offsets,
        tails=np.tile(entities, 2),
    )
    expected = torch.cat(
        [
            compute_reference_scores(model, graph, entity_features, *query)
            for query in zip(heads, relations, strict=True)
        ]
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
    gradients = (
        torch.autograd.grad(
            scores.square().sum(), [model.bases, model.questions, entity_features], materialize_grads=True
        )
        for scores in (actual, expected)
    )
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_subgraphs_are_bounded_at_hubs_and_scores_are_independent_of_the_batch():
    graph = make_random_graph(0, 700, 2, 250_000)
    heads = np.array([3, 4, 5])
    tails = np.tile(np.arange(20), 3)
    first, second, third = subgraphs.sample_subgraphs(graph.adjacency, heads[:1], np.array([0, 20]), tails[:20])
    assert len(first.edges) == subgraphs.MAX_HEAD_EDGES + 1 < graph.adjacency.get_degrees(heads[:1])[0]
    assert len(second.edges) <= subgraphs.MAX_NEIGHBOR_EDGES + len(first.rows)
    assert len(third.edges) <= 20 * (subgraphs.MAX_CANDIDATE_EDGES + 1)
    with use_torch_seed(0):
        scorer = GNNScorer(QueryGNN(4), graph)
    batch_scores = scorer.score_candidates(heads, heads % 4, np.arange(0, 61, 20), tails)
    assert scorer.score_candidates(heads[2:], heads[2:] % 4, np.array([0, 1]), tails[7:8]) == pytest.approx(
        batch_scores[47], abs=1e-4
    )
