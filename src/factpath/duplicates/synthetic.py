"""Synthetic duplicates, which are the positive training examples: split entities with perturbed names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from random import Random

import numpy as np

from factpath.core.arrays import IntArray
from factpath.duplicates.names import get_pronunciation
from factpath.names.tokens import CJK_RUN_PATTERN

OVERLAP_PROBABILITY = 0.25  # that a split copies some facts to both entities
_PERTURBATION_WEIGHTS = {"none": 10, "typo": 38, "two typos": 2, "reorder": 3, "shorten": 28, "acronym": 7, "omit": 9}


def split_entities(facts: IntArray, entities: IntArray, entity_count: int, rng: np.random.Generator) -> IntArray:
    """Return `facts` with those of `entities[i]` divided between it and a new entity `entity_count + i`."""
    moved_fractions = rng.uniform(0.15, 0.7, len(entities))
    copied_fractions = rng.random(len(entities)) * (rng.random(len(entities)) < OVERLAP_PROBABILITY)
    split_indices = np.full(entity_count + len(entities), -1)
    split_indices[entities] = np.arange(len(entities))
    for column in (0, 2):
        rows = np.flatnonzero(split_indices[facts[:, column]] >= 0)
        indices = split_indices[facts[rows, column]]
        is_moved = rng.random(len(rows)) < moved_fractions[indices]
        is_copied = rng.random(len(rows)) < copied_fractions[indices]
        new_facts = facts[rows]
        new_facts[:, column] = entity_count + indices
        remaining_facts = np.delete(facts, rows[is_moved & ~is_copied], axis=0)
        facts = np.concatenate([remaining_facts, new_facts[is_moved | is_copied]])
    return facts


class NamePerturber:
    """Misspells and abbreviates names. A Chinese character is mistyped as a homophone among `characters`."""

    def __init__(self, characters: Iterable[str], *, seed: int) -> None:
        self.random = Random(seed)
        self.chinese_characters = sorted(filter(CJK_RUN_PATTERN.match, characters))
        self.homophones: dict[str, list[str]] = defaultdict(list)
        for character in self.chinese_characters:
            self.homophones[get_pronunciation(character)].append(character)

    def perturb_name(self, name: str) -> str:
        (match_type,) = self.random.choices(list(_PERTURBATION_WEIGHTS), list(_PERTURBATION_WEIGHTS.values()))
        words = re.findall(r"[^\s_]+", name)
        if match_type == "none":
            return name
        if match_type == "two typos":
            return self._add_typo(self._add_typo(name))
        if match_type != "typo" and CJK_RUN_PATTERN.search(name) and len(name) > 2:
            return self._omit_characters(name)
        if match_type == "shorten":
            return self._shorten_words(words)
        if match_type == "typo" or len(words) < 2:
            return self._add_typo(name)
        if match_type == "reorder":
            return f"{words[-1]}, {' '.join(words[:-1])}"
        if match_type == "acronym":
            capitalized_words = [word for word in words if word[0].isupper()]
            words = capitalized_words if len(capitalized_words) > 1 and self.random.random() < 0.5 else words
            return self.random.choice(["", "."]).join(word[0].upper() for word in words)
        del words[self.random.randrange(len(words))]
        return " ".join(words)

    def _add_typo(self, name: str) -> str:
        indices = [index for index, character in enumerate(name) if character.isalpha()]
        if len(indices) < 2:
            return name
        index = self.random.choice(indices)
        prefix, character, suffix = name[:index], name[index], name[index + 1 :]
        if CJK_RUN_PATTERN.match(character):
            homophones = [other for other in self.homophones[get_pronunciation(character)] if other != character]
            is_homophone = homophones and self.random.random() < 0.7
            replacement = self.random.choice(homophones if is_homophone else self.chinese_characters or [character])
            edits = [replacement + suffix] * 4
        else:
            replacement = self.random.choice("abcdefghijklmnopqrstuvwxyz" if character.isascii() else name).lower()
            edits = [replacement + suffix, character + self.random.choice([character.lower(), replacement]) + suffix]
        return prefix + self.random.choice([*edits, suffix, suffix[:1] + character + suffix[1:]])

    def _omit_characters(self, name: str) -> str:
        length = self.random.randrange(max(2, len(name) // 2), len(name))
        if self.random.random() < 0.5:
            return name[:length]
        return name[0] + "".join(name[index] for index in sorted(self.random.sample(range(1, len(name)), length - 1)))

    def _shorten_words(self, words: list[str]) -> str:
        word_count = len(words)
        indices = self.random.choice(
            [[0], range(max(word_count - 1, 1)), [self.random.randrange(word_count)], range(word_count)]
        )
        style = self.random.choices(["initial", "prefix", "consonants"], [5 * (len(indices) < word_count), 4, 1])[0]
        suffix = "." if self.random.random() < 0.8 else ""
        shortened_words = list(words)
        for index in indices:
            word = words[index]
            abbreviation = {
                "initial": word[0],
                "prefix": word[: self.random.randint(3, max(3, len(word) - 2))],
                "consonants": word[0] + re.sub("[aeiou]", "", word[1:]),
            }[style]
            shortened_words[index] = word if abbreviation == word else abbreviation + suffix
        return " ".join(shortened_words)
