"""Candidates and features from path rules, and features from rules with a constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch

from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    CrossFittingRound,
    FeatureProvider,
    QueryBatch,
)
from factpath.completion.redundancy import RedundantRelations
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_group_offsets,
    pack_pairs,
    unpack_pairs,
)
from factpath.graph.graph import Graph
from factpath.graph.splits import Splits
from factpath.rules.matches import RULE_STATISTICS, match_rules
from factpath.rules.mining import RuleOptions, mine_rules
from factpath.rules.pair_matches import HEAD_SIDE, TAIL_SIDE, PairRules, match_pairs
from factpath.rules.path_rules import Rules
from factpath.rules.peer_rules import PEER_STATISTICS, PeerIndex, compute_peer_statistics
from factpath.rules.walk_graph import WalkGraph

# Sums that span orders of magnitude become `log1p(value / scale)`, so values below the scale are negligible.
_LOG_SCALES = {"rule_noisy_or": 0.01, "rule_count": 1, "rule_paths": 0.01, "rule_walk": 1e-5}
CONSTANT_RULE_LOG_SCALE = 0.003
_STORED_RULE_FIELDS = ("relations", "bodies", "confidences")


class MatchingRules(NamedTuple):
    """The most confident rules that lead from the head to the tail of each of `CandidateSet.edge_columns`."""

    rules: Rules
    rule_ids: IntArray  # [rows, ranks] padded with -1


@dataclass(eq=False)
class RuleProvider(FeatureProvider):
    name = "rules"
    supports_inductive = True
    option_groups: ClassVar = {"rules": RuleOptions}
    initial_weights: ClassVar = {"rule_1": 1.5, "backward_rule_1": 1.0}
    inductive_initial_weights: ClassVar = {"rule_1": 2.5, "backward_rule_1": 1.5}

    rules: Rules
    options: RuleOptions | None = None  # None in a loaded model, which is never retrained

    def __post_init__(self) -> None:
        # The appended 0 is the value for the padding id -1.
        self._confidences = np.append(self.rules.confidences, 0).astype(np.float32)
        self._lengths = np.append(self.rules.lengths, 0).astype(np.float32)

    @classmethod
    def from_mining(cls, graph: Graph, splits: Splits, *, options: RuleOptions, seed: int) -> Self:
        redundant_pairs = RedundantRelations.from_splits(splits).relation_pairs
        return cls(graph, mine_rules(graph, splits.target_relations, redundant_pairs, options, seed), options)

    def match_candidates(
        self, queries: QueryBatch, proposals: IntArray, *, required_candidates: IntArray | None
    ) -> CandidateSet:
        """Return a row for each of `proposals`, of `required_candidates` and of the rules' own best tails.

        This replaces `generate_candidates`, because the traversal that proposes tails also ranks by the rules alone.
        """
        keys = proposals if required_candidates is None else np.union1d(proposals, required_candidates)
        query_indices, tails = unpack_pairs(keys)
        matches = match_rules(
            self.graph.adjacency,
            self.rules,
            queries.heads,
            queries.relations,
            offsets=compute_group_offsets(query_indices, len(queries.heads)),
            tails=tails,
            proposal_counts=(queries.candidate_options.rules * queries.candidate_multipliers).astype(int),
            include_known=False,
        )
        is_retrieved = np.ones(len(matches.tails), bool)
        if required_candidates is not None:
            is_retrieved = (matches.is_proposed > 0) | np.isin(
                pack_pairs(matches.query_indices, matches.tails), proposals
            )
        return CandidateSet(queries, matches.query_indices, matches.tails, matches, is_retrieved)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        queries = candidates.queries
        matches = match_pairs(
            self._walk_graph,
            self._pair_rules,
            queries.heads,
            queries.relations,
            offsets=candidates.offsets,
            tails=candidates.tails,
        )
        statistics = candidates.orient_sides(matches.statistics)
        rule_ids = candidates.orient_sides(matches.rule_ids)
        candidates.intermediate_results[self.name] = MatchingRules(self.rules, rule_ids[:, HEAD_SIDE])
        backward_features = self.encode_matches(statistics[:, TAIL_SIDE], rule_ids[:, TAIL_SIDE])
        return self.encode_matches(statistics[:, HEAD_SIDE], rule_ids[:, HEAD_SIDE]) | {
            f"backward_{name}": values for name, values in backward_features.items()
        }

    def encode_matches(self, statistics: FloatArray, rule_ids: IntArray) -> dict[str, FloatArray]:
        """Return the features of `statistics` [rows, RULE_STATISTICS] and of the best `rule_ids` [rows, ranks]."""
        confidences = self._confidences[rule_ids]
        features = {f"rule_{rank}": np.sqrt(column) for rank, column in enumerate(confidences.T, start=1)}
        features["rule_steps"] = self._lengths[rule_ids[:, 0]]
        for name, values in zip(RULE_STATISTICS, statistics.T, strict=True):
            features[name] = np.log1p(values / _LOG_SCALES[name]) if name in _LOG_SCALES else np.sqrt(values)
        return features

    @cached_property
    def _walk_graph(self) -> WalkGraph:
        return WalkGraph.from_adjacency(self.graph.adjacency)

    @cached_property
    def _pair_rules(self) -> PairRules:
        return PairRules.from_rules(self.rules)

    def retrain(self, cross_fitting_round: CrossFittingRound) -> Self:
        assert self.options is not None
        return self.from_mining(
            cross_fitting_round.graph,
            cross_fitting_round.splits,
            options=self.options,
            seed=cross_fitting_round.context.seed,
        )

    def export_artifacts(self) -> dict[str, Artifact]:
        tensors = {name: torch.as_tensor(getattr(self.rules, name)).contiguous() for name in _STORED_RULE_FIELDS}
        return {"rules.safetensors": tensors}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self:
        arrays = {name: tensor.numpy() for name, tensor in artifacts["rules.safetensors"].items()}
        # Format 1 records the number of trained relations only in the shapes of the models' weights.
        relation_count = len(artifacts["complex.safetensors"]["relations"])
        return cls(graph, Rules(**arrays, relation_count=relation_count))


@dataclass(eq=False)
class ConstantRuleProvider(FeatureProvider):
    name = "constant_rules"
    is_trained = False
    supports_inductive = True
    inductive_initial_weights: ClassVar = {"head_peers_best": 0.3, "tail_peers_best": 0.1}

    @cached_property
    def _peer_index(self) -> PeerIndex:
        return PeerIndex.from_adjacency(self.graph.adjacency)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        queries = candidates.queries
        statistics = compute_peer_statistics(
            self._peer_index, queries.heads, queries.relations, offsets=candidates.offsets, tails=candidates.tails
        )
        values = np.log1p(candidates.orient_sides(statistics) / CONSTANT_RULE_LOG_SCALE)
        return {
            f"{side}_peers_{name}": values[:, side_index, column]
            for side_index, side in enumerate(("head", "tail"))
            for column, name in enumerate(PEER_STATISTICS)
        }
