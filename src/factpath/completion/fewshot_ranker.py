"""The default few-shot model: a reranker over the features of `fewshot.analogy`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from factpath.completion.predictor import Predictions
from factpath.core.arrays import FloatArray, IntArray, compute_dense_ranks, select_top_k_per_group
from factpath.fewshot.analogy import FewShotFeatureExtractor
from factpath.fewshot.neighborhoods import Neighborhoods
from factpath.graph.episodes import FewShotTask
from factpath.graph.graph import Graph
from factpath.ranking.reranker import BoostedScorer, Reranker, build_weight_vector

INITIAL_WEIGHTS = {"rough": 3.0, "rule_best": 4.0, "rule_walk": 1.0, "same_entity": -8.0, "bias": -4.0}


@dataclass(frozen=True, eq=False)
class FewShotRanker:
    reranker: Reranker
    _neighborhoods_by_graph: dict[Graph, Neighborhoods] = field(default_factory=dict)

    @classmethod
    def from_initial_weights(cls) -> Self:
        feature_names = [name for name in INITIAL_WEIGHTS if name != "bias"]
        return cls(Reranker(feature_names, BoostedScorer(build_weight_vector(feature_names, INITIAL_WEIGHTS), None)))

    def create_extractor(self, graph: Graph, examples: IntArray, candidate_ids: IntArray) -> FewShotFeatureExtractor:
        if graph not in self._neighborhoods_by_graph:
            self._neighborhoods_by_graph[graph] = Neighborhoods(graph)
        return FewShotFeatureExtractor(self._neighborhoods_by_graph[graph], examples, candidate_ids)

    def __call__(self, task: FewShotTask, examples: IntArray) -> Callable[[IntArray], FloatArray]:
        """Return a scoring function for `task`, which ranks the retrieved candidates above all other entities."""
        extractor = self.create_extractor(task.graph, examples, task.candidates)

        def score_tails(heads: IntArray) -> FloatArray:
            (matches, features), scores = extractor.extract_features(heads)
            cells = matches.query_indices, np.searchsorted(task.candidates, matches.tails)
            scores[cells] = np.ceil(scores.max()) + compute_dense_ranks(self.reranker.score(features))
            return scores

        return score_tails

    def rank_answers(
        self,
        graph: Graph,
        head: int,
        examples: IntArray,
        top_k: int,
        *,
        include_known: bool,
        candidate_ids: IntArray | None,
    ) -> Predictions:
        """Return the `top_k` tails of `head`, under relation 0."""
        all_entities = np.arange(len(graph.nodes))
        known_tails = examples[examples[:, 0] == head, 1]
        # The extractor always covers all entities, so that `candidate_ids` changes no probability.
        extractor = self.create_extractor(graph, examples, all_entities)
        allowed_tails = all_entities if candidate_ids is None else candidate_ids
        (matches, features), _ = extractor.extract_features(
            np.array([head]), min_candidates=top_k + len(known_tails), required_tails=candidate_ids
        )
        edges = np.column_stack([np.full(len(matches.tails), head), matches.query_indices, matches.tails])
        predictions = Predictions(edges, self.reranker.score(features))
        predictions = predictions.take(np.flatnonzero(np.isin(matches.tails, np.setdiff1d(allowed_tails, known_tails))))
        if include_known:
            tails = np.intersect1d(known_tails, allowed_tails)
            predictions = Predictions.concatenate(
                [
                    Predictions.create_known(np.column_stack([np.full_like(tails, head), np.zeros_like(tails), tails])),
                    predictions,
                ]
            )
        return predictions.take(select_top_k_per_group(predictions.edges[:, 0], predictions.log_odds, top_k))
