"""Feature views that measure the similarity of two sources' entities by name, text and neighborhood."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, make_batch_slices, normalize_rows, subsample_rows
from factpath.graph.adjacency import facts_to_edges, invert_relation
from factpath.names.tokens import CJK_RUN_PATTERN, normalize_name, strip_qualifier, tokenize_text
from factpath.text.alignment import analyzers
from factpath.text.sentences import find_sentence_spans
from factpath.training.encoders import encode_texts

LABEL_DIMENSIONS = 768
TRANSLATION_DIMENSIONS = 256
TRANSLATION_ITERATIONS = 8
TRANSLATION_FOLDS = 3
MAX_PARALLEL_TEXTS = 1500
MIN_TEXTS_FOR_WHITENING = 200  # per language; fewer give no reliable mean or covariance
_SIGNS = np.array([-1, 1], np.float32)


@dataclass(frozen=True)
class EntitySource:
    """The entities of one source. Missing names, texts and facts are empty."""

    names: list[list[str]]  # the title first
    texts: list[str]
    facts: IntArray  # [facts, 3]
    language: str


class FeatureView(NamedTuple):
    """Dense or sparse rows for the left entities, then the right entities. A missing value is a zero row."""

    vectors: Any
    weight: float
    is_additive: bool = False  # if True, it adds at most `weight` to the score; other views are averaged


def compute_name_keys(names: list[str]) -> set[str]:
    return {normalize_name(form) for name in names for form in (name, strip_qualifier(name))} - {""}


def compute_name_views(left: EntitySource, right: EntitySource, encoder_name: str | None) -> Iterator[FeatureView]:
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import

    names = [*left.names, *right.names]
    titles = _get_titles(names)
    romanized_titles = [analyzers.romanize_name(title) for title in titles]
    spellings = [re.sub("[^a-z0-9]", "", title) for title in romanized_titles]
    phonetic_keys = [analyzers.compute_phonetic_key(title) for title in romanized_titles]
    yield FeatureView(
        _compute_tfidf(spellings, partial(analyzers.extract_character_ngrams, min_size=2, max_size=3)), 0.3
    )
    yield FeatureView(
        _compute_tfidf(phonetic_keys, partial(analyzers.extract_character_ngrams, min_size=1, max_size=3)), 0.08
    )
    if any(keys := list(map(compute_name_keys, names))):
        yield FeatureView(CountVectorizer(analyzer=list, dtype=np.float32).fit_transform(keys), 0.3, is_additive=True)
    if encoder_name:
        yield FeatureView(_embed_texts(encoder_name, titles, len(left.names), "Encoding names"), 0.15)


def compute_text_views(left: EntitySource, right: EntitySource, encoder_name: str | None) -> Iterator[FeatureView]:
    texts = [*left.texts, *right.texts]
    if left.language == right.language:
        yield FeatureView(
            _correct_hubness(_compute_tfidf(texts, analyzers.extract_words_and_bigrams), len(left.texts)), 1.0
        )
        return
    # Across languages, the only common tokens are numbers and names in Latin script.
    latin_texts = [" ".join(tokenize_text(CJK_RUN_PATTERN.sub(" ", text[:200]))) for text in texts]
    yield FeatureView(_compute_tfidf(latin_texts, analyzers.extract_latin_terms), 0.4, is_additive=True)
    if encoder_name:
        first_sentences = [text[slice(*spans[0])] if (spans := find_sentence_spans(text)) else "" for text in texts]
        yield FeatureView(_embed_texts(encoder_name, texts, len(left.texts), "Encoding articles"), 0.67)
        yield FeatureView(
            _embed_texts(encoder_name, first_sentences, len(left.texts), "Encoding first sentences"), 0.33
        )


class NameTranslator:
    """Ridge regression from the words of a left title to the spelling vector of its matched right title."""

    def __init__(self, left: EntitySource, right: EntitySource, rng: np.random.Generator) -> None:
        self.source_features = sparse.csr_array(
            _compute_tfidf(_get_titles(left.names), analyzers.extract_words_and_bigrams)
        )
        target_features = _compute_tfidf(_get_titles(right.names), analyzers.extract_name_terms)
        projection = rng.choice(_SIGNS, (target_features.shape[1], TRANSLATION_DIMENSIONS))
        spellings = normalize_rows(target_features @ projection)
        self.target_vectors = normalize_rows(spellings - spellings.mean(axis=0) * spellings.any(axis=1, keepdims=True))
        self.fold_ids = rng.integers(TRANSLATION_FOLDS, size=len(left.names))

    def compute_view(self, matched_pairs: IntArray) -> FeatureView:
        """Translate the left titles out of fold, so that no match reinforces itself."""
        translations = np.zeros((len(self.fold_ids), TRANSLATION_DIMENSIONS), np.float32)
        left_ids, right_ids = matched_pairs.T
        for fold in range(TRANSLATION_FOLDS):
            is_training = self.fold_ids[left_ids] != fold
            features = self.source_features[left_ids[is_training]]
            targets = self.target_vectors[right_ids[is_training]]
            weights = np.zeros((features.shape[1], TRANSLATION_DIMENSIONS), np.float32)
            step_sizes = 1 / (1 + features.T @ features.sum(axis=1))[:, None]  # small enough to converge
            for _ in range(TRANSLATION_ITERATIONS):
                weights += step_sizes * (features.T @ (targets - features @ weights) - weights)
            translations[self.fold_ids == fold] = self.source_features[self.fold_ids == fold] @ weights
        return FeatureView(np.concatenate([normalize_rows(translations), self.target_vectors]), 0.35, is_additive=True)


class ParallelTextProjector:
    """Represents each text as a linear combination of its language's matched texts, by kernel ridge regression.

    The coefficients are comparable across languages, because the basis texts are paired.
    """

    def __init__(self, left: EntitySource, right: EntitySource) -> None:
        self.tfidf_matrices = [
            _compute_tfidf(
                side.texts,
                analyzers.extract_words_and_bigrams if side.language == "zh" else analyzers.extract_word_prefixes,
            )
            for side in (left, right)
        ]

    def compute_view(self, matched_pairs: IntArray, rng: np.random.Generator) -> FeatureView:
        """A matched text gets leave-one-out coefficients, so that no match reinforces itself."""
        _, unique_rows = np.unique(matched_pairs[:, 1], return_index=True)
        basis_pairs = subsample_rows(matched_pairs[unique_rows], MAX_PARALLEL_TEXTS, rng)
        vectors = []
        for features, basis_ids in zip(self.tfidf_matrices, basis_pairs.T, strict=True):
            kernel = (features @ features[basis_ids].T).toarray()
            inverse = np.linalg.inv(kernel[basis_ids] + np.eye(len(basis_ids), dtype=np.float32))
            coefficients = kernel @ inverse
            coefficients[basis_ids] = np.eye(len(basis_ids)) - inverse / np.diag(inverse)[:, None]
            vectors.append(normalize_rows(coefficients))
        return FeatureView(np.concatenate(vectors), 0.3, is_additive=True)


class LabelPropagator:
    """Propagates random labels of the matched pairs over both graphs, as in LightEA (Mao et al., EMNLP 2022).

    Two entities get similar vectors if they are near the same pairs, through relations that connect the same pairs.
    """

    def __init__(self, left: EntitySource, right: EntitySource) -> None:
        self.entity_count = len(left.names) + len(right.names)
        self.right_offset = len(left.names)
        id_offsets = [self.right_offset, left.facts[:, 1].max(initial=-1) + 1, self.right_offset]
        self.edges = facts_to_edges(np.concatenate([left.facts, right.facts + id_offsets]))

    @cached_property
    def adjacency_matrix(self) -> sparse.csr_array:
        _, _, tails = self.edges.T
        return self._build_incidence_matrix(tails, self.entity_count)

    @cached_property
    def relation_incidence(self) -> sparse.csr_array:
        _, relations, _ = self.edges.T
        return self._build_incidence_matrix(relations, relations.max() + 1)

    def compute_views(
        self, matched_pairs: IntArray, weights: FloatArray, rng: np.random.Generator
    ) -> list[FeatureView]:
        """`matched_pairs` [n, 2] are indexed from 0 on each side."""
        if not len(self.edges) or not len(matched_pairs):
            return []
        labels = self._draw_labels(matched_pairs, weights, rng)
        # An entity of high degree is less informative as a neighbor.
        damped_labels = labels * np.maximum(self.adjacency_matrix.sum(axis=1), 1)[:, None] ** np.float32(-0.3)
        neighbor_vectors = normalize_rows(self.adjacency_matrix @ damped_labels)
        head_vectors = normalize_rows(
            normalize_rows(self.relation_incidence.T @ labels)
            + 0.5 * normalize_rows(self.relation_incidence.T @ neighbor_vectors)
        )
        tail_vectors = head_vectors[invert_relation(np.arange(len(head_vectors)))]
        relation_vectors = normalize_rows(head_vectors + np.roll(tail_vectors, 1, axis=1))
        view_vectors = (
            neighbor_vectors,
            self.adjacency_matrix @ neighbor_vectors,
            self.relation_incidence @ relation_vectors,
            _sum_edge_products(self.edges, np.roll(relation_vectors, 7, axis=1), damped_labels),
        )
        return [FeatureView(normalize_rows(vectors), 0.25, is_additive=True) for vectors in view_vectors]

    def count_shared_neighbors(self, matched_pairs: IntArray, candidate_pairs: IntArray) -> IntArray:
        """Count the `matched_pairs` that are adjacent to each of the `candidate_pairs` in both graphs."""
        left, right = (
            self.adjacency_matrix[candidate_pairs[:, side] + offset][:, matched_pairs[:, side] + offset]
            for side, offset in enumerate((0, self.right_offset))
        )
        return np.asarray(left.multiply(right).sum(axis=1), int)

    def _draw_labels(self, matched_pairs: IntArray, weights: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Give both entities of each pair the same random sign vector, scaled by the pair's weight."""
        pair_count = len(matched_pairs)
        pair_labels = rng.choice(_SIGNS, (pair_count, LABEL_DIMENSIONS)) * weights[:, None].astype(np.float32)
        entity_ids = (matched_pairs + np.array([0, self.right_offset])).T.ravel()
        pair_ids = np.tile(np.arange(pair_count), 2)
        membership = sparse.csr_array(
            (np.ones(len(entity_ids), np.float32), (entity_ids, pair_ids)), (self.entity_count, pair_count)
        )
        return np.asarray(membership @ pair_labels)

    def _build_incidence_matrix(self, columns: IntArray, column_count: int) -> sparse.csr_array:
        heads, _, _ = self.edges.T
        matrix = sparse.csr_array((np.ones(len(columns), bool), (heads, columns)), (self.entity_count, column_count))
        return matrix.astype(np.float32)


