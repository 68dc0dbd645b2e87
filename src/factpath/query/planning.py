"""The order of a conjunction's steps: from the constants toward the selected variables, with filters first."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from factpath.graph.adjacency import invert_relation
from factpath.query.algebra import Clause, Triple, is_variable
from factpath.query.conjunctions import Step
from factpath.query.terms import TYPE_TERM
from factpath.query.view import RdfView

type Node = str | int  # a variable, or the id of an entity


class EdgePattern(NamedTuple):
    """A triple pattern between entities. Only these are predicted."""

    source: Node
    relation: int  # directed
    target: Node

    def invert(self) -> EdgePattern:
        return EdgePattern(self.target, invert_relation(self.relation), self.source)


class PlannedStep(NamedTuple):
    step: Step
    edge: EdgePattern | None  # from its bound end. None if the triple store evaluates the step.
    anchors: list[EdgePattern]  # the later patterns that lead from a constant to the edge's target
    is_last_edge: bool
    live_variables: frozenset[str]  # those that later steps or the result need


class _Priority(IntEnum):
    FILTER = auto()
    LOOKUP = auto()  # of a bound subject's attribute, or an expression
    EDGE_CHECK = auto()
    EDGE_FROM_VARIABLE = auto()
    INVERSE_LOOKUP = auto()
    LISTED_VALUES = auto()  # VALUES, or a triple with a constant
    EDGE_FROM_CONSTANT = auto()
    TYPE_SCAN = auto()
    ATTRIBUTE_SCAN = auto()
    EDGE_SCAN = auto()
    OPTIONAL = auto()


def find_edge_pattern(step: Step, view: RdfView) -> EdgePattern | None:
    triple = step.element
    if not isinstance(triple, Triple) or triple.predicate not in view.entity_relations:
        return None
    source, target = (term if is_variable(term) else view.find_entity(term) for term in (triple.subject, triple.object))
    if source is None or target is None:
        return None
    return EdgePattern(source, 2 * view.entity_relations[triple.predicate], target)


def plan_steps(
    steps: Iterable[Step], view: RdfView, *, inputs: frozenset[str], outputs: frozenset[str]
) -> list[PlannedStep]:
    """Order `steps` greedily. Among equals, the one farthest from `outputs` is first, so that it restricts the rest."""
    pending = {step: find_edge_pattern(step, view) for step in steps}
    distances = _compute_distances(list(pending), outputs)
    bound = inputs
    plan = []
    while pending:
        step = min(
            (step for step in pending if step.inputs <= bound),
            key=lambda step: (
                _get_priority(step, pending[step], bound),
                -max((distances[variable] for variable in step.variables), default=0),
            ),
        )
        edge = pending.pop(step)
        if edge and _rank_source(edge.target, bound) < _rank_source(edge.source, bound):
            edge = edge.invert()
        later_edges = [oriented for later in pending.values() if later for oriented in (later, later.invert())]
        anchors = [later for later in later_edges if edge and type(later.source) is int and later.target == edge.target]
        bound |= step.outputs
        live_variables = bound & outputs.union(*(later.variables for later in pending))
        plan.append(PlannedStep(step, edge, anchors, not later_edges, live_variables))
    return plan


def _rank_source(node: Node, bound: frozenset[str]) -> int:
    """The predictor's cost grows with the number of distinct sources, so a constant is the best one."""
    return 0 if isinstance(node, int) else 1 if node in bound else 2


def _get_priority(step: Step, edge: EdgePattern | None, bound: frozenset[str]) -> _Priority:
    element = step.element
    if isinstance(element, Clause) and element.keyword == "OPTIONAL":
        return _Priority.OPTIONAL
    if step.outputs <= bound:
        return _Priority.EDGE_CHECK if edge else _Priority.FILTER
    if isinstance(element, Clause):
        return _Priority.LOOKUP if element.keyword == "BIND" or step.outputs & bound else _Priority.LISTED_VALUES
    has_constant = not (is_variable(element.subject) and is_variable(element.object))
    if edge and step.outputs & bound:
        return _Priority.EDGE_FROM_VARIABLE
    if edge:
        return _Priority.EDGE_FROM_CONSTANT if has_constant else _Priority.EDGE_SCAN
    if step.outputs & bound:
        return _Priority.LOOKUP if element.subject in bound else _Priority.INVERSE_LOOKUP
    if element.predicate == TYPE_TERM:
        return _Priority.TYPE_SCAN
    return _Priority.LISTED_VALUES if has_constant else _Priority.ATTRIBUTE_SCAN


def _compute_distances(steps: list[Step], outputs: frozenset[str]) -> dict[str, int]:
    """Return each variable's number of steps from the nearest of `outputs`, or `len(steps)` if none leads there."""
    distances = {variable: 0 if variable in outputs else len(steps) for step in steps for variable in step.variables}
    for _ in steps:
        for step in steps:
            nearest = min((distances[variable] for variable in step.variables), default=0)
            distances |= {variable: min(distances[variable], nearest + 1) for variable in step.variables}
    return distances
