from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from corpora import make_named_graph
from graphs import DEFAULT_PARAMETERS, make_training_context

from factpath.graph.splits import TEST, TRAIN
from factpath.text.extraction import training
from factpath.text.extraction.bags import BagDataset
from factpath.text.extraction.jointnre import JointNRE, JointOptions

OVERRIDES = {"dimensions": 16, "filters": 24, "facts": 256, "graph_steps": 2, "learning_rate": 0.01, "dropout": 0.1}
PAIR_COUNT = 240
GRAPH_RELATIONS = ("plays for", "studies at")
OPTIONS = JointOptions(
    **DEFAULT_PARAMETERS["joint"] | OVERRIDES | {"schedule": {"epochs": 20, "patience": 20, "min_gain": 0}}
)


def make_pair_row(head, relation, tail, words, *, is_test=False):
    text = f"{head} {words} {tail}"
    spans = {"head_start": 0, "head_end": len(head), "tail_start": len(text) - len(tail), "tail_end": len(text)}
    return {"head": head, "relation": relation, "tail": tail, "document": "d", "text": text, "test": is_test, **spans}


@pytest.fixture(scope="module")
def graph():
    """Only the graph distinguishes `plays for` from `studies at`."""
    facts = []
    for index in range(PAIR_COUNT):
        entity_type = f"{GRAPH_RELATIONS[index % 2]} type"
        facts += [(f"p{index}", "is", entity_type), (f"x{index}", "hosts", entity_type)]
    return make_named_graph(facts)


@pytest.fixture(scope="module")
def labeled_pairs():
    """The text distinguishes only `likes` from the other relations."""
    rows = []
    for index in range(PAIR_COUNT):
        relation, words = (GRAPH_RELATIONS[index % 2], "is with") if index % 3 else ("likes", "is fond of")
        rows.append(make_pair_row(f"p{index}", relation, f"x{index}", words, is_test=index >= 180))
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def bags(graph, labeled_pairs):
    return BagDataset.from_labeled_pairs(labeled_pairs, graph, 20, 0)


def test_the_graph_separates_relations_that_the_text_cannot(graph, bags):
    trainers = {
        name: training.train_relation_extractor(name, bags, OPTIONS, make_training_context()).trainer
        for name in training.MODEL_NAMES
    }
    joint_precision, baseline_precision = (
        training.evaluate_relation_extractor(trainer)["test.bags.average_precision"] for trainer in trainers.values()
    )
    assert joint_precision > 0.95
    assert 0.6 < baseline_precision < 0.9
    curve = training.compute_precision_recall(trainers["jointnre"])
    assert curve["recall"].iloc[-1] == 1
    assert curve["precision"].mean() == pytest.approx(joint_precision, abs=0.01)
    facts = training.extract_missing_facts(trainers["jointnre"], graph, 500).set_index("head")
    assert facts.loc["p201", ["relation", "tail", "sentence"]].tolist() == ["likes", "x201", "p201 is fond of x201"]
    vectors = training.build_embedding_table(trainers["jointnre"]).set_index(["kind", "id"])["vector"]
    assert len(vectors["relation", "hosts"]) == len(vectors["word", "fond"]) == 16


def test_facts_and_sentences_of_test_pairs_are_excluded_from_training(labeled_pairs):
    graph = make_named_graph([("a", "knows", "b"), ("b", "knows", "a"), ("a", "knows", "c")])
    rows = [
        make_pair_row("a", "likes", "b", "w", is_test=True),
        make_pair_row("b", "likes", "a", "v"),
        make_pair_row("c", "likes", "d", "w") | {"text": "a w b"},
    ]
    bags = BagDataset.from_labeled_pairs(
        pd.concat([labeled_pairs, pd.DataFrame(rows)], ignore_index=True), graph, 20, 0
    )
    holdout_pairs = {frozenset(pair) for pair in bags.entity_token_ids[bags.pairs["split_id"] != TRAIN].tolist()}
    assert not holdout_pairs & {frozenset(pair) for pair in bags.facts[:, ::2].tolist()}
    assert (bags.facts[:, 1] == bags.relations.get_loc("knows")).sum() == 1
    assert bags.pairs.query("head in ['a', 'b', 'c']").to_numpy().tolist() == [["a", "b", TEST]]


def test_text_and_graph_attention_depend_on_each_other(bags):
    torch.manual_seed(0)
    model = JointNRE(bags, OPTIONS)
    token_ids = torch.randint(2, 9, (3, 6))
    mention_positions = torch.tensor([[0, 5]] * 3)
    bag_ids = torch.zeros(3, dtype=torch.long)
    forward, backward = (
        model.classify_bags(token_ids, mention_positions, bag_ids, torch.tensor([pair])).attention
        for pair in ([20, 21], [21, 20])
    )
    assert forward.sum().item() == pytest.approx(1)
    assert forward.argmax() == backward.argmin()  # tail - head changed its sign
    relations = torch.tensor([1, 1, 5, 5])
    translations = torch.randn(4, 16)
    original_weights = model.compute_pair_weights(relations, translations)
    model.classifier.weight.data[1] *= -9
    updated_weights = model.compute_pair_weights(relations, translations)
    assert not torch.allclose(original_weights[:2], updated_weights[:2])
    assert updated_weights[2:].tolist() == [0.5, 0.5]  # no sentence expresses it


def test_training_is_deterministic_for_a_seed(bags):
    options = OPTIONS.model_copy(update={"schedule": OPTIONS.schedule.model_copy(update={"epochs": 2})})

    def train_and_predict(seed):
        context = replace(make_training_context(), seed=seed)
        trainer, _ = training.train_relation_extractor("jointnre", bags, options, context)
        return trainer.predict_bags(np.arange(9)).probabilities

    probabilities = train_and_predict(0)
    assert np.array_equal(probabilities, train_and_predict(0))
    assert not np.allclose(probabilities, train_and_predict(1))
