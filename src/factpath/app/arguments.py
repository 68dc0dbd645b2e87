"""Arguments and output functions that the commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from factpath.core.atomic import write_bytes_atomically
from factpath.core.errors import FactpathError
from factpath.core.overwrites import check_no_overwrite
from factpath.report.terminal import print_lines

if TYPE_CHECKING:
    from factpath.questions.language_model.client import LanguageModel

GraphArgument = Annotated[
    str,
    typer.Argument(help="A file of facts in any supported format, or a directory with train, valid and test files."),
]
NodesOption = Annotated[list[str] | None, typer.Option(help="A file of entities' names and types. Repeatable.")]
SchemaOption = Annotated[str | None, typer.Option(help="A file of the relations' laws, such as an edited schema.yml.")]
EncodingOption = Annotated[
    str | None, typer.Option(help="The files' encoding, if it is not UTF-8: gb18030, windows-1252...")
]
ColumnsOption = Annotated[
    str | None, typer.Option(help="The head, relation and tail columns by name or number: drug,action,disease.")
]
ParamsOption = Annotated[list[str] | None, typer.Option(help="Other settings: embedding.dimensions=64,seed=1.")]
QueryOption = Annotated[
    str | None, typer.Option(help="A SQL or SPARQL query, or its .sql or .rq file. GRAPH is then the server's URL.")
]
TimeoutOption = Annotated[
    float | None,
    typer.Option(min=0.001, max=10**6, help="The seconds to wait for each page of --query. The default is 300."),
]
DirectoryArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The directory of a finished run.")]
TopOption = Annotated[int, typer.Option(min=1, help="The maximum number of rows to list.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FactsArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A table of facts, in any format that `run` reads.")
]


def collect_source_options(query: str | None, timeout: float | None) -> dict[str, Any]:
    return {name: value for name, value in {"query": query, "timeout": timeout}.items() if value}


LanguageModelOption = Annotated[
    str | None,
    typer.Option(metavar="URL", help="An OpenAI-compatible server that may propose queries for declined questions."),
]
LanguageModelNameOption = Annotated[str | None, typer.Option(help="The model to request from that server.")]


def create_language_model(url: str | None, name: str | None) -> LanguageModel | None:
    if url is None:
        if name is not None:
            raise FactpathError("--language-model-name needs --language-model, the server's URL.")
        return None
    from factpath.questions.language_model.client import LanguageModel

    return LanguageModel(url, name)


def split_names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def print_result(data: Any, lines: list[str], *, as_json: bool) -> None:
    """Print `lines`, or `data` as JSON. `data` may be a DataFrame. NaN and infinity become null."""
    if as_json:
        text = json.dumps(data.to_dict("records") if hasattr(data, "columns") else data, default=str)
        lines = json.dumps(json.loads(text, parse_constant=lambda _: None), indent=1).splitlines()
    print_lines(lines)


def check_output_path(path: Path, *, run_directory: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `FactpathError` if `path` is one of `inputs` or a file of the run in `run_directory`."""
    from factpath.report.exports import resolve_run_directory
    from factpath.store.run_files import list_run_files

    check_no_overwrite(inputs=[*inputs, *list_run_files(resolve_run_directory(run_directory))], outputs=[path])


def write_file(path: Path, content: bytes) -> None:
    if path.is_dir():
        raise FactpathError(f"{path} is a directory. Name a file.")
    try:
        write_bytes_atomically(path, content)
    except OSError as error:
        raise FactpathError(f"Cannot write {path}: {error.strerror}.") from None
