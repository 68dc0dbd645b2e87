"""The commands that show what a model has learned."""

from typing import Annotated

import typer

import factpath
from factpath.app.arguments import DirectoryArgument, JsonOption, TopOption, print_result


def rules(
    folder: DirectoryArgument,
    relation: Annotated[str | None, typer.Option(help="List only the rules that predict this relation.")] = None,
    top: TopOption = 50,
    as_json: JsonOption = False,
) -> None:
    """List the path rules that were mined from the graph, most confident first."""
    table = factpath.load(folder).list_rules(relation)
    lines = [f"{rule.confidence:10.3f}  {rule.rule}" for rule in table[:top].itertuples()]
    if len(table) > top:
        lines.append(f"These are the first {top} of {len(table)} rules. --top lists more.")
    print_result(table[:top], ["confidence  rule", *lines] if lines else ["No rule was found."], as_json=as_json)


def similar(
    folder: DirectoryArgument,
    entity: Annotated[str, typer.Argument(help="An identifier or a name.")],
    top: TopOption = 10,
    as_json: JsonOption = False,
) -> None:
    """List the entities whose embeddings are nearest to an entity's, by cosine similarity."""
    table = factpath.load(folder).find_similar(entity, top)
    lines = [
        f"{row.similarity:10.3f}  {row.name}" + (f" [{row.entity}]" if row.entity != row.name else "")
        for row in table.itertuples()
    ]
    print_result(table, ["similarity  entity", *lines], as_json=as_json)
