"""Metrics of relation detection, where each question selects one of its candidate relations."""

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray, IntArray


def compute_expected_accuracy(question_ids: IntArray, scores: FloatArray, is_positive: BoolArray) -> FloatArray:
    """Return each question's fraction of top-scored candidates that are positive: ties are broken at random."""
    if not np.isfinite(scores).all():
        raise FloatingPointError("a model gave a score that is not finite")
    is_top_scored = scores == pd.Series(scores).groupby(question_ids).transform("max").to_numpy()
    return np.bincount(question_ids, is_top_scored & is_positive) / np.bincount(question_ids, is_top_scored)


def compute_detection_metrics(
    question_ids: IntArray, candidates: IntArray, scores: FloatArray, target_relations: IntArray, is_seen: BoolArray
) -> dict[str, float]:
    """Return the accuracy over questions (micro) and target relations (macro), for seen, unseen and all relations.

    `seen_rate` is the fraction of an unseen relation's questions that are assigned a seen one, averaged over relations.
    """
    table = pd.DataFrame(
        {
            "accuracy": compute_expected_accuracy(question_ids, scores, candidates == target_relations[question_ids]),
            "seen_rate": compute_expected_accuracy(question_ids, scores, is_seen[candidates]),
        }
    )
    metrics: dict[str, float] = {}
    subset_masks = {
        "seen": is_seen[target_relations],
        "unseen": ~is_seen[target_relations],
        "all": np.ones(len(target_relations), bool),
    }
    for subset, is_in_subset in subset_masks.items():
        if is_in_subset.any():
            macro_averages = table[is_in_subset].groupby(target_relations[is_in_subset]).mean().mean()
            metrics[f"micro_{subset}"] = table["accuracy"][is_in_subset].mean()
            metrics[f"macro_{subset}"] = macro_averages["accuracy"]
            if subset == "unseen":
                metrics["seen_rate"] = macro_averages["seen_rate"]
    return {key: float(value) for key, value in metrics.items()}
