"""Query2Box's queries through `Model.query`: Hits@3, time and calibration.

    python benchmarks/queries.py DIR QUERIES [--without-validation-facts] [--per-type N] [--calibration]

`DIR` is a run on FB15k-237, and `QUERIES` is `test.jsonl.gz` or `valid.jsonl.gz`. The held-out facts are removed from
the model, and so are the laws, which were inferred from all facts. A hard answer is ranked with all other answers
filtered out, and counts as a miss if it is not among the rows.

A predicted row counts as true only if the held-out facts make it so, but its probability also covers the facts that
FB15k-237 itself lacks. `--calibration` therefore repeats the queries with each fact's probability converted to that of
being a held-out fact, as in `completion/calibration.py`.
"""

import argparse
import gzip
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import factpath
from factpath.evaluation.metrics import compute_probability_metrics
from factpath.graph.graph import Graph
from factpath.model import Model
from factpath.query.engine import QueryEngine
from factpath.query.scoring import EdgeScorer, ScoredEdges
from factpath.query.terms import format_entity, format_iri

TOP = 1000
DEFAULT_TOP = 100  # the rows whose calibration is measured
MIN_LIKELY_PROBABILITY = 0.1
TIME_COLUMNS = ["query ms", "query CPU ms", "predict ms", "predict CPU ms"]

type Query = dict[str, Any]


class Protocol(NamedTuple):
    model: Model
    full_graph: Graph  # with the facts that make the hard answers true


class HeldOutScorer(EdgeScorer):
    """Gives the probability that an edge is one of the held-out facts, and not that it is true."""

    def __init__(self, protocol: Protocol) -> None:
        model = protocol.model
        super().__init__(model.predictor, model._uncalibrated_relations)
        self._missing_ratio = model.predictor.transductive_ranker.calibration.lacking
        self._held_out_ratio = len(protocol.full_graph.facts) / len(model.graph.facts) - 1

    def predict_edges(self, heads: np.ndarray, relation: int, top_k: int) -> ScoredEdges:
        edges, probabilities = super().predict_edges(heads, relation, top_k)
        return ScoredEdges(edges, self._convert_probabilities(probabilities))

    def score_edges(self, edges: np.ndarray) -> np.ndarray:
        return self._convert_probabilities(super().score_edges(edges))

    def _convert_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        # With p = m o / (1 + m o), this is h o / (1 + (h + m) o).
        return self._held_out_ratio * probabilities / (self._missing_ratio + self._held_out_ratio * probabilities)


def load_protocol(directory: Path, *, known_splits: list[str], true_splits: list[str]) -> Protocol:
    model = factpath.load(directory)
    model = Model(replace(model.predictor, schema=()), model.fewshot_ranker, model.about, model.question_components)
    facts = pd.read_parquet(directory / "splits.parquet")
    training_entities = pd.concat([facts[endpoint][facts["split"] == "train"] for endpoint in ("head", "tail")])
    is_kept = facts["head"].isin(training_entities) & facts["tail"].isin(training_entities)  # as in Query2Box
    full_graph = model.graph.with_facts(model.graph.encode_facts(facts[is_kept & facts["split"].isin(true_splits)]))
    return Protocol(model.remove_facts(facts[~(is_kept & facts["split"].isin(known_splits))]), full_graph)


def read_queries(path: Path, per_type: int | None) -> list[Query]:
    with gzip.open(path, "rt") as file:
        queries = pd.DataFrame(map(json.loads, file))
    return queries.groupby("type").head(per_type or len(queries)).to_dict("records")


def format_sparql(query: Query) -> str:
    def format_path(path: list[str]) -> str:
        return "/".join("^" * step.startswith("^") + format_iri(step.removeprefix("^")) for step in path)

    joined_variable = "?y" if query["then"] else "?x"
    branches = [
        f"{{ {format_entity(branch['anchor'])} {format_path(branch['path'])} {joined_variable} }}"
        for branch in query["branches"]
    ]
    last_step = f"?y {format_path(query['then'])} ?x" if query["then"] else ""
    return f"SELECT DISTINCT ?x {{ {(' UNION ' if query['join'] == 'or' else ' ').join(branches)} {last_step} }}"


def count_missing_facts(query: Query, protocol: Protocol) -> pd.Series:
    """Return, for each answer in the full graph, the fewest facts of a proof that the model's graph lacks."""
    graph = protocol.full_graph

    def follow_path(counts: pd.Series, path: list[str]) -> pd.Series:
        for step in path:
            heads = counts.index.to_numpy()
            relations = np.full(len(heads), 2 * graph.relations.get_loc(step.removeprefix("^")) + step.startswith("^"))
            rows, tails = graph.adjacency.get_answers(heads, relations)
            edges = np.column_stack([heads[rows], relations[rows], tails])
            is_missing = ~protocol.model.graph.adjacency.contains_edges(edges)
            counts = pd.Series(counts.to_numpy()[rows] + is_missing).groupby(tails).min()
        return counts

    branches = [
        follow_path(pd.Series(0, [graph.entities.get_loc(branch["anchor"])]), branch["path"])
        for branch in query["branches"]
    ]
    table = pd.concat(branches, axis=1)
    counts = follow_path(table.min(axis=1) if query["join"] == "or" else table.dropna().sum(axis=1), query["then"])
    return counts.set_axis(graph.entities[counts.index])


