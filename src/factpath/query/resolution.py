"""Resolution of a query's prefixed names, relative IRIs and entity names to the terms of the graph."""

import re
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from pyoxigraph import RdfFormat, parse

from factpath.core.errors import FactpathError, format_suggestions
from factpath.names.lookup import NameLookup, to_labels
from factpath.query import terms
from factpath.query.algebra import Query
from factpath.query.parser import parse_query
from factpath.query.tokens import Token, TokenType, describe_location, tokenize_query
from factpath.query.view import RdfView

MAX_UNKNOWN_TERMS = 5  # that are reported: each suggestion scans all names
_MAX_BASE_LENGTH = 2000  # of a base or a prefix, which each use repeats
_ABSOLUTE_IRI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")


class _Prologue(NamedTuple):
    base_iri: str
    prefixes: dict[str, str]
    token_count: int


class ResolvedQuery(NamedTuple):
    source: str
    base_iri: str
    tokens: list[Token]  # after the prologue, with absolute IRIs, and offsets in `source`
    algebra: Query
    unknown_terms: list[str]  # messages on the IRIs that the graph lacks

    @property
    def text(self) -> str:
        return f"BASE <{self.base_iri}>\n{''.join(self._list_segments())}"

    def describe_syntax_error(self, message: str) -> str:
        """Translate the store's `message` about `text` to the location in `source`."""
        match = re.match(r"error at 2:(\d+): (.*)", message, re.DOTALL)
        if not match:
            return f"Invalid SPARQL: {message[:200]}"
        segment_ends = zip(self.tokens, accumulate(map(len, self._list_segments())), strict=True)
        offset = next((token.start for token, end in segment_ends if end >= int(match[1])), len(self.source))
        return f"Invalid SPARQL {describe_location(self.source, offset)}: {match[2][:200]}"

    def _list_segments(self) -> list[str]:
        previous_ends = [0, *(token.end for token in self.tokens)]
        return [" " * (end < token.start) + token.text for token, end in zip(self.tokens, previous_ends, strict=False)]


class QueryResolver:
    def __init__(self, view: RdfView, *, entity_lookup: NameLookup) -> None:
        self._view = view
        self._entity_lookup = entity_lookup
        self._relation_lookup = NameLookup.from_relations(view.graph)

    def resolve_query(self, sparql: str) -> ResolvedQuery:
        tokens = tokenize_query(sparql)
        prologue = _parse_prologue(tokens)
        tokens = [_expand_token(sparql, token, prologue) for token in tokens[prologue.token_count :]]
        predicate_indices = parse_query(tokens).predicate_indices
        node_indices = [
            index
            for index, token in enumerate(tokens)
            if token.type is TokenType.IRI
            and index not in predicate_indices
            and not _is_datatype_or_function(tokens, index)
        ]
        unknown_terms: list[tuple[str, bool]] = []
        for is_predicate, indices in ((True, sorted(predicate_indices)), (False, node_indices)):
            iris = list(dict.fromkeys(tokens[index].text for index in indices if tokens[index].type is TokenType.IRI))
            matches = self._find_terms(iris, is_predicate=is_predicate)
            unknown_terms += [(iri, is_predicate) for iri in iris if iri not in matches]
            for index in indices:
                tokens[index] = tokens[index]._replace(text=matches.get(tokens[index].text, tokens[index].text))
        messages = [self._describe_unknown(iri, is_predicate=flag) for iri, flag in unknown_terms[:MAX_UNKNOWN_TERMS]]
        return ResolvedQuery(sparql, prologue.base_iri, tokens, parse_query(tokens), messages)

    def _find_terms(self, iris: list[str], *, is_predicate: bool) -> dict[str, str]:
        """Map each of `iris` that is an identifier or a name to its term. Raise if a name is ambiguous."""
        matches = {iri: term for iri in iris if (term := self._find_term(iri, is_predicate=is_predicate))}
        if names := [iri for iri in iris if iri not in matches and iri.startswith(f"<{terms.BASE_IRI}")]:
            lookup = self._relation_lookup if is_predicate else self._entity_lookup
            item_ids = lookup.find_unambiguous_ids(to_labels([terms.list_labels(name)[0] for name in names]))
            for name, item_id in zip(names, item_ids.tolist(), strict=True):
                if item_id >= 0:
                    matches[name] = terms.format_entity(lookup.identifiers[item_id])
        return matches

    def _find_term(self, term: str, *, is_predicate: bool) -> str | None:
        """Return `term`, or the IRI of the identifier that it spells, if the graph has it."""
        for candidate in (term, terms.format_iri(terms.list_labels(term)[0])):
            if candidate in self._view.predicates:
                return candidate
            if is_predicate:
                continue
            if (entity := self._view.find_entity(candidate)) is not None:
                return terms.format_entity(self._view.identifiers[entity])
            if candidate in self._view.other_nodes:
                return candidate
        return None

    def _describe_unknown(self, term: str, *, is_predicate: bool) -> str:
        label = terms.list_labels(term)[0][:200]
        choices = map(self._view.decode_term, self._view.predicates) if is_predicate else self._view.names
        suggestions = format_suggestions(label, dict.fromkeys(choices))
        return f"The graph has no {'relation' if is_predicate else 'entity or type'} {label!r}.{suggestions}"


