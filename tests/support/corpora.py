"""Small corpora, graphs with names, and optional test resources that environment variables locate."""

import json
import os

import pandas as pd
import pytest
from graphs import PROJECT_ROOT

from factpath.graph.graph import FACT_COLUMNS, NODE_COLUMNS
from factpath.io.graphs.files import build_graph_files
from factpath.store.table_directory import TableDirectory, TableStream
from factpath.text.readers.corpus import read_corpus_tables

SAMPLE_DIRECTORY = PROJECT_ROOT / "data/01_raw/sample"


def get_env_or_skip(variable_name):
    return os.environ.get(variable_name) or pytest.skip(f"{variable_name} is not set")


def write_table_directory(directory, batches):
    TableDirectory(directory).write_tables(TableStream(os.urandom(8).hex(), batches))
    return TableDirectory(directory)


def write_documents(path, documents):
    """Write `documents` as JSON Lines. Each is a dictionary of fields or a text."""
    rows = [
        {"id": f"d{index}", "text": document} if isinstance(document, str) else document
        for index, document in enumerate(documents)
    ]
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return path


def make_corpus(directory, documents):
    return write_table_directory(
        directory / "corpus", read_corpus_tables([write_documents(directory / "text.jsonl", documents)], "utf-8")
    )


def make_named_graph(facts, *, nodes=()):
    """`nodes` are rows of an id and, optionally, name, synonyms, type and description."""
    node_table = pd.DataFrame([[*row, "", "", "", ""][:5] for row in nodes], columns=["id", *NODE_COLUMNS], dtype="str")
    return build_graph_files(
        PROJECT_ROOT, pd.DataFrame(facts, columns=FACT_COLUMNS).assign(part=0), node_table.set_index("id"), ""
    ).graph
