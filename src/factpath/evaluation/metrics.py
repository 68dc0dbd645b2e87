"""Metrics of ranks and probabilities."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray, IntArray

HITS_CUTOFFS = (1, 3, 5, 10)


class ConfidenceInterval(NamedTuple):
    lower: FloatArray
    upper: FloatArray


def compute_mrr(ranks: FloatArray) -> float:
    return float(np.mean(1 / ranks))


def compute_rank_metrics(ranks: FloatArray) -> dict[str, float]:
    """Return the MRR with its 95% confidence interval, Hits@k and the count, from `ranks` [facts, sides].

    The interval is the normal approximation over facts, since the two ranks of one fact are not independent.
    """
    reciprocal_ranks = np.mean(1 / ranks, axis=1)
    mrr = compute_mrr(ranks)
    margin = (
        1.96 * float(reciprocal_ranks.std(ddof=1)) / len(reciprocal_ranks) ** 0.5 if len(reciprocal_ranks) > 1 else 1.0
    )
    return {
        "mrr": mrr,
        "mrr_low": max(mrr - margin, 0.0),
        "mrr_high": min(mrr + margin, 1.0),
        **{f"hits_at_{cutoff}": float(np.mean(ranks <= cutoff)) for cutoff in HITS_CUTOFFS},
        "count": ranks.size,
    }


def compute_side_metrics(ranks: pd.DataFrame) -> dict[str, float]:
    """Return the metrics of a table with `tail_rank` and `head_rank`: for both sides (`full`), and for each."""
    sides = {"full": ["tail_rank", "head_rank"], "tail": ["tail_rank"], "head": ["head_rank"]}
    return {
        f"{side}.{key}": value
        for side, columns in sides.items()
        for key, value in compute_rank_metrics(ranks[columns].to_numpy()).items()
    }


def split_into_equal_mass_bins(probabilities: FloatArray) -> list[IntArray]:
    """Return the row indices of ten bins of equal size, by ascending probability."""
    return np.array_split(np.argsort(probabilities, kind="stable"), 10)


def compute_probability_metrics(probabilities: FloatArray, is_positive: BoolArray) -> dict[str, float]:
    """Return the accuracy at threshold 0.5, and the calibration error over ten equal-frequency bins."""
    bins = split_into_equal_mass_bins(probabilities)
    calibration_error = sum(abs(probabilities[rows].sum() - is_positive[rows].sum()) for rows in bins) / len(
        is_positive
    )
    accuracy = np.mean((probabilities >= 0.5) == is_positive)
    return {"accuracy": float(accuracy), "calibration_error": float(calibration_error), "count": len(is_positive)}


def compute_wilson_interval(success_counts: IntArray, trial_counts: IntArray) -> ConfidenceInterval:
    """Return the lower and upper bounds of the 95% Wilson score interval of each proportion."""
    z_squared = 1.96**2
    margin = np.sqrt(z_squared * (success_counts * (trial_counts - success_counts) / trial_counts + z_squared / 4))
    center = success_counts + z_squared / 2
    denominator = trial_counts + z_squared
    return ConfidenceInterval((center - margin) / denominator, (center + margin) / denominator)
