"""Nodes that prepare the data of a comparison, search hyperparameters, and export vectors."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from factpath.comparison import completion, embeddings, paths, tuning, walkers
from factpath.comparison import data as experiment
from factpath.comparison.data import ExperimentData, ModelInputs, TaskMetapaths
from factpath.comparison.embedding_predictor import EmbeddingPredictor
from factpath.comparison.family import TrainedModels
from factpath.comparison.results import ResultTables
from factpath.comparison.selection import Selection, select_names
from factpath.datasets.absent import ABSENT, Absent
from factpath.datasets.comparison import VECTOR_FINGERPRINT_ATTRIBUTE
from factpath.embeddings.fitting import EmbeddingOptions
from factpath.embeddings.ggat import GgatOptions
from factpath.graph.adjacency import edges_to_facts
from factpath.graph.episodes import EpisodeOptions, Episodes
from factpath.graph.splits import SPLIT_NAMES, Splits
from factpath.graph.tasks import BenchmarkTasks, Task, TaskOptions
from factpath.io.graphs.files import GraphFiles
from factpath.paths.supervised import PathOptions
from factpath.pipelines.skipping import skip_if_absent
from factpath.training.hardware import HardwareOptions, choose_hardware
from factpath.training.loop import TrainingContext
from factpath.traversal.metapaths import MetapathOptions

TASK_FAMILIES = (embeddings.FAMILY, paths.FAMILY, paths.ABLATION_FAMILY, walkers.FAMILY)


def create_training_context(
    checkpoint_directory: Path, hardware_options: HardwareOptions, seed: int
) -> TrainingContext:
    return TrainingContext(seed, choose_hardware(hardware_options), checkpoint_directory)


def create_experiment_data(
    *,
    files: GraphFiles,
    splits: Splits,
    task_options: TaskOptions,
    metapath_options: MetapathOptions,
    episode_options: EpisodeOptions,
    seed: int,
) -> ExperimentData:
    return ExperimentData(
        splits=splits,
        predefined_tasks=files.benchmark,
        source_digest=files.digest,
        task_options=task_options,
        metapath_options=metapath_options,
        episode_options=episode_options,
        seed=seed,
    )


def build_tasks(data: ExperimentData, requested_models: Any) -> list[Task] | Absent:
    """Build the tasks that several families share, unless `requested_models` has no model of those families."""
    selections = (family.select_models(requested_models, None, data.seed) for family in TASK_FAMILIES)
    return experiment.build_tasks(data) if any(selection.trained_models for selection in selections) else ABSENT


@skip_if_absent()
def find_metapaths(data: ExperimentData, tasks: list[Task], context: TrainingContext) -> TaskMetapaths:
    return experiment.find_task_metapaths(data, tasks, context)


def build_episodes(data: ExperimentData, selection: Selection) -> Episodes | Absent:
    return experiment.build_episodes(data) if selection.trained_models else ABSENT


def select_default_model(data: ExperimentData) -> Selection:
    """Select the default model and the baselines for task ranking only if a benchmark provides labelled pairs."""
    requested_models: list[str] | None = None if isinstance(data.predefined_tasks, BenchmarkTasks) else []
    return completion.FAMILY.select_models(requested_models, None, data.seed)


def build_benchmark_tasks(data: ExperimentData, selection: Selection) -> list[Task] | Absent:
    return experiment.build_tasks(data) if selection.trained_models else ABSENT


@skip_if_absent()
def export_pairs(tasks: list[Task]) -> pd.DataFrame:
    tables = [
        task.full_graph.decode_facts(edges_to_facts(task.edges)).assign(
            truth=task.is_positive, split=np.array(SPLIT_NAMES)[task.split_ids]
        )
        for task in tasks
    ]
    return pd.concat(tables, ignore_index=True)


@skip_if_absent()
def export_episodes(episodes: Episodes) -> pd.DataFrame:
    """Return each relation's facts in episode order, in which the examples come first."""
    entities = episodes.background.entities
    tables = []
    for split in SPLIT_NAMES:
        for task in getattr(episodes, split):
            heads, tails = (entities[entity_ids] for entity_ids in task.pairs.T)
            tables.append(pd.DataFrame({"head": heads, "relation": task.label, "tail": tails, "split": split}))
    return pd.concat(tables, ignore_index=True)


def export_embeddings(
    *, data: ExperimentData, selection: Selection, **trained_models: TrainedModels
) -> tuple[dict[str, pd.DataFrame], dict[str, EmbeddingPredictor]]:
    """Return the first seed's vectors and predictor of each evaluated embedding model."""
    tables = {}
    predictors = {}
    for name in trained_models.keys() & set(selection.evaluated_models):
        for key, trained in trained_models[name].result().items():
            if key.seed == selection.seeds[0]:
                table = embeddings.build_vector_table(trained.state, data.splits.training_graph)
                table.attrs[VECTOR_FINGERPRINT_ATTRIBUTE] = int(data.splits.fingerprint)
                tables[key.model_name] = table
                dimensions = cast(EmbeddingOptions | GgatOptions, trained.options).dimensions
                predictors[key.model_name] = EmbeddingPredictor(trained.state, data.splits.graph, dimensions=dimensions)
    return tables, predictors


@skip_if_absent()
def search_hyperparameters(
    *,
    data: ExperimentData,
    tasks: list[Task],
    metapaths: TaskMetapaths,
    context: TrainingContext,
    requested_models: Any,
    options: PathOptions,
    tuning_options: tuning.TuningOptions,
) -> tuning.SearchResult | Absent:
    if not select_names([tuning.MODEL_NAME], requested_models):
        return ABSENT
    inputs = ModelInputs(data=data, tasks=tasks, metapaths=metapaths)
    return tuning.search_hyperparameters(inputs, context, options=options, tuning_options=tuning_options)


@skip_if_absent()
def evaluate_search(
    search: tuning.SearchResult, data: ExperimentData, tasks: list[Task], context: TrainingContext
) -> ResultTables:
    return tuning.evaluate_search(search, ModelInputs(data=data, tasks=tasks), context)
