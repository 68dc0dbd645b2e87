"""M-Walk: Q-learning on walks that Monte Carlo tree search generates."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import FloatArray, IntArray, select_top_k_per_group, subsample_rows
from factpath.graph.splits import TRAIN
from factpath.walkers import tree_search
from factpath.walkers.base import MASKED_LOGIT, ActionScorer, Walker, WalkerInputs
from factpath.walkers.environment import ActionSpace
from factpath.walkers.tree_search import DISCOUNT_FACTOR, STOP, SearchForest

WALKS_PER_TREE = 6
TEACHER_PATHS_PER_PAIR = 4


class Walks(NamedTuple):
    """Walks of up to `steps` steps, padded with -1."""

    entities: IntArray  # [..., steps + 1]
    relations: IntArray  # [..., steps]


class EncodedStep(NamedTuple):
    states: Tensor  # [walks, dimensions] of the GRU
    action_space: ActionSpace
    scores: Tensor  # [walks, 1 + max_actions], starting with `STOP`


class MWalk(Walker):
    """Shen, Chen, Huang, Guo and Gao (2018).

    A GRU encodes each action together with a summary of the available actions. Its state scores those actions and
    `STOP`: the sigmoid of a score is Q, and their softmax is the policy. Tree search, guided by the policy, generates
    the walks. Q-learning trains on them, with a reward of 1 for stopping at a true tail. Prediction searches again, and
    an entity's score is the fraction of simulations that stop at it, each weighted by its Q.

    Departures: a simulation adds one node and takes that node's maximum Q, rather than continuing until it stops.
    Entities are embedded by `ActionScorer`, and no walk visits one twice. Q-learning is off-policy, so it also trains
    on searched paths of the positive and negative training pairs: on a CPU, rewards are otherwise too sparse.
    """

    def __init__(self, walker_inputs: WalkerInputs) -> None:
        super().__init__(walker_inputs)
        dimensions = self.options.dimensions
        steps = self.options.steps
        self.scorer = ActionScorer(self.task, dimensions)
        self.gru = nn.GRUCell(2 * dimensions, dimensions)
        self.stop_scorer = nn.Sequential(nn.Linear(dimensions, dimensions), nn.ReLU(), nn.Linear(dimensions, 1))
        self.bias = nn.Parameter(torch.tensor(-2.0))
        paths = walker_inputs.routes()
        paths = paths.take((self.task.split_ids[paths.pair_indices] == TRAIN) & (paths.lengths <= steps))
        paths = paths.take(select_top_k_per_group(paths.pair_indices, paths.probabilities, TEACHER_PATHS_PER_PAIR))
        padding = ((0, 0), (0, max(steps - paths.relations.shape[1], 0)))
        entities, relations = (
            np.pad(array, padding, constant_values=-1).astype(np.int64) for array in (paths.entities, paths.relations)
        )
        self.teacher_walks = Walks(entities[:, : steps + 1], relations[:, :steps])
        self.teacher_rows = [
            np.flatnonzero(self.task.is_positive[paths.pair_indices] == label) for label in (True, False)
        ]

    def encode_step(self, states: Tensor | None, walks: Walks, depths: IntArray) -> EncodedStep:
        """Advance the GRU `states` by the step of each walk at `depths`, and score the next actions."""
        rows = np.arange(len(depths))
        entities = walks.entities[rows, depths]
        action_space = self.environment.get_action_space(entities)
        action_summaries = functional.embedding_bag(
            self.tensor(np.where(action_space.is_valid, action_space.relations, action_space.relations[:, :1])),
            self.scorer.relation_embeddings,
            mode="max",
        )
        step_embeddings = (
            self.scorer.embed_entities(entities)
            if states is None
            else self.scorer.embed_actions(walks.relations[rows, depths - 1], entities)
        )
        states = self.gru(torch.cat([step_embeddings, action_summaries], dim=1), states)
        action_space.is_valid[depths == self.options.steps] = False
        for depth, visited in enumerate(walks.entities.T):
            action_space.is_valid[:] &= action_space.entities != np.where(depth <= depths, visited, -1)[:, None]
        stop_scores = self.stop_scorer(states).masked_fill(self.tensor(depths[:, None] == 0), MASKED_LOGIT)
        scores = torch.cat([stop_scores, self.scorer(states, action_space)], dim=1) + self.bias
        return EncodedStep(states, action_space, scores)

    @torch.no_grad()
    def run_tree_search(self, heads: IntArray, simulation_count: int) -> tuple[Walks, FloatArray]:
        """Return the walk to each node [heads, nodes] and its value: its fraction of the stops times its Q-value."""
        shape = (len(heads), simulation_count + 1)
        forest = SearchForest.create_empty(*shape, self.options.width + 1)
        walks = Walks(np.full((*shape, self.options.steps + 1), -1), np.full((*shape, self.options.steps), -1))
        walks.entities[:, :, 0] = heads[:, None]
        action_relations, action_entities = np.zeros((2, *shape, self.options.width), np.int32)
        depths = np.zeros(shape, np.int64)
        states = self.bias.new_zeros(*shape, self.options.dimensions)
        trees = np.arange(len(heads))
        parent_states = None
        for node in range(simulation_count + 1):
            if node:
                tree_search.select_leaves(forest, node)
                if not len(trees := np.flatnonzero(forest.parents[:, node] >= 0)):
                    continue
                parents = forest.parents[trees, node]
                actions = forest.actions[trees, node] - 1
                parent_depths = depths[trees, parents]
                depths[trees, node] = parent_depths + 1
                walks.entities[trees, node] = walks.entities[trees, parents]
                walks.entities[trees, node, parent_depths + 1] = action_entities[trees, parents, actions]
                walks.relations[trees, node] = walks.relations[trees, parents]
                walks.relations[trees, node, parent_depths] = action_relations[trees, parents, actions]
                parent_states = states[self.tensor(trees), self.tensor(parents)]
            node_walks = Walks(walks.entities[trees, node], walks.relations[trees, node])
            node_states, action_space, scores = self.encode_step(parent_states, node_walks, depths[trees, node])
            states[self.tensor(trees), node] = node_states
            action_relations[trees, node] = action_space.relations
            action_entities[trees, node] = action_space.entities
            forest.q_values[trees, node] = scores.sigmoid().cpu().numpy()
            forest.priors[trees, node] = (scores.softmax(1) * (scores > MASKED_LOGIT / 2)).cpu().numpy()
            tree_search.backpropagate_values(forest, node)
        stop_counts = (forest.visit_counts[:, :, STOP] + 1) * (depths > 0)
        return walks, stop_counts / (stop_counts.sum(axis=1, keepdims=True) + 1e-9) * forest.q_values[:, :, STOP]

    def loss(self, edges: IntArray, rng: np.random.Generator) -> Tensor:
        searched_walks, values = self.run_tree_search(edges[:, 0], self.options.rollouts)
        trees, nodes = np.nonzero(searched_walks.relations[:, :, 0] >= 0)
        gumbel_keys = np.log(values[trees, nodes] + 1e-9) + rng.gumbel(size=len(trees))
        sample = select_top_k_per_group(trees, gumbel_keys, WALKS_PER_TREE)
        sampled_nodes = (trees[sample], nodes[sample])
        teacher_rows = np.concatenate([subsample_rows(rows, 2 * len(edges), rng) for rows in self.teacher_rows])
        walks = Walks(
            np.concatenate([searched_walks.entities[sampled_nodes], self.teacher_walks.entities[teacher_rows]]),
            np.concatenate([searched_walks.relations[sampled_nodes], self.teacher_walks.relations[teacher_rows]]),
        )
        return self._compute_q_loss(walks)

    def _compute_q_loss(self, walks: Walks) -> Tensor:
        """Regress Q(`STOP`) on the reward, and each step's Q-value on the discounted maximum Q of the next state."""
        states = self.encode_step(None, walks, np.zeros(len(walks.entities), np.int64)).states
        loss = 0 * self.bias
        walk_count = max(len(walks.entities), 1)
        for depth in range(1, self.options.steps + 1):
            is_active = walks.relations[:, depth - 1] >= 0
            if not is_active.any():
                break
            walks = Walks(walks.entities[is_active], walks.relations[is_active])
            states = states[self.tensor(is_active)]
            relations = walks.relations[:, depth - 1]
            entities = walks.entities[:, depth]
            _, fan_outs = self.environment.adjacency.locate_answers(walks.entities[:, depth - 1], relations)
            selected_actions = ActionSpace(
                relations=relations[:, None],
                entities=entities[:, None],
                log_fan_outs=np.log(fan_outs, dtype=np.float32)[:, None],
                is_valid=np.ones((len(entities), 1), bool),
            )
            action_scores = self.scorer(states, selected_actions)
            states, _, scores = self.encode_step(states, walks, np.full(len(entities), depth))
            rewards = self.tensor(self.rewards(walks.entities[:, 0], entities)).float()
            targets = torch.cat([DISCOUNT_FACTOR * scores.detach().amax(1).sigmoid(), rewards])
            logits = torch.cat([action_scores[:, 0] + self.bias, scores[:, STOP]])
            loss = loss + functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        return loss / walk_count

    def score(self, rows: IntArray) -> FloatArray:
        def search_end_entities(heads: IntArray) -> tuple[IntArray, FloatArray]:
            walks, values = self.run_tree_search(heads, self.options.search)
            lengths = (walks.relations >= 0).sum(axis=2, keepdims=True)
            return np.take_along_axis(walks.entities, lengths, 2)[:, :, 0], values

        return self.score_by_ends(rows, search_end_entities)
