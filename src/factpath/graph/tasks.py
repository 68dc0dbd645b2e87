"""Per-relation tasks: labeled entity pairs, and the graph that paths may traverse."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from factpath.core.arrays import BoolArray, FloatArray, IntArray, pack_pairs, subsample_rows
from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import find_redundant_relations
from factpath.graph.splits import TEST, TRAIN, VALID, Splits

# Given a relation's label, yields the paths of each of its pairs in order: alternating relations and entities.
PrecomputedPaths = Callable[[str], Iterator[list[list[str]]]]


class BenchmarkTasks(NamedTuple):
    """The labeled pairs of a benchmark. With precomputed `paths`, all pairs of a relation form one query."""

    pairs: pd.DataFrame  # head, relation, tail, truth, part
    paths: PrecomputedPaths | None = None


class TaskOptions(Options):
    relations: PositiveInt
    facts: PositiveInt
    negatives: PositiveInt


@dataclass(frozen=True, eq=False)
class Task:
    label: str
    edges: IntArray  # [pairs, 3] forward
    is_positive: BoolArray  # [pairs]
    split_ids: IntArray  # [pairs] TRAIN, VALID or TEST
    query_ids: IntArray  # [pairs] pairs with the same id are ranked against each other
    full_graph: Graph
    is_visible: BoolArray  # [facts of `full_graph`]

    @property
    def relation(self) -> int:
        return int(self.edges[0, 1])

    @cached_property
    def graph(self) -> Graph:
        """The graph that paths and walks traverse. It contains none of the task's positive pairs."""
        return self.full_graph.remove_facts(~self.is_visible)

    def get_rows(self, split: int) -> IntArray:
        return np.flatnonzero(self.split_ids == split)

    def get_positive_rows(self, split: int) -> IntArray:
        """Return the row indices of the positive pairs of `split`."""
        return np.flatnonzero((self.split_ids == split) & self.is_positive)


def split_scores_by_task(tasks: Sequence[Task], holdout_scores: FloatArray) -> list[FloatArray]:
    """Split the concatenated scores of all held-out pairs into one array per task, with 0 for training pairs."""
    split_ids = np.concatenate([task.split_ids for task in tasks])
    scores = np.zeros(len(split_ids))
    scores[split_ids != TRAIN] = holdout_scores
    return np.split(scores, np.cumsum([len(task.split_ids) for task in tasks])[:-1])


def build_benchmark_tasks(splits: Splits, benchmark: BenchmarkTasks) -> list[Task]:
    """Build a task for each requested relation. Its graph is the full graph without that relation."""
    tasks = []
    for label, pairs in benchmark.pairs.groupby("relation"):
        edges = to_forward_edges(splits.graph.encode_facts(pairs))
        if edges[0, 1] // 2 in splits.requested_relations:
            query_ids = edges[:, 0].copy() if benchmark.paths is None else np.zeros_like(edges[:, 0])
            is_visible = 2 * splits.graph.facts[:, 1] != edges[0, 1]
            is_positive = pairs["truth"].to_numpy(bool)
            split_ids = pairs["part"].to_numpy(np.int64)
            tasks.append(Task(label, edges, is_positive, split_ids, query_ids, splits.graph, is_visible))
    return tasks


def sample_tasks(splits: Splits, options: TaskOptions, seed: int) -> list[Task]:
    """Sample tasks for a graph without labeled pairs: for the requested relations, or else for the largest."""
    relation_sizes = np.bincount(splits.training_graph.facts[:, 1])
    relations = np.intersect1d(splits.target_relations[::2] // 2, splits.get_facts(TEST)[:, 1])
    if not len(relations):
        raise FactpathError("No model can be evaluated: the graph is too small to hold test facts out, or gives none.")
    if not len(splits.requested_relations):
        relations = np.sort(relations[np.argsort(-relation_sizes[relations], kind="stable")[: options.relations]])
    redundant_relations = find_redundant_relations(splits.training_graph)
    return [
        _sample_task(
            splits,
            relation,
            redundant_relations.loc[redundant_relations["relation"] == 2 * relation, "twin"].to_numpy(),
            options,
            seed,
        )
        for relation in relations.tolist()
    ]


def _sample_task(splits: Splits, relation: int, redundant_relations: IntArray, options: TaskOptions, seed: int) -> Task:
    """Remove up to half of the training facts of `relation`, and their duplicates, to serve as positive pairs.

    A training pair then resembles a held-out one, and paths can still use the relation's other facts.
    """
    graph = splits.graph
    rng = np.random.default_rng([seed, relation])
    has_relation = graph.facts[:, 1] == relation
    training_facts = graph.facts[has_relation & (splits.split_ids == TRAIN)]
    facts_by_split = []
    labels_by_split = []
    for split in (TRAIN, VALID, TEST):
        positives = graph.facts[has_relation & (splits.split_ids == split)]
        max_positives = math.ceil(len(positives) / 2) if split == TRAIN else len(positives)
        positives = subsample_rows(positives, min(options.facts, max_positives), rng)
        # Held-out queries rank tails, so only training pairs have their heads corrupted.
        negatives = corrupt_facts(
            np.repeat(positives, options.negatives, axis=0), training_facts, corrupt_heads=split == TRAIN, rng=rng
        )
        known_keys = _pack_endpoints(graph.facts[has_relation & (splits.split_ids <= split)])
        negatives = negatives[~np.isin(_pack_endpoints(negatives), known_keys)]
        facts_by_split.append(np.concatenate([positives, negatives]))
        labels_by_split.append(np.repeat([True, False], [len(positives), len(negatives)]))
    facts = np.concatenate(facts_by_split)
    is_positive = np.concatenate(labels_by_split)
    split_ids = np.repeat([TRAIN, VALID, TEST], [len(rows) for rows in facts_by_split])
    is_hidden = splits.split_ids != TRAIN
    training_keys = _pack_endpoints(facts[is_positive & (split_ids == TRAIN)])
    for directed_relation in [2 * relation, *redundant_relations.tolist()]:
        rows = np.flatnonzero(graph.facts[:, 1] == directed_relation // 2)
        oriented_facts = graph.facts[rows, ::-1] if directed_relation & 1 else graph.facts[rows]
        is_hidden[rows] |= np.isin(_pack_endpoints(oriented_facts), training_keys)
    edges = to_forward_edges(facts)
    return Task(graph.relations[relation], edges, is_positive, split_ids, facts[:, 0], graph, ~is_hidden)


def corrupt_facts(
    facts: IntArray, training_facts: IntArray, *, corrupt_heads: bool, rng: np.random.Generator
) -> IntArray:
    """Sample distinct Bernoulli negatives (Wang et al., 2014) for the `facts` of one relation.

    The head is replaced with probability tph / (tph + hpt), from the mean tails per head and heads per tail. The
    replacement occurs at that endpoint in `training_facts`: most other entities could be rejected by type alone.
    """
    heads = np.unique(training_facts[:, 0])
    tails = np.unique(training_facts[:, 2])
    is_head_corrupted = rng.random(len(facts)) < corrupt_heads * len(tails) / (len(heads) + len(tails))
    facts = facts.copy()
    facts[is_head_corrupted, 0] = rng.choice(heads, is_head_corrupted.sum())
    facts[~is_head_corrupted, 2] = rng.choice(tails, (~is_head_corrupted).sum())
    return np.unique(facts, axis=0)


def _pack_endpoints(facts: IntArray) -> IntArray:
    return pack_pairs(facts[:, 0], facts[:, 2])
