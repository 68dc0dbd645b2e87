"""The subgraph between a query's head and its candidates, as three layers of edges.

The first layer leads from the head to its neighbors, the second from those to the candidates' neighbors, and the
third to the candidates. A layer that exceeds its edge limit is sampled systematically, which bounds the cost of a hub.
The edges that reach one candidate do not depend on the other candidates.
"""

from typing import NamedTuple, Self

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import compute_sample_size, get_edge_range, get_sample_index

LAYER_COUNT = 3
MAX_HEAD_EDGES = 512
MAX_NEIGHBOR_EDGES = 6000
MAX_CANDIDATE_EDGES = 128
QUERY, ENTITY = range(2)  # the columns of `SubgraphLayer.rows`
SOURCE, LABEL, TARGET = range(3)  # the columns of `SubgraphLayer.edges`
_ROW_COUNT, _EDGE_COUNT = range(2)  # the entries of a layer's `counts`
SELF_LOOP = -1  # the label of the edge from an entity's row to its row in the next layer


class SubgraphLayer(NamedTuple):
    """A row for each query and entity that it reaches. The first layer's source rows are the heads."""

    rows: IntArray  # [rows, 2] query and entity
    edges: IntArray  # [edges, 3] source row in the previous layer, relation from target to source, target row
    weights: FloatArray  # [edges] the inverse sampling rate, normalized for the number of neighbors

    @classmethod
    def allocate(cls, capacity: int) -> Self:
        return cls(np.empty((capacity, 2), np.int32), np.empty((capacity, 3), np.int32), np.empty(capacity, np.float32))

    def truncate(self, row_count: int, edge_count: int) -> Self:
        return type(self)(self.rows[:row_count], self.edges[:edge_count], self.weights[:edge_count])


def sample_subgraphs(adjacency: Adjacency, heads: IntArray, offsets: IntArray, tails: IntArray) -> list[SubgraphLayer]:
    """Return the layers of all the queries' subgraphs. The last layer's rows are each query's `tails`."""
    first_capacity = len(heads) * (1 + MAX_HEAD_EDGES)
    capacities = (
        first_capacity,
        first_capacity + len(heads) * MAX_NEIGHBOR_EDGES,
        len(tails) * (1 + MAX_CANDIDATE_EDGES),
    )
    layers = [SubgraphLayer.allocate(capacity) for capacity in capacities]
    counts = _fill_layers(adjacency, heads.astype(np.int64), offsets, tails.astype(np.int64), tuple(layers))
    return [layer.truncate(*layer_counts) for layer, layer_counts in zip(layers, counts, strict=True)]


@parallel.kernel
def _fill_layers(
    adjacency: Adjacency, heads: IntArray, offsets: IntArray, tails: IntArray, layers: tuple[SubgraphLayer, ...]
) -> IntArray:
    """Fill `layers`, and return [LAYER_COUNT, 2]: each one's row count and edge count."""
    first, second, third = layers
    counts = np.zeros((LAYER_COUNT, 2), np.int64)
    # For each entity, 1 + the last query in which it is a candidate or a candidate's sampled neighbor.
    query_stamps = np.zeros(len(adjacency.entity_offsets), np.int32)
    # For each entity, 1 + its last row in each of the first two layers.
    entity_rows = np.zeros((2, len(adjacency.entity_offsets)), np.int32)
    for query in range(len(heads)):
        head = heads[query]
        for tail in tails[offsets[query] : offsets[query + 1]]:
            query_stamps[tail] = query + 1
            start, degree = get_edge_range(adjacency, tail)
            sample_size = min(degree, MAX_CANDIDATE_EDGES)
            for index in range(sample_size):
                query_stamps[adjacency.tails[get_sample_index(start, degree, index, sample_size, head)]] = query + 1
        first_start = counts[0, _ROW_COUNT]
        second_start = counts[1, _ROW_COUNT]
        sample_size = min(get_edge_range(adjacency, head)[1], MAX_HEAD_EDGES)
        _add_outgoing_edges(
            adjacency, query, query, head, sample_size, query_stamps, 0, first_start, entity_rows[0], first, counts[0]
        )
        first_end = counts[0, _ROW_COUNT]
        edge_count = 0
        sampled_count = 0
        for row in range(first_start, first_end):
            edge_count += get_edge_range(adjacency, first.rows[row, ENTITY])[1]
        for row in range(first_start, first_end):
            entity = np.int64(first.rows[row, ENTITY])
            degree = get_edge_range(adjacency, entity)[1]
            sample_size = compute_sample_size(degree, edge_count, MAX_NEIGHBOR_EDGES, sampled_count, first_end - row)
            sampled_count += sample_size
            _add_outgoing_edges(
                adjacency,
                query,
                row,
                entity,
                sample_size,
                query_stamps,
                query + 1,
                second_start,
                entity_rows[1],
                second,
                counts[1],
            )
        for row in range(offsets[query], offsets[query + 1]):
            third.rows[row, QUERY] = query
            third.rows[row, ENTITY] = tails[row]
            _add_incoming_edges(adjacency, row, tails[row], head, second_start, entity_rows[1], third, counts[2])
    counts[2, _ROW_COUNT] = len(tails)
    return counts


