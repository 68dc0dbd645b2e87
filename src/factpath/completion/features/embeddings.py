"""Computations on an embedding model: top-k tails, normalized scores and cosine similarities."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_offsets,
    compute_run_offsets,
)
from factpath.embeddings.base import EmbeddingModel
from factpath.graph.adjacency import Adjacency, invert_relation
from factpath.graph.graph import Graph
from factpath.traversal.path_search import find_group, get_sample_index

# A query is normalized over this many of the relation's tails, not over all entities: each candidate has its own query.
NORMALIZER_SAMPLE_SIZE = 512
SIMILARITY_SAMPLE_SIZE = 24
_MASKED_SCORE = np.float32(-1e30)


class CandidateSelection(NamedTuple):
    offsets: IntArray  # [queries + 1] into `tails`
    tails: IntArray
    log_normalizers: FloatArray  # [queries, 2] without the known answers, and with them


class SampledScores(NamedTuple):
    """[edges] each."""

    score: FloatArray
    among_new: FloatArray  # the log softmax without the query's known answers
    among_all: FloatArray  # and with them
    log_rank: FloatArray  # among the unknown answers


class _HeadSample(NamedTuple):
    entities: IntArray
    log_weights: FloatArray  # the log of the number of heads that each entity represents


class EmbeddingFeatures:
    def __init__(self, model: EmbeddingModel, graph: Graph) -> None:
        self.model = model
        self.graph = graph
        self.entity_vectors = model.entities.detach().numpy()[: len(graph.nodes)]
        self._identity_columns = np.arange(len(graph.nodes), dtype=np.int32)
        self._tail_samples: dict[int, _HeadSample] = {}

    @cached_property
    def unit_vectors(self) -> FloatArray:
        """Unit vectors of all entities of the graph, with zeros for those that were added after training."""
        vectors = np.zeros((len(self.graph.nodes), self.entity_vectors.shape[1]), np.float32)
        norms = np.linalg.norm(self.entity_vectors, axis=1, keepdims=True) + 1e-12
        np.divide(self.entity_vectors, norms, out=vectors[: len(self.entity_vectors)])
        return vectors

    def score_tails(self, heads: IntArray, relations: IntArray) -> FloatArray:
        """Return scores [queries, entities that have a vector]."""
        return self.model.query_vectors(heads, relations) @ self.entity_vectors.T

    def select_candidates(
        self, scores: FloatArray, heads: IntArray, relations: IntArray, candidate_counts: IntArray
    ) -> CandidateSelection:
        """Select each query's highest-scoring unknown tails."""
        starts, answer_counts = self.graph.adjacency.locate_answers(heads, relations)
        answers = self.graph.adjacency.tails
        tails, counts = _select_unknown_tails(scores, starts, answer_counts, answers, candidate_counts)
        log_normalizers = _compute_log_normalizers(scores, starts, answer_counts, answers, self._identity_columns)
        return CandidateSelection(compute_offsets(counts), tails, log_normalizers)

    def compute_features(self, heads: IntArray, relations: IntArray, tails: IntArray) -> dict[str, FloatArray]:
        """Return the similarities, and the scores as an answer to each end's query, of edges grouped by relation."""
        features = compute_similarity_features(self.unit_vectors, self.graph, heads, relations, tails)
        for prefix, scores in (
            ("embedding", self._score_against_sample(heads, relations, tails)),
            ("backward", self._score_against_sample(tails, invert_relation(relations), heads)),
        ):
            features |= {f"{prefix}_{name}": values for name, values in scores._asdict().items()}
        return features

    def _score_against_sample(self, heads: IntArray, relations: IntArray, tails: IntArray) -> SampledScores:
        """Compare each tail with a sample of its relation's tails. The edges must be grouped by relation."""
        columns = np.empty((len(SampledScores._fields), len(heads)), np.float32)
        for start, stop in pairwise(compute_run_offsets(relations)):
            rows = slice(start, stop)
            columns[:, rows] = self._score_relation(heads[rows], int(relations[start]), tails[rows])
        return SampledScores(*columns)

    def _score_relation(self, heads: IntArray, relation: int, tails: IntArray) -> SampledScores:
        unique_heads, query_indices = np.unique(heads, return_inverse=True)
        relations = np.full(len(unique_heads), relation)
        query_vectors = self.model.query_vectors(unique_heads, relations)
        if relation not in self._tail_samples:
            self._tail_samples[relation] = self._sample_heads(invert_relation(relation))
        sample = self._tail_samples[relation]
        entity_columns = np.full(len(self.graph.nodes), len(sample.entities), np.int32)
        entity_columns[sample.entities] = np.arange(len(sample.entities))
        adjacency = self.graph.adjacency
        starts, answer_counts = adjacency.locate_answers(unique_heads, relations)
        sample_scores = query_vectors @ self.entity_vectors[sample.entities].T + sample.log_weights
        known_answers = (starts, answer_counts, adjacency.tails, entity_columns)
        filtered_normalizers, full_normalizers = _compute_log_normalizers(sample_scores, *known_answers)[
            query_indices
        ].T
        has_embedding = tails < len(self.entity_vectors)
        scores = compute_row_dot_products(query_vectors, query_indices, self.entity_vectors, tails * has_embedding)
        scores *= has_embedding
        order = np.argsort(query_indices, kind="stable")
        ranks = _compute_soft_ranks(
            sample_scores, np.exp(sample.log_weights), *known_answers, query_indices, order, scores
        )
        return SampledScores(
            score=scores,
            among_new=scores - np.logaddexp(filtered_normalizers, scores),
            among_all=scores - np.logaddexp(full_normalizers, scores),
            log_rank=np.log1p(ranks),
        )

    def _sample_heads(self, relation: int) -> _HeadSample:
        """Select the relation's most frequent heads, and an evenly spaced sample of the others."""
        heads = self.graph.get_heads(relation)
        heads = heads[heads < len(self.entity_vectors)]
        if not len(heads):  # a fold may hold out all facts of a rare relation
            heads = np.zeros(1, np.int64)
        log_weights = np.zeros(min(len(heads), NORMALIZER_SAMPLE_SIZE), np.float32)
        if len(heads) <= NORMALIZER_SAMPLE_SIZE:
            return _HeadSample(heads, log_weights)
        half_size = NORMALIZER_SAMPLE_SIZE // 2
        answer_counts = self.graph.adjacency.locate_answers(heads, np.full(len(heads), relation))[1]
        heads = heads[np.argsort(-answer_counts, kind="stable")]
        log_weights[half_size:] = np.log((len(heads) - half_size) / half_size)
        sampled_heads = heads[np.linspace(half_size, len(heads) - 1, half_size).astype(int)]
        return _HeadSample(np.concatenate([heads[:half_size], sampled_heads]), log_weights)


