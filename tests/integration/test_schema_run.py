"""One run on a hierarchy with a cycle, a rejected border and a schema.yml that the user edited in the run directory."""

import pandas as pd
import pytest
from graphs import write_facts

import factpath
from factpath.store.verdicts import VerdictStore

USER_SCHEMA = "# a comment\nnear:\n  symmetric: true\n"
CYCLE = {("n119", "subclass_of", "n39"), ("n39", "subclass_of", "n119")}
BORDERS = [(f"n{index}", "borders", f"n{index + step}") for index in range(30) for step in (1, 2)]
FACTS = [
    *((f"n{index}", "subclass_of", f"n{index // 3}") for index in range(1, 120)),
    *((f"n{index}", "near", f"n{index + 50}") for index in range(40)),
    *CYCLE,
    *BORDERS,
    *(fact[::-1] for fact in BORDERS[1:]),
]


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory, run_in_process):
    directory = tmp_path_factory.mktemp("schema")
    output_directory = directory / "out"
    (output_directory / ".factpath").mkdir(parents=True)
    (output_directory / "schema.yml").write_text(USER_SCHEMA)
    VerdictStore(output_directory / "verdicts.sqlite").record_verdict(("n5", "borders", "n8"), "rejected")
    graph = write_facts(directory / "facts.tsv", FACTS)
    return run_in_process(graph, output_directory, effort="quick", schema=str(output_directory / "schema.yml"))


@pytest.fixture(scope="module")
def schema_model(run_directory):
    return factpath.load(run_directory)


def read_facts(path):
    return list(pd.read_csv(path)[["head", "relation", "tail"]].itertuples(index=False, name=None))


def test_edits_survive_beside_the_inferred_laws(run_directory):
    text = (run_directory / "schema.yml").read_text()
    assert text.startswith(USER_SCHEMA)
    assert "subclass_of:\n  transitive: {holds: true" in text


def test_entailed_fact_scores_one_with_its_chain(schema_model):
    fact = ("n40", "subclass_of", "n1")
    chain = "n40 -[subclass_of]-> n13 -[subclass_of]-> n4 -[subclass_of]-> n1"
    assert schema_model.score([fact])["probability"].tolist() == [1]
    assert schema_model.explain(*fact).loc[0, ["text", "weight"]].tolist() == [chain, 1]
    for answers in (
        schema_model.predict("n40", "subclass_of", candidates=["n1"]),
        schema_model.predict(tail="n1", relation="subclass_of", candidates=["n40"]),
    ):
        assert answers["probability"].tolist() == [1]
        assert answers["reasons"][0].startswith(chain)


def test_closure_counts_as_known_but_a_mirror_is_an_answer(schema_model):
    ancestors = ["n13", "n0", "n1", "n4"]
    assert not schema_model.predict("n40", "subclass_of", top=200)["tail"].isin(ancestors).any()
    answers = schema_model.predict("n40", "subclass_of", known=True)
    certain_tails = answers.loc[answers["probability"] == 1, "tail"].tolist()
    assert certain_tails[0] == "n13"
    assert sorted(certain_tails) == sorted(ancestors)
    assert schema_model.predict("n50", "near").loc[0, ["tail", "probability"]].tolist() == ["n0", 1]


def test_cycle_and_mirror_of_a_rejected_fact_score_zero(schema_model):
    facts = [("n1", "subclass_of", "n40"), ("n1", "subclass_of", "n1"), ("n8", "borders", "n5")]
    assert schema_model.score(facts)["probability"].tolist() == [0, 0, 0]
    assert "no cycles, and the graph has n40 -" in schema_model.explain(*facts[0], against=True)["text"][0]
    assert 0 < schema_model.score([BORDERS[0][::-1]])["probability"][0] < 1


def test_lists_keep_certain_facts_apart(run_directory, schema_model):
    entailed_facts = read_facts(run_directory / "entailed.csv")
    assert {("n40", "subclass_of", "n1"), ("n50", "near", "n0")} <= set(entailed_facts)
    assert (schema_model.score(entailed_facts)["probability"] == 1).all()
    missing_facts = read_facts(run_directory / "missing_facts.csv")
    assert missing_facts
    assert schema_model.score(missing_facts)["probability"].between(0, 1, inclusive="neither").all()
    assert set(read_facts(run_directory / "suspect_facts.csv")[:2]) == CYCLE
    assert '<section id="entailed">' in (run_directory / "report.html").read_text()


def test_added_facts_follow_the_laws(schema_model):
    rows = [("new", "subclass_of", "n40", False), ("n50", "near", "n0", True)]
    model = schema_model.add_facts(pd.DataFrame(rows, columns=["head", "relation", "tail", "negated"]))
    facts = [("new", "subclass_of", "n0"), ("n4", "subclass_of", "new"), ("n0", "near", "n50")]
    assert model.score(facts)["probability"].tolist() == [1, 0, 0]
