"""Comparison of a run's missing facts with those of the previous run.

A run directory stores two lists, each under the digest of its input. A run on the same input as the latest replaces
that list and keeps the earlier one, so repeating or resuming a run does not change the comparison.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.io.graphs.verdicts import match_facts

EMPTY_HISTORY = pd.DataFrame(columns=[*FACT_COLUMNS, "probability", "digest", "latest"])


class RunChanges(NamedTuple):
    statuses: list[str]  # for each missing fact: new or kept
    previous_facts: pd.DataFrame  # the previous run's facts, with `outcome`: confirmed, rejected, kept or dropped
    is_same_input: bool


def update_history(history: pd.DataFrame, missing_facts: pd.DataFrame, input_digest: str) -> pd.DataFrame:
    """Return the new history. Each list has a sentinel row without a head, so that an empty list is stored too."""
    rows = pd.concat([pd.DataFrame({"probability": [np.nan]}), missing_facts[[*FACT_COLUMNS, "probability"]]])
    previous_facts = _select_previous_list(history, input_digest)
    return pd.concat(
        [
            previous_facts[previous_facts["digest"] != input_digest].assign(latest=False),
            rows.assign(digest=input_digest, latest=True),
        ]
    )


def compare_with_previous_run(
    history: pd.DataFrame, missing_facts: pd.DataFrame, graph: Graph, summary: dict[str, Any], verdicts: pd.DataFrame
) -> RunChanges | None:
    """Return the changes since the previous run, or None for the first run in a directory."""
    previous_facts = _select_previous_list(history, summary["digest"])
    if previous_facts.empty:
        return None
    is_same_input = bool((previous_facts["digest"] == summary["digest"]).all())
    previous_facts = previous_facts.dropna(subset="head")[[*FACT_COLUMNS, "probability"]]
    symmetric_relations = [row["relation"] for row in summary["by_relation"] if "symmetric" in row["notes"]]
    # A symmetric pair is listed once, and two runs may list it in opposite directions.
    is_symmetric = previous_facts["relation"].isin(symmetric_relations)
    reversed_facts = previous_facts.assign(
        head=previous_facts["tail"].where(is_symmetric, previous_facts["head"]),
        tail=previous_facts["head"].where(is_symmetric, previous_facts["tail"]),
    )
    rejected = verdicts[verdicts["verdict"] == "rejected"]
    outcome_masks = {
        "confirmed": graph.contains_facts(graph.encode_facts(previous_facts))
        | graph.contains_facts(graph.encode_facts(reversed_facts)),
        "rejected": match_facts(previous_facts, rejected) | match_facts(reversed_facts, rejected),
        "kept": match_facts(previous_facts, missing_facts) | match_facts(reversed_facts, missing_facts),
    }
    statuses = np.where(match_facts(missing_facts, pd.concat([previous_facts, reversed_facts])), "kept", "new").tolist()
    outcomes = np.select(list(outcome_masks.values()), list(outcome_masks), "dropped")
    return RunChanges(statuses, previous_facts.assign(outcome=outcomes), is_same_input)


def _select_previous_list(history: pd.DataFrame, digest: str) -> pd.DataFrame:
    """Return the latest list whose input digest differs from `digest`, or else the list with `digest`."""
    other_input_rows = history[history["digest"] != digest]
    if other_input_rows.empty:
        return history
    return other_input_rows[other_input_rows["latest"] == other_input_rows["latest"].max()]
