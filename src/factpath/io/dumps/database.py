"""A temporary DuckDB database over Parquet files, for joins that do not fit in memory."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow

from factpath.core.errors import FactpathError
from factpath.io.streams import Batch

# Joins spill to disk above the memory limit. The limit doubles, up to the maximum, when a query runs out of memory.
MIN_MEMORY_MEGABYTES = 224
MAX_MEMORY_MEGABYTES = 16_000


class Database:
    """A connection with one view per Parquet file in `directory`, named after the file."""

    def __init__(self, directory: Path) -> None:
        self.memory_megabytes = MIN_MEMORY_MEGABYTES
        settings: dict[str, Any] = {
            "memory_limit": f"{self.memory_megabytes}MB",
            "threads": min(os.cpu_count() or 1, 2),
            "temp_directory": str(directory),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
        }
        self.connection = duckdb.connect(config=settings)
        for file in directory.glob("*.parquet"):
            self.connection.read_parquet(glob.escape(str(file))).create_view(file.stem)

    def create_table(self, table_name: str, query: str, **parameters: Any) -> int:
        """Create or replace the table `table_name` from `query`, and return its row count."""
        while True:
            try:
                cursor = self.connection.execute(f"CREATE OR REPLACE TABLE {table_name} AS {query}", parameters)
                return int(cursor.fetchall()[0][0])
            except duckdb.OutOfMemoryException:
                if 2 * self.memory_megabytes > MAX_MEMORY_MEGABYTES:
                    raise FactpathError(
                        f"The subset needs over {self.memory_megabytes} MB of memory, or more disk. Select fewer facts."
                    ) from None
                self.memory_megabytes *= 2
                self.connection.execute(f"SET memory_limit = '{self.memory_megabytes}MB'")

    def fetch_rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    def iter_batches(self, table_name: str, query: str, **parameters: Any) -> Iterator[Batch]:
        self.create_table("result", query, **parameters)
        reader: Any = self.connection.table("result").to_arrow_reader(100_000)
        yield table_name, reader.schema.empty_table()
        yield from ((table_name, pyarrow.Table.from_batches([batch])) for batch in reader)
