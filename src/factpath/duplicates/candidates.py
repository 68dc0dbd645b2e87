"""Candidate pairs and their features, in the user's graph and in copies of it with synthetic duplicates."""

import re
from collections import Counter
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import FloatArray, IntArray, subsample_rows
from factpath.duplicates.blocking import generate_candidate_pairs
from factpath.duplicates.classifier import TrainingPairs
from factpath.duplicates.names import (
    NameFeatures,
    ParsedName,
    compare_names,
    count_tokens,
    get_comparable_names,
    parse_name,
)
from factpath.duplicates.neighborhoods import compare_neighborhoods, estimate_multi_valued_rates
from factpath.duplicates.synthetic import NamePerturber, split_entities
from factpath.graph.adjacency import Adjacency
from factpath.graph.graph import LIST_SEPARATOR, Graph

SYNTHETIC_DUPLICATE_COUNT = 2000
MAX_SPLIT_FRACTION = 0.15  # of the entities in one copy, so that it still resembles the graph
MAX_COPY_COUNT = 20
MIN_POSITIVE_COUNT = 30


class EntityRecords(NamedTuple):
    """Each entity's name, types and facts. An entity that cannot be compared has a name without tokens."""

    names: list[ParsedName]
    types: list[tuple[str, ...]]  # rarest first
    adjacency: Adjacency
    multi_valued_rates: FloatArray  # [directed relations], always of the original graph

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        names = list(map(parse_name, get_comparable_names(graph)))
        return cls(names, _parse_types(graph), graph.adjacency, estimate_multi_valued_rates(graph.adjacency))


class NameMatches(NamedTuple):
    pairs: IntArray  # [n, 2], the entity with the shorter name first
    features: pd.DataFrame


def _parse_types(graph: Graph) -> list[tuple[str, ...]]:
    labels = graph.nodes["type"].tolist()
    type_names = {label: set(map(str.strip, re.split(f"[{LIST_SEPARATOR};]", label))) - {""} for label in set(labels)}
    counts = Counter(type_name for label in labels for type_name in type_names[label])
    sorted_types = {
        label: tuple(sorted(names, key=lambda name: (counts[name], name))) for label, names in type_names.items()
    }
    return [sorted_types[label] for label in labels]


def _are_types_compatible(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """A shared supertype is not enough: one entity must have the other's rarest type."""
    return not first or not second or first[0] in second or second[0] in first


def match_names(records: EntityRecords, *, min_entity_id: int = 0) -> NameMatches:
    """Return the pairs with matching names and compatible types, of which one id is at least `min_entity_id`."""
    names = records.names
    pairs = generate_candidate_pairs(names)
    pairs = pairs[(records.adjacency.get_degrees(pairs) > 0).all(axis=1)]
    if min_entity_id:
        # Synthetic entities are far more frequent than real duplicates, and would match each other.
        pairs = pairs[pairs.min(axis=1) < min_entity_id]
    is_requested = np.zeros(len(names), bool)
    is_requested[pairs[pairs.max(axis=1) >= min_entity_id]] = True
    token_counts = count_tokens(names)
    matched_pairs = []
    rows = []
    for short, long in pairs[is_requested[pairs].any(axis=1)].tolist():
        if _are_types_compatible(records.types[short], records.types[long]) and (
            row := compare_names(names[short], names[long], token_counts)
        ):
            matched_pairs.append((short, long))
            rows.append(row)
    pairs = np.array(matched_pairs, np.int64).reshape(-1, 2)
    candidate_counts = np.bincount(pairs.ravel(), minlength=len(names))[pairs]
    features = pd.DataFrame(
        np.array(rows, np.float32).reshape(-1, len(NameFeatures._fields)), columns=NameFeatures._fields
    ).assign(short_candidate_count=candidate_counts[:, 0], long_candidate_count=candidate_counts[:, 1])
    is_selected = pairs.max(axis=1) >= min_entity_id
    return NameMatches(pairs[is_selected], features[is_selected].reset_index(drop=True))


def compute_pair_features(matches: NameMatches, records: EntityRecords, *, seed: int) -> pd.DataFrame:
    """No feature may identify the copy of the graph that it was computed on: that would reveal the label."""
    fact_features = compare_neighborhoods(records.adjacency, matches.pairs, records.multi_valued_rates, seed=seed)
    return pd.concat([matches.features, fact_features], axis=1)


def build_training_pairs(graph: Graph, records: EntityRecords, *, seed: int) -> TrainingPairs | None:
    """Split entities in copies of `graph`. Return None if that yields fewer than `MIN_POSITIVE_COUNT` positives."""
    rng = np.random.default_rng(seed)
    entity_count = len(records.names)
    has_name = np.array([bool(name.tokens) for name in records.names])
    splittable = np.flatnonzero(has_name & (records.adjacency.get_degrees(np.arange(entity_count)) > 1))
    if not len(splittable):
        return None
    split_count = min(SYNTHETIC_DUPLICATE_COUNT, int(np.ceil(MAX_SPLIT_FRACTION * len(splittable))))
    perturber = NamePerturber(set("".join(name.characters for name in records.names)), seed=seed)
    copies = []
    for _ in range(min(MAX_COPY_COUNT, SYNTHETIC_DUPLICATE_COUNT // split_count)):
        sources = subsample_rows(splittable, split_count, rng)
        split_records = EntityRecords(
            records.names + [parse_name(perturber.perturb_name(records.names[source].text)) for source in sources],
            records.types + [records.types[source] for source in sources],
            Adjacency.from_facts(split_entities(graph.facts, sources, entity_count, rng), entity_count + split_count),
            records.multi_valued_rates,
        )
        matches = match_names(split_records, min_entity_id=entity_count)
        if len(matches.pairs):
            source_ids = np.concatenate([np.arange(entity_count), sources])
            copies.append(_label_pairs(matches, split_records, source_ids, rng, seed=seed))
    if sum(len(copy.positives) for copy in copies) < MIN_POSITIVE_COUNT:
        return None
    return TrainingPairs(*(pd.concat(tables) for tables in zip(*copies, strict=True)))


def _sample_siblings(adjacency: Adjacency, entities: IntArray, rng: np.random.Generator) -> IntArray:
    """Return for each of `entities` a random entity that has one of its edges too. That may be the entity itself."""
    first_edges = adjacency.group_offsets[adjacency.entity_offsets[entities]]
    groups = adjacency.inverse_groups[first_edges + rng.integers(adjacency.get_degrees(entities))]
    return adjacency.tails[rng.integers(adjacency.group_offsets[groups], adjacency.group_offsets[groups + 1])]


def _label_pairs(
    matches: NameMatches, records: EntityRecords, source_ids: IntArray, rng: np.random.Generator, *, seed: int
) -> TrainingPairs:
    """`source_ids` maps a synthetic entity to the one that it was split from, and any other entity to itself."""
    is_positive = source_ids[matches.pairs[:, 0]] == source_ids[matches.pairs[:, 1]]
    entities = matches.pairs[:, 0]
    siblings = _sample_siblings(records.adjacency, entities, rng)
    has_decoy = is_positive & (source_ids[siblings] != source_ids[entities])
    all_matches = NameMatches(
        np.concatenate([matches.pairs, np.column_stack([entities, siblings])[has_decoy]]),
        pd.concat([matches.features, matches.features[has_decoy]], ignore_index=True),
    )
    features = compute_pair_features(all_matches, records, seed=seed)
    match_features = features[: len(is_positive)]
    return TrainingPairs(match_features[is_positive], match_features[~is_positive], features[len(is_positive) :])
