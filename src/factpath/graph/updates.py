"""Incremental updates of a graph. Every existing label keeps its id, so trained weights still apply."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray
from factpath.core.errors import FactpathError
from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.graph import Graph
from factpath.graph.scopes import add_scope_column


class Changes(NamedTuple):
    """The counts of what `add_facts` or `remove_facts` has changed."""

    facts: int
    entities: int
    relations: int
    false_facts: int  # newly known to be false
    removed_facts: int  # after `add_facts`, those of `false_facts` that the graph held as true
    skipped_false_facts: int  # rows with an entity or a relation that no true fact has


class GraphUpdate(NamedTuple):
    graph: Graph
    false_facts: IntArray  # [n, 3]
    changes: Changes


def add_facts(graph: Graph, facts: pd.DataFrame, false_facts: IntArray) -> GraphUpdate:
    """Add `facts`, a table of identifiers and `negated`. It overrides `graph` and the earlier `false_facts` [n, 3]."""
    true_rows = facts[~facts["negated"]]
    extended_graph = _add_labels(graph, true_rows)
    stated_true = extended_graph.with_facts(np.unique(extended_graph.encode_facts(true_rows), axis=0))
    false_ids = extended_graph.encode_facts(facts[facts["negated"]])
    is_skipped = (false_ids < 0).any(axis=1)
    stated_false = extended_graph.with_facts(np.unique(false_ids[~is_skipped], axis=0))
    if len(contradictions := stated_false.facts[stated_true.contains_facts(stated_false.facts)]):
        fact = ", ".join(extended_graph.decode_facts(contradictions).iloc[0])
        raise FactpathError(f"The fact ({fact}) is given as both true and false. Remove one of its rows.")
    added_facts = stated_true.facts[~extended_graph.contains_facts(stated_true.facts)]
    is_removed = stated_false.contains_facts(graph.facts)
    remaining_graph = extended_graph.remove_facts(is_removed)
    remaining_false_facts = false_facts[~stated_true.contains_facts(false_facts)]
    was_false = extended_graph.with_facts(false_facts).contains_facts(
        stated_false.facts
    ) & ~extended_graph.contains_facts(stated_false.facts)
    changes = Changes(
        facts=len(added_facts),
        entities=len(extended_graph.entities) - len(graph.entities),
        relations=len(extended_graph.relations) - len(graph.relations),
        false_facts=int((~was_false).sum()),
        removed_facts=int(is_removed.sum()),
        skipped_false_facts=int(is_skipped.sum()),
    )
    return GraphUpdate(
        remaining_graph.with_facts(np.concatenate([remaining_graph.facts, added_facts])),
        np.unique(np.concatenate([remaining_false_facts, stated_false.facts]), axis=0),
        changes,
    )


def remove_facts(graph: Graph, facts: IntArray, false_facts: IntArray) -> GraphUpdate:
    """Remove `facts` [n, 3] and their edge attributes. `false_facts` and all labels are kept."""
    is_removed = graph.with_facts(facts).contains_facts(graph.facts)
    edge_attributes = graph.attributes.edges
    if len(edge_attributes):
        is_obsolete = edge_attributes.index.isin(pd.MultiIndex.from_frame(graph.decode_facts(facts)))
        edge_attributes = edge_attributes[~is_obsolete]
    remaining_graph = replace(
        graph.remove_facts(is_removed), attributes=replace(graph.attributes, edges=edge_attributes)
    )
    changes = Changes(
        facts=0, entities=0, relations=0, false_facts=0, removed_facts=int(is_removed.sum()), skipped_false_facts=0
    )
    return GraphUpdate(remaining_graph, false_facts, changes)


def fill_nodes(graph: Graph, node_attributes: pd.DataFrame) -> Graph:
    """Fill the empty cells of `graph.nodes` from `node_attributes`, a table with the same layout."""
    aligned_attributes = node_attributes.reindex(index=graph.entities, columns=graph.nodes.columns, fill_value="")
    return replace(graph, nodes=graph.nodes.mask(graph.nodes == "", aligned_attributes))


def add_attributes(graph: Graph, node_rows: pd.DataFrame, facts: pd.DataFrame) -> Graph:
    """Add the attribute columns of resolved `node_rows` and true `facts`. Their values replace earlier ones."""
    attributes = AttributeTables.from_rows(node_rows, [facts])
    return replace(graph, attributes=graph.attributes.merge(attributes))


def _add_labels(graph: Graph, facts: pd.DataFrame) -> Graph:
    new_entities = pd.Index(pd.concat([facts["head"], facts["tail"]])).difference(graph.entities)
    new_nodes = add_scope_column(graph.nodes.reindex(new_entities, fill_value=""), [facts])
    new_relations = pd.Index(facts["relation"]).difference(graph.relations)
    return replace(
        graph, nodes=pd.concat([graph.nodes, new_nodes]).fillna(""), relations=graph.relations.append(new_relations)
    )
