"""The interface between the feature extractor and each source of candidates and features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveInt

from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_group_offsets, pack_pairs
from factpath.core.options import Options
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph
from factpath.graph.splits import Splits
from factpath.ranking.reranker import FeatureWeights
from factpath.rules.matches import RuleMatches
from factpath.training.loop import TrainingContext

# The content of a `.safetensors`, `.parquet` or `.txt` file of the model directory.
type Artifact = dict[str, torch.Tensor] | pd.DataFrame | str


class CandidateOptions(Options):
    embedding: PositiveInt
    rules: PositiveInt
    described: PositiveInt


class TailScores(NamedTuple):
    """An embedding model's scores for a batch of queries."""

    scores: FloatArray  # [queries, trained entities]
    log_normalizers: FloatArray  # [queries, 2] without the known answers, and with them


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """Queries (head, relation, ?), sorted by relation."""

    heads: IntArray  # [queries]
    relations: IntArray  # [queries] directed
    is_inductive: BoolArray  # [queries] whether the head is treated as unseen in training
    is_reversed: BoolArray  # [queries] whether the features are those of each candidate's inverse edge
    candidate_options: CandidateOptions
    candidate_multipliers: FloatArray  # [queries] factors on the counts in `candidate_options`
    precomputed_scores: Mapping[str, FloatArray]  # by provider name: `TailScores.scores` that the caller already has
    # By provider name. Filled during candidate generation, so that the features need no second matrix product.
    tail_scores: dict[str, TailScores] = field(default_factory=dict)

    def pack_unknown_candidates(self, graph: Graph, query_indices: IntArray, tails: IntArray) -> IntArray:
        """Return `pack_pairs(query_indices, tails)` without the answers that `graph` already contains."""
        edges = np.column_stack([self.heads[query_indices], self.relations[query_indices], tails])
        return pack_pairs(query_indices, tails)[~graph.adjacency.contains_edges(edges)]


class EdgeColumns(NamedTuple):
    heads: IntArray
    relations: IntArray
    tails: IntArray


@dataclass(frozen=True, eq=False)
class CandidateSet:
    """One row per query and candidate tail, grouped by query. No row depends on another query."""

    queries: QueryBatch
    query_indices: IntArray  # [rows]
    tails: IntArray  # [rows]
    retrieval_matches: RuleMatches | None  # the rules' sampled paths from the head, unless retrieval was skipped
    is_retrieved: BoolArray  # [rows] false for a candidate that is present only because the caller required it
    # [rows] each. During extraction it holds the features of the preceding providers.
    # A DataFrame would take a tenth of the time of a single query.
    columns: dict[str, FloatArray] = field(default_factory=dict)
    # By provider name: what a provider computed that a later one reads, other than features.
    intermediate_results: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def features(self) -> pd.DataFrame:
        return pd.DataFrame(np.array(list(self.columns.values())).T, columns=list(self.columns), copy=False)

    @cached_property
    def offsets(self) -> IntArray:
        return compute_group_offsets(self.query_indices, len(self.queries.heads))

    @cached_property
    def edges(self) -> IntArray:
        """[rows, 3] from the query's head to the candidate."""
        queries = self.queries
        return np.column_stack([queries.heads[self.query_indices], queries.relations[self.query_indices], self.tails])

    @cached_property
    def is_reversed(self) -> BoolArray:
        return self.queries.is_reversed[self.query_indices]

    @cached_property
    def edge_columns(self) -> EdgeColumns:
        """The edges that the features describe: the same for a fact from either end, and grouped by relation."""
        heads = self.queries.heads[self.query_indices]
        relations = self.queries.relations[self.query_indices]
        return EdgeColumns(
            heads=np.where(self.is_reversed, self.tails, heads),
            relations=np.where(self.is_reversed, invert_relation(relations), relations),
            tails=np.where(self.is_reversed, heads, self.tails),
        )

    def orient_sides[Values: (IntArray, FloatArray)](self, values: Values) -> Values:
        """Reorder `values` [rows, 2, n] from the query's head and tail to those of `edge_columns`."""
        return np.where(self.is_reversed[:, None, None], values[:, ::-1], values)


class CrossFittingRound(NamedTuple):
    name: str  # unique in a run, for the names of checkpoints
    graph: Graph  # the training and validation facts, without `holdout_facts`
    holdout_facts: IntArray
    splits: Splits
    context: TrainingContext  # with the round's seed


@dataclass(eq=False)
class FeatureProvider:
    """A source of features, and optionally of candidates, on one graph.

    A subclass is a dataclass whose further fields are its trained state. It derives what depends on the graph in
    `__post_init__`, which `bind_graph` runs again. Several threads call one provider concurrently.
    """

    # Names the dataset `NAME_provider` and the namespace of the nodes that produce it.
    name: ClassVar[str]
    # If false, the provider has no node and no artifacts, and is constructed from the graph alone.
    is_trained: ClassVar[bool] = True
    # Whether the reranker for entities unseen in training uses the provider.
    supports_inductive: ClassVar[bool] = False
    # The provider's top-level keys in `conf/base/parameters*.yml`, with the classes that validate them.
    option_groups: ClassVar[dict[str, type[Options]]] = {}
    # By feature name, for the linear score of each reranker. The default weight is 0.
    initial_weights: ClassVar[FeatureWeights] = {}
    inductive_initial_weights: ClassVar[FeatureWeights] = {}

    graph: Graph

    def bind_graph(self, graph: Graph) -> Self:
        """Return the same trained state on `graph`, which keeps the training ids and may append new ones."""
        return replace(self, graph=graph)

    def generate_candidates(self, queries: QueryBatch) -> IntArray:
        """Return `pack_pairs(query_indices, tails)` of the proposed tails, none of which is a known answer."""
        return np.zeros(0, np.int64)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        """Return finite [rows] arrays by feature name. Every call returns the same names in the same order.

        A value must be a function of the row's `edge_columns`, and not of the query or of its other candidates.
        """
        raise NotImplementedError

    def retrain(self, cross_fitting_round: CrossFittingRound) -> Self:
        """Return the provider for a cross-fitting round. One that memorizes individual facts must train again."""
        return self.bind_graph(cross_fitting_round.graph)

    def export_artifacts(self) -> dict[str, Artifact]:
        """Return the trained state by file name."""
        return {}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        """Restore the provider from all files of a model, or return None if the model was trained without it."""
        return cls(graph)


def load_weights[Module: torch.nn.Module](model: Module, weights: dict[str, torch.Tensor]) -> Module:
    model.load_state_dict(weights)
    return model.eval()
