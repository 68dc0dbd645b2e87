import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import PROJECT_ROOT, make_planted_facts, write_facts

import factpath
from factpath import FactpathError
from factpath.completion.explanation.reasons import NO_PATH_MESSAGE, SEPARATOR

KNOWN_FACTS, MISSING_FACTS = make_planted_facts()
FACT_COLUMNS = ["head", "relation", "tail"]


def to_triples(table):
    return list(table[FACT_COLUMNS].itertuples(index=False, name=None))


def read_result_table(run_directory, name="missing_facts"):
    return pd.read_csv(run_directory / f"{name}.csv", keep_default_na=False)


def test_missing_facts_rank_first_with_high_probabilities(planted_run):
    facts = read_result_table(planted_run)
    assert facts["probability"].is_monotonic_decreasing
    assert facts["probability"].between(0, 1).all()
    citizenships = facts[facts["relation"] == "citizen of"][: len(MISSING_FACTS)]
    assert set(to_triples(citizenships)) == set(MISSING_FACTS)
    assert citizenships["probability"].mean() > 0.3  # from 0.34 to 0.64 by seed, with so few facts held out
    assert citizenships["reasons"].str.match(r".* -\[works at]-> f\d+ -\[based in]-> \S+ -\[lies in]-> n\d").all()


def test_missing_facts_exclude_known_facts_literals_mirrors_and_conflicts(planted_run):
    facts = to_triples(read_result_table(planted_run))
    answered_queries = {fact[:2] for fact in KNOWN_FACTS}
    assert not any(fact[:2] in answered_queries or fact[1] == "height" for fact in facts)
    assert to_triples(read_result_table(planted_run, "mirrors")) == [("p1", "married to", "p0")]
    assert read_result_table(planted_run, "mirrors")["probability"][0] > 0.5
    conflicts = to_triples(read_result_table(planted_run, "conflicts"))
    assert conflicts
    assert not set(conflicts) & {*facts, *KNOWN_FACTS}


def test_displayed_paths_exist_in_the_graph_and_connect_head_to_tail(model):
    names = dict(zip(model.graph.entities, model.graph.names, strict=True))
    known = {(names[head], relation, names[tail]) for head, relation, tail in KNOWN_FACTS}
    queries = [(f"p{index}", "citizen of", None) for index in range(20)] + [
        (None, "works at", f"f{index}") for index in range(20)
    ]
    checked_step_count = 0
    facts = model.predict_many(queries, reasons=True)
    for fact in facts[facts["reasons"] != NO_PATH_MESSAGE].itertuples():
        for path in fact.reasons.split(SEPARATOR):
            tokens = re.split(r" (<?)-\[(.*?)]->? ", path)
            assert (tokens[0], tokens[-1]) == (fact.head_name, fact.tail_name)
            for start, backward, relation, end in zip(
                tokens[::3], tokens[1::3], tokens[2::3], tokens[3::3], strict=False
            ):
                assert ((end, relation, start) if backward else (start, relation, end)) in known
                checked_step_count += 1
    assert checked_step_count > 100


def test_one_fact_has_one_probability_in_every_interface(model, planted_run):
    single_result = model.predict(head="p3", relation="citizen of")
    batch_result = model.predict_many([(f"p{index}", "citizen of", None) for index in range(200, -1, -1)], reasons=True)
    pd.testing.assert_frame_equal(
        batch_result[batch_result["query"] == 197].drop(columns="query").reset_index(drop=True),
        single_result,
        rtol=1e-3,
    )
    for table in (single_result, read_result_table(planted_run)):
        assert model.score(table[FACT_COLUMNS])["probability"].tolist() == pytest.approx(
            table["probability"].tolist(), rel=1e-3
        )


def test_predictions_do_not_depend_on_the_number_of_threads(model):
    queries = [(f"p{index}", relation, None) for index in range(240) for relation in ("works at", "citizen of")]
    original_thread_count = torch.get_num_threads()
    probabilities = []
    try:
        for thread_count in (1, 3):
            torch.set_num_threads(thread_count)
            probabilities.append(model.predict_many(queries, top=1)["probability"].tolist())
    finally:
        torch.set_num_threads(original_thread_count)
    assert probabilities[0] == pytest.approx(probabilities[1], rel=1e-3)


