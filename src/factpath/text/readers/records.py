"""Conversion of a JSON, CSV or Parquet record to a document, by conventional field names."""

from typing import Any
from urllib.parse import unquote

from factpath.io.tables.table import normalize_column_name
from factpath.text.readers.baike import add_infobox_fields
from factpath.text.readers.documents import BAIKE, WIKIPEDIA, Document, DocumentFact, Link

FIELD_ALIASES = {
    "id": "id docid document documentid url itemurls",
    "title": "title itemtitle headline lemmatitle name 标题",
    "text": "text senttext content contents body passage sentence itemsummary summary abstract description 正文 内容",
    "url": "url itemurls",
    "infobox": "infobox basicinfo 信息框",
}


def parse_record(record: Any, default_id: str) -> Document:
    """Convert `record` to a document. `default_id` is used if it has no id field."""
    if not isinstance(record, dict):
        raise ValueError("the record is not an object")
    values = {normalize_column_name(str(key)): value for key, value in record.items() if value is not None}
    fields = {
        field: next((values[key] for key in keys.split() if values.get(key, "") != ""), "")
        for field, keys in FIELD_ALIASES.items()
    }
    text = fields["text"]
    if isinstance(text, list) and all(isinstance(paragraph, str) for paragraph in text):
        text = "\n".join(text)
    if not isinstance(text, str) or not (text.strip() or fields["infobox"]):
        raise ValueError("the record has no text")
    url = unquote(str(fields["url"]))
    site = BAIKE if "baike.baidu" in url or fields["infobox"] or "spolist" in values else ""
    site = WIKIPEDIA if "wikipedia.org" in url else site
    document = Document(str(fields["id"]).strip() or default_id, str(fields["title"]).strip(), text, site)
    if site == WIKIPEDIA:  # WikiExtractor repeats the title
        document.text = text.removeprefix(document.title + "\n\n")
    try:
        document.links = _parse_links(values.get("links"), document.text)
        document.facts = [_parse_duie_fact(triple) for triple in values.get("spolist", [])]
        return add_infobox_fields(document, _parse_infobox_fields(fields["infobox"] or {}) if document.title else [])
    except KeyError, TypeError, AttributeError:
        raise ValueError("its spo_list, infobox or links are not in the usual form") from None


def _parse_links(links: Any, text: str) -> list[Link]:
    """Parse the spans with `start`, `end` and `target`. Other values, such as a crawler's list of URLs, are ignored."""
    spans = [link for link in links if isinstance(link, dict) and "start" in link] if isinstance(links, list) else []
    if not all(
        type(span["start"]) is type(span["end"]) is int and 0 <= span["start"] < span["end"] <= len(text)
        for span in spans
    ):
        raise ValueError("a link lies outside the text")
    return [Link(span["start"], span["end"], str(span["target"])) for span in spans]


def _parse_duie_fact(triple: dict[str, Any]) -> DocumentFact:
    tail = triple["object"]["@value"] if isinstance(triple["object"], dict) else triple["object"]
    return DocumentFact(triple["subject"].strip(), triple["predicate"].strip(), tail.strip(), is_linked=False)


def _parse_infobox_fields(infobox: Any) -> list[tuple[str, str]]:
    pairs = infobox.items() if isinstance(infobox, dict) else [tuple(field.values())[:2] for field in infobox]
    return [
        (str(key), "\n".join(map(str, value)) if isinstance(value, list) else str(value))
        for key, value in pairs
        if value is not None
    ]
