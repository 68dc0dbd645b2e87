"""The handlers that query the model. Their names, signatures and docstrings become the OpenAPI schema."""

from typing import Any

import numpy as np
import pandas as pd

from factpath.app.service import schemas
from factpath.app.service.loaded_run import LoadedRun
from factpath.app.service.routes import Route, TextParameter, TopParameter
from factpath.app.service.schemas import MAX_RESULTS
from factpath.app.service.workers import WorkClass, classify_batch
from factpath.completion.discovery import is_duplicate
from factpath.core.errors import FactpathError
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.relation_properties import is_symmetric
from factpath.model import Model
from factpath.report.explanations import build_json_records, build_reason_records

MAX_SUGGESTED_RELATIONS = 12
ANSWERS_PER_RELATION = 5
MIN_SUGGESTION_PROBABILITY = 0.005


class Endpoints:
    def __init__(self, loaded_run: LoadedRun) -> None:
        self.loaded_run = loaded_run

    def get_routes(self) -> list[Route]:
        return [
            Route("POST", "/predict", self.predict, list[schemas.Prediction], _classify_ranking),
            Route("POST", "/predict_many", self.predict_many, list[schemas.BatchPrediction], _classify_ranking),
            Route("POST", "/score", self.score, list[schemas.Scored], lambda body: classify_batch(len(body.facts))),
            Route("POST", "/explain", self.explain, schemas.Explanation),
            Route("POST", "/search", self.search, list[schemas.Passage]),
            Route("GET", "/complete", self.complete, list[schemas.Name], WorkClass.COMPLETION),
            Route("GET", "/entity", self.entity, schemas.Entity),
            Route("GET", "/about", self.about, schemas.About),
        ]

    def predict(self, body: schemas.PredictRequest) -> Any:
        """Return the most probable tails for a head, or heads for a tail, in descending order."""
        return self.loaded_run.build_fact_records(self.loaded_run.model.predict(**body.model_dump()))

    def predict_many(self, body: schemas.PredictManyRequest) -> Any:
        """Predict for a batch of queries. `query` is the query's index. A query with an unknown name gets no rows."""
        if len(body.queries) * max(body.top, len(body.candidates or [])) > MAX_RESULTS:
            raise FactpathError(
                f"The number of queries times top, or times the candidates, must be at most {MAX_RESULTS}."
            )
        return self.loaded_run.build_fact_records(self.loaded_run.model.predict_many(**body.model_dump()))

    def score(self, body: schemas.ScoreRequest) -> Any:
        """Return one row for each fact, in order. `probability` is null if `status` is unknown or uncalibrated."""
        return self.loaded_run.build_fact_records(self.loaded_run.model.score(body.model_dump()["facts"]))

    def explain(self, body: schemas.ExplainRequest) -> Any:
        """Return one fact with its paths, rules and passages, highest weight first."""
        model = self.loaded_run.model
        record = self.loaded_run.score_fact(body.head, body.relation, body.tail)
        if "absent" in record:
            return record | {"reasons": []}
        reasons = model.explain(record["head"], record["relation"], record["tail"], top=body.top, against=body.against)
        return record | {"reasons": build_reason_records(model.graph, reasons)}

    def search(self, body: schemas.SearchRequest) -> Any:
        """Return the passages that best match `words`."""
        return build_json_records(self.loaded_run.model.search(body.words, body.top))

    def complete(self, prefix: TextParameter, top: TopParameter = 10) -> Any:
        """Return the entities whose name, synonym or identifier contains `prefix`, or else the nearest spellings."""
        entities = build_json_records(self.loaded_run.model.complete_name(prefix, top))
        qualifiers = self.loaded_run.namesakes.get_qualifiers(entity["id"] for entity in entities)
        return [entity | {"qualifier": qualifier} for entity, qualifier in zip(entities, qualifiers, strict=True)]

    def entity(self, name: TextParameter, top: TopParameter = 200) -> Any:
        """Return an entity with its known facts, its most probable missing facts, and its type-compatible relations."""
        model = self.loaded_run.model
        entity_id = model.entity_lookup.find_id(name)
        label = model.graph.entities[entity_id]
        node = model.graph.nodes.iloc[entity_id]
        slots = model.relations_for(label)
        queries = [
            {"relation": slot.relation, slot.side: label} for slot in slots[:MAX_SUGGESTED_RELATIONS].itertuples()
        ]
        predicted = model.predict_many(pd.DataFrame(queries, columns=FACT_COLUMNS), ANSWERS_PER_RELATION)
        predicted = predicted[predicted["probability"] >= MIN_SUGGESTION_PROBABILITY]
        predicted = _drop_repeated_facts(predicted.sort_values("probability", ascending=False, kind="stable"), model)
        return {
            "id": label,
            "name": model.graph.names[entity_id],
            "qualifier": self.loaded_run.namesakes.get_qualifiers([label])[0],
            **node[["type", "description"]],
            "degree": int(model.graph.adjacency.get_degrees(np.array([entity_id]))[0]),
            "known": self.loaded_run.build_fact_records(model.known(label, top)),
            "predicted": self.loaded_run.build_fact_records(predicted),
            "relations": build_json_records(slots),
        }

    def about(self) -> Any:
        """Return the size of the graph, and the definition of the probabilities."""
        model = self.loaded_run.model
        sizes = {name: len(getattr(model.graph, name)) for name in ("facts", "entities", "relations")}
        run = {"name": self.loaded_run.run_directory.name, "run_id": self.loaded_run.compute_run_id()}
        return model.about | sizes | run


def _classify_ranking(body: schemas.RankingRequest) -> WorkClass:
    query_count = len(body.queries) if isinstance(body, schemas.PredictManyRequest) else 1
    return classify_batch(query_count, rows_per_query=max(body.top, len(body.candidates or [])))


def _drop_repeated_facts(facts: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Keep the first row of each fact. The two orders of a symmetric pair count as one fact."""
    symmetry_mask = is_symmetric(model.graph, model.predictor.redundant_relations.table)
    return facts[~is_duplicate(to_forward_edges(model.graph.encode_facts(facts)), symmetry_mask)]
