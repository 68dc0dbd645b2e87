"""The results page of a comparison, with its charts."""

from base64 import b64encode
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from factpath.comparison.paths import ABLATIONS
from factpath.comparison.results import (
    ALL_RELATIONS,
    EVALUATION_SET,
    LEARNING_CURVE_PROTOCOL,
    SIDE_PROTOCOLS,
    TASK_PROTOCOL,
    ComparisonReport,
    ResultTables,
)
from factpath.report.comparison_summary import get_primary_metric
from factpath.report.templates import render_template

# By protocol, model and metric.
PublishedMetrics = dict[str, dict[str, dict[str, float]]]

MAX_ERRORS_PER_MODEL = 4
_ABLATED_MODELS = [name for name in ABLATIONS if name != "pkicla"]
_HEADINGS = {
    "map": "MAP",
    "map_with_paths": "Joined MAP",
    "mrr": "MRR",
    "hits_at_1": "Hits@1",
    "hits_at_3": "Hits@3",
    "hits_at_5": "Hits@5",
    "hits_at_10": "Hits@10",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    **{
        f"{average}_{subset}": f"{average.title()}, {subset}"
        for subset in ("seen", "unseen", "all")
        for average in ("micro", "macro")
    },
    "seen_rate": "Seen rate",
    "accuracy": "Accuracy",
}


class Section(NamedTuple):
    name: str  # selects the template's heading and description
    table: pd.DataFrame
    shot_count: str = ""
    relations: tuple[str, ...] = ()  # the tasks, or the held-out relations


def render_results_files(
    report: ComparisonReport, published_metrics: PublishedMetrics, *, archive_links: dict[str, str]
) -> dict[str, str]:
    """Render results.html, which embeds its charts, and each chart's SVG file. `archive_links` maps URLs to texts."""
    results = report.results
    means = results.compute_means()
    trial_names = [name for name in results.settings["model"].unique() if "_trial_" in name]
    main_means = means[~means["model"].isin([*trial_names, *_ABLATED_MODELS])]
    sections = _build_protocol_sections(main_means, published_metrics)
    sections += _build_variant_sections(results, means, trial_names, published_metrics)
    if len(results.errors):
        sections.append(Section("errors", _build_error_table(results.errors)))
    task_means = main_means[(main_means["protocol"] == TASK_PROTOCOL) & (main_means["part"] == "test")]
    charts = _render_task_charts(task_means, results.precisions)
    charts |= _render_question_charts(means[means["protocol"] == LEARNING_CURVE_PROTOCOL], results.points)
    page = render_template(
        "results.html",
        input_name=report.input_name,
        date=date.today().isoformat(),
        sections=sections,
        charts={name: b64encode(chart.encode()).decode() for name, chart in charts.items()},
        has_test_metrics=(means["part"] == "test").any(),
        archive_links=archive_links,
    )
    return {"results.html": page} | {f"{name}.svg": chart for name, chart in charts.items()}


def _build_protocol_sections(means: pd.DataFrame, published_metrics: PublishedMetrics) -> list[Section]:
    sections = []
    tabulated_means = means[~means["protocol"].isin([*SIDE_PROTOCOLS, LEARNING_CURVE_PROTOCOL])]
    for protocol, rows in tabulated_means.groupby("protocol", sort=False):
        table = _build_model_table(rows, published_metrics.get(protocol, {}))
        relations = tuple(sorted(set(rows.loc[rows["part"] == "test", "relation"]) - {ALL_RELATIONS}))
        if protocol.endswith("_shot"):
            sections.append(Section("shots", table, protocol.removesuffix("_shot"), relations))
        else:
            sections.append(Section(protocol, table, relations=relations if protocol == TASK_PROTOCOL else ()))
    return sections


def _build_variant_sections(
    results: ResultTables, means: pd.DataFrame, trial_names: list[str], published_metrics: PublishedMetrics
) -> list[Section]:
    """Build the sections of PKICLA's ablations and hyperparameter trials."""
    sections = []
    task_means = means[means["protocol"] == TASK_PROTOCOL]
    if task_means["model"].isin(_ABLATED_MODELS).any():
        ablation_means = task_means[task_means["model"].isin(ABLATIONS)]
        table = _build_model_table(ablation_means, published_metrics.get(TASK_PROTOCOL, {}))
        sections.append(Section("ablations", table))
    if trial_names:
        overrides = results.settings.pivot(index="model", columns="setting", values="value").reindex(trial_names)
        table = _build_model_table(task_means[task_means["model"].isin(trial_names)], {})
        sections.append(Section("tuning", overrides.join(table)))
    return sections


