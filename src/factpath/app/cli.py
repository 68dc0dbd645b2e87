"""The `factpath` command. Each subcommand imports its dependencies lazily, so that `--help` is fast."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

import typer

from factpath.app import maintenance_commands, model_commands, query_commands, sparql_command, update_command
from factpath.app.arguments import (
    ColumnsOption,
    EncodingOption,
    GraphArgument,
    JsonOption,
    NodesOption,
    ParamsOption,
    QueryOption,
    SchemaOption,
    TimeoutOption,
    collect_source_options,
    print_result,
    split_names,
)
from factpath.core.errors import find_user_error
from factpath.core.garbage_collection import configure_gc
from factpath.report.terminal import replace_control_characters

app = typer.Typer(
    help="Find the facts that a knowledge graph is missing, with probabilities and reasons.",
    epilog="To begin: factpath run my.csv --out results. Then open results/report.html, or: factpath serve results",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"factpath {version('factpath')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that precede a subcommand."""


@app.command(rich_help_panel="Train")
def run(
    graph: GraphArgument,
    out: Annotated[Path, typer.Option(help="A new directory for the results, or that of an earlier run.")],
    relation: Annotated[list[str] | None, typer.Option(help="Focus on this relation. Repeatable.")] = None,
    nodes: NodesOption = None,
    text: Annotated[
        list[str] | None, typer.Option(help="A file or directory of text, to cite and search. Repeatable.")
    ] = None,
    questions: Annotated[
        list[str] | None, typer.Option(help="A table of questions with their relation or answer.")
    ] = None,
    schema: SchemaOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    query: QueryOption = None,
    timeout: TimeoutOption = None,
    effort: Annotated[
        Literal["quick", "standard", "best"] | None,
        typer.Option(help="Less time, or better ranking. The default is standard."),
    ] = None,
    pipeline: Annotated[str, typer.Option(help="The Kedro pipeline to run.")] = "completion",
    params: ParamsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train on a graph, evaluate the model, and list the graph's missing facts.

    For the pipelines that need no graph, GRAPH is their source: a dump, an encyclopedia, or text.
    """
    from factpath.app.session import build_source_parameters, run_pipeline, to_absolute_location

    options = {
        **build_source_parameters(pipeline, to_absolute_location(graph), list(map(to_absolute_location, text or []))),
        "out": str(out.absolute()),
        "relation": relation,
        "nodes": list(map(to_absolute_location, nodes or [])),
        "questions": list(map(to_absolute_location, questions or [])),
        "schema": schema and to_absolute_location(schema),
        "encoding": encoding,
        "effort": effort,
        "columns": split_names(columns),
        "source": collect_source_options(query, timeout),
    }
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        run_pipeline(pipeline, ",".join(params or []), {key: value for key, value in options.items() if value})
    if as_json:
        summary_path = out / ("graph.json" if pipeline == "graph" else "metrics.json")
        print_result(json.loads(summary_path.read_bytes()) if summary_path.exists() else {}, [], as_json=as_json)


@app.command(rich_help_panel="Train")
def inspect(
    graph: GraphArgument,
    nodes: NodesOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    query: QueryOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how a graph's files are parsed, without training."""
    from factpath.io.graphs.summary import summarize_graph
    from factpath.io.loading import load_graph
    from factpath.io.locations import parse_location
    from factpath.io.servers.paging import SourceOptions
    from factpath.report.inspection import format_graph_summary

    files = load_graph(
        parse_location(graph),
        nodes=list(map(parse_location, nodes or [])),
        encoding=encoding or "utf-8",
        columns=split_names(columns),
        options=SourceOptions(**collect_source_options(query, timeout)),
    )
    summary = summarize_graph(files)
    print_result(summary, format_graph_summary(summary), as_json=as_json)


for query_command in (
    query_commands.predict,
    query_commands.score,
    query_commands.explain,
    sparql_command.query,
    query_commands.ask,
    query_commands.search,
    query_commands.mcp,
    model_commands.rules,
    model_commands.similar,
):
    app.command(rich_help_panel="Query a finished run")(query_command)
for maintenance_command in (
    maintenance_commands.serve,
    maintenance_commands.export,
    update_command.update,
    maintenance_commands.add_facts,
):
    app.command(rich_help_panel="Review and extend it")(maintenance_command)


def main() -> None:
    configure_gc()
    try:
        app()
    except Exception as error:
        if not (user_error := find_user_error(error)):
            raise
        sys.exit(f"Error: {replace_control_characters(str(user_error))}")
