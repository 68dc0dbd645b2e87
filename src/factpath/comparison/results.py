"""The tables that hold the results of a comparison."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.training.checkpoints import compute_digest

TASK_PROTOCOL = "task"
FULL_PROTOCOL = "full"
SIDE_PROTOCOLS = ("head", "tail")
FULL_RANKING_PROTOCOLS = (FULL_PROTOCOL, *SIDE_PROTOCOLS)
DETECTION_PROTOCOL = "detection"
LEARNING_CURVE_PROTOCOL = "detection_curve"
END_TO_END_PROTOCOL = "end_to_end"

ALL_RELATIONS = ""  # the `relation` of a metric over all relations
EVALUATION_SET = "evaluation_set"
RUN_COLUMNS = ["data", "model", "protocol", "seed", EVALUATION_SET]
_TABLE_COLUMNS = {
    "figures": ["part", "relation", "metric", "value"],
    "ranks": ["part", "head", "relation", "tail", "side", "rank"],
    "precisions": ["recall", "precision"],
    "curves": ["epoch", "loss", "seconds", "valid"],
    "settings": ["setting", "value"],
    "errors": ["gold", "seen", "picked", "count", "question"],
    "points": ["vectors", "seen", "x", "y"],
}


class NamedTable(NamedTuple):
    name: str  # a field of `ResultTables`
    rows: pd.DataFrame


class ResultTables(NamedTuple):
    """Long-format tables, each stored under its field's name. Each row starts with `RUN_COLUMNS`.

    `data` is the fingerprint of the splits. `evaluation_set` is a digest of the tasks, episodes or question draws. It
    is "" for full ranking, whose queries depend only on the splits. Metrics are comparable only within one protocol
    and one evaluation set.
    """

    figures: pd.DataFrame  # metric values
    ranks: pd.DataFrame
    precisions: pd.DataFrame  # precision-recall curves
    curves: pd.DataFrame  # training histories
    settings: pd.DataFrame  # the parameters that a hyperparameter trial or an ablation overrides
    errors: pd.DataFrame  # a relation detector's most frequent confusions
    points: pd.DataFrame  # relation vectors, projected on two principal components

    @classmethod
    def concatenate(cls, results: Sequence[Self]) -> Self:
        return cls(*(_stack_tables([getattr(result, name) for result in results], name) for name in cls._fields))

    @classmethod
    def merge_results(cls, results: list[Self]) -> Self:
        """Concatenate `results`. For each model, protocol and evaluation set, only the last of them is retained."""
        later_keys = pd.MultiIndex.from_tuples([], names=["model", "protocol", EVALUATION_SET])
        retained = []
        for result in reversed(results):
            tables = (table[~pd.MultiIndex.from_frame(table[later_keys.names]).isin(later_keys)] for table in result)
            retained.append(cls(*tables))
            later_keys = later_keys.union(pd.MultiIndex.from_frame(result.figures[later_keys.names]).unique())
        return cls.concatenate(retained[::-1])

    def add_overrides(self, group: str, overrides: Mapping[str, Any]) -> Self:
        """Record the values that the one run in these tables has instead of those of the parameter `group`."""
        keys = [f"{group}.{key}" for key in overrides]
        rows = pd.DataFrame({"setting": keys, "value": list(map(str, overrides.values()))})
        return self._replace(settings=rows.assign(**self.figures[RUN_COLUMNS].iloc[0]))

    def filter_by_fingerprint(self, fingerprint: int) -> Self:
        return self.filter_rows(lambda table: table["data"] == fingerprint)

    def select_sets(self, evaluation_sets: Collection[str]) -> Self:
        return self.filter_rows(lambda table: table[EVALUATION_SET].isin(evaluation_sets))

    def filter_rows(self, predicate: Callable[[pd.DataFrame], pd.Series]) -> Self:
        return type(self)(*(table[predicate(table)] for table in self))

    def compute_means(self) -> pd.DataFrame:
        """Return each metric's mean over seeds, its standard `deviation` (NaN for one seed) and the `seeds` count."""
        groups = self.figures.groupby(["protocol", "model", "part", "relation", "metric"], sort=False)["value"]
        return groups.agg(value="mean", deviation="std", seeds="count").reset_index()


class ComparisonReport(NamedTuple):
    """One family's results, with the name of the graph or benchmark that they were measured on."""

    results: ResultTables
    input_name: str


def collect_result_tables(tables: Iterable[tuple[str, pd.DataFrame]]) -> ResultTables:
    """Build `ResultTables` from pairs of a field name and rows that have `RUN_COLUMNS`."""
    rows_by_name: dict[str, list[pd.DataFrame]] = {name: [] for name in ResultTables._fields}
    for name, rows in tables:
        rows_by_name[name].append(rows)
    return ResultTables(*(_stack_tables(rows, name) for name, rows in rows_by_name.items()))


def identify_set(query_inputs: Iterable[Any]) -> str:
    """Compute an `evaluation_set` from `query_inputs`, which are all the values that determine its queries."""
    return compute_digest(query_inputs)[:12]


def label_unrecorded_sets(results: ResultTables) -> ResultTables:
    """Fill in `evaluation_set` for stored tables without that column.

    Their exact queries are unknown, so they match no recorded set. They match each other if they have the same
    relations and question draws.
    """
    if results.figures[EVALUATION_SET].notna().all():
        return results
    labels = {}
    for (model, protocol), metrics in results.figures.groupby(["model", "protocol"]):
        draws = sorted(set(metrics["seed"])) if protocol == DETECTION_PROTOCOL else []
        label = f"unrecorded-{identify_set([sorted(set(metrics['relation'])), draws])}"
        labels[model, protocol] = "" if protocol in FULL_RANKING_PROTOCOLS else label

    def add_labels(table: pd.DataFrame) -> pd.DataFrame:
        keys = zip(table["model"], table["protocol"], strict=True)
        return table.assign(evaluation_set=pd.array([labels.get(key, "") for key in keys], "str"))

    return ResultTables(*map(add_labels, results))


def build_metric_rows(metrics: Mapping[str, Any], protocol: str, split: str, relation: str) -> pd.DataFrame:
    columns = {"metric": list(metrics), "value": np.array(list(metrics.values()), float)}
    return pd.DataFrame({"protocol": protocol, "part": split, "relation": relation, **columns})


def _stack_tables(tables: list[pd.DataFrame], name: str) -> pd.DataFrame:
    nonempty_tables = [table for table in tables if len(table)]
    stacked = pd.concat(nonempty_tables, ignore_index=True) if nonempty_tables else pd.DataFrame()
    return stacked.reindex(columns=RUN_COLUMNS + _TABLE_COLUMNS[name])
