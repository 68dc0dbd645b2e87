"""Filtered full ranking: each answer against all entities except the query's other known answers."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_group_offsets,
    make_batch_slices,
    pack_pairs,
    unpack_pairs,
)
from factpath.graph.adjacency import Adjacency

# Given heads and relations, yields each model's name and scores [queries, entities]. A matrix is consumed
# before the next is requested, so they may share memory.
Scorers = Callable[[IntArray, IntArray], Iterable[tuple[str, FloatArray]]]

# `parallel.parallel_map`, or `cluster.parallel_map` where the computation outweighs the transfer.
ParallelMap = Callable[..., list[dict[str, FloatArray]]]

MAX_SCORES_PER_CHUNK = 8_000_000


class DistinctQueries(NamedTuple):
    heads: IntArray  # [distinct queries]
    relations: IntArray  # [distinct queries]
    inverse_indices: IntArray  # [input queries] indices into `heads` and `relations`


def make_query_chunks(query_count: int, entity_count: int) -> list[slice]:
    """Split the queries into chunks that bound the memory of their scores, with at least one chunk per thread."""
    queries_per_thread = -(-query_count // parallel.get_thread_count())
    chunk_size = min(MAX_SCORES_PER_CHUNK // entity_count, queries_per_thread)
    return make_batch_slices(query_count, int(np.clip(chunk_size, 32, 256)))


def deduplicate_queries(heads: IntArray, relations: IntArray) -> DistinctQueries:
    """Return the distinct queries, sorted by relation and head."""
    keys, inverse_indices = np.unique(pack_pairs(relations, heads), return_inverse=True)
    relations, heads = unpack_pairs(keys)
    return DistinctQueries(heads, relations, inverse_indices)


def compute_full_ranks(
    scorers: Scorers,
    edges: IntArray,
    known_edges: Adjacency,
    *,
    progress_label: str = "",
    map_function: ParallelMap = parallel.parallel_map,
    type_ids_by_model: Mapping[str, IntArray] | None = None,
) -> dict[str, FloatArray]:
    """Return each model's filtered rank of the tails of `edges` [n, 3]. A tie gets the mean of best and worst.

    A model in `type_ids_by_model`, whose values are [entities], ranks each answer only among the entities of its type.
    """
    heads, relations, inverse_indices = deduplicate_queries(edges[:, 0], edges[:, 1])
    order = np.argsort(inverse_indices, kind="stable")
    offsets = compute_group_offsets(inverse_indices)

    def rank_chunk(chunk: slice) -> dict[str, FloatArray]:
        rows = order[offsets[chunk.start] : offsets[chunk.stop]]
        starts, sizes = known_edges.locate_answers(heads[chunk], relations[chunk])
        ranks = {}
        for name, scores in scorers(heads[chunk], relations[chunk]):
            if not np.isfinite(scores).all():
                raise FloatingPointError(f"{name} gave a score that is not finite")
            type_ids = (type_ids_by_model or {}).get(name, np.zeros(0, np.int64))
            ranks[name] = _compute_filtered_ranks(
                scores, inverse_indices[rows] - chunk.start, edges[rows, 2], starts, sizes, known_edges.tails, type_ids
            )
        return ranks

    chunk_results = map_function(rank_chunk, make_query_chunks(len(heads), known_edges.entity_count), progress_label)
    inverse_order = np.argsort(order)
    return {
        name: np.concatenate([result[name] for result in chunk_results])[inverse_order] for name in chunk_results[0]
    }


def compute_model_ranks(
    scorer: Callable[[IntArray, IntArray], FloatArray],
    edges: IntArray,
    known_edges: Adjacency,
    *,
    progress_label: str = "",
) -> FloatArray:
    """Run `compute_full_ranks` for one model."""
    return compute_full_ranks(
        lambda heads, relations: [("A model", scorer(heads, relations))],
        edges,
        known_edges,
        progress_label=progress_label,
    )["A model"]


def sample_random_ranks(edges: IntArray, known_edges: Adjacency, rng: np.random.Generator) -> FloatArray:
    """Sample the filtered ranks of a uniformly random ranking."""
    negative_counts = (
        known_edges.entity_count
        - known_edges.locate_answers(edges[:, 0], edges[:, 1])[1]
        - ~known_edges.contains_edges(edges)
    )
    return 1.0 + rng.integers(0, negative_counts + 1)


@parallel.kernel
def _compute_filtered_ranks(
    scores: FloatArray,
    query_indices: IntArray,
    answers: IntArray,
    starts: IntArray,
    sizes: IntArray,
    known_tails: IntArray,
    type_ids: IntArray,
) -> FloatArray:
    ranks = np.empty(len(answers))
    for row in range(len(answers)):
        query = query_indices[row]
        answer = answers[row]
        query_scores = scores[query]
        if len(type_ids):
            query_scores = query_scores.copy()
            for entity in range(len(query_scores)):
                if type_ids[entity] != type_ids[answer]:
                    query_scores[entity] = -np.inf
        answer_score = query_scores[answer]
        doubled_count = -1  # a higher score adds 2 and a tie adds 1; -1 cancels the answer's tie with itself
        for entity in range(len(query_scores)):
            doubled_count += int(query_scores[entity] > answer_score) + int(query_scores[entity] >= answer_score)
        for edge in range(starts[query], starts[query] + sizes[query]):
            if known_tails[edge] != answer:
                doubled_count -= int(query_scores[known_tails[edge]] > answer_score) + int(
                    query_scores[known_tails[edge]] >= answer_score
                )
        ranks[row] = 1 + doubled_count / 2
    return ranks
