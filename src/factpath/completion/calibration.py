"""Calibration of the reranker's scores to probabilities.

Discovery is simulated on the training graph, with the validation facts as the positives. But a true candidate that
is not a validation fact is labeled negative there: it may be a test fact, or be missing from the full graph. Per
training fact, let v be the number of validation facts, h of all held-out facts and m of missing facts. If q is the
probability that a candidate is true, given that it is no training fact, then

    P(a validation fact | not a training fact) = q v / (h + m)                 is fitted, and
    odds(true | not in the full graph)         = q / (1 - q) * m / (h + m)     is reported.

So the result does not depend on the held-out fraction. The simulation identifies m only if some candidates are
nearly certain, so m is assumed (`calibration.lacking`), and lowered if the simulation shows a more complete graph.

The reranker's softmax loss makes its score a log rate, which stops growing once a fact is certain. So log q is linear
in the score up to a bend at q = 1. The likelihood chooses how sharp that is: a logistic curve is often too gradual.
"""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, PositiveInt
from scipy.special import expit, log_expit, logit

from factpath.completion.features.provider import CandidateSet
from factpath.core.arrays import BoolArray, FloatArray, IntArray
from factpath.core.options import Options
from factpath.ranking.reranker import Features

# The first two inputs increase with the score, and the others are constant within a relation. So the probability orders
# a query's candidates as the reranker does, from either end.
INITIAL_WEIGHTS = {
    "negative_score": 1.0, "positive_score": 1.0, "relation_fan_out": 0.0, "relation_fan_in": 0.0, "bias": -1.0,
}  # fmt: skip
RELATION_FEATURES = ["relation_fan_out", "relation_fan_in"]
_MONOTONIC_INPUT_COUNT = 2
_L2_WEIGHT = 2.0  # toward the initial weights
_RELATION_L2_WEIGHT = 1.0  # toward 0, for a relation's bias
# The negative log prior of each sharpness of the bend; 1 is the logistic curve. The likelihood is often nearly flat in
# it, while the reported probabilities are not.
_SHARPNESS_PENALTIES = {1.0: 1.0, 2.0: 0.0, 4.0: 0.5, 8.0: 2.0}
# Log odds grow only logarithmically above this, since the simulation cannot tell .99 from .9999.
_MAX_LINEAR_LOG_ODDS = 2.0


class CalibrationOptions(Options):
    lacking: float = Field(gt=0, le=1)
    queries: PositiveInt


class Calibration(BaseModel):
    weights: list[float]
    relation_biases: dict[int, float] = {}  # by relation; 0 by default
    lacking: float  # missing facts per fact of the full graph
    holdout_ratio: float | None = None  # h; None in format 1, whose log odds are linear in the inputs
    sharpness: float = 1.0
    facts: int

    def compute_log_odds(self, inputs: FloatArray, relations: IntArray) -> FloatArray:
        """Return the log odds that each candidate is true, given that the graph does not contain it."""
        unique_relations, inverse_indices = np.unique(relations, return_inverse=True)
        biases = np.array([self.relation_biases.get(relation, 0.0) for relation in unique_relations.tolist()])
        log_rates = (inputs * self.weights).sum(axis=1) + biases[inverse_indices]
        if self.holdout_ratio is None:
            return log_rates + np.log(self.lacking)
        missing_ratio = self.lacking * (1 + self.holdout_ratio)
        log_probabilities = _saturate(np.minimum(log_rates, 60), self.sharpness)  # the limit keeps log(1 - q) finite
        log_odds = log_probabilities - np.log(-np.expm1(log_probabilities))
        log_odds += np.log(missing_ratio / (self.holdout_ratio + missing_ratio))
        excess = np.maximum(log_odds - _MAX_LINEAR_LOG_ODDS, 0)
        return log_odds - excess + np.log1p(excess)

    def compute_implied_log_odds(self, confidences: FloatArray) -> FloatArray:
        """Return the log odds of a missing mirror or copy, where the fraction `confidences` of such facts have one."""
        return logit(confidences) + np.log(self.lacking)


class _RateFit(NamedTuple):
    loss: float
    sharpness: float
    weights: FloatArray
    biases: FloatArray


def compute_calibration_inputs(candidates: CandidateSet, scores: FloatArray) -> FloatArray:
    """Return [rows, inputs], with the columns in the order of `INITIAL_WEIGHTS`."""
    return build_calibration_inputs(candidates.columns, scores)


def build_calibration_inputs(features: Features, scores: FloatArray) -> FloatArray:
    fan_outs = [features[name] for name in RELATION_FEATURES]
    return np.column_stack([np.minimum(scores, 0), np.maximum(scores, 0), *fan_outs, np.ones(len(scores))])


