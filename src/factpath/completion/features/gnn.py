"""Features from the query-conditioned GNN."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from torch import Tensor

from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    FeatureProvider,
    load_weights,
)
from factpath.core.arrays import (
    FloatArray,
)
from factpath.gnn.model import ConditionedGNN, GNNScorer
from factpath.gnn.pair_model import PairGNN
from factpath.gnn.trainer import GNNOptions
from factpath.graph.graph import Graph


@dataclass(eq=False)
class GNNProvider(FeatureProvider):
    """Not retrained in cross-fitting: the GNN has no parameters for individual entities."""

    name = "gnn"
    supports_inductive = True
    option_groups: ClassVar = {"messenger": GNNOptions}

    model: ConditionedGNN

    def __post_init__(self) -> None:
        self._scorer = GNNScorer(self.model, self.graph)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        queries = candidates.queries
        scores = self._scorer.score_candidates(queries.heads, queries.relations, candidates.offsets, candidates.tails)
        return {"messages": scores}

    def export_artifacts(self) -> dict[str, Artifact]:
        return {"messenger.safetensors": self.model.state_dict()}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        weights = artifacts.get("messenger.safetensors")
        if weights is None:
            return None
        return cls(graph, load_weights(cls.create_model(weights), weights))

    @staticmethod
    def create_model(weights: Mapping[str, Tensor]) -> ConditionedGNN:
        return PairGNN(weights["is_reversed"].numpy())
