import numpy as np
from graphs import small_graphs
from hypothesis import given

from factpath.walkers.environment import Environment


@given(small_graphs)
def test_action_space_contains_distinct_graph_edges_up_to_the_width_limit(graph):
    entities = np.arange(len(graph.nodes))
    adjacency = graph.adjacency
    for width in (2, 50):
        actions = Environment(graph, width).get_action_space(entities)
        heads = np.nonzero(actions.is_valid)[0]
        edges = np.column_stack([heads, actions.relations[actions.is_valid], actions.entities[actions.is_valid]])
        assert adjacency.contains_edges(edges).all()
        assert len(np.unique(edges, axis=0)) == np.minimum(adjacency.get_degrees(entities), width).sum()
