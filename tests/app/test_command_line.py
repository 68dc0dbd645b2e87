import csv
import json
import shutil
import subprocess

import pandas as pd
import pytest
from commands import invoke_command
from edge_cases import (
    ACCEPTED_FACT,
    CITIZEN_RELATION,
    FORMULA_LABEL,
    NAMED_FACT,
    REJECTED_FACT,
    SENTENCE,
    build_fact_set,
)
from graphs import make_planted_facts, write_facts

import factpath
from factpath.app import session
from factpath.store.verdicts import VerdictStore

INPUT_FACTS, HELD_OUT_FACTS = make_planted_facts()
HEAVY_LIBRARIES = {
    "torch",
    "numpy",
    "pandas",
    "pyarrow",
    "numba",
    "kedro",
    "mlflow",
    "lightgbm",
    "fastapi",
    "matplotlib",
    "jinja2",
}


def parse_imported_modules(result):
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_inspect_counts_distinct_facts(command, tmp_path):
    graph = write_facts(tmp_path / "graph.tsv", [("a", "knows", "b"), ("a", "knows", "b"), ("b", "knows", "a")])
    assert (
        json.loads(command("inspect", graph, "--json").stdout).items()
        >= {"facts": 2, "entities": 2, "relations": 1, "repeats": 1}.items()
    )
    assert "a -[knows]-> b  (symmetric)" in command("inspect", graph).stdout


