"""The tokens of a SPARQL query, and the checks that precede its evaluation."""

import re
from enum import Enum, auto
from typing import NamedTuple

from factpath.core.errors import FactpathError

MAX_QUERY_LENGTH = 100_000
MAX_NESTING_DEPTH = 32


class TokenType(Enum):
    SPACE = auto()
    STRING = auto()
    IRI = auto()
    VARIABLE = auto()
    BLANK_NODE = auto()
    PREFIXED_NAME = auto()
    NUMBER = auto()
    WORD = auto()
    SYMBOL = auto()


class Token(NamedTuple):
    type: TokenType
    text: str
    start: int  # offsets in the query
    end: int

    @property
    def keyword(self) -> str:
        """A word in upper case, a symbol, or else an empty string."""
        return self.text.upper() if self.type in (TokenType.WORD, TokenType.SYMBOL) else ""


_NAME_CHARACTER = r"[\w\u00b7\u0300-\u036f\u203f\u2040-]"
_LOCAL_CHARACTER = rf"(?:{_NAME_CHARACTER}|[:%]|\\[^\w\s]|\\_)"
_IRI_CHARACTER = r"""(?:(?!&&|\([?$])[^<>"{}|^`\\\x00-\x20]|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8})"""
_PATTERNS = {
    TokenType.SPACE: r"\s++|#[^\r\n]*+",
    TokenType.STRING: r'''(?:"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\\r\n]++|\\.)*+"'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+'''|'(?:[^'\\\r\n]++|\\.)*+')(?:\s*+@[A-Za-z][A-Za-z0-9-]*+)?""",
    # An absolute IRI, a relative one, or a label with spaces. None matches the comparisons in `?a<5&&?b>3`.
    TokenType.IRI: rf"<[A-Za-z][A-Za-z0-9+.-]*+:{_IRI_CHARACTER}*+>|<(?:(?![?$]){_IRI_CHARACTER})*+>"
    r"""|<\w[^<>"{}|^`\\?$&=\x00-\x1f]*+>""",
    TokenType.VARIABLE: r"[?$][\w\u00b7\u0300-\u036f\u203f\u2040]++",
    TokenType.BLANK_NODE: rf"_:(?:\.*+{_NAME_CHARACTER})++",
    TokenType.PREFIXED_NAME: rf"(?:[^\W\d_](?:\.*+{_NAME_CHARACTER}){{0,200}}+)?:"
    rf"(?:{_LOCAL_CHARACTER}(?:\.*+{_LOCAL_CHARACTER})*+)?",
    TokenType.NUMBER: r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)[eE][-+]?[0-9]++|[0-9]*+\.[0-9]++|[0-9]++",
    TokenType.WORD: r"[A-Za-z][A-Za-z0-9_]*+",
    TokenType.SYMBOL: r"\^\^|.",
}
_TOKEN_PATTERN = re.compile("|".join(f"(?P<{key.name}>{pattern})" for key, pattern in _PATTERNS.items()), re.DOTALL)
_CLOSING_BRACKETS = {"{": "}", "(": ")", "[": "]"}
_UPDATE_KEYWORDS = "INSERT DELETE LOAD CLEAR CREATE DROP COPY MOVE ADD WITH".split()
_REFUSAL_REASONS = {
    **dict.fromkeys(_UPDATE_KEYWORDS, "queries are read-only"),
    **dict.fromkeys(["SERVICE", "FROM"], "a query reads only the model's graph"),
    **dict.fromkeys(["CONSTRUCT", "DESCRIBE"], "only SELECT and ASK are supported"),
}
# Oxigraph needs no space after a keyword, as in `SERVICESILENT` or `FROM:graph`.
_REFUSED_WORD_PATTERN = re.compile(rf"SERVICE|FROM|^(?:{'|'.join(_REFUSAL_REASONS)})")


def tokenize_query(sparql: str) -> list[Token]:
    """Return the tokens other than spaces and comments. Raise if the query is too large, or not read-only and local."""
    if not isinstance(sparql, str):
        raise FactpathError(f"The query must be a string of SPARQL, not {type(sparql).__name__}.")
    if len(sparql) > MAX_QUERY_LENGTH:
        raise FactpathError(f"The query exceeds the limit of {MAX_QUERY_LENGTH} characters.")
    if re.search("[\ud800-\udfff]", sparql):
        raise FactpathError("The query is not valid Unicode: it contains a surrogate code point.")
    tokens = []
    closing_brackets: list[str] = []
    for match in _TOKEN_PATTERN.finditer(sparql):
        token = Token(TokenType[str(match.lastgroup)], match[0], match.start(), match.end())
        if token.type is not TokenType.SPACE:
            _check_token(sparql, token)
            tokens.append(token)
        if token.keyword in _CLOSING_BRACKETS:
            closing_brackets.append(_CLOSING_BRACKETS[token.keyword])
        elif closing_brackets[-1:] == [token.keyword]:
            closing_brackets.pop()
        if len(closing_brackets) > MAX_NESTING_DEPTH:
            raise FactpathError(f"The query is nested more than {MAX_NESTING_DEPTH} levels deep.")
    if not tokens:
        raise FactpathError("The query is empty.")
    return tokens


def _check_token(sparql: str, token: Token) -> None:
    if match := _REFUSED_WORD_PATTERN.search(token.keyword):
        raise FactpathError(f"{match[0]} is refused: {_REFUSAL_REASONS[match[0]]}.")
    if token.keyword == "\\":
        raise FactpathError(f"Invalid SPARQL {describe_location(sparql, token.start)}: a stray backslash.")


def describe_location(sparql: str, offset: int) -> str:
    """Quote the text before `offset` too, because the store's parser reports how far it looked ahead."""
    offset = min(offset, len(sparql.rstrip()))
    line_number = sparql.count("\n", 0, offset) + 1
    return f"on line {line_number}, near {' '.join(sparql[max(offset - 20, 0) : offset + 20].split())!r}"
