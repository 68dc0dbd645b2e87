"""Pretrained ("general") vectors of relations and words, which do not depend on any training question."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import FloatArray, normalize_rows
from factpath.core.errors import FactpathError
from factpath.questions.question_sets import QuestionSet
from factpath.questions.tokens import split_relation_label, tokenize_question
from factpath.training.lsa import fit_lsa


class PretrainedVectors(NamedTuple):
    source: str  # joint, file or factorised
    relations: FloatArray  # [relations, dimensions] unit rows, or zeros
    words: dict[str, FloatArray]

    @classmethod
    def from_table(cls, source: str, table: pd.DataFrame, questions: QuestionSet) -> Self:
        """Read the columns `kind`, `id` and `vector`. An inverse relation gets the negated vector."""
        relations = table[table["kind"] == "relation"].drop_duplicates("id")
        words = table[table["kind"] == "word"].drop_duplicates("id")
        row_indices = pd.Index(relations["id"]).get_indexer(questions.relations["label"])
        if (row_indices < 0).all():
            raise FactpathError(
                f"The general vectors have no relation of the questions, such as {questions.relations['label'][0]!r}."
            )
        signs = np.where(questions.relations["inverse"], -1, 1) * (row_indices >= 0)
        vectors = normalize_rows(np.stack(relations["vector"])[row_indices] * signs[:, None]).astype(np.float32)
        return cls(
            source,
            vectors,
            {
                word: normalize_rows(vector).astype(np.float32)
                for word, vector in zip(words["id"], words["vector"], strict=True)
            },
        )

    @classmethod
    def from_parquet(cls, path: Path, questions: QuestionSet) -> Self:
        try:
            table = pd.read_parquet(path, columns=["kind", "id", "vector"])
        except (OSError, ValueError) as error:
            raise FactpathError(
                f"{path} must be Parquet with the columns kind, id and vector: {str(error).splitlines()[0]}"
            ) from None
        return cls.from_table("file", table, questions)

    @classmethod
    def from_factorization(cls, questions: QuestionSet, dimensions: int, seed: int) -> Self:
        """Apply LSA to the relations' names and their co-occurrence on subjects in the graph. No question is used."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        documents = []
        for label, is_inverse in zip(questions.relations["label"], questions.relations["inverse"], strict=True):
            segments = split_relation_label(label)
            segments += [
                segments[-1]
            ] * 2  # the last segment names the relation itself, so it has three times the weight
            if is_inverse:
                segments.append("inverse")
            documents.append(tokenize_question(" ".join(segments)))
        vectorizer = TfidfVectorizer(analyzer=list, sublinear_tf=True)
        subject_relations = questions.subject_relations.astype(np.float32)
        cooccurrences = subject_relations.T @ subject_relations
        cooccurrences.data = np.log1p(cooccurrences.data)
        scales = sparse.diags_array(1 / np.sqrt(1 + cooccurrences.diagonal()))
        matrix = sparse.hstack([vectorizer.fit_transform(documents), 0.5 * normalize(cooccurrences @ scales)], "csr")
        lsa = fit_lsa(matrix, dimensions, seed=seed)
        padding = ((0, 0), (0, dimensions - len(lsa.singular_values)))
        column_vectors = np.pad(lsa.embed_columns(), padding)
        word_vectors = {word: column_vectors[column] for word, column in vectorizer.vocabulary_.items()}
        return cls("factorised", np.pad(lsa.embed_fitted_rows(), padding), word_vectors)