def test_predict_respects_known_candidates_and_a_large_top(model):
    citizens = {fact for fact in KNOWN_FACTS if fact[1:] == ("citizen of", "n3")}
    assert not citizens & set(to_triples(model.predict(tail="n3", relation="citizen of", top=50)))
    with_known = model.predict(tail="n3", relation="citizen of", top=len(citizens) + 1, known=True)
    assert set(to_triples(with_known[:-1])) == citizens
    assert to_triples(with_known)[-1] in MISSING_FACTS
    assert set(model.predict(head="p3", relation="citizen of", candidates=["n1", "福州", "f7"])["tail"]) == {
        "n1",
        "c0",
        "f7",
    }
    assert len(model.predict(head="p3", relation="citizen of", top=10**9)) == len(model.graph.entities)


def test_final_model_contains_the_held_out_facts(model):
    assert set(model.score(KNOWN_FACTS)["status"]) == {"known"}


def test_score_keeps_every_row_in_order(model):
    rows = [
        ("x", "lies in", "n0"),
        ("Person 3", *MISSING_FACTS[0][1:]),
        ("c0", "?", "n0"),
        KNOWN_FACTS[0],
        ("c0", "lies in", None),
        MISSING_FACTS[0],
    ]
    scored = model.score(pd.DataFrame(rows, columns=FACT_COLUMNS, index=list("fedcba")).assign(note=range(6)))
    assert scored["status"].tolist() == ["unknown_head", "new", "unknown_relation", "known", "unknown_tail", "new"]
    assert scored["probability"].isna().tolist() == [True, False, True, False, True, False]
    assert (scored["note"].tolist(), list(scored.index)) == (list(range(6)), list("fedcba"))
    assert (
        scored.loc["e", [*FACT_COLUMNS, "probability"]].tolist()
        == scored.loc["a", [*FACT_COLUMNS, "probability"]].tolist()
    )


def test_empty_inputs_give_empty_tables(model):
    assert model.score([]).empty
    assert model.predict_many([], reasons=True).empty
    assert model.predict(head="p3", relation="citizen of", candidates=[]).empty


def test_unknown_queries_get_no_rows_and_a_warning(model):
    queries = pd.DataFrame(
        [("nobody", "works at", None), (None, "lies in", "n1"), ("Alex", "works at", None)], columns=FACT_COLUMNS
    )
    with pytest.warns(UserWarning, match="2 of 3 queries"):
        assert model.predict_many(queries, top=4)["query"].tolist() == [1] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"head": "Persn 17"}, "Did you mean 'Person 17'"),
        ({"head": "alex"}, "'p0', 'p1'"),
        ({"head": "p1", "tail": "n1"}, "either a head or a tail"),
        ({"head": "p1", "top": 0}, "top must be"),
        ({"head": "p1", "candidates": ["n1", "Atlantis"]}, "Unknown entity 'Atlantis'"),
    ],
)
def test_invalid_query_raises_a_descriptive_error(model, arguments, message):
    with pytest.raises(FactpathError, match=message):
        model.predict(relation="citizen of", **arguments)


def test_moved_model_gives_identical_predictions(model, planted_run, tmp_path):
    model.save(tmp_path / "original")
    moved_model = factpath.load(shutil.move(tmp_path / "original", tmp_path / "别处"))
    queries = [(f"p{index}", "citizen of", None) for index in range(30)]
    pd.testing.assert_frame_equal(
        moved_model.predict_many(queries, reasons=True), model.predict_many(queries, reasons=True), check_exact=True
    )
    facts = read_result_table(planted_run)  # written by the model before it was ever stored
    assert np.allclose(moved_model.score(facts[FACT_COLUMNS])["probability"], facts["probability"], rtol=1e-3)


