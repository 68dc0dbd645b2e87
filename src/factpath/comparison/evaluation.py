"""Computing result tables from a model's predictions."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from factpath.comparison.data import ModelInputs
from factpath.comparison.model_run import ModelRun, Predictions, TrainedModel
from factpath.comparison.results import (
    ALL_RELATIONS,
    FULL_PROTOCOL,
    FULL_RANKING_PROTOCOLS,
    SIDE_PROTOCOLS,
    TASK_PROTOCOL,
    NamedTable,
    ResultTables,
    build_metric_rows,
    collect_result_tables,
    identify_set,
)
from factpath.core.arrays import BoolArray, FloatArray
from factpath.evaluation import task_ranking
from factpath.evaluation.metrics import compute_rank_metrics
from factpath.graph.adjacency import edges_to_facts
from factpath.graph.splits import SPLIT_NAMES, TEST, VALID
from factpath.graph.tasks import Task


def evaluate_predictions(
    run: ModelRun, trained: TrainedModel, predictions: Predictions, *, split_ids: Sequence[int] = (VALID, TEST)
) -> ResultTables:
    """Compute the metrics of one model and seed. Task ranking is evaluated only on the splits `split_ids`."""
    tables: list[NamedTable] = []
    if predictions.ranks is not None:
        tables += _evaluate_ranks(predictions.ranks)
    if predictions.scores is not None:
        for split_id in split_ids:
            tables += _evaluate_tasks(run.inputs.tasks, predictions.scores, predictions.has_path, split_id)
    measured_protocols = [protocol for name, rows in tables if name == "figures" for protocol in rows["protocol"]]
    protocols = list(dict.fromkeys(measured_protocols)) or [TASK_PROTOCOL]
    for protocol in protocols:
        duration = build_metric_rows({"seconds": trained.training_seconds}, protocol, "train", ALL_RELATIONS)
        tables.append(NamedTable("figures", duration))
    if trained.history is not None:
        tables.append(NamedTable("curves", trained.history.assign(protocol=protocols[0])))
    run_columns = {"data": run.inputs.data.splits.fingerprint, "model": run.model_name, "seed": run.context.seed}
    evaluation_sets = {protocol: _identify_protocol_set(protocol, run.inputs) for protocol in protocols}
    return collect_result_tables(
        (name, rows.assign(**run_columns, evaluation_set=rows["protocol"].map(evaluation_sets)))
        for name, rows in tables
    )


def format_primary_metrics(results: ResultTables) -> str:
    """Format one run's MAP or MRR for each protocol and split."""
    metrics = results.figures.query("relation == '' and metric == ['map', 'mrr'] and protocol != ['head', 'tail']")
    rows = metrics.drop_duplicates(["protocol", "part"]).itertuples()
    return ", ".join(f"{row.part}.{row.protocol}.{row.metric} {row.value:.3f}" for row in rows)


def _identify_protocol_set(protocol: str, inputs: ModelInputs) -> str:
    if protocol in FULL_RANKING_PROTOCOLS:
        return ""
    if protocol == TASK_PROTOCOL:
        return identify_set(array for task in inputs.tasks for array in (task.edges, task.is_positive, task.split_ids))
    episodes = inputs.get_episodes()
    return identify_set(value for task in [*episodes.valid, *episodes.test] for value in (task.label, task.pairs))


def _evaluate_ranks(ranks: pd.DataFrame) -> Iterator[NamedTable]:
    """Yield means over queries. In full ranking, each side is also evaluated as a separate protocol."""
    yield NamedTable("ranks", ranks)
    full_ranks = ranks[ranks["protocol"] == FULL_PROTOCOL]
    all_ranks = pd.concat([ranks, full_ranks.assign(protocol=full_ranks["side"])])
    for (protocol, split), rows in all_ranks.groupby(["protocol", "part"], sort=False):
        yield NamedTable("figures", build_metric_rows(_compute_query_metrics(rows), protocol, split, ALL_RELATIONS))
        if protocol in SIDE_PROTOCOLS:
            continue
        for relation, relation_rows in rows.groupby("relation"):
            metrics = {"mrr": _compute_query_metrics(relation_rows)["mrr"]}
            yield NamedTable("figures", build_metric_rows(metrics, protocol, split, relation))


def _compute_query_metrics(ranks: pd.DataFrame) -> dict[str, float]:
    return compute_rank_metrics(ranks["rank"].to_numpy().reshape(ranks["side"].nunique(), -1).T)  # [facts, sides]


def _evaluate_tasks(
    tasks: Sequence[Task], scores: Sequence[FloatArray], has_path: Sequence[BoolArray] | None, split_id: int
) -> Iterator[NamedTable]:
    """Yield the metrics of each task that has a positive pair in the split, and their means."""
    task_metrics = {}
    precisions = []
    for task_index, (task, task_scores) in enumerate(zip(tasks, scores, strict=True)):
        if not len(task.get_positive_rows(split_id)):
            continue
        task_has_path = has_path[task_index] if has_path else None
        task_metrics[task.label] = _compute_task_metrics(task, task_scores, task_has_path, split_id)
        if split_id == TEST:
            rows = task.get_rows(TEST)
            precisions.append(task_ranking.compute_interpolated_precision(task.is_positive[rows], task_scores[rows]))
            yield NamedTable("ranks", _build_test_ranks(task, task_scores))
    if task_metrics:
        mean_metrics = pd.DataFrame(task_metrics).mean(axis=1).to_dict()
        for relation, metrics in {ALL_RELATIONS: mean_metrics, **task_metrics}.items():
            yield NamedTable("figures", build_metric_rows(metrics, TASK_PROTOCOL, SPLIT_NAMES[split_id], relation))
    if precisions:
        curve = pd.DataFrame({"recall": task_ranking.RECALL_LEVELS, "precision": np.mean(precisions, axis=0)})
        yield NamedTable("precisions", curve.assign(protocol=TASK_PROTOCOL))


def _compute_task_metrics(
    task: Task, scores: FloatArray, has_path: BoolArray | None, split_id: int
) -> dict[str, float]:
    rows = task.get_rows(split_id)
    metrics = task_ranking.compute_task_metrics(task.query_ids[rows], task.is_positive[rows], scores[rows])
    if has_path is not None:
        connected_rows = rows[has_path[rows]]
        if task.is_positive[connected_rows].any():
            metrics["map_with_paths"] = task_ranking.compute_mean_average_precision(
                task.query_ids[connected_rows], task.is_positive[connected_rows], scores[connected_rows]
            )
    if split_id == TEST and len(task.get_positive_rows(VALID)):
        validation_rows = task.get_rows(VALID)
        threshold = task_ranking.find_best_threshold(task.is_positive[validation_rows], scores[validation_rows])
        metrics |= task_ranking.compute_classification_metrics(task.is_positive[rows], scores[rows] >= threshold)
    return metrics


def _build_test_ranks(task: Task, scores: FloatArray) -> pd.DataFrame:
    rows = task.get_rows(TEST)
    ranks = task_ranking.compute_task_ranks(task.query_ids[rows], task.is_positive[rows], scores[rows])
    facts = task.full_graph.decode_facts(edges_to_facts(task.edges[task.get_positive_rows(TEST)]))
    return facts.assign(protocol=TASK_PROTOCOL, part=SPLIT_NAMES[TEST], side="tail", rank=ranks)
