"""The attribute values of a graph's entities and facts, from its tables and its literal-valued relations.

Only the facts that the graph has are read, so a held-out fact hides its own value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray
from factpath.graph.attributes.tables import get_attribute_name, get_declared_type
from factpath.graph.graph import Graph
from factpath.graph.literals import XSD, get_literal_texts
from factpath.graph.relation_properties import is_literal_valued

NODE = "node"  # a column of a node file
RELATION = "relation"  # a literal-valued relation
EDGE = "edge"  # a column of a fact file

_NUMERIC_DATATYPE = rf"\^\^<{XSD}(?:decimal|double|float|(?i:\w*(?:integer|int|long|short|byte)))>$"


class AttributeColumn(NamedTuple):
    name: str
    source: str  # NODE, RELATION or EDGE
    declared_type: str  # from the header or the RDF datatype
    keys: IntArray  # [values] entity ids, or [values, 3] facts if `source` is EDGE
    texts: pd.Series  # [values] none of which is empty


def iter_attribute_columns(graph: Graph) -> Iterator[AttributeColumn]:
    """Yield the node columns, the literal-valued relations and the edge columns."""
    yield from iter_node_columns(graph)
    for relation in np.flatnonzero(is_literal_valued(graph)):
        yield get_relation_column(graph, int(relation))
    yield from iter_edge_columns(graph)


def iter_node_columns(graph: Graph) -> Iterator[AttributeColumn]:
    table = graph.attributes.nodes
    if len(table):
        entity_ids = graph.entities.get_indexer(table.index)
        rows = np.flatnonzero(entity_ids >= 0)
        yield from _iter_table_columns(table, NODE, entity_ids, rows[np.argsort(entity_ids[rows])])


def iter_edge_columns(graph: Graph) -> Iterator[AttributeColumn]:
    table = graph.attributes.edges
    if isinstance(index := table.index, pd.MultiIndex):
        vocabularies = (graph.entities, graph.relations, graph.entities)
        facts = np.column_stack(
            [
                vocabulary.get_indexer(labels)[codes]
                for vocabulary, labels, codes in zip(vocabularies, index.levels, index.codes, strict=True)
            ]
        )
        rows = np.flatnonzero(graph.contains_facts(facts))
        yield from _iter_table_columns(table, EDGE, facts, rows[np.lexsort(facts[rows].T[::-1])])


def get_relation_column(graph: Graph, relation: int) -> AttributeColumn:
    """Return the tails of `relation` as values of its heads. A head may have several."""
    heads = graph.get_heads(2 * relation)
    head_indices, tails = graph.adjacency.get_answers(heads, np.full(len(heads), 2 * relation))
    labels = graph.entities[tails]
    is_numeric = len(labels) and labels.str.contains(_NUMERIC_DATATYPE).all()
    texts = pd.Series(get_literal_texts(labels).array)
    return AttributeColumn(
        graph.relations[relation], RELATION, "double" if is_numeric else "", heads[head_indices], texts
    )


def _iter_table_columns(table: pd.DataFrame, source: str, keys: IntArray, rows: IntArray) -> Iterator[AttributeColumn]:
    for header in table:
        value_rows = rows[(table[header] != "").to_numpy()[rows]]
        texts = pd.Series(table[header].array.take(value_rows))
        yield AttributeColumn(get_attribute_name(header), source, get_declared_type(header), keys[value_rows], texts)
