import numpy as np
import pytest
from corpora import get_env_or_skip
from graphs import DEFAULT_PARAMETERS, make_random_graph, make_training_context

from factpath import FactpathError
from factpath.text.alignment import matching
from factpath.text.alignment.matching import AlignmentOptions, align_entities
from factpath.text.alignment.similarity import EntitySource

NO_SEEDS = np.zeros((0, 2), int)
NO_FACTS = np.zeros((0, 3), int)


def align_sources(left, right, seed_pairs=NO_SEEDS, **overrides):
    options = AlignmentOptions(**DEFAULT_PARAMETERS["bilingual"] | overrides)
    return align_entities(left, right, seed_pairs, options, hardware=make_training_context().hardware, seed=0)


def test_structure_aligns_a_permuted_noisy_graph_and_leaves_other_entities_unmatched():
    rng = np.random.default_rng(0)
    facts = make_random_graph(0, 400, 6, 2400).facts
    heads, relations, tails = facts.T
    permutation = rng.permutation(400)
    noisy_facts = np.column_stack([permutation[heads], (relations + 2) % 6, permutation[tails]])
    noisy_facts = noisy_facts[(rng.random(len(facts)) < 0.8) & (heads < 360) & (tails < 360)]  # 40 have no match
    seed_pairs = np.column_stack([np.arange(80), permutation[:80]])
    matches = align_sources(
        EntitySource([[]] * 400, [""] * 400, facts, "zh"),
        EntitySource([[]] * 400, [""] * 400, noisy_facts, "en"),
        seed_pairs,
    )
    pairs = matches.pairs[matches.is_accepted]
    assert np.mean(permutation[pairs[:, 0]] == pairs[:, 1]) > 0.97
    assert len(pairs) > 250
    assert len(set(pairs[:, 1])) == len(pairs)


def test_similar_spelling_alone_is_not_a_match():
    left, right = (
        EntitySource([[name] for name in names], ["", ""], NO_FACTS, "zh")
        for names in (["北京大学", "臺灣"], ["北京师范大学", "台湾"])
    )
    matches = align_sources(left, right)
    assert matches.pairs[matches.is_accepted].tolist() == [[1, 1]]


def test_an_unqualified_name_does_not_match_a_qualified_name():
    assert not align_sources(
        EntitySource([["Android"]], [""], NO_FACTS, "zh"),
        EntitySource([["Android (robot)"]], ["A robot."], NO_FACTS, "en"),
    ).is_accepted.any()


def test_an_encoder_matches_texts_across_languages():
    chinese = ["猫是一种小型食肉动物，常被当作宠物。", "火山是喷出岩浆的山。", "小提琴是一种有四根弦的乐器。"]
    english = [
        "A volcano is a mountain that erupts lava.",
        "Tax law is dull.",
        "The cat is a small carnivore, often a pet.",
    ]
    sides = (
        EntitySource([[]] * 3, texts, NO_FACTS, language) for texts, language in ((chinese, "zh"), (english, "en"))
    )
    matches = align_sources(*sides, encoder=get_env_or_skip("FACTPATH_TEST_ENCODER"))
    assert matches.pairs[matches.is_accepted].tolist() == [[0, 2], [1, 0]]


def test_exceeding_the_entity_limit_raises(monkeypatch):
    monkeypatch.setattr(matching, "MAX_ENTITIES", 1)
    with pytest.raises(FactpathError, match="limit"):
        align_sources(*[EntitySource([[], []], ["", ""], NO_FACTS, "en")] * 2)
