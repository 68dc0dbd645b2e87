import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from inputs import list_facts, read_fact_list, write_files

from factpath import FactpathError
from factpath.io.adapters.property_graphs import read_networkx_tables
from factpath.io.graphs.files import read_graph
from factpath.io.loading import read_table_graph

FACTS = [("007", "calls", "b"), ("007", "reads", "b"), ("b", "calls", "007"), ("b", "reads", "Köln")]
PAIRS = [("007", "related_to", "b"), ("b", "related_to", "007"), ("b", "related_to", "Köln")]
WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.edgelist": nx.write_edgelist,
    "g.tsv": lambda graph, path: nx.write_edgelist(graph, path, delimiter="\t"),
    "g.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "g.cyjs": lambda graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph))),
}


def make_graph(relation_property):
    graph = nx.MultiDiGraph()
    for head, relation, tail in FACTS:
        properties = {relation_property: relation} if relation_property else {}
        graph.add_edge(head, tail, weight=0.5, **properties)
    return graph


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("relation_property", ["relation", "label", None])
def test_networkx_writers_round_trip(tmp_path, name, relation_property):
    WRITERS[name](make_graph(relation_property), tmp_path / name)
    graph = read_graph(tmp_path / name).graph
    assert list_facts(graph) == (FACTS if relation_property else PAIRS)
    assert set(graph.attributes.edges["weight"]) == {"0.5"}


@pytest.mark.parametrize("name", ["g.graphml", "g.gexf", "g.gml", "g.json", "g.cyjs"])
def test_text_keys_of_a_multigraph_are_relations(tmp_path, name):
    WRITERS[name](make_graph("key"), tmp_path / name)
    assert read_fact_list(tmp_path / name) == FACTS


def test_networkx_object_keeps_names_and_rejects_colliding_nodes():
    graph = make_graph("type")
    graph.add_node("b", name="Bee", type=["insect", "pet"], legs=6)
    result = read_table_graph("graph", read_networkx_tables(graph, "graph")).graph
    assert list_facts(result) == FACTS
    assert result.nodes.loc["b", ["name", "type"]].tolist() == ["Bee", "insect|pet"]
    assert result.attributes.nodes.loc["b", "legs"] == "6"
    with pytest.raises(FactpathError, match="distinct nodes with the same text"):
        read_networkx_tables(nx.Graph([(1, "1")]), "graph")


def test_graphml_keeps_edge_direction_defaults_nested_graphs_and_editor_labels(tmp_path):
    content = """<?xml version="1.0" encoding="ISO-8859-1"?><graphml xmlns:y="y">
        <key id="k" for="edge" attr.name="kind"><default>near</default></key><graph edgedefault="undirected">
        <node id="a" labels=":City:Port"><data key="label">Köln</data></node>
        <node id="g"><graph><node id="b"><data key="d"><y:Shape><y:NodeLabel>Bonn</y:NodeLabel></y:Shape></data></node>
        <edge source="b" target="a"/></graph></node>
        <edge source="a" target="b" directed="true"><data key="k">feeds</data></edge></graph></graphml>"""
    graph = read_graph(write_files(tmp_path, {"g.xml": content.encode("latin-1")})).graph
    assert list_facts(graph) == [("a", "feeds", "b"), ("b", "near", "a")]
    assert graph.nodes[["name", "type"]].to_numpy().tolist() == [["Köln", "City|Port"], ["Bonn", ""]]


def test_edges_without_the_relation_property_are_kept(tmp_path):
    elements = [{"data": {"source": "a", "target": "b", "interaction": "pp"}}, {"data": {"source": "b", "target": "c"}}]
    path = write_files(tmp_path, {"g.json": json.dumps(elements)})
    assert read_fact_list(path) == [("a", "pp", "b"), ("b", "related_to", "c")]


BUNDLES = {
    "separate headers": {
        "rels_header.csv": ":START_ID,:END_ID,:TYPE\n",
        "rels-part1.csv": "007,b,calls\n007,b,reads\n",
        "rels-part2.csv": "b,007,calls\nb,Köln,reads\n",
        "things_header.csv": "id:ID,name,:LABEL",
        "things.csv": "b,Bee,Insect\n",
    },
    "a file for each type": {
        "db.relationships.A.csv": ":START_ID,:END_ID,:TYPE,since\n007,b,calls,1999\nb,007,calls,2001\n",
        "db.relationships.B.csv": "Exported in May\n:START_ID,:END_ID,:TYPE\n007,b,reads\nb,Köln,reads\n",
        "db.nodes.Insect.csv": ":LABEL,name,:ID\nInsect,Bee,b\n",
    },
    "types only in file names": {
        "calls.csv": ":START_ID,:END_ID\n007,b\nb,007\n",
        "reads.csv": ":START_ID,:END_ID\n007,b\nb,Köln\n",
        "insects.csv": ":ID,name\nb,Bee\n",
    },
    "OpenKE": {
        "entity2id.txt": "3\nb\t0\nKöln\t2\n007\t1\n",
        "relation2id.txt": "2\ncalls 1\nreads 0\n",
        "train2id.txt": "3\n1 0 1\n1 0 0\n0 1 1\n",
        "test2id.txt": "1\n0\t2\t0\n",
    },
}


