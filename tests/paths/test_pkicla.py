import numpy as np
import pytest
import torch
from graphs import (
    DEFAULT_PARAMETERS,
    make_chain_graph,
    make_training_context,
)
from rule_mining import mine_test_rules, strip_padding

from factpath.graph.entity_types import encode_types
from factpath.paths.base import PathSet
from factpath.paths.pkicla import MatchingPkicla
from factpath.paths.trainer import PkiclaOptions, train_pkicla
from factpath.rules.matches import predict_tails


def test_embedding_lookups_equal_the_convolution():
    torch.manual_seed(0)
    model = MatchingPkicla(5, 6, 8)
    steps = torch.randint(6, (4, 3))
    types = torch.randint(5, (4, 4))
    sequence = torch.empty(4, 7, 8)
    sequence[:, 0::2] = model.types(types)
    sequence[:, 1::2] = model.steps(steps)
    torch.testing.assert_close(model.embed(steps, types), model.convolution(sequence.mT).relu().mT)


def test_the_planted_rule_is_mined_first_and_pkicla_learns_it():
    graph = make_chain_graph()
    rules = mine_test_rules(graph, [6])
    assert strip_padding(rules.bodies[0]) == (0, 2, 4)
    model, types, _ = train_pkicla(graph, rules, PkiclaOptions(**DEFAULT_PARAMETERS["pkicla"]), make_training_context())
    heads = np.arange(300)
    relations = np.full(300, 6)
    matches = predict_tails(graph.adjacency, rules, heads, relations, 25)
    with torch.no_grad():
        logits, attention = model(
            PathSet.from_rule_matches(matches, rules, heads, relations, encode_types(graph, types))
        )
    is_positive = matches.tails == 450 + matches.query_indices % 25
    assert (~is_positive).sum() > 100
    assert np.mean((logits.numpy() > 0) == is_positive) > 0.97
    assert attention.sum(1).numpy() == pytest.approx(1, abs=1e-5)