@parallel.inner_kernel
def _add_outgoing_edges(
    adjacency: Adjacency,
    query: int,
    source: int,
    entity: int,
    sample_size: int,
    query_stamps: IntArray,
    min_stamp: int,
    first_row: int,
    entity_rows: IntArray,
    layer: SubgraphLayer,
    counts: IntArray,
) -> None:
    """Add the edges from row `source` to `entity` and `sample_size` neighbors, if their stamp reaches `min_stamp`."""
    start, degree = get_edge_range(adjacency, entity)
    for index in range(-1, sample_size):  # -1 is the self-loop
        edge = start if index < 0 else get_sample_index(start, degree, index, sample_size, entity)
        target = entity if index < 0 else adjacency.tails[edge]
        if query_stamps[target] < min_stamp:
            continue
        if entity_rows[target] <= first_row:
            layer.rows[counts[_ROW_COUNT], QUERY] = query
            layer.rows[counts[_ROW_COUNT], ENTITY] = target
            counts[_ROW_COUNT] += 1
            entity_rows[target] = counts[_ROW_COUNT]
        group = -1 if index < 0 else adjacency.inverse_groups[edge]
        _append_edge(adjacency, source, group, entity_rows[target] - 1, degree / max(sample_size, 1), layer, counts)


@parallel.inner_kernel
def _add_incoming_edges(
    adjacency: Adjacency,
    row: int,
    entity: int,
    salt: int,
    first_row: int,
    entity_rows: IntArray,
    layer: SubgraphLayer,
    counts: IntArray,
) -> None:
    """Add the edges to a candidate's `row` from the previous layer's rows of `entity` and its neighbors."""
    if entity_rows[entity] > first_row:
        _append_edge(adjacency, entity_rows[entity] - 1, -1, row, 1.0, layer, counts)
    start, degree = get_edge_range(adjacency, entity)
    sample_size = min(degree, MAX_CANDIDATE_EDGES)
    group = adjacency.entity_offsets[entity]
    for index in range(sample_size):
        edge = get_sample_index(start, degree, index, sample_size, salt)
        while adjacency.group_offsets[group + 1] <= edge:
            group += 1
        if entity_rows[adjacency.tails[edge]] > first_row:
            _append_edge(
                adjacency, entity_rows[adjacency.tails[edge]] - 1, group, row, degree / sample_size, layer, counts
            )


@parallel.inner_kernel
def _append_edge(
    adjacency: Adjacency,
    source: int,
    group: int,
    target: int,
    sampling_weight: float,
    layer: SubgraphLayer,
    counts: IntArray,
) -> None:
    edge = counts[_EDGE_COUNT]
    label = SELF_LOOP
    weight = np.float32(1)
    if group >= 0:
        group_size = np.float32(adjacency.group_offsets[group + 1] - adjacency.group_offsets[group])
        label = adjacency.group_relations[group]
        weight = np.float32(sampling_weight) / np.sqrt(group_size)
    layer.edges[edge, SOURCE] = source
    layer.edges[edge, LABEL] = label
    layer.edges[edge, TARGET] = target
    layer.weights[edge] = weight
    counts[_EDGE_COUNT] += 1
