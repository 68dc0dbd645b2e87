import bz2
import gzip
from collections import Counter

import pytest
from corpora import SAMPLE_DIRECTORY, write_table_directory
from graphs import DEFAULT_PARAMETERS
from hypothesis import given, settings
from hypothesis import strategies as st

from factpath import FactpathError
from factpath.io.dumps import rdf
from factpath.io.dumps.subsets import SubsetOptions, extract_subset
from factpath.io.graphs.files import read_graph
from factpath.names.lookup import NameLookup

NAMESPACE = "http://rdf.freebase.com/ns/"
DUMP = (SAMPLE_DIRECTORY / "dump.nt").read_bytes()
ADJOINS = "/location/location/adjoin_s./location/adjoining_relationship/adjoins"


def extract_test_subset(directory, content, name="dump.nt", **overrides):
    (directory / name).write_bytes(content)
    options = SubsetOptions(**DEFAULT_PARAMETERS["freebase"] | overrides)
    return write_table_directory(directory / "subset", extract_subset([directory / name], options, directory))


def read_sorted_facts(subset):
    return sorted(subset.read_table("facts").itertuples(index=False, name=None))


def extract_by_brute_force(edges, named_entities, *, domains, seeds, hops, least_degree):
    heads = {head for head, _, _ in edges}
    mediators = {tail for head, _, tail in edges if head in named_entities and tail in heads - named_entities}
    facts = {edge for edge in edges if not {edge[0], edge[2]} & mediators}
    facts |= {
        (head, f"{first}.{second}", tail)
        for head, first, middle in edges
        for start, second, tail in edges
        if start == middle and middle in mediators and head != tail and not {head, tail} & mediators
    }
    facts = {fact for fact in facts if not domains or fact[1].split("/")[1] in domains}
    reached = set(seeds)
    if not reached <= {endpoint for fact in facts for endpoint in fact[::2]}:
        return []
    for _ in range(hops):
        reached |= {endpoint for fact in facts if reached & set(fact[::2]) for endpoint in fact[::2]}
    facts = {fact for fact in facts if not seeds or reached >= set(fact[::2])}
    for _ in range(len(facts)):
        degrees = Counter(endpoint for fact in facts for endpoint in fact[::2])
        facts = {fact for fact in facts if min(degrees[fact[0]], degrees[fact[2]]) >= least_degree}
    return sorted(facts)


ENTITIES = st.sampled_from([f"/m/0{letter}" for letter in "bcdfghjk"])


@settings(max_examples=30)
@given(
    st.sets(
        st.tuples(ENTITIES, st.sampled_from(["/film/a/b", "/film/a/c", "/films/d/e"]), ENTITIES),
        min_size=6,
        max_size=25,
    ),
    st.sets(ENTITIES, min_size=3),
    st.sampled_from([[], ["film"]]),
    st.lists(ENTITIES, max_size=1),
    st.integers(1, 2),
    st.integers(0, 3),
)
def test_subset_matches_brute_force(tmp_path_factory, edges, named_entities, domains, seeds, hops, min_degree):
    def format_iri(label):
        return f"<{NAMESPACE}{label[1:].replace('/', '.')}>"

    lines = ["\t".join(map(format_iri, edge)) for edge in edges] + [
        f'{format_iri(entity)}\t<{NAMESPACE}type.object.name>\t"x"@de' for entity in named_entities
    ]
    dump = "".join(f"{line}\t.\n" for line in lines).encode()
    directory = tmp_path_factory.mktemp("subset")
    overrides = {"domains": domains, "seeds": seeds, "hops": hops, "least_degree": min_degree}
    if expected := extract_by_brute_force(edges, named_entities, **overrides):
        assert read_sorted_facts(extract_test_subset(directory, dump, **overrides)) == expected
    else:
        with pytest.raises(FactpathError, match=r"No fact|seed"):
            extract_test_subset(directory, dump, **overrides)


def test_subset_is_a_graph_with_names_by_language(tmp_path):
    subset = extract_test_subset(tmp_path, DUMP)
    graph = read_graph(subset.path).graph
    lookup = NameLookup.from_entities(graph)
    germany = graph.nodes.iloc[lookup.find_id("德国")]
    assert germany.tolist() == ["Germany", "Federal Republic of Germany|德国", "/location/country", ""]
    local_name = germany.name[1:].replace("/", ".")
    variants = [germany.name, local_name, f"<{NAMESPACE}{local_name}>", NAMESPACE + local_name]
    assert set(lookup.find_ids(variants)) == {lookup.find_id("Germany")}
    assert (
        len(
            {
                tuple(read_sorted_facts(extract_test_subset(tmp_path, DUMP, seeds=variant, hops=1)))
                for variant in variants
            }
        )
        == 1
    )
    assert set(subset.read_table("names")["language"]) == {"en", "zh"}
    assert "Allemagne" in set(extract_test_subset(tmp_path, DUMP, languages=["fr", "en"]).read_table("nodes")["name"])
    assert Counter(fact[1] for fact in read_sorted_facts(extract_test_subset(tmp_path, DUMP, relations=ADJOINS))) == {
        ADJOINS: 14
    }


