"""The baselines: a random order, popularity, and logistic regression on path counts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from factpath.comparison.family import ModelSpec
from factpath.comparison.model_run import (
    ModelRun,
    Predictions,
    TaskResult,
    TrainedModel,
    get_task_predictions,
    train_per_task,
)
from factpath.comparison.results import FULL_PROTOCOL
from factpath.core.arrays import FloatArray, IntArray
from factpath.evaluation.full_ranking import compute_model_ranks, sample_random_ranks
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.splits import TEST, Splits
from factpath.graph.tasks import Task
from factpath.paths.regression import build_metapath_matrix, compute_regression_logits, compute_tail_positive_rates

MAX_PATH_LENGTH = 3


def create_untrained_model(run: ModelRun) -> TrainedModel:
    """Return the empty state of a baseline that has no parameters."""
    return TrainedModel()


def fit_tail_popularity(run: ModelRun) -> TrainedModel:
    return TrainedModel(Predictions([compute_tail_positive_rates(task) for task in run.inputs.tasks]))


def fit_path_count_regression(run: ModelRun) -> TrainedModel:
    def fit_task(checkpoint_name: str, task: Task) -> TaskResult:
        metapaths = run.inputs.metapaths[task.label]
        metapaths = metapaths.take(metapaths.lengths <= MAX_PATH_LENGTH)
        features = build_metapath_matrix(metapaths, np.log1p(metapaths.path_counts), len(task.is_positive))
        return TaskResult(compute_regression_logits(task, features))

    return train_per_task(run, "path_counts", [], fit_task)


def build_full_rank_table(splits: Splits, rank_edges: Callable[[IntArray], FloatArray]) -> pd.DataFrame:
    """Return the tail rank and the head rank of each test fact, as computed by `rank_edges`."""
    facts = splits.get_holdout_facts(TEST)
    table = splits.graph.decode_facts(np.concatenate([facts, facts]))
    return table.assign(
        protocol=FULL_PROTOCOL,
        part="test",
        side=np.repeat(["tail", "head"], len(facts)),
        rank=rank_edges(facts_to_edges(facts)),
    )


def _score_pairs_randomly(run: ModelRun, trained: TrainedModel) -> Predictions:
    rng = np.random.default_rng(run.context.seed)
    return Predictions([rng.random(len(task.is_positive)) for task in run.inputs.tasks])


def _rank_entities_randomly(run: ModelRun, trained: TrainedModel) -> Predictions:
    splits = run.inputs.data.splits
    rng = np.random.default_rng(run.context.seed)
    ranks = build_full_rank_table(splits, lambda edges: sample_random_ranks(edges, splits.graph.adjacency, rng))
    return _score_pairs_randomly(run, trained)._replace(ranks=ranks)


def _rank_entities_by_popularity(run: ModelRun, trained: TrainedModel) -> Predictions:
    splits = run.inputs.data.splits

    def score_entities(heads: IntArray, relations: IntArray) -> FloatArray:
        return splits.evaluation_graph.compute_popularity(relations)

    ranks = build_full_rank_table(
        splits, lambda edges: compute_model_ranks(score_entities, edges, splits.graph.adjacency)
    )
    return get_task_predictions(run, trained)._replace(ranks=ranks)


TASK_RANKING_BASELINES = {
    "random": ModelSpec(train=create_untrained_model, predict=_score_pairs_randomly),
    "popularity": ModelSpec(train=fit_tail_popularity, datasets=["tasks"]),
    "path_counts": ModelSpec(train=fit_path_count_regression, datasets=["tasks", "metapaths"]),
}
FULL_RANKING_BASELINES = TASK_RANKING_BASELINES | {
    "random": replace(TASK_RANKING_BASELINES["random"], predict=_rank_entities_randomly),
    "popularity": replace(TASK_RANKING_BASELINES["popularity"], predict=_rank_entities_by_popularity),
}
