"""Nodes of the `joint` pipeline. The outputs of a model that `params:model` does not select are `ABSENT`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from factpath.comparison.selection import resolve_seeds
from factpath.core.options import to_string_list
from factpath.datasets.absent import ABSENT, Absent
from factpath.graph.splits import Splits
from factpath.pipelines.skipping import skip_if_absent
from factpath.report import text_charts
from factpath.report.metrics import FINGERPRINT_KEY, aggregate_seed_metrics
from factpath.store.table_directory import TableDirectory
from factpath.text.extraction import training
from factpath.text.extraction.bags import BagDataset
from factpath.text.extraction.jointnre import JointOptions, JointTrainer
from factpath.training.checkpoints import compute_digest
from factpath.training.loop import TrainingContext

type TrainersBySeed = dict[int, JointTrainer]

_FINGERPRINT_HEX_DIGITS = 12  # 48 bits, which a float represents exactly


@skip_if_absent()
def build_bags(pairs: TableDirectory, splits: Splits, options: JointOptions, seed: int) -> BagDataset:
    return BagDataset.from_labeled_pairs(pairs.read_table("pairs"), splits.training_graph, options.longest, seed)


def select_models(requested_models: Any, seeds: Any, first_seed: int) -> dict[str, list[int]]:
    """Return the seeds of each model to train. If `requested_models` are all of other families, train JointNRE."""
    requested_names = to_string_list(requested_models) or training.MODEL_NAMES
    names = [name for name in training.MODEL_NAMES if name in requested_names] or [training.JOINT_MODEL_NAME]
    return dict.fromkeys(names, resolve_seeds(seeds, first_seed))


def make_training_function(model_name: str) -> Callable[..., Any]:
    """Return the node function that trains the model `model_name`."""

    @skip_if_absent(output_count=2)
    def train_model(
        bags: BagDataset, seeds_by_model: dict[str, list[int]], context: TrainingContext, options: JointOptions
    ) -> tuple[TrainersBySeed | Absent, pd.DataFrame | Absent]:
        """Train once for each seed. The returned history is that of the first seed."""
        if model_name not in seeds_by_model:
            return ABSENT, ABSENT
        seeds = seeds_by_model[model_name]
        runs = {
            seed: training.train_relation_extractor(model_name, bags, options, replace(context, seed=seed))
            for seed in seeds
        }
        return {seed: run.trainer for seed, run in runs.items()}, runs[seeds[0]].history

    return train_model


@skip_if_absent(output_count=2)
def evaluate_model(trainers: TrainersBySeed) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row of metrics for each seed, and the first seed's precision-recall curve."""
    rows = [{"seed": seed, **training.evaluate_relation_extractor(trainer)} for seed, trainer in trainers.items()]
    return pd.DataFrame(rows), training.compute_precision_recall(_get_first_trainer(trainers))


def report_results(
    bags: BagDataset | Absent, splits: Splits, **scores_by_model: pd.DataFrame | Absent
) -> tuple[dict[str, float] | Absent, pd.DataFrame | Absent]:
    """Return the means over seeds as flat metrics, and as a table with a row for each model."""
    if bags is ABSENT:
        return ABSENT, ABSENT
    metrics = {FINGERPRINT_KEY: float(splits.fingerprint), "bags.fingerprint": _compute_bag_fingerprint(bags)}
    rows = []
    for model_name, scores in _drop_absent(scores_by_model).items():
        model_metrics = aggregate_seed_metrics(model_name, scores.drop(columns="seed").to_dict("records"))
        metrics |= model_metrics
        columns = {key.removeprefix(f"{model_name}."): value for key, value in model_metrics.items()}
        rows.append({"model": model_name, "seeds": len(scores), **columns})
    return metrics, pd.DataFrame(rows)


def plot_precision_recall(**curves_by_model: pd.DataFrame | Absent) -> Figure | Absent:
    curves = _drop_absent(curves_by_model)
    return text_charts.plot_precision_recall(curves) if curves else ABSENT


def select_extractor(**trainers_by_model: TrainersBySeed | Absent) -> JointTrainer | Absent:
    """Return the first seed's JointNRE or, if only the baseline was trained, its first seed's model."""
    trained_models = _drop_absent(trainers_by_model)
    for model_name in training.MODEL_NAMES:
        if model_name in trained_models:
            return _get_first_trainer(trained_models[model_name])
    return ABSENT


@skip_if_absent()
def extract_facts(trainer: JointTrainer, splits: Splits, options: JointOptions) -> pd.DataFrame:
    return training.extract_missing_facts(trainer, splits.graph, options.extracted)


@skip_if_absent()
def export_vectors(trainer: JointTrainer) -> pd.DataFrame:
    return training.build_embedding_table(trainer)


def _get_first_trainer(trainers: TrainersBySeed) -> JointTrainer:
    return next(iter(trainers.values()))


def _drop_absent[Value](values_by_model: dict[str, Value | Absent]) -> dict[str, Value]:
    return {model_name: value for model_name, value in values_by_model.items() if not isinstance(value, Absent)}


def _compute_bag_fingerprint(bags: BagDataset) -> int:
    pair_hashes = pd.util.hash_pandas_object(bags.pairs).to_numpy()
    digest = compute_digest([pair_hashes, bags.is_positive, bags.sentence_offsets])
    return int(digest[:_FINGERPRINT_HEX_DIGITS], 16)
