"""Evaluating trained relation detectors."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from factpath.comparison.jobs import run_jobs
from factpath.comparison.question_splits import QuestionSplits, SplitKey
from factpath.comparison.questions import RANDOM_BASELINE, TrainedDetector, TrainedDetectors, get_evaluation_rows
from factpath.comparison.results import (
    ALL_RELATIONS,
    END_TO_END_PROTOCOL,
    LEARNING_CURVE_PROTOCOL,
    NamedTable,
    ResultTables,
    build_metric_rows,
    collect_result_tables,
)
from factpath.core.arrays import BoolArray, FloatArray, IntArray, select_top_k_per_group, subsample_rows
from factpath.evaluation.detection import compute_detection_metrics
from factpath.questions.detectors.adapters import FULL_VARIANT
from factpath.questions.detectors.default import RelationDetector
from factpath.questions.detectors.end_to_end import compute_end_to_end_accuracies
from factpath.questions.question_sets import QuestionSet

log = logging.getLogger(__name__)

MAX_CONFUSIONS = 200
MAX_PROJECTED_RELATIONS = 600


def evaluate_detectors(
    model_name: str,
    trained_detectors: TrainedDetectors,
    question_splits: QuestionSplits,
    *,
    zero_shot_detector: RelationDetector | None = None,
) -> ResultTables:
    """Evaluate one model on each split that it was trained on. The default detectors require `zero_shot_detector`."""

    def evaluate_split(job: tuple[SplitKey, TrainedDetector]) -> ResultTables:
        key, trained = job
        detector = replace(zero_shot_detector, state=trained.state) if zero_shot_detector else None
        tables = _SplitEvaluator(model_name, question_splits, key, trained, detector).build_tables()
        run_columns = {
            "data": question_splits.data_fingerprint,
            "model": model_name,
            "seed": key.seed,
            "protocol": key.protocol,
            "evaluation_set": question_splits.evaluation_sets[key.protocol],
        }
        return collect_result_tables((name, rows.assign(**run_columns)) for name, rows in tables)

    jobs = {key: (key, trained) for key, trained in trained_detectors.result().items()}
    # Only the default detectors still have to score their candidates, which is worth distributing.
    results = run_jobs(evaluate_split, jobs, distribute=zero_shot_detector is not None)
    return ResultTables.concatenate(list(results.values()))


@dataclass(frozen=True, eq=False)
class _SplitEvaluator:
    model_name: str
    question_splits: QuestionSplits
    key: SplitKey
    trained: TrainedDetector
    detector: RelationDetector | None

    @property
    def questions(self) -> QuestionSet:
        return self.question_splits.questions

    @cached_property
    def is_seen(self) -> BoolArray:
        """[relations] Whether the relation has a training question."""
        return self.questions.compute_seen_mask(self.question_splits.splits[self.key].train)

    def build_tables(self) -> Iterator[NamedTable]:
        evaluation_rows = get_evaluation_rows(self.question_splits, self.key)
        if self.key.protocol == LEARNING_CURVE_PROTOCOL:
            rows = evaluation_rows["test"]
            macro_unseen = self._compute_metrics(rows, self._score_candidates("test", rows))["macro_unseen"]
            yield self._build_metric_table({"macro_unseen": macro_unseen}, "test", str(self.key.relation_count))
        elif self.key.protocol == END_TO_END_PROTOCOL and self.detector:
            for split, rows in evaluation_rows.items():
                accuracy = compute_end_to_end_accuracies(self.detector, self.questions, rows).mean()
                yield self._build_metric_table({"accuracy": float(accuracy)}, split)
        else:
            yield from self._evaluate_detection(evaluation_rows)

    def _evaluate_detection(self, evaluation_rows: dict[str, IntArray]) -> Iterator[NamedTable]:
        if self.trained.history is not None:
            yield NamedTable("curves", self.trained.history)
        if self.model_name == FULL_VARIANT and self.trained.relation_vectors:
            yield NamedTable("points", self._project_relations(self.trained.relation_vectors))
        yield self._build_metric_table({"seconds": self.trained.training_seconds}, "train")
        for split, rows in evaluation_rows.items():
            scores = self._score_candidates(split, rows)
            metrics = self._compute_metrics(rows, scores)
            summary = ", ".join(f"{name} {value:.3f}" for name, value in metrics.items() if "micro" in name)
            log.info("%s, draw %d, %s: %s", self.model_name, self.key.seed, split, summary)
            yield self._build_metric_table(metrics, split)
            if split == "test" and self.model_name != RANDOM_BASELINE:
                yield NamedTable("errors", self._count_confusions(rows, scores))

    def _score_candidates(self, split: str, rows: IntArray) -> FloatArray:
        if self.trained.scores is not None:
            return self.trained.scores[split]
        if self.detector:
            masked_questions = self.questions.table["masked"].iloc[rows].tolist()
            return self.detector.score_candidates(masked_questions, *self.questions.get_candidate_pairs(rows))
        return np.zeros(self.questions.candidate_matrix[rows].nnz)  # ties get the expected accuracy of a random order

    def _compute_metrics(self, rows: IntArray, scores: FloatArray) -> dict[str, float]:
        question_indices, candidates = self.questions.get_candidate_pairs(rows)
        target_relations = self.questions.target_relations[rows]
        return compute_detection_metrics(question_indices, candidates, scores, target_relations, self.is_seen)

    def _build_metric_table(self, metrics: dict[str, float], split: str, relation: str = ALL_RELATIONS) -> NamedTable:
        return NamedTable("figures", build_metric_rows(metrics, self.key.protocol, split, relation))

    def _count_confusions(self, rows: IntArray, scores: FloatArray) -> pd.DataFrame:
        """Return the most frequent confusions, each with one example question."""
        question_indices, candidates = self.questions.get_candidate_pairs(rows)
        predicted_relations = candidates[select_top_k_per_group(question_indices, scores, 1)]
        target_relations = self.questions.target_relations[rows]
        relations = self.questions.relations
        labels = (relations["label"] + np.where(relations["inverse"], " (inverse)", "")).to_numpy()
        table = pd.DataFrame(
            {
                "gold": labels[target_relations],
                "seen": self.is_seen[target_relations],
                "picked": labels[predicted_relations],
                "question": self.questions.table["masked"].to_numpy()[rows],
            }
        )
        errors = table[predicted_relations != target_relations]
        groups = errors.groupby(["gold", "seen", "picked"], as_index=False)["question"]
        return groups.agg(count="size", question="first").nlargest(MAX_CONFUSIONS, "count")

    def _project_relations(self, relation_vectors: dict[str, FloatArray]) -> pd.DataFrame:
        """Project a sample of the target relations on the first two principal components of each vector table."""
        target_relations = np.unique(self.questions.target_relations)
        relations = subsample_rows(target_relations, MAX_PROJECTED_RELATIONS, np.random.default_rng(0))
        tables = []
        for title, vectors in relation_vectors.items():
            centered = vectors[relations] - vectors[relations].mean(axis=0)
            left_vectors, singular_values, _ = np.linalg.svd(centered, full_matrices=False)
            points = pd.DataFrame(left_vectors[:, :2] * singular_values[:2], columns=["x", "y"])
            tables.append(points.assign(vectors=title, seen=self.is_seen[relations]))
        return pd.concat(tables)
