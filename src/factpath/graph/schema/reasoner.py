"""The edges that a schema's certain laws entail or forbid in a graph. Nothing is materialized."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from factpath.core.arrays import BoolArray, IntArray, compute_run_offsets, concatenate_ranges, pack_pairs
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph
from factpath.graph.schema.index import GraphIndex, find_cycle_groups, is_reflexive
from factpath.graph.schema.laws import RESTATEMENT_TYPES, Schema
from factpath.graph.schema.reachability import Digraph

MIN_STORED_CLOSURE_FRACTION = 0.5
_CLOSURE_SAMPLE_SIZE = 10_000


class Chain(NamedTuple):
    """A path of the graph from an edge's head to its tail."""

    entities: list[int]
    steps: list[int]  # the directed relations between them


class _Hierarchy(NamedTuple):
    digraph: Digraph  # under an acyclic law, without the facts that are in a cycle: one of them is wrong
    is_transitive: bool
    is_acyclic: bool
    is_reflexive: bool
    stores_closure: bool


class RelationClasses:
    """The equivalence classes of directed relations under `pairs` [n, 2] of relations that state the same facts."""

    def __init__(self, pairs: IntArray, relation_count: int) -> None:
        pairs = np.concatenate([pairs, invert_relation(pairs)])
        matrix = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (relation_count, relation_count))
        class_ids = csgraph.connected_components(matrix, directed=False)[1]
        self._members = np.argsort(class_ids, kind="stable")
        offsets = compute_run_offsets(class_ids[self._members])
        self._starts = offsets[class_ids]
        self.sizes = np.diff(offsets)[class_ids]  # [directed relations]
        self.representatives = self._members[self._starts]  # [directed relations] the lowest id of each one's class

    @classmethod
    def from_schema(cls, index: GraphIndex, schema: Schema) -> Self:
        """Return the classes under the symmetric, inverse and equivalence laws of `schema`."""
        links = [
            (
                2 * index.get_relation_id(law.relation),
                2 * index.get_relation_id(law.other_relation or law.relation) + (law.law_type != "equivalent_to"),
            )
            for law in schema
            if law.law_type in RESTATEMENT_TYPES
        ]
        return cls(np.array(links, np.int64).reshape(-1, 2), index.graph.directed_relation_count)

    def get_members(self, relation: int) -> IntArray:
        return self._members[self._starts[relation] : self._starts[relation] + self.sizes[relation]]

    def expand_edges(self, edges: IntArray) -> tuple[IntArray, IntArray]:
        """Return the row in `edges` and the edge for each restatement of `edges` under another directed relation."""
        sizes = self.sizes[edges[:, 1]]
        rows = np.repeat(np.arange(len(edges)), sizes)
        restatements = edges[rows]
        restatements[:, 1] = self._members[concatenate_ranges(self._starts[edges[:, 1]], sizes)]
        is_other = restatements[:, 1] != edges[rows, 1]
        return rows[is_other], restatements[is_other]


