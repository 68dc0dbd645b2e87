"""How far an updated model's graph is from the one that it was trained on, and whether a full run is due."""

from typing import Any

import pandas as pd

from factpath.graph.graph import Graph
from factpath.model import Model

# A run validates and tests on a tenth of the facts each, at most, so its figures say little about a larger change.
MAX_CHANGED_FACT_FRACTION = 0.1
MAX_NEW_ENTITY_FRACTION = 0.05


def describe_update(model: Model, *, previous_graph: Graph, trained_facts: pd.DataFrame) -> dict[str, Any]:
    """Return `model.about` with the key `update` and a note for users, which replace those of an earlier update.

    `previous_graph` is the graph before this update, and `trained_facts` are the labels of the last full run's facts.
    """
    graph = model.graph
    kept_count = int(graph.contains_facts(previous_graph.facts).sum())
    kept_trained_count = int(graph.contains_facts(graph.encode_facts(trained_facts)).sum())
    added_count = len(graph.facts) - kept_trained_count
    removed_count = len(trained_facts) - kept_trained_count
    reasons = _list_retraining_reasons(graph, trained_facts, changed_count=added_count + removed_count)
    note = (
        f"Updated without training: {added_count:,} facts added and {removed_count:,} removed since the last full run, "
        "which gave the quality figures and the suspicions. "
    ) + (f"A full run is due: {'; '.join(reasons)}." if reasons else "No full run is due yet.")
    update = {
        "added_facts": len(graph.facts) - kept_count,
        "removed_facts": len(previous_graph.facts) - kept_count,
        "new_entities": len(graph.entities) - len(previous_graph.entities),
        "added_since_training": added_count,
        "removed_since_training": removed_count,
        "is_full_run_due": bool(reasons),
        "note": note,
    }
    earlier_note = model.about.get("update", {}).get("note")
    return model.about | {
        "update": update,
        "notes": [*(text for text in model.about["notes"] if text != earlier_note), note],
    }


def _list_retraining_reasons(graph: Graph, trained_facts: pd.DataFrame, *, changed_count: int) -> list[str]:
    reasons = []
    if (changed_fraction := changed_count / len(trained_facts)) > MAX_CHANGED_FACT_FRACTION:
        reasons.append(f"the changes are {changed_fraction:.0%} of the facts that it was trained on")
    entities = graph.entities[pd.unique(graph.facts[:, ::2].ravel())]
    is_new = ~(entities.isin(trained_facts["head"].unique()) | entities.isin(trained_facts["tail"].unique()))
    if is_new.mean() > MAX_NEW_ENTITY_FRACTION:
        reasons.append(f"{is_new.mean():.0%} of the entities are new and have no embedding")
    new_relations = graph.relations[pd.unique(graph.facts[:, 1])].difference(trained_facts["relation"].unique())
    if len(new_relations):
        reasons.append(f"new relations such as {new_relations[0]!r} cannot be predicted")
    return reasons
