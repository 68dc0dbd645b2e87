"""The list of probable duplicate entities, each with its probability and reason."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from factpath.core.arrays import FloatArray, IntArray
from factpath.core.options import Options
from factpath.duplicates.candidates import (
    EntityRecords,
    NameMatches,
    build_training_pairs,
    compute_pair_features,
    match_names,
)
from factpath.duplicates.classifier import estimate_probabilities
from factpath.duplicates.names import MatchType
from factpath.graph.graph import Graph

DEFAULT_MIN_PROBABILITY = 0.7
MAX_EXAMPLE_NEIGHBORS = 2
MIN_CONFLICT_SURPRISAL = -np.log(0.05)  # at most 5% of a single-valued relation's heads have several tails
_NAME_REASONS = {
    MatchType.IDENTICAL: "The names are the same, apart from any case, accents, spaces and punctuation.",
    MatchType.REORDERED: "The names have the same words in a different order.",
    MatchType.MISSPELLED: "The names differ by {edits}.",
    MatchType.ABBREVIATED: "“{short}” abbreviates “{long}”.",
    MatchType.ACRONYM: "“{short}” is an acronym of “{long}”.",
    MatchType.OMITTED_WORDS: "“{short}” is a shortened form of “{long}”.",
}


class DuplicateOptions(Options):
    min_probability: Annotated[float, Field(gt=0, le=1)]


def find_duplicates(graph: Graph, *, min_probability: float = DEFAULT_MIN_PROBABILITY, seed: int = 0) -> pd.DataFrame:
    """Return the pairs of entities that are duplicates with at least `min_probability`, most probable first.

    The columns are `entity`, `duplicate` (which has fewer facts), their names, `probability` and `reason`.
    """
    records = EntityRecords.from_graph(graph)
    matches = match_names(records)
    training_pairs = build_training_pairs(graph, records, seed=seed) if len(matches.pairs) else None
    if training_pairs is None:
        return _build_table(graph, matches.pairs[:0], np.zeros(0), [])
    features = compute_pair_features(matches, records, seed=seed)
    probabilities = estimate_probabilities(features, training_pairs, entity_count=len(graph.nodes), seed=seed)
    # A fact between two entities, or two values of a single-valued relation, states that they are distinct.
    is_distinct = (features["is_linked"] | (features["conflict"] >= MIN_CONFLICT_SURPRISAL)).to_numpy()
    probabilities = _normalize_expansions(matches, np.where(is_distinct, 0, probabilities))
    rows = np.flatnonzero((probabilities >= min_probability) & ~is_distinct)
    rows = rows[np.argsort(-probabilities[rows], kind="stable")]
    pairs = matches.pairs[rows]
    reasons = [
        f"{_describe_names(records, pair, row)} {_describe_facts(graph, pair)}"
        for pair, row in zip(pairs, features.iloc[rows].itertuples(), strict=True)
    ]
    return _build_table(graph, pairs, probabilities[rows], reasons)


def _normalize_expansions(matches: NameMatches, probabilities: FloatArray) -> FloatArray:
    """Make the expansions of one short name mutually exclusive: `J. Smith` is John Smith or Jane Smith, not both."""
    is_expansion = (matches.features["match_type"] >= MatchType.ABBREVIATED).to_numpy()
    short_entities = matches.pairs[:, 0]
    odds = probabilities / (1 - probabilities)
    total_odds = np.bincount(short_entities, odds * is_expansion)[short_entities]
    return np.where(is_expansion, odds / (1 + total_odds), probabilities)


def _build_table(graph: Graph, pairs: IntArray, probabilities: FloatArray, reasons: list[str]) -> pd.DataFrame:
    degrees = graph.adjacency.get_degrees(pairs)
    entities, duplicates = np.where((degrees[:, 0] > degrees[:, 1])[:, None], pairs, pairs[:, ::-1]).T
    return pd.DataFrame(
        {
            "entity": graph.entities[entities].array,
            "duplicate": graph.entities[duplicates].array,
            "entity_name": graph.names[entities].array,
            "duplicate_name": graph.names[duplicates].array,
            "probability": probabilities,
            "reason": pd.array(reasons, dtype="str"),
        }
    )


def _describe_names(records: EntityRecords, pair: IntArray, features: Any) -> str:
    return _NAME_REASONS[MatchType(int(features.match_type))].format(
        short=records.names[pair[0]].text,
        long=records.names[pair[1]].text,
        edits=_format_count(int(features.edit_distance), "typo"),
    )


def _describe_facts(graph: Graph, pair: IntArray) -> str:
    """Describe the most specific evidence: common neighbors, or else common relations."""
    adjacency = graph.adjacency
    group_ranges = [adjacency.entity_offsets[entity : entity + 2] for entity in pair]
    first_tails, second_tails = (adjacency.tails[slice(*adjacency.group_offsets[groups])] for groups in group_ranges)
    neighbors = np.intersect1d(first_tails, second_tails)
    if len(neighbors):
        examples = neighbors[np.argsort(adjacency.get_degrees(neighbors), kind="stable")[:MAX_EXAMPLE_NEIGHBORS]]
        separator = ", including" if len(neighbors) > len(examples) else ":"
        return (
            f"They share {_format_count(len(neighbors), 'neighbour')}{separator} {' and '.join(graph.names[examples])}."
        )
    first_relations, second_relations = (adjacency.group_relations[slice(*groups)] for groups in group_ranges)
    relations = np.intersect1d(first_relations, second_relations)
    if len(relations):
        label = graph.relations[relations[0] // 2]
        return f"They share no neighbour, but both have “{label}” facts, and no fact conflicts."
    return "They share no neighbour or relation, and no fact conflicts."


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
