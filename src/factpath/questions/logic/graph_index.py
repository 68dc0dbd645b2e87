"""A graph as the parser sees it: relations and attributes alike are properties, and their values are nodes."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from factpath.core.arrays import BoolArray, FloatArray, IntArray, select_top_k_per_group
from factpath.graph.adjacency import Adjacency
from factpath.graph.attributes.columns import EDGE, NODE, RELATION, AttributeColumn, get_relation_column
from factpath.graph.attributes.inference import COORDINATES, DATE, NUMBER, AttributeSpec, infer_specs, parse_values
from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.entity_types import list_declared_types
from factpath.graph.graph import Graph
from factpath.names.namesakes import NamesakeIndex

DAYS_PER_YEAR = 365.2425
# Two relations' untyped endpoints are of one kind if this fraction of the smaller set is in both.
MIN_KIND_OVERLAP = 0.1
# A step applies to a kind that has this fraction of its start nodes, or of whose members this fraction has the step.
MIN_DOMAIN_FRACTION = 0.02
MIN_SYMMETRIC_FRACTION = 0.999
NAME_SAMPLE_SIZE = 1000
_TRUTH_VALUES = dict.fromkeys(["true", "t", "yes", "y", "是"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "否"], False
)


class Property(NamedTuple):
    label: str
    is_attribute: bool = False  # its tails are values, not entities
    is_numeric: bool = False
    is_date: bool = False  # its numbers are fractional years
    is_year: bool = False
    has_iri_values: bool = False  # the RDF view does not have its numbers as literals


class NodeType(NamedTuple):
    label: str  # empty for an induced type
    members: IntArray
    kinds: int
    steps: tuple[int, ...] = ()  # an induced type's members are the nodes that have any of these


class GraphIndex:
    """Nodes are the graph's entities, then the distinct values of each attribute.

    Each node has one *kind*: its set of declared types, or else a cluster of the steps that start at it.
    A set of kinds is a bit mask, so that a type check is one `&`.
    """

    def __init__(self, graph: Graph, attribute_reader: AttributeReader) -> None:
        self.graph = graph
        self.entity_count = len(graph.nodes)
        self.properties = [Property(label) for label in graph.relations]
        self.value_texts: list[str] = []
        self._value_numbers: list[FloatArray] = []
        attributes = [pair for pair in attribute_reader.attributes if pair[0].source != EDGE]
        attribute_facts = [self._add_attribute(spec, column) for spec, column in attributes]
        attribute_facts += [self._add_attribute(*pair, has_iri_values=True) for pair in self._find_numeric_relations()]
        self.node_count = self.entity_count + len(self.value_texts)
        self.numbers = np.concatenate([np.full(self.entity_count, np.nan), *self._value_numbers])
        is_attribute = np.array([prop.is_attribute for prop in self.properties])
        self.facts = np.concatenate([graph.facts[~is_attribute[graph.facts[:, 1]]], *attribute_facts])
        self.adjacency = Adjacency.from_facts(self.facts, self.node_count) if attribute_facts else graph.adjacency
        self.step_count = 2 * len(self.properties)
        self.step_heads = sparse.csr_array(
            (self.adjacency.group_sizes, (self.adjacency.group_relations, self.adjacency.group_heads)),
            shape=(self.step_count, self.node_count),
        )
        self.degrees = self.adjacency.get_degrees(np.arange(self.node_count))
        self._assign_kinds()
        self.measured_relations = {
            int(relation)
            for spec, column in attribute_reader.attributes
            if spec.source == EDGE and spec.type == NUMBER
            for relation in np.unique(column.keys[:, 1])
        }

    def get_heads(self, step: int) -> IntArray:
        offsets = self.step_heads.indptr
        return self.step_heads.indices[offsets[step] : offsets[step + 1]].astype(np.int64)

    def get_kinds(self, nodes: IntArray) -> int:
        """Return the kinds of `nodes`. An untyped node also has the usual kind of each of its steps."""
        kinds = _to_mask(self.node_kinds[nodes])
        offsets = self.adjacency.entity_offsets
        for node in nodes[self.node_kinds[nodes] >= self.declared_kind_count][:20]:
            kinds |= _to_mask(self._usual_kinds[self.adjacency.group_relations[offsets[node] : offsets[node + 1]]])
        return kinds

    def has_declared_kind(self, kinds: int) -> bool:
        return kinds % (1 << self.declared_kind_count) > 0

    def has_kinds(self, nodes: IntArray, kinds: int) -> BoolArray:
        return np.isin(self.node_kinds[nodes], [kind for kind in range(kinds.bit_length()) if kinds >> kind & 1])

    def get_name(self, node: int) -> str:
        return str(self.graph.names[node]) if node < self.entity_count else self.value_texts[node - self.entity_count]

    def get_identifier(self, node: int) -> str:
        return str(self.graph.entities[node]) if node < self.entity_count else self.get_name(node)

    def is_numeric(self, step: int) -> bool:
        """Return whether `step` leads to numbers."""
        return not step & 1 and self.properties[step // 2].is_numeric

    def list_steps(self, kinds: int) -> list[int]:
        """Return the steps that apply to any of `kinds`."""
        return [step for step, domain in enumerate(self.domains) if domain & kinds]

    @cached_property
    def symmetric_properties(self) -> set[int]:
        is_mirrored = self.adjacency.contains_edges(self.facts[:, ::-1] * [1, 2, 1])
        counts = np.bincount(self.facts[:, 1], minlength=len(self.properties))
        mirrored_counts = np.bincount(self.facts[:, 1], is_mirrored, len(self.properties))
        return set(np.flatnonzero(mirrored_counts >= MIN_SYMMETRIC_FRACTION * np.maximum(counts, 1)).tolist())

    @cached_property
    def name_properties(self) -> set[int]:
        """The properties that repeat their heads' names."""
        name_properties = set()
        for property_id in range(len(self.properties)):
            heads = self.get_heads(2 * property_id)[:NAME_SAMPLE_SIZE]
            rows, tails = self.adjacency.get_answers(heads, np.full(len(heads), 2 * property_id))
            if 2 * (self.name_codes[heads[rows]] == self.name_codes[tails]).sum() > len(tails):
                name_properties.add(property_id)
        return name_properties

    @cached_property
    def namesakes(self) -> NamesakeIndex:
        return NamesakeIndex(self.graph)

    @cached_property
    def name_codes(self) -> IntArray:
        """[nodes]: equal for namesakes."""
        return pd.factorize(self.graph.names.append(pd.Index(self.value_texts, dtype="str")))[0]

    @cached_property
    def true_values(self) -> dict[int, tuple[int, ...]]:
        """The nodes that mean true, for each property whose values are true and false."""
        true_values = {}
        for property_id in range(len(self.properties)):
            values = self.get_heads(2 * property_id + 1)[:3].tolist()
            truths = [_TRUTH_VALUES.get(self.get_name(node).lower()) for node in values]
            if True in truths and None not in truths:
                true_values[property_id] = tuple(compress(values, truths))
        return true_values

    @cached_property
    def types(self) -> list[NodeType]:
        """The declared types, then the induced kinds of entities."""
        labels = list_declared_types(self.graph)
        member_lists = {
            label: labels.index.to_numpy()[rows] for label, rows in labels.groupby(labels.array).indices.items()
        }
        types = [
            NodeType(str(label), np.unique(members), _to_mask(self.node_kinds[members]))
            for label, members in member_lists.items()
        ]
        steps_by_kind: dict[int, list[int]] = defaultdict(list)
        for step, kind in enumerate(self._usual_kinds.tolist()):
            is_value = step & 1 and self.properties[step // 2].is_attribute
            if kind >= self.declared_kind_count and self.domains[step] and not is_value:
                steps_by_kind[kind].append(step)
        for kind, steps in steps_by_kind.items():
            if not all(step & 1 for step in steps):  # a kind that heads no fact is named by its relation
                members = np.unique(np.concatenate(list(map(self.get_heads, steps))))
                types.append(NodeType("", members, 1 << kind, tuple(steps)))
        return types

    def _find_numeric_relations(self) -> list[tuple[AttributeSpec, AttributeColumn]]:
        """Return the relations whose tails are bare integers, which the link predictor treats as entities."""
        graph = self.graph
        is_number = graph.entities.str.fullmatch(r"-?[0-9]+") & (graph.nodes["name"] == "").to_numpy()
        is_number[graph.facts[:, 0]] = False
        has_other_tails = np.bincount(graph.facts[:, 1], ~is_number[graph.facts[:, 2]], len(graph.relations)) > 0
        relations = [index for index in np.flatnonzero(~has_other_tails) if not self.properties[index].is_attribute]
        columns = [get_relation_column(graph, int(relation)) for relation in relations]
        return [pair for pair in zip(infer_specs(columns), columns, strict=True) if pair[0].type == NUMBER]

    def _add_attribute(self, spec: AttributeSpec, column: AttributeColumn, *, has_iri_values: bool = False) -> IntArray:
        """Add the property and the value nodes of `column`, and return its facts."""
        values = parse_values(column.texts, spec) if len(column.texts) else np.zeros(0)
        is_numeric = spec.type in (NUMBER, DATE, COORDINATES) and values.ndim == 1
        is_present = ~np.isnan(values if values.ndim == 1 else values[:, 0])
        texts = column.texts[is_present]
        codes, _ = pd.factorize(values[is_present] if is_numeric else texts)
        first_rows = np.unique(codes, return_index=True)[1]
        numbers = values[is_present][first_rows] if is_numeric else np.full(len(first_rows), np.nan)
        if spec.type == DATE:
            numbers = 1970 + (numbers + 0.99) / DAYS_PER_YEAR
        has_time_label = re.search(r"(?i)year|date|年", spec.name) is not None
        has_year_values = ((numbers >= 1500) & (numbers <= 2100) & (numbers % 1 == 0)).all()
        is_year = is_numeric and (spec.type == DATE or has_time_label or bool(has_year_values))
        prop = Property(spec.name, True, is_numeric, spec.type == DATE, is_year, has_iri_values)
        if spec.source == NODE:
            self.properties.append(prop)
        property_id = self.graph.relations.get_loc(spec.name) if spec.source == RELATION else len(self.properties) - 1
        self.properties[property_id] = prop
        tails = self.entity_count + len(self.value_texts) + codes
        self.value_texts += texts.iloc[first_rows].tolist()
        self._value_numbers.append(numbers)
        return np.unique(np.column_stack([column.keys[is_present], np.full(len(tails), property_id), tails]), axis=0)

    def _assign_kinds(self) -> None:
        type_codes, type_labels = pd.factorize(self.graph.nodes["type"].replace("", None))
        self.declared_kind_count = len(type_labels)
        kinds = np.pad(type_codes, (0, self.node_count - self.entity_count), constant_values=-1)
        has_step = sparse.csr_array(self.step_heads > 0).astype(np.int32)
        untyped = has_step[:, np.flatnonzero(kinds < 0)]
        overlaps = (untyped @ untyped.T).tocoo()
        sizes = untyped.sum(axis=1)
        pair_sizes = np.array([sizes[overlaps.row], sizes[overlaps.col]])
        # Where most entities are typed, the others are the values of columns, which overlap by coincidence.
        has_types = self.degrees[kinds >= 0].sum() >= self.degrees[kinds < 0].sum() / 2
        overlaps.data = overlaps.data >= (
            pair_sizes.max(axis=0) / 2 if has_types else MIN_KIND_OVERLAP * pair_sizes.min(axis=0)
        )
        overlaps.eliminate_zeros()
        cluster_count, clusters = csgraph.connected_components(overlaps, directed=False)
        adjacency = self.adjacency
        largest_groups = select_top_k_per_group(adjacency.group_heads, adjacency.group_sizes, 1)
        node_clusters = np.full(self.node_count, cluster_count)
        node_clusters[adjacency.group_heads[largest_groups]] = clusters[adjacency.group_relations[largest_groups]]
        self.node_kinds = np.where(kinds >= 0, kinds, self.declared_kind_count + node_clusters)
        membership = sparse.csr_array((np.ones(self.node_count), (np.arange(self.node_count), self.node_kinds)))
        counts = (has_step @ membership).tocoo()
        totals = np.minimum(has_step.sum(axis=1)[counts.row], np.bincount(self.node_kinds)[counts.col])
        is_induced = counts.col >= self.declared_kind_count
        is_own_cluster = counts.col == self.declared_kind_count + clusters[counts.row]
        is_usual = (counts.data >= MIN_DOMAIN_FRACTION * totals) & (~is_induced | is_own_cluster)
        self._usual_kinds = np.asarray(counts.tocsr().argmax(axis=1))
        is_usual |= counts.col == self._usual_kinds[counts.row]
        self.domains = [0] * self.step_count
        for step, kind in zip(counts.row[is_usual].tolist(), counts.col[is_usual].tolist(), strict=True):
            self.domains[step] |= 1 << kind


def _to_mask(kinds: IntArray) -> int:
    return sum(1 << kind for kind in set(kinds.tolist() if len(kinds) < 100 else pd.unique(kinds).tolist()))
