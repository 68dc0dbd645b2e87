"""Small experiments on which model families are trained without Kedro."""

import numpy as np
from graphs import DEFAULT_PARAMETERS, make_chain_graph, make_training_context

from factpath.comparison.data import ExperimentData, ModelInputs, build_tasks, find_task_metapaths
from factpath.graph.episodes import EpisodeOptions
from factpath.graph.splits import TEST, TRAIN, VALID, Splits
from factpath.graph.tasks import TaskOptions
from factpath.traversal.metapaths import MetapathOptions


def make_experiment_data(graph, split_ids, requested_relations=()):
    return ExperimentData(
        splits=Splits(graph, split_ids, np.array(requested_relations, int), False),
        predefined_tasks=None,
        source_digest="",
        task_options=TaskOptions(**DEFAULT_PARAMETERS["tasks"]),
        metapath_options=MetapathOptions(**DEFAULT_PARAMETERS["routes"]),
        episode_options=EpisodeOptions(**DEFAULT_PARAMETERS["episodes"]),
        seed=0,
    )


def make_chain_inputs():
    """Each head of relation 3 has one of 25 equally frequent tails, which only a three-step path identifies."""
    graph = make_chain_graph()
    heads = graph.facts[:, 0]
    is_target = graph.facts[:, 1] == 3
    split_ids = np.where(is_target, np.select([heads >= 250, heads >= 220], [TEST, VALID], TRAIN), TRAIN)
    data = make_experiment_data(graph, split_ids, [3])
    (task,) = build_tasks(data)
    task.is_visible[is_target] = False  # the relation's other facts would be a second path to the tail
    return ModelInputs(data=data, tasks=[task], metapaths=find_task_metapaths(data, [task], make_training_context()))
