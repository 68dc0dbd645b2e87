"""Attributes from the files to a stored model, on a graph whose `road` facts only the coordinates explain."""

import json

import numpy as np
import pandas as pd
import pytest
from graphs import write_facts

import factpath
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.summary import summarize_graph
from factpath.io.graphs.verdicts import merge_verdicts
from factpath.report.inspection import format_graph_summary

TOWN_COUNT = 60
NODE_HEADER = ("", "id", "name", "lat", "lon", "area", "founded", "surveyed")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("attributes")
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 5, (TOWN_COUNT, 2))
    distances = 111 * np.linalg.norm(points[:, None] - points, axis=2)
    is_road = (np.abs(distances - 250) < 30) & np.triu(np.ones_like(distances, bool))
    roads = [(f"t{head}", "road", f"t{tail}", round(distances[head, tail])) for head, tail in np.argwhere(is_road)]
    write_facts(directory / "train.tsv", [("head", "relation", "tail", "length:int"), *roads])
    towns = [
        (index, f"t{index}", f"Town {index}", *point, f"1.{index:03},5 ha", f"{index % 28 + 1}/02/1990", "01/02/2024")
        for index, point in enumerate(points)
    ]
    write_facts(directory / "nodes.tsv", [NODE_HEADER, *towns])
    return directory


@pytest.fixture(scope="module")
def run_directory(input_directory, tmp_path_factory, run_in_process):
    return run_in_process(input_directory, tmp_path_factory.mktemp("run") / "out", "messenger.queries=0")


@pytest.fixture(scope="module")
def town_model(run_directory):
    return factpath.load(run_directory)


def get_values(model, entity):
    return model.get_attributes(entity).set_index("attribute")["value"].to_dict()


def test_inspect_accounts_for_every_column(input_directory):
    lines = format_graph_summary(summarize_graph(read_graph(input_directory)))
    used_lines = lines[
        lines.index("Attributes that are used:") : lines.index("Attributes that are stored, but not used:")
    ]
    assert {"  node area (number, decimal comma, ha)", "  edge length (number, decimal point)"} <= set(used_lines)
    assert {"  id = id, name = name", "  column 1 is not read: it has no name"} <= set(lines)
    assert any(line.startswith("  node surveyed (text): '01/02/2024' is ambiguous") for line in lines)


def test_verdicts_keep_the_attributes(input_directory):
    files = read_graph(input_directory)
    verdicts = pd.DataFrame([("t0", "road", "t1", "accepted")], columns=["head", "relation", "tail", "verdict"])
    assert merge_verdicts(files, verdicts).graph.attributes is files.graph.attributes


def test_an_unreadable_attribute_column_does_not_stop_the_graph(tmp_path):
    facts = pd.DataFrame({"head": ["a"], "relation": ["r"], "tail": ["b"], "blob": [{"x": 1}], "weight": [0.5]})
    facts.to_parquet(tmp_path / "facts.parquet")
    files = read_graph(tmp_path / "facts.parquet")
    assert files.graph.attributes.edges.to_dict("list") == {"weight": ["0.5"]}
    assert list(files.layouts[0]["skipped_columns"]) == ["blob"]


def test_a_stored_model_gives_typed_values_and_their_text(town_model, run_directory):
    assert json.loads((run_directory / "model/manifest.json").read_text())["format"] == 2
    values = get_values(town_model, "Town 12")
    assert (values["area"], values["founded"], values["surveyed"]) == (1012.5, pd.Timestamp("1990-02-13"), "01/02/2024")
    assert town_model.get_attributes("t12", "area")[["type", "unit", "text"]].to_numpy().tolist() == [
        ["number", "ha", "1.012,5 ha"]
    ]
    lengths = town_model.get_edge_attributes(attribute="length")
    assert len(lengths) == len(town_model.graph.facts)
    assert lengths["value"].between(220, 280).all()
    assert town_model.list_attributes().query("not is_used")["name"].tolist() == ["surveyed"]
    with pytest.raises(factpath.FactpathError, match="No entity has the attribute 'aera'"):
        town_model.get_attributes(attribute="aera")


def test_both_rerankers_have_attribute_features(town_model):
    for ranker in (town_model.predictor.transductive_ranker, town_model.predictor.inductive_ranker):
        assert "attribute_0_distance" in ranker.reranker.feature_names


def test_added_attributes_are_read_as_in_training_and_stored(town_model, tmp_path):
    rows = [("id", "lat:double", "lon", "area", "founded", "mayor"), ("new", 2, 2, "1.234 ha", "01/02/2024", "Ada")]
    nodes = write_facts(tmp_path / "nodes.tsv", [*rows, ("t1", "", "", "7 ha", "", "")])
    facts = pd.DataFrame([("new", "road", "t0", 240)], columns=["head", "relation", "tail", "length"])
    town_model.add_facts(facts, nodes).save(tmp_path / "model")
    extended_model = factpath.load(tmp_path / "model")
    expected = {"lat": 2, "lon": 2, "area": 1234, "founded": pd.Timestamp("2024-02-01"), "mayor": "Ada"}
    assert get_values(extended_model, "new") == expected
    assert get_values(extended_model, "t1") == get_values(town_model, "t1") | {"area": 7}
    assert extended_model.get_edge_attributes("new")["value"].tolist() == [240]
    without_nodes = town_model.add_facts(facts).predict("new", "road")
    assert not extended_model.predict("new", "road")["probability"].equals(without_nodes["probability"])


def test_a_removed_fact_loses_its_attributes(town_model):
    fact = town_model.get_edge_attributes()[:1][["head", "relation", "tail"]]
    reduced_model = town_model.add_facts(fact.assign(negated=True))
    assert len(reduced_model.get_edge_attributes()) == len(town_model.graph.facts) - 1
