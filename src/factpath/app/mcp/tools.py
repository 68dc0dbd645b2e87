"""The tools. Their names, signatures and docstrings are what an agent reads."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from factpath.app.mcp.graph_schema import describe_schema
from factpath.app.mcp.results import (
    MAX_ROWS,
    Answers,
    Explanation,
    GraphSchema,
    Record,
    Table,
    build_table,
    to_json_value,
)
from factpath.app.service.loaded_run import LoadedRun
from factpath.app.service.schemas import MAX_LABEL_LENGTH
from factpath.completion.uncalibrated import describe_uncalibrated
from factpath.core.errors import FactpathError
from factpath.query.results import GRAPH, PREDICTED, QueryResult, build_result_table
from factpath.query.terms import format_entity
from factpath.query.view import RdfView
from factpath.report.explanations import build_json_records

MAX_QUERY_LENGTH = 20_000
DEFAULT_TOP = 20

Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_LENGTH)]
Top = Annotated[int, Field(ge=1, le=MAX_ROWS, description="The maximum number of rows.")]


class Fact(BaseModel):
    head: Label
    relation: Label
    tail: Label


class Tools:
    def __init__(self, loaded_run: LoadedRun) -> None:
        self.loaded_run = loaded_run

    def list_tools(self) -> list[Callable[..., Any]]:
        return [self.get_schema, self.find_entities, self.query, self.ask, self.predict, self.score, self.explain]

    def get_schema(
        self, contains: Annotated[str, Field(max_length=MAX_LABEL_LENGTH)] = "", top: Top = 50
    ) -> GraphSchema:
        """List the graph's relations, entity types and attributes, each with its `term` for SPARQL.

        A fact is (head, relation, tail): `head_types`, `tail_types` and `example` show each relation's direction.
        Predictions have a probability only if the relation `is_calibrated`. If a list is truncated, pass `contains`,
        a part of a label.
        """
        return describe_schema(self.loaded_run.model, contains=contains, max_rows=top)

    def find_entities(self, name: Label, top: Top = 10) -> Table:
        """Find entities by a name, synonym or identifier, or by a part of one. The best matches come first.

        Without such a match, the rows are only similar spellings: check each `name`. Entities that share a name have
        a `qualifier`. Pass an `id` to `predict`, `score` and `explain`, and paste a `term` into SPARQL.
        """
        model = self.loaded_run.model
        matches = model.complete_name(name, top + 1)
        entity_ids = model.graph.entities.get_indexer(matches["id"])
        matches = matches.assign(
            term=list(map(format_entity, matches["id"])),
            qualifier=self.loaded_run.namesakes.get_qualifiers(matches["id"]),
            description=model.graph.nodes["description"].array.take(entity_ids),
            fact_count=model.graph.adjacency.get_degrees(entity_ids),
        )
        return build_table(build_json_records(matches), max_rows=top)

    def query(
        self,
        sparql: Annotated[str, Field(max_length=MAX_QUERY_LENGTH)],
        top: Annotated[Top, Field(description="The maximum number of rows of each origin.")] = DEFAULT_TOP,
        predicted: Annotated[bool, Field(description="If false, return exactly a triple store's rows.")] = True,
    ) -> Table:
        """Run a SPARQL 1.1 SELECT or ASK query, such as `SELECT ?x WHERE { ?x a <city> ; <in country> <France> }`.

        Write the `term`s of `get_schema` and `find_entities`, or an unambiguous name in angle brackets. Attributes
        are predicates with typed literals. Rows whose `origin` is "graph" come first, and use known facts only. Rows
        whose `origin` is "predicted" rely on facts that the graph lacks, and may be improbable: check `probability`.
        `reasons` is the proof, and `@names` has the entities' names. An ASK gives `answer` "yes" or "no", where "no"
        may mean that the graph is incomplete. A COUNT gives the known number, then the expected one.
        """
        engine = self.loaded_run.model.query_engine
        result = engine.execute_query(sparql, top=top + 1, predicted=predicted)
        if result.unknown_terms:  # a misspelling would read as "no" or "none"
            raise FactpathError(" ".join(result.unknown_terms))
        graph_rows = [row for row in result.rows if row.origin == GRAPH]
        rows = [*graph_rows[: top + 1], *result.rows[len(graph_rows) :]]
        count_notes = [f"The graph gives {len(graph_rows)} rows in all."] if len(graph_rows) > top else []
        records = _build_query_records(result._replace(rows=rows), engine.view)
        return build_table(records, max_rows=top, group_column="origin", notes=[*count_notes, *result.notes])

    def ask(self, question: Label, top: Top = 50) -> Answers:
        """Answer a question in English or Chinese. Check that `reading` is what you meant before using the rows.

        If `is_declined`, nothing was looked up: rephrase with the words of `get_schema`, or use `query`. No rows
        without `is_declined` means that the graph has no answer. A row whose `origin` is "predicted" is not in the
        graph: report it with its `probability`. The first call on a machine downloads a sentence encoder.
        """
        answers = self.loaded_run.model.ask(question, top + 1)
        records = build_json_records(answers[["answer", "answer_name", "probability", "origin", "reasons"]])
        return Answers(
            **dict(build_table(records, max_rows=top, notes=describe_uncalibrated(answers))),
            is_declined=answers.attrs["is_declined"],
            reading=to_json_value(answers.attrs["reading"]),
            sparql=to_json_value(answers.attrs["sparql"] or None),
            alternatives=to_json_value(answers.attrs["alternatives"]),
        )

    def predict(
        self,
        relation: Label | None = None,
        head: Label | None = None,
        tail: Label | None = None,
        top: Top = 10,
        known: Annotated[bool, Field(description="Also list the facts that the graph has.")] = False,
    ) -> Table:
        """Rank the facts that the graph may lack. Give two of `head`, `relation` and `tail` to predict the third.

        Known facts are left out unless `known`, so use `query` for what the graph states. The first row may still be
        improbable: check `probability`, which is null for an uncalibrated relation. `reasons` are paths of known
        facts. `verdict` is a reviewer's "accepted" or "rejected", and overrides the probability.
        """
        model = self.loaded_run.model
        facts = model.predict(head, relation, tail, top=top + 1, known=known)
        is_known = model.graph.contains_facts(model.graph.encode_facts(facts))
        records = self.loaded_run.build_fact_records(facts.assign(origin=np.where(is_known, GRAPH, PREDICTED)))
        return build_table(records, max_rows=top, notes=describe_uncalibrated(facts))

    def score(self, facts: Annotated[list[Fact], Field(min_length=1, max_length=MAX_ROWS)]) -> Table:
        """Return the `probability` and `status` of each fact, in order. Use identifiers or unambiguous names.

        The `status` "known" means that the graph has the fact, and "new" that `probability` is a prediction.
        `probability` is null, which does not mean false, for "uncalibrated", and for "unknown_head",
        "unknown_relation" and "unknown_tail": those labels are unknown or ambiguous, so use `find_entities`.
        """
        scores = self.loaded_run.model.score([fact.model_dump() for fact in facts])
        return build_table(self.loaded_run.build_fact_records(scores), max_rows=MAX_ROWS)

    def explain(self, head: Label, relation: Label, tail: Label, top: Top = 10) -> Explanation:
        """Return one `fact` as `score` does, and the evidence on it as `rows`, up to `top` of each kind.

        A row's `kind` is "against" (evidence that the fact is false), "path", "rule" or "passage". `facts` are the
        known triples that it uses, and `weight` orders the rows of one kind. False facts have paths too: the
        fact's `probability` is the overall estimate.
        """
        fact = self.loaded_run.score_fact(head, relation, tail)
        reasons = self.loaded_run.model.explain(head, relation, tail, top + 1, against=True).drop(columns="marks")
        table = build_table(build_json_records(reasons), max_rows=top, group_column="kind")
        return Explanation(**dict(table), fact=to_json_value(fact))


def _build_query_records(result: QueryResult, view: RdfView) -> Iterator[Record]:
    for record, row in zip(build_json_records(build_result_table(result, view)), result.rows, strict=True):
        entities = [view.find_entity(term) for term in row.terms if term]
        names = {view.identifiers[entity]: view.names[entity] for entity in entities if entity is not None}
        yield record | {"@names": names}
