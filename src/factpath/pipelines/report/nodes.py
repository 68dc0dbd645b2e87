"""Nodes of the `report` pipeline."""

from typing import Any

import pandas as pd

from factpath.model import Model
from factpath.pipelines.provenance import list_input_names
from factpath.report import history
from factpath.report.run_page import FactLists, ReportMetrics, render_run_page


def write_report(
    *,
    model: Model,
    verdicts: pd.DataFrame,
    previous_history: pd.DataFrame,
    graph_summary: dict[str, Any],
    metrics: dict[str, float],
    metrics_by_relation: pd.DataFrame,
    reliability: pd.DataFrame,
    missing_facts: pd.DataFrame,
    suspect_facts: pd.DataFrame,
    mirrors: pd.DataFrame,
    conflicts: pd.DataFrame,
    entailed_facts: pd.DataFrame,
    duplicates: pd.DataFrame,
    benchmark: Any,
    graph: Any,
    dump: Any,
    encyclopedias: Any,
) -> str:
    """Return the HTML of report.html."""
    changes = history.compare_with_previous_run(previous_history, missing_facts, model.graph, graph_summary, verdicts)
    return render_run_page(
        model,
        ReportMetrics(graph_summary, metrics, metrics_by_relation, reliability),
        FactLists(missing_facts, suspect_facts, mirrors, conflicts),
        changes,
        verdicts,
        duplicates=duplicates,
        input_names=list_input_names(benchmark=benchmark, graph=graph, dump=dump, encyclopedias=encyclopedias),
        entailed_facts=entailed_facts,
    )


def update_history(
    previous_history: pd.DataFrame, missing_facts: pd.DataFrame, graph_summary: dict[str, Any]
) -> pd.DataFrame:
    return history.update_history(previous_history, missing_facts, graph_summary["digest"])
