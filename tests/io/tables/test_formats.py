import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import subprocess
import sys
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest
from graphs import make_tar_archive
from hypothesis import given, settings
from hypothesis import strategies as st

from factpath import FactpathError
from factpath.graph.literals import XSD, parse_literal
from factpath.io import limits
from factpath.io.graphs.facts import read_facts
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.nodes import read_nodes
from factpath.io.graphs.summary import summarize_graph
from factpath.io.tables.delimited import DelimitedTable
from factpath.io.tables.table import PADDING_CHARACTERS, RowTable, TableSpec
from factpath.questions.user_questions import read_questions
from factpath.report.inspection import format_graph_summary

HEADER = ["head", "relation", "tail"]
FACTS = [["007", "lies in", "7.0"], ["Köln", "lies in", "NA"]]
RDFS = "http://www.w3.org/2000/01/rdf-schema#"


def encode_delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def encode_workbook(sheets, modify=lambda book: None):
    book = openpyxl.Workbook()
    content = io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    modify(book)
    book.save(content)
    return content.getvalue()


def make_records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def encode_json_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def make_zip_archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


ENCODERS = {
    "csv": encode_delimited,
    "tsv": lambda rows: encode_delimited(rows, "\t"),
    "txt": lambda rows: encode_delimited(rows, " "),
    "xlsx": lambda rows: encode_workbook({"Sheet1": rows}),
    "parquet": lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(),
    "jsonl": lambda rows: encode_json_lines(make_records(rows)),
    "json": lambda rows: json.dumps(make_records(rows), indent=2).encode(),
}