def test_one_of_two_inverse_relations_is_dropped(tmp_path):
    relations = {fact[1] for fact in read_sorted_facts(extract_test_subset(tmp_path, DUMP, drop_inverses=True))}
    assert ADJOINS in relations  # its own inverse
    assert ("/location/location/containedby" in relations) != ("/location/location/contains" in relations)
    assert "/location/location/adjoin_s" in {
        fact[1] for fact in read_sorted_facts(extract_test_subset(tmp_path, DUMP, collapse_mediators=False))
    }


def test_whitespace_and_compression_do_not_change_the_subset(tmp_path, monkeypatch):
    expected = read_sorted_facts(extract_test_subset(tmp_path, DUMP))
    monkeypatch.setattr(rdf, "BLOCK_BYTES", 700)
    midpoint = DUMP.index(b"\n", len(DUMP) // 2) + 1
    variants = {
        "spaces.nt": b"\xef\xbb\xbf" + DUMP.replace(b"\t", b"  ").replace(b"\n", b"\r\n\r\n").rstrip(),
        "two.gz": gzip.compress(DUMP[:midpoint]) + gzip.compress(DUMP[midpoint:]),
        "two.bz2": bz2.compress(DUMP[:midpoint]) + bz2.compress(DUMP[midpoint:]),
    }
    for name, content in variants.items():
        subset = extract_test_subset(tmp_path, content, name)
        assert (read_sorted_facts(subset), subset.summary["rows"]["rejects"]) == (expected, 0), name


def test_malformed_lines_are_rejected_with_their_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(rdf, "BLOCK_BYTES", 700)
    name = f"<{NAMESPACE}m.0x> <{NAMESPACE}type.object.name>".encode()
    malformed_lines = [
        b"junk",
        name,
        name + b' "open@en .',
        name + b' "\xff"@en .',
        name + b' "\\q" .',
        name + b' "x"',
        b"<",
        b"\xef",
    ]
    subset = extract_test_subset(tmp_path, DUMP + b"\n".join(malformed_lines))
    first_line = DUMP.count(b"\n") + 1
    assert subset.read_table("rejects")["place"].tolist() == [
        f"{tmp_path}/dump.nt, line {first_line + index}" for index in range(8)
    ]
    assert sum(subset.summary["causes"].values()) == 8
    assert len(read_sorted_facts(subset)) == 49


@pytest.mark.parametrize(("name", "compress"), [("dump.gz", gzip.compress), ("dump.bz2", bz2.compress)])
def test_truncated_dump_raises_and_preserves_the_previous_output(tmp_path, name, compress):
    previous_facts = read_sorted_facts(extract_test_subset(tmp_path, DUMP))
    with pytest.raises(FactpathError, match="truncated"):
        extract_test_subset(tmp_path, compress(DUMP)[:-6], name)
    assert len(read_graph(tmp_path / "subset").graph.facts) == len(previous_facts)


def test_wikidata_dump_yields_facts_names_and_types(tmp_path):
    entity, direct = "<http://www.wikidata.org/entity/Q", "<http://www.wikidata.org/prop/direct/P"
    lines = [
        f"{entity}1> {direct}31> {entity}5>",
        f"{entity}1> {direct}19> {entity}2>",
        f"{entity}2> {direct}17> {entity}3>",
        f'{entity}1> {direct}569> "1900-01-01T00:00:00Z"^^<http://www.w3.org/2001/XMLSchema#dateTime>',
        f"{entity}1> {direct}40> _:genid1",
        f'{entity}1> <http://www.w3.org/2000/01/rdf-schema#label> "\\u9C81\\u8FC5 \\"\\U0001F600\\""@zh-hans',
    ]
    subset = extract_test_subset(tmp_path, "".join(f"{line} .\n" for line in lines).encode(), domains="Q5")
    assert read_sorted_facts(subset) == [("Q1", "P19", "Q2"), ("Q1", "P31", "Q5")]
    assert subset.read_table("nodes").set_index("id").loc["Q1", ["name", "type"]].tolist() == ['鲁迅 "😀"', "Q5"]
    assert subset.summary["rows"]["rejects"] == 0
