"""Facts and predictions as tables of labels."""

from typing import Any

import pandas as pd

from factpath.completion.explanation.paths import WeightedPath, find_explanation_paths
from factpath.completion.explanation.reasons import format_explanations
from factpath.completion.predictor import Predictions
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import edges_to_facts
from factpath.graph.graph import Graph
from factpath.inference.context import InferenceContext


def build_fact_table(graph: Graph, facts: IntArray, extra_columns: dict[str, Any]) -> pd.DataFrame:
    """Return the labels of `facts` [n, 3], then `extra_columns`, then the names of the heads and tails."""
    names = {
        f"{endpoint}_name": graph.names.array.take(facts[:, column]) for endpoint, column in (("head", 0), ("tail", 2))
    }
    return pd.DataFrame(graph.get_labels(facts) | extra_columns | names, copy=False)


def build_prediction_table(
    context: InferenceContext, predictions: Predictions, *, include_reasons: bool
) -> pd.DataFrame:
    """Return `predictions` as a table of labels, probabilities and optionally reasons."""
    facts = edges_to_facts(predictions.edges)
    paths = find_explanation_paths(context.predictor, facts) if include_reasons else None
    return build_explained_table(
        context, facts, context.uncalibrated_relations.compute_probabilities(predictions), paths
    )


def build_explained_table(
    context: InferenceContext, facts: IntArray, probabilities: FloatArray, paths: list[list[WeightedPath]] | None
) -> pd.DataFrame:
    """Return `facts` with `probabilities`, and with `paths` and the sentences that cite them as `reasons`."""
    columns: dict[str, Any] = {"probability": probabilities}
    if paths is not None:
        mention_index = context.predictor.extractor.components.mention_index
        citations = (
            mention_index.find_cited_sentences(facts[:, 0], facts[:, 2]) if mention_index else [[] for _ in paths]
        )
        unweighted_paths = [[weighted_path.path for weighted_path in row_paths] for row_paths in paths]
        columns["reasons"] = pd.array(format_explanations(context.graph, unweighted_paths, citations), "str")
    return build_fact_table(context.graph, facts, columns)
