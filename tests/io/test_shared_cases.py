"""The collection of exports beside the real data, in `$FACTPATH_DATA/../cases`, where it is present."""

import csv
import os
import re
from pathlib import Path

import pytest
from inputs import parse_hints

from factpath import FactpathError
from factpath.io.graphs.files import read_graph

CASE_DIRECTORY = Path(os.environ.get("FACTPATH_DATA", "absent")).parent / "cases"
FAULT_COUNTS = {"literals.ttl": [9, 9, 6], "unknown-header.csv": [20, 25, 3], "unknown-header-order.csv": [198, 120, 3]}


def read_expectations(directory):
    with (directory / "expected.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def count_elements(path, **options):
    graph = read_graph(path, **options).graph
    return [len(graph.facts), len(graph.entities), len(graph.relations)]


@pytest.mark.skipif(not (CASE_DIRECTORY / "expected.tsv").exists(), reason="FACTPATH_DATA has no cases beside it")
def test_each_shared_case_gives_its_result():
    expected = {f"faults/{name}": counts for name, counts in FAULT_COUNTS.items()}
    for row in read_expectations(CASE_DIRECTORY / "exports"):
        expected[f"exports/{row['path']}"] = [int(row[key]) for key in ("facts", "entities", "relations")]
    for row in read_expectations(CASE_DIRECTORY):
        path = CASE_DIRECTORY / row["file"]
        counts = list(map(int, re.findall(r"\d+", row["result"])))
        if row["result"].startswith("refused: "):
            with pytest.raises(FactpathError, match=f"{path.name}, {row['result'].removeprefix('refused: ')}"):
                read_graph(path)
        elif "names the encoding" in row["why"]:
            with pytest.raises(FactpathError) as raised:
                read_graph(path)
            assert count_elements(path, encoding=parse_hints(raised.value)[0][1]) == counts
        else:
            expected[row["file"]] = counts
    assert {name: count_elements(CASE_DIRECTORY / name) for name in expected} == expected
