"""The lines that a successful run prints last: its main results, and where to find the others."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from factpath.comparison.results import ResultTables
from factpath.core.redaction import redact_url
from factpath.report.terminal import format_comparison, format_counts, format_run_summary

_COMPLETION_OUTPUTS = ("missing_facts", "metrics", "model")
_LOCAL_UI_URL = "http://127.0.0.1:5000"  # the default of `mlflow ui`


@dataclass
class RunSummary:
    completion_outputs: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    comparison_results: list[ResultTables] = field(default_factory=list)

    def add_output(self, dataset_name: str, output: Any) -> None:
        if dataset_name in _COMPLETION_OUTPUTS:
            self.completion_outputs[dataset_name] = output
        elif isinstance(output, ResultTables):
            if len(output.figures):
                self.comparison_results.append(output)
        elif dataset_name.endswith("_metrics") and isinstance(output, dict):
            self.counts |= {key: value for key, value in output.items() if not key.endswith(".fingerprint")}

    def format_lines(self, output_directory: Path, *, has_report: bool) -> list[str]:
        lines = format_counts(self.counts)
        outputs = self.completion_outputs
        if len(outputs) == len(_COMPLETION_OUTPUTS):
            lines += format_run_summary(outputs["missing_facts"], outputs["metrics"], outputs["model"].about)
            lines += ["", f"Missing facts: {output_directory / 'missing_facts.csv'}"]
        if has_report:
            lines.append(f"Report:        {output_directory / 'report.html'}")
        if self.comparison_results:
            lines += ["", *format_comparison(ResultTables.merge_results(self.comparison_results).compute_means()), ""]
            lines.append(f"Results page:  {output_directory / 'results' / 'results.html'}")
        return [*lines, f"All results:   {output_directory}"]


def format_tracking_lines(tracking_uri: str, *, experiment_id: str, run_id: str, model_uri: str | None) -> list[str]:
    lines = [f"MLflow run:    {run_id}"]
    if model_uri:
        lines.append(f"MLflow model:  {model_uri}")
    # MLflow's front page opens in its GenAI view, which lists no training runs.
    runs_page = f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    if tracking_uri.startswith("sqlite:"):  # the URI of any other database may contain a password
        lines.append(f"See it with:   mlflow ui --backend-store-uri {shlex.quote(tracking_uri)}")
        lines.append(f"Then open:     {_LOCAL_UI_URL}/{runs_page}")
    elif tracking_uri.startswith(("http://", "https://")):
        lines.append(f"See it at:     {redact_url(tracking_uri).rstrip('/')}/{runs_page}")
    return lines
