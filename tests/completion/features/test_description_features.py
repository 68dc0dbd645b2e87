import numpy as np
import pandas as pd
import pytest
from graphs import make_graph, read_run_metrics, write_facts

import factpath
from factpath.completion.features.descriptions import DescriptionIndex, DescriptionProvider
from factpath.completion.features.provider import CandidateOptions, QueryBatch


def test_descriptions_predict_facts_that_the_structure_cannot(run_in_process, tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("bcdfgklmnprtv"), 7)) for _ in range(440)]
    class_ids = rng.integers(0, 40, 400)
    facts = [(f"e{entity}", "is a", f"e{class_id}") for entity, class_id in enumerate(class_ids, start=40)]
    facts += [(f"e{head}", "near", f"e{tail}") for head, tail in rng.integers(40, 440, (400, 2))]
    nodes = [(f"e{class_id}", words[class_id], "a kind of thing") for class_id in range(40)]
    nodes += [
        (f"e{entity}", words[entity], f"one of the {words[class_id]}s")
        for entity, class_id in enumerate(class_ids, start=40)
    ]
    nodes_path = write_facts(tmp_path / "nodes.tsv", [("id", "name", "description"), *nodes])
    graph_path = write_facts(tmp_path / "facts.tsv", facts)
    params = "lessons.rounds=1,described.hidden=32,described.dimensions=32,described.schedule.epochs=2"
    run_directory = run_in_process(graph_path, tmp_path / "out", params, nodes=[str(nodes_path)], relation="is a")

    metrics = read_run_metrics(run_directory)
    assert metrics["test.full.mrr"] > 0.8 > 0.3 > metrics["complex_part.test.full.mrr"]
    model = factpath.load(run_directory)
    conflicts = pd.read_csv(run_directory / "conflicts.csv")
    assert model.score(conflicts)["probability"].tolist() == pytest.approx(conflicts["probability"].tolist(), rel=1e-3)
    assert len(model.add_facts([("new", "near", "e50")]).predict(head="e50", relation="is a", candidates=["new"])) == 1


def test_word_similarities_and_name_mentions_equal_brute_force():
    graph = make_graph([(0, 0, 1), (2, 0, 1)], entity_count=4)
    graph.nodes["name"] = ["oak", "tree", "sea pine", "福州"]
    graph.nodes["description"] = ["trees like the sea pine", "a plant", "a tree of 福州", ""]
    index = DescriptionIndex.from_graph(graph, 3)
    heads, tails = np.divmod(np.arange(16), 4)
    provider = DescriptionProvider(graph, index)
    features = provider.compute_edge_features(heads, np.zeros_like(heads), tails)
    words = index.words.toarray()
    assert features["description_words"] == pytest.approx((words @ words.T).ravel(), abs=1e-6)
    is_named = features["description_tail_named"] > 0
    assert set(zip(heads[is_named], tails[is_named], strict=True)) == {(0, 1), (0, 2), (2, 1), (2, 3)}

    queries = QueryBatch(
        heads=np.array([0]),
        relations=np.array([0]),
        is_inductive=np.array([False]),
        is_reversed=np.array([False]),
        candidate_options=CandidateOptions(embedding=1, rules=1, described=1),
        candidate_multipliers=np.ones(1),
        precomputed_scores={},
    )
    assert provider.generate_candidates(queries).tolist() == [2]  # entity 1 is a known answer


def test_test_only_entity_changes_no_training_feature():
    full_graph = make_graph([(0, 0, 1), (2, 0, 1)], entity_count=4)
    full_graph.nodes["name"] = ["oak", "tree", "pine", "bark"]
    full_graph.nodes["description"] = ["a tree with bark", "a plant with bark", "a tree with bark", "a skin"]
    training_graph = make_graph([(0, 0, 1), (2, 0, 1)], entity_count=3)
    training_graph.nodes[:] = full_graph.nodes[:3]
    heads, tails = np.divmod(np.arange(9), 3)

    def compute_features(indexed_graph):
        provider = DescriptionProvider(training_graph, DescriptionIndex.from_graph(indexed_graph, 3))
        return pd.DataFrame(provider.compute_edge_features(heads, np.zeros_like(heads), tails))

    pd.testing.assert_frame_equal(compute_features(full_graph), compute_features(training_graph))
