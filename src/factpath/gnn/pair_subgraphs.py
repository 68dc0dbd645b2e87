"""The paths of two and three edges between a query's head and its candidates, as three layers of edges.

A path is included if its first and last edges are in the samples of its two ends, and a middle edge passes a hash
test on its own two ends. Its weight is symmetric too, so a pair has the same paths from either end.
"""

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import IntArray
from factpath.gnn.subgraphs import ENTITY, LABEL, QUERY, SELF_LOOP, SOURCE, TARGET, SubgraphLayer
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import get_edge_range, get_sample_index

MAX_END_EDGES = 128
INTERIOR_EDGES = 128  # the expected number of an entity's edges that can be the middle one of a path, at most
MAX_INTERIOR_DEGREE = 16_384  # of an entity on a path of three edges, other than its ends
_INTERIOR_CAPACITY = 4 * INTERIOR_EDGES  # exceeded only where many edges join the same two entities
_ROW_COUNT, _EDGE_COUNT = range(2)  # the entries of a layer's `counts`


def sample_pair_subgraphs(
    adjacency: Adjacency, heads: IntArray, offsets: IntArray, tails: IntArray
) -> list[SubgraphLayer]:
    """Return the layers of all the queries' subgraphs. The last layer's rows are each query's `tails`.

    A path of two edges passes the second layer by a self-loop.
    """
    first_capacity = len(heads) * MAX_END_EDGES
    capacities = (first_capacity, first_capacity * (1 + _INTERIOR_CAPACITY), len(tails) * MAX_END_EDGES)
    layers = [SubgraphLayer.allocate(capacity) for capacity in capacities]
    entity_buffer = np.zeros((3, adjacency.entity_count), np.int32)
    counts = _fill_layers(
        adjacency, heads.astype(np.int64), offsets, tails.astype(np.int64), tuple(layers), entity_buffer
    )
    return [layer.truncate(*layer_counts) for layer, layer_counts in zip(layers, counts, strict=True)]


@parallel.kernel
def _fill_layers(
    adjacency: Adjacency,
    heads: IntArray,
    offsets: IntArray,
    tails: IntArray,
    layers: tuple[SubgraphLayer, ...],
    entity_buffer: IntArray,
) -> IntArray:
    """Fill `layers`, and return [3, 2]: each one's row count and edge count."""
    first, second, third = layers
    counts = np.zeros((3, 2), np.int64)
    first_counts = counts[0]
    second_counts = counts[1]
    third_counts = counts[2]
    query_stamps = entity_buffer[0]  # 1 + the last query in which the entity is a candidate's sampled neighbor
    first_rows = entity_buffer[1]  # 1 + the entity's last row in the first layer
    second_rows = entity_buffer[2]
    for query in range(len(heads)):
        for row in range(offsets[query], offsets[query + 1]):
            start, degree = get_edge_range(adjacency, tails[row])
            for index in range(min(degree, MAX_END_EDGES)):
                query_stamps[adjacency.tails[_get_end_edge(start, degree, index)]] = query + 1

        first_start = first_counts[_ROW_COUNT]
        start, degree = get_edge_range(adjacency, heads[query])
        for index in range(min(degree, MAX_END_EDGES)):
            edge = _get_end_edge(start, degree, index)
            target = _find_row(query, adjacency.tails[edge], first_start, first_rows, first, first_counts)
            weight = _compute_weight(adjacency, heads[query], edge) * max(degree / MAX_END_EDGES, 1.0)
            _append_edge(query, _get_relation(adjacency, edge) ^ 1, target, weight, first, first_counts)

        second_start = second_counts[_ROW_COUNT]
        for source in range(first_start, first_counts[_ROW_COUNT]):
            entity = np.int64(first.rows[source, ENTITY])
            if query_stamps[entity] > query:
                target = _find_row(query, entity, second_start, second_rows, second, second_counts)
                _append_edge(source, SELF_LOOP, target, 1.0, second, second_counts)
            start, degree = get_edge_range(adjacency, entity)
            max_edge_count = second_counts[_EDGE_COUNT] + _INTERIOR_CAPACITY
            for edge in range(start, start + degree * (degree <= MAX_INTERIOR_DEGREE)):
                neighbor = adjacency.tails[edge]
                if query_stamps[neighbor] <= query or second_counts[_EDGE_COUNT] == max_edge_count:
                    continue
                sampling_weight = _sample_interior_edge(adjacency, entity, degree, neighbor)
                if sampling_weight:
                    target = _find_row(query, neighbor, second_start, second_rows, second, second_counts)
                    weight = _compute_weight(adjacency, entity, edge) * sampling_weight
                    _append_edge(source, _get_relation(adjacency, edge) ^ 1, target, weight, second, second_counts)

        for row in range(offsets[query], offsets[query + 1]):
            third.rows[row, QUERY] = query
            third.rows[row, ENTITY] = tails[row]
            start, degree = get_edge_range(adjacency, tails[row])
            for index in range(min(degree, MAX_END_EDGES)):
                edge = _get_end_edge(start, degree, index)
                source = second_rows[adjacency.tails[edge]] - 1
                if source >= second_start:
                    weight = _compute_weight(adjacency, tails[row], edge) * max(degree / MAX_END_EDGES, 1.0)
                    _append_edge(source, _get_relation(adjacency, edge), row, weight, third, third_counts)
    third_counts[_ROW_COUNT] = len(tails)
    return counts