@pytest.fixture
def file_writer(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


def read_fact_labels(path, *nodes, **options):
    graph = read_graph(path, node_paths=nodes, **options).graph
    return graph.decode_facts(graph.facts).to_numpy().tolist()


def make_label_strategy(excluded=""):
    """Return a strategy for text that `normalize_labels` does not change."""
    characters = st.characters(codec="utf-8", exclude_characters="\0\u00a0" + excluded)
    texts = st.text(
        characters | st.sampled_from([character for character in " ,;|\"'#\\<\t\n" if character not in excluded]),
        max_size=8,
    )
    return texts.map(lambda text: unicodedata.normalize("NFC", text).strip(PADDING_CHARACTERS)).filter(bool)


# TSV cannot represent tabs or line breaks, and XML cannot represent control characters.
_UNREPRESENTABLE = {"tsv": "\t\r\n", "xlsx": "".join(map(chr, range(32))).replace("\n", "") + "\ufffe\uffff"}


@pytest.mark.parametrize("extension", ENCODERS)
@settings(max_examples=25)
@given(data=st.data())
def test_arbitrary_labels_round_trip_through_each_format(tmp_path_factory, extension, data):
    label = make_label_strategy(_UNREPRESENTABLE.get(extension, ""))
    rows = data.draw(st.lists(st.lists(label, min_size=3, max_size=3), min_size=1, max_size=5))
    path = tmp_path_factory.mktemp(extension) / f"graph.{extension}"
    path.write_bytes(ENCODERS[extension]([HEADER, *rows]))
    assert read_facts(path)[HEADER].to_numpy().tolist() == rows


@pytest.mark.parametrize("extension", ["nt", "ttl"])
@settings(max_examples=25)
@given(
    name=st.text(st.characters(categories=["Lu", "Ll", "Nd"]) | st.just(".")),
    label=make_label_strategy(),
    value=make_label_strategy(),
)
def test_arbitrary_labels_round_trip_through_rdf(tmp_path_factory, extension, name, label, value):
    iri = unicodedata.normalize("NFC", f"http://x.org/{name}")
    path = tmp_path_factory.mktemp(extension) / f"g.{extension}"
    label_text, value_text = (json.dumps(text, ensure_ascii=False) for text in (label, value))
    path.write_bytes(f"<{iri}> <x:r> {value_text} .\n<{iri}> <{RDFS}label> {label_text}@en .\n".encode())
    graph = read_graph(path).graph
    [(head, relation, tail)] = graph.decode_facts(graph.facts).to_numpy()
    assert (head, relation, parse_literal(tail).text) == (iri, "x:r", value)
    assert graph.nodes.loc[iri, "name"] == label


@settings(max_examples=150)
@given(
    st.sampled_from(",\t "),
    st.lists(st.lists(st.sampled_from(["a", "a", " b", "", '"c,d"', '"e""', 'f"', '""""']), min_size=3, max_size=3)),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_arrow_parser_matches_python_parser(separator, rows, newline):
    content = (f"Title{newline}" + newline.join(map(separator.join, [HEADER, *rows]))).encode()
    table = DelimitedTable.from_bytes("g", "g", content).detect_layout(TableSpec(3, lambda names: names == HEADER))
    column_indices = dict(zip(HEADER, range(3), strict=True))
    if (arrow_cells := table._read_with_arrow(column_indices)) is not None:
        arrow_cells = arrow_cells.map(str.strip)
        python_cells = RowTable.read_cells(table, column_indices, HEADER).map(str.strip)
        assert arrow_cells[(arrow_cells != "").any(axis=1)].to_dict("index") == python_cells.to_dict("index")


@pytest.mark.parametrize("extension", ENCODERS)
def test_each_format_supports_facts_nodes_and_questions(file_writer, extension):
    encode = ENCODERS[extension]
    nodes = file_writer(f"n.{extension}", encode([["Name", "ID"], ["Namibia", "NA"]]))
    graph = read_graph(file_writer(f"g.{extension}", encode([HEADER, *FACTS])), node_paths=[nodes]).graph
    assert graph.names.tolist() == ["007", "7.0", "Köln", "Namibia"]
    questions = file_writer(f"q.{extension}", encode([["question", "answer"], ["Where is Köln?", "Namibia"]]))
    assert read_questions([questions], "utf-8", graph).table[["subject", "relation"]].to_numpy().tolist() == [[2, 0]]


@pytest.mark.parametrize("extension", ENCODERS)
def test_each_format_can_be_compressed_or_archived(file_writer, extension):
    name = f"g.{extension}"
    content = ENCODERS[extension]([HEADER, *FACTS])
    archives = {
        f"{name}.gz": gzip.compress(content),
        f"{name}.bz2": bz2.compress(content),
        f"{name}.xz": lzma.compress(content),
        "g.zip": make_zip_archive({"README.txt": b"Made in May\n", f"g/{name}": content, f"__MACOSX/._{name}": b"\0"}),
        "g.tar.gz": make_tar_archive("w:gz", {f"./{name}.gz": gzip.compress(content), "logo.png": b"\x89PNG"}),
    }
    for file, archive in archives.items():
        assert read_fact_labels(file_writer(file, archive)) == FACTS


def test_excel_numbers_dates_and_merged_cells_are_formatted_as_entered(file_writer):
    rows = [
        [None, "Parts"],
        [],
        [None, "Tail", "Head", "Relation"],
        [None, 7, 1234567890123, "r"],
        [None, 0.1 + 0.2, None, "r"],
        [None, datetime.date(2024, 2, 1), True, "r"],
        [None, 1e-7, datetime.datetime(2024, 2, 1, 9, 30), "r"],
    ]
    path = file_writer(
        "g.xlsx", encode_workbook({"Notes": [["by me"]], "Data": rows}, lambda book: book["Data"].merge_cells("C4:C5"))
    )
    assert read_facts(path)[["head", "tail"]].to_dict("split", index=True) == {
        "index": [4, 5, 6, 7],
        "columns": ["head", "tail"],
        "data": [
            ["1234567890123", "7"],
            ["1234567890123", "0.3"],
            ["TRUE", "2024-02-01"],
            ["2024-02-01 09:30:00", "0.0000001"],
        ],
    }


def test_workbook_or_archive_can_contain_splits_and_nodes(file_writer):
    tables = {"train": FACTS[:1], "test": FACTS[1:], "things": [["id", "name", "type"], ["NA", "Namibia", "land"]]}
    members = {f"{name}.tsv": encode_delimited(rows, "\t") for name, rows in tables.items()}
    for path in (file_writer("g.xlsx", encode_workbook(tables)), file_writer("g.zip", make_zip_archive(members))):
        files = read_graph(path)
        assert (files.split_ids.tolist(), files.graph.names[-1]) == ([0, 2], "Namibia")


def test_kgx_export_is_read_from_an_archive_or_a_directory(file_writer, tmp_path):
    members = {
        "kg_nodes.tsv": b"id\tname\tdescription\ttype\tcategory\nA:1\tone\ta type from here to there\t\tGene\n",
        "kg_edges.tsv": b"id\tsubject\tpredicate\tobject\tcategory\nu1\tA:1\tr\tA:2\tAssociation\n",
    }
    archive = file_writer("kg.tar.gz", make_tar_archive("w:gz", members))
    for name, content in members.items():
        file_writer(name, content)
    for files in (read_graph(archive), read_graph(archive, node_paths=[archive]), read_graph(tmp_path)):
        assert files.graph.nodes[["name", "synonyms", "type"]].to_numpy().tolist() == [["one", "", "Gene"], [""] * 3]


APOC_NODES = [
    {"type": "node", "id": "0", "labels": ["User", "Admin"], "properties": {"name": "Adam", "id": "9", "type": "x"}},
    {"type": "node", "id": "1", "labels": ["User"]},
]
APOC_EDGE = {"id": "0", "type": "relationship", "label": "KNOWS", "start": {"id": "0"}, "end": {"id": "1"}}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.json", encode_json_lines([*APOC_NODES, APOC_EDGE])),
        ("g.json", json.dumps({"nodes": APOC_NODES, "rels": [APOC_EDGE]})),
        (
            "g.csv",
            "_id,_labels,id,name,type,_start,_end,_type\n0,:User:Admin,9,Adam,x,,,\n1,:User,,,,,,\n"
            ",,,since May,,0,1,KNOWS\n",
        ),
        (
            "g.json",
            '{"directed": true, "nodes": [{"id": 0, "name": "Adam", "category": ["User", "Admin"]}, '
            '{"id": 1, "category": "User"}], "links": [{"source": 0, "target": 1, "type": "KNOWS"}]}',
        ),
    ],
)
def test_nodes_and_relationships_are_read_from_one_file(file_writer, name, content):
    graph = read_graph(file_writer(name, content)).graph
    assert graph.decode_facts(graph.facts).to_numpy().tolist() == [["0", "KNOWS", "1"]]
    assert graph.nodes[["name", "type"]].to_numpy().tolist() == [["Adam", "User|Admin"], ["", "User"]]


