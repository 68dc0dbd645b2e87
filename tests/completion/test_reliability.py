import numpy as np
import pytest
from graphs import read_run_metrics

from factpath.completion.reliability import DiscoveryOutcomes, compute_calibration_metrics


@pytest.mark.parametrize("test_facts_per_missing_fact", [0.3, 1.2])
@pytest.mark.parametrize("exponent", [1, 2])
def test_estimated_metrics_match_those_of_the_unobserved_labels(test_facts_per_missing_fact, exponent):
    """The predictions are calibrated for `exponent` 1, and overconfident for 2."""
    rng = np.random.default_rng(0)
    probabilities = rng.uniform(0.01, 1, 200_000)
    precisions = probabilities**exponent
    test_fact_weights = precisions * test_facts_per_missing_fact
    is_test_fact = rng.random(len(precisions)) < test_fact_weights / (1 + test_fact_weights)
    is_true = rng.random(len(precisions)) < precisions
    metrics = compute_calibration_metrics(
        DiscoveryOutcomes(probabilities, is_test_fact, 1 / test_facts_per_missing_fact)
    )
    expected_error = np.mean(probabilities - precisions)
    assert metrics["test.discovery.calibration_error"] == pytest.approx(expected_error, abs=0.015)
    assert metrics["test.discovery.brier_score"] == pytest.approx(np.mean((probabilities - is_true) ** 2), abs=0.01)


def test_too_few_predictions_give_no_metrics():
    assert compute_calibration_metrics(DiscoveryOutcomes(np.full(5, 0.5), np.ones(5, bool), 1.0)) == {}


def test_run_reports_calibration_typed_ranks_and_unseen_entities(planted_run):
    metrics = read_run_metrics(planted_run)
    assert 0 < metrics["test.discovery.calibration_error"] < 0.5
    assert 0 < metrics["test.discovery.brier_score"] < 0.5
    assert metrics["test.typed.count"] == metrics["test.full.count"]
    assert metrics["test.typed.mrr"] >= metrics["test.full.mrr"]
    assert metrics["test.typed.mrr"] > metrics["popularity.test.typed.mrr"]
    assert metrics["test.unseen_entities.count"] == 0
