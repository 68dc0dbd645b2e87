"""Monte Carlo tree search with PUCT, with one tree for each head of a batch."""

from typing import NamedTuple, Self

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray

STOP = 0  # the index of the stop action; the environment's actions follow it
EXPLORATION_WEIGHT = 2.0
DISCOUNT_FACTOR = 0.9
# A simulation that ends in STOP adds no node, so it is repeated, up to this many times.
MAX_SELECTION_ATTEMPTS = 8


class SearchForest(NamedTuple):
    """Node 0 of each tree is its root. Simulation s adds node s, or leaves it unused."""

    priors: FloatArray  # [trees, nodes, actions] 0 for an invalid action
    q_values: FloatArray  # [trees, nodes, actions] the network's Q
    visit_counts: FloatArray  # [trees, nodes, actions]
    returns: FloatArray  # [trees, nodes, actions] summed over the visits
    children: IntArray  # [trees, nodes, actions] 0 for none
    parents: IntArray  # [trees, nodes] -1 for the root and for unused nodes
    actions: IntArray  # [trees, nodes] that led to the node

    @classmethod
    def create_empty(cls, tree_count: int, node_count: int, action_count: int) -> Self:
        shape = (tree_count, node_count, action_count)
        return cls(
            priors=np.zeros(shape, np.float32),
            q_values=np.zeros(shape, np.float32),
            visit_counts=np.zeros(shape, np.float32),
            returns=np.zeros(shape, np.float32),
            children=np.zeros(shape, np.int32),
            parents=np.full((tree_count, node_count), -1),
            actions=np.full((tree_count, node_count), -1),
        )


@parallel.kernel
def select_leaves(forest: SearchForest, new_node: int) -> None:
    """Descend each tree to an action without a child, and attach `new_node` as its child."""
    for tree in range(len(forest.priors)):
        for _ in range(MAX_SELECTION_ATTEMPTS):
            node = 0
            action = _select_action(forest, tree, node)
            while forest.children[tree, node, action]:
                node = forest.children[tree, node, action]
                action = _select_action(forest, tree, node)
            if action != STOP:
                forest.children[tree, node, action] = new_node
                forest.parents[tree, new_node] = node
                forest.actions[tree, new_node] = action
                break
            _backpropagate_value(forest, tree, node, STOP, forest.q_values[tree, node, STOP])


@parallel.kernel
def backpropagate_values(forest: SearchForest, new_node: int) -> None:
    """Propagate the maximum Q-value of `new_node`, which the caller has set, to the root of each tree."""
    for tree in range(len(forest.priors)):
        if forest.parents[tree, new_node] >= 0:
            value = DISCOUNT_FACTOR * forest.q_values[tree, new_node].max()
            _backpropagate_value(forest, tree, forest.parents[tree, new_node], forest.actions[tree, new_node], value)


@parallel.kernel
def _select_action(forest: SearchForest, tree: int, node: int) -> int:
    """Return the valid action of `node` with the highest PUCT score."""
    visit_counts = forest.visit_counts[tree, node]
    priors = forest.priors[tree, node]
    exploration_scale = EXPLORATION_WEIGHT * np.sqrt(1 + visit_counts.sum())
    best_action = STOP
    best_score = -1.0
    for action in range(len(visit_counts)):
        if priors[action] > 0:
            total_value = forest.returns[tree, node, action] + forest.q_values[tree, node, action]
            score = (total_value + exploration_scale * np.sqrt(priors[action])) / (1 + visit_counts[action])
            if score > best_score:
                best_action = action
                best_score = score
    return best_action


@parallel.kernel
def _backpropagate_value(forest: SearchForest, tree: int, node: int, action: int, value: float) -> None:
    while node >= 0:
        forest.visit_counts[tree, node, action] += 1
        forest.returns[tree, node, action] += value
        action = forest.actions[tree, node]
        node = forest.parents[tree, node]
        value = DISCOUNT_FACTOR * value