def test_json_preserves_number_text_and_parses_negation(file_writer):
    text = '{"subject": 7.0, "predicate": 1e3, "object": 12345678901234567890}\n\n'
    text += '{"object": "a", "subject": "b", "predicate": "r", "negated": true, "publications": [1, 2]}'
    assert read_facts(file_writer("g.jsonl", text)).to_dict("index") == {
        1: {"head": "7.0", "relation": "1e3", "tail": "12345678901234567890", "negated": False},
        3: {"head": "b", "relation": "r", "tail": "a", "negated": True},
    }
    assert read_fact_labels(file_writer("g.json", json.dumps(FACTS))) == FACTS


def test_turtle_yields_names_types_and_deterministic_blank_nodes(file_writer):
    path = file_writer(
        "g.ttl",
        f"""@prefix : <x:> . @prefix rdfs: <{RDFS}> .
        :St.Paul a :City ; rdfs:label "圣保罗"@zh, "St. Paul"@en ; rdfs:comment '''A [[city''' ;
            :height 214 ; :mayor [ :age "" ; :party :D ] .  # ((((""",
    )
    assert read_fact_labels(path) == [
        ["_:g#1", "x:party", "x:D"],
        ["x:St.Paul", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "x:City"],
        ["x:St.Paul", "x:height", f'"214"^^<{XSD}integer>'],
        ["x:St.Paul", "x:mayor", "_:g#1"],
    ]
    assert read_nodes([path]).loc["x:St.Paul"].tolist() == ["St. Paul", "圣保罗", "x:City", "A [[city"]


