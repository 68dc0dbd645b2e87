"""Training, validation and test facts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy import sparse

from factpath.core.arrays import BoolArray, HashArray, IntArray, hash_rows, pack_pairs
from factpath.core.options import Options
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import find_redundant_relations, is_literal_valued

TRAIN, VALID, TEST = range(3)
SPLIT_NAMES = ("train", "valid", "test")
REJECTED = "rejected"  # the false facts from users' verdicts, which are a biased sample
# A smaller held-out split gives no meaningful metric, so its facts are used for training.
MIN_HOLDOUT_FACTS = 10


class SplitOptions(Options):
    share: float = Field(ge=0, le=0.3)
    most: PositiveInt


@dataclass(frozen=True, eq=False)
class Splits:
    """A graph with each fact assigned to a split.

    Ids are ordered by the first split that uses them. So the training graph's ids come first, and no test file can
    change them.
    """

    graph: Graph
    split_ids: IntArray  # [facts] TRAIN, VALID or TEST
    requested_relations: IntArray  # the relations that the user requested; empty means all
    groups_redundant_facts: bool  # whether the validation facts came from `assign_splits`, with their duplicates
    false_facts: dict[str, IntArray] = field(default_factory=dict)  # for "valid", "test" and REJECTED

    @cached_property
    def fingerprint(self) -> int:
        """A hash of the labels, facts, splits and requested relations, small enough to be exact as a float."""
        heads, relations, tails = self.graph.facts.T
        entity_hashes = _hash_labels(self.graph.entities)
        relation_hashes = _hash_labels(self.graph.relations)
        row_hashes = hash_rows(
            entity_hashes[heads],
            relation_hashes[relations],
            entity_hashes[tails],
            self.split_ids,
            np.isin(relations, self.requested_relations),
        )
        return int(row_hashes.sum()) >> 16

    def get_facts(self, split: int) -> IntArray:
        return self.graph.facts[self.split_ids == split]

    @cached_property
    def evaluation_graph(self) -> Graph:
        """The input of a model during evaluation: all labels, and the training facts."""
        return self.graph.remove_facts(self.split_ids != TRAIN)

    @cached_property
    def training_graph(self) -> Graph:
        """The graph of the training facts, with none of the labels that only held-out facts use."""
        nodes = self.evaluation_graph.nodes
        facts = self.evaluation_graph.facts
        relations = self.graph.relations[: facts[:, 1].max() + 1]
        return replace(self.graph, nodes=nodes[: facts[:, [0, 2]].max() + 1], relations=relations, facts=facts)

    def get_holdout_facts(self, split: int) -> IntArray:
        """Return the facts of `split` that are evaluated: those of `requested_relations`, if there are any."""
        facts = self.get_facts(split)
        return facts[np.isin(facts[:, 1], self.requested_relations)] if len(self.requested_relations) else facts

    def filter_seen_facts(self, facts: IntArray) -> IntArray:
        """Return the `facts` whose labels all occur in training."""
        entity_count = len(self.training_graph.nodes)
        relation_count = len(self.training_graph.relations)
        return facts[(facts < [entity_count, relation_count, entity_count]).all(axis=1)]

    @cached_property
    def validation_facts(self) -> IntArray:
        """The validation facts of the requested relations whose labels all occur in training."""
        return self.filter_seen_facts(self.get_holdout_facts(VALID))

    @cached_property
    def target_relations(self) -> IntArray:
        """The directed relations whose missing facts are predicted."""
        relations = (
            self.requested_relations
            if len(self.requested_relations)
            else np.flatnonzero(~is_literal_valued(self.training_graph))
        )
        relations = relations[relations < len(self.training_graph.relations)]
        return np.sort(np.concatenate([2 * relations, 2 * relations + 1]))

    @cached_property
    def target_fact_count(self) -> int:
        """The number of training facts of `target_relations`, and at least 1."""
        return max(int(np.isin(2 * self.training_graph.facts[:, 1], self.target_relations).sum()), 1)

    def sample_holdout(self, options: SplitOptions, seed: int) -> BoolArray:
        """Return a mask of training facts that are distributed like the validation facts."""
        graph = self.training_graph
        split_ids = assign_splits(
            graph,
            self.requested_relations,
            [VALID],
            options,
            seed=seed,
            group_redundant_facts=self.groups_redundant_facts,
        )
        is_holdout = split_ids == VALID
        if not self.groups_redundant_facts:  # predefined splits often exclude pairs that another fact links
            is_linked = _count_linking_facts(graph, graph.facts[is_holdout]) > 1
            linked_count = int(np.count_nonzero(_count_linking_facts(graph, self.validation_facts)))
            linked_odds = linked_count / max(len(self.validation_facts) - linked_count, 1)
            keep_probability = linked_odds * np.sum(~is_linked) / max(int(is_linked.sum()), 1)
            is_sampled = np.random.default_rng(seed).random(len(is_linked)) < keep_probability
            is_holdout[is_holdout] = ~is_linked | is_sampled
        return is_holdout


class RenumberedGraph(NamedTuple):
    graph: Graph
    split_ids: IntArray  # [facts]


def assign_splits(
    graph: Graph,
    requested_relations: IntArray,
    holdout_splits: list[int],
    options: SplitOptions,
    *,
    seed: int,
    group_redundant_facts: bool = True,
) -> IntArray:
    """Assign each fact to training or to one of `holdout_splits`, by a hash of its labels.

    The split is therefore independent of the process and the row order, and a fact keeps its split when others are
    added. With `group_redundant_facts`, a fact shares its split with its mirror and its duplicates, but not with the
    other facts between the same two entities: the model would learn that linked entities never gain a fact. Otherwise
    facts are assigned independently, as in most predefined splits, and an entity may have no training fact.
    """
    heads, relations, tails = graph.facts.T
    group_hashes = _hash_relation_groups(graph) if group_redundant_facts else _hash_labels(graph.relations)
    is_eligible = (
        np.isin(group_hashes, group_hashes[requested_relations])
        if len(requested_relations)
        else ~is_literal_valued(graph)
    )
    endpoint_hashes = _hash_labels(graph.entities)[np.column_stack([heads, tails])]
    if group_redundant_facts:
        endpoint_hashes = np.sort(endpoint_hashes)
    keys = hash_rows(*endpoint_hashes.T, group_hashes[relations], np.full(len(heads), seed))
    holdout_fraction = min(options.share, options.most / max(int(is_eligible[relations].sum()), 1))
    draws = keys / 2.0**64
    split_ids = np.full(len(keys), TRAIN)
    for split in holdout_splits:  # from opposite ends of [0, 1), so that a smaller fraction gives a subset of each
        is_sampled = draws < holdout_fraction if split == TEST else draws > 1 - holdout_fraction
        split_ids[is_eligible[relations] & is_sampled] = split
    # An entity or relation with no training fact could not be learned, so its held-out facts return to training.
    training_facts = graph.facts[split_ids == TRAIN]
    is_learnable = np.isin(relations, training_facts[:, 1])
    if group_redundant_facts:
        is_learnable &= np.isin(graph.facts[:, [0, 2]], training_facts[:, [0, 2]]).all(axis=1)
    split_ids[np.isin(keys, keys[~is_learnable])] = TRAIN
    for split in holdout_splits:
        if np.sum(split_ids == split) < MIN_HOLDOUT_FACTS:
            split_ids[split_ids == split] = TRAIN
    return split_ids


def renumber_by_split(graph: Graph, split_ids: IntArray) -> RenumberedGraph:
    """Order the ids of `graph` by the first split that uses them, and sort its facts and `split_ids` by split."""
    entity_splits = np.full(len(graph.nodes), TEST)
    relation_splits = np.full(len(graph.relations), TEST)
    for split in (VALID, TRAIN):
        entity_splits[graph.facts[split_ids == split][:, [0, 2]]] = split
        relation_splits[graph.facts[split_ids == split][:, 1]] = split
    entity_order = np.argsort(entity_splits, kind="stable")
    relation_order = np.argsort(relation_splits, kind="stable")
    new_entity_ids = np.argsort(entity_order)
    new_relation_ids = np.argsort(relation_order)
    heads, relations, tails = graph.facts.T
    facts = np.column_stack([new_entity_ids[heads], new_relation_ids[relations], new_entity_ids[tails]])
    order = np.argsort(split_ids, kind="stable")
    sorted_graph = Graph(
        graph.nodes.iloc[entity_order], graph.relations[relation_order], facts[order], graph.attributes
    )
    return RenumberedGraph(sorted_graph, split_ids[order])


def _count_linking_facts(graph: Graph, facts: IntArray) -> IntArray:
    """Count the facts of `graph` between the endpoints of each of `facts`, in either direction."""
    graph_keys = np.sort(pack_pairs(*np.sort(graph.facts[:, ::2]).T))
    query_keys = pack_pairs(*np.sort(facts[:, ::2]).T)
    return np.searchsorted(graph_keys, query_keys, "right") - np.searchsorted(graph_keys, query_keys)


def _hash_relation_groups(graph: Graph) -> HashArray:
    """Return a hash that each relation shares with its duplicates and inverses: that of their smallest label."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and a stored model does not need it

    redundant_relations = find_redundant_relations(graph)
    relation_count = len(graph.relations)
    redundancy_matrix = sparse.coo_array(
        (np.ones(len(redundant_relations)), (redundant_relations["relation"] // 2, redundant_relations["twin"] // 2)),
        (relation_count, relation_count),
    )
    _, group_ids = connected_components(redundancy_matrix, directed=False)
    return _hash_labels(pd.Series(graph.relations).groupby(group_ids).transform("min"))


def _hash_labels(labels: pd.Index | pd.Series) -> HashArray:
    return pd.util.hash_array(labels.to_numpy(object), categorize=False)
