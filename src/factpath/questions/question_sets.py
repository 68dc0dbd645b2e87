"""Labelled questions, and SimpleQuestion-Balance: a split that holds entire relations out of training."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import BoolArray, IntArray, subsample_rows
from factpath.core.errors import FactpathError

SUBJECT_MASK = "<e>"
# SimpleQuestion-Balance's sizes, for its 108,442 questions. A smaller set keeps the proportions.
SIMPLE_QUESTIONS_SIZE = 108_442
UNSEEN_TEST_SIZE = 10_000
UNSEEN_VALIDATION_SIZE = 5_000
MIN_UNSEEN_RELATIONS = 300
SEEN_SPLIT_RATIOS = (7, 0.5, 1)


@dataclass(frozen=True, eq=False)
class QuestionSet:
    """`table` has `masked`, `question`, `split` (as published, if any), and `subject` and `relation` as IDs."""

    table: pd.DataFrame
    relations: pd.DataFrame  # label, inverse, and the head_type and tail_type of that direction
    subjects: pd.Index  # the ID -1 denotes a subject that is not in this index
    subject_relations: sparse.csr_array  # [subjects, relations] the relations that each subject has in the graph
    names: pd.DataFrame  # subject, name
    candidate_matrix: sparse.csr_array  # [questions, relations] the candidates, where they are known

    @cached_property
    def target_relations(self) -> IntArray:
        return np.asarray(self.table["relation"], np.int64)

    @cached_property
    def has_candidates(self) -> BoolArray:
        return np.asarray(np.diff(self.candidate_matrix.indptr) > 0)

    def get_candidate_pairs(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Return two arrays with an item for each candidate: its question's index in `rows`, and its relation."""
        pairs = self.candidate_matrix[rows].tocoo()
        return pairs.row.astype(np.int64), pairs.col.astype(np.int64)

    def compute_seen_mask(self, training_rows: IntArray) -> BoolArray:
        return np.bincount(self.target_relations[training_rows], minlength=len(self.relations)) > 0


class QuestionSplit(NamedTuple):
    """Row indices into a `QuestionSet`. `valid` and `test` contain only questions that have candidates."""

    train: IntArray
    valid: IntArray
    test: IntArray


def sample_balanced_split(questions: QuestionSet, seed: int) -> QuestionSplit:
    """Hold out random relations for test and then for validation, and split the remaining questions at random."""
    rng = np.random.default_rng(seed)
    target_relations = questions.target_relations
    question_count = len(target_relations)
    counts = np.bincount(target_relations)
    scale = min(question_count / SIMPLE_QUESTIONS_SIZE, 1)
    if np.count_nonzero(counts) < 3:
        raise FactpathError("To measure unseen relations, the questions must cover three relations or more.")

    def count_required_relations(relations: IntArray, unscaled_size: int) -> int:
        return 1 + int(np.searchsorted(np.cumsum(counts[relations]), unscaled_size * scale))

    for _ in range(1000):
        relations = rng.permutation(np.flatnonzero(counts))
        test_end = min(count_required_relations(relations, UNSEEN_TEST_SIZE), len(relations) - 2)
        if test_end > MIN_UNSEEN_RELATIONS or question_count < SIMPLE_QUESTIONS_SIZE:
            break
    validation_count = count_required_relations(relations[test_end:], UNSEEN_VALIDATION_SIZE)
    validation_end = min(test_end + validation_count, len(relations) - 1)
    probabilities = np.divide(SEEN_SPLIT_RATIOS, sum(SEEN_SPLIT_RATIOS))
    split_names = rng.choice(QuestionSplit._fields, question_count, p=probabilities)
    split_names[np.isin(target_relations, relations[test_end:validation_end])] = "valid"
    split_names[np.isin(target_relations, relations[:test_end])] = "test"
    return _build_split(questions, split_names)


def get_published_split(questions: QuestionSet) -> QuestionSplit:
    return _build_split(questions, questions.table["split"].to_numpy())


def _build_split(questions: QuestionSet, split_names: np.ndarray) -> QuestionSplit:
    return QuestionSplit(
        train=np.flatnonzero(split_names == "train"),
        valid=np.flatnonzero((split_names == "valid") & questions.has_candidates),
        test=np.flatnonzero((split_names == "test") & questions.has_candidates),
    )


def limit_training_relations(
    questions: QuestionSet, split: QuestionSplit, *, relation_count: int, max_questions: int, seed: int
) -> QuestionSplit:
    """Limit `split.train` to `max_questions` questions of the `relation_count` most frequent relations."""
    target_relations = questions.target_relations[split.train]
    top_relations = np.argsort(-np.bincount(target_relations), kind="stable")[:relation_count]
    return split._replace(
        train=subsample_rows(
            split.train[np.isin(target_relations, top_relations)], max_questions, np.random.default_rng(seed)
        )
    )
