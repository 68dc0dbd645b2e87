"""The default relation detector: a frozen sentence encoder over relation names, and optional trained components.

Without training questions (zero-shot), a fixed weighted sum of the encoder's features ranks the relations. With them,
a `RelationClassifier` adds features, and a reranker combines both sets. The reranker trains on out-of-fold features,
where each fold holds out entire relations as well as questions. Its training data therefore mixes unseen and seen
relations, which corrects the bias toward seen relations.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from factpath.core.arrays import BoolArray, FloatArray, IntArray, subsample_rows
from factpath.core.options import Options
from factpath.questions.detectors.classifier import (
    ClassifierTrainer,
    EncodedTexts,
    RelationClassifier,
    build_encoded_texts,
    build_vocabulary,
)
from factpath.questions.detectors.verbalizer import RelationVerbalizer
from factpath.questions.detectors.wording import replace_mask_with_pronoun
from factpath.questions.question_sets import QuestionSet
from factpath.questions.tokens import tokenize_question
from factpath.ranking.boosting import RankingExamples, RerankerOptions, fit_scorer
from factpath.ranking.gap_features import compute_gap_features
from factpath.ranking.reranker import BoostedScorer, Reranker, build_weight_vector
from factpath.training.encoders import CachedEncoder, select_encoder
from factpath.training.loop import EarlyStoppingOptions, TrainingContext, run_training, use_torch_seed

# Chosen on SimpleQuestions' validation questions.
ZERO_SHOT_WEIGHTS = {
    "like_asked": 8.0,
    "words_of_all_asked": 4.0,
    "words_explained_by_all": 2.0,
    "terms_of_name_asked": 0.5,
    "gives_an_example": 1.5,
    "lists_many": 0.3,
}
INITIAL_RERANKER_WEIGHTS = {"untaught": 0.5, "matcher": 4.0, "recalled": 2.0}
GAP_TO_BEST_FEATURES = (
    "untaught",
    "matcher",
    "like_asked",
    "words_explained_by_all",
    "words_of_name_asked",
    "like_the_recalled",
    "terms_shared",
    "terms_of_name_asked",
)
# Offsets the remaining bias toward seen relations, in log odds: one point of seen accuracy gains four of unseen.
SEEN_RELATION_PENALTY = 1.3
MAX_EXAMPLES_PER_RELATION = 30


class DetectorOptions(Options):
    encoder: str | None
    folds: int = Field(ge=2)
    rehearsed: PositiveInt
    combiner: RerankerOptions
    schedule: EarlyStoppingOptions


@dataclass(frozen=True, eq=False)
class DetectorState:
    """Everything that the detector learns from training questions."""

    encoder_name: str
    relation_vectors: FloatArray  # [relations, any] the graph's vectors
    examples: pd.DataFrame  # masked, relation
    vocabulary: list[str]
    non_name_rates: dict[str, float]  # the fraction of each word's occurrences that are outside the subject's name
    classifier: RelationClassifier
    reranker: Reranker


class _FoldExamples(NamedTuple):
    """The reranker's training examples from one fold, with a row for each candidate."""

    features: pd.DataFrame
    query_ids: IntArray
    is_positive: BoolArray


