"""The spans of a question that may name a relation or a type."""

from collections.abc import Iterator
from typing import NamedTuple

from factpath.names.tokens import CJK_RUN_PATTERN
from factpath.questions.language import lexicon, words
from factpath.questions.language.segmentation import Role, Token
from factpath.questions.parsing.items import Item
from factpath.questions.parsing.sentence import Sentence

MAX_PHRASE_TOKENS = 4
_INNER_TAGS = frozenset({"of", "in", "to", "by", "preposition"})
_PARTICLE_TAGS = frozenset({"to", "from", "preposition"})
_KINSHIP_WORDS = frozenset({"parent", "offspring", "child"})


class Phrase(NamedTuple):
    span: range
    tokens: list[Token]
    content_words: tuple[str, ...]
    texts: tuple[str, ...]  # the variants for the encoder
    particles: tuple[str, ...]  # of a verb: `through` in `runs through`
    part_of_speech: str
    is_name: bool  # whether it is also the exact name of a node
    contextual_text: str  # a Chinese content word after the particle 的, and empty for any other phrase

    @property
    def is_light(self) -> bool:
        return len(self.tokens) == 1 and self.tokens[0].role is Role.LIGHT

    @property
    def has_operator(self) -> bool:
        return any(token.role is Role.OPERATOR and token.tag != "other" for token in self.tokens)


def list_phrases(sentence: Sentence, names: list[Item]) -> Iterator[Phrase]:
    tokens = sentence.tokens
    name_spans = {name.head for name in names if not {"name_typo", "name_partial"} & dict(name.features).keys()}
    proper_positions = {position for name in names for position in name.head if _is_proper(sentence, name, position)}
    for start, first in enumerate(tokens):
        if first.role is Role.FUNCTION:
            continue
        for position, last in enumerate(tokens[start : start + MAX_PHRASE_TOKENS], start):
            # A capitalized word may still name a type, as in `the Ohio River`.
            is_common_word = position == start and last.is_capitalized and lexicon.find_entry(last.text).parts_of_speech
            is_name = position in proper_positions and not is_common_word
            if is_name or last.role is Role.NUMBER or (last.role is Role.FUNCTION and last.tag not in _INNER_TAGS):
                break
            if last.role is not Role.FUNCTION and not (position == start and _is_vague_adjective(sentence, start)):
                span = range(start, position + 1)
                yield _create_phrase(sentence, span, is_name=span in name_spans)
            is_plural = last.text.endswith("s") and lexicon.get_lemma(last.text) != last.text
            ends_focus = is_plural and start in sentence.focus and sentence.get_tag(position + 1) != "of"
            if start in proper_positions or ends_focus:
                break


def is_repeated_relation(token: Token) -> bool:
    """Return whether `token` is a word such as `grandchild`, which applies the relation `child` twice."""
    if not token.text.startswith("grand"):
        return False
    entry = lexicon.find_entry(token.text.removeprefix("grand"))
    return not _KINSHIP_WORDS.isdisjoint(entry.base_forms | entry.hypernyms | entry.remote_hypernyms)


def _create_phrase(sentence: Sentence, span: range, *, is_name: bool) -> Phrase:
    tokens = sentence.tokens[span.start : span.stop]
    phrase_words = [_get_word(sentence, position) for position in span]
    content_words = tuple(
        word for word, token in zip(phrase_words, tokens, strict=True) if token.role is not Role.FUNCTION
    )
    text = ("" if sentence.is_chinese else " ").join(phrase_words)
    part_of_speech = sentence.get_part_of_speech(span[-1] if len(span) == 1 or sentence.is_chinese else span.start)
    particles = _list_particles(sentence, span.start) if len(span) == 1 and part_of_speech == "verb" else ()
    lemma = lexicon.get_lemma(text) if len(span) == 1 else text
    texts = tuple(dict.fromkeys([text, lemma, *(f"{lemma} {particle}" for particle in particles)]))
    is_chinese_word = sentence.is_chinese and len(span) == 1 and CJK_RUN_PATTERN.fullmatch(text)
    contextual_text = f"的{text}" if is_chinese_word and tokens[0].role is Role.CONTENT else ""
    return Phrase(span, tokens, content_words, texts, particles, part_of_speech, is_name, contextual_text)


def _get_word(sentence: Sentence, position: int) -> str:
    """Return the word that a token stands for."""
    token = sentence.tokens[position]
    if is_repeated_relation(token):
        return token.text.removeprefix("grand")
    is_quantified = {sentence.get_tag(position - 1), sentence.get_tag(position + 1)} & {
        "count",
        "max",
        "min",
        "possessive",
    }
    if token.text in words.QUANTIFIED_NOUNS and is_quantified:
        return words.QUANTIFIED_NOUNS[token.text]
    return words.INTERROGATIVES.get(token.text) or words.RELATIONAL_PREPOSITIONS.get(token.text, token.text)


def _is_vague_adjective(sentence: Sentence, position: int) -> bool:
    """Recognize `big` in `big cities`, which implies a threshold that the question does not give."""
    token = sentence.tokens[position]
    precedes_noun = any(other.role is Role.CONTENT for other in sentence.tokens[position + 1 : position + 2])
    return token.text in words.ADJECTIVES and token.role is Role.CONTENT and precedes_noun and not token.is_capitalized


def _is_proper(sentence: Sentence, name: Item, position: int) -> bool:
    """Return whether the token at `position` of `name` is written so that it can hardly be a common word."""
    token = sentence.tokens[position]
    is_chinese_name = not token.text.isascii() and len(token.text) > 1 and sentence.is_chinese
    return token.is_capitalized or is_chinese_name or "_" in sentence.get_surface_text(name.start, name.end)


def _list_particles(sentence: Sentence, verb_position: int) -> tuple[str, ...]:
    """Return the preposition that follows an English verb, or that precedes `which`: `through which it runs`."""
    return tuple(
        token.text
        for position, token in enumerate(sentence.tokens[: verb_position + 2])
        if token.tag in _PARTICLE_TAGS
        and not sentence.is_chinese
        and (position > verb_position or sentence.get_tag(position + 1) == "which")
    )
