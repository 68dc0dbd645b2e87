"""The selection of the attributes that the reranker uses, with the reason for each that it does not."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.attributes import formats, leakage
from factpath.graph.attributes.columns import EDGE, RELATION, AttributeColumn, iter_attribute_columns
from factpath.graph.attributes.inference import (
    CATEGORY,
    COORDINATES,
    DATE,
    NUMBER,
    AttributeSpec,
    find_partner,
    infer_specs,
    parse_values,
)
from factpath.graph.graph import Graph

MIN_VALUE_COUNT = 10
# These bound the reranker's columns. The attributes with the most values are selected.
MAX_USED_BY_GROUP = {"numbers or dates": 6, "categories": 4, "locations": 2, "edge weights": 2}
_GROUP_BY_TYPE = {
    NUMBER: "numbers or dates",
    DATE: "numbers or dates",
    CATEGORY: "categories",
    COORDINATES: "locations",
}


class SelectedAttribute(NamedTuple):
    spec: AttributeSpec
    longitude_name: str = ""  # for a latitude, the attribute of the same source that completes it
    restated_relations: tuple[str, ...] = ()  # for which it is no feature


class ParsedValues(NamedTuple):
    keys: IntArray  # as in `AttributeColumn`, and distinct
    values: FloatArray  # without NaN


def parse_column(column: AttributeColumn, spec: AttributeSpec) -> ParsedValues:
    """Return the readable values of `column`. Of an entity's several values, the one with the lowest id is used."""
    values = parse_values(column.texts, spec)
    rows = np.flatnonzero(~np.isnan(values if values.ndim == 1 else values[:, 0]))
    if column.source != EDGE:
        rows = rows[np.unique(column.keys[rows], return_index=True)[1]]
    return ParsedValues(column.keys[rows], values[rows])


def select_attributes(graph: Graph) -> list[SelectedAttribute]:
    """Return every attribute of `graph`, in the order of `iter_attribute_columns`."""
    columns = list(iter_attribute_columns(graph))
    specs = infer_specs(columns)
    longitudes = [find_partner(spec, specs) if spec.format == formats.LATITUDE else None for spec in specs]
    attributes = [
        SelectedAttribute(spec, longitude.name if longitude else "")
        for spec, longitude in zip(specs, longitudes, strict=True)
    ]
    used_counts: Counter[str] = Counter()
    for index in np.argsort([-len(column.texts) for column in columns], kind="stable"):
        spec = attributes[index].spec
        if not spec.is_used or spec.format == formats.LONGITUDE:
            continue
        group = "edge weights" if spec.source == EDGE else _GROUP_BY_TYPE[spec.type]
        if spec.source == EDGE and spec.type != NUMBER:
            attributes[index] = _mark_unused(attributes[index], "only numbers on edges are features")
        elif used_counts[group] == MAX_USED_BY_GROUP[group]:
            reason = f"the limit of {MAX_USED_BY_GROUP[group]} {group} is reached, by those with the most values"
            attributes[index] = _mark_unused(attributes[index], reason)
        else:
            attributes[index] = _screen_attribute(graph, columns[index], attributes[index])
            used_counts[group] += attributes[index].spec.is_used
    return _mark_unpaired_longitudes(attributes)


def _mark_unused(attribute: SelectedAttribute, reason: str) -> SelectedAttribute:
    return attribute._replace(spec=attribute.spec._replace(is_used=False, note=reason))


def _mark_unpaired_longitudes(attributes: list[SelectedAttribute]) -> list[SelectedAttribute]:
    paired_keys = {(item.spec.source, item.longitude_name) for item in attributes if item.spec.is_used}
    return [
        _mark_unused(item, "its latitude is not used")
        if item.spec.format == formats.LONGITUDE and (item.spec.source, item.spec.name) not in paired_keys
        else item
        for item in attributes
    ]


def _screen_attribute(graph: Graph, column: AttributeColumn, attribute: SelectedAttribute) -> SelectedAttribute:
    """Mark `attribute` as unused if it is uninformative or derived from the facts."""
    spec = attribute.spec
    keys, values = parse_column(column, spec)
    if len(values) < MIN_VALUE_COUNT:
        return _mark_unused(attribute, f"it has fewer than {MIN_VALUE_COUNT} values")
    if (values == values[0]).all():
        return _mark_unused(attribute, "all of its values are equal")
    if spec.source == EDGE or spec.type == COORDINATES:
        return attribute
    if spec.type == CATEGORY and _is_same_partition(values, graph.nodes["type"].array.take(keys)):
        return _mark_unused(attribute, "it restates the entities' types")
    if spec.type == NUMBER and (counted_relation := leakage.find_counted_relation(graph, keys, values)):
        return _mark_unused(attribute, f"it follows the number of facts of {counted_relation}")
    relations = graph.relations[leakage.find_restated_relations(graph, keys, values)]
    restated = tuple(relation for relation in relations if (spec.source, spec.name) != (RELATION, relation))
    if not restated:
        return attribute
    note = "; ".join(filter(None, [spec.note, f"not for {', '.join(restated)}, which it restates"]))
    return attribute._replace(spec=spec._replace(note=note), restated_relations=restated)


def _is_same_partition(values: FloatArray, types: pd.api.extensions.ExtensionArray) -> bool:
    return bool((pd.factorize(values)[0] == pd.factorize(types)[0]).all())
