"""What a run is made from: its input, parameters and commit, all without credentials."""

import subprocess
from pathlib import Path
from typing import Any

import pandas as pd

from factpath.core.options import Options, to_string_list
from factpath.core.redaction import redact_url

_MAX_PARAMETER_LENGTH = 6000  # MLflow's limit
_GIT_TIMEOUT_SECONDS = 10


def list_input_names(*, benchmark: str | None, graph: str | None, dump: Any, encyclopedias: Any) -> list[str]:
    """Return the name of the benchmark, or else the paths and URLs from which the graph is read or built."""
    return [redact_url(source) for source in to_string_list(benchmark or dump or encyclopedias or graph)]


def flatten_parameters(parameters: Options) -> dict[str, str]:
    """Return the parameters by dotted key, except for `tracking` and `source.query`, which may contain a password."""
    row = pd.json_normalize(parameters.model_dump(exclude={"tracking"})).iloc[0]
    row = row.drop("source.query", errors="ignore")
    return {key: str(_redact_value(value))[:_MAX_PARAMETER_LENGTH] for key, value in row.items()}


def get_git_commit() -> str | None:
    """Return the commit of Factpath's checkout, or None for an installed copy or if git is unavailable."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return None
    # MLflow's own function uses GitPython, which does not work with git before 2.42.
    command = ["git", "rev-parse", "HEAD"]
    try:
        result = subprocess.run(
            command, cwd=checkout, capture_output=True, text=True, check=True, timeout=_GIT_TIMEOUT_SECONDS
        )
    except OSError, subprocess.SubprocessError:
        return None
    return result.stdout.strip()


def _redact_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_redact_value(item) for item in value]
    return redact_url(value) if isinstance(value, str) else value
