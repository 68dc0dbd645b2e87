import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from synthetic_questions import make_compositional_questions

from factpath.questions.question_sets import (
    SIMPLE_QUESTIONS_SIZE,
    UNSEEN_TEST_SIZE,
    UNSEEN_VALIDATION_SIZE,
    limit_training_relations,
    sample_balanced_split,
)

QUESTION_COUNT = 400


@given(st.integers(0, 1000))
def test_balanced_split_is_a_reproducible_partition_that_holds_out_entire_relations(seed):
    questions, _ = make_compositional_questions(QUESTION_COUNT)
    targets = questions.target_relations
    split = sample_balanced_split(questions, seed)

    def count_unseen_questions(rows):
        return np.isin(targets[rows], np.delete(targets, rows), invert=True).sum()

    assert sorted(np.concatenate(split)) == list(range(QUESTION_COUNT))
    assert all(map(np.array_equal, split, sample_balanced_split(questions, seed), strict=True))
    assert count_unseen_questions(split.test) >= QUESTION_COUNT * UNSEEN_TEST_SIZE / SIMPLE_QUESTIONS_SIZE
    assert count_unseen_questions(split.valid) >= QUESTION_COUNT * UNSEEN_VALIDATION_SIZE / SIMPLE_QUESTIONS_SIZE
    limited_split = limit_training_relations(questions, split, relation_count=5, max_questions=1000, seed=seed)
    assert len(set(targets[limited_split.train])) == 5
