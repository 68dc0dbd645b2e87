"""The link predictor, as the search sees it: calibrated probabilities of the edges that the graph lacks."""

from typing import NamedTuple

import numpy as np

from factpath.completion.predictor import LinkPredictor
from factpath.completion.uncalibrated import UncalibratedRelations
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import invert_edges


class ScoredEdges(NamedTuple):
    edges: IntArray  # [n, 3]
    probabilities: FloatArray  # [n], which is 1 if the edge is entailed


class EdgeScorer:
    """Rejected facts, and those that a certain law forbids, have probability 0."""

    def __init__(self, predictor: LinkPredictor, uncalibrated_relations: UncalibratedRelations) -> None:
        self._predictor = predictor
        self._is_uncalibrated = uncalibrated_relations.mask

    def is_calibrated(self, relation: int) -> bool:
        return not self._is_uncalibrated[relation // 2]

    def predict_edges(self, heads: IntArray, relation: int, top_k: int) -> ScoredEdges:
        """Return up to `top_k` entailed and `top_k` predicted edges for each of the distinct `heads`."""
        relations = np.full(len(heads), relation)
        entailed_edges = self._predictor.reasoner.generate_answers(heads, relations, top_k, include_implicit=True)
        entailed_edges = entailed_edges[~self._predictor.is_rejected(entailed_edges)]
        predictions = self._predictor.predict_top_k(heads, relations, top_k)
        return ScoredEdges(
            np.concatenate([entailed_edges, predictions.edges]),
            np.concatenate([np.ones(len(entailed_edges)), predictions.probabilities]),
        )

    def score_edges(self, edges: IntArray) -> FloatArray:
        return self._predictor.score_edges(edges).probabilities

    def estimate_missing_edges(self, heads: IntArray, relation: int) -> FloatArray:
        """Return the expected number of edges of `relation` that the graph lacks for each of `heads`."""
        return np.exp(self._predictor.extractor.estimate_missing_edges(heads, np.full(len(heads), relation)))

    def compute_fact_keys(self, edges: IntArray) -> IntArray:
        """Return one key for an edge, its inverse, and its mirrors and copies under a certain law."""
        representatives = self._predictor.reasoner.classes.representatives
        entity_count = len(self._predictor.extractor.graph.nodes)
        keys = [
            (representatives[relations] * entity_count + heads) * entity_count + tails
            for heads, relations, tails in (edges.T, invert_edges(edges).T)
        ]
        return np.asarray(np.minimum(*keys))