def make_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("bundle", BUNDLES)
def test_an_export_of_several_files_is_one_graph(tmp_path, bundle):
    directory = write_files(tmp_path, BUNDLES[bundle])
    for source in (directory, write_files(tmp_path, {"g.zip": make_zip(BUNDLES[bundle])})):
        files = read_graph(source)
        assert list_facts(files.graph) == FACTS
        assert (files.split_ids.max(), files.graph.names[-1]) == ((2, "b") if bundle == "OpenKE" else (0, "Bee"))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"more_edges.csv": "a,b,r\n"}, "more_edges.csv has no header"),
        ({"things.csv": "b;B;I"}, "different separators"),
    ],
)
def test_a_file_of_an_export_is_not_skipped_silently(tmp_path, contents, message):
    with pytest.raises(FactpathError, match=message):
        read_graph(write_files(tmp_path, BUNDLES["separate headers"] | contents))


@pytest.mark.parametrize(
    ("content", "message"), [("3\n1 0 1\n", "states 3 rows .* but has 1"), ("1\n1 9 1\n", "line 2: the tail is not in")]
)
def test_inconsistent_openke_files_are_rejected(tmp_path, content, message):
    write_files(tmp_path, BUNDLES["OpenKE"] | {"train2id.txt": content})
    with pytest.raises(FactpathError, match=message):
        read_graph(tmp_path / "train2id.txt")


def test_graphrag_entities_are_matched_by_title(tmp_path):
    entities = pd.DataFrame({"id": ["u1"], "human_readable_id": [0], "title": ["MILL"], "type": ["GEO"]})
    edges = pd.DataFrame({"id": ["u2"], "source": ["MILL"], "target": ["BROOK"], "description": ["It is"], "rank": [2]})
    contents = {"entities.parquet": entities.to_parquet(), "relationships.parquet": edges.to_parquet()}
    graph = read_graph(write_files(tmp_path, contents)).graph
    assert (list_facts(graph), graph.nodes.loc["MILL", "type"]) == ([("MILL", "related_to", "BROOK")], "GEO")


def test_sqlite_is_read_with_its_write_ahead_log(tmp_path):
    path = tmp_path / "my #1?.db"
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.executescript(
            """PRAGMA journal_mode=WAL; CREATE TABLE "a""b" (subject, object, predicate); CREATE TABLE log (at);
            CREATE TABLE nodes (id INTEGER, name); INSERT INTO nodes VALUES (7, 'Seven');
            INSERT INTO "a""b" VALUES ('007', 7, 'r');"""
        )
        first = read_graph(path)
        connection.execute("""INSERT INTO "a""b" VALUES ('x', 'y', 'r')""")
        second = read_graph(path)
    assert (list_facts(first.graph), first.graph.names[1]) == ([("007", "r", "7")], "Seven")
    assert (len(second.graph.facts), second.digest == first.digest) == (2, False)
    archive = write_files(tmp_path, {"g.zip": make_zip({"g.sqlite": path.read_bytes()})})
    assert read_fact_list(archive) == list_facts(second.graph)


def make_ods(rows):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    sheet = f'<office:spreadsheet><table:table table:name="s">{rows}</table:table></office:spreadsheet>'
    return make_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {namespaces}><office:body>{sheet}</office:body>"
            "</office:document-content>",
        }
    )


def test_xls_and_ods_are_read_and_a_repeated_area_is_limited(tmp_path):
    assert read_fact_list(Path(__file__).with_name("facts.xls")) == [("007", "lies in", "7"), ("Köln", "lies in", "NA")]
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    padding = '<table:table-cell table:number-columns-repeated="16000"/>'
    row = "".join(cell.format("", label) for label in FACTS[3]) + padding
    empty_rows = f'<table:table-row table:number-rows-repeated="1000000">{padding}</table:table-row>'
    content = make_ods(f"<table:table-row>{row}</table:table-row>{empty_rows}")
    assert read_fact_list(write_files(tmp_path, {"g.ods": content})) == FACTS[3:]
    content = make_ods(empty_rows.replace(padding, cell.format('table:number-columns-repeated="16000"', "x")))
    with pytest.raises(FactpathError, match="over the limit of 50,000,000 cells"):
        read_graph(write_files(tmp_path, {"g.ods": content}))
