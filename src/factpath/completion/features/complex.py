"""Candidates and features from ComplEx, through a base class for any embedding model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from factpath.completion.features.embeddings import EmbeddingFeatures
from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    CrossFittingRound,
    FeatureProvider,
    QueryBatch,
    TailScores,
    load_weights,
)
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_segment_ids,
    pack_pairs,
)
from factpath.embeddings.base import EmbeddingModel
from factpath.embeddings.complex import ComplEx
from factpath.embeddings.fitting import EmbeddingOptions, create_mrr_validator, train_embedding
from factpath.graph.graph import Graph


@dataclass(eq=False)
class EmbeddingProvider(FeatureProvider):
    """Proposes the tails that `model` scores highest, and scores each candidate from both of its ends."""

    feature_prefix: ClassVar[str]
    candidate_count_option: ClassVar[str]  # a field of `CandidateOptions`

    model: EmbeddingModel

    def __post_init__(self) -> None:
        self.embedding_features = EmbeddingFeatures(self.model, self.graph)

    def generate_candidates(self, queries: QueryBatch) -> IntArray:
        scores = queries.precomputed_scores.get(self.name)
        if scores is None:
            scores = self.embedding_features.score_tails(queries.heads, queries.relations)
        base_count = getattr(queries.candidate_options, self.candidate_count_option)
        counts = (base_count * queries.candidate_multipliers * ~queries.is_inductive).astype(int)
        selection = self.embedding_features.select_candidates(scores, queries.heads, queries.relations, counts)
        queries.tail_scores[self.name] = TailScores(scores, selection.log_normalizers)
        return pack_pairs(compute_segment_ids(selection.offsets), selection.tails)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        features = self.embedding_features.compute_features(*candidates.edge_columns)
        features["embedding_rate"] = features["embedding_among_new"] + candidates.columns["head_shortfall"]
        features["backward_rate"] = features["backward_among_new"] + candidates.columns["tail_shortfall"]
        return {self.feature_prefix + name: values for name, values in features.items()}


@dataclass(eq=False)
class ComplExProvider(EmbeddingProvider):
    name = "complex"
    option_groups: ClassVar = {"embedding": EmbeddingOptions}
    initial_weights: ClassVar = {
        "embedding_among_new": 0.35,
        "embedding_log_rank": -0.2,
        "backward_among_new": 0.35,
        "backward_log_rank": -0.2,
    }
    feature_prefix = ""
    candidate_count_option = "embedding"

    model: ComplEx
    options: EmbeddingOptions | None = None  # None in a loaded model, which is never retrained

    def retrain(self, cross_fitting_round: CrossFittingRound) -> Self:
        assert self.options is not None
        graph = cross_fitting_round.graph
        context = cross_fitting_round.context
        validator = create_mrr_validator(graph, cross_fitting_round.holdout_facts, context.seed)
        model, _ = train_embedding(
            cross_fitting_round.name, ComplEx, graph, validator=validator, options=self.options, context=context
        )
        # As at prediction time, an entity without training facts has a zero vector.
        is_isolated = graph.adjacency.get_degrees(np.arange(len(graph.nodes))) == 0
        model.entities.data[is_isolated] = 0
        return replace(self, graph=graph, model=model)

    def export_artifacts(self) -> dict[str, Artifact]:
        return {"complex.safetensors": self.model.state_dict()}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self:
        weights = artifacts["complex.safetensors"]
        relation_count, width = weights["relations"].shape
        return cls(graph, load_weights(ComplEx(len(weights["entities"]), relation_count, width // 2), weights))
