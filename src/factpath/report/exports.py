"""Exports of a run's fact lists and verdicts: tables for people, and accepted facts for the user's own store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from factpath.core.atomic import PRIVATE_DIRECTORY
from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.query.terms import BASE_IRI
from factpath.report import property_graph_exports, rdf_exports
from factpath.report.explanations import add_name_columns
from factpath.report.spreadsheets import encode_csv, read_escaped_csv
from factpath.store.run_directory import recover_commit
from factpath.store.verdicts import VERDICTS_FILENAME, VerdictStore

FileFormat = Literal["csv", "tsv", "parquet", "nt", "ttl", "sparql", "cypher", "kgx"]


class FormatSpec(NamedTuple):
    suffix: str
    media_type: str
    is_assertion: bool  # whether the file states its facts as true


class Export(NamedTuple):
    content: bytes
    row_count: int
    skipped_count: int  # facts with a blank node, which RDF outside its own file cannot refer to


FORMATS = {
    "csv": FormatSpec(".csv", "text/csv", False),
    "tsv": FormatSpec(".tsv", "text/tab-separated-values", False),
    "parquet": FormatSpec(".parquet", "application/vnd.apache.parquet", False),
    "nt": FormatSpec(".nt", "application/n-triples", True),
    "ttl": FormatSpec(".ttl", "text/turtle", True),
    "sparql": FormatSpec(".ru", "application/sparql-update", True),
    "cypher": FormatSpec(".cypher", "text/plain", True),
    "kgx": FormatSpec(".kgx.tsv", "text/tab-separated-values", True),
}
LIST_FILENAMES = {"missing": "missing_facts.csv", "suspects": "suspect_facts.csv"}
DEFAULT_BASE_IRI = BASE_IRI
_FORMAT_BY_SUFFIX = {spec.suffix: name for name, spec in FORMATS.items()} | {f".{name}": name for name in FORMATS}
_RDF_ENCODERS = {
    "nt": rdf_exports.encode_ntriples,
    "ttl": rdf_exports.encode_turtle,
    "sparql": rdf_exports.encode_sparql_update,
}


def export_facts(
    run_directory: Path,
    list_name: str,
    file_format: str,
    *,
    graph: Graph | None = None,
    base_iri: str | None = None,
    prefixes: Mapping[str, str] | None = None,
    key: str = "id",
) -> Export:
    """Encode a table of `read_export_table` in one of `FORMATS`. `graph` defaults to that of the run's model.

    `base_iri` and `prefixes` make IRIs of other labels. `key` is the node property that Cypher matches identifiers to.
    """
    if FORMATS[file_format].is_assertion and list_name != "accepted":
        raise FactpathError(
            f"The format {file_format} would state these facts as true, so only accepted facts are written that way."
        )
    facts = read_export_table(run_directory, list_name)
    graph = graph or _read_graph(resolve_run_directory(run_directory))
    if file_format in _RDF_ENCODERS:
        is_skipped = rdf_exports.has_blank_node(facts)
        document = rdf_exports.build_rdf_document(
            facts[~is_skipped], graph, base_iri=base_iri or BASE_IRI, prefixes=prefixes
        )
        return Export(_RDF_ENCODERS[file_format](document), len(document.triples), int(is_skipped.sum()))
    if graph and "head_name" not in facts:
        facts = add_name_columns(graph, facts)
    if file_format in ("tsv", "cypher"):
        facts = property_graph_exports.restore_scoped_identifiers(facts, graph)
    if file_format == "cypher":
        content = property_graph_exports.encode_cypher(facts, key=key)
    elif file_format == "kgx":
        content = property_graph_exports.encode_kgx_edges(facts)
    else:
        content = encode_table(facts, file_format)
    return Export(content, len(facts), 0)


def find_file_format(path: Path) -> str:
    """Return the key in `FORMATS` for the longest known suffix of `path`."""
    suffixes = [suffix for suffix in _FORMAT_BY_SUFFIX if path.name.lower().endswith(suffix)]
    if not suffixes:
        choices = ", ".join(spec.suffix for spec in FORMATS.values())
        raise FactpathError(f"The file's name must end in one of {choices}, not {path.suffix!r}. Or give --format.")
    return _FORMAT_BY_SUFFIX[max(suffixes, key=len)]


def resolve_run_directory(directory: Path) -> Path:
    """Return the run directory, also if `directory` is its `model/` subdirectory, which the next run replaces."""
    directory = directory.expanduser().resolve()
    if directory.name == "model" and (directory.parent / PRIVATE_DIRECTORY).is_dir():
        return directory.parent
    return directory


def read_export_table(run_directory: Path, list_name: str) -> pd.DataFrame:
    """Read the list `missing` or `suspects` with a `verdict` column, the `accepted` facts, or all `verdicts`."""
    run_directory = resolve_run_directory(run_directory)
    if not any(
        (run_directory / name).exists() for name in (PRIVATE_DIRECTORY, VERDICTS_FILENAME, "model", "manifest.json")
    ):
        raise FactpathError(f"{run_directory} is not the directory of a run.")
    recover_commit(run_directory)
    verdicts = VerdictStore(run_directory / VERDICTS_FILENAME).read_table()
    if list_name not in LIST_FILENAMES:
        return verdicts if list_name == "verdicts" else verdicts[verdicts["verdict"] == list_name]
    filename = LIST_FILENAMES[list_name]
    if not (run_directory / filename).exists():
        raise FactpathError(
            f"{run_directory} has no {filename}. Make one with: factpath run GRAPH --out {run_directory}"
        )
    facts = read_escaped_csv(run_directory / filename, required_columns=FACT_COLUMNS)
    facts = facts.merge(verdicts[[*FACT_COLUMNS, "verdict"]], "left", FACT_COLUMNS)
    return facts.fillna({"verdict": ""})


def encode_table(table: pd.DataFrame, file_format: str) -> bytes:
    if file_format not in ("csv", "tsv", "parquet"):
        raise FactpathError(f"The file's name must end in .csv, .tsv or .parquet, not {'.' + file_format!r}.")
    if file_format == "parquet":
        content: bytes = table.to_parquet(index=False)
        return content
    return encode_csv(table, separator="," if file_format == "csv" else "\t")


def _read_graph(run_directory: Path) -> Graph | None:
    """Return None for a directory that has only verdicts."""
    from factpath.store.graph_artifacts import deserialize_graph
    from factpath.store.model_directory import MANIFEST_FILENAME, read_model  # imports torch

    has_model = (run_directory / "model").exists() or (run_directory / MANIFEST_FILENAME).exists()
    return deserialize_graph(read_model(run_directory).files) if has_model else None
