"""Task ranking: each query ranks a fixed list of positive and negative pairs."""

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_segment_ranks
from factpath.evaluation.metrics import compute_rank_metrics

RECALL_LEVELS = np.linspace(0, 1, 51)


def compute_task_ranks(query_ids: IntArray, is_positive: BoolArray, scores: FloatArray) -> FloatArray:
    """Return the rank of each positive among its query's negatives. A tie gets the mean of best and worst."""
    if not np.isfinite(scores).all():
        raise FloatingPointError("a model gave a score that is not finite")
    overall_ranks = pd.Series(scores).groupby(query_ids).rank(ascending=False).to_numpy()
    positive_ranks = pd.Series(scores[is_positive]).groupby(query_ids[is_positive]).rank(ascending=False).to_numpy()
    return 1 + overall_ranks[is_positive] - positive_ranks


def compute_mean_average_precision(query_ids: IntArray, is_positive: BoolArray, scores: FloatArray) -> float:
    """Return the MAP over the queries that have a positive pair."""
    ranks = compute_task_ranks(query_ids, is_positive, scores)
    query_ids = query_ids[is_positive]
    order = np.lexsort((ranks, query_ids))
    preceding_positives = compute_segment_ranks(query_ids[order])
    return float(
        pd.Series((preceding_positives + 1) / (preceding_positives + ranks[order]))
        .groupby(query_ids[order])
        .mean()
        .mean()
    )


def compute_task_metrics(query_ids: IntArray, is_positive: BoolArray, scores: FloatArray) -> dict[str, float]:
    """Return the MAP over queries, and the MRR and Hits@k over positive pairs."""
    rank_metrics = compute_rank_metrics(compute_task_ranks(query_ids, is_positive, scores)[:, None])
    metric_names = ("mrr", "hits_at_1", "hits_at_3", "hits_at_5")
    return {"map": compute_mean_average_precision(query_ids, is_positive, scores)} | {
        key: rank_metrics[key] for key in metric_names
    }


def find_best_threshold(is_positive: BoolArray, scores: FloatArray) -> float:
    """Return the inclusive score threshold that maximizes F1."""
    precisions, recalls, thresholds = _compute_precision_recall_curve(is_positive, scores)
    return float(thresholds[np.argmax((precisions * recalls / np.maximum(precisions + recalls, 1e-12))[:-1])])


def compute_classification_metrics(is_positive: BoolArray, is_predicted: BoolArray) -> dict[str, float]:
    true_positive_count = int(np.sum(is_positive & is_predicted))
    predicted_count = int(is_predicted.sum())
    positive_count = int(is_positive.sum())
    return {
        "precision": true_positive_count / max(predicted_count, 1),
        "recall": true_positive_count / positive_count,
        "f1": 2 * true_positive_count / (predicted_count + positive_count),
    }


def compute_interpolated_precision(is_positive: BoolArray, scores: FloatArray) -> FloatArray:
    """Return for each of `RECALL_LEVELS` the maximum precision at that recall or higher."""
    precisions, recalls, _ = _compute_precision_recall_curve(is_positive, scores)
    return np.array([precisions[:-1][recalls[:-1] >= recall].max() for recall in RECALL_LEVELS])


def compute_average_precision(is_positive: BoolArray, scores: FloatArray, *, unscored_count: int = 0) -> float:
    """Return the average precision of one list. `unscored_count` further positives count as never retrieved."""
    precisions, recalls, _ = _compute_precision_recall_curve(is_positive, scores)
    return float(-np.diff(recalls) @ precisions[:-1] * is_positive.sum() / (is_positive.sum() + unscored_count))


def _compute_precision_recall_curve(is_positive: BoolArray, scores: FloatArray) -> tuple[FloatArray, ...]:
    from sklearn.metrics import precision_recall_curve  # slow to import, and most runs do not need it

    return tuple(precision_recall_curve(is_positive, scores))
