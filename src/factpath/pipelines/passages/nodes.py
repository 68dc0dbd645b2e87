"""Nodes of the `passages` pipeline."""

from typing import Any

from factpath.datasets.absent import ABSENT, Absent
from factpath.datasets.sources import Sources
from factpath.pipelines.skipping import skip_if_absent
from factpath.search.index import IndexOptions
from factpath.store.table_directory import TableDirectory, TableStream


def read_text_corpus(
    files: Sources | Absent, merged_graph: TableDirectory, dump: Any, encyclopedias: Any
) -> TableStream | Absent:
    """Read `files`. If the run builds its graph and `text` is not set, read only that graph's text, if any."""
    if (dump or encyclopedias) and (files is ABSENT or not files.is_explicit):
        files = Sources([merged_graph.path / "text"]) if encyclopedias else ABSENT
    return ABSENT if files is ABSENT else files.read_corpus()


@skip_if_absent()
def count_corpus_rows(corpus: TableDirectory) -> dict[str, float]:
    return corpus.get_row_counts("corpus")


@skip_if_absent()
def index_passages(corpus: TableDirectory, options: IndexOptions) -> tuple[TableDirectory, IndexOptions]:
    """Pass the inputs to `PassageIndexDataset`, which builds the index because it has the server's credentials."""
    return corpus, options
