import itertools

import numpy as np
import pytest
from graphs import build_edge_set, small_graphs, write_facts
from hypothesis import given

from factpath import FactpathError
from factpath.graph.graph import RDF_TYPE
from factpath.graph.relation_properties import is_literal_valued
from factpath.graph.splits import TEST, TRAIN, VALID, SplitOptions
from factpath.io.graphs.files import read_graph, split_graph


def sample_pairs(seed, *, pair_count=1500):
    return sorted(
        {(f"e{head}", f"e{tail}") for head, tail in np.random.default_rng(seed).integers(0, 100, (pair_count, 2))}
    )


def compute_split_ids(path, rows=None, *, relations=(), max_holdout_facts=20_000):
    """Return a dictionary from each fact's labels to its split id."""
    files = read_graph(write_facts(path, rows) if rows else path)
    splits = split_graph(files, relations, SplitOptions(share=0.1, most=max_holdout_facts), 0)
    return dict(
        zip(map(tuple, splits.graph.decode_facts(splits.graph.facts).to_numpy()), splits.split_ids, strict=True)
    )


@given(small_graphs)
def test_adjacency_contains_exactly_the_edges(graph):
    edges = list(
        itertools.product(range(len(graph.nodes)), range(graph.directed_relation_count), range(len(graph.nodes)))
    )
    assert set(itertools.compress(edges, graph.adjacency.contains_edges(np.array(edges)))) == build_edge_set(graph)


def test_mirrors_and_copies_share_a_split_but_other_facts_of_a_pair_do_not(tmp_path):
    rows = [
        fact
        for head, tail in sample_pairs(0)
        for fact in ((head, "parent", tail), (tail, "child", head), (head, "elder", tail))
    ]
    rows += [fact for head, tail in sample_pairs(1) for fact in ((head, "knows", tail), (tail, "knows", head))]
    split_ids = compute_split_ids(tmp_path / "g.tsv", rows)
    assert all(
        split_ids[head, "parent", tail] == split_ids[tail, "child", head] == split_ids[head, "elder", tail]
        for head, tail in sample_pairs(0)
    )
    assert all(split_ids[head, "knows", tail] == split_ids[tail, "knows", head] for head, tail in sample_pairs(1))
    assert any(
        split_ids[head, "parent", tail] != split_ids[head, "knows", tail]
        for head, tail in set(sample_pairs(0)) & set(sample_pairs(1))
    )
    assert np.bincount(list(split_ids.values())) / len(split_ids) == pytest.approx([0.8, 0.1, 0.1], abs=0.025)


def test_the_split_is_stable_under_edits_and_a_cap_selects_a_subset(tmp_path):
    rows = [(head, "likes", tail) for head, tail in sample_pairs(0)]
    original_splits = compute_split_ids(tmp_path / "g.tsv", rows)
    edited_splits = compute_split_ids(tmp_path / "g.tsv", [("aardvark", "eats", "e1"), *rows[:99:-1]])
    assert all(edited_splits[fact] == original_splits[fact] for fact in rows[100:])
    capped_splits = compute_split_ids(tmp_path / "g.tsv", rows, max_holdout_facts=40)
    assert all(split_id in (TRAIN, original_splits[fact]) for fact, split_id in capped_splits.items())
    assert 20 < list(capped_splits.values()).count(TEST) < 60


def test_only_the_requested_relation_is_held_out(tmp_path):
    rows = [(head, "treats", tail) for head, tail in sample_pairs(0, pair_count=400)] + [
        (head, "binds", tail) for head, tail in sample_pairs(1)
    ]
    assert {
        fact[1]
        for fact, split_id in compute_split_ids(tmp_path / "g.tsv", rows, relations=["treats"]).items()
        if split_id != TRAIN
    } == {"treats"}
    with pytest.raises(FactpathError, match="Did you mean 'treats'"):
        compute_split_ids(tmp_path / "g.tsv", rows, relations=["treat"])


def test_every_entity_keeps_a_training_fact(tmp_path):
    split_ids = compute_split_ids(
        tmp_path / "g.tsv", [(f"leaf{index}", "under", f"root{index % 3}") for index in range(300)]
    )
    assert set(split_ids.values()) == {TRAIN}


def test_predefined_splits_are_kept_and_validation_is_sampled_from_training(tmp_path):
    test_facts = [
        (tail, "knows", head) for head, tail in sample_pairs(0)[:30] if (tail, head) not in sample_pairs(0)
    ] + [("new", "unseen", "e1")]
    write_facts(tmp_path / "train.tsv", [(head, "knows", tail) for head, tail in sample_pairs(0)])
    write_facts(tmp_path / "test.tsv", test_facts)
    split_ids = compute_split_ids(tmp_path)
    assert {fact for fact, split_id in split_ids.items() if split_id == TEST} == set(test_facts)
    assert list(split_ids.values()).count(VALID) > 50


def test_measurements_dates_and_text_are_literals_and_numeric_identifiers_are_not(tmp_path):
    tail_factories = {
        "mass": lambda index: f"{index}.5 kg",
        "opened": lambda index: f"2020-03-{index % 28 + 1:02}",
        "residents": lambda index: str(1000 + 977 * index),
        "since": lambda index: str(1990 + index % 5),
        "about": lambda index: f"This is number {index} of the many things that we have in stock today",
        "department": lambda index: str(index % 4),
        "made by": lambda index: f"firm {index % 7}",
    }
    rows = [
        (f"item{index}", relation, make_tail(index))
        for relation, make_tail in tail_factories.items()
        for index in range(40)
    ]
    rows += [(f"item{index % 9}", "targets", 70_000 + index) for index in range(40)] + [
        (500 + index, "cites", 600 + index) for index in range(40)
    ]
    graph = read_graph(write_facts(tmp_path / "g.tsv", rows)).graph
    assert set(graph.relations[is_literal_valued(graph)]) == {"mass", "opened", "residents", "since", "about"}


def test_a_held_out_rdf_type_is_not_left_as_the_entitys_type(tmp_path):
    rows = [(head, "x:knows", f"x:{tail}") for head, tail in sample_pairs(0)]
    rows += [(f"e{index}", RDF_TYPE, f"x:{type_name}") for index in range(100) for type_name in (index % 3, "thing")]
    (tmp_path / "g.nt").write_text("".join(f"<x:{head}> <{relation}> <{tail}> .\n" for head, relation, tail in rows))
    splits = split_graph(read_graph(tmp_path / "g.nt"), [], SplitOptions(share=0.2, most=20_000), 0)

    def get_type_facts(graph):
        facts = graph.decode_facts(graph.facts).query("relation == @RDF_TYPE")
        return set(zip(facts["head"], facts["tail"], strict=True))

    def get_node_types(graph):
        return {
            (entity, type_name)
            for entity, type_names in graph.nodes["type"].items()
            for type_name in type_names.split("|")
            if type_name
        }

    assert (
        get_node_types(splits.training_graph)
        == get_node_types(splits.evaluation_graph)
        == get_type_facts(splits.training_graph)
        < get_type_facts(splits.graph)
    )
    assert get_node_types(splits.graph) == get_type_facts(splits.graph)
