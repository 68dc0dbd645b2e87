"""Name comparison and blocking."""

import string
from random import Random

import pytest

from factpath.duplicates import blocking
from factpath.duplicates.names import MatchType, compare_names, count_tokens, parse_name

VARIANTS = [
    ("São Paulo", "sao_paulo", MatchType.IDENTICAL),
    ("臺灣", "台湾", MatchType.IDENTICAL),
    ("Marie Curie", "Curie, Marie", MatchType.REORDERED),
    ("Germany", "Germnay", MatchType.MISSPELLED),
    ("Philadelphia", "Filadelphia", MatchType.MISSPELLED),
    ("Arnold Schwarzenegger", "Arnold Shwarzeneger", MatchType.MISSPELLED),
    ("林则徐", "林泽徐", MatchType.MISSPELLED),
    ("John Ronald Reuel Tolkien", "JRR Tolkien", MatchType.ABBREVIATED),
    ("Marie Curie", "M. Curie", MatchType.ABBREVIATED),
    ("United Kingdom", "Unit. King.", MatchType.ABBREVIATED),
    ("United States of America", "USA", MatchType.ACRONYM),
    ("Wolfgang Amadeus Mozart", "Wolfgang Mozart", MatchType.OMITTED_WORDS),
    ("北京大学", "北大", MatchType.OMITTED_WORDS),
]
DISTINCT_NAMES = [
    ("Type 1", "Type 2"),
    ("Henry VII", "Henry VIII"),
    ("Vitamin A", "Vitamin D"),
    ("ABCA1", "ABCB1"),
    ("Apollo", "Apollo 11"),
    ("C", "C++"),
    ("第一中学", "第二中学"),
    ("Q123", "Q1234"),
    ("Marie Curie", "Pierre Curie"),
    ("Slovakia", "Slovenia"),
    ("university", "public university"),
    ("politics", "politicians"),
]


def classify_names(first, second):
    names = sorted(map(parse_name, (first, second)), key=lambda name: len(name.characters))
    features = compare_names(*names, count_tokens(names))
    return features and features.match_type


def make_random_names(count):
    random = Random(0)
    words = ["".join(random.choices(string.ascii_lowercase, k=random.randint(4, 9))) for _ in range(2 * count)]
    return [f"{first} {last}" for first, last in zip(words[::2], words[1::2], strict=True)]


@pytest.mark.parametrize(("name", "variant", "match_type"), VARIANTS)
def test_a_variant_is_classified_and_survives_blocking(name, variant, match_type):
    assert classify_names(name, variant) == match_type
    pairs = blocking.generate_candidate_pairs(list(map(parse_name, [name, variant, *make_random_names(500)])))
    assert {0, 1} in map(set, pairs.tolist())


@pytest.mark.parametrize("names", DISTINCT_NAMES)
def test_names_of_distinct_things_do_not_match(names):
    assert classify_names(*names) is None


def test_blocking_finds_every_single_edit():
    random = Random(1)
    names = make_random_names(1000)
    indices = [random.randrange(len(name)) for name in names]
    variants = [
        name[:index] + random.choice(["", "q", "q" + name[index]]) + name[index + 1 :]
        for name, index in zip(names, indices, strict=True)
    ]
    pairs = blocking.generate_candidate_pairs(list(map(parse_name, names + variants)))
    assert {(index, index + len(names)) for index in range(len(names))} <= set(map(tuple, map(sorted, pairs.tolist())))


def test_equal_names_yield_a_linear_number_of_pairs():
    pairs = blocking.generate_candidate_pairs([parse_name("Untitled work")] * 5000)
    assert 0 < len(pairs) <= blocking.WINDOW_SIZE * 5000
