"""The default model on one graph: from queries or facts to probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from factpath.completion.calibration import Calibration, compute_calibration_inputs
from factpath.completion.features.extractor import FeatureExtractor
from factpath.completion.features.provider import CandidateSet
from factpath.completion.redundancy import RedundantRelations
from factpath.core import cluster
from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_group_offsets,
    compute_segment_ranks,
    concatenate_ranges,
    pack_pairs,
)
from factpath.evaluation.full_ranking import deduplicate_queries, make_query_chunks
from factpath.graph.adjacency import Adjacency, invert_edges
from factpath.graph.graph import Graph
from factpath.graph.schema.laws import Schema
from factpath.graph.schema.reasoner import Reasoner, RelationClasses
from factpath.ranking.reranker import CATEGORICAL_FEATURE, Reranker
from factpath.rules.mining import PSEUDOCOUNT


class Predictions(NamedTuple):
    """Scored edges."""

    edges: IntArray  # [n, 3]
    log_odds: FloatArray  # [n]

    @property
    def probabilities(self) -> FloatArray:
        return expit(self.log_odds)

    def take(self, rows: IntArray) -> Self:
        return type(self)(self.edges[rows], self.log_odds[rows])

    @classmethod
    def create_known(cls, edges: IntArray) -> Self:
        """Return predictions with probability 1, for `edges` that the graph contains or entails."""
        return cls(edges, np.full(len(edges), np.inf))

    @classmethod
    def concatenate(cls, chunks: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*chunks, strict=True)))


def map_candidate_sets[Result](
    extractor: FeatureExtractor,
    heads: IntArray,
    relations: IntArray,
    function: Callable[[CandidateSet], Result],
    *,
    required_candidates: IntArray | None = None,
    progress_label: str = "",
    structural_only: bool = False,
    retrieve: bool = True,
) -> list[Result]:
    """Apply `function` to the candidates of each chunk of distinct queries, sorted by relation, in parallel.

    `required_candidates` are the sorted `pack_pairs(query_indices, tails)` that must be scored.
    """

    def process_chunk(chunk: slice) -> Result:
        chunk_candidates = None
        if required_candidates is not None:
            first, last = np.searchsorted(required_candidates, [chunk.start << 32, chunk.stop << 32])
            chunk_candidates = required_candidates[first:last] - (chunk.start << 32)
        return function(
            extractor.extract_features(
                heads[chunk],
                relations[chunk],
                required_candidates=chunk_candidates,
                structural_only=structural_only,
                retrieve=retrieve,
            )
        )

    return cluster.parallel_map(
        process_chunk, make_query_chunks(len(heads), len(extractor.graph.nodes)) or [slice(0, 0)], progress_label
    )


class CalibratedRanker(NamedTuple):
    """Maps features to log odds."""

    reranker: Reranker
    calibration: Calibration
    compute_inputs: Callable[[CandidateSet, FloatArray], FloatArray] = compute_calibration_inputs

    def compute_log_odds(self, candidates: CandidateSet) -> FloatArray:
        inputs = self.compute_inputs(candidates, self.reranker.score(candidates.columns))
        return self.calibration.compute_log_odds(inputs, candidates.edge_columns.relations // 2)


@dataclass(frozen=True, eq=False)
class LinkPredictor:
    """`inductive_ranker` scores the facts with an endpoint unseen in training, and `transductive_ranker` the others.

    `rejected_facts` [n, 3] are known to be false and are never predicted. `triple_classifier` exists only if there
    were enough false validation facts to fit it. The certain laws of `schema` override the rankers with 1 or 0.
    """

    extractor: FeatureExtractor
    transductive_ranker: CalibratedRanker
    inductive_ranker: CalibratedRanker
    redundant_relations: RedundantRelations
    rejected_facts: IntArray
    triple_classifier: Reranker | None = None
    schema: Schema = ()

    @cached_property
    def reasoner(self) -> Reasoner:
        return Reasoner(self.extractor.graph, self.schema)

    def is_rejected(self, edges: IntArray) -> BoolArray:
        """Return whether each edge, or a mirror or copy of it under a certain law, is known to be false."""
        is_rejected = self._rejected_adjacency.contains_edges(edges)
        if len(self.rejected_facts):
            rows, restatements = self.reasoner.classes.expand_edges(edges)
            is_rejected[rows[self._rejected_adjacency.contains_edges(restatements)]] = True
        return is_rejected

    def bind_graph(self, graph: Graph) -> Self:
        """Return the same weights on `graph`, in which every training label must keep its id."""
        return replace(self, extractor=FeatureExtractor(self.extractor.components.bind_graph(graph)))

    def add_rejected_facts(self, facts: IntArray) -> Self:
        return replace(self, rejected_facts=np.unique(np.concatenate([self.rejected_facts, facts]), axis=0))

    def rank_answers(
        self, heads: IntArray, relations: IntArray, top_k: int, *, include_known: bool, candidate_ids: IntArray | None
    ) -> tuple[IntArray, Predictions]:
        """Return the query index of each row, and the `top_k` tails of each query. Known answers have probability 1.

        The closure of a hierarchy that is stored without it counts as known, unless `candidate_ids` requests it.
        """
        adjacency = self.extractor.graph.adjacency
        heads, relations, inverse_indices = deduplicate_queries(heads, relations)
        if candidate_ids is None:
            predictions = self.predict_top_k(heads, relations, top_k)
            entailed_edges = self.reasoner.generate_answers(heads, relations, top_k, include_implicit=include_known)
            if len(entailed_edges):
                entailed = Predictions.create_known(entailed_edges[~self.is_rejected(entailed_edges)])
                predictions = Predictions.concatenate([entailed, predictions])
        else:
            edges = np.column_stack(
                [*np.repeat([heads, relations], len(candidate_ids), axis=1), np.tile(candidate_ids, len(heads))]
            )
            predictions = self.score_edges(edges[~adjacency.contains_edges(edges) & ~self.is_rejected(edges)])
        if include_known:
            query_indices, tails = adjacency.get_answers(heads, relations)
            edges = np.column_stack([heads[query_indices], relations[query_indices], tails])
            predictions = Predictions.concatenate(
                [
                    Predictions.create_known(edges if candidate_ids is None else edges[np.isin(tails, candidate_ids)]),
                    predictions,
                ]
            )
        query_indices = np.searchsorted(
            pack_pairs(relations, heads), pack_pairs(predictions.edges[:, 1], predictions.edges[:, 0])
        )
        is_new = predictions.log_odds < np.inf
        is_new[~is_new] = ~adjacency.contains_edges(predictions.edges[~is_new])
        order = np.lexsort((predictions.edges[:, 2], is_new, -predictions.log_odds, query_indices))
        offsets = compute_group_offsets(query_indices, len(heads))
        counts = np.minimum(np.diff(offsets), top_k)[inverse_indices]
        return np.repeat(np.arange(len(inverse_indices)), counts), predictions.take(
            order[concatenate_ranges(offsets[inverse_indices], counts)]
        )

    def predict_top_k(
        self, heads: IntArray, relations: IntArray, top_k: int, *, progress_label: str = ""
    ) -> Predictions:
        """Return the `top_k` uncertain tails of each distinct query, by relation, head and descending probability."""
        heads, relations, _ = deduplicate_queries(heads, relations)
        required_candidates = self.redundant_relations.generate_candidates(
            self.extractor.graph.adjacency, heads, relations
        )
        if top_k > self.extractor.components.candidate_options.embedding:
            required_candidates = np.union1d(
                required_candidates, self.extractor.generate_extra_candidates(heads, relations, top_k)
            )

        def select_top_candidates(candidates: CandidateSet) -> Predictions:
            predictions = self.score_candidates(candidates)
            predictions.log_odds[predictions.log_odds == np.inf] = -np.inf  # entailed
            query_indices = candidates.query_indices
            order = np.lexsort((predictions.edges[:, 2], -predictions.log_odds, query_indices))
            return predictions.take(
                order[(compute_segment_ranks(query_indices[order]) < top_k) & (predictions.log_odds[order] > -np.inf)]
            )

        return Predictions.concatenate(
            map_candidate_sets(
                self.extractor,
                heads,
                relations,
                select_top_candidates,
                required_candidates=required_candidates,
                progress_label=progress_label,
            )
        )

    def score_edges(self, edges: IntArray, *, progress_label: str = "") -> Predictions:
        """Return the predictions for `edges`, in their order. They agree with those of `predict_top_k`."""
        chunks, order = self._map_edges(
            edges, lambda candidates, rows: self.score_candidates(candidates).take(rows), progress_label=progress_label
        )
        return Predictions.concatenate(chunks).take(order)

    def score_structure(self, edges: IntArray) -> FloatArray:
        """Return the inductive ranker's log odds of `edges`, with every entity treated as unseen in training."""
        chunks, order = self._map_edges(
            edges,
            lambda candidates, rows: self.inductive_ranker.compute_log_odds(candidates)[rows],
            structural_only=True,
        )
        return np.concatenate(chunks)[order]

    def classify_edges(self, edges: IntArray) -> FloatArray:
        """Return `triple_classifier`'s probabilities of forward `edges`: NaN with an unseen entity, 0 if rejected."""
        assert self.triple_classifier is not None
        is_seen = ~self.extractor.is_unseen(edges[:, ::2]).any(axis=1)
        probabilities = np.full(len(edges), np.nan)
        probabilities[is_seen] = expit(
            self.triple_classifier.score(self.extract_bidirectional_features(edges[is_seen]))
        )
        return np.where(self.is_rejected(edges), 0.0, probabilities)

    def extract_bidirectional_features(self, edges: IntArray) -> pd.DataFrame:
        """Return the triple classifier's input: each edge's features, and its inverse's with the prefix `inverse_`."""
        # The trees memorize their training facts, on which the triple classifier is also fitted.
        linear_ranker = self.transductive_ranker._replace(reranker=self.transductive_ranker.reranker.drop_trees())
        rejected_counts = np.bincount(self.rejected_facts[:, 1], minlength=len(self.extractor.graph.relations))

        def build_feature_table(candidates: CandidateSet, rows: IntArray) -> pd.DataFrame:
            heads, relations, _ = candidates.edges[rows].T
            extra_features = {
                "log_odds": linear_ranker.compute_log_odds(candidates)[rows].clip(-30, 30),
                "share_of_false": np.sqrt(
                    self._rejected_adjacency.locate_answers(heads, relations)[1]
                    / (rejected_counts[relations // 2] + PSEUDOCOUNT)
                ),
            }
            return candidates.features.iloc[rows].assign(**extra_features).astype(np.float32)

        chunks, order = self._map_edges(np.concatenate([edges, invert_edges(edges)]), build_feature_table)
        forward, backward = (pd.concat(chunks).iloc[rows].reset_index(drop=True) for rows in np.split(order, 2))
        return pd.concat([forward, backward.drop(columns=CATEGORICAL_FEATURE).add_prefix("inverse_")], axis=1)

    def score_candidates(self, candidates: CandidateSet) -> Predictions:
        """Return a prediction for every row of `candidates`."""
        edges = candidates.edges
        log_odds = self._average_restatements(edges, self._compute_ranker_log_odds(candidates))
        log_odds = self.redundant_relations.adjust_log_odds(
            self.extractor.graph.adjacency, edges, log_odds, calibration=self.transductive_ranker.calibration
        )
        log_odds[self.reasoner.is_entailed(edges)] = np.inf
        log_odds[self.reasoner.closes_cycle(edges) | self.is_rejected(edges)] = -np.inf
        return Predictions(edges, log_odds)

    def _compute_ranker_log_odds(self, candidates: CandidateSet) -> FloatArray:
        log_odds = self.transductive_ranker.compute_log_odds(candidates)
        is_inductive = self.extractor.is_unseen(candidates.edges[:, ::2]).any(axis=1)
        if is_inductive.any():
            log_odds[is_inductive] = self.inductive_ranker.compute_log_odds(candidates)[is_inductive]
        return log_odds

    def _average_restatements(self, edges: IntArray, log_odds: FloatArray) -> FloatArray:
        """Return the mean of each edge's `log_odds` and those of its mirror and copies that the graph lacks too."""
        if self._restatement_classes is None:
            return log_odds
        rows, restatements = self._restatement_classes.expand_edges(edges)
        is_missing = ~self.extractor.graph.adjacency.contains_edges(restatements)
        if not is_missing.any():
            return log_odds
        rows = rows[is_missing]
        heads, relations, query_indices = deduplicate_queries(*restatements[is_missing, :2].T)
        keys, key_indices = np.unique(pack_pairs(query_indices, restatements[is_missing, 2]), return_inverse=True)
        candidates = self.extractor.extract_features(heads, relations, required_candidates=keys, retrieve=False)
        sums = np.bincount(rows, self._compute_ranker_log_odds(candidates)[key_indices], len(edges))
        return (log_odds + sums) / (1 + np.bincount(rows, minlength=len(edges)))

    @cached_property
    def _restatement_classes(self) -> RelationClasses | None:
        orientation = self.extractor.components.orientation
        return orientation and orientation.build_classes(self.declared_symmetries)

    @cached_property
    def declared_symmetries(self) -> dict[int, bool]:
        """By relation, whether `schema` calls it symmetric. It has no entry for a relation without such a law."""
        relations = self.extractor.graph.relations
        return {relations.get_loc(law.relation): bool(law.holds) for law in self.schema if law.law_type == "symmetric"}

    def _map_edges[Result](
        self,
        edges: IntArray,
        function: Callable[[CandidateSet, IntArray], Result],
        *,
        progress_label: str = "",
        structural_only: bool = False,
    ) -> tuple[list[Result], IntArray]:
        """Apply `function` to each chunk and its rows for `edges`. Also return each edge's index among those rows."""
        heads, relations, inverse_indices = deduplicate_queries(edges[:, 0], edges[:, 1])
        required_keys, row_indices = np.unique(pack_pairs(inverse_indices, edges[:, 2]), return_inverse=True)
        query_keys = pack_pairs(relations, heads)

        def process_candidates(candidates: CandidateSet) -> Result:
            query_indices = np.searchsorted(
                query_keys, pack_pairs(candidates.queries.relations, candidates.queries.heads)
            )
            keys = pack_pairs(query_indices[candidates.query_indices], candidates.tails)
            order = np.argsort(keys)
            is_required = (
                required_keys[np.minimum(np.searchsorted(required_keys, keys[order]), len(required_keys) - 1)]
                == keys[order]
            )
            return function(candidates, order[is_required])

        results = map_candidate_sets(
            self.extractor,
            heads,
            relations,
            process_candidates,
            required_candidates=required_keys,
            progress_label=progress_label,
            structural_only=structural_only,
            retrieve=False,
        )
        return results, row_indices

    @cached_property
    def _rejected_adjacency(self) -> Adjacency:
        return Adjacency.from_facts(self.rejected_facts, 0)
