"""The relation detectors, and their training on each question split."""

import time
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import torch

from factpath.comparison.jobs import start_jobs
from factpath.comparison.question_splits import BalanceOptions, QuestionSplits, SplitKey
from factpath.comparison.results import DETECTION_PROTOCOL, END_TO_END_PROTOCOL, LEARNING_CURVE_PROTOCOL
from factpath.comparison.selection import Selection, resolve_seeds, select_names
from factpath.core.arrays import FloatArray, IntArray
from factpath.questions.detectors.adapters import (
    ADAPTER_VARIANTS,
    BASELINE_VARIANT,
    FULL_VARIANT,
    AdapterOptions,
    train_adapter_variant,
)
from factpath.questions.detectors.default import (
    DetectorOptions,
    DetectorState,
    RelationDetector,
    create_zero_shot_detector,
)
from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.detectors.wording import replace_mask_with_pronoun
from factpath.questions.question_sets import QuestionSet
from factpath.training.loop import TrainingContext

DEFAULT_DETECTOR = "default_detector"
ZERO_SHOT_DETECTOR = "default_detector_untaught"
RANDOM_BASELINE = "random"
MODEL_NAMES = (*ADAPTER_VARIANTS, DEFAULT_DETECTOR, ZERO_SHOT_DETECTOR)


class TrainedDetector(NamedTuple):
    """The result of training one detector on one split.

    An adapter variant keeps only its candidate scores and relation vectors. The networks of all variants and draws
    would otherwise be in memory at once.
    """

    training_seconds: float = 0.0
    history: pd.DataFrame | None = None
    scores: dict[str, FloatArray] | None = None  # for each entry of `get_evaluation_rows`
    relation_vectors: dict[str, FloatArray] | None = None  # by their title in the scatter plot
    state: DetectorState | None = None  # of the default detector


TrainedDetectors = Future[dict[SplitKey, TrainedDetector]]


def select_detectors(requested_models: Any, seeds: Any, first_seed: int, options: BalanceOptions) -> Selection:
    """Select the requested detectors with their dependencies, and the random baseline if there are any detectors."""
    evaluated_models = select_names(MODEL_NAMES, requested_models or None)
    if evaluated_models:
        evaluated_models.append(RANDOM_BASELINE)
    dependencies = [dependency for name in evaluated_models if (dependency := get_dependency(name))]
    return Selection(
        evaluated_models=evaluated_models,
        trained_models=list(dict.fromkeys([*dependencies, *evaluated_models])),
        seeds=resolve_seeds(seeds, first_seed, default_count=options.draws),
        custom_classes={},
    )


def get_dependency(model_name: str) -> str | None:
    """Return HR-BiLSTM for an adapter whose loss targets HR-BiLSTM's fine-tuned relation vectors."""
    return BASELINE_VARIANT if model_name in ADAPTER_VARIANTS and ADAPTER_VARIANTS[model_name].loss else None


def get_evaluation_rows(question_splits: QuestionSplits, key: SplitKey) -> dict[str, IntArray]:
    """Return the rows to evaluate, by split name. The learning curve uses the first draw's unseen test questions."""
    questions = question_splits.questions
    if key.protocol == LEARNING_CURVE_PROTOCOL:
        draw = question_splits.splits[SplitKey(DETECTION_PROTOCOL, key.seed)]
        return {"test": draw.test[~questions.compute_seen_mask(draw.train)[questions.target_relations[draw.test]]]}
    split = question_splits.splits[key]
    return {name: rows for name, rows in {"valid": split.valid, "test": split.test}.items() if len(rows)}


def prepare_zero_shot_detector(questions: QuestionSet, options: DetectorOptions) -> RelationDetector:
    """Create the zero-shot detector, with every question in its encoder's cache.

    A vector's last digits depend on its batch. Encoding all questions in one call makes them independent of which
    machine runs which split.
    """
    detector = create_zero_shot_detector(questions, options.encoder)
    texts = [replace_mask_with_pronoun(question) for question in questions.table["masked"]]
    detector.verbalizer.encoder.encode_texts(texts, progress_label="Encoding questions")
    return detector


