"""The result of a query: rows of terms with their probabilities and proofs."""

from typing import Any, NamedTuple

import pandas as pd

from factpath.query.view import RdfView

GRAPH = "graph"
PREDICTED = "predicted"
KNOWN = "known"
ENTAILED = "entailed"
ABSENT = "absent"
RESULT_COLUMNS = ("probability", "origin", "reasons")


class QueryWarning(UserWarning):
    """A query names something that the graph lacks, or was answered without predictions."""


class ProofFact(NamedTuple):
    head: str
    relation: str
    tail: str
    status: str  # KNOWN, ENTAILED, PREDICTED, or ABSENT if a negation requires that it is false
    probability: float  # that the fact is true
    head_name: str
    tail_name: str


class ResultRow(NamedTuple):
    terms: tuple[str | None, ...]  # one for each variable, with None where it is unbound
    probability: float = 1.0
    origin: str = GRAPH
    proof: tuple[ProofFact, ...] = ()
    description: str = ""  # of a row that has no proof

    @property
    def reasons(self) -> str:
        """The proof as text, such as `Lyon -[in]-> France (known); France -[uses]-> euro (predicted, 0.93)`."""
        return self.description or "; ".join(map(_format_proof_fact, self.proof))


class QueryResult(NamedTuple):
    variables: list[str]  # without `?`. An ASK has `answer`, which is the literal "yes" or "no".
    rows: list[ResultRow]
    is_ask: bool
    unknown_terms: list[str]  # messages on the first IRIs that the graph lacks
    notes: tuple[str, ...] = ()  # what limited the prediction, or the typing of an attribute
    is_predicted: bool = False  # whether predicted rows were searched for
    expected_count: float | None = None


def _format_proof_fact(fact: ProofFact) -> str:
    text = f"{fact.head_name} -[{fact.relation}]-> {fact.tail_name}"
    if fact.status == ABSENT:
        return f"not {text} (absent, true with probability {fact.probability:.2g})"
    return f"{text} ({fact.status}, {fact.probability:.2g})" if fact.status == PREDICTED else f"{text} ({fact.status})"


def build_result_table(result: QueryResult, view: RdfView) -> pd.DataFrame:
    """Return the rows with identifiers and values. A variable that is named like a result column gets a `_`."""
    columns: dict[str, Any] = {}
    for index, variable in enumerate(result.variables):
        name = variable
        while name in RESULT_COLUMNS or (name != variable and name in result.variables):
            name += "_"
        column_terms = [row.terms[index] for row in result.rows]
        value_by_term = {term: view.decode_term(term) for term in set(column_terms)}
        is_homogeneous = len(set(map(type, value_by_term.values()))) == 1
        columns[name] = pd.Series(
            [value_by_term[term] for term in column_terms], dtype=None if is_homogeneous else object
        )
    columns["probability"] = pd.Series([row.probability for row in result.rows], dtype=float)
    columns["origin"] = pd.array([row.origin for row in result.rows], "str")
    columns["reasons"] = pd.array([row.reasons for row in result.rows], "str")
    table = pd.DataFrame(columns, copy=False)
    table.attrs = {
        "notes": [*result.unknown_terms, *result.notes],
        "is_predicted": result.is_predicted,
        "expected_count": result.expected_count,
    }
    return table
