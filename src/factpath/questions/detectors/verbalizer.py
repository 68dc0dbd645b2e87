"""Zero-shot features for relation detection, from the relations' names and a sentence encoder."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factpath.completion.features.embeddings import compute_row_dot_products
from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_offsets
from factpath.questions.detectors.wording import extract_content_words, is_example_request, replace_mask_with_pronoun
from factpath.questions.tokens import extract_terms, join_tokens, split_relation_label
from factpath.training.encoders import CachedEncoder

# A name in the plural, or one such as `people born here`.
_PLURAL_NAME_PATTERN = re.compile(r"^(?:people|\w+[^su\W]s)\b|[^su\W]s$| this | here$")


class _WordBags(NamedTuple):
    """The content words of several texts, as ragged rows."""

    offsets: IntArray  # [texts + 1] into `word_ids`
    word_ids: IntArray  # rows of `word_vectors`
    word_vectors: FloatArray


class _TermIndex(NamedTuple):
    vectorizer: Any
    name_terms: Any  # a sparse matrix [relations, terms]


class RelationVerbalizer:
    """Generates phrases for each row of `relations`: `label`, `inverse`, `head_type` and `tail_type`."""

    def __init__(self, relations: pd.DataFrame, encoder: CachedEncoder) -> None:
        self.encoder = encoder
        self.relations = relations
        label_segments = [split_relation_label(label) for label in relations["label"]]
        self.names = [segments[-1] for segments in label_segments]
        # A Freebase label includes the type of its head.
        head_types = [
            segments[-2] if len(segments) > 1 and not is_inverse else head_type
            for segments, is_inverse, head_type in zip(
                label_segments, relations["inverse"], relations["head_type"], strict=True
            )
        ]
        descriptions = list(zip(head_types, self.names, relations["tail_type"], relations["inverse"], strict=True))
        self.phrases = {
            "name": self.names,
            "typed": [
                join_tokens(
                    [*tail_type.split(), *name.split(), *head_type.split()]
                    if is_inverse
                    else [*head_type.split(), *name.split(), *(word for word in tail_type.split() if word not in name)]
                )
                for head_type, name, tail_type, is_inverse in descriptions
            ],
            "asked": [
                f"which {tail_type} {name} this {head_type}"
                if is_inverse
                else f"what is the {name} of this {head_type}"
                for head_type, name, tail_type, is_inverse in descriptions
            ],
            "owner": [head_type or name for head_type, name, _, _ in descriptions],
        }
        self.domains = [segments[0] for segments in label_segments]

    @cached_property
    def vectors(self) -> dict[str, FloatArray]:
        """An array [relations, dimensions] for each variant in `phrases`."""
        vectors = self.encoder.encode_texts(
            [text for texts in self.phrases.values() for text in texts], progress_label="Encoding relations"
        )
        return dict(zip(self.phrases, np.split(vectors, len(self.phrases)), strict=True))

    def compute_features(
        self, masked_questions: Sequence[str], question_indices: IntArray, candidates: IntArray
    ) -> dict[str, FloatArray]:
        """Return the features of each pair of `question_indices` (into `masked_questions`) and `candidates`."""
        words = [extract_content_words(text) for text in masked_questions]
        question_vectors = self.encoder.encode_texts(
            list(map(replace_mask_with_pronoun, masked_questions)), progress_label="Encoding questions"
        )
        columns = {
            f"like_{variant}": compute_row_dot_products(question_vectors, question_indices, vectors, candidates)
            for variant, vectors in self.vectors.items()
        }
        question_bags = self._build_word_bags(words)
        for variant, relation_bags in self._relation_bags.items():
            columns[f"words_explained_by_{variant}"], columns[f"words_of_{variant}_asked"] = _match_words(
                question_bags, question_indices, relation_bags, candidates
            )
        is_plural = np.array([bool(_PLURAL_NAME_PATTERN.search(name)) for name in self.names], np.float32)
        columns["lists_many"] = is_plural[candidates]
        columns["gives_an_example"] = (
            columns["lists_many"] * np.array(list(map(is_example_request, masked_questions)))[question_indices]
        )
        vectorizer, name_terms = self._term_index
        shared_term_counts = (
            vectorizer.transform(masked_questions)[question_indices].multiply(name_terms[candidates]).sum(axis=1).A1
        )
        return columns | {
            "terms_shared": np.log1p(shared_term_counts),
            "terms_of_name_asked": shared_term_counts / np.maximum(name_terms.getnnz(axis=1), 1)[candidates],
        }

    @cached_property
    def _term_index(self) -> _TermIndex:
        """The exact terms of each name, which a sentence encoder does not preserve."""
        from sklearn.feature_extraction.text import CountVectorizer

        vectorizer = CountVectorizer(analyzer=extract_terms, binary=True, dtype=np.float32).fit([*self.names, "name"])
        return _TermIndex(vectorizer, vectorizer.transform(self.names))

    @cached_property
    def _relation_bags(self) -> dict[str, _WordBags]:
        descriptions = [
            f"{domain} {phrase}" for domain, phrase in zip(self.domains, self.phrases["typed"], strict=True)
        ]
        return {
            variant: self._build_word_bags([extract_content_words(text) for text in texts])
            for variant, texts in (("name", self.names), ("all", descriptions))
        }

    def _build_word_bags(self, texts: list[list[str]]) -> _WordBags:
        word_ids, vocabulary = pd.factorize(np.array([word for words in texts for word in words] or [""], object))
        offsets = compute_offsets(np.array(list(map(len, texts))))
        return _WordBags(offsets, word_ids, self.encoder.encode_texts(vocabulary.tolist()))


@parallel.vector_kernel
def _match_words(
    questions: _WordBags, question_indices: IntArray, relations: _WordBags, candidates: IntArray
) -> FloatArray:
    """Return [2, pairs]: the mean squared cosine of each question word with its best relation word, and the reverse."""
    question_vectors = questions.word_vectors
    relation_vectors = relations.word_vectors
    scores = np.zeros((2, len(question_indices)), np.float32)
    for row in range(len(question_indices)):
        question = question_indices[row]
        relation = candidates[row]
        question_words = questions.word_ids[questions.offsets[question] : questions.offsets[question + 1]]
        relation_words = relations.word_ids[relations.offsets[relation] : relations.offsets[relation + 1]]
        relation_word_maxima = np.zeros(len(relation_words), np.float32)
        for question_word in question_words:
            max_cosine = np.float32(0)
            for index, relation_word in enumerate(relation_words):
                cosine = np.float32(0)
                for dimension in range(question_vectors.shape[1]):
                    cosine += question_vectors[question_word, dimension] * relation_vectors[relation_word, dimension]
                max_cosine = max(max_cosine, cosine)
                relation_word_maxima[index] = max(relation_word_maxima[index], cosine)
            scores[0, row] += max_cosine**2 / len(question_words)
        for value in relation_word_maxima:
            scores[1, row] += value**2 / len(relation_words)
    return scores
