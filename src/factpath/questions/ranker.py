"""Ranking a question's candidate queries, and estimating the probability that the best one is right.

The ranker is log-linear, and is trained on answers alone by maximum marginal likelihood. The confidence is a logistic
regression on the best answer's probability and on the worst value of each feature of its parse. One weak link
should decline a question, while several sound ones should not.
"""

import json
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from factpath.core.arrays import BoolArray, FloatArray
from factpath.questions.parsing.parser import Candidate
from factpath.questions.parsing.priors import FIXED_FEATURES, PRIOR_WEIGHTS

WEIGHTS_FILE = "data/ranker_weights.json"
MIN_CONFIDENCE = 0.6
RANKING_REGULARIZATION = 3.0
CONFIDENCE_REGULARIZATION = 1.0
LEXICAL_REGULARIZATION = 0.5
FOLD_COUNT = 3
CONFIDENCE_PREFIX = "confidence/"
_MAX_LOG_ODDS = 3.0

type Weights = Mapping[str, float]
type FeatureValues = Mapping[str, float]

INITIAL_WEIGHTS = PRIOR_WEIGHTS | {
    CONFIDENCE_PREFIX + name: weight
    for name, weight in (
        {name: min(weight, 0) / 2 for name, weight in PRIOR_WEIGHTS.items()} | {"bias": 2.0, "log_odds": 0.7}
    ).items()
}


class Reading(NamedTuple):
    candidate: Candidate
    confidence: float


class Example(NamedTuple):
    candidates: Sequence[Candidate]
    is_correct: Sequence[bool]


class _Choice(NamedTuple):
    """Alternatives of which a model should prefer any correct one."""

    rows: list[FeatureValues]
    is_correct: Sequence[bool]


def load_default_weights() -> dict[str, float]:
    return dict(json.loads(resources.files("factpath.questions").joinpath(WEIGHTS_FILE).read_text()))


def rank_readings(candidates: Sequence[Candidate], weights: Weights) -> list[Reading]:
    """Return the best candidate for each distinct answer, best first. One with unknown words has no confidence."""
    readings: list[Reading] = []
    remaining_probability = 1.0
    for row, probability in _rank_answers(candidates, weights):
        features = _build_confidence_features(candidates[row], probability)
        confidence = min(float(special.expit(_compute_score(features, weights))), remaining_probability)
        confidence = min(confidence, probability) if readings or not probability else confidence
        remaining_probability -= confidence
        readings.append(Reading(candidates[row], confidence))
    return readings


def fit_weights(examples: Sequence[Example], initial_weights: Weights, *, include_lexical: bool) -> dict[str, float]:
    """Fit both models, with a Gaussian prior around `initial_weights`. The confidence sees out-of-fold rankings."""

    def fit_ranking(subset: Sequence[Example]) -> dict[str, float]:
        choices = [choice for choice in map(_create_ranking_choice, subset) if any(choice.is_correct)]
        return _fit_choices(choices, initial_weights, RANKING_REGULARIZATION, include_lexical=include_lexical)

    choices = []
    for fold in range(FOLD_COUNT):
        weights = fit_ranking([example for index, example in enumerate(examples) if index % FOLD_COUNT != fold])
        for candidates, is_correct in examples[fold::FOLD_COUNT]:
            for row, probability in _rank_answers(candidates, weights)[:1]:
                if probability:
                    features = _build_confidence_features(candidates[row], probability)
                    choices.append(_Choice([features, {}], [is_correct[row], not is_correct[row]]))
    return _fit_choices(choices, fit_ranking(examples), CONFIDENCE_REGULARIZATION, include_lexical=include_lexical)


def _rank_answers(candidates: Sequence[Candidate], weights: Weights) -> list[tuple[int, float]]:
    """Return the index of each answer's best candidate, with the total probability of the answer."""
    scores = np.array([_compute_score(candidate.features, weights) for candidate in candidates])
    is_valid = np.array([not candidate.unknown_words for candidate in candidates], bool)
    probabilities = np.zeros(len(candidates))
    if is_valid.any():
        probabilities[is_valid] = special.softmax(scores[is_valid])
    answers: dict[object, tuple[int, float]] = {}
    for row in np.lexsort((-scores, ~is_valid)).tolist():
        best_row, total = answers.get(candidates[row].answer_key, (row, 0.0))
        answers[candidates[row].answer_key] = (best_row, total + float(probabilities[row]))
    return sorted(answers.values(), key=lambda answer: -answer[1])


def _build_confidence_features(candidate: Candidate, probability: float) -> dict[str, float]:
    log_odds = float(np.clip(special.logit(min(probability, 1.0)), -_MAX_LOG_ODDS, _MAX_LOG_ODDS))
    features = candidate.peak_features | {"bias": 1.0, "log_odds": log_odds}
    return {CONFIDENCE_PREFIX + name: value for name, value in features.items()}


def _create_ranking_choice(example: Example) -> _Choice:
    rows = [row for row, candidate in enumerate(example.candidates) if not candidate.unknown_words]
    return _Choice([example.candidates[row].features for row in rows], [example.is_correct[row] for row in rows])


def _fit_choices(
    choices: Sequence[_Choice], initial_weights: Weights, regularization: float, *, include_lexical: bool
) -> dict[str, float]:
    """Maximize the softmax probability of the correct rows. A feature that is a penalty cannot become a reward."""
    rows = [row for choice in choices for row in choice.rows]
    names = sorted(
        {name for row in rows for name in row if name in initial_weights or (include_lexical and ":" in name)}
    )
    if not names:
        return dict(initial_weights)
    matrix = _build_matrix(rows, names)
    sizes = np.array([len(choice.rows) for choice in choices])
    starts = np.cumsum(sizes) - sizes
    is_correct: BoolArray = np.concatenate([choice.is_correct for choice in choices])
    means = np.array([initial_weights.get(name, 0.0) for name in names])
    precisions = np.array([LEXICAL_REGULARIZATION if ":" in name else regularization for name in names])

    def compute_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        scores = matrix @ weights
        correct_scores = np.where(is_correct, scores, -np.inf)
        totals = np.logaddexp.reduceat(scores, starts)
        correct_totals = np.logaddexp.reduceat(correct_scores, starts)
        residuals = np.exp(scores - totals.repeat(sizes)) - np.exp(correct_scores - correct_totals.repeat(sizes))
        loss = (totals - correct_totals).sum() + precisions @ (weights - means) ** 2 / 2
        return float(loss), matrix.T @ residuals + precisions * (weights - means)

    bounds = [
        (mean, mean)
        if name.removeprefix(CONFIDENCE_PREFIX) in FIXED_FEATURES
        else (None, 0 if INITIAL_WEIGHTS.get(name, 0) < 0 else None)
        for name, mean in zip(names, means, strict=True)
    ]
    solution = optimize.minimize(
        compute_loss, means, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}
    )
    return {
        **initial_weights,
        **{name: round(weight, 3) for name, weight in zip(names, solution.x.tolist(), strict=True)},
    }


def _build_matrix(rows: Sequence[FeatureValues], names: Sequence[str]) -> sparse.csr_array:
    columns = {name: column for column, name in enumerate(names)}
    entries = [
        (index, columns[name], value)
        for index, row in enumerate(rows)
        for name, value in row.items()
        if name in columns
    ]
    row_indices, column_indices, values = zip(*entries, strict=True)
    return sparse.csr_array((values, (row_indices, column_indices)), (len(rows), len(names)))


def _compute_score(features: FeatureValues, weights: Weights) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())
