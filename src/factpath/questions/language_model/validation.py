"""The check that a query accounts for every content word of a question, and contains nothing that no word asks for."""

from collections.abc import Iterator

import numpy as np

from factpath.core.arrays import FloatArray, IntArray
from factpath.query import terms
from factpath.query.resolution import ResolvedQuery
from factpath.query.tokens import TokenType
from factpath.questions.language import words
from factpath.questions.language.segmentation import Role, Token
from factpath.questions.logic.sparql import format_node
from factpath.questions.parsing.items import Shape
from factpath.questions.parsing.parser import MIN_SUPPORT, Parse, SemanticParser

# The support of a word that the parser never leaves unused, such as the noun after `which`.
MIN_REQUIRED_SUPPORT = 0.5
# A query may not use a label that matches a word this much worse than another label does.
MAX_SUPPORT_GAP = 0.15
# A word that matches a type this well names it.
MIN_TYPE_STRENGTH = 0.9
_NEUTRAL_KEYWORDS = frozenset(
    "SELECT ASK DISTINCT WHERE FILTER EXISTS AS A GROUP BY HAVING VALUES { } ( ) . ; , & * / ^ =".split()
)
# A word with the tag requires one of the operators. Each operator in turn requires such a word.
_OPERATORS_BY_TAG = {
    "not": {"NOT", "MINUS", "!="},
    "other": {"!="},
    "or": {"UNION", "|", "VALUES"},
    "count": {"COUNT"},
    "sum": {"SUM"},
    "average": {"AVG"},
    "max": {"DESC"},
    "min": {"ASC"},
    **{operator: {operator} for operator in ("<", "<=", ">", ">=", "=")},
    "after": {">"},
    "since": {">="},
    "before": {"<"},
}


def find_mismatch(query: ResolvedQuery, parse: Parse, *, parser: SemanticParser, answers: list[int]) -> str | None:
    """Return a clause that says why `query`, whose entities are `answers`, does not fit the question, or None."""
    return next(_Alignment(query, parse, parser=parser, answers=answers).list_mismatches(), None)


