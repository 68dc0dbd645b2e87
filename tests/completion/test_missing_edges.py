import numpy as np
from graphs import DEFAULT_PARAMETERS, make_graph, make_training_context

from factpath.completion.missing_edges import EDGE_DROP_RATE, MissingEdgeOptions, train_missing_edge_estimator


def test_estimated_rate_is_highest_where_a_fact_is_missing():
    facts = [(film, 0, 400 + film % 7) for film in range(200)] + [(film, 1, 410) for film in range(1, 200)]
    facts += [(film, 2, 411 + film % 5) for film in range(200)] + [(person, 3, 420) for person in range(200, 400)]
    graph = make_graph(facts)
    model, _ = train_missing_edge_estimator(
        graph, MissingEdgeOptions(**DEFAULT_PARAMETERS["shortfall"]), make_training_context()
    )
    incomplete_film_rate, complete_film_rate, person_rate = np.exp(
        model.estimate_log_rates(
            model.encode_entities(graph.adjacency)[[0, 1, 200]], np.full(3, 2), np.array([0, 1, 0])
        )
    )
    assert incomplete_film_rate > 0.8
    assert max(complete_film_rate, person_rate) < EDGE_DROP_RATE / 2
