"""Facts implied by their mirror, or by a copy under another relation.

Factpath's own splits keep such facts together, so no validation fact is implied and the reranker cannot learn that
they are probable. Their probability comes instead from the fraction of facts that have the redundant counterpart,
and is lowered where the rest of the graph speaks against the known fact (`mirror_evidence`).
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import FloatArray, IntArray, concatenate_ranges, hash_rows, pack_pairs
from factpath.graph.adjacency import Adjacency, edges_to_facts, to_forward_edges
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.relation_properties import find_redundant_relations
from factpath.graph.splits import Splits

if TYPE_CHECKING:  # `calibration` imports the feature providers, which import this module
    from factpath.completion.calibration import Calibration

# A relation pair with a lower confidence still raises a candidate's probability, but adds no candidates.
MIN_CANDIDATE_CONFIDENCE = 0.1
MAX_CANDIDATES = 1000
# The assumed fraction of errors among all facts, and its upper bound among the facts that lack their counterpart.
ERROR_RATE = 0.02
MAX_UNPAIRED_ERROR_RATE = 0.5


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """For known facts that lack a mirror or copy, the log likelihood ratio of a true fact to an error."""

    facts: IntArray = field(default_factory=lambda: np.zeros((0, 3), np.int64))  # [n, 3] distinct
    log_ratios: FloatArray = field(default_factory=lambda: np.zeros(0))  # [n]

    @classmethod
    def from_table(cls, table: pd.DataFrame | None) -> Self:
        """Invert `to_table`. A model of format 1 has no table."""
        return cls() if table is None else cls(table[FACT_COLUMNS].to_numpy(np.int64), table["log_ratio"].to_numpy())

    def to_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.facts, columns=FACT_COLUMNS).assign(log_ratio=self.log_ratios)

    def find_rows(self, edges: IntArray) -> IntArray:
        """Return the row of each edge's fact in `facts`, or -1."""
        return self._fact_index.get_indexer(hash_rows(*edges_to_facts(edges).T))

    def get_log_ratios(self, edges: IntArray) -> FloatArray:
        """Return the log ratio of each edge's fact, or 0 if there is no evidence."""
        rows = self.find_rows(edges)
        log_ratios = np.zeros(len(edges))
        log_ratios[rows >= 0] = self.log_ratios[rows[rows >= 0]]
        return log_ratios

    @cached_property
    def _fact_index(self) -> pd.Index:
        index = pd.Index(hash_rows(*self.facts.T))
        _ = index.is_unique  # builds the hash table, which is not thread-safe, before the index is shared
        return index


