"""Few-shot episodes: entire relations that are held out of a background graph and known from a few examples."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from factpath.core.arrays import IntArray, subsample_rows
from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import find_redundant_relations
from factpath.graph.splits import Splits

MIN_FACT_COUNT = 12
FOLD_COUNT = 4
MAX_SUBGRAPH_FACTS = 300_000
MAX_SUBGRAPH_ENTITIES = 30_000


class BenchmarkRelations(NamedTuple):
    """A few-shot benchmark's relations. The first facts of each are its examples."""

    facts: pd.DataFrame  # head, relation, tail, part
    candidates: dict[str, list[str]]


class EpisodeOptions(Options):
    relations: PositiveInt
    facts: PositiveInt


@dataclass(frozen=True, eq=False)
class FewShotTask:
    """A relation that is absent from `graph`."""

    label: str
    pairs: IntArray  # [pairs, 2] head and tail, the examples first
    positive_pairs: IntArray  # [pairs, 2] every true pair, for filtered ranking
    candidates: IntArray  # sorted tails to rank
    graph: Graph


@dataclass(frozen=True, eq=False)
class Episodes:
    background: Graph
    train: list[FewShotTask]
    valid: list[FewShotTask]
    test: list[FewShotTask]


def build_benchmark_episodes(splits: Splits, benchmark: BenchmarkRelations) -> Episodes:
    full_graph = splits.graph
    background = full_graph.with_facts(
        full_graph.facts[~full_graph.relations.isin(benchmark.facts["relation"])[full_graph.facts[:, 1]]]
    )
    tasks_by_split: list[list[FewShotTask]] = [[], [], []]
    for (split, label), facts in benchmark.facts.groupby(["part", "relation"]):
        pairs = full_graph.encode_facts(facts)[:, ::2]
        candidates = np.union1d(full_graph.entities.get_indexer(benchmark.candidates[label]), pairs[:, 1])
        tasks_by_split[split].append(FewShotTask(label, pairs, pairs, candidates[candidates >= 0], background))
    return Episodes(background, *tasks_by_split)


def add_training_relations(episodes: Episodes, full_graph: Graph) -> Episodes:
    """Add a benchmark's training relations to the graph. Each training task's graph excludes its own fold."""

    def build_graph(tasks: list[FewShotTask]) -> Graph:
        is_included = full_graph.relations.isin([task.label for task in tasks])[full_graph.facts[:, 1]]
        return full_graph.with_facts(np.concatenate([episodes.background.facts, full_graph.facts[is_included]]))

    graph = build_graph(episodes.train)
    fold_graphs = [
        build_graph([task for index, task in enumerate(episodes.train) if index % FOLD_COUNT != fold])
        for fold in range(FOLD_COUNT)
    ]
    return Episodes(
        background=graph,
        train=[replace(task, graph=fold_graphs[index % FOLD_COUNT]) for index, task in enumerate(episodes.train)],
        valid=[replace(task, graph=graph) for task in episodes.valid],
        test=[replace(task, graph=graph) for task in episodes.test],
    )