def fit_calibration(
    inputs: FloatArray,
    relations: IntArray,
    is_positive: BoolArray,
    *,
    validation_ratio: float,
    holdout_ratio: float,
    missing_fact_ratio: float,
) -> Calibration:
    """Fit to `is_positive`, which marks the validation facts. The ratios are v, h and the upper bound of `lacking`."""
    if not is_positive.any():
        weights = list(INITIAL_WEIGHTS.values())
        return Calibration(weights=weights, lacking=missing_fact_ratio, holdout_ratio=holdout_ratio, facts=0)
    unique_relations, relation_indices = np.unique(relations, return_inverse=True)

    def compute_max_precision(lacking: float) -> float:
        return validation_ratio / (holdout_ratio + lacking * (1 + holdout_ratio))

    def fit_for_ratio(lacking: float) -> Calibration:
        max_precision = compute_max_precision(lacking)
        fits = [
            _fit_rates(inputs, relation_indices, is_positive, max_precision, value) for value in _SHARPNESS_PENALTIES
        ]
        _, sharpness, weights, biases = min(fits, key=lambda fit: fit.loss + _SHARPNESS_PENALTIES[fit.sharpness])
        return Calibration(
            weights=weights.tolist(),
            relation_biases=dict(zip(unique_relations.tolist(), biases.tolist(), strict=True)),
            lacking=lacking,
            holdout_ratio=holdout_ratio,
            sharpness=sharpness,
            facts=int(is_positive.sum()),
        )

    calibration = fit_for_ratio(missing_fact_ratio)
    # Even certain candidates are validation facts only v / (h + m) of the time. A higher rate bounds m.
    order = np.argsort(-calibration.compute_log_odds(inputs, relations), kind="stable")
    precision = _compute_precision_bound(is_positive[order])
    if precision > compute_max_precision(missing_fact_ratio):
        lacking = (validation_ratio / precision - holdout_ratio) / (1 + holdout_ratio)
        return fit_for_ratio(max(lacking, missing_fact_ratio / 8))
    return calibration


def _saturate(log_rates: FloatArray, sharpness: float) -> FloatArray:
    """Return a smooth minimum of `log_rates` and 0."""
    return log_expit(sharpness * log_rates) / sharpness


def _compute_precision_bound(is_positive: BoolArray) -> float:
    """Return the highest lower confidence bound on the precision of any prefix of a ranked list."""
    hits = np.cumsum(is_positive)
    counts = np.arange(1, len(is_positive) + 1)
    return float(np.max((hits - 1.5 * np.sqrt(counts)) / counts))  # at least three standard deviations


def _fit_rates(
    inputs: FloatArray, groups: IntArray, is_positive: BoolArray, max_probability: float, sharpness: float
) -> _RateFit:
    """Fit log P(positive) = log `max_probability` + `_saturate`(`inputs` @ weights + biases[`groups`])."""
    from scipy.optimize import minimize  # slow to import, and a stored model does not need it

    weight_count = len(INITIAL_WEIGHTS)
    group_count = groups.max() + 1
    means = np.append(inputs[is_positive, :-1].mean(axis=0), 0)  # the last input is the constant 1
    centered_inputs = inputs - means
    l2_weights = np.concatenate([[_L2_WEIGHT] * (weight_count - 1), [0.01], [_RELATION_L2_WEIGHT] * group_count])
    prior = np.concatenate([list(INITIAL_WEIGHTS.values()), np.zeros(group_count)])
    prior[weight_count - 1] += prior[:weight_count] @ means

    def compute_objective(point: FloatArray) -> tuple[float, FloatArray]:
        log_rates = centered_inputs @ point[:weight_count] + point[weight_count:][groups]
        log_probabilities = _saturate(log_rates, sharpness) + np.log(max_probability)
        complements = np.maximum(-np.expm1(log_probabilities), 1e-12)
        loss = -log_probabilities[is_positive].sum() - np.log(complements[~is_positive]).sum()
        rate_gradients = expit(-sharpness * log_rates) * np.where(is_positive, -1, 1 / complements - 1)
        gradient = np.concatenate([rate_gradients @ centered_inputs, np.bincount(groups, rate_gradients)])
        return loss + l2_weights @ (point - prior) ** 2 / 2, gradient + l2_weights * (point - prior)

    bounds = [(0.05, None)] * _MONOTONIC_INPUT_COUNT + [(None, None)] * (len(prior) - _MONOTONIC_INPUT_COUNT)
    result = minimize(compute_objective, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8})
    weights, biases = np.split(result.x, [weight_count])
    return _RateFit(result.fun, sharpness, np.append(weights[:-1], weights[-1] - weights @ means), biases)
