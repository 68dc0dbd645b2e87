"""The paths that explain a fact. Every interface gets them here, so all give the same first paths."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from factpath.completion.predictor import LinkPredictor
from factpath.completion.redundancy import MIN_CANDIDATE_CONFIDENCE
from factpath.core.arrays import IntArray, compute_group_offsets, make_batch_slices
from factpath.fewshot.analogy import induce_rules
from factpath.graph.adjacency import Adjacency, edges_to_facts, to_forward_edges
from factpath.graph.graph import Graph
from factpath.rules.best_paths import find_best_paths
from factpath.rules.path_rules import Rules
from factpath.traversal.path_search import find_paths

MAX_DISPLAYED_PATHS = 3
MAX_PATHS_PER_FACT = 1000
_FACTS_PER_CHUNK = 256


class ExplanationPath(NamedTuple):
    entities: list[int]
    steps: list[int]  # the directed relations between them

    @classmethod
    def from_padded(cls, entities: Iterable[int], steps: Iterable[int]) -> Self:
        return cls([int(entity) for entity in entities if entity >= 0], [int(step) for step in steps if step >= 0])

    @property
    def facts(self) -> IntArray:
        """[steps, 3]: the fact that each step uses."""
        return edges_to_facts(np.array([self.entities[:-1], self.steps, self.entities[1:]], np.int64).T)


class WeightedPath(NamedTuple):
    weight: float
    path: ExplanationPath
    rule_id: int = -1


def _find_redundant_paths(predictor: LinkPredictor, edges: IntArray) -> Iterator[tuple[int, WeightedPath]]:
    """Yield each mirror or copy that the graph has, weighted by the confidence of its relation pair."""
    implying_edges = predictor.redundant_relations.find_implying_edges(predictor.extractor.graph.adjacency, edges)
    for row, step, confidence in zip(*implying_edges, strict=True):
        head, _, tail = edges[row]
        if confidence >= MIN_CANDIDATE_CONFIDENCE and head != tail:  # a self-loop is its own mirror
            yield row, WeightedPath(float(confidence), ExplanationPath.from_padded([head, tail], [step]))


def _find_entailment_chains(predictor: LinkPredictor, edges: IntArray) -> Iterator[tuple[int, WeightedPath]]:
    for row, entailment_chain in predictor.reasoner.find_chains(edges).items():
        yield row, WeightedPath(1.0, ExplanationPath(*entailment_chain))


# The sources of paths besides the mined rules. Each takes forward edges [n, 3], and yields rows with their paths.
PATH_SOURCES: tuple[Callable[[LinkPredictor, IntArray], Iterable[tuple[int, WeightedPath]]], ...] = (
    _find_entailment_chains,
    _find_redundant_paths,
)


def find_explanation_paths(
    predictor: LinkPredictor, facts: IntArray, top_k: int = MAX_DISPLAYED_PATHS
) -> list[list[WeightedPath]]:
    """Return for each of `facts` [n, 3] its `top_k` paths from the head to the tail, by descending weight.

    They depend only on the fact, not on the query or the batch, and none is the fact's own edge.
    """
    edges = to_forward_edges(facts)
    return _rank_paths(
        predictor.extractor.graph.adjacency,
        predictor.extractor.components.rules,
        edges,
        top_k=min(top_k, MAX_PATHS_PER_FACT),
        extra_paths=chain.from_iterable(find_source_paths(predictor, edges) for find_source_paths in PATH_SOURCES),
        excluded_steps=edges[:, 1],
    )


def find_fewshot_paths(graph: Graph, examples: IntArray, facts: IntArray, *, label: str) -> list[list[WeightedPath]]:
    """Return the paths of `facts` of relation 0, which the (head, tail) `examples` define and `label` names."""
    excluded_step = 2 * graph.relations.get_loc(label) if label in graph.relations else -1
    return _rank_paths(
        graph.adjacency,
        induce_rules(graph, examples),
        facts,
        top_k=MAX_DISPLAYED_PATHS,
        extra_paths=(),
        excluded_steps=np.full(len(facts), excluded_step),
    )


def _rank_paths(
    adjacency: Adjacency,
    rules: Rules,
    edges: IntArray,
    *,
    top_k: int,
    extra_paths: Iterable[tuple[int, WeightedPath]],
    excluded_steps: IntArray,
) -> list[list[WeightedPath]]:
    """Merge `extra_paths` with the paths of `rules`. An edge with neither gets its shortest paths, with weight 0."""
    paths_by_row: list[list[WeightedPath]] = [[] for _ in edges]
    for row, path in chain(extra_paths, _find_rule_paths(adjacency, rules, edges, top_k)):
        paths_by_row[row].append(path)
    paths_by_row = [
        _select_distinct_paths(sorted(paths, key=lambda path: -path.weight), excluded_step=excluded_step, top_k=top_k)
        for paths, excluded_step in zip(paths_by_row, excluded_steps.tolist(), strict=True)
    ]
    unexplained_rows = np.flatnonzero([not paths for paths in paths_by_row])
    shortest_paths = _find_shortest_paths(adjacency, edges[unexplained_rows], max(rules.bodies.shape[1], 3))
    for row, paths in zip(unexplained_rows.tolist(), shortest_paths, strict=True):
        paths_by_row[row] = _select_distinct_paths(paths, excluded_step=int(excluded_steps[row]), top_k=top_k)
    return paths_by_row


def _select_distinct_paths(paths: Iterable[WeightedPath], *, excluded_step: int, top_k: int) -> list[WeightedPath]:
    """Return the first `top_k` paths, without `excluded_step` and repeats that differ only in edge directions."""
    paths_by_key: dict[tuple[int, ...], WeightedPath] = {}
    for weighted_path in paths:
        entities, steps = weighted_path.path
        if steps != [excluded_step]:
            paths_by_key.setdefault((*entities, *(step // 2 for step in steps)), weighted_path)
        if len(paths_by_key) == top_k:
            break
    return list(paths_by_key.values())


def _find_rule_paths(
    adjacency: Adjacency, rules: Rules, edges: IntArray, top_k: int
) -> Iterator[tuple[int, WeightedPath]]:
    for chunk in make_batch_slices(len(edges), _FACTS_PER_CHUNK):
        best = find_best_paths(adjacency, rules, edges[chunk], top_k)
        has_path = best.rule_ids >= 0
        rule_ids = best.rule_ids[has_path]
        columns = (
            chunk.start + np.nonzero(has_path)[0],
            best.weights[has_path],
            rule_ids,
            rules.lengths[rule_ids],
            best.entities[has_path],
            rules.bodies[rule_ids],
        )
        for row, weight, rule_id, length, entities, steps in zip(*(column.tolist() for column in columns), strict=True):
            yield row, WeightedPath(weight, ExplanationPath(entities[: length + 1], steps[:length]), rule_id)


def _find_shortest_paths(adjacency: Adjacency, edges: IntArray, max_length: int) -> Iterator[Iterator[WeightedPath]]:
    """Yield for each edge its paths by length, then by descending random-walk probability. They are built lazily."""
    for chunk in make_batch_slices(len(edges), _FACTS_PER_CHUNK):
        paths = find_paths(adjacency, edges[chunk, 0], edges[chunk, 2], max_length, max_paths=50)
        order = np.lexsort((-paths.probabilities, (paths.relations >= 0).sum(axis=1), paths.pair_indices))
        for start, stop in pairwise(compute_group_offsets(paths.pair_indices, chunk.stop - chunk.start)):
            rows = order[start:stop]
            yield (
                WeightedPath(0.0, ExplanationPath.from_padded(entities.tolist(), steps.tolist()))
                for entities, steps in zip(paths.entities[rows], paths.relations[rows], strict=True)
            )
