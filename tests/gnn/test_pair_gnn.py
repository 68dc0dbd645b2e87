"""The pair GNN, against a sum over every path."""

from functools import partial

import numpy as np
import pytest
import torch
from graphs import (
    DEFAULT_PARAMETERS,
    build_edge_set,
    make_chain_graph,
    make_graph,
    make_hub_graph,
    make_training_context,
    small_graphs,
)
from hypothesis import given

from factpath.core.arrays import compute_offsets
from factpath.gnn.model import HIDDEN_SIZE, GNNScorer, select_rows
from factpath.gnn.pair_model import EDGE_VECTOR_OFFSET, SHORT_PATH_SIZE, PairGNN
from factpath.gnn.trainer import GNNOptions, train_gnn
from factpath.graph.splits import TRAIN, VALID, Splits
from factpath.training.loop import use_torch_seed


def compute_reference_score(model, graph, features, head, relation, tail):
    edges = build_edge_set(graph)
    degrees = graph.adjacency.get_degrees(np.arange(len(graph.nodes)))
    vectors = [(model.mixtures[relation, layer] @ model.bases[layer]).view(-1, HIDDEN_SIZE) for layer in range(3)]

    def sum_edges(layer, source, target):
        total = sum(
            (
                vectors[layer][step ^ 1] + EDGE_VECTOR_OFFSET
                for start, step, end in edges
                if (start, end) == (source, target)
            ),
            torch.zeros(HIDDEN_SIZE),
        )
        return total * float(max(degrees[source] * degrees[target], 1)) ** -0.25

    gates = 1 + features.tanh()
    entities = range(len(graph.nodes))
    first_sums = [sum_edges(0, head, entity) * gates[entity] for entity in entities]
    last_sums = [sum_edges(2, entity, tail) for entity in entities]
    short_sums = sum(first_sums[entity] * last_sums[entity] for entity in entities)
    long_sums = sum(
        first_sums[first] * sum_edges(1, first, second) * gates[second] * last_sums[second]
        for first in entities
        for second in entities
    )
    sums = torch.cat([short_sums[:SHORT_PATH_SIZE], long_sums[SHORT_PATH_SIZE:]])
    query = model.questions[relation]
    inputs = [
        (10 * sums).asinh(),
        query,
        features[head] * query,
        features[tail] * query,
        features[head] * features[tail],
    ]
    return model.output(torch.cat(inputs))


@given(small_graphs)
def test_scores_from_both_ends_equal_the_sum_over_paths(graph):
    with use_torch_seed(0):
        model = PairGNN(np.arange(graph.directed_relation_count) % 2 == 1)
        features = torch.randn(len(graph.nodes), HIDDEN_SIZE)
    scores = model(
        graph.adjacency,
        partial(select_rows, features),
        np.array([0, 1]),
        np.array([0, 1]),
        offsets=np.arange(3),
        tails=np.array([1, 0]),
    )
    expected = compute_reference_score(model, graph, features, 0, 0, 1).expand(2)
    torch.testing.assert_close(scores, expected, atol=1e-4, rtol=1e-4)


def test_sampled_scores_are_the_same_from_both_ends():
    graph = make_hub_graph()
    with use_torch_seed(0):
        scorer = GNNScorer(PairGNN(np.arange(graph.directed_relation_count) % 2 == 1), graph)
    entities = np.arange(20)
    pairs = {"offsets": np.arange(0, 401, 20), "tails": np.tile(entities, 20)}
    forward, backward = (scorer.score_candidates(entities, np.full(20, side), **pairs) for side in (0, 1))
    assert forward.std() > 0.01
    assert forward.reshape(20, 20) == pytest.approx(backward.reshape(20, 20).T, abs=1e-4)


def test_gnn_learns_a_chain_rule_that_transfers_to_permuted_entities():
    graph = make_chain_graph()
    is_held_out = (graph.facts[:, 1] == 3) & (graph.facts[:, 0] % 7 == 0)
    splits = Splits(graph, np.where(is_held_out, VALID, TRAIN), np.array([3]), True)
    options = GNNOptions(**DEFAULT_PARAMETERS["messenger"] | {"epochs": 40})
    model, _ = train_gnn(splits, np.arange(10) % 2 == 1, options, make_training_context())
    permutation = np.random.default_rng(0).permutation(475)
    facts = graph.facts.copy()
    facts[:, ::2] = permutation[facts[:, ::2]]
    heads, relations, tails = facts[is_held_out].T
    scores = GNNScorer(model, make_graph(facts[~is_held_out])).score_candidates(
        heads, 2 * relations, compute_offsets(np.full(len(heads), 25)), np.tile(permutation[450:], len(heads))
    )
    assert np.mean(permutation[450 + scores.reshape(-1, 25).argmax(axis=1)] == tails) > 0.9
    assert (
        not GNNScorer(model, graph).score_candidates(np.array([0]), np.array([0]), np.array([0, 9]), np.arange(9)).any()
    )
