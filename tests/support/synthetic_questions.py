"""A synthetic relation detection dataset."""

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.question_sets import QuestionSet


def make_compositional_questions(question_count):
    """Return questions and pretrained vectors for 64 relations, each a pair of two factors with 8 values.

    A question names both factors. All relations have the same label, so only their vectors identify them.
    """
    rng = np.random.default_rng(0)
    targets = rng.integers(0, 64, question_count)
    masked_questions = [f"a{target // 8} b{target % 8} <e>" for target in targets]
    table = pd.DataFrame({"masked": masked_questions, "relation": targets, "split": ""})
    is_candidate = rng.random((question_count, 64)) < 0.1
    is_candidate[np.arange(question_count), targets] = True
    relations = pd.DataFrame({"label": ["link"] * 64, "inverse": False})
    questions = QuestionSet(table, relations, pd.Index([]), None, None, sparse.csr_array(is_candidate))
    first_factors, second_factors = rng.normal(size=(2, 8, 16)).astype(np.float32) / 32**0.5
    relation_vectors = first_factors.repeat(8, axis=0) + np.tile(second_factors, (8, 1))
    return questions, PretrainedVectors("file", relation_vectors, {})
