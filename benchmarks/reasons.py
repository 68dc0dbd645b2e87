"""Measure the reasons of a run's missing facts: agreement between interfaces, path length, and the cost in `predict`.

    python benchmarks/reasons.py DIR

A fact's paths are read from `predict_many` for its head (as in the CSV) and for its tail, and from `explain_many`
(as in the report). The time is the process's CPU time for a warm `predict`, from both ends of the first 100 facts.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import factpath
from factpath.completion.explanation.reasons import NO_PATH_MESSAGE, OPENING_QUOTE, SEPARATOR
from factpath.graph.graph import FACT_COLUMNS
from factpath.model import Model
from factpath.report.spreadsheets import read_escaped_csv

TIMED_FACT_COUNT = 100


def predict_paths(model: Model, facts: pd.DataFrame, *, endpoint: str) -> list[list[str]]:
    """Return each fact's paths, from the query that asks for its `endpoint`."""
    reasons_by_row = {}
    for answer, group in facts.groupby(endpoint):
        queries = group.assign(**{endpoint: None})
        predictions = model.predict_many(queries, reasons=True, candidates=[answer])
        reasons_by_row.update(zip(group.index[predictions["query"]], predictions["reasons"], strict=True))
    return [
        [path for path in reasons_by_row[row].split(SEPARATOR) if not path.startswith((OPENING_QUOTE, NO_PATH_MESSAGE))]
        for row in facts.index
    ]


def measure_predict_milliseconds(model: Model, facts: pd.DataFrame) -> float:
    start = time.process_time()
    for head, relation, tail in facts.itertuples(index=False):
        model.predict(head=head, relation=relation)
        model.predict(tail=tail, relation=relation)
    return 1000 * (time.process_time() - start) / (2 * len(facts))


def main() -> None:
    run_directory = Path(sys.argv[1])
    model = factpath.load(run_directory)
    facts = read_escaped_csv(run_directory / "missing_facts.csv")[FACT_COLUMNS]
    explanations = model.explain_many(facts)
    texts = explanations[explanations["kind"] == "path"].groupby("row")["text"].agg(list)
    paths_by_interface = {
        "predict(head=)": predict_paths(model, facts, endpoint="tail"),
        "predict(tail=)": predict_paths(model, facts, endpoint="head"),
        "explain": [texts.get(row, []) for row in facts.index],
    }
    for name, paths_by_row in paths_by_interface.items():
        lengths = [[path.count("-[") for path in paths] for paths in paths_by_row if paths]
        first_length = np.mean([row_lengths[0] for row_lengths in lengths])
        print(f"{name}: {np.concatenate(lengths).mean():.2f} steps on average, the first path {first_length:.2f}")
    rows = list(zip(*paths_by_interface.values(), strict=True))
    equal_count = sum(forward == backward == explained for forward, backward, explained in rows)
    disjoint_count = sum(bool(forward) and set(forward).isdisjoint(explained) for forward, _, explained in rows)
    print(f"Of {len(rows)} facts, {equal_count} have the same paths in all three.")
    print(f"{disjoint_count} have no path in common between predict(head=) and explain.")
    milliseconds = min(measure_predict_milliseconds(model, facts[:TIMED_FACT_COUNT]) for _ in range(3))
    print(f"A warm predict with reasons takes {milliseconds:.2f} ms.")


if __name__ == "__main__":
    main()
