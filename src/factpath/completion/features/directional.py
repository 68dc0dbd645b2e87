"""The features of format 1, which its stored rerankers read. No new model is trained on them.

They describe a candidate from the query's head: paths are sampled on the way from it, and many values are relative to
the query's other candidates. So such a model gives a fact a different probability from each end.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from factpath.completion.features.attributes import AttributeProvider
from factpath.completion.features.complex import ComplExProvider, EmbeddingProvider
from factpath.completion.features.counts import CountProvider
from factpath.completion.features.descriptions import DescriptionProvider
from factpath.completion.features.gnn import GNNProvider
from factpath.completion.features.mentions import MentionProvider
from factpath.completion.features.missing_edges import MissingEdgeProvider
from factpath.completion.features.pkicla import PkiclaProvider
from factpath.completion.features.provider import CandidateSet, FeatureProvider, TailScores
from factpath.completion.features.random_walks import RandomWalkProvider
from factpath.completion.features.rules import (
    CONSTANT_RULE_LOG_SCALE,
    ConstantRuleProvider,
    MatchingRules,
    RuleProvider,
)
from factpath.completion.features.text_embeddings import TextEmbeddingProvider
from factpath.completion.features.topics import TopicProvider
from factpath.core.arrays import FloatArray, IntArray, compute_segment_ranks
from factpath.gnn.model import QueryGNN
from factpath.paths.base import PathSet
from factpath.ranking.gap_features import compute_gap_features, compute_log_softmax
from factpath.rules import constant_rules
from factpath.traversal.random_walks import RANDOM_WALK_FEATURES, compute_walk_probabilities

_WALK_LOG_SCALE = 1e-5
_GAP_FEATURE_NAMES = (
    "rule_1", "rule_noisy_or", "rule_walk", "pkicla", "head_peers_best", "head_peers_votes", "tail_peers_best",
    "tail_peers_votes", "tail_shortfall", "near_3", "description_words", "description_tail_named",
    "description_head_named", "messages",
)  # fmt: skip


class _RuleProvider(RuleProvider):
    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        assert candidates.retrieval_matches is not None
        rule_ids = candidates.retrieval_matches.rule_ids
        candidates.intermediate_results[self.name] = MatchingRules(self.rules, rule_ids)
        return self.encode_matches(candidates.retrieval_matches.rule_statistics, rule_ids)


class _ConstantRuleProvider(ConstantRuleProvider):
    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        adjacency = self.graph.adjacency
        entity_counts = self.graph.relation_entity_counts
        pairs = (candidates.queries.heads, candidates.queries.relations, candidates.offsets, candidates.tails)
        head_values = constant_rules.compute_head_rule_features(adjacency, *pairs)
        tail_values = constant_rules.compute_tail_rule_features(
            adjacency, (entity_counts.indptr, entity_counts.indices), *pairs
        )
        names = (*constant_rules.HEAD_RULE_FEATURES, *constant_rules.TAIL_RULE_FEATURES)
        return dict(
            zip(names, np.log1p(np.hstack([head_values, tail_values]).T / CONSTANT_RULE_LOG_SCALE), strict=True)
        )


class _RandomWalkProvider(RandomWalkProvider):
    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        probabilities = compute_walk_probabilities(
            self.graph.adjacency, candidates.queries.heads, candidates.offsets, candidates.tails
        )
        return dict(zip(RANDOM_WALK_FEATURES, np.log1p(probabilities.T / _WALK_LOG_SCALE), strict=True))


class _PkiclaProvider(PkiclaProvider):
    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        assert candidates.retrieval_matches is not None
        queries = candidates.queries
        rules = candidates.intermediate_results[RuleProvider.name].rules
        return self.score_paths(
            PathSet.from_rule_matches(
                candidates.retrieval_matches, rules, queries.heads, queries.relations, self.type_ids
            )
        )


class _GNNProvider(GNNProvider):
    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        scores = super().compute_features(candidates)["messages"]
        log_probabilities = compute_log_softmax(scores, candidates.query_indices, is_retrieved=candidates.is_retrieved)
        return {
            "messages": log_probabilities,
            "messages_rate": log_probabilities + candidates.columns["head_shortfall"],
        }

    @staticmethod
    def create_model(weights: Mapping[str, Tensor]) -> QueryGNN:
        return QueryGNN(len(weights["questions"]))


@dataclass(eq=False)
class _GapProvider(FeatureProvider):
    """The gaps between the preceding providers' features and those of the query's best candidate."""

    name = "gaps"
    is_trained = False
    supports_inductive = True

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        return _compute_gaps(candidates, candidates.columns, _GAP_FEATURE_NAMES)


class _EmbeddingProvider(EmbeddingProvider):
    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        prefix = self.feature_prefix
        features = {name.removeprefix(prefix): values for name, values in super().compute_features(candidates).items()}
        features |= _compute_forward_features(candidates.queries.tail_scores[self.name], candidates)
        features["embedding_rate"] = features["embedding_among_new"] + candidates.columns["head_shortfall"]
        features |= _compute_gaps(candidates, features, ("embedding_score", "embedding_rate", "backward_rate"))
        return {prefix + name: values for name, values in features.items()}


class _ComplExProvider(_EmbeddingProvider, ComplExProvider):
    pass


class _TextEmbeddingProvider(_EmbeddingProvider, TextEmbeddingProvider):
    pass


DIRECTIONAL_REGISTRY: tuple[type[FeatureProvider], ...] = (
    MissingEdgeProvider,
    CountProvider,
    _RuleProvider,
    _ConstantRuleProvider,
    _RandomWalkProvider,
    _PkiclaProvider,
    _GNNProvider,
    MentionProvider,
    DescriptionProvider,
    TopicProvider,
    _GapProvider,
    _ComplExProvider,
    _TextEmbeddingProvider,
    AttributeProvider,
)


def compute_directional_calibration_inputs(candidates: CandidateSet, scores: FloatArray) -> FloatArray:
    """Return [rows, 10], in the order of the stored calibration's weights."""
    query_indices = candidates.query_indices
    features = candidates.columns

    def sum_per_query(values: FloatArray) -> FloatArray:
        sums = np.bincount(query_indices, values * candidates.is_retrieved, len(candidates.queries.heads))
        return sums.astype(float)[query_indices]

    log_probabilities = compute_log_softmax(scores, query_indices, is_retrieved=candidates.is_retrieved)
    probabilities = np.exp(np.minimum(log_probabilities, 0))
    return np.column_stack(
        [
            scores,
            log_probabilities,
            -np.log1p(-0.99 * probabilities),
            features["head_shortfall"],
            -sum_per_query(probabilities * log_probabilities),
            features["head_answers"],
            features["head_answers"] == 0,
            sum_per_query(probabilities * features["tail_shortfall"]),
            sum_per_query(probabilities * features["rule_1"]),
            np.ones(len(scores)),
        ]
    )


