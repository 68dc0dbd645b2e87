"""report.html: a self-contained page with a run's predictions and their measured quality."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pandas as pd

from factpath.completion.evaluation import DEFAULT_MODEL_NAME
from factpath.completion.explanation.paths import MAX_DISPLAYED_PATHS
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.schema.laws import Schema
from factpath.io.graphs.verdicts import match_facts
from factpath.model import Model
from factpath.names.namesakes import NamesakeIndex
from factpath.report.explanations import (
    add_name_columns,
    add_qualifiers,
    build_json_records,
    build_reason_records,
    get_entity_names,
)
from factpath.report.history import RunChanges
from factpath.report.templates import SHARED_SCRIPTS, SHARED_STYLES, read_assets, render_template

# Explanations are slow to compute and enlarge the page, so its tables are truncated. The CSV files have every row.
MAX_ROWS = {"missing": 2000, "suspects": 200, "mirrors": 200, "conflicts": 200}
MAX_ENTAILED_ROWS = 50
MAX_DUPLICATE_ROWS = 200
MIN_TEST_FACTS = 10
_METRIC_COLUMNS = {"tail.count": "tested", "full.mrr": "mrr", "full.mrr_low": "mrr_low", "full.hits_at_10": "hits"}
_REASON_FIELDS = {
    "against": ("text",),
    "path": ("facts", "names", "weight"),
    "rule": ("text",),
    "passage": ("text", "document", "marks"),
}


class ReportMetrics(NamedTuple):
    summary: dict[str, Any]
    metrics: dict[str, float]
    by_relation: pd.DataFrame
    reliability: pd.DataFrame


class FactLists(NamedTuple):
    missing: pd.DataFrame
    suspects: pd.DataFrame
    mirrors: pd.DataFrame
    conflicts: pd.DataFrame


def render_run_page(
    model: Model,
    metrics: ReportMetrics,
    fact_lists: FactLists,
    changes: RunChanges | None,
    verdicts: pd.DataFrame,
    *,
    duplicates: pd.DataFrame | None = None,
    input_names: Sequence[str] = (),
    entailed_facts: pd.DataFrame | None = None,
) -> str:
    """Return the page's HTML. `input_names` are shown as they are, so they must contain no credentials."""
    accepted = verdicts[verdicts["verdict"] == "accepted"]
    fact_lists = fact_lists._replace(suspects=fact_lists.suspects[~match_facts(fact_lists.suspects, accepted)])
    if changes:
        fact_lists = fact_lists._replace(missing=fact_lists.missing.assign(mark=changes.statuses))
    relations = _build_relation_table(model, metrics, fact_lists.missing)
    data = {name: _build_fact_records(model, table[: MAX_ROWS[name]]) for name, table in fact_lists._asdict().items()}
    data["relations"] = build_json_records(relations.round(4))
    data["laws"] = _build_law_records(model.predictor.schema)
    entailed_facts = fact_lists.missing[:0] if entailed_facts is None else entailed_facts
    data["entailed"] = _build_fact_records(model, entailed_facts[:MAX_ENTAILED_ROWS])
    namesakes = NamesakeIndex(model.graph)
    for name in (*fact_lists._fields, "entailed"):
        add_qualifiers(data[name], namesakes)
    if changes:
        data["confirmed"] = build_json_records(
            add_name_columns(model.graph, changes.previous_facts[changes.previous_facts["outcome"] == "confirmed"])
        )
    if duplicates is not None:
        data["duplicates"] = build_json_records(duplicates[:MAX_DUPLICATE_ROWS].round(4))
    script = read_assets(*SHARED_SCRIPTS, "report.js")
    style = read_assets(*SHARED_STYLES, "report.css")
    return render_template(
        "report.html",
        **metrics._asdict(),
        bins=build_json_records(metrics.reliability.apply(pd.to_numeric, errors="coerce").dropna()),
        about=model.about,
        missing_fact_ratio=model.predictor.transductive_ranker.calibration.lacking,
        input_names=input_names,
        created_at=datetime.now(UTC),
        evaluated_relations=relations.loc[relations["tested"] > 0, "relation"].tolist(),
        lists=fact_lists._asdict() | {"entailed": entailed_facts, "duplicates": duplicates},
        changes=changes,
        weak_relations=relations[relations["trust"] == "no better than popularity"]["relation"].tolist(),
        data=data,
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src {_compute_csp_hash(script)}; style-src {_compute_csp_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )


def _build_fact_records(model: Model, facts: pd.DataFrame) -> list[dict[str, Any]]:
    table = add_name_columns(model.graph, facts.drop(columns="against", errors="ignore")).round(4)
    rows: list[dict[str, Any]] = [row | {"reasons": []} for row in build_json_records(table)]
    if rows:
        reasons = model.explain_many(facts[FACT_COLUMNS], top=MAX_DISPLAYED_PATHS, against="suspicion" in facts)
        reasons = reasons.round({"weight": 4})
        for reason in build_reason_records(model.graph, reasons):
            rows[reason.pop("row")]["reasons"].append(
                {key: reason[key] for key in ("kind", *_REASON_FIELDS[reason["kind"]])}
            )
    return rows


def _build_law_records(schema: Schema) -> list[dict[str, Any]]:
    return [
        law.model_dump(include={"relation", "source", "support", "exceptions"})
        | {"law": law.format_statement(), "status": "certain" if law.is_certain else "likely"}
        for law in schema
        if law.holds
    ]


def _build_relation_table(model: Model, metrics: ReportMetrics, missing: pd.DataFrame) -> pd.DataFrame:
    """Return a row per relation: its counts, the model's and the baseline's metrics, and an assessment."""
    table = pd.DataFrame(metrics.summary["by_relation"]).set_index("relation")
    for name, prefix in {DEFAULT_MODEL_NAME: "", "popularity": "popular_"}.items():
        model_metrics = metrics.by_relation[metrics.by_relation["model"] == name].set_index("relation")
        model_metrics = model_metrics.reindex(columns=list(_METRIC_COLUMNS)).astype(float)
        table = table.join(model_metrics.rename(columns=_METRIC_COLUMNS).add_prefix(prefix))
    head_names = get_entity_names(model.graph, table["example"].str[0])
    tail_names = get_entity_names(model.graph, table["example"].str[1])
    assessment = pd.Series("better than popularity", table.index).case_when(
        [
            (table.index.isin(model.about["relations_not_listed"]), "not searched"),
            (table["tested"].fillna(0) < MIN_TEST_FACTS, "too few facts to tell"),
            (table["mrr"] <= table["popular_mrr"], "no better than popularity"),
            (table["mrr_low"] <= table["popular_mrr"], "not clearly better than popularity"),
        ]
    )
    return table.assign(
        example=[f"{head} → {tail}" for head, tail in zip(head_names, tail_names, strict=True)],
        notes=table["notes"].str.join(", "),
        trust=assessment,
        rough=table.index.isin(model.about["relations_with_few_held_out_facts"]),
        listed=missing["relation"].value_counts().reindex(table.index, fill_value=0),
    ).reset_index()


def _compute_csp_hash(content: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