def _build_error_table(errors: pd.DataFrame) -> pd.DataFrame:
    first_draw = errors[errors["seed"] == errors["seed"].min()]
    table = first_draw.groupby("model").head(MAX_ERRORS_PER_MODEL).set_index("model")
    return table.drop(columns=["data", "protocol", "seed", EVALUATION_SET]).rename(columns=str.title)


def _build_model_table(means: pd.DataFrame, published_metrics: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Return a row of formatted metrics for each model, in descending order of the primary test metric."""
    cells: dict[str, dict[str, Any]] = {model: {} for model in means["model"]}
    means = means[means["relation"] == ALL_RELATIONS]
    primary_metric = get_primary_metric(means)
    for row in means.itertuples():
        text = _format_metric(row.value) + (f" ± {_format_metric(row.deviation)}" if row.seeds > 1 else "")
        if row.part == "test" and row.metric in _HEADINGS:
            cells[row.model][_HEADINGS[row.metric]] = text
        elif row.part == "valid" and row.metric == primary_metric:
            cells[row.model][f"Validation {_HEADINGS[primary_metric]}"] = text
        elif row.metric == "seconds":
            cells[row.model] |= {"Training": f"{row.value:.0f} s", "Seeds": row.seeds}
    for model in cells.keys() & published_metrics.keys():
        for metric, value in published_metrics[model].items():
            cells[model][f"Paper's {_HEADINGS[metric]}"] = _format_metric(value)
    columns = [f"{prefix}{heading}" for prefix in ("", "Validation ", "Paper's ") for heading in _HEADINGS.values()]
    table = pd.DataFrame.from_dict(cells, orient="index").reindex(columns=[*columns, "Training", "Seeds"])
    primary_values = means[(means["part"] == "test") & (means["metric"] == primary_metric)].set_index("model")["value"]
    model_order = primary_values.reindex(table.index).sort_values(ascending=False, kind="stable").index
    return table.loc[model_order].dropna(axis=1, how="all").astype(object).fillna("")


def _format_metric(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def _render_task_charts(means: pd.DataFrame, precisions: pd.DataFrame) -> dict[str, str]:
    if means.empty:
        return {}
    from factpath.report import charts  # matplotlib is slow to import

    is_overall = means["relation"] == ALL_RELATIONS
    overall = means[is_overall].pivot(index="model", columns="metric", values="value")
    overall = overall.sort_values("map", ascending=False)
    task_maps = means[(means["metric"] == "map") & ~is_overall].pivot(index="relation", columns="model", values="value")
    curves = precisions.pivot_table(index="recall", columns="model", values="precision")
    svg_by_name = {
        "map_by_relation": charts.render_dot_plot(task_maps[overall.index], "MAP"),
        "precision_recall": charts.render_line_chart(curves[overall.index], "Recall", "Precision"),
    }
    if "f1" in overall:
        classification_metrics = overall[["precision", "recall", "f1"]].rename(columns=_HEADINGS)
        svg_by_name["precision_recall_f1"] = charts.render_dot_plot(classification_metrics, "")
    return svg_by_name


def _render_question_charts(learning_curve: pd.DataFrame, points: pd.DataFrame) -> dict[str, str]:
    if learning_curve.empty and points.empty:
        return {}
    from factpath.report import charts  # matplotlib is slow to import

    svg_by_name = {}
    if len(learning_curve):
        rows = learning_curve.assign(relation_count=learning_curve["relation"].astype(int))
        table = rows.pivot(index="relation_count", columns="model", values="value")
        svg_by_name["unseen_by_relations"] = charts.render_line_chart(
            table, "Training relations", "Macro accuracy on unseen relations"
        )
    if len(points):
        svg_by_name["relation_vectors"] = charts.render_scatter_plots(points[points["seed"] == points["seed"].min()])
    return svg_by_name
