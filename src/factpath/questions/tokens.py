"""Tokenization of questions and relation labels."""

import re
from itertools import pairwise

from factpath.names.tokens import CJK_RANGES, TOKEN_PATTERN, fold_text
from factpath.questions.question_sets import SUBJECT_MASK

_QUESTION_TOKEN_PATTERN = re.compile(f"{SUBJECT_MASK}|{TOKEN_PATTERN.pattern}")


def tokenize_question(text: str) -> list[str]:
    return _QUESTION_TOKEN_PATTERN.findall(fold_text(text))


def extract_stems(text: str) -> list[str]:
    """Stem the tokens by suffix stripping, so that *directed*, *directs* and *director* have the same stem."""
    return [re.sub(r"(?<=\w{2})(?:ing|ed|er|or|es|s|e)$", "", word) for word in tokenize_question(text)]


def extract_terms(text: str) -> list[str]:
    """Return the stems and the word bigrams of `text`."""
    return [*extract_stems(text), *map(" ".join, pairwise(tokenize_question(text)))]


def split_relation_label(label: str) -> list[str]:
    """Split a label such as `/film/film/directed_by` or `ex:directedBy` into phrases, the most specific last."""
    label = re.sub(r"^<?https?://.*[/#]|^[a-z]+:(?=\w)|>$", "", label)
    label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    segments = [join_tokens(TOKEN_PATTERN.findall(fold_text(segment))) for segment in re.split(r"[/.]", label)]
    return [segment for segment in segments if segment] or [label]


def join_tokens(tokens: list[str]) -> str:
    """Join `tokens` with spaces, except between CJK characters."""
    return re.sub(f"(?<=[{CJK_RANGES}]) (?=[{CJK_RANGES}])", "", " ".join(tokens))
