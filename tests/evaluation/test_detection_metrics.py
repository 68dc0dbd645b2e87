import numpy as np

from factpath.evaluation.detection import compute_detection_metrics


def test_detection_metrics_equal_a_worked_example():
    question_indices = np.repeat(np.arange(4), 2)
    candidates = np.array([0, 1, 0, 1, 0, 1, 0, 2])
    scores = np.array([1, 0, 1, 0, 1, 1, 0, 1.0])  # the third question ties its target with the seen relation
    target_relations = np.array([0, 1, 1, 2])
    is_seen = np.array([True, False, False])
    assert compute_detection_metrics(question_indices, candidates, scores, target_relations, is_seen) == {
        "micro_seen": 1,
        "macro_seen": 1,
        "micro_unseen": 0.5,
        "macro_unseen": 0.625,
        "seen_rate": 0.375,
        "micro_all": 0.625,
        "macro_all": 0.75,
    }