def test_run_works_from_any_directory_with_special_characters_in_paths(command, tmp_path):
    write_facts(
        tmp_path / "my ${graph}, v2.tsv",
        [(head, "007" if relation == "citizen of" else relation, tail) for head, relation, tail in INPUT_FACTS],
    )
    result = command(
        "run", "my ${graph}, v2.tsv", "--out", "结果 #1?", "--pipeline", "graph", "--relation", "007", "--json"
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["facts"] == len(INPUT_FACTS)
    assert {path.name for path in tmp_path.iterdir()} == {"my ${graph}, v2.tsv", "结果 #1?"}
    assert (tmp_path / "结果 #1?" / "mlflow.db").exists()


def test_predict_needs_neither_kedro_nor_mlflow(command, planted_run, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = command("predict", planted_run, "--head", "person 3", "--relation", "citizen of", "--top", 2, "--json")
    best_fact, _ = json.loads(result.stdout)
    assert (best_fact["head"], best_fact["relation"], best_fact["tail"]) == HELD_OUT_FACTS[0]
    assert parse_imported_modules(result) & HEAVY_LIBRARIES <= {"torch", "numpy", "pandas", "pyarrow", "numba"}


def test_help_imports_no_heavy_library(command, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = command("--help")
    assert "add-facts" in result.stdout
    assert parse_imported_modules(result) & (HEAVY_LIBRARIES | {"typer"}) == {"typer"}
    assert invoke_command("--version").startswith("factpath 0.")


def test_effort_is_passed_only_when_given(monkeypatch):
    efforts = []
    monkeypatch.setattr(
        session, "run_pipeline", lambda pipeline, params, options: efforts.append(options.get("effort"))
    )
    invoke_command("run", "graph.tsv", "--out", "out")
    invoke_command("run", "graph.tsv", "--out", "out", "--effort", "quick")
    assert efforts == [None, "quick"]


def test_candidates_come_from_options_and_files(planted_run, tmp_path):
    candidate_file = write_facts(tmp_path / "countries.txt", [("n1",), ("n2",)])
    query = ["--head", "p3", "--relation", "citizen of", "--candidates", candidate_file, "--candidates", "n7"]
    assert {row["tail"] for row in invoke_command("predict", planted_run, *query, "--json")} == {"n1", "n2", "n7"}


def test_score_reads_the_runs_csv_back_with_its_identifiers_unchanged(edge_case_run, tmp_path):
    invoke_command("export", edge_case_run, "--out", tmp_path / "listed.parquet")
    invoke_command("score", edge_case_run, edge_case_run / "missing_facts.csv", "--out", tmp_path / "scored.csv")
    exported_facts = pd.read_parquet(tmp_path / "listed.parquet")
    scored = pd.DataFrame(invoke_command("score", edge_case_run, tmp_path / "scored.csv", "--json"))
    assert {FORMULA_LABEL, "'@marked", "007", "NA"} <= set(exported_facts["head"])
    assert scored.iloc[:, :3].to_numpy().tolist() == exported_facts.iloc[:, :3].to_numpy().tolist()
    assert scored["probability"].tolist() == pytest.approx(exported_facts["probability"].tolist(), abs=1e-4)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_spreadsheet_evaluates_no_label_as_a_formula(edge_case_run, tmp_path):
    (tmp_path / "unescaped.csv").write_text(f"head\n{FORMULA_LABEL}\n")
    files = [tmp_path / "unescaped.csv", edge_case_run / "missing_facts.csv"]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    csv_filter = "Text - txt - csv (StarCalc):44,34,76"
    options = [
        "--headless",
        f"--infilter={csv_filter}",
        "--convert-to",
        f"csv:{csv_filter}",
        "--outdir",
        tmp_path / "converted",
    ]
    subprocess.run(["soffice", profile, *options, *files], check=True, capture_output=True)
    unescaped_cells, escaped_cells = (
        {cell for row in csv.reader((tmp_path / "converted" / file.name).read_text().splitlines()) for cell in row}
        for file in files
    )
    assert "2" in unescaped_cells
    assert {f"'{FORMULA_LABEL}", CITIZEN_RELATION, "林则徐"} <= escaped_cells
    assert not {"2", "#NAME?"} & escaped_cells


def test_score_and_explain_print_text_and_json(edge_case_run, tmp_path):
    facts = write_facts(tmp_path / "facts.tsv", [("林则徐", *NAMED_FACT[1:]), ("nobody", *NAMED_FACT[1:])])
    known_row, unknown_row = invoke_command("score", edge_case_run, facts, "--json")
    assert (known_row["head"], known_row["status"], unknown_row["probability"]) == (NAMED_FACT[0], "new", None)
    assert f"unknown_head      nobody -[{CITIZEN_RELATION}]-> 新西兰" in invoke_command("score", edge_case_run, facts)
    assert {reason["kind"] for reason in invoke_command("explain", edge_case_run, *NAMED_FACT, "--json")} == {
        "path",
        "rule",
        "passage",
    }
    assert f"{SENTENCE} [<doc>]" in invoke_command("explain", edge_case_run, *NAMED_FACT)


def test_add_facts_writes_a_new_model_and_rejects_occupied_directories(planted_run, tmp_path):
    facts = write_facts(tmp_path / "more.tsv", [("new person", "works at", "f1"), INPUT_FACTS[0]])
    counts = invoke_command("add-facts", planted_run, facts, "--out", tmp_path / "more", "--json")
    assert (counts["facts"], counts["entities"]) == (1, 1)
    assert factpath.load(tmp_path / "more").predict("new person", "citizen of")["tail"][0] == "n1"
    for output_directory, message in {tmp_path: "did not make", planted_run: "a run's results"}.items():
        with pytest.raises(factpath.FactpathError, match=message):
            invoke_command("add-facts", planted_run, facts, "--out", output_directory)


def test_export_writes_verdicts(writable_run, tmp_path):
    for fact, verdict in {ACCEPTED_FACT: "accepted", REJECTED_FACT: "rejected"}.items():
        VerdictStore(writable_run / "verdicts.sqlite").record_verdict(fact, verdict)
    assert (
        invoke_command("export", writable_run, "--out", tmp_path / "true.nt", "--base", "urn:x:", "--json")["rows"] == 1
    )
    assert (tmp_path / "true.nt").read_text().startswith("<urn:x:%3D1%2B1> ")
    invoke_command("export", writable_run, "--what", "verdicts", "--out", tmp_path / "all.csv")
    assert build_fact_set(pd.DataFrame(invoke_command("score", writable_run, tmp_path / "all.csv", "--json"))) == {
        ACCEPTED_FACT,
        REJECTED_FACT,
    }
    with pytest.raises(factpath.FactpathError, match="must end in"):
        invoke_command("export", writable_run, "--out", tmp_path / "facts.doc")
    (writable_run / "missing_facts.csv").write_text("head;relation;tail\n")
    with pytest.raises(factpath.FactpathError, match="no longer as the run wrote it"):
        invoke_command("export", writable_run, "--out", tmp_path / "facts.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "short.tsv", "--out", "out"], "short.tsv, line 2: expected 3 fields"),
        (["inspect", "absent.csv"], "absent.csv does not exist"),
        (["predict", ".", "--head", "a", "--relation", "r"], "holds no model"),
    ],
)
def test_a_user_error_prints_one_line(command, tmp_path, arguments, message):
    write_facts(tmp_path / "short.tsv", [("a", "r", "b"), ("b", "r"), ("c", "r", "a")])
    result = command(*arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
