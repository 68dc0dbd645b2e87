"""The verdict store, the effect of verdicts on the next run, and the history in its report."""

import json
import re
import shutil

import pandas as pd
import pyoxigraph
import pytest
from edge_cases import (
    ACCEPTED_FACT,
    ADDED_FACT,
    INPUT_FACTS,
    REJECTED_FACT,
    REJECTED_INPUT_FACT,
    VERDICT_BY_FACT,
    build_fact_set,
)
from graphs import make_graph, write_facts

import factpath
from factpath.graph.splits import TRAIN, SplitOptions
from factpath.io.graphs.files import read_graph, split_graph
from factpath.io.graphs.verdicts import merge_verdicts, move_accepted_to_training
from factpath.report import history
from factpath.report.rdf_exports import build_rdf_document, encode_ntriples
from factpath.report.spreadsheets import read_escaped_csv
from factpath.store.verdicts import VerdictStore


def make_fact_table(*facts, **columns):
    return pd.DataFrame(facts, columns=["head", "relation", "tail"], dtype="str").assign(**columns)


def test_the_store_keeps_the_latest_verdict_and_reading_creates_no_file(tmp_path):
    store = VerdictStore(tmp_path / "verdicts.sqlite")
    first_fact = ("007", "r", "福州")
    second_fact = ("a'; --", "r", "b")
    assert (store.get_verdicts([first_fact]), len(store.read_table()), list(tmp_path.iterdir())) == ([None], 0, [])
    for fact, verdict in [(first_fact, "accepted"), (second_fact, "accepted"), (first_fact, "rejected")]:
        store.record_verdict(fact, verdict, probability=0.5)
    assert VerdictStore(store.path).read_table().iloc[:, :4].to_numpy().tolist() == [
        [*first_fact, "rejected"],
        [*second_fact, "accepted"],
    ]
    store.delete_verdict(first_fact)
    assert store.get_verdicts([first_fact, second_fact]) == [None, "accepted"]
    store.path.write_text("no database" * 20)
    with pytest.raises(factpath.FactpathError, match="cannot be used"):
        store.read_table()


def test_verdicts_correct_a_graph_and_its_digest(tmp_path):
    write_facts(tmp_path / "train.tsv", [("a", "r", "b"), ("b", "s", "c")])
    write_facts(tmp_path / "test.tsv", [("a", "r", "a")])
    write_facts(tmp_path / "valid_negatives.tsv", [("b", "r", "a")])
    files = read_graph(tmp_path)
    verdicts = make_fact_table(
        ("b", "r", "a"), ("a", "r", "a"), ("b", "s", "c"), verdict=["accepted", "accepted", "rejected"]
    )
    merged_files = merge_verdicts(files, verdicts)
    facts = merged_files.graph.decode_facts(merged_files.graph.facts)
    assert build_fact_set(facts[merged_files.split_ids == 0]) == {("a", "r", "b"), ("b", "r", "a")}
    assert build_fact_set(facts[merged_files.split_ids == 2]) == {("a", "r", "a")}
    assert {
        name: build_fact_set(false_facts) for name, false_facts in merged_files.false_facts.items() if len(false_facts)
    } == {"rejected": {("b", "s", "c")}}
    assert files.digest != merged_files.digest == merge_verdicts(files, verdicts[::-1]).digest
    assert merge_verdicts(files, make_fact_table(("gone", "r", "a"), verdict="accepted")) is files
    with pytest.raises(factpath.FactpathError, match="Every training fact"):
        merge_verdicts(files, make_fact_table(("a", "r", "b"), ("b", "s", "c"), verdict="rejected"))


def test_an_accepted_fact_is_never_held_out_and_nor_is_its_mirror(tmp_path):
    files = read_graph(write_facts(tmp_path / "facts.tsv", INPUT_FACTS))
    original_splits = split_graph(files, [], SplitOptions(share=0.2, most=1000), 0)
    facts = original_splits.graph.decode_facts(original_splits.graph.facts)
    head, relation, tail = facts[(original_splits.split_ids != TRAIN) & (facts["relation"] == "married to")].iloc[0]
    updated_splits = move_accepted_to_training(
        original_splits, files, make_fact_table((head, relation, tail), verdict="accepted")
    )
    assert build_fact_set(facts[updated_splits.split_ids != original_splits.split_ids]) == {
        (head, relation, tail),
        (tail, relation, head),
    }
    assert set(updated_splits.split_ids[updated_splits.split_ids != original_splits.split_ids]) == {TRAIN}