@dataclass(frozen=True, eq=False)
class RelationDetector:
    verbalizer: RelationVerbalizer
    subject_counts: IntArray  # [relations] how many entities of the graph have each
    state: DetectorState | None = None

    def score_candidates(
        self, masked_questions: Sequence[str], question_indices: IntArray, candidates: IntArray
    ) -> FloatArray:
        """Score each pair of the sorted `question_indices` and `candidates`. Within a question, scores are log odds."""
        features = self._compute_zero_shot_features(masked_questions, question_indices, candidates)
        if not self.state:
            return features["untaught"]
        features |= self.state.classifier.compute_features(
            self._encode_questions(masked_questions, self._term_id_by_term),
            np.arange(len(masked_questions)),
            self._encoded_relations,
            question_indices=question_indices,
            candidates=candidates,
        )
        scores = self.state.reranker.score(_build_reranker_features(features, question_indices))
        return scores - SEEN_RELATION_PENALTY * features["seen"]

    def compute_example_similarity(self, masked_question: str, relation: int) -> float:
        """Return the maximum cosine similarity of `masked_question` to the training questions of `relation`."""
        examples = self.state.examples.query("relation == @relation")["masked"] if self.state else []
        vectors = self.verbalizer.encoder.encode_texts(
            list(map(replace_mask_with_pronoun, [masked_question, *examples]))
        )
        return float((vectors[1:] @ vectors[0]).max(initial=0))

    def fit_questions(
        self,
        questions: QuestionSet,
        rows: IntArray,
        relation_vectors: FloatArray,
        options: DetectorOptions,
        context: TrainingContext,
    ) -> Self:
        """Return a copy of this detector that is trained on the questions in `rows`."""
        masked_questions = questions.table["masked"].iloc[rows].tolist()
        targets = questions.target_relations[rows]
        vocabulary = build_vocabulary(masked_questions)
        term_id_by_term = {term: term_id for term_id, term in enumerate(vocabulary)}
        encoded_questions = self._encode_questions(masked_questions, term_id_by_term)
        encoded_relations = self._encode_relations(relation_vectors, term_id_by_term)

        def train_classifier(name: str, indices: IntArray) -> RelationClassifier:
            with use_torch_seed(context.seed):
                classifier = RelationClassifier(
                    term_count=len(vocabulary),
                    question_dimensions=encoded_questions.vectors.shape[1],
                    relation_dimensions=encoded_relations.vectors.shape[1],
                    seen_relation_count=len(np.unique(targets[indices])),
                )
                trainer = ClassifierTrainer(classifier, encoded_questions, indices, targets[indices], encoded_relations)
            cache_inputs = [*encoded_questions, indices, targets, *encoded_relations]
            run_training(name, trainer, None, options.schedule, context=context, cache_inputs=cache_inputs)
            return classifier

        fold_examples = []
        folds = _generate_folds(targets, questions.has_candidates[rows], options, context.seed)
        for fold, (training_indices, holdout_indices) in enumerate(folds):
            question_indices, candidates = questions.get_candidate_pairs(rows[holdout_indices])
            features = self._compute_zero_shot_features(
                [masked_questions[index] for index in holdout_indices], question_indices, candidates
            )
            features |= train_classifier(f"memory_{fold}", training_indices).compute_features(
                encoded_questions,
                holdout_indices,
                encoded_relations,
                question_indices=question_indices,
                candidates=candidates,
            )
            query_ids = fold * len(rows) + holdout_indices[question_indices]
            is_positive = candidates == targets[holdout_indices][question_indices]
            fold_examples.append(
                _FoldExamples(_build_reranker_features(features, question_indices), query_ids, is_positive)
            )
        examples = questions.table.iloc[rows][["masked", "relation"]].drop_duplicates()
        state = DetectorState(
            encoder_name=self.verbalizer.encoder.model_name,
            relation_vectors=relation_vectors,
            examples=examples.groupby("relation").head(MAX_EXAMPLES_PER_RELATION),
            vocabulary=vocabulary,
            non_name_rates=_compute_non_name_rates(questions, rows),
            classifier=train_classifier("memory", np.arange(len(rows))),
            reranker=_fit_reranker(fold_examples, options, context.seed),
        )
        return replace(self, state=state)

    def _compute_zero_shot_features(
        self, masked_questions: Sequence[str], question_indices: IntArray, candidates: IntArray
    ) -> dict[str, FloatArray]:
        columns = self.verbalizer.compute_features(masked_questions, question_indices, candidates)
        columns["holders"] = np.log1p(self.subject_counts[candidates])
        columns["inverse"] = self.verbalizer.relations["inverse"].to_numpy(np.float32)[candidates]
        return columns | {
            "untaught": np.sum([weight * columns[name] for name, weight in ZERO_SHOT_WEIGHTS.items()], axis=0)
        }

    def _encode_questions(self, masked_questions: Sequence[str], term_id_by_term: dict[str, int]) -> EncodedTexts:
        return build_encoded_texts(
            masked_questions,
            self.verbalizer.encoder.encode_texts(
                list(map(replace_mask_with_pronoun, masked_questions)), progress_label="Encoding questions"
            ),
            term_id_by_term,
        )

    def _encode_relations(self, relation_vectors: FloatArray, term_id_by_term: dict[str, int]) -> EncodedTexts:
        verbalizer = self.verbalizer
        vectors = np.hstack(
            [
                verbalizer.vectors["name"],
                verbalizer.vectors["asked"],
                relation_vectors,
                verbalizer.relations[["inverse"]],
            ]
        )
        texts = [
            f"{typed_phrase} {name}"
            for typed_phrase, name in zip(verbalizer.phrases["typed"], verbalizer.names, strict=True)
        ]
        return build_encoded_texts(texts, vectors.astype(np.float32), term_id_by_term)

    @cached_property
    def _term_id_by_term(self) -> dict[str, int]:
        assert self.state
        return {term: term_id for term_id, term in enumerate(self.state.vocabulary)}

    @cached_property
    def _encoded_relations(self) -> EncodedTexts:
        assert self.state
        new_relation_count = len(self.subject_counts) - len(self.state.relation_vectors)  # added after training
        relation_vectors = np.pad(self.state.relation_vectors, ((0, new_relation_count), (0, 0)))
        return self._encode_relations(relation_vectors, self._term_id_by_term)


