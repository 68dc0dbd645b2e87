import gzip

import pandas as pd
import pytest
from graphs import write_facts
from hypothesis import given
from hypothesis import strategies as st

from factpath import FactpathError
from factpath.io import limits
from factpath.io.graphs.facts import read_facts
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.nodes import read_nodes
from factpath.report.spreadsheets import escape_formulas

FACTS = [["Köln", "lies in", "NA"], ["007", "lies in", "7.0"]]
TSV_CONTENT = "Köln\tlies in\tNA\n007\tlies in\t7.0\n"


def read_content(tmp_path, content, name="graph.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_facts(tmp_path / name, **options)[["head", "relation", "tail"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        TSV_CONTENT,
        TSV_CONTENT.replace("\n", "\r\n"),
        TSV_CONTENT.replace("\n", "\r"),
        TSV_CONTENT.replace("\t", ","),
        TSV_CONTENT.replace("\t", " , "),
        TSV_CONTENT.replace("\t", "|"),
        TSV_CONTENT.replace("\n", "\t\t\n\n"),
        TSV_CONTENT.replace("ö", "o\u0308"),
        TSV_CONTENT.replace(" ", "\u00a0"),
        TSV_CONTENT.encode("utf-16"),
        "# made by hand, in May\n" + TSV_CONTENT,
        "\ufeffMy graph;;\n;;\nSubject;Predicate;Object\n" + TSV_CONTENT.replace("\t", ";"),
        "sep=;\n" + TSV_CONTENT.replace("\t", ";"),
        "头实体\t关系\t尾实体\n" + TSV_CONTENT,
        '"head"\t"relation"\t"tail"\n"Köln"\t"lies in"\t"NA"\n"007"\t"lies in"\t"7.0"',
        ",head,tail,relation\n0,Köln,NA,lies in\n,head,tail,relation\n1,007,7.0,lies in\n",
        "~id,~from,~to,~label,dist:int\n1,Köln,NA,lies in,5\n2,007,7.0,lies in\n",
        ":START_ID(City),:END_ID(Land),:TYPE\nKöln,NA,lies in\n007,7.0,lies in\n",
        "from,to,subject,predicate,object\n1,2,Köln,lies in,NA\n3,4,007,lies in,7.0\n",
    ],
)
def test_each_dialect_yields_the_same_facts(tmp_path, content):
    assert read_content(tmp_path, content) == FACTS


def test_gzip_is_read_and_a_truncated_file_is_rejected(tmp_path):
    assert read_content(tmp_path, gzip.compress(TSV_CONTENT.encode()), "graph.tsv.gz") == FACTS
    with pytest.raises(FactpathError, match="is truncated"):
        read_content(tmp_path, gzip.compress(TSV_CONTENT.encode() * 500)[:-20], "graph.tsv.gz")


def test_unpaired_quote_in_a_tsv_is_part_of_its_label(tmp_path):
    assert read_content(tmp_path, '"Low\tis\tx\n3"\tis\t"y"\n') == [['"Low', "is", "x"], ['3"', "is", '"y"']]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tr\tb\n\nb\tr\nc\tr\ta\n", r"graph.csv, line 3: expected 3 fields.*found 2"),
        ("a,r,b\nb,r,c\nParis, Texas,r,a\n", r"line 3: .*found 4.*quotes"),
        ("a,r,b\nb,,c\nc,r,a\n", "line 2: the relation is empty"),
        ('a,r,b\n"b,r,c\nc,r,a\n', "line 2: a quote is not closed"),
        ("New York City,US\nRio de Janeiro,BR\n", "line 1: expected 3 fields separated by ',', found 2"),
        ("a,r,b,1\nb,r,c,2\n", "4 columns.*--columns"),
        (
            "drug,action,disease\n" + "".join(f"d{index},treats,x\n" for index in range(40)),
            "line 1: this looks like a header",
        ),
        ("a,r,b\n福州,位于,福建\n".encode("gb18030"), "line 2: not utf-8.*--encoding"),
        pytest.param("a,r,b\nb,r," + "c" * 200_000, "line 2: a field is over", id="long field"),
    ],
)
def test_malformed_file_is_rejected_with_line_number_and_reason(tmp_path, content, message):
    with pytest.raises(FactpathError, match=message):
        read_content(tmp_path, content)


