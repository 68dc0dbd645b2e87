"""The inputs and the results of `factpath.fit`. The notebook `your_own_graph` tests its training."""

import shutil
import tempfile

import networkx
import numpy as np
import pandas as pd
import pytest
import rdflib
from graphs import make_planted_facts, write_facts

import factpath
from factpath import FactpathError
from factpath.app.fit_inputs import write_input_files
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.schema_file import read_schema_file
from factpath.report.run_model import RunModel
from factpath.store.verdicts import VerdictStore

LARGE_ID = 2**60 + 1


def read_objects(directory, facts, nodes=None):
    files = write_input_files(facts, nodes, directory)
    return read_graph(directory / files.facts, node_paths=[directory / name for name in files.nodes]).graph


def list_facts(graph):
    return sorted(graph.decode_facts(graph.facts).itertuples(index=False, name=None))


def test_dataframes_are_read_as_clean_files(tmp_path):
    facts = pd.DataFrame(
        {
            "source": [1.0, 2.0, np.nan, 3.0],
            "target": ["NA", "007", None, 5],
            "relation": pd.Categorical(["r", "null", None, "r"]),
            "weight": np.array([0.1, np.nan, np.nan, 2], np.float32),
            "since": pd.to_datetime(["2020-01-31", None, None, "2021-02-01"]),
            "negated": [False, False, None, False],
        },
        index=[7, 7, 2, 0],
    )
    nodes = pd.DataFrame(
        {"name": ["One", None], "synonyms": [["a", "b"], []], "size": pd.array([None, LARGE_ID], "Int64")}, [1, "NA"]
    )
    rows = [("1", "r", "NA", "0.1", "2020-01-31"), ("2", "null", "007", "", ""), ("3", "r", "5", "2", "2021-02-01")]
    write_facts(tmp_path / "clean/facts.tsv", [(*FACT_COLUMNS, "weight", "since"), *rows])
    node_rows = [("id", "name", "synonyms", "size"), ("1", "One", "a|b", ""), ("NA", "", "", LARGE_ID)]
    write_facts(tmp_path / "clean/nodes.tsv", node_rows)
    expected = read_graph(tmp_path / "clean").graph
    graph = read_objects(tmp_path, facts, nodes)
    assert list_facts(graph) == list_facts(expected)
    pd.testing.assert_frame_equal(graph.nodes, expected.nodes)
    pd.testing.assert_frame_equal(graph.attributes.nodes, expected.attributes.nodes)
    pd.testing.assert_frame_equal(graph.attributes.edges, expected.attributes.edges)


@pytest.mark.parametrize(
    "convert",
    [
        iter,
        lambda rows: np.array(rows, object),
        lambda rows: [dict(zip(FACT_COLUMNS, row, strict=True)) for row in rows],
        lambda rows: pd.DataFrame(rows, columns=FACT_COLUMNS, dtype=object).set_index(["head", "relation"]),
        lambda rows: pd.DataFrame(rows, columns=["drug", "predicate", "disease"], dtype=object).iloc[:, [0, 2, 1]],
    ],
)
def test_rows_keep_their_labels(tmp_path, convert):
    rows = [("head", "relation", "tail"), (LARGE_ID, "relation", 2.0), ("nan", "relation", "'=1")]
    expected = [(str(LARGE_ID), "relation", "2"), rows[0], rows[2]]
    assert list_facts(read_objects(tmp_path, convert(rows))) == expected


@pytest.mark.parametrize("names", [["who", "how", "what"], [0, 1, 2]])
@pytest.mark.parametrize("order", [[0, 1, 2], [0, 2, 1]])
def test_unknown_column_names_are_ordered_by_their_values(tmp_path, names, order):
    facts = make_planted_facts()[0]
    assert list_facts(read_objects(tmp_path, pd.DataFrame(facts, columns=names).iloc[:, order])) == sorted(facts)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ([("a", "r", "b"), ("a", "r", np.nan)], "row 2: the tail is empty"),
        ([("a", "b")], r"facts\[0\] must be \(head, relation, tail\)"),
        (["abc"], r"facts\[0\] must be"),
        (5, "must be a DataFrame"),
        ([], "no facts"),
    ],
)
def test_invalid_rows_are_refused(tmp_path, facts, message):
    with pytest.raises(FactpathError, match=message):
        read_objects(tmp_path, facts)


