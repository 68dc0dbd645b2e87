"""The node that joins a family's results into its report."""

from collections.abc import Iterable
from typing import Any

from kedro.pipeline import Node

from factpath.comparison.results import ComparisonReport, ResultTables
from factpath.datasets.absent import ABSENT, Absent
from factpath.io.graphs.files import GraphFiles
from factpath.report.comparison_summary import build_metrics_table, plot_primary_metrics
from factpath.report.metrics import compute_mean_metrics


def report_results(
    *, files: GraphFiles | Absent, benchmark: str | None, **model_results: ResultTables | Absent
) -> tuple[Any, Any, Any, Any]:
    """Return the report, a metrics table, the mean metrics and a chart. The last three are absent without results."""
    results = ResultTables.concatenate([result for result in model_results.values() if result is not ABSENT])
    input_name = benchmark or ("" if files is ABSENT else files.source.resolve().name)
    report = ComparisonReport(results, input_name)
    if results.figures.empty:
        return report, ABSENT, ABSENT, ABSENT
    table = build_metrics_table(results).assign(input=input_name)
    return report, table, compute_mean_metrics(results), plot_primary_metrics(report)


def create_report_node(family_name: str, model_names: Iterable[str]) -> Node:
    model_results = {name: f"{family_name}.{name}.model_results" for name in model_names}
    outputs = ["results_page", "summary_table", "summary_json", "summary_chart"]
    return Node(
        func=report_results,
        inputs={"files": "reviewed_graph", "benchmark": "params:benchmark", **model_results},
        outputs=[f"{family_name}.{output}" for output in outputs],
        name="report_results",
        namespace=family_name,
    )
