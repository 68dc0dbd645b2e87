"""The paths between two entities, found by bidirectional search.

A path never visits an entity twice. So no path of two steps or more can use an edge between its own ends,
which is what excludes a training fact from the paths that predict it.
"""

from typing import NamedTuple

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import Adjacency

# The columns of a search tree, which has a row for each partial path: last entity, parent row and last step.
ENTITY, PARENT, STEP = range(3)


class Paths(NamedTuple):
    """Paths, shortest first for each pair. Rows are padded with -1."""

    pair_indices: IntArray  # [paths] the pair that the path connects
    relations: IntArray  # [paths, steps] directed
    entities: IntArray  # [paths, steps + 1]
    probabilities: FloatArray  # [paths] that a random walk along `relations` from the head takes this path


def find_paths(
    adjacency: Adjacency,
    heads: IntArray,
    tails: IntArray,
    max_length: int,
    *,
    max_width: int = 2000,
    max_paths: int = 200,
) -> Paths:
    """Return the paths of at most `max_length` edges from each head to its tail.

    The result is exact while no level of either search tree has over `max_width` rows and no pair has over
    `max_paths` paths of one length. Above those limits the search takes a systematic sample, which bounds its cost.
    """
    return Paths(
        *_search_bidirectionally(
            adjacency, heads.astype(np.int64), tails.astype(np.int64), max_length, max_width, max_paths
        )
    )


def find_paths_from_heads(
    adjacency: Adjacency, heads: IntArray, tails: IntArray, max_length: int, max_width: int
) -> Paths:
    """Return the paths from each head to any of the distinct `tails`.

    A path's pair index is `head_index * len(tails) + tail_index`. One forward search covers all the tails, but it
    reaches `max_width` and starts sampling sooner than `find_paths`.
    """
    tail_indices = np.full(adjacency.entity_count, -1)
    tail_indices[tails] = np.arange(len(tails))
    return Paths(*_search_forward(adjacency, heads.astype(np.int64), tail_indices, len(tails), max_length, max_width))


@parallel.inner_kernel
def find_group(entity_offsets: IntArray, group_relations: IntArray, entity: int, relation: int) -> int:
    """Return the index of the group of `entity`'s edges of `relation`, or -1."""
    low = entity_offsets[entity]
    size = entity_offsets[entity + 1] - low
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        low += half * (group_relations[low + half] <= relation)
        size -= half
    return low if group_relations[low] == relation else -1


@parallel.inner_kernel
def get_edge_range(adjacency: Adjacency, entity: int) -> tuple[int, int]:
    """Return the index of the first edge of `entity`, and its degree."""
    start = adjacency.group_offsets[adjacency.entity_offsets[entity]]
    return start, adjacency.group_offsets[adjacency.entity_offsets[entity + 1]] - start


@parallel.inner_kernel
def find_edge(tails: IntArray, start: int, size: int, entity: int) -> int:
    """Return the index of `entity` among the `size` sorted `tails` from `start`, or -1. `size` must be positive."""
    while size > 1:
        half = size >> 1
        start += half * (tails[start + half] <= entity)
        size -= half
    return start if tails[start] == entity else -1


@parallel.inner_kernel
def get_sample_index(start: int, size: int, index: int, sample_size: int, salt: int) -> int:
    """Return the `index`-th of `sample_size` evenly spaced indices in a range, shifted by a hash of `salt`."""
    if sample_size == size:
        return start + index
    return start + (index * size + (salt * 2654435761 >> 7) % size) // sample_size


