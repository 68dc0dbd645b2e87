"""Beam search for the solutions of a pattern over known and predicted facts.

It follows CQD (Arakelyan et al., 2021), with the product t-norm. Departures: the scores are calibrated probabilities,
known facts are followed from every partial solution and not only from the beam, and proofs are kept, so that one
predicted fact never counts twice.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray, IntArray, concatenate_ranges, pack_pairs
from factpath.query.algebra import UnsupportedPatternError
from factpath.query.bindings import NO_KEY, Bindings, combine_proofs, concatenate_bindings, find_first_rows
from factpath.query.conjunctions import Conjunction, Negation, Step
from factpath.query.lookups import TermCodes, match_step
from factpath.query.parser import ANONYMOUS_PREFIX
from factpath.query.planning import EdgePattern, Node, PlannedStep, plan_steps
from factpath.query.scoring import EdgeScorer, ScoredEdges
from factpath.query.store import Deadline, Solutions
from factpath.query.view import RdfView

_ROW_VARIABLE = f"{ANONYMOUS_PREFIX}row"
_MAX_BEAM_CANDIDATES = 20_000  # bounds the cost of `estimate_missing_edges`


class SearchOptions(NamedTuple):
    beam_width: int = 16  # the entities from which a step predicts
    answers_per_entity: int = 80
    answers_per_step: int = 300  # for the last edge pattern: shared by the beam, if that gives each entity more
    max_scored_edges: int = 256  # per step, among edges with both ends given
    max_negated_rows: int = 150  # the known, and the predicted, rows from which a negated pattern predicts
    max_proofs: int = 4  # per partial solution
    max_rows: int = 300_000  # partial solutions per step
    rank_discount: float = 1.0  # see `combine_proofs`


class Join(NamedTuple):
    bindings: Bindings  # a row for each match
    match_indices: IntArray


class ProofSearch:
    """The search for one query. Without a `scorer`, it finds only the proofs of known rows."""

    def __init__(
        self,
        view: RdfView,
        scorer: EdgeScorer | None,
        *,
        options: SearchOptions,
        codes: TermCodes,
        evaluate: Callable[[str], Solutions],
        deadline: Deadline,
    ) -> None:
        self.is_truncated = False  # whether `max_rows` was reached
        self.has_skipped_known_rows = False  # whether nothing was predicted from some certain partial solution
        self._view = view
        self._entity_count = len(view.graph.nodes)
        self._scorer = scorer
        self._options = options
        self._codes = codes
        self._evaluate = evaluate
        self._deadline = deadline
        self._anchor_answers: dict[EdgePattern, pd.Series] = {}

    def find_rows(self, conjunctions: list[Conjunction], variables: list[str]) -> Bindings:
        """Return each distinct assignment of `variables` with its probability and best proof, best first."""
        tables = []
        for conjunction in conjunctions:
            outputs = conjunction.variables.intersection(variables)
            needed_variables = outputs.union(*(negation.inputs for negation in conjunction.negations))
            plan = plan_steps(conjunction.steps, self._view, inputs=frozenset(), outputs=needed_variables)
            bindings = self._run_plan(Bindings.create_known({}, 1), plan)
            for negation in conjunction.negations:
                bindings = self._apply_negation(bindings, negation)
            tables.append(bindings.project(outputs).project(variables))
        return combine_proofs(concatenate_bindings(tables), rank_discount=self._options.rank_discount)

    def _run_plan(self, bindings: Bindings, plan: list[PlannedStep]) -> Bindings:
        """The rows are sorted before and after each step."""
        for planned_step in plan:
            self._deadline.raise_if_expired()
            if not bindings.row_count:
                return bindings.project(plan[-1].live_variables)
            if edge := planned_step.edge:
                bindings = self._match_edge(bindings, edge, planned_step)
            else:
                bindings = self._match_in_store(bindings, planned_step.step)
            bindings = bindings.take(bindings.probabilities > 0).project(sorted(planned_step.live_variables))
            is_last = planned_step is plan[-1]
            bindings = bindings.prune(max_proofs=self._options.max_rows if is_last else self._options.max_proofs)
        return bindings

    def _match_in_store(self, bindings: Bindings, step: Step) -> Bindings:
        matches = match_step(bindings, step, codes=self._codes, evaluate=self._evaluate)
        joined, indices = self._join_sorted(bindings, matches.row_groups, matches.match_groups)
        return joined.bind({variable: codes[indices] for variable, codes in matches.values.items()})

    def _match_edge(self, bindings: Bindings, edge: EdgePattern, planned_step: PlannedStep) -> Bindings:
        if isinstance(edge.source, str) and edge.source not in bindings.values:
            joined = self._join_ranges(
                bindings, np.zeros(bindings.row_count, np.int64), np.full(bindings.row_count, self._entity_count)
            )
            bindings = joined.bindings.bind({edge.source: joined.match_indices})
        for variable in bindings.values.keys() & {edge.source, edge.target}:
            bindings = bindings.take(bindings.values[str(variable)] < self._entity_count)
        scorer = self._scorer if self._scorer and self._scorer.is_calibrated(edge.relation) else None
        if isinstance(edge.target, int) or edge.target in bindings.values:
            return self._check_edge(bindings, edge, scorer)
        tables = [self._follow_known_edges(bindings, edge)]
        if scorer and bindings.row_count:
            tables.append(self._follow_predicted_edges(bindings, edge, planned_step, scorer))
        return concatenate_bindings(tables)

    def _check_edge(self, bindings: Bindings, edge: EdgePattern, scorer: EdgeScorer | None) -> Bindings:
        """Match `edge`, both of whose ends are bound."""
        edges = _build_edges(bindings, edge)
        is_known = self._view.graph.adjacency.contains_edges(edges)
        known_bindings = _add_known_facts(bindings.take(is_known), edges[is_known])
        if not scorer or is_known.all():
            return known_bindings
        bindings = bindings.take(~is_known)
        edges = edges[~is_known]
        probabilities = self._score_best_edges(edges, edge, scorer)
        self.has_skipped_known_rows |= bool(np.isnan(probabilities[bindings.is_known]).any())
        keys = scorer.compute_fact_keys(edges)
        predicted_bindings = bindings.add_facts(edges, np.nan_to_num(probabilities), keys=keys, is_known=False)
        return concatenate_bindings([known_bindings, predicted_bindings])

    def _score_best_edges(self, edges: IntArray, pattern: EdgePattern, scorer: EdgeScorer) -> FloatArray:
        """Return the probabilities of the first `edges`, and of a constant's top answers. The others are NaN."""
        probabilities = np.full(len(edges), np.nan)
        if isinstance(pattern.source, int) and len(edges) > self._options.max_scored_edges:
            top_answers = self._predict_anchor(pattern, scorer)
            probabilities[:] = top_answers.reindex(edges[:, 2])
        rows = np.flatnonzero(np.isnan(probabilities) & (pd.factorize(edges[:, 0])[0] < self._options.beam_width))
        edge_ids = pd.factorize(pack_pairs(edges[rows, 0], edges[rows, 2]))[0]
        is_scored = edge_ids < self._options.max_scored_edges
        if is_scored.any():
            distinct_edges = edges[rows[is_scored][find_first_rows(edge_ids[is_scored])]]
            probabilities[rows[is_scored]] = scorer.score_edges(distinct_edges)[edge_ids[is_scored]]
        return probabilities

    def _predict_anchor(self, anchor: EdgePattern, scorer: EdgeScorer) -> pd.Series:
        """Return the probabilities, by entity, of the top answers of a pattern whose source is a constant."""
        if anchor not in self._anchor_answers:
            scored = scorer.predict_edges(np.array([anchor.source]), anchor.relation, self._options.answers_per_entity)
            self._anchor_answers[anchor] = pd.Series(scored.probabilities, scored.edges[:, 2])
        return self._anchor_answers[anchor]

    def _follow_known_edges(self, bindings: Bindings, edge: EdgePattern) -> Bindings:
        adjacency = self._view.graph.adjacency
        heads = _get_entities(bindings, edge.source)
        joined, indices = self._join_ranges(
            bindings, *adjacency.locate_answers(heads, np.full(len(heads), edge.relation))
        )
        joined = joined.bind({str(edge.target): adjacency.tails[indices].astype(np.int64)})
        return _add_known_facts(joined, _build_edges(joined, edge))

    def _follow_predicted_edges(
        self, bindings: Bindings, edge: EdgePattern, planned_step: PlannedStep, scorer: EdgeScorer
    ) -> Bindings:
        heads = _get_entities(bindings, edge.source)
        beam = self._select_beam(heads, bindings.probabilities, edge.relation, scorer)
        self.has_skipped_known_rows |= not np.isin(heads[bindings.is_known], beam.index).all()
        top_k = max(
            self._options.answers_per_entity, planned_step.is_last_edge * self._options.answers_per_step // len(beam)
        )
        scored = scorer.predict_edges(beam.index.to_numpy(), edge.relation, top_k)
        if anchors := planned_step.anchors:
            edges = self._list_anchored_edges(beam, edge.relation, anchors, scored.edges, scorer)
            if len(edges):
                probabilities = np.concatenate([scored.probabilities, scorer.score_edges(edges)])
                scored = ScoredEdges(np.concatenate([scored.edges, edges]), probabilities)
        order = np.argsort(scored.edges[:, 0], kind="stable")
        joined, indices = self._join_sorted(bindings, heads, scored.edges[order, 0])
        edges = scored.edges[order[indices]]
        return joined.bind({str(edge.target): edges[:, 2]}).add_facts(
            edges, scored.probabilities[order[indices]], keys=scorer.compute_fact_keys(edges), is_known=False
        )

    def _select_beam(self, heads: IntArray, probabilities: FloatArray, relation: int, scorer: EdgeScorer) -> pd.Series:
        """Return the probabilities, by entity, of the `heads` that are expected to give the most predicted rows."""
        rows = find_first_rows(pd.factorize(heads)[0])[:_MAX_BEAM_CANDIDATES]
        if len(rows) > self._options.beam_width:
            priorities = probabilities[rows] * scorer.estimate_missing_edges(heads[rows], relation)
            rows = rows[np.argsort(-priorities, kind="stable")[: self._options.beam_width]]
        return pd.Series(probabilities[rows], heads[rows])

    def _list_anchored_edges(
        self, beam: pd.Series, relation: int, anchors: list[EdgePattern], scored_edges: IntArray, scorer: EdgeScorer
    ) -> IntArray:
        """Return the best further edges from `beam` to the answers of `anchors`, which its own top answers may miss."""
        adjacency = self._view.graph.adjacency
        answers = []
        for anchor in anchors:
            head = np.array([anchor.source])
            answers.append(pd.Series(1.0, adjacency.get_answers(head, np.array([anchor.relation])).tails))
            if scorer.is_calibrated(anchor.relation):
                answers.append(self._predict_anchor(anchor, scorer))
        tails = pd.concat(answers).groupby(level=0).sum().nlargest(self._options.max_rows // len(beam))
        order = np.argsort(-np.outer(beam, tails), axis=None, kind="stable")
        head_indices, tail_indices = np.unravel_index(order, (len(beam), len(tails)))
        edges = np.column_stack([beam.index[head_indices], np.full(len(order), relation), tails.index[tail_indices]])
        is_scored = np.isin(pack_pairs(edges[:, 0], edges[:, 2]), pack_pairs(scored_edges[:, 0], scored_edges[:, 2]))
        return edges[~is_scored & ~adjacency.contains_edges(edges)][: self._options.max_scored_edges]

    def _apply_negation(self, bindings: Bindings, negation: Negation) -> Bindings:
        """Drop the rows for which the negated pattern is known, and weight the others by its complement."""
        inputs = negation.inputs | {_ROW_VARIABLE}
        plan = plan_steps(negation.steps, self._view, inputs=inputs, outputs=frozenset([_ROW_VARIABLE]))
        known_matches = self._match_negated_pattern(bindings, negation, plan, scorer=None, beam_width=0)
        bindings = bindings.take(~np.isin(np.arange(bindings.row_count), known_matches.values[_ROW_VARIABLE])).sort()
        if not self._scorer:
            return bindings
        # A pattern with variables of its own costs a prediction for each row, and any other only a score.
        is_check = all(step.variables <= inputs for step in negation.steps)
        capacity = self._options.max_scored_edges if is_check else self._options.max_negated_rows
        is_examined = _select_best_groups(bindings, negation.inputs, bindings.is_known, capacity)
        is_examined |= _select_best_groups(bindings, negation.inputs, ~bindings.is_known, capacity)
        self.has_skipped_known_rows |= bool((bindings.is_known & ~is_examined).any())
        is_kept = is_examined | bindings.is_known  # an unexamined predicted row would be overconfident
        matches = self._match_negated_pattern(
            bindings.take(is_examined), negation, plan, scorer=self._scorer, beam_width=2 * capacity
        )
        rows = np.flatnonzero(is_examined[is_kept])[matches.values[_ROW_VARIABLE]]
        return bindings.take(is_kept).add_negations(rows, matches.proofs, matches.probabilities)

    def _match_negated_pattern(
        self,
        bindings: Bindings,
        negation: Negation,
        plan: list[PlannedStep],
        *,
        scorer: EdgeScorer | None,
        beam_width: int,
    ) -> Bindings:
        """Return the probability of the pattern for each row that matches it, given the facts of that row's proof."""
        search = ProofSearch(
            self._view,
            scorer,
            options=self._options._replace(beam_width=beam_width, max_scored_edges=2 * self._options.max_scored_edges),
            codes=self._codes,
            evaluate=self._evaluate,
            deadline=self._deadline,
        )
        values = bindings.project(negation.inputs).values | {_ROW_VARIABLE: np.arange(bindings.row_count)}
        premises = Bindings.create_known(values, bindings.row_count)._replace(proofs=bindings.proofs)
        matches = search._run_plan(premises, plan).project([_ROW_VARIABLE])
        if search.is_truncated:
            raise UnsupportedPatternError(f"a negation with more than {self._options.max_rows} partial solutions")
        matches = matches._replace(proofs=matches.proofs[:, bindings.proofs.shape[1] :])
        return combine_proofs(matches, rank_discount=self._options.rank_discount)

    def _join_sorted(self, bindings: Bindings, row_keys: IntArray, sorted_match_keys: IntArray) -> Join:
        starts = np.searchsorted(sorted_match_keys, row_keys)
        return self._join_ranges(bindings, starts, np.searchsorted(sorted_match_keys, row_keys, "right") - starts)

    def _join_ranges(self, bindings: Bindings, starts: IntArray, sizes: IntArray) -> Join:
        """Pair each row with its range of matches. Beyond `max_rows`, the least probable rows lose theirs."""
        self.is_truncated |= bool(sizes.sum() > self._options.max_rows)
        sizes = np.diff(np.minimum(np.cumsum(sizes), self._options.max_rows), prepend=0)
        return Join(bindings.take(np.repeat(np.arange(len(sizes)), sizes)), concatenate_ranges(starts, sizes))


def _get_entities(bindings: Bindings, node: Node) -> IntArray:
    return bindings.values[node] if isinstance(node, str) else np.full(bindings.row_count, node)


def _build_edges(bindings: Bindings, edge: EdgePattern) -> IntArray:
    return np.column_stack([_get_entities(bindings, node) for node in edge])


def _add_known_facts(bindings: Bindings, edges: IntArray) -> Bindings:
    return bindings.add_facts(edges, np.ones(len(edges)), keys=np.full(len(edges), NO_KEY), is_known=True)


def _select_best_groups(bindings: Bindings, variables: frozenset[str], mask: BoolArray, group_count: int) -> BoolArray:
    """Return the rows in `mask` that have one of its first `group_count` assignments of `variables`."""
    is_selected = mask.copy()
    is_selected[mask] = bindings.take(mask).compute_group_ids(variables) < group_count
    return is_selected
