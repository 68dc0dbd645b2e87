"""The reranker: a linear score of the features, corrected by gradient-boosted trees.

The linear score starts from hand-set weights and needs few examples, so a graph with few or no held-out facts still
ranks well. The trees are limited by early stopping on the held-out facts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, hash_rows
from factpath.ranking.trees import TreeEnsemble

CATEGORICAL_FEATURE = "relation"

type Features = pd.DataFrame | dict[str, FloatArray]
FeatureWeights = dict[str, float]  # initial weights of the linear score, by feature name; the default is 0


@dataclass(frozen=True, eq=False)
class BoostedScorer:
    weights: FloatArray  # [features + 1], the last being the bias
    trees: TreeEnsemble | None

    def score(self, features: FloatArray) -> FloatArray:
        scores = _compute_weighted_sums(np.ascontiguousarray(features, np.float32), self.weights)
        return scores if self.trees is None else scores + self.trees.predict(features)


@dataclass(frozen=True, eq=False)
class Reranker:
    """Each of `fold_scorers` held out one of `partition_count` query partitions. Only calibration uses them."""

    feature_names: list[str]
    scorer: BoostedScorer
    fold_scorers: tuple[BoostedScorer, ...] = ()  # not stored
    partition_count: int = 1

    def score(self, features: Features) -> FloatArray:
        return self.scorer.score(self._build_matrix(features))

    def drop_trees(self) -> Reranker:
        return Reranker(self.feature_names, BoostedScorer(self.scorer.weights, None))

    def get_holdout_folds(self, heads: IntArray, relations: IntArray) -> IntArray:
        """Return for each query the fold that held it out, or -1 if every fold trained on it."""
        partition_ids = assign_folds(heads, relations, self.partition_count)
        return np.where(partition_ids < len(self.fold_scorers), partition_ids, -1)

    def score_out_of_fold(self, features: Features, edges: IntArray) -> FloatArray:
        """Score each row with the fold that held out its query, or with `scorer` if there is none."""
        matrix = self._build_matrix(features)
        fold_ids = self.get_holdout_folds(edges[:, 0], edges[:, 1])
        scores = np.empty(len(matrix))
        scores[fold_ids < 0] = self.scorer.score(matrix[fold_ids < 0])
        for fold_index, fold_scorer in enumerate(self.fold_scorers):
            scores[fold_ids == fold_index] = fold_scorer.score(matrix[fold_ids == fold_index])
        return scores

    def _build_matrix(self, features: Features) -> FloatArray:
        return np.ascontiguousarray(np.array([features[name] for name in self.feature_names], np.float32).T)


@parallel.kernel
def _compute_weighted_sums(features: FloatArray, weights: FloatArray) -> FloatArray:
    """Avoid a matrix product, whose rounding depends on the row index and so would break ties arbitrarily."""
    scores = np.empty(len(features))
    for row in range(len(features)):
        total = weights[-1]
        for column in range(features.shape[1]):
            total += features[row, column] * weights[column]
        scores[row] = total
    return scores


def build_weight_vector(feature_names: list[str], initial_weights: FeatureWeights) -> FloatArray:
    return np.array([initial_weights.get(name, 0.0) for name in [*feature_names, "bias"]])


def parse_trees(model_text: str, feature_names: list[str]) -> TreeEnsemble | None:
    if not model_text:
        return None
    categorical_column = feature_names.index(CATEGORICAL_FEATURE) if CATEGORICAL_FEATURE in feature_names else None
    return TreeEnsemble(model_text, categorical_column)


def assign_folds(heads: IntArray, relations: IntArray, fold_count: int) -> IntArray:
    return (hash_rows(relations, heads) % np.uint64(fold_count)).astype(np.int64)
