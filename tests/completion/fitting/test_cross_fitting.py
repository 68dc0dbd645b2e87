import numpy as np
import pytest
from graphs import DEFAULT_PARAMETERS, make_random_graph, make_training_context

from factpath.completion.fitting.cross_fitting import CrossFittingOptions, iter_rounds
from factpath.graph.splits import TEST, VALID, Splits


def test_round_holds_out_training_facts_instead_of_validation_facts():
    graph = make_random_graph(0, 200, 3, 4000)
    split_ids = np.random.default_rng(0).choice(3, len(graph.facts), p=[0.86, 0.07, 0.07])
    splits = Splits(graph, split_ids, np.zeros(0, int), False)
    options = CrossFittingOptions(**DEFAULT_PARAMETERS["lessons"])
    rounds = list(iter_rounds(splits, options=options, context=make_training_context()))
    assert len({cross_fitting_round.holdout_facts.tobytes() for cross_fitting_round in rounds}) == options.rounds
    for cross_fitting_round in rounds:
        round_graph = cross_fitting_round.graph
        assert splits.training_graph.contains_facts(cross_fitting_round.holdout_facts).all()
        assert not round_graph.contains_facts(cross_fitting_round.holdout_facts).any()
        assert round_graph.contains_facts(splits.get_facts(VALID)).all()
        assert not round_graph.contains_facts(splits.get_facts(TEST)).any()
        assert len(round_graph.facts) == pytest.approx(len(splits.training_graph.facts), rel=0.02)