@parallel.inner_kernel
def _get_end_edge(start: int, degree: int, index: int) -> int:
    return int(get_sample_index(start, degree, index, min(degree, MAX_END_EDGES), 0))


@parallel.inner_kernel
def _sample_interior_edge(adjacency: Adjacency, entity: int, degree: int, neighbor: int) -> float:
    """Return the inverse sampling rate of the edges between `entity` and `neighbor`, or 0 if they are not sampled."""
    uniform = ((entity + 1) * (neighbor + 1) % 65_521 * 40_503 + (entity + neighbor) * 2_654_435_761 >> 7) % 65_536
    if uniform * degree >= INTERIOR_EDGES * 65_536:
        return 0.0
    max_degree = max(degree, get_edge_range(adjacency, neighbor)[1])
    if uniform * max_degree >= INTERIOR_EDGES * 65_536 or max_degree > MAX_INTERIOR_DEGREE:
        return 0.0
    return max(max_degree / INTERIOR_EDGES, 1.0)


@parallel.inner_kernel
def _get_relation(adjacency: Adjacency, edge: int) -> int:
    return int(adjacency.group_relations[adjacency.inverse_groups[edge]] ^ 1)


@parallel.inner_kernel
def _compute_weight(adjacency: Adjacency, entity: int, edge: int) -> float:
    """Return the product of the degrees of the two ends of `edge`, which leaves `entity`, to the power -1/4."""
    product = np.float32(get_edge_range(adjacency, entity)[1] * get_edge_range(adjacency, adjacency.tails[edge])[1])
    return float(1 / np.sqrt(np.sqrt(product)))


@parallel.inner_kernel
def _find_row(
    query: int, entity: int, first_row: int, entity_rows: IntArray, layer: SubgraphLayer, counts: IntArray
) -> int:
    """Return the row of `entity` in `layer`, which is appended unless it has one from `first_row` on."""
    if entity_rows[entity] <= first_row:
        layer.rows[counts[_ROW_COUNT], QUERY] = query
        layer.rows[counts[_ROW_COUNT], ENTITY] = entity
        counts[_ROW_COUNT] += 1
        entity_rows[entity] = counts[_ROW_COUNT]
    return int(entity_rows[entity] - 1)


@parallel.inner_kernel
def _append_edge(source: int, label: int, target: int, weight: float, layer: SubgraphLayer, counts: IntArray) -> None:
    edge = counts[_EDGE_COUNT]
    layer.edges[edge, SOURCE] = source
    layer.edges[edge, LABEL] = label
    layer.edges[edge, TARGET] = target
    layer.weights[edge] = weight
    counts[_EDGE_COUNT] += 1
