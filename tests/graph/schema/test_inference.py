import numpy as np
import pandas as pd
import pytest
from graphs import make_labelled_graph

from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.schema.coverage import add_covered_facts
from factpath.graph.schema.index import GraphIndex
from factpath.graph.schema.inference import infer_schema
from factpath.graph.schema.violations import conflicts_with_earlier_fact, find_conflicts, rank_violations_first
from factpath.io.graphs.files import read_graph

AIRPORT_FACTS = [
    (f"{law_type}{index % count}", "contains", f"airport{index}")
    for index in range(300)
    for law_type, count in (("country", 60), ("continent", 4))
]
BORDERS = [(f"a{index}", "borders", f"b{index}") for index in range(60)]
BORDERS += [fact[::-1] for fact in BORDERS]


def make_tree(relation):
    return [(f"n{index}", relation, f"n{index // 3}") for index in range(1, 100)]


def infer_statuses(graph):
    return {(law.relation, law.format_statement()): law.holds for law in infer_schema(graph)}


def encode_facts(graph, facts):
    return graph.encode_facts(pd.DataFrame(facts, columns=FACT_COLUMNS))


@pytest.mark.parametrize(
    ("relation", "transitive", "acyclic"),
    [
        ("biolink:subclass_of", True, True),
        ("_hypernym", True, True),
        ("Is A", True, True),
        ("http://example.org/ns#partOf", "likely", True),
        ("parent of", None, True),
        ("_instance_hypernym", None, "likely"),
        ("cites", None, "likely"),
    ],
)
def test_hierarchy_without_closure_is_recognized_by_name(relation, transitive, acyclic):
    statuses = infer_statuses(make_labelled_graph(make_tree(relation)))
    assert statuses.get((relation, "transitive")) == transitive
    assert statuses.get((relation, "acyclic")) == acyclic


def test_name_without_the_shape_gives_no_hierarchy():
    ring = [(f"n{index}", "subclass_of", f"n{(index + 1) % 50}") for index in range(50)]
    assert not {law.law_type for law in infer_schema(make_labelled_graph(ring))} & {"transitive", "acyclic"}


def test_entailing_law_is_certain_only_without_exceptions():
    inverses = [(tail, "has capital", head) for head, _, tail in make_tree("capital of")]
    order = [(f"n{low}", "precedes", f"n{high}") for high in range(60) for low in range(high)]
    laws = [("borders", "symmetric"), ("capital of", "inverse of has capital"), ("precedes", "transitive")]
    for start, expected in ((0, True), (2, "likely")):
        facts = make_tree("capital of") + inverses[start:] + BORDERS[start:] + order[:1] + order[1 + start // 2 :]
        statuses = infer_statuses(make_labelled_graph(facts))
        assert [statuses[law] for law in laws] == [expected] * 3


@pytest.mark.parametrize("has_types", [True, False])
def test_second_country_is_a_conflict(has_types):
    graph = make_labelled_graph([*AIRPORT_FACTS, ("continent0", "contains", "airport300")], has_types=has_types)
    schema = infer_schema(graph)
    facts = encode_facts(graph, [(f"country{index}", "contains", f"airport{300 * (index > 1)}") for index in (1, 2, 3)])
    law_indices = find_conflicts(GraphIndex(graph), schema, facts)
    expected = "at most 1 head of type country per tail of type airport" if has_types else "at most 2 heads per tail"
    assert schema[law_indices[0]].format_statement() == expected
    assert law_indices[1:].tolist() == [-1, -1]
    assert conflicts_with_earlier_fact(GraphIndex(graph), schema, facts[1:]).tolist() == [False, True]


def test_violations_lead_the_suspects():
    cycle = [("n1", "is_a", "n3"), ("n3", "is_a", "n1")]
    countries = [("country1", "contains", "airport0"), ("country0", "contains", "airport0")]
    wrong_type = [("airport1", "contains", "airport2")]
    graph = make_labelled_graph(AIRPORT_FACTS + make_tree("is_a") + cycle + countries + wrong_type, has_types=True)
    priors = np.linspace(0.2, 0.01, len(graph.facts))
    facts, probabilities, violations = rank_violations_first(
        GraphIndex(graph), infer_schema(graph), graph.facts, priors
    )
    assert len(violations) == 5
    assert set(graph.decode_facts(facts[:5]).itertuples(index=False)) == {*cycle, *countries, *wrong_type}
    assert violations[:2] == ["acyclic"] * 2
    assert probabilities[:2].sum() >= 1 > probabilities[0]
    assert probabilities[2:].max() <= 0.2


def test_ontology_states_laws(tmp_path):
    (tmp_path / "graph.ttl").write_text("""
        @prefix : <urn:x:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :knows a owl:SymmetricProperty ; rdfs:domain :Person ; rdfs:range owl:Thing .
        :above a owl:TransitiveProperty, owl:AsymmetricProperty ; owl:inverseOf :below .
        :mother a owl:FunctionalProperty . :unused a owl:SymmetricProperty .
        :Student rdfs:subClassOf :Person .
        :a a :Student ; :knows :b ; :above :b ; :mother :c . :c a :Rock ; :below :b .
    """)
    graph = read_graph(tmp_path / "graph.ttl").graph
    schema = infer_schema(graph)
    assert {(law.relation[6:], law.format_statement()) for law in schema if law.relation.startswith("urn:")} == {
        ("knows", "symmetric"),
        ("knows", "domain urn:x:Person"),
        ("above", "transitive"),
        ("above", "acyclic"),
        ("above", "inverse of urn:x:below"),
        ("mother", "at most 1 tail per head"),
    }
    facts = encode_facts(graph, [(f"urn:x:{name}", "urn:x:knows", "urn:x:a") for name in "abc"])
    assert (find_conflicts(GraphIndex(graph), schema, facts) >= 0).tolist() == [False, False, True]


def test_verdict_covers_mirror_and_copies():
    copies = [(head, "next to", tail) for head, _, tail in BORDERS]
    graph = make_labelled_graph([*BORDERS, *copies, ("a1", "borders", "a2")])

    def cover_verdicts(*rows):
        verdicts = pd.DataFrame(rows, columns=[*FACT_COLUMNS, "verdict"])
        table = add_covered_facts(graph, infer_schema(graph), verdicts)
        return {tuple(row[:3]): row[3] for row in table.to_numpy()}

    group = [(head, name, tail) for name in ("borders", "next to") for head, tail in (("a0", "b5"), ("b5", "a0"))]
    assert cover_verdicts((*group[0], "rejected")) == dict.fromkeys(group, "rejected")
    assert cover_verdicts((*group[0], "accepted"), (*group[1], "rejected"))[group[1]] == "rejected"
    assert ("b0", "borders", "a0") in cover_verdicts(("a0", "borders", "b0", "rejected"))
    assert ("a1", "borders", "a2") not in cover_verdicts(("a2", "borders", "a1", "rejected"))