def test_encoding_and_columns_options_resolve_ambiguous_input(tmp_path):
    assert read_content(tmp_path, "福州,位于,福建".encode("gb18030"), encoding="gb18030") == [["福州", "位于", "福建"]]
    assert read_content(tmp_path, "Ill,Drug,Does\nx,d,cures\n", columns=["drug", "does", "ill"]) == [
        ["d", "cures", "x"]
    ]
    assert read_content(tmp_path, "9,a,b,r\n", columns=["2", "4", "3"]) == [["a", "r", "b"]]


def test_the_size_limit_applies_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 1000)
    with pytest.raises(FactpathError, match="limit"):
        read_content(tmp_path, gzip.compress(TSV_CONTENT.encode() * 100), "graph.tsv.gz")


LABELS = st.text(
    st.characters(categories=["Lu", "Ll", "Nd", "Po", "Sm"], max_codepoint=0x2FF) | st.sampled_from(' ,;"\n福'),
    max_size=8,
)


@given(st.lists(st.tuples(LABELS, LABELS, LABELS), min_size=1, max_size=6), st.sampled_from(",;"))
def test_arbitrary_labels_round_trip_through_csv(tmp_path_factory, rows, separator):
    table = "<" + pd.DataFrame(rows, columns=["head", "relation", "tail"]) + ">"
    assert read_content(tmp_path_factory.mktemp("csv"), table.to_csv(sep=separator)) == table.to_numpy().tolist()


def test_duplicate_row_counts_once_and_negated_row_is_a_false_fact(tmp_path):
    rows = [
        ("subject", "predicate", "object", "negated"),
        ("a", "r", "b", ""),
        ("a", "r", "b", "false"),
        ("b", "r", "a", "True"),
    ]
    files = read_graph(write_facts(tmp_path / "edges.tsv", rows))
    assert (len(files.graph.facts), files.duplicate_count) == (1, 1)
    assert files.false_facts["valid"].to_numpy().tolist() == [["b", "r", "a"]]


def test_node_files_are_merged_and_extra_names_become_synonyms(tmp_path):
    first_path = write_facts(
        tmp_path / "a.tsv", [("kind", "ID", "Name", "name_zh"), ("city", "1", "Fuzhou", "福州"), ("land", "NA", "", "")]
    )
    nodes = read_nodes([first_path, write_facts(tmp_path / "b.tsv", [("1", "Foochow"), ("NA", "Namibia")])])
    assert nodes[["name", "type"]].to_dict("index") == {
        "1": {"name": "Fuzhou", "type": "city"},
        "NA": {"name": "Namibia", "type": "land"},
    }
    assert {"福州", "Foochow"} <= set(nodes.loc["1", "synonyms"].split("|"))


def test_missing_empty_or_conflicting_graph_files_are_rejected(tmp_path):
    with pytest.raises(FactpathError, match="no train file"):
        read_graph(tmp_path)
    with pytest.raises(FactpathError, match="no facts"):
        read_graph(write_facts(tmp_path / "empty.tsv", []))
    with pytest.raises(FactpathError, match="no identifier is an entity"):
        read_graph(
            write_facts(tmp_path / "train.tsv", FACTS), node_paths=[write_facts(tmp_path / "names.tsv", [("x", "y")])]
        )
    write_facts(tmp_path / "train.txt", FACTS)
    with pytest.raises(FactpathError, match="two train files"):
        read_graph(tmp_path)


def test_formula_escapes_are_removed_only_from_factpath_exports(tmp_path):
    rows = [["=A1", "@r", "'=x"], ["'tis", "-r", "-5"], ["'-5", "+", "''@"]]
    table = pd.DataFrame(rows, columns=["head", "relation", "tail"])
    assert read_content(tmp_path, escape_formulas(table.assign(probability=0.5)).to_csv(index=False)) == rows
    assert read_content(tmp_path, table.to_csv(index=False)) == rows


@pytest.mark.parametrize(
    ("text", "name", "is_description"),
    [
        ("hot dog, a frankfurter served hot on a bun, with mustard", "hot dog", True),
        ("The largest city of the state lies on a river.", "", True),
        ("Washington, D.C.", "Washington, D.C.", False),
        (
            "A study of the effect of rain on the growth of rice",
            "A study of the effect of rain on the growth of rice",
            False,
        ),
    ],
)
def test_prose_in_a_nodes_file_without_a_header_is_a_description(tmp_path, text, name, is_description):
    nodes = read_nodes([write_facts(tmp_path / "texts.txt", [("01", text), ("02", text)])])
    assert nodes.loc["01", ["name", "description"]].tolist() == [name, text if is_description else ""]
