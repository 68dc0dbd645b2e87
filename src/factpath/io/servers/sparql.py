"""The results of a query to a SPARQL endpoint as tables. A SELECT query is paged, and a CONSTRUCT is one request."""

import base64
import os
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import requests
from pyoxigraph import BlankNode

from factpath.core.errors import FactpathError
from factpath.core.hosts import is_loopback
from factpath.io.adapters.rdf import read_rdf_tables
from factpath.io.adapters.sparql_results import Solutions, build_result_tables, parse_solutions
from factpath.io.limits import DecompressionLimit
from factpath.io.locations import RemoteUrl
from factpath.io.servers.paging import (
    PASSWORD_VARIABLE,
    TOKEN_VARIABLE,
    SourceOptions,
    check_result_size,
    iter_with_timeout,
    make_source_error,
    make_url_error,
)
from factpath.io.servers.sparql_paging import SelectQuery, find_query_form, parse_select_query
from factpath.io.tables.json_records import check_json_nesting
from factpath.io.tables.table import Table

_RESULTS_MEDIA_TYPE = "application/sparql-results+json"
_GRAPH_MEDIA_TYPES = "application/n-triples, text/turtle;q=0.9"
_SOCKET_GRACE_SECONDS = 2  # the page's timeout comes first, and the socket's then ends the abandoned request


class _Credentials(NamedTuple):
    headers: dict[str, str]
    secrets: list[str]


@dataclass(eq=False)
class _Endpoint:
    url: RemoteUrl
    credentials: _Credentials
    timeout: float
    byte_count: int = 0

    def post_query(self, query: str, media_types: str) -> bytes:
        [content] = iter_with_timeout(self.url, lambda: self._iter_response(query, media_types), self.timeout)
        return content

    def _iter_response(self, query: str, media_types: str) -> Generator[bytes]:
        """Yield the response's body, once. A redirect is not followed: it may name another host."""
        parts = urlsplit(self.url.full_url)
        try:
            with requests.post(
                parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
                data={"query": query},
                headers={"Accept": media_types, "User-Agent": "factpath", **self.credentials.headers},
                timeout=self.timeout + _SOCKET_GRACE_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response:
                content = self._read_body(response)
        except requests.RequestException as error:  # its text has the URL's query string
            reason = getattr(error.args[0], "reason", None) if error.args else None
            raise self._make_error(reason or type(error).__name__) from None
        if response.is_redirect:
            raise self._make_error(f"it redirects to {response.headers['Location'].partition('?')[0]}. Name that URL")
        if response.status_code != 200:
            raise self._make_error(f"HTTP {response.status_code} {response.reason}: {content.decode(errors='replace')}")
        # Virtuoso reports a result that it cut short only in these headers. Paging compensates for its row limit.
        if "X-SQL-State" in response.headers or (
            media_types == _GRAPH_MEDIA_TYPES and "X-SPARQL-MaxRows" in response.headers
        ):
            raise self._make_error("the server returned an incomplete result. Use a narrower SELECT query")
        yield content

    def fetch_solutions(self, query: str) -> Solutions:
        content = self.post_query(query, _RESULTS_MEDIA_TYPE)
        check_json_nesting(self.url, content)
        try:
            return parse_solutions("its response", content, "srj")
        except FactpathError as error:
            raise self._make_error(error) from None

    def _read_body(self, response: requests.Response) -> bytes:
        blocks = []
        for block in response.iter_content(2**20):
            self.byte_count += len(block)
            check_result_size(self.url, self.byte_count)
            blocks.append(block)
        return b"".join(blocks)

    def _make_error(self, reason: object) -> FactpathError:
        return make_source_error(self.url, reason, self.credentials.secrets)


def read_endpoint_tables(url: RemoteUrl, query: str, options: SourceOptions) -> list[Table]:
    form = find_query_form(query)
    if form not in ("SELECT", "CONSTRUCT", "DESCRIBE"):
        raise FactpathError(f"{url}: the query must be a SPARQL SELECT, CONSTRUCT or DESCRIBE.")
    endpoint = _Endpoint(url, _resolve_credentials(url), options.timeout)
    if form != "SELECT":
        content = endpoint.post_query(query, _GRAPH_MEDIA_TYPES)
        limit = DecompressionLimit(Path(url), len(content))
        return read_rdf_tables(url, "query", content, "ttl", limit=limit)
    solutions = _fetch_all_solutions(endpoint, parse_select_query(query), options.page_size)
    return build_result_tables(url, "query", _remove_unbound_variables(solutions))


def _resolve_credentials(url: RemoteUrl) -> _Credentials:
    """Return Basic authentication for the URL's user, or else the environment's bearer token."""
    try:
        parts = urlsplit(url.full_url)
        redacted_parts = urlsplit(url)
        is_valid = parts.hostname and (parts.hostname, parts.port) == (redacted_parts.hostname, redacted_parts.port)
    except ValueError:
        is_valid = False
    if not is_valid:  # a part of the password may have been parsed as the address
        raise make_url_error(url)
    secrets = [text for _, value in parse_qsl(parts.query) for text in (value, quote(value))]
    variable = PASSWORD_VARIABLE if parts.username else TOKEN_VARIABLE
    environment_secret = "" if parts.password else os.environ.get(variable, "").strip()
    if environment_secret and parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise FactpathError(f"{url}: {variable} is sent only over HTTPS, or to this machine.")
    if not parts.username:
        return _Credentials({"Authorization": f"Bearer {environment_secret}"} if environment_secret else {}, secrets)
    password = unquote(parts.password or "") or environment_secret
    encoded_pair = base64.b64encode(f"{unquote(parts.username)}:{password}".encode()).decode()
    return _Credentials({"Authorization": f"Basic {encoded_pair}"}, [*secrets, password, encoded_pair])


def _fetch_all_solutions(endpoint: _Endpoint, query: SelectQuery, page_size: int) -> Solutions:
    """Fetch pages until one is empty: a short page may only mean that the server has a row limit."""
    rows: list[tuple[Any, ...]] = []
    previous_rows = None
    blank_node_page_count = 0
    while (page := endpoint.fetch_solutions(query.format_page(limit=page_size, offset=len(rows)))).rows:
        if page.rows == previous_rows and len(set(page.rows)) > 1:  # impossible for sorted rows
            raise FactpathError(f"{endpoint.url} returned one page twice: it ignores OFFSET or ORDER BY.")
        blank_node_page_count += any(BlankNode in map(type, row) for row in page.rows)
        rows += page.rows
        previous_rows = page.rows
        variables = page.variables
    if blank_node_page_count <= 1:
        return Solutions(variables if rows else [], rows)
    # A blank node's label holds only within one response, so pages would merge distinct nodes.
    solutions = endpoint.fetch_solutions(query.format_page(limit=None, offset=0))
    if len(solutions.rows) < len(rows):
        raise FactpathError(
            f"{endpoint.url}: results with blank nodes need one response, but the server returns only "
            f"{len(solutions.rows)} of {len(rows)} rows in one. Exclude them with FILTER(!isBlank(...))."
        )
    return solutions


def _remove_unbound_variables(solutions: Solutions) -> Solutions:
    """Remove the variables that no row binds, such as those that occur only in a filter of `SELECT *`."""
    variables, rows = solutions
    indices = [index for index in range(len(variables)) if any(row[index] is not None for row in rows)]
    if len(indices) == len(variables):
        return solutions
    return Solutions([variables[index] for index in indices], [tuple(row[index] for index in indices) for row in rows])
