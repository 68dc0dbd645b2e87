import csv
import re
import shlex
from itertools import product

import pytest

from factpath import FactpathError
from factpath.io.graphs.files import read_graph

FACTS = [
    [head, ["treats", "causes", "prevents"][index % 3], tail]
    for index, (head, tail) in enumerate(product(["aspirin", "insulin", "statin", "zinc"], ["flu", "gout", "acne"]))
]


def read_rows(directory, rows, columns=()):
    path = directory / "graph.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    graph = read_graph(path, columns=columns).graph
    return sorted(graph.decode_facts(graph.facts).to_numpy().tolist())


def parse_suggested_columns(error):
    [argument] = shlex.split(re.search(r"Pass --columns (.*) \(in the order", str(error))[1])
    return argument.split(",")


@pytest.mark.parametrize(
    ("header", "order", "row_count"),
    [
        (["drug", "action", "disease"], [0, 1, 2], 2),
        (["drug", "disease", "relation"], [0, 2, 1], 12),
        (["drug", "disease", "relation"], [0, 2, 1], 1),
        (["predicate", "drug", "disease"], [1, 0, 2], 12),
        (["drug", "outcome", "disease"], [0, 1, 2], 12),
        (["drug", "disease", "outcome"], [0, 2, 1], 0),
        (["Drug name", "Outcome", "Patient's disease (ICD, v10)"], [0, 1, 2], 3),
        (["target", "source", "outcome"], [2, 0, 1], 3),
        (["药物", "效果", "疾病"], [0, 1, 2], 4),
    ],
)
def test_unknown_header_error_suggests_a_working_columns_option(tmp_path, header, order, row_count):
    facts = FACTS[:row_count] or [
        [head + suffix, relation, tail + suffix] for head, relation, tail in FACTS for suffix in "xyz"
    ]
    rows = [header, *([fact[index] for index in order] for fact in facts)]
    with pytest.raises(FactpathError, match="line 1: this looks like a header") as raised:
        read_rows(tmp_path, rows)
    assert read_rows(tmp_path, rows, parse_suggested_columns(raised.value)) == sorted(facts)
    assert read_rows(tmp_path, rows, ["1", "2", "3"]) == sorted(rows)


def test_a_header_is_detected_when_repeated_or_when_a_name_is_also_an_entity(tmp_path):
    header = ["drug", "action", "disease"]
    facts = [*FACTS, ["flu", "is_a", "disease"]]
    rows = [header, *facts[:5], header, *facts[5:]]
    with pytest.raises(FactpathError, match="--columns drug,action,disease"):
        read_rows(tmp_path, rows)
    assert read_rows(tmp_path, rows, header) == sorted(facts)


@pytest.mark.parametrize("title_rows", [[["Drugs"]], [["Drugs", "", ""], ["", "", ""], ["May", "2024", ""]]])
def test_unknown_header_below_title_rows_is_reported_with_a_working_columns_option(tmp_path, title_rows):
    rows = [*title_rows, ["drug", "action", "disease"], *FACTS]
    with pytest.raises(FactpathError, match=f"line {len(title_rows) + 1}: this looks like a header") as raised:
        read_rows(tmp_path, rows)
    assert read_rows(tmp_path, rows, parse_suggested_columns(raised.value)) == sorted(FACTS)


@pytest.mark.parametrize("columns", [(), ["1", "2", "3"]])
def test_title_row_without_a_header_is_reported(tmp_path, columns):
    with pytest.raises(FactpathError, match="line 1: this looks like a title row"):
        read_rows(tmp_path, [["Drugs", "", ""], *FACTS], columns)


@pytest.mark.parametrize(
    ("header_rows", "message"),
    [
        ([], r"column 2, which is read as the relation, is empty in every row\."),
        ([["drug", "", "disease"]], r"column 2, which is read as the relation, is empty in every row\."),
        ([["drug", "action", "disease"]], "column 2, .* is empty in every row but the first"),
        ([["head", "type", "tail"]], "column 'type', which is read as the relation, is empty in every row"),
    ],
)
def test_empty_column_is_reported(tmp_path, header_rows, message):
    with pytest.raises(FactpathError, match=f"{message}.*--columns"):
        read_rows(tmp_path, [*header_rows, *([head, "", tail] for head, _, tail in FACTS)])


def test_one_empty_cell_in_the_first_row_is_a_row_error(tmp_path):
    with pytest.raises(FactpathError, match="line 1: the relation is empty"):
        read_rows(tmp_path, [["morphine", "", "pain"], *FACTS])


def test_repeated_column_names_are_not_suggested_as_an_option(tmp_path):
    with pytest.raises(FactpathError, match="Rename its columns"):
        read_rows(tmp_path, [["entity", "relation", "entity"], *FACTS])


@pytest.mark.parametrize("copy_count", [0, 1, 5])
@pytest.mark.parametrize(
    "first_row",
    [
        ["morphine", "relieves", "pain"],
        ["morphine", "treats", "pain"],
        ["zinc", "colour", "grey"],
        ["TP53", "interaction", "zinc"],
        ["zinc", "drug_interaction", "statin"],
        ["friendship", "is_a", "relation"],
        ["opium", "derived from", "poppy"],
        ["drug:opium", "plant", "plant:poppy"],
        ["opium", "needs licence", "permit"],
    ],
)
def test_a_headerless_file_keeps_its_first_row(tmp_path, first_row, copy_count):
    copies = [[head, relation, tail + "x" * index] for index in range(copy_count) for head, relation, tail in FACTS]
    rows = [first_row, *(copies or FACTS[-2:])]
    assert read_rows(tmp_path, rows) == sorted(rows)


def test_first_fact_with_a_unique_relation_is_recognized_by_letter_case(tmp_path):
    rows = [["Paris", "capital", "France"], *([f"Town {'x' * index}y", "near", "Rome"] for index in range(40))]
    assert read_rows(tmp_path, rows) == sorted(rows)


def test_numbered_columns_keep_the_first_row_of_a_small_file(tmp_path):
    facts = [["morphine", "target", "brain"], *FACTS]
    rows = [[head, tail, relation] for head, relation, tail in facts]
    assert read_rows(tmp_path, rows, ["1", "3", "2"]) == sorted(facts)
