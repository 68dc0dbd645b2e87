"""GMH: a walker that fuses local scores from its walk history with global scores from a pretrained embedding."""

import math
from typing import NamedTuple, Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from factpath.core.arrays import FloatArray, IntArray
from factpath.embeddings.base import Ranker
from factpath.walkers.base import MASKED_LOGIT, ActionScorer, Walker, WalkerInputs, sample_actions
from factpath.walkers.environment import ActionSpace

SELF_LOOP = 0  # the index of the self-loop action; the environment's actions follow it
MAX_SELF_LOOPS = 2
MAX_ACTION_DROPOUT = 0.5
ENTROPY_WEIGHT = 0.05


class RolloutState(NamedTuple):
    """The state of a batch of rollouts."""

    query_indices: IntArray  # [walkers] the index of each walker's head in the batch
    entities: IntArray
    self_loop_counts: IntArray  # consecutive self-loops
    lstm_state: tuple[Tensor, Tensor]

    def take(self, rows: IntArray) -> Self:
        index = torch.as_tensor(rows, device=self.lstm_state[0].device)
        hidden, cell = (tensor.index_select(0, index) for tensor in self.lstm_state)
        return type(self)(self.query_indices[rows], self.entities[rows], self.self_loop_counts[rows], (hidden, cell))


class ScoredActions(NamedTuple):
    action_space: ActionSpace
    fused_scores: Tensor  # [walkers, 1 + max_actions], starting with `SELF_LOOP`
    global_scores: FloatArray  # [walkers, 1 + max_actions]


