"""Nodes of the `nyt` pipeline."""

from collections.abc import Iterator

import pandas as pd

from factpath.graph.splits import Splits
from factpath.pipelines.skipping import skip_if_absent
from factpath.store.table_directory import TableDirectory, TableStream
from factpath.text.extraction import distant_supervision
from factpath.text.mentions import link_corpus
from factpath.text.recognition import MentionOptions
from factpath.training.checkpoints import compute_cache_key


@skip_if_absent()
def link_mentions(corpus: TableDirectory, splits: Splits, options: MentionOptions) -> TableStream:
    node_hashes = pd.util.hash_pandas_object(splits.training_graph.nodes).to_numpy()
    key = compute_cache_key([corpus.summary["key"], splits.fingerprint, node_hashes, options])
    return TableStream(key, link_corpus(corpus, splits.training_graph, options))


@skip_if_absent()
def label_pairs(sentences: TableDirectory, splits: Splits) -> TableStream:
    return TableStream(sentences.summary["key"], distant_supervision.label_pairs(sentences, splits.training_graph))


@skip_if_absent()
def export_nyt10_files(pairs: TableDirectory) -> dict[str, Iterator[str]]:
    return distant_supervision.format_nyt10_files(pairs)


@skip_if_absent()
def count_pairs(sentences: TableDirectory, pairs: TableDirectory) -> dict[str, float]:
    counts = distant_supervision.count_mentions_and_pairs(sentences, pairs)
    return sentences.get_row_counts("nyt") | {f"nyt.{key}": count for key, count in counts.items()}
