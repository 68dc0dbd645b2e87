"""Kedro hooks that validate a run, lock and stage its output directory, track it in MLflow and print its summary."""

import atexit
import logging
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.io import CatalogProtocol
from kedro.pipeline import Node, Pipeline

from factpath.comparison.results import ResultTables
from factpath.core import cluster
from factpath.core.errors import FactpathError, find_user_error
from factpath.datasets.absent import ABSENT
from factpath.datasets.update import check_update_directories
from factpath.pipelines.error_messages import install_excepthook, raise_if_disk_full, translate_full_disk_errors
from factpath.pipelines.execution import check_runner, check_slice_inputs
from factpath.pipelines.input_guard import check_run_inputs
from factpath.pipelines.model_nodes import NodeTiming
from factpath.pipelines.parameters import check_parameters, check_pipelines, check_sources
from factpath.pipelines.run_summary import RunSummary, format_tracking_lines
from factpath.pipelines.staging import StagingArea
from factpath.report.terminal import print_lines
from factpath.store.run_directory import lock_directory, recover_commit
from factpath.store.schema_backup import back_up_edited_schema
from factpath.training.checkpoints import compute_code_digest

log = logging.getLogger(__name__)

_DEFAULT_PIPELINE = "completion"
_MAX_ERROR_LENGTH = 2000
# A faster node prints no progress line, and its duration is logged to MLflow in a batch with later ones.
_MIN_REPORTED_SECONDS = 1


