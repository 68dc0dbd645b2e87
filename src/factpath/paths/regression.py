"""Logistic regression on a pair's metapaths, as in the path ranking algorithm (Lao and Cohen, 2010)."""

import numpy as np
from scipy import sparse

from factpath.core.arrays import FloatArray
from factpath.graph.splits import TRAIN
from factpath.graph.tasks import Task
from factpath.traversal.metapaths import PairMetapaths


def build_metapath_matrix(pair_metapaths: PairMetapaths, values: FloatArray, pair_count: int) -> sparse.csr_array:
    """Return [pairs, metapaths], holding the entry of `values` for each row of `pair_metapaths`."""
    metapath_ids = pair_metapaths.compute_metapath_ids().astype(np.int32)
    return sparse.csr_array(
        (values, (pair_metapaths.pair_indices, metapath_ids)), (pair_count, metapath_ids.max(initial=0) + 1), float
    )


def compute_regression_logits(task: Task, features: sparse.csr_array, *, l2_penalty: float = 1.0) -> FloatArray:
    """Fit on the training pairs of `task`, and return the logits of all its pairs."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    rows = task.get_rows(TRAIN)
    used_columns = np.flatnonzero(np.bincount(features[rows].indices) > 1)
    if len(np.unique(task.is_positive[rows])) < 2 or not len(used_columns):
        return np.zeros(len(task.is_positive))
    features = features[:, used_columns]
    model = LogisticRegression(alpha=l2_penalty, max_iter=1000, tol=1e-3)
    return model.fit(features[rows], task.is_positive[rows]).decision_function(features)


def compute_tail_positive_rates(task: Task) -> FloatArray:
    """Return, for each pair, the positive rate of training pairs with its tail; the overall rate if there are none."""
    rows = task.get_rows(TRAIN)
    tails = task.edges[:, 2]
    positive_counts = np.bincount(tails[rows], task.is_positive[rows], tails.max() + 1)[tails]
    pair_counts = np.bincount(tails[rows], minlength=tails.max() + 1)[tails]
    return np.where(pair_counts > 0, positive_counts / np.maximum(pair_counts, 1), task.is_positive[rows].mean())
