"""The list of duplicates, on a generated graph of people."""

from random import Random

import numpy as np
import pandas as pd
import pytest

from factpath.duplicates.detection import find_duplicates
from factpath.duplicates.neighborhoods import compare_neighborhoods, estimate_multi_valued_rates
from factpath.duplicates.synthetic import split_entities
from factpath.graph.graph import NODE_COLUMNS, Graph
from factpath.report.spreadsheets import encode_csv, read_escaped_csv

COLUMNS = ["entity", "duplicate", "entity_name", "duplicate_name", "probability", "reason"]
PERSON_COUNT = 400
GROUP_COUNT = 20


def build_graph(facts, names=None, types=None):
    table = pd.DataFrame(sorted(set(facts)), columns=["head", "relation", "tail"])
    entities = pd.Index(sorted({*table["head"], *table["tail"]}), dtype="str")
    nodes = pd.DataFrame("", entities, NODE_COLUMNS, dtype="str")
    for column, values in {"name": names, "type": types}.items():
        nodes[column] = pd.Series(values or {}, dtype="str").reindex(entities, fill_value="")
    graph = Graph(nodes, pd.Index(table["relation"].unique()), np.zeros((0, 3), np.int64))
    return graph.with_facts(graph.encode_facts(table).astype(np.int64))


def generate_people(*, is_chinese=False):
    """Return identifiers that are names, and facts that stay within each person's group."""
    random = Random(0)

    def generate_word():
        if is_chinese:
            return "".join(chr(0x6C00 + random.randrange(600)) for _ in range(2))
        return "".join(random.choice("bcdfghklmnprstvz") + random.choice("aeiou") for _ in range(3)).title()

    people = [("" if is_chinese else " ").join([generate_word(), generate_word()]) for _ in range(PERSON_COUNT)]
    facts = []
    for index, person in enumerate(people):
        group = index % GROUP_COUNT
        facts.append((person, "born in", f"city {group}"))
        facts += [(person, "member of", f"club {group} {club}") for club in random.sample(range(8), 4)]
        facts += [(person, "knows", other) for other in random.sample(people[group::GROUP_COUNT], 3) if other != person]
    return people, facts


def move_alternate_facts(facts, entity, duplicate):
    moved_facts = [fact for fact in facts if entity in fact][::2]
    return [
        tuple(duplicate if label == entity else label for label in fact) if fact in moved_facts else fact
        for fact in facts
    ]


def get_pairs(table):
    return set(map(frozenset, zip(table["entity"], table["duplicate"], strict=True)))


@pytest.mark.parametrize("is_chinese", [False, True])
def test_split_entities_are_listed_when_the_identifiers_are_the_names(is_chinese):
    people, facts = generate_people(is_chinese=is_chinese)
    duplicates = {person: person[:2] + person[3:] for person in people[:5]}
    duplicates |= {person: person[:3] if is_chinese else f"{person[0]}.{person[6:]}" for person in people[5:10]}
    for person, duplicate in duplicates.items():
        facts = move_alternate_facts(facts, person, duplicate)
    table = find_duplicates(build_graph(facts))
    assert list(table) == COLUMNS
    assert get_pairs(table) <= set(map(frozenset, duplicates.items()))
    assert len(table) >= 9
    assert table["probability"].is_monotonic_decreasing
    assert table["probability"].between(0.7, 0.99).all()
    assert table["reason"].str.contains("They share").all()


def test_namesakes_series_linked_entities_and_different_types_are_not_listed():
    people, facts = generate_people()
    names = {people[0]: "Valencia", people[1]: "Valencia"}  # born in different cities
    for index, (name, variant) in enumerate(
        [("Type 1", "Type 2"), ("Mercury", "Mercury"), ("Alexander", "Alexandre"), ("Margaret", "Margarte")], 2
    ):
        facts = move_alternate_facts(facts, people[index], f"half {index}")
        names |= {people[index]: name, f"half {index}": variant}
    facts.append((people[4], "knows", "half 4"))
    graph = build_graph(facts, names, {people[3]: "thing|planet", "half 3": "thing|element"})
    table = find_duplicates(graph)
    assert get_pairs(table) == {frozenset([people[5], "half 5"])}
    assert table["reason"][0].startswith("The names differ by 1 typo.")
    pd.testing.assert_frame_equal(table, find_duplicates(graph))


@pytest.mark.parametrize(
    "facts",
    [
        generate_people()[1],
        [("Iran", "borders", "Turkey"), ("Iraq", "borders", "Turkey")],
        [("a", "is", "a")],
        [(str(index), "precedes", str(index + 1)) for index in range(100)],
        [(f"Q{index}", "precedes", f"Q{index + 1}") for index in range(100)],
    ],
    ids=["clean", "tiny", "one entity", "numbers", "opaque identifiers"],
)
def test_a_graph_without_duplicates_gets_an_empty_table(facts):
    table = find_duplicates(build_graph(facts))
    assert list(table) == COLUMNS
    assert table.empty


def test_merging_split_entities_restores_the_facts():
    graph = build_graph(generate_people()[1])
    entity_count = len(graph.nodes)
    sources = np.arange(0, entity_count, 3)
    facts = split_entities(graph.facts, sources, entity_count, np.random.default_rng(0))
    assert (facts[:, [0, 2]] >= entity_count).any()
    assert len(np.unique(facts, axis=0)) == len(facts)
    facts[:, [0, 2]] = np.concatenate([np.arange(entity_count), sources])[facts[:, [0, 2]]]
    np.testing.assert_array_equal(np.unique(facts, axis=0), np.unique(graph.facts, axis=0))


def test_shared_facts_and_links_match_brute_force():
    graph = build_graph(generate_people()[1])
    edges = [set() for _ in graph.entities]
    for head, relation, tail in graph.facts.tolist():
        edges[head].add((relation, "forward", tail))
        edges[tail].add((relation, "inverse", head))
    pairs = np.random.default_rng(0).integers(len(edges), size=(3000, 2))
    features = compare_neighborhoods(graph.adjacency, pairs, estimate_multi_valued_rates(graph.adjacency), seed=0)
    expected_fractions = [
        len(edges[first] & edges[second]) / min(len(edges[first]), len(edges[second])) for first, second in pairs
    ]
    np.testing.assert_allclose(features["shared_fact_fraction"], expected_fractions)
    assert features["is_linked"].tolist() == [
        any(edge[2] == second for edge in edges[first]) for first, second in pairs
    ]


def test_labels_stay_text_in_the_csv_file(tmp_path):
    table = pd.DataFrame([["007", "1e3", "=SUM(A1)", "NA", 0.75, "A reason."]], columns=COLUMNS)
    (tmp_path / "duplicates.csv").write_bytes(encode_csv(table))
    assert "'=SUM(A1)" in (tmp_path / "duplicates.csv").read_text(encoding="utf-8-sig")
    pd.testing.assert_frame_equal(read_escaped_csv(tmp_path / "duplicates.csv"), table)


def test_a_run_writes_the_list(planted_run):
    table = read_escaped_csv(planted_run / "duplicates.csv")
    assert list(table) == COLUMNS
    assert table.empty  # the two people named Alex are married to each other
