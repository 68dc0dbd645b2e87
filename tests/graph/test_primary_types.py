"""Selecting one type for each entity."""

import pytest
from graphs import make_graph

from factpath.graph.entity_types import MIN_TYPE_SIZE, select_primary_types


def test_primary_type_is_the_rarest_type_of_at_least_the_minimum_size():
    graph = make_graph([[0, 0, 999]])
    graph.nodes["type"] = (
        ["person|actor|odd"] + ["person;actor"] * MIN_TYPE_SIZE + ["person"] * (998 - MIN_TYPE_SIZE) + [""]
    )
    type_ids = select_primary_types(graph)
    assert type_ids[0] == type_ids[1] != type_ids[-2]
    assert type_ids[-1] == -1

    is_typed_at_30 = select_primary_types(graph, coverage=0.3) >= 0
    is_typed_at_70 = select_primary_types(graph, coverage=0.7) >= 0
    assert (is_typed_at_30.mean(), is_typed_at_70.mean()) == pytest.approx((0.3, 0.7), abs=0.05)
    assert is_typed_at_70[is_typed_at_30].all()
