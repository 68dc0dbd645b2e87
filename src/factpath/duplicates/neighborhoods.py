"""Features that compare the facts of two entities.

Duplicates may divide their facts and share none, so most features compare what is two or three edges away.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_segment_ids,
    concatenate_ranges,
    make_batch_slices,
    normalize_rows,
    pack_pairs,
)
from factpath.graph.adjacency import Adjacency

DIMENSIONS = 64
MAX_COMPARED_EDGES = 200  # per pair, so that a hub costs no more than another entity
BATCH_SIZE = 10_000


def compare_neighborhoods(
    adjacency: Adjacency, pairs: IntArray, multi_valued_rates: FloatArray, *, seed: int
) -> pd.DataFrame:
    """Return a row of features for each of `pairs` [n, 2]. Both entities must have an edge."""
    degrees = adjacency.get_degrees(np.arange(adjacency.entity_count))
    pairs = np.where((degrees[pairs[:, 0]] > degrees[pairs[:, 1]])[:, None], pairs[:, ::-1], pairs)
    edge_heads = np.repeat(adjacency.group_heads, adjacency.group_sizes)
    links = sparse.csr_array(
        (np.ones(len(edge_heads), np.float32), (edge_heads, adjacency.tails)), (adjacency.entity_count,) * 2
    )
    link_keys = pack_pairs(compute_segment_ids(links.indptr), links.indices)
    overlaps = [
        _compare_edges(adjacency, pairs[batch], link_keys, multi_valued_rates)
        for batch in make_batch_slices(len(pairs), BATCH_SIZE)
    ]
    return pd.concat(overlaps, ignore_index=True).assign(
        # Degrees are no features: they would tell synthetic splits from real ones.
        is_linked=_contains_keys(link_keys, pack_pairs(*pairs.T)),
        **dict(_iter_similarities(adjacency, links, pairs, np.random.default_rng(seed))),
    )


def _contains_keys(sorted_keys: IntArray, keys: IntArray) -> BoolArray:
    return sorted_keys[np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)] == keys


def estimate_multi_valued_rates(adjacency: Adjacency) -> FloatArray:
    """Return for each directed relation the smoothed fraction of its heads that have several tails."""
    multi_valued_counts = np.bincount(adjacency.group_relations, adjacency.group_sizes > 1)
    return (multi_valued_counts + 0.5) / (np.bincount(adjacency.group_relations) + 1)


def _compare_edges(
    adjacency: Adjacency, pairs: IntArray, link_keys: IntArray, multi_valued_rates: FloatArray
) -> pd.DataFrame:
    """Look up the edges of each pair's first entity, which has fewer, among those of the second."""
    degrees = adjacency.get_degrees(pairs[:, 0])
    sizes = np.minimum(degrees, MAX_COMPARED_EDGES)
    pair_indices = np.repeat(np.arange(len(pairs)), sizes)
    strided_offsets = concatenate_ranges(np.zeros_like(sizes), sizes) * degrees[pair_indices] // sizes[pair_indices]
    edges = adjacency.group_offsets[adjacency.entity_offsets[pairs[pair_indices, 0]]] + strided_offsets
    relations = adjacency.group_relations[np.searchsorted(adjacency.group_offsets, edges, side="right") - 1]
    tails = adjacency.tails[edges].astype(np.int64)
    other_heads = pairs[pair_indices, 1]
    is_shared = adjacency.contains_edges(np.column_stack([other_heads, relations, tails]))
    is_common_neighbor = _contains_keys(link_keys, pack_pairs(other_heads, tails)) & ~is_shared
    has_relation = adjacency.locate_answers(other_heads, relations).sizes > 0
    specificities = 1 / np.sqrt(adjacency.get_degrees(tails))
    conflicts = np.where(has_relation & ~is_shared, -np.log(multi_valued_rates[relations]), 0)
    return pd.DataFrame(
        {
            "shared_fact_fraction": np.bincount(pair_indices, is_shared) / sizes,
            "shared_fact_weight": np.bincount(pair_indices, is_shared * specificities),
            "common_neighbor_fraction": np.bincount(pair_indices, is_common_neighbor) / sizes,
            "common_neighbor_weight": np.bincount(pair_indices, is_common_neighbor * specificities),
            "shared_relation_fraction": np.bincount(pair_indices, has_relation) / sizes,
            # The surprisal of the second value that a merge would give to a relation.
            "conflict": np.maximum.reduceat(conflicts, np.cumsum(sizes) - sizes),
        }
    )


def _iter_similarities(
    adjacency: Adjacency, links: sparse.csr_array, pairs: IntArray, rng: np.random.Generator
) -> Iterator[tuple[str, FloatArray]]:
    """Yield cosines of random projections of each entity's relations and random walks (FastRP, Chen et al., 2019)."""
    roles = sparse.csr_array(
        (np.ones(len(adjacency.group_keys), np.float32), (adjacency.group_heads, adjacency.group_relations)),
        (adjacency.entity_count, adjacency.group_relations.max() + 1),
    )
    relation_vectors = rng.standard_normal((roles.shape[1], DIMENSIONS), np.float32)
    # Relations that occur on the same entities get similar vectors.
    relation_vectors = normalize_rows(roles.T @ normalize_rows(roles @ relation_vectors))
    vectors = normalize_rows(roles @ relation_vectors)
    # Few distinct role vectors exist, so the exact cosines would identify the graph.
    yield "role_similarity", _compute_cosines(vectors, vectors, pairs).round(1)

    weights = (1 / np.sqrt(np.maximum(links.sum(axis=1), 1)))[:, None]
    vectors = rng.standard_normal((adjacency.entity_count, DIMENSIONS), np.float32)
    for hop_count in (1, 2, 3):
        previous_vectors = vectors
        vectors = links @ (vectors * weights)
        vectors = normalize_rows(vectors)
        if hop_count > 1:
            yield f"similarity_{hop_count}_hops", _compute_cosines(vectors, vectors, pairs)
            yield (
                f"cross_similarity_{hop_count}_hops",
                _compute_cosines(previous_vectors, vectors, pairs) + _compute_cosines(vectors, previous_vectors, pairs),
            )


def _compute_cosines(first_vectors: FloatArray, second_vectors: FloatArray, pairs: IntArray) -> FloatArray:
    return np.concatenate(
        [
            np.vecdot(first_vectors[pairs[batch, 0]], second_vectors[pairs[batch, 1]])
            for batch in make_batch_slices(len(pairs), BATCH_SIZE)
        ]
    )
