"""Verdicts from a table, for reviews that happen outside the explorer."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.model import Model
from factpath.names.lookup import to_fact_table
from factpath.report.explanations import add_name_columns
from factpath.report.exports import resolve_run_directory
from factpath.store.verdicts import VERDICTS_FILENAME, EndpointNames, VerdictRecord, VerdictStore


def record_verdict_table(directory: str | os.PathLike[str], rows: Any) -> None:
    """Resolve the labels of `rows` against the run's model, and store each verdict with the fact's probability."""
    table = to_fact_table(rows, optional_columns=["verdict"])
    if table.empty:
        return
    if "verdict" not in table:
        raise FactpathError("The table has no column 'verdict'.")
    verdicts = table.pop("verdict").str.lower()
    if len(invalid_rows := np.flatnonzero(~verdicts.isin(["accepted", "rejected", ""]))):
        row = invalid_rows[0]
        raise FactpathError(f"Row {row}: the verdict must be accepted, rejected or empty, not {verdicts[row]!r}.")
    run_directory = resolve_run_directory(Path(directory))
    model = Model.load(run_directory)
    scores = add_name_columns(model.graph, model.score(table[verdicts != ""]))
    if len(unresolved := scores[scores["status"].str.startswith("unknown")]):
        fact = ", ".join(unresolved[FACT_COLUMNS].iloc[0])
        raise FactpathError(
            f"The fact ({fact}) has the status {unresolved['status'].iloc[0]}, so no verdict is stored."
        )
    records = [
        VerdictRecord(
            (row.head, row.relation, row.tail), verdict, row.probability, EndpointNames(row.head_name, row.tail_name)
        )
        for row, verdict in zip(scores.itertuples(), verdicts[verdicts != ""], strict=True)
    ]
    VerdictStore(run_directory / VERDICTS_FILENAME).record_verdicts(records)
