"""Users' verdicts on facts: one SQLite file in the run directory, which runs read and never write."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
from filelock import FileLock

from factpath.core.atomic import get_sibling_path, replace_file_atomically
from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS

VERDICTS_FILENAME = "verdicts.sqlite"
LOCK_TIMEOUT_SECONDS = 30
Fact = tuple[str, str, str]
Verdict = Literal["accepted", "rejected"]

_COLUMNS = dict.fromkeys([*FACT_COLUMNS, "verdict"], "str") | {"probability": "float", "time": "str"}
_SCHEMA = """CREATE TABLE verdicts (
    head TEXT NOT NULL, relation TEXT NOT NULL, tail TEXT NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('accepted', 'rejected')), probability REAL, time TEXT NOT NULL,
    PRIMARY KEY (head, relation, tail))"""
# Rows outlive their verdicts. A rejection can remove an entity, and so its name, from the next run's graph.
_NAMES_SCHEMA = """CREATE TABLE IF NOT EXISTS names (
    head TEXT NOT NULL, relation TEXT NOT NULL, tail TEXT NOT NULL, head_name TEXT NOT NULL, tail_name TEXT NOT NULL,
    PRIMARY KEY (head, relation, tail))"""
_SELECT_NAMES = "SELECT head_name, tail_name FROM names WHERE head = ? AND relation = ? AND tail = ?"
_FROM_FACT = "FROM verdicts WHERE head = ? AND relation = ? AND tail = ?"
_INSERT = "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?)"
_SELECT_ALL = f"SELECT {', '.join(_COLUMNS)} FROM verdicts ORDER BY rowid DESC"
# The SQLite result codes that do not imply a damaged file, with their remedies.
_PERMISSION_REMEDY = "Check the permissions of the file and its directory, or use a writable copy of the run."
_ACCESS_REMEDIES = {
    sqlite3.SQLITE_BUSY: "Close the program that has locked the file, and retry.",
    sqlite3.SQLITE_CANTOPEN: _PERMISSION_REMEDY,
    sqlite3.SQLITE_PERM: _PERMISSION_REMEDY,
    sqlite3.SQLITE_READONLY: _PERMISSION_REMEDY,
    sqlite3.SQLITE_FULL: "Free some disk space, and retry.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, and retry.",
}
_DAMAGE_REMEDY = (
    "The file is damaged or was emptied, and Factpath has not changed it. "
    "Restore it from a backup, or move it elsewhere to continue without its verdicts."
)


class EndpointNames(NamedTuple):
    head_name: str
    tail_name: str


class VerdictRecord(NamedTuple):
    fact: Fact
    verdict: Verdict
    probability: float | None
    names: EndpointNames | None


class VerdictStoreError(FactpathError):
    """The verdict file is damaged, locked or inaccessible."""


class VerdictStore:
    """Each call is a transaction on a connection of its own, so threads and processes can share the file.

    The file is either absent or a complete database. Any other content is damage, which no call writes to.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._verified_version: tuple[int, ...] | None = None

    def record_verdict(
        self, fact: Fact, verdict: Verdict, *, probability: float | None = None, names: EndpointNames | None = None
    ) -> None:
        """Insert or replace the verdict on `fact`. `probability` is the model's prediction at that time."""
        self.record_verdicts([VerdictRecord(fact, verdict, probability, names)])

    def record_verdicts(self, records: list[VerdictRecord]) -> None:
        """Like `record_verdict`, for all `records` in one transaction."""
        time = datetime.now(UTC).isoformat(timespec="seconds")

        def insert_rows(connection: sqlite3.Connection) -> None:
            for record in records:
                connection.execute(_INSERT, (*record.fact, record.verdict, record.probability, time))
                _insert_names(connection, record.fact, record.names)

        if self._has_file() or not self._create_file(insert_rows):
            with self._open_connection() as connection:
                insert_rows(connection)

    def delete_verdict(self, fact: Fact, *, names: EndpointNames | None = None) -> None:
        with self._open_connection() as connection:
            connection.execute(f"DELETE {_FROM_FACT}", fact)
            _insert_names(connection, fact, names)

    def get_names(self, facts: list[Fact]) -> list[EndpointNames | None]:
        """Return the `names` that were stored when each fact's verdict was last recorded or deleted."""
        with self._open_connection() as connection:
            if not connection.execute("PRAGMA table_info(names)").fetchall():
                return [None] * len(facts)
            rows = [connection.execute(_SELECT_NAMES, fact).fetchone() for fact in facts]
        return [EndpointNames(*row) if row else None for row in rows]

    def get_verdicts(self, facts: list[Fact]) -> list[Verdict | None]:
        if not self._has_file():
            return [None] * len(facts)
        with self._open_connection() as connection:
            return [
                (connection.execute(f"SELECT verdict {_FROM_FACT}", fact).fetchone() or [None])[0] for fact in facts
            ]

    def read_table(self) -> pd.DataFrame:
        """Return the head, relation, tail, verdict, probability and time of each verdict, latest first."""
        with self._open_connection() as connection:
            rows = connection.execute(_SELECT_ALL).fetchall()
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def copy_file(self, destination: Path) -> None:
        """Write a consistent copy to the new file `destination`, unless there is no verdict file."""
        if self._has_file():
            with self._open_connection() as connection, closing(sqlite3.connect(destination)) as copy_connection:
                connection.backup(copy_connection)

    def is_readable(self, *, timeout: float) -> bool:
        """Return whether the verdicts can be read, waiting up to `timeout` seconds for another connection's lock."""
        try:
            with self._open_connection(timeout=timeout) as connection:
                connection.execute(f"{_SELECT_ALL} LIMIT 1").fetchall()
        except VerdictStoreError:
            return False
        return True

    def _has_file(self) -> bool:
        return self.path.exists(follow_symlinks=False)  # a dangling symlink is an error, not an empty store

    def _create_file(self, insert_rows: Callable[[sqlite3.Connection], None]) -> bool:
        """Create the file atomically, with its first rows. Returns False if another writer created it first."""
        with self._translate_errors(), FileLock(get_sibling_path(self.path, "lock"), timeout=LOCK_TIMEOUT_SECONDS):
            if self._has_file():
                return False
            # SQLite would roll the journal of a removed database back into the new one.
            Path(f"{self.path}-journal").unlink(missing_ok=True)
            with (
                replace_file_atomically(self.path) as temporary_path,
                closing(sqlite3.connect(temporary_path)) as connection,
                connection,
            ):
                connection.execute(_SCHEMA)
                insert_rows(connection)
        return True

    @contextmanager
    def _open_connection(self, *, timeout: float = LOCK_TIMEOUT_SECONDS) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a transaction. Before the first verdict creates the file, it is in memory."""
        has_file = self._has_file()
        # mode=rw never creates the file, and falls back to reading if it is write-protected.
        uri = f"{self.path.absolute().as_uri()}?mode=rw" if has_file else ":memory:"
        with (
            self._translate_errors(),
            closing(sqlite3.connect(uri, timeout=timeout, uri=True)) as connection,
            connection,
        ):
            if has_file:
                self._verify_integrity(connection)
            else:
                connection.execute(_SCHEMA)
            yield connection

    def _verify_integrity(self, connection: sqlite3.Connection) -> None:
        """Scan the file once per modification: a lookup or an insert alone misses damage in other pages."""
        status = self.path.stat()
        version = (status.st_ino, status.st_size, status.st_ctime_ns)
        if version == self._verified_version:
            return
        if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the integrity check failed")
        connection.execute(_SELECT_ALL).fetchall()
        self._verified_version = version

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        prefix = f"The verdicts in {self.path} cannot be used"
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            remedy = _ACCESS_REMEDIES.get(primary_code, _DAMAGE_REMEDY)
            raise VerdictStoreError(f"{prefix}: {error}. {remedy}") from None
        except OSError as error:
            raise VerdictStoreError(f"{prefix}: {error}. {_PERMISSION_REMEDY}") from None


def _insert_names(connection: sqlite3.Connection, fact: Fact, names: EndpointNames | None) -> None:
    if names:
        connection.execute(_NAMES_SCHEMA)
        connection.execute("INSERT OR REPLACE INTO names VALUES (?, ?, ?, ?, ?)", (*fact, *names))
