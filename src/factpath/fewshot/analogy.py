"""Features for a relation that is defined by examples. No feature depends on a relation ID, so they transfer."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import FloatArray, IntArray, compute_offsets
from factpath.fewshot.neighborhoods import Neighborhoods
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph
from factpath.ranking.gap_features import compute_gap_features
from factpath.rules.matches import RULE_STATISTICS, RuleMatches, match_rules
from factpath.rules.path_rules import Rules
from factpath.traversal.metapaths import MetapathOptions, PairMetapaths, find_metapaths

METAPATH_OPTIONS = MetapathOptions(steps=3, width=2000, paths=200, shapes=30)
MAX_RULES = 60
# Larger sets of examples are subsampled with an even stride.
MAX_EXAMPLES = 50
HEURISTIC_CANDIDATE_COUNT = 80
RULE_CANDIDATE_COUNT = 40
# The biased random walk weights the relations of the examples' paths up to this many times more than other relations.
WALK_BIAS = 30.0
HEURISTIC_WEIGHTS = {"same_type": 3, "like_roles_mean": 3, "links_to_kind": 0.5, "example_tail": 2, "tail_degree": 0.3}
# The reranker also gets the gap between each of these features and its maximum for the query.
GAP_TO_BEST_FEATURES = (
    "walk_2", "biased_walk_2", "biased_walk_3", "rule_walk", "rule_best", "rough",
    "tail_degree", "links_to_kind", "walk_from_kind", "like_roles_mean", "name", "name_then_walk",
)  # fmt: skip


class FewShotCandidates(NamedTuple):
    matches: RuleMatches
    features: pd.DataFrame  # one row for each row of `matches`


def induce_rules(graph: Graph, examples: IntArray) -> Rules:
    """Return the rules that `FewShotFeatureExtractor` induces from the (head, tail) `examples`, under relation 0."""
    heads, tails = _sample_examples(examples).T
    return _select_rules(find_metapaths(graph.adjacency, heads, tails, METAPATH_OPTIONS), len(heads))


def _sample_examples(examples: IntArray) -> IntArray:
    return examples[:: math.ceil(len(examples) / MAX_EXAMPLES)]


def _select_rules(pair_metapaths: PairMetapaths, example_count: int) -> Rules:
    """Return the `MAX_RULES` best metapaths between the example pairs as rules."""
    metapath_ids = pair_metapaths.compute_metapath_ids()
    # Confidence grows with the probability that a walk along the metapath ends at the tail, and decays with length.
    path_scores = np.sqrt(pair_metapaths.probabilities) * 0.6**pair_metapaths.lengths
    confidences = np.bincount(metapath_ids, path_scores) / (example_count + 0.2)
    top_ids = np.argsort(-confidences, kind="stable")[:MAX_RULES]
    _, first_rows = np.unique(metapath_ids, return_index=True)
    bodies = pair_metapaths.relations[first_rows[top_ids]].astype(np.int64)
    return Rules(np.zeros(len(top_ids), np.int64), bodies, confidences[top_ids].astype(np.float32), 1)


class FewShotFeatureExtractor:
    """Features of one new relation: rules from the paths between its examples, and similarity to their tails."""

    def __init__(self, neighborhoods: Neighborhoods, examples: IntArray, candidate_ids: IntArray) -> None:
        self.neighborhoods = neighborhoods
        self.candidate_ids = candidate_ids
        self.examples = _sample_examples(examples)
        graph = neighborhoods.graph
        heads, tails = self.examples.T
        pair_metapaths = find_metapaths(graph.adjacency, heads, tails, METAPATH_OPTIONS)
        rules = self.rules = _select_rules(pair_metapaths, len(heads))
        # Each relation's maximum rule confidence, at any step and at the last step. The last column is for padding.
        max_confidences = np.zeros((2, graph.directed_relation_count + 1))
        any_step_confidences, last_step_confidences = max_confidences
        last_relations = rules.bodies[np.arange(len(rules.bodies)), rules.lengths - 1]
        np.maximum.at(any_step_confidences, rules.bodies, rules.confidences[:, None])
        np.maximum.at(last_step_confidences, last_relations, rules.confidences)
        any_step_usage, last_step_usage = np.sqrt(max_confidences[:, :-1] / max(max_confidences.max(), 1e-7))
        self.biased_transitions = neighborhoods.build_transition_matrix(1 + WALK_BIAS * any_step_usage)
        is_tail = graph.relation_entity_counts[invert_relation(np.arange(graph.directed_relation_count))] > 0
        self.last_step_weights = (last_step_usage @ is_tail)[candidate_ids]
        self.relation_features = self._compute_relation_features(pair_metapaths)
        self.tail_features = self._compute_tail_features()

    def _compute_relation_features(self, pair_metapaths: PairMetapaths) -> dict[str, float]:
        """Describe the relation. These features are constant, but let the reranker's trees weight the others."""
        neighborhoods = self.neighborhoods
        heads, tails = self.examples.T
        path_scores = pair_metapaths.probabilities / 4.0**pair_metapaths.lengths
        proximity = np.bincount(pair_metapaths.pair_indices, path_scores, len(heads))
        return {
            "examples": np.log(len(heads)),
            "distinct_tails": np.log(len(np.unique(tails)) / len(tails)),
            "best_rule": np.sqrt(self.rules.confidences.max(initial=0)),
            "shortest_rule": self.rules.lengths.min(initial=METAPATH_OPTIONS.steps + 1),
            "example_head_degree": np.log1p(neighborhoods.degrees[heads]).mean(),
            "example_tail_degree": np.log1p(neighborhoods.degrees[tails]).mean(),
            "example_names": _compute_cosines(neighborhoods.name_vectors, heads, tails).mean(),
            "example_nearness": np.log(proximity + 1e-5).mean() / 5,
            "example_hubs": np.log1p(neighborhoods.type_neighbor_counts[neighborhoods.type_ids[heads], tails]).mean(),
            "example_kind_size": np.log(np.bincount(neighborhoods.type_ids)[neighborhoods.type_ids[tails]]).mean() / 3,
        }

    def _compute_tail_features(self) -> dict[str, FloatArray]:
        """Return the features that do not depend on the head, each of shape [candidates]."""
        neighborhoods = self.neighborhoods
        candidates = self.candidate_ids
        heads, tails = self.examples.T
        relation_similarities, neighbor_similarities = (
            (vectors @ vectors[tails].T).toarray()[candidates].T
            for vectors in (neighborhoods.relation_vectors, neighborhoods.neighbor_vectors)
        )
        degrees = np.log1p(neighborhoods.degrees[candidates])
        types = neighborhoods.primary_types[candidates]

        def compute_mean_walk_feature(start_distributions: sparse.csr_array) -> FloatArray:
            return _to_log_scale((start_distributions @ neighborhoods.transitions).mean(axis=0)[candidates])

        return {
            "example_tail": np.sqrt((tails[:, None] == candidates).mean(axis=0)),
            "same_type": np.sqrt(((neighborhoods.primary_types[tails, None] == types) & (types >= 0)).mean(axis=0)),
            "like_roles_best": relation_similarities.max(axis=0),
            "like_roles_mean": relation_similarities.mean(axis=0),
            "like_neighbours_best": np.sqrt(neighbor_similarities.max(axis=0)),
            "like_neighbours_mean": np.sqrt(neighbor_similarities.mean(axis=0)),
            "links_to_kind": np.log1p(
                neighborhoods.type_neighbor_counts[neighborhoods.type_ids[heads]][:, candidates].toarray()
            ).mean(axis=0),
            "walk_from_kind": compute_mean_walk_feature(neighborhoods.type_transitions[neighborhoods.type_ids[heads]]),
            "walk_from_heads": compute_mean_walk_feature(neighborhoods.transitions[heads] @ neighborhoods.transitions),
            "walk_from_tails": compute_mean_walk_feature(neighborhoods.transitions[tails]),
            "like_names": (neighborhoods.name_vectors[tails] @ neighborhoods.word_entity_matrix)[:, candidates]
            .toarray()
            .max(axis=0),
            "arrivals": np.log1p(self.last_step_weights),
            "tail_degree": degrees,
            "tail_degree_gap": np.abs(degrees - self.relation_features["example_tail_degree"]),
        }

    @cached_property
    def _candidate_transitions(self) -> dict[str, sparse.csr_array]:
        """The transition matrices of the two random walks, restricted to the candidates' columns."""
        matrices = {"walk": self.neighborhoods.transitions, "biased_walk": self.biased_transitions}
        if len(self.candidate_ids) == len(self.neighborhoods.degrees):
            return matrices
        return {name: matrix[:, self.candidate_ids] for name, matrix in matrices.items()}

    def _compute_walk_features(self, heads: IntArray) -> dict[str, FloatArray]:
        """Return the probabilities [heads, candidates] of walks of 1 to 3 steps, and of walks via similar names."""
        neighborhoods = self.neighborhoods
        probabilities = {}
        for name, transitions in (("walk", neighborhoods.transitions), ("biased_walk", self.biased_transitions)):
            first_step = transitions[heads]
            last_step = self._candidate_transitions[name]
            probabilities[f"{name}_1"] = last_step[heads].toarray()
            probabilities[f"{name}_2"] = (first_step @ last_step).toarray()
            probabilities[f"{name}_3"] = (first_step @ transitions @ last_step).toarray()
        last_step = self._candidate_transitions["walk"]
        name_similarities = (neighborhoods.name_vectors[heads] @ neighborhoods.word_entity_matrix).power(3)
        neighbor_names = neighborhoods.transitions[heads] @ neighborhoods.name_vectors
        neighbor_name_similarities = neighbor_names @ neighborhoods.word_entity_matrix
        return probabilities | {
            "name": name_similarities[:, self.candidate_ids].toarray(),
            "name_then_walk": (name_similarities @ last_step).toarray(),
            "name_then_walk_2": (name_similarities @ neighborhoods.transitions @ last_step).toarray(),
            "walk_then_name": neighbor_name_similarities[:, self.candidate_ids].power(2).toarray(),
        }

    def extract_features(
        self, heads: IntArray, *, min_candidates: int = 0, required_tails: IntArray | None = None
    ) -> tuple[FewShotCandidates, FloatArray]:
        """Return each head's retrieved candidates with their features, and heuristic scores [heads, all candidates].

        Each head retrieves at least `min_candidates` tails, and all of `required_tails`.
        """
        walk_features = self._compute_walk_features(heads)
        heuristic_scores = self._compute_heuristic_scores(walk_features)
        top_count = min(max(HEURISTIC_CANDIDATE_COUNT, min_candidates), len(self.candidate_ids))
        top_tails = self.candidate_ids[np.argpartition(-heuristic_scores, top_count - 1, axis=1)[:, :top_count]]
        tail_lists = top_tails if required_tails is None else [np.union1d(tails, required_tails) for tails in top_tails]
        matches = match_rules(
            self.neighborhoods.graph.adjacency,
            self.rules,
            heads,
            np.zeros(len(heads), np.int64),
            offsets=compute_offsets(np.array([len(tails) for tails in tail_lists])),
            tails=np.concatenate(tail_lists),
            proposal_counts=np.full(len(heads), RULE_CANDIDATE_COUNT, np.int64),
            include_known=True,
        )
        matches = matches.take(np.flatnonzero(np.isin(matches.tails, self.candidate_ids)))
        query_indices = matches.query_indices
        candidate_indices = np.searchsorted(self.candidate_ids, matches.tails)

        columns = {
            name: _to_log_scale(values[query_indices, candidate_indices]) for name, values in walk_features.items()
        }
        for name, values in zip(RULE_STATISTICS, matches.rule_statistics.T, strict=True):
            columns[name] = np.log1p(values / 0.01) / 3
        columns["rule_best"] = np.sqrt(matches.scores)
        columns["rough"] = heuristic_scores[query_indices, candidate_indices] / 5
        columns |= {name: values[candidate_indices] for name, values in self.tail_features.items()}
        columns |= compute_gap_features(columns, GAP_TO_BEST_FEATURES, query_indices)
        features = pd.DataFrame(columns | self._compute_pair_features(heads, matches) | self.relation_features)
        return FewShotCandidates(matches, features.astype(np.float32)), heuristic_scores

    def _compute_heuristic_scores(self, walk_features: dict[str, FloatArray]) -> FloatArray:
        """Combine each candidate's proximity to the head with its similarity to the examples' tails."""
        proximity = walk_features["biased_walk_1"] + walk_features["biased_walk_2"] + walk_features["biased_walk_3"]
        proximity += (walk_features["name"] + walk_features["name_then_walk"] / 5) / 10 + 1e-4
        similarity = sum(weight * self.tail_features[name] for name, weight in HEURISTIC_WEIGHTS.items())
        return np.log(proximity) + np.asarray(similarity, np.float32)

    def _compute_pair_features(self, heads: IntArray, matches: RuleMatches) -> dict[str, FloatArray]:
        neighborhoods = self.neighborhoods
        tails = matches.tails
        pair_heads = heads[matches.query_indices]
        example_heads, example_tails = self.examples.T
        type_agreement = np.mean(
            neighborhoods.primary_types[example_heads] == neighborhoods.primary_types[example_tails]
        )

        def compute_example_head_similarity(vectors: sparse.csr_array) -> FloatArray:
            """Return the similarity of the head to the head of an example with the same tail, or 0 if there is none."""
            similarities = (vectors[heads] @ vectors[example_heads].T).toarray()[matches.query_indices]
            return (similarities * (tails[:, None] == example_tails)).max(axis=1)

        return {
            "head_degree": np.log1p(neighborhoods.degrees[pair_heads]),
            "links_to_own_kind": np.log1p(
                neighborhoods.type_neighbor_counts[neighborhoods.type_ids[pair_heads], tails]
            ),
            "same_kind_of_head": (
                neighborhoods.type_ids[pair_heads, None] == neighborhoods.type_ids[example_heads]
            ).mean(axis=1),
            "named_like_head_with_tail": compute_example_head_similarity(neighborhoods.name_vectors),
            "same_entity": (pair_heads == tails).astype(np.float32),
            "example_head": np.isin(tails, example_heads).astype(np.float32),
            "like_head_with_tail": np.sqrt(compute_example_head_similarity(neighborhoods.neighbor_vectors)),
            "types_agree": (neighborhoods.primary_types[pair_heads] == neighborhoods.primary_types[tails])
            * (2 * type_agreement - 1),
            "roles_of_head": _compute_cosines(neighborhoods.relation_vectors, pair_heads, tails)
            - _compute_cosines(neighborhoods.relation_vectors, *self.examples.T).mean(),
        }


def _compute_cosines(vectors: sparse.csr_array, first_ids: IntArray, second_ids: IntArray) -> FloatArray:
    return vectors[first_ids].multiply(vectors[second_ids]).sum(axis=1)


def _to_log_scale(probabilities: FloatArray) -> FloatArray:
    """Compress `probabilities`, which span orders of magnitude. Values below 1e-5 map to almost 0."""
    return np.log1p(probabilities / 1e-5) / 5
