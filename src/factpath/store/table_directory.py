"""A directory of tables, each a directory of Parquet part files, written from a stream and replaced atomically."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from factpath.core.atomic import get_committed_path, replace_directory_atomically
from factpath.io.streams import Batch

log = logging.getLogger(__name__)

SUMMARY_FILENAME = "summary.json"
BYTES_PER_PART = 2**24
ROWS_PER_BATCH = 2000


@dataclass(frozen=True)
class TableStream:
    """Lazily computed tables. `key` identifies all their inputs, so an equal key needs no recomputation."""

    key: str
    batches: Iterable[Batch]


@dataclass(frozen=True)
class TableDirectory:
    path: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The `key`, the row count of each table (`rows`), and the count of each rejection reason (`causes`)."""
        summary: dict[str, Any] = json.loads((self.path / SUMMARY_FILENAME).read_bytes())
        return summary

    def get_row_counts(self, prefix: str) -> dict[str, float]:
        return {f"{prefix}.{name}": count for name, count in self.summary["rows"].items()}

    def iter_batches(
        self, table_name: str, columns: list[str] | None = None, *, batch_size: int = ROWS_PER_BATCH
    ) -> Iterator[pa.Table]:
        for part_file in sorted((self.path / table_name).glob("*.parquet")):
            with parquet.ParquetFile(part_file) as file:
                yield from (pa.Table.from_batches([batch]) for batch in file.iter_batches(batch_size, columns=columns))

    def read_table(self, table_name: str, *, columns: list[str] | None = None) -> pd.DataFrame:
        return pd.read_parquet(self.path / table_name, columns=columns)

    def write_tables(self, tables: TableStream) -> None:
        if (self.path / SUMMARY_FILENAME).exists() and TableDirectory(self.path).summary["key"] == tables.key:
            log.info("%s is up to date", get_committed_path(self.path))
        else:
            with replace_directory_atomically(self.path, SUMMARY_FILENAME) as temporary_directory:
                summary = {"key": tables.key, **write_parts(temporary_directory, tables.batches)}
                (temporary_directory / SUMMARY_FILENAME).write_text(json.dumps(summary, indent=1))
        if reason_counts := TableDirectory(self.path).summary["causes"]:
            log.warning(
                "%d invalid records are listed in %s. The most common reason: %s",
                sum(reason_counts.values()), get_committed_path(self.path) / "rejects", next(iter(reason_counts)),
            )  # fmt: skip


def write_parts(directory: Path, batches: Iterable[Batch]) -> dict[str, Any]:
    """Write each table in parts of bounded size, and count its rows. A table of no rows gets one empty part."""
    pending_tables: dict[str, list[pa.Table]] = defaultdict(list)
    row_counts = Counter[str]()
    part_counts = Counter[str]()
    pending_bytes = Counter[str]()
    reason_counts = Counter[str]()

    def flush_table(name: str) -> None:
        table = pa.concat_tables(pending_tables.pop(name))
        if len(table) or not part_counts[name]:
            (directory / name).mkdir(exist_ok=True)
            parquet.write_table(table, directory / name / f"part-{part_counts[name]:05}.parquet", row_group_size=20_000)
            part_counts[name] = part_counts[name] + 1
            pending_bytes[name] = 0

    for name, table in batches:
        if len(table) or name not in row_counts:
            pending_tables[name].append(table)
        row_counts[name] += len(table)
        pending_bytes[name] += table.nbytes
        if name == "rejects":
            reason_counts.update(table["cause"].to_pylist())
        if pending_bytes[name] >= BYTES_PER_PART:
            flush_table(name)
    for name in list(pending_tables):
        flush_table(name)
    return {"rows": dict(row_counts), "causes": dict(reason_counts.most_common(20))}


def batch_rows(rows: Iterable[tuple[str, tuple[Any, ...]]], schemas: dict[str, pa.Schema]) -> Iterator[Batch]:
    """Group `rows`, each paired with its table name, into batches. Every table gets at least one batch."""
    rows = iter(rows)
    yield from ((name, schema.empty_table()) for name, schema in schemas.items())
    while chunk := list(islice(rows, ROWS_PER_BATCH)):
        for name, schema in schemas.items():
            if table_rows := [row for table, row in chunk if table == name]:
                yield name, pa.table(list(map(list, zip(*table_rows, strict=True))), schema=schema)
