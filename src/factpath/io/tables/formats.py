"""The entry point for tabular input: decompression, format detection and table selection."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import pyarrow as pa

from factpath.core.errors import FactpathError
from factpath.io.limits import DecompressionLimit
from factpath.io.streams import (
    COMPRESSION_SUFFIXES,
    ArchiveMember,
    list_files,
    map_members,
    open_decompressed,
    strip_compression_suffix,
)
from factpath.io.tables.table import XLS_SIGNATURE, Table, TableSpec, decode_text

SQLITE_SIGNATURE = b"SQLite format 3\0"
_RDF_EXTENSIONS = {
    "nt",
    "ntriples",
    "nq",
    "ttl",
    "turtle",
    "trig",
    "n3",
    "owl",
    "rdf",
    "rdfs",
}  # unless the content is XML
_JSON_EXTENSIONS = {"json", "jsonl", "ndjson", "jsonld", "cyjs", "srj"}
_XML_EXTENSIONS = {"xml", "graphml", "gexf", "srx", "owx"}
_WORKBOOK_EXTENSIONS = {"xlsx", "xlsm", "ods"}
_TABLE_EXTENSIONS = (
    {"", "csv", "tsv", "tab", "txt", "sif", "psv", "dat", "edgelist", "edges", "ncol", "obo", "gml"}
    | {"xls", "parquet", "pq", "sqlite", "sqlite3"}
    | _WORKBOOK_EXTENSIONS
    | _RDF_EXTENSIONS
    | _JSON_EXTENSIONS
    | (_XML_EXTENSIONS - {"xml"})
)
_UNSUPPORTED_EXTENSIONS = {"xlsb", "numbers", "7z", "rar", "ofn", "omn", "dot", "gv", "cypher", "sql", "pkl", "pickle"}
_DOCUMENTATION_NAME = re.compile(r"(?i)readme|licen[cs]e|copying|changelog|notice|citation")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_TRIPLE_START = re.compile(
    r"(?:\s*+#.*+)*+\s*+(?:@prefix\s|@base\s|(?:PREFIX \S*:|BASE) *<"
    r"|<[^<>\s]++>\s++(?:<[^<>\s]++>|a)\s++\S.*\s[.;][ \t]*+\r?$)",
    re.M,
)
_XML_START = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE\s|!--|(?:\w+:)?(?:RDF|graphml|gexf|sparql|html)[\s>])")
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']((?!utf)[\w-]+)""", re.I)
_OBO_START = re.compile(r"\s*(?:format-version:|\[(?:Term|Typedef)\])")
_VARIABLES_START = re.compile(r"\?\w+(?:\t\?\w+)+[\r\n]")


def read_tables(path: Path, encoding: str) -> list[Table]:
    """Return the file's table, or one table per sheet or archive member. A directory is one Parquet dataset."""
    files = list_files(path)
    limit = DecompressionLimit(path, sum(file.stat().st_size for file in files))
    if path.is_dir() or _get_extension(path.name) == path.suffix[1:].lower() == "parquet":
        from factpath.io.tables.parquet import read_parquet_table

        if not (parquet_files := [file for file in files if file.suffix.lower() == ".parquet"]):
            raise FactpathError(f"{path} is a directory with no Parquet files. Name a file.")
        return [read_parquet_table(str(path), path.name, parquet_files, limit)]
    if is_sqlite_file(path):
        from factpath.io.adapters.sqlite import read_sqlite_tables

        return read_sqlite_tables(str(path), path)

    def read_member(member: ArchiveMember) -> Iterator[Table]:
        content = limit.read_stream(member.stream)
        name = PurePath(member.name).name
        if member.source_location != str(path):
            if _get_extension(name) not in _TABLE_EXTENSIONS or _DOCUMENTATION_NAME.match(name):
                return
            if name.lower().endswith(COMPRESSION_SUFFIXES):
                with open_decompressed(io.BytesIO(content)) as stream:
                    content = limit.read_stream(stream)
        yield from _parse_tables(
            member.source_location, strip_compression_suffix(name), content, encoding=encoding, limit=limit
        )

    return list(map_members(path, path.name, read_member))


