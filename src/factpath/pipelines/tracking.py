"""One Kedro run as an MLflow run, with a child run for each model and seed."""

import json
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, NamedTuple

import pandas as pd
from kedro.pipeline import Node
from mlflow.entities import Dataset, DatasetInput, Metric, Param

from factpath.comparison.results import ALL_RELATIONS, ResultTables
from factpath.completion.evaluation import DEFAULT_MODEL_NAME
from factpath.core.redaction import redact_text
from factpath.pipelines import mlflow_model
from factpath.pipelines.model_nodes import ModelNodes, NodeTiming, get_family
from factpath.pipelines.parameters import Parameters
from factpath.pipelines.provenance import flatten_parameters, get_git_commit, list_input_names
from factpath.pipelines.tracking_errors import translate_store_errors
from factpath.pipelines.tracking_store import (
    build_process_tags,
    close_killed_runs,
    connect_to_store,
    resolve_tracking_uri,
)
from factpath.report.metrics import compute_mean_metrics
from factpath.report.passage_removal import remove_passages
from factpath.training.checkpoints import compute_code_digest

_MAX_DIGEST_LENGTH = 32  # MLflow's limit for a dataset's digest is 36
_TEST_PREFIX = "test."
_HISTORY_KEYS = {"loss": "train.loss", "seconds": "train.seconds", "valid": "valid.score"}


class MetricPoint(NamedTuple):
    key: str
    value: float
    step: int = 0


@dataclass
class ChildRun:
    run_id: str
    namespace: str | None
    start_time: float  # seconds since the epoch
    training_seconds: float = 0.0