def train_adapters(
    model_name: str,
    selection: Selection,
    question_splits: QuestionSplits,
    context: TrainingContext,
    *,
    pretrained_vectors: PretrainedVectors,
    options: AdapterOptions,
    baselines: TrainedDetectors | None = None,
) -> TrainedDetectors:
    """Train one adapter variant on each draw. `baselines` are the HR-BiLSTMs of a variant that has that dependency."""
    protocols = [DETECTION_PROTOCOL]
    curve_models = {BASELINE_VARIANT, FULL_VARIANT}
    if model_name in curve_models and curve_models.intersection(selection.evaluated_models):
        protocols.append(LEARNING_CURVE_PROTOCOL)

    def create_jobs() -> dict[SplitKey, tuple[SplitKey, TrainedDetector]]:
        dependencies = baselines.result() if baselines else {}
        return {key: (key, dependencies.get(key, TrainedDetector())) for key in question_splits.select_keys(protocols)}

    def train_split(job: tuple[SplitKey, TrainedDetector]) -> TrainedDetector:
        key, baseline = job
        vectors = dict(baseline.relation_vectors or {})
        trainer, history = train_adapter_variant(
            model_name,
            question_splits.questions,
            question_splits.splits[key],
            pretrained_vectors=pretrained_vectors,
            options=options,
            context=_create_split_context(context, key),
            target_vectors=torch.tensor(vectors["fine-tuned"]) if vectors else None,
        )
        if model_name == BASELINE_VARIANT:
            vectors["fine-tuned"] = trainer.model.relation_embeddings.detach().numpy()
        elif model_name == FULL_VARIANT:
            vectors = {f"general ({pretrained_vectors.source})": pretrained_vectors.relations, **vectors}
            vectors["adapted"] = trainer.model.compute_relation_vectors(slice(None)).detach().numpy()
        evaluation_rows = get_evaluation_rows(question_splits, key)
        scores = {name: trainer.score_candidates(rows) for name, rows in evaluation_rows.items()}
        return TrainedDetector(history["seconds"].sum() + baseline.training_seconds, history, scores, vectors)

    return start_jobs(train_split, create_jobs)


def train_default_detectors(
    question_splits: QuestionSplits,
    context: TrainingContext,
    *,
    zero_shot_detector: RelationDetector,
    pretrained_vectors: PretrainedVectors,
    options: DetectorOptions,
) -> TrainedDetectors:
    """Fit the default detector on each draw and on the end-to-end split."""

    def train_split(key: SplitKey) -> TrainedDetector:
        start_time = time.perf_counter()
        detector = zero_shot_detector.fit_questions(
            question_splits.questions,
            question_splits.splits[key].train,
            pretrained_vectors.relations,
            options,
            _create_split_context(context, key),
        )
        return TrainedDetector(time.perf_counter() - start_time, state=detector.state)

    keys = question_splits.select_keys([DETECTION_PROTOCOL, END_TO_END_PROTOCOL])
    return start_jobs(train_split, lambda: {key: key for key in keys})


def create_untrained_detectors(model_name: str, question_splits: QuestionSplits) -> TrainedDetectors:
    """Return an empty state for each split on which the zero-shot detector or the random baseline is evaluated."""
    protocols = [DETECTION_PROTOCOL] if model_name == RANDOM_BASELINE else [DETECTION_PROTOCOL, END_TO_END_PROTOCOL]
    future: TrainedDetectors = Future()
    future.set_result(dict.fromkeys(question_splits.select_keys(protocols), TrainedDetector()))
    return future


def _create_split_context(context: TrainingContext, key: SplitKey) -> TrainingContext:
    split_name = key.protocol if key.relation_count is None else f"{key.protocol}_{key.relation_count}"
    directory = (
        context.checkpoint_directory and context.checkpoint_directory / f"seed_{key.seed}/questions/{split_name}"
    )
    return replace(context, seed=key.seed, checkpoint_directory=directory)
