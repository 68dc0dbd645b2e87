"""A public benchmark, read from `FACTPATH_DATA` or downloaded from its authors."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch

from factpath.core.errors import FactpathError
from factpath.core.redaction import redact_text, redact_url
from factpath.datasets.graph_files import GraphFilesDataset
from factpath.datasets.previews import PREVIEW_ROW_COUNT, TablePreview, build_table_preview
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.benchmarks import read_deeppath, read_fc17, read_nell_one
from factpath.io.graphs.files import GraphFiles
from factpath.io.locations import fetch_location, get_cache_directory

# For each downloadable format, a file that identifies the data directory in an extracted archive.
_MARKER_FILES = {"splits": "train.txt", "nell_one": "train_tasks.json"}


class BenchmarkDataset(GraphFilesDataset):
    """`downloads` maps each URL to its SHA-256, or to null where none is known.

    `facts` are the sizes of the three splits, which also check a download that has no checksum. `local` is the
    benchmark's directory under `FACTPATH_DATA`. For DeepPath's tasks, `graph` is the directory of the facts.
    Downloads are cached in `FACTPATH_CACHE`, or else in the user's cache directory.
    """

    def __init__(
        self,
        name: str,
        local: str,
        downloads: dict[str, str | None],
        facts: list[int] | None = None,
        *,
        format: str = "splits",
        graph: str = "",
        nodes: Any = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(local, nodes, metadata=metadata)
        self.name = name
        self.local_directory = local
        self.downloads = downloads
        self.split_sizes = facts
        self.format = format
        self.graph_directory = graph

    def load(self) -> GraphFiles:
        self.path = self._find_local_directory() or self._download_files()
        nodes = list(map(fetch_location, self.nodes))
        if self.format == "deeppath":
            graph_directory = Path(os.environ.get("FACTPATH_DATA", ""), self.graph_directory)
            files = read_deeppath(self.path, graph_directory, node_paths=nodes)
        elif self.format == "splits":
            files = super().load()
        else:
            files = {"nell_one": read_nell_one, "fc17": read_fc17}[self.format](self.path, nodes)
        sizes = np.bincount(files.split_ids, minlength=3).tolist()
        if self.split_sizes and sizes != self.split_sizes:
            raise FactpathError(f"{self.path} has splits of {sizes} facts, and {self.name} has {self.split_sizes}.")
        return files

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        """Return a sample of the facts, or an empty table if that would need the first download."""
        if self._find_local_directory() or (get_cache_directory() / self.name).exists():
            return super().preview(nrows)
        return build_table_preview(pd.DataFrame(columns=FACT_COLUMNS))

    def _find_local_directory(self) -> Path | None:
        root = os.environ.get("FACTPATH_DATA")
        if root and Path(root, self.local_directory).is_dir():
            return Path(root, self.local_directory)
        return None

    def _download_files(self) -> Path:
        if not self.downloads:
            raise FactpathError(f"{self.name} is not fetched. Put its files in $FACTPATH_DATA/{self.local_directory}.")
        cache_directory = get_cache_directory() / self.name
        pooch.get_logger().addFilter(_redact_log_record)
        for url, checksum in self.downloads.items():
            filename = redact_url(url).rsplit("/", 1)[1]
            try:
                pooch.retrieve(url, checksum, filename, cache_directory, _create_extractor(filename))
            except (OSError, ValueError) as error:
                raise FactpathError(
                    f"Could not fetch {redact_url(url)} ({redact_text(str(error))}). "
                    f"To work offline, put the files in $FACTPATH_DATA/{self.local_directory}."
                ) from None
        marker_paths = sorted(cache_directory.rglob(_MARKER_FILES[self.format]))
        if not marker_paths:
            raise FactpathError(f"The download in {cache_directory} has no {_MARKER_FILES[self.format]}.")
        return marker_paths[0].parent


def _create_extractor(filename: str) -> pooch.Unzip | pooch.Untar | None:
    if filename.endswith(".zip"):
        return pooch.Unzip()
    if filename.endswith(".tar.gz"):
        return pooch.Untar()
    return None


def _redact_log_record(record: logging.LogRecord) -> bool:
    record.msg = redact_text(record.getMessage())
    record.args = None
    return True
