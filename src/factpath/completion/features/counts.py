"""Features from graph statistics: degrees, existing edges, and the compatibility of an entity with a relation."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.completion.features.provider import (
    CandidateSet,
    FeatureProvider,
    QueryBatch,
)
from factpath.core import parallel
from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_segment_ids,
    concatenate_ranges,
    pack_pairs,
)
from factpath.graph.adjacency import Adjacency, invert_relation
from factpath.graph.graph import Graph

# An untyped entity is compatible with a relation if this fraction of the heads of one of its relations head both.
MIN_COMPATIBILITY = 0.02
# An entity with more relations is uninformative about their co-occurrence, and would make that matrix dense.
MAX_RELATIONS_PER_ENTITY = 300


class RelationCompatibility(NamedTuple):
    """Aggregates, over an entity's other relations, of the fraction of their heads that also head a relation."""

    maximum: FloatArray
    mean: FloatArray


class CountFeatures:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        adjacency = graph.adjacency
        incidence = (graph.relation_entity_counts > 0).astype(np.float32)  # [relations, entities]
        self.head_counts = np.diff(incidence.indptr)
        self.edge_counts = graph.relation_entity_counts.sum(axis=1)
        is_informative = np.diff(adjacency.entity_offsets) <= MAX_RELATIONS_PER_ENTITY
        informative_incidence = incidence @ sparse.diags_array(is_informative.astype(np.float32))
        # [relation, other relation]: the fraction of the other relation's heads that also head the relation
        self.relation_cooccurrence = sparse.csr_array(
            informative_incidence @ incidence.T @ sparse.diags_array(1 / (self.head_counts + 1))
        )
        self.type_ids, _ = pd.factorize(graph.nodes["type"].where(graph.nodes["type"] != ""))
        self.relation_type_keys, self.relation_type_counts = np.unique(
            pack_pairs(adjacency.group_relations, self.type_ids[adjacency.group_heads] + 1), return_counts=True
        )
        self.type_sizes = np.bincount(self.type_ids + 1)

    def compute_features(self, heads: IntArray, relations: IntArray, tails: IntArray) -> dict[str, FloatArray]:
        """Return the features of edges that are sorted by relation."""
        adjacency = self.graph.adjacency
        inverse_relations = invert_relation(relations)
        counts = {
            "head_degree": adjacency.get_degrees(heads),
            "tail_degree": adjacency.get_degrees(tails),
            "head_answers": adjacency.locate_answers(heads, relations)[1],
            "tail_answers": adjacency.locate_answers(tails, inverse_relations)[1],
            "relation_size": self.edge_counts[relations],
            "relation_fan_out": self.edge_counts[relations] / np.maximum(self.head_counts[relations], 1),
            "relation_fan_in": self.edge_counts[relations] / np.maximum(self.head_counts[inverse_relations], 1),
        }
        features = {name: np.log1p(values.astype(np.float32)) for name, values in counts.items()}
        features["links"] = np.minimum(_count_connecting_edges(adjacency, heads, tails), 3)
        features["same_entity"] = (heads == tails).astype(np.float32)
        for side, entities, side_relations in (("head", heads, relations), ("tail", tails, inverse_relations)):
            compatibility = self.compute_relation_compatibility(entities, side_relations)
            features[f"{side}_fit_best"] = compatibility.maximum
            features[f"{side}_fit_mean"] = compatibility.mean
            features[f"{side}_type_fit"] = self.compute_type_compatibility(entities, side_relations)
        return features

    def get_frequent_tails(self, relations: IntArray, top_k: int) -> tuple[IntArray, IntArray]:
        """Return the `top_k` most frequent tails of each relation, as indices into `relations` and entities."""
        inverse_relations = invert_relation(relations)
        starts = self.graph.relation_entity_counts.indptr[inverse_relations]
        sizes = np.minimum(self.head_counts[inverse_relations], top_k)
        return np.repeat(np.arange(len(relations)), sizes), self._heads_by_frequency[concatenate_ranges(starts, sizes)]

    @cached_property
    def _heads_by_frequency(self) -> IntArray:
        counts = self.graph.relation_entity_counts
        return counts.indices[np.lexsort((-counts.data, compute_segment_ids(counts.indptr)))].astype(np.int64)

    def compute_relation_compatibility(self, entities: IntArray, relations: IntArray) -> RelationCompatibility:
        matrix = self.relation_cooccurrence
        return RelationCompatibility(
            *_aggregate_cooccurrence(
                self.graph.adjacency, matrix.indptr, matrix.indices, matrix.data, entities, relations
            )
        )

    def compute_type_compatibility(self, entities: IntArray, relations: IntArray) -> FloatArray:
        """Return the fraction of the entities of the same type that head the relation."""
        type_indices = self.type_ids[entities] + 1
        keys = pack_pairs(relations, type_indices)
        indices = np.minimum(np.searchsorted(self.relation_type_keys, keys), len(self.relation_type_keys) - 1)
        head_counts = self.relation_type_counts[indices] * (self.relation_type_keys[indices] == keys)
        return head_counts / self.type_sizes[type_indices]

    def is_type_compatible(self, entities: IntArray, relations: IntArray) -> BoolArray:
        """Return whether each entity could head the relation: by its type if it has one, else by its relations."""
        is_compatible = self.graph.adjacency.locate_answers(entities, relations)[1] > 0
        is_compatible |= self.compute_relation_compatibility(entities, relations).maximum >= MIN_COMPATIBILITY
        has_type = self.type_ids[entities] >= 0
        return np.where(has_type, self.compute_type_compatibility(entities, relations) > 0, is_compatible)