def _is_datatype_or_function(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    is_call = any(other.keyword == "(" and other.start == token.end for other in tokens[index + 1 : index + 2])
    return is_call or tokens[index - 1].keyword == "^^" or token.text.startswith(f"<{terms.PREFIXES['xsd']}")


def _parse_prologue(tokens: list[Token]) -> _Prologue:
    prefixes = dict(terms.PREFIXES)
    base_iri = terms.BASE_IRI
    index = 0
    while True:
        match [token.keyword or token.type for token in tokens[index : index + 3]]:
            case ["BASE", TokenType.IRI, *_]:
                base_iri = _resolve_iri(tokens[index + 1].text[1:-1], base_iri)[1:-1]
                index += 2
            case ["PREFIX", TokenType.PREFIXED_NAME, TokenType.IRI]:
                prefixes[tokens[index + 1].text[:-1]] = _resolve_iri(tokens[index + 2].text[1:-1], base_iri)[1:-1]
                index += 3
            case _ if max(map(len, [base_iri, *prefixes.values()])) > _MAX_BASE_LENGTH:
                raise FactpathError(f"A BASE or PREFIX exceeds the limit of {_MAX_BASE_LENGTH} characters.")
            case _:
                return _Prologue(base_iri, prefixes, index)


def _expand_token(sparql: str, token: Token, prologue: _Prologue) -> Token:
    """Return `token` with an absolute IRI, with `?` for `$`, or with the line breaks of a string escaped."""
    match token.type:
        case TokenType.PREFIXED_NAME:
            prefix, _, local_name = token.text.partition(":")
            if prefix not in prologue.prefixes:
                raise FactpathError(
                    f"Invalid SPARQL {describe_location(sparql, token.start)}: the prefix {prefix!r} is not declared. "
                    f"Write an identifier as <{token.text[:200]}>."
                )
            iri = prologue.prefixes[prefix] + local_name.replace("\\", "")
            return token._replace(type=TokenType.IRI, text=_resolve_iri(iri, prologue.base_iri))
        case TokenType.IRI:
            return token._replace(text=_resolve_iri(token.text[1:-1], prologue.base_iri))
        case TokenType.VARIABLE:
            return token._replace(text="?" + token.text[1:])
        case TokenType.STRING:
            text, quote, suffix = token.text.rpartition(token.text[0])
            return token._replace(text=text.replace("\n", r"\n").replace("\r", r"\r") + quote + suffix.strip())
    return token


def _resolve_iri(reference: str, base: str) -> str:
    """Return a valid term. Under the default base, a relative `reference` is a label, which RFC 3986 would mangle."""
    if base != terms.BASE_IRI or _ABSOLUTE_IRI.match(reference):
        with suppress(SyntaxError):
            return str(next(parse(f"<{reference}> <urn:p> <urn:o> .", RdfFormat.TURTLE, base_iri=base)).subject)
    label = re.sub(r"\\u[0-9A-Fa-f]{4}|\\U000[0-9A-Fa-f]{5}", lambda match: chr(int(match[0][2:], 16)), reference)
    return terms.format_iri(unquote(label.removeprefix(terms.BASE_IRI).encode(errors="replace")))
