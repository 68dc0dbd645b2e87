"""Features from LSA vectors of the corpus text about each entity: similar text suggests similar facts."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.completion.features.embeddings import compute_row_dot_products, compute_similarity_features
from factpath.completion.features.provider import (
    CandidateSet,
    FeatureProvider,
)
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_offsets,
    compute_run_offsets,
)
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph
from factpath.names.tokens import tokenize_text
from factpath.training.lsa import fit_lsa

DIMENSIONS = 256
MAX_VOCABULARY_SIZE = 50_000
L2_PENALTY = 1.0


class _RidgeStatistics(NamedTuple):
    """Statistics of the topic vectors of one relation's heads."""

    mean: FloatArray  # [dimensions]
    inverse_scatter: FloatArray  # [dimensions, dimensions] with `L2_PENALTY` on the diagonal before inversion
    head_count: int


@dataclass(eq=False)
class TopicProvider(FeatureProvider):
    """Exports no artifact: format 1 stores `topic_vectors` with the mention index."""

    name = "topics"

    topic_vectors: FloatArray  # [training entities, dimensions]

    def __post_init__(self) -> None:
        new_entity_count = len(self.graph.nodes) - len(self.topic_vectors)
        self._vectors = np.pad(self.topic_vectors, ((0, new_entity_count), (0, 0)))
        self._statistics_by_relation: dict[int, _RidgeStatistics] = {}

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        heads, relations, tails = candidates.edge_columns
        tail_predictions = np.zeros(len(heads), np.float32)
        head_predictions = np.zeros(len(heads), np.float32)
        for start, stop in pairwise(compute_run_offsets(relations)):
            rows = slice(start, stop)
            relation = int(relations[start])
            tail_predictions[rows] = self._predict_edges(heads[rows], relation, tails[rows])
            head_predictions[rows] = self._predict_edges(tails[rows], invert_relation(relation), heads[rows])
        features = compute_similarity_features(self._vectors, self.graph, heads, relations, tails)
        features["suggests_tail"] = np.sqrt(tail_predictions.clip(0))
        features["suggests_head"] = np.sqrt(head_predictions.clip(0))
        return {f"text_{name}": values for name, values in features.items()}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        tensors = artifacts.get("text.safetensors")
        return None if tensors is None else cls(graph, tensors["directions"].numpy())

    def _predict_edges(self, heads: IntArray, relation: int, tails: IntArray) -> FloatArray:
        """Predict each edge from its head's topic vector, by a ridge regression per tail over the known heads."""
        if relation not in self._statistics_by_relation:
            self._statistics_by_relation[relation] = self._compute_ridge_statistics(relation)
        mean, inverse_scatter, head_count = self._statistics_by_relation[relation]
        heads, head_indices = np.unique(heads, return_inverse=True)
        tails, tail_indices = np.unique(tails, return_inverse=True)
        segment_ids, known_heads = self.graph.adjacency.get_answers(
            tails, np.full(len(tails), invert_relation(relation))
        )
        known_counts = np.bincount(segment_ids, minlength=len(tails))
        incidence = sparse.csr_array(
            (np.ones(len(known_heads), np.float32), known_heads, compute_offsets(known_counts)),
            (len(tails), len(self._vectors)),
        )
        centered_sums = incidence @ self._vectors - known_counts[:, None].astype(np.float32) * mean
        projections = (self._vectors[heads] - mean) @ inverse_scatter
        intercepts = known_counts[tail_indices] / head_count
        return compute_row_dot_products(projections, head_indices, centered_sums, tail_indices) + intercepts

    def _compute_ridge_statistics(self, relation: int) -> _RidgeStatistics:
        vectors = self._vectors[self.graph.get_heads(relation)]
        head_count = max(len(vectors), 1)
        mean = vectors.sum(axis=0) / np.float32(head_count)
        scatter = (vectors - mean).T @ (vectors - mean) + L2_PENALTY * np.eye(len(mean))
        return _RidgeStatistics(mean, np.linalg.inv(scatter).astype(np.float32), head_count)


def compute_topic_vectors(
    texts: list[str], sentences: pd.DataFrame, mentions: IntArray, entity_count: int, *, seed: int
) -> FloatArray:
    """Apply LSA to each entity's documents, with more weight on early sentences, or else to its mentions."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    subjects = sentences["subject"].to_numpy()
    subject_sentence_ids = np.flatnonzero(subjects >= 0)
    mention_sentence_ids, mention_entities = mentions.T[:2]
    has_no_document = ~np.isin(mention_entities, subjects)
    positions = sentences["place"].to_numpy()[subject_sentence_ids]
    weights = np.append(1 + 6 / (1 + positions) ** 2, np.ones(has_no_document.sum()))
    entities = np.append(subjects[subject_sentence_ids], mention_entities[has_no_document])
    sentence_ids = np.append(subject_sentence_ids, mention_sentence_ids[has_no_document])
    sentence_weights = sparse.csr_array((weights, (entities, sentence_ids)), (entity_count, len(texts)))

    vectorizer = HashingVectorizer(analyzer=tokenize_text, alternate_sign=False, norm=None)
    term_counts = sentence_weights @ vectorizer.transform(texts)
    document_frequencies = np.asarray((term_counts > 0).sum(axis=0)).ravel()
    vocabulary_size = min(MAX_VOCABULARY_SIZE, int(np.sum(document_frequencies > 1)))
    if not vocabulary_size:
        return np.zeros((entity_count, 1), np.float32)
    vocabulary = np.argsort(-document_frequencies, kind="stable")[:vocabulary_size]
    term_counts = sparse.csr_matrix(term_counts)[:, vocabulary].astype(np.float32)
    tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(term_counts)
    has_text = tfidf.getnnz(axis=1) > 0
    return fit_lsa(tfidf, DIMENSIONS, seed=seed).embed_fitted_rows() * has_text[:, None]
