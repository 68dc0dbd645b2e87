"""The inputs of the `update` pipeline, and the results that it copies unchanged."""

import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from kedro.io import AbstractDataset, DatasetError

from factpath.core.atomic import PRIVATE_DIRECTORY
from factpath.core.errors import FactpathError
from factpath.core.options import to_string_list
from factpath.datasets.directories import DirectoryDataset
from factpath.datasets.report import HistoryDataset
from factpath.datasets.results import PathDataset
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.splits import SPLIT_NAMES, TRAIN
from factpath.io.graphs.facts import find_fact_table, read_attributed_fact_rows
from factpath.io.graphs.nodes import filter_node_tables
from factpath.io.graphs.schema_file import NO_SCHEMA_FILE, SCHEMA_FILENAME, SchemaFile, is_generated, read_schema_file
from factpath.io.locations import fetch_location, parse_location
from factpath.io.tables.formats import read_tables
from factpath.model import Model
from factpath.report.exports import resolve_run_directory
from factpath.report.spreadsheets import read_escaped_csv
from factpath.store.verdicts import VERDICTS_FILENAME, VerdictStore

# By name: the entries of a run's directory that an update does not change. The catalog has `copied_NAME` for each.
COPIED_ENTRIES = {
    "verdicts": VERDICTS_FILENAME,
    "test_results": "metrics.json",
    "relation_results": "metrics_by_relation.csv",
    "reliability": "reliability.csv",
    "ranks": "ranks.parquet",
    "charts": "charts",
    "passages": "passages",
}


class PreviousRun(NamedTuple):
    """The tables of a directory that has only a model are empty."""

    directory: Path
    model: Model
    verdicts: pd.DataFrame
    history: pd.DataFrame
    metrics: dict[str, float]
    metrics_by_relation: pd.DataFrame
    reliability: pd.DataFrame
    suspicions: pd.DataFrame
    trained_facts: pd.DataFrame  # the facts of the last full run, with their `split`
    schema_file: SchemaFile  # the directory's schema.yml, if a user wrote or edited it


class FactChanges(NamedTuple):
    added_facts: pd.DataFrame
    removed_facts: pd.DataFrame
    node_paths: list[Path]
    encoding: str


class PreviousRunDataset(PathDataset):
    """The run that is updated. Its directory is only read."""

    def load(self) -> PreviousRun:
        directory = resolve_run_directory(self.path)
        model = Model.load(directory)
        metrics_path = directory / "metrics.json"
        trained_facts = _read_table(directory / "splits.parquet", FACT_COLUMNS)
        if trained_facts.empty:
            trained_facts = model.graph.decode_facts(model.graph.facts).assign(split=SPLIT_NAMES[TRAIN])
        return PreviousRun(
            directory=directory,
            model=model,
            verdicts=VerdictStore(directory / VERDICTS_FILENAME).read_table(),
            history=HistoryDataset(str(directory / PRIVATE_DIRECTORY / "history")).load(),
            metrics=json.loads(metrics_path.read_bytes()) if metrics_path.exists() else {},
            metrics_by_relation=_read_table(directory / "metrics_by_relation.csv", ["relation", "model"]),
            reliability=_read_table(directory / "reliability.csv", []),
            suspicions=_read_table(directory / "suspicions.parquet", [*FACT_COLUMNS, "suspicion"]),
            trained_facts=trained_facts,
            schema_file=_read_edited_schema(directory / SCHEMA_FILENAME),
        )

    def save(self, data: Any) -> None:
        raise DatasetError("The previous run's dataset is read-only.")


class FactChangesDataset(AbstractDataset[None, FactChanges]):
    """`add` and `remove` are files of facts, or None. `nodes`, `encoding` and `columns` are as for a graph's files."""

    def __init__(
        self,
        *,
        add: str | None,
        remove: str | None,
        nodes: Any,
        encoding: str,
        columns: Any,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.add = parse_location(add) if add else None
        self.remove = parse_location(remove) if remove else None
        self.nodes = list(map(parse_location, to_string_list(nodes)))
        self.encoding = str(encoding)
        self.columns = to_string_list(columns)
        self.metadata = metadata

    def load(self) -> FactChanges:
        added_path, removed_path = (fetch_location(file) if file else None for file in (self.add, self.remove))
        node_paths = list(map(fetch_location, self.nodes))
        # An RDF file or a workbook also has the names and types of its entities.
        if added_path and filter_node_tables(read_tables(added_path, self.encoding)):
            node_paths.append(added_path)
        return FactChanges(self._read_facts(added_path), self._read_facts(removed_path), node_paths, self.encoding)

    def save(self, data: None) -> None:
        raise DatasetError("The fact changes dataset is read-only.")

    def _read_facts(self, path: Path | None) -> pd.DataFrame:
        if path is None:
            return pd.DataFrame(columns=FACT_COLUMNS, dtype="str")
        table = find_fact_table(path, encoding=self.encoding, columns=self.columns)
        return read_attributed_fact_rows(table, self.columns).rows

    def _describe(self) -> dict[str, Any]:
        return {"add": str(self.add), "remove": str(self.remove)}


class CopyDataset(DirectoryDataset):
    """Saves a copy of the file or directory at the given path, if there is one."""

    def load(self) -> Path:
        return self.path

    def save(self, data: Path) -> None:
        if data.name == VERDICTS_FILENAME:  # the service may be writing to it
            VerdictStore(data).copy_file(self.path)
        elif data.is_dir():
            shutil.copytree(data, self.path, dirs_exist_ok=True)
        elif data.exists():
            shutil.copyfile(data, self.path)


def check_update_directories(run_directory: Path, output_directory: Path) -> None:
    """Raise FactpathError if an update would write into `run_directory`, or replace a model or verdicts."""
    if not run_directory.is_dir():
        raise FactpathError(f"{run_directory} is not the directory of a run.")
    if output_directory.resolve().is_relative_to(resolve_run_directory(run_directory)):
        raise FactpathError(f"An update leaves {run_directory} as it is. Choose an --out outside it.")
    if any((output_directory / name).exists() for name in ("model", "metrics.json", VERDICTS_FILENAME)):
        raise FactpathError(f"{output_directory} already has results or verdicts. Choose a new directory for --out.")


def _read_table(path: Path, required_columns: list[str]) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame(columns=required_columns, dtype="str")
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return read_escaped_csv(path, required_columns=required_columns).replace("", float("nan"))


def _read_edited_schema(path: Path) -> SchemaFile:
    if not path.is_file() or is_generated(path.read_text("utf-8-sig", "surrogateescape")):
        return NO_SCHEMA_FILE
    return read_schema_file(path)
