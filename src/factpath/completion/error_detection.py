"""Detection of facts that the rest of the graph contradicts.

The facts are split into folds. Each fold gets features from an embedding and from counts that exclude it, and from
rules whose paths never use the fact's own edge. A classifier learns to distinguish the graph's facts from corrupted
ones, in which one endpoint is replaced by another endpoint of the relation. So a fact about which the graph has no
information gets an average error probability.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy.special import expit, logit

from factpath.completion.features.counts import CountFeatures
from factpath.completion.features.embeddings import EmbeddingFeatures
from factpath.core import parallel
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_group_offsets,
    compute_offsets,
    make_batch_slices,
    pack_pairs,
    subsample_rows,
    unpack_pairs,
)
from factpath.core.options import Options
from factpath.embeddings.complex import ComplEx
from factpath.embeddings.fitting import EmbeddingOptions, Validator, train_embedding
from factpath.evaluation.full_ranking import deduplicate_queries
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.graph import Graph
from factpath.ranking.boosting import RerankerOptions, fit_classifier
from factpath.ranking.reranker import Reranker
from factpath.rules.matches import RULE_STATISTICS, match_rules
from factpath.rules.path_rules import Rules
from factpath.training.loop import TrainingContext

MAX_CORRUPTED_FACTS = 30_000
INITIAL_WEIGHTS = {"backward_among_new": 0.3, "embedding_among_new": 0.3, "rule_strength": 2.0}
_CLASSIFIER_OPTIONS = RerankerOptions(trees=150, leaves=24, learning_rate=0.15)
_FACTS_PER_CHUNK = 200_000


class ErrorDetectionOptions(Options):
    folds: int = Field(ge=2, le=20)
    dimensions: PositiveInt
    epochs: PositiveInt
    most_edges: PositiveInt
    wrong: float = Field(gt=0, lt=1)
    facts: PositiveInt


class SuspectFacts(NamedTuple):
    facts: IntArray  # [n, 3] by descending error probability
    error_probabilities: FloatArray


def detect_errors(
    graph: Graph,
    rules: Rules,
    relations: IntArray,
    *,
    options: ErrorDetectionOptions,
    embedding_options: EmbeddingOptions,
    context: TrainingContext,
) -> SuspectFacts:
    """Estimate the error probability of every fact of the directed `relations`."""
    rng = np.random.default_rng(context.seed)
    checked_rows = np.flatnonzero(np.isin(2 * graph.facts[:, 1], relations))
    fold_ids = np.full(len(graph.facts), -1)
    fold_ids[checked_rows] = rng.permutation(len(checked_rows)) % options.folds
    training_rows = subsample_rows(checked_rows, MAX_CORRUPTED_FACTS, rng)
    corrupted_facts = _corrupt_facts(graph, graph.facts[training_rows], rng)
    is_false = ~graph.contains_facts(corrupted_facts)
    training_rows = training_rows[is_false]
    corrupted_facts = corrupted_facts[is_false]
    if len(graph.facts) < 2 * options.folds or not len(training_rows):
        return SuspectFacts(graph.facts[:0], np.zeros(0))

    fold_options = _reduce_embedding_options(embedding_options, options)
    models = []
    positive_tables = []
    negative_tables = []
    for fold in range(options.folds):
        fold_graph = graph.with_facts(graph.facts[fold_ids != fold])
        model, _ = train_embedding(
            f"suspects_{fold}",
            ComplEx,
            fold_graph,
            validator=Validator(None, []),
            options=fold_options,
            context=context,
        )
        models.append(model)
        extractor = _FoldFeatureExtractor(graph, fold_graph, rules, model)
        is_in_fold = fold_ids[training_rows] == fold
        positive_tables.append(extractor.extract_features(graph.facts[training_rows[is_in_fold]]))
        negative_tables.append(extractor.extract_features(corrupted_facts[is_in_fold]))
    features = pd.concat(positive_tables + negative_tables, ignore_index=True)
    is_positive = np.arange(len(features)) < len(training_rows)
    classifier = fit_classifier(
        features,
        is_positive,
        initial_weights=INITIAL_WEIGHTS,
        options=_CLASSIFIER_OPTIONS,
        seed=context.seed,
        max_folds=1,
    )
    scores = _score_folds(graph, fold_ids, rules=rules, models=models, classifier=classifier)
    order = checked_rows[np.argsort(scores[checked_rows], kind="stable")]
    return SuspectFacts(graph.facts[order], expit(logit(options.wrong) - scores[order]))


def _reduce_embedding_options(embedding_options: EmbeddingOptions, options: ErrorDetectionOptions) -> EmbeddingOptions:
    """Return the options of a fold's embedding, which is smaller and trains for less time than the main one."""
    epochs = min(options.epochs, embedding_options.schedule.epochs)
    overrides = {
        "dimensions": min(options.dimensions, embedding_options.dimensions),
        "sample_above": embedding_options.negatives,
        "schedule": embedding_options.schedule.model_copy(update={"epochs": epochs}),
        "most_edges": options.most_edges,
    }
    return embedding_options.model_copy(update=overrides)


