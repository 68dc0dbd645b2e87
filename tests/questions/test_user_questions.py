import pytest
from corpora import make_named_graph

from factpath import FactpathError
from factpath.questions.user_questions import read_questions


@pytest.fixture
def graph():
    return make_named_graph([("Lyon", "in", "France"), ("France", "capital", "Paris")])


def test_read_questions_masks_subjects_and_infers_directed_relations(graph, tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text(
        "Question;Relation;Answer\nWhere is Lyon?;in;\nTowns of France?;in;\nFrance's seat?;;Paris\nWhy?;;Paris\n"
    )
    table = read_questions([path], "utf-8", graph).table
    expected = [["where is <e>", 2], ["towns of <e>", 3], ["<e> s seat", 0]]
    assert table[["masked", "relation"]].to_numpy().tolist() == expected


def test_unknown_relation_raises_with_the_line_number_and_a_suggestion(graph, tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("question,relation\nWhere is Lyon?,capitol\n")
    with pytest.raises(FactpathError, match=r"line 2.*Did you mean 'capital'"):
        read_questions([path], "utf-8", graph)
