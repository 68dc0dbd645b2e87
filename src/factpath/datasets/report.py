"""Inputs of the report that persist between runs: reviewers' verdicts, and the missing facts of previous runs."""

from typing import Any

import pandas as pd
from kedro.io import DatasetError

from factpath.core.atomic import write_bytes_atomically
from factpath.datasets.directories import DirectoryDataset
from factpath.datasets.previews import PREVIEW_ROW_COUNT, TablePreview, build_table_preview
from factpath.datasets.results import PathDataset
from factpath.report.history import EMPTY_HISTORY
from factpath.store.verdicts import VerdictStore

_HISTORY_FILENAME = "lists.parquet"


class VerdictsDataset(PathDataset):
    def load(self) -> pd.DataFrame:
        return VerdictStore(self.path).read_table()

    def save(self, data: Any) -> None:
        raise DatasetError("The verdicts dataset is read-only: `factpath serve` writes the verdicts.")

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        return build_table_preview(self.load(), nrows)


class HistoryDataset(DirectoryDataset):
    """The missing facts of two runs, in one file so that both lists are updated atomically."""

    def load(self) -> pd.DataFrame:
        file = self.path / _HISTORY_FILENAME
        return pd.read_parquet(file) if file.exists() else EMPTY_HISTORY

    def save(self, data: pd.DataFrame) -> None:
        write_bytes_atomically(self.path / _HISTORY_FILENAME, data.to_parquet(index=False))

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        return build_table_preview(self.load(), nrows)
