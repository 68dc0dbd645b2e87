"""A knowledge graph: text labels, and facts as integer ids."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import BoolArray, FloatArray, IntArray
from factpath.graph.adjacency import Adjacency, invert_relation, to_forward_edges
from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.literals import get_literal_texts

FACT_COLUMNS = ["head", "relation", "tail"]
NODE_COLUMNS = ["name", "synonyms", "type", "description"]
LIST_SEPARATOR = "|"  # joins synonyms and types
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"


@dataclass(frozen=True, eq=False)
class Graph:
    """`nodes` has a row for each entity, indexed by its identifier: name, synonyms, type, description."""

    nodes: pd.DataFrame
    relations: pd.Index
    facts: IntArray  # [facts, 3], distinct
    attributes: AttributeTables = field(default_factory=AttributeTables)

    @property
    def entities(self) -> pd.Index:
        return self.nodes.index

    @property
    def directed_relation_count(self) -> int:
        """The number of directed relations: each relation and its inverse."""
        return 2 * len(self.relations)

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency.from_facts(self.facts, len(self.nodes))

    @cached_property
    def relation_entity_counts(self) -> sparse.csr_array:
        """[directed relations, entities]: the number of edges of the relation that start at the entity."""
        adjacency = self.adjacency
        shape = (self.directed_relation_count, len(self.nodes))
        return sparse.csr_array(
            (adjacency.group_sizes, (adjacency.group_relations, adjacency.group_heads)), shape=shape
        )

    def get_heads(self, relation: int) -> IntArray:
        """Return the entities that have an edge of the directed `relation`."""
        counts = self.relation_entity_counts
        return counts.indices[counts.indptr[relation] : counts.indptr[relation + 1]].astype(np.int64)

    def compute_popularity(self, relations: IntArray) -> FloatArray:
        """Return [relations, entities]: how often each entity is a tail of each of the directed `relations`."""
        return self.relation_entity_counts[invert_relation(relations)].astype(np.float32).toarray()

    @cached_property
    def names(self) -> pd.Index:
        """Each entity's display name: its name, else the text of an RDF literal, else its identifier."""
        return get_literal_texts(self.entities).where((self.nodes["name"] == "").to_numpy(), self.nodes["name"].array)

    def encode_facts(self, table: pd.DataFrame) -> IntArray:
        """Return the ids [n, 3] of a `table` of labels, with -1 for an unknown label."""
        indexes = (self.entities, self.relations, self.entities)
        return np.column_stack(
            [index.get_indexer(table[name]) for index, name in zip(indexes, FACT_COLUMNS, strict=True)]
        )

    def contains_facts(self, facts: IntArray) -> BoolArray:
        """Return whether the graph has each of `facts`, which may contain the -1 of `encode_facts`."""
        return (facts >= 0).all(axis=1) & self.adjacency.contains_edges(to_forward_edges(np.maximum(facts, 0)))

    def get_labels(self, facts: IntArray) -> dict[str, Any]:
        """Return the labels of `facts` [n, 3], by column name."""
        indexes = (self.entities, self.relations, self.entities)
        return {name: index.array.take(ids) for name, index, ids in zip(FACT_COLUMNS, indexes, facts.T, strict=True)}

    def decode_facts(self, facts: IntArray) -> pd.DataFrame:
        return pd.DataFrame(self.get_labels(facts))

    def with_facts(self, facts: IntArray) -> Self:
        """Return a graph with the same labels and different `facts`."""
        return replace(self, facts=facts)

    def remove_facts(self, mask: BoolArray) -> Self:
        """Remove the facts in `mask`. An `rdf:type` fact also leaves its head's `type`, which would leak it."""
        removed_type_facts = self.decode_facts(self.facts[mask & (self.relations == RDF_TYPE)[self.facts[:, 1]]])
        nodes = self.nodes.copy(deep=False)
        if len(removed_type_facts):
            removed_types = removed_type_facts.groupby("head")["tail"].agg(set)
            nodes.loc[removed_types.index, "type"] = [
                LIST_SEPARATOR.join(
                    type_name for type_name in type_list.split(LIST_SEPARATOR) if type_name not in removed_names
                )
                for type_list, removed_names in zip(nodes.loc[removed_types.index, "type"], removed_types, strict=True)
            ]
        return replace(self, nodes=nodes, facts=self.facts[~mask])