@dataclass(eq=False)
class CountProvider(FeatureProvider):
    name = "counts"
    is_trained = False
    supports_inductive = True
    inductive_initial_weights: ClassVar = {"same_entity": -2.0}

    def __post_init__(self) -> None:
        self.count_features = CountFeatures(self.graph)

    def generate_candidates(self, queries: QueryBatch) -> IntArray:
        """Propose the most frequent tails for inductive queries, in place of half of ComplEx's candidates."""
        rows = np.flatnonzero(queries.is_inductive)
        if not len(rows):
            return rows
        top_k = queries.candidate_options.embedding // 2 + 1
        row_indices, tails = self.count_features.get_frequent_tails(queries.relations[rows], top_k)
        return queries.pack_unknown_candidates(self.graph, rows[row_indices], tails)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        return self.count_features.compute_features(*candidates.edge_columns)


@parallel.kernel
def _aggregate_cooccurrence(
    adjacency: Adjacency,
    indptr: IntArray,
    indices: IntArray,
    fractions: FloatArray,
    entities: IntArray,
    relations: IntArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the fields of `RelationCompatibility`, given the CSR arrays of the co-occurrence matrix."""
    maxima = np.zeros(len(entities), np.float32)
    means = np.zeros(len(entities), np.float32)
    dense_row = np.zeros(len(indptr), np.float32)
    current_relation = -1
    for row in range(len(entities)):
        if relations[row] != current_relation:
            current_relation = relations[row]
            dense_row[:] = 0
            for entry in range(indptr[current_relation], indptr[current_relation + 1]):
                dense_row[indices[entry]] = fractions[entry] * (indices[entry] != current_relation)
        first_group = adjacency.entity_offsets[entities[row]]
        last_group = min(adjacency.entity_offsets[entities[row] + 1], first_group + MAX_RELATIONS_PER_ENTITY)
        for group in range(first_group, last_group):
            fraction = dense_row[adjacency.group_relations[group]]
            maxima[row] = max(maxima[row], fraction)
            means[row] += fraction / (last_group - first_group)
    return maxima, means


@parallel.kernel
def _count_connecting_edges(adjacency: Adjacency, heads: IntArray, tails: IntArray) -> FloatArray:
    """Count the edges between each pair, by a binary search in each group of the endpoint with fewer groups."""
    counts = np.zeros(len(heads), np.float32)
    offsets = adjacency.entity_offsets
    for row in range(len(heads)):
        source = heads[row]
        target = tails[row]
        if offsets[source + 1] - offsets[source] > offsets[target + 1] - offsets[target]:
            source, target = target, source
        for group in range(offsets[source], offsets[source + 1]):
            low = adjacency.group_offsets[group]
            size = adjacency.group_offsets[group + 1] - low
            while size > 1:
                low += (size >> 1) * (adjacency.tails[low + (size >> 1)] <= target)
                size -= size >> 1
            counts[row] += adjacency.tails[low] == target
    return counts
