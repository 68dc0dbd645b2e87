"""News: NITF articles, as in the New York Times Annotated Corpus, and the sentences of the NYT10 benchmark."""

import re
from xml.etree.ElementTree import Element

from factpath.io.identifiers import normalize_freebase_id
from factpath.text.readers.documents import Document, Link
from factpath.text.sentences import Span

NYT10_END_MARKER = "###END###"
# The corpus repeats an article's first paragraphs in blocks of these classes.
_DUPLICATE_CLASSES = ("lead_paragraph", "online_lead_paragraph")
_CORRECTION_CLASS = "correction_text"  # an editor's later note, which quotes the wrong statement
_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}


def parse_nitf_article(root: Element, default_id: str) -> Document:
    """Parse an article. `default_id` is used if it has no `doc-id`."""
    blocks = root.findall("{*}body/{*}body.content/{*}block")
    has_full_text = any(block.get("class") == "full_text" for block in blocks)
    for block in blocks:
        if block.get("class") == _CORRECTION_CLASS or (has_full_text and block.get("class") in _DUPLICATE_CLASSES):
            block.clear()
    paragraphs = [_get_element_text(element) for element in root.findall("{*}body/{*}body.content//{*}p")]
    id_element = root.find("{*}head/{*}docdata/{*}doc-id")
    titles = [
        _get_element_text(root.find(path)) for path in ("{*}body/{*}body.head/{*}hedline/{*}hl1", "{*}head/{*}title")
    ]
    if not any(paragraphs):
        raise ValueError("the article has no text")
    text = "\n".join(filter(None, paragraphs)).removeprefix("LEAD: ")
    document_id = None if id_element is None else id_element.get("id-string")
    return Document(document_id or default_id, titles[0] or titles[1], text)


def parse_nyt10_line(line: str, document_id: str, *, is_test: bool) -> Document:
    """Parse two identifiers, two names, a relation and a sentence, in which `_` joins the words of a name."""
    body = line.rstrip().removesuffix(NYT10_END_MARKER)
    fields = body.rstrip().split("\t", 5) if body.count("\t") >= 5 else body.split(None, 5)
    if len(fields) < 6 or not line.rstrip().endswith(NYT10_END_MARKER):
        raise ValueError(f"expected two identifiers, two names, a relation, a sentence and {NYT10_END_MARKER}")
    head, tail, head_name, tail_name, relation, sentence = fields
    text = " ".join(_BRACKETS.get(word, word) for word in sentence.split())
    # The longer name is located first, because the shorter may be a substring of it.
    if len(tail_name) > len(head_name):
        tail_span = _find_name_span(text, tail_name)
        head_span = _find_name_span(text, head_name, excluded_span=tail_span)
    else:
        head_span = _find_name_span(text, head_name)
        tail_span = _find_name_span(text, tail_name, excluded_span=head_span)
    links = [Link(*head_span, normalize_freebase_id(head)), Link(*tail_span, normalize_freebase_id(tail))]
    return Document(document_id, text=text.replace("_", " "), links=links, label=relation, is_test=is_test)


def format_nyt10_line(head: str, tail: str, relation: str, tokens: list[str], mention_positions: list[int]) -> str:
    """Format a line for `parse_nyt10_line`. The names are the `tokens` at the two `mention_positions`."""
    entities = [re.sub("^/([mg])/", r"\1.", entity) for entity in (head, tail)]
    fields = [*entities, *(tokens[position] for position in mention_positions), relation, " ".join(tokens)]
    return "\t".join(" ".join(field.split()) for field in fields) + f" {NYT10_END_MARKER}\n"


def _find_name_span(text: str, name: str, *, excluded_span: Span = (0, 0)) -> Span:
    """Return the first occurrence of `name`, preferring whole tokens and no overlap with `excluded_span`."""
    spans = [
        match.span()
        for token_character, separator in ((r"\S", "_"), (r"[^\W_]", "[_ ]"))
        for match in re.finditer(
            f"(?<!{token_character}){re.escape(name).replace('_', separator)}(?!{token_character})", text
        )
    ]
    if not spans:
        raise ValueError("a name is not in its sentence")
    excluded_start, excluded_end = excluded_span
    return next(((start, end) for start, end in spans if end <= excluded_start or start >= excluded_end), spans[0])


def _get_element_text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())
