"""Raw files that are too large to load. A node receives their paths and streams them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.io import AbstractDataset, DatasetError

from factpath.core.errors import FactpathError
from factpath.core.options import to_string_list
from factpath.core.redaction import redact_url
from factpath.datasets.absent import ABSENT, Absent
from factpath.datasets.previews import PREVIEW_ROW_COUNT, TablePreview, build_table_preview
from factpath.io.graphs.files import find_entries
from factpath.io.locations import Location, fetch_location, list_file_infos, parse_location
from factpath.questions.question_sets import QuestionSet
from factpath.questions.simple_questions import read_simple_questions
from factpath.store.table_directory import TableStream
from factpath.text.readers.corpus import read_corpus_tables
from factpath.training.checkpoints import compute_cache_key


@dataclass(frozen=True)
class Sources:
    locations: Sequence[Location]
    encoding: str = "utf-8"
    is_explicit: bool = True  # False if the files were discovered in the graph's directory

    @property
    def paths(self) -> list[Path]:
        return list(map(fetch_location, self.locations))

    def get_file_state(self) -> list[Any]:
        """Return the encoding and the file metadata, which change when a file does. No file is read."""
        return [self.encoding, *map(list_file_infos, self.locations)]

    def read_corpus(self) -> TableStream:
        return TableStream(compute_cache_key(self.get_file_state()), read_corpus_tables(self.paths, self.encoding))


class SourcesDataset(AbstractDataset[None, Sources | Absent]):
    """`paths` is one file, directory or fsspec URL, or a list of them.

    If `paths` is None, the dataset is the entry `name` in the directory `graph`, unless `graph_source` has a query.
    If `public` is set, as for a benchmark, `paths` are relative to `FACTPATH_DATA`.
    """

    def __init__(
        self,
        paths: Any,
        graph: str | None,
        name: str,
        *,
        encoding: str = "utf-8",
        public: bool = False,
        graph_source: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.paths = paths
        self.graph = None if graph_source and graph_source.get("query") else graph
        self.name = name
        self.is_public = public
        self.encoding = str(encoding)
        self.metadata = metadata

    def load(self) -> Sources | Absent:
        locations = self._find_locations()
        for location in locations:
            if isinstance(location, Path) and not location.exists():
                raise FactpathError(f"{location} does not exist.")
        return Sources(locations, self.encoding, is_explicit=self.paths is not None) if locations else ABSENT

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        """Return the locations and sizes of the first `nrows` files."""
        files = [file for location in self._find_locations() for file in list_file_infos(location)]
        rows = [(str(file.location), file.size) for file in files]
        return build_table_preview(pd.DataFrame(rows, columns=["file", "bytes"]), nrows)

    def _find_locations(self) -> Sequence[Location]:
        if self.paths is None and self.graph:
            return find_entries(fetch_location(parse_location(self.graph)), self.name)
        if self.is_public:
            return [_get_public_data_directory() / path for path in to_string_list(self.paths)]
        return [parse_location(path) for path in to_string_list(self.paths)]

    def save(self, data: None) -> None:
        raise DatasetError("The sources dataset is read-only.")

    def _describe(self) -> dict[str, Any]:
        paths = [redact_url(path) for path in to_string_list(self.paths)]
        return {"paths": paths, "graph": self.graph and redact_url(str(self.graph)), "name": self.name}


class SimpleQuestionsDataset(AbstractDataset[None, QuestionSet]):
    """`folder` is relative to `FACTPATH_DATA`."""

    def __init__(self, folder: str, metadata: dict[str, Any] | None = None) -> None:
        self.directory = folder
        self.metadata = metadata

    def load(self) -> QuestionSet:
        return self._questions

    @cached_property
    def _questions(self) -> QuestionSet:
        return read_simple_questions(_get_public_data_directory() / self.directory)

    def save(self, data: None) -> None:
        raise DatasetError("The SimpleQuestions dataset is read-only.")

    def _describe(self) -> dict[str, Any]:
        return {"folder": self.directory}


def _get_public_data_directory() -> Path:
    return Path(os.environ.get("FACTPATH_DATA", "$FACTPATH_DATA"))
