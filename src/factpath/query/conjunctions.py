"""A graph pattern as a union of conjunctions, whose steps can be evaluated in any order that binds their inputs."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from factpath.query.algebra import Clause, Element, Exists, Group, Triple, Union, Unsupported, UnsupportedPatternError

MAX_ALTERNATIVES = 16
MAX_STEPS = 24  # per conjunction


@dataclass(frozen=True, eq=False)
class Step:
    element: Triple | Clause
    inputs: frozenset[str]  # must be bound before it
    outputs: frozenset[str]

    @property
    def variables(self) -> frozenset[str]:
        return self.inputs | self.outputs


class Negation(NamedTuple):
    steps: tuple[Step, ...]
    inputs: frozenset[str]


class _LocalVariables(NamedTuple):
    """Variables that are unbound where SPARQL evaluates `steps`. If another step bound one, order would matter."""

    variables: frozenset[str]
    steps: tuple[Step, ...]


class Conjunction(NamedTuple):
    steps: tuple[Step, ...] = ()
    negations: tuple[Negation, ...] = ()
    variables: frozenset[str] = frozenset()  # those in scope, which excludes the ones inside EXISTS
    local_variables: tuple[_LocalVariables, ...] = ()

    def list_all_steps(self) -> list[Step]:
        return [*self.steps, *(step for negation in self.negations for step in negation.steps)]

    def join(self, other: Conjunction) -> Conjunction:
        if len(self.steps) + len(other.steps) + len(self.negations) + len(other.negations) > MAX_STEPS:
            raise UnsupportedPatternError(f"more than {MAX_STEPS} patterns in a group")
        return Conjunction(
            self.steps + other.steps,
            self.negations + other.negations,
            self.variables | other.variables,
            self.local_variables + other.local_variables,
        )


def list_conjunctions(group: Group, outer_variables: frozenset[str] = frozenset()) -> list[Conjunction]:
    """Distribute joins over unions. `outer_variables` are those that an enclosing EXISTS substitutes."""
    conjunctions = _flatten_group(group, outer_variables)
    for conjunction in conjunctions:
        _check_scopes(conjunction)
    return conjunctions


def _flatten_group(group: Group, outer_variables: frozenset[str]) -> list[Conjunction]:
    conjunctions = [Conjunction()]
    for element in sorted(group, key=_is_filter):  # a filter applies to its whole group
        conjunctions = [
            conjunction.join(alternative)
            for conjunction in conjunctions
            for alternative in _flatten_element(element, conjunction.variables | outer_variables, outer_variables)
        ]
        _check_alternative_count(conjunctions)
    return conjunctions


def _is_filter(element: Element) -> bool:
    return isinstance(element, Clause | Exists) and element.keyword in ("FILTER", "EXISTS", "NOT EXISTS")


def _flatten_element(element: Element, scope: frozenset[str], outer_variables: frozenset[str]) -> list[Conjunction]:
    match element:
        case Unsupported():
            raise UnsupportedPatternError(element.description)
        case Union():
            alternatives: list[Conjunction] = []
            for group in element.alternatives:
                alternatives += _flatten_group(group, outer_variables)
                _check_alternative_count(alternatives)
            return alternatives
        case Triple() | Clause(keyword="VALUES"):
            return [Conjunction((Step(element, frozenset(), element.variables),), variables=element.variables)]
        case Clause():
            step = Step(element, element.variables & scope, element.outputs - scope)
            return [Conjunction((step,), (), step.outputs, (_LocalVariables(element.variables - scope, (step,)),))]
        case Exists(keyword="EXISTS"):
            return [
                inner._replace(
                    variables=frozenset(),
                    local_variables=(*inner.local_variables, _LocalVariables(inner.variables - scope, inner.steps)),
                )
                for inner in _flatten_group(element.group, scope)
            ]
    return [_flatten_negation(element, scope)]


def _flatten_negation(element: Exists, scope: frozenset[str]) -> Conjunction:
    """Return one negation for each alternative of the negated pattern."""
    is_minus = element.keyword == "MINUS"
    negations = []
    for inner in list_conjunctions(element.group, frozenset() if is_minus else scope):
        if inner.negations:
            raise UnsupportedPatternError("a negation inside a negation")
        inputs = scope & (inner.variables if is_minus else element.variables)
        if inputs or not is_minus:  # MINUS removes nothing without a shared variable
            negations.append(Negation(inner.steps, inputs))
    return Conjunction((), tuple(negations), local_variables=(_LocalVariables(element.variables - scope, ()),))


def _check_alternative_count(conjunctions: list[Conjunction]) -> None:
    if len(conjunctions) > MAX_ALTERNATIVES:
        raise UnsupportedPatternError(f"more than {MAX_ALTERNATIVES} combinations of alternatives")


def _check_scopes(conjunction: Conjunction) -> None:
    for local, step in product(conjunction.local_variables, conjunction.steps):
        if step not in local.steps and (variables := local.variables & step.outputs):
            raise UnsupportedPatternError(f"{min(variables)} in two scopes")
    for negation, step in product(conjunction.negations, conjunction.steps):
        if step.outputs & negation.inputs and isinstance(step.element, Clause) and step.element.keyword != "VALUES":
            raise UnsupportedPatternError(f"a negation that depends on {step.element.keyword}")