def create_zero_shot_detector(questions: QuestionSet, encoder_name: str | None) -> RelationDetector:
    """Create a detector with `encoder_name`, or else with the encoder for the script of the names and questions."""
    name = encoder_name or select_encoder(
        questions.names["name"], questions.relations["label"], questions.table["masked"]
    )
    return RelationDetector(
        RelationVerbalizer(questions.relations, CachedEncoder(name)), questions.subject_relations.sum(axis=0)
    )


def _generate_folds(
    target_relations: IntArray, has_candidates: BoolArray, options: DetectorOptions, seed: int
) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield training and holdout indices. A fold holds out entire relations and a fraction of the other questions."""
    rng = np.random.default_rng(seed)
    relation_fold_ids = rng.integers(2 * options.folds, size=int(target_relations.max()) + 1)[target_relations]
    question_fold_ids = rng.integers(options.folds, size=len(target_relations))
    for fold in range(options.folds):
        is_held_out = (relation_fold_ids == fold) | ((question_fold_ids == fold) & has_candidates)
        holdout_indices = np.flatnonzero(is_held_out & has_candidates)
        if len(holdout_indices) and not is_held_out.all():
            yield np.flatnonzero(~is_held_out), subsample_rows(holdout_indices, options.rehearsed, rng)


def _compute_non_name_rates(questions: QuestionSet, rows: IntArray) -> dict[str, float]:
    table = questions.table.iloc[rows]
    names = questions.names.drop_duplicates("subject").set_index("subject")["name"].reindex(table["subject"]).dropna()
    non_name_counts, name_counts = (
        Counter(word for text in texts for word in tokenize_question(text)) for texts in (table["masked"], names)
    )
    return {word: count / (count + name_counts[word] + 1) for word, count in non_name_counts.items()}


def _build_reranker_features(columns: dict[str, FloatArray], question_indices: IntArray) -> pd.DataFrame:
    """Extend `columns` with features that compare each candidate with the other candidates of its question."""
    table = pd.DataFrame(columns)
    table["recalled"] = np.exp(table["memory"]) * table["seen"]
    groups = table.groupby(question_indices)
    table = table.join(pd.DataFrame(compute_gap_features(columns, GAP_TO_BEST_FEATURES, question_indices)))
    table["rivals_recalled"] = np.log(1e-5 + (groups["recalled"].transform("sum") - table["recalled"]).clip(lower=0))
    table["unseen_rivals"] = groups["seen"].transform("size") - groups["seen"].transform("sum")
    return table.astype(np.float32)


def _fit_reranker(fold_examples: list[_FoldExamples], options: DetectorOptions, seed: int) -> Reranker:
    if not fold_examples:
        feature_names = list(INITIAL_RERANKER_WEIGHTS)
        weights = build_weight_vector(feature_names, INITIAL_RERANKER_WEIGHTS)
        return Reranker(feature_names, BoostedScorer(weights, None))
    features = pd.concat([fold.features for fold in fold_examples])
    query_ids = np.concatenate([fold.query_ids for fold in fold_examples])
    is_positive = np.concatenate([fold.is_positive for fold in fold_examples])
    examples = RankingExamples(features.to_numpy(), query_ids, is_positive, np.ones(len(features)))
    feature_names = list(features)
    scorer = fit_scorer(
        examples, None, feature_names, initial_weights=INITIAL_RERANKER_WEIGHTS, options=options.combiner, seed=seed
    )
    return Reranker(feature_names, scorer)
