"""The nodes that only the `update` pipeline has."""

import hashlib
import logging
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factpath.completion.error_detection import ErrorDetectionOptions, SuspectFacts
from factpath.completion.predictor import LinkPredictor
from factpath.core.arrays import IntArray
from factpath.core.errors import FactpathError
from factpath.datasets.update import COPIED_ENTRIES, FactChanges, PreviousRun
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.splits import TRAIN
from factpath.io.graphs.files import build_graph_files
from factpath.io.graphs.schema_file import SchemaFile, build_schema, check_schema_labels, format_schema
from factpath.io.graphs.summary import summarize_graph
from factpath.model import Model
from factpath.pipelines.completion.nodes import list_suspect_facts
from factpath.report.staleness import describe_update

log = logging.getLogger(__name__)


def cache_run(run: PreviousRun) -> PreviousRun:
    """Pass `run` on in memory, so that it is read once and every node sees the same version."""
    return run


def get_report_inputs(run: PreviousRun) -> dict[str, Any]:
    return {
        "verdicts": run.verdicts,
        "previous_history": run.history,
        "metrics": run.metrics,
        "metrics_by_relation": run.metrics_by_relation,
        "reliability": run.reliability,
    }


def list_copied_paths(run: PreviousRun) -> dict[str, Path]:
    return {name: run.directory / entry for name, entry in COPIED_ENTRIES.items()}


def get_trained_facts(run: PreviousRun) -> pd.DataFrame:
    return run.trained_facts


def update_model(run: PreviousRun, changes: FactChanges, schema_file: SchemaFile) -> tuple[Model, str]:
    """Remove, then add, then apply the verdicts, and check the laws again. Also return the text of schema.yml."""
    model = run.model
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught_warnings:
        if len(changes.removed_facts):
            model = model.remove_facts(changes.removed_facts)
        if len(changes.added_facts) or changes.node_paths:
            model = model.add_facts(changes.added_facts, changes.node_paths, encoding=changes.encoding)
    for warning in caught_warnings:
        log.warning("%s", warning.message)
    model = _apply_verdicts(model, run)
    if not len(model.graph.facts):
        raise FactpathError("The update would remove every fact of the graph.")
    schema_file = schema_file if schema_file.text else run.schema_file
    check_schema_labels(schema_file, model.graph)
    schema = build_schema(model.graph, schema_file)
    about = describe_update(model, previous_graph=run.model.graph, trained_facts=run.trained_facts)
    return _rebuild_model(model, replace(model.predictor, schema=schema), about), format_schema(schema, schema_file)


def hide_removed_facts(model: Model, run: PreviousRun) -> Model:
    """Return a model for the lists that rejects the facts removed since training, which its embeddings memorized."""
    trained_facts = model.graph.encode_facts(run.trained_facts)
    is_removed = (trained_facts >= 0).all(axis=1) & ~model.graph.contains_facts(trained_facts)
    return _rebuild_model(model, model.predictor.add_rejected_facts(trained_facts[is_removed]), model.about)


def update_suspects(
    model: Model, run: PreviousRun, options: ErrorDetectionOptions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep each fact's suspicion, which needs training. An added fact gets the prior, `options.wrong`."""
    facts = model.graph.facts[np.isin(2 * model.graph.facts[:, 1], model.target_relations)]
    suspicions = model.graph.decode_facts(facts).merge(run.suspicions, "left", FACT_COLUMNS)["suspicion"]
    return list_suspect_facts(model, SuspectFacts(facts, suspicions.fillna(options.wrong).to_numpy(float)), options)


def summarize_updated_graph(model: Model, run: PreviousRun) -> dict[str, Any]:
    """Summarize the graph without the entities and relations that have no fact left."""
    graph = model.graph
    rows = graph.decode_facts(graph.facts)
    digest = hashlib.sha256(np.sort(pd.util.hash_pandas_object(rows, index=False)).tobytes()).hexdigest()
    files = build_graph_files(run.directory, rows.assign(part=TRAIN), graph.nodes, digest)
    false_facts = {"rejected": graph.decode_facts(model.predictor.rejected_facts)}
    graph = replace(files.graph, attributes=graph.attributes)
    return summarize_graph(replace(files, graph=graph, false_facts=false_facts))


def _apply_verdicts(model: Model, run: PreviousRun) -> Model:
    """As in a full run, a verdict overrides the files, but cannot restore an entity that has no fact left."""
    facts = model.graph.encode_facts(run.verdicts)
    verdicts = run.verdicts[_has_known_labels(model.graph, facts)]
    if verdicts.empty:
        return model
    facts = model.graph.encode_facts(verdicts)
    is_present = model.graph.contains_facts(facts)
    is_changed = is_present != run.model.graph.contains_facts(run.model.graph.encode_facts(verdicts))
    is_overridden = is_changed & (is_present != (verdicts["verdict"] == "accepted").to_numpy())
    if is_overridden.any():
        log.warning(
            "Verdicts override %d changes, such as that of (%s). To make such a change, undo its verdict.",
            is_overridden.sum(),
            ", ".join(verdicts.loc[is_overridden, FACT_COLUMNS].iloc[0]),
        )
    return model.add_facts(verdicts[[*FACT_COLUMNS, "verdict"]])


def _has_known_labels(graph: Graph, facts: IntArray) -> np.ndarray:
    """Return whether the relation of each of `facts` is known, and both of its entities have a fact in `graph`."""
    has_facts: np.ndarray = (graph.adjacency.get_degrees(facts[:, ::2].clip(0)) > 0).all(axis=1)
    return has_facts & (facts >= 0).all(axis=1)


def _rebuild_model(model: Model, predictor: LinkPredictor, about: dict[str, Any]) -> Model:
    return Model(predictor, model.fewshot_ranker, about, model.question_components)
