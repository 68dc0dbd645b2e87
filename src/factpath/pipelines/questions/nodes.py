"""Nodes of the `questions` pipeline."""

from typing import Any

import pandas as pd

from factpath.comparison import question_splits as splitting
from factpath.comparison import questions as detectors
from factpath.comparison.detector_evaluation import evaluate_detectors
from factpath.comparison.question_splits import BalanceOptions, QuestionSplits
from factpath.comparison.questions import DEFAULT_DETECTOR, ZERO_SHOT_DETECTOR, TrainedDetectors
from factpath.comparison.results import ResultTables
from factpath.comparison.selection import Selection
from factpath.datasets.absent import ABSENT, Absent
from factpath.datasets.sources import Sources
from factpath.graph.splits import Splits
from factpath.pipelines.skipping import skip_if_absent
from factpath.questions.detectors.adapters import AdapterOptions
from factpath.questions.detectors.default import DetectorOptions, RelationDetector
from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.question_sets import QuestionSet
from factpath.questions.user_questions import read_questions
from factpath.training.loop import TrainingContext


def select_models(requested_models: Any, seeds: Any, first_seed: int, options: BalanceOptions) -> Selection:
    return detectors.select_detectors(requested_models, seeds, first_seed, options)


def load_question_set(
    source: Sources | QuestionSet | Absent, splits: Splits | Absent, selection: Selection
) -> QuestionSet | Absent:
    """Read a user's questions. A benchmark's `source` is already a `QuestionSet`, and has no graph."""
    if not selection.trained_models:
        return ABSENT
    if not isinstance(source, Sources):
        return source
    return ABSENT if splits is ABSENT else read_questions(source.paths, source.encoding, splits.graph)


def load_pretrained_vectors(
    questions: QuestionSet | Absent,
    vector_file: Sources | Absent,
    joint_vectors: pd.DataFrame | Absent,
    options: AdapterOptions,
    seed: int,
) -> PretrainedVectors | Absent:
    """Use `vector_file`, or else `joint_vectors`, or else a matrix factorization."""
    if questions is ABSENT:
        return ABSENT
    if vector_file is not ABSENT:
        return PretrainedVectors.from_parquet(vector_file.paths[0], questions)
    if joint_vectors is not ABSENT:
        return PretrainedVectors.from_table("joint", joint_vectors, questions)
    return PretrainedVectors.from_factorization(questions, options.dimensions, seed)


def split_questions(
    questions: QuestionSet | Absent, splits: Splits | Absent, selection: Selection, options: BalanceOptions
) -> QuestionSplits | Absent:
    if questions is ABSENT:
        return ABSENT
    if splits is ABSENT:  # the shift makes the hash exact as a float, which MLflow's metrics are
        fingerprint = int(pd.util.hash_pandas_object(questions.table).sum()) >> 16
    else:
        fingerprint = splits.fingerprint
    return splitting.split_questions(questions, selection.seeds, options, data_fingerprint=fingerprint)


@skip_if_absent()
def encode_questions(
    questions: QuestionSet, selection: Selection, options: DetectorOptions
) -> RelationDetector | Absent:
    if not {DEFAULT_DETECTOR, ZERO_SHOT_DETECTOR}.intersection(selection.trained_models):
        return ABSENT
    return detectors.prepare_zero_shot_detector(questions, options)


@skip_if_absent()
def train_adapters(
    *,
    model_name: str,
    selection: Selection,
    question_splits: QuestionSplits,
    context: TrainingContext,
    pretrained_vectors: PretrainedVectors,
    options: AdapterOptions,
    baselines: TrainedDetectors | None = None,
) -> TrainedDetectors | Absent:
    if model_name not in selection.trained_models:
        return ABSENT
    return detectors.train_adapters(
        model_name,
        selection,
        question_splits,
        context,
        pretrained_vectors=pretrained_vectors,
        options=options,
        baselines=baselines,
    )


@skip_if_absent()
def train_default_detectors(
    *,
    model_name: str,
    selection: Selection,
    question_splits: QuestionSplits,
    context: TrainingContext,
    zero_shot_detector: RelationDetector,
    pretrained_vectors: PretrainedVectors,
    options: DetectorOptions,
) -> TrainedDetectors | Absent:
    if model_name not in selection.trained_models:
        return ABSENT
    return detectors.train_default_detectors(
        question_splits,
        context,
        zero_shot_detector=zero_shot_detector,
        pretrained_vectors=pretrained_vectors,
        options=options,
    )


@skip_if_absent()
def create_untrained_detectors(
    *, model_name: str, selection: Selection, question_splits: QuestionSplits
) -> TrainedDetectors | Absent:
    if model_name not in selection.trained_models:
        return ABSENT
    return detectors.create_untrained_detectors(model_name, question_splits)


@skip_if_absent()
def evaluate_model(
    *,
    model_name: str,
    selection: Selection,
    question_splits: QuestionSplits,
    trained_detectors: TrainedDetectors,
    zero_shot_detector: RelationDetector | None = None,
) -> ResultTables | Absent:
    if model_name not in selection.evaluated_models:
        return ABSENT
    return evaluate_detectors(model_name, trained_detectors, question_splits, zero_shot_detector=zero_shot_detector)
