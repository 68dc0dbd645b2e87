"""A general English lexicon, which `scripts/make_lexicon.py` derives from WordNet 3.0.

A sentence encoder rates `mayor` and `city` as similar as two synonyms. The lexicon separates the two cases.
"""

import lzma
from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple

_MIN_COMPOUND_PART_LENGTH = 4
_INFLECTIONS = [
    ("s", ""), ("es", ""), ("ies", "y"), ("men", "man"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"),
]  # fmt: skip


class Entry(NamedTuple):
    parts_of_speech: str  # of `n`, `v`, `a` and `r`, the most frequent first
    base_forms: frozenset[str]
    synonyms: frozenset[str]
    derivations: frozenset[str]  # `writer` for `write`
    hypernyms: frozenset[str]
    remote_hypernyms: frozenset[str]  # of its hypernyms
    defining_verbs: frozenset[str]  # `travel` for `route`
    aliases: frozenset[str]  # the other names of a proper noun, or the name that an adjective such as `Asian` denotes


@lru_cache(maxsize=100_000)
def find_entry(word: str) -> Entry:
    """Return the union of the entries of the lowercase `word` and of its base forms. It is empty for no word."""
    own_entry = _parse_entry(word)
    base_forms = {word, *own_entry.base_forms}
    for suffix, replacement in _INFLECTIONS:
        stem = word.removesuffix(suffix) + replacement
        if word.endswith(suffix) and len(stem) > 1 and not word.endswith(("ss", "us", "is")):
            parts_of_speech = _parse_entry(stem).parts_of_speech
            is_short_verb = suffix in ("ed", "ing") and len(stem) < _MIN_COMPOUND_PART_LENGTH + 2
            if "v" in parts_of_speech or (stem in _load_rows() and not is_short_verb):
                base_forms.add(stem)
    entries = [_parse_entry(form) for form in sorted(base_forms, key=len)]
    parts_of_speech = "".join(dict.fromkeys("".join(entry.parts_of_speech for entry in entries)))
    if len(base_forms) > 1 and word.endswith(("ed", "ing", "en")) and "v" in parts_of_speech:
        parts_of_speech = "v"
    if not parts_of_speech and len(word) > 3:
        base_forms.add(word.removesuffix("s"))
    return Entry(
        parts_of_speech,
        frozenset(base_forms),
        frozenset().union(*(entry.synonyms for entry in entries)),
        frozenset().union(*(entry.derivations for entry in entries)),
        frozenset().union(*(entry.hypernyms for entry in entries)),
        frozenset().union(*(entry.remote_hypernyms for entry in entries)),
        frozenset().union(*(entry.defining_verbs for entry in entries)),
        frozenset().union(*(entry.aliases for entry in entries)),
    )


def get_lemma(word: str) -> str:
    """Return the shortest base form of `word`."""
    return min(find_entry(word).base_forms, key=lambda form: (len(form), form))


def is_known_word(word: str) -> bool:
    return not _load_rows().keys().isdisjoint(find_entry(word).base_forms)


def split_compound(word: str) -> list[str]:
    """Split an unknown word such as `birthcountry` into two known ones, if that is possible."""
    if not is_known_word(word):
        for index in range(_MIN_COMPOUND_PART_LENGTH, len(word) - _MIN_COMPOUND_PART_LENGTH + 1):
            if word[:index] in _load_rows() and is_known_word(word[index:]):
                return [word[:index], word[index:]]
    return [word]


def _parse_entry(word: str) -> Entry:
    parts_of_speech, *columns = _load_rows().get(word, "\t" * 7).split("\t")
    return Entry(parts_of_speech, *(frozenset(filter(None, column.split(","))) for column in columns))


@cache
def _load_rows() -> dict[str, str]:
    compressed = resources.files("factpath.questions").joinpath("data/lexicon.tsv.xz").read_bytes()
    return dict(line.split("\t", 1) for line in lzma.decompress(compressed).decode().splitlines())