def test_verdicts_persist_across_runs_and_apply_to_the_new_model(second_run):
    assert VerdictStore(second_run / "verdicts.sqlite").get_verdicts(list(VERDICT_BY_FACT)) == list(
        VERDICT_BY_FACT.values()
    )
    model = factpath.load(second_run)
    assert model.score([ACCEPTED_FACT, REJECTED_FACT, REJECTED_INPUT_FACT])["probability"].tolist() == [1, 0, 0]
    assert "gone" not in model.graph.entities
    assert not {ACCEPTED_FACT, REJECTED_FACT, REJECTED_INPUT_FACT} & build_fact_set(
        read_escaped_csv(second_run / "missing_facts.csv")
    )
    assert REJECTED_FACT not in build_fact_set(model.predict(*REJECTED_FACT[:2]))


def test_an_identical_rerun_reports_the_same_history(second_run, run_in_process, tmp_path):
    def read_history(run_directory):
        page = (run_directory / "report.html").read_text()
        data = json.loads(re.search('id="data">(.*?)</script>', page)[1])
        return re.search("(?s)<h2>Since the last run.*?</p>", page)[0], build_fact_set(pd.DataFrame(data["confirmed"]))

    rerun_directory = shutil.copytree(
        second_run, tmp_path / "out", ignore=shutil.ignore_patterns("mlflow*", "report.html")
    )
    assert read_history(run_in_process(second_run.parent / "facts.tsv", rerun_directory)) == read_history(second_run)
    assert read_history(second_run)[1] == {ACCEPTED_FACT, ADDED_FACT}


def test_history_tracks_input_changes_and_matches_mirrored_facts():
    graph = make_graph([(0, 0, 1), (2, 1, 3)])
    no_verdicts = make_fact_table(verdict="")
    relation_summaries = [{"relation": "r0", "notes": []}, {"relation": "r1", "notes": ["symmetric"]}]

    def simulate_run(run_history, digest, *facts):
        missing_facts = make_fact_table(*facts, probability=0.5)
        changes = history.compare_with_previous_run(
            run_history, missing_facts, graph, {"digest": digest, "by_relation": relation_summaries}, no_verdicts
        )
        return history.update_history(run_history, missing_facts, digest), changes

    first_predictions = [("e0", "r0", "e1"), ("e1", "r1", "e2"), ("e1", "r0", "e2"), ("gone", "r0", "e1")]
    run_history, changes = simulate_run(history.EMPTY_HISTORY, "a", *first_predictions)
    assert changes is None
    run_history, changes = simulate_run(run_history, "a", *first_predictions)
    assert (changes.is_same_input, set(changes.statuses)) == (True, {"kept"})
    for _ in range(3):
        run_history, changes = simulate_run(run_history, "b", ("e2", "r1", "e1"), ("e2", "r0", "e1"))
        assert changes.statuses == ["kept", "new"]
        assert changes.previous_facts["outcome"].tolist() == ["confirmed", "kept", "dropped", "dropped"]
    run_history, changes = simulate_run(run_history, "a")
    assert (len(changes.previous_facts), changes.is_same_input) == (2, False)
    assert simulate_run(run_history, "c", *first_predictions)[1].previous_facts.empty


def test_any_label_is_exported_as_valid_n_triples():
    facts = make_fact_table(
        ("https://example.org/福州", "<http://example.org/in>", 'city:a b/<"%'), ("http://a b", "=1+1", "福州")
    )
    content = encode_ntriples(build_rdf_document(facts, None, base_iri="https://example.org/my/"))
    first, second = pyoxigraph.parse(content, pyoxigraph.RdfFormat.N_TRIPLES)
    assert [node.value for node in first.triple] == [
        "https://example.org/福州",
        "http://example.org/in",
        "https://example.org/my/city:a%20b%2F%3C%22%25",
    ]
    assert all(node.value.startswith("https://example.org/my/") for node in second.triple)
    with pytest.raises(factpath.FactpathError, match="start of an IRI"):
        build_rdf_document(facts, None, base_iri="my base")