class RunHooks:
    exit_stack: ExitStack | None = None  # the resources of a run that has not ended

    @hook_impl
    def after_context_created(self, context: KedroContext) -> None:
        install_excepthook()
        self.project_directory = context.project_path
        self.parameters = check_parameters(context.config_loader["parameters"])

    @hook_impl
    def before_pipeline_run(self, run_params: dict[str, Any], pipeline: Pipeline, catalog: CatalogProtocol) -> None:
        from factpath.pipelines.tracking import TrackedRun  # MLflow is slow to import, and only runs need it

        self._end_interrupted_run()  # a notebook's process survives Ctrl-C
        pipeline_names = [
            name.replace("__default__", _DEFAULT_PIPELINE) for name in run_params["pipeline_names"] or ["__default__"]
        ]
        self._check_options(run_params, pipeline_names, pipeline, catalog)
        self.summary = RunSummary()
        self.output_directory = self.project_directory / self.parameters.out
        recover_commit(self.output_directory)
        if "update" in pipeline_names:
            check_update_directories(self.project_directory / str(self.parameters.graph), self.output_directory)
        check_run_inputs(
            pipeline, catalog, project_directory=self.project_directory, output_directory=self.output_directory
        )
        check_slice_inputs(run_params, pipeline, catalog)
        with translate_full_disk_errors(self.output_directory), ExitStack() as exit_stack:
            exit_stack.enter_context(cluster.connect_scheduler(self.parameters.scheduler, compute_code_digest))
            exit_stack.callback(lock_directory(self.output_directory).release)
            if "schema_text" in pipeline.all_outputs():
                back_up_edited_schema(self.output_directory, catalog.load("schema_file").text)
            self.staging_area = StagingArea(self.output_directory, self.project_directory, catalog, pipeline)
            self.staging_area.prepare_outputs()
            self.tracked_run = TrackedRun(self.parameters, pipeline_names, self.project_directory, nodes=pipeline.nodes)
            self.exit_stack = exit_stack.pop_all()
        atexit.register(self._end_interrupted_run)

    @hook_impl
    def before_node_run(self) -> None:
        """Start the timer. The state of one node suffices, because `check_runner` allows no concurrent nodes."""
        self.node_start_time = time.time()
        self.node_start_counter = time.perf_counter()

    @hook_impl
    def after_node_run(self, outputs: dict[str, Any]) -> None:
        """Hold the outputs until they are saved. A skipped node has none, so nothing is logged for it."""
        self.node_outputs = {name: output for name, output in outputs.items() if output is not ABSENT}
        self.unsaved_names = set(self.node_outputs)

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, node: Node) -> None:
        """Log a node once its last output is saved, because a streamed output is computed while it is saved."""
        self.staging_area.mark_saved(dataset_name)
        if dataset_name not in self.unsaved_names:
            return
        self.unsaved_names.remove(dataset_name)
        if self.unsaved_names:
            return
        seconds = time.perf_counter() - self.node_start_counter
        self.tracked_run.record_timing(node, NodeTiming(self.node_start_time, seconds))
        if seconds >= _MIN_REPORTED_SECONDS:
            log.info("%s took %.1f s", node.name, seconds)
            self.tracked_run.flush_timings()
        for name, output in self.node_outputs.items():
            self.summary.add_output(name, output)
            self._log_output(name, output, node)
            self._log_artifact(name)
        self.node_outputs = {}

    @hook_impl
    def after_pipeline_run(self) -> None:
        try:
            self.tracked_run.flush_timings()
            model_uri = self._log_model()
            self.staging_area.commit_outputs()
        except Exception as error:  # Kedro calls `on_pipeline_error` only for the errors of nodes
            self.on_pipeline_error(error)
            raise
        with translate_full_disk_errors(self.output_directory):
            self._end_run("FINISHED")
        has_report = Path("report.html") in self.staging_area.saved_paths
        lines = self.summary.format_lines(self.output_directory, has_report=has_report)
        run = self.tracked_run
        lines += format_tracking_lines(
            run.tracking_uri, experiment_id=run.experiment_id, run_id=run.run_id, model_uri=model_uri
        )
        print_lines(["", *lines])
        self.summary = RunSummary()  # releases the model

    @hook_impl
    def on_pipeline_error(self, error: Exception) -> None:
        # The user must see `error`, even if the store has no space left to record it.
        with suppress(Exception):
            self.staging_area.clear_outputs()
            self.tracked_run.set_tag("error", str(find_user_error(error) or error)[:_MAX_ERROR_LENGTH])
            self.tracked_run.flush_timings()
        with suppress(Exception):
            self._end_run("FAILED")
        raise_if_disk_full(error, self.output_directory)

    def _check_options(
        self, run_params: dict[str, Any], pipeline_names: list[str], pipeline: Pipeline, catalog: CatalogProtocol
    ) -> None:
        check_runner(run_params)
        check_pipelines(self.parameters, pipeline_names)
        check_sources(
            self.parameters,
            pipeline_names,
            run_params["runtime_params"] or {},
            lambda name: name in pipeline.inputs() and catalog.load(name) is ABSENT,
        )
        if "://" in self.parameters.out:
            raise FactpathError(f"out must be a local directory, not {self.parameters.out}.")

    def _log_output(self, dataset_name: str, output: Any, node: Node) -> None:
        if isinstance(output, ResultTables):
            if len(output.figures):
                self.tracked_run.log_results(output, node)
        elif isinstance(output, pd.DataFrame) and dataset_name.endswith(("_curve", ".history")):
            self.tracked_run.log_history(output, node)
        elif isinstance(output, dict) and (dataset_name == "metrics" or dataset_name.endswith("_metrics")):
            self.tracked_run.log_metrics(output, node)
        elif dataset_name == "graph_summary":
            self.tracked_run.log_input(output["digest"])

    def _log_artifact(self, dataset_name: str) -> None:
        """Log the dataset's file under the same relative path as it has in the output directory."""
        if path := self.staging_area.get_staged_path(dataset_name, "filepath", "path"):
            directory = path.parent.relative_to(self.staging_area.staging_directory)
            self.tracked_run.log_artifact(path, artifact_directory=directory.as_posix() if directory.parts else None)

    def _log_model(self) -> str | None:
        """Log the default model, if this run trained it, and return its URI."""
        if "model" not in self.summary.completion_outputs:
            return None
        model_directory = self.staging_area.get_staged_path("model", "folder")
        return self.tracked_run.log_model(model_directory) if model_directory else None

    def _end_interrupted_run(self) -> None:
        """End the run as KILLED. Kedro calls no hook on Ctrl-C."""
        self._end_run("KILLED")

    def _end_run(self, status: str) -> None:
        atexit.unregister(self._end_interrupted_run)
        exit_stack = self.exit_stack
        self.exit_stack = None
        if exit_stack:
            with exit_stack:
                self.tracked_run.end_run(status)
