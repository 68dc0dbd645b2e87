"""The commands that serve a finished run, export its facts, and add facts to its model."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

import factpath
from factpath.app.arguments import (
    ColumnsOption,
    DirectoryArgument,
    EncodingOption,
    FactsArgument,
    JsonOption,
    LanguageModelNameOption,
    LanguageModelOption,
    NodesOption,
    check_output_path,
    create_language_model,
    print_result,
    split_names,
    write_file,
)
from factpath.core.errors import FactpathError


def serve(
    folder: DirectoryArgument,
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="FACTPATH_TOKEN", help="A secret that clients send as a bearer token.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="An additional host name of the service. Repeatable.")
    ] = None,
    language_model: LanguageModelOption = None,
    language_model_name: LanguageModelNameOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve a page to explore and review facts, and an HTTP API for applications."""
    from factpath.app.service.server import serve_run

    def print_address(address: str) -> None:
        lines = [f"Explorer:  {address}/", f"OpenAPI:   {address}/openapi.json", "Ctrl-C stops it."]
        print_result({"url": address}, lines, as_json=as_json)

    serve_run(
        folder,
        host,
        port,
        token=token,
        allowed_hosts=allow_host or [],
        language_model=create_language_model(language_model, language_model_name),
        on_ready=print_address,
    )


def export(
    folder: DirectoryArgument,
    out: Annotated[
        Path,
        typer.Option(help="A table (.csv, .tsv, .parquet), or accepted facts (.nt, .ttl, .ru, .cypher, .kgx.tsv)."),
    ],
    what: Annotated[
        Literal["missing", "suspects", "accepted", "verdicts"] | None,
        typer.Option(help="The default for a table is the missing facts. Other formats take only the accepted ones."),
    ] = None,
    file_format: Annotated[
        Literal["csv", "tsv", "parquet", "nt", "ttl", "sparql", "cypher", "kgx"] | None,
        typer.Option("--format", help="The format, if the name of --out does not say it. sparql is SPARQL Update."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(help="For RDF, the start of the IRI of a label that has none.", show_default="urn:factpath:"),
    ] = None,
    prefix: Annotated[
        list[str] | None, typer.Option(metavar="NAME=IRI", help="For RDF, what labels NAME:... stand for. Repeatable.")
    ] = None,
    key: Annotated[str, typer.Option(help="For Cypher, the node property that has the identifiers.")] = "id",
    as_json: JsonOption = False,
) -> None:
    """Write a run's missing or suspect facts, the accepted ones, or all verdicts to a file."""
    from factpath.report.exports import FORMATS, export_facts, find_file_format

    if not out.is_dir():
        check_output_path(out, run_directory=folder)
    format_name = file_format or find_file_format(out)
    what = what or ("accepted" if FORMATS[format_name].is_assertion else "missing")
    prefixes = {name: namespace for name, _, namespace in (pair.partition("=") for pair in prefix or [])}
    result = export_facts(folder, what, format_name, base_iri=base, prefixes=prefixes, key=key)
    write_file(out, result.content)
    lines = [f"Wrote {result.row_count} rows to {out}."]
    if result.skipped_count:
        lines.append(f"Skipped {result.skipped_count} facts with a blank node, which no other file can refer to.")
    summary = {"what": what, "rows": result.row_count, "skipped": result.skipped_count, "file": str(out)}
    print_result(summary, lines, as_json=as_json)


def add_facts(
    folder: DirectoryArgument,
    file: FactsArgument,
    out: Annotated[Path, typer.Option(help="A new directory for the extended model. DIR is not modified.")],
    nodes: NodesOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Extend a model with a file's facts and their new entities, without training."""
    from factpath.io.graphs.facts import find_fact_table, read_attributed_fact_rows
    from factpath.store.run_directory import lock_directory

    if (out / "metrics.json").exists():
        raise FactpathError(
            f"{out} contains a run's results, which would no longer match its model. Choose a new directory."
        )
    node_files = [Path(name).expanduser() for name in nodes or []]
    check_output_path(out / "model", run_directory=folder, inputs=[file, *node_files])
    table = find_fact_table(file, encoding=encoding or "utf-8", columns=split_names(columns))
    facts = read_attributed_fact_rows(table, split_names(columns)).rows
    model = factpath.load(folder)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the output has the same count
        extended_model = model.add_facts(facts, node_files, encoding=encoding or "utf-8")
    with lock_directory(out):
        extended_model.save(out / "model")
    counts = extended_model.changes._asdict() if extended_model.changes else {}
    lines = ["Added {facts} facts, {entities} entities and {relations} relations.".format(**counts)]
    if counts["false_facts"]:
        lines.append("Recorded {false_facts} false facts; {removed_facts} of them were true before.".format(**counts))
    if counts["skipped_false_facts"]:
        lines.append("Skipped {skipped_false_facts} false facts with an unknown entity or relation.".format(**counts))
    print_result(counts | {"out": str(out)}, [*lines, f"The model is in {out}."], as_json=as_json)
