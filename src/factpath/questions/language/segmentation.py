"""Splitting a question into tokens, each with its grammatical role."""

import enum
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from factpath.names.tokens import CJK_RANGES, CJK_RUN_PATTERN, fold_text, normalize_name
from factpath.questions.language import lexicon, words

MAX_PHRASE_TOKENS = 4
_CHINESE_NUMBER = "[零一二三四五六七八九十两][零一二三四五六七八九十两百千万亿]*"
_NUMBER = rf"(?:(?<![\w-])-)?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?(?:[十百千万亿]+|(?![^\W{CJK_RANGES}]))"
_TOKEN_PATTERN = re.compile(
    rf"{_NUMBER}|[{CJK_RANGES}]+|[a-z]+n't\b|'(?:s|re)\b|(?<=s)'(?= )|[<>]=?|=|[^\W_{CJK_RANGES}]+"
)
_CLOSED_CLASS = frozenset(
    {
        *words.FUNCTION_WORDS,
        *words.OPERATORS,
        *words.INTERROGATIVES,
        *words.RELATIONAL_PREPOSITIONS,
        *words.DEGREE_QUESTIONS,
        *words.ADJECTIVES,
    }
)
_CLOSED_CLASS_PATTERN = re.compile("|".join(sorted(map(re.escape, _CLOSED_CLASS), key=len, reverse=True)))


class Role(enum.Enum):
    FUNCTION = enum.auto()
    LIGHT = enum.auto()  # a parse may leave it unused
    CONTENT = enum.auto()
    NUMBER = enum.auto()
    OPERATOR = enum.auto()


class Token(NamedTuple):
    text: str  # folded
    start: int  # character offsets in the question
    end: int
    role: Role
    tag: str  # the class of a function word, or the name of an operator
    key: str  # from `normalize_name`
    is_capitalized: bool
    value: float | None = None


type Span = tuple[int, int]


def segment_question(question: str, find_names: Callable[[str], list[Span]]) -> list[Token]:
    """Return the tokens of `question`. `find_names` gives the spans of the graph's names in a run of Chinese."""
    text = fold_text(question.replace("’", "'"))
    spans: list[Span] = []
    for match in _TOKEN_PATTERN.finditer(text):
        if CJK_RUN_PATTERN.fullmatch(match[0]):
            offsets = [match.start() + offset for offset in _find_chinese_boundaries(match[0], find_names)]
            spans += pairwise(offsets)
        else:
            spans.append(match.span())
    return [_create_token(question, text, span) for span in _merge_phrases(text, spans)]


def split_label(label: str) -> list[str]:
    """Return the words of a phrase from `split_relation_label`."""
    parts = (
        _cut_chinese(part) if CJK_RUN_PATTERN.match(part) else lexicon.split_compound(part) for part in label.split()
    )
    return [word for part in parts for word in part]


@lru_cache(maxsize=10_000)
def tag_chinese_word(word: str) -> str:
    """Return `noun`, `verb` or `adjective`."""
    import rjieba

    tag = rjieba.tag(word)[-1][1]
    return {"v": "verb", "a": "adjective", "b": "adjective"}.get(tag[0], "noun")


def _cut_chinese(text: str) -> list[str]:
    import rjieba

    return list(rjieba.cut(text, False))


def _cut_after_name(text: str) -> list[str]:
    """A name's type suffix is no start of a word if that would leave the next character alone: 河 流经, not 河流 经."""
    default_words = _cut_chinese(text)
    if list(map(len, default_words[:2])) == [2, 1] and default_words[1] not in _CLOSED_CLASS:
        other_words = _cut_chinese(text[1:])
        if len(other_words[0]) == 2:
            return [text[0], *other_words]
    return default_words


