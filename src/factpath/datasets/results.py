"""Datasets at a local path in a run's output directory."""

from pathlib import Path
from typing import Any

import pandas as pd
from kedro.io import AbstractDataset, DatasetError

from factpath.core.atomic import remove_path, write_bytes_atomically
from factpath.datasets.previews import PREVIEW_ROW_COUNT, TablePreview, build_table_preview
from factpath.report.spreadsheets import encode_csv, read_escaped_csv


class PathDataset(AbstractDataset[Any, Any]):
    def __init__(self, path: str, metadata: dict[str, Any] | None = None) -> None:
        self.path = Path(path)
        self.metadata = metadata

    def _exists(self) -> bool:
        return self.path.exists()

    def delete(self) -> None:
        remove_path(self.path)

    def _describe(self) -> dict[str, Any]:
        return {"path": str(self.path)}


class CheckpointDirectoryDataset(PathDataset):
    """Loads as its path, because the training loop reads and writes checkpoints while a node runs."""

    def load(self) -> Path:
        return self.path

    def save(self, data: None) -> None:
        raise DatasetError("The checkpoint dataset is read-only: the training loop writes the checkpoints.")


class SpreadsheetDataset(PathDataset):
    """A CSV file whose cells are escaped, so that a spreadsheet evaluates no label as a formula."""

    def load(self) -> pd.DataFrame:
        return read_escaped_csv(self.path)

    def save(self, data: pd.DataFrame) -> None:
        write_bytes_atomically(self.path, encode_csv(data))

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        return build_table_preview(read_escaped_csv(self.path) if self.exists() else pd.DataFrame(), nrows)
