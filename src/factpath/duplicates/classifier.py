"""Positive-unlabeled learning of the probability that a candidate pair is a duplicate.

The synthetic duplicates are the positives. The graph's own candidate pairs are unlabeled: each is a negative,
with a weight that falls to zero as its current probability reaches two thirds (self-training). The prior is the number
of duplicates among them, estimated from the scores. Every score is out of fold, so a pair's own label does not lower
it. As in the Fellegi-Sunter model, the log odds are a sum of a term for the names and a term for the facts.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from factpath.core.arrays import BoolArray, FloatArray
from factpath.duplicates.names import NameFeatures

FOLD_COUNT = 3
ITERATION_COUNT = 4
WARMUP_ITERATION_COUNT = 2
TREE_COUNT = 80
INITIAL_DUPLICATE_FRACTION = 0.02
SELF_TRAINING_GAIN = 1.5
REFERENCE_RECALL = 0.8
NEGATIVE_WEIGHT = 0.5  # relative to a positive: the candidates already include such pairs for the real duplicates
DECOY_WEIGHT_PER_ENTITY = 0.01
DECOY_WEIGHT_RANGE = (1, 20)  # of all decoys together, in pairs
MAX_UNIFORM_SAMPLE_SIZE = 6000
MAX_PROBABILITY = 0.99
_MONOTONE_DIRECTIONS = {
    "short_length": 1, "shared_information": 1, "has_abbreviation_mark": 1, "is_homophone": 1,
    "role_similarity": 1, "common_neighbor_fraction": 1, "common_neighbor_weight": 1,
    "similarity_2_hops": 1, "similarity_3_hops": 1, "cross_similarity_2_hops": 1, "cross_similarity_3_hops": 1,
    "shared_token_frequency": -1, "changed_token_frequency": -1, "conflict": -1, "is_linked": -1,
    "short_candidate_count": -1, "long_candidate_count": -1,
}  # fmt: skip
_BOOSTING_PARAMETERS = {
    "objective": "binary", "num_leaves": 8, "learning_rate": 0.15, "min_data_in_leaf": 60, "lambda_l2": 0.5,
    "min_sum_hessian_in_leaf": 0.0, "feature_fraction": 0.5, "max_bin": 63, "max_delta_step": 3.0,
    "num_threads": 1, "deterministic": True, "feature_pre_filter": False, "force_col_wise": True, "verbosity": -1,
}  # fmt: skip


class TrainingPairs(NamedTuple):
    """Feature tables with the same columns."""

    positives: pd.DataFrame  # a synthetic entity and its source
    negatives: pd.DataFrame  # a synthetic entity and another entity that its name matches
    decoys: pd.DataFrame  # a positive's names with the facts of two siblings


def estimate_probabilities(
    candidates: pd.DataFrame, training_pairs: TrainingPairs, *, entity_count: int, seed: int
) -> FloatArray:
    """Return the probability that each row of `candidates` is a duplicate."""
    rng = np.random.default_rng(seed)
    tables = [candidates, *training_pairs]
    features = np.concatenate([table[candidates.columns].to_numpy(np.float32) for table in tables])
    table_indices = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    is_candidate = table_indices == 0
    is_positive = table_indices == 1
    parameters = _build_parameters(candidates.columns, seed=seed)
    total_decoy_weight = np.clip(DECOY_WEIGHT_PER_ENTITY * entity_count, *DECOY_WEIGHT_RANGE)
    decoy_weight = total_decoy_weight / max(len(training_pairs.decoys), 1)
    duplicate_count = max(INITIAL_DUPLICATE_FRACTION * entity_count, 1)
    probabilities = np.zeros(len(candidates))
    sampling_scores = np.zeros(len(features))
    for iteration in range(ITERATION_COUNT):
        synthetic_weight = duplicate_count / len(training_pairs.positives)
        weights = np.array([1, synthetic_weight, NEGATIVE_WEIGHT * synthetic_weight, decoy_weight])[table_indices]
        weights[is_candidate] = np.maximum(1 - SELF_TRAINING_GAIN * probabilities, 0)
        # Importance sampling keeps the training set small: most candidates are easy negatives.
        sampling_rates = np.where(is_candidate, MAX_UNIFORM_SAMPLE_SIZE / len(candidates) + 20 * sampling_scores, 1)
        sampling_rates = np.minimum(sampling_rates, 1)
        weights = (rng.random(len(weights)) < sampling_rates) * weights / sampling_rates
        log_odds = _score_out_of_fold(features, is_positive, weights, parameters, rng)
        # Duplicates that are still weighted as negatives lower each other's scores, and would be undercounted.
        if iteration >= WARMUP_ITERATION_COUNT:
            estimated_count = estimate_duplicate_count(log_odds[is_candidate], log_odds[is_positive])
            log_odds += np.log(estimated_count / duplicate_count)
            duplicate_count = estimated_count
        sampling_scores = expit(log_odds)
        # At first the negatives include all duplicates, so the odds are themselves the probability.
        probabilities = (np.exp(np.minimum(log_odds, 0)) if iteration == 0 else sampling_scores)[is_candidate]
    return np.minimum(probabilities, MAX_PROBABILITY)


def estimate_duplicate_count(candidate_scores: FloatArray, positive_scores: FloatArray) -> float:
    """Estimate the number of duplicates among the candidates.

    If `count` candidates exceed the score that a fraction `recall` of the positives exceed, then at most about
    `count / recall` are duplicates. A pseudocount keeps the estimate positive.
    """
    threshold = np.quantile(positive_scores, 1 - REFERENCE_RECALL)
    return float(0.5 + np.count_nonzero(candidate_scores >= threshold)) / REFERENCE_RECALL


def _build_parameters(columns: pd.Index, *, seed: int) -> dict[str, Any]:
    is_name_feature = columns.isin(NameFeatures._fields) | columns.str.endswith("candidate_count")
    return _BOOSTING_PARAMETERS | {
        "monotone_constraints": [_MONOTONE_DIRECTIONS.get(name, 0) for name in columns],
        "interaction_constraints": [np.flatnonzero(mask).tolist() for mask in (is_name_feature, ~is_name_feature)],
        "seed": seed % 2**31,
    }


def _score_out_of_fold(
    features: FloatArray, labels: BoolArray, weights: FloatArray, parameters: dict[str, Any], rng: np.random.Generator
) -> FloatArray:
    import lightgbm  # imported lazily: loading it slows every command

    fold_ids = rng.permutation(len(features)) % FOLD_COUNT
    log_odds = np.zeros(len(features))
    # The regularization is in units of one positive example, whatever the prior.
    weights = weights / weights[labels].mean()
    for fold_id in range(FOLD_COUNT):
        is_held_out = fold_ids == fold_id
        rows = ~is_held_out & (weights > 0)
        dataset = lightgbm.Dataset(features[rows], labels[rows], weight=weights[rows], params=parameters)
        booster = lightgbm.train(parameters, dataset, TREE_COUNT)
        log_odds[is_held_out] = booster.predict(features[is_held_out], raw_score=True, num_threads=1)
    return log_odds
