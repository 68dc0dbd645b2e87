"""The handlers for questions and queries. Their names, signatures and docstrings become the OpenAPI schema."""

from itertools import islice
from typing import Any

import pandas as pd

from factpath.app.service import query_schemas
from factpath.app.service.loaded_run import LoadedRun
from factpath.app.service.routes import Route
from factpath.app.service.schemas import MAX_ROWS
from factpath.app.service.sparql import SERVICE_LIMITS
from factpath.app.service.workers import WorkClass
from factpath.graph.graph import FACT_COLUMNS
from factpath.query.results import GRAPH, ProofFact
from factpath.questions.language_model.client import LanguageModel
from factpath.report.explanations import build_json_records


class QueryEndpoints:
    def __init__(self, loaded_run: LoadedRun, *, language_model: LanguageModel | None) -> None:
        self.loaded_run = loaded_run
        self.language_model = language_model

    def get_routes(self) -> list[Route]:
        return [
            Route("POST", "/ask", self.ask, query_schemas.Answers, WorkClass.QUESTION),
            Route("POST", "/query", self.query, query_schemas.QueryResponse, WorkClass.SPARQL),
        ]

    def ask(self, body: query_schemas.AskRequest) -> Any:
        """Return the first 1,000 answers to a question in English or Chinese."""
        model = self.loaded_run.model
        table = model.ask(body.question, MAX_ROWS, language_model=self.language_model)
        interpretation = table.attrs
        table.attrs = {}  # pandas would deep-copy the proofs in every operation
        has_fact = table["head"].notna()
        facts = iter(self.loaded_run.build_fact_records(table.loc[has_fact, FACT_COLUMNS]))
        proofs = self._build_proof_records(interpretation["proofs"])
        qualifiers = self.loaded_run.namesakes.get_qualifiers(table["answer"])
        answers = []
        for row, proof, qualifier in zip(build_json_records(table), proofs, qualifiers, strict=True):
            is_entity = interpretation["kind"] == "entities" and row["answer"] in model.graph.entities
            details = {"is_entity": is_entity, "answer_qualifier": qualifier if is_entity else None, "proof": proof}
            answers.append(row | details | {"fact": None if row["head"] is None else next(facts)})
        return interpretation | {"answers": answers}

    def query(self, body: query_schemas.QueryRequest) -> Any:
        """Answer a SPARQL query with names and proofs: the graph's first 1,000 rows, then the predicted ones."""
        result = self.loaded_run.model.query_engine.execute_query(
            body.sparql, top=body.top, predicted=body.predicted, limits=SERVICE_LIMITS
        )
        known_rows = [row for row in result.rows if row.origin == GRAPH]
        rows = known_rows[:MAX_ROWS] + result.rows[len(known_rows) :]
        proofs = self._build_proof_records([[fact._asdict() for fact in row.proof] for row in rows])
        value_by_term = {term: self._describe_term(term) for row in rows for term in row.terms if term is not None}
        self._add_value_qualifiers(list(value_by_term.values()))
        return {
            "variables": result.variables,
            "is_ask": result.is_ask,
            "rows": [
                {
                    "values": [None if term is None else value_by_term[term] for term in row.terms],
                    "probability": row.probability,
                    "origin": row.origin,
                    "proof": proof,
                }
                for row, proof in zip(rows, proofs, strict=True)
            ],
            "known_row_count": len(known_rows),
            "expected_count": result.expected_count,
            "notes": [*result.unknown_terms, *result.notes],
        }

    def _describe_term(self, term: str) -> dict[str, Any]:
        view = self.loaded_run.model.query_engine.view
        value = view.decode_term(term)
        entity_id = None if term.startswith('"') else view.find_entity(term)
        name = str(value) if entity_id is None else view.names[entity_id]
        return {"value": value, "name": name, "is_entity": entity_id is not None}

    def _add_value_qualifiers(self, values: list[dict[str, Any]]) -> None:
        entities = [value for value in values if value["is_entity"]]
        qualifiers = self.loaded_run.namesakes.get_qualifiers(entity["value"] for entity in entities)
        for entity, qualifier in zip(entities, qualifiers, strict=True):
            entity["qualifier"] = qualifier

    def _build_proof_records(self, proofs: list[list[dict[str, Any]]]) -> list[list[dict[str, Any]]]:
        facts = pd.DataFrame([fact for proof in proofs for fact in proof], columns=ProofFact._fields)
        records = iter(self.loaded_run.build_fact_records(facts))
        return [list(islice(records, len(proof))) for proof in proofs]
