"""Search-as-you-type over names: by prefix, by substring, and by edit distance."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray
from factpath.names.tokens import CJK_RUN_PATTERN, fold_text

# A query of this many characters or more may have one, two and three typos.
MIN_LENGTHS_FOR_EDITS = (4, 9, 18)
_MAX_CODE_POINT = "\U0010ffff"
_LATIN_ACCENT_PATTERN = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_LETTERS_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th", "\u2019": "'"}
)


def remove_accents(text: str) -> str:
    """Remove the accents of lowercase Latin letters. Other scripts' marks distinguish letters, so they stay."""
    decomposed = unicodedata.normalize("NFD", text).translate(_LETTERS_WITHOUT_DECOMPOSITION)
    return unicodedata.normalize("NFC", _LATIN_ACCENT_PATTERN.sub("", decomposed))


class NameSearchIndex:
    """Finds ids by `keys`, which are case-folded and contain no newline. It ignores accents and Chinese script.

    Rows are stored by descending `weights`, so a scan stops as soon as it has enough matches.
    """

    def __init__(self, keys: pd.Series, ids: IntArray, *, weights: IntArray) -> None:
        order = np.argsort(-weights[ids], kind="stable")
        self._ids = ids[order]
        search_keys = [_make_search_key(key) for key in keys.array.take(order).tolist()]
        key_array = np.array(search_keys, object)
        lengths = np.fromiter(map(len, search_keys), np.int64, len(search_keys))
        self._text = "\n".join([*search_keys, ""]).encode()
        self._newline_offsets = np.flatnonzero(np.frombuffer(self._text, np.uint8) == ord("\n"))
        self._rows_by_key = pd.array(search_keys, "str").argsort(kind="stable")
        self._sorted_keys: list[str] = key_array[self._rows_by_key].tolist()
        self._rows_by_length = np.argsort(lengths, kind="stable")
        self._sorted_lengths = lengths[self._rows_by_length]
        self._keys_by_length: list[str] = key_array[self._rows_by_length].tolist()

    def search_ids(self, text: str, top_k: int) -> IntArray:
        """Return the ids of exact matches, prefixes, word prefixes and substrings, or else of the nearest spellings."""
        query = _make_search_key(text)
        ids = self._take_ids(chain(self._find_prefix_rows(query), self._find_substring_rows(query)), top_k)
        return ids if len(ids) else self._take_ids(self._find_misspelled_rows(query), top_k)

    def _take_ids(self, rows: Iterable[int], top_k: int) -> IntArray:
        ids: dict[int, None] = {}
        for row in rows:
            ids[self._ids[row]] = None
            if len(ids) == top_k:
                break
        return np.array(list(ids), np.int64)

    def _locate_prefix(self, prefix: str) -> slice:
        return slice(bisect_left(self._sorted_keys, prefix), bisect_left(self._sorted_keys, prefix + _MAX_CODE_POINT))

    def _find_prefix_rows(self, query: str) -> Iterator[int]:
        matches = self._locate_prefix(query)
        exact_stop = bisect_right(self._sorted_keys, query)
        yield from self._rows_by_key[matches.start : exact_stop]
        yield from np.sort(self._rows_by_key[exact_stop : matches.stop])

    def _find_substring_rows(self, query: str) -> Iterator[int]:
        pattern = query.encode()
        first_offset = self._text.find(pattern)
        if first_offset < 0:
            return
        for needle in (b" " + pattern, pattern):
            offset = max(first_offset - 1, 0)
            while 0 <= (offset := self._text.find(needle, offset)) < len(self._text):
                row = int(np.searchsorted(self._newline_offsets, offset))
                yield row
                offset = self._newline_offsets[row] + 1

    def _find_misspelled_rows(self, query: str) -> Iterator[int]:
        """Yield the keys within the edit limit of `query`, then those with the same initial whose prefix is."""
        length = len(query) + sum(map(len, CJK_RUN_PATTERN.findall(query)))  # a CJK character is a whole syllable
        max_edits = bisect_right(MIN_LENGTHS_FOR_EDITS, length)
        if not max_edits:
            return
        start, stop = np.searchsorted(self._sorted_lengths, [len(query) - max_edits, len(query) + max_edits + 1])
        yield from _select_near_rows(
            query, self._keys_by_length[start:stop], self._rows_by_length[start:stop], max_edits=max_edits
        )
        matches = self._locate_prefix(query[0])
        prefixes = [key[: len(query)] for key in self._sorted_keys[matches]]
        yield from _select_near_rows(query, prefixes, self._rows_by_key[matches], max_edits=1)


def _make_search_key(text: str) -> str:
    return text if text.isascii() else fold_text(remove_accents(text))


def _select_near_rows(query: str, keys: list[str], rows: IntArray, *, max_edits: int) -> IntArray:
    """Return the `rows` whose `keys` are within `max_edits` of `query`, nearest first. A transposition is one edit."""
    from rapidfuzz import distance, process

    distances = process.cdist([query], keys, scorer=distance.OSA.distance, score_cutoff=max_edits, dtype=np.uint8)[0]
    is_near = distances <= max_edits
    return rows[is_near][np.lexsort((rows[is_near], distances[is_near]))]
