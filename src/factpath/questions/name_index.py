"""An index from normalized names to ids, with tolerance for one typo."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, process

from factpath.core.arrays import IntArray, compute_group_offsets
from factpath.graph.graph import LIST_SEPARATOR, Graph
from factpath.names.matching import MAX_NAME_TOKENS
from factpath.names.tokens import normalize_name, strip_namespace, strip_qualifier

MIN_CHINESE_TYPO_LENGTH = 4


def build_name_table(graph: Graph) -> pd.DataFrame:
    """Return every name, synonym and identifier by which a question can mention an entity, as `subject` and `name`."""
    nodes = graph.nodes.reset_index(drop=True)
    names = pd.Series(graph.names).map(strip_namespace)
    unqualified_names = names[names.str.contains("[(（]")].map(strip_qualifier)
    synonyms = nodes["synonyms"][nodes["synonyms"] != ""].str.split(LIST_SEPARATOR, regex=False).explode()
    identifiers = pd.Series(graph.entities)[(nodes["name"] != "") & graph.entities.str.contains(r"\D\d|\d\D")]
    all_names = pd.concat([names, unqualified_names, synonyms, identifiers])
    return pd.DataFrame({"subject": all_names.index, "name": all_names.to_numpy()})


class NameIndex:
    def __init__(self, names: pd.DataFrame) -> None:
        """Index `names`, which has the columns `subject` (an id) and `name`."""
        table = pd.DataFrame(
            {"key": list(map(normalize_name, names["name"].tolist())), "subject": names["subject"].to_numpy()}
        )
        table = table[table["key"] != ""].drop_duplicates()
        codes, keys = pd.factorize(table["key"])
        self._keys = pd.Series(keys)
        self._name_ids = dict(zip(keys.tolist(), range(len(keys)), strict=True))
        self._offsets = compute_group_offsets(codes)
        self._ids = table["subject"].to_numpy()[np.argsort(codes, kind="stable")]
        # The one name that contains each token, or -1 if several do.
        self.name_tokens: dict[str, int] = {}
        for key, name_id in self._name_ids.items():
            for token in key.split():
                self.name_tokens[token] = -1 if token in self.name_tokens else name_id

    def __contains__(self, key: str) -> bool:
        return key in self._name_ids

    def get_ids(self, key: str) -> IntArray:
        """Return the ids that have the normalized name `key`."""
        name_id = self._name_ids.get(key)
        return self._ids[:0] if name_id is None else self._ids[self._offsets[name_id] : self._offsets[name_id + 1]]

    def find_containing_name(self, key: str) -> str | None:
        """Return the name that contains `key`, if it is the only one with one of the tokens of `key`."""
        name_id = max(self.name_tokens.get(token, -1) for token in key.split())
        return self._keys[name_id] if name_id >= 0 and f" {key} " in f" {self._keys[name_id]} " else None

    def find_corrections(self, word: str) -> list[str]:
        """Return the name tokens that are one edit away from `word`, unless it is one itself."""
        if not word.isascii() or not word.isalpha() or len(word) < 4 or word in self.name_tokens:
            return []
        return sorted({edit for edit in _generate_single_edits(word) if edit in self.name_tokens})

    def find_chinese_variant(self, characters: str) -> str | None:
        """Return the name that is a homophone of `characters` and differs in one, as transliterations do."""
        for index in range(len(characters) if len(characters) >= MIN_CHINESE_TYPO_LENGTH else 0):
            key = self._chinese_patterns.get(characters[:index] + "?" + characters[index + 1 :])
            if key and _are_homophones(characters[index], key.split()[index]):
                return key
        return None

    def find_chinese_names(self, text: str) -> list[tuple[int, int]]:
        """Return the spans of the longest names of two or more characters in `text`, from left to right."""
        spans: list[tuple[int, int]] = []
        for start in range(len(text)):
            if spans and start < spans[-1][1]:
                continue
            for end in range(min(start + MAX_NAME_TOKENS, len(text)), start + 1, -1):
                if " ".join(text[start:end]) in self or self.find_chinese_variant(text[start:end]):
                    spans.append((start, end))
                    break
        return spans

    def find_similar_ids(self, phrases: Iterable[str]) -> list[int]:
        """Return the ids of up to three names that resemble one of `phrases`."""
        matches = [
            match
            for phrase in phrases
            for match in process.extract(phrase, self._name_ids.keys(), scorer=fuzz.ratio, limit=3, score_cutoff=75)
        ]
        return [int(self.get_ids(key)[0]) for key, *_ in sorted(matches, key=lambda match: -match[1])[:3]]

    @cached_property
    def _chinese_patterns(self) -> dict[str, str]:
        """Each Chinese name, keyed by its characters with one of them masked."""
        keys = self._keys[self._keys.str.fullmatch(f"[一-鿿]( [一-鿿]){{{MIN_CHINESE_TYPO_LENGTH - 1},}}")]
        return {
            (key[:index] + "?" + key[index + 1 :]).replace(" ", ""): key
            for key in keys
            for index in range(0, len(key), 2)
        }


def _are_homophones(first: str, second: str) -> bool:
    from pypinyin import lazy_pinyin

    return bool(lazy_pinyin(first) == lazy_pinyin(second))


def _generate_single_edits(word: str) -> Iterator[str]:
    for index in range(len(word) + 1):
        prefix = word[:index]
        suffix = word[index:]
        yield prefix + suffix[1:]  # deletion
        yield prefix + suffix[1:2] + suffix[:1] + suffix[2:]  # transposition
        for letter in ascii_lowercase:
            yield prefix + letter + suffix  # insertion
            yield prefix + letter + suffix[1:]  # substitution
