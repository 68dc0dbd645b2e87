"""Connecting to an MLflow tracking store, and closing the runs of processes that were killed."""

import logging
import os
import platform
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import mlflow
import psutil
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.environment_variables import MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT
from mlflow.exceptions import MlflowException
from sqlalchemy import URL

from factpath.core.atomic import write_bytes_atomically
from factpath.core.redaction import redact_url
from factpath.io.locations import get_cache_directory
from factpath.pipelines.mlflow_relocation import get_artifact_root, get_sqlite_path, update_artifact_uris
from factpath.pipelines.parameters import TrackingOptions
from factpath.pipelines.tracking_errors import check_experiment, check_store

# Without this tag, the UI opens the experiment in its GenAI view.
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}


class StoreConnection(NamedTuple):
    client: MlflowClient
    experiment_id: str


def resolve_tracking_uri(options: TrackingOptions, project_directory: Path) -> str:
    return (
        options.uri
        or os.environ.get("MLFLOW_TRACKING_URI")
        or _build_sqlite_uri(project_directory / options.folder / "mlflow.db")
    )


def connect_to_store(tracking_uri: str, experiment_name: str) -> StoreConnection:
    """Open the experiment. It is created if it does not exist, and so is a SQLite store."""
    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)  # it prints each error that it raises
    logging.getLogger("alembic").setLevel(logging.WARNING)
    if redact_url(tracking_uri) != tracking_uri:
        # At the end of a run, MLflow prints links that contain the credentials.
        MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT.set(True)
    database_path = get_sqlite_path(tracking_uri)
    if database_path is None:
        return _open_experiment(tracking_uri, experiment_name, artifact_root=None)
    database_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database_path}.lock"):  # two runs must not both create the tables
        if not database_path.exists():
            write_bytes_atomically(database_path, _get_empty_database())
        connection = _open_experiment(tracking_uri, experiment_name, artifact_root=get_artifact_root(database_path))
        update_artifact_uris(database_path, experiment_name)
        return connection


def build_process_tags(output_directory: Path) -> dict[str, str]:
    """Return the tags by which `close_killed_runs` detects that a run's process has ended."""
    return {"out": str(output_directory), "host": platform.node(), "process": _identify_process(os.getpid())}


def close_killed_runs(connection: StoreConnection, output_directory: Path) -> None:
    """Mark a RUNNING run as KILLED if its process has ended, or if it wrote to `output_directory`.

    The caller must hold the lock of `output_directory`, which proves that no other run is writing there.
    """
    for run in connection.client.search_runs([connection.experiment_id], "attributes.status = 'RUNNING'"):
        tags = run.data.tags
        is_local = tags.get("host") == platform.node() and "process" in tags
        has_ended = is_local and _identify_process(int(tags["process"].split()[0])) != tags["process"]
        if has_ended or tags.get("out") == str(output_directory):
            connection.client.set_terminated(run.info.run_id, "KILLED")


def _build_sqlite_uri(database_path: Path) -> str:
    return URL.create("sqlite", database=database_path.as_posix()).render_as_string()


def _get_empty_database() -> bytes:
    """Return the content of an empty store, which is built in a temporary directory and cached.

    MLflow creates its tables in many slow migrations, and cannot open a store whose migrations were interrupted.
    """
    cache_path = get_cache_directory() / f"mlflow-{mlflow.VERSION}.sqlite"
    with suppress(OSError):
        return cache_path.read_bytes()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        database_path = Path(temporary_directory, "mlflow.db")
        MlflowClient(_build_sqlite_uri(database_path)).search_experiments()
        content = database_path.read_bytes()
    with suppress(OSError):
        write_bytes_atomically(cache_path, content)
    return content


def _open_experiment(tracking_uri: str, experiment_name: str, *, artifact_root: str | None) -> StoreConnection:
    check_store(tracking_uri, experiment_name)
    client = MlflowClient(tracking_uri)
    if not client.get_experiment_by_name(experiment_name):
        try:
            client.create_experiment(experiment_name, artifact_root, _EXPERIMENT_TAGS)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # a concurrent run may have created it
                raise
    experiment: Any = client.get_experiment_by_name(experiment_name)
    check_experiment(experiment, tracking_uri)
    return StoreConnection(client, experiment.experiment_id)


def _identify_process(pid: int) -> str:
    """Return `pid` with the process's start time, because ids are reused. Return "" if the process has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{pid} {process.create_time():.0f}"
    return ""
