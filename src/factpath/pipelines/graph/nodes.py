"""Nodes of the `graph` pipeline. They are skipped for a benchmark of questions, which has no graph."""

from typing import Any

import numpy as np
import pandas as pd

from factpath.core.options import to_string_list
from factpath.graph.schema.coverage import add_covered_facts
from factpath.graph.splits import SPLIT_NAMES, SplitOptions, Splits
from factpath.io.graphs.files import GraphFiles, read_graph, split_graph
from factpath.io.graphs.schema_file import SchemaFile, build_schema, check_schema_labels
from factpath.io.graphs.summary import summarize_graph
from factpath.io.graphs.verdicts import merge_verdicts, move_accepted_to_training
from factpath.pipelines.skipping import skip_if_absent
from factpath.store.table_directory import TableDirectory


def select_graph_source(
    files: GraphFiles, freebase_graph: TableDirectory, merged_graph: TableDirectory, dump: Any, encyclopedias: Any
) -> GraphFiles:
    """Return the graph that this run built from `dump` or `encyclopedias`, or else `files`."""
    if dump:
        return read_graph(freebase_graph.path)
    if encyclopedias:
        return read_graph(merged_graph.path)
    return files


@skip_if_absent()
def cover_verdicts(files: GraphFiles, verdicts: pd.DataFrame, schema_file: SchemaFile) -> pd.DataFrame:
    """Extend each verdict to its fact's mirror and copies. An invalid `schema_file` fails here, before any training."""
    check_schema_labels(schema_file, files.graph)
    if verdicts.empty:
        return verdicts
    schema = build_schema(files.graph, schema_file)
    return add_covered_facts(files.graph, schema, verdicts)


@skip_if_absent()
def apply_verdicts(files: GraphFiles, verdicts: pd.DataFrame) -> GraphFiles:
    return merge_verdicts(files, verdicts)


@skip_if_absent(output_count=2)
def split_facts(
    files: GraphFiles, verdicts: pd.DataFrame, requested_relations: Any, options: SplitOptions, seed: int
) -> tuple[Splits, dict[str, Any]]:
    """Return the training, validation and test splits, and the graph's summary."""
    splits = split_graph(files, to_string_list(requested_relations), options, seed)
    return move_accepted_to_training(splits, files, verdicts), summarize_graph(files)


@skip_if_absent()
def export_splits(splits: Splits) -> pd.DataFrame:
    return splits.graph.decode_facts(splits.graph.facts).assign(split=np.array(SPLIT_NAMES)[splits.split_ids])
