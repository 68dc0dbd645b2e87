"""The reliability of the probabilities: discovery on the training graph, checked against the test facts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.completion.discovery import ANSWERS_PER_QUERY, select_discovery_queries
from factpath.completion.predictor import LinkPredictor
from factpath.core.arrays import BoolArray, FloatArray
from factpath.evaluation.metrics import compute_wilson_interval, split_into_equal_mass_bins
from factpath.graph.splits import TEST, VALID, Splits

BIN_EDGES = np.array([0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1.0])
MIN_BIN_SIZE = 10
MIN_METRIC_ROWS = 100
COLUMNS = ["low", "high", "count", "probability", "observed", "observed_low", "observed_high"]


class DiscoveryOutcomes(NamedTuple):
    """The predictions with a probability above `BIN_EDGES[0]`, other than validation facts."""

    probabilities: FloatArray
    is_test_fact: BoolArray
    missing_facts_per_test_fact: float

    def estimate_precision(self, hit_rates: FloatArray) -> FloatArray:
        """Convert fractions of test facts to fractions of true facts among the other predictions.

        A true prediction need not be a test fact, because the graph is incomplete. This uses the formulas in
        `calibration`, under the same assumed ratio of missing facts.
        """
        return np.minimum(self.missing_facts_per_test_fact * hit_rates / np.maximum(1 - hit_rates, 1e-9), 1)


def simulate_discovery(predictor: LinkPredictor, splits: Splits, query_count: int) -> DiscoveryOutcomes:
    test_facts = splits.filter_seen_facts(splits.get_holdout_facts(TEST))
    if not len(test_facts):
        return DiscoveryOutcomes(np.zeros(0), np.zeros(0, bool), 0.0)
    predictions = predictor.predict_top_k(
        *select_discovery_queries(predictor.extractor, splits.target_relations, query_count),
        ANSWERS_PER_QUERY,
        progress_label="Evaluating calibration",
    )
    is_validation_fact = splits.graph.with_facts(splits.get_facts(VALID)).adjacency.contains_edges(predictions.edges)
    predictions = predictions.take(np.flatnonzero(~is_validation_fact & (predictions.probabilities > BIN_EDGES[0])))
    test_ratio = len(test_facts) / splits.target_fact_count
    return DiscoveryOutcomes(
        probabilities=predictions.probabilities,
        is_test_fact=splits.graph.with_facts(test_facts).adjacency.contains_edges(predictions.edges),
        missing_facts_per_test_fact=predictor.transductive_ranker.calibration.lacking / test_ratio,
    )


def compute_reliability_table(outcomes: DiscoveryOutcomes) -> pd.DataFrame:
    """Return one row per probability bin, with the mean prediction and the precision estimated from the test facts."""
    if not len(outcomes.probabilities):
        return pd.DataFrame(columns=COLUMNS)
    table = pd.DataFrame({"probability": outcomes.probabilities, "is_positive": outcomes.is_test_fact})
    table = table.groupby(np.searchsorted(BIN_EDGES, outcomes.probabilities)).agg(
        count=("is_positive", "size"), hits=("is_positive", "sum"), probability=("probability", "mean")
    )
    table = table[table["count"] >= MIN_BIN_SIZE]
    interval = compute_wilson_interval(table["hits"].to_numpy(), table["count"].to_numpy())
    low, high = map(outcomes.estimate_precision, interval)
    observed = outcomes.estimate_precision((table["hits"] / table["count"]).to_numpy())
    ranges = {"low": BIN_EDGES[table.index - 1], "high": BIN_EDGES[table.index]}
    return table.assign(**ranges, observed=observed, observed_low=low, observed_high=high)[COLUMNS]


def compute_calibration_metrics(outcomes: DiscoveryOutcomes) -> dict[str, float]:
    """Return the calibration error and the Brier score over ten bins of equal mass, or nothing for too few rows.

    Which predictions are true is not observable, so the Brier score is its expectation under each bin's precision.
    """
    if len(outcomes.probabilities) < MIN_METRIC_ROWS:
        return {}
    bins = split_into_equal_mass_bins(outcomes.probabilities)
    probabilities = np.array([outcomes.probabilities[rows].mean() for rows in bins])
    precisions = outcomes.estimate_precision(np.array([outcomes.is_test_fact[rows].mean() for rows in bins]))
    errors = probabilities - precisions
    return {
        "test.discovery.calibration_error": float(np.abs(errors).mean()),
        "test.discovery.brier_score": float(np.mean(errors**2 + precisions * (1 - precisions))),
        "test.discovery.count": len(outcomes.probabilities),
    }
