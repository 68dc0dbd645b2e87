"""A corpus as tables: its articles, their passages, their facts, and the rejected records."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from factpath.io.streams import REJECTS_SCHEMA, Batch, RejectedRecord, make_empty_input_error
from factpath.names.tokens import detect_language, simplify_chinese
from factpath.store.table_directory import batch_rows
from factpath.text.readers.documents import Document, Link
from factpath.text.readers.formats import read_documents
from factpath.text.sentences import find_passage_spans

MAX_LEAD_CHARACTERS = 1000

LINK_LIST_TYPE = pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32()), ("target", pa.string())]))
_ORIGIN_FIELDS = [("document", pa.string()), ("title", pa.string()), ("site", pa.string()), ("language", pa.string())]
CORPUS_SCHEMAS = {
    "articles": pa.schema(
        [
            *_ORIGIN_FIELDS,
            ("lead", pa.string()),
            ("names", pa.list_(pa.string())),
            ("redirect", pa.string()),
            ("translation", pa.string()),
        ]
    ),
    "passages": pa.schema(
        [
            *_ORIGIN_FIELDS,
            ("text", pa.string()),
            ("links", LINK_LIST_TYPE),
            ("label", pa.string()),
            ("test", pa.bool_()),
        ]
    ),
    "facts": pa.schema(
        [
            *_ORIGIN_FIELDS,
            ("head", pa.string()),
            ("relation", pa.string()),
            ("tail", pa.string()),
            ("linked", pa.bool_()),
        ]
    ),
    "rejects": REJECTS_SCHEMA,
}


def read_corpus_tables(paths: Sequence[Path], encoding: str) -> Iterator[Batch]:
    return batch_rows(_iter_rows(paths, encoding), CORPUS_SCHEMAS)


def build_lead_text(document: Document) -> str:
    """Return the text that represents `document` in alignment: its beginning and its infobox values."""
    values = " ".join([*document.names, *(fact.tail for fact in document.facts)])
    return "\n".join(filter(None, [document.text[:MAX_LEAD_CHARACTERS], values[: MAX_LEAD_CHARACTERS // 2]]))


def _iter_rows(paths: Sequence[Path], encoding: str) -> Iterator[tuple[str, tuple[Any, ...]]]:
    has_content = False
    first_rejection = None
    previous_site = ""
    previous_language = ""
    for record in read_documents(paths, encoding=encoding):
        if isinstance(record, RejectedRecord):
            first_rejection = first_rejection or record
            yield "rejects", record
            continue
        has_content = has_content or bool(record.text or record.facts)
        if not record.links:  # normalization would invalidate the links' offsets
            record.text = unicodedata.normalize("NFC", record.text)
        language = record.language
        # A redirect has no text for language detection, so it inherits the language of the previous page of its wiki.
        if not language and record.redirect and record.site == previous_site:
            language = previous_language
        language = language or detect_language(record.text or record.title + record.redirect)
        previous_site = record.site
        previous_language = language
        origin = (record.id, record.title, record.site, language)
        yield "articles", (*origin, build_lead_text(record), record.names, record.redirect, record.translation)
        for text, links in _split_passages(record):
            yield "passages", (*origin, text, links, record.label, record.is_test)
        for head, relation, tail, is_linked in record.facts:
            if head and relation and tail:
                yield "facts", (*origin, *map(simplify_chinese, (head, relation, tail)), is_linked)
    if not has_content:
        raise make_empty_input_error(paths, "text", first_rejection)


def _split_passages(document: Document) -> Iterator[tuple[str, list[Link]]]:
    """Yield each passage's text and its links, with offsets relative to the passage."""
    if document.label:
        yield document.text, document.links
        return
    remaining_links = sorted(document.links, reverse=True)
    for start, end in find_passage_spans(document.text):
        passage_links = []
        while remaining_links and remaining_links[-1].start < end:
            link = remaining_links.pop()
            if start <= link.start and link.end <= end:
                passage_links.append(Link(link.start - start, link.end - start, link.target))
        yield document.text[start:end], passage_links
