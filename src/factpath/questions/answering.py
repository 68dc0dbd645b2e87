"""Question answering: parse, choose a reading or decline, and run its SPARQL query."""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from factpath.core.errors import FactpathError
from factpath.graph.attributes.listing import AttributeReader
from factpath.query.engine import QueryEngine
from factpath.query.results import GRAPH, QueryResult, ResultRow
from factpath.questions import ranker
from factpath.questions.language.segmentation import Role
from factpath.questions.language_model.client import LanguageModel
from factpath.questions.language_model.proposals import propose_query
from factpath.questions.learning import learn_property_words
from factpath.questions.logic import forms
from factpath.questions.logic.description import describe_query
from factpath.questions.logic.sparql import compile_query
from factpath.questions.parser_factory import ParserFactory
from factpath.questions.parsing.items import Shape
from factpath.questions.parsing.parser import MAX_PARSED_TOKENS, Candidate, Parse
from factpath.questions.question_sets import SUBJECT_MASK
from factpath.questions.storage import QuestionComponents
from factpath.questions.supervision import TrainingQuestion
from factpath.questions.vocabulary import Vocabulary

MAX_QUESTION_CHARACTERS = 300
MAX_ALTERNATIVES = 4
MAX_LISTED_READINGS = 2
MAX_PREDICTED_ANSWERS = 5
MAX_PREDICTED_NAMESAKES = 8
MIN_PREDICTED_PROBABILITY = 0.1
MIN_LINK_SCORE = -2.0


class Interpretation(NamedTuple):
    """How a question was read. The fields are the `attrs` of `Model.ask`."""

    reading: str
    sparql: str = ""
    kind: str = ""  # entities, value, count or boolean
    is_declined: bool = False
    confidence: float | None = None
    unknown_words: Iterable[str] = ()
    alternatives: Iterable[dict[str, Any]] = ()
    source: str = "parser"


class Response(NamedTuple):
    interpretation: Interpretation
    result: QueryResult = QueryResult(["answer"], [], False, [])


