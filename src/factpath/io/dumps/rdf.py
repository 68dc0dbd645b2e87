"""A single-pass scan of the Freebase dump or Wikidata's truthy dump for edges, types and labels."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from factpath.core import cluster
from factpath.core.arrays import IntArray
from factpath.core.errors import FactpathError
from factpath.io.dumps.ntriples import (
    BLANK,
    HASH,
    INVALID_OBJECT,
    INVALID_PREDICATE,
    INVALID_SUBJECT,
    LANGUAGE,
    LITERAL,
    OBJECT,
    PREDICATE,
    STATE,
    SUBJECT,
    UNTERMINATED,
    VALID,
    gather_spans,
    parse_block,
)
from factpath.io.locations import FileInfo, fetch_location
from factpath.io.streams import MAX_RECORD_LENGTH, REJECTS_SCHEMA, Batch, open_stream

BLOCK_BYTES = 2**22
MAX_BYTES_PER_PART = 2**26  # a worker holds the scan result of a whole part file in memory
OTHER, EDGE, TYPE, TYPED_EDGE, NAME, ALIAS, DESCRIPTION = range(7)
LABEL_KINDS = {NAME: "name", ALIAS: "alias", DESCRIPTION: "description"}

_FREEBASE = "http://rdf.freebase.com/ns/"
_WIKIDATA = "http://www.wikidata.org/"
_PREDICATES = {
    _FREEBASE + "type.object.name": NAME,
    _FREEBASE + "common.topic.alias": ALIAS,
    _FREEBASE + "common.topic.description": DESCRIPTION,
    _FREEBASE + "type.object.type": TYPE,
    _WIKIDATA + "prop/direct/P31": TYPED_EDGE,
    "http://www.w3.org/2000/01/rdf-schema#label": NAME,
    "http://www.w3.org/2004/02/skos/core#altLabel": ALIAS,
    "http://schema.org/description": DESCRIPTION,
}
# These Freebase domains contain schema and administrative metadata, not facts.
_METADATA_DOMAINS = re.compile(r"(?:type|common|freebase|kg|dataworld|pipeline|community|atom)\.")
_PREFIXES = [np.frombuffer(f"<{prefix}".encode(), np.uint8) for prefix in (_FREEBASE, _WIKIDATA + "entity/")]
_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})|(.))")
_REASON_BY_STATE = {
    INVALID_SUBJECT: "the subject is not an IRI",
    INVALID_PREDICATE: "the predicate is not an IRI",
    INVALID_OBJECT: "the object is not an IRI or a literal",
    UNTERMINATED: "the line does not end with a full stop",
}


class _Block(NamedTuple):
    content: np.ndarray  # the bytes of complete lines
    lines: IntArray | None  # [lines, COLUMN_COUNT], or None if the worker parses `content`


class _ScanResult(NamedTuple):
    tables: list[Batch]
    rejects: dict[int, str]  # the reason, by line index in the block
    line_count: int


def scan_dump(files: Sequence[FileInfo], languages: Sequence[str]) -> Iterator[Batch]:
    """Yield batches of `edges`, `types`, `labels` and `rejects`, with local names as identifiers.

    A name whose language is not in `languages` has empty text, which records that the entity is named.
    """

    def scan_part(file: FileInfo) -> list[Batch] | None:
        is_accessible = isinstance(file.location, str) or file.location.exists()
        return list(_scan_file(file, languages)) if is_accessible and file.size <= MAX_BYTES_PER_PART else None

    # A compressed file is not seekable, so workers read files themselves only if the dump has several part files.
    worker_results = (
        cluster.parallel_imap(scan_part, files) if cluster.is_connected() and len(files) > 1 else [None] * len(files)
    )
    for file, batches in zip(files, worker_results, strict=True):
        yield from batches or _scan_file(file, languages)


def _scan_file(file: FileInfo, languages: Sequence[str]) -> Iterator[Batch]:
    line_number = 1
    with open_stream(fetch_location(file.location)) as stream:
        blocks = _iter_blocks(stream, file, should_parse=not cluster.is_connected())
        for tables, rejects, line_count in cluster.parallel_imap(partial(_scan_block, languages), blocks):
            yield from tables
            source_locations = [f"{file.location}, line {line_number + row}" for row in rejects]
            yield "rejects", pa.table([source_locations, list(rejects.values())], schema=REJECTS_SCHEMA)
            line_number += line_count


def _iter_blocks(stream: IO[bytes], file: FileInfo, *, should_parse: bool) -> Iterator[_Block]:
    """Yield blocks of complete lines, parsed if `should_parse`. A thread prefetches the next block."""

    def read_block() -> _Block | None:
        chunk = stream.read(BLOCK_BYTES)
        line_remainder = stream.readline(MAX_RECORD_LENGTH)
        if len(line_remainder) == MAX_RECORD_LENGTH:
            raise FactpathError(f"{file.location} has a line over the limit of {MAX_RECORD_LENGTH:,} bytes.")
        if not chunk:
            return None
        terminator = b"" if line_remainder.endswith(b"\n") else b"\n"
        content = np.frombuffer(b"".join([chunk, line_remainder, terminator]), np.uint8)
        return _Block(content, parse_block(content, *_PREFIXES) if should_parse else None)

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(read_block)
        while block := future.result():
            future = executor.submit(read_block)
            yield block


def _scan_block(languages: Sequence[str], block: _Block) -> _ScanResult:
    content = block.content
    lines = parse_block(content, *_PREFIXES) if block.lines is None else block.lines

    def extract_bytes(rows: IntArray, span: int) -> pa.Array:
        offsets, data = gather_spans(content, lines, rows, span)
        return pa.Array.from_buffers(pa.binary(), len(rows), [None, pa.py_buffer(offsets), pa.py_buffer(data)])

    def extract_ascii(rows: IntArray, span: int) -> pa.Array:
        return extract_bytes(rows, span).view(pa.string())  # the parser accepts only ASCII in these spans

    states = lines[:, STATE]
    rejects = {row: _REASON_BY_STATE[states[row]] for row in np.flatnonzero(states > BLANK).tolist()}
    codes, hashes = pd.factorize(lines[:, HASH])
    example_rows = np.zeros(len(hashes), np.int64)
    example_rows[codes] = np.arange(len(codes))
    predicates = extract_bytes(example_rows, PREDICATE).to_pylist()
    predicate_types, relations = zip(*map(_classify_predicate, predicates), strict=True)
    is_usable = _is_entity(content, lines, SUBJECT) & (states == VALID)
    line_types = np.where(is_usable, np.array(predicate_types)[codes], OTHER)

    rows = np.flatnonzero(((line_types == EDGE) | (line_types == TYPED_EDGE)) & _is_entity(content, lines, OBJECT))
    labels = pa.array(relations, pa.string()).take(codes[rows])
    edges = pa.table({"head": extract_ascii(rows, SUBJECT), "relation": labels, "tail": extract_ascii(rows, OBJECT)})
    has_object = lines[:, OBJECT + 1] > lines[:, OBJECT]
    rows = np.flatnonzero(((line_types == TYPE) | (line_types == TYPED_EDGE)) & has_object)
    types = pa.table({"id": extract_ascii(rows, SUBJECT), "type": extract_ascii(rows, OBJECT)})

    rows = np.flatnonzero((line_types >= NAME) & (lines[:, LITERAL + 1] > lines[:, LITERAL]))
    tags = compute.ascii_lower(extract_ascii(rows, LANGUAGE))
    is_requested = compute.match_substring_regex(tags, f"^(?:(?:{'|'.join(languages)})(?:-|$)|$)").to_numpy(False)
    lines[rows[~is_requested], LITERAL + 1] = lines[rows[~is_requested], LITERAL]
    is_retained = is_requested | (line_types[rows] == NAME)
    rows = rows[is_retained]
    tags = tags.filter(is_retained)
    texts = _decode_literals(extract_bytes(rows, LITERAL))
    invalid_rows = rows[texts.is_null().to_numpy(False)].tolist()
    rejects |= dict.fromkeys(invalid_rows, "the literal is not valid UTF-8 or has a wrong escape")
    literals = {"id": extract_ascii(rows, SUBJECT), "kind": line_types[rows], "language": tags, "text": texts}
    tables = [("edges", edges), ("types", types), ("labels", pa.table(literals).drop_null())]
    return _ScanResult(tables, dict(sorted(rejects.items())), len(lines))


@cache
def _classify_predicate(predicate: bytes) -> tuple[int, str]:
    """Return the predicate's line type and its relation label."""
    iri = predicate.decode(errors="replace")
    if match := re.fullmatch(re.escape(_WIKIDATA) + r"prop/direct/(P\d+)", iri):
        return _PREDICATES.get(iri, EDGE), match[1]
    local_name = iri.removeprefix(_FREEBASE)
    if local_name == iri or _METADATA_DOMAINS.match(local_name):
        return _PREDICATES.get(iri, OTHER), ""
    return EDGE, "/" + local_name.replace(".", "/")


