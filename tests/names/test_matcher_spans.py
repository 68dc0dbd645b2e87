from hypothesis import given
from hypothesis import strategies as st

from factpath.names.matching import NameMatcher

PHRASES = st.lists(st.sampled_from(["aa", "bb", "cc"]), min_size=1, max_size=3).map(" ".join)


@given(st.sets(PHRASES, max_size=5), st.lists(PHRASES, max_size=5).map(" ".join))
def test_the_matcher_finds_the_leftmost_longest_names(names, text):
    expected = []
    offset = 0
    while offset < len(text):
        name = max((name for name in names if text.startswith(name, offset)), key=len, default="")
        if name:
            expected.append((offset, offset + len(name), name))
        offset += len(name) + 1 if name else 3
    assert NameMatcher(names).find_matches(text) == expected


def test_the_matcher_respects_capitalization_and_ignores_accents_and_script():
    matcher = NameMatcher(["US", "Turkey", "São Paulo", "It", "台湾", "poet"])
    text = "It fed us turkey in SAO  PAULO, the US and 臺灣島. Poet!"
    assert [text[start:end] for start, end, _ in matcher.find_matches(text)] == ["SAO  PAULO", "US", "臺灣", "Poet"]
