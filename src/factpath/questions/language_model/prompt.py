"""The prompt: instructions, examples on a fictitious graph, and the relevant part of the user's schema."""

import json
import re
from typing import NamedTuple

import numpy as np

from factpath.query import terms
from factpath.questions.language_model.client import LanguageModel, Message
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.logic.sparql import format_node
from factpath.questions.parsing.items import Shape
from factpath.questions.parsing.parser import Parse

MAX_PROPERTIES = 30
MAX_TYPES = 20
MAX_ENDPOINT_TYPES = 3
MAX_NAMES = 20
REPLY_SCHEMA = {
    "type": "object",
    "properties": {"is_answerable": {"type": "boolean"}, "sparql": {"type": "string"}},
    "required": ["is_answerable", "sparql"],
    "additionalProperties": False,
}
INSTRUCTIONS = (
    "Translate the question into one SPARQL query over the given graph. Use only the listed terms, and select only "
    "?answer. Use ASK for a yes/no question. If the question needs anything that is not listed, it is not answerable. "
    'Reply with JSON: {"is_answerable": true or false, "sparql": "..."}'
)


class PromptSchema(NamedTuple):
    types: list[str]
    patterns: list[str]  # such as `book <written by> writer`
    names: list[str]  # such as `Emma = <b1>`


_EXAMPLE_SCHEMA = PromptSchema(
    ["<book>", "<writer>"], ["book <written by> writer", "book <pages> number"], ["Emma = <b1>", "Austen = <w1>"]
)
_EXAMPLE_QUERIES = {
    "Who wrote Emma?": "SELECT ?answer { <b1> <written by> ?answer }",
    "Which publisher printed Emma?": "",
    "How many books did Austen not write?": (
        "SELECT (COUNT(DISTINCT ?x) AS ?answer) { ?x a <book> FILTER NOT EXISTS { ?x <written by> <w1> } }"
    ),
    "Which book by Austen has the most pages?": (
        "SELECT ?answer { ?answer a <book> ; <written by> <w1> ; <pages> ?n } ORDER BY DESC(?n) LIMIT 1"
    ),
}


def request_query(language_model: LanguageModel, question: str, schema: PromptSchema) -> str:
    """Return the proposed SPARQL, or "" if the model abstains or its reply does not follow `REPLY_SCHEMA`."""
    reply = language_model.request_json(_build_messages(question, schema), json_schema=REPLY_SCHEMA)
    try:
        proposal = json.loads(reply)
    except ValueError, RecursionError:
        return ""
    match proposal:
        case {"is_answerable": True, "sparql": str(sparql)}:
            return sparql
    return ""


def build_prompt_schema(parse: Parse, index: GraphIndex) -> PromptSchema:
    """Return the names in the question, and the properties and types that match its words best."""
    property_count = len(index.properties)
    strengths = np.max([np.zeros(property_count + len(index.types)), *parse.links.strengths.values()], axis=0)
    label_ids = np.argsort(-strengths, kind="stable")
    types = [index.types[type_id] for type_id in label_ids[label_ids >= property_count] - property_count]
    types = [node_type for node_type in types if node_type.label]

    def describe_kinds(kinds: int) -> str:
        return (
            "|".join([node_type.label for node_type in types if node_type.kinds & kinds][:MAX_ENDPOINT_TYPES])
            or "thing"
        )

    patterns = []
    for property_id in np.sort(label_ids[label_ids < property_count][:MAX_PROPERTIES]):
        prop = index.properties[property_id]
        value_type = "date" if prop.is_date else "number" if prop.is_numeric else "text"
        tail = value_type if prop.is_attribute else describe_kinds(index.domains[2 * property_id + 1])
        patterns.append(f"{describe_kinds(index.domains[2 * property_id])} {_format_label(prop.label)} {tail}")
    names = [
        f"{parse.sentence.get_surface_text(item.start, item.end)} ({describe_kinds(item.kinds)}) = "
        + " ".join(_shorten_term(format_node(node, index)) for node in item.form.ids[:MAX_NAMES])
        for item in parse.links.items
        if item.shape is Shape.NAME
    ]
    type_terms = sorted(_format_label(node_type.label) for node_type in types[:MAX_TYPES])
    return PromptSchema(type_terms, patterns, names[:MAX_NAMES])


def _format_label(label: str) -> str:
    return _shorten_term(terms.format_iri(label))


def _shorten_term(term: str) -> str:
    """Return `<in country>` for `<urn:factpath:in%20country>`. The query engine resolves both to the same IRI."""
    label = terms.list_labels(term)[0]
    return f"<{label}>" if term.startswith(f"<{terms.BASE_IRI}") and re.fullmatch(r"\w[\w :-]*", label) else term


def _build_messages(question: str, schema: PromptSchema) -> list[Message]:
    messages = [{"role": "system", "content": INSTRUCTIONS}]
    for example, sparql in _EXAMPLE_QUERIES.items():
        messages += [
            {"role": "user", "content": _format_request(example, _EXAMPLE_SCHEMA)},
            {"role": "assistant", "content": json.dumps({"is_answerable": bool(sparql), "sparql": sparql})},
        ]
    return [*messages, {"role": "user", "content": _format_request(question, schema)}]


def _format_request(question: str, schema: PromptSchema) -> str:
    return (
        f"Types: {' '.join(schema.types)}\nRelations: {'; '.join(schema.patterns)}\n"
        f"Names: {'; '.join(schema.names)}\nQuestion: {question}"
    )
