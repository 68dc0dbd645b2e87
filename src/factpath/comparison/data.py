"""The data that compared models share: ranking tasks, their metapaths, and few-shot episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch

from factpath.core import cluster
from factpath.graph.episodes import (
    BenchmarkRelations,
    EpisodeOptions,
    Episodes,
    build_benchmark_episodes,
    sample_episodes,
)
from factpath.graph.splits import Splits
from factpath.graph.tasks import BenchmarkTasks, Task, TaskOptions, build_benchmark_tasks, sample_tasks
from factpath.io.graphs.benchmarks import FC17_MAX_PATH_LENGTH
from factpath.training.checkpoints import Checkpoint, compute_digest
from factpath.training.loop import TrainingContext
from factpath.traversal.metapaths import MetapathOptions, PairMetapaths, encode_precomputed_paths, find_metapaths

# By task label.
TaskMetapaths = dict[str, PairMetapaths]


@dataclass(frozen=True, eq=False, kw_only=True)
class ExperimentData:
    """A split graph, with the options that determine its tasks, metapaths and episodes."""

    splits: Splits
    predefined_tasks: BenchmarkTasks | BenchmarkRelations | None
    source_digest: str
    task_options: TaskOptions
    metapath_options: MetapathOptions
    episode_options: EpisodeOptions
    seed: int

    @cached_property
    def cache_key(self) -> str:
        """A digest of all the data that a model can read."""
        graph = self.splits.graph
        graph_inputs = [self.splits.fingerprint, graph.facts, graph.nodes["type"].tolist(), self.source_digest]
        options = [self.task_options, self.metapath_options, self.episode_options]
        return compute_digest([*graph_inputs, *options, self.seed])


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelInputs:
    """The prepared data of one model. What the model does not read is empty."""

    data: ExperimentData
    tasks: Sequence[Task] = ()
    metapaths: TaskMetapaths = field(default_factory=dict)
    episodes: Episodes | None = None

    def get_episodes(self) -> Episodes:
        if self.episodes is None:
            raise ValueError("The model reads `episodes`, which is not among the datasets of its ModelSpec.")
        return self.episodes


def build_tasks(data: ExperimentData) -> list[Task]:
    """Build the benchmark's tasks, or sample tasks from the splits if there is no benchmark."""
    if isinstance(data.predefined_tasks, BenchmarkTasks):
        return build_benchmark_tasks(data.splits, data.predefined_tasks)
    return sample_tasks(data.splits, data.task_options, data.seed)


def build_episodes(data: ExperimentData) -> Episodes:
    """Build the benchmark's episodes, or sample episodes from the splits if there is no benchmark."""
    if isinstance(data.predefined_tasks, BenchmarkRelations):
        return build_benchmark_episodes(data.splits, data.predefined_tasks)
    return sample_episodes(data.splits, data.episode_options, data.seed)


def find_task_metapaths(data: ExperimentData, tasks: Sequence[Task], context: TrainingContext) -> TaskMetapaths:
    """Return the metapaths of each task's pairs: the benchmark's own, a checkpoint's, or those of a new search."""
    if isinstance(data.predefined_tasks, BenchmarkTasks) and data.predefined_tasks.paths:
        # Tasks are encoded in order, so that labels get the same ids in every run.
        label_ids: dict[str, int] = {}
        return {
            task.label: encode_precomputed_paths(
                data.predefined_tasks.paths(task.label),
                task.edges[:, ::2],
                label_ids,
                first_id=len(data.splits.graph.nodes),
                max_length=FC17_MAX_PATH_LENGTH,
                max_paths_per_pair=data.metapath_options.shapes,
            )
            for task in tasks
        }
    return _search_metapaths(data, tasks, context)


def get_task_checkpoint_name(prefix: str, task: Task) -> str:
    """Return a name under `prefix` that is a valid file name for any task label."""
    return f"{prefix}/{compute_digest([task.label])[:8]}"


def sort_largest_first(tasks: Sequence[Task]) -> list[Task]:
    """Order `tasks` so that no core is left with a large task at the end."""
    return sorted(tasks, key=lambda task: -len(task.is_positive))


def _search_metapaths(data: ExperimentData, tasks: Sequence[Task], context: TrainingContext) -> TaskMetapaths:
    def get_checkpoint(task: Task) -> Checkpoint:
        return context.get_checkpoint(get_task_checkpoint_name("metapaths", task), [data.cache_key])

    def search_task(task_index: int) -> PairMetapaths:
        task = pending_tasks[task_index]
        return find_metapaths(task.graph.adjacency, task.edges[:, 0], task.edges[:, 2], data.metapath_options)

    metapaths = {}
    for task in tasks:
        if stored_state := get_checkpoint(task).read_state():
            tensors, _ = stored_state
            metapaths[task.label] = PairMetapaths(**{name: tensor.numpy() for name, tensor in tensors.items()})
    pending_tasks = sort_largest_first([task for task in tasks if task.label not in metapaths])
    search_results = cluster.parallel_map(search_task, range(len(pending_tasks)), "Finding paths")
    for task, pair_metapaths in zip(pending_tasks, search_results, strict=True):
        metapaths[task.label] = pair_metapaths
        tensors = {name: torch.tensor(array) for name, array in pair_metapaths._asdict().items()}
        get_checkpoint(task).write_state(tensors, {})
    return metapaths
