"""Fitting the reranker on labeled candidates."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from factpath.core import parallel
from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_run_offsets, hash_rows
from factpath.core.options import Options
from factpath.ranking.reranker import (
    CATEGORICAL_FEATURE,
    BoostedScorer,
    FeatureWeights,
    Reranker,
    assign_folds,
    build_weight_vector,
    parse_trees,
)

if TYPE_CHECKING:
    import lightgbm

# Each fold holds out a partition of the queries, for early stopping and later for calibration.
FOLD_COUNT = 5
# The folds together train on about this many positives, so a larger dataset gets fewer folds.
TARGET_TOTAL_POSITIVES = 30_000
# A pointwise logistic loss makes the scores of different queries comparable.
POINTWISE_LOSS_WEIGHT = 0.1
# The exponent of generalized cross-entropy. It down-weights positives with a very low rank, as the MRR does.
GCE_EXPONENT = 0.4
MIN_POSITIVES_FOR_TREES = 20
GRADIENT_THRESHOLD = 0.01
MIN_SAMPLING_PROBABILITY = 0.1
L2_PENALTY = 50.0
MIN_FEATURE_STD = 0.3
MAX_LINEAR_MATRIX_SIZE = 20_000_000


class RerankerOptions(Options):
    trees: NonNegativeInt
    leaves: PositiveInt
    learning_rate: PositiveFloat
    random_splits: bool = False
    feature_fraction: float = Field(default=0.4, gt=0, le=1)
    min_hessian: PositiveFloat = 3.0
    l2_penalty: PositiveFloat = 30.0


class RankingExamples(NamedTuple):
    """Labeled candidates, grouped by query."""

    features: FloatArray  # [rows, features]
    query_ids: IntArray  # [rows]
    is_positive: BoolArray  # [rows]
    weights: FloatArray  # [rows] inverse sampling probabilities

    def take(self, rows: BoolArray) -> Self:
        return type(self)(self.features[rows], self.query_ids[rows], self.is_positive[rows], self.weights[rows])


def subsample_negatives(
    features: pd.DataFrame, edges: IntArray, is_positive: BoolArray, initial_weights: FeatureWeights
) -> tuple[IntArray, FloatArray]:
    """Return the sampled rows and their weights. Negatives that `initial_weights` rank low are sampled less often."""
    query_indices = np.cumsum(np.any(np.diff(edges[:, :2], axis=0, prepend=-1) != 0, axis=1))
    scores = pd.Series(
        BoostedScorer(build_weight_vector(list(features), initial_weights), None).score(features.to_numpy())
    )
    ranks = scores.groupby(query_indices).rank(ascending=False).to_numpy()
    positive_counts = np.bincount(query_indices, is_positive)[query_indices]
    sampling_probabilities = np.where(is_positive, 1.0, np.clip((12 + 2 * positive_counts) / ranks, 0.1, 1.0))
    rows = np.flatnonzero((positive_counts > 0) & (hash_rows(*edges.T) / 2.0**64 < sampling_probabilities))
    return rows, 1 / sampling_probabilities[rows]


def fit_reranker(
    features: pd.DataFrame,
    edges: IntArray,
    is_positive: BoolArray,
    sample_weights: FloatArray,
    oriented_edges: IntArray | None = None,
    *,
    initial_weights: FeatureWeights,
    options: RerankerOptions,
    seed: int,
    max_folds: int = FOLD_COUNT,
) -> Reranker:
    """Fit on the candidate `edges` [rows, 3], grouped by query, where `is_positive` marks the held-out facts.

    The folds partition `oriented_edges`, by default `edges`, so that a fact that occurs in two queries is in one fold.
    """
    feature_names = list(features)
    fold_count = int(np.clip(TARGET_TOTAL_POSITIVES // max(int(is_positive.sum()), 1), 1, max_folds))
    # A single fold is also the final scorer, so it holds out a smaller partition.
    partition_count = 2 * FOLD_COUNT if fold_count == 1 else FOLD_COUNT
    fold_edges = edges if oriented_edges is None else oriented_edges
    partition_ids = assign_folds(fold_edges[:, 0], fold_edges[:, 1], partition_count)
    examples = RankingExamples(
        features.to_numpy(), hash_rows(edges[:, 0], edges[:, 1]).view(np.int64), is_positive, sample_weights
    )
    fold_scorers = tuple(
        fit_scorer(
            examples.take(partition_ids != partition),
            examples.take(partition_ids == partition),
            feature_names,
            initial_weights=initial_weights,
            options=options,
            seed=seed,
        )
        for partition in range(fold_count)
    )
    if fold_count == 1:
        return Reranker(feature_names, fold_scorers[0], fold_scorers, partition_count)
    # With few positives, refit on all of them, with the folds' mean tree count.
    tree_count = round(np.mean([fold.trees.tree_count if fold.trees else 0 for fold in fold_scorers]))
    final_scorer = fit_scorer(
        examples,
        None,
        feature_names,
        initial_weights=initial_weights,
        options=options.model_copy(update={"trees": tree_count}),
        seed=seed,
    )
    return Reranker(feature_names, final_scorer, fold_scorers, partition_count)


def fit_classifier(
    features: pd.DataFrame,
    is_positive: BoolArray,
    *,
    initial_weights: FeatureWeights,
    options: RerankerOptions,
    seed: int,
    max_folds: int = FOLD_COUNT,
) -> Reranker:
    """Fit a reranker whose score is a logit. Each row is its own query, so only the pointwise loss applies."""
    rows = np.arange(len(is_positive))
    edges = np.column_stack([rows, np.zeros_like(rows), np.zeros_like(rows)])
    weights = np.full(len(rows), 1 / POINTWISE_LOSS_WEIGHT)
    return fit_reranker(
        features,
        edges,
        is_positive,
        weights,
        initial_weights=initial_weights,
        options=options,
        seed=seed,
        max_folds=max_folds,
    )


def fit_scorer(
    training_set: RankingExamples,
    validation_set: RankingExamples | None,
    feature_names: list[str],
    *,
    initial_weights: FeatureWeights,
    options: RerankerOptions,
    seed: int,
    l2_penalty: float = L2_PENALTY,
) -> BoostedScorer:
    """Fit a linear score, regularized toward `initial_weights`, and then trees if there are enough positives."""
    linear_scorer = BoostedScorer(
        _fit_linear(training_set, feature_names, build_weight_vector(feature_names, initial_weights), l2_penalty), None
    )
    if not options.trees or any(
        examples.is_positive.sum() < MIN_POSITIVES_FOR_TREES for examples in (training_set, validation_set) if examples
    ):
        return linear_scorer
    sample = _subsample_by_gradient(training_set, linear_scorer, seed)
    booster = _fit_trees(sample, validation_set, linear_scorer, feature_names=feature_names, options=options, seed=seed)
    return BoostedScorer(linear_scorer.weights, parse_trees(booster.model_to_string(), feature_names))


def _subsample_by_gradient(examples: RankingExamples, linear_scorer: BoostedScorer, seed: int) -> RankingExamples:
    """Return a weighted sample for the trees, with fewer of the negatives whose linear score has a small gradient."""
    scores = linear_scorer.score(examples.features)
    gradients = _compute_loss(scores, examples.is_positive, examples.weights, compute_run_offsets(examples.query_ids))[
        1
    ]
    sampling_probabilities = np.where(
        examples.is_positive, 1.0, np.clip(gradients / GRADIENT_THRESHOLD, MIN_SAMPLING_PROBABILITY, 1.0)
    )
    is_sampled = np.random.default_rng(seed).random(len(sampling_probabilities)) < sampling_probabilities
    return examples._replace(weights=examples.weights / sampling_probabilities).take(is_sampled)


def _fit_linear(
    examples: RankingExamples, feature_names: list[str], initial_weights: FloatArray, l2_penalty: float
) -> FloatArray:
    from scipy.optimize import minimize

    if not examples.is_positive.any():
        return initial_weights
    examples = examples.take(examples.query_ids % 100 < 100 * MAX_LINEAR_MATRIX_SIZE / examples.features.size)
    means = examples.features.mean(axis=0, dtype=np.float64)
    # A nearly constant feature may vary later, so its small standard deviation must not give it a huge weight.
    scales = np.maximum(examples.features.std(axis=0, dtype=np.float64), MIN_FEATURE_STD)
    scales[np.array(feature_names) == CATEGORICAL_FEATURE] = np.inf
    standardized = np.column_stack([(examples.features - means) / scales, np.ones(len(examples.is_positive))])
    initial_scores = examples.features @ initial_weights[:-1] + initial_weights[-1]
    offsets = compute_run_offsets(examples.query_ids)
    # With whitening, L-BFGS converges in a few dozen steps although many features are nearly collinear.
    hessian = standardized.T @ standardized * examples.is_positive.mean() / 4 + l2_penalty * np.eye(
        len(initial_weights)
    )
    whitening = np.linalg.inv(np.linalg.cholesky(hessian)).T

    def compute_objective(point: FloatArray) -> tuple[float, FloatArray]:
        weight_delta = whitening @ point
        loss, gradient, _ = _compute_loss(
            initial_scores + standardized @ weight_delta, examples.is_positive, examples.weights, offsets
        )
        penalized_delta = np.append(weight_delta[:-1], 0)  # the bias is not penalized
        return loss + l2_penalty / 2 * float(np.sum(penalized_delta**2)), (
            gradient @ standardized + l2_penalty * penalized_delta
        ) @ whitening

    solver_options = {"maxiter": 30, "ftol": 1e-5}
    weight_delta = (
        whitening
        @ minimize(
            compute_objective, np.zeros(len(initial_weights)), jac=True, method="L-BFGS-B", options=solver_options
        ).x
    )
    coefficients = weight_delta[:-1] / scales
    return initial_weights + np.append(coefficients, weight_delta[-1] - coefficients @ means)


def _fit_trees(
    training_set: RankingExamples,
    validation_set: RankingExamples | None,
    linear_scorer: BoostedScorer,
    *,
    feature_names: list[str],
    options: RerankerOptions,
    seed: int,
) -> lightgbm.Booster:
    """Boost from the linear score, with early stopping if there is a `validation_set`."""
    import lightgbm  # slow to import, and a stored model does not need it

    positive_count = int(training_set.is_positive.sum())
    training_offsets = compute_run_offsets(training_set.query_ids)

    def compute_objective(scores: FloatArray, _: lightgbm.Dataset) -> tuple[FloatArray, FloatArray]:
        return _compute_loss(scores, training_set.is_positive, training_set.weights, training_offsets)[1:]

    parameters = {
        "objective": compute_objective,
        "metric": "none",
        "learning_rate": options.learning_rate,
        "num_leaves": int(np.clip(positive_count**0.5 / 3, 4, max(options.leaves, 4))),
        "max_depth": 8,
        "min_sum_hessian_in_leaf": options.min_hessian,
        "lambda_l2": options.l2_penalty,
        "feature_fraction": options.feature_fraction,
        "extra_trees": options.random_splits,
        "max_bin": 63,
        "cat_smooth": 50.0,
        "cat_l2": 100.0,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": parallel.get_thread_count(),
        "seed": seed,
        "verbosity": -1,
    }
    training_data = lightgbm.Dataset(
        training_set.features,
        training_set.is_positive,
        init_score=linear_scorer.score(training_set.features),
        feature_name=feature_names,
        categorical_feature=[name for name in feature_names if name == CATEGORICAL_FEATURE],
    )
    if validation_set is None:
        return lightgbm.train(parameters, training_data, options.trees)
    validation_data = training_data.create_valid(
        validation_set.features, validation_set.is_positive, init_score=linear_scorer.score(validation_set.features)
    )
    validation_offsets = compute_run_offsets(validation_set.query_ids)
    early_stopping = lightgbm.early_stopping(25, verbose=False)

    def compute_validation_loss(scores: FloatArray, _: lightgbm.Dataset) -> tuple[str, float, bool]:
        return (
            "loss",
            _compute_loss(scores, validation_set.is_positive, validation_set.weights, validation_offsets)[0],
            False,
        )

    return lightgbm.train(
        parameters,
        training_data,
        options.trees,
        [validation_data],
        feval=compute_validation_loss,
        callbacks=[early_stopping],
    )


@parallel.kernel
def _compute_loss(
    scores: FloatArray, is_positive: BoolArray, weights: FloatArray, offsets: IntArray
) -> tuple[float, FloatArray, FloatArray]:
    """Return the loss, and each row's first and second derivative (the latter approximate and non-negative).

    Each positive is in a softmax with only its query's negatives, as in filtered ranking.
    """
    loss = 0.0
    gradient = np.empty(len(scores))
    hessian = np.empty(len(scores))
    odds = np.empty(len(scores))
    for query in range(len(offsets) - 1):
        first = offsets[query]
        last = offsets[query + 1]
        negative_odds = 1e-300
        gradient_sum = 0.0
        hessian_sum = 0.0
        for row in range(first, last):
            odds[row] = np.exp(min(max(scores[row], -60.0), 60.0))
            negative_odds += weights[row] * odds[row] * (not is_positive[row])
            probability = odds[row] / (1 + odds[row])
            weight = POINTWISE_LOSS_WEIGHT * weights[row]
            loss += weight * (np.log1p(odds[row]) - is_positive[row] * scores[row])
            gradient[row] = weight * (probability - is_positive[row])
            hessian[row] = weight * probability * (1 - probability)
        for row in range(first, last):
            if is_positive[row]:
                probability = odds[row] / (odds[row] + negative_odds)
                gce_weight = probability**GCE_EXPONENT
                loss += (1 - gce_weight) / GCE_EXPONENT
                gradient[row] -= gce_weight * (1 - probability)
                hessian[row] += gce_weight * probability * (1 - probability)
                gradient_sum += gce_weight * (1 - probability)
                hessian_sum += gce_weight * (1 - probability) ** 2
        for row in range(first, last):
            if not is_positive[row]:
                negative_fraction = weights[row] * odds[row] / negative_odds
                gradient[row] += gradient_sum * negative_fraction
                hessian[row] += negative_fraction * (gradient_sum - hessian_sum * negative_fraction)
    return loss, gradient, hessian
