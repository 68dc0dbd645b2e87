import numpy as np
import pytest
from scipy.special import expit

from factpath.completion import calibration

TRAINING, VALIDATION, TEST, MISSING, FALSE = range(5)


@pytest.mark.parametrize(("holdout_ratio", "missing_ratio"), [(0.2, 0.1), (0.04, 0.1), (0.2, 0.025)])
def test_probabilities_are_calibrated_for_any_holdout_ratio(holdout_ratio, missing_ratio):
    """Simulate candidates that are true at random, of which some are missing from the graph and some held out."""
    rng = np.random.default_rng(0)
    row_count = 400_000
    inputs = np.zeros((row_count, len(calibration.INITIAL_WEIGHTS)))
    scores = rng.normal(0, 5, row_count)
    relations = rng.integers(0, 2, row_count)
    inputs[:, :2] = np.column_stack([np.minimum(scores, 0), np.maximum(scores, 0)])
    inputs[:, -1] = 1
    ratios = np.array([1, holdout_ratio / 2, holdout_ratio / 2, missing_ratio])
    statuses = np.where(
        rng.random(row_count) < expit(scores - 2 * relations),
        rng.choice([TRAINING, VALIDATION, TEST, MISSING], row_count, p=ratios / ratios.sum()),
        FALSE,
    )
    fitted_calibration = calibration.fit_calibration(
        inputs[statuses != TRAINING],
        relations[statuses != TRAINING],
        statuses[statuses != TRAINING] == VALIDATION,
        validation_ratio=holdout_ratio / 2,
        holdout_ratio=holdout_ratio,
        missing_fact_ratio=0.1 / (1 + holdout_ratio),
    )
    is_unknown = np.isin(statuses, [MISSING, FALSE])
    probabilities = expit(fitted_calibration.compute_log_odds(inputs[is_unknown], relations[is_unknown]))
    is_true = statuses[is_unknown] == MISSING
    assert fitted_calibration.lacking * (1 + holdout_ratio) == pytest.approx(
        missing_ratio, abs=0.01
    )  # a conservative bound, less exact for a low ratio
    for low, high in ((0.01, 0.2), (0.2, 0.7), (0.7, 1)):
        rows = (low < probabilities) & (probabilities <= high)
        assert probabilities[rows].mean() == pytest.approx(
            is_true[rows].mean(), abs=0.05 if missing_ratio == 0.1 else 0.1
        )
