"""Qualifiers that distinguish entities with the same name, such as `Spain, Europe` for one Valencia."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray, concatenate_ranges
from factpath.graph.graph import LIST_SEPARATOR, Graph

MAX_QUALIFIER_NEIGHBORS = 2
MAX_ANSWERS_PER_RELATION = 3  # a relation with more answers does not characterize an entity


class NamesakeIndex:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._entity_ids = np.flatnonzero(graph.names.duplicated(keep=False))
        self._name_ids = pd.factorize(graph.names[self._entity_ids])[0]
        self._name_id_by_label = dict(zip(graph.entities[self._entity_ids], self._name_ids.tolist(), strict=True))
        self._qualifier_cache: dict[str, str] = {}

    def get_qualifiers(self, labels: Iterable[str]) -> list[str | None]:
        """Return the qualifier of each identifier in `labels`, or None if no other entity has its name."""
        labels = list(labels)
        uncached_name_ids = {
            self._name_id_by_label[label]
            for label in labels
            if label in self._name_id_by_label and label not in self._qualifier_cache
        }
        if uncached_name_ids:
            is_requested = np.isin(self._name_ids, list(uncached_name_ids))
            self._qualifier_cache.update(self._compute_qualifiers(self._entity_ids[is_requested]))
        return [self._qualifier_cache.get(label) for label in labels]

    def _compute_qualifiers(self, entity_ids: IntArray) -> dict[str, str]:
        """Use the type if it suffices, else distinguishing neighbors, and the identifier as the last resort."""
        nodes = self.graph.nodes.iloc[entity_ids]
        table = pd.DataFrame({"label": nodes.index, "name": self.graph.names[entity_ids]}, entity_ids)
        table["qualifier"] = nodes["type"].str.replace(LIST_SEPARATOR, ", ", regex=False).array
        if len(ambiguous_ids := _select_ambiguous_ids(table)):
            table.loc[ambiguous_ids, "qualifier"] = self._describe_neighbors(ambiguous_ids)
        table.loc[_select_ambiguous_ids(table), "qualifier"] = table["label"]
        return dict(zip(table["label"], table["qualifier"], strict=True))

    def _describe_neighbors(self, entity_ids: IntArray) -> list[str]:
        """Return for each entity the names of the best-connected neighbors that the fewest namesakes share."""
        adjacency = self.graph.adjacency
        group_counts = adjacency.entity_offsets[entity_ids + 1] - adjacency.entity_offsets[entity_ids]
        groups = concatenate_ranges(adjacency.entity_offsets[entity_ids], group_counts)
        is_selective = adjacency.group_offsets[groups + 1] - adjacency.group_offsets[groups] <= MAX_ANSWERS_PER_RELATION
        heads = np.repeat(entity_ids, group_counts)[is_selective]
        rows, tails = adjacency.get_answers(heads, adjacency.group_relations[groups[is_selective]])
        edges = pd.DataFrame(
            {
                "entity": heads[rows],
                "name": self.graph.names[heads[rows]],
                "neighbor": self.graph.names[tails],
                "degree": adjacency.get_degrees(tails),
            }
        ).drop_duplicates(["entity", "neighbor"])
        edges = edges[edges["name"] != edges["neighbor"]]
        edges["namesake_count"] = edges.groupby(["name", "neighbor"])["entity"].transform("size")
        edges = edges[edges["namesake_count"] == edges.groupby("entity")["namesake_count"].transform("min")]
        edges = edges.sort_values("degree", kind="stable").groupby("entity").tail(MAX_QUALIFIER_NEIGHBORS)
        neighbors_by_entity: dict[int, list[str]] = {}
        for entity_id, neighbor in zip(edges["entity"], edges["neighbor"], strict=True):
            neighbors_by_entity.setdefault(entity_id, []).append(neighbor)
        return [", ".join(neighbors_by_entity.get(entity_id, [])) for entity_id in entity_ids]


def _select_ambiguous_ids(table: pd.DataFrame) -> IntArray:
    return table.index[table.duplicated(["name", "qualifier"], keep=False) | (table["qualifier"] == "")].to_numpy()
