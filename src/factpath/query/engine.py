"""The query engine: exact rows from the triple store, then predicted rows from the link predictor."""

import re
import threading
import warnings
from functools import partial
from typing import NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.graph import Graph
from factpath.names.lookup import NameLookup
from factpath.query import terms
from factpath.query.algebra import Clause, Count, Triple, UnsupportedPatternError
from factpath.query.bindings import UNBOUND
from factpath.query.conjunctions import Conjunction, Step, list_conjunctions
from factpath.query.lookups import TermCodes
from factpath.query.planning import find_edge_pattern
from factpath.query.resolution import QueryResolver, ResolvedQuery
from factpath.query.results import QueryResult, QueryWarning, ResultRow, build_result_table
from factpath.query.rows import NO, YES, build_ask_row, build_count_row, build_select_rows
from factpath.query.scoring import EdgeScorer
from factpath.query.search import ProofSearch, SearchOptions
from factpath.query.store import Deadline, QueryLimits, QuerySyntaxError, TripleStore
from factpath.query.tokens import TokenType
from factpath.query.view import RdfView

DEFAULT_LIMITS = QueryLimits()
MAX_EXHAUSTIVE_ENTITIES = 200  # the search of a graph this small prunes no entity
_MAX_ANSWERS_PER_STEP = 20_000
_COUNT_BEAM_WIDTH = 128
_COUNT_ANSWERS_PER_STEP = 1000


class _Request(NamedTuple):
    query: ResolvedQuery
    top: int
    scorer: EdgeScorer | None  # None for known facts only
    limits: QueryLimits
    deadline: Deadline


