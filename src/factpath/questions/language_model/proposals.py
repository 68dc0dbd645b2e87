"""From a declined question to a language model's validated query and its known rows."""

from typing import NamedTuple

from factpath.core.errors import FactpathError
from factpath.query.engine import QueryEngine
from factpath.query.results import QueryResult
from factpath.questions.language_model.client import LanguageModel
from factpath.questions.language_model.prompt import build_prompt_schema, request_query
from factpath.questions.language_model.screening import find_failed_control
from factpath.questions.language_model.validation import find_mismatch
from factpath.questions.parsing.parser import Parse, SemanticParser

MAX_REASON_CHARACTERS = 200


class Proposal(NamedTuple):
    sparql: str
    result: QueryResult | None = None  # None if the query was rejected
    rejection: str = ""  # the reason, as a sentence


def propose_query(
    language_model: LanguageModel, parse: Parse, *, parser: SemanticParser, engine: QueryEngine
) -> Proposal:
    """Request one query, and run it if it is valid and the model passes the controls. A server error is raised."""
    sparql = request_query(language_model, parse.sentence.text, build_prompt_schema(parse, parser.index))
    if not sparql:
        return Proposal("", rejection="The language model proposed no query.")
    proposal = evaluate_proposal(sparql, parse, parser=parser, engine=engine)
    if proposal.result and (question := find_failed_control(language_model)):
        return Proposal(sparql, rejection=f"The language model is not used: it failed the control {question!r}")
    return proposal


def evaluate_proposal(sparql: str, parse: Parse, *, parser: SemanticParser, engine: QueryEngine) -> Proposal:
    """Return `sparql` with its distinct known answers, or with the reason why it cannot be the question's reading."""

    def reject_query(reason: str) -> Proposal:
        return Proposal(sparql, rejection=f"The language model's query {reason[:MAX_REASON_CHARACTERS].rstrip('.')}.")

    try:
        result = engine.execute_query(sparql, predicted=False)
    except FactpathError as error:
        return reject_query(f"is invalid. {error}")
    if result.unknown_terms:
        return reject_query(f"has an unknown term. {result.unknown_terms[0]}")
    if len(result.variables) != 1:
        return reject_query("does not select exactly one variable")
    row_by_term = {row.terms[0]: row for row in result.rows if row.terms[0]}
    answers = [entity for entity in map(engine.view.find_entity, row_by_term) if entity is not None]
    if mismatch := find_mismatch(engine.resolve_query(sparql), parse, parser=parser, answers=answers):
        return reject_query(mismatch)
    if not row_by_term:
        return reject_query("has no answer in the graph")
    return Proposal(sparql, result._replace(rows=list(row_by_term.values())))
