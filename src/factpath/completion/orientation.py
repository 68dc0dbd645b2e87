"""The direction in which the reranker sees each relation's facts, whichever end a query starts from."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, IntArray
from factpath.graph.adjacency import invert_edges, invert_relation
from factpath.graph.graph import Graph
from factpath.graph.relation_properties import MIN_REDUNDANT_OVERLAP, find_redundant_relations
from factpath.graph.schema.reasoner import RelationClasses

# Two relations share a probability if each has this fraction of the other's facts.
MIN_RESTATED_FRACTION = 0.9
MAX_CLASS_SIZE = 4  # each further relation of a class costs one more feature extraction


class Orientation(NamedTuple):
    """A fact is seen from the end with fewer answers, so "head" has the same role in every relation's features."""

    is_reversed: BoolArray  # [directed relations] whether an edge of the relation is seen as its inverse
    class_ids: IntArray  # [directed relations] the lowest relation that states the same facts

    @classmethod
    def from_graph(cls, graph: Graph, target_relations: IntArray) -> Self:
        """Orient the relations of the training `graph`. Only `target_relations`, which are directed, form classes."""
        relations = np.arange(graph.directed_relation_count)
        head_counts = np.bincount(graph.adjacency.group_relations, minlength=len(relations))
        surpluses = head_counts - head_counts[invert_relation(relations)]
        is_reversed = np.where(surpluses == 0, relations % 2 == 1, surpluses < 0)

        table = find_redundant_relations(graph)
        pairs = table[["relation", "twin"]].to_numpy()
        edge_counts = np.bincount(graph.adjacency.group_relations, graph.adjacency.group_sizes, len(relations))
        is_mirror = (pairs[:, 0] == invert_relation(pairs[:, 1])) & (table["share"].to_numpy() >= MIN_REDUNDANT_OVERLAP)
        is_copy = table["shared"].to_numpy() >= MIN_RESTATED_FRACTION * edge_counts[pairs].max(axis=1, initial=0)
        is_copy &= np.isin(pairs, target_relations).all(axis=1)
        is_copy &= RelationClasses(pairs[is_mirror | is_copy], len(relations)).sizes[pairs[:, 0]] <= MAX_CLASS_SIZE
        return cls(is_reversed, RelationClasses(pairs[is_mirror | is_copy], len(relations)).representatives)

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        return cls(*(table[name].to_numpy(copy=True) for name in cls._fields))

    def to_table(self) -> pd.DataFrame:
        return pd.DataFrame(self._asdict())

    def orient_edges(self, edges: IntArray) -> IntArray:
        """Return each of `edges` or its inverse, whichever the reranker sees."""
        return np.where(self.is_reversed[edges[:, 1:2]], invert_edges(edges), edges)

    def build_classes(self, symmetry_by_relation: dict[int, bool]) -> RelationClasses:
        """Return the classes of relations that share a probability, under the symmetric laws of the schema."""
        relations = np.arange(len(self.class_ids))
        asymmetric_relations = [relation for relation, holds in symmetry_by_relation.items() if not holds]
        is_denied = np.isin(relations // 2, asymmetric_relations)
        is_denied &= self.class_ids == self.class_ids[invert_relation(relations)]
        pairs = np.column_stack([relations, self.class_ids])[~np.isin(self.class_ids, self.class_ids[is_denied])]
        mirrors = [
            (2 * relation, 2 * relation + 1)
            for relation, holds in symmetry_by_relation.items()
            if holds and 2 * relation < len(relations)
        ]
        return RelationClasses(np.concatenate([pairs, np.array(mirrors, np.int64).reshape(-1, 2)]), len(relations))
