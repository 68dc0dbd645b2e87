import json
import socket

import pyoxigraph
import pytest
from inputs import list_facts, read_fact_list, write_files
from pyoxigraph import QueryResultsFormat, RdfFormat

from factpath import FactpathError
from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.graph import RDF_TYPE
from factpath.graph.literals import XSD
from factpath.io.graphs.files import read_graph

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
PREFIXES = f"@prefix : <x:/> . @prefix rdfs: <{RDFS}> . @prefix owl: <{OWL}> .\n"
TURTLE = PREFIXES + ':a a :City ; rdfs:label "Köln"@de, "Cologne"@en ; :motto "a\\tb"@de ; :height 53 ; :near :b .'
FACTS = [
    ("x:/a", RDF_TYPE, "x:/City"),
    ("x:/a", "x:/height", f'"53"^^<{XSD}integer>'),
    ("x:/a", "x:/motto", '"a\\tb"@de'),
    ("x:/a", "x:/near", "x:/b"),
]


def serialize_document(extension):
    store = pyoxigraph.Store()
    store.load(TURTLE, RdfFormat.TURTLE)
    if results_format := {"srj": "json", "srx": "xml", "tsv": "tsv"}.get(extension):
        solutions = store.query("SELECT ?thing ?link ?other { ?thing ?link ?other }")
        return solutions.serialize(format=QueryResultsFormat.from_extension(results_format))
    return store.dump(format=RdfFormat.from_extension(extension), from_graph=pyoxigraph.DefaultGraph())


@pytest.mark.parametrize("extension", ["ttl", "rdf", "jsonld", "srj", "srx", "tsv"])
def test_each_rdf_syntax_and_result_format_gives_the_same_graph(tmp_path, extension):
    content = serialize_document(extension)
    for name, text in ((f"g.{extension}", content), ("download.txt", content.decode().encode("utf-16"))):
        graph = read_graph(write_files(tmp_path, {name: text})).graph
        assert list_facts(graph) == FACTS
        assert graph.nodes.loc["x:/a"].tolist() == ["Cologne", "Köln", "x:/City", ""]
        assert sorted(graph.attributes.statements["tail"]) == ['"Cologne"@en', '"Köln"@de']


def test_prefixes_are_stored_with_the_attributes(tmp_path):
    attributes = read_graph(write_files(tmp_path, {"g.ttl": TURTLE})).graph.attributes
    restored = AttributeTables.from_artifacts(attributes.merge(AttributeTables()).export_artifacts())
    assert restored.prefixes == {"": "x:/", "rdfs": RDFS, "owl": OWL}


def test_relative_iris_stay_as_written(tmp_path):
    path = write_files(tmp_path, {"g.ttl": "@prefix : <#> . :a <r> </b>, <b>, <>, <http://x.org/../b> ."})
    assert [tail for *_, tail in read_fact_list(path)] == ["/b", "b", "g.ttl", "http://x.org/../b"]


def test_results_with_label_variables_give_names(tmp_path):
    content = '?item\t?itemLabel\t?prop\t?value\t?valueLabel\n<x:a>\t"Aa"@en\t<x:r>\t<x:b>\t"Bb"@en\n'
    graph = read_graph(write_files(tmp_path, {"g.tsv": content})).graph
    assert (list_facts(graph), graph.names.tolist()) == ([("x:a", "x:r", "x:b")], ["Aa", "Bb"])


def test_results_as_csv_have_their_variables_skipped_and_labels_read_as_names(tmp_path):
    content = f"drug,how,what\nurn:a,http://x/r,urn:b\nurn:a,{RDFS}label,Aa\n"
    graph = read_graph(write_files(tmp_path, {"g.csv": content})).graph
    assert (list_facts(graph), graph.names[0]) == ([("urn:a", "http://x/r", "urn:b")], "Aa")


