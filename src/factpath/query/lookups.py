"""The steps of a search that the triple store evaluates: types, names, attributes, filters, VALUES and OPTIONAL."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from factpath.core.arrays import IntArray
from factpath.query.bindings import UNBOUND, Bindings, find_first_rows
from factpath.query.conjunctions import Step
from factpath.query.parser import ANONYMOUS_PREFIX
from factpath.query.store import Solutions
from factpath.query.terms import parse_value
from factpath.query.view import RdfView
from factpath.query.worker import BLANK_NODE_FUNCTION

GROUP_VARIABLE = f"{ANONYMOUS_PREFIX}group"


class TermCodes:
    """The integer codes of one query's terms. An entity's code is its id."""

    def __init__(self, view: RdfView) -> None:
        self._view = view
        self._entity_count = len(view.graph.nodes)
        self._codes: dict[str | None, int] = {None: UNBOUND}
        self._other_terms: list[str] = []

    def encode_term(self, term: str | None) -> int:
        if term is not None and term not in self._codes:
            entity = self._view.find_entity(term)
            self._codes[term] = self._entity_count + len(self._other_terms) if entity is None else entity
            if entity is None:
                self._other_terms.append(term)
        return self._codes[term]

    def decode_terms(self, codes: IntArray) -> list[str | None]:
        terms = np.full(len(codes), None, object)
        is_other = codes >= self._entity_count
        is_entity = (codes != UNBOUND) & ~is_other
        terms[is_entity] = self._view.get_entity_terms(codes[is_entity])
        terms[is_other] = [self._other_terms[index] for index in codes[is_other] - self._entity_count]
        return list(terms)


class StepMatches(NamedTuple):
    row_groups: IntArray  # [rows] the rows of a group have the same inputs
    match_groups: IntArray  # [matches] sorted
    values: dict[str, IntArray]  # [matches] of each newly bound variable


def match_step(
    bindings: Bindings, step: Step, *, codes: TermCodes, evaluate: Callable[[str], Solutions]
) -> StepMatches:
    """Evaluate `step` once for each distinct assignment of its variables in `bindings`."""
    inputs = sorted(step.variables & bindings.values.keys())
    outputs = sorted(step.outputs - bindings.values.keys())
    row_groups = bindings.compute_group_ids(inputs)
    first_rows = find_first_rows(row_groups)
    columns = {variable: codes.decode_terms(bindings.values[variable][first_rows]) for variable in inputs}
    values = _format_values(columns, len(first_rows))
    solutions = evaluate(f"SELECT DISTINCT {GROUP_VARIABLE} {' '.join(outputs)} {{ {values} {step.element.text} }}")
    result_columns = {
        f"?{variable}": [row[index] for row in solutions.rows] for index, variable in enumerate(solutions.variables)
    }
    match_groups = np.array([parse_value(str(term)) for term in result_columns.pop(GROUP_VARIABLE)], np.int64)
    order = np.argsort(match_groups, kind="stable")
    return StepMatches(
        row_groups,
        match_groups[order],
        {
            variable: np.array(list(map(codes.encode_term, terms)), np.int64)[order]
            for variable, terms in result_columns.items()
        },
    )


def _format_values(columns: dict[str, list[str | None]], row_count: int) -> str:
    """Return a VALUES clause with a row number. A blank node is passed as its label, and restored by a BIND."""
    cells_by_variable = {GROUP_VARIABLE: list(map(str, range(row_count)))}
    bind_clauses = []
    for index, (variable, terms) in enumerate(columns.items()):
        cells = [term or "UNDEF" for term in terms]
        if not any(cell.startswith("_:") for cell in cells):
            cells_by_variable[variable] = cells
            continue
        term_variable = f"{ANONYMOUS_PREFIX}term_{index}"
        label_variable = f"{ANONYMOUS_PREFIX}label_{index}"
        cells_by_variable[term_variable] = ["UNDEF" if cell.startswith("_:") else cell for cell in cells]
        cells_by_variable[label_variable] = [f'"{cell[2:]}"' if cell.startswith("_:") else "UNDEF" for cell in cells]
        bind_clauses.append(f"BIND(COALESCE({term_variable}, <{BLANK_NODE_FUNCTION}>({label_variable})) AS {variable})")
    rows = "".join(f"({' '.join(cells)})" for cells in zip(*cells_by_variable.values(), strict=True))
    return f"VALUES ({' '.join(cells_by_variable)}) {{ {rows} }} {' '.join(bind_clauses)}"