class QueryEngine:
    """Answers SELECT and ASK queries over `graph`. Without a `scorer`, it predicts nothing. It is thread-safe."""

    def __init__(
        self,
        graph: Graph,
        scorer: EdgeScorer | None = None,
        *,
        attribute_reader: AttributeReader | None = None,
        entity_lookup: NameLookup | None = None,
    ) -> None:
        self.view = RdfView(graph, attribute_reader or AttributeReader(graph, []))
        self.search_options = SearchOptions()
        if (entity_count := len(graph.nodes)) <= MAX_EXHAUSTIVE_ENTITIES:
            self.search_options = SearchOptions(
                beam_width=entity_count,
                answers_per_entity=entity_count,
                max_scored_edges=entity_count**2,
                max_negated_rows=entity_count,
            )
        self._scorer = scorer
        self._resolver = QueryResolver(self.view, entity_lookup=entity_lookup or NameLookup.from_entities(graph))
        self._store = TripleStore(self.view)
        self._lock = threading.Lock()

    def query(self, sparql: str, top: int = 100, predicted: bool = True) -> pd.DataFrame:
        """Return the result of `execute_query` as a table of identifiers and values, and warn of its notes."""
        table = build_result_table(self.execute_query(sparql, top=top, predicted=predicted), self.view)
        for note in table.attrs["notes"]:
            warnings.warn(note, QueryWarning, stacklevel=3)
        return table

    def resolve_query(self, sparql: str) -> ResolvedQuery:
        """Return the tokens of `sparql` with the graph's IRIs, without evaluating it."""
        with self._lock:
            return self._resolver.resolve_query(sparql)

    def execute_query(
        self,
        sparql: str,
        *,
        top: int = 100,
        predicted: bool = True,
        include_proofs: bool = True,
        limits: QueryLimits = DEFAULT_LIMITS,
    ) -> QueryResult:
        """Return the rows that the graph gives, then at most `top` predicted ones.

        Without `predicted` and `include_proofs`, only the triple store runs.
        """
        with self._lock:
            query = self._resolver.resolve_query(sparql)
            predicates = _list_predicates(query)
            self._store.load_predicates(self.view.predicates if query.algebra.reads_all_predicates else predicates)
            request = _Request(
                query, top, self._scorer if predicted else None, limits, Deadline(limits.timeout_seconds)
            )
            notes = tuple(note for term, note in self.view.attribute_notes.items() if term in predicates)
            result = self._evaluate_exactly(request)._replace(notes=notes)
            if not (request.scorer or include_proofs):
                return result
            try:
                return self._add_search_rows(request, result)
            except UnsupportedPatternError as error:
                note = f"Only known facts were used: the query is beyond prediction, because it has {error}."
            except FactpathError as error:
                note = f"Only known facts were used, because the prediction stopped. {error}"
            return result._replace(notes=(*notes, note)) if request.scorer else result

    def _evaluate_exactly(self, request: _Request) -> QueryResult:
        query = request.query
        try:
            solutions = self._store.evaluate_query(query.text, limits=request.limits, deadline=request.deadline)
        except QuerySyntaxError as error:
            raise FactpathError(query.describe_syntax_error(str(error))) from None
        if query.algebra.is_ask:
            return QueryResult(["answer"], [ResultRow((YES if solutions.rows else NO,))], True, query.unknown_terms)
        rows = [ResultRow(tuple(row)) for row in solutions.rows]
        return QueryResult(solutions.variables, rows, False, query.unknown_terms)

    def _add_search_rows(self, request: _Request, result: QueryResult) -> QueryResult:
        """Add the proofs of the exact rows in `result`, and the predicted rows."""
        algebra = request.query.algebra
        conjunctions = list_conjunctions(algebra.group)
        steps = [step for conjunction in conjunctions for step in conjunction.list_all_steps()]
        relations = [edge.relation for step in steps if (edge := find_edge_pattern(step, self.view))]
        if request.scorer:
            result = result._replace(notes=result.notes + self._describe_unpredicted_steps(steps, request.scorer))
        if algebra.limit is not None and not algebra.is_ask:
            request = request._replace(top=min(request.top, algebra.limit - len(result.rows)))
        if not (request.top > 0 and request.scorer and any(map(request.scorer.is_calibrated, relations))):
            request = request._replace(scorer=None, top=0)
        if not relations or (not request.scorer and (algebra.aggregate or not result.rows)):
            return result
        return self._run_search(request, conjunctions, result._replace(is_predicted=request.scorer is not None))

    def _run_search(self, request: _Request, conjunctions: list[Conjunction], result: QueryResult) -> QueryResult:
        count = request.query.algebra.aggregate
        options = self._get_search_options(request)
        codes = TermCodes(self.view)
        search = ProofSearch(
            self.view,
            request.scorer,
            options=options,
            codes=codes,
            evaluate=partial(self._store.evaluate_query, limits=request.limits, deadline=request.deadline),
            deadline=request.deadline,
        )
        bindings = search.find_rows(conjunctions, _list_row_variables(result, count, conjunctions))
        if result.is_ask:
            rows = [build_ask_row(result.rows[0], bindings, self.view)]
        elif count:
            if count.variable:
                bindings = bindings.take(bindings.project([count.variable]).values[count.variable] != UNBOUND)
            rows = [result.rows[0], build_count_row(self.view.decode_term(result.rows[0].terms[0]), bindings)]
            result = result._replace(expected_count=float(self.view.decode_term(rows[1].terms[0])))
        else:
            rows = build_select_rows(result.rows, bindings, top=request.top, view=self.view, codes=codes)
        notes = []
        if search.is_truncated:
            notes.append(f"Predicted rows may be missing: the search kept only {options.max_rows} partial solutions.")
        if search.has_skipped_known_rows and (count or (result.is_ask and rows[0].terms == (NO,))):
            notes.append("The estimate covers only the likeliest missing facts: the pattern matches too many entities.")
        if not count and (refuted_count := (bindings.probabilities[bindings.is_known] < 0.5).sum()):
            notes.append(f"Predicted facts probably refute {refuted_count} of the graph's rows. See their reasons.")
        return result._replace(rows=rows, notes=(*result.notes, *notes) if request.scorer else result.notes)

    def _get_search_options(self, request: _Request) -> SearchOptions:
        """A count sums over all rows and not only the best, so it gets a wider search."""
        options = self.search_options
        if request.query.algebra.aggregate:
            options = options._replace(
                beam_width=max(options.beam_width, _COUNT_BEAM_WIDTH),
                answers_per_step=max(options.answers_per_step, _COUNT_ANSWERS_PER_STEP),
                max_scored_edges=max(options.max_scored_edges, _COUNT_ANSWERS_PER_STEP),
            )
        return options._replace(answers_per_step=max(options.answers_per_step, min(request.top, _MAX_ANSWERS_PER_STEP)))

    def _describe_unpredicted_steps(self, steps: list[Step], scorer: EdgeScorer) -> tuple[str, ...]:
        """Name the patterns that may match facts between entities, but for which none is predicted."""
        descriptions = []
        for step in steps:
            element = step.element
            edge = find_edge_pattern(step, self.view)
            if edge and not scorer.is_calibrated(edge.relation):
                label = self.view.graph.relations[edge.relation // 2]
                descriptions.append(f"{label!r}, which the run did not calibrate (see --relation)")
            elif isinstance(element, Triple) and not re.fullmatch("<[^<>]*>", element.predicate):
                descriptions.append("a variable predicate, or a path with *, +, ? or !")
            elif isinstance(element, Clause) and element.keyword == "OPTIONAL":
                has_relation = any(term in element.text for term in self.view.entity_relations)
                descriptions += ["OPTIONAL"] * has_relation
        return tuple(f"Only known facts were used for {description}." for description in dict.fromkeys(descriptions))


def _list_predicates(query: ResolvedQuery) -> set[str]:
    """Return every IRI that `query` may use as a predicate."""
    iris = {token.text for token in query.tokens if token.type is TokenType.IRI}
    return iris | {terms.TYPE_TERM for token in query.tokens if token.keyword == "A"}


def _list_row_variables(result: QueryResult, count: Count | None, conjunctions: list[Conjunction]) -> list[str]:
    """Return the variables whose values distinguish the rows that the search has to find."""
    if count and count.variable and count.is_distinct:
        return [count.variable]
    if count:
        return sorted(set().union(*(conjunction.variables for conjunction in conjunctions)))
    return [] if result.is_ask else [f"?{variable}" for variable in result.variables]
