"""Reachability along the edges of one relation, without storing its transitive closure."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from factpath.core.arrays import BoolArray, IntArray, compute_offsets
from factpath.core.parallel import kernel

MAX_EXACT_PATH_COUNT = 1_000_000
_UNBOUNDED = 2**31


class ClosureCounts(NamedTuple):
    """Two-step paths between distinct entities, by whether an edge joins their ends."""

    closed: int
    open: int

    @property
    def closed_fraction(self) -> float:
        return self.closed / max(self.closed + self.open, 1)


class _SearchResults(NamedTuple):
    rows: IntArray  # [pairs] the row of the pair that each path belongs to
    sizes: IntArray  # [pairs] 0 if there is no path
    vertices: IntArray  # the concatenated paths


class Digraph:
    """A directed graph over the entities of `pairs` [n, 2], without its self-loops."""

    def __init__(self, pairs: IntArray) -> None:
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        self.entities, vertices = np.unique(pairs, return_inverse=True)
        shape = (len(self.entities), len(self.entities))
        self._matrix = sparse.csr_array((np.ones(len(pairs), bool), tuple(vertices.T)), shape)
        self._matrix.sum_duplicates()

    def find_cycle_ids(self, pairs: IntArray) -> IntArray:
        """Return the strongly connected component that contains both entities of each pair, or -1."""
        cycle_ids = np.full(len(pairs), -1)
        rows, vertices = self._encode_pairs(pairs)
        components = self._strong_components[vertices]
        cycle_ids[rows] = np.where(components[:, 0] == components[:, 1], components[:, 0], -1)
        return cycle_ids

    def has_paths(self, pairs: IntArray, *, max_visits: int = _UNBOUNDED) -> BoolArray:
        """Return whether a path leads from the first entity of each pair to the second, a different one.

        A search stops after its `max_visits` nearest entities, so a longer path may be missed.
        """
        has_path = self.find_cycle_ids(pairs) >= 0
        rows, vertices = self._encode_pairs(pairs)
        components = self._weak_components[vertices]
        needs_search = ~has_path[rows] & (components[:, 0] == components[:, 1])
        if needs_search.any():
            paths = self._search_paths(vertices[needs_search], trace=False, max_visits=max_visits)
            has_path[rows[needs_search][paths.rows]] = paths.sizes > 0
        return has_path

    def find_shortest_paths(self, pairs: IntArray) -> list[list[int]]:
        """Return the entities of a shortest path for each pair, including both ends, or [] if there is none."""
        paths: list[list[int]] = [[] for _ in pairs]
        rows, vertices = self._encode_pairs(pairs)
        results = self._search_paths(vertices, trace=True, max_visits=_UNBOUNDED)
        entities = self.entities[results.vertices].tolist()
        offsets = compute_offsets(results.sizes)
        for row, start, stop in zip(rows[results.rows], offsets[:-1], offsets[1:], strict=True):
            paths[row] = entities[start:stop] if self._searches_backward else entities[start:stop][::-1]
        return paths

    def list_pairs_at_distance(self, distance: int, max_pairs: int) -> IntArray:
        """Return up to `max_pairs` pairs [n, 2] whose shortest path has `distance` edges."""
        pairs = self.entities[_list_pairs_at_distance(*self._search_index, distance, max_pairs)]
        return pairs[:, ::-1] if self._searches_backward else pairs

    def count_closed_paths(self, max_paths: int = MAX_EXACT_PATH_COUNT) -> ClosureCounts:
        """Count the two-step paths, or an evenly spaced sample of `max_paths` of them."""
        indptr, targets = self._matrix.indptr, self._matrix.indices
        offsets = compute_offsets(np.diff(indptr)[targets])
        if not offsets[-1]:
            return ClosureCounts(0, 0)
        path_indices = np.arange(0, offsets[-1], -(-offsets[-1] // max_paths))
        first_edges = np.searchsorted(offsets, path_indices, "right") - 1
        starts = np.searchsorted(indptr, first_edges, "right") - 1
        ends = targets[indptr[targets[first_edges]] + path_indices - offsets[first_edges]]
        closed_count = int(self._matrix[starts, ends].sum())
        return ClosureCounts(closed_count, int(np.count_nonzero(starts != ends)) - closed_count)

    def _encode_pairs(self, pairs: IntArray) -> tuple[IntArray, IntArray]:
        """Return the rows of `pairs` with two different entities of this graph, and their vertices [rows, 2]."""
        if not len(self.entities):
            return np.zeros(0, np.int64), np.zeros((0, 2), np.int64)
        vertices = np.minimum(np.searchsorted(self.entities, pairs), len(self.entities) - 1)
        rows = np.flatnonzero((self.entities[vertices] == pairs).all(axis=1) & (pairs[:, 0] != pairs[:, 1]))
        return rows, vertices[rows]

    def _search_paths(self, vertices: IntArray, *, trace: bool, max_visits: int) -> _SearchResults:
        pairs = vertices[:, ::-1] if self._searches_backward else vertices
        order = np.argsort(pairs[:, 0])
        sorted_pairs = np.ascontiguousarray(pairs[order])
        return _SearchResults(order, *_search_paths(*self._search_index, sorted_pairs, trace, max_visits))

    @cached_property
    def _searches_backward(self) -> bool:
        """Whether the reversed edges branch less. In a hierarchy, a search then goes toward the root."""
        out_degrees = np.diff(self._matrix.indptr).astype(float)
        in_degrees = np.bincount(self._matrix.indices).astype(float)
        return bool(in_degrees @ in_degrees < out_degrees @ out_degrees)

    @cached_property
    def _search_index(self) -> tuple[IntArray, IntArray]:
        matrix = self._matrix.T.tocsr() if self._searches_backward else self._matrix
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)

    @cached_property
    def _strong_components(self) -> IntArray:
        return np.asarray(csgraph.connected_components(self._matrix, connection="strong")[1])

    @cached_property
    def _weak_components(self) -> IntArray:
        return np.asarray(csgraph.connected_components(self._matrix, connection="weak")[1])


# The rows of a breadth-first search's state, which has a column per vertex. `_STAMP` is the source plus 1 if visited.
_STAMP, _PARENT, _DISTANCE, _QUEUE = range(4)


@kernel
def _run_search(
    index: tuple[IntArray, IntArray], source: int, max_distance: int, max_visits: int, state: IntArray
) -> int:
    """Visit the vertices within `max_distance` of `source`, and return how many of them `_QUEUE` now holds."""
    offsets, targets = index
    state[_STAMP, source] = source + 1
    state[_PARENT, source] = -1
    state[_DISTANCE, source] = 0
    state[_QUEUE, 0] = source
    size = 1
    position = 0
    while position < size and state[_DISTANCE, state[_QUEUE, position]] < max_distance:
        vertex = state[_QUEUE, position]
        position += 1
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            if size == max_visits:
                return size
            target = targets[edge]
            if state[_STAMP, target] != source + 1:
                state[_STAMP, target] = source + 1
                state[_PARENT, target] = vertex
                state[_DISTANCE, target] = state[_DISTANCE, vertex] + 1
                state[_QUEUE, size] = target
                size += 1
    return size


@kernel
def _search_paths(
    offsets: IntArray, targets: IntArray, pairs: IntArray, trace: bool, max_visits: int
) -> tuple[IntArray, IntArray]:
    """Return the sizes and the vertices of the shortest paths, each from its goal back to its source.

    `pairs` [n, 2] of a source and a goal are sorted by source. Without `trace`, a path has only its goal.
    """
    state = np.zeros((4, len(offsets) - 1), np.int64)
    sizes = np.zeros(len(pairs), np.int64)
    vertices = []
    for row in range(len(pairs)):
        source = pairs[row, 0]
        if row == 0 or source != pairs[row - 1, 0]:
            _run_search((offsets, targets), source, _UNBOUNDED, max_visits, state)
        vertex = pairs[row, 1] if state[_STAMP, pairs[row, 1]] == source + 1 else -1
        while vertex >= 0:
            vertices.append(vertex)
            sizes[row] += 1
            vertex = state[_PARENT, vertex] if trace else -1
    return sizes, np.array(vertices)


@kernel
def _list_pairs_at_distance(offsets: IntArray, targets: IntArray, distance: int, max_pairs: int) -> IntArray:
    state = np.zeros((4, len(offsets) - 1), np.int64)
    pairs = np.empty((max_pairs, 2), np.int64)
    pair_count = 0
    for source in range(len(offsets) - 1):
        if pair_count == max_pairs:
            break
        for position in range(_run_search((offsets, targets), source, distance, _UNBOUNDED, state)):
            vertex = state[_QUEUE, position]
            if state[_DISTANCE, vertex] == distance and pair_count < max_pairs:
                pairs[pair_count, 0] = source
                pairs[pair_count, 1] = vertex
                pair_count += 1
    return pairs[:pair_count]
