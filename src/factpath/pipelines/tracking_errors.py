"""Failures of an MLflow tracking store, as short errors that name the remedy and contain no credentials."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import urlsplit

from mlflow.entities import Experiment, LifecycleStage
from mlflow.environment_variables import MLFLOW_ALLOW_FILE_STORE, MLFLOW_HTTP_REQUEST_TIMEOUT
from mlflow.exceptions import MlflowException
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests import RequestException
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from factpath.core.errors import FactpathError
from factpath.core.redaction import redact_text, redact_url

CONNECT_TIMEOUT_SECONDS = 10
_MAX_REASON_LENGTH = 400
_CHANGE_STORE_HINT = "To use another store, change tracking.uri or MLFLOW_TRACKING_URI."
_REMEDIES: dict[int | None, str] = {
    HTTPStatus.UNAUTHORIZED: "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN.",
    HTTPStatus.FORBIDDEN: "Ask its administrator for access, or set tracking.experiment to one that you may write to.",
}


@contextmanager
def translate_store_errors(uri: str) -> Iterator[None]:
    """Raise a FactpathError in place of an error of the store at `uri`."""
    try:
        yield
    except MlflowException as error:
        raise _create_error(uri, error, error.get_http_status_code()) from None
    except RequestException as error:  # artifact uploads do not raise MlflowException
        raise _create_error(uri, error, getattr(error.response, "status_code", None)) from None
    except (SQLAlchemyError, sqlite3.Error) as error:
        raise _create_error(uri, error) from None


def check_store(uri: str, experiment_name: str) -> None:
    """Fail within seconds if the store at `uri` is unusable. MLflow's own client retries for minutes."""
    try:
        scheme = urlsplit(uri).scheme
        if scheme in ("http", "https"):
            _check_server(uri, experiment_name)
        elif scheme.partition("+")[0] in DATABASE_ENGINES:
            create_engine(uri, poolclass=NullPool).connect().close()
        elif scheme in ("", "file") and not uri.startswith("databricks") and not MLFLOW_ALLOW_FILE_STORE.get():
            raise FactpathError(
                f"{redact_url(uri)} is a file store, which MLflow refuses by default. "
                f"Set MLFLOW_ALLOW_FILE_STORE=true, or convert it with `mlflow migrate-filestore`. {_CHANGE_STORE_HINT}"
            )
    except FactpathError:
        raise
    except (ImportError, ValueError) as error:  # a database driver is not installed, or `uri` is malformed
        raise _create_error(uri, error) from None


def check_experiment(experiment: Experiment, uri: str) -> None:
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        raise FactpathError(
            f"The MLflow experiment {experiment.name!r} is deleted. Choose another with --params "
            f"tracking.experiment=NAME, or restore it: MLFLOW_TRACKING_URI='{redact_url(uri)}' "
            f"mlflow experiments restore --experiment-id {experiment.experiment_id}"
        )


def _check_server(uri: str, experiment_name: str) -> None:
    timeout = MLFLOW_HTTP_REQUEST_TIMEOUT.get() if MLFLOW_HTTP_REQUEST_TIMEOUT.is_set() else CONNECT_TIMEOUT_SECONDS
    try:
        response = http_request(
            get_default_host_creds(uri),
            "/api/2.0/mlflow/experiments/get-by-name",
            "GET",
            params={"experiment_name": experiment_name},
            max_retries=1,
            timeout=timeout,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
    except MlflowException as error:
        root_error: BaseException = error
        while inner_error := root_error.__cause__ or root_error.__context__:
            root_error = inner_error
        raise _create_error(uri, f"the server is unreachable ({root_error})") from None
    if not response.ok and response.status_code != HTTPStatus.NOT_FOUND:  # 404: the experiment does not exist yet
        raise _create_error(uri, f"HTTP {response.status_code} {response.reason}", response.status_code)


def _create_error(uri: str, reason: Exception | str, status_code: int | None = None) -> FactpathError:
    summary = redact_text(str(reason).replace(uri, redact_url(uri))).partition("\n")[0][:_MAX_REASON_LENGTH]
    remedy = _REMEDIES.get(status_code, _CHANGE_STORE_HINT)
    return FactpathError(f"The MLflow store {redact_url(uri)} cannot be used: {summary.rstrip('.')}. {remedy}")
