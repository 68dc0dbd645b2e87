import numpy as np
import pytest
from graphs import build_edge_set, make_random_graph, small_graphs
from hypothesis import given
from hypothesis import strategies as st

from factpath.evaluation import full_ranking
from factpath.evaluation.metrics import compute_probability_metrics, compute_rank_metrics
from factpath.graph.adjacency import facts_to_edges


def compute_ranks(graph, score_table):
    def score_queries(heads, relations):
        return [("model", score_table[heads, relations])]

    return full_ranking.compute_full_ranks(score_queries, facts_to_edges(graph.facts), graph.adjacency)["model"]


def compute_ranks_by_brute_force(graph, score_table):
    known_edges = build_edge_set(graph)
    ranks = []
    for head, relation, tail in facts_to_edges(graph.facts).tolist():
        scores = score_table[head, relation]
        negative_scores = np.array(
            [score for entity, score in enumerate(scores) if (head, relation, entity) not in known_edges]
        )
        ranks.append(((1 + np.sum(negative_scores > scores[tail])) + (1 + np.sum(negative_scores >= scores[tail]))) / 2)
    return ranks


def sample_tied_scores(graph, seed):
    shape = (len(graph.nodes), graph.directed_relation_count, len(graph.nodes))
    return np.random.default_rng(seed).integers(0, 4, shape).astype(np.float32)


@given(small_graphs, st.integers(0, 99))
def test_ranks_equal_brute_force_with_ties(graph, seed):
    assert compute_ranks(graph, sample_tied_scores(graph, seed)).tolist() == compute_ranks_by_brute_force(
        graph, sample_tied_scores(graph, seed)
    )


def test_ranks_do_not_depend_on_chunks(monkeypatch):
    graph = make_random_graph(0, 60, 3, 500)
    monkeypatch.setattr(full_ranking, "MAX_SCORES_PER_CHUNK", 1)
    assert len(full_ranking.make_query_chunks(300, 60)) > 5
    assert compute_ranks(graph, sample_tied_scores(graph, 0)).tolist() == compute_ranks_by_brute_force(
        graph, sample_tied_scores(graph, 0)
    )


@pytest.mark.parametrize("invalid_score", [np.nan, np.inf])
def test_a_score_that_is_not_finite_is_an_error(invalid_score):
    graph = make_random_graph(0, 5, 1, 5)
    score_table = sample_tied_scores(graph, 0)
    score_table[:, :, 2] = invalid_score
    with pytest.raises(FloatingPointError):
        compute_ranks(graph, score_table)


def test_sampled_random_ranks_match_the_ranks_of_random_scores():
    graph = make_random_graph(0, 40, 4, 3000)
    sampled_ranks = full_ranking.sample_random_ranks(
        facts_to_edges(graph.facts), graph.adjacency, np.random.default_rng(0)
    )
    computed_ranks = compute_ranks(graph, np.random.default_rng(1).random((40, 8, 40), np.float32))
    assert sampled_ranks.mean() == pytest.approx(computed_ranks.mean(), rel=0.03)


def test_metrics_match_manually_computed_values():
    metrics = compute_rank_metrics(np.array([[1, 2], [4, 20]]))
    assert (metrics["mrr"], metrics["hits_at_1"], metrics["hits_at_5"], metrics["count"]) == (
        pytest.approx(0.45),
        0.25,
        0.75,
        4,
    )
    metrics = compute_probability_metrics(np.full(20, 0.9), np.arange(20) % 2 == 0)
    assert (metrics["accuracy"], metrics["calibration_error"]) == (0.5, pytest.approx(0.4))


def test_the_mrr_interval_has_95_percent_coverage():
    samples = np.random.default_rng(0).integers(1, 5, (600, 200, 1)).repeat(2, axis=2)
    true_mrr = np.mean([1, 1 / 2, 1 / 3, 1 / 4])
    assert np.mean(
        [row["mrr_low"] <= true_mrr <= row["mrr_high"] for row in map(compute_rank_metrics, samples)]
    ) == pytest.approx(0.95, abs=0.025)


def test_ranks_within_the_answer_type_match_brute_force():
    rng = np.random.default_rng(0)
    graph = make_random_graph(0, 12, 2, 60)
    edges = facts_to_edges(graph.facts)
    scores = rng.integers(0, 4, (12, 4, 12)).astype(np.float32)  # [heads, relations, tails], with ties
    type_ids = rng.integers(0, 3, 12)
    ranks = full_ranking.compute_full_ranks(
        lambda heads, relations: [("typed", scores[heads, relations])],
        edges,
        graph.adjacency,
        type_ids_by_model={"typed": type_ids},
    )["typed"]
    known_edges = build_edge_set(graph)
    for (head, relation, tail), rank in zip(edges.tolist(), ranks, strict=True):
        gaps = [
            scores[head, relation, entity] - scores[head, relation, tail]
            for entity in np.flatnonzero(type_ids == type_ids[tail])
            if (head, relation, entity) not in known_edges
        ]
        assert rank == 1 + sum((gap > 0) + (gap == 0) / 2 for gap in gaps)
