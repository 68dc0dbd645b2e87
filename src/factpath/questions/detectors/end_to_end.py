"""End-to-end evaluation: subject linking followed by relation detection."""

import numpy as np

from factpath.core.arrays import FloatArray, IntArray, pack_pairs, unpack_pairs
from factpath.questions.detectors.default import RelationDetector
from factpath.questions.detectors.subjects import SubjectLinker, SubjectMention
from factpath.questions.question_sets import QuestionSet

# An entity remains a candidate if its best relation is within these log odds of the best of any entity of that name.
SUBJECT_LOG_ODDS_MARGIN = 1.5


def compute_end_to_end_accuracies(detector: RelationDetector, questions: QuestionSet, rows: IntArray) -> FloatArray:
    """Return each question's probability that subject and relation are both correct, with ties broken at random.

    A benchmark may list the relations of only some entities, which always include the true subject. To avoid leaking
    that, listed relations can only eliminate an entity, and an entity without any always remains a candidate.
    """
    subject_linker = SubjectLinker(questions.names)
    non_name_rates = detector.state.non_name_rates if detector.state else {}
    table = questions.table.iloc[rows]
    mention_by_row = {}  # for the questions whose top mention includes the true subject
    for row, (question, subject) in enumerate(zip(table["question"], table["subject"], strict=True)):
        mentions = subject_linker.find_mentions(question, detector.verbalizer.encoder.is_in_vocabulary, non_name_rates)
        if mentions and subject in mentions[0].entities:
            mention_by_row[row] = mentions[0]
    accuracies = np.zeros(len(rows))
    if mention_by_row:
        linked_rows = np.array(list(mention_by_row))
        mentions = list(mention_by_row.values())
        accuracies[linked_rows] = _compute_linked_accuracies(detector, questions, rows[linked_rows], mentions)
    return accuracies


def _compute_linked_accuracies(
    detector: RelationDetector, questions: QuestionSet, rows: IntArray, mentions: list[SubjectMention]
) -> FloatArray:
    entities = np.concatenate([mention.entities for mention in mentions])
    question_indices = np.repeat(np.arange(len(rows)), [len(mention.entities) for mention in mentions])
    entity_indices, relations = questions.subject_relations[entities].tocoo().coords
    pair_keys, inverse_indices = np.unique(pack_pairs(question_indices[entity_indices], relations), return_inverse=True)
    masked_questions = [mention.masked_question for mention in mentions]
    scores = detector.score_candidates(masked_questions, *unpack_pairs(pair_keys))[inverse_indices]

    entity_scores = np.full(len(entities), -np.inf)
    np.maximum.at(entity_scores, entity_indices, scores)
    question_scores = np.full(len(rows), -np.inf)
    np.maximum.at(question_scores, question_indices, entity_scores)
    is_within_margin = entity_scores >= question_scores[question_indices] - SUBJECT_LOG_ODDS_MARGIN
    is_candidate = np.isinf(entity_scores) | is_within_margin

    entity_rows = rows[question_indices]
    is_top_relation = scores == entity_scores[entity_indices]
    is_target_relation = relations == questions.target_relations[entity_rows][entity_indices]
    hit_counts = np.bincount(entity_indices, is_top_relation & is_target_relation, len(entities))
    tie_counts = np.bincount(entity_indices, is_top_relation, len(entities))
    is_subject = entities == questions.table["subject"].to_numpy()[entity_rows]
    entity_accuracies = hit_counts / np.maximum(tie_counts, 1) * is_candidate * is_subject
    return np.bincount(question_indices, entity_accuracies) / np.bincount(question_indices, is_candidate)
