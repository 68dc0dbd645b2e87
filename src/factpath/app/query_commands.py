"""The commands that query a finished run."""

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    TopOption,
    check_output_path,
    create_language_model,
    print_result,
    split_names,
    write_file,
)
from factpath.report.terminal import (
    format_answers,
    format_facts,
    format_passages,
    format_reasons,
    format_scores,
    replace_control_characters,
)

if TYPE_CHECKING:
    import pandas as pd

_SCORE_COLUMNS = ["head", "relation", "tail", "probability", "status", "classifier_probability"]


def predict(
    folder: DirectoryArgument,
    relation: Annotated[
        str | None, typer.Option(help="The relation to complete. Without it, --head and --tail ask for the relation.")
    ] = None,
    head: Annotated[str | None, typer.Option(help="Predict the tails of this entity: an identifier or a name.")] = None,
    tail: Annotated[str | None, typer.Option(help="Predict the heads of this entity.")] = None,
    top: TopOption = 10,
    known: Annotated[bool, typer.Option("--known", help="Include the facts that the graph has.")] = False,
    candidates: Annotated[
        list[str] | None,
        typer.Option(help="Rank only these: an entity, or a file with one on each line. Repeatable."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the most probable answers to one query, with their reasons."""
    candidate_labels = _read_candidate_labels(candidates) if candidates else None
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # printed below, without a source location
        facts = factpath.load(folder).predict(head, relation, tail, top=top, known=known, candidates=candidate_labels)
    _print_calibration_notice(facts)
    print_result(facts, format_facts(facts, max_paths=2) or ["There is no new answer."], as_json=as_json)


def score(
    folder: DirectoryArgument,
    file: FactsArgument,
    out: Annotated[Path | None, typer.Option(help="Write the result to this .csv or .parquet file.")] = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give each fact of a file its probability, and say whether it is new, known or has an unknown name."""
    from factpath.io.graphs.user_columns import read_fact_file
    from factpath.names.columns import add_result_columns
    from factpath.report.explanations import add_name_columns
    from factpath.report.exports import encode_table

    if out and not out.is_dir():
        check_output_path(out, run_directory=folder, inputs=[file])
    fact_file = read_fact_file(file, encoding=encoding or "utf-8", columns=split_names(columns))
    model = factpath.load(folder)
    scores = model.score(fact_file.facts).filter(_SCORE_COLUMNS)
    scores = add_name_columns(model.graph, scores)
    facts = add_result_columns(fact_file.cells, scores)
    if out:
        write_file(out, encode_table(facts, out.suffix[1:].lower()))
    counts = ", ".join(f"{count} {status}" for status, count in facts["status"].value_counts().items())
    print_result(
        facts,
        [f"Wrote {len(facts)} facts to {out}: {counts or 'none'}."] if out else format_scores(scores),
        as_json=as_json,
    )


def explain(
    folder: DirectoryArgument,
    head: Annotated[str, typer.Argument(help="An identifier or a name.")],
    relation: Annotated[str, typer.Argument(help="A relation of the graph.")],
    tail: Annotated[str, typer.Argument(help="An identifier or a name. Put -- before labels that start with a dash.")],
    top: TopOption = 10,
    against: Annotated[bool, typer.Option("--against", help="Also show the evidence against the fact.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the paths, rules and passages that support one fact, highest weight first."""
    from factpath.report.explanations import add_name_columns, build_reason_records

    model = factpath.load(folder)
    reasons = model.explain(head, relation, tail, top=top, against=against)
    fact = add_name_columns(model.graph, model.score([(head, relation, tail)]))
    print_result(
        build_reason_records(model.graph, reasons),
        [*format_scores(fact), "", *format_reasons(reasons)],
        as_json=as_json,
    )


def ask(
    folder: DirectoryArgument,
    question: Annotated[str, typer.Argument(help="In English or Chinese.")],
    language_model: LanguageModelOption = None,
    language_model_name: LanguageModelNameOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question from the graph, or by prediction where the graph lacks the fact."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the printed parse repeats the warning
        answers = factpath.load(folder).ask(
            question, language_model=create_language_model(language_model, language_model_name)
        )
    print(replace_control_characters(answers.attrs["reading"]), file=sys.stderr if as_json else sys.stdout)
    _print_calibration_notice(answers)
    if as_json or len(answers):
        print_result(answers, format_answers(answers), as_json=as_json)


def search(
    folder: DirectoryArgument,
    words: Annotated[str, typer.Argument(help="Plain words: no query syntax.")],
    top: TopOption = 10,
    as_json: JsonOption = False,
) -> None:
    """List the passages that best match a text query."""
    from factpath.search.index import open_run_index

    index = open_run_index(folder)
    passages = index.search_passages(words, top_k=top) if index else factpath.load(folder).search(words, top)
    print_result(passages, format_passages(passages), as_json=as_json)


def mcp(folder: DirectoryArgument) -> None:
    """Serve read-only tools to an agent, over the Model Context Protocol on stdin and stdout."""
    from factpath.app.mcp.server import serve_stdio

    serve_stdio(folder)


def _print_calibration_notice(answers: pd.DataFrame) -> None:
    from factpath.completion.uncalibrated import describe_uncalibrated

    for line in describe_uncalibrated(answers):
        print(replace_control_characters(line), file=sys.stderr)


def _read_candidate_labels(arguments: list[str]) -> list[str]:
    """Expand each of `arguments` that names a file to the file's lines. Any other argument is a label."""
    from factpath.io.tables.table import stream_lines

    labels = []
    for argument in arguments:
        if os.path.isfile(argument):  # noqa: PTH113, as Path.is_file raises on a label too long for a file name
            labels += [line for _, line in stream_lines(Path(argument))]
        else:
            labels.append(argument)
    return labels
