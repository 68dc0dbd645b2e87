"""From the triple store's solutions and the search's bindings to the rows of a result."""

from itertools import islice

import numpy as np

from factpath.graph.adjacency import edges_to_facts
from factpath.query.bindings import Bindings
from factpath.query.lookups import TermCodes
from factpath.query.results import ABSENT, ENTAILED, GRAPH, KNOWN, PREDICTED, ProofFact, ResultRow
from factpath.query.terms import format_value
from factpath.query.view import RdfView

MAX_PROVED_ROWS = 1000  # among those that the graph gives
YES = format_value("yes")
NO = format_value("no")


def build_select_rows(
    exact_rows: list[ResultRow], bindings: Bindings, *, top: int, view: RdfView, codes: TermCodes
) -> list[ResultRow]:
    """Return `exact_rows` with their proofs, then the `top` other rows of `bindings`."""
    columns = [codes.decode_terms(column) for column in bindings.values.values()]
    row_terms = list(zip(*columns, strict=True)) if columns else [()] * bindings.row_count
    index_by_terms = {terms: index for index, terms in enumerate(row_terms)}
    exact_terms = {row.terms for row in exact_rows}
    proved_indices = [index_by_terms[row.terms] for row in exact_rows[:MAX_PROVED_ROWS] if row.terms in index_by_terms]
    candidate_indices = np.flatnonzero(~bindings.is_known & (bindings.probabilities > 0)).tolist()
    predicted_indices = list(islice((index for index in candidate_indices if row_terms[index] not in exact_terms), top))
    indices = [*(index for index in proved_indices if bindings.is_known[index]), *predicted_indices]
    proofs = dict(
        zip((row_terms[index] for index in indices), build_proofs(bindings.proofs[indices], view), strict=True)
    )
    return [
        *(row._replace(proof=proofs.get(row.terms, ())) for row in exact_rows[:MAX_PROVED_ROWS]),
        *exact_rows[MAX_PROVED_ROWS:],
        *(
            ResultRow(row_terms[index], float(bindings.probabilities[index]), PREDICTED, proofs[row_terms[index]])
            for index in predicted_indices
        ),
    ]


def build_ask_row(exact_row: ResultRow, bindings: Bindings, view: RdfView) -> ResultRow:
    """Return the more probable answer. A "no" has the best proof of "yes", which shows what is missing."""
    if not bindings.row_count:
        return exact_row
    [proof] = build_proofs(bindings.proofs, view)
    if exact_row.terms == (YES,):
        return exact_row._replace(proof=proof if bindings.is_known[0] else ())
    probability = float(bindings.probabilities[0])
    if probability >= 0.5:
        return ResultRow((YES,), probability, PREDICTED, proof)
    return ResultRow((NO,), 1 - probability, GRAPH, proof)


def build_count_row(known_count: int, bindings: Bindings) -> ResultRow:
    """Return the expected count: the known rows, less those that a negation may remove, plus the predicted ones."""
    gain = bindings.probabilities[~bindings.is_known].sum()
    loss = (1 - bindings.probabilities[bindings.is_known]).sum()
    description = f"expected count: {known_count} known + {gain:.2f} predicted"
    if loss >= 0.005:
        description += f" - {loss:.2f} predicted to fail a negation"
    expected_count = round(float(known_count + gain - loss), 6)
    return ResultRow((format_value(expected_count),), np.nan, PREDICTED, description=description)


def build_proofs(proofs: np.ndarray, view: RdfView) -> list[tuple[ProofFact, ...]]:
    """Decode `proofs` [rows, facts] of `PROOF_DTYPE`."""
    is_fact = proofs["edge"][..., 0] >= 0
    # Of a negated pattern, only the facts that the graph lacks are in doubt.
    is_negated = is_fact & proofs["is_negated"]
    is_fact[is_negated] = ~view.graph.adjacency.contains_edges(proofs["edge"][is_negated])
    records = proofs[is_fact]
    facts = edges_to_facts(records["edge"])
    heads, relations, tails = facts.T
    statuses = np.select(
        [records["is_negated"], view.graph.contains_facts(facts), records["probability"] == 1],
        [ABSENT, KNOWN, ENTAILED],
        PREDICTED,
    )
    proof_facts = map(
        ProofFact,
        view.identifiers[heads],
        view.graph.relations.array.take(relations).tolist(),
        view.identifiers[tails],
        statuses.tolist(),
        records["probability"].tolist(),
        view.names[heads],
        view.names[tails],
        strict=True,
    )
    return [tuple(islice(proof_facts, size)) for size in is_fact.sum(axis=1).tolist()]
