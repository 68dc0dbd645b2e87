"""The records that all text readers yield."""

from dataclasses import dataclass, field
from typing import NamedTuple

from factpath.io.streams import RejectedRecord

WIKIPEDIA = "wikipedia"
BAIKE = "baike"
NO_RELATION = "NA"


class Link(NamedTuple):
    """A span of the text that its source links to an entity, by title or identifier."""

    start: int
    end: int
    target: str


class DocumentFact(NamedTuple):
    """A structured fact in a document, such as a field of its infobox."""

    head: str
    relation: str
    tail: str
    is_linked: bool  # whether the tail is the title of a page, as opposed to a literal


@dataclass
class Document:
    id: str
    title: str = ""
    text: str = ""
    site: str = ""
    language: str = ""  # detected from the text if empty
    names: list[str] = field(default_factory=list)  # the subject's other names, in any language
    links: list[Link] = field(default_factory=list)
    facts: list[DocumentFact] = field(default_factory=list)
    redirect: str = ""  # the title of the redirect's target
    translation: str = ""  # its page's title in the other language
    label: str = ""  # the relation between its two `links`, in a labeled corpus
    is_test: bool = False  # whether it is in the source's test split


Record = Document | RejectedRecord
