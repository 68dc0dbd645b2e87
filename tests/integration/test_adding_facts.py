"""`add-facts`: false facts remain false, and names resolve as they do in `score`."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from commands import invoke_command
from graphs import PROJECT_ROOT, write_facts

import factpath
from factpath import FactpathError
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.verdicts import merge_verdicts
from factpath.store.verdicts import VerdictStore

RUN_DIRECTORY = PROJECT_ROOT / "tests/stored/format-1-full/run"
FACT_COLUMNS = ["head", "relation", "tail"]
TYPED_COLUMNS = [*FACT_COLUMNS, "head_type", "tail_type"]
NEW_FACT = ("country:PE", "borders", "country:IT")
OTHER_NEW_FACT = ("country:AR", "borders", "country:IT")


@pytest.fixture(scope="module")
def stored_model():
    return factpath.load(RUN_DIRECTORY / "model")


@pytest.fixture(scope="module")
def typed_model(stored_model):
    """A model with the entities `gene:5`, `disease:5` and the gene `7`."""
    return stored_model.add_facts(
        make_typed_table(("5", "causes", "5", "gene", "disease"), ("7", "causes", "5", "gene", "disease"))
    )


def make_typed_table(*rows):
    return pd.DataFrame(rows, columns=TYPED_COLUMNS)


def get_known_fact(model):
    return tuple(model.graph.decode_facts(model.graph.facts[:1]).iloc[0])


def get_last_fact(model):
    return tuple(model.graph.decode_facts(model.graph.facts[-1:]).iloc[0])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_exported_verdicts_keep_their_meaning(stored_model, tmp_path, suffix):
    run_directory = shutil.copytree(
        RUN_DIRECTORY, tmp_path / "run", ignore=shutil.ignore_patterns("verdicts*", "mlflow*")
    )
    known_fact = get_known_fact(stored_model)
    for fact, verdict in {NEW_FACT: "rejected", known_fact: "rejected", OTHER_NEW_FACT: "accepted"}.items():
        VerdictStore(run_directory / "verdicts.sqlite").record_verdict(fact, verdict)
    exported = tmp_path / f"verdicts.{suffix}"
    invoke_command("export", run_directory, "--what", "verdicts", "--out", exported)
    counts = invoke_command("add-facts", run_directory, exported, "--out", tmp_path / "extended", "--json")
    assert (counts["facts"], counts["false_facts"], counts["removed_facts"]) == (1, 2, 1)
    model = factpath.load(tmp_path / "extended")
    assert model.score([NEW_FACT, known_fact, OTHER_NEW_FACT])["probability"].tolist() == [0, 0, 1]
    for head, relation, tail in (NEW_FACT, known_fact):
        assert model.predict(head, relation, known=True, candidates=[tail]).empty
    files = read_graph(exported)
    assert files.graph.decode_facts(files.graph.facts).to_numpy().tolist() == [list(OTHER_NEW_FACT)]
    assert len(files.false_facts["rejected"]) == 2


def test_rejected_row_overrides_the_graph_and_merges_with_later_verdicts(tmp_path):
    rows = [
        (*FACT_COLUMNS, "Verdict"),
        *[(head, "r", "b", "") for head in "acd"],
        ("d", "s", "a", ""),
        ("a", "r", "b", "Rejected"),
    ]
    files = read_graph(write_facts(tmp_path / "facts.tsv", rows))
    assert "a" not in set(files.graph.decode_facts(files.graph.facts)["head"])
    verdicts = pd.DataFrame([("c", "r", "b", "rejected")], columns=[*FACT_COLUMNS, "verdict"])
    assert set(merge_verdicts(files, verdicts).false_facts["rejected"]["head"]) == {"a", "c"}


def test_negated_rows_are_counted_by_the_command(tmp_path):
    rows = [(*FACT_COLUMNS, "negated"), (*NEW_FACT, "true"), ("nobody", *NEW_FACT[1:], "true"), (*OTHER_NEW_FACT, "")]
    output = invoke_command(
        "add-facts", RUN_DIRECTORY / "model", write_facts(tmp_path / "facts.tsv", rows), "--out", tmp_path / "extended"
    )
    assert "Added 1 facts, 0 entities" in output
    assert "Recorded 1 false facts" in output
    assert "Skipped 1 false facts" in output


@pytest.mark.parametrize(
    "column", [{"negated": [True, False]}, {"negated": [1, None]}, {"verdict": ["rejected", None]}]
)
def test_false_rows_of_a_dataframe_are_false_until_stated_true(stored_model, column):
    table = pd.DataFrame([NEW_FACT, OTHER_NEW_FACT], columns=FACT_COLUMNS).assign(**column)
    for rows in (table, table.to_dict("records")):
        extended = stored_model.add_facts(rows)
        assert extended.score([NEW_FACT, OTHER_NEW_FACT])["probability"].tolist() == [0, 1]
        assert (extended.changes.facts, extended.changes.false_facts) == (1, 1)
    corrected = extended.add_facts([NEW_FACT])
    assert corrected.score([NEW_FACT])["probability"][0] == 1
    assert len(corrected.predictor.rejected_facts) == len(stored_model.predictor.rejected_facts)


@pytest.mark.parametrize(("negated", "message"), [([True, False], "both true and false"), (["", "maybe"], "Row 1")])
def test_contradictory_or_invalid_negation_is_rejected(stored_model, negated, message):
    with pytest.raises(FactpathError, match=message):
        stored_model.add_facts(pd.DataFrame([NEW_FACT, NEW_FACT], columns=FACT_COLUMNS).assign(negated=negated))


def test_synonyms_resolve_in_facts_and_nodes(stored_model, tmp_path):
    airports = write_facts(tmp_path / "a.tsv", [("id", "name", "code"), ("1", "Heathrow", "LHR"), ("2", "", "STN")])
    model = stored_model.add_facts([("2", "route", "1")], airports)
    names = write_facts(tmp_path / "b.tsv", [("id", "name"), ("STN", "Stansted")])
    extended = model.add_facts([("LHR", "Route", "stn")], names)
    assert extended.changes[:3] == (1, 0, 0)
    assert get_last_fact(extended) == ("1", "route", "2")
    assert extended.graph.nodes["name"]["2"] == "Stansted"


def test_ambiguous_synonym_is_rejected(stored_model, tmp_path):
    nodes = write_facts(tmp_path / "nodes.tsv", [("id", "synonyms"), ("1", "London"), ("2", "London")])
    with pytest.raises(FactpathError, match="'1', '2'"):
        stored_model.add_facts([("1", "route", "2")], nodes).add_facts([("london", "route", "1")])


@pytest.mark.parametrize(
    ("row", "expected", "entity_count"),
    [
        (("5", "binds", "7", "gene", "gene"), ("gene:5", "binds", "7"), 0),
        (("7", "binds", "5", "disease", "drug"), ("disease:7", "binds", "drug:5"), 2),
        (("7", "binds", "7", "gene", "disease"), ("7", "binds", "disease:7"), 1),
        (("gene:7", "binds", "8", "", "gene"), ("7", "binds", "8"), 1),
    ],
)
def test_typed_identifiers_resolve_against_the_model(typed_model, tmp_path, row, expected, entity_count):
    typed_model.save(tmp_path / "model")
    facts = write_facts(tmp_path / "facts.tsv", [TYPED_COLUMNS, row])
    assert (
        invoke_command("add-facts", tmp_path / "model", facts, "--out", tmp_path / "extended", "--json")["entities"]
        == entity_count
    )
    assert get_last_fact(factpath.load(tmp_path / "extended")) == expected
    (scored,) = invoke_command("score", tmp_path / "extended", facts, "--json")
    assert (scored["head"], scored["tail"], scored["status"]) == (expected[0], expected[2], "known")


def test_a_label_of_another_type_is_unknown(typed_model):
    row = make_typed_table(("7", "causes", "5", "disease", "disease"))
    assert typed_model.score(row)["status"][0] == "unknown_head"
    with pytest.raises(FactpathError, match="given type"):
        typed_model.explain_many(row)


def test_a_shared_identifier_needs_its_type(typed_model):
    for method in (lambda: typed_model.add_facts([("5", "binds", "7")]), lambda: typed_model.predict("5", "borders")):
        with pytest.raises(FactpathError, match="'disease:5', 'gene:5'"):
            method()


def test_nodes_resolve_by_type(typed_model, tmp_path):
    rows = [("id", "type", "name"), ("5", "gene", "TP53"), ("5", "disease", "Flu"), ("7", "disease", "Gout")]
    nodes = write_facts(tmp_path / "nodes.tsv", rows)
    names = typed_model.add_facts(make_typed_table(("7", "binds", "7", "gene", "disease")), nodes).graph.nodes["name"]
    assert names[["gene:5", "disease:5", "7", "disease:7"]].tolist() == ["TP53", "Flu", "", "Gout"]
    with pytest.raises(FactpathError, match="in the model the type gene"):
        typed_model.add_facts([("7", "binds", "gene:5")], nodes)


def test_untyped_entity_cannot_take_two_types(stored_model):
    with pytest.raises(FactpathError, match="types gene and disease"):
        stored_model.add_facts([("5", "binds", "6")]).add_facts(
            make_typed_table(("5", "causes", "5", "gene", "disease"))
        )


@pytest.mark.parametrize("stores_scopes", [True, False])
def test_an_id_space_need_not_be_a_type(tmp_path, stores_scopes):
    facts = write_facts(tmp_path / "facts.tsv", [(":START_ID(A)", ":TYPE", ":END_ID(M)"), ("1", "acts in", "2")])
    nodes = write_facts(tmp_path / "nodes.tsv", [("id", "type"), ("1", "Actor"), ("2", "Movie")])
    assert read_graph(facts, node_paths=[nodes]).graph.nodes["scope"].tolist() == ["A", "M"]
    invoke_command("add-facts", RUN_DIRECTORY / "model", facts, "--nodes", nodes, "--out", tmp_path / "extended")
    model = factpath.load(tmp_path / "extended")
    assert model.graph.nodes["type"]["1"] == "Actor"
    if not stores_scopes:
        graph = replace(model.graph, nodes=model.graph.nodes.drop(columns="scope"))
        type(model)(
            model.predictor.bind_graph(graph), model.fewshot_ranker, model.about, model.question_components
        ).save(tmp_path / "extended/model")
    assert invoke_command("score", tmp_path / "extended", facts, "--json")[0]["status"] == "known"


@pytest.mark.parametrize(
    ("old_id", "new_id"),
    [("http://ex.org/Red_meat", "http://ex.org/Red_Meat"), ("/m/02h", "/m/02h_"), ('"Gift"@en', '"gift"@en')],
)
def test_similar_identifiers_remain_distinct(stored_model, old_id, new_id):
    extended = stored_model.add_facts([("a", "r", old_id)]).add_facts([("a", "r", new_id)])
    assert get_last_fact(extended) == ("a", "r", new_id)
    assert set(extended.complete_name(old_id.upper())["id"]) >= {old_id, new_id}