class QuestionAnswerer:
    def __init__(self, engine: QueryEngine, attribute_reader: AttributeReader, components: QuestionComponents) -> None:
        self.engine = engine
        self._factory = ParserFactory(engine.view.graph, attribute_reader, encoder_name=components.encoder_name)
        self._index = self._factory.index
        self._lock = threading.Lock()
        self._weights = ranker.load_default_weights()
        if components.adaptation:
            self._factory.set_vocabulary(components.adaptation.vocabulary)
            self._weights |= components.adaptation.weights
        elif components.detector_examples is not None:
            examples = [
                TrainingQuestion(question.replace(SUBJECT_MASK, "it"), None, relation // 2)
                for question, relation in components.detector_examples[["masked", "relation"]].itertuples(index=False)
            ]
            self._factory.set_vocabulary(Vocabulary(learn_property_words(self._factory, examples)))

    def answer_question(self, question: str, *, language_model: LanguageModel | None = None) -> Response:
        """Return the graph's rows, or else predicted ones. `language_model` may answer if the parser declines."""
        parse = self._parse_question(question)
        readings = ranker.rank_readings(parse.candidates, self._weights)
        if not readings or readings[0].confidence < ranker.MIN_CONFIDENCE:
            refusal = self._explain_refusal(parse, readings)
            return self._ask_language_model(language_model, parse, refusal) if language_model else Response(refusal)
        candidate, confidence = readings[0]
        sparql = compile_query(candidate.query, self._index)
        result = self._run_query(candidate, sparql)
        rows = result.rows
        reading = f"Read as: {describe_query(candidate.query, self._index)}"
        if not any(row.origin == GRAPH for row in rows):
            reading += ". The graph has no answer; " + ("these are predictions." if rows else "none is predicted.")
        interpretation = Interpretation(
            reading,
            sparql,
            self._get_answer_kind(candidate),
            confidence=confidence,
            alternatives=self._format_alternatives([other for other in readings[1:] if other.confidence > 0]),
        )
        return Response(interpretation, result)

    def _run_query(self, candidate: Candidate, sparql: str) -> QueryResult:
        """Add probable predictions if the graph has no answer, or none for one of several namesakes."""
        is_list = isinstance(candidate.denotation, np.ndarray)
        is_unanswered = candidate.denotation is False or np.size(candidate.denotation) == 0
        namesakes = {
            self._index.get_identifier(node)
            for form in forms.iterate_subforms(candidate.query)
            if is_list and isinstance(form, forms.Nodes) and 1 < len(form.ids) <= MAX_PREDICTED_NAMESAKES
            for node in form.ids
        }
        result = self.engine.execute_query(
            sparql, top=MAX_PREDICTED_ANSWERS, predicted=is_unanswered or bool(namesakes)
        )
        namesakes -= _list_proof_entities(row for row in result.rows if row.origin == GRAPH)
        rows = [
            row
            for row in result.rows
            if row.origin == GRAPH
            or (
                row.probability >= MIN_PREDICTED_PROBABILITY
                and (is_unanswered or namesakes & _list_proof_entities([row]))
            )
        ]
        return result._replace(rows=rows)

    def _parse_question(self, question: str) -> Parse:
        if not isinstance(question, str) or not question.strip() or len(question) > MAX_QUESTION_CHARACTERS:
            raise FactpathError(f"A question must be text of 1 to {MAX_QUESTION_CHARACTERS} characters.")
        with self._lock:
            return self._factory.parse_question(question)

    def _ask_language_model(self, language_model: LanguageModel, parse: Parse, refusal: Interpretation) -> Response:
        parser = self._factory.get_parser(parse.sentence.text)
        sparql, result, rejection = propose_query(language_model, parse, parser=parser, engine=self.engine)
        if result is None:
            return Response(refusal._replace(reading=f"{refusal.reading} {rejection}"))
        is_value = self.engine.view.find_entity(result.rows[0].terms[0] or "") is None
        kind = "boolean" if result.is_ask else "value" if is_value else "entities"
        reading = f"Read by the language model as: {' '.join(sparql.split())}"
        return Response(Interpretation(reading, sparql, kind, source="language_model"), result)

    def _get_answer_kind(self, candidate: Candidate) -> str:
        if isinstance(candidate.denotation, np.ndarray):
            return "value" if (candidate.denotation >= self._index.entity_count).any() else "entities"
        return {forms.Count: "count", forms.Exists: "boolean"}.get(type(candidate.query), "value")

    def _format_alternatives(self, readings: list[ranker.Reading]) -> list[dict[str, Any]]:
        return [
            {
                "reading": describe_query(candidate.query, self._index),
                "sparql": compile_query(candidate.query, self._index),
                "confidence": confidence,
            }
            for candidate, confidence in readings[:MAX_ALTERNATIVES]
        ]

    def _explain_refusal(self, parse: Parse, readings: list[ranker.Reading]) -> Interpretation:
        unknown_words = find_unknown_words(parse, readings)
        alternatives = self._format_alternatives(readings)
        if unknown_words:
            message = f"Declined. Not understood in this graph: {', '.join(map(repr, unknown_words))}."
        elif sum(token.role is not Role.FUNCTION for token in parse.sentence.tokens) > MAX_PARSED_TOKENS:
            message = f"Declined: the question has more than {MAX_PARSED_TOKENS} content words."
        else:
            message = f"Declined: {'no reading is certain enough' if readings else 'the words form no query'}."
        if not any(item.shape is Shape.NAME for item in parse.links.items):
            phrases = [" ".join(unknown_words).lower(), *map(str.lower, unknown_words[:3])] if unknown_words else []
            names = dict.fromkeys(map(self._index.get_name, self._factory.name_linker.names.find_similar_ids(phrases)))
            message += f" Similar names: {', '.join(map(repr, names))}." if names else ""
        if alternatives:
            message += (
                f" Nearest readings: {'; '.join(other['reading'] for other in alternatives[:MAX_LISTED_READINGS])}."
            )
        confidence = readings[0].confidence if readings else 0.0
        return Interpretation(message, "", "", True, confidence, unknown_words, alternatives)


def _list_proof_entities(rows: Iterable[ResultRow]) -> set[str]:
    return {entity for row in rows for fact in row.proof for entity in (fact.head, fact.tail)}


def find_unknown_words(parse: Parse, readings: list[ranker.Reading]) -> list[str]:
    """Return the content words that match nothing well, or else those that the nearest reading leaves unused."""
    sentence = parse.sentence
    understood = {position for item in parse.links.items if item.score >= MIN_LINK_SCORE for position in item.head}
    unmatched_words = [
        sentence.get_surface_text(position, position + 1)
        for position, token in enumerate(sentence.tokens)
        if token.role is Role.CONTENT and position not in understood
    ]
    unused_words = parse.candidates[0].unknown_words if readings else ()
    return list(dict.fromkeys([*unmatched_words, *unused_words]))