def compute_similarity_features(
    unit_vectors: FloatArray, graph: Graph, heads: IntArray, relations: IntArray, tails: IntArray
) -> dict[str, FloatArray]:
    """Return the cosines of each tail with its query's known answers, and of each head with the tail's known heads."""
    tail_maxima, tail_means = _compute_answer_cosines(unit_vectors, graph.adjacency, heads, relations, tails)
    head_maxima, head_means = _compute_answer_cosines(
        unit_vectors, graph.adjacency, tails, invert_relation(relations), heads
    )
    return {
        "like_answers_best": tail_maxima,
        "like_answers_mean": tail_means,
        "like_heads_best": head_maxima,
        "like_heads_mean": head_means,
        "like_each_other": compute_row_dot_products(unit_vectors, heads, unit_vectors, tails),
    }


@parallel.kernel
def _select_unknown_tails(
    scores: FloatArray, starts: IntArray, answer_counts: IntArray, answers: IntArray, candidate_counts: IntArray
) -> tuple[IntArray, IntArray]:
    entity_count = scores.shape[1]
    tails = np.empty(candidate_counts.sum(), np.int64)
    counts = np.empty(len(scores), np.int64)
    entities = np.arange(entity_count)
    masked_scores = np.empty(entity_count, np.float32)
    tail_count = 0
    for query in range(len(scores)):
        for entity in range(entity_count):
            masked_scores[entity] = scores[query, entity]
        for edge in range(starts[query], starts[query] + answer_counts[query]):
            if answers[edge] < entity_count:
                masked_scores[answers[edge]] = _MASKED_SCORE
        top_tails = parallel.select_top_k(masked_scores, entities, candidate_counts[query], _MASKED_SCORE)
        counts[query] = len(top_tails)
        for tail in top_tails:
            tails[tail_count] = tail
            tail_count += 1
    return tails[:tail_count], counts