def test_networkx_graph_keeps_its_attributes(tmp_path):
    source = networkx.MultiDiGraph()
    source.add_node(1, name="One", type="number")
    source.add_edge(1, "NA", key="r", weight=0.5, source="survey")
    source.add_edge(1, "NA", key="s")
    graph = read_objects(tmp_path, source, [("NA", "Namibia")])
    assert list_facts(graph) == [("1", "r", "NA"), ("1", "s", "NA")]
    assert graph.nodes[["name", "type"]].to_numpy().tolist() == [["One", "number"], ["Namibia", ""]]
    assert graph.attributes.edges.to_dict("records") == [{"weight": "0.5", "source": "survey"}]


def test_an_undirected_graph_has_symmetric_relations(tmp_path):
    source = networkx.Graph([(1, 2, {"relation": "no"}), (2, 3, {"relation": "7"})])
    laws_by_relation = read_schema_file(tmp_path / write_input_files(source, None, tmp_path).schema).laws_by_relation
    assert {relation: law.law_type for relation, [law] in laws_by_relation.items()} == {
        "no": "symmetric",
        "7": "symmetric",
    }
    assert write_input_files(source.to_directed(), None, tmp_path).schema is None


def test_a_user_error_crosses_the_process_boundary_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    with pytest.raises(FactpathError, match=r"^facts.parquet, row 2: the tail is empty"):
        factpath.fit([("a", "r", "b"), ("a", "r", None)])
    assert not list(tmp_path.iterdir())


def test_rdflib_graph_is_read_as_its_file(tmp_path):
    (tmp_path / "source.ttl").write_text(
        '@prefix : <http://example.org/> . :a :r :b, "x\\n\\""@de, 1, 2.50, true ; '
        '<http://www.w3.org/2000/01/rdf-schema#label> "A" .'
    )
    expected = read_graph(tmp_path / "source.ttl").graph
    for source in (rdflib.Graph(), rdflib.Dataset()):
        source.parse(tmp_path / "source.ttl")
        graph = read_objects(tmp_path, source)
        assert list_facts(graph) == list_facts(expected)
        pd.testing.assert_frame_equal(graph.nodes, expected.nodes)


def test_a_model_in_memory_is_saved_as_a_run_and_keeps_verdicts(planted_run, tmp_path):
    model = RunModel.load_into_memory(planted_run)
    model.save(tmp_path / "run")
    verdicts = VerdictStore(tmp_path / "run/verdicts.sqlite")
    verdicts.record_verdict(("a", "r", "b"), "accepted")
    model.save(tmp_path / "run")
    assert len(verdicts.read_table()) == 1
    for name in ("report.html", "splits.parquet", ".factpath/history/lists.parquet"):
        assert (tmp_path / "run" / name).read_bytes() == (planted_run / name).read_bytes()
    loaded_model = factpath.load(tmp_path / "run/model")
    assert loaded_model.missing_facts.equals(model.missing_facts)
    assert loaded_model.metrics["test.full.mrr"] == model.metrics["test.full.mrr"]
    with pytest.raises(FactpathError, match="did not make"):
        model.save(tmp_path)
    with pytest.raises(FactpathError, match="was changed"):
        _ = loaded_model.add_facts([("p1", "works at", "f2")]).missing_facts


def test_verdicts_are_recorded_by_name_and_only_if_all_are_valid(planted_run, tmp_path):
    shutil.copytree(planted_run / "model", tmp_path / "model")
    rows = [{"head": f"Person {index}", "relation": "citizen of", "tail": "n1"} for index in (3, 13, 23)]
    table = pd.DataFrame(rows).assign(verdict=["Accepted", None, "rejected"])
    store = VerdictStore(tmp_path / "verdicts.sqlite")
    for invalid_table in (table.assign(verdict=["accepted", "", "yes"]), table.assign(tail=["n1", "n1", "Atlantis"])):
        with pytest.raises(FactpathError, match=r"'yes'|Atlantis"):
            factpath.record_verdicts(tmp_path, invalid_table)
        assert store.read_table().empty
    factpath.record_verdicts(tmp_path, table)
    assert store.read_table()[["head", "verdict"]].to_numpy().tolist() == [["p23", "rejected"], ["p3", "accepted"]]
