"""PKICLA's score for the paths of each candidate's best rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    FeatureProvider,
    load_weights,
)
from factpath.completion.features.rules import RuleProvider
from factpath.core.arrays import (
    FloatArray,
)
from factpath.graph.entity_types import encode_types
from factpath.graph.graph import Graph
from factpath.paths.base import PathSet
from factpath.paths.pkicla import MatchingPkicla
from factpath.paths.trainer import PkiclaOptions
from factpath.rules.best_paths import find_rule_paths

_MIN_LOGIT = -9
_NO_PATH_LOGIT = -10  # PKICLA is trained only on pairs that have a path


@dataclass(eq=False)
class PkiclaProvider(FeatureProvider):
    """Not retrained in cross-fitting: PKICLA learns classes of paths, not individual facts."""

    name = "pkicla"
    supports_inductive = True
    option_groups: ClassVar = {"pkicla": PkiclaOptions}
    initial_weights: ClassVar = {"pkicla": 0.35}
    inductive_initial_weights: ClassVar = {"pkicla": 0.35}

    model: MatchingPkicla
    type_names: pd.Index

    def __post_init__(self) -> None:
        self.type_ids = encode_types(self.graph, self.type_names)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        rules, rule_ids = candidates.intermediate_results[RuleProvider.name]
        heads, relations, tails = candidates.edge_columns
        rows, ranks = np.nonzero(rule_ids >= 0)
        entities = find_rule_paths(self.graph.adjacency, rules, heads[rows], tails[rows], rule_ids[rows, ranks])
        is_found = entities[:, 0] >= 0
        types = np.where(entities < 0, 0, self.type_ids[entities])
        steps = rules.bodies[rule_ids[rows, ranks]]
        return self.score_paths(
            PathSet.from_paths(relations, rows[is_found], steps[is_found], types[is_found], rule_ids.shape[1])
        )

    @torch.inference_mode()
    def score_paths(self, paths: PathSet) -> dict[str, FloatArray]:
        logits, _ = self.model(paths)
        return {"pkicla": np.where(paths.choices[:, 0] >= 0, np.maximum(logits.numpy(), _MIN_LOGIT), _NO_PATH_LOGIT)}

    def export_artifacts(self) -> dict[str, Artifact]:
        return {
            "pkicla.safetensors": self.model.state_dict(),
            "pkicla_types.parquet": pd.DataFrame({"type": self.type_names}),
        }

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self:
        weights = artifacts["pkicla.safetensors"]
        model = load_weights(MatchingPkicla(len(weights["types.weight"]), *weights["questions"].shape), weights)
        return cls(graph, model, pd.Index(artifacts["pkicla_types.parquet"]["type"]))
