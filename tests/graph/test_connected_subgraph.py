from graphs import (
    make_random_graph,
)

from factpath.graph import episodes


def test_large_graph_is_reduced_to_an_induced_subgraph(monkeypatch):
    monkeypatch.setattr(episodes, "MAX_SUBGRAPH_ENTITIES", 100)
    graph = make_random_graph(0, 500, 3, 2000)
    subgraph = episodes.extract_connected_subgraph(graph)
    expected = graph.decode_facts(graph.facts)
    expected = expected[expected["head"].isin(subgraph.entities) & expected["tail"].isin(subgraph.entities)]
    assert len(subgraph.nodes) == 100 < len(subgraph.facts)
    assert set(map(tuple, subgraph.decode_facts(subgraph.facts).to_numpy())) == set(map(tuple, expected.to_numpy()))
