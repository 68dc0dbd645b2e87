"""The path models against their equations, and PKICLA's attention on a planted path."""

import numpy as np
import pytest
import torch
from experiments import make_chain_inputs
from graphs import DEFAULT_PARAMETERS, make_training_context

from factpath.comparison.paths import ABLATIONS, MODEL_REGISTRY
from factpath.graph.entity_types import select_primary_types
from factpath.graph.splits import TEST
from factpath.paths import supervised
from factpath.paths.base import ModelSizes, PathSet
from factpath.paths.pkicla import PeepholeLstm, Pkicla

MODEL_CLASSES = {*MODEL_REGISTRY.values(), *(ablation.model_class for ablation in ABLATIONS.values())}


def test_pkicla_attends_to_the_planted_path():
    inputs = make_chain_inputs()
    (task,) = inputs.tasks
    options = supervised.PathOptions(**DEFAULT_PARAMETERS["paths"] | {"threshold": 0.0})
    metapaths = supervised.select_task_metapaths(task, inputs.metapaths[task.label], options)
    paths = supervised.build_typed_paths([task], [metapaths], select_primary_types(task.graph), options.paths)
    model, _ = supervised.train_path_model(
        "pkicla", Pkicla, [task], paths, options=options, context=make_training_context()
    )
    test_rows = task.get_positive_rows(TEST)
    _, attention = model(paths.take(test_rows))
    pair_metapaths = [metapaths.relations[metapaths.pair_indices == row] for row in test_rows]
    assert np.mean([len(relations) for relations in pair_metapaths]) > 3  # each pair has alternatives
    attended = [relations[index].tolist() for relations, index in zip(pair_metapaths, attention.argmax(1), strict=True)]
    assert np.mean([metapath == [0, 2, 4, -1] for metapath in attended]) > 0.9


@pytest.mark.parametrize("model_class", sorted(MODEL_CLASSES, key=str), ids=str)
def test_a_pair_score_is_independent_of_other_pairs(model_class):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = model_class(ModelSizes(5, 6, 2, 8, 4))
    steps = np.where(np.arange(3) <= rng.integers(0, 3, (12, 1)), rng.integers(0, 6, (12, 3)), -1)
    pair_indices = np.repeat([0, 1, 3], [5, 1, 6])
    paths = PathSet.from_paths(np.array([0, 1, 0, 1]), pair_indices, steps, rng.integers(0, 5, (12, 4)), 6)
    logits, weights = model(paths)
    torch.testing.assert_close(logits, torch.cat([model(paths.take(np.array([pair])))[0] for pair in range(4)]))
    assert weights.sum(1).tolist() == pytest.approx([1, 1, 0, 1])


def test_pkicla_matches_the_four_published_equations():
    torch.manual_seed(0)
    model = Pkicla(ModelSizes(5, 6, 1, 8, 4))
    steps = torch.randint(6, (3, 2))
    types = torch.randint(5, (3, 3))
    sequence = torch.empty(3, 5, 8)
    sequence[:, 0::2] = model.types(types)
    sequence[:, 1::2] = model.steps(steps)
    states, _ = model.reader(model.convolution(sequence.mT).relu().mT)
    path_vectors = torch.cat([states[:, -1, :4], states[:, 0, 4:]], 1)
    relation_vector = model.questions[0]
    attention = (torch.tanh(path_vectors @ model.attention.weight.T) @ relation_vector).softmax(0)
    expected_logits = model.output(attention @ path_vectors + relation_vector)
    logits, weights = model(PathSet.from_paths(np.zeros(1, int), np.zeros(3, int), steps.numpy(), types.numpy(), 3))
    torch.testing.assert_close((logits, weights[0]), (expected_logits, attention))


def test_peephole_lstm_with_zero_peephole_weights_equals_a_plain_lstm():
    torch.manual_seed(0)
    peephole_lstm = PeepholeLstm(3, 4)
    plain_lstm = torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    steps = torch.randn(5, 4, 3)
    with torch.no_grad():
        for direction, (input_weights, hidden_weights, input_bias, hidden_bias) in enumerate(plain_lstm.all_weights):
            peephole_lstm.input_weights[direction] = input_weights.T
            peephole_lstm.hidden_weights[direction] = hidden_weights.T
            peephole_lstm.bias[direction] = input_bias + hidden_bias
        assert not torch.allclose(peephole_lstm(steps), plain_lstm(steps)[1][0], atol=1e-3)
        peephole_lstm.peephole_weights.zero_()
    torch.testing.assert_close(peephole_lstm(steps), plain_lstm(steps)[1][0])
