import numpy as np
import pytest
from graphs import make_graph, make_random_graph, small_graphs
from hypothesis import given
from hypothesis import strategies as st

from factpath.evaluation import task_ranking
from factpath.evaluation.fewshot_ranking import compute_fewshot_ranks
from factpath.graph.episodes import EpisodeOptions, FewShotTask, sample_episodes
from factpath.graph.splits import TEST, TRAIN, VALID, Splits
from factpath.graph.tasks import TaskOptions, corrupt_facts, sample_tasks

labeled_rows = st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 4)), min_size=1, max_size=30).filter(
    lambda rows: any(label for _, label, _ in rows)
)


def to_columns(rows):
    query_ids, is_positive, scores = map(np.array, zip(*rows, strict=True))
    return query_ids, is_positive, scores.astype(float)


@given(labeled_rows)
def test_a_positive_rank_counts_higher_negatives_and_half_of_the_tied_ones(rows):
    expected = [
        1
        + sum(
            (other_score > score) + (other_score == score) / 2
            for other_query, other_label, other_score in rows
            if other_query == query and not other_label
        )
        for query, label, score in rows
        if label
    ]
    assert task_ranking.compute_task_ranks(*to_columns(rows)).tolist() == expected


@given(labeled_rows)
def test_average_precision_without_ties_matches_its_definition(rows):
    query_ids, is_positive, scores = to_columns(rows)
    scores += np.arange(len(rows)) / 100
    precisions = []
    for query in np.unique(query_ids[is_positive]):
        sorted_labels = is_positive[query_ids == query][np.argsort(-scores[query_ids == query])]
        precisions.append(np.mean([sorted_labels[: index + 1].mean() for index in np.flatnonzero(sorted_labels)]))
    assert task_ranking.compute_mean_average_precision(query_ids, is_positive, scores) == pytest.approx(
        np.mean(precisions)
    )


@given(labeled_rows)
def test_task_metrics_do_not_depend_on_row_order(rows):
    assert task_ranking.compute_task_metrics(*to_columns(rows)) == pytest.approx(
        task_ranking.compute_task_metrics(*to_columns(rows[::-1]))
    )


@given(labeled_rows)
def test_the_threshold_gives_the_best_f1(rows):
    _, is_positive, scores = to_columns(rows)
    best_f1 = max(
        task_ranking.compute_classification_metrics(is_positive, scores >= threshold)["f1"] for threshold in scores
    )
    assert task_ranking.compute_classification_metrics(
        is_positive, scores >= task_ranking.find_best_threshold(is_positive, scores)
    )["f1"] == pytest.approx(best_f1)
    assert task_ranking.compute_interpolated_precision(is_positive, scores)[-1] >= is_positive.mean()


def test_precision_and_recall_of_a_known_case_and_a_score_that_is_not_finite():
    metrics = task_ranking.compute_classification_metrics(
        np.array([True, True, True, False]), np.array([True, False, False, True])
    )
    assert metrics == pytest.approx({"precision": 1 / 2, "recall": 1 / 3, "f1": 0.4})
    with pytest.raises(FloatingPointError):
        task_ranking.compute_task_ranks(np.zeros(2), np.array([True, False]), np.array([1, np.nan]))


@given(small_graphs, st.integers(0, 99))
def test_few_shot_ranks_equal_brute_force(graph, seed):
    rng = np.random.default_rng(seed)
    entity_count = len(graph.nodes)
    pairs = rng.permutation(np.unique(np.concatenate([graph.facts[:, ::2], [[0, 1], [1, 0]]]), axis=0))
    candidates = np.union1d(pairs[:, 1], rng.integers(0, entity_count, 3))
    score_table = rng.integers(0, 3, (entity_count, entity_count)) * 1.0
    task = FewShotTask("new", pairs, pairs, candidates, graph)
    positive_pairs = set(map(tuple, pairs.tolist()))
    expected = []
    for head, tail in pairs[1:]:
        negatives = [candidate for candidate in candidates if (head, candidate) not in positive_pairs]
        negative_scores = score_table[head, negatives]
        positive_score = score_table[head, tail]
        expected.append(1 + np.sum(negative_scores > positive_score) + np.sum(negative_scores == positive_score) / 2)
    assert (
        compute_fewshot_ranks(lambda *_: lambda heads: score_table[heads][:, candidates], task, 1).tolist() == expected
    )


def test_bernoulli_negatives_corrupt_the_endpoint_that_is_less_likely_to_stay_true():
    facts = np.column_stack([np.arange(4000) // 4, np.zeros(4000, int), 1000 + np.arange(4000)])  # four tails per head
    negatives = corrupt_facts(facts[::2], facts, corrupt_heads=True, rng=np.random.default_rng(0))
    even_tail_fraction = np.mean(
        (negatives[:, 2] - 1000) % 2 == 0
    )  # always if the head was replaced, else half the time
    assert even_tail_fraction == pytest.approx(0.8 + 0.2 / 2, abs=0.02)
    assert set(corrupt_facts(facts[:8], facts, corrupt_heads=False, rng=np.random.default_rng(0))[:, 0]) == {0, 1}


def split_at_random(graph):
    return Splits(
        graph, np.random.default_rng(0).choice(3, len(graph.facts), p=[0.8, 0.1, 0.1]), np.zeros(0, int), True
    )


def to_row_set(rows):
    return set(map(tuple, rows.tolist()))


def test_sampled_tasks_hide_positives_and_mirrors_and_have_no_known_fact_as_a_negative():
    facts = make_random_graph(0, 60, 2, 900).facts
    splits = split_at_random(make_graph(np.concatenate([facts, facts[facts[:, 1] == 0, ::-1]])))
    tasks = sample_tasks(splits, TaskOptions(relations=5, facts=100, negatives=4), 0)
    assert [task.label for task in tasks] == ["r0", "r1"]
    for task in tasks:
        facts = task.edges // [1, 2, 1]
        visible_facts = to_row_set(task.graph.facts)
        assert visible_facts < to_row_set(splits.get_facts(TRAIN))
        assert not visible_facts & (
            to_row_set(facts[task.is_positive]) | to_row_set(facts[task.get_positive_rows(TRAIN), ::-1])
        )
        assert (task.graph.facts[:, 1] == task.relation // 2).any()
        for split in (TRAIN, VALID, TEST):
            assert to_row_set(facts[task.get_positive_rows(split)]) <= to_row_set(splits.get_facts(split))
            negatives = to_row_set(facts[(task.split_ids == split) & ~task.is_positive])
            assert negatives
            assert not negatives & to_row_set(splits.graph.facts[splits.split_ids <= split])


def test_a_held_out_relation_and_its_inverse_are_absent_from_every_task_graph():
    facts = make_random_graph(0, 80, 6, 900).facts
    splits = split_at_random(make_graph(np.concatenate([facts, facts[:, ::-1] + [0, 6, 0]])))
    episodes = sample_episodes(splits, EpisodeOptions(relations=9, facts=30), 0)
    held_out_relations = {int(task.label[1:]) % 6 for task in episodes.valid + episodes.test}
    assert all((episodes.train, episodes.valid, episodes.test))
    for task in episodes.train + episodes.valid + episodes.test:
        assert not set(task.graph.facts[:, 1] % 6) & {*held_out_relations, int(task.label[1:]) % 6}
    assert not held_out_relations & {int(task.label[1:]) % 6 for task in episodes.train}
