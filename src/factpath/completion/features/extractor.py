"""Candidate generation and feature extraction, by running the feature providers in order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from factpath.completion.features.complex import ComplExProvider
from factpath.completion.features.counts import CountProvider
from factpath.completion.features.mentions import MentionIndex, MentionProvider
from factpath.completion.features.missing_edges import MissingEdgeProvider
from factpath.completion.features.provider import CandidateOptions, CandidateSet, FeatureProvider, QueryBatch
from factpath.completion.features.rules import RuleProvider
from factpath.completion.orientation import Orientation
from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_segment_ids, pack_pairs, unpack_pairs
from factpath.embeddings.complex import ComplEx
from factpath.evaluation.full_ranking import make_query_chunks
from factpath.graph.graph import Graph
from factpath.ranking.reranker import CATEGORICAL_FEATURE
from factpath.rules.path_rules import Rules

# A query with many known answers tends to lack many, so its candidate count grows with them.
CANDIDATE_GROWTH_RATE = 0.005
MAX_CANDIDATE_GROWTH = 10.0
# 1 in a cross-fitting round, whose graph differs from the training graph, and 0 otherwise.
CROSS_FITTING_FEATURE = "in_a_round"


@dataclass(frozen=True, eq=False)
class Components:
    """The feature providers of one model, in registry order and all bound to the same graph.

    A model of format 1 has no `orientation`: its features describe a candidate from the query's head.
    """

    providers: tuple[FeatureProvider, ...]
    candidate_options: CandidateOptions
    orientation: Orientation | None

    def find_provider[Provider: FeatureProvider](self, provider_class: type[Provider]) -> Provider | None:
        return next((provider for provider in self.providers if isinstance(provider, provider_class)), None)

    def get_provider[Provider: FeatureProvider](self, provider_class: type[Provider]) -> Provider:
        provider = self.find_provider(provider_class)
        if provider is None:
            raise LookupError(f"The model has no feature provider {provider_class.name!r}.")
        return provider

    def map_providers(self, function: Callable[[FeatureProvider], FeatureProvider]) -> Self:
        return replace(self, providers=tuple(map(function, self.providers)))

    def bind_graph(self, graph: Graph) -> Self:
        return self.map_providers(lambda provider: provider.bind_graph(graph))

    @property
    def embedding(self) -> ComplEx:
        return self.get_provider(ComplExProvider).model

    @property
    def rules(self) -> Rules:
        return self.get_provider(RuleProvider).rules

    @property
    def mention_index(self) -> MentionIndex | None:
        provider = self.find_provider(MentionProvider)
        return provider.index if provider else None


class FeatureExtractor:
    """Applies `components` to their graph, which may have grown since training."""

    def __init__(self, components: Components) -> None:
        self.components = components
        self._rule_provider = components.get_provider(RuleProvider)
        self.graph = self._rule_provider.graph
        self.embedding_features = components.get_provider(ComplExProvider).embedding_features
        self.count_features = components.get_provider(CountProvider).count_features

    def is_unseen(self, entities: IntArray) -> BoolArray:
        """Return whether each entity has facts, all of which were added after training."""
        has_no_embedding = entities >= len(self.embedding_features.entity_vectors)
        return has_no_embedding & (self.graph.adjacency.get_degrees(entities) > 0)

    def estimate_missing_edges(self, entities: IntArray, relations: IntArray) -> FloatArray:
        """Return the log of the expected number of missing edges for each entity and relation."""
        return self.components.get_provider(MissingEdgeProvider).estimate_log_rates(entities, relations)

    def generate_extra_candidates(self, heads: IntArray, relations: IntArray, top_k: int) -> IntArray:
        """Return ComplEx's `top_k` unknown tails as `required_candidates`, for when the default count is too low."""
        keys: list[IntArray] = [np.zeros(0, np.int64)]
        for chunk in make_query_chunks(len(heads), len(self.graph.nodes)):
            scores = self.embedding_features.score_tails(heads[chunk], relations[chunk])
            counts = np.full(len(scores), min(top_k, scores.shape[1]))
            selection = self.embedding_features.select_candidates(scores, heads[chunk], relations[chunk], counts)
            keys.append(pack_pairs(chunk.start + compute_segment_ids(selection.offsets), selection.tails))
        return np.concatenate(keys)

    def extract_features(
        self,
        heads: IntArray,
        relations: IntArray,
        *,
        required_candidates: IntArray | None = None,
        precomputed_scores: Mapping[str, FloatArray] | None = None,
        structural_only: bool = False,
        retrieve: bool = True,
    ) -> CandidateSet:
        """Return the candidates and features of a chunk of queries, sorted by relation. Known answers are excluded.

        `required_candidates` are `pack_pairs(query_indices, tails)` to include in any case. `precomputed_scores` are
        as in `QueryBatch`. With `structural_only`, every head is treated as unseen, and only the providers with
        `supports_inductive` run. Without `retrieve`, no further candidates are needed.
        """
        providers = [
            provider for provider in self.components.providers if provider.supports_inductive or not structural_only
        ]
        orientation = self.components.orientation
        answer_counts = self.graph.adjacency.locate_answers(heads, relations)[1]
        queries = QueryBatch(
            heads=heads,
            relations=relations,
            is_inductive=self.is_unseen(heads) | structural_only,
            is_reversed=orientation.is_reversed[relations] if orientation else np.zeros(len(heads), bool),
            candidate_options=self.components.candidate_options,
            candidate_multipliers=np.minimum(1 + CANDIDATE_GROWTH_RATE * answer_counts, MAX_CANDIDATE_GROWTH),
            precomputed_scores=precomputed_scores or {},
        )
        if retrieve or not orientation:  # the features of format 1 compare a candidate with the retrieved ones
            keys = np.unique(np.concatenate([provider.generate_candidates(queries) for provider in providers]))
            candidates = self._rule_provider.match_candidates(queries, keys, required_candidates=required_candidates)
        else:
            assert required_candidates is not None
            is_retrieved = np.zeros(len(required_candidates), bool)
            candidates = CandidateSet(queries, *unpack_pairs(required_candidates), None, is_retrieved)

        columns = candidates.columns
        columns[CATEGORICAL_FEATURE] = candidates.edge_columns.relations.astype(np.float32)
        columns[CROSS_FITTING_FEATURE] = np.zeros(len(candidates.is_retrieved))
        for provider in providers:
            columns.update(provider.compute_features(candidates))
        columns.update({name: values.astype(np.float32, copy=False) for name, values in columns.items()})
        return candidates
