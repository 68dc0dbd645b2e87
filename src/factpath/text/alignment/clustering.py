"""Clustering of equivalent entities: first within each language, then across the two languages.

A table `clusters` has a row for each entity. Its `cluster_id` is the index of the entity that represents the cluster,
and its `probability` is that of the match that merged the entity into another, or 1 if there was none.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from factpath.core.arrays import IntArray
from factpath.io.streams import Batch
from factpath.store.table_directory import TableDirectory
from factpath.text.alignment.entity_index import ENTITY_KEY_COLUMNS, LANGUAGE_BY_SOURCE, EntityIndex
from factpath.text.alignment.matching import AlignmentOptions, align_entities
from factpath.text.readers.documents import BAIKE
from factpath.training.loop import TrainingContext


class AlignmentStep(NamedTuple):
    """The clusters of `left_sources` are merged into their matches among those of `right_sources`."""

    left_sources: Sequence[str]
    right_sources: Sequence[str]


STEPS_BY_LANGUAGE = {
    "en": [AlignmentStep(["en"], ["enwiki"])],
    "zh": [AlignmentStep(["zh"], ["zhwiki"]), AlignmentStep([BAIKE], ["zhwiki", "zh"])],
}
CROSS_LINGUAL_STEP = AlignmentStep(["zhwiki", "zh", BAIKE], ["enwiki", "en"])


def cluster_language(
    index: EntityIndex, language: str, options: AlignmentOptions, context: TrainingContext
) -> Iterator[Batch]:
    """Yield the table `clusters` of the entities in `language`, with its sources aligned to each other."""
    entity_indices = np.arange(len(index.entities))
    clusters = index.entities[ENTITY_KEY_COLUMNS].assign(
        entity_index=entity_indices, cluster_id=entity_indices, probability=1.0
    )
    for step in STEPS_BY_LANGUAGE[language]:
        clusters = _merge_clusters(index, clusters, step, options, context)
    clusters = clusters[clusters["source"].map(LANGUAGE_BY_SOURCE) == language]
    yield "clusters", pa.Table.from_pandas(clusters, preserve_index=False)


def align_languages(
    index: EntityIndex, sides: Sequence[TableDirectory], options: AlignmentOptions, context: TrainingContext
) -> Iterator[Batch]:
    """Yield the table `clusters` of all entities. `sides` are the outputs of `cluster_language` for both languages."""
    clusters = pd.concat([side.read_table("clusters") for side in sides]).sort_values("entity_index")
    clusters = _merge_clusters(index, clusters, CROSS_LINGUAL_STEP, options, context)
    yield "clusters", pa.Table.from_pandas(clusters, preserve_index=False)


def _merge_clusters(
    index: EntityIndex, clusters: pd.DataFrame, step: AlignmentStep, options: AlignmentOptions, context: TrainingContext
) -> pd.DataFrame:
    cluster_ids = clusters["cluster_id"].to_numpy()
    left_ids = np.unique(cluster_ids[clusters["source"].isin(step.left_sources)])
    right_ids = np.unique(cluster_ids[clusters["source"].isin(step.right_sources)])
    seed_pairs = _find_seed_pairs(cluster_ids[index.language_links], left_ids, right_ids)
    left = index.build_source(cluster_ids, left_ids, LANGUAGE_BY_SOURCE[step.left_sources[0]])
    right = index.build_source(cluster_ids, right_ids, LANGUAGE_BY_SOURCE[step.right_sources[0]])
    matches = align_entities(left, right, seed_pairs, options, hardware=context.hardware, seed=context.seed)

    accepted_pairs = matches.pairs[matches.is_accepted]
    left_rows, right_rows = np.concatenate([seed_pairs, accepted_pairs]).T
    new_ids = np.arange(len(clusters))
    new_ids[left_ids[left_rows]] = right_ids[right_rows]
    probabilities = clusters["probability"].to_numpy(copy=True)
    probabilities[left_ids[accepted_pairs[:, 0]]] = matches.probabilities[matches.is_accepted]
    return clusters.assign(cluster_id=new_ids[cluster_ids], probability=probabilities)


def _find_seed_pairs(linked_clusters: IntArray, left_ids: IntArray, right_ids: IntArray) -> IntArray:
    """Return the one-to-one links among `linked_clusters` [links, 2], as indices into `left_ids` and `right_ids`."""
    first_ids, second_ids = np.concatenate([linked_clusters, linked_clusters[:, ::-1]]).T
    pairs = pd.DataFrame(
        {"left": pd.Index(left_ids).get_indexer(first_ids), "right": pd.Index(right_ids).get_indexer(second_ids)}
    )
    pairs = pairs[(pairs >= 0).all(axis=1)].drop_duplicates()
    is_ambiguous = pairs["left"].duplicated(keep=False) | pairs["right"].duplicated(keep=False)
    return np.asarray(pairs[~is_ambiguous], int)