def test_format_is_detected_from_content_without_a_known_extension(file_writer):
    assert read_fact_labels(file_writer("g.txt", "# made in May\n<x:a> <x:r> <x:b> .\n")) == [["x:a", "x:r", "x:b"]]
    for extension in ("jsonl", "xlsx", "parquet"):
        assert read_fact_labels(file_writer("export", ENCODERS[extension]([HEADER, *FACTS]))) == FACTS


PRIMEKG_LINES = [
    "relation,display_relation,x_index,x_id,x_type,x_name,x_source,y_index,y_id,y_type,y_name,y_source",
    "disease_protein,associated with,0,5,gene,ABC,NCBI,1,5,disease,flu,MONDO",
    "indication,indication,2,DB1,drug,aspirin,DrugBank,1,5,disease,flu,MONDO",
]


def test_primekg_colliding_identifiers_are_qualified_by_type(file_writer):
    combined = file_writer("kg.csv", "\n".join(PRIMEKG_LINES))
    edges = file_writer(
        "edges.csv", "relation,display_relation,x_index,y_index\nindication,i,2,1\ndisease_protein,a,0,1\n"
    )
    nodes = file_writer(
        "n.csv", "node_index,node_id,node_type,node_name\n0,5,gene,ABC\n1,5,disease,flu\n2,DB1,drug,aspirin\n"
    )
    for files in (read_graph(combined), read_graph(edges, node_paths=[nodes])):
        assert files.graph.nodes[["name", "type"]].to_numpy().tolist() == [
            ["ABC", "gene"],
            ["flu", "disease"],
            ["aspirin", "drug"],
        ]
    graph = read_graph(combined, columns=["x_id", "relation", "y_id"]).graph
    assert graph.nodes["name"].to_dict() == {"DB1": "aspirin", "disease:5": "flu", "gene:5": "ABC"}


def test_neo4j_colliding_identifiers_are_qualified_by_id_space(file_writer):
    people = file_writer("people.csv", "personId:ID(Person),name,:LABEL\n1,Ann,Actor\n2,Bob,Actor\n3,Cy,Actor\n")
    films = file_writer("films.csv", "movieId:ID(Movie),title\n2,Up\n1,Jaws\n3,Heat\n")
    roles = file_writer("roles.csv", ":START_ID(Person),source,:END_ID(Movie),:TYPE\n1,x,1,ACTED_IN\n2,x,3,ACTED_IN\n")
    assert read_graph(roles, node_paths=[films, people]).graph.nodes[["name", "synonyms", "type"]].T.to_dict(
        "list"
    ) == {
        "2": ["Bob", "", "Actor"],
        "3": ["Heat", "", "Movie"],
        "Movie:1": ["Jaws", "", "Movie"],
        "Person:1": ["Ann", "", "Actor"],
    }
    with pytest.raises(FactpathError, match=r"stands for different nodes.*head_type"):
        read_graph(file_writer("bare.csv", "1,ACTED_IN,1\n"), node_paths=[films, people])


def test_identifier_collision_across_splits_is_detected(file_writer, tmp_path):
    file_writer("train.csv", "head,head_type,relation,tail,tail_type\n1,drug,treats,2,disease\n")
    file_writer("test.csv", "head,head_type,relation,tail,tail_type\n2,drug,treats,3,disease\n")
    assert read_fact_labels(tmp_path) == [["1", "treats", "disease:2"], ["drug:2", "treats", "3"]]


def test_columns_by_number_skip_an_unknown_header(file_writer):
    rows = [["drug", "disease", "action"], *([f"d{index}", "x", "treats"] for index in range(40))]
    assert len(read_fact_labels(file_writer("g.csv", encode_delimited(rows)), columns=["1", "3", "2"])) == 40
    assert read_fact_labels(file_writer("g.csv", pd.DataFrame(FACTS[::-1]).to_csv(index=False))) == FACTS
    assert read_fact_labels(file_writer("g.csv", "source,from,to,type\nweb,a,b,r\n")) == [["a", "r", "b"]]