class Gmh(Walker):
    """Zhang, Zhang, Wang, Liang, Lei, Sun, Jatowt and Yang (2021).

    An action's local score comes from an LSTM over the walk, and its global score is ConvE's for the entity that
    it leads to as the query's answer. In training, by REINFORCE, actions with a low global score are dropped more
    often. A walker stops after repeated self-loops. It predicts by beam search.

    Departures: the two scores are fused by a weighted sum of their logits, with a weight learned for each hop.
    Entities are embedded by `ActionScorer`, and the probabilities of the beams that end at one entity are summed.
    """

    pretrained = "conve"

    def __init__(self, walker_inputs: WalkerInputs) -> None:
        super().__init__(walker_inputs)
        dimensions = self.options.dimensions
        self.score_all = cast(Ranker, walker_inputs.embedding).score_all
        self.scorer = ActionScorer(self.task, dimensions)
        self.lstm = nn.LSTMCell(dimensions, dimensions)
        self.self_loop_embedding = nn.Parameter(0.3 * torch.randn(dimensions))
        self.self_loop_scorer = nn.Linear(dimensions, 1)
        self.global_score_weights = nn.Parameter(torch.full((self.options.steps,), 0.5))

    def initialize_rollouts(self, heads: IntArray) -> RolloutState:
        lstm_state = self.lstm(self.scorer.embed_entities(heads))
        return RolloutState(np.arange(len(heads)), heads, np.zeros(len(heads), int), lstm_state)

    def compute_global_scores(self, heads: IntArray) -> FloatArray:
        """Return standardized scores [heads, entities + 1]. The last column, of zeros, is for untrained entities."""
        scores = self.score_all(heads, np.full(len(heads), self.task.relation))
        sample = scores[:, :: math.ceil(scores.shape[1] / 1000)]
        centered_scores = scores - sample.mean(axis=1, keepdims=True)
        global_scores = np.zeros((len(heads), scores.shape[1] + 1), np.float32)
        np.divide(centered_scores, sample.std(axis=1, keepdims=True) + 1e-6, out=global_scores[:, :-1])
        return global_scores

    def score_actions(self, state: RolloutState, global_scores: FloatArray, hop: int) -> ScoredActions:
        action_space = self.environment.get_action_space(state.entities)
        action_space.is_valid[state.self_loop_counts >= MAX_SELF_LOOPS] = False
        targets = np.minimum(np.column_stack([state.entities, action_space.entities]), global_scores.shape[1] - 1)
        action_global_scores = global_scores[state.query_indices[:, None], targets]
        hidden, _ = state.lstm_state
        local_scores = torch.cat([self.self_loop_scorer(hidden), self.scorer(hidden, action_space)], dim=1)
        fused_scores = local_scores + self.global_score_weights[hop] * self.tensor(action_global_scores)
        return ScoredActions(action_space, fused_scores, action_global_scores)

    def apply_actions(
        self, state: RolloutState, action_space: ActionSpace, rows: IntArray, actions: IntArray
    ) -> RolloutState:
        """Return the state of the walkers in `rows` after they take `actions`."""
        state = state.take(rows)
        is_self_loop = actions == SELF_LOOP
        next_entities = np.where(is_self_loop, state.entities, action_space.entities[rows, actions - 1])
        action_embeddings = torch.where(
            self.tensor(is_self_loop[:, None]),
            self.self_loop_embedding,
            self.scorer.embed_actions(action_space.relations[rows, actions - 1], next_entities),
        )
        self_loop_counts = (state.self_loop_counts + 1) * is_self_loop
        lstm_state = self.lstm(action_embeddings, state.lstm_state)
        return RolloutState(state.query_indices, next_entities, self_loop_counts, lstm_state)

    def loss(self, edges: IntArray, rng: np.random.Generator) -> Tensor:
        global_scores = self.compute_global_scores(edges[:, 0])
        state = self.initialize_rollouts(edges[:, 0])
        state = state.take(np.repeat(state.query_indices, self.options.rollouts))
        rollout_log_probabilities = 0 * self.global_score_weights[0]
        entropy = 0 * self.global_score_weights[0]
        for hop in range(self.options.steps):
            action_space, scores, action_global_scores = self.score_actions(state, global_scores, hop)
            log_probabilities = scores.log_softmax(1)
            dropout_rates = MAX_ACTION_DROPOUT / (1 + np.exp(action_global_scores))
            is_dropped = rng.random(dropout_rates.shape, np.float32) < dropout_rates
            actions = sample_actions(log_probabilities + MASKED_LOGIT / 100 * self.tensor(is_dropped), rng)
            rollout_log_probabilities = (
                rollout_log_probabilities + log_probabilities.gather(1, self.tensor(actions[:, None]))[:, 0]
            )
            entropy = entropy - (log_probabilities.exp() * log_probabilities).sum(1).mean() / self.options.steps
            state = self.apply_actions(state, action_space, np.arange(len(actions)), actions)
        rewards = self.rewards(edges[state.query_indices, 0], state.entities).reshape(len(edges), -1).astype(np.float32)
        advantages = self.tensor((rewards - rewards.mean(axis=1, keepdims=True)).ravel())
        return -(advantages * rollout_log_probabilities).mean() - ENTROPY_WEIGHT * float(rewards.mean()) * entropy

    @torch.no_grad()
    def run_beam_search(self, heads: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the end entities and the probabilities [heads, beams] of each head's most probable walks."""
        global_scores = self.compute_global_scores(heads)
        state = self.initialize_rollouts(heads)
        beam_scores = self.global_score_weights.new_zeros(len(heads), 1)
        for hop in range(self.options.steps):
            action_space, scores, _ = self.score_actions(state, global_scores, hop)
            beam_count = beam_scores.shape[1]
            expanded_scores = (beam_scores.view(-1, 1) + scores.log_softmax(1)).view(len(heads), -1)
            beam_scores, top_indices = expanded_scores.topk(min(self.options.search, expanded_scores.shape[1]))
            beam_indices, actions = np.divmod(top_indices.cpu().numpy(), scores.shape[1])
            rows = beam_indices + beam_count * np.arange(len(heads))[:, None]
            state = self.apply_actions(state, action_space, rows.ravel(), actions.ravel())
        return state.entities.reshape(len(heads), -1), beam_scores.double().exp().cpu().numpy()

    def score(self, rows: IntArray) -> FloatArray:
        return self.score_by_ends(rows, self.run_beam_search)
