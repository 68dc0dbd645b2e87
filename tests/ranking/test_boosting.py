import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from factpath.completion.features.registry import INITIAL_WEIGHTS
from factpath.ranking import boosting


def test_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    loss_arguments = rng.random(20) < 0.3, rng.uniform(1, 3, 20), np.array([0, 7, 8, 20])
    scores = rng.normal(size=20)
    _, gradient, curvature = boosting._compute_loss(scores, *loss_arguments)
    assert gradient == pytest.approx(
        approx_fprime(scores, lambda point: boosting._compute_loss(point, *loss_arguments)[0]), abs=1e-5
    )
    assert (curvature >= 0).all()


def test_trees_learn_a_nonlinear_ranking():
    values = np.random.default_rng(0).normal(size=(1500, 10)).astype(np.float32)
    is_positive = (np.abs(values) == np.abs(values).min(axis=1, keepdims=True)).ravel()
    features = pd.DataFrame({"relation": np.float32(0), "value": values.ravel()})
    edges = np.column_stack([np.arange(15_000) // 10, np.zeros(15_000, int), np.arange(15_000)])
    options = boosting.RerankerOptions(trees=60, leaves=8, learning_rate=0.3)
    reranker = boosting.fit_reranker(
        features[:10_000],
        edges[:10_000],
        is_positive[:10_000],
        np.ones(10_000),
        initial_weights=INITIAL_WEIGHTS,
        options=options,
        seed=0,
    )
    top_indices = reranker.score(features[10_000:]).reshape(-1, 10).argmax(axis=1)
    assert np.mean(top_indices == np.abs(values[1000:]).argmin(axis=1)) > 0.7