def test_a_spreadsheets_tsv_may_quote_tabs_and_line_breaks(file_writer):
    rows = [["a\nb", "r", 'c\t"d"'], ["e", "r", "f"]]
    assert read_fact_labels(file_writer("g.tsv", encode_delimited([HEADER, *rows], "\t"))) == rows
    assert read_fact_labels(file_writer("g.tsv", '"a\tr\tb\n# a comment\n3"\tr\tc\n')) == [
        ['"a', "r", "b"],
        ['3"', "r", "c"],
    ]


def test_gephi_type_column_and_markdown_fences_are_ignored(file_writer):
    assert read_fact_labels(file_writer("g.csv", "```csv\nSource,Target,Type,Label\na,b,Directed,r\n```\n")) == [
        ["a", "r", "b"]
    ]


@pytest.mark.parametrize(
    "content",
    ['"head" "relation" "tail"\n"1" "a" "r" "b"\n', "| head | relation | tail |\n|---|:---:|---|\n| a | r | b |\n"],
)
def test_r_and_markdown_tables_are_read(file_writer, content):
    assert read_fact_labels(file_writer("g.txt", content)) == [["a", "r", "b"]]


def test_a_mostly_empty_last_column_is_read(file_writer):
    assert read_nodes([file_writer("n.tsv", "a\tA\t\nb\tB\t\nc\tC\tcity\n")])["type"].tolist() == ["", "", "city"]


def test_skipped_sheet_is_named_in_a_warning(file_writer, caplog):
    assert read_fact_labels(file_writer("g.xlsx", encode_workbook({"May": [HEADER, *FACTS], "June": FACTS}))) == FACTS
    assert "not read as facts or nodes: June" in caplog.text


def add_distant_cell(book):
    book["s"]["XFD1048576"] = "x"


