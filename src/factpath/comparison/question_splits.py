"""The question splits on which relation detectors are compared."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from pydantic import PositiveInt

from factpath.comparison.results import DETECTION_PROTOCOL, END_TO_END_PROTOCOL, LEARNING_CURVE_PROTOCOL, identify_set
from factpath.core.options import Options
from factpath.questions import question_sets
from factpath.questions.question_sets import QuestionSet, QuestionSplit


class BalanceOptions(Options):
    draws: PositiveInt
    curve: list[PositiveInt]
    curve_questions: PositiveInt


class SplitKey(NamedTuple):
    protocol: str
    seed: int
    relation_count: int | None = None  # the number of training relations, for a point of the learning curve


class QuestionSplits(NamedTuple):
    questions: QuestionSet
    splits: dict[SplitKey, QuestionSplit]
    evaluation_sets: dict[str, str]  # by protocol
    data_fingerprint: int

    def select_keys(self, protocols: Sequence[str]) -> list[SplitKey]:
        return [key for key in self.splits if key.protocol in protocols]


def split_questions(
    questions: QuestionSet, seeds: list[int], options: BalanceOptions, *, data_fingerprint: int
) -> QuestionSplits:
    """Draw SimpleQuestion-Balance once for each seed. The learning curve and end-to-end accuracy use the first seed."""
    splits = {
        SplitKey(DETECTION_PROTOCOL, seed): question_sets.sample_balanced_split(questions, seed) for seed in seeds
    }
    first_seed = seeds[0]
    first_draw = splits[SplitKey(DETECTION_PROTOCOL, first_seed)]

    seen_relation_count = int(questions.compute_seen_mask(first_draw.train).sum())
    for relation_count in sorted({max(round(seen_relation_count * percent / 100), 2) for percent in options.curve}):
        splits[SplitKey(LEARNING_CURVE_PROTOCOL, first_seed, relation_count)] = question_sets.limit_training_relations(
            questions, first_draw, relation_count=relation_count, max_questions=options.curve_questions, seed=first_seed
        )

    has_published_split = (questions.table["split"] == "test").any()
    end_to_end_split = question_sets.get_published_split(questions) if has_published_split else first_draw
    splits[SplitKey(END_TO_END_PROTOCOL, first_seed)] = end_to_end_split

    question_hashes = pd.util.hash_pandas_object(questions.table).to_numpy()
    evaluation_sets = {
        DETECTION_PROTOCOL: identify_set([question_hashes, sorted(seeds)]),
        LEARNING_CURVE_PROTOCOL: identify_set([question_hashes, first_seed, options.curve_questions]),
        END_TO_END_PROTOCOL: identify_set([question_hashes, end_to_end_split.valid, end_to_end_split.test]),
    }
    return QuestionSplits(questions, splits, evaluation_sets, data_fingerprint)
