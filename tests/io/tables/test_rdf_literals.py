import json

import pandas as pd
import pyoxigraph
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.literals import XSD
from factpath.graph.relation_properties import is_literal_valued
from factpath.io.graphs.files import read_graph
from factpath.names.lookup import NameLookup
from factpath.report.rdf_exports import build_rdf_document, encode_ntriples

PREFIXES = f"@prefix : <http://x.org/> . @prefix xsd: <{XSD}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
LITERALS = """:a :word "chat"@fr, "chat"@en, "chat" ; :year "2001"^^xsd:gYear, 2001 ; :page "http://x.org/b", :b ;
    :state "open"@en ."""


def read_turtle(directory, statements):
    path = directory / "graph.ttl"
    path.write_bytes((PREFIXES + statements).encode())
    return read_graph(path).graph


def assert_round_trip(directory, statements):
    graph = read_turtle(directory, statements)
    exported = encode_ntriples(build_rdf_document(graph.decode_facts(graph.facts), graph))
    expected = set(pyoxigraph.parse(PREFIXES + statements, pyoxigraph.RdfFormat.TURTLE))
    assert set(pyoxigraph.parse(exported, pyoxigraph.RdfFormat.N_TRIPLES)) == expected


def test_literals_stay_distinct_and_are_exported_unchanged(tmp_path):
    assert_round_trip(tmp_path, LITERALS)


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(["", "@en-GB", "@ar--rtl", "^^xsd:token", "^^:own"]))
@example(' e\u0301\u00a0😀"\\\n|', "")
def test_arbitrary_literal_round_trips(tmp_path_factory, text, suffix):
    assert_round_trip(tmp_path_factory.mktemp("rdf"), f":a :r {json.dumps(text, ensure_ascii=False)}{suffix} .")


def test_literal_is_displayed_and_looked_up_by_its_text(tmp_path):
    graph = read_turtle(tmp_path, LITERALS + ':b rdfs:label "chat" .')
    lookup = NameLookup.from_entities(graph)
    assert graph.entities[lookup.find_id("open")] == '"open"@en'
    assert graph.names[lookup.find_id("open")] == "open"
    assert (
        graph.entities[lookup.find_id("chat")] == graph.entities[lookup.find_id("http://x.org/b")] == "http://x.org/b"
    )


@pytest.mark.parametrize(
    ("make_literal", "expected"),
    [
        (lambda index: f'"{1990 + index % 3}"^^xsd:gYear', True),
        (lambda index: f"{index % 3}", True),
        (lambda index: f'"{index % 3}.5 km"', True),
        (lambda index: f'"2020-01-0{1 + index % 3}"', True),
        (lambda index: f'"one two three four five six seven eight nine ten {index % 3}"@en', True),
        (lambda index: f'"nickname {index}"@en', True),
        (lambda index: ['"open"@en', '"closed"@en'][index % 2], False),
    ],
)
def test_measurements_dates_and_text_are_recognized_but_categories_are_predicted(tmp_path, make_literal, expected):
    graph = read_turtle(tmp_path, "".join(f":e{index} :r {make_literal(index)} ." for index in range(20)))
    assert is_literal_valued(graph).tolist() == [expected]


@pytest.mark.parametrize("label", ['"Heroes"', '"a\\x"@en', '"\\ud800"@en'])
def test_a_label_that_only_resembles_a_literal_is_exported_as_an_iri(label):
    exported = encode_ntriples(build_rdf_document(pd.DataFrame([["a", "r", label]], columns=FACT_COLUMNS), None))
    assert exported.split()[2].startswith(b"<urn:factpath:%22")


def test_a_label_for_all_languages_precedes_other_languages(tmp_path):
    graph = read_turtle(tmp_path, ':a :r :b ; rdfs:label "Adams"@de, "Douglas Adams"@mul .')
    assert graph.names[0] == "Douglas Adams"
