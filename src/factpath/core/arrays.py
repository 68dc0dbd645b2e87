"""Array types, and index arithmetic for ragged arrays: one flat array divided into segments by `offsets`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.integer[Any]]
FloatArray = NDArray[np.floating[Any]]
BoolArray = NDArray[np.bool_]
HashArray = NDArray[np.uint64]


def compute_offsets(sizes: IntArray) -> IntArray:
    """Return the start index of each segment, followed by the end index of the last one."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def compute_group_offsets(group_ids: IntArray, group_count: int = 0) -> IntArray:
    """Return the offsets of at least `group_count` groups, for rows that are sorted by `group_ids`."""
    return compute_offsets(np.bincount(group_ids, minlength=group_count))


def compute_segment_ids(offsets: IntArray) -> IntArray:
    """Return the index of the segment that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def concatenate_ranges(starts: IntArray, sizes: IntArray) -> IntArray:
    """Return the indices `start, ..., start + size - 1` of each range, concatenated."""
    offsets = compute_offsets(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def compute_run_offsets(keys: NDArray[Any]) -> IntArray:
    """Return the offsets of the runs of equal consecutive `keys`."""
    if not len(keys):
        return np.zeros(1, np.int64)
    return np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [len(keys)]])


def compute_segment_ranks(keys: NDArray[Any]) -> IntArray:
    """Return each element's zero-based position in its run of equal consecutive `keys`."""
    offsets = compute_run_offsets(keys)
    return np.arange(len(keys)) - offsets[compute_segment_ids(offsets)]


def select_top_k_per_group(groups: IntArray, scores: FloatArray | IntArray, top_k: int) -> IntArray:
    """Return each group's `top_k` rows, sorted by group and descending score. The earlier row wins a tie."""
    order = np.lexsort((-scores, groups))
    return order[compute_segment_ranks(groups[order]) < top_k]


def compute_dense_ranks(values: Any) -> IntArray:
    """Return each value's one-based rank among the distinct `values`, in ascending order."""
    return 1 + np.unique(values, return_inverse=True)[1]


def make_batch_slices(item_count: int, batch_size: int) -> list[slice]:
    """Split `range(item_count)` into slices of at most `batch_size` items."""
    return [slice(start, min(start + batch_size, item_count)) for start in range(0, item_count, batch_size)]


def pack_pairs(first: IntArray, second: IntArray) -> IntArray:
    """Pack each pair of ids into one int64 key. The keys sort in the lexicographic order of the pairs."""
    return first.astype(np.int64) << 32 | second


def unpack_pairs(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Invert `pack_pairs`."""
    return keys >> 32, keys & 0xFFFFFFFF


def hash_rows(*columns: IntArray | HashArray | BoolArray) -> HashArray:
    """Return a hash of each row that is the same in every process (SplitMix64's finalizer, chained)."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state = (state ^ column.astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> 31
    return state


def subsample_rows(rows: NDArray[Any], max_rows: int, rng: np.random.Generator) -> NDArray[Any]:
    """Sample at most `max_rows` of `rows` without replacement, preserving their order."""
    return rows if len(rows) <= max_rows else rows[np.sort(rng.choice(len(rows), max_rows, replace=False))]


def normalize_rows(rows: FloatArray) -> FloatArray:
    """Scale each row to unit L2 norm. A row of zeros is unchanged."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