def _guard_store_access[**Arguments, Result](
    method: Callable[Concatenate[TrackedRun, Arguments], Result],
) -> Callable[Concatenate[TrackedRun, Arguments], Result]:
    """Run `method` under the run's lock, as hooks may run in threads, and translate the store's errors."""

    @wraps(method)
    def call_method(run: TrackedRun, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with run.lock, translate_store_errors(run.tracking_uri):
            return method(run, *arguments, **options)

    return call_method


class TrackedRun:
    """Uses a separate client, so a caller's active MLflow run and tracking URI are unchanged."""

    def __init__(
        self, parameters: Parameters, pipeline_names: list[str], project_directory: Path, *, nodes: Iterable[Node] = ()
    ) -> None:
        self.tracking_uri = resolve_tracking_uri(parameters.tracking, project_directory)
        self.log_text = parameters.tracking.log_text
        self.lock = threading.RLock()
        self.parameters = flatten_parameters(parameters)
        self.seed = parameters.seed
        self.model_nodes = ModelNodes(nodes)
        self.child_runs: dict[tuple[str, str, int], ChildRun] = {}  # by family, model and seed
        self.timestamps: dict[tuple[str, MetricPoint], int] = {}  # by run id and logged point
        self.pending_timings: list[MetricPoint] = []
        self.dataset_inputs: list[DatasetInput] = []
        input_names = list_input_names(**parameters.model_dump(include={"benchmark", "graph", "dump", "encyclopedias"}))
        self.input_name = next(iter(input_names), "")
        self.dataset_name = Path(self.input_name).name

        output_directory = project_directory / parameters.out
        self.tags = {"benchmark": self.dataset_name, "seed": str(self.seed), "code_digest": compute_code_digest()}
        self.tags |= build_process_tags(output_directory)
        if commit := get_git_commit():
            self.tags["mlflow.source.git.commit"] = commit
        with translate_store_errors(self.tracking_uri):
            connection = connect_to_store(self.tracking_uri, parameters.tracking.experiment)
            self.client, self.experiment_id = connection
            close_killed_runs(connection, output_directory)
            run_name = f"{'+'.join(pipeline_names)}: {self.dataset_name}"
            self.run_id = self._create_run(run_name, {"pipeline": ",".join(pipeline_names)}, self.parameters)

    @_guard_store_access
    def set_tag(self, key: str, value: str) -> None:
        self.tags[key] = redact_text(value)
        self.client.set_tag(self.run_id, key, self.tags[key])

    @_guard_store_access
    def log_input(self, input_digest: str) -> None:
        """Log the input as an MLflow dataset of the run and of all its child runs."""
        self.set_tag("input_digest", input_digest)
        source = json.dumps({"uri": self.input_name})
        dataset = Dataset(self.dataset_name, input_digest[:_MAX_DIGEST_LENGTH], "local", source)
        self.dataset_inputs = [DatasetInput(dataset)]
        for run_id in [self.run_id, *(child.run_id for child in self.child_runs.values())]:
            self.client.log_inputs(run_id, self.dataset_inputs)

    def record_timing(self, node: Node, timing: NodeTiming) -> None:
        """Record the duration of `node`. It is logged with the next call of `flush_timings`."""
        self.model_nodes.timings[node.name] = timing
        self.pending_timings.append(MetricPoint(f"seconds.{node.name}", timing.seconds))

    @_guard_store_access
    def flush_timings(self) -> None:
        points = self.pending_timings
        self.pending_timings = []
        self._log_points(self.run_id, points)

    @_guard_store_access
    def log_history(self, history: pd.DataFrame, producer: Node) -> None:
        """Log `MODEL.train.loss` and the like on the run, and the same keys without `MODEL.` on the child run."""
        is_only_model = history["model"].nunique() == 1
        for model_name, model_rows in history.groupby("model", sort=False):
            seed_groups = list(model_rows.groupby("seed", sort=False)) if "seed" in history else []
            for index, (seed, rows) in enumerate(seed_groups or [(self.seed, model_rows)]):
                points = _list_history_points(rows)
                child = self._get_child_run(model_name, seed, producer, is_only_model=is_only_model)
                self._log_points(child.run_id, points)
                if index == 0:
                    self._log_points(self.run_id, [point._replace(key=f"{model_name}.{point.key}") for point in points])

    @_guard_store_access
    def log_metrics(self, metrics: dict[str, float], producer: Node) -> None:
        """Log all `metrics` on the run, and each model's on its child run without the `MODEL.` prefix."""
        self._log_points(self.run_id, [MetricPoint(key, value) for key, value in metrics.items()])
        points_by_model = defaultdict(list)
        for key, value in metrics.items():
            prefix, separator, suffix = key.partition(_TEST_PREFIX)
            if separator:
                points_by_model[prefix.rstrip(".") or DEFAULT_MODEL_NAME].append(MetricPoint(separator + suffix, value))
        for model_name, points in points_by_model.items():
            child = self._get_child_run(model_name, self.seed, producer, is_only_model=len(points_by_model) == 1)
            self._log_points(child.run_id, points)

    @_guard_store_access
    def log_results(self, results: ResultTables, producer: Node) -> None:
        """Log the means over seeds on the run, and the metrics of each model and seed on its child run."""
        if not self.dataset_inputs:  # a benchmark of questions has no graph, and so no graph digest
            self.log_input(str(results.figures["data"].iloc[0]))
        self._log_points(self.run_id, [MetricPoint(*item) for item in compute_mean_metrics(results).items()])
        overall_metrics = results.figures[results.figures["relation"] == ALL_RELATIONS]
        is_only_model = overall_metrics["model"].nunique() == 1
        for (model_name, seed), metrics in overall_metrics.groupby(["model", "seed"], sort=False):
            history, settings = (
                table[(table["model"] == model_name) & (table["seed"] == seed)]
                for table in (results.curves, results.settings)
            )
            overrides = dict(zip(settings["setting"], settings["value"], strict=True))
            child = self._get_child_run(model_name, seed, producer, is_only_model=is_only_model, overrides=overrides)
            child.training_seconds = metrics.loc[metrics["metric"] == "seconds", "value"].sum()
            points = [MetricPoint(f"{row.part}.{row.protocol}.{row.metric}", row.value) for row in metrics.itertuples()]
            self._log_points(child.run_id, points + _list_history_points(history))

    @_guard_store_access
    def log_artifact(self, path: Path, *, artifact_directory: str | None = None) -> None:
        with tempfile.TemporaryDirectory() as temporary_directory:
            logged_path = path if self.log_text else remove_passages(path, Path(temporary_directory))
            self.client.log_artifact(self.run_id, str(logged_path), artifact_directory)

    @_guard_store_access
    def log_model(self, model_directory: Path) -> str:
        """Log the default model with its test metrics, and return its URI."""
        model_id = mlflow_model.log_model(
            self.client, self.experiment_id, self.run_id, model_directory, log_text=self.log_text
        )
        # MLflow also adds these to the run. With their original timestamps, it drops them there as duplicates.
        metrics = [
            Metric(point.key, float(point.value), timestamp, point.step, model_id=model_id)
            for (run_id, point), timestamp in self.timestamps.items()
            if run_id == self.run_id and point.key.startswith(_TEST_PREFIX)
        ]
        self.client.log_batch(self.run_id, metrics)
        return f"runs:/{self.run_id}/{mlflow_model.MODEL_NAME}"

    @_guard_store_access
    def end_run(self, status: str) -> None:
        for child in self.child_runs.values():
            end_time = child.start_time + self._compute_duration(child)
            self.client.set_terminated(child.run_id, status, _to_milliseconds(end_time))
        self.client.set_terminated(self.run_id, status)

    def _compute_duration(self, child: ChildRun) -> float:
        """Return the total time of the model's nodes, since other models' nodes run between them.

        Child runs of one namespace, such as a model's seeds, divide the time in proportion to their training time.
        """
        seconds = sum(timing.seconds for timing in self.model_nodes.get_timings(child.namespace))
        weights = [other.training_seconds for other in self.child_runs.values() if other.namespace == child.namespace]
        return seconds * child.training_seconds / sum(weights) if all(weights) else seconds / len(weights)

    def _get_child_run(
        self,
        model_name: str,
        seed: int,
        producer: Node,
        *,
        is_only_model: bool,
        overrides: dict[str, str] | None = None,
    ) -> ChildRun:
        """Return the child run, and create it on first use. `overrides` replace the values of its parameters."""
        family = get_family(producer)
        key = (family, model_name, int(seed))
        if key not in self.child_runs:
            namespace = self.model_nodes.find_namespace(model_name, producer, is_only_model=is_only_model)
            start_times = [timing.start_time for timing in self.model_nodes.get_timings(namespace)]
            start_time = min(start_times, default=time.time())
            identity = {"model": model_name, "seed": str(seed)}
            run_id = self._create_run(
                f"{model_name}: {self.dataset_name}, seed {seed}",
                {"mlflow.parentRunId": self.run_id, "family": family, **identity},
                self.model_nodes.select_parameters(namespace, self.parameters) | identity | (overrides or {}),
                start_time=start_time,
            )
            self.child_runs[key] = ChildRun(run_id, namespace, start_time)
        return self.child_runs[key]

    def _create_run(
        self, run_name: str, tags: dict[str, str], parameters: dict[str, str], *, start_time: float | None = None
    ) -> str:
        start_milliseconds = _to_milliseconds(start_time or time.time())
        run_id: str = self.client.create_run(
            self.experiment_id, start_milliseconds, self.tags | tags, run_name
        ).info.run_id
        self.client.log_batch(run_id, params=[Param(key, value) for key, value in parameters.items()])
        if self.dataset_inputs:
            self.client.log_inputs(run_id, self.dataset_inputs)
        return run_id

    def _log_points(self, run_id: str, points: list[MetricPoint]) -> None:
        """Log the `points` that are new. A family's report node repeats the results of its evaluation nodes."""
        timestamp = _to_milliseconds(time.time())
        new_points = [point for point in points if (run_id, point) not in self.timestamps]
        if new_points:
            metrics = [Metric(point.key, float(point.value), timestamp, int(point.step)) for point in new_points]
            self.client.log_batch(run_id, metrics)
            self.timestamps |= {(run_id, point): timestamp for point in new_points}


def _list_history_points(history: pd.DataFrame) -> list[MetricPoint]:
    rows: list[dict[str, Any]] = history.to_dict("records")
    return [
        MetricPoint(key, row[column], row["epoch"])
        for row in rows
        for column, key in _HISTORY_KEYS.items()
        if pd.notna(row.get(column))
    ]


def _to_milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