class _Alignment:
    def __init__(self, query: ResolvedQuery, parse: Parse, *, parser: SemanticParser, answers: list[int]) -> None:
        self.answers = answers
        self.query = query
        self.sentence = parse.sentence
        self.links = parse.links
        self.parser = parser
        self.constants = {token.text for token in query.tokens if token.type in (TokenType.IRI, TokenType.STRING)}
        self.numbers = {float(token.text) for token in query.tokens if token.type is TokenType.NUMBER}
        self.operators = _list_operators(query)
        label_terms = [terms.format_iri(prop.label) for prop in parser.index.properties]
        label_terms += [terms.format_iri(node_type.label) for node_type in parser.index.types]
        self.label_terms = {label_id: term for label_id, term in enumerate(label_terms) if term in self.constants}
        self.name_terms: set[str] = set()
        self.name_positions: set[int] = set()
        for item in parse.links.items:
            if item.shape is Shape.NAME:
                namesakes = {format_node(node, parser.index) for node in item.form.ids}
                if namesakes <= self.constants:
                    self.name_terms |= namesakes
                    self.name_positions.update(item.head)
        self.positions = [index for index in range(len(self.sentence.tokens)) if index not in self.name_positions]

    def list_mismatches(self) -> Iterator[str]:
        if self.query.algebra.is_ask != self.sentence.is_boolean:
            yield "is not of the question's kind: a yes/no question needs ASK, and any other SELECT"
        if self.query.algebra.reads_all_predicates:
            yield "has a variable predicate or an unbounded path"
        for position in self.positions:
            if not self._is_accounted_for(position):
                yield f"does not account for {self.sentence.get_surface_text(position, position + 1)!r}"
        for part in sorted({*self.constants, *self.operators, *map(str, self.numbers)} - self._list_requested_parts()):
            yield f"has {part}, which the question does not ask for"

    def _is_accounted_for(self, position: int) -> bool:
        token = self.sentence.tokens[position]
        if token.role is Role.FUNCTION:
            return token.tag != "each"  # one column cannot hold an answer for each group
        if token.role is Role.NUMBER:
            return token.value in self.numbers
        if token.tag == "adjective":
            return _get_operator_tag(token) in self._applied_tags and bool(self._find_supported_labels(position))
        if token.role is Role.OPERATOR:
            return token.tag in self._applied_tags
        if self.answers and position in self.sentence.focus and (members := self._list_type_members(position)):
            return bool(np.isin(self.answers, np.concatenate(members)).all())
        is_optional = self.parser.classify_unused_token(self.sentence, position) == "optional"
        return is_optional or bool(self._find_supported_labels(position))

    def _list_type_members(self, position: int) -> list[IntArray]:
        """Return the members of each type that the word at `position` names."""
        strengths = self.links.strengths.get(position, np.zeros(0))[self.parser.matcher.property_count :]
        return [self.parser.index.types[type_id].members for type_id in np.flatnonzero(strengths >= MIN_TYPE_STRENGTH)]

    @property
    def _applied_tags(self) -> set[str]:
        return {tag for tag, operators in _OPERATORS_BY_TAG.items() if operators & self.operators}

    def _list_requested_parts(self) -> set[str]:
        """Return the constants, operators and numbers that some word of the question justifies."""
        parts = {terms.TYPE_TERM, *_NEUTRAL_KEYWORDS, *self.name_terms}
        for position in self.positions:
            token = self.sentence.tokens[position]
            parts |= {self.label_terms[label_id] for label_id in self._find_supported_labels(position)}
            if token.role is Role.NUMBER:
                parts.add(str(token.value))
            elif token.role is Role.OPERATOR:
                tag = _get_operator_tag(token)
                parts |= _OPERATORS_BY_TAG.get(tag, set())
                if tag in ("max", "min"):
                    parts |= {"ORDER", "LIMIT", "1.0"}
                if token.tag in ("max", "min", "<", "<=", ">", ">=", "="):  # as in `the most rivers`
                    parts.add("COUNT")
        if "in" in self.sentence.tags:  # `cities in Peru` names its relation with a function word
            labels = self.parser.matcher.labels
            parts |= {term for label_id, term in self.label_terms.items() if labels[label_id].is_locative}
        return parts

    def _find_supported_labels(self, position: int) -> list[int]:
        """Return the query's labels that the word at `position` matches, and about as well as it matches any."""
        strengths = self._get_strengths(position)
        if strengths is None:
            return []
        token_class = self.parser.classify_unused_token(self.sentence, position)
        # A relation that a word names need not be its best match if that is a type, and vice versa.
        property_count = self.parser.matcher.property_count
        best_strengths = [np.max(part, initial=0) for part in np.split(strengths, [property_count])]
        return [
            label_id
            for label_id in self.label_terms
            if strengths[label_id] >= MIN_SUPPORT.get(token_class, MIN_REQUIRED_SUPPORT)
            and strengths[label_id] >= best_strengths[label_id >= property_count] - MAX_SUPPORT_GAP
        ]

    def _get_strengths(self, position: int) -> FloatArray | None:
        token = self.sentence.tokens[position]
        if token.tag == "adjective":
            return self.parser.matcher.match_dimensions(words.ADJECTIVES[token.text].dimensions)
        return self.links.strengths.get(position)


def _get_operator_tag(token: Token) -> str:
    if token.tag != "adjective":
        return token.tag
    adjective = words.ADJECTIVES[token.text]
    return (("min", "max") if adjective.degree == "superlative" else ("<", ">"))[adjective.is_increasing]


def _list_operators(query: ResolvedQuery) -> set[str]:
    """Return the keywords and symbols of `query`. `<=` is one symbol, and an ORDER BY without DESC counts as ASC."""
    keywords: list[str] = []
    for token in query.tokens:
        if token.keyword == "=" and keywords[-1:] in (["<"], [">"], ["!"]):
            keywords[-1] += "="
        else:
            keywords.append(token.keyword)
    is_ascending = "ORDER" in keywords and "DESC" not in keywords
    return {*filter(None, keywords), *["ASC"] * is_ascending}