@parallel.vector_kernel
def _sum_edge_products(edges: IntArray, relation_vectors: FloatArray, labels: FloatArray) -> FloatArray:
    """Sum relation times tail label for each head. Two sums are similar only if relations and neighbors both are."""
    sums = np.zeros_like(labels)
    for head, relation, tail in edges:
        for dimension in range(labels.shape[1]):
            sums[head, dimension] += relation_vectors[relation, dimension] * labels[tail, dimension]
    return sums


def _embed_texts(encoder_name: str, texts: list[str], right_offset: int, progress_label: str) -> FloatArray:
    """Encode `texts`, center each language's vectors, and partially whiten them. An empty text gets a zero row."""
    text_indices = np.flatnonzero([bool(text) for text in texts])
    vectors = encode_texts(encoder_name, [texts[index] for index in text_indices], progress_label=progress_label)
    embeddings = np.zeros((len(texts), vectors.shape[1]), np.float32)
    side_masks = [text_indices < right_offset, text_indices >= right_offset]
    if min(mask.sum() for mask in side_masks) >= MIN_TEXTS_FOR_WHITENING:
        for mask in side_masks:
            vectors[mask] = normalize_rows(vectors[mask] - vectors[mask].mean(axis=0))
        eigenvalues, eigenvectors = np.linalg.eigh(vectors.T @ vectors)
        singular_values = np.sqrt(np.maximum(eigenvalues, 0))
        vectors = vectors @ eigenvectors / np.sqrt(singular_values + np.quantile(singular_values, 0.75))
    embeddings[text_indices] = vectors
    return np.asarray(normalize_rows(embeddings))