def test_examples_define_a_relation_that_the_graph_lacks(model):
    cities = {person: f"c{int(firm[1:]) % 30}" for person, relation, firm in KNOWN_FACTS if relation == "works at"}
    examples = [(person, cities[person]) for person in ("p10", "p21", "p32")]
    predictions = pd.concat(model.predict(head=f"p{index}", examples=examples, top=1) for index in range(40, 70))
    assert (predictions["tail"] == predictions["head"].map(cities)).mean() > 0.9
    assert predictions["reasons"].str.contains(r"-\[works at]-> f\d+ -\[based in]->").mean() > 0.9
    assert predictions["probability"].isna().all()
    assert predictions["score"].between(0, 1).all()
    assert list(predictions) == [*model.predict(head="p3", relation="works at"), "score"]

    head_predictions = model.predict(
        tail="c4", relation="works in", examples=pd.DataFrame(examples, columns=["head", "tail"]), top=3
    )
    assert (
        set(head_predictions["head"].map(cities)),
        set(head_predictions["tail"]),
        set(head_predictions["relation"]),
    ) == ({"c4"}, {"c4"}, {"works in"})
    assert cities["p10"] not in set(model.predict(head="p10", examples=examples)["tail"])
    with_known = model.predict(head="Person 10", examples=examples, known=True, candidates=[cities["p10"], "n1"])
    assert (with_known["tail"].tolist(), with_known["probability"][0]) == ([cities["p10"], "n1"], 1)
    assert len(model.predict(head="p40", examples=examples[:1], top=300, reasons=False)) == 300
    assert model.predict(head="p40", examples=examples, candidates=[]).empty
    third = model.predict(head="p40", examples=examples).iloc[2]
    assert model.predict(head="p40", examples=examples, candidates=[third["tail"]])["score"].tolist() == [
        third["score"]
    ]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "one or more pairs"),
        (("p1", "c1"), "one or more pairs"),
        ([("p1", "r", "c1")], "pairs"),
        ([("p1", "Atlantis")], "Atlantis"),
    ],
)
def test_invalid_examples_are_rejected(model, examples, message):
    with pytest.raises(FactpathError, match=message):
        model.predict(head="p3", examples=examples)


def test_format_1_model_reproduces_its_stored_predictions():
    model_directory = PROJECT_ROOT / "tests/stored/format-1"
    expected = pd.read_csv(model_directory / "expected.csv")
    stored_model = factpath.load(model_directory)
    assert stored_model.score(expected[FACT_COLUMNS])["probability"].tolist() == pytest.approx(
        expected["probability"].tolist(), rel=1e-2
    )
    assert to_triples(stored_model.predict(head="Person 3", relation="citizen of", top=1)) == MISSING_FACTS[:1]
    assert (
        stored_model.add_facts([("new", "works at", "f7")]).predict(head="new", relation="citizen of")["tail"][0]
        == "n7"
    )
    assert (
        stored_model.predict(head="p3", examples=[(head, tail) for head, _, tail in MISSING_FACTS[1:4]])["tail"][0]
        == MISSING_FACTS[0][2]
    )


