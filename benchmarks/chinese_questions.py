"""Evaluate relation detection on NLPCC 2016, with unseen test relations: python benchmarks/chinese_questions.py

The subject is masked, and the target relation is ranked against the 19 negatives that have the most characters in
common with the question. The original training and test files are merged, and a hash assigns a fifth of the relations
to the test split. With --dev, another fifth is evaluated.
"""

import re
import sys
import zlib

import numpy as np
import pandas as pd
from real_data import DEFAULT_PARAMETERS, get_data_path
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from factpath.core.arrays import IntArray
from factpath.evaluation.detection import compute_expected_accuracy
from factpath.io.tables.table import read_text
from factpath.names.tokens import tokenize_text
from factpath.questions.detectors.default import DetectorOptions, create_zero_shot_detector
from factpath.questions.question_sets import SUBJECT_MASK, QuestionSet
from factpath.training.hardware import HardwareOptions, choose_hardware
from factpath.training.loop import TrainingContext

NEGATIVE_COUNT = 19
RECORD_PATTERN = r"<question id=\d+>\t(.*?)\r?\n<triple id=\d+>\t(.*?) \|\|\| (.*?) \|\|\|"


def load_questions() -> pd.DataFrame:
    rows = []
    for split_name in ("train", "test"):
        text = read_text(get_data_path(f"questions/nlpcc-kbqa/nlpcc2016.kbqa.{split_name}.gz"))
        for question, subject, relation in re.findall(RECORD_PATTERN, text):
            masked_question = re.sub(f"(?i){re.escape(subject)}", f" {SUBJECT_MASK} ", question, count=1)
            label = "".join(relation.split())
            if SUBJECT_MASK in masked_question and label:
                rows.append((masked_question, label))
    return pd.DataFrame(rows, columns=["masked", "label"])


def select_candidates(
    question_vectors: sparse.csr_matrix, label_vectors: sparse.csr_matrix, target_relations: IntArray
) -> sparse.csr_array:
    """Return a (questions, relations) mask of each question's target relation and its hardest negatives."""
    rng = np.random.default_rng(0)
    candidate_count = NEGATIVE_COUNT + 1
    candidates = []
    for question_index, target_relation in enumerate(target_relations):
        overlap = label_vectors @ question_vectors[question_index].toarray()[0]
        scores = overlap + rng.random(len(overlap)) / 2  # the noise breaks ties
        scores[target_relation] = np.inf
        candidates.append(np.sort(np.argpartition(-scores, NEGATIVE_COUNT)[:candidate_count]))
    row_indices = np.repeat(np.arange(len(target_relations)), candidate_count)
    return sparse.csr_array((np.ones(len(row_indices), bool), (row_indices, np.concatenate(candidates))))


def main() -> None:
    table = load_questions()
    target_relations, labels = pd.factorize(table["label"], sort=True)
    vectorizer = CountVectorizer(analyzer=lambda text: tokenize_text(text.replace(SUBJECT_MASK, " ")), binary=True)
    label_vectors = vectorizer.fit(labels).transform(labels)
    question_vectors = vectorizer.transform(table["masked"])
    questions = QuestionSet(
        table=table.assign(relation=target_relations, subject=-1),
        relations=pd.DataFrame({"label": labels, "inverse": False, "head_type": "", "tail_type": ""}),
        subjects=pd.Index([]),
        subject_relations=sparse.csr_array((0, len(labels)), dtype=bool),
        names=pd.DataFrame({"subject": [], "name": []}),
        candidate_matrix=select_candidates(question_vectors, label_vectors, target_relations),
    )
    fold_ids = np.array([zlib.crc32(label.encode()) % 5 for label in labels])[target_relations]
    training_rows = np.flatnonzero(fold_ids > 1)
    test_rows = np.flatnonzero(fold_ids == (1 if "--dev" in sys.argv else 0))

    zero_shot_detector = create_zero_shot_detector(questions, None)
    context = TrainingContext(0, choose_hardware(HardwareOptions(device="auto", precision="auto")))
    options = DetectorOptions(**DEFAULT_PARAMETERS["detector"])
    relation_vectors = np.zeros((len(labels), 0), np.float32)
    trained_detector = zero_shot_detector.fit_questions(questions, training_rows, relation_vectors, options, context)

    question_indices, candidates = questions.get_candidate_pairs(test_rows)
    test_questions = table["masked"].iloc[test_rows].tolist()
    common_characters = question_vectors[test_rows][question_indices].multiply(label_vectors[candidates])
    overlap = np.asarray(common_characters.sum(axis=1), float).ravel()
    label_lengths = np.maximum(label_vectors.sum(axis=1).A1[candidates], 1)
    scores_by_method = {
        "character overlap": overlap,
        "overlap as a fraction of the label, ties broken by overlap": overlap / label_lengths + overlap / 1000,
        "default detector, zero-shot": zero_shot_detector.score_candidates(
            test_questions, question_indices, candidates
        ),
        "default detector, trained": trained_detector.score_candidates(test_questions, question_indices, candidates),
    }
    relation_count = len(set(target_relations[test_rows]))
    print(
        f"{len(training_rows)} training questions; {len(test_rows)} test questions, {relation_count} unseen relations"
    )
    is_positive = candidates == target_relations[test_rows][question_indices]
    for method, scores in scores_by_method.items():
        print(f"{method}: {compute_expected_accuracy(question_indices, scores, is_positive).mean():.3f}")


if __name__ == "__main__":
    main()
