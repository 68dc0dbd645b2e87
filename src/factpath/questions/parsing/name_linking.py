"""Linking spans of a question to the entities and text values that they name."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray
from factpath.names.matching import MAX_NAME_TOKENS
from factpath.names.tokens import normalize_name
from factpath.questions.language import lexicon
from factpath.questions.language.segmentation import Role
from factpath.questions.logic import forms
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.name_index import NameIndex, build_name_table
from factpath.questions.parsing.items import Category, Features, Item, Shape
from factpath.questions.parsing.sentence import Sentence

MAX_VALUE_CHARACTERS = 80
MAX_NAMESAKES = 1000
MAX_KINDS_PER_NAME = 4
MAX_INEXACT_TOKENS = 5


class NameMatch(NamedTuple):
    start: int
    end: int
    nodes: IntArray
    features: Features = ()


class NameLinker:
    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        values = pd.DataFrame({"subject": np.arange(index.entity_count, index.node_count), "name": index.value_texts})
        is_text = np.isnan(index.numbers[index.entity_count :])
        values = values[is_text & (values["name"].astype("str").str.len() <= MAX_VALUE_CHARACTERS)]
        names = pd.concat([build_name_table(index.graph), values.astype({"name": "str"})])
        is_linkable = (index.degrees > 0) | (index.node_kinds < index.declared_kind_count)
        self.names = NameIndex(names[is_linkable[names["subject"].to_numpy()]])

    def link_names(self, sentence: Sentence) -> list[Item]:
        exact_matches = list(self._find_exact_matches(sentence))
        inexact_matches = [
            match
            for match in self._find_inexact_matches(sentence)
            if not any(exact.start <= match.start and match.end <= exact.end for exact in exact_matches)
        ]
        items: list[Item] = []
        for match in [*exact_matches, *inexact_matches]:
            is_nested = any(
                other.start <= match.start and match.end <= other.end and other[:2] != match[:2]
                for other in exact_matches
            )
            features = (("name_nested", float(is_nested)), *match.features)
            items += self._create_items(sentence, match._replace(features=features))
        return items

    def _find_exact_matches(self, sentence: Sentence) -> Iterator[NameMatch]:
        tokens = sentence.tokens
        for start, end in _list_spans(len(tokens), MAX_NAME_TOKENS):
            nodes = self.names.get_ids(" ".join(token.key for token in tokens[start:end] if token.key))
            if len(nodes) and tokens[start].key and tokens[end - 1].key and _can_be_name(sentence, start, end):
                yield NameMatch(start, end, nodes)

    def _find_inexact_matches(self, sentence: Sentence) -> Iterator[NameMatch]:
        for start, end in _list_spans(len(sentence.tokens), MAX_INEXACT_TOKENS):
            if _can_be_name(sentence, start, end):
                for feature, key in self._list_variants(sentence, start, end):
                    if key and key in self.names:
                        yield NameMatch(start, end, self.names.get_ids(key), ((feature, 1.0),))

    def _list_variants(self, sentence: Sentence, start: int, end: int) -> Iterator[tuple[str, str | None]]:
        """Yield the keys of the names that a span may stand for, each after the name of its feature."""
        tokens = sentence.tokens[start:end]
        keys = [token.key for token in tokens]
        is_capitalized = tokens[0].is_capitalized and tokens[-1].is_capitalized
        if is_capitalized or not sentence.has_capitals:
            for alias in sorted(lexicon.find_entry(" ".join(keys)).aliases):
                yield "name_alias", normalize_name(alias)
        if tokens[-1].role is Role.CONTENT and keys[-1].endswith("s"):
            for singular in sorted(lexicon.find_entry(keys[-1]).base_forms - {keys[-1]}):
                yield "name_alias", " ".join([*keys[:-1], singular])
        if len(tokens) == 1 and not tokens[0].text.isascii():
            yield "name_alias", self.names.find_chinese_variant(tokens[0].text)
        if is_capitalized and all(keys):
            yield "name_partial", self.names.find_containing_name(" ".join(keys))
        for offset, token in enumerate(tokens):
            if token.role is Role.CONTENT and not lexicon.is_known_word(token.key):
                for correction in self.names.find_corrections(token.key):
                    yield "name_typo", " ".join([*keys[:offset], correction, *keys[offset + 1 :]])

    def _create_items(self, sentence: Sentence, match: NameMatch) -> Iterator[Item]:
        """Yield one item for the namesakes of each kind."""
        surface_text = sentence.get_surface_text(match.start, match.end)
        groups: dict[tuple[int, bool, bool], list[int]] = defaultdict(list)
        nodes = np.unique(match.nodes)[:MAX_NAMESAKES]
        for node in nodes.tolist():
            name = self.index.get_name(node)
            is_untyped = self.index.node_kinds[node] >= self.index.declared_kind_count
            has_case_mismatch = sentence.has_capitals and surface_text.islower() and not name.islower()
            groups[int(self.index.node_kinds[node]), is_untyped and name == surface_text, has_case_mismatch].append(
                node
            )
        degrees = {key: np.log1p(self.index.degrees[group].max()) for key, group in groups.items()}
        has_identical_name = any(is_identical for _, is_identical, _ in groups)
        for key in sorted(groups, key=lambda key: -degrees[key])[:MAX_KINDS_PER_NAME]:
            kind, is_identical, has_case_mismatch = key
            is_inexact = has_identical_name and not is_identical and kind >= self.index.declared_kind_count
            features = (
                ("name_degree", float(degrees[key] - max(degrees.values()))),
                ("name_case_mismatch", float(has_case_mismatch)),
                ("name_inexact", float(is_inexact)),
            )
            yield Item(Category.SET, match.start, match.end, range(match.start, match.end)).add_features(
                match.features + features,
                form=forms.Nodes(tuple(groups[key])),
                kinds=self.index.get_kinds(np.array(groups[key])),
                shape=Shape.NAME,
            )


def _list_spans(token_count: int, max_length: int) -> list[tuple[int, int]]:
    return [
        (start, end)
        for start in range(token_count)
        for end in range(start + 1, min(start + max_length, token_count) + 1)
    ]


def _can_be_name(sentence: Sentence, start: int, end: int) -> bool:
    """Return whether a span has a content word or a number, or else a capital letter, as `US` and `It` do."""
    return any(
        token.role in (Role.CONTENT, Role.NUMBER) or token.is_capitalized for token in sentence.tokens[start:end]
    )
