"""A model together with the results of the run that trained it."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from factpath.core.atomic import PRIVATE_DIRECTORY, remove_path, write_bytes_atomically
from factpath.core.errors import FactpathError
from factpath.io.graphs.schema_file import SCHEMA_FILENAME
from factpath.model import Model
from factpath.report.spreadsheets import read_escaped_csv
from factpath.store.model_directory import MANIFEST_FILENAME
from factpath.store.run_directory import commit_outputs, get_staging_directory, lock_directory
from factpath.store.run_files import RUN_ENTRIES, TRACKING_ENTRIES
from factpath.store.schema_backup import back_up_edited_schema
from factpath.store.verdicts import VERDICTS_FILENAME

_HISTORY_DIRECTORY = Path(PRIVATE_DIRECTORY, "history")
_RESULT_ENTRIES = [
    Path(name) for name in RUN_ENTRIES if name not in (PRIVATE_DIRECTORY, VERDICTS_FILENAME, *TRACKING_ENTRIES, "model")
]


class RunModel(Model):
    """What `factpath.load` and `factpath.fit` return: a `Model` with its run's `missing_facts` and `metrics`."""

    _result_files: dict[Path, bytes] | None = None  # by relative path, if the run's directory no longer exists

    @classmethod
    def load_into_memory(cls, run_directory: Path) -> Self:
        """Load the model and all results, so that `run_directory` can be deleted. `save` then writes them all."""
        model = cls.load(run_directory)
        _ = model.missing_facts, model.metrics  # fills the caches
        entries = [run_directory / entry for entry in (*_RESULT_ENTRIES, _HISTORY_DIRECTORY)]
        files = [file for entry in entries for file in (entry, *entry.rglob("*")) if file.is_file()]
        model._result_files = {file.relative_to(run_directory): file.read_bytes() for file in files}
        model._directory = None
        return model

    @cached_property
    def missing_facts(self) -> pd.DataFrame:
        """The most probable new facts, best first, with the columns of `predict`."""
        return read_escaped_csv(self._find_result_file("missing_facts.csv")).astype({"probability": float})

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The metrics on the held-out facts, under keys such as `test.full.mrr`."""
        metrics: dict[str, float] = json.loads(self._find_result_file("metrics.json").read_bytes())
        return metrics

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model directory, or for the result of `factpath.fit` a run's directory, as `factpath run` does."""
        if self._result_files is None:
            super().save(folder)
        else:
            self._write_run(Path(folder).expanduser().absolute(), self._result_files)

    def _write_run(self, run_directory: Path, result_files: dict[Path, bytes]) -> None:
        """Replace the results of any earlier run in one commit. Its verdicts and its MLflow store are kept."""
        lock = lock_directory(run_directory)
        try:
            back_up_edited_schema(run_directory, result_files[Path(SCHEMA_FILENAME)].decode())
            staging_directory = get_staging_directory(run_directory)
            remove_path(staging_directory)
            super().save(staging_directory / "model")
            for path, content in result_files.items():
                write_bytes_atomically(staging_directory / path, content)
            # The text index and the sentences of an earlier run would be taken for this model's.
            stale_paths = {Path(name) for name in ("corpus", "mentions", "passages")}
            commit_outputs(run_directory, [Path("model"), *result_files], removals=stale_paths)
        finally:
            lock.release()

    def _find_result_file(self, filename: str) -> Path:
        directory = self._directory
        if directory and directory.name == "model" and (directory / MANIFEST_FILENAME).exists():
            directory = directory.parent
        if self.changes or directory is None or not (directory / filename).exists():
            raise FactpathError(
                f"This model has no {filename}: it was changed or saved after its run. "
                "`factpath update` changes a run's facts and refreshes its results."
            )
        return directory / filename
