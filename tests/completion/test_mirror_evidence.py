import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from graphs import PROJECT_ROOT, build_edge_set, make_graph, small_graphs
from hypothesis import given, strategies
from scipy.special import expit

import factpath
from factpath.completion.calibration import INITIAL_WEIGHTS, Calibration
from factpath.completion.redundancy import MIN_CANDIDATE_CONFIDENCE, PairEvidence, RedundantRelations
from factpath.graph.relation_properties import find_redundant_relations

CALIBRATION = Calibration(weights=list(INITIAL_WEIGHTS.values()), lacking=0.1, facts=0)


@pytest.fixture(scope="module")
def extended_model(tmp_path_factory):
    """The stored geography model with a false one-way border, a true one, and one of a new entity."""
    source = PROJECT_ROOT / "tests/stored/format-1-full/run/model"
    model = factpath.load(shutil.copytree(source, tmp_path_factory.mktemp("mirrors") / "model"))
    pairs = [("Peru", "Poland"), ("Germany", "France"), ("Atlantis", "Peru")]
    return model.add_facts([(head, "borders", tail) for head, tail in pairs])


def test_mirror_of_a_false_border_is_improbable_and_of_a_true_border_probable(extended_model):
    pairs = [("Poland", "Peru"), ("France", "Germany"), ("Peru", "Atlantis")]
    scores = extended_model.score([(head, "borders", tail) for head, tail in pairs])
    false_mirror, true_mirror, new_entity_mirror = scores["probability"]
    assert set(scores["status"]) == {"new"}
    assert false_mirror < 0.2
    assert min(true_mirror, new_entity_mirror) > 0.7


def test_evidence_applies_from_either_end_and_survives_saving(extended_model, tmp_path):
    extended_model.save(tmp_path / "model")
    model = factpath.load(tmp_path / "model")
    expected = extended_model.score([("Poland", "borders", "Peru")])["probability"][0]
    assert model.predict(head="Poland", relation="borders", candidates=["Peru"])["probability"][0] == expected
    assert model.predict(tail="Peru", relation="borders", candidates=["Poland"])["probability"][0] < 0.2


def test_run_stores_evidence_for_its_one_way_fact(model):
    facts = model.graph.decode_facts(model.predictor.redundant_relations.evidence.facts)
    assert facts.to_numpy().tolist() == [["p0", "married to", "p1"]]


def test_lists_contain_one_order_of_a_missing_symmetric_pair(planted_run):
    facts = pd.concat(pd.read_csv(planted_run / f"{name}.csv") for name in ("missing_facts", "conflicts", "mirrors"))
    pairs = np.sort(facts.loc[facts["relation"] == "married to", ["head", "tail"]].to_numpy(str))
    assert len(pairs) == len(np.unique(pairs, axis=0)) > 0


@given(small_graphs)
def test_unpaired_facts_match_brute_force(graph):
    table = find_redundant_relations(graph)
    edges = build_edge_set(graph)
    expected = {
        (head, relation // 2, tail) if relation % 2 == 0 else (tail, relation // 2, head)
        for row in table.itertuples()
        if row.share * row.shared / (row.shared + 1) >= MIN_CANDIDATE_CONFIDENCE
        for head, relation, tail in edges
        if relation == row.twin and (head, row.relation, tail) not in edges
    }
    assert sorted(map(tuple, RedundantRelations(table).find_unpaired_facts(graph).tolist())) == sorted(expected)


@given(strategies.floats(-30, 30), strategies.floats(-30, 30))
def test_evidence_scales_the_probability_of_implied_edges_only(log_ratio, reranker_log_odds):
    mirrored_facts = [(index, 0, index ^ 1) for index in range(200)]
    graph = make_graph([*mirrored_facts, (0, 0, 2)])
    edges = np.array([[2, 0, 0], [0, 1, 2], [4, 0, 0]])  # the missing mirror from both ends, and an unrelated edge
    without_evidence = RedundantRelations(find_redundant_relations(graph))
    with_evidence = replace(without_evidence, evidence=PairEvidence(np.array([[0, 0, 2]]), np.array([log_ratio])))
    priors, posteriors = (
        expit(relations.adjust_log_odds(graph.adjacency, edges, np.full(3, reranker_log_odds), calibration=CALIBRATION))
        for relations in (without_evidence, with_evidence)
    )
    factor = min(1 / (0.5 * np.exp(-log_ratio) + 0.5), 1)
    assert priors[0] > 0.9
    assert posteriors == pytest.approx(priors * [factor, factor, 1], rel=1e-6)
