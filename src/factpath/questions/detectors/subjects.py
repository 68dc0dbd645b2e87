"""Subject linking for the relation detectors: finding the entity of a question by name, with tolerance for one typo."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from factpath.core.arrays import IntArray
from factpath.names.matching import MAX_NAME_TOKENS
from factpath.questions.detectors.wording import STOP_WORDS
from factpath.questions.name_index import NameIndex
from factpath.questions.question_sets import SUBJECT_MASK
from factpath.questions.tokens import join_tokens, tokenize_question

TYPO_WEIGHT = 0.6  # the weight of a misspelled word, where a correct word has 1


class SubjectMention(NamedTuple):
    masked_question: str
    entities: IntArray  # all entities with the name
    weight: float  # approximately the number of the name's words that are not common in questions


class SubjectLinker:
    def __init__(self, names: pd.DataFrame) -> None:
        """Index `names`, which has the columns `subject` (an entity ID) and `name`."""
        self.names = NameIndex(names)

    def find_mentions(
        self, question: str, is_word: Callable[[str], bool], non_name_rates: Mapping[str, float]
    ) -> list[SubjectMention]:
        """Return every name in `question`, by descending weight.

        `is_word` tells whether a token is a correctly spelled word. `non_name_rates` has the probability that a word
        is not part of a name.
        """
        words = tokenize_question(question.replace(SUBJECT_MASK, " "))
        word_weights = [_get_base_weight(word) * (1 - non_name_rates.get(word, 0)) for word in words]
        spellings = [(-1, words)]  # the index of the corrected word, or -1, and the words after the correction
        for index, word in enumerate(words):
            if word not in non_name_rates:
                for correction in self._find_corrections(word, is_word):
                    spellings.append((index, [*words[:index], correction, *words[index + 1 :]]))
        mentions = []
        for corrected_index, spelling in spellings:
            typo_penalty = 1 - TYPO_WEIGHT if corrected_index >= 0 else 0.0
            for start in range(len(words) if corrected_index < 0 else corrected_index + 1):
                for end in range(max(start, corrected_index) + 1, min(start + MAX_NAME_TOKENS, len(words)) + 1):
                    if len(entities := self.names.get_ids(" ".join(spelling[start:end]))):
                        masked_question = join_tokens([*words[:start], SUBJECT_MASK, *words[end:]])
                        weight = sum(word_weights[start:end]) - typo_penalty
                        mentions.append(SubjectMention(masked_question, entities, weight))
        return sorted(mentions, key=lambda mention: -mention.weight)

    def _find_corrections(self, word: str, is_word: Callable[[str], bool]) -> list[str]:
        """Return the name tokens that are one edit away from `word`, if it can be a typo."""
        return self.names.find_corrections(word) if len(word) >= 6 or not is_word(word) else []


def _get_base_weight(word: str) -> float:
    if word in STOP_WORDS:
        return 0.1
    return 1 if word.isascii() else 0.5