def sample_episodes(splits: Splits, options: EpisodeOptions, seed: int) -> Episodes:
    """Hold out the requested relations, or else a fifth of all, for testing, and a fifth for validation."""
    full_graph = splits.graph
    rng = np.random.default_rng(seed)
    has_requested_relations = len(splits.requested_relations) > 0
    relations = np.arange(len(full_graph.relations)) if has_requested_relations else splits.target_relations[::2] // 2
    eligible_relations = rng.permutation(_filter_frequent_relations(full_graph, relations))
    holdout_count = int(np.clip(len(eligible_relations) // 5, 1, options.relations))
    if has_requested_relations:
        test_relations = np.intersect1d(splits.requested_relations, eligible_relations)
    else:
        test_relations = eligible_relations[:holdout_count]
    is_excluded = np.isin(eligible_relations, _add_redundant_relations(full_graph, test_relations))
    remaining_relations = eligible_relations[~is_excluded]
    validation_count = holdout_count if len(remaining_relations) > 2 else 0
    validation_relations = remaining_relations[:validation_count]
    background = _remove_relations(full_graph, np.concatenate([test_relations, validation_relations]))
    training_tasks = sample_training_tasks(background, remaining_relations, options, rng)
    if not (len(test_relations) and training_tasks):
        raise FactpathError(
            f"Few-shot models need a relation to test and another to train on, each with {MIN_FACT_COUNT} facts."
        )

    def sample_holdout_tasks(relations: IntArray) -> list[FewShotTask]:
        return [_sample_task(full_graph, relation, background, options, rng) for relation in np.sort(relations)]

    validation_tasks = sample_holdout_tasks(validation_relations)
    test_tasks = sample_holdout_tasks(test_relations)
    return Episodes(background, training_tasks, validation_tasks, test_tasks)


def extract_connected_subgraph(graph: Graph) -> Graph:
    """Return `graph`, or a breadth-first subgraph if it is large: few-shot training transfers to the full graph."""
    from scipy.sparse import csgraph, csr_array

    entity_count = len(graph.nodes)
    if len(graph.facts) <= MAX_SUBGRAPH_FACTS and entity_count <= MAX_SUBGRAPH_ENTITIES:
        return graph
    adjacency = graph.adjacency
    edge_offsets = adjacency.group_offsets[adjacency.entity_offsets]
    matrix = csr_array((np.ones(len(adjacency.tails)), adjacency.tails, edge_offsets), (entity_count, entity_count))
    start_entity = adjacency.get_degrees(np.arange(entity_count)).argmax()
    reached_entities = csgraph.breadth_first_order(matrix, start_entity, return_predecessors=False)
    entity_order = pd.unique(np.concatenate([reached_entities, np.arange(entity_count)]))
    new_entity_ids = np.argsort(entity_order)
    heads, relations, tails = graph.facts.T
    facts = np.column_stack([new_entity_ids[heads], relations, new_entity_ids[tails]])
    max_entity_ids = facts[:, ::2].max(axis=1)
    fact_count = min(MAX_SUBGRAPH_FACTS, np.sum(max_entity_ids < MAX_SUBGRAPH_ENTITIES))
    facts = facts[np.argsort(max_entity_ids, kind="stable")[:fact_count]]
    return Graph(graph.nodes.iloc[entity_order[: facts[:, ::2].max() + 1]], graph.relations, facts)


def sample_training_tasks(
    graph: Graph, relations: IntArray, options: EpisodeOptions, rng: np.random.Generator
) -> list[FewShotTask]:
    """Sample tasks from the graph's own `relations`. Each task's graph excludes its fold of the relations."""
    sampled_relations = rng.permutation(_filter_frequent_relations(graph, relations))[: options.relations]
    if not len(sampled_relations):
        return []
    fold_count = len(sampled_relations) if len(sampled_relations) <= 4 * FOLD_COUNT else FOLD_COUNT
    folds = np.array_split(sampled_relations, fold_count)
    fold_graphs = [_remove_relations(graph, fold) for fold in folds]
    return [
        _sample_task(graph, relation, fold_graph, options, rng)
        for fold, fold_graph in zip(folds, fold_graphs, strict=True)
        for relation in fold
    ]


def _filter_frequent_relations(graph: Graph, relations: IntArray) -> IntArray:
    return relations[np.bincount(graph.facts[:, 1], minlength=len(graph.relations))[relations] >= MIN_FACT_COUNT]


def _add_redundant_relations(graph: Graph, relations: IntArray) -> IntArray:
    redundant_relations = find_redundant_relations(graph)
    return np.union1d(
        relations, redundant_relations.loc[np.isin(redundant_relations["relation"] // 2, relations), "twin"] // 2
    )


def _remove_relations(graph: Graph, relations: IntArray) -> Graph:
    """Remove `relations` with their duplicates and inverses, which would leak them."""
    return graph.with_facts(graph.facts[~np.isin(graph.facts[:, 1], _add_redundant_relations(graph, relations))])


def _sample_task(
    source_graph: Graph, relation: int, graph: Graph, options: EpisodeOptions, rng: np.random.Generator
) -> FewShotTask:
    positive_pairs = source_graph.facts[source_graph.facts[:, 1] == relation][:, ::2]
    pairs = rng.permutation(subsample_rows(positive_pairs, options.facts, rng))
    return FewShotTask(source_graph.relations[relation], pairs, positive_pairs, np.arange(len(graph.nodes)), graph)
