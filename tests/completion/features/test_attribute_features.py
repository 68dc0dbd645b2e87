from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from graphs import make_graph, make_random_graph

from factpath.completion.features.attributes import AttributeOptions, AttributeProvider
from factpath.completion.features.provider import EdgeColumns
from factpath.datasets.absent import ABSENT
from factpath.graph.attributes.selection import select_attributes
from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.literals import XSD
from factpath.pipelines.completion import providers


def add_columns(graph, *, weights=None, **node_columns):
    nodes = pd.DataFrame(node_columns, graph.entities.rename("id")).astype("str")
    edges = pd.DataFrame()
    if weights is not None:
        edges = graph.decode_facts(graph.facts).assign(weight=weights).astype("str").set_index(FACT_COLUMNS)
    return replace(graph, attributes=AttributeTables(nodes, edges))


def compute_features(provider, edges):
    return pd.DataFrame(provider.compute_features(SimpleNamespace(edge_columns=EdgeColumns(*np.asarray(edges).T))))


def get_specs(graph):
    return {attribute.spec.name: attribute.spec for attribute in select_attributes(graph)}


@pytest.fixture
def graph():
    return make_random_graph(0, 60, 2, 500)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_a_graph_without_attributes_has_no_provider(graph):
    assert AttributeProvider.from_training_graph(graph) is None


def test_features_match_brute_force(graph, rng):
    latitudes, longitudes = rng.uniform([-1, 179], [1, 181], (60, 2)).T
    colours = rng.choice(["red", "green", "blue", ""], 60)
    graph = add_columns(graph, lat=latitudes, lon=(longitudes + 180) % 360 - 180, colour=colours)
    edges = rng.integers(0, [60, 4, 60], (200, 3))
    features = compute_features(AttributeProvider.from_training_graph(graph), edges)

    def compute_distance(first, second):  # a plane is accurate enough near the equator
        return 111.195 * np.hypot(latitudes[first] - latitudes[second], longitudes[first] - longitudes[second])

    for (head, relation, tail), row in zip(edges, features.to_dict("records"), strict=True):
        facts = graph.facts[:, ::-1] if relation % 2 else graph.facts
        answers = facts[(facts[:, 0] == head) & (facts[:, 1] == relation // 2), 2]
        assert np.expm1(row["attribute_0_distance"]) == pytest.approx(compute_distance(head, tail), rel=1e-3)
        expected = np.log1p(compute_distance(answers, tail).min()) if len(answers) else -1
        assert row["attribute_0_head_answers_min_distance"] == pytest.approx(expected, abs=1e-3)
        expected = colours[head] != colours[tail] if colours[head] and colours[tail] else -1
        assert row["attribute_2_distance"] == expected
        mismatches = [colour != colours[tail] for colour in colours[answers] if colour and colours[tail]]
        assert row["attribute_2_head_answers_distance"] == pytest.approx(np.mean(mismatches) if mismatches else -1)


def test_the_weight_of_a_held_out_fact_changes_no_feature(graph, rng):
    is_held_out = rng.random(len(graph.facts)) < 0.2
    weights = rng.integers(1, 100, len(graph.facts))

    def compute_held_out_features(fact_weights):
        training_graph = add_columns(graph, weights=fact_weights).remove_facts(is_held_out)
        provider = AttributeProvider.from_training_graph(training_graph)
        return compute_features(provider, graph.facts[is_held_out] * [1, 2, 1])

    expected = compute_held_out_features(weights)
    assert compute_held_out_features(np.where(is_held_out, "1,5", weights.astype(str))).equals(expected)
    assert not compute_held_out_features(weights[::-1]).equals(expected)


def test_a_literal_is_hidden_with_its_fact():
    graph = make_graph([(entity, 0, 20 + entity) for entity in range(20)] + [(0, 1, 1)])
    labels = [*graph.entities[:20], *(f'"1.{500 + index}"^^<{XSD}decimal>' for index in range(20))]
    graph = replace(graph, nodes=graph.nodes.set_axis(labels))
    provider = AttributeProvider.from_training_graph(graph)
    assert compute_features(provider, [(2, 2, 5)])["attribute_0_difference"][0] > 0
    provider = provider.bind_graph(graph.remove_facts(graph.facts[:, 0] == 5))
    assert compute_features(provider, [(2, 2, 5)])["attribute_0_distance"][0] == -1


def test_a_column_that_counts_facts_is_not_used(graph, rng):
    counts = np.bincount(graph.facts[graph.facts[:, 1] == 1, 0], minlength=60)
    degrees = graph.adjacency.get_degrees(np.arange(60))
    graph = add_columns(graph, links=counts, centrality=degrees / 7, floors=rng.integers(1, 9, 60))
    assert "all relations" in get_specs(graph)["centrality"].note
    specs = get_specs(graph.remove_facts(rng.random(len(graph.facts)) < 0.2))
    assert (specs["links"].is_used, specs["links"].note) == (False, "it follows the number of facts of r1")
    assert specs["floors"].is_used


def test_a_column_is_no_feature_of_the_relation_that_it_restates(rng):
    groups = np.arange(100) % 5
    memberships = [(member, 0, 100 + group) for member, group in enumerate(groups) if rng.random() < 0.8]
    graph = make_graph([*memberships, *rng.integers([0, 1, 0], [100, 2, 100], (300, 3))])
    graph = add_columns(graph, group=[f"group {group}" for group in groups] + [""] * 5)
    assert get_specs(graph)["group"].note == "not for r0, which it restates"
    features = compute_features(AttributeProvider.from_training_graph(graph), [(100, 1, 5), (0, 2, 5)])
    assert (features.iloc[0] == -1).all()
    assert features["attribute_0_distance"][1] == 0


def test_the_number_of_features_is_bounded(graph, rng):
    def count_features(column_count):
        columns = {f"measure {index}": rng.normal(size=60) for index in range(column_count)}
        provider = AttributeProvider.from_training_graph(add_columns(graph, **columns))
        return compute_features(provider, [(0, 0, 1)]).shape[1]

    assert count_features(2) < count_features(6) == count_features(20)


def test_disabled_attributes_give_no_provider(graph, rng):
    graph = add_columns(graph, size=rng.normal(size=60))
    splits = SimpleNamespace(training_graph=graph)
    assert providers.select_attributes(splits, AttributeOptions(enabled=False)) is ABSENT
    assert providers.select_attributes(splits, AttributeOptions(enabled=True)).attributes[0].spec.is_used
