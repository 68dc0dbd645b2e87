"""Features from typed attributes: differences, distances and matches.

Each attribute compares the tail with the head, the tail with the head's known answers, and the head with the tail's.
A distance is -1, and a signed value 0, where an operand is missing. Edge weights and literal-valued relations are read
from the bound graph's facts, which never include a candidate.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.completion.features.provider import Artifact, CandidateSet, FeatureProvider
from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, pack_pairs
from factpath.core.options import Options
from factpath.graph.adjacency import AnswerRanges, facts_to_edges, invert_relation
from factpath.graph.attributes import formats
from factpath.graph.attributes.columns import (
    EDGE,
    RELATION,
    AttributeColumn,
    get_relation_column,
    iter_edge_columns,
    iter_node_columns,
)
from factpath.graph.attributes.inference import CATEGORY, COORDINATES, DATE, NUMBER, AttributeSpec
from factpath.graph.attributes.selection import ParsedValues, SelectedAttribute, parse_column, select_attributes
from factpath.graph.graph import Graph

EARTH_RADIUS_KM = 6371.0
# Of more known answers an even sample is compared, so that a hub costs a bounded time.
MAX_COMPARED_ANSWERS = 64
MISSING_DISTANCE = -1.0
_FILENAME = "attributes.txt"
_MIN, _MEAN, _MAX = range(3)


class AttributeOptions(Options):
    enabled: bool


class Scaler(NamedTuple):
    """The median and the typical deviation of an attribute in the training graph."""

    center: float = 0.0
    scale: float = 1.0

    @classmethod
    def from_values(cls, values: FloatArray) -> Self:
        center = float(np.quantile(values, 0.5, method="lower"))
        deviations = np.abs(values - center)
        return cls(center, float(np.median(deviations[deviations > 0])))

    def transform(self, values: FloatArray) -> FloatArray:
        return np.clip((values - self.center) / self.scale, -1e12, 1e12)


class _Operands(NamedTuple):
    """One attribute, for each candidate row."""

    points: FloatArray  # [entities, dimensions] with NaN for no value
    heads: IntArray
    tails: IntArray
    head_answers: AnswerRanges
    tail_answers: AnswerRanges
    answers: IntArray  # which both ranges index

    def compare(self, entities: IntArray, ranges: AnswerRanges, *, max_distance: float = np.inf) -> FloatArray:
        return compute_answer_distances(self.points, entities, *ranges, self.answers, max_distance)


@dataclass(eq=False)
class AttributeProvider(FeatureProvider):
    name = "attributes"
    supports_inductive = True
    option_groups: ClassVar = {"attributes": AttributeOptions}

    attributes: list[SelectedAttribute]  # the unused ones too, so that their types stay as they were inferred
    scalers: list[Scaler]  # [attributes]

    @classmethod
    def from_training_graph(cls, graph: Graph) -> Self | None:
        """Return None if `graph` has no attribute."""
        attributes = select_attributes(graph)
        values = _parse_used_attributes(graph, attributes)
        scalers = [
            Scaler.from_values(values[spec.source, spec.name].values)
            if spec.is_used and spec.type in (NUMBER, DATE)
            else Scaler()
            for spec, *_ in attributes
        ]
        return cls(graph, attributes, scalers) if attributes else None

    def __post_init__(self) -> None:
        parsed = _parse_used_attributes(self.graph, self.attributes)
        self._points: dict[int, FloatArray] = {}
        self._mean_weights: dict[int, pd.Series] = {}
        self._restated_relations = [
            self.graph.relations.get_indexer(list(attribute.restated_relations)) for attribute in self.attributes
        ]
        for index, ((spec, longitude_name, _), scaler) in enumerate(zip(self.attributes, self.scalers, strict=True)):
            if not spec.is_used or spec.format == formats.LONGITUDE:
                continue
            keys, values = parsed[spec.source, spec.name]
            if spec.source == EDGE:
                edges = facts_to_edges(keys)
                weights = pd.Series(np.tile(np.arcsinh(scaler.transform(values)), 2))
                self._mean_weights[index] = weights.groupby(pack_pairs(edges[:, 0], edges[:, 1])).mean()
                continue
            points = self._scatter_values(ParsedValues(keys, scaler.transform(values)))
            if longitude_name:
                points = np.hstack([points, self._scatter_values(parsed[spec.source, longitude_name])])
            self._points[index] = convert_to_cartesian(points) if spec.type == COORDINATES else points

    def _scatter_values(self, parsed: ParsedValues) -> FloatArray:
        values = parsed.values[:, None] if parsed.values.ndim == 1 else parsed.values
        points = np.full((len(self.graph.nodes), values.shape[1]), np.nan)
        points[parsed.keys] = values
        return points

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        heads, relations, tails = candidates.edge_columns
        adjacency = self.graph.adjacency
        inverse_relations = invert_relation(relations)
        head_answers = adjacency.locate_answers(heads, relations)
        tail_answers = adjacency.locate_answers(tails, inverse_relations)
        features = {}
        for index, points in self._points.items():
            compute_type_features = _FEATURE_FUNCTIONS[self.attributes[index].spec.type]
            operands = _Operands(points, heads, tails, head_answers, tail_answers, adjacency.tails)
            is_restated = np.isin(relations // 2, self._restated_relations[index])
            for name, values in compute_type_features(operands).items():
                fill_value = MISSING_DISTANCE if name.endswith("distance") else 0.0
                features[f"attribute_{index}_{name}"] = np.where(is_restated | np.isnan(values), fill_value, values)
        for index, mean_weights in self._mean_weights.items():
            for name, keys in (("head", pack_pairs(heads, relations)), ("tail", pack_pairs(tails, inverse_relations))):
                features[f"attribute_{index}_{name}_weight"] = _look_up_sorted(mean_weights, keys)
        return features

    def export_artifacts(self) -> dict[str, Artifact]:
        records = [
            attribute._asdict() | {"spec": attribute.spec._asdict(), "scaler": scaler._asdict()}
            for attribute, scaler in zip(self.attributes, self.scalers, strict=True)
        ]
        return {_FILENAME: json.dumps(records, indent=1)}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        if _FILENAME not in artifacts:
            return None
        records = json.loads(artifacts[_FILENAME])
        attributes = [
            SelectedAttribute(
                AttributeSpec(**record["spec"]), record["longitude_name"], tuple(record["restated_relations"])
            )
            for record in records
        ]
        return cls(graph, attributes, [Scaler(**record["scaler"]) for record in records])


def _parse_used_attributes(graph: Graph, attributes: list[SelectedAttribute]) -> dict[tuple[str, str], ParsedValues]:
    """Return the values of the used `attributes`, by source and name."""
    specs = {(spec.source, spec.name): spec for spec, *_ in attributes if spec.is_used}
    relations = graph.relations.get_indexer([name for source, name in specs if source == RELATION])
    columns: list[AttributeColumn] = [get_relation_column(graph, relation) for relation in relations]
    columns += iter_node_columns(graph)
    if any(source == EDGE for source, _ in specs):
        columns += iter_edge_columns(graph)
    return {
        key: parse_column(column, specs[key]) for column in columns if (key := (column.source, column.name)) in specs
    }


def _look_up_sorted(values: pd.Series, keys: IntArray) -> FloatArray:
    """Return `values` at `keys`, or 0. A binary search is thread-safe, unlike the hash table of a pandas index."""
    if not len(values):
        return np.zeros(len(keys))
    sorted_keys = values.index.to_numpy()
    rows = np.minimum(np.searchsorted(sorted_keys, keys), len(values) - 1)
    return np.where(sorted_keys[rows] == keys, values.to_numpy()[rows], 0.0)


def convert_to_cartesian(degrees: FloatArray) -> FloatArray:
    """Convert latitudes and longitudes [n, 2] to [n, 3] in km. A chord's length orders like the great-circle's."""
    latitudes, longitudes = np.radians(degrees).T
    radii = np.cos(latitudes)
    return EARTH_RADIUS_KM * np.column_stack(
        [radii * np.cos(longitudes), radii * np.sin(longitudes), np.sin(latitudes)]
    )


def _compute_location_features(operands: _Operands) -> dict[str, FloatArray]:
    points = operands.points
    distances = np.log1p(np.linalg.norm(points[operands.heads] - points[operands.tails], axis=1))
    features = {"distance": distances}
    for name, entities, others, answers in (
        ("head", operands.heads, operands.tails, operands.head_answers),
        ("tail", operands.tails, operands.heads, operands.tail_answers),
    ):
        to_other = np.log1p(operands.compare(others, answers))
        to_entity = np.log1p(operands.compare(entities, answers))
        features |= {
            f"{name}_answers_min_distance": to_other[_MIN],
            f"{name}_answers_mean_distance": to_other[_MEAN],
            f"{name}_min_ratio": distances - to_entity[_MIN],
            f"{name}_mean_ratio": distances - to_entity[_MEAN],
            f"{name}_max_ratio": distances - to_entity[_MAX],
        }
    return features


def _compute_number_features(operands: _Operands) -> dict[str, FloatArray]:
    head_values = operands.points[operands.heads, 0]
    tail_values = operands.points[operands.tails, 0]
    differences = np.arcsinh(tail_values - head_values)
    return {
        "head": np.arcsinh(head_values),
        "tail": np.arcsinh(tail_values),
        "difference": differences,
        "distance": np.abs(differences),
        "head_answers_distance": np.arcsinh(operands.compare(operands.tails, operands.head_answers)[_MEAN]),
        "tail_answers_distance": np.arcsinh(operands.compare(operands.heads, operands.tail_answers)[_MEAN]),
    }


def _compute_category_features(operands: _Operands) -> dict[str, FloatArray]:
    """Distinct codes have a distance of 1, so a mean distance is the fraction of answers in another category."""
    return {
        "distance": np.minimum(np.abs(operands.points[operands.heads, 0] - operands.points[operands.tails, 0]), 1),
        "head_answers_distance": operands.compare(operands.tails, operands.head_answers, max_distance=1.0)[_MEAN],
        "tail_answers_distance": operands.compare(operands.heads, operands.tail_answers, max_distance=1.0)[_MEAN],
    }


_FEATURE_FUNCTIONS = {
    COORDINATES: _compute_location_features,
    NUMBER: _compute_number_features,
    DATE: _compute_number_features,
    CATEGORY: _compute_category_features,
}


@parallel.kernel
def compute_answer_distances(
    points: FloatArray, entities: IntArray, starts: IntArray, sizes: IntArray, answers: IntArray, max_distance: float
) -> FloatArray:
    """Return [3, rows]: the min, mean and max distance from each of `entities` to its range of `answers`, or NaN."""
    statistics = np.full((3, len(entities)), np.nan)
    for row in range(len(entities)):
        entity = entities[row]
        if np.isnan(points[entity, 0]):
            continue
        sample_size = min(sizes[row], MAX_COMPARED_ANSWERS)
        count = 0
        total = 0.0
        smallest = np.inf
        largest = 0.0
        for sample_index in range(sample_size):
            offset = sample_index if sample_size == sizes[row] else sample_index * sizes[row] // MAX_COMPARED_ANSWERS
            answer = answers[starts[row] + offset]
            squared_distance = 0.0
            for dimension in range(points.shape[1]):
                squared_distance += (points[entity, dimension] - points[answer, dimension]) ** 2
            if not np.isnan(squared_distance):
                distance = min(np.sqrt(squared_distance), max_distance)
                count += 1
                total += distance
                smallest = min(smallest, distance)
                largest = max(largest, distance)
        if count:
            statistics[_MIN, row] = smallest
            statistics[_MEAN, row] = total / count
            statistics[_MAX, row] = largest
    return statistics
