"""Sparse matrices of a graph: random walk transitions, and entity vectors for cosine similarity."""

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import FloatArray
from factpath.graph.entity_types import infer_type_ids, select_primary_types
from factpath.graph.graph import Graph

MAX_WORD_FREQUENCY = 300
_WORD_PATTERN = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+"  # each Chinese or Japanese character is a word


class Neighborhoods:
    """Computed once per graph. `relation_vectors`, `neighbor_vectors` and `name_vectors` have normalized rows."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        entity_count = len(graph.nodes)
        self.degrees = graph.adjacency.get_degrees(np.arange(entity_count))
        self.primary_types = select_primary_types(graph)
        self.type_ids = infer_type_ids(graph)
        self.transitions = self.build_transition_matrix(np.ones(graph.directed_relation_count))
        self.transitions.sum_duplicates()
        self.relation_vectors = _compute_idf_vectors(graph.relation_entity_counts.T.tocsr())
        self.neighbor_vectors = _compute_idf_vectors(self.transitions)
        self.name_vectors = _build_name_vectors(graph.names)
        self.word_entity_matrix = self.name_vectors.T.tocsr()
        type_membership = sparse.csr_array(
            (np.ones(entity_count, np.float32), (self.type_ids, np.arange(entity_count)))
        )
        # [types, entities]: the number of an entity's neighbors that have each type
        self.type_neighbor_counts = type_membership @ (self.transitions > 0)
        self.type_neighbor_counts.sort_indices()
        self.type_transitions = sparse.diags_array(1 / type_membership.sum(axis=1)) @ type_membership @ self.transitions

    def build_transition_matrix(self, relation_weights: FloatArray) -> sparse.csr_array:
        """Return a random walk's step. A relation's weight grows with the square root of its edge count at the head."""
        adjacency = self.graph.adjacency
        heads = adjacency.group_heads
        group_sizes = adjacency.group_sizes
        group_weights = relation_weights[adjacency.group_relations] * np.sqrt(group_sizes)
        probabilities = (group_weights / np.bincount(heads, group_weights)[heads] / group_sizes).astype(np.float32)
        row_offsets = adjacency.group_offsets[adjacency.entity_offsets].astype(np.int32)
        shape = (adjacency.entity_count, adjacency.entity_count)
        return sparse.csr_array((np.repeat(probabilities, group_sizes), adjacency.tails.copy(), row_offsets), shape)


def _build_name_vectors(names: pd.Index) -> sparse.csr_array:
    """Return IDF vectors of the words in each name's last segment, without words above `MAX_WORD_FREQUENCY`."""
    words = (
        pd.Series(names.str.replace(r"^.*[:/#]", "", regex=True).str.lower())
        .str.findall(_WORD_PATTERN)
        .explode()
        .dropna()
    )
    columns, _ = pd.factorize(words)
    matrix = _compute_idf_vectors(
        sparse.csr_array((np.ones(len(words)), (words.index, columns)), (len(names), columns.max(initial=0) + 1))
    )
    matrix.data *= np.bincount(matrix.indices)[matrix.indices] <= MAX_WORD_FREQUENCY
    matrix.eliminate_zeros()
    return matrix


def _compute_idf_vectors(matrix: sparse.csr_array) -> sparse.csr_array:
    """Weight the nonzero entries by inverse document frequency, and scale each row to unit length."""
    matrix = sparse.csr_array((matrix > 0).astype(np.float32))
    matrix.data = np.log1p(matrix.shape[0] / matrix.sum(axis=0)[matrix.indices]).astype(np.float32)
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix
