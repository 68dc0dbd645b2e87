"""Rule-based segmentation of text into sentences and passages."""

import re

from factpath.names.tokens import CJK_RANGES

MAX_PASSAGE_CHARACTERS = 1500
MIN_PASSAGE_CHARACTERS = 200  # a shorter paragraph is merged with the next
MAX_SENTENCE_CHARACTERS = 1000

Span = tuple[int, int]

_SENTENCE_END_PATTERN = re.compile(
    r"\n|[。！？]+[”’」』）]*"
    rf"""|[.!?]+["'”’)\]]*(?=\s+["'“‘(\[]*[A-Z0-9À-Þ{CJK_RANGES}])"""
    r"|(?<=[a-z]{2}|\d\d|.\))\.(?=[A-Z][a-z])"  # plain-text extracts omit the space between paragraphs
)
_ABBREVIATION_PATTERN = re.compile(
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|St|Mt|Jr|Sr|Prof|Gov|Sen|Rep|Gen|Col|Lt|Sgt|Capt|Rev|Inc|Co|Corp|Ltd|Bros|No|vs?|ca?"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|e\.g|i\.e)$"
)


def find_sentence_spans(text: str) -> list[Span]:
    spans = []
    start = 0
    ends = [
        match.end()
        for match in _SENTENCE_END_PATTERN.finditer(text)
        if match[0] != "." or not _ABBREVIATION_PATTERN.search(text, max(match.start() - 5, 0), match.start())
    ]
    for end in [*ends, len(text)]:
        while start < end:
            stop = end
            if end - start > MAX_SENTENCE_CHARACTERS:
                space_index = text.rfind(" ", start + MAX_SENTENCE_CHARACTERS // 2, start + MAX_SENTENCE_CHARACTERS)
                stop = space_index if space_index > 0 else start + MAX_SENTENCE_CHARACTERS
            sentence = text[start:stop]
            if sentence.strip():
                spans.append((stop - len(sentence.lstrip()), start + len(sentence.rstrip())))
            start = stop
    return spans


def find_passage_spans(text: str) -> list[Span]:
    """Return paragraphs, with long ones split between sentences. They cover all of `text` except whitespace."""
    if len(text) <= MAX_PASSAGE_CHARACTERS and "\n" not in text:
        return [(len(text) - len(text.lstrip()), len(text.rstrip()))] if text.strip() else []
    spans: list[Span] = []
    for start, end in find_sentence_spans(text):
        if spans:
            passage_start, passage_end = spans[-1]
            is_continued = passage_end - passage_start < MIN_PASSAGE_CHARACTERS or "\n" not in text[passage_end:start]
            if is_continued and end - passage_start <= MAX_PASSAGE_CHARACTERS:
                spans[-1] = (passage_start, end)
                continue
        spans.append((start, end))
    return spans
