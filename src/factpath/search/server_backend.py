"""The server backends: Elasticsearch and OpenSearch, each through its own client, with the same request bodies."""

import logging
import os
import re
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import SecretStr

from factpath.core.errors import FactpathError, import_optional
from factpath.core.hosts import is_loopback
from factpath.core.options import Options
from factpath.search.backend import Hit, Passage, build_search_fields

MAX_RETRIES = 8
INITIAL_BACKOFF_SECONDS = 0.5
TIMEOUT_SECONDS = 120
_UNINDEXED_TEXT_FIELD = {"type": "text", "index": False}
# The key in a mapping's `_meta` that marks an index as Factpath's. Its value is the index's name, so that a user's
# clone or restored snapshot, which inherits the mapping under another name, does not match.
OWNERSHIP_KEY = "factpath_index"
# Elastic Cloud Serverless rejects shard and replica settings, and `_source.excludes` in a mapping.
INDEX_DEFINITION: dict[str, dict[str, Any]] = {
    "settings": {
        "refresh_interval": "-1",
        "analysis": {
            # The built-in English analyzer, but splitting at all punctuation and symbols, as tantivy does.
            "tokenizer": {
                "letters": {"type": "char_group", "tokenize_on_chars": ["whitespace", "punctuation", "symbol"]}
            },
            "filter": {
                "stems": {"type": "stemmer", "language": "porter2"},
                "characters_and_pairs": {"type": "cjk_bigram", "output_unigrams": True},
            },
            "analyzer": {
                "words": {"tokenizer": "letters", "filter": ["lowercase", "stop", "stems"]},
                "chinese": {"tokenizer": "standard", "filter": ["cjk_width", "characters_and_pairs"]},
            },
        },
    },
    "mappings": {
        "dynamic": "strict",
        "properties": {
            "number": {"type": "long", "index": False},
            **dict.fromkeys(Passage._fields[1:], _UNINDEXED_TEXT_FIELD),
            "words": {"type": "text", "analyzer": "words", "index_options": "freqs"},
            "chinese": {"type": "text", "analyzer": "chinese", "index_options": "freqs"},
        },
    },
}


class ServerCredentials(Options):
    """A server's URL and credentials. Certificates are always verified, against `ca_certs` if it is set."""

    url: str
    username: str | None = None
    password: SecretStr | None = None
    api_key: SecretStr | None = None
    ca_certs: str | None = None

    @classmethod
    def from_config_or_environment(cls, config: Mapping[str, Any] | None = None) -> Self | None:
        """Read each field from `config`, or else from the environment. Return None if neither has a `url`."""
        if unknown_keys := set(config or ()) - ENVIRONMENT_VARIABLES.keys():
            raise FactpathError(
                f"A search server's credentials have no {min(unknown_keys)!r}: only {', '.join(ENVIRONMENT_VARIABLES)}."
            )
        values = {
            field: (config or {}).get(field) or os.environ.get(name) for field, name in ENVIRONMENT_VARIABLES.items()
        }
        return (
            cls.model_validate({key: str(value) for key, value in values.items() if value}) if values["url"] else None
        )


ENVIRONMENT_VARIABLES = {field: f"FACTPATH_SEARCH_{field.upper()}" for field in ServerCredentials.model_fields}


class _Connection(NamedTuple):
    client: Any
    helpers: Any  # the client library's module of bulk helpers
    error_types: tuple[type[Exception], ...]


