from corpora import SAMPLE_DIRECTORY

from factpath.graph.attributes.listing import AttributeReader
from factpath.io.graphs.files import read_graph


def test_each_city_and_country_of_the_sample_has_a_numeric_population():
    graph = read_graph(SAMPLE_DIRECTORY / "facts.tsv", node_paths=[SAMPLE_DIRECTORY / "nodes.tsv"]).graph
    values = AttributeReader(graph, []).get_entity_values(None, "population").set_index("entity")["value"].dropna()
    assert set(values.index) == set(graph.entities[graph.nodes["type"].isin(["city", "country"])])
    assert all(isinstance(value, float) and value > 0 for value in values)