INVALID_FILES = {
    "sheets.xlsx": (lambda: encode_workbook({"May": [HEADER, *FACTS], "June": [HEADER, *FACTS]}), "'May', 'June'"),
    "members.zip": (
        lambda: make_zip_archive({"a.csv": encode_delimited(FACTS), "b.csv": encode_delimited(FACTS)}),
        "'a.csv', 'b.csv'",
    ),
    "nothing.zip": (lambda: make_zip_archive({"a.png": b""}), "holds no facts"),
    "gap.xlsx": (lambda: encode_workbook({"s": [HEADER, ["a", None, "b"]]}), "sheet 's', row 2: the relation is empty"),
    "title.xlsx": (
        lambda: encode_workbook({"s": [["Drugs"], [], ["drug", "action", "disease"], *FACTS]}),
        "row 3: this looks like a header.*--columns drug,action,disease",
    ),
    "empty_column.parquet": (
        lambda: ENCODERS["parquet"]([HEADER, ["a", "", "b"], ["b", "", "c"]]),
        "column 'relation'.*is empty in every row",
    ),
    "text.xlsx": (lambda: "a,r,b", "cannot be read as a workbook"),
    "text.parquet": (lambda: "a,r,b", "cannot be read as Parquet"),
    "names.parquet": (lambda: ENCODERS["parquet"]([["drug", "ill", "does"], *FACTS]), "drug, ill, does.*--columns"),
    "names.jsonl": (lambda: ENCODERS["jsonl"]([["drug", "ill", "does"], *FACTS]), "drug, ill, does.*--columns"),
    "list.parquet": (lambda: ENCODERS["parquet"]([HEADER, ["a", "r", ["b", "c"]]]), "tail holds lists"),
    "list.jsonl": (lambda: ENCODERS["jsonl"]([HEADER, ["a", "r", ["b", "c"]]]), "line 1: tail holds several"),
    "cut.jsonl": (lambda: '["a", "r", "b"]\n["a", "r"\n["a", "r", "c"]\n', "line 2: not JSON"),
    "mixed.jsonl": (lambda: '{"h": 1, "r": 2, "t": 3}\n{"a": 1, "b": 2, "c": 3}', "line 2: the record has no h"),
    "half.jsonl": (lambda: '{"h": "\\ud800", "r": "r", "t": "b"}', "line 1: .*surrogate"),
    "broken.nt": (lambda: "<x:a> <x:r> <x:b> .\n<x:a> <x:r> .\n", "line 2: not N-Triples"),
    "twice.csv": (lambda: "head,relation,tail,tail\na,r,b,c\n", "two columns named 'tail'.*--columns"),
    "negated.csv": (lambda: "head,relation,tail,negated\na,r,b,maybe\n", "line 2: negated is neither"),
    "junk.tsv.zst": (lambda: "no frame at all", "cannot be read"),
    "binary.xlsb": (lambda: "x", "not supported"),
    "deep.json": (lambda: "[" * 100_000, "nested deeper than the limit"),
    "deep.ttl": (lambda: "<a> <b> " + "[ <b> " * 100_000, "nested deeper than the limit"),
    "quoted.ttl": (lambda: "<a> <b> " + "<<( <a> <b> " * 100_000, "nested deeper than the limit"),
    "line.tsv": (lambda: "a\tr\tb\n" + "x" * (limits.MAX_BYTES_PER_LINE + 1), "line 2: the line is over the limit"),
    "label.jsonl": (lambda: encode_json_lines([["a", "r", "b" * 200_000], ["a", "r", "b"]]), "line 1: a field is over"),
    "accents.tsv": (lambda: "a\tr\tb" + "\u0301\u0323" * 50_000, "limit of 200 accents"),
    "corner.xlsx": (
        lambda: encode_workbook({"s": FACTS}, add_distant_cell),
        "column XFD and row 1048576, over the limit",
    ),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_ambiguous_malformed_or_oversized_file_is_rejected_with_a_reason(file_writer, name):
    content, message = INVALID_FILES[name]
    with pytest.raises(FactpathError, match=f"{name}.*{message}"):
        read_graph(file_writer(name, content()))


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("g.tsv.gz", gzip.compress),
        ("g.zip", lambda content: make_zip_archive({"g.tsv": content})),
        ("g.zip", lambda content: make_zip_archive({"g.tsv.gz": gzip.compress(content)})),
        ("g.tgz", lambda content: make_tar_archive("w:gz", {"g.png": content})),
        ("g.xlsx", lambda content: make_zip_archive({"xl/sharedStrings.xml": content})),
        ("g.ttl", lambda content: f"@prefix p: <x:{'a' * 10_000}> ." + "p:a p:a p:a ." * 5000),
        ("g.parquet", lambda content: ENCODERS["parquet"]([HEADER, *[["a" * 10_000, "r", "b"]] * 1000])),
    ],
)
def test_decompression_bomb_is_rejected(file_writer, monkeypatch, name, compress):
    monkeypatch.setattr(limits, "MIN_LIMIT_BYTES", 2**16)
    with pytest.raises(FactpathError, match="decompresses to more than the limit"):
        read_graph(file_writer(name, compress(b"a\tr\tb\n" * 2**19)))


def test_unused_column_is_exempt_from_the_label_length_limit(file_writer):
    for trailer in ("", "# done\n"):
        assert read_fact_labels(
            file_writer("g.csv", f"head,relation,tail,papers\na,r,b,{'x' * 200_000}\n{trailer}")
        ) == [["a", "r", "b"]]


def test_inspect_shows_layout_case_variants_and_redundant_relations(file_writer):
    pairs = [(f"p{index}", f"c{index}") for index in range(6)]
    rows = [["Object", "Subject", "Predicate"], ["Paris", "paris", "near"]]
    for name, step in (("child", 1), ("parent", -1), ("son", 1)):
        rows += [[*pair[::step], name] for pair in pairs]
    summary = summarize_graph(read_graph(file_writer("g.csv", encode_delimited(rows, ";"))))
    text = "\n".join(format_graph_summary(json.loads(json.dumps(summary))))
    for expected in (
        "text separated by semicolons, 19 rows\n  head = Subject, relation = Predicate, tail = Object",
        "Object\n  paris -[near]-> Paris",
        "Paris | paris",
        "inflates the metrics",
        "parent is the inverse of child in 100%",
        "son is a copy of child",
    ):
        assert expected in text


def test_node_reader_imports_no_format_parser():
    code = "import sys, factpath.io.graphs.nodes; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"python_calamine", "pyoxigraph", "pyarrow.dataset", "pyarrow.parquet", "rich", "xopen"} & set(
        module_names
    )
