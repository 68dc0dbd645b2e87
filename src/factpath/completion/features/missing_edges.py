"""Features from the expected number of missing edges at each end of a candidate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch

from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    FeatureProvider,
    load_weights,
)
from factpath.completion.missing_edges import MissingEdgeEstimator, MissingEdgeOptions
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    pack_pairs,
    unpack_pairs,
)
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph


@dataclass(eq=False)
class MissingEdgeProvider(FeatureProvider):
    """Not retrained in cross-fitting: the estimator learns classes of entities, not individual facts."""

    name = "missing_edges"
    supports_inductive = True
    option_groups: ClassVar = {"shortfall": MissingEdgeOptions}
    initial_weights: ClassVar = {"head_shortfall": 0.5, "tail_shortfall": 0.5}
    inductive_initial_weights: ClassVar = {"head_shortfall": 0.6, "tail_shortfall": 0.6}

    estimator: MissingEdgeEstimator

    def __post_init__(self) -> None:
        self._entity_profiles = self.estimator.encode_entities(self.graph.adjacency)

    def estimate_log_rates(self, entities: IntArray, relations: IntArray) -> FloatArray:
        keys, inverse_indices = np.unique(pack_pairs(entities, relations), return_inverse=True)
        entities, relations = unpack_pairs(keys)
        edge_counts = self.graph.adjacency.locate_answers(entities, relations)[1]
        profiles = self._entity_profiles[torch.as_tensor(entities)]
        return self.estimator.estimate_log_rates(profiles, relations, edge_counts)[inverse_indices]

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        heads, relations, tails = candidates.edge_columns
        return {
            "head_shortfall": self.estimate_log_rates(heads, relations),
            "tail_shortfall": self.estimate_log_rates(tails, invert_relation(relations)),
        }

    def export_artifacts(self) -> dict[str, Artifact]:
        return {"shortfall.safetensors": self.estimator.state_dict()}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self:
        weights = artifacts["shortfall.safetensors"]
        return cls(graph, load_weights(MissingEdgeEstimator(*weights["presence"].shape), weights))
