"""Blocking: a number of candidate pairs that is linear in the number of names.

Two names are compared if they share a key, or are close in forward or reverse lexicographic order.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from factpath.core.arrays import IntArray, concatenate_ranges, make_batch_slices, pack_pairs, unpack_pairs
from factpath.duplicates.names import MIN_LENGTH_FOR_TWO_EDITS, ParsedName

MAX_BLOCK_SIZE = 30  # a key that more names share is ignored
WINDOW_SIZE = 3
MAX_DELETION_LENGTH = 10  # a longer name with one edit keeps a prefix or a suffix that sorts it next to the original
MAX_ACRONYM_LENGTH = 8
BATCH_SIZE = 50_000
_VOWEL_DELETIONS = str.maketrans("", "", "aeiou")

type KeyFunction = Callable[[ParsedName], Iterable[str]]


def generate_candidate_pairs(names: Sequence[ParsedName]) -> IntArray:
    """Return distinct pairs [n, 2] of indices into `names`. The name with fewer characters is first."""
    characters = np.array([name.characters for name in names], object)
    lengths = np.array([len(name.characters) for name in names], np.int64)
    key_functions: list[tuple[KeyFunction, KeyFunction]] = [
        (_list_deletion_keys, _list_deletion_keys),
        (_list_skeleton_keys, _list_skeleton_keys),
        (_list_acronym_keys, _list_initials_keys),
        (_list_token_keys, _list_token_keys),
    ]
    batches = [
        _iter_sorted_neighbors(names),
        *(_iter_key_matches(names, query_keys, index_keys) for query_keys, index_keys in key_functions),
    ]
    keys: list[IntArray] = [np.zeros(0, np.int64)]
    for batch_iterator in batches:
        for pairs in batch_iterator:
            keys.append(_pack_unordered(_select_near_subsequences(pairs, characters, lengths)))
    # Reordered names are no subsequences of each other.
    keys.extend(map(_pack_unordered, _iter_key_matches(names, _list_sorted_token_keys, _list_sorted_token_keys)))
    pairs = np.column_stack(unpack_pairs(np.unique(np.concatenate(keys))))
    return np.where((lengths[pairs[:, 0]] > lengths[pairs[:, 1]])[:, None], pairs[:, ::-1], pairs)


def _pack_unordered(pairs: IntArray) -> IntArray:
    return pack_pairs(pairs.min(axis=1), pairs.max(axis=1))


def _select_near_subsequences(pairs: IntArray, characters: np.ndarray, lengths: IntArray) -> IntArray:
    """An abbreviation is a subsequence of its full form, and an edit removes at most one character from that."""
    if not len(pairs):
        return pairs
    common_lengths = cpdist(characters[pairs[:, 0]], characters[pairs[:, 1]], scorer=LCSseq.similarity)
    short_lengths = lengths[pairs].min(axis=1)
    long_lengths = lengths[pairs].max(axis=1)
    max_edits = np.where(long_lengths >= MIN_LENGTH_FOR_TWO_EDITS, 2, 1)
    is_misspelling = (long_lengths - common_lengths <= max_edits) & (common_lengths > 0)
    return pairs[(common_lengths == short_lengths) | is_misspelling]


def _iter_sorted_neighbors(names: Sequence[ParsedName]) -> Iterator[IntArray]:
    number_hashes = np.array([hash(name.numbers) for name in names], np.int64)
    indices = [index for index, name in enumerate(names) if name.tokens]
    for step in (1, -1):
        sort_keys = [" ".join(name.numbers) + "\0" + name.characters[::step] for name in names]
        order = np.array(sorted(indices, key=sort_keys.__getitem__), np.int64)
        for offset in range(1, WINDOW_SIZE + 1):
            pairs = np.column_stack([order[:-offset], order[offset:]])
            yield pairs[number_hashes[pairs[:, 0]] == number_hashes[pairs[:, 1]]]


def _iter_key_matches(
    names: Sequence[ParsedName], query_keys: KeyFunction, index_keys: KeyFunction
) -> Iterator[IntArray]:
    """Yield batches of the pairs in which one name's query key is an index key of the other."""
    is_self_join = query_keys is index_keys
    index_hashes, index_names = _hash_keys(names, index_keys)
    query_hashes, query_names = (index_hashes, index_names) if is_self_join else _hash_keys(names, query_keys)
    for batch in make_batch_slices(len(query_hashes), BATCH_SIZE):
        starts = np.searchsorted(index_hashes, query_hashes[batch])
        sizes = np.searchsorted(index_hashes, query_hashes[batch], side="right") - starts
        sizes[sizes > MAX_BLOCK_SIZE] = 0
        first = np.repeat(query_names[batch], sizes)
        second = index_names[concatenate_ranges(starts, sizes)]
        yield np.column_stack([first, second])[first < second if is_self_join else first != second]


def _hash_keys(names: Sequence[ParsedName], list_keys: KeyFunction) -> tuple[IntArray, IntArray]:
    """Return the sorted hashes of all keys, and each one's name index. Names with different numbers share no key."""
    hashes = array("q")
    name_indices = array("q")
    for index, name in enumerate(names):
        if name.tokens:
            for key in list_keys(name):
                hashes.append(hash((key, name.numbers)))
                name_indices.append(index)
    order = np.argsort(hashes)
    return np.asarray(hashes)[order], np.asarray(name_indices)[order]


def _list_deletion_keys(name: ParsedName) -> set[str]:
    text = name.characters
    if len(text) > MAX_DELETION_LENGTH:
        return {text}
    return {text[:index] + text[index + 1 :] for index in range(len(text) + 1)}


def _list_skeleton_keys(name: ParsedName) -> list[str]:
    """Return keys that are invariant under initials, truncated words and omitted vowels or middle words."""
    tokens = name.tokens
    keys = [name.characters.translate(_VOWEL_DELETIONS), "prefixes " + " ".join([token[:3] for token in tokens])]
    if len(tokens) > 1:
        keys += [f"{tokens[0][0]}. {tokens[-1]}", f"{tokens[0]} {tokens[-1][0]}."]
    return keys


def _list_acronym_keys(name: ParsedName) -> list[str]:
    return [name.characters] if len(name.characters) <= MAX_ACRONYM_LENGTH else []


def _list_initials_keys(name: ParsedName) -> set[str]:
    """Return the initials of all tokens, of those that are too long for function words, and of capitalized words."""
    if len(name.tokens) == 1:
        return set()
    return {
        "".join([token[0] for token in name.tokens if len(token) > max_skipped_length])
        for max_skipped_length in (0, 2, 3)
    } | {
        "".join(filter(str.isupper, name.text)).lower(),
        "".join([word[0] for word in name.text.lower().split()]),
        name.characters[::2][:MAX_ACRONYM_LENGTH],  # a Chinese word usually has two characters
    }


def _list_token_keys(name: ParsedName) -> set[str]:
    return set(name.tokens)


def _list_sorted_token_keys(name: ParsedName) -> list[str]:
    return [" ".join(sorted(name.tokens))]