def _is_entity(block: np.ndarray, lines: IntArray, span: int) -> np.ndarray:
    """Return whether each local name starts with `m.`, `g.` or `Q`, and so is not a schema identifier."""
    starts = lines[:, span]
    first_bytes = block[starts]
    second_bytes = block[np.minimum(starts + 1, len(block) - 1)]
    is_freebase_id = ((first_bytes == ord("m")) | (first_bytes == ord("g"))) & (second_bytes == ord("."))
    return (is_freebase_id | (first_bytes == ord("Q"))) & (lines[:, span + 1] > starts)


def _decode_literals(literals: pa.Array) -> pa.Array:
    """Decode and unescape `literals`. An invalid literal becomes null."""

    def decode_literal(literal: bytes) -> str | None:
        try:
            text = _ESCAPE.sub(_replace_escape, literal.decode())
            return text.encode("utf-16", "surrogatepass").decode("utf-16")  # join escaped surrogate pairs
        except ValueError, OverflowError:
            return None

    try:
        texts = literals.cast(pa.string())
        has_escape = compute.match_substring(literals, "\\")
    except pa.ArrowInvalid:
        return pa.array(map(decode_literal, literals.to_pylist()), pa.string())
    return compute.replace_with_mask(
        texts, has_escape, pa.array(map(decode_literal, literals.filter(has_escape).to_pylist()), pa.string())
    )


def _replace_escape(match: re.Match[str]) -> str:
    if match[3] is None:
        return chr(int(match[1] or match[2], 16))
    return "\t\b\n\r\f\"'\\"["tbnrf\"'\\".index(match[3])]
