import lightgbm
import numpy as np
import pytest

from factpath.ranking.trees import TreeEnsemble


@pytest.mark.parametrize("min_gain", [0, 1e9], ids=["with splits", "single leaf"])
def test_predictions_equal_those_of_lightgbm(min_gain):
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=6000), rng.integers(0, 90, 6000), rng.integers(0, 3, 6000)]).astype(
        np.float32
    )
    targets = features[:, 0] * (features[:, 1] % 3) + features[:, 2] + np.sin(features[:, 1])
    is_training = features[:, 1] < 70
    data = lightgbm.Dataset(features[is_training], targets[is_training], categorical_feature=[1])
    booster = lightgbm.train({"min_gain_to_split": min_gain, "verbosity": -1}, data, 20)
    assert TreeEnsemble(booster.model_to_string(), 1).predict(features) == pytest.approx(booster.predict(features))
