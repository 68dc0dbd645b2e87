"""Rewriting a SELECT query into pages. The text is only tokenized, so that a server's extensions pass through."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\\n]++|\\.)*+"'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+'''|'(?:[^'\\\n]++|\\.)*+'"""
    r"""|<[^<>"{}|^`\s]*+>|#[^\r\n]*+|[?$]\w++|(?:[\w:-]|\\.|\.(?=[\w:-]))++|\S"""
)
_FORMS = ("SELECT", "CONSTRUCT", "DESCRIBE", "ASK")


class SelectQuery(NamedTuple):
    prologue: str
    variables: list[str]  # without `?`. For `SELECT *`, all that occur, in the order of the text.
    dataset: str  # the FROM clauses, which a subquery cannot have
    body: str

    def format_page(self, *, limit: int | None, offset: int) -> str:
        """Return the query for one page. Ordering by every variable makes the pages disjoint."""
        variables = " ".join(f"?{name}" for name in self.variables)
        text = f"{self.prologue}\nSELECT {variables} {self.dataset} WHERE {{ {{ {self.body}\n}} }}"
        return text if limit is None else f"{text} ORDER BY {variables} LIMIT {limit} OFFSET {offset}"


def find_query_form(query: str) -> str | None:
    """Return the keyword of the query's form, or None if it has none, like most updates."""
    keywords = (token[0].upper() for token in _TOKEN.finditer(query))
    form = next((keyword for keyword in keywords if keyword in (*_FORMS, "{")), None)
    return form if form in _FORMS else None


def parse_select_query(query: str) -> SelectQuery:
    tokens = [token for token in _TOKEN.finditer(query) if not token[0].startswith("#")]
    select_index = [token[0].upper() for token in tokens].index("SELECT")
    variables = []
    dataset_start = None
    pattern_start = len(query)
    depth = 0
    for previous, token in zip(tokens[select_index:], tokens[select_index + 1 :], strict=False):
        text = token[0].upper()
        depth += (text == "(") - (text == ")")
        if depth == 0 and text in ("WHERE", "{"):
            pattern_start = token.start()
            break
        if depth == 0 and text == "FROM" and dataset_start is None:
            dataset_start = token.start()
        if _is_variable(text) and (depth == 0 or previous[0].upper() == "AS"):
            variables.append(token[0][1:])
    variables = variables or [token[0][1:] for token in tokens if _is_variable(token[0])]
    select_start = tokens[select_index].start()
    projection_end = pattern_start if dataset_start is None else dataset_start
    body = query[select_start:projection_end] + query[pattern_start:]
    return SelectQuery(query[:select_start], list(dict.fromkeys(variables)), query[projection_end:pattern_start], body)


def _is_variable(token: str) -> bool:
    return len(token) > 1 and token[0] in "?$"
