"""Control questions on a fictitious graph, which a language model must get right before its queries are used.

Word-level validation cannot detect a reversed relation or a misplaced negation. A model that makes such errors, or
that guesses where it should abstain, fails here.
"""

from functools import cache

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS, NODE_COLUMNS, Graph
from factpath.query.engine import QueryEngine
from factpath.questions.language_model.client import LanguageModel
from factpath.questions.language_model.prompt import PromptSchema, request_query

_FACTS = [
    ("ann", "mentors", "ben"),
    ("ben", "mentors", "cleo"),
    ("ben", "mentors", "dan"),
    ("ann", "lives in", "oslo"),
    ("ben", "lives in", "rome"),
    ("cleo", "lives in", "oslo"),
    ("dan", "lives in", "lima"),
]
_SCHEMA = PromptSchema(
    [], ["person <mentors> person", "person <lives in> town"], ["Ben (person) = <ben>", "Oslo (town) = <oslo>"]
)
# None means that the model must abstain.
CONTROL_ANSWERS = {
    "Who mentors Ben?": {"ann"},
    "Who is married to Ben?": None,
    "Where do the people that Ben mentors live?": {"oslo", "lima"},
    "Who is mentored by Ben but does not live in Oslo?": {"dan"},
    "Which island does Ben live on?": None,
}


@cache
def find_failed_control(language_model: LanguageModel) -> str | None:
    """Return the first control question that `language_model` gets wrong."""
    engine = _create_engine()
    for question, expected_answers in CONTROL_ANSWERS.items():
        sparql = request_query(language_model, question, _SCHEMA)
        if (_find_answers(engine, sparql) if sparql else None) != expected_answers:
            return question
    return None


def _create_engine() -> QueryEngine:
    facts = pd.DataFrame(_FACTS, columns=FACT_COLUMNS)
    nodes = pd.DataFrame("", index=pd.Index(sorted({*facts["head"], *facts["tail"]})), columns=NODE_COLUMNS)
    graph = Graph(nodes, pd.Index(facts["relation"].unique()), facts[:0].to_numpy(int))
    return QueryEngine(graph.with_facts(graph.encode_facts(facts)))


def _find_answers(engine: QueryEngine, sparql: str) -> set[str]:
    try:
        result = engine.execute_query(sparql, predicted=False, include_proofs=False)
    except FactpathError:
        return set()
    return {engine.view.decode_term(term) for row in result.rows for term in row.terms}
