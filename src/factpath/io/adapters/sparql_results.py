"""The results of a SPARQL SELECT query, in JSON, XML or TSV."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode, QueryResultsFormat, QuerySolutions, Triple, parse_query_results

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.adapters.rdf import build_rdf_tables, format_term, make_triple
from factpath.io.graphs.column_order import infer_column_order
from factpath.io.graphs.headers import find_fact_columns
from factpath.io.tables.table import Table, build_column_table

_FORMAT_NAME = "SPARQL results"
_MAX_QUOTED_TRIPLES_PER_LINE = 100


class Solutions(NamedTuple):
    variables: list[str]
    rows: list[tuple[Any, ...]]  # pyoxigraph terms, with None for an unbound variable


def read_result_tables(source_location: str, name: str, content: bytes, extension: str) -> list[Table]:
    if extension == "tsv":
        lines = [line.rstrip(b" ") for line in content.splitlines() if line.strip()]
        if any(line.count(b"<<") > _MAX_QUOTED_TRIPLES_PER_LINE for line in lines):  # the parser is recursive
            raise FactpathError(
                f"{source_location} is nested deeper than the limit of {_MAX_QUOTED_TRIPLES_PER_LINE} levels."
            )
        content = b"\n".join([*lines, b""])
    return build_result_tables(source_location, name, parse_solutions(source_location, content, extension))


def parse_solutions(source_location: str, content: bytes, extension: str) -> Solutions:
    try:
        results = parse_query_results(content, QueryResultsFormat.from_extension(extension))
        if not isinstance(results, QuerySolutions):
            raise FactpathError(f"{source_location} holds the result of an ASK query, not facts.")
        return Solutions([variable.value for variable in results.variables], list(map(tuple, results)))
    except SyntaxError as error:
        reason = re.sub(r"^Error ", "", error.msg)[:200]
        raise FactpathError(f"{source_location}: not {_FORMAT_NAME}: {reason}.") from None


def build_result_tables(source_location: str, name: str, solutions: Solutions) -> list[Table]:
    """Read three variables that form triples as RDF, and any other results as a table with a column per variable."""
    rows = [row for row in solutions.rows if Triple not in map(type, row)]
    if not rows or not solutions.variables:
        raise FactpathError(f"{source_location} holds no facts: the query has no results.")
    columns = [_format_column([row[index] for row in rows]) for index in range(len(solutions.variables))]
    table = build_column_table(source_location, name, _FORMAT_NAME, names=solutions.variables, columns=columns)
    if len(columns) != len(FACT_COLUMNS):
        return [table]
    indices = find_fact_columns(solutions.variables)
    if not indices.keys() >= set(FACT_COLUMNS):
        default_indices = {field: index for index, field in enumerate(FACT_COLUMNS)}
        try:
            indices = infer_column_order(table, table.read_cells(default_indices, FACT_COLUMNS))
        except FactpathError:  # the fact reader reports the ambiguity, unless `--columns` resolves it
            return [table]
    if "relation" not in indices:
        return [table]
    triples = [tuple(row[indices[field]] for field in FACT_COLUMNS) for row in rows]
    if all(_is_triple(*triple) for triple in triples):
        rdf_triples = (make_triple(*triple) for triple in triples)
        return build_rdf_tables(source_location, name, _FORMAT_NAME, rdf_triples)
    return [table]


def _is_triple(head: Any, relation: Any, tail: Any) -> bool:
    return isinstance(relation, NamedNode) and not isinstance(head, Literal | None) and tail is not None


def _format_column(terms: Sequence[Any]) -> list[str]:
    """Return identifiers, or plain text if the column has only literals, as one of labels or measurements does."""
    if all(isinstance(term, Literal | None) for term in terms):
        return ["" if term is None else term.value for term in terms]
    return ["" if term is None else format_term(term) for term in terms]
