"""The tables of a SQLite database. The file is opened read-only, and a table is loaded only if it is selected."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.io.tables.table import NamedTable, Table, build_text_frame

_TABLE_NAMES_QUERY = (
    "SELECT name FROM pragma_table_list WHERE type = 'table' AND schema = 'main' AND name NOT GLOB 'sqlite_*' "
    "ORDER BY name"
)


def read_sqlite_tables(source_location: str, database: Path | bytes) -> list[Table]:
    """`database` is a path where possible, so that transactions in the write-ahead log are included."""
    with _open_database(source_location, database) as connection:
        table_names = [name for (name,) in connection.execute(_TABLE_NAMES_QUERY)]
        column_names = [
            [column for (column,) in connection.execute("SELECT name FROM pragma_table_info(?)", [name])]
            for name in table_names
        ]
    return [
        _build_table(f"{source_location}, table {name!r}", database, name, columns)
        for name, columns in zip(table_names, column_names, strict=True)
    ]


def _build_table(source_location: str, database: Path | bytes, name: str, names: list[str]) -> Table:
    def load_columns(column_indices: list[int], _: list[int]) -> pd.DataFrame:
        expressions = [f"coalesce(CAST({_quote_name(names[index])} AS TEXT), '')" for index in column_indices]
        with _open_database(source_location, database) as connection:
            # A covering index would make the row order depend on the selected columns.
            query = f"SELECT {', '.join(expressions)} FROM {_quote_name(name)} NOT INDEXED"
            rows = connection.execute(query).fetchall()
        columns = {str(position): [row[position] for row in rows] for position in range(len(expressions))}
        return build_text_frame(columns, range(1, len(rows) + 1))

    return NamedTable(
        source_location=source_location,
        name=name,
        format="SQLite",
        row_unit="row",
        names=names,
        load_columns=load_columns,
    )


def _quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _open_database(source_location: str, database: Path | bytes) -> Iterator[sqlite3.Connection]:
    uri = f"{database.absolute().as_uri()}?mode=ro" if isinstance(database, Path) else ":memory:"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            if isinstance(database, bytes):  # bytes 18 and 19 select the journal, and memory has no write-ahead log
                connection.deserialize(database[:18] + b"\1\1" + database[20:])
            yield connection
    except sqlite3.Error as error:
        raise FactpathError(f"{source_location} cannot be read as SQLite: {str(error)[:200]}.") from None
