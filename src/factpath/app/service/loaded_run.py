"""The served run, whose model is reloaded when its directory changes."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from factpath.app.service.review import EffectiveVerdict, Review, list_facts
from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.model import Model
from factpath.names.namesakes import NamesakeIndex
from factpath.report.explanations import add_qualifiers, build_json_records, get_entity_names
from factpath.report.exports import LIST_FILENAMES, resolve_run_directory
from factpath.search import index
from factpath.store.model_directory import MANIFEST_FILENAME
from factpath.store.verdicts import VERDICTS_FILENAME, Fact, VerdictStore, VerdictStoreError

log = logging.getLogger(__name__)

type FileVersion = tuple[int, ...] | None
_MANIFEST_PATHS = (
    Path("model", MANIFEST_FILENAME),
    Path(MANIFEST_FILENAME),
    Path(index.INDEX_DIRECTORY_NAME, index.MANIFEST_FILENAME),
)


class _Snapshot:
    """One loaded model, with the caches that depend on it."""

    def __init__(self, model: Model, file_versions: list[FileVersion]) -> None:
        self.model = model
        self.file_versions = file_versions
        self.review: Review | None = None
        self.review_version: FileVersion = None
        for labels in (model.graph.entities, model.graph.relations):
            labels.get_indexer(labels[:1].tolist())  # pandas builds its hash table lazily, and not thread-safely

    @cached_property
    def namesakes(self) -> NamesakeIndex:
        return NamesakeIndex(self.model.graph)


class LoadedRun:
    """A run's model and verdicts, which the worker threads share."""

    def __init__(self, directory: Path) -> None:
        self.run_directory = resolve_run_directory(directory)
        self.verdicts = VerdictStore(self.run_directory / VERDICTS_FILENAME)
        self._file_versions = self._read_manifest_versions()
        self._last_verdict_error: str | None = None
        self._latest_snapshot = _Snapshot(Model.load(self.run_directory), self._file_versions)
        self._pinned_snapshot: ContextVar[_Snapshot] = ContextVar("pinned_snapshot")
        self._reload_lock = threading.Lock()
        self._review_lock = threading.Lock()

    @property
    def model(self) -> Model:
        return self._snapshot.model

    @property
    def namesakes(self) -> NamesakeIndex:
        return self._snapshot.namesakes

    @property
    def _snapshot(self) -> _Snapshot:
        return self._pinned_snapshot.get(self._latest_snapshot)

    @contextmanager
    def pin_latest_model(self) -> Iterator[None]:
        """Reload the model if its files changed, and keep `model` fixed for this thread while others reload."""
        with self._reload_lock:
            self._reload_model()
        with self._pinned_snapshot.set(self._latest_snapshot):
            yield

    def compute_run_id(self) -> str:
        """Return a value that changes whenever a run or an update replaces the model or the lists."""
        list_versions = [_read_file_version(self.run_directory / filename) for filename in LIST_FILENAMES.values()]
        return hashlib.sha256(repr([self._snapshot.file_versions, list_versions]).encode()).hexdigest()[:16]

    def score_fact(self, *names: str) -> dict[str, Any]:
        """Return a fact's record with its `probability` and `status`. An unknown name raises an error.

        A fact that once had a verdict stays valid, although its rejection may have removed an entity from the graph.
        """
        head, relation, tail = names
        graph = self.model.graph
        is_resolved = head in graph.entities and relation in graph.relations and tail in graph.entities
        if not is_resolved and self._was_judged((head, relation, tail)):
            record = self.build_judged_records(pd.DataFrame([names], columns=FACT_COLUMNS))[0]
            return record | {"probability": None, "status": f"unknown_{record['absent'][0]}"}
        lookups = (self.model.entity_lookup, self.model.relation_lookup, self.model.entity_lookup)
        fact = [lookup.identifiers[lookup.find_id(name)] for lookup, name in zip(lookups, names, strict=True)]
        return self.build_fact_records(self.model.score([fact]))[0]

    def build_fact_records(self, facts: pd.DataFrame) -> list[dict[str, Any]]:
        """Return `facts` as JSON records, with their endpoints' names and qualifiers, and their verdicts."""
        rows = build_json_records(facts)
        if "head_name" not in facts:
            for side in ("head", "tail"):
                names = get_entity_names(self.model.graph, (row[side] for row in rows))
                for row, name in zip(rows, names, strict=True):
                    row[f"{side}_name"] = name
        add_qualifiers(rows, self.namesakes)
        triples = [(row["head"], row["relation"], row["tail"]) for row in rows]
        for row, triple, match in zip(rows, triples, self.get_effective_verdicts(triples), strict=True):
            row["verdict"] = match and match.verdict
            if match and match.source != triple:
                row["covered_by"] = dict(zip(FACT_COLUMNS, match.source, strict=True))
        return rows

    def build_judged_records(self, facts: pd.DataFrame) -> list[dict[str, Any]]:
        """Like `build_fact_records`. A fact with a label that the graph lacks gets `absent` and its stored names."""
        rows = self.build_fact_records(facts)
        is_absent = self.model.graph.encode_facts(facts) < 0
        absent_rows = is_absent.any(axis=1).nonzero()[0]
        stored_names = self.verdicts.get_names(list_facts(facts.iloc[absent_rows]))
        for row, names in zip(absent_rows, stored_names, strict=True):
            rows[row]["absent"] = [name for name, flag in zip(FACT_COLUMNS, is_absent[row], strict=True) if flag]
            if names:
                rows[row] |= names._asdict()
        return rows

    def get_review(self, *, refresh: bool = False) -> Review:
        """Return the current verdicts. They are read again if the file changed, or with `refresh`."""
        snapshot = self._snapshot
        with self._review_lock:
            file_version = _read_file_version(self.verdicts.path)
            if refresh or snapshot.review is None or file_version != snapshot.review_version:
                snapshot.review = Review(snapshot.model, self.verdicts.read_table())
                snapshot.review_version = file_version
            return snapshot.review

    def get_effective_verdicts(self, facts: list[Fact]) -> list[EffectiveVerdict | None]:
        """Return each fact's verdict, or all None if the verdict file is unreadable: predictions do not need it."""
        try:
            verdicts = self.get_review().verdicts
        except VerdictStoreError as error:
            if str(error) != self._last_verdict_error:
                log.warning("%s", error)
            self._last_verdict_error = str(error)
            return [None] * len(facts)
        self._last_verdict_error = None
        return [verdicts.get(fact) for fact in facts]

    def _was_judged(self, fact: Fact) -> bool:
        try:
            return bool(self.verdicts.get_verdicts([fact])[0] or self.verdicts.get_names([fact])[0])
        except VerdictStoreError:
            return False

    def _reload_model(self) -> None:
        """Keep the previous model if loading fails, as during a save."""
        if (file_versions := self._read_manifest_versions()) != self._file_versions:
            self._file_versions = file_versions
            try:
                self._latest_snapshot = _Snapshot(Model.load(self.run_directory), file_versions)
            except FactpathError as error:
                log.warning("The earlier model stays in use. %s", error)

    def _read_manifest_versions(self) -> list[FileVersion]:
        return [_read_file_version(self.run_directory / path) for path in _MANIFEST_PATHS]


def _read_file_version(path: Path) -> FileVersion:
    """Return the inode, size and modification time of `path`, or None if it is inaccessible."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
