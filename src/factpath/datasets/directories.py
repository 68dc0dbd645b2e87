"""Datasets that are directories, and may be too large to copy."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from factpath.comparison.embedding_predictor import EmbeddingPredictor
from factpath.core.atomic import replace_directory_atomically
from factpath.datasets.previews import (
    PREVIEW_ROW_COUNT,
    JSONPreview,
    TablePreview,
    build_json_preview,
    build_table_preview,
)
from factpath.datasets.results import PathDataset
from factpath.model import Model
from factpath.search.index import MANIFEST_FILENAME, IndexOptions, PassageIndex, build_index
from factpath.search.server_backend import ServerCredentials
from factpath.store.table_directory import SUMMARY_FILENAME, TableDirectory, TableStream


class DirectoryDataset(PathDataset):
    """Its catalog key is `folder`, because an output with the key `path` is logged as an MLflow artifact."""

    def __init__(self, folder: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(folder, metadata)


class AtomicDirectoryDataset(DirectoryDataset):
    """A directory that is replaced atomically and never modified, so staging needs no copy of the previous one."""

    marker = ""  # the file that distinguishes the dataset's directory from a user's of the same name

    def _exists(self) -> bool:
        return (self.path / self.marker).exists()


class TableDirectoryDataset(AtomicDirectoryDataset):
    """Partitioned Parquet tables, which load lazily."""

    marker = SUMMARY_FILENAME

    def load(self) -> TableDirectory:
        return TableDirectory(self.path)

    def save(self, data: TableStream) -> None:
        TableDirectory(self.path).write_tables(data)

    def preview(self, nrows: int = PREVIEW_ROW_COUNT, table: str | None = None) -> TablePreview:
        """Return the first `nrows` rows of `table`, which defaults to the table with the most rows."""
        directory = TableDirectory(self.path)
        row_counts = directory.summary["rows"]
        batches = directory.iter_batches(table or max(row_counts, key=row_counts.get), batch_size=nrows)
        first_batch = next(batches, None)
        return build_table_preview(pd.DataFrame() if first_batch is None else first_batch.to_pandas(), nrows)


class ModelDataset(AtomicDirectoryDataset):
    def load(self) -> Model:
        return Model.load(self.path)

    def save(self, data: Model) -> None:
        data.save(self.path)

    def preview(self) -> JSONPreview:
        """Return the model's manifest."""
        return build_json_preview(json.loads((self.path / "manifest.json").read_bytes()))


class EmbeddingModelsDataset(DirectoryDataset):
    """A model directory for each embedding model. It loads as their names, and `save` keeps the other models."""

    def load(self) -> list[str]:
        return sorted(path.name for path in self.path.glob("[!.]*/"))

    def save(self, data: dict[str, EmbeddingPredictor]) -> None:
        for model_name, predictor in data.items():
            predictor.write_directory(self.path / model_name)


class LinesDataset(AtomicDirectoryDataset):
    """Text files, saved from a mapping of each file name to its lines. One of the names must be `marker`."""

    marker = "train.txt"

    def load(self) -> list[Path]:
        return sorted(self.path.iterdir())

    def save(self, data: dict[str, Iterable[str]]) -> None:
        with replace_directory_atomically(self.path, self.marker) as temporary_directory:
            for filename, lines in data.items():
                with (temporary_directory / filename).open("w", encoding="utf-8", newline="\n") as file:
                    file.writelines(lines)

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        with (self.path / self.marker).open(encoding="utf-8") as file:
            return build_table_preview(pd.DataFrame({self.marker: list(islice(file, nrows))}), nrows)


class PassageIndexDataset(AtomicDirectoryDataset):
    """`credentials` configure a search server: `url`, and optionally `username`, `password`, `api_key`, `ca_certs`."""

    marker = MANIFEST_FILENAME

    def __init__(self, folder: str, credentials: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        super().__init__(folder, metadata)
        self.credentials = ServerCredentials.from_config_or_environment(credentials)

    def load(self) -> PassageIndex:
        return PassageIndex.from_directory(self.path, credentials=self.credentials)

    def save(self, data: tuple[TableDirectory, IndexOptions]) -> None:
        corpus, options = data
        build_index(self.path, corpus, options, self.credentials)

    def preview(self) -> JSONPreview:
        """Return the index's manifest."""
        return build_json_preview(json.loads((self.path / self.marker).read_bytes()))
