"""`factpath update`, which runs the `update` pipeline."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from factpath.app.arguments import (
    ColumnsOption,
    DirectoryArgument,
    EncodingOption,
    JsonOption,
    NodesOption,
    ParamsOption,
    SchemaOption,
    print_result,
    split_names,
)


def update(
    folder: DirectoryArgument,
    out: Annotated[Path, typer.Option(help="A new directory for the results. DIR is not modified.")],
    add: Annotated[str | None, typer.Option(metavar="FILE", help="Facts to add.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="FILE", help="Facts to remove.")] = None,
    nodes: NodesOption = None,
    schema: SchemaOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    params: ParamsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and remove facts, apply the verdicts, and refresh the lists and the report, without training."""
    from factpath.app.session import run_pipeline, to_absolute_location

    locations = {"add": add, "remove": remove, "schema": schema}
    options = {
        "graph": str(folder.expanduser().absolute()),
        "out": str(out.absolute()),
        **{name: location and to_absolute_location(location) for name, location in locations.items()},
        "nodes": list(map(to_absolute_location, nodes or [])),
        "encoding": encoding,
        "columns": split_names(columns),
    }
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        run_pipeline("update", ",".join(params or []), {key: value for key, value in options.items() if value})
    summary = json.loads((out / "model" / "manifest.json").read_bytes())["about"]["update"]
    counts = "Added {added_facts} facts and {new_entities} entities, and removed {removed_facts} facts.".format(
        **summary
    )
    print_result(summary | {"out": str(out)}, ["", counts, summary["note"]], as_json=as_json)
