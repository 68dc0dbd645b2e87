"""The handlers for the lists and the verdicts. Their names, signatures and docstrings become the OpenAPI schema."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from fastapi import Query, Response

from factpath.app.service import schemas
from factpath.app.service.loaded_run import LoadedRun
from factpath.app.service.review import list_facts
from factpath.app.service.routes import Route, TextParameter
from factpath.app.service.schemas import MAX_LABEL_LENGTH, MAX_RESULTS
from factpath.app.service.workers import WorkClass
from factpath.graph.graph import FACT_COLUMNS
from factpath.report import exports
from factpath.report.spreadsheets import read_escaped_csv
from factpath.store.verdicts import EndpointNames

LimitParameter = Annotated[int, Query(ge=1, le=MAX_RESULTS)]
OffsetParameter = Annotated[int, Query(ge=0, lt=2**31)]
FractionParameter = Annotated[float, Query(ge=0, le=1)]
RelationParameter = Annotated[str | None, Query(min_length=1, max_length=MAX_LABEL_LENGTH)]
VerdictParameter = Annotated[
    Literal["none", "accepted", "rejected"] | None, Query(description="`none` selects the facts not yet judged")
]


class ReviewEndpoints:
    def __init__(self, loaded_run: LoadedRun) -> None:
        self.loaded_run = loaded_run

    def get_routes(self) -> list[Route]:
        return [
            Route("GET", "/missing", self.missing, list[schemas.Prediction], WorkClass.MEDIUM),
            Route("GET", "/suspects", self.suspects, list[schemas.Suspect], WorkClass.MEDIUM),
            Route("GET", "/verdicts", self.verdicts, list[schemas.Judged], WorkClass.MEDIUM),
            Route("POST", "/verdicts", self.judge, schemas.VerdictResult),
            Route("GET", "/export", self.export, None, WorkClass.MEDIUM),
        ]

    def missing(
        self,
        top: LimitParameter = MAX_RESULTS,
        skip: OffsetParameter = 0,
        min_probability: FractionParameter = 0,
        max_probability: FractionParameter = 1,
        relation: RelationParameter = None,
        verdict: VerdictParameter = None,
    ) -> Any:
        """Return the run's missing facts, most probable first. The filters apply before `top` and `skip`."""
        facts = self._read_fact_list("missing", value_column="probability", relation=relation, verdict=verdict)
        facts = facts[~((facts["probability"] < min_probability) | (facts["probability"] > max_probability))]
        return self.loaded_run.build_fact_records(facts[skip : skip + top])

    def suspects(
        self,
        top: LimitParameter = MAX_RESULTS,
        skip: OffsetParameter = 0,
        min_suspicion: FractionParameter = 0,
        relation: RelationParameter = None,
        verdict: VerdictParameter = None,
    ) -> Any:
        """Return the graph's facts that are most likely to be errors, highest suspicion first."""
        facts = self._read_fact_list("suspects", value_column="suspicion", relation=relation, verdict=verdict)
        facts = facts[~(facts["suspicion"] < min_suspicion)]
        return self.loaded_run.build_fact_records(facts[skip : skip + top])

    def verdicts(self, top: LimitParameter = MAX_RESULTS, skip: OffsetParameter = 0) -> Any:
        """Return the accepted and rejected facts, latest first."""
        return self.loaded_run.build_judged_records(self.loaded_run.verdicts.read_table()[skip : skip + top])

    def judge(self, body: schemas.VerdictRequest) -> Any:
        """Accept or reject a fact, or withdraw the verdict. The next run into this directory uses it."""
        loaded_run = self.loaded_run
        record = loaded_run.score_fact(body.head, body.relation, body.tail)
        fact = (record["head"], record["relation"], record["tail"])
        names = EndpointNames(record["head_name"], record["tail_name"])
        previous_verdicts = loaded_run.get_review().verdicts
        if body.verdict:
            loaded_run.verdicts.record_verdict(fact, body.verdict, probability=record["probability"], names=names)
        else:
            loaded_run.verdicts.delete_verdict(fact, names=names)
        review = loaded_run.get_review(refresh=True)
        changed_facts = {other_fact for other_fact, _ in previous_verdicts.items() ^ review.verdicts.items()}
        facts = [fact, *sorted(changed_facts - {fact})]
        record, *covered_records = loaded_run.build_judged_records(pd.DataFrame(facts, columns=FACT_COLUMNS))
        accepted_facts = [other_fact for other_fact in facts if review.verdicts.get(other_fact) == ("accepted", fact)]
        violations = [
            {
                "relation": law.relation,
                "law": law.format_statement(),
                "is_certain": law.is_certain,
                "conflicts_with": loaded_run.build_fact_records(loaded_run.model.build_fact_table(other_facts, {})),
            }
            for law, other_facts in review.find_violations(accepted_facts)
        ]
        return record | {"covered": covered_records, "violations": violations}

    def export(
        self,
        what: Literal["missing", "suspects", "accepted", "verdicts"] = "missing",
        format: exports.FileFormat = "csv",
        base: TextParameter = exports.DEFAULT_BASE_IRI,
    ) -> Response:
        """Return the file that `factpath export` writes. A header counts the facts that RDF cannot express."""
        run = self.loaded_run
        export = exports.export_facts(run.run_directory, what, format, graph=run.model.graph, base_iri=base)
        spec = exports.FORMATS[format]
        headers = {
            "Content-Disposition": f'attachment; filename="{what}{spec.suffix}"',
            "Factpath-Skipped-Count": str(export.skipped_count),
        }
        return Response(export.content, headers=headers, media_type=spec.media_type)

    def _read_fact_list(
        self, list_name: str, *, value_column: str, relation: str | None, verdict: str | None
    ) -> pd.DataFrame:
        path = self.loaded_run.run_directory / exports.LIST_FILENAMES[list_name]
        columns = [*FACT_COLUMNS, value_column]
        if not path.exists():
            return pd.DataFrame(columns=columns)
        facts = read_escaped_csv(path, required_columns=columns)
        facts[value_column] = pd.to_numeric(facts[value_column], errors="coerce")
        if relation is not None:
            lookup = self.loaded_run.model.relation_lookup
            facts = facts[facts["relation"] == lookup.identifiers[lookup.find_id(relation)]]
        if verdict is not None:
            verdicts = self.loaded_run.get_effective_verdicts(list_facts(facts))
            facts = facts[np.array([(match.verdict if match else "none") == verdict for match in verdicts], bool)]
        return facts
