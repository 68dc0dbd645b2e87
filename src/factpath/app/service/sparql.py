"""The query operation of the SPARQL 1.1 protocol, at `/sparql`."""

import json
import math
import re
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request, Response
from pyoxigraph import Literal, QueryResultsFormat, parse_query_results

from factpath.app.service.loaded_run import LoadedRun
from factpath.app.service.middleware import SPARQL_PATH
from factpath.app.service.routes import Route
from factpath.app.service.schemas import MAX_TOP_K
from factpath.app.service.workers import WorkClass
from factpath.core.errors import FactpathError
from factpath.query.results import GRAPH, RESULT_COLUMNS, QueryResult
from factpath.query.rows import YES
from factpath.query.store import QueryLimits
from factpath.query.terms import format_value

SERVICE_LIMITS = QueryLimits(timeout_seconds=10, max_rows=100_000)
_MAX_HEADER_NOTES = 5
_FORM_MEDIA_TYPE = "application/x-www-form-urlencoded"
_QUERY_MEDIA_TYPE = "application/sparql-query"
# In order of preference. CSV is absent because a spreadsheet would evaluate a literal that starts with `=`.
_RESULT_FORMATS = {
    "application/sparql-results+json": QueryResultsFormat.JSON,
    "application/sparql-results+xml": QueryResultsFormat.XML,
    "application/json": QueryResultsFormat.JSON,
    "application/xml": QueryResultsFormat.XML,
    "text/tab-separated-values": QueryResultsFormat.TSV,
}
_REFUSED_PARAMETERS = {
    "update": "queries are read-only",
    **dict.fromkeys(["default-graph-uri", "named-graph-uri"], "a query reads only the model's graph"),
}


class SparqlRequest(NamedTuple):
    sparql: str
    top: int
    predicted: bool
    media_type: str


async def parse_request(request: Request) -> SparqlRequest:
    parameters = await _read_parameters(request)
    for name, value in parameters:
        if name in _REFUSED_PARAMETERS and value:
            raise HTTPException(400, f"The parameter {name} is refused: {_REFUSED_PARAMETERS[name]}.")
    queries = [value for name, value in parameters if name == "query"]
    if len(queries) != 1:
        raise HTTPException(400, f"Give exactly one query, not {len(queries)}.")
    options = {"top": "100", "predicted": "true"} | dict(parameters)
    if not (re.fullmatch("[0-9]{1,9}", options["top"]) and 1 <= int(options["top"]) <= MAX_TOP_K):
        raise HTTPException(400, f"top must be an integer from 1 to {MAX_TOP_K}.")
    if options["predicted"].lower() not in ("true", "false"):
        raise HTTPException(400, "predicted must be true or false.")
    media_type = select_media_type(request.headers.get("accept") or "*/*")
    return SparqlRequest(queries[0], int(options["top"]), options["predicted"].lower() == "true", media_type)


async def _read_parameters(request: Request) -> list[tuple[str, str]]:
    """Return the parameters of the URL and the body. A body of SPARQL is the parameter `query`."""
    content_type = request.headers.get("content-type", "").split(";")[0].strip().lower()
    if request.method == "POST" and content_type not in (_FORM_MEDIA_TYPE, _QUERY_MEDIA_TYPE):
        raise HTTPException(415, f"/sparql is read-only. Send a query as {_QUERY_MEDIA_TYPE} or {_FORM_MEDIA_TYPE}.")
    try:
        parameters = parse_qsl(request.scope["query_string"].decode(), errors="strict")
        if request.method == "POST":
            body = (await request.body()).decode()
            parameters += parse_qsl(body, errors="strict") if content_type == _FORM_MEDIA_TYPE else [("query", body)]
    except UnicodeDecodeError:
        raise HTTPException(400, "The query is not UTF-8.") from None
    return parameters


def select_media_type(accept_header: str) -> str:
    """Return the result format with the highest quality. The most specific matching range gives a format's quality."""
    qualities = {}
    for entry in accept_header.lower().split(","):
        quality = re.search(r";\s*q=([01](?:\.[0-9]*)?)", entry)
        qualities[entry.split(";")[0].strip()] = float(quality[1]) if quality else 1.0

    def get_quality(media_type: str) -> float:
        media_ranges = (media_type, media_type.split("/")[0] + "/*", "*/*")
        return next((qualities[media_range] for media_range in media_ranges if media_range in qualities), 0.0)

    media_type = max(_RESULT_FORMATS, key=get_quality)
    if not get_quality(media_type):
        raise HTTPException(406, f"Accept must allow one of: {', '.join(_RESULT_FORMATS)}.")
    return media_type


class SparqlEndpoints:
    def __init__(self, loaded_run: LoadedRun) -> None:
        self.loaded_run = loaded_run

    def get_routes(self) -> list[Route]:
        return [
            Route("GET", SPARQL_PATH, self.get_sparql, None, WorkClass.SPARQL),
            Route("POST", SPARQL_PATH, self.post_sparql, None, WorkClass.SPARQL),
        ]

    def get_sparql(self, request: Annotated[SparqlRequest, Depends(parse_request)]) -> Any:
        """Answer the SELECT or ASK in `query`, by the SPARQL 1.1 protocol. `top` and `predicted` are optional.

        Each row also binds `probability`, `origin` and `reasons`. `predicted=false` gives only exact rows.
        """
        try:
            result = self.loaded_run.model.query_engine.execute_query(
                request.sparql,
                top=request.top,
                predicted=request.predicted,
                include_proofs=False,
                limits=SERVICE_LIMITS,
            )
        except FactpathError as error:
            raise HTTPException(400, str(error)) from None
        solutions = parse_query_results(_format_tsv(result, predicted=request.predicted), QueryResultsFormat.TSV)
        content = solutions.serialize(format=_RESULT_FORMATS[request.media_type])
        return Response(content, media_type=request.media_type, headers=_build_headers(result))

    def post_sparql(self, request: Annotated[SparqlRequest, Depends(parse_request)]) -> Any:
        """Like GET, with a body of type `application/sparql-query` or `application/x-www-form-urlencoded`."""
        return self.get_sparql(request)


def _format_tsv(result: QueryResult, *, predicted: bool) -> str:
    """Return `result` as SPARQL's TSV. A Boolean cannot be marked as predicted, so an ASK has the graph's answer."""
    if result.is_ask:
        return json.dumps(result.rows[0].terms == (YES,) and result.rows[0].origin == GRAPH)
    variables = list(result.variables)
    lines = [[term or "" for term in row.terms] for row in result.rows]
    if predicted:
        for name in RESULT_COLUMNS:
            while name in variables:  # the client's own variables keep their names
                name = f"_{name}"
            variables.append(name)
        for cells, row in zip(lines, result.rows, strict=True):
            probability = "" if math.isnan(row.probability) else str(Literal(row.probability))
            cells += [probability, format_value(row.origin), format_value(row.reasons)]
    return "".join("\t".join(cells) + "\n" for cells in [[f"?{name}" for name in variables], *lines])


def _build_headers(result: QueryResult) -> dict[str, str]:
    """The result formats have no place for these. JSON escapes every character that a header cannot contain."""
    headers = {"Vary": "Accept"}
    if notes := [*result.notes, *result.unknown_terms]:
        headers["Factpath-Notes"] = json.dumps([note[:200] for note in notes[:_MAX_HEADER_NOTES]])
    if result.is_ask and result.is_predicted:
        [row] = result.rows
        headers["Factpath-Probability"] = str(row.probability if row.terms == (YES,) else 1 - row.probability)
    return headers
