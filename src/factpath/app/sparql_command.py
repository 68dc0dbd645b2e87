"""The command `factpath query`."""

import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import factpath
from factpath.app.arguments import DirectoryArgument, JsonOption, print_result
from factpath.core.errors import FactpathError
from factpath.report.terminal import replace_control_characters

if TYPE_CHECKING:
    from factpath.query.results import QueryResult
    from factpath.query.view import RdfView


def query(
    directory: DirectoryArgument,
    sparql: Annotated[str, typer.Argument(metavar="SPARQL|FILE", help="A SELECT or ASK query, or a file with one.")],
    top: Annotated[int, typer.Option(min=1, help="The maximum number of predicted rows.")] = 100,
    predicted: Annotated[bool, typer.Option(help="Add predicted rows to those that the graph gives.")] = True,
    timeout: Annotated[float, typer.Option(min=0, max=10**6, help="The time limit in seconds.")] = 30,
    as_json: JsonOption = False,
) -> None:
    """Answer a SPARQL query as if the graph were complete, with a probability and a proof for each row."""
    from factpath.query.results import build_result_table
    from factpath.query.store import QueryLimits

    query_text = _read_query(sparql)
    engine = factpath.load(directory).query_engine
    result = engine.execute_query(query_text, top=top, predicted=predicted, limits=QueryLimits(timeout))
    table = build_result_table(result, engine.view)
    for note in table.attrs["notes"]:
        print(replace_control_characters(note), file=sys.stderr)
    print_result(table, [] if as_json else _format_rows(result, engine.view), as_json=as_json)


def _read_query(argument: str) -> str:
    """Return the text of the file that `argument` names, or else `argument`. Every query contains a brace."""
    from factpath.query.tokens import MAX_QUERY_LENGTH

    is_file_name = "{" not in argument and argument.lower().endswith((".rq", ".sparql"))
    if not (is_file_name or os.path.isfile(argument)):  # noqa: PTH113, as Path.is_file raises on a long argument
        return argument
    try:
        with Path(argument).open(encoding="utf-8-sig") as file:
            return file.read(MAX_QUERY_LENGTH + 1)
    except OSError as error:
        raise FactpathError(f"Cannot read {argument}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise FactpathError(f"{argument} is not UTF-8 text.") from None


def _format_rows(result: QueryResult, view: RdfView) -> list[str]:
    """Return a line for each row, with each entity's name, and an indented line for its reasons."""

    def format_term(term: str | None) -> str:
        if term is None:
            return ""
        entity = None if term.startswith('"') else view.find_entity(term)
        value = str(view.decode_term(term))
        return value if entity is None or view.names[entity] == value else f"{view.names[entity]} ({value})"

    if not result.rows:
        return ["The query has no rows."]
    lines = [f"probability  {'origin':9}  {' | '.join(result.variables)}"]
    for row in result.rows:
        probability = "" if math.isnan(row.probability) else f"{row.probability:.3f}"
        lines.append(f"{probability:>11}  {row.origin:9}  {' | '.join(map(format_term, row.terms))}")
        if row.reasons:
            lines.append(f"{'':26}{row.reasons}")
    return lines