def test_corrupt_or_newer_model_is_rejected(planted_run, tmp_path):
    model_directory = shutil.copytree(planted_run / "model", tmp_path / "model")
    (model_directory / "complex.safetensors").write_bytes(b"")
    with pytest.raises(FactpathError, match=r"damaged: complex\.safetensors"):
        factpath.load(tmp_path)
    (model_directory / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(FactpathError, match="format 99"):
        factpath.load(tmp_path)


def test_failed_save_leaves_the_previous_model_intact(model, tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError("No space left on device")

    model.save(tmp_path / "model")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "model")
    assert to_triples(factpath.load(tmp_path).predict(head="p3", relation="citizen of", top=1)) == MISSING_FACTS[:1]


def test_explanations_are_graph_paths_sorted_by_weight(model):
    for head, relation, tail in [*MISSING_FACTS[:5], KNOWN_FACTS[0], KNOWN_FACTS[-1], ("p7", "citizen of", "f3")]:
        rows = model.explain(head, relation, tail)
        assert all(set(facts) <= set(KNOWN_FACTS) - {(head, relation, tail)} for facts in rows["facts"])
        paths = rows[rows["kind"] == "path"]
        assert paths["weight"].is_monotonic_decreasing
        for facts in paths["facts"]:
            current_entity = head
            for start, _, end in facts:
                current_entity = {start: end, end: start}[current_entity]
            assert current_entity == tail
    rows = model.explain("Person 3", *MISSING_FACTS[0][1:])
    assert [fact[1] for fact in rows["facts"][0]] == ["works at", "based in", "lies in"]
    assert rows["text"].str.startswith("Where A -[works at]-> B -[based in]-> C -[lies in]-> Z").sum() == 1
    with pytest.raises(FactpathError, match="Did you mean 'citizen of'"):
        model.explain("p3", "citizen", "n1")


def test_add_facts_supports_new_entities_without_mutating_the_model(model, tmp_path):
    chain_facts = [
        ("new city", "lies in", "new land"),
        ("new firm", "based in", "new city"),
        ("Ann", "works at", "new firm"),
    ]
    added_facts = [*chain_facts, ("Bo", "works at", "f7"), ("Person 5", "likes", "Bo"), KNOWN_FACTS[0], chain_facts[0]]
    extended_model = model.add_facts(
        added_facts, nodes=write_facts(tmp_path / "nodes.tsv", [("id", "name"), ("Bo", "Bo Li")])
    )
    assert len(extended_model.graph.facts) == len(KNOWN_FACTS) + 5
    assert set(extended_model.score(added_facts)["status"]) == {"known"}
    assert set(model.score(chain_facts)["status"]) == {"unknown_head"}
    extended_model.save(tmp_path / "model")
    for tested_model in (extended_model, factpath.load(tmp_path)):
        for head, tail in (("Ann", "new land"), ("Bo Li", "n7")):
            first, second = tested_model.predict(head=head, relation="citizen of", top=2).itertuples()
            assert (first.tail, first.probability > 0.3, second.probability < 0.1) == (tail, True, True)
    assert extended_model.predict(tail="new land", relation="citizen of")["head"][0] == "Ann"
    assert to_triples(extended_model.known("Bo")) == [("Bo", "works at", "f7"), ("p5", "likes", "Bo")]


@pytest.mark.parametrize(
    ("fact", "message"), [(("Alex", "works at", "f1"), "'p0', 'p1'"), (("a", "r", None), "no tail")]
)
def test_ambiguous_or_incomplete_facts_are_not_added(model, fact, message):
    with pytest.raises(FactpathError, match=message):
        model.add_facts([fact])


def test_a_rejected_fact_is_never_predicted(model):
    rejected = model.graph.encode_facts(pd.DataFrame(MISSING_FACTS[:1], columns=FACT_COLUMNS))
    model_with_rejections = type(model)(
        replace(model.predictor, rejected_facts=rejected), model.fewshot_ranker, model.about, model.question_components
    )
    head, relation, tail = MISSING_FACTS[0]
    for query in ({"head": head}, {"tail": tail}, {"head": head, "candidates": [tail, "n0"]}):
        assert MISSING_FACTS[0] in to_triples(model.predict(relation=relation, **query))
        assert MISSING_FACTS[0] not in to_triples(model_with_rejections.predict(relation=relation, **query))
    assert model_with_rejections.score(MISSING_FACTS[:2])["probability"].gt(0).tolist() == [False, True]


def test_corrupted_facts_rank_first_among_suspects_with_cross_fitting(run_in_process, tmp_path):
    citizenships = [fact for fact in KNOWN_FACTS if fact[1] == "citizen of"][::40]
    original_tails_by_fact = {
        (head, relation, f"n{(int(tail[1:]) + 3) % 10}"): tail for head, relation, tail in citizenships
    }
    facts = [*(fact for fact in KNOWN_FACTS if fact not in citizenships), *original_tails_by_fact]
    run_directory = run_in_process(write_facts(tmp_path / "facts.tsv", facts), tmp_path / "out", "lessons.rounds=1")
    suspects = read_result_table(run_directory, "suspect_facts")
    assert suspects["suspicion"].is_monotonic_decreasing
    top_suspects = suspects[suspects["relation"] == "citizen of"][: len(original_tails_by_fact) + 2]
    assert (
        dict(zip(to_triples(top_suspects), top_suspects["instead"], strict=True)).items()
        >= original_tails_by_fact.items()
    )
    assert len(pd.read_parquet(run_directory / "suspicions.parquet")) == sum(fact[1] != "height" for fact in facts)
    assert (run_directory / ".factpath/checkpoints/round_1.safetensors").exists()


def test_names_are_completed(model):
    assert model.complete_name("person 17", 3)["id"][0] == "p17"
    assert model.complete_name("福")["id"].tolist() == ["c0"]
    assert model.complete_name("Persn 170")["id"][0] == "p170"
    assert model.relations_for("p3").iloc[0].tolist() == ["citizen of", "head", 0]
