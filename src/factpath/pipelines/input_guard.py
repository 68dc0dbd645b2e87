"""A check that a run overwrites none of its input files."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from kedro.pipeline import Pipeline

from factpath.core.atomic import PRIVATE_DIRECTORY
from factpath.core.options import to_string_list
from factpath.core.overwrites import check_no_overwrite
from factpath.io.graphs.files import find_entries
from factpath.io.graphs.roles import list_graph_files
from factpath.io.locations import parse_location
from factpath.pipelines.staging import OUTPUT_KEYS
from factpath.store.run_files import TRACKING_ENTRIES

_SOURCE_TYPES = ("GraphFilesDataset", "BenchmarkDataset", "SourcesDataset")


def check_run_inputs(pipeline: Pipeline, catalog: Any, *, project_directory: Path, output_directory: Path) -> None:
    """Raise FactpathError if an output overlaps an input. Call it before staging changes the catalog's paths."""
    get_entry = catalog.config_resolver.resolve_pattern
    inputs = [path for name in pipeline.inputs() for path in _list_sources(get_entry(name))]
    outputs = [project_directory / path for name in pipeline.all_outputs() for path in _list_outputs(get_entry(name))]
    outputs += [output_directory / name for name in (PRIVATE_DIRECTORY, *TRACKING_ENTRIES)]
    check_no_overwrite(inputs=inputs, outputs=outputs)


def _list_sources(entry: dict[str, Any]) -> Iterator[Path]:
    if not str(entry.get("type")).endswith(_SOURCE_TYPES):
        return
    for graph in _list_local_paths(entry.get("path")):
        yield from chain.from_iterable(list_graph_files(graph).values())
    yield from _list_local_paths(entry.get("nodes"))
    yield from _list_local_paths(entry.get("paths"))
    if entry.get("paths") is None:
        for graph in _list_local_paths(entry.get("graph")):
            yield from find_entries(graph, entry["name"])


def _list_outputs(entry: dict[str, Any]) -> Iterator[Path]:
    if isinstance(entry.get("dataset"), dict):
        yield from _list_outputs(entry["dataset"])
    for key in OUTPUT_KEYS:
        yield from _list_local_paths(entry.get(key))


def _list_local_paths(value: Any) -> list[Path]:
    return [location for location in map(parse_location, to_string_list(value)) if isinstance(location, Path)]
