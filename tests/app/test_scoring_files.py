"""`score` keeps the user's columns, rows and order."""

import datetime

import pandas as pd
import pyarrow as pa
import pytest
from commands import invoke_command
from graphs import PROJECT_ROOT
from pyarrow import parquet

import factpath

MODEL_DIRECTORY = PROJECT_ROOT / "tests/stored/format-1-full/run/model"
ROWS = [
    ["007", "Peru", "borders", "country:IT", "a, b", "0.123456789"],
    ["", "", "", "", "only a note", ""],
    ["2", "nobody", "borders", "Peru", "", "1e3"],
    ["007", "Peru", "borders", "country:IT", "again", "NA"],
]


def read_text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("header", "options"),
    [(["subject", "predicate", "object"], []), (["land", "link", "other"], ["--columns", "land,link,other"])],
)
def test_the_output_starts_with_the_input_table(tmp_path, header, options):
    table = pd.DataFrame(ROWS, columns=["id", *header, "note", "weight"])
    table.to_csv(tmp_path / "input.csv", index=False)
    records = invoke_command(
        "score", MODEL_DIRECTORY, tmp_path / "input.csv", "--out", tmp_path / "scored.csv", "--json", *options
    )
    for scored in (pd.DataFrame(records), read_text_table(tmp_path / "scored.csv")):
        assert scored.iloc[:, :6].equals(table)
        assert scored["head"].tolist() == ["country:PE", "", "nobody", "country:PE"]
        assert scored["status"].tolist() == ["new", "unknown_head", "unknown_head", "new"]


def test_replaced_values_are_kept(tmp_path):
    row = {"head": "Peru", "relation": "borders", "tail": "country:IT", "status": "draft", "input_status": "old"}
    pd.DataFrame([row]).to_csv(tmp_path / "input.csv", index=False)
    model = factpath.load(MODEL_DIRECTORY)
    results = [
        invoke_command("score", MODEL_DIRECTORY, tmp_path / "input.csv", "--json"),
        model.score([row]),
        model.score(pd.DataFrame([row])),
    ]
    for result in results:
        scored = pd.DataFrame(result).iloc[0]
        assert scored[["head", "status", "input_status"]].tolist() == ["country:PE", "new", "old"]
        assert scored[["input_head", "input_status_2"]].tolist() == ["Peru", "draft"]
        assert "input_tail" not in scored


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x\tPeru\tborders\tItaly\n", ["--columns", "2,3,4"], {"column 1": "x", "input_head": "Peru"}),
        (
            "head,relation,tail,note,,note\nPeru,borders,Italy,a,b,c\n",
            [],
            {"note": "a", "column 5": "b", "note_2": "c"},
        ),
        ('{"head": "Peru", "relation": "borders", "tail": "Italy", "note": "a"}\n', [], {"note": "a"}),
    ],
)
def test_columns_without_a_unique_name_are_kept(tmp_path, text, options, expected):
    (tmp_path / "input.txt").write_text(text)
    (record,) = invoke_command("score", MODEL_DIRECTORY, tmp_path / "input.txt", "--json", *options)
    assert record.items() >= expected.items()


def test_parquet_columns_keep_their_types(tmp_path):
    facts = {"head": ["country:PE"] * 2, "relation": ["borders"] * 2, "tail": ["country:IT"] * 2}
    extras = {"count": [2**60 + 1, None], "day": [datetime.date(2020, 1, 2)] * 2, "source": [{"page": 1}] * 2}
    table = pa.table(facts | extras | {"weight": [0.123456789, None]})
    parquet.write_table(table, tmp_path / "input.parquet")
    records = invoke_command(
        "score", MODEL_DIRECTORY, tmp_path / "input.parquet", "--out", tmp_path / "scored.parquet", "--json"
    )
    assert parquet.read_table(tmp_path / "scored.parquet", columns=table.column_names).to_pylist() == table.to_pylist()
    assert [record["count"] for record in records] == extras["count"]
    invoke_command("score", MODEL_DIRECTORY, tmp_path / "input.parquet", "--out", tmp_path / "scored.csv")
    assert read_text_table(tmp_path / "scored.csv")["weight"][0] == "0.123456789"


def test_a_file_with_only_a_header_gives_no_rows(tmp_path):
    (tmp_path / "input.csv").write_text("head,relation,tail,note\n")
    assert invoke_command("score", MODEL_DIRECTORY, tmp_path / "input.csv", "--json") == []
