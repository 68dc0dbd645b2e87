"""Dictionary matching of known names in text."""

from collections.abc import Iterable
from typing import NamedTuple

from factpath.names.tokens import TOKEN_PATTERN, fold_text, tokenize_text

MAX_NAME_TOKENS = 16
_ANY_CASE, _CAPITALIZED, _UPPERCASE = range(3)  # the capitalization that a name requires, from least to most strict
# Films and bands have these names too, but in text they are almost always function words.
_STOP_WORDS = frozenset(
    """
    a an the and or but not no yes of in on at to by for from with as up out off over i me my we our you he him his
    she her it its they them their this that these those is am are was were be been has have had do does did will can
    may who what when where why how if so then there here all some any one more most now after before
    """.split()
)


class NameMatch(NamedTuple):
    start: int
    end: int
    key: str  # from `normalize_name`


class NameMatcher:
    """Finds the longest name at each position, ignoring spacing, punctuation, accents and Chinese script.

    In a text with capitals, a name that is always capitalized requires one, and an acronym requires uppercase.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.required_capitalization: dict[str, int] = {}
        self.prefixes: set[str] = set()
        for name in names:
            words = tokenize_text(name)
            key = " ".join(words)
            if len(key) <= 1 or len(words) > MAX_NAME_TOKENS or key in _STOP_WORDS or "".join(words).isdigit():
                continue
            previous_capitalization = self.required_capitalization.get(key, _UPPERCASE)
            self.required_capitalization[key] = min(_classify_capitalization(name), previous_capitalization)
            self.prefixes.update(" ".join(words[:word_count]) for word_count in range(1, len(words) + 1))

    def find_matches(self, text: str) -> list[NameMatch]:
        is_text_cased = not text.islower()
        tokens = list(TOKEN_PATTERN.finditer(fold_text(text)))
        matches = []
        first_unmatched_index = 0
        for first_index in [index for index, token in enumerate(tokens) if token[0] in self.prefixes]:
            if first_index < first_unmatched_index:
                continue
            key = tokens[first_index][0]
            start = tokens[first_index].start()
            last_index = first_index
            longest_match = None
            while key in self.prefixes:
                end = tokens[last_index].end()
                required = self.required_capitalization.get(key)
                if required is not None and _has_capitalization(text[start:end], required, is_text_cased=is_text_cased):
                    longest_match = NameMatch(start, end, key)
                    first_unmatched_index = last_index + 1
                last_index += 1
                if last_index == len(tokens):
                    break
                key += " " + tokens[last_index][0]
            if longest_match:
                matches.append(longest_match)
        return matches


def _classify_capitalization(name: str) -> int:
    if name.isupper() and len(name) <= 4:
        return _UPPERCASE
    return _ANY_CASE if name == name.lower() else _CAPITALIZED


def _has_capitalization(surface_form: str, capitalization: int, *, is_text_cased: bool) -> bool:
    if capitalization == _UPPERCASE:
        return surface_form == surface_form.upper() or (not is_text_cased and len(surface_form) > 2)
    return capitalization == _ANY_CASE or not is_text_cased or not surface_form.islower()
