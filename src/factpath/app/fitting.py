"""`factpath.fit`: the `completion` pipeline on a graph in memory.

The pipeline runs in a child process, because a Kedro session configures logging, the active project, the exception
hook and the garbage collector for its whole process. This module is also that process's entry point.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factpath.core.errors import FactpathError, find_user_error

if TYPE_CHECKING:
    from factpath.report.run_model import RunModel

_OUTPUT_DIRECTORY = "run"
_ERROR_FILENAME = "error.txt"
_EXCLUDED_VARIABLE_PREFIXES = ("MLFLOW_", "KEDRO_")


def fit_model(facts: Any, nodes: Any, *, relation: Any, effort: str, seed: int, params: str) -> RunModel:
    from pandas.api.types import is_list_like

    from factpath.app.fit_inputs import write_input_files
    from factpath.names.lookup import to_labels
    from factpath.report.run_model import RunModel

    with tempfile.TemporaryDirectory(prefix="factpath-") as directory_name:
        directory = Path(directory_name).resolve()
        inputs = write_input_files(facts, nodes, directory)
        options = {
            "graph": inputs.facts,
            "nodes": inputs.nodes,
            "out": _OUTPUT_DIRECTORY,
            "effort": effort,
            "seed": seed,
        }
        if inputs.schema:
            options["schema"] = inputs.schema
        if relation is not None:
            options["relation"] = to_labels(relation if is_list_like(relation) else [relation]).tolist()
        _run_child_process(directory, params, options)
        return RunModel.load_into_memory(directory / _OUTPUT_DIRECTORY)


def _run_child_process(directory: Path, params: str, options: dict[str, Any]) -> None:
    """Run the pipeline in `directory`. The child's progress goes to this process's standard error."""
    environment = {name: text for name, text in os.environ.items() if not name.startswith(_EXCLUDED_VARIABLE_PREFIXES)}
    environment["PYTHONPATH"] = str(Path(__file__).parents[2]) + os.pathsep + environment.get("PYTHONPATH", "")
    process = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps({"params": params, "options": options}, default=int).encode(),  # `default`: NumPy's integers
        stdout=subprocess.DEVNULL,
        cwd=directory,
        env=environment,
        check=False,
    )
    if (directory / _ERROR_FILENAME).exists():
        message = (directory / _ERROR_FILENAME).read_text("utf-8").replace(f"{directory}{os.sep}", "")
        hint = " In Python, name the columns head, relation and tail instead." if "--columns" in message else ""
        raise FactpathError(message + hint)
    if process.returncode:
        raise RuntimeError(f"The training process exited with status {process.returncode}. See its standard error.")


def _run_requested_pipeline() -> None:
    from factpath.app.session import run_pipeline

    try:
        run_pipeline("completion", **json.load(sys.stdin))
    except Exception as error:
        if not (user_error := find_user_error(error)):
            raise
        Path(_ERROR_FILENAME).write_text(str(user_error), "utf-8")


if __name__ == "__main__":
    _run_requested_pipeline()
