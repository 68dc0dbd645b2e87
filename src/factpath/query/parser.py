"""A parser from tokens to the algebra. It does not validate: the triple store's parser decides what is SPARQL."""

import re
from itertools import count, pairwise
from typing import NamedTuple

from factpath.query.algebra import (
    Clause,
    Count,
    Element,
    Exists,
    Group,
    Query,
    Triple,
    Union,
    Unsupported,
    UnsupportedPatternError,
)
from factpath.query.terms import TYPE_TERM
from factpath.query.tokens import Token, TokenType

ANONYMOUS_PREFIX = "?_factpath_"
_END = Token(TokenType.SPACE, "", 0, 0)
_IRI_TYPES = (TokenType.IRI, TokenType.PREFIXED_NAME)
_EXISTS_PREFIX = re.compile(r"(?:\( )*(NOT |! )?EXISTS \{")
_COUNT_PATTERN = re.compile(r"(?i)\( COUNT \( (DISTINCT )?(\*|\?\S+) \) AS \?\S+ \)")
_AGGREGATES = {"COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT"}


class _Path(NamedTuple):
    operator: str  # `|`, `/` or `^`, or empty if `text` is matched as it is
    operands: tuple[_Path, ...] = ()
    text: str = ""


def parse_query(tokens: list[Token]) -> Query:
    """Parse `tokens`, which start after the prologue. Unknown syntax gives an `Unsupported` group."""
    parser = _Parser(tokens)
    is_ask = parser.peek() == "ASK"
    try:
        query = parser.parse_query()
        parser.expect("")
    except UnsupportedPatternError as error:
        return Query(is_ask, (Unsupported(str(error)),), None, None, frozenset(parser.predicate_indices), True)
    return query


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self.predicate_indices: set[int] = set()
        self._tokens = tokens
        self._index = 0
        self._reads_all_predicates = False
        self._anonymous_ids = count()
        self._blank_nodes: dict[str, str] = {}

    @property
    def _token(self) -> Token:
        return self._tokens[self._index] if self._index < len(self._tokens) else _END

    def peek(self) -> str:
        """Return the next keyword or symbol, the text of any other token, or an empty string at the end."""
        return self._token.keyword or self._token.text

    def expect(self, keyword: str) -> None:
        if not self._accept(keyword):
            raise UnsupportedPatternError(f"syntax outside SPARQL 1.1, at {self._token.text[:30]!r}")

    def parse_query(self) -> Query:
        is_ask = self._accept("ASK")
        if not is_ask:
            self.expect("SELECT")
        projection = []
        projection_size = 0
        while self.peek() not in ("WHERE", "{"):
            projection_size += self.peek() not in ("DISTINCT", "REDUCED")
            if self.peek() == "(":
                projection.append(self._parse_projection())
            else:
                self._skip_item()
        self._accept("WHERE")
        group = self._parse_group()
        limit, modifiers = self._parse_modifiers()
        aggregate = projection.pop() if projection_size == 1 and projection and type(projection[0]) is Count else None
        if aggregate and modifiers:
            modifiers.append(Unsupported("VALUES after an aggregate"))
        if modifiers:
            group = (Union((group,)), *modifiers)
        if projection:
            bindings = (Unsupported("an aggregate") if isinstance(item, Count) else item for item in projection)
            group = (Union((group,)), *bindings)
        assert aggregate is None or isinstance(aggregate, Count)
        return Query(is_ask, group, aggregate, limit, frozenset(self.predicate_indices), self._reads_all_predicates)

    def _parse_projection(self) -> Count | Clause | Unsupported:
        """Parse `(expression AS ?variable)`."""
        start = self._index
        clause = self._parse_bind()
        tokens = self._tokens[start : self._index]
        if match := _COUNT_PATTERN.fullmatch(" ".join(token.text for token in tokens)):
            return Count(None if match[2] == "*" else match[2], bool(match[1]))
        return Unsupported("an aggregate") if any(token.keyword in _AGGREGATES for token in tokens) else clause

    def _parse_modifiers(self) -> tuple[int | None, list[Element]]:
        limit = None
        keywords = set()
        elements: list[Element] = []
        while self.peek() not in ("", "}"):
            keywords.add(self.peek())
            if self._accept("VALUES"):
                elements.append(self._parse_values())
            elif self._accept("LIMIT") and self._token.text.isdecimal():
                limit = int(self._token.text[:20])
            else:
                self._skip_item()
        if keywords & {"GROUP", "HAVING"}:
            elements.append(Unsupported("GROUP BY or HAVING"))
        if "OFFSET" in keywords or keywords >= {"ORDER", "LIMIT"}:
            elements.append(Unsupported("OFFSET, or ORDER BY with LIMIT"))
        return limit, elements

    def _parse_group(self) -> Group:
        self.expect("{")
        elements: list[Element] = []
        if self.peek() == "SELECT":
            self.parse_query()
            elements.append(Unsupported("a subquery"))
        while not self._accept("}"):
            if not self._accept("."):
                self._parse_element(elements)
        return tuple(elements)

    def _parse_element(self, elements: list[Element]) -> None:
        start = self._index
        if self.peek() == "{":
            alternatives = [self._parse_group()]
            while self._accept("UNION"):
                alternatives.append(self._parse_group())
            elements.append(Union(tuple(alternatives)))
        elif self._accept("MINUS"):
            elements.append(Exists("MINUS", self._parse_group(), self._get_variables(start)))
        elif self._accept("OPTIONAL"):
            self._parse_group()
            variables = self._get_variables(start)
            elements.append(Clause("OPTIONAL", self._get_text(start), variables, variables))
        elif self._accept("GRAPH"):
            self._parse_term(elements)
            self._parse_group()
            elements.append(Unsupported("GRAPH"))
        elif self._accept("FILTER"):
            elements.append(self._parse_filter())
        elif self._accept("BIND"):
            elements.append(self._parse_bind())
        elif self._accept("VALUES"):
            elements.append(self._parse_values())
        else:
            subject = self._parse_term(elements)
            if self._tokens[start].keyword != "[" or self.peek() not in (".", "}"):
                self._parse_properties(subject, elements)

    def _parse_filter(self) -> Element:
        start = self._index
        prefix = _EXISTS_PREFIX.match(" ".join(token.keyword or "_" for token in self._tokens[start : start + 8]))
        if prefix:
            self._index += prefix[0].count(" ")
            group = self._parse_group()
            group_end = self._index
            parenthesis_count = prefix[0].count("(")
            for _ in range(parenthesis_count):
                self._skip_through(")")
            if self._index > group_end + parenthesis_count:
                return Unsupported("EXISTS inside an expression")
            return Exists("NOT EXISTS" if prefix[1] else "EXISTS", group, self._get_variables(start))
        if self.peek() != "(":
            self._skip_item()  # the name of a function
        self._skip_item()
        return self._check_expression(Clause("FILTER", "", self._get_variables(start), frozenset()), start)

    def _parse_bind(self) -> Clause | Unsupported:
        start = self._index
        self._skip_item()
        tokens = self._tokens[start : self._index]
        outputs = frozenset(token.text for token in tokens[-2:-1])
        if len(tokens) == 5 and tokens[1].type is TokenType.IRI:
            return Clause("VALUES", f"VALUES {tokens[3].text} {{ {tokens[1].text} }}", outputs, outputs)
        return self._check_expression(Clause("BIND", "", self._get_variables(start), outputs), start)

    def _check_expression(self, clause: Clause, start: int) -> Clause | Unsupported:
        """Return `clause` with its text, unless its value depends on more than its variables."""
        keywords = {token.keyword for token in self._tokens[start : self._index]}
        if special_keywords := keywords & {"EXISTS", "RAND", "UUID", "STRUUID", "BNODE", "NOW", "IRI", "URI"}:
            return Unsupported(f"{min(special_keywords)} inside an expression")
        return clause._replace(text=f"{clause.keyword} {self._get_text(start)}")

    def _parse_values(self) -> Clause | Unsupported:
        start = self._index
        self._skip_item()
        self.expect("{")
        self._skip_through("}")
        if any(token.keyword == "UNDEF" for token in self._tokens[start : self._index]):
            return Unsupported("UNDEF")
        variables = self._get_variables(start)
        return Clause("VALUES", f"VALUES {self._get_text(start)}", variables, variables)

    def _parse_properties(self, subject: str, elements: list[Element]) -> None:
        while True:
            path = self._parse_path()
            while True:
                elements += self._expand_path(subject, path, self._parse_term(elements))
                if not self._accept(","):
                    break
            if self.peek() != ";":
                return
            while self._accept(";"):
                pass
            is_verb = self._token.type in (*_IRI_TYPES, TokenType.VARIABLE) or self.peek() in ("A", "^", "!", "(")
            if not is_verb:
                return

    def _parse_path(self, operators: str = "|/") -> _Path:
        """Parse a path whose binary `operators` are in order of increasing precedence."""
        if not operators:
            return _Path("^", (self._parse_path_element(),)) if self._accept("^") else self._parse_path_element()
        operands = [self._parse_path(operators[1:])]
        while self._accept(operators[0]):
            operands.append(self._parse_path(operators[1:]))
        return _Path(operators[0], tuple(operands)) if len(operands) > 1 else operands[0]

    def _parse_path_element(self) -> _Path:
        start = self._index
        is_negated = self._accept("!")
        if is_negated:
            self._accept("^")
        if self._accept("("):
            path = self._parse_path()
            self.expect(")")
        elif self._accept("A"):
            path = _Path("", text=TYPE_TERM)
        elif self._token.type in (*_IRI_TYPES, TokenType.VARIABLE):
            self._reads_all_predicates |= self._token.type is TokenType.VARIABLE
            self.predicate_indices.add(self._index)
            path = _Path("", text=self._token.text)
            self._index += 1
        else:
            raise UnsupportedPatternError(f"syntax outside SPARQL 1.1, at {self._token.text[:30]!r}")
        # A path of length zero matches every node of the graph.
        self._reads_all_predicates |= is_negated or self.peek() in ("*", "?")
        is_repeated = any(map(self._accept, "*?+"))
        return _Path("", text=self._get_text(start)) if is_negated or is_repeated else path

    def _expand_path(self, subject: str, path: _Path, value: str) -> list[Element]:
        if path.operator == "^":
            return self._expand_path(value, path.operands[0], subject)
        if path.operator == "|":
            return [Union(tuple(tuple(self._expand_path(subject, operand, value)) for operand in path.operands))]
        if path.operator == "/":
            nodes = [subject, *(self._create_variable() for _ in path.operands[1:]), value]
            steps = zip(pairwise(nodes), path.operands, strict=True)
            return [element for (head, tail), operand in steps for element in self._expand_path(head, operand, tail)]
        return [Triple(subject, path.text, value)]

    def _parse_term(self, elements: list[Element]) -> str:
        """Return a subject or object. The triples inside `[...]` are appended to `elements`."""
        start = self._index
        if self._accept("["):
            variable = self._create_variable()
            if not self._accept("]"):
                self._parse_properties(variable, elements)
                self.expect("]")
            return variable
        if self.peek() in ("+", "-"):
            self._index += 1
        token = self._token
        if token.type in (TokenType.SYMBOL, TokenType.SPACE) or token.keyword not in ("", "TRUE", "FALSE"):
            raise UnsupportedPatternError(f"a collection or syntax outside SPARQL 1.1, at {token.text[:30]!r}")
        self._index += 1
        if token.type is TokenType.BLANK_NODE:
            return self._blank_nodes.setdefault(token.text, self._create_variable())
        if self._accept("^^"):
            self._skip_item()
        return self._get_text(start)

    def _skip_item(self) -> None:
        """Skip one token, or everything in a pair of parentheses or braces."""
        if not self.peek():
            raise UnsupportedPatternError("unbalanced parentheses")
        if self.peek() == "{":
            self._parse_group()  # of an EXISTS: this records its predicates
        elif self._accept("("):
            self._skip_through(")")
        else:
            self._index += 1

    def _skip_through(self, closing_bracket: str) -> None:
        while not self._accept(closing_bracket):
            self._skip_item()

    def _accept(self, keyword: str) -> bool:
        is_match = self.peek() == keyword
        self._index += is_match
        return is_match

    def _create_variable(self) -> str:
        return f"{ANONYMOUS_PREFIX}{next(self._anonymous_ids)}"

    def _get_text(self, start: int) -> str:
        """Return the tokens from `start` to the current one, with a space where the query has any."""
        tokens = self._tokens[start : self._index]
        return "".join(
            " " * (index > 0 and tokens[index - 1].end < token.start) + token.text for index, token in enumerate(tokens)
        )

    def _get_variables(self, start: int) -> frozenset[str]:
        return frozenset(token.text for token in self._tokens[start : self._index] if token.type is TokenType.VARIABLE)
