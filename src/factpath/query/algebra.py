"""The structure of a query. Terms and expressions stay SPARQL text, which the triple store can evaluate."""

from typing import NamedTuple

type Element = Triple | Union | Clause | Exists | Unsupported
type Group = tuple[Element, ...]


def is_variable(term: str) -> bool:
    return term.startswith("?")


class Triple(NamedTuple):
    subject: str
    predicate: str  # an IRI, a variable, or a path with `*`, `+`, `?` or `!`
    object: str

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(filter(is_variable, self))

    @property
    def text(self) -> str:
        return f"{self.subject} {self.predicate} {self.object} ."


class Union(NamedTuple):
    """A nested group is a union with one alternative."""

    alternatives: tuple[Group, ...]


class Clause(NamedTuple):
    keyword: str  # FILTER, BIND, VALUES or OPTIONAL
    text: str
    variables: frozenset[str]
    outputs: frozenset[str]  # the variables that it may bind


class Exists(NamedTuple):
    keyword: str  # EXISTS, NOT EXISTS or MINUS
    group: Group
    variables: frozenset[str]


class Unsupported(NamedTuple):
    """A construct that only the triple store evaluates."""

    description: str


class Count(NamedTuple):
    variable: str | None  # None for `*`
    is_distinct: bool


class Query(NamedTuple):
    is_ask: bool
    group: Group  # followed by the expressions of SELECT, as BIND clauses
    aggregate: Count | None  # if the query selects nothing else
    limit: int | None
    predicate_indices: frozenset[int]  # of the tokens in predicate position
    reads_all_predicates: bool


class UnsupportedPatternError(Exception):
    """A query is beyond prediction. The message completes "because the query has"."""
