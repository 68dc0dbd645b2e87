"""Paths between two kinds of node, for a relation that no word names: `cities in Peru`."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from factpath.questions.parsing.items import Features
from factpath.questions.parsing.matching import SchemaMatcher

MAX_BRIDGES = 4
MAX_FIRST_STEPS = 50
JUNCTION_COST = 0.3  # relative to that of another step


class Bridge(NamedTuple):
    steps: tuple[int, ...]
    features: Features
    is_locative: bool
    is_junction: bool  # whether it passes through a row of a junction table


class BridgeFinder:
    def __init__(self, matcher: SchemaMatcher) -> None:
        self.index = matcher.index
        self.labels = matcher.labels
        self.find_bridges = cache(self._find_bridges)
        self._count_edges = cache(self._compute_edge_count)

    def _find_bridges(self, source_kinds: int, target_kinds: int) -> list[Bridge]:
        """Return the most frequent steps from `source_kinds` to `target_kinds`, or else pairs of steps."""
        index = self.index
        first_steps = [step for step in index.list_steps(source_kinds) if self._is_canonical(step)]
        counts: dict[tuple[int, ...], int] = {
            (step,): self._count_edges(step, source_kinds, target_kinds) for step in first_steps
        }
        if not any(counts.values()) and not source_kinds & target_kinds:
            last_steps = [step ^ 1 for step in index.list_steps(target_kinds) if self._is_canonical(step ^ 1)]
            counts = {
                (first, last): min(
                    self._count_edges(first, source_kinds, index.domains[last]),
                    self._count_edges(last, index.domains[first ^ 1], target_kinds),
                )
                for first in first_steps[:MAX_FIRST_STEPS]
                for last in last_steps[:MAX_FIRST_STEPS]
                if first != last ^ 1
                and index.domains[first ^ 1] & index.domains[last]
                and self._has_inner_node(first, last)
            }
        paths = sorted((path for path in counts if counts[path]), key=lambda path: -counts[path])[:MAX_BRIDGES]
        return [
            self._create_bridge(path, math.log(counts[paths[0]] / counts[path]), bool(source_kinds & target_kinds))
            for path in paths
        ]

    def _create_bridge(self, steps: tuple[int, ...], rarity: float, is_loop: bool) -> Bridge:
        is_locative = all(self.labels[step // 2].is_locative for step in steps)
        free_step_count = sum(not self._is_junction_step(step) for step in steps)
        features = (
            ("bridge", 1.0 if free_step_count else JUNCTION_COST),
            ("bridge_second_step", float(free_step_count > 1)),
            ("bridge_rarity", min(rarity, 3.0)),
            ("bridge_is_role", max(map(self._compute_selectivity, steps))),
            ("bridge_loop", float(is_loop and not is_locative)),
            ("bridge_from_value", float(steps[0] & 1 and self.index.properties[steps[0] // 2].is_attribute)),
            *((f"bridge:{self.labels[step // 2].text}:{step & 1}", 1.0) for step in steps),
        )
        return Bridge(steps, features, is_locative, free_step_count < len(steps))

    def _is_junction_step(self, step: int) -> bool:
        """Return whether the heads' type is named after the tails' type, as `student course` is after `student`."""
        type_labels = self.labels[len(self.index.properties) :]
        head_labels, tail_labels = (
            [label for label, node_type in zip(type_labels, self.index.types, strict=True) if node_type.kinds == domain]
            for domain in self.index.domains[step & ~1 : (step | 1) + 1]
        )
        return any(set(tail.words) < set(head.words) for head in head_labels for tail in tail_labels if tail.text)

    def _compute_selectivity(self, step: int) -> float:
        """Return the fraction of the tails' kind that are no tail. It is high for a role such as `capital`."""
        tails = self.index.get_heads(step | 1)
        kind = np.bincount(self.index.node_kinds[tails]).argmax()
        is_declared = kind < self.index.declared_kind_count and not self.labels[step // 2].is_locative
        return max(1 - len(tails) / int((self.index.node_kinds == kind).sum()), 0.0) if is_declared else 0.0

    def _is_canonical(self, step: int) -> bool:
        return not step & 1 or step // 2 not in self.index.symmetric_properties

    def _has_inner_node(self, first: int, last: int) -> bool:
        """Return whether the node between two steps is more than a value that both ends happen to have."""
        is_shared_tail = not first & 1 and last & 1
        return not is_shared_tail or self.index.has_declared_kind(self.index.domains[first ^ 1])

    def _compute_edge_count(self, step: int, source_kinds: int, target_kinds: int) -> int:
        index = self.index
        if not index.domains[step] & source_kinds or not index.domains[step ^ 1] & target_kinds:
            return 0
        heads = index.get_heads(step)
        heads = heads[index.has_kinds(heads, source_kinds)]
        tails = index.adjacency.get_answers(heads, np.full(len(heads), step)).tails
        return int(index.has_kinds(tails, target_kinds).sum())
