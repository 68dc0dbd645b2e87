"""Analyzers that convert names and texts to the terms of TF-IDF vectors."""

import re
from itertools import pairwise

from factpath.names.tokens import HAN_RANGES, fold_text, normalize_name, strip_qualifier, tokenize_text

WORD_PREFIX_LENGTH = 6
# Merges the consonants that transliteration confuses, and deletes vowels.
_PHONETIC_TABLE = str.maketrans("bdgcqvwzxjr", "ptkkkffsssl", "aeiouyh")


def extract_character_ngrams(text: str, *, min_size: int, max_size: int) -> list[str]:
    sizes = range(min_size, max_size + 1)
    return [text[start : start + size] for size in sizes for start in range(len(text) - size + 1)]


def extract_words_and_bigrams(text: str) -> list[str]:
    words = tokenize_text(text)
    return [*words, *map(" ".join, pairwise(words))]


def extract_word_prefixes(text: str) -> list[str]:
    return [word[:WORD_PREFIX_LENGTH] for word in tokenize_text(text)]


def extract_name_terms(name: str) -> list[str]:
    """Return the words and the character trigrams of `name`."""
    return [*tokenize_text(name), *extract_character_ngrams(f" {normalize_name(name)} ", min_size=3, max_size=3)]


def extract_latin_terms(text: str) -> list[str]:
    """Return the words and the character 4-grams of `text`, which is already tokenized."""
    return [*text.split(), *extract_character_ngrams(text, min_size=4, max_size=4)]


def romanize_name(name: str) -> str:
    from pypinyin import lazy_pinyin  # loads its dictionaries, which only alignment needs

    return fold_text(re.sub(f"[{HAN_RANGES}]+", lambda match: "".join(lazy_pinyin(match[0])), name))


def compute_phonetic_key(romanized_name: str) -> str:
    letters = re.sub("[^a-z]", "", strip_qualifier(romanized_name)).replace("ph", "f")
    return re.sub(r"(.)\1+", r"\1", letters.translate(_PHONETIC_TABLE))
