"""Candidates from random walks that start at the query's head, and features from the proximity of the two ends."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from factpath.completion.features.provider import (
    CandidateSet,
    FeatureProvider,
    QueryBatch,
)
from factpath.core.arrays import (
    FloatArray,
    IntArray,
)
from factpath.traversal.proximity import PROXIMITY_FEATURES, compute_proximities
from factpath.traversal.random_walks import find_nearest_entities

_PROXIMITY_LOG_SCALE = 1e-3


@dataclass(eq=False)
class RandomWalkProvider(FeatureProvider):
    name = "random_walks"
    is_trained = False
    supports_inductive = True
    inductive_initial_weights: ClassVar = {"near_3": 0.2}

    def generate_candidates(self, queries: QueryBatch) -> IntArray:
        """Propose the nearest entities for inductive queries, in place of half of ComplEx's candidates."""
        rows = np.flatnonzero(queries.is_inductive)
        if not len(rows):
            return rows
        top_k = queries.candidate_options.embedding // 2 + 1
        row_indices, tails = find_nearest_entities(
            self.graph.adjacency, queries.heads[rows], queries.relations[rows], top_k
        )
        return queries.pack_unknown_candidates(self.graph, rows[row_indices], tails)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        proximities = compute_proximities(
            self.graph.adjacency, candidates.queries.heads, candidates.offsets, candidates.tails
        )
        return dict(zip(PROXIMITY_FEATURES, np.log1p(proximities.T / _PROXIMITY_LOG_SCALE), strict=True))
