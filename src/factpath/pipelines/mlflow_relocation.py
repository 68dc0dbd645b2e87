"""Support for a SQLite store that was moved or copied with its artifacts, whose absolute URIs MLflow records.

MLflow imports this module as a plugin while MLflow itself is being imported, so the module imports MLflow lazily.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

ARTIFACT_DIRECTORY = "mlflow-artifacts"
_ARTIFACT_URI = re.compile(rf"(?P<root>file:.*/{ARTIFACT_DIRECTORY})/(?P<path>(?:models/m-)?[0-9a-f]{{32}}(?:/.*)?)")
_URI_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_BUSY_TIMEOUT_SECONDS = 60


def create_artifact_repository(artifact_uri: str, tracking_uri: str | None = None, **options: Any) -> Any:
    """MLflow's repository for a `file:` URI, redirected if the same run's or model's artifacts are beside the store."""
    from mlflow import get_tracking_uri
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    match = _ARTIFACT_URI.fullmatch(artifact_uri)
    store = get_sqlite_path(tracking_uri or get_tracking_uri()) if match else None
    if match and store and _is_beside_store(match, store):
        artifact_uri = f"{get_artifact_root(store)}/{match['path']}"
    return LocalArtifactRepository(artifact_uri, tracking_uri, **options)


def get_sqlite_path(tracking_uri: str) -> Path | None:
    """Return the database file of a SQLite store, and None for any other store."""
    from sqlalchemy import make_url

    return Path(make_url(tracking_uri).database or "").resolve() if tracking_uri.startswith("sqlite:///") else None


def get_artifact_root(store: Path) -> str:
    return (store.parent / ARTIFACT_DIRECTORY).as_uri()


def update_artifact_uris(store: Path, experiment_name: str) -> None:
    """Replace each former artifact root in `store` with the current one. Artifacts kept elsewhere keep their URIs."""
    current_root = get_artifact_root(store)
    with closing(sqlite3.connect(store, timeout=_BUSY_TIMEOUT_SECONDS)) as database, database:
        for former_root in _find_former_roots(database, store):
            for table, column in _URI_COLUMNS:
                database.execute(
                    f"UPDATE {table} SET {column} = :current || substr({column}, length(:former) + 1) "
                    f"WHERE instr({column} || '/', :former || '/') = 1",
                    {"former": former_root, "current": current_root},
                )
        # A store that was moved before it had any artifact has none to identify its former root by.
        experiments = database.execute("SELECT artifact_location FROM experiments WHERE name = ?", [experiment_name])
        if any(root != current_root and _was_beside_store(root, store) for (root,) in experiments.fetchall()):
            database.execute(
                "UPDATE experiments SET artifact_location = ? WHERE name = ?", [current_root, experiment_name]
            )


def _find_former_roots(database: sqlite3.Connection, store: Path) -> set[str]:
    """Run ids are unique, so one run's directory beside `store` proves that its recorded root was moved there."""
    rows = database.execute(
        "SELECT artifact_uri FROM runs WHERE instr(artifact_uri, ?) != 1", [get_artifact_root(store)]
    )
    matches = (_ARTIFACT_URI.fullmatch(uri) for (uri,) in rows.fetchall())
    return {match["root"] for match in matches if match and _is_beside_store(match, store)}


def _is_beside_store(match: re.Match[str], store: Path) -> bool:
    return (store.parent / ARTIFACT_DIRECTORY / match["path"]).exists()


def _was_beside_store(root: str, store: Path) -> bool:
    """Whether the parent of the URI `root` is gone (a move), or has a database named like `store` (a copy)."""
    if not (root.startswith("file:///") and root.endswith(f"/{ARTIFACT_DIRECTORY}")):
        return False
    directory = Path.from_uri(root).parent
    return not directory.exists() or (directory / store.name).exists()