def _correct_hubness(vectors: Any, right_offset: int) -> Any:
    """Scale each row down by its mean similarity to its 2nd to 10th nearest neighbors on the other side.

    Two articles on one entity share few words, whereas two pages generated from one template share many.
    """
    sides = (vectors[:right_offset], vectors[right_offset:])
    hubness = []
    for queries, references in (sides, sides[::-1]):
        stride = math.ceil(references.shape[0] / 3000)
        reference_sample = references[::stride].T
        for batch_slice in make_batch_slices(queries.shape[0], 2000):
            similarities = np.pad((queries[batch_slice] @ reference_sample).toarray(), ((0, 0), (10, 0)))
            hubness.append(np.sort(similarities)[:, -10:-1].mean(axis=1))
    return sparse.diags_array(np.sqrt(0.14 / (0.02 + np.concatenate(hubness))).astype(np.float32)) @ vectors


def _compute_tfidf(texts: Sequence[str], analyzer: Callable[[str], list[str]]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    if not any(map(analyzer, texts)):
        return sparse.csr_array((len(texts), 1), dtype=np.float32)
    return TfidfVectorizer(analyzer=analyzer, sublinear_tf=True, dtype=np.float32).fit_transform(texts)


def _get_titles(entity_names: list[list[str]]) -> list[str]:
    return [names[0] if names else "" for names in entity_names]
