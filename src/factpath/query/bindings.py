"""Partial solutions with their proofs, and the probability that several proofs give one row.

This is the top-k proofs provenance of Scallop (Huang et al., 2021). It departs from it in not counting models:
only proofs that share no uncertain fact are combined, which bounds the probability from below.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_run_offsets, compute_segment_ranks, pack_pairs

UNBOUND = -1
NO_KEY = -1
# `key` identifies an uncertain fact, at its first use in a proof. An edge of -1 is padding.
PROOF_DTYPE = np.dtype([("edge", np.int64, 3), ("key", np.int64), ("probability", float), ("is_negated", bool)])
_PADDING = np.array(([-1, -1, -1], NO_KEY, 1.0, False), PROOF_DTYPE)


class Bindings(NamedTuple):
    """Each row is one assignment of the variables."""

    values: dict[str, IntArray]  # entity ids, higher codes for other terms, or UNBOUND
    proofs: np.ndarray  # [rows, facts] of PROOF_DTYPE
    probabilities: FloatArray  # that all its facts are true
    negation_factors: FloatArray  # the probability that no negated pattern holds
    is_known: BoolArray  # whether the graph has all its facts

    @classmethod
    def create_known(cls, values: dict[str, IntArray], row_count: int) -> Self:
        proofs = np.zeros((row_count, 0), PROOF_DTYPE)
        return cls(values, proofs, np.ones(row_count), np.ones(row_count), np.ones(row_count, bool))

    @property
    def row_count(self) -> int:
        return len(self.probabilities)

    def take(self, rows: IntArray | BoolArray) -> Self:
        values = {variable: codes[rows] for variable, codes in self.values.items()}
        return type(self)(
            values, self.proofs[rows], self.probabilities[rows], self.negation_factors[rows], self.is_known[rows]
        )

    def project(self, variables: Iterable[str]) -> Self:
        unbound = np.full(self.row_count, UNBOUND)
        return self._replace(values={variable: self.values.get(variable, unbound) for variable in variables})

    def bind(self, values: dict[str, IntArray]) -> Self:
        return self._replace(values=self.values | values)

    def add_facts(self, edges: IntArray, probabilities: FloatArray, *, keys: IntArray, is_known: bool) -> Self:
        """Add one fact to each proof. A fact that the proof already uses does not lower its probability again."""
        is_new = (probabilities < 1) & (self.proofs["key"] != keys[:, None]).all(axis=1)
        facts = np.zeros(self.row_count, PROOF_DTYPE)
        facts["edge"] = edges
        facts["key"] = np.where(is_new, keys, NO_KEY)
        facts["probability"] = probabilities
        return self._replace(
            proofs=np.column_stack([self.proofs, facts]),
            probabilities=self.probabilities * np.where(is_new, probabilities, 1),
            is_known=self.is_known & is_known,
        )

    def add_negations(self, rows: IntArray, proofs: np.ndarray, probabilities: FloatArray) -> Self:
        """Record the best `proofs` of a negated pattern for `rows`, and the `probabilities` that it holds."""
        negated_facts = np.full((self.row_count, proofs.shape[1]), _PADDING)
        negated_facts[rows] = proofs
        negated_facts["key"] = NO_KEY
        negated_facts["is_negated"] = True
        factors = self.negation_factors.copy()
        factors[rows] *= 1 - probabilities
        return self._replace(proofs=np.column_stack([self.proofs, negated_facts]), negation_factors=factors)

    def compute_group_ids(self, variables: Iterable[str]) -> IntArray:
        """Number the distinct assignments of `variables` in the order of their first rows."""
        group_ids = np.zeros(self.row_count, np.int64)
        for variable in variables:
            group_ids = pd.factorize(pack_pairs(group_ids, self.values[variable] - UNBOUND))[0]
        return group_ids

    def sort(self) -> Self:
        """Put the known rows first, and order them and the others by descending probability."""
        return self.take(np.lexsort((-self.probabilities * self.negation_factors, ~self.is_known)))

    def prune(self, *, max_proofs: int) -> Self:
        """Keep each assignment's `max_proofs` best distinct proofs, or one if it is certain, and sort."""
        bindings = self.sort()
        group_ids = bindings.compute_group_ids(bindings.values)
        proof_ids = group_ids
        for keys in np.sort(bindings.proofs["key"], axis=1).T:
            proof_ids = pd.factorize(pack_pairs(proof_ids, pd.factorize(keys)[0]))[0]
        rows = find_first_rows(proof_ids)
        rows = rows[np.argsort(group_ids[rows], kind="stable")]
        is_certain = bindings.probabilities[find_first_rows(group_ids)] == 1
        limits = np.where(is_certain, 1, max_proofs)[group_ids[rows]]
        return bindings.take(np.sort(rows[compute_segment_ranks(group_ids[rows]) < limits]))


def find_first_rows(group_ids: IntArray) -> IntArray:
    """Return the first row of each group, for groups that are numbered in the order of their first rows."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(group_ids), prepend=-1))


def concatenate_bindings(tables: list[Bindings]) -> Bindings:
    """Concatenate `tables`, which have the same variables."""
    width = max(table.proofs.shape[1] for table in tables)
    paddings = [np.full((table.row_count, width - table.proofs.shape[1]), _PADDING) for table in tables]
    return Bindings(
        {variable: np.concatenate([table.values[variable] for table in tables]) for variable in tables[0].values},
        np.concatenate([np.hstack([table.proofs, padding]) for table, padding in zip(tables, paddings, strict=True)]),
        np.concatenate([table.probabilities for table in tables]),
        np.concatenate([table.negation_factors for table in tables]),
        np.concatenate([table.is_known for table in tables]),
    )


def combine_proofs(bindings: Bindings, *, rank_discount: float) -> Bindings:
    """Return one row for each assignment, with its best proof and the probability that any proof holds. It is sorted.

    A proof counts if it shares no uncertain fact with a better one. The predictor's errors on similar facts are
    correlated, so the i-th such proof counts with the weight `i ** -rank_discount`. Their noisy-or is the result.
    """
    bindings = bindings.sort()
    group_ids = bindings.compute_group_ids(bindings.values)
    keys = bindings.proofs["key"]
    key_rows = np.nonzero(keys != NO_KEY)[0]
    is_repeated = pd.Index(pack_pairs(group_ids[key_rows], pd.factorize(keys[keys != NO_KEY])[0])).duplicated()
    rows = np.flatnonzero(np.bincount(key_rows[is_repeated], minlength=bindings.row_count) == 0)
    rows = rows[np.argsort(group_ids[rows], kind="stable")]
    probabilities = bindings.probabilities[rows] * (1.0 + compute_segment_ranks(group_ids[rows])) ** -rank_discount
    # The first proof whose facts are true decides, through its negation factor.
    log_complements = np.log1p(-np.minimum(probabilities, 1 - 1e-12))
    log_failures = np.cumsum(log_complements) - log_complements
    log_failures -= log_failures[compute_run_offsets(group_ids[rows])[:-1]][group_ids[rows]]
    totals = np.bincount(group_ids[rows], probabilities * bindings.negation_factors[rows] * np.exp(log_failures))
    combined = bindings.take(find_first_rows(group_ids))
    return combined._replace(probabilities=np.minimum(totals, 1.0), negation_factors=np.ones(len(totals))).sort()
