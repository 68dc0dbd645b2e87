"""A run saves its outputs in a staging directory and commits them together, so no directory mixes two runs."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset
from kedro.io.core import parse_dataset_definition
from kedro.pipeline import Pipeline

from factpath.core.atomic import remove_path
from factpath.core.options import to_string_list
from factpath.datasets.absent import OptionalDataset
from factpath.datasets.directories import AtomicDirectoryDataset
from factpath.io.locations import parse_location
from factpath.store.run_directory import commit_outputs, get_staging_directory

log = logging.getLogger(__name__)

# The keys of a catalog entry that name what it writes.
OUTPUT_KEYS = ("filepath", "path", "folder", "metrics")
# The keys of a catalog entry that name what it reads.
_INPUT_KEYS = ("filepath", "path", "folder", "paths", "graph", "nodes")


class StagingArea:
    """Redirects each output of `pipeline` under `output_directory` to the staging directory. Inputs are unchanged.

    The paths in the attributes are relative to `output_directory`.
    """

    def __init__(self, output_directory: Path, project_directory: Path, catalog: Any, pipeline: Pipeline) -> None:
        self.output_directory = output_directory
        self.project_directory = project_directory
        self.staging_directory = get_staging_directory(output_directory)
        self.paths_by_dataset: dict[str, dict[str, Path]] = {}  # by dataset name and catalog key
        self.is_atomic_directory: dict[Path, bool] = {}
        self.saved_paths: dict[Path, None] = {}  # an ordered set
        self.removable_paths: set[Path] = set()  # optional outputs of a previous run, which this run does not read
        self.staging_directory.mkdir(exist_ok=True)
        entries = map(catalog.config_resolver.resolve_pattern, pipeline.inputs())
        input_paths = [path for entry in entries for path in _find_input_paths(entry or {}, project_directory)]
        for name in pipeline.all_outputs():
            self.paths_by_dataset[name] = {}
            entry = self._redirect_entry(name, catalog.config_resolver.resolve_pattern(name))
            if not self.paths_by_dataset[name]:
                continue
            if isinstance(catalog.get(name), OptionalDataset) and catalog.exists(name):
                self.removable_paths |= {
                    output
                    for output in self.paths_by_dataset[name].values()
                    if not any(path.is_relative_to((output_directory / output).resolve()) for path in input_paths)
                }
            _replace_dataset(catalog, name, AbstractDataset.from_config(name, entry))

    def prepare_outputs(self) -> None:
        """Copy or link the previous run's outputs into the staging directory, so datasets can extend or reuse them."""
        self.clear_outputs()
        for relative_path, is_atomic in self.is_atomic_directory.items():
            previous_path = self.output_directory / relative_path
            staged_path = self.staging_directory / relative_path
            staged_path.parent.mkdir(parents=True, exist_ok=True)
            if not previous_path.exists():
                continue
            if is_atomic:
                # This fails if an interrupted run's directory exists, which is then reused, or if the file system has
                # no symbolic links, and then the directory is rebuilt.
                with suppress(OSError):
                    staged_path.symlink_to(previous_path, target_is_directory=True)
            elif previous_path.is_dir():
                shutil.copytree(previous_path, staged_path)
            else:
                shutil.copyfile(previous_path, staged_path)

    def clear_outputs(self) -> None:
        """Remove the staged outputs, except atomic directories: they are slow to build, and carry a cache key."""
        for relative_path, is_atomic in self.is_atomic_directory.items():
            staged_path = self.staging_directory / relative_path
            if not is_atomic or staged_path.is_symlink():
                remove_path(staged_path)

    def mark_saved(self, dataset_name: str) -> None:
        self.saved_paths |= dict.fromkeys(self.paths_by_dataset[dataset_name].values())

    def get_staged_path(self, dataset_name: str, *keys: str) -> Path | None:
        """Return the dataset's first existing staged path under one of the catalog `keys`."""
        paths_by_key = self.paths_by_dataset[dataset_name]
        staged_paths = (self.staging_directory / path for key, path in paths_by_key.items() if key in keys)
        return next((path for path in staged_paths if path.exists()), None)

    def commit_outputs(self) -> None:
        """Commit the saved outputs, and remove each previous output that this run saved as `ABSENT`."""
        stale_paths = [
            path
            for path in self.saved_paths
            if path in self.removable_paths and not (self.staging_directory / path).exists()
        ]
        commit_outputs(self.output_directory, self.saved_paths, removals=stale_paths)
        for path in stale_paths:
            log.info("Removed %s, for which this run has no input", self.output_directory / path)

    def _redirect_entry(self, dataset_name: str, entry: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of the catalog `entry` with its paths in the staging directory, and record those paths."""
        entry = dict(entry)
        if isinstance(entry.get("dataset"), dict):
            entry["dataset"] = self._redirect_entry(dataset_name, entry["dataset"])
        for key in OUTPUT_KEYS:
            path = self.project_directory / str(entry.get(key))
            is_local = key in entry and "://" not in str(entry[key]) and not entry.get("versioned")
            if is_local and self.output_directory in path.parents:
                relative_path = path.relative_to(self.output_directory)
                entry[key] = str(self.staging_directory / relative_path)
                dataset_class, _ = parse_dataset_definition(entry)
                self.paths_by_dataset[dataset_name][key] = relative_path
                self.is_atomic_directory[relative_path] = issubclass(dataset_class, AtomicDirectoryDataset)
        return entry


def _find_input_paths(entry: dict[str, Any], project_directory: Path) -> Iterator[Path]:
    """Yield the resolved local paths that the catalog `entry` names."""
    if isinstance(entry.get("dataset"), dict):
        yield from _find_input_paths(entry["dataset"], project_directory)
    locations = (parse_location(value) for key in _INPUT_KEYS for value in to_string_list(entry.get(key)))
    yield from ((project_directory / location).resolve() for location in locations if isinstance(location, Path))


def _replace_dataset(catalog: Any, name: str, dataset: AbstractDataset[Any, Any]) -> None:
    """Replace the dataset `name` in `catalog`, and suppress Kedro's warning about it."""
    previous_level = logging.root.manager.disable
    logging.disable(max(previous_level, logging.WARNING))
    try:
        catalog[name] = dataset
    finally:
        logging.disable(previous_level)
