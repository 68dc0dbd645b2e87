"""Detection of node columns that were derived from the facts.

Such a column still reflects a held-out fact, but not a missing one. A reranker would rely on it, and its metrics and
probabilities would be too high.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.graph import Graph

MIN_ENTITY_COUNT = 10
MIN_AGREEMENT = 0.95
# The graph may lack held-out facts, so a derived column agrees with only part of it.
MIN_COVERAGE = 0.6
MIN_COUNT_CORRELATION = 0.5
MIN_DEGREE_CORRELATION = 0.95
ALL_RELATIONS = "all relations"


def find_restated_relations(graph: Graph, entities: IntArray, values: FloatArray) -> IntArray:
    """Return the relations whose tails, or heads, correspond one to one to the `values` of distinct `entities`."""
    value_ids = np.full(len(graph.nodes), -1)
    value_ids[entities] = pd.factorize(values)[0]
    restated = []
    for direction, facts in enumerate((graph.facts, graph.facts[:, ::-1])):
        facts = facts[value_ids[facts[:, 0]] >= 0]
        edges = pd.DataFrame({"relation": facts[:, 1], "value": value_ids[facts[:, 0]], "tail": facts[:, 2]})
        pairs = edges.value_counts(sort=False).reset_index()
        tail_sizes = pairs.groupby(["relation", "tail"])["count"].transform("sum")
        exclusive_pairs = pairs[(pairs["count"] >= MIN_AGREEMENT * tail_sizes) & (pairs["count"] > 1)]
        best_counts = exclusive_pairs.groupby(["relation", "value"])["count"].max().groupby("relation")
        # A single value corresponds to any hub of its entities.
        matched_counts = best_counts.sum()[best_counts.size() > 1]
        head_counts = graph.relation_entity_counts[direction::2].sign() @ (value_ids >= 0).astype(float)
        relations = matched_counts.index.to_numpy()
        min_counts = np.maximum(MIN_COVERAGE * head_counts[relations], MIN_ENTITY_COUNT)
        restated.append(relations[matched_counts.to_numpy() >= min_counts])
    return np.unique(np.concatenate(restated))


def find_counted_relation(graph: Graph, entities: IntArray, values: FloatArray) -> str | None:
    """Return the relation, or `ALL_RELATIONS`, whose degrees the `values` of distinct `entities` follow, if any.

    A count is never below the degree, and little above it. A score such as PageRank correlates with the degree.
    """
    directed_degrees = graph.relation_entity_counts[:, entities].astype(float)
    forward = directed_degrees[0::2]
    backward = directed_degrees[1::2]
    labels = [*graph.relations, ALL_RELATIONS]
    scaled_values = values / max(np.abs(values).max(), 1)
    centered_values = scaled_values - scaled_values.mean()
    is_integer = bool((values == values.round()).all())
    for relation_degrees in (forward, backward, forward + backward):
        degrees = sparse.vstack([relation_degrees, sparse.csr_array(relation_degrees.sum(axis=0)[None])]).tocoo()
        totals = np.bincount(degrees.row, degrees.data, len(labels))
        squared_deviations = np.bincount(degrees.row, degrees.data**2, len(labels)) - totals**2 / len(entities)
        norms = np.sqrt(np.maximum(squared_deviations, 1e-9) * (centered_values @ centered_values))
        correlations = degrees.tocsr() @ centered_values / np.maximum(norms, 1e-12)
        excess_counts = np.bincount(degrees.row, degrees.data > values[degrees.col], len(labels))
        head_counts = np.bincount(degrees.row, minlength=len(labels))
        is_count = (
            is_integer
            & (excess_counts <= (1 - MIN_AGREEMENT) * head_counts)
            & (totals >= MIN_COVERAGE * np.abs(values).sum())
            & (correlations >= MIN_COUNT_CORRELATION)
        )
        is_derived = (is_count | (correlations >= MIN_DEGREE_CORRELATION)) & (head_counts >= MIN_ENTITY_COUNT)
        if is_derived.any():
            return str(labels[is_derived.argmax()])
    return None
