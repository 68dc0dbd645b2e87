"""Finding and selecting the metapaths of entity pairs. A metapath is the sequence of a path's relations."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from factpath.core import parallel
from factpath.core.arrays import BoolArray, FloatArray, IntArray, hash_rows, make_batch_slices, select_top_k_per_group
from factpath.core.options import Options
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import find_paths


class MetapathOptions(Options):
    steps: int = Field(ge=1, le=6)
    width: PositiveInt
    paths: PositiveInt
    shapes: PositiveInt


class PairMetapaths(NamedTuple):
    """A row for each pair and metapath, grouped by pair. Rows are padded with -1."""

    pair_indices: IntArray  # [rows]
    relations: IntArray  # [rows, steps]
    entities: IntArray  # [rows, steps + 1] of the metapath's most probable path
    probabilities: FloatArray  # [rows] that a random walk along the metapath from the head ends at the tail
    path_counts: IntArray  # [rows] the number of paths found for this metapath

    @property
    def lengths(self) -> IntArray:
        return (self.relations >= 0).sum(axis=1)

    def compute_metapath_ids(self) -> IntArray:
        """Return an id, from 0, for each row's metapath."""
        return pd.factorize(hash_rows(*self.relations.T))[0]

    def take(self, rows: IntArray | BoolArray) -> Self:
        columns: list[Any] = [column[rows] for column in self]
        return type(self)(*columns)

    @classmethod
    def concatenate(cls, chunks: list[Self], pair_offsets: Iterable[int]) -> Self:
        """Concatenate `chunks`, adding each one's entry of `pair_offsets` to its pair indices."""
        shifted_chunks = [
            chunk._replace(pair_indices=chunk.pair_indices + pair_offset)
            for chunk, pair_offset in zip(chunks, pair_offsets, strict=False)
        ]
        return cls(*map(np.concatenate, zip(*shifted_chunks, strict=True)))


def find_metapaths(adjacency: Adjacency, heads: IntArray, tails: IntArray, options: MetapathOptions) -> PairMetapaths:
    """Return, for each pair and length, the `options.shapes` most probable metapaths of `options.paths` paths."""

    def search_chunk(chunk: slice) -> PairMetapaths:
        paths = find_paths(
            adjacency, heads[chunk], tails[chunk], options.steps, max_width=options.width, max_paths=options.paths
        )
        metapath_hashes = hash_rows(*paths.relations.T).view(np.int64)
        block_ids = paths.pair_indices * options.steps + (paths.relations[:, 1:] >= 0).sum(axis=1)
        rows, probabilities, path_counts = _aggregate_metapaths(
            block_ids, metapath_hashes, paths.probabilities, options.shapes
        )
        return PairMetapaths(
            pair_indices=paths.pair_indices[rows].astype(np.int32),
            relations=paths.relations[rows].astype(np.int32),
            entities=paths.entities[rows].astype(np.int32),
            probabilities=probabilities,
            path_counts=path_counts,
        )

    chunks = make_batch_slices(len(heads), 256) or [slice(0, 0)]
    return PairMetapaths.concatenate(parallel.parallel_map(search_chunk, chunks), (chunk.start for chunk in chunks))


