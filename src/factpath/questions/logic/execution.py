"""In-memory evaluation of logical forms, with which the parser prunes and groups its candidates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from factpath.core.arrays import BoolArray, FloatArray, IntArray
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form, Measure, Query
from factpath.questions.logic.graph_index import GraphIndex

MAX_CACHED_NODES = 30_000_000
_ENTRY_SIZE = 200  # the memory of a cache entry's key, in nodes
_COMPARISONS: dict[str, Callable[..., BoolArray]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

type Denotation = IntArray | float | bool


class _Measurements(NamedTuple):
    nodes: IntArray  # a node occurs once for each of its values
    values: FloatArray


class Executor:
    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self._cache: dict[Form, IntArray] = {}
        self._cached_node_count = 0

    def execute_query(self, query: Query) -> Denotation:
        match query:
            case forms.Count(base):
                return float(len(self.find_nodes(base)))
            case forms.Exists(base):
                return len(self.find_nodes(base)) > 0
            case forms.Aggregate(function, base, step):
                values = self._compute_measurements(self.find_nodes(base), Measure((step,))).values
                return float(values.sum() / (len(values) if function == "AVG" and len(values) else 1))
        return self.find_nodes(query)

    def find_nodes(self, form: Form) -> IntArray:
        """Return the sorted nodes that `form` denotes."""
        nodes = self._cache.get(form)
        if nodes is None:
            nodes = self._evaluate_form(form)
            if self._cached_node_count > MAX_CACHED_NODES:
                self._cache = {}
                self._cached_node_count = 0
            self._cache[form] = nodes
            self._cached_node_count += len(nodes) + _ENTRY_SIZE
        return nodes

    def _evaluate_form(self, form: Form) -> IntArray:
        match form:
            case forms.Nodes(ids):
                return np.array(ids, np.int64)
            case forms.Members(type_id):
                return self.index.types[type_id].members
            case forms.Having(step):
                return self.index.get_heads(step)
            case forms.Join(step, source):
                nodes = self.find_nodes(source)
                tails = self.index.adjacency.get_answers(nodes, np.full(len(nodes), step)).tails
                return np.unique(tails) if len(nodes) > 1 else tails
            case forms.And(left, right):
                smaller, larger = sorted([self.find_nodes(left), self.find_nodes(right)], key=len)
                return smaller[_contains(larger, smaller)]
            case forms.Or(left, right):
                return np.union1d(self.find_nodes(left), self.find_nodes(right))
            case forms.Minus(base, excluded):
                nodes = self.find_nodes(base)
                return nodes[~_contains(self.find_nodes(excluded), nodes)]
            case forms.Compare():
                return self._evaluate_comparison(form)
            case forms.Extreme():
                return self._evaluate_extreme(form)

    def _evaluate_comparison(self, form: forms.Compare) -> IntArray:
        nodes, values = self._compute_measurements(self.find_nodes(form.base), form.measure)
        if not isinstance(form.reference, tuple):
            references = self._compute_measurements(self.find_nodes(form.reference), form.measure).values
            if not len(references):
                return nodes[:0]
            bound = references.max() if ">" in form.operator else references.min()
            return np.unique(nodes[_COMPARISONS[form.operator](values, bound)])
        if not form.measure.counted and self.index.properties[form.measure.steps[-1] // 2].is_date:
            values = np.floor(values)
        if form.operator == "=":
            return np.unique(nodes[np.isin(values, form.reference)])
        if form.operator == "between":
            return np.unique(nodes[(values >= min(form.reference)) & (values <= max(form.reference))])
        return np.unique(nodes[_COMPARISONS[form.operator](values, form.reference[0])])

    def _evaluate_extreme(self, form: forms.Extreme) -> IntArray:
        nodes, values = self._compute_measurements(self.find_nodes(form.base), form.measure)
        keys = -values if form.is_maximum else values
        if form.limit == 1:
            return np.unique(nodes[keys == keys.min(initial=np.inf)])
        ranked_nodes = nodes[np.argsort(keys, kind="stable")]
        return np.sort(ranked_nodes[np.sort(np.unique(ranked_nodes, return_index=True)[1])[: form.limit]])

    def _compute_measurements(self, nodes: IntArray, measure: Measure) -> _Measurements:
        rows = np.arange(len(nodes))
        ends = nodes
        for step in measure.steps:
            sources, ends = self.index.adjacency.get_answers(ends, np.full(len(ends), step))
            rows = rows[sources]
        if measure.counted is None:
            return _Measurements(nodes[rows], self.index.numbers[ends])
        is_counted = _contains(self.find_nodes(measure.counted), ends)
        rows = rows[is_counted]
        if len(measure.steps) > 1:
            rows = np.unique(rows * self.index.node_count + ends[is_counted]) // self.index.node_count
        return _Measurements(nodes, np.bincount(rows, minlength=len(nodes)).astype(float))


def _contains(sorted_nodes: IntArray, nodes: IntArray) -> BoolArray:
    if not len(sorted_nodes):
        return np.zeros(len(nodes), bool)
    return np.asarray(sorted_nodes.take(sorted_nodes.searchsorted(nodes), mode="clip") == nodes)
