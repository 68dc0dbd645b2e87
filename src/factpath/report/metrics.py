"""A run's metrics as a flat dictionary and as tables, and notes on what could not be measured."""

from typing import Any

import numpy as np
import pandas as pd

from factpath.comparison.results import ALL_RELATIONS, ResultTables
from factpath.completion.evaluation import DEFAULT_MODEL_NAME
from factpath.completion.predictor import LinkPredictor
from factpath.evaluation.metrics import compute_side_metrics
from factpath.graph.splits import SPLIT_NAMES, TEST, VALID, Splits

# With fewer validation facts than this, a relation's probabilities are calibrated mostly on other relations.
MIN_VALIDATION_FACTS = 20
FINGERPRINT_KEY = "splits.fingerprint"
PROBABILITY_DESCRIPTION = (
    "The chance that the fact is true, given that the graph does not have it, as learned from how often such "
    "suggestions were held-out facts, for a graph that lacks {missing_fact_ratio:.2g} true facts for each that it has."
)


def compute_flat_metrics(ranks: pd.DataFrame, splits: Splits) -> dict[str, float]:
    """Return counts, the default model's metrics as `test.full.mrr` and so on, and other models' under `NAME.`."""
    metrics: dict[str, float] = {
        FINGERPRINT_KEY: splits.fingerprint,
        "graph.entities": len(splits.graph.nodes),
        "graph.relations": len(splits.graph.relations),
    }
    for split_id, name in enumerate(SPLIT_NAMES):
        metrics[f"graph.{name}_facts"] = int(np.sum(splits.split_ids == split_id))
    for model, rows in ranks.groupby("model", sort=False):
        metrics |= {f"{_get_key_prefix(model)}test.{key}": value for key, value in compute_side_metrics(rows).items()}
    return metrics


def compute_mean_metrics(results: ResultTables) -> dict[str, float]:
    """Return the means under keys such as `pkicla.test.task.map`, and with several seeds `KEY_deviation`."""
    metrics: dict[str, float] = {FINGERPRINT_KEY: int(results.figures["data"].iloc[0])}
    means = results.compute_means()
    for row in means[means["relation"] == ALL_RELATIONS].itertuples():
        key = f"{_get_key_prefix(row.model)}{row.part}.{row.protocol}.{row.metric}"
        metrics[key] = row.value
        if row.seeds > 1:
            metrics[f"{key}_deviation"] = row.deviation
    return metrics


def aggregate_seed_metrics(model_name: str, seed_metrics: list[dict[str, float]]) -> dict[str, float]:
    """Return the means of one model's metrics, and with several seeds their standard deviations."""
    table = pd.DataFrame(seed_metrics).add_prefix(_get_key_prefix(model_name))
    deviations = table.filter(regex="(?<!count)$").std().add_suffix("_deviation") if len(table) > 1 else {}
    return {key: float(value) for key, value in (dict(table.mean()) | dict(deviations)).items()}


def _get_key_prefix(model_name: str) -> str:
    return "" if model_name == DEFAULT_MODEL_NAME else f"{model_name}."


def compute_relation_metrics(ranks: pd.DataFrame, splits: Splits) -> pd.DataFrame:
    """Return a row for each relation and model."""
    fact_counts = _count_validation_facts(splits)
    rows = [
        {
            "relation": relation,
            "model": model,
            "valid_facts": fact_counts.get(relation, 0),
            **compute_side_metrics(group),
        }
        for (relation, model), group in ranks.groupby(["relation", "model"])
    ]
    return pd.DataFrame(rows, columns=None if rows else ["relation", "model", "valid_facts"])


def describe_model(splits: Splits, predictor: LinkPredictor) -> dict[str, Any]:
    """Return a stored model's metadata: the population that its probabilities refer to, and their limitations."""
    fact_counts = _count_validation_facts(splits)
    relations = splits.graph.relations[splits.target_relations[::2] // 2]
    calibration = predictor.transductive_ranker.calibration
    notes = []
    if not calibration.facts:
        notes.append("No held-out fact could be found to calibrate on, so the probabilities are rough guesses.")
    if not len(splits.get_holdout_facts(TEST)):
        reason = (
            "the graph is too small or sparse to hold any out" if splits.groups_redundant_facts else "none were given"
        )
        notes.append(f"The ranking could not be measured: there are no test facts, as {reason}.")
    population = "the candidates of the queries that discovery asks, those with no missing answer included"
    return {
        "probability": PROBABILITY_DESCRIPTION.format(missing_fact_ratio=calibration.lacking),
        "population": population,
        "score_population": population,
        "classifier_population": "the given true and false validation facts" if predictor.triple_classifier else None,
        "relations": relations.tolist(),
        "relations_with_few_held_out_facts": [
            label for label in relations if fact_counts.get(label, 0) < MIN_VALIDATION_FACTS
        ],
        "relations_not_listed": splits.graph.relations.difference(relations).tolist(),
        "notes": notes,
    }


def _count_validation_facts(splits: Splits) -> dict[str, int]:
    return splits.graph.relations[splits.get_holdout_facts(VALID)[:, 1]].value_counts().to_dict()