class Reasoner:
    """Applies the certain laws of `schema` to the facts of `graph`. An empty schema entails and forbids nothing."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self.graph = graph
        self.index = GraphIndex(graph)
        self._laws = tuple(law for law in schema if law.is_certain)
        self.classes = RelationClasses.from_schema(self.index, self._laws)
        self._hierarchies: dict[int, _Hierarchy] = {}

    def is_entailed(self, edges: IntArray) -> BoolArray:
        """Return whether each edge follows from a restatement of it, or from a chain of a transitive relation."""
        if not self._has_laws[edges[:, 1]].any():
            return np.zeros(len(edges), bool)
        is_entailed = self._has_restatement(edges)
        for hierarchy, rows, pairs in self._group_by_hierarchy(edges):
            if hierarchy.is_transitive:
                is_entailed[rows] |= hierarchy.digraph.has_paths(pairs)
        return is_entailed

    def closes_cycle(self, edges: IntArray) -> BoolArray:
        """Return whether each edge would close a cycle of an acyclic relation."""
        closes_cycle = np.zeros(len(edges), bool)
        for hierarchy, rows, pairs in self._group_by_hierarchy(edges):
            if hierarchy.is_acyclic:
                is_loop = (pairs[:, 0] == pairs[:, 1]) & (not hierarchy.is_reflexive)
                closes_cycle[rows] = is_loop | hierarchy.digraph.has_paths(pairs[:, ::-1])
        return closes_cycle

    def find_chains(self, edges: IntArray) -> dict[int, Chain]:
        """Return, by row, the shortest chain of facts that entails each entailed edge that the graph lacks."""
        if not self._has_laws[edges[:, 1]].any():
            return {}
        new_rows = np.flatnonzero(~self.graph.adjacency.contains_edges(edges))
        new_edges = edges[new_rows]
        paths = {row: new_edges[row, ::2].tolist() for row in np.flatnonzero(self._has_restatement(new_edges))}
        for hierarchy, rows, pairs in self._group_by_hierarchy(new_edges):
            if hierarchy.is_transitive:
                for row, path in zip(rows, hierarchy.digraph.find_shortest_paths(pairs), strict=True):
                    if path:
                        paths.setdefault(row, path if path[0] == new_edges[row, 0] else path[::-1])
        step_edges = [(head, new_edges[row, 1], tail) for row, path in paths.items() for head, tail in pairwise(path)]
        steps = iter(self._find_stored_relations(np.array(step_edges, np.int64).reshape(-1, 3)).tolist())
        return {int(new_rows[row]): Chain(path, [next(steps) for _ in path[1:]]) for row, path in paths.items()}

    def generate_answers(
        self, heads: IntArray, relations: IntArray, max_answers: int, *, include_implicit: bool
    ) -> IntArray:
        """Return the edges of each query's `max_answers` nearest entailed tails that the graph lacks.

        Without `include_implicit`, it follows no chain of a hierarchy that the graph stores without its closure.
        """
        chunks: list[IntArray] = [np.zeros((0, 3), np.int64)]
        has_laws = self._has_laws[relations]
        for head, relation in zip(heads[has_laws].tolist(), relations[has_laws].tolist(), strict=True):
            follows_chains = self._is_transitive[relation] and (
                include_implicit or self._get_hierarchy(self._canonical_relations[relation]).stores_closure
            )
            if follows_chains or self.classes.sizes[relation] > 1:
                tails = self._search_tails(head, relation, max_answers, follows_chains=bool(follows_chains))
                chunks.append(_build_edges(np.column_stack([np.full(len(tails), head), tails]), relation))
        edges = np.concatenate(chunks)
        return edges[self.is_entailed(edges)]

    def list_entailed_edges(self, relations: IntArray, max_edges: int) -> IntArray:
        """Return up to `max_edges` entailed edges of the directed `relations` that the graph lacks, nearest first."""
        chunks: list[IntArray] = [np.zeros((0, 3), np.int64)]
        capacity = max_edges
        active_relations = relations[self._has_laws[relations]].tolist()
        for distance in count(1):
            if not (active_relations and capacity):
                break
            for position, relation in enumerate(active_relations):
                quota = -(-capacity // (len(active_relations) - position))
                edges = self._list_edges_at_distance(relation, distance, quota)
                chunks.append(edges)
                capacity -= len(edges)
            if distance == 1:
                active_relations = [relation for relation in active_relations if self._is_transitive[relation]]
            else:
                level_chunks = chunks[-len(active_relations) :]
                active_relations = [int(edges[0, 1]) for edges in level_chunks if len(edges)]
        return np.concatenate(chunks)

    def _search_tails(self, head: int, relation: int, max_tails: int, *, follows_chains: bool) -> IntArray:
        """Return the first `max_tails` unknown tails of a breadth-first search over the relation's class."""
        adjacency = self.graph.adjacency
        members = self.classes.get_members(relation)
        known_tails = adjacency.get_answers(np.array([head]), np.array([relation])).tails
        frontier = np.array([head])
        visited = np.array([head])
        while len(frontier) and len(visited) <= max_tails + len(known_tails):
            answers = adjacency.get_answers(np.repeat(frontier, len(members)), np.tile(members, len(frontier)))
            frontier = np.setdiff1d(answers.tails, visited)
            visited = np.concatenate([visited, frontier])
            if not follows_chains:
                break
        return visited[1:][~np.isin(visited[1:], known_tails)][:max_tails]

    def _list_edges_at_distance(self, relation: int, distance: int, max_edges: int) -> IntArray:
        if distance == 1:
            edges = _build_edges(self._get_class_pairs(relation), relation)
            return edges[~self.graph.adjacency.contains_edges(edges)][:max_edges]
        canonical_relation = self._canonical_relations[relation]
        pairs = self._get_hierarchy(canonical_relation).digraph.list_pairs_at_distance(distance, max_edges)
        return _build_edges(pairs[:, ::-1] if self._is_reversed[relation] else pairs, relation)

    def _has_restatement(self, edges: IntArray) -> BoolArray:
        rows, restatements = self.classes.expand_edges(edges)
        return np.bincount(rows[self.graph.adjacency.contains_edges(restatements)], minlength=len(edges)) > 0

    def _find_stored_relations(self, edges: IntArray) -> IntArray:
        """Return the directed relation under which the graph has each of `edges`."""
        relations = edges[:, 1].copy()
        missing_rows = np.flatnonzero(~self.graph.adjacency.contains_edges(edges))
        rows, restatements = self.classes.expand_edges(edges[missing_rows])
        is_stored = self.graph.adjacency.contains_edges(restatements)
        relations[missing_rows[rows[is_stored]]] = restatements[is_stored, 1]
        return relations

    def _group_by_hierarchy(self, edges: IntArray) -> Iterator[tuple[_Hierarchy, IntArray, IntArray]]:
        """Yield each hierarchy with its rows of `edges`, and their pairs [rows, 2] in its direction."""
        ordered_rows = np.flatnonzero(self._is_ordered[edges[:, 1]])
        canonical_relations = self._canonical_relations[edges[ordered_rows, 1]]
        for relation in np.unique(canonical_relations):
            rows = ordered_rows[canonical_relations == relation]
            pairs = edges[rows, ::2]
            is_reversed = self._is_reversed[edges[rows, 1]]
            yield self._get_hierarchy(relation), rows, np.where(is_reversed[:, None], pairs[:, ::-1], pairs)

    def _get_hierarchy(self, relation: int) -> _Hierarchy:
        if relation not in self._hierarchies:
            pairs = self._get_class_pairs(relation)
            is_acyclic = bool(self._is_acyclic[relation])
            digraph = Digraph(pairs[find_cycle_groups(pairs) < 0] if is_acyclic else pairs)
            closed_fraction = digraph.count_closed_paths(_CLOSURE_SAMPLE_SIZE).closed_fraction
            self._hierarchies[relation] = _Hierarchy(
                digraph=digraph,
                is_transitive=bool(self._is_transitive[relation]),
                is_acyclic=is_acyclic,
                is_reflexive=is_reflexive(pairs),
                stores_closure=closed_fraction >= MIN_STORED_CLOSURE_FRACTION,
            )
        return self._hierarchies[relation]

    def _get_class_pairs(self, relation: int) -> IntArray:
        pairs = np.concatenate([self.index.get_directed_pairs(member) for member in self.classes.get_members(relation)])
        return pairs[np.unique(pack_pairs(*pairs.T), return_index=True)[1]]

    def _build_relation_mask(self, law_type: str) -> BoolArray:
        """Return [directed relations]: whether the relation, a restatement or an inverse has a law of `law_type`."""
        relations = [2 * self.index.get_relation_id(law.relation) for law in self._laws if law.law_type == law_type]
        return np.isin(self._canonical_relations, self._canonical_relations[relations])

    @cached_property
    def _canonical_relations(self) -> IntArray:
        """[directed relations]: one id for a relation, its restatements and their inverses."""
        return self.classes.representatives & ~1

    @cached_property
    def _is_reversed(self) -> BoolArray:
        return self.classes.representatives != self._canonical_relations

    @cached_property
    def _is_transitive(self) -> BoolArray:
        return self._build_relation_mask("transitive")

    @cached_property
    def _is_acyclic(self) -> BoolArray:
        representatives = self.classes.representatives
        is_symmetric = representatives == representatives[invert_relation(np.arange(len(representatives)))]
        return np.asarray(self._build_relation_mask("acyclic") & ~is_symmetric)

    @cached_property
    def _is_ordered(self) -> BoolArray:
        return self._is_transitive | self._is_acyclic

    @cached_property
    def _has_laws(self) -> BoolArray:
        """[directed relations]: whether any law can entail an edge of the relation."""
        return self._is_transitive | (self.classes.sizes > 1)


def _build_edges(pairs: IntArray, relation: int) -> IntArray:
    return np.column_stack([pairs[:, 0], np.full(len(pairs), relation), pairs[:, 1]])
