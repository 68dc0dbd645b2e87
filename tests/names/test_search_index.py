import numpy as np
import pandas as pd
from graphs import make_labelled_graph
from hypothesis import given, strategies

from factpath.names.namesakes import NamesakeIndex
from factpath.names.search_index import NameSearchIndex


@given(
    strategies.lists(strategies.text("abé 福", max_size=6), max_size=30),
    strategies.text("abe福", min_size=1, max_size=2),
    strategies.integers(1, 30),
)
def test_the_search_order_equals_brute_force(keys, query, top_k):
    weights = np.random.default_rng(0).permutation(len(keys))
    index = NameSearchIndex(pd.Series(keys, dtype="str"), np.arange(len(keys)), weights=weights)
    matches = sorted(
        (key != query, not key.startswith(query), f" {query}" not in f" {key}", -weights[row], row)
        for row, key in enumerate(key.replace("é", "e") for key in keys)
        if query in key
    )
    if matches:
        assert index.search_ids(query, top_k).tolist() == [match[-1] for match in matches[:top_k]]


def test_namesakes_get_their_type_or_distinguishing_neighbors_or_their_identifier():
    facts = [
        *[(f"city{index}", "on", "planet1") for index in range(1, 6)],
        ("city1", "in", "spain1"),
        ("city2", "in", "venezuela1"),
        ("club1", "in", "spain1"),
    ]
    graph = make_labelled_graph(facts, has_types=True)
    graph.nodes.loc[["city1", "city2", "club1"], "name"] = "Valencia"
    graph.nodes.loc[["city3", "city4"], "name"] = "Springfield"
    qualifiers = NamesakeIndex(graph).get_qualifiers(["city1", "city2", "club1", "city3", "city4", "city5", "unknown"])
    assert qualifiers == ["spain1", "venezuela1", "club", "city3", "city4", None, None]
