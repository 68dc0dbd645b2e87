"""Datasets into which several pipelines and runs merge their results."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from factpath.comparison.results import (
    EVALUATION_SET,
    ComparisonReport,
    ResultTables,
    collect_result_tables,
    label_unrecorded_sets,
)
from factpath.core.atomic import remove_path, write_bytes_atomically
from factpath.datasets.previews import (
    PREVIEW_ROW_COUNT,
    JSONPreview,
    TablePreview,
    build_json_preview,
    build_table_preview,
)
from factpath.datasets.results import PathDataset
from factpath.report.comparison_summary import build_metrics_table
from factpath.report.metrics import FINGERPRINT_KEY, compute_mean_metrics
from factpath.report.results_page import PublishedMetrics, render_results_files
from factpath.report.spreadsheets import encode_csv

# The key of `DataFrame.attrs` for the fingerprint of the splits that exported vectors were trained on.
VECTOR_FINGERPRINT_ATTRIBUTE = "splits_fingerprint"
# Row counts of output directories. They do not depend on the splits.
_COUNT_PREFIXES = ("corpus.", "nyt.", "freebase.", "encyclopedias.", "bilingual.")
_ARCHIVE_DIRECTORY = "archive"


class MetricsDataset(PathDataset):
    """Flat metrics as JSON. Stored metrics are retained, unless they are from other splits or were measured again.

    The dataset owns the keys that start with one of `prefixes`: `delete` removes them, and `save` replaces them.
    If the key `fingerprint` has the same value in the file and in the saved data, `save` adds to them instead.
    """

    def __init__(
        self,
        path: str,
        metadata: dict[str, Any] | None = None,
        *,
        prefixes: Sequence[str] = (),
        fingerprint: str | None = None,
    ) -> None:
        super().__init__(path, metadata)
        self.prefixes = tuple(prefixes)
        self.fingerprint = fingerprint

    def load(self) -> dict[str, float]:
        metrics: dict[str, float] = json.loads(self.path.read_text())
        return metrics

    def save(self, data: dict[str, float]) -> None:
        self.update_metrics(data)

    def preview(self) -> JSONPreview:
        return build_json_preview(self.load() if self.path.exists() else {})

    def delete(self) -> None:
        self.update_metrics({})

    def update_metrics(self, data: dict[str, float], *, stale_keys: Collection[str] = ()) -> None:
        """Merge `data` into the file, and remove `stale_keys` from it."""
        stored = self.load() if self.path.exists() else {}
        if FINGERPRINT_KEY in stored and data.get(FINGERPRINT_KEY) not in (None, stored[FINGERPRINT_KEY]):
            stored = {key: value for key, value in stored.items() if key.startswith(_COUNT_PREFIXES)}
        if self.fingerprint not in data or data[self.fingerprint] != stored.get(self.fingerprint):
            stored = {key: value for key, value in stored.items() if not key.startswith(self.prefixes)}
        replaced_groups = {key.rpartition(".")[0] for key in data}
        retained = {
            key: value
            for key, value in stored.items()
            if key not in stale_keys and key.rpartition(".")[0] not in replaced_groups
        }
        write_bytes_atomically(self.path, json.dumps(retained | data, indent=2).encode())


class ResultsDataset(PathDataset):
    """A directory of result tables and their page. `save` merges into them, and writes the means to `metrics`.

    For each protocol, `path` holds only the evaluation set that was saved last. Every other set has a directory
    of the same layout under `archive/`, and moves back when results on that set are saved again.

    Results from other splits are dropped, and so are the exported vectors from other splits in `folder`.
    """

    def __init__(
        self,
        path: str,
        metrics: str,
        *,
        published: PublishedMetrics | None = None,
        folder: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(path, metadata)
        self.metrics = MetricsDataset(metrics)
        self.published_metrics = published or {}
        self.vector_directory = Path(folder) if folder else None

    def load(self) -> ResultTables:
        return _read_results(self.path)

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        results = self.load()
        return build_table_preview(build_metrics_table(results) if len(results.figures) else pd.DataFrame(), nrows)

    def save(self, data: ComparisonReport) -> None:
        if data.results.figures.empty:
            return
        fingerprint = data.results.figures["data"].iloc[0]
        archive_directories = sorted((self.path / _ARCHIVE_DIRECTORY).glob("*/"))
        archived = [_read_results(directory).filter_by_fingerprint(fingerprint) for directory in archive_directories]
        previous = self.load().filter_by_fingerprint(fingerprint)
        results = ResultTables.merge_results([*archived, previous, data.results])
        latest_sets = results.figures.groupby("protocol")[EVALUATION_SET].last()
        current = results.filter_rows(lambda table: table[EVALUATION_SET] == table["protocol"].map(latest_sets))
        superseded = results.filter_rows(lambda table: table[EVALUATION_SET] != table["protocol"].map(latest_sets))

        archive_links = self._write_archive(data._replace(results=superseded))
        self._write_results(self.path, data._replace(results=current), archive_links)
        self._update_metrics(saved=data.results, current=current, previous=previous)
        if self.vector_directory:
            _remove_stale_vectors(self.vector_directory, fingerprint)

    def _write_archive(self, report: ComparisonReport) -> dict[str, str]:
        """Write a directory for each evaluation set, and return the link text for each page's relative URL."""
        remove_path(self.path / _ARCHIVE_DIRECTORY)
        links = {}
        for name, metrics in report.results.figures.groupby(EVALUATION_SET):
            set_report = report._replace(results=report.results.select_sets([name]))
            self._write_results(self.path / _ARCHIVE_DIRECTORY / name, set_report, {})
            links[f"{_ARCHIVE_DIRECTORY}/{name}/results.html"] = ", ".join(metrics["model"].unique())
        return links

    def _write_results(self, directory: Path, report: ComparisonReport, archive_links: dict[str, str]) -> None:
        for name, table in report.results._asdict().items():
            write_bytes_atomically(directory / f"{name}.parquet", table.to_parquet(index=False))
        write_bytes_atomically(directory / "figures.csv", encode_csv(report.results.compute_means()))
        files = render_results_files(report, self.published_metrics, archive_links=archive_links)
        for stale_chart in {path.name for path in directory.glob("*.svg")} - files.keys():
            (directory / stale_chart).unlink()
        for name, text in files.items():
            write_bytes_atomically(directory / name, text.encode())

    def _update_metrics(self, *, saved: ResultTables, current: ResultTables, previous: ResultTables) -> None:
        # Results that return from the archive need their keys again. Those of full ranking are never archived.
        saved_sets = set(saved.figures[EVALUATION_SET]) - {""}
        updated = ResultTables.merge_results([current.select_sets(saved_sets), saved])
        previous_keys = set(compute_mean_metrics(previous)) if len(previous.figures) else set()
        stale_keys = previous_keys - compute_mean_metrics(current).keys()
        self.metrics.update_metrics(compute_mean_metrics(updated), stale_keys=stale_keys)


def _read_results(directory: Path) -> ResultTables:
    paths = [directory / f"{name}.parquet" for name in ResultTables._fields]
    return label_unrecorded_sets(
        collect_result_tables((path.stem, pd.read_parquet(path)) for path in paths if path.exists())
    )


def _remove_stale_vectors(directory: Path, fingerprint: int) -> None:
    """Remove the vector files that record another `fingerprint`. A file that records none may be the user's."""
    for path in directory.glob("*.parquet"):
        try:
            metadata = pq.read_schema(path).metadata or {}
        except ValueError:  # not a Parquet file
            continue
        attributes = json.loads(metadata.get(b"PANDAS_ATTRS", "{}"))
        if attributes.get(VECTOR_FINGERPRINT_ATTRIBUTE, fingerprint) != fingerprint:
            path.unlink()