@parallel.inner_kernel
def compute_sample_size(
    edge_count: int, total_edge_count: int, max_width: int, used_count: int, remaining_row_count: int
) -> int:
    """Return how many of a row's `edge_count` edges to follow.

    That is all of them, unless `total_edge_count` exceeds `max_width`: then the remaining rows divide the unused
    width equally.
    """
    if total_edge_count <= max_width:
        return edge_count
    return min(edge_count, (max_width - used_count + remaining_row_count - 1) // remaining_row_count)


@parallel.inner_kernel
def contains_entity(tree: IntArray, row: int, entity: int) -> bool:
    """Return whether the partial path that ends at `row` visits `entity`."""
    while row >= 0:
        if tree[row, ENTITY] == entity:
            return True
        row = tree[row, PARENT]
    return False


@parallel.kernel
def expand_search_tree(
    adjacency: Adjacency, root: int, salt: int, depth: int, max_width: int, tree: IntArray, level_offsets: IntArray
) -> None:
    """Fill `tree` level by level with the paths from `root`. Its `STEP` column holds edge indices."""
    entity_offsets = adjacency.entity_offsets
    group_offsets = adjacency.group_offsets
    tails = adjacency.tails
    tree[0, ENTITY] = root
    tree[0, PARENT] = -1
    level_offsets[0] = 0
    level_offsets[1] = 1
    for level in range(1, depth + 1):
        parent_start = level_offsets[level - 1]
        parent_end = level_offsets[level]
        edge_count = 0
        row_count = parent_end
        for row in range(parent_start, parent_end):
            entity = tree[row, ENTITY]
            edge_count += group_offsets[entity_offsets[entity + 1]] - group_offsets[entity_offsets[entity]]
        for row in range(parent_start, parent_end):
            start = group_offsets[entity_offsets[tree[row, ENTITY]]]
            degree = group_offsets[entity_offsets[tree[row, ENTITY] + 1]] - start
            sample_size = compute_sample_size(degree, edge_count, max_width, row_count - parent_end, parent_end - row)
            for index in range(sample_size):
                edge = get_sample_index(start, degree, index, sample_size, salt + row)
                if not contains_entity(tree, row, tails[edge]):
                    tree[row_count, ENTITY] = tails[edge]
                    tree[row_count, PARENT] = row
                    tree[row_count, STEP] = edge
                    row_count += 1
        level_offsets[level + 1] = row_count


@parallel.kernel
def _search_bidirectionally(
    adjacency: Adjacency, heads: IntArray, tails: IntArray, max_length: int, max_width: int, max_paths: int
) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Return the fields of `Paths`, by joining a search tree from each head with one from its tail."""
    pair_indices, relations, entities, probabilities = _allocate_paths(len(heads) * max_length * max_paths, max_length)
    depth = (max_length + 1) // 2
    head_tree = np.empty((1 + depth * max_width, 3), np.int64)
    tail_tree = np.empty((1 + depth * max_width, 3), np.int64)
    head_levels = np.empty(depth + 2, np.int64)
    tail_levels = np.empty(depth + 2, np.int64)
    # The rows of `tail_tree` that end at one entity form a linked list.
    first_row = np.empty(len(adjacency.entity_offsets), np.int64)
    next_row = np.empty(len(tail_tree), np.int64)
    first_row[:] = -1
    path_count = 0
    for pair in range(len(heads)):
        expand_search_tree(adjacency, heads[pair], tails[pair], depth, max_width, head_tree, head_levels)
        expand_search_tree(adjacency, tails[pair], heads[pair], max_length // 2, max_width, tail_tree, tail_levels)
        for length in range(1, max_length + 1):
            head_depth = (length + 1) // 2
            tail_depth = length // 2
            path_limit = path_count + max_paths
            for row in range(tail_levels[tail_depth], tail_levels[tail_depth + 1]):
                next_row[row] = first_row[tail_tree[row, ENTITY]]
                first_row[tail_tree[row, ENTITY]] = row
            # A large prime stride visits every row once, and spreads a truncated result over all first steps.
            level_size = head_levels[head_depth + 1] - head_levels[head_depth]
            for index in range(level_size):
                head_row = head_levels[head_depth] + index * 1_000_003 % level_size
                tail_row = first_row[head_tree[head_row, ENTITY]]
                while tail_row >= 0 and path_count < path_limit:
                    probabilities[path_count] = _write_path(
                        adjacency,
                        head_tree,
                        head_row,
                        head_depth,
                        tail_tree,
                        tail_row,
                        relations[path_count],
                        entities[path_count],
                    )
                    if probabilities[path_count] > 0:
                        pair_indices[path_count] = pair
                        path_count += 1
                    tail_row = next_row[tail_row]
            for row in range(tail_levels[tail_depth], tail_levels[tail_depth + 1]):
                first_row[tail_tree[row, ENTITY]] = -1
    return pair_indices[:path_count], relations[:path_count], entities[:path_count], probabilities[:path_count]


@parallel.kernel
def _search_forward(
    adjacency: Adjacency, heads: IntArray, tail_indices: IntArray, tail_count: int, max_length: int, max_width: int
) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Return the fields of `Paths`. `tail_indices` [entities] is -1 for the entities that are not tails."""
    pair_indices, relations, entities, probabilities = _allocate_paths(len(heads) * max_length * max_width, max_length)
    tree = np.empty((1 + max_length * max_width, 3), np.int64)
    level_offsets = np.empty(max_length + 2, np.int64)
    path_count = 0
    for query in range(len(heads)):
        expand_search_tree(adjacency, heads[query], heads[query], max_length, max_width, tree, level_offsets)
        for length in range(1, max_length + 1):
            for row in range(level_offsets[length], level_offsets[length + 1]):
                if tail_indices[tree[row, ENTITY]] >= 0:
                    pair_indices[path_count] = query * tail_count + tail_indices[tree[row, ENTITY]]
                    # The root row represents an empty second half.
                    probabilities[path_count] = _write_path(
                        adjacency, tree, row, length, tree, np.int64(0), relations[path_count], entities[path_count]
                    )
                    path_count += 1
    return pair_indices[:path_count], relations[:path_count], entities[:path_count], probabilities[:path_count]


@parallel.kernel
def _allocate_paths(capacity: int, max_length: int) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Return uninitialized arrays for the fields of `Paths`."""
    pair_indices = np.empty(capacity, np.int64)
    relations = np.empty((capacity, max_length), np.int64)
    entities = np.empty((capacity, max_length + 1), np.int64)
    return pair_indices, relations, entities, np.empty(capacity)


@parallel.kernel
def _write_path(
    adjacency: Adjacency,
    head_tree: IntArray,
    head_row: int,
    head_depth: int,
    tail_tree: IntArray,
    tail_row: int,
    relations: IntArray,
    entities: IntArray,
) -> float:
    """Write two partial paths as one into `relations` and `entities`. Return its probability, or 0 if they cross."""
    for step in range(len(relations)):
        relations[step] = -1
        entities[step + 1] = -1
    probability = 1.0
    step = head_depth
    while tail_tree[tail_row, PARENT] >= 0:
        group = adjacency.inverse_groups[tail_tree[tail_row, STEP]]
        tail_row = tail_tree[tail_row, PARENT]
        if contains_entity(head_tree, head_row, tail_tree[tail_row, ENTITY]):
            return 0.0
        relations[step] = adjacency.group_relations[group]
        entities[step + 1] = tail_tree[tail_row, ENTITY]
        probability /= adjacency.group_offsets[group + 1] - adjacency.group_offsets[group]
        step += 1
    for step in range(head_depth - 1, -1, -1):
        relations[step] = adjacency.group_relations[adjacency.inverse_groups[head_tree[head_row, STEP]]] ^ 1
        entities[step + 1] = head_tree[head_row, ENTITY]
        head_row = head_tree[head_row, PARENT]
        group = find_group(
            adjacency.entity_offsets, adjacency.group_relations, head_tree[head_row, ENTITY], relations[step]
        )
        probability /= adjacency.group_offsets[group + 1] - adjacency.group_offsets[group]
    entities[0] = head_tree[0, ENTITY]
    return probability
