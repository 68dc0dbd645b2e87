import numpy as np
import pandas as pd
import pytest
from graphs import make_graph

from factpath import FactpathError
from factpath.graph.literals import RdfLiteral, format_literal
from factpath.graph.updates import add_facts
from factpath.names.lookup import NameLookup


def add_literals(graph, *literals):
    """Return `graph` with each of `literals` as a new tail, without a name or synonyms."""
    tails = [format_literal(literal) for literal in literals]
    facts = pd.DataFrame({"head": "e0", "relation": "r0", "tail": tails, "negated": False})
    return add_facts(graph, facts, np.zeros((0, 3), np.int64)).graph


@pytest.mark.parametrize("text", ["rock | pop", "Berlin", "福州", 'a "quoted" word', "12:30"])
def test_an_added_literal_is_found_by_its_text(text):
    literal = RdfLiteral(text, "@en")
    graph = add_literals(make_graph([(0, 0, 1)]), literal)
    lookup = NameLookup.from_entities(graph)
    expected_id = graph.entities.get_loc(format_literal(literal))
    assert lookup.find_id(text) == expected_id
    assert lookup.find_ids([text.upper(), "rock"]).tolist() == [expected_id, -1]


@pytest.mark.parametrize("column", ["name", "synonyms"])
def test_identifiers_names_and_synonyms_take_precedence_over_literal_texts(column):
    graph = make_graph([(0, 0, 1)])
    graph.nodes.loc["e1", column] = "Berlin"
    graph = add_literals(graph, RdfLiteral("Berlin", "@en"), RdfLiteral("E0", "@en"))
    assert NameLookup.from_entities(graph).find_ids(["Berlin", "E0"]).tolist() == [1, 0]


def test_a_text_that_two_literals_share_is_ambiguous():
    graph = add_literals(make_graph([(0, 0, 1)]), RdfLiteral("Berlin", "@en"), RdfLiteral("Berlin", "@de"))
    with pytest.raises(FactpathError, match="names 2 of them"):
        NameLookup.from_entities(graph).find_id("Berlin")


def make_named_lookup(*names):
    graph = make_graph([(index, 0, 0) for index in range(len(names))])
    graph.nodes["name"] = names
    return NameLookup.from_entities(graph)


def test_a_label_without_accents_resolves_only_if_it_is_unique_and_matches_nothing_else():
    lookup = make_named_lookup("Zürich", "Łódź", "Córdoba", "Cordoba", "Peña", "Péna", "ガス", "Mali")
    labels = ["zurich", "Lodz", "Cordoba", "Pena", "カス", "Malí", "Zurch"]
    assert lookup.find_ids(labels).tolist() == [0, 1, 3, -1, -1, -1, -1]
    assert lookup.find_id("Zurich") == 0
    assert lookup.find_label_ids(pd.Series(["Zurich"]), scopes=pd.Series(["person"])).tolist() == [-1]
    assert lookup.find_unambiguous_ids(pd.Series(["Zurich"])).tolist() == [-1]


def test_a_typo_is_suggested_but_not_resolved():
    lookup = make_named_lookup("United States", "Tunisia", "Guinea-Bissau", "林则徐")
    texts = ["Untied States", "Untied Sta", "guinea bissau", "林则除", "林則", "Which states are united?", "xyz"]
    assert [lookup.find_completions(text, 5).tolist() for text in texts] == [[0], [0], [2], [3], [3], [], []]
    with pytest.raises(FactpathError, match="Did you mean 'United States'"):
        lookup.find_id("Untied States")
