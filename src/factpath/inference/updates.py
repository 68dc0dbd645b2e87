"""The same trained weights on a graph with more or fewer facts."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factpath.completion.mirror_evidence import add_mirror_evidence
from factpath.completion.predictor import LinkPredictor
from factpath.graph import updates
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.schema.coverage import add_covered_facts
from factpath.graph.updates import Changes, GraphUpdate
from factpath.inference.context import InferenceContext
from factpath.io.graphs.nodes import merge_nodes, read_attributed_node_rows, read_node_tables
from factpath.names.lookup import parse_statements, to_fact_table
from factpath.names.resolution import resolve_facts, resolve_nodes

type NodeFiles = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]


class PredictorUpdate(NamedTuple):
    predictor: LinkPredictor
    changes: Changes


def add_facts(context: InferenceContext, facts: Any, nodes: NodeFiles, *, encoding: str) -> PredictorUpdate:
    files = [nodes] if isinstance(nodes, str | os.PathLike) else nodes
    node_rows = read_attributed_node_rows(
        [table for file in files for table in read_node_tables(Path(file).expanduser(), encoding)]
    ).rows
    statements = parse_statements(facts, edge_attributes=context.graph.attributes.edges.columns)
    resolved = _resolve_facts(context, statements)
    covered_facts = add_covered_facts(context.graph, context.predictor.schema, resolved)
    update = updates.add_facts(context.graph, covered_facts, context.predictor.rejected_facts)
    resolved_nodes = resolve_nodes(
        node_rows, graph=update.graph, facts=resolved, old_entity_count=len(context.graph.nodes)
    )
    graph = updates.add_attributes(
        updates.fill_nodes(update.graph, merge_nodes(resolved_nodes)), resolved_nodes, resolved
    )
    if skipped_count := update.changes.skipped_false_facts:
        warnings.warn(f"Skipped {skipped_count} false facts with an unknown entity or relation.", stacklevel=3)
    return _apply_update(context, update._replace(graph=graph))


def remove_facts(context: InferenceContext, facts: Any) -> PredictorUpdate:
    graph = context.graph
    table = _resolve_facts(context, to_fact_table(facts))
    ids = graph.encode_facts(table)
    is_known = graph.contains_facts(ids)
    if not is_known.all():
        warnings.warn(
            f"Skipped {(~is_known).sum()} of {len(ids)} facts that the graph does not have, "
            f"such as ({', '.join(table[~is_known].iloc[0, :3])}).",
            stacklevel=3,
        )
    removed_facts = np.unique(ids[is_known], axis=0)
    update = _apply_update(context, updates.remove_facts(graph, removed_facts, context.predictor.rejected_facts))
    is_entailed = update.predictor.reasoner.is_entailed(to_forward_edges(removed_facts))
    if is_entailed.any():
        example = ", ".join(graph.decode_facts(removed_facts[is_entailed]).iloc[0])
        warnings.warn(
            f"{is_entailed.sum()} removed facts, such as ({example}), still "
            "follow from a mirror, a copy or a chain of facts, and keep the probability 1. Remove those too.",
            stacklevel=3,
        )
    return update


def _resolve_facts(context: InferenceContext, table: pd.DataFrame) -> pd.DataFrame:
    return resolve_facts(table, entities=context.entity_lookup, relations=context.relation_lookup)


def _apply_update(context: InferenceContext, update: GraphUpdate) -> PredictorUpdate:
    predictor = replace(context.predictor.bind_graph(update.graph), rejected_facts=update.false_facts)
    predictor = add_mirror_evidence(predictor, context.target_relations[::2] // 2)
    return PredictorUpdate(predictor, update.changes)
