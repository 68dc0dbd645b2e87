"""The rows of a SQL query as a table, through SQLAlchemy. The transaction is never committed."""

import math
import os
import sqlite3
import time
from collections.abc import Generator
from pathlib import Path

import pyarrow as pa
from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from factpath.core.errors import FactpathError
from factpath.io.adapters.property_graphs import format_value
from factpath.io.locations import Location, RemoteUrl
from factpath.io.servers.paging import (
    PASSWORD_VARIABLE,
    SourceOptions,
    check_result_size,
    iter_with_timeout,
    make_source_error,
    make_url_error,
)
from factpath.io.tables.table import Table, build_column_table

_SERVER_GRACE_SECONDS = 2  # the client's timeout comes first, and the server's then ends the abandoned query
_SQLITE_INSTRUCTIONS_PER_CHECK = 100_000


def read_sql_tables(location: Location, query: str, options: SourceOptions) -> list[Table]:
    """Run `query` on the database at `location`, which is a SQLAlchemy URL or a SQLite file."""
    url = _resolve_url(location)
    source_location = str(location)

    def fetch_pages() -> Generator[pa.Table]:
        try:
            yield from _iter_pages(source_location, url, query, options)
        except ImportError as error:
            remedy = (
                'In Factpath\'s directory: pip install ".[postgresql]"' if error.name == "psycopg" else "Install it."
            )
            raise FactpathError(f"{source_location} needs the driver {error.name}. {remedy}") from None
        except (SQLAlchemyError, UnicodeError, TypeError) as error:  # a driver raises TypeError for an unknown option
            secrets = [url.password, *(value for values in url.normalized_query.values() for value in values)]
            raise make_source_error(source_location, getattr(error, "orig", None) or error, secrets) from None

    pages = list(iter_with_timeout(source_location, fetch_pages, options.timeout))
    if not pages:
        raise FactpathError(f"{source_location} holds no facts: the query has no results.")
    names = pages[0].column_names
    columns = [pa.chunked_array([page.column(index) for page in pages]) for index in range(len(names))]
    return [build_column_table(source_location, "query", "SQL results", names=names, columns=columns)]


def _resolve_url(location: Location) -> URL:
    if isinstance(location, Path):
        url = URL.create("sqlite", database=str(location))
    else:
        try:
            url = make_url(RemoteUrl(location).full_url)
            redacted_url = make_url(str(location))
        except ArgumentError, ValueError:
            raise make_url_error(location) from None
        # Otherwise a part of the password was parsed as the address, which a driver's message would show.
        if (url.host, url.port, url.database) != (redacted_url.host, redacted_url.port, redacted_url.database):
            raise make_url_error(location)
    if url.get_backend_name() == "sqlite":  # read-only, so that a wrong path creates no database
        return url.set(database=Path(url.database or "").absolute().as_uri(), query={"mode": "ro", "uri": "true"})
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    return url if url.password else url.set(password=os.environ.get(PASSWORD_VARIABLE))


def _iter_pages(source_location: str, url: URL, query: str, options: SourceOptions) -> Generator[pa.Table]:
    """Yield pages of text columns. A server-side cursor gives them all one snapshot of the database."""
    byte_count = 0
    with create_engine(url, poolclass=NullPool).connect() as connection:
        _restrict_connection(connection, options.timeout + _SERVER_GRACE_SECONDS)
        # Without `no_parameters`, a driver takes the `%` of a LIKE pattern for a placeholder.
        execution_options = {"yield_per": options.page_size, "stream_results": True, "no_parameters": True}
        with connection.exec_driver_sql(query, execution_options=execution_options) as result:
            for rows in result.partitions(options.page_size):
                columns = [
                    pa.array(
                        [value if type(value) is str else format_value(value) for value in values], pa.large_string()
                    )
                    for values in zip(*rows, strict=True)
                ]
                page = pa.table(columns, names=list(result.keys()))
                byte_count += page.nbytes
                check_result_size(source_location, byte_count)
                yield page
                if connection.dialect.name == "sqlite":
                    _restrict_connection(connection, options.timeout + _SERVER_GRACE_SECONDS)


def _restrict_connection(connection: Connection, timeout: float) -> None:
    """Make a PostgreSQL transaction read-only, and let PostgreSQL or SQLite end a statement after `timeout`."""
    driver_connection = connection.connection.driver_connection
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(1000 * timeout)}")
    elif isinstance(driver_connection, sqlite3.Connection):
        deadline = time.monotonic() + timeout
        driver_connection.set_progress_handler(lambda: time.monotonic() > deadline, _SQLITE_INSTRUCTIONS_PER_CHECK)