def compute_hits(query: Query, rows: pd.DataFrame, missing_counts: pd.Series) -> dict[str, float]:
    """Return the query's Hits@3 over all hard answers, and over those that need one or several missing facts."""
    wrong_probabilities = np.sort(rows["probability"][~rows["x"].isin(missing_counts.index)])
    probabilities = rows.set_index("x")["probability"].reindex(query["hard"])
    tied_ranks = [np.searchsorted(wrong_probabilities, probabilities, side) for side in ("left", "right")]
    is_hit = (1 + len(wrong_probabilities) - np.mean(tied_ranks, axis=0) <= 3) & probabilities.notna()
    is_several = missing_counts[query["hard"]].to_numpy() > 1
    return {"hits@3": is_hit.mean(), "one missing": is_hit[~is_several].mean(), "several": is_hit[is_several].mean()}


def label_predicted_rows(query: Query, rows: pd.DataFrame, missing_counts: pd.Series) -> pd.DataFrame:
    rows = rows[rows["origin"] == "predicted"][:DEFAULT_TOP]
    is_true = rows["x"].isin(missing_counts.index).to_numpy()
    return pd.DataFrame({"type": query["type"], "probability": rows["probability"].to_numpy(), "is_true": is_true})


def compute_calibration_error(rows: pd.DataFrame) -> float:
    return compute_probability_metrics(rows["probability"].to_numpy(), rows["is_true"].to_numpy())["calibration_error"]


def print_calibration(title: str, rows: pd.DataFrame) -> None:
    likely_rows = rows[rows["probability"] >= MIN_LIKELY_PROBABILITY]
    print(
        f"{title}: error {compute_calibration_error(rows):.4f} on {len(rows)} rows, "
        f"{compute_calibration_error(likely_rows):.4f} on the {len(likely_rows)} of at least {MIN_LIKELY_PROBABILITY}"
    )
    bins = pd.cut(rows["probability"], [0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
    print(
        rows.groupby(bins)
        .agg(rows=("is_true", "size"), stated=("probability", "mean"), observed=("is_true", "mean"))
        .round(3)
    )


def measure_call(function: Callable[[], pd.DataFrame]) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the result, and the wall and CPU milliseconds. The latter exclude the triple store's process."""
    start_times = np.array([time.perf_counter(), time.process_time()])
    result = function()
    return result, 1000 * (np.array([time.perf_counter(), time.process_time()]) - start_times)


def evaluate_queries(queries: list[Query], protocol: Protocol) -> None:
    model = protocol.model
    records = []
    labelled_rows = []
    model.query("ASK { ?s ?p ?o }", predicted=False)  # loads the store
    for query in [queries[0], *queries]:
        rows, query_times = measure_call(partial(model.query, format_sparql(query), top=TOP))
        anchor = query["branches"][0]["anchor"]
        step = query["branches"][0]["path"][0]
        endpoint = {"tail" if step.startswith("^") else "head": anchor}
        _, predict_times = measure_call(partial(model.predict, relation=step.removeprefix("^"), **endpoint))
        times = dict(zip(TIME_COLUMNS, [*query_times, *predict_times], strict=True))
        missing_counts = count_missing_facts(query, protocol)
        records.append({"type": query["type"], **compute_hits(query, rows, missing_counts), **times})
        labelled_rows.append(label_predicted_rows(query, rows, missing_counts))
    table = pd.DataFrame(records[1:])  # the first query only warms the caches
    by_type = table.groupby("type", sort=False)
    summary = by_type[["hits@3", "one missing", "several"]].mean()
    summary.loc["mean"] = summary.mean()
    print(
        summary.join(by_type["several"].count().rename("queries with several"))
        .join(by_type[TIME_COLUMNS[:2]].median())
        .round(3)
    )
    print("Medians:", table[TIME_COLUMNS].median().round(1).to_dict())
    print_calibration("As returned", pd.concat(labelled_rows[1:], ignore_index=True))


def evaluate_calibration(queries: list[Query], protocol: Protocol) -> None:
    engine = QueryEngine(protocol.model.graph, HeldOutScorer(protocol))
    labelled_rows = [
        label_predicted_rows(query, engine.query(format_sparql(query)), count_missing_facts(query, protocol))
        for query in queries
    ]
    print_calibration("As held-out facts", pd.concat(labelled_rows, ignore_index=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--without-validation-facts", action="store_true")
    parser.add_argument("--per-type", type=int, help="use only the first queries of each type")
    parser.add_argument("--calibration", action="store_true")
    arguments = parser.parse_args()
    pd.set_option("display.width", 120, "display.max_columns", None)
    true_splits = ["train", "valid"] if arguments.queries.name.startswith("valid") else ["train", "valid", "test"]
    known_splits = ["train"] if arguments.without_validation_facts else true_splits[:-1]
    protocol = load_protocol(arguments.directory, known_splits=known_splits, true_splits=true_splits)
    evaluate = evaluate_calibration if arguments.calibration else evaluate_queries
    evaluate(read_queries(arguments.queries, arguments.per_type), protocol)


if __name__ == "__main__":
    main()
