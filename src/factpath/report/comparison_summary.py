"""One family's results as a table and a chart, which Kedro-Viz previews."""

from typing import TYPE_CHECKING

import pandas as pd

from factpath.comparison.results import ALL_RELATIONS, SIDE_PROTOCOLS, ComparisonReport, ResultTables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A protocol's primary metric is the first of these that it has.
_PRIMARY_METRICS = ("map", "micro_all", "accuracy", "mrr")


def get_primary_metric(means: pd.DataFrame) -> str:
    """Return the metric by which the models of one protocol are ordered."""
    return next((metric for metric in _PRIMARY_METRICS if (means["metric"] == metric).any()), "mrr")


def build_metrics_table(results: ResultTables) -> pd.DataFrame:
    """Return a row for each split, protocol and model, with a column for each metric's mean. Test rows come first."""
    means = _select_overall_means(results).rename(columns={"part": "split"})
    table = means.pivot_table(index=["split", "protocol", "model"], columns="metric", values="value", sort=False)
    table = table.round(4).reset_index().rename_axis(columns=None)
    return table.sort_values(["split", "protocol"], kind="stable", ignore_index=True)


def plot_primary_metrics(report: ComparisonReport) -> Figure:
    """Plot each model's primary metric, with a panel for each protocol."""
    from factpath.report import charts  # matplotlib is slow to import

    panels = {}
    for protocol, means in _select_overall_means(report.results).groupby("protocol", sort=False):
        metric = get_primary_metric(means)
        rows = means[means["metric"] == metric]
        # Hyperparameter trials have only validation metrics.
        has_all_test_metrics = set(rows.loc[rows["part"] == "test", "model"]) == set(rows["model"])
        split = "test" if has_all_test_metrics else "valid"
        panels[f"{split}.{protocol}.{metric}"] = rows[rows["part"] == split].set_index("model")
    return charts.plot_bar_panels(panels, report.input_name)


def _select_overall_means(results: ResultTables) -> pd.DataFrame:
    means = results.compute_means()
    is_overall = (means["relation"] == ALL_RELATIONS) & ~means["protocol"].isin(SIDE_PROTOCOLS)
    return means[is_overall & (means["part"] != "train")]