class ServerBackend:
    """Searches use an alias, which a rebuild moves to the new index once that index is complete."""

    def __init__(self, product: str, credentials: ServerCredentials, alias: str) -> None:
        self.alias = alias
        self.description = f"The {product} server at {credentials.url}"
        self.client, self.helpers, self.error_types = _create_connection(product, credentials)

    def rebuild_index(self, passages: Iterable[Passage]) -> None:
        name = f"{self.alias}-{int(time.time())}-{secrets.token_hex(3)}"
        indices = self.client.indices
        mappings = INDEX_DEFINITION["mappings"] | {"_meta": {OWNERSHIP_KEY: name}}
        with self._translate_errors():
            self._get_replaceable_indices()  # fails before any passage is sent
            indices.create(index=name, body=INDEX_DEFINITION | {"mappings": mappings})
            try:
                self._index_passages(name, passages)
                indices.refresh(index=name)
                previous_indices = self._get_replaceable_indices()  # the alias may have moved during indexing
            except BaseException:
                with suppress(*self.error_types):
                    indices.delete(index=name)
                raise
            actions = [{"add": {"index": name, "alias": self.alias}}]
            for previous_name, definition in previous_indices.items():
                if definition["aliases"].keys() == {self.alias}:
                    actions.append({"remove_index": {"index": previous_name}})
                else:  # the user's own alias still needs this index
                    actions.append({"remove": {"index": previous_name, "alias": self.alias}})
            indices.update_aliases(body={"actions": actions})

    def search_passages(self, query: str, top_k: int) -> list[Hit]:
        clauses = [{"match": {name: {"query": text}}} for name, text in build_search_fields(query).items()]
        body = {
            "size": top_k,
            "query": {"bool": {"should": clauses}},
            "_source": list(Passage._fields),
            "track_total_hits": False,
        }
        with self._translate_errors():
            # The server chooses the shard count. Global term statistics keep BM25 scores independent of it.
            response = self.client.search(index=self.alias, body=body, search_type="dfs_query_then_fetch")
        if response["timed_out"] or response["_shards"]["failed"]:
            raise FactpathError(f"{self.description} searched only a part of the index {self.alias}.")
        return [Hit(Passage(**hit["_source"]), hit["_score"]) for hit in response["hits"]["hits"]]

    def _get_replaceable_indices(self) -> dict[str, Any]:
        """Return the definitions of the alias's indices by name. Raise unless Factpath created all of them."""
        definitions = dict(self.client.indices.get(index=self.alias, ignore_unavailable=True))
        for name, definition in definitions.items():
            if not _is_factpath_index(name, definition["mappings"], self.alias):
                raise FactpathError(
                    f"{self.description} uses the name {self.alias} for the index {name}, "
                    "which Factpath did not create. Set another passages.index."
                )
        return definitions

    def _index_passages(self, name: str, passages: Iterable[Passage]) -> None:
        actions = (
            {
                "_index": name,
                "_id": passage.number,
                "_source": passage._asdict() | build_search_fields(f"{passage.title}\n{passage.text}"),
            }
            for passage in passages
        )
        failures = self.helpers.streaming_bulk(
            self.client, actions, chunk_size=2000, max_chunk_bytes=2**23, raise_on_error=False, yield_ok=False,
            max_retries=MAX_RETRIES, initial_backoff=INITIAL_BACKOFF_SECONDS, max_backoff=30,
        )  # fmt: skip
        for _, failure in failures:
            item = failure["index"]
            raise FactpathError(
                f"{self.description} refused passage {item.get('_id')} ({item['status']}): {item.get('error')}"
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except self.error_types as error:
            raise FactpathError(f"{self.description} {self._describe_error(error)}") from None

    def _describe_error(self, error: Exception) -> str:
        """Return the rest of a sentence whose subject is the server."""
        status = getattr(error, "status_code", None)
        if not isinstance(status, int):
            if "CERTIFICATE_VERIFY" in f"{error!r}{error}":
                return "has a certificate that cannot be verified; set ca_certs to its authority's certificate."
            return "cannot be reached. Is it running?"
        reasons_by_status = {
            401: "refused the credentials.",
            403: "refused the credentials: they lack the required permissions.",
            404: f"has no index {self.alias}. Run the passages pipeline.",
        }
        reason = reasons_by_status.get(status, f"responded: {error}")
        return reason if reason.endswith((".", "?")) else f"{reason}."


def _is_factpath_index(name: str, mappings: Mapping[str, Any], alias: str) -> bool:
    """Return whether Factpath created the index. One without the marker must match in both name and mapping."""
    if not re.fullmatch(rf"{re.escape(alias)}-\d{{10}}-[0-9a-f]{{6}}", name):
        return False
    if marked_name := mappings.get("_meta", {}).get(OWNERSHIP_KEY):
        return bool(marked_name == name)
    excluded_fields = set(mappings.get("_source", {}).get("excludes", ()))
    fields = set(mappings.get("properties", ()))
    return excluded_fields == {"words", "chinese"} and fields == {*Passage._fields, *excluded_fields}


def _create_connection(product: str, credentials: ServerCredentials) -> _Connection:
    _validate_url(credentials)
    for name in ("elastic_transport", "opensearch"):  # they log every request, and a traceback for each failure
        logging.getLogger(name).setLevel(logging.CRITICAL)
    password = credentials.password.get_secret_value() if credentials.password else ""
    basic_auth = (credentials.username, password) if credentials.username else None
    client_options: dict[str, Any] = {"max_retries": 0}
    if credentials.ca_certs:
        client_options["ca_certs"] = credentials.ca_certs
    if product == "opensearch":
        library = import_optional("opensearchpy", product)
        client = library.OpenSearch(credentials.url, http_auth=basic_auth, timeout=TIMEOUT_SECONDS, **client_options)
        return _Connection(client, library.helpers, (library.OpenSearchException,))
    library = import_optional("elasticsearch", product)
    api_key = credentials.api_key and credentials.api_key.get_secret_value()
    client = library.Elasticsearch(
        credentials.url, basic_auth=basic_auth, api_key=api_key, request_timeout=TIMEOUT_SECONDS, **client_options
    )
    helpers = import_optional("elasticsearch.helpers", product)
    return _Connection(client, helpers, (library.ApiError, library.TransportError))


def _validate_url(credentials: ServerCredentials) -> None:
    address = urlsplit(credentials.url)
    if "@" in credentials.url:
        raise FactpathError("The search server's url must not contain a password. Give it as username and password.")
    if address.scheme not in ("http", "https") or not address.hostname or not re.search(r":\d{1,5}$", address.netloc):
        raise FactpathError(
            f"The search server's url needs a scheme and a port, as in https://host:9200, not {credentials.url!r}."
        )
    if address.scheme == "http" and (credentials.username or credentials.api_key) and not is_loopback(address.hostname):
        raise FactpathError(f"Credentials are not sent to {credentials.url} unencrypted. Use https.")
    if credentials.ca_certs and (address.scheme == "http" or not Path(credentials.ca_certs).is_file()):
        raise FactpathError(f"ca_certs needs an https url and a file that exists, not {credentials.ca_certs}.")
