"""Accepted facts in each format, read back by that format's own parser."""

import io

import pandas as pd
import pyoxigraph
import pytest
import rdflib
from graphs import write_facts
from pyoxigraph import Literal, NamedNode, RdfFormat, Triple

from factpath import FactpathError
from factpath.graph.literals import RdfLiteral, format_literal
from factpath.io.graphs.facts import read_facts
from factpath.io.graphs.files import read_graph
from factpath.report.exports import FORMATS, export_facts, find_file_format
from factpath.store.verdicts import VerdictStore

BASE = "https://example.org/"
SOURCE_TURTLE = f"""@prefix : <{BASE}> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:a :knows :b, [ :knows :a ] ; :cites <doi:10.1/x> ; :says "Gift"@de ; :rank "1"^^xsd:integer .
:b :knows <{BASE}福州> . :c :knows :a ."""
TEXTS = ['" . } ; DROP ALL ; #', r"\u0022 . } ; DROP ALL ; #", "\\\x01\\U\n\t'"]


def accept_facts(directory, facts, *, verdict="accepted"):
    for fact in facts:
        VerdictStore(directory / "verdicts.sqlite").record_verdict(fact, verdict)


def test_sparql_update_adds_exactly_the_accepted_triples_to_the_source_store(tmp_path):
    (tmp_path / "graph.ttl").write_text(SOURCE_TURTLE)
    graph = read_graph(tmp_path / "graph.ttl").graph
    [blank_node] = graph.entities[graph.entities.str.startswith("_:")]
    values = {
        f"{BASE}福州": NamedNode(f"{BASE}福州"),
        "doi:10.1/x": NamedNode("doi:10.1/x"),
        '"Gift"@de': Literal("Gift", language="de"),
        '"1"^^<http://www.w3.org/2001/XMLSchema#integer>': Literal(1),
    }
    assert values.keys() <= set(graph.entities)
    values |= {format_literal(RdfLiteral(text, "")): Literal(text) for text in TEXTS}
    accept_facts(tmp_path, [(f"{BASE}c", f"{BASE}says", tail) for tail in [*values, blank_node]])
    accept_facts(tmp_path, [(f"{BASE}c", f"{BASE}knows", f"{BASE}b")], verdict="rejected")
    expected = {Triple(NamedNode(f"{BASE}c"), NamedNode(f"{BASE}says"), value) for value in values.values()}

    store = pyoxigraph.Store()
    store.load(SOURCE_TURTLE, RdfFormat.TURTLE)
    source_triples = {quad.triple for quad in store}
    export = export_facts(tmp_path, "accepted", "sparql", graph=graph)
    store.update(export.content.decode())
    assert {quad.triple for quad in store} == source_triples | expected
    assert (export.row_count, export.skipped_count) == (len(expected), 1)

    rdflib_graph = rdflib.Graph()  # it decodes \u escapes before parsing, and Oxigraph does not
    rdflib_graph.update(export.content.decode())
    assert set(map(str, rdflib_graph.objects())) == {value.value for value in values.values()}
    for file_format in ("nt", "ttl"):
        content = export_facts(tmp_path, "accepted", file_format, graph=graph).content
        assert {quad.triple for quad in pyoxigraph.parse(content, RdfFormat.from_extension(file_format))} == expected


def test_rdf_uses_the_iri_column_then_prefixes_then_the_base(tmp_path):
    facts = [("MONDO:1", "biolink:subclass_of", "HP:2"), ("HP:2", "biolink:subclass_of", "a b>")]
    write_facts(tmp_path / "graph/facts.tsv", [("subject", "predicate", "object"), *facts])
    nodes = [("id", "name", "iri"), ("MONDO:1", "x", f"{BASE}obo/MONDO_1"), ("HP:2", "y", ""), ("a b>", "z", "n/a")]
    write_facts(tmp_path / "graph/nodes.tsv", nodes)
    accept_facts(tmp_path, facts)
    graph = read_graph(tmp_path / "graph").graph
    export = export_facts(tmp_path, "accepted", "nt", graph=graph, base_iri=BASE, prefixes={"HP": f"{BASE}obo/HP_"})
    assert set(export.content.decode().splitlines()) == {
        f"<{BASE}obo/MONDO_1> <https://w3id.org/biolink/vocab/subclass_of> <{BASE}obo/HP_2> .",
        f"<{BASE}obo/HP_2> <https://w3id.org/biolink/vocab/subclass_of> <{BASE}a%20b%3E> .",
    }


def test_tables_have_names_and_are_read_back_unchanged(model, tmp_path):
    facts = [("p5", "works at", "f1"), ("=1+1", 'a "b"', "007"), ('"x', "r", "NA")]
    accept_facts(tmp_path, facts)
    for file_format in ("csv", "tsv", "parquet", "kgx"):
        path = tmp_path / f"accepted{FORMATS[file_format].suffix}"
        assert find_file_format(path) == file_format
        path.write_bytes(export_facts(tmp_path, "accepted", file_format, graph=model.graph).content)
        assert set(read_facts(path).iloc[:, :3].itertuples(index=False)) == set(facts)
    table = pd.read_csv(tmp_path / "accepted.tsv", sep="\t")
    assert table["head_name"].tolist() == ['"x', "'=1+1", "Person 5"]


def test_cypher_and_tsv_restore_scoped_identifiers(tmp_path):
    header = ("head", "relation", "tail", "head_type", "tail_type")
    rows = [("5", "causes", "5", "gene", "disease"), ('O"k\\', "causes", "5", "gene", "disease")]
    graph = read_graph(write_facts(tmp_path / "facts.tsv", [header, *rows])).graph
    accept_facts(tmp_path, [("disease:5", "a`]->() DELETE", 'O"k\\')])
    assert export_facts(tmp_path, "accepted", "cypher", graph=graph, key="code").content.decode() == (
        'MATCH (head:`disease`) WHERE head.`code` IN ["5", 5] MATCH (tail:`gene`) WHERE tail.`code` = "O\\"k\\\\" '
        "MERGE (head)-[:`a``]->() DELETE`]->(tail);\n"
    )
    table = pd.read_csv(io.BytesIO(export_facts(tmp_path, "accepted", "tsv", graph=graph).content), sep="\t")
    assert table[["head", "head_type"]].to_numpy().tolist() == [[5, "disease"]]


@pytest.mark.parametrize(("file_format", "relation"), [("cypher", r"a\u0060"), ("kgx", "a\tb")])
def test_a_label_that_the_format_cannot_quote_is_refused(tmp_path, file_format, relation):
    accept_facts(tmp_path, [("a", relation, "b")])
    with pytest.raises(FactpathError, match="quot"):
        export_facts(tmp_path, "accepted", file_format)


@pytest.mark.parametrize("file_format", [name for name, spec in FORMATS.items() if spec.is_assertion])
def test_only_accepted_facts_are_asserted(tmp_path, file_format):
    accept_facts(tmp_path, [("a", "r", "b")], verdict="rejected")
    assert export_facts(tmp_path, "accepted", file_format).row_count == 0
    with pytest.raises(FactpathError, match="only accepted"):
        export_facts(tmp_path, "verdicts", file_format)
