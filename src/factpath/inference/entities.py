"""What a model knows about one entity."""

import numpy as np
import pandas as pd

from factpath.core.arrays import compute_segment_ranks
from factpath.graph.adjacency import edges_to_facts
from factpath.graph.graph import Graph
from factpath.inference.context import InferenceContext
from factpath.inference.tables import build_fact_table


def list_known_facts(graph: Graph, entity_id: int, top_k: int) -> pd.DataFrame:
    adjacency = graph.adjacency
    relations = adjacency.group_relations[adjacency.entity_offsets[entity_id] : adjacency.entity_offsets[entity_id + 1]]
    groups, tails = adjacency.get_answers(np.full(len(relations), entity_id), relations)
    rows = np.sort(np.argsort(compute_segment_ranks(groups), kind="stable")[:top_k])
    edges = np.column_stack([np.full(len(rows), entity_id), relations[groups[rows]], tails[rows]])
    return build_fact_table(graph, edges_to_facts(edges), {}).drop_duplicates(ignore_index=True)


def list_compatible_queries(context: InferenceContext, entity_id: int) -> pd.DataFrame:
    graph = context.graph
    extractor = context.predictor.extractor
    relations = context.target_relations
    heads = np.full(len(relations), entity_id)
    order = np.argsort(-extractor.estimate_missing_edges(heads, relations), kind="stable")
    relations = relations[order[extractor.count_features.is_type_compatible(heads, relations)[order]]]
    answer_counts = graph.adjacency.locate_answers(heads[: len(relations)], relations)[1]
    sides = pd.array(np.where(relations & 1, "tail", "head"), "str")
    return pd.DataFrame({"relation": graph.relations[relations // 2], "side": sides, "known": answer_counts})