def test_owl_is_projected_onto_named_entities(tmp_path):
    ontology = """<x:o> a owl:Ontology ; owl:imports <x:other> . :in a owl:ObjectProperty, owl:TransitiveProperty .
        :A a owl:Class ; rdfs:subClassOf owl:Thing, [ owl:onProperty :in ; owl:someValuesFrom :B ],
            [ a owl:Restriction ; owl:onProperty :in ; owl:allValuesFrom :Only ], [ owl:unionOf (:U :V) ],
            [ owl:onProperty [ owl:inverseOf :in ] ; owl:someValuesFrom :Inverse ] ;
            owl:equivalentClass [ owl:intersectionOf (:C [ owl:onProperty :by ; owl:hasValue :i ]) ] .
        :i a owl:NamedIndividual, :C ; :by [ a :C ] .
        [] a owl:Axiom ; owl:annotatedSource :A . [] a owl:AllDisjointClasses ; owl:members (:A :B) ."""
    assert read_fact_list(write_files(tmp_path, {"g.owl": PREFIXES + ontology})) == sorted(
        [
            ("x:/A", "x:/in", "x:/B"),
            ("x:/A", RDFS + "subClassOf", "x:/C"),
            ("x:/A", "x:/by", "x:/i"),
            ("x:/i", RDF_TYPE, "x:/C"),
            ("x:/i", "x:/by", "_:g#12"),
            ("_:g#12", RDF_TYPE, "x:/C"),
            ("x:/in", RDF_TYPE, OWL + "TransitiveProperty"),
        ]
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\n\n"])
def test_obo_clauses_give_facts_names_and_iris(tmp_path, newline):
    lines = [
        *("format-version: 1.2", "idspace: B http://b.org/", "[Term]", "id: A:1", r"name: one\, two ! comment"),
        *('def: "Wow ! A \\"one\\"." [X:1]', 'synonym: "uno" []', 'is_a: B:2 {source="x y"} ! two'),
        *("relationship: part_of  B:2!two", "[Term]", "id: A:0", "is_a: A:1", "is_obsolete: true"),
        *("[Instance]", "id: B:2", "instance_of: A:1", "[Typedef]", "id: part_of", "is_a: overlaps"),
    ]
    graph = read_graph(write_files(tmp_path, {"g.obo": newline.join(lines)})).graph
    assert list_facts(graph) == [("A:1", "is_a", "B:2"), ("A:1", "part_of", "B:2"), ("B:2", "instance_of", "A:1")]
    assert graph.nodes.loc["A:1"].tolist() == ["one, two", "uno", "", 'Wow ! A "one".']
    assert graph.attributes.nodes["iri"].tolist() == ["http://purl.obolibrary.org/obo/A_1", "http://b.org/2"]


def test_obo_graphs_give_facts_and_names(tmp_path):
    node = {"id": "a", "lbl": "Aa", "type": "CLASS", "meta": {"synonyms": [{"val": "A"}], "definition": {"val": "d"}}}
    document = {"graphs": [{"nodes": [node]}, {"edges": [{"sub": "a", "pred": "is_a", "obj": "b"}]}]}
    graph = read_graph(write_files(tmp_path, {"g.json": json.dumps(document)})).graph
    assert (list_facts(graph), graph.nodes.loc["a"].tolist()) == ([("a", "is_a", "b")], ["Aa", "A", "", "d"])


def format_rdf_xml(doctype, value="x:/b"):
    description = f'<rdf:Description rdf:about="x:/a"><near xmlns="x:/" rdf:resource="{value}"/></rdf:Description>'
    return f'<!DOCTYPE rdf:RDF {doctype}><rdf:RDF xmlns:rdf="{RDF}">{description}</rdf:RDF>'


def test_internal_entities_abbreviate_iris(tmp_path):
    content = format_rdf_xml('[<!ENTITY x "x:/">]', "&x;b")
    assert read_fact_list(write_files(tmp_path, {"g.owl": content})) == FACTS[3:]


def test_nothing_remote_is_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        refused_files = {
            "context.jsonld": json.dumps({"@context": url, "@id": "x:a"}),
            "import.jsonld": json.dumps({"@context": {"@version": 1.1, "@import": url}, "@id": "x:a"}),
            "entity.rdf": format_rdf_xml(f'[<!ENTITY x SYSTEM "{url}">]'),
            "parameter.rdf": format_rdf_xml(f'[<!ENTITY % x SYSTEM "{url}"> %x;]'),
        }
        for name, content in refused_files.items():
            with pytest.raises(FactpathError, match=r"never (fetched|resolved)"):
                read_graph(write_files(tmp_path, {name: content}))
        accepted_files = {
            "dtd.rdf": format_rdf_xml(f'SYSTEM "{url}"'),
            "dtd.graphml": f'<!DOCTYPE graphml SYSTEM "{url}"><graphml><edge source="a" target="b"/></graphml>',
            "import.ttl": f"{PREFIXES} :o a owl:Ontology ; owl:imports <{url}> . :a :r :b .",
            "import.obo": f"import: {url}\n[Term]\nid: a\nis_a: b",
        }
        for name, content in accepted_files.items():
            assert len(read_fact_list(write_files(tmp_path, {name: content}))) == 1
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


NESTED_ENTITIES = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
OVERSIZED_FILES = {
    "used.rdf": (format_rdf_xml(f"[{NESTED_ENTITIES}]", "&e12;"), "entities expand to more than the limit"),
    "unused.rdf": (format_rdf_xml(f"[{NESTED_ENTITIES}]"), "entities expand to more than the limit"),
    "comment.rdf": (format_rdf_xml(f"[<!-- {NESTED_ENTITIES} -->]"), "entities expand to more than the limit"),
    "repeated.rdf": (format_rdf_xml(f'[<!ENTITY e "{"a" * 50_000}">]', "&e;" * 50_000), "amplification"),
    "deep.graphml": ("<graphml>" + "<graph>" * 100_000, "nested deeper than the limit"),
    "deep.jsonld": ('{"@graph":' * 100_000, "nested deeper than the limit"),
    "deep.gml": ("graph [ " + "a [ " * 100_000, "not GML"),
    "deep.tsv": ("?s\t?p\t?o\n" + "<<( <x:a> <x:b> " * 100_000, "nested deeper than the limit"),
    "deep.edgelist": ("a b {'w': " + "[" * 10_000 + "}", "line 1: expected two nodes and a dictionary"),
    "page.xls": ("<html><table/></html>", "root element <html>"),
}


@pytest.mark.parametrize("name", OVERSIZED_FILES)
def test_entity_expansion_and_deep_nesting_are_rejected(tmp_path, name):
    content, message = OVERSIZED_FILES[name]
    with pytest.raises(FactpathError, match=f"{name}.*{message}"):
        read_graph(write_files(tmp_path, {name: content}))
