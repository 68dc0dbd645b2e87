"""Entity types, as inputs of the path models and walkers."""

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray, select_top_k_per_group
from factpath.graph.graph import LIST_SEPARATOR, Graph

# A type with fewer members is selected only if the entity has no larger type.
MIN_TYPE_SIZE = 50


def list_declared_types(graph: Graph) -> pd.Series:
    """Return a row for each declared type of each entity, indexed by the entity's id."""
    type_names = (
        graph.nodes["type"].reset_index(drop=True).str.split(f"[{LIST_SEPARATOR};]", regex=True).explode().str.strip()
    )
    return type_names[type_names != ""]


def select_primary_types(graph: Graph, *, coverage: float = 1.0) -> IntArray:
    """Return the id of each entity's rarest type with at least `MIN_TYPE_SIZE` members, or -1 if it has no type.

    Only the fraction `coverage` of the entities keep their type.
    """
    type_names = list_declared_types(graph)
    type_ids, _ = pd.factorize(type_names, sort=True)
    type_sizes = np.bincount(type_ids)[type_ids]
    best_rows = select_top_k_per_group(
        type_names.index.to_numpy(),
        np.where(type_sizes >= MIN_TYPE_SIZE, MIN_TYPE_SIZE + 1 / type_sizes, type_sizes),
        1,
    )
    types = np.full(len(graph.nodes), -1)
    types[type_names.index[best_rows]] = type_ids[best_rows]
    return np.where(pd.util.hash_array(graph.entities.to_numpy(object)) / 2.0**64 <= coverage, types, -1)


def compute_type_labels(graph: Graph) -> pd.Index:
    """Return each entity's declared type, or else a label for its most frequent directed relation."""
    adjacency = graph.adjacency
    largest_groups = select_top_k_per_group(adjacency.group_heads, adjacency.group_sizes, 1)
    dominant_relations = np.full(len(graph.nodes), -1)
    dominant_relations[adjacency.group_heads[largest_groups]] = adjacency.group_relations[largest_groups]
    declared_types = graph.nodes["type"]
    return pd.Index(
        ("type " + declared_types).where(
            declared_types != "", "role " + pd.Series(dominant_relations, declared_types.index).astype(str)
        )
    )


def encode_types(graph: Graph, vocabulary: pd.Index) -> IntArray:
    """Return each entity's one-based index in a `vocabulary` of `compute_type_labels`, or 0 if it is absent."""
    return vocabulary.get_indexer(compute_type_labels(graph)) + 1


def infer_type_ids(graph: Graph) -> IntArray:
    """Return a zero-based id for each entity's primary type, or else for its most frequent directed relation."""
    types = select_primary_types(graph)
    dominant_relations, _ = pd.factorize(compute_type_labels(graph), sort=True)
    return np.unique(np.where(types >= 0, -1 - types, dominant_relations), return_inverse=True)[1]
