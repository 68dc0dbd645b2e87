"""Candidates and features from entity names and descriptions: name mentions and TF-IDF similarities."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    FeatureProvider,
    QueryBatch,
)
from factpath.core import parallel
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_offsets,
    compute_segment_ids,
    concatenate_ranges,
    pack_pairs,
    select_top_k_per_group,
)
from factpath.graph.adjacency import Adjacency, invert_relation
from factpath.graph.graph import Graph
from factpath.names.tokens import tokenize_text
from factpath.traversal.path_search import find_group, get_sample_index

MIN_DESCRIPTION_COVERAGE = 0.2  # the fraction of the training entities that must have a description
MAX_TEXT_WORDS = 120
MAX_NAME_WORDS = 5
MAX_ENTITIES_PER_NAME = 200
MAX_CANDIDATES_PER_QUERY = 25
NEIGHBOR_SAMPLE_SIZE = 16
_SUFFIX_PATTERN = re.compile(r"(?<=...)(?:ing|ed|e?s|e)$")
_CSR_ATTRIBUTES = ("data", "indices", "indptr", "shape")


class CsrArrays(NamedTuple):
    """A sparse matrix in a form that Numba accepts."""

    indptr: IntArray
    indices: IntArray  # sorted within each row
    values: FloatArray


def has_descriptions(graph: Graph) -> bool:
    return bool((graph.nodes["description"] != "").mean() >= MIN_DESCRIPTION_COVERAGE)


def get_entity_texts(graph: Graph) -> list[str]:
    """Return each entity's description, prefixed with its name unless it already starts with it."""
    return [
        text if text.startswith(name) else f"{name}: {text}"
        for name, text in zip(graph.nodes["name"].tolist(), graph.nodes["description"].tolist(), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class DescriptionIndex:
    """Sparse matrices with one row per entity of the run's graph."""

    names: sparse.csr_array  # the name, one-hot
    mentions: sparse.csr_array  # the names in the description, with more weight on earlier ones
    words: sparse.csr_array  # the unit IDF vector of the words of the name and the description
    name_words: sparse.csr_array  # the same for the name alone
    name_letters: sparse.csr_array  # the same for the name's character trigrams

    @classmethod
    def from_graph(cls, graph: Graph, training_entity_count: int) -> Self:
        """Compute the IDF over the first `training_entity_count` entities, so that no test file changes it."""
        stem_word = cache(lambda word: _SUFFIX_PATTERN.sub("", word))

        def stem_texts(texts: list[str]) -> list[list[str]]:
            return [list(map(stem_word, tokenize_text(text)[:MAX_TEXT_WORDS])) for text in texts]

        names = stem_texts(graph.nodes["name"].tolist())
        texts = stem_texts(get_entity_texts(graph))
        keys = [" ".join(name) for name in names]
        name_ids = {key: index for index, key in enumerate(dict.fromkeys(keys)) if key}
        shape = (len(keys), len(keys) + 1)
        mention_rows = (_find_names(text[len(name) :], name_ids) for name, text in zip(names, texts, strict=True))
        trigrams = [[f" {key} "[start : start + 3] for start in range(len(key))] for key in keys]
        word_vectors = _compute_idf_vectors([*texts, *names], training_entity_count)
        return cls(
            names=_build_sparse_matrix(({name_ids[key]: 1.0} if key else {} for key in keys), shape),
            mentions=_build_sparse_matrix(mention_rows, shape),
            words=word_vectors[: len(keys)],
            name_words=word_vectors[len(keys) :],
            name_letters=_compute_idf_vectors(trigrams, training_entity_count),
        )

    def get_matrices(self) -> dict[str, sparse.csr_array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(eq=False)
class DescriptionProvider(FeatureProvider):
    name = "descriptions"
    initial_weights: ClassVar = {"description_tail_named": 1.0, "description_head_named": 1.0}

    index: DescriptionIndex

    def __post_init__(self) -> None:
        self._matrices = {name: matrix.copy() for name, matrix in self.index.get_matrices().items()}
        for matrix in self._matrices.values():
            matrix.resize(len(self.graph.nodes), matrix.shape[1])
        names = self._matrices["names"]
        mentions = self._matrices["mentions"]
        # A name that belongs only to held-out entities must not count in training.
        mentions.data *= names.sum(axis=0)[mentions.indices] > 0
        mentions.eliminate_zeros()
        self._log_same_name_counts = np.log1p(names @ (names > 0).sum(axis=0))
        self._log_mention_counts = np.log1p(names @ (mentions > 0).sum(axis=0))

    def generate_candidates(self, queries: QueryBatch) -> IntArray:
        """Propose the entities that the head's description names, and those whose description names the head."""
        keys = []
        for head_matrix_name, tail_matrix_name in (("mentions", "names"), ("names", "mentions")):
            head_names = self._matrices[head_matrix_name][queries.heads]
            entities_by_name = self._transposed_matrices[tail_matrix_name]
            entity_counts = np.diff(entities_by_name.indptr)[head_names.indices]
            sample_sizes = np.minimum(entity_counts, MAX_ENTITIES_PER_NAME)
            entries = concatenate_ranges(entities_by_name.indptr[head_names.indices], sample_sizes)
            query_indices = np.repeat(compute_segment_ids(head_names.indptr), sample_sizes)
            tails = entities_by_name.indices[entries].astype(np.int64)
            edges = np.column_stack([queries.heads[query_indices], queries.relations[query_indices], tails])
            name_weights = head_names.data / np.sqrt(np.maximum(entity_counts, 1))
            scores = np.repeat(name_weights, sample_sizes) * entities_by_name.data[entries]
            rows = np.flatnonzero(~self.graph.adjacency.contains_edges(edges))
            rows = rows[select_top_k_per_group(query_indices[rows], scores[rows], MAX_CANDIDATES_PER_QUERY)]
            keys.append(pack_pairs(query_indices, tails)[rows])
        return np.concatenate(keys)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        return self.compute_edge_features(*candidates.edge_columns)

    def compute_edge_features(self, heads: IntArray, relations: IntArray, tails: IntArray) -> dict[str, FloatArray]:
        arrays = {
            name: CsrArrays(matrix.indptr, matrix.indices, matrix.data) for name, matrix in self._matrices.items()
        }
        features = {
            name: _compute_dot_products(arrays[name], heads, arrays[name], tails)
            for name in ("words", "name_words", "name_letters")
        }
        any_relation = np.full(len(heads), -1)
        for endpoint, sources, steps, targets in (
            ("head", heads, relations, tails),
            ("tail", tails, invert_relation(relations), heads),
        ):
            features[f"{endpoint}_named"] = _compute_dot_products(arrays["names"], sources, arrays["mentions"], targets)
            features[f"{endpoint}_name_words"] = _compute_dot_products(
                arrays["name_words"], sources, arrays["words"], targets
            )
            for suffix, neighbor_matrix, neighbor_relations, target_matrix in (
                ("neighbour_named", "names", any_relation, "mentions"),
                ("neighbour_words", "words", any_relation, "words"),
                ("answer_words", "words", steps, "words"),
                ("answer_mentions", "mentions", steps, "mentions"),
                ("answer_name", "name_words", steps, "name_words"),
            ):
                features[f"{endpoint}_{suffix}"] = _compute_max_neighbor_products(
                    self.graph.adjacency,
                    arrays[neighbor_matrix],
                    sources,
                    neighbor_relations,
                    arrays[target_matrix],
                    targets,
                )
            features[f"{endpoint}_namesakes"] = self._log_same_name_counts[sources]
            features[f"{endpoint}_mentioners"] = self._log_mention_counts[sources]
        return {f"description_{name}": values for name, values in features.items()}

    def export_artifacts(self) -> dict[str, Artifact]:
        tensors = {
            f"{name}.{attribute}": torch.tensor(getattr(matrix, attribute))
            for name, matrix in self.index.get_matrices().items()
            for attribute in _CSR_ATTRIBUTES
        }
        return {"descriptions.safetensors": tensors}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        tensors = artifacts.get("descriptions.safetensors")
        if tensors is None:
            return None
        matrices = {}
        for field in fields(DescriptionIndex):
            data, indices, indptr, shape = (tensors[f"{field.name}.{name}"].numpy() for name in _CSR_ATTRIBUTES)
            matrices[field.name] = sparse.csr_array((data, indices, indptr), tuple(shape))
        return cls(graph, DescriptionIndex(**matrices))

    @cached_property
    def _transposed_matrices(self) -> dict[str, sparse.csr_array]:
        return {name: self._matrices[name].T.tocsr() for name in ("names", "mentions")}


def _find_names(words: list[str], name_ids: dict[str, int]) -> dict[int, float]:
    """Return the weight of each name in `words`, which decreases with the position of its first occurrence."""
    weights = {}
    for start in reversed(range(len(words))):
        for length in range(1, MAX_NAME_WORDS + 1):
            name_id = name_ids.get(" ".join(words[start : start + length]))
            if name_id is not None:
                weights[name_id] = (1 + start) ** -0.5
    return weights


def _build_sparse_matrix(rows: Iterable[dict[int, float]], shape: tuple[int, int]) -> sparse.csr_array:
    entries = [(row_index, column, value) for row_index, row in enumerate(rows) for column, value in row.items()]
    row_indices, columns, values = np.array(entries).reshape(-1, 3).T
    return sparse.csr_array(
        (values.astype(np.float32), (row_indices.astype(np.int32), columns.astype(np.int32))), shape
    )


def _compute_idf_vectors(documents: list[list[str]], training_count: int) -> sparse.csr_array:
    """Return unit vectors of binary term counts times the IDF over the first `training_count` documents."""
    term_ids, vocabulary = pd.factorize(np.array([term for document in documents for term in document], object))
    document_ids = compute_segment_ids(compute_offsets(np.array(list(map(len, documents)))))
    shape = (len(documents), len(vocabulary) + 1)
    incidence = sparse.csr_array((np.ones(len(term_ids), bool), (document_ids, term_ids)), shape)
    matrix = incidence * np.log((training_count + 2) / (incidence[:training_count].sum(axis=0) + 1))
    matrix = sparse.csr_array(matrix * (matrix.power(2).sum(axis=1)[:, None] + 1e-12) ** -0.5, dtype=np.float32)
    matrix.sort_indices()
    return sparse.csr_array((matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)), shape)


@parallel.inner_kernel
def _compute_dot_product(left: CsrArrays, left_row: int, right: CsrArrays, right_row: int) -> float:
    left_index = left.indptr[left_row]
    right_index = right.indptr[right_row]
    total = 0.0
    while left_index < left.indptr[left_row + 1] and right_index < right.indptr[right_row + 1]:
        left_column = left.indices[left_index]
        right_column = right.indices[right_index]
        total += left.values[left_index] * right.values[right_index] * (left_column == right_column)
        left_index += left_column <= right_column
        right_index += right_column <= left_column
    return total


@parallel.kernel
def _compute_dot_products(left: CsrArrays, left_rows: IntArray, right: CsrArrays, right_rows: IntArray) -> FloatArray:
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(left_rows)):
        products[pair] = _compute_dot_product(left, left_rows[pair], right, right_rows[pair])
    return products


@parallel.kernel
def _compute_max_neighbor_products(
    adjacency: Adjacency, left: CsrArrays, sources: IntArray, relations: IntArray, right: CsrArrays, targets: IntArray
) -> FloatArray:
    """Return the largest dot product of each target's `right` row with the `left` row of a neighbor of its source.

    The neighbors are sampled from those under the pair's relation, or under any relation if that is -1.
    """
    maxima = np.zeros(len(sources), np.float32)
    for pair in range(len(sources)):
        first_group = adjacency.entity_offsets[sources[pair]]
        last_group = adjacency.entity_offsets[sources[pair] + 1]
        if relations[pair] >= 0:
            group = find_group(adjacency.entity_offsets, adjacency.group_relations, sources[pair], relations[pair])
            first_group = max(group, 0)
            last_group = group + 1
        start = adjacency.group_offsets[first_group]
        size = adjacency.group_offsets[last_group] - start
        sample_size = min(size, NEIGHBOR_SAMPLE_SIZE)
        for index in range(sample_size):
            neighbor = adjacency.tails[get_sample_index(start, size, index, sample_size, 0)]
            if neighbor != targets[pair]:
                maxima[pair] = max(maxima[pair], _compute_dot_product(left, neighbor, right, targets[pair]))
    return maxima