@parallel.vector_kernel
def _compute_log_normalizers(
    scores: FloatArray, starts: IntArray, answer_counts: IntArray, answers: IntArray, entity_columns: IntArray
) -> FloatArray:
    """Return each row's log-sum-exp [rows, 2]: without the columns of its known answers, and with them."""
    log_normalizers = np.empty((len(scores), 2), np.float32)
    exponentials = np.empty(scores.shape[1], np.float32)
    for row in range(len(scores)):
        max_score = parallel.compute_shifted_exp(scores[row], exponentials)
        known_sum = 0.0
        unknown_sum = np.float32(1e-12)
        for edge in range(starts[row], starts[row] + answer_counts[row]):
            answer_column = entity_columns[answers[edge]]
            if answer_column < len(exponentials):
                known_sum += exponentials[answer_column]
                exponentials[answer_column] = 0
        for column in range(len(exponentials)):
            unknown_sum += exponentials[column]
        log_normalizers[row, 0] = max_score + np.log(unknown_sum)
        log_normalizers[row, 1] = max_score + np.log(unknown_sum + known_sum)
    return log_normalizers


@parallel.vector_kernel
def _compute_soft_ranks(
    sample_scores: FloatArray,
    weights: FloatArray,
    starts: IntArray,
    answer_counts: IntArray,
    answers: IntArray,
    entity_columns: IntArray,
    query_indices: IntArray,
    order: IntArray,
    scores: FloatArray,
) -> FloatArray:
    """Return the sum over the unknown sampled entities of weight times sigmoid(their score - the row's score).

    Unlike a count, it does not jump with rounding. `sample_scores` include log `weights`. `order` groups the queries.
    """
    ranks = np.empty(len(scores), np.float32)
    exponentials = np.empty(sample_scores.shape[1], np.float32)
    inverse_weights = 1 / weights
    query = -1
    max_score = np.float32(0)
    for row in order:
        if query_indices[row] != query:
            query = query_indices[row]
            max_score = parallel.compute_shifted_exp(sample_scores[query], exponentials)
            for edge in range(starts[query], starts[query] + answer_counts[query]):
                if entity_columns[answers[edge]] < len(exponentials):
                    exponentials[entity_columns[answers[edge]]] = 0
        exponential = np.float32(np.exp(min(max(scores[row] - max_score, -50.0), 50.0)))
        total = np.float32(0)
        for column in range(len(exponentials)):
            total += exponentials[column] / (exponentials[column] * inverse_weights[column] + exponential)
        ranks[row] = total
    return ranks


@parallel.vector_kernel
def _compute_dot_product(left: FloatArray, right: FloatArray) -> float:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return float(total)


@parallel.vector_kernel
def compute_row_dot_products(
    left: FloatArray, left_rows: IntArray, right: FloatArray, right_rows: IntArray
) -> FloatArray:
    products = np.empty(len(left_rows), np.float32)
    for row in range(len(products)):
        products[row] = _compute_dot_product(left[left_rows[row]], right[right_rows[row]])
    return products


@parallel.vector_kernel
def _compute_answer_cosines(
    unit_vectors: FloatArray, adjacency: Adjacency, heads: IntArray, relations: IntArray, tails: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the maximum and the mean cosine of each tail with a sample of its query's known answers."""
    maxima = np.zeros(len(heads), np.float32)
    means = np.zeros(len(heads), np.float32)
    for row in range(len(heads)):
        group = find_group(adjacency.entity_offsets, adjacency.group_relations, heads[row], relations[row])
        if group < 0:
            continue
        start = adjacency.group_offsets[group]
        size = adjacency.group_offsets[group + 1] - start
        sample_size = min(size, SIMILARITY_SAMPLE_SIZE)
        for index in range(sample_size):
            answer = adjacency.tails[get_sample_index(start, size, index, sample_size, 0)]
            cosine = _compute_dot_product(unit_vectors[tails[row]], unit_vectors[answer])
            maxima[row] = max(maxima[row], cosine)
            means[row] += cosine / sample_size
    return maxima, means
