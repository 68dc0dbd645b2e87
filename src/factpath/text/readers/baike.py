"""Baidu Baike: pages saved as plain text by a crawler, and infobox fields."""

import re
from collections.abc import Iterable

from factpath.text.readers.documents import BAIKE, Document, DocumentFact
from factpath.text.readers.wikipedia import MAX_VALUE_CHARACTERS

PAGE_MARKER_PATTERN = re.compile(r"(?m)^编辑\s*\n(?:讨论.*\n)?锁定\s*$")
_FOOTNOTE_PATTERN = re.compile(r"\[\d+(?:-\d+)?\]")
_NAME_FIELD_PATTERN = re.compile(r"(?:中文|外文|英文|拉丁学|别|本|原|又)名称?|别称|简称")
_BANNER_PATTERN = re.compile(r"(?m)^本词条由[^。]{0,200}审核\s*。|^(?:本词条|同义词|.{1,40}一般指).*$")
_BACK_MATTER_PATTERN = re.compile(r"(?m)^(?:参考资料|词条标签：|词条图册)\s*$")


def parse_baike_page(page: str, document_id: str) -> Document:
    """Parse `page`. Its title precedes the edit buttons, and its infobox precedes the table of contents."""
    header, body = PAGE_MARKER_PATTERN.split(page, maxsplit=1)
    headings = [line.strip() for line in header.split("\n")[-4:] if line.strip()]
    if not headings:
        raise ValueError("the page has no title")
    title = "".join(headings[-2:]) if headings[-1].startswith("（") else headings[-1]
    body = _BANNER_PATTERN.sub("", _FOOTNOTE_PATTERN.sub("", _BACK_MATTER_PATTERN.split(body)[0]))
    introduction, *sections = re.split(r"(?m)^目录$|^.*\n编辑$", body)
    if "\n目录\n" in body:  # the first section is the table of contents
        sections = sections[1:]
    blocks = [block.strip() for block in re.split(r"\n\s*\n", introduction) if block.strip()]
    summary_blocks = []
    fields = []
    while blocks:
        block = blocks.pop(0)
        if blocks and re.fullmatch(r"[^\W\d_]{1,12}", key := re.sub(r"\s", "", block)) and "\n" not in block:
            fields.append((key, blocks.pop(0)))
        else:
            summary_blocks.append(block)
    lines = [" ".join(line.split()) for block in [*summary_blocks, *sections] for line in block.splitlines()]
    return add_infobox_fields(Document(document_id, title, "\n".join(filter(None, lines)), BAIKE), fields)


def add_infobox_fields(document: Document, fields: Iterable[tuple[str, str]]) -> Document:
    """Add the infobox `fields` to the names and facts of `document`. A field's text may list several values."""
    for key, text in fields:
        relation = re.sub(r"[\s:：]", "", key)
        for value in re.split(r"[、，；;\n]", _FOOTNOTE_PATTERN.sub("", text)):
            value = " ".join(value.split()).strip("《》")
            if relation and value and len(value) <= MAX_VALUE_CHARACTERS and value not in ("展开", "收起"):
                if _NAME_FIELD_PATTERN.fullmatch(relation):
                    document.names.append(value)
                else:
                    document.facts.append(DocumentFact(document.title, relation, value, is_linked=False))
    return document
