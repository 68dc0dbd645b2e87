"""A link predictor with the lookups that convert between its ids and the user's labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factpath.completion.predictor import LinkPredictor
from factpath.completion.uncalibrated import UncalibratedRelations
from factpath.core.arrays import BoolArray, IntArray
from factpath.core.errors import FactpathError
from factpath.graph.graph import Graph
from factpath.names.lookup import NameLookup, to_fact_table


class LabelEncoder:
    """Resolves labels against `graph`, whose first `trained_relation_count` relations occurred in training."""

    def __init__(self, graph: Graph, *, trained_relation_count: int) -> None:
        self.graph = graph
        self.entity_lookup = NameLookup.from_entities(graph)
        self.relation_lookup = NameLookup.from_relations(graph)
        self.trained_relation_count = trained_relation_count

    def is_trained_relation(self, relation_ids: IntArray) -> BoolArray:
        return (relation_ids >= 0) & (relation_ids < self.trained_relation_count)

    def find_trained_relation_id(self, relation: Any) -> int:
        relation_id = self.relation_lookup.find_id(relation)
        if relation_id >= self.trained_relation_count:
            raise FactpathError(f"No training fact has the relation {relation!r}, so nothing was learned about it.")
        return relation_id

    def encode_facts(self, table: pd.DataFrame) -> IntArray:
        """Return the ids [n, 3] of a `to_fact_table`, with -1 for an unknown or ambiguous label."""
        heads, tails = (
            self.entity_lookup.find_label_ids(table[endpoint], scopes=self.entity_lookup.get_scopes(table, endpoint))
            for endpoint in ("head", "tail")
        )
        return np.column_stack([heads, self.relation_lookup.find_label_ids(table["relation"]), tails])

    def encode_known_labels(self, facts: Any) -> IntArray:
        """Return the ids [n, 3] of `facts`, or raise an error for the first unknown or ambiguous label."""
        table = to_fact_table(facts)
        ids = self.encode_facts(table)
        for row, column in np.argwhere(ids < 0)[:1]:
            lookup = self.relation_lookup if column == 1 else self.entity_lookup
            lookup.find_id(table.iloc[row, column])  # raises an error that gives the reason
            raise FactpathError(f"Row {row}: no entity {table.iloc[row, column]!r} has the given type.")
        return ids

    def encode_examples(self, examples: Any) -> IntArray:
        """Return the distinct ids [n, 2] of pairs of a head and a tail."""
        if isinstance(examples, pd.DataFrame):
            examples = (examples[["head", "tail"]] if {"head", "tail"} <= set(examples) else examples).to_numpy(object)
        pairs = list(examples) if isinstance(examples, Iterable) else []
        if not pairs or not all(pd.api.types.is_list_like(pair) and len(pair) == 2 for pair in pairs):
            raise FactpathError('examples must be a list of one or more pairs, such as [("Paris", "France")].')
        return np.unique(
            self._find_entity_ids([endpoint for pair in pairs for endpoint in pair]).reshape(-1, 2), axis=0
        )

    def find_candidate_ids(self, candidates: Iterable[Any] | None) -> IntArray | None:
        if candidates is None:
            return None
        return np.unique(self._find_entity_ids([candidates] if isinstance(candidates, str) else list(candidates)))

    def find_candidate_relation_ids(self, candidates: Iterable[Any] | None) -> IntArray | None:
        if candidates is None:
            return None
        labels = [candidates] if isinstance(candidates, str) else candidates
        return np.unique(np.fromiter(map(self.relation_lookup.find_id, labels), np.int64))

    def _find_entity_ids(self, labels: list[Any]) -> IntArray:
        ids = self.entity_lookup.find_ids(labels)
        if (ids < 0).any():
            self.entity_lookup.find_id(labels[int(np.argmin(ids))])  # raises an error that gives the reason
        return ids


class InferenceContext(LabelEncoder):
    """`metadata` is a model's `about`."""

    def __init__(self, predictor: LinkPredictor, metadata: dict[str, Any]) -> None:
        extractor = predictor.extractor
        super().__init__(extractor.graph, trained_relation_count=extractor.components.rules.relation_count // 2)
        self.predictor = predictor
        self.uncalibrated_relations = UncalibratedRelations.from_metadata(self.graph, metadata)
        relation_ids = np.flatnonzero(~self.uncalibrated_relations.mask)
        self.target_relations = np.column_stack([2 * relation_ids, 2 * relation_ids + 1]).ravel()  # directed


def check_top(top: int) -> None:
    if not isinstance(top, int | np.integer) or top < 1:
        raise FactpathError(f"top must be a positive integer, not {top!r}.")