def _score_folds(
    graph: Graph, fold_ids: IntArray, *, rules: Rules, models: list[ComplEx], classifier: Reranker
) -> FloatArray:
    """Return the classifier's logit for each fact, from the embedding in `models` that excluded its fold."""
    scores = np.zeros(len(graph.facts))
    for fold, model in enumerate(models):
        extractor = _FoldFeatureExtractor(graph, graph.with_facts(graph.facts[fold_ids != fold]), rules, model)
        rows = np.flatnonzero(fold_ids == fold)
        rows = rows[np.argsort(graph.facts[rows, 1], kind="stable")]
        for chunk in make_batch_slices(len(rows), _FACTS_PER_CHUNK):
            scores[rows[chunk]] = classifier.score(extractor.extract_features(graph.facts[rows[chunk]]))
    return scores


def _corrupt_facts(graph: Graph, facts: IntArray, rng: np.random.Generator) -> IntArray:
    """Replace one endpoint of each fact by another of the relation's, sampled either uniformly or by frequency."""
    endpoint_columns = rng.choice([0, 2], len(facts))
    entity_counts = graph.relation_entity_counts
    relations = 2 * facts[:, 1] + endpoint_columns // 2
    starts = entity_counts.indptr[relations]
    stops = entity_counts.indptr[relations + 1]
    cumulative_counts = compute_offsets(entity_counts.data)
    weighted_entries = (
        np.searchsorted(cumulative_counts, rng.integers(cumulative_counts[starts], cumulative_counts[stops]), "right")
        - 1
    )
    corrupted_facts = facts.copy()
    corrupted_facts[np.arange(len(facts)), endpoint_columns] = entity_counts.indices[
        np.where(rng.random(len(facts)) < 0.5, weighted_entries, rng.integers(starts, stops))
    ]
    return corrupted_facts


class _FoldFeatureExtractor:
    """Features of the facts that `full_graph` contains and `fold_graph` lacks, and of corrupted facts."""

    def __init__(self, full_graph: Graph, fold_graph: Graph, rules: Rules, model: ComplEx) -> None:
        self.full_graph = full_graph
        self.rules = rules
        self.embedding_features = EmbeddingFeatures(model, fold_graph)
        self.count_features = CountFeatures(fold_graph)

    def extract_features(self, facts: IntArray) -> pd.DataFrame:
        order = np.argsort(pack_pairs(facts[:, 1], facts[:, 0]), kind="stable")
        edges = to_forward_edges(facts[order])
        _ = self.embedding_features.unit_vectors  # fills the cache once, before the threads start
        tables = parallel.parallel_map(
            lambda rows: self._extract_chunk(edges[rows]), make_batch_slices(len(edges), 4096) or [slice(0, 0)]
        )
        return pd.concat(tables, ignore_index=True).iloc[np.argsort(order)]

    def _extract_chunk(self, edges: IntArray) -> pd.DataFrame:
        columns = {
            "relation": edges[:, 1],
            **self.embedding_features.compute_features(*edges.T),
            **self.count_features.compute_features(*edges.T),
        }
        heads, relations, inverse_indices = deduplicate_queries(edges[:, 0], edges[:, 1])
        keys, rows = np.unique(pack_pairs(inverse_indices, edges[:, 2]), return_inverse=True)
        query_indices, tails = unpack_pairs(keys)
        offsets = compute_group_offsets(query_indices, len(heads))
        matches = match_rules(
            self.full_graph.adjacency,
            self.rules,
            heads,
            relations,
            offsets=offsets,
            tails=tails,
            proposal_counts=np.zeros_like(heads),
            include_known=True,
        )
        columns |= {
            "rule_strength": np.sqrt(matches.scores[rows]),
            "rule_noisy_or": np.log1p(matches.rule_statistics[rows, RULE_STATISTICS.index("rule_noisy_or")]),
        }
        columns["mirrored"] = self.full_graph.adjacency.contains_edges(edges[:, ::-1]) & (edges[:, 0] != edges[:, 2])
        return pd.DataFrame(columns, dtype=np.float32)
