"""A run that a released version saved must load, and must reproduce the results in its `expected.json`."""

import json
import re
import shutil

import pandas as pd
import pytest
from corpora import get_env_or_skip
from graphs import PROJECT_ROOT
from stored_answers import restore_classifier_column

import factpath
from factpath.completion.explanation.reasons import NO_PATH_MESSAGE, OPENING_QUOTE, SEPARATOR
from factpath.search.index import PassageIndex
from factpath.store.verdicts import VerdictStore

FIXTURE_DIRECTORY = PROJECT_ROOT / "tests/stored/format-1-full"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    return shutil.copytree(FIXTURE_DIRECTORY / "run", tmp_path_factory.mktemp("stored") / "run")


@pytest.fixture(scope="module", params=["as stored", "saved again"])
def stored_model(request, run_directory):
    if request.param == "as stored":
        return factpath.load(run_directory)
    factpath.load(run_directory).save(run_directory.parent / "copy")
    return factpath.load(run_directory.parent / "copy")


def assert_rows_equal(table, expected_rows):
    """Later versions may add columns, so only the stored columns are compared."""
    rows = json.loads(table[list(expected_rows[0])].to_json(orient="records", double_precision=12))
    assert rows == [
        {name: pytest.approx(value, rel=1e-3) if isinstance(value, float) else value for name, value in row.items()}
        for row in expected_rows
    ]


def assert_path_in_graph(model, path):
    graph = model.graph
    named_facts = {(graph.names[head], graph.relations[step], graph.names[tail]) for head, step, tail in graph.facts}
    tokens = re.split(r" (<?)-\[(.*?)]->? ", path)
    assert len(tokens) > 1
    for start, backward, relation, end in zip(tokens[::3], tokens[1::3], tokens[2::3], tokens[3::3], strict=False):
        assert ((end, relation, start) if backward else (start, relation, end)) in named_facts


def assert_answers_equal(model, table, expected_rows):
    """The choice of paths is not stored: they must be paths of the graph. Citations and other columns are exact."""
    if "reasons" in expected_rows[0]:
        for reasons, expected_row in zip(table["reasons"], expected_rows, strict=True):
            paths, citations = split_reasons(reasons)
            expected_paths, expected_citations = split_reasons(expected_row["reasons"])
            assert (bool(paths), citations) == (bool(expected_paths), expected_citations)
            for path in paths:
                assert_path_in_graph(model, path)
        expected_rows = [{name: value for name, value in row.items() if name != "reasons"} for row in expected_rows]
    elif "kind" in expected_rows[0]:
        assert set(table["kind"]) == {row["kind"] for row in expected_rows}
        for path in table.loc[table["kind"] == "path", "text"]:
            assert_path_in_graph(model, path)
        assert set(model.score(table["facts"].sum())["status"]) == {"known"}
        assert_rows_equal(table[:1], expected_rows[:1])
        table = table[table["kind"] == "passage"]
        expected_rows = [row for row in expected_rows if row["kind"] == "passage"]
    assert_rows_equal(table, expected_rows)


def split_reasons(reasons):
    """Return the paths and the citations of a `reasons` cell."""
    parts = [part for part in reasons.split(SEPARATOR) if part not in ("", NO_PATH_MESSAGE)]
    citations = [part for part in parts if part.startswith(OPENING_QUOTE)]
    return [part for part in parts if part not in citations], citations


@pytest.mark.parametrize("call", EXPECTED["calls"], ids=lambda call: call["method"])
def test_model_gives_stored_answers(stored_model, call):
    if call["method"] == "ask":
        get_env_or_skip("FACTPATH_TEST_ENCODER")
    table = getattr(stored_model, call["method"])(**call["arguments"])
    if "examples" in call["arguments"]:  # version 0.1.0 returned `score` as `probability`
        table = table.assign(probability=table["score"])
    assert_answers_equal(stored_model, restore_classifier_column(table), call["rows"])


def test_score_agrees_with_predict_although_the_model_has_a_classifier(stored_model):
    answers = stored_model.predict(head="Athens", relation="in country", top=3)
    scores = stored_model.score(answers[["head", "relation", "tail"]])
    assert scores["probability"].tolist() == pytest.approx(answers["probability"].tolist(), rel=1e-3)
    assert scores["classifier_probability"].between(0, 1).all()


def test_model_gives_stored_answers_for_new_entity(stored_model):
    case = EXPECTED["added"]
    extended_model = stored_model.add_facts(case["facts"])
    assert_answers_equal(extended_model, extended_model.predict(**case["arguments"]), case["rows"])


def test_saved_copy_keeps_every_file(run_directory, tmp_path):
    factpath.load(run_directory).save(tmp_path / "copy")
    assert {path.name for path in (tmp_path / "copy").iterdir()} >= {
        path.name for path in (FIXTURE_DIRECTORY / "run/model").iterdir()
    }


def test_passage_index_gives_stored_hits_without_model(run_directory):
    call = next(call for call in EXPECTED["calls"] if call["method"] == "search")
    index = PassageIndex.from_directory(run_directory / "passages")
    hits = index.search_passages(call["arguments"]["words"], top_k=call["arguments"]["top"])
    assert_rows_equal(hits, call["rows"])


def test_verdicts_are_intact(run_directory):
    table = VerdictStore(run_directory / "verdicts.sqlite").read_table()
    assert_rows_equal(table, EXPECTED["verdicts"])


def test_logged_mlflow_model_gives_stored_answers(run_directory):
    from mlflow import pyfunc

    case = EXPECTED["mlflow"]
    [model_directory] = run_directory.glob("mlflow-artifacts/models/*/artifacts")
    rows = pd.DataFrame(case["input"], columns=["head", "relation", "tail"])
    table = pyfunc.load_model(model_directory).predict(rows, params=case["params"])
    assert_answers_equal(factpath.load(run_directory), restore_classifier_column(table), case["rows"])