@dataclass(frozen=True, eq=False)
class RedundantRelations:
    table: pd.DataFrame  # from `find_redundant_relations`
    evidence: PairEvidence = field(default_factory=PairEvidence)

    @classmethod
    def from_splits(cls, splits: Splits) -> Self:
        table = find_redundant_relations(splits.training_graph)
        return cls(table if splits.groups_redundant_facts else table[:0])

    @property
    def relation_pairs(self) -> IntArray:
        """[n, 2]: each relation, and a relation that is redundant with it."""
        return self.table[["relation", "twin"]].to_numpy()

    def generate_candidates(self, adjacency: Adjacency, heads: IntArray, relations: IntArray) -> IntArray:
        """Return the unknown tails that a redundant relation implies, as `pack_pairs(query_indices, tails)`."""
        query_indices, redundant_relations, confidences = self._find_redundant_relations(relations)
        starts, sizes = adjacency.locate_answers(heads[query_indices], redundant_relations)
        sizes = np.minimum(sizes, MAX_CANDIDATES) * (confidences >= MIN_CANDIDATE_CONFIDENCE)
        query_indices, tails = np.repeat(query_indices, sizes), adjacency.tails[concatenate_ranges(starts, sizes)]
        known = adjacency.contains_edges(np.column_stack([heads[query_indices], relations[query_indices], tails]))
        return np.unique(pack_pairs(query_indices, tails)[~known])

    def find_implying_edges(self, adjacency: Adjacency, edges: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the row in `edges`, the relation and the confidence of each known edge that implies one of them."""
        rows, redundant_relations, confidences = self._find_redundant_relations(edges[:, 1])
        is_present = adjacency.contains_edges(np.column_stack([edges[rows, 0], redundant_relations, edges[rows, 2]]))
        return rows[is_present], redundant_relations[is_present], confidences[is_present]

    def adjust_log_odds(
        self, adjacency: Adjacency, edges: IntArray, log_odds: FloatArray, *, calibration: Calibration
    ) -> FloatArray:
        """Return the reranker's `log_odds` of `edges`, adjusted where a known edge implies one.

        If a fraction w of the unpaired facts are errors, a likelihood ratio L divides the probability that the known
        edge is true, and so the implied edge's, by w / L + 1 - w. That applies to the reranker's probability too, since
        its features include the known edge. Evidence never raises a probability.
        """
        rows, relations, confidences = self.find_implying_edges(adjacency, edges)
        if not len(rows):
            return log_odds
        log_ratios = self.evidence.get_log_ratios(np.column_stack([edges[rows, 0], relations, edges[rows, 2]]))
        error_rates = np.minimum(ERROR_RATE / (1 - confidences), MAX_UNPAIRED_ERROR_RATE)
        log_factors = np.minimum(-np.logaddexp(np.log(error_rates) - log_ratios, np.log1p(-error_rates)), 0)
        prior_log_odds = np.maximum(log_odds[rows], calibration.compute_implied_log_odds(confidences))
        with np.errstate(divide="ignore"):  # a factor of 1 gives log(0), which leaves `prior_log_odds` unchanged
            implied_log_odds = log_factors - np.logaddexp(-prior_log_odds, np.log(-np.expm1(log_factors)))
        adjusted_log_odds = log_odds.copy()
        adjusted_log_odds[rows] = -np.inf
        np.maximum.at(adjusted_log_odds, rows, implied_log_odds)
        return adjusted_log_odds

    def find_unpaired_facts(self, graph: Graph) -> IntArray:
        """Return the facts that lack a mirror or copy of at least `MIN_CANDIDATE_CONFIDENCE`, most confident first."""
        relations, redundant_relations, confidences = self._columns
        # The table has each relation pair in both directions, so the forward redundant relations cover all facts.
        pair_rows = np.flatnonzero((confidences >= MIN_CANDIDATE_CONFIDENCE) & (redundant_relations % 2 == 0))
        pair_rows = pair_rows[np.argsort(-confidences[pair_rows], kind="stable")]
        facts = graph.facts[np.isin(2 * graph.facts[:, 1], redundant_relations[pair_rows])]
        facts = facts[np.argsort(facts[:, 1], kind="stable")]
        starts = np.searchsorted(2 * facts[:, 1], redundant_relations[pair_rows])
        counts = np.searchsorted(2 * facts[:, 1], redundant_relations[pair_rows], side="right") - starts
        fact_rows = concatenate_ranges(starts, counts)
        implied_edges = to_forward_edges(facts[fact_rows])
        implied_edges[:, 1] = np.repeat(relations[pair_rows], counts)
        return facts[pd.unique(fact_rows[~graph.adjacency.contains_edges(implied_edges)])]

    @cached_property
    def _columns(self) -> tuple[IntArray, IntArray, FloatArray]:
        relations, redundant_relations, supports, confidences = (
            self.table[name].to_numpy() for name in ("relation", "twin", "shared", "share")
        )
        return (
            relations,
            redundant_relations,
            confidences * supports / (supports + 1),
        )  # shrunk, so that a small support is not certainty

    def _find_redundant_relations(self, relations: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
        table_relations, redundant_relations, confidences = self._columns
        starts = np.searchsorted(table_relations, relations)
        counts = np.searchsorted(table_relations, relations, side="right") - starts
        rows = concatenate_ranges(starts, counts)
        return np.repeat(np.arange(len(relations)), counts), redundant_relations[rows], confidences[rows]
