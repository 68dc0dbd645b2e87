"""Merging of aligned English and Chinese encyclopedias into one graph and one corpus."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from factpath.core.arrays import IntArray
from factpath.graph.graph import LIST_SEPARATOR
from factpath.io.streams import Batch
from factpath.store.table_directory import TableDirectory
from factpath.text.alignment.entity_index import ENTITY_KEY_COLUMNS, EntityIndex, EntityLookup, add_source_column
from factpath.text.readers.corpus import LINK_LIST_TYPE

MAX_DESCRIPTION_CHARACTERS = 300


def merge_encyclopedias(corpus: TableDirectory, index: EntityIndex, alignment: TableDirectory) -> Iterator[Batch]:
    """Yield batches of `alignment`, `nodes`, `facts` and `text`, given the output `alignment` of `align_languages`."""
    clusters = alignment.read_table("clusters")
    cluster_ids = clusters["cluster_id"].to_numpy()
    labels = (index.entities["source"] + ":" + index.entities["title"]).to_numpy(object)[cluster_ids]
    is_matched = cluster_ids != np.arange(len(cluster_ids))
    matches = clusters[ENTITY_KEY_COLUMNS].assign(
        entity=labels, matched=is_matched, probability=clusters["probability"].where(is_matched)
    )
    yield "alignment", pa.Table.from_pandas(matches, preserve_index=False)
    yield "nodes", _build_node_table(index, cluster_ids, labels)
    yield "facts", _build_fact_table(index.facts, labels)
    for passages in corpus.iter_batches("passages"):
        yield "text", _relabel_passages(passages, index.lookup, labels)


def _build_node_table(index: EntityIndex, cluster_ids: IntArray, labels: np.ndarray) -> pa.Table:
    representatives = np.unique(cluster_ids)
    entities = index.build_source(cluster_ids, representatives, language="")
    columns = {
        "id": labels[representatives],
        "name": [names[0] for names in entities.names],
        "synonyms": [LIST_SEPARATOR.join(names[1:]) for names in entities.names],
        "description": [text.split("\n")[0][:MAX_DESCRIPTION_CHARACTERS] for text in entities.texts],
    }
    return pa.table(columns, schema=pa.schema(dict.fromkeys(columns, pa.string())))


def _build_fact_table(facts: pd.DataFrame, labels: np.ndarray) -> pa.Table:
    facts = facts.assign(
        head=labels[facts["head_index"]], tail=facts["tail"].mask(facts["tail_index"] >= 0, labels[facts["tail_index"]])
    )
    columns = ["head", "relation", "tail", "source", "document"]
    return pa.table(facts[columns].drop_duplicates(), schema=pa.schema(dict.fromkeys(columns, pa.string())))


def _relabel_passages(passages: pa.Table, lookup: EntityLookup, labels: np.ndarray) -> pa.Table:
    """Replace each passage's `id` and link targets with `labels`, the identifiers of the merged graph."""
    rows = add_source_column(passages.drop_columns("links").to_pandas())
    subjects = lookup.find_entities(rows["source"], lookup.resolver.get_subjects(rows))
    links = [
        [
            link | {"target": labels[entity]}
            for link in passage_links
            if (entity := lookup.find_entity(source, link["target"])) >= 0
        ]
        for source, passage_links in zip(rows["source"], passages["links"].to_pylist(), strict=True)
    ]
    columns = {name: rows[name] for name in ("title", "text", "source", "language")}
    columns["id"] = [
        labels[subject] if subject >= 0 else document
        for subject, document in zip(subjects, rows["document"], strict=True)
    ]
    schema = pa.schema(dict.fromkeys(columns, pa.string()) | {"links": LINK_LIST_TYPE})
    return pa.table(columns | {"links": links}, schema=schema)
