"""DeepPath: an agent discovers metapaths, which are the features of a classifier."""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from factpath.core.arrays import BoolArray, FloatArray, IntArray, hash_rows, select_top_k_per_group, subsample_rows
from factpath.embeddings.base import Ranker
from factpath.graph.splits import TRAIN
from factpath.paths.regression import build_metapath_matrix, compute_regression_logits
from factpath.training.hardware import to_model_device
from factpath.walkers.base import BATCHES_PER_EPOCH, MASKED_LOGIT, Walker, WalkerInputs, sample_actions

WARMUP_STEPS = 2 * BATCHES_PER_EPOCH
TEACHER_PATHS_PER_PAIR = 5
SUCCESS_REWARD = 0.1
FAILURE_REWARD = -0.05
EFFICIENCY_WEIGHT = 0.8
DIVERSITY_WEIGHT = 0.1


class Rollouts(NamedTuple):
    metapaths: IntArray  # [rollouts, steps] padded with -1
    has_reached_target: BoolArray
    log_probabilities: Tensor  # of each rollout's sequence of relations


class DeepPath(Walker):
    """Xiong, Hoang and Wang (2017).

    The state is (e, target - e) in TransE's space, and an MLP chooses a relation, which leads to a random tail.
    The policy first imitates searched paths. Then REINFORCE rewards reaching the target, 1 / length, and dissimilarity
    to the other successful paths, while the imitation loss is weighted by the failure rate. The metapaths that the
    agent discovers for the positive training pairs are the features of a logistic regression.

    Departures: relations without an outgoing edge are masked rather than penalized. The teacher is the shared path
    search, which also determines whether a metapath connects a pair. Diversity is measured within a batch.
    """

    pretrained = "transe"

    def __init__(self, walker_inputs: WalkerInputs) -> None:
        super().__init__(walker_inputs)
        embedding = cast(Ranker, walker_inputs.embedding)
        hidden_size = self.options.dimensions
        self.get_entity_vectors = embedding.vectors_of
        self.relation_vectors = embedding.relations.detach().numpy()
        self.embedding_size = embedding.relations.shape[1]
        self.policy = nn.Sequential(
            nn.LayerNorm(2 * self.embedding_size),
            nn.Linear(2 * self.embedding_size, hidden_size),
            nn.ReLU(),
            nn.Linear(hidden_size, 2 * hidden_size),
            nn.ReLU(),
            nn.Linear(2 * hidden_size, self.environment.directed_relation_count),
        )
        self.step_count = nn.Buffer(torch.tensor(0))
        pair_metapaths = walker_inputs.routes()
        self.pair_metapaths = pair_metapaths.take(pair_metapaths.lengths <= self.options.steps)
        is_positive = np.isin(self.pair_metapaths.pair_indices, self.task.get_positive_rows(TRAIN))
        paths = self.pair_metapaths.take(is_positive)
        path_scores = paths.probabilities / 2.0**paths.lengths
        paths = paths.take(select_top_k_per_group(paths.pair_indices, path_scores, TEACHER_PATHS_PER_PAIR))
        rows, steps = np.nonzero(paths.relations >= 0)
        # One row per step of a teacher path: the current entity, the target entity, and the selected relation.
        self.teacher_steps = np.column_stack(
            [paths.entities[rows, steps], self.task.edges[paths.pair_indices[rows], 2], paths.relations[rows, steps]]
        )

    def compute_log_probabilities(self, entities: IntArray, targets: IntArray) -> Tensor:
        entity_vectors, target_vectors = (
            to_model_device(self.get_entity_vectors(ids).detach()[:, : self.embedding_size], self)
            for ids in (entities, targets)
        )
        logits = self.policy(torch.cat([entity_vectors, target_vectors - entity_vectors], dim=1))
        is_masked = self.tensor(~self.environment.get_relation_mask(entities))
        return logits.masked_fill(is_masked, MASKED_LOGIT).log_softmax(1)

    def sample_rollouts(self, edges: IntArray, rng: np.random.Generator) -> Rollouts:
        """Sample one walk from the head of each of `edges`. A walk ends when it reaches the tail."""
        entities = edges[:, 0].copy()
        targets = edges[:, 2]
        metapaths = np.full((len(edges), self.options.steps), -1)
        active_rows = np.arange(len(edges))
        rollout_log_probabilities = self.tensor(np.zeros(len(edges), np.float32))
        for step in range(self.options.steps):
            log_probabilities = self.compute_log_probabilities(entities[active_rows], targets[active_rows])
            relations = sample_actions(log_probabilities, rng)
            metapaths[active_rows, step] = relations
            rollout_log_probabilities = rollout_log_probabilities.index_add(
                0, self.tensor(active_rows), log_probabilities.gather(1, self.tensor(relations[:, None]))[:, 0]
            )
            entities[active_rows] = self.environment.sample_tails(entities[active_rows], relations, rng)
            active_rows = active_rows[entities[active_rows] != targets[active_rows]]
        return Rollouts(metapaths, entities == targets, rollout_log_probabilities)

    def loss(self, edges: IntArray, rng: np.random.Generator) -> Tensor:
        entities, targets, relations = subsample_rows(self.teacher_steps, 4 * len(edges), rng).T
        log_likelihoods = self.compute_log_probabilities(entities, targets).gather(1, self.tensor(relations[:, None]))
        imitation_loss = -log_likelihoods.sum() / max(len(entities), 1)
        self.step_count.add_(1)
        if self.step_count <= WARMUP_STEPS:
            return imitation_loss
        metapaths, has_reached_target, log_probabilities = self.sample_rollouts(
            np.repeat(edges, self.options.rollouts, axis=0), rng
        )
        vectors = (self.relation_vectors[metapaths] * (metapaths >= 0)[:, :, None]).sum(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        similarities = vectors @ vectors[has_reached_target].sum(axis=0) / max(has_reached_target.sum(), 1)
        rewards = np.where(
            has_reached_target,
            SUCCESS_REWARD + EFFICIENCY_WEIGHT / (metapaths >= 0).sum(axis=1) - DIVERSITY_WEIGHT * similarities,
            FAILURE_REWARD,
        )
        return (1 - has_reached_target.mean()) * imitation_loss - (
            self.tensor(rewards.astype(np.float32)) * log_probabilities
        ).mean()

    @torch.no_grad()
    def discover_metapaths(self) -> IntArray:
        rng = np.random.default_rng(0)
        positive_edges = self.task.edges[self.task.get_positive_rows(TRAIN)]
        sampled_edges = positive_edges[rng.integers(0, len(positive_edges), self.options.search)]
        metapaths, has_reached_target, _ = self.sample_rollouts(sampled_edges, rng)
        return np.unique(metapaths[has_reached_target], axis=0)

    def score(self, rows: IntArray) -> FloatArray:
        steps = min(self.options.steps, self.pair_metapaths.relations.shape[1])
        metapaths = self.discover_metapaths()
        metapaths = metapaths[(metapaths[:, steps:] < 0).all(axis=1), :steps]
        pair_metapaths = self.pair_metapaths.take(
            np.isin(hash_rows(*self.pair_metapaths.relations[:, :steps].T), hash_rows(*metapaths.T))
        )
        path_weights = np.ones(len(pair_metapaths.pair_indices))
        features = build_metapath_matrix(pair_metapaths, path_weights, len(self.task.is_positive))
        return compute_regression_logits(self.task, features)[rows]
