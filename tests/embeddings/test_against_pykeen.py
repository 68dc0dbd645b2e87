import numpy as np
import pytest
import torch
from graphs import make_random_graph

from factpath.evaluation.full_ranking import compute_full_ranks
from factpath.evaluation.metrics import compute_rank_metrics
from factpath.graph.adjacency import facts_to_edges


def test_metrics_equal_pykeens_on_the_same_scores(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))  # PyKEEN creates directories on import
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models.baseline import EvaluationOnlyModel
    from pykeen.triples import CoreTriplesFactory

    graph = make_random_graph(0, 60, 3, 1500)
    rng = np.random.default_rng(0)
    table = rng.integers(0, 25, (60, 6, 60)).astype(np.float32)  # few values, so that there are many ties
    facts = rng.permutation(graph.facts)

    class ScoreTableModel(EvaluationOnlyModel):
        def score_t(self, hr_batch, **_):
            return torch.as_tensor(table)[hr_batch[:, 0], 2 * hr_batch[:, 1]]

        def score_h(self, rt_batch, **_):
            return torch.as_tensor(table)[rt_batch[:, 1], 2 * rt_batch[:, 0] + 1]

    test_facts = torch.as_tensor(facts[:300])
    training_facts = torch.as_tensor(facts[300:])
    model = ScoreTableModel(CoreTriplesFactory.create(training_facts, 60, 3))
    model.register_buffer("anchor", test_facts)  # PyKEEN infers the device from a tensor
    expected = RankBasedEvaluator().evaluate(
        model, test_facts, batch_size=64, additional_filter_triples=training_facts, use_tqdm=False
    )
    ranks = compute_full_ranks(
        lambda heads, relations: [("", table[heads, relations])], facts_to_edges(facts[:300]), graph.adjacency
    )
    ranks = ranks[""].reshape(2, -1).T
    for side, columns in {"both": [0, 1], "tail": [0], "head": [1]}.items():
        actual = compute_rank_metrics(ranks[:, columns])
        for name in ("mrr", "hits_at_1", "hits_at_3", "hits_at_5", "hits_at_10"):
            assert actual[name] == pytest.approx(expected.get_metric(f"{side}.realistic.{name}"), rel=1e-5)
