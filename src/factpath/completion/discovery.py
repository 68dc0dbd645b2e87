"""The most probable new facts of a graph, from the queries that are most likely to lack an answer."""

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from factpath.completion.features.extractor import FeatureExtractor
from factpath.completion.predictor import LinkPredictor, Predictions
from factpath.core import parallel
from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_segment_ranks, subsample_rows
from factpath.core.options import Options
from factpath.evaluation.full_ranking import deduplicate_queries
from factpath.graph.adjacency import edges_to_facts, invert_relation, to_forward_edges
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import find_redundant_relations, is_symmetric
from factpath.graph.schema.violations import conflicts_with_earlier_fact, find_conflicts

ANSWERS_PER_QUERY = 20
# Above this many entities times relations, each relation considers a sample of the entities and of its heads.
MAX_ENTITY_RELATION_PAIRS = 20_000_000


class DiscoveryOptions(Options):
    facts: PositiveInt
    entailed: PositiveInt
    queries: PositiveInt


def select_discovery_queries(
    extractor: FeatureExtractor, relations: IntArray, query_count: int
) -> tuple[IntArray, IntArray]:
    """Return about `query_count` queries, sorted by relation: those with the most expected missing edges."""
    entities = np.arange(len(extractor.graph.nodes))
    weights = np.sqrt(extractor.count_features.head_counts[relations])
    budgets = np.ceil(query_count * weights / weights.sum()).astype(int)

    def select_heads(index: int) -> IntArray:
        relation = relations[index]
        heads = entities
        sample_size = max(MAX_ENTITY_RELATION_PAIRS // len(relations), 20 * budgets[index])
        if sample_size < len(entities):
            rng = np.random.default_rng(relation)
            sampled_entities = subsample_rows(entities, sample_size, rng)
            heads = np.union1d(sampled_entities, subsample_rows(extractor.graph.get_heads(relation), sample_size, rng))
        heads = heads[extractor.count_features.is_type_compatible(heads, np.full(len(heads), relation))]
        log_rates = extractor.estimate_missing_edges(heads, np.full(len(heads), relation))
        return heads[np.argsort(-log_rates, kind="stable")[: budgets[index]]]

    head_groups = parallel.parallel_map(select_heads, range(len(relations)))
    query_heads = np.concatenate([entities[:0], *head_groups])
    return deduplicate_queries(query_heads, np.repeat(relations, list(map(len, head_groups))))[:2]


def discover_facts(predictor: LinkPredictor, relations: IntArray, options: DiscoveryOptions) -> dict[str, Predictions]:
    """Return the lists `missing_facts`, `mirrors` and `conflicts`: forward edges, best first, none certain."""
    graph = predictor.extractor.graph
    symmetry_mask = _compute_symmetry_mask(predictor)
    edges, probabilities = _predict_new_edges(predictor, relations, symmetry_mask, query_count=options.queries)
    is_mirror = symmetry_mask[edges[:, 1] // 2] & graph.adjacency.contains_edges(edges[:, ::-1])
    is_conflict = ~is_mirror & (find_conflicting_laws(predictor, edges) >= 0)
    proposals = {
        name: edges[mask][_select_diverse_rows(edges[mask, 1], probabilities[mask], 2 * options.facts)]
        for name, mask in (("missing_facts", ~is_mirror & ~is_conflict), ("conflicts", is_conflict))
    }
    symmetric_relations = np.intersect1d(2 * np.flatnonzero(symmetry_mask), relations)
    mirrors = _find_missing_mirrors(graph, symmetric_relations)
    proposals["mirrors"] = mirrors[~predictor.reasoner.is_entailed(mirrors)][: options.facts]

    results = {}
    for name, proposed_edges in proposals.items():
        # Scored again in the forward direction, so that the list agrees with `predict` and `score`.
        predictions = predictor.score_edges(proposed_edges, progress_label="Scoring the list")
        order = np.argsort(-predictions.log_odds, kind="stable")
        predictions = predictions.take(order[np.isfinite(predictions.log_odds[order])])
        if name == "missing_facts":
            facts = edges_to_facts(predictions.edges)
            is_conflict = conflicts_with_earlier_fact(predictor.reasoner.index, predictor.schema, facts)
            predictions = predictions.take(np.flatnonzero(~is_conflict))
        rows = _select_diverse_rows(predictions.edges[:, 1], predictions.probabilities, options.facts)
        results[name] = predictions.take(rows)
    return results


def _predict_new_edges(
    predictor: LinkPredictor, relations: IntArray, symmetry_mask: BoolArray, *, query_count: int
) -> tuple[IntArray, FloatArray]:
    """Return distinct, type-compatible forward edges and their probabilities, best first."""
    graph = predictor.extractor.graph
    count_features = predictor.extractor.count_features
    queries = select_discovery_queries(predictor.extractor, relations, query_count)
    predictions = predictor.predict_top_k(*queries, ANSWERS_PER_QUERY, progress_label="Looking for missing facts")
    order = np.argsort(-predictions.log_odds, kind="stable")
    edges = to_forward_edges(edges_to_facts(predictions.edges[order]))
    heads, edge_relations, tails = edges.T
    # A self-loop is proposed only for a relation that already has one.
    self_loop_relations = graph.facts[graph.facts[:, 0] == graph.facts[:, 2], 1]
    is_valid = (heads != tails) | np.isin(edge_relations // 2, self_loop_relations)
    is_valid &= count_features.is_type_compatible(heads, edge_relations)
    is_valid &= count_features.is_type_compatible(tails, invert_relation(edge_relations))
    rows = np.flatnonzero(is_valid)
    rows = rows[~is_duplicate(edges[rows], symmetry_mask)]
    return edges[rows], predictions.probabilities[order][rows]


def is_duplicate(edges: IntArray, symmetry_mask: BoolArray) -> BoolArray:
    """Return whether each edge repeats an earlier one, or its mirror under a symmetric relation."""
    is_reversed = symmetry_mask[edges[:, 1] // 2] & (edges[:, 0] > edges[:, 2])
    return pd.DataFrame(np.where(is_reversed[:, None], edges[:, ::-1], edges)).duplicated().to_numpy()


def find_conflicting_laws(predictor: LinkPredictor, edges: IntArray) -> IntArray:
    """Return for each new edge the index in `predictor.schema` of a law that it would violate, or -1."""
    return find_conflicts(predictor.reasoner.index, predictor.schema, edges_to_facts(edges))


def _compute_symmetry_mask(predictor: LinkPredictor) -> BoolArray:
    """Return for each relation whether most of its facts are mirrored, unless the schema says otherwise."""
    graph = predictor.extractor.graph
    symmetry_mask = is_symmetric(graph, find_redundant_relations(graph))
    for relation, holds in predictor.declared_symmetries.items():
        symmetry_mask[relation] = holds
    return symmetry_mask


def _find_missing_mirrors(graph: Graph, relations: IntArray) -> IntArray:
    edges = to_forward_edges(graph.facts[np.isin(2 * graph.facts[:, 1], relations), ::-1])
    return edges[~graph.adjacency.contains_edges(edges)]


def _select_diverse_rows(relations: IntArray, probabilities: FloatArray, row_count: int) -> IntArray:
    """Return the indices of `row_count` rows of a ranked list, selected so that no relation dominates.

    A row's priority is its probability divided by the square root of its rank within its relation.
    """
    order = np.argsort(relations, kind="stable")
    priorities = np.empty(len(relations))
    priorities[order] = probabilities[order] / np.sqrt(1 + compute_segment_ranks(relations[order]))
    return np.sort(np.argsort(-priorities, kind="stable")[:row_count])
