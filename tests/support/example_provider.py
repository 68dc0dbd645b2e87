"""A minimal trained feature provider: the smoothed log frequency of the candidate tail in the training facts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import PositiveFloat

from factpath.completion.features.provider import Artifact, CandidateSet, FeatureProvider
from factpath.core.arrays import FloatArray
from factpath.core.options import Options
from factpath.graph.graph import Graph


class TailPriorOptions(Options):
    pseudocount: PositiveFloat


@dataclass(eq=False)
class TailPriorProvider(FeatureProvider):
    name = "tail_prior"
    option_groups: ClassVar = {"tail_prior": TailPriorOptions}
    initial_weights: ClassVar = {"tail_prior": 0.1}

    log_counts: FloatArray  # [training entities + 1], of which the last is for any other entity

    @classmethod
    def from_training_graph(cls, graph: Graph, *, options: TailPriorOptions) -> Self:
        counts = np.bincount(graph.facts[:, 2], minlength=len(graph.nodes) + 1)
        return cls(graph, np.log(counts + options.pseudocount))

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        return {"tail_prior": self.log_counts.take(candidates.edge_columns.tails, mode="clip")}

    def export_artifacts(self) -> dict[str, Artifact]:
        return {"tail_prior.safetensors": {"log_counts": torch.as_tensor(self.log_counts)}}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        tensors = artifacts.get("tail_prior.safetensors")
        return None if tensors is None else cls(graph, tensors["log_counts"].numpy())
