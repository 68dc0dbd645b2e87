"""The grammar of a segmented question: its mood, its focus, and the function words between two phrases."""

from functools import cached_property

from factpath.questions.language import lexicon, words
from factpath.questions.language.segmentation import Role, Token, tag_chinese_word

# These apply to the whole query, so they take no part in its composition.
ROOT_OPERATORS = frozenset({"count", "sum", "average", "other"})
# The first of these in a gap is its class.
_CONNECTOR_TAGS = (
    "and",
    "possessive",
    "have",
    "with",
    "in",
    "of",
    "by",
    "from",
    "to",
    "preposition",
    "be",
    "do",
    "relative",
)
_NOUN_INTRODUCERS = frozenset(
    "determiner possessive count sum average of in by with have any each adjective max min same".split()
)


class Sentence:
    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.text = text
        self.tokens = tokens
        self.tags = [token.tag for token in tokens]
        self.is_chinese = any(token.text >= "\u2e80" and token.role is not Role.CONTENT for token in tokens)
        self.has_capitals = any(token.is_capitalized for token in tokens)

    def get_tag(self, index: int) -> str:
        return self.tags[index] if 0 <= index < len(self.tags) else ""

    def get_surface_text(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def get_connector(self, start: int, end: int) -> str:
        """Return the class of the function words in a gap between two phrases, or `none`."""
        tags = self.tags[start:end]
        return next((tag for tag in _CONNECTOR_TAGS if tag in tags), "article" if "determiner" in tags else "none")

    def get_part_of_speech(self, index: int) -> str:
        """Return `noun`, `verb`, `adjective` or `unknown`, from the lexicon and the adjacent words."""
        text = self.tokens[index].text
        if self.tags[index] == "prefix":
            return "verb"
        if text >= "\u2e80":
            return tag_chinese_word(text)
        if text in words.RELATIONAL_PREPOSITIONS:
            return "verb"
        parts = lexicon.find_entry(text).parts_of_speech
        if "n" in parts and "v" in parts:
            is_introduced = self.get_tag(index - 1) in _NOUN_INTRODUCERS and self.get_tag(index + 1) != "determiner"
            return "noun" if index in self.focus[:1] or is_introduced or self.get_tag(index + 1) == "of" else "verb"
        return {"n": "noun", "v": "verb", "a": "adjective", "r": "adjective"}.get(parts[:1], "unknown")

    @cached_property
    def is_boolean(self) -> bool:
        """Whether the question asks for yes or no."""
        has_interrogative = any(
            token.tag == "count" or token.text in words.INTERROGATIVES or token.text in words.DEGREE_QUESTIONS
            for token in self.tokens
        )
        if "question" in self.tags:
            return not has_interrogative and not {"which", "who"} & set(self.tags)
        is_request = len(self.tokens) > 1 and self.tokens[1].text in ("you", "i", "we")
        starts_with_auxiliary = self.get_tag(0) in ("be", "do", "have")
        return starts_with_auxiliary and not is_request and not self.is_chinese

    @cached_property
    def focus(self) -> list[int]:
        """The indices of the words that name the answer's type, as in `which large city` and `how many rivers`."""
        for index, token in enumerate(self.tokens):
            if token.tag not in ("which", "count") or (token.text == "which" and self._is_relative_pronoun(index)):
                continue
            focus: list[int] = []
            for next_index, next_token in enumerate(self.tokens[index + 1 :], index + 1):
                is_filler = not focus and (next_token.tag == "other" or next_token.text in ("different", "distinct"))
                if is_filler:
                    continue
                if next_token.role not in (Role.CONTENT, Role.LIGHT):
                    break
                if focus and self.is_chinese and tag_chinese_word(next_token.text) == "verb":
                    break
                focus.append(next_index)
                if lexicon.get_lemma(next_token.text) != next_token.text:
                    break
            if focus and not (
                self.is_chinese
                and self.get_tag(focus[0] + 1) in ("max", "min", "adjective")
                and self.get_tag(index - 1) == "in"
            ):
                return focus
        return []

    @cached_property
    def interrogative(self) -> str:
        """The type of answer that the question word implies: `person`, `location`, `date`, `cause` or nothing."""
        first_words = self.tokens if self.is_chinese else [*self.tokens[:2], *self.tokens[-1:]]
        for token in first_words:
            if token.tag == "who" or token.text in words.INTERROGATIVES:
                return words.INTERROGATIVES.get(token.text, "person")
        return ""

    def _is_relative_pronoun(self, index: int) -> bool:
        """Return whether an earlier word already makes this a question or a request."""
        return self.tags[0] in ("which", "who", "count", "other") and index > 0 and self.tokens[index - 1].text != "me"
