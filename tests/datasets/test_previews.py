"""Previews have the types and the JSON values that Kedro-Viz requires."""

import inspect
import json

import numpy as np
import pandas as pd
import pytest
from graphs import PROJECT_ROOT, write_facts

from factpath.datasets import GraphFilesDataset, OptionalDataset, PreviewCachedDataset, SourcesDataset
from factpath.datasets.previews import build_json_preview, build_table_preview

STORED_RUN = PROJECT_ROOT / "tests/stored/format-1-full/run"


def get_preview_type(dataset):
    annotation = inspect.signature(dataset.preview).return_annotation
    return getattr(annotation, "__name__", annotation)


def test_previews_contain_only_values_that_kedro_viz_renders():
    table = pd.DataFrame({"score": [np.nan, 1.0], "is_true": [True, False], "vector": [np.arange(2), np.arange(1)]})
    assert build_table_preview(table, 1)["data"] == [[None, "true", "[0, 1]"]]
    assert build_json_preview({"mrr": float("nan")}) == '{"mrr": null}'


@pytest.mark.parametrize("wrapper_class", [OptionalDataset, PreviewCachedDataset])
def test_a_wrapper_delegates_the_preview_and_its_type(tmp_path, wrapper_class):
    table = wrapper_class({"type": "factpath.datasets.SpreadsheetDataset", "path": str(tmp_path / "a.csv")})
    assert table.preview() is None
    table.save(pd.DataFrame({"head": ["007", "=1+1", "c"]}))
    assert table.preview(nrows=2)["data"] == [["007"], ["=1+1"]]
    assert get_preview_type(table) == "TablePreview"

    document = wrapper_class({"type": "json.JSONDataset", "filepath": str(tmp_path / "a.json")})
    document.save({"a": 1})
    assert json.loads(document.preview()) == {"a": 1}
    assert get_preview_type(document) == "JSONPreview"
    assert not hasattr(wrapper_class({"type": "MemoryDataset"}), "preview")


def test_a_table_directory_previews_the_requested_table():
    corpus = OptionalDataset({"type": "factpath.datasets.TableDirectoryDataset", "folder": str(STORED_RUN / "corpus")})
    assert len(corpus.preview(nrows=1)["data"]) == 1
    assert "text" in corpus.preview(table="passages")["columns"]


def test_input_files_have_previews(tmp_path):
    path = write_facts(tmp_path / "facts.tsv", [("a", "r", "b")])
    assert GraphFilesDataset(str(path)).preview()["data"] == [["a", "r", "b"]]
    assert SourcesDataset(str(path), None, "text").preview()["data"] == [[str(path), path.stat().st_size]]
