"""A description of a model's relations, types and attributes, for writing queries."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from factpath.app.mcp.results import GraphSchema, Record, build_table
from factpath.graph.attributes.columns import EDGE
from factpath.graph.entity_types import list_declared_types
from factpath.model import Model
from factpath.query.terms import format_iri

MAX_ENDPOINT_TYPES = 5


def describe_schema(model: Model, *, contains: str, max_rows: int) -> GraphSchema:
    """List what has `contains` in its label, ignoring case. Relations and types are in descending order of size."""
    types = list_declared_types(model.graph)
    type_sizes = types.value_counts()
    type_sizes = type_sizes[_match_labels(type_sizes.index, contains)]
    type_records = (
        {"type": label, "term": format_iri(label), "entity_count": size} for label, size in type_sizes.items()
    )
    return GraphSchema(
        fact_count=len(model.graph.facts),
        entity_count=len(model.graph.nodes),
        relations=build_table(_describe_relations(model, types=types, contains=contains), max_rows=max_rows),
        types=build_table(type_records, max_rows=max_rows),
        attributes=build_table(_describe_attributes(model, contains=contains), max_rows=max_rows),
    )


def _match_labels(labels: pd.Index, text: str) -> np.ndarray:
    return np.asarray(labels.astype("str").str.contains(text, case=False, regex=False))


def _describe_relations(model: Model, *, types: pd.Series, contains: str) -> Iterator[Record]:
    graph = model.graph
    fact_counts = np.bincount(graph.facts[:, 1], minlength=len(graph.relations))
    laws_by_relation = defaultdict(list)
    for law in model.predictor.schema:
        if law.is_certain:
            laws_by_relation[law.relation].append(law.format_statement())

    def list_endpoint_types(directed_relation: int) -> list[str]:
        endpoint_types = types[types.index.isin(graph.get_heads(directed_relation))]
        return list(endpoint_types.value_counts().index[:MAX_ENDPOINT_TYPES])

    relations = np.flatnonzero(_match_labels(graph.relations, contains) & (fact_counts > 0))
    for relation in relations[np.argsort(-fact_counts[relations], kind="stable")]:
        label = graph.relations[relation]
        head, _, tail = graph.facts[np.argmax(graph.facts[:, 1] == relation)]
        yield {
            "relation": label,
            "term": format_iri(label),
            "fact_count": fact_counts[relation],
            "head_types": list_endpoint_types(2 * relation),
            "tail_types": list_endpoint_types(2 * relation + 1),
            "example": [graph.names[head], label, graph.names[tail]],
            "laws": laws_by_relation[label],
            "is_calibrated": label in model.about["relations"],
        }


def _describe_attributes(model: Model, *, contains: str) -> Iterator[Record]:
    attributes = model.list_attributes()
    is_queryable = attributes["source"] != EDGE
    for row in attributes[is_queryable & _match_labels(pd.Index(attributes["name"]), contains)].itertuples():
        yield {"attribute": row.name, "term": format_iri(row.name), "type": row.type, "unit": row.unit}
