"""Parsed entity names, and the comparison of two of them."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from rapidfuzz.distance import OSA, LCSseq

from factpath.graph.graph import Graph
from factpath.graph.literals import is_literal
from factpath.graph.relation_properties import is_literal_valued
from factpath.names.tokens import CJK_RUN_PATTERN, strip_namespace, tokenize_text

MAX_NAME_LENGTH = 200
NO_TOKEN_FREQUENCY = 10**9
MIN_LENGTH_FOR_TWO_EDITS = 8
_NUMBER_PATTERN = re.compile(r"\d+|(?<=\S)[+#]")
# A token that distinguishes the members of a series: a letter, or a Roman, Greek or Chinese ordinal.
_ORDINAL_PATTERN = re.compile(r"[a-zα-ω]|x{0,3}(?:ix|iv|v?i{0,3})|[〇零一二三四五六七八九十甲乙丙丁]")
# Without a period, a longer token with vowels is a word of its own.
_UNMARKED_ABBREVIATION_PATTERN = re.compile(r".{1,5}|.[^aeiou]+")


class ParsedName(NamedTuple):
    text: str
    tokens: tuple[str, ...]
    characters: str  # the tokens, concatenated
    numbers: tuple[str, ...]  # the digit runs, and the signs of `C++` and `C#`


class MatchType(IntEnum):
    IDENTICAL = 0
    REORDERED = 1
    MISSPELLED = 2
    ABBREVIATED = 3
    ACRONYM = 4
    OMITTED_WORDS = 5


class NameFeatures(NamedTuple):
    match_type: int
    edit_distance: int
    length_difference: int
    short_length: int
    changed_length: int  # of the tokens that only the longer name has
    shared_token_count: int
    omitted_token_count: int
    shared_information: float  # the sum of the shared tokens' inverse frequencies
    shared_token_frequency: int  # of the rarest shared token
    changed_token_frequency: int  # a misspelled token occurs in no other name
    omitted_token_frequency: int
    has_same_start: bool
    has_same_end: bool
    has_abbreviation_mark: bool
    is_homophone: bool


def get_comparable_names(graph: Graph) -> list[str]:
    """Return each entity's name, or its identifier's local name. Literal values get an empty string."""
    _, relations, tails = graph.facts.T
    is_value = is_literal(graph.entities)
    is_value = is_value | (np.bincount(tails[is_literal_valued(graph)[relations]], minlength=len(is_value)) > 0)
    rows = zip(graph.nodes["name"].tolist(), graph.entities.tolist(), is_value.tolist(), strict=True)
    return [name or ("" if is_excluded else unquote(strip_namespace(label))) for name, label, is_excluded in rows]


def parse_name(text: str) -> ParsedName:
    """Tokenize `text`. The result has no tokens if `text` has no letter or exceeds `MAX_NAME_LENGTH`."""
    tokens = tuple(tokenize_text(text)) if len(text) <= MAX_NAME_LENGTH else ()
    characters = "".join(tokens)
    if not characters or characters.isdigit():
        return ParsedName(text, (), "", ())
    return ParsedName(text, tokens, characters, tuple(_NUMBER_PATTERN.findall(text)))


def count_tokens(names: Sequence[ParsedName]) -> Counter[str]:
    return Counter(chain.from_iterable(name.tokens for name in names))


def is_subsequence(short: str, long: str) -> bool:
    return LCSseq.similarity(short, long) == len(short)


@cache
def get_pronunciation(character: str) -> str:
    """Return the toneless pinyin of a Chinese `character`, or any other character unchanged."""
    if not CJK_RUN_PATTERN.match(character):
        return character
    from pypinyin import lazy_pinyin  # imported lazily: it loads large dictionaries

    return str(lazy_pinyin(character)[0])


def compare_names(short: ParsedName, long: ParsedName, token_counts: Counter[str]) -> NameFeatures | None:
    """Return the features of two names, or None if neither is a variant of the other.

    `short` must not have more characters than `long`. `token_counts` is over all names of the graph.
    """
    shared_tokens = []
    short_only = []
    long_only = list(long.tokens)
    for token in short.tokens:
        if token in long_only:
            long_only.remove(token)
            shared_tokens.append(token)
        else:
            short_only.append(token)
    shared_counts = [token_counts[token] for token in shared_tokens]
    match_type = _classify_match(
        short, long, short_only, long_only, has_unique_token=0 < min(shared_counts, default=0) <= 2
    )
    if match_type is None:
        return None
    short_frequency = min((token_counts[token] for token in short_only), default=0)
    long_frequency = min((token_counts[token] for token in long_only), default=0)
    return NameFeatures(
        match_type=match_type,
        edit_distance=OSA.distance(short.characters, long.characters),
        length_difference=len(long.characters) - len(short.characters),
        short_length=len(short.characters),
        changed_length=sum(map(len, long_only)),
        shared_token_count=len(shared_tokens),
        omitted_token_count=len(long.tokens) - len(short.tokens),
        shared_information=sum(1 / count for count in shared_counts),
        shared_token_frequency=min(shared_counts, default=NO_TOKEN_FREQUENCY),
        changed_token_frequency=min(short_frequency, long_frequency),
        omitted_token_frequency=long_frequency,
        has_same_start=short.characters[0] == long.characters[0],
        has_same_end=short.characters[-1] == long.characters[-1],
        has_abbreviation_mark=short.text.count(".") > long.text.count(".")
        or short.text.isupper() > long.text.isupper(),
        is_homophone=match_type == MatchType.MISSPELLED
        and list(map(get_pronunciation, short.characters)) == list(map(get_pronunciation, long.characters)),
    )


def _classify_match(
    short: ParsedName, long: ParsedName, short_only: list[str], long_only: list[str], *, has_unique_token: bool
) -> MatchType | None:
    """`short_only` and `long_only` are the tokens that the other name lacks.

    `has_unique_token` is whether the names share a token that no third name has.
    """
    if short.numbers != long.numbers:
        return None
    if short.characters == long.characters:
        return MatchType.IDENTICAL
    if _is_hypernym(short, long):
        return None
    if not short_only:
        return MatchType.OMITTED_WORDS if long_only else MatchType.REORDERED
    if _are_series_members(short_only, long_only):
        return None
    edit_distance = OSA.distance(short.characters, long.characters)
    if edit_distance == 1:
        return MatchType.MISSPELLED
    if len(short.characters) > 1 and is_subsequence(short.characters, "".join(token[0] for token in long.tokens)):
        return MatchType.ACRONYM
    is_marked = "." in short.text or all(map(_UNMARKED_ABBREVIATION_PATTERN.fullmatch, short_only))
    if is_marked and _are_abbreviations(short_only, long_only):
        return MatchType.ABBREVIATED
    if edit_distance > 2 or len(long.characters) < MIN_LENGTH_FOR_TWO_EDITS:
        return None
    # Two edits in one word usually make another word (`Slovakia`, `Slovenia`), so they need further evidence.
    is_phonetic = short.characters.replace("ph", "f") == long.characters.replace("ph", "f")
    return MatchType.MISSPELLED if has_unique_token or is_phonetic or len(long_only) > 1 else None


def _is_hypernym(short: ParsedName, long: ParsedName) -> bool:
    """Return whether `long` is the common noun `short` after a modifier, as `public university` is."""
    return len(short.tokens) == 1 and short.text.islower() and long.tokens[-1] == short.tokens[0]


def _are_series_members(short_only: list[str], long_only: list[str]) -> bool:
    """Return whether the names differ in an ordinal, (`Type I`, `Type II`) or in a code (`ABCA1`, `ABCB1`)."""
    if all(map(_ORDINAL_PATTERN.fullmatch, short_only + long_only)):
        return True
    return any(map(str.isdigit, "".join(short_only + long_only)))


def _are_abbreviations(short_tokens: list[str], long_tokens: list[str]) -> bool:
    """Return whether `short_tokens` abbreviate some of `long_tokens` in order. `JRR` may stand for three tokens."""
    index = 0
    for token in short_tokens:
        while index < len(long_tokens) and long_tokens[index][0] != token[0]:
            index += 1
        if index == len(long_tokens):
            return False
        if "".join(long_token[0] for long_token in long_tokens[index : index + len(token)]) == token:
            index += len(token)
        elif is_subsequence(token, long_tokens[index]):
            index += 1
        else:
            return False
    return True