def is_sqlite_file(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE


def find_candidate_tables(tables: Sequence[Table], spec: TableSpec) -> list[Table]:
    """Return the tables whose header matches `spec` or else those with at least `spec.min_width` columns."""
    return select_candidate_tables([table.detect_layout(spec) for table in tables], spec)


def select_candidate_tables(detected_tables: list[Table], spec: TableSpec) -> list[Table]:
    wide_tables = [table for table in detected_tables if table.width >= spec.min_width]
    return [table for table in detected_tables if table.header] or wide_tables or detected_tables[:1]


def get_single_table(path: Path | str, tables: Sequence[Table], content_label: str) -> Table:
    if not tables:
        raise FactpathError(f"{path} holds no {content_label}.")
    if len(tables) > 1:
        names = ", ".join(repr(table.name) for table in tables[:10])
        raise FactpathError(
            f"{path} has {len(tables)} tables that may contain the {content_label}: {names}. "
            "Save the correct one as a separate file."
        )
    return tables[0]


def _get_extension(name: str) -> str:
    return PurePath(strip_compression_suffix(name)).suffix[1:]


def _parse_tables(
    source_location: str, name: str, content: bytes, *, encoding: str, limit: DecompressionLimit
) -> list[Table]:
    """Detect the format and parse `content`. Parsers are imported lazily, because the query commands need none."""
    extension = _get_extension(name)
    if extension in _UNSUPPORTED_EXTENSIONS:
        raise FactpathError(
            f"{source_location}: .{extension} files are not supported. Save it as CSV, .xlsx or Turtle."
        )
    if extension in _WORKBOOK_EXTENSIONS or content.startswith((b"PK\x03\x04", XLS_SIGNATURE)):
        from factpath.io.tables.workbooks import read_workbook_tables

        return read_workbook_tables(source_location, content, limit)
    if extension == "parquet" or content[:4] == content[-4:] == b"PAR1":
        from factpath.io.tables.parquet import read_parquet_table

        return [read_parquet_table(source_location, name, [pa.py_buffer(content)], limit)]
    if content.startswith(SQLITE_SIGNATURE):
        from factpath.io.adapters.sqlite import read_sqlite_tables

        return read_sqlite_tables(source_location, content)
    declaration = _XML_ENCODING.match(content[:200])
    text = decode_text(source_location, content, declaration[1].decode() if declaration else encoding)
    content = content if text.isascii() and len(text) == len(content) else text.encode()
    tables = _parse_document(source_location, name, text, content, limit)
    return _parse_lines(source_location, name, text, content) if tables is None else tables


def _parse_document(
    source_location: str, name: str, text: str, content: bytes, limit: DecompressionLimit
) -> list[Table] | None:
    """Parse a format with a grammar of its own, or return None. `content` is `text` in UTF-8."""
    extension = _get_extension(name)
    start = text[:10_000]
    if extension in _XML_EXTENSIONS or _XML_START.match(start):
        from factpath.io.adapters.xml_documents import read_xml_tables

        return read_xml_tables(source_location, name, text, limit)
    if extension in _JSON_EXTENSIONS or _JSON_START.match(start):
        from factpath.io.adapters.json_documents import read_json_tables

        return read_json_tables(source_location, name, text, limit)
    if extension == "obo" or _OBO_START.match(start):
        from factpath.io.adapters.obo import read_obo_tables

        return read_obo_tables(source_location, text)
    if extension in _RDF_EXTENSIONS or _TRIPLE_START.match(start):
        from factpath.io.adapters.rdf import read_rdf_tables

        syntax = extension if extension in ("nt", "nq", "trig") else "ttl"
        return read_rdf_tables(source_location, name, content, syntax, limit=limit)
    if extension == "gml":
        from factpath.io.adapters.property_graphs import read_gml_tables

        return read_gml_tables(source_location, text)
    if _VARIABLES_START.match(start) and '\t"""' not in start:  # a spreadsheet doubles the quotes of literals
        from factpath.io.adapters.sparql_results import read_result_tables

        return read_result_tables(source_location, name, content, "tsv")
    return None


def _parse_lines(source_location: str, name: str, text: str, content: bytes) -> list[Table]:
    from factpath.io.adapters import edge_lists
    from factpath.io.tables.delimited import DelimitedTable

    if _get_extension(name) == "sif":
        return [edge_lists.SifTable.from_bytes(source_location, name, content)]
    if edge_lists.is_dictionary_edge_list(text):
        return edge_lists.read_dictionary_edge_tables(source_location, text)
    if edge_lists.is_tuple_list(text):
        content = edge_lists.convert_tuples(text).encode()
    return [DelimitedTable.from_bytes(source_location, name, content)]
