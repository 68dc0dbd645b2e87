"""Features that compare a candidate with the best candidate of its query."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import DTypeLike

from factpath.core.arrays import BoolArray, FloatArray, IntArray, compute_run_offsets


def compute_gap_to_best(
    values: FloatArray, query_indices: IntArray, *, is_retrieved: BoolArray | None = None
) -> FloatArray:
    """Subtract each query's maximum from `values` [..., rows], whose rows are grouped by `query_indices`.

    Only rows with `is_retrieved` count toward the maximum. A query without such a row gets gaps of 0.
    """
    offsets = compute_run_offsets(query_indices)
    eligible = values if is_retrieved is None else np.where(is_retrieved, values, -np.inf)
    maxima = np.maximum.reduceat(eligible, offsets[:-1], axis=-1).repeat(np.diff(offsets), axis=-1)
    return values - np.where(np.isfinite(maxima), maxima, values)


def compute_gap_features(
    features: Mapping[str, FloatArray],
    names: Iterable[str],
    query_indices: IntArray,
    *,
    is_retrieved: BoolArray | None = None,
    dtype: DTypeLike | None = None,
) -> dict[str, FloatArray]:
    """Return `compute_gap_to_best` as `NAME_behind`, for each of `names` that `features` has."""
    present_names = [name for name in names if name in features]
    if not present_names:
        return {}
    values = np.array([features[name] for name in present_names], dtype)
    gaps = compute_gap_to_best(values, query_indices, is_retrieved=is_retrieved)
    return {f"{name}_behind": column for name, column in zip(present_names, gaps, strict=True)}


def compute_log_softmax(scores: FloatArray, query_indices: IntArray, *, is_retrieved: BoolArray) -> FloatArray:
    """Return each row's log softmax, normalized over the rows of its query that have `is_retrieved`."""
    gaps = compute_gap_to_best(scores, query_indices, is_retrieved=is_retrieved)
    normalizers = np.bincount(query_indices, np.exp(np.minimum(gaps, 0)) * is_retrieved)
    return gaps - np.log(np.maximum(normalizers, 1))[query_indices]