@parallel.kernel
def _aggregate_metapaths(
    block_ids: IntArray, metapath_hashes: IntArray, probabilities: FloatArray, top_k: int
) -> tuple[IntArray, FloatArray, IntArray]:
    """Keep the `top_k` most probable metapaths in each run of equal `block_ids`.

    Return each one's most probable row, total probability and path count.
    """
    best_rows = np.empty(len(block_ids), np.int64)
    totals = np.empty(len(block_ids), np.float32)
    path_counts = np.empty(len(block_ids), np.int32)
    output_count = 0
    block_start = 0
    while block_start < len(block_ids):
        block_end = block_start
        slot_end = output_count
        while block_end < len(block_ids) and block_ids[block_end] == block_ids[block_start]:
            block_end += 1
        for row in block_start + np.argsort(metapath_hashes[block_start:block_end]):
            if slot_end == output_count or metapath_hashes[row] != metapath_hashes[best_rows[slot_end - 1]]:
                best_rows[slot_end] = row
                totals[slot_end] = 0
                path_counts[slot_end] = 0
                slot_end += 1
            if probabilities[row] > probabilities[best_rows[slot_end - 1]]:
                best_rows[slot_end - 1] = row
            totals[slot_end - 1] += probabilities[row]
            path_counts[slot_end - 1] += 1
        top_slots = parallel.select_top_k(
            totals[output_count:slot_end], best_rows[output_count:slot_end], top_k, np.float32(-1)
        )
        for slot in np.sort(output_count + top_slots):
            best_rows[output_count] = best_rows[slot]
            totals[output_count] = totals[slot]
            path_counts[output_count] = path_counts[slot]
            output_count += 1
        block_start = block_end
    return best_rows[:output_count], totals[:output_count].copy(), path_counts[:output_count].copy()


def encode_precomputed_paths(
    paths: Iterable[list[list[str]]],
    pair_entities: IntArray,
    label_ids: dict[str, int],
    *,
    first_id: int,
    max_length: int,
    max_paths_per_pair: int,
) -> PairMetapaths:
    """Encode the `max_paths_per_pair` shortest of each pair's `paths`, which alternate relation and entity labels.

    New labels are added to `label_ids`, whose ids start at `first_id`.
    """

    def encode_path(pair: int, path: list[str]) -> list[int]:
        ids = [label_ids.setdefault(label, first_id + len(label_ids)) for label in path]
        padding = [-1] * (max_length - len(path) // 2 - 1)
        return [pair, *ids[::2], *padding, pair_entities[pair, 0], *ids[1::2], pair_entities[pair, 1], *padding]

    rows = (
        encode_path(pair, path)
        for pair, pair_paths in enumerate(paths)
        for path in sorted(pair_paths, key=len)[:max_paths_per_pair]
    )
    table: Any = np.fromiter(rows, np.dtype((np.int32, 2 * max_length + 2)))
    return PairMetapaths(
        pair_indices=table[:, 0],
        relations=table[:, 1 : max_length + 1],
        entities=table[:, max_length + 1 :],
        probabilities=np.ones(len(table), np.float32),
        path_counts=np.ones(len(table), np.int32),
    )


def select_metapaths(
    pair_metapaths: PairMetapaths,
    positive_pairs: IntArray,
    negative_pairs: IntArray,
    threshold: float,
    max_per_pair: int,
) -> PairMetapaths:
    """Select up to `max_per_pair` metapaths for each pair: those that reach `threshold`, or any if none does.

    A metapath's coverage is the number of `positive_pairs` that it connects, relative to the best metapath's, or the
    same ratio for `negative_pairs` if that is higher. The most probable walks come first.
    """
    metapath_ids = pair_metapaths.compute_metapath_ids()
    coverage = np.zeros(len(metapath_ids))
    for pairs in (positive_pairs, negative_pairs):
        counts = np.bincount(metapath_ids, np.isin(pair_metapaths.pair_indices, pairs))
        coverage = np.maximum(coverage, counts[metapath_ids] / max(counts.max(initial=0), 1))
    is_above_threshold = coverage >= threshold
    eligible_rows = np.flatnonzero(
        is_above_threshold | ~np.isin(pair_metapaths.pair_indices, pair_metapaths.pair_indices[is_above_threshold])
    )
    scores = np.log(coverage + 1e-3) + np.log(pair_metapaths.probabilities) / 2 - pair_metapaths.lengths
    return pair_metapaths.take(
        eligible_rows[
            select_top_k_per_group(pair_metapaths.pair_indices[eligible_rows], scores[eligible_rows], max_per_pair)
        ]
    )
