"""`factpath update` on the planted run."""

import shutil
from typing import NamedTuple

import pandas as pd
import pytest
from commands import invoke_command
from graphs import PROJECT_ROOT, make_planted_facts, write_facts

import factpath
from factpath import FactpathError
from factpath.datasets.update import FactChanges, PreviousRunDataset, check_update_directories
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.schema_file import NO_SCHEMA_FILE
from factpath.pipelines.update.nodes import update_model
from factpath.report.spreadsheets import read_escaped_csv
from factpath.store.verdicts import VerdictStore

FACTS, HELD_OUT_FACTS = make_planted_facts()
ACCEPTED_FACT, REJECTED_FACT, CONFIRMED_FACT = HELD_OUT_FACTS[:3]
ADDED_FACTS = [CONFIRMED_FACT, ("new person", "works at", "f1")]
# One fact that the rules would restore, and all the facts of one entity.
REMOVED_FACTS = [fact for fact in FACTS if fact[:2] == ("p5", "citizen of") or "p43" in fact]


class Update(NamedTuple):
    run_directory: object
    output_directory: object
    summary: dict
    original_files: dict


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def to_fact_set(table):
    return set(table[FACT_COLUMNS].itertuples(index=False, name=None))


def make_changes(*, added=(), removed=()):
    return FactChanges(*(pd.DataFrame(facts, columns=FACT_COLUMNS) for facts in (added, removed)), [], "utf-8")


@pytest.fixture(scope="module")
def update(planted_run, tmp_path_factory):
    directory = tmp_path_factory.mktemp("update")
    run_directory = shutil.copytree(planted_run, directory / "run", ignore=shutil.ignore_patterns("mlflow*"))
    for fact, verdict in {ACCEPTED_FACT: "accepted", REJECTED_FACT: "rejected"}.items():
        VerdictStore(run_directory / "verdicts.sqlite").record_verdict(fact, verdict)
    original_files = read_files(run_directory)
    options = ["--add", write_facts(directory / "add.tsv", [FACT_COLUMNS, *ADDED_FACTS, REJECTED_FACT])]
    options += ["--remove", write_facts(directory / "remove.tsv", [FACT_COLUMNS, *REMOVED_FACTS])]
    summary = invoke_command("update", run_directory, *options, "--out", directory / "new", "--json")
    return Update(run_directory, directory / "new", summary, original_files)


def test_graph_has_the_changes_and_the_verdicts(update):
    model = factpath.load(update.output_directory)
    expected = {*FACTS, *ADDED_FACTS, ACCEPTED_FACT} - set(REMOVED_FACTS)
    assert to_fact_set(model.graph.decode_facts(model.graph.facts)) == expected
    rejected_probability, removed_probability = model.score([REJECTED_FACT, REMOVED_FACTS[0]])["probability"]
    assert rejected_probability == 0
    assert removed_probability > 0
    assert (update.summary["added_facts"], update.summary["removed_facts"]) == (3, len(REMOVED_FACTS))
    assert not update.summary["is_full_run_due"]


def test_lists_and_report_are_refreshed(update):
    original_facts = factpath.load(update.run_directory).missing_facts
    model = factpath.load(update.output_directory)
    listed_facts = to_fact_set(model.missing_facts)
    assert {ACCEPTED_FACT, REJECTED_FACT, CONFIRMED_FACT} <= to_fact_set(original_facts)
    assert not {ACCEPTED_FACT, REJECTED_FACT, CONFIRMED_FACT, *REMOVED_FACTS} & listed_facts
    assert ("new person", "citizen of", "n1") in listed_facts
    assert any("p43" in fact for fact in to_fact_set(original_facts))
    assert not any("p43" in fact for fact in listed_facts)
    top_facts = model.missing_facts[:20]
    assert model.score(top_facts)["probability"].tolist() == pytest.approx(top_facts["probability"].tolist(), abs=1e-4)
    suspects = to_fact_set(read_escaped_csv(update.output_directory / "suspect_facts.csv"))
    assert suspects
    assert not suspects & set(REMOVED_FACTS)
    report = (update.output_directory / "report.html").read_text()
    assert "Updated without training: 3 facts added" in report
    assert "2 of the last run" in report


def test_original_is_unchanged_and_its_verdicts_and_metrics_are_copied(update):
    assert read_files(update.run_directory) == update.original_files
    directories = (update.run_directory, update.output_directory)
    original_verdicts, verdicts = (VerdictStore(path / "verdicts.sqlite").read_table() for path in directories)
    assert verdicts.equals(original_verdicts)
    assert len({(path / "metrics.json").read_bytes() for path in directories}) == 1


def test_changes_accumulate_until_a_full_run_is_due(update):
    run = PreviousRunDataset(str(update.output_directory)).load()
    marriages = [fact for fact in FACTS if fact[1] == "married to"]
    changes = make_changes(added=[("p7", "likes", "p9")], removed=marriages)
    about = update_model(run, changes, NO_SCHEMA_FILE)[0].about
    assert about["update"]["removed_since_training"] == len({*marriages, *REMOVED_FACTS})
    assert (about["update"]["added_facts"], about["update"]["added_since_training"]) == (1, 4)
    [note] = [note for note in about["notes"] if note.startswith("Updated")]
    assert "A full run is due: the changes are" in note
    assert "'likes'" in note


def test_a_stored_model_without_results_is_updated():
    run = PreviousRunDataset(str(PROJECT_ROOT / "tests/stored/format-1/model")).load()
    model, _ = update_model(run, make_changes(removed=run.trained_facts[FACT_COLUMNS][:2]), NO_SCHEMA_FILE)
    assert model.about["update"]["removed_since_training"] == 2
    with pytest.raises(FactpathError, match="every fact"):
        update_model(run, make_changes(removed=run.trained_facts[FACT_COLUMNS]), NO_SCHEMA_FILE)


def test_output_directory_must_be_new_and_outside_the_run(update, tmp_path):
    (tmp_path / "link").symlink_to(update.run_directory)
    for output_directory in (update.run_directory / "model", tmp_path / "link", update.output_directory):
        with pytest.raises(FactpathError, match="Choose a"):
            check_update_directories(update.run_directory, output_directory)
    with pytest.raises(FactpathError, match="as it is"):
        invoke_command("update", update.run_directory, "--out", update.run_directory)
    assert read_files(update.run_directory) == update.original_files
