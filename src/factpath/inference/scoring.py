"""The status and probability of given facts."""

from typing import Any

import numpy as np
import pandas as pd

from factpath.completion.uncalibrated import UNCALIBRATED_STATUS
from factpath.core.arrays import FloatArray
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.graph import FACT_COLUMNS
from factpath.inference.context import InferenceContext
from factpath.names.columns import add_result_columns
from factpath.names.lookup import to_fact_table


def score_facts(context: InferenceContext, facts: Any) -> pd.DataFrame:
    """Return the result of `Model.score`, with the further columns of `facts`."""
    facts = facts if isinstance(facts, pd.DataFrame) else list(facts)
    scores = _build_score_table(context, to_fact_table(facts))
    if isinstance(facts, list) and any(isinstance(row, dict) and row.keys() - FACT_COLUMNS for row in facts):
        facts = pd.DataFrame(
            [row if isinstance(row, dict) else dict(zip(FACT_COLUMNS, row, strict=True)) for row in facts]
        )
    return add_result_columns(facts, scores) if isinstance(facts, pd.DataFrame) else scores


def _build_score_table(context: InferenceContext, table: pd.DataFrame) -> pd.DataFrame:
    ids = context.encode_facts(table)
    edges = to_forward_edges(ids)
    is_known = context.graph.contains_facts(ids)
    status = np.select(
        [is_known, ids[:, 0] < 0, ~context.is_trained_relation(ids[:, 1]), ids[:, 2] < 0],
        ["known", "unknown_head", "unknown_relation", "unknown_tail"],
        "new",
    )
    probabilities: FloatArray = np.where(is_known, 1.0, np.nan)
    if (is_new := status == "new").any():
        probabilities[is_new] = context.uncalibrated_relations.compute_probabilities(
            context.predictor.score_edges(edges[is_new])
        )
    status = np.where(is_new & np.isnan(probabilities), UNCALIBRATED_STATUS, status)
    columns = context.graph.get_labels(np.maximum(ids, 0))
    for name, is_unknown in zip(FACT_COLUMNS, ids.T < 0, strict=True):
        if is_unknown.any():
            columns[name][is_unknown] = table[name].array[is_unknown]
    columns |= {"probability": probabilities, "status": status}
    if context.predictor.triple_classifier:
        classifier_probabilities = probabilities.copy()
        if (is_estimated := is_new & ~context.uncalibrated_relations.mask[ids[:, 1]]).any():
            classifier_probabilities[is_estimated] = context.predictor.classify_edges(edges[is_estimated])
        columns["classifier_probability"] = classifier_probabilities
    return pd.DataFrame(columns, copy=False)