def _find_chinese_boundaries(text: str, find_names: Callable[[str], list[Span]]) -> list[int]:
    name_spans = find_names(text)
    boundaries = {0, len(text), *(offset for span in name_spans for offset in span)}
    for start, end in pairwise(sorted(boundaries)):
        if (start, end) in name_spans:
            continue
        offset = start
        follows_name = any(start == name_end for _, name_end in name_spans)
        for word in (_cut_after_name if follows_name else _cut_chinese)(text[start:end]):
            # The segmenter's dictionary has words such as 最高点 and 哪国, which start with an operator.
            prefix = _CLOSED_CLASS_PATTERN.match(word)
            if prefix and (len(prefix[0]) > 1 or prefix[0] in "哪不总") and word not in words.LIGHT_WORDS:
                boundaries.add(offset + prefix.end())
            offset += len(word)
            boundaries.add(offset)
    return sorted(boundaries)


def _merge_phrases(text: str, spans: list[Span]) -> Iterator[Span]:
    """Join the tokens of a closed-class phrase such as `at least`, and a number with its multiplier."""
    index = 0
    while index < len(spans):
        size = 1
        for count in range(2, min(MAX_PHRASE_TOKENS, len(spans) - index) + 1):
            phrase = " ".join(text[spans[index][0] : spans[index + count - 1][1]].split())
            if phrase in _CLOSED_CLASS or _parse_number(phrase) is not None:
                size = count
        yield spans[index][0], spans[index + size - 1][1]
        index += size


def _create_token(question: str, folded_question: str, span: Span) -> Token:
    text = " ".join(folded_question[slice(*span)].split())
    original = question[slice(*span)]
    is_capitalized = original[0].isupper() and (span[0] > 0 or (original.isupper() and len(original) > 1))
    token = Token(text, *span, Role.CONTENT, "", normalize_name(text), is_capitalized)
    if text.endswith("n't"):
        return token._replace(role=Role.OPERATOR, tag="not")
    if text == "under" and not re.match(r"\s*\d", question[span[1] :]):
        return token._replace(role=Role.FUNCTION, tag="preposition")
    if text in words.OPERATORS:
        return token._replace(role=Role.OPERATOR, tag=words.OPERATORS[text])
    if text in words.FUNCTION_WORDS or text == "'":
        return token._replace(role=Role.FUNCTION, tag=words.FUNCTION_WORDS.get(text, "possessive"))
    if (adjective := words.ADJECTIVES.get(text)) and (
        adjective.degree != "positive" or (not text.isascii() and "比" in question[: span[0]])
    ):
        return token._replace(role=Role.OPERATOR, tag="adjective")
    is_light = text in words.INTERROGATIVES or not words.LIGHT_WORDS.isdisjoint(lexicon.find_entry(text).base_forms)
    value = _parse_number(text)
    return token._replace(role=Role.LIGHT if is_light else Role.CONTENT if value is None else Role.NUMBER, value=value)


def _parse_number(text: str) -> float | None:
    if re.fullmatch(_CHINESE_NUMBER, text):
        return _parse_chinese_number(text)
    numeral, _, multiplier = text.partition(" ")
    if multiplier and multiplier not in words.MULTIPLIERS:
        return None
    value = float(words.MULTIPLIERS.get(multiplier, 1))
    if numeral in words.NUMERALS:
        return value * words.NUMERALS[numeral]
    if not re.fullmatch(_NUMBER, numeral):
        return None
    digits = numeral.rstrip("".join(words.CHINESE_MULTIPLIERS))
    for character in numeral[len(digits) :]:
        value *= words.CHINESE_MULTIPLIERS[character]
    return value * float(digits.replace(",", ""))


def _parse_chinese_number(text: str) -> float:
    for character, multiplier in reversed(words.CHINESE_MULTIPLIERS.items()):
        if character in text:
            high, _, low = text.rpartition(character)
            return (_parse_chinese_number(high) or 1) * multiplier + _parse_chinese_number(low)
    return float("".join(str(words.NUMERALS[character]) for character in text) or 0)