def _compute_gaps(
    candidates: CandidateSet, features: Mapping[str, FloatArray], names: Iterable[str]
) -> dict[str, FloatArray]:
    return compute_gap_features(
        features, names, candidates.query_indices, is_retrieved=candidates.is_retrieved, dtype=np.float32
    )


def _compute_forward_features(tail_scores: TailScores, candidates: CandidateSet) -> dict[str, FloatArray]:
    """Return each tail's score, its log probabilities and its log rank among the query's retrieved candidates."""
    query_indices = candidates.query_indices
    tails = candidates.tails
    is_retrieved = candidates.is_retrieved
    has_embedding = tails < tail_scores.scores.shape[1]
    scores = tail_scores.scores[query_indices, tails * has_embedding] * has_embedding

    order = np.lexsort((is_retrieved, tails, -scores, query_indices))
    preceding_counts: IntArray = np.cumsum(is_retrieved[order]) - is_retrieved[order]
    query_starts = np.arange(len(scores)) - compute_segment_ranks(query_indices[order])
    ranks = np.empty(len(scores), np.float32)
    ranks[order] = preceding_counts - preceding_counts[query_starts]

    filtered_normalizers, full_normalizers = tail_scores.log_normalizers[query_indices].T
    return {
        "embedding_score": scores,
        "embedding_among_new": np.minimum(scores - filtered_normalizers, 0),
        "embedding_among_all": scores - full_normalizers,
        "embedding_place": np.log1p(ranks),
    }
