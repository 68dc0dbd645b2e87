"""The base class of path models, and its input."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from factpath.core.arrays import IntArray, compute_run_offsets, compute_segment_ranks, hash_rows
from factpath.rules.matches import RuleMatches
from factpath.rules.path_rules import Rules
from factpath.training.hardware import to_model_device


class PathSet(NamedTuple):
    """Pairs with their typed paths. Typed paths repeat often, so each distinct one is stored once."""

    relations: IntArray  # [pairs] the query relation
    choices: IntArray  # [pairs, paths] rows of the two tables below, padded with -1
    steps: IntArray  # [distinct paths, steps] directed relations, padded with -1; sorted by length
    types: IntArray  # [distinct paths, steps + 1] of the path's entities, including head and tail

    @classmethod
    def from_paths(
        cls, relations: IntArray, pair_indices: IntArray, steps: IntArray, types: IntArray, max_paths_per_pair: int
    ) -> Self:
        """Build the set from a row for each path, grouped by pair, with at most `max_paths_per_pair` in a group."""
        path_ids, _ = pd.factorize(hash_rows(*steps.T, *types.T))
        example_rows = np.empty(path_ids.max(initial=-1) + 1, np.int64)
        example_rows[path_ids] = np.arange(len(path_ids))
        order = np.argsort((steps[example_rows] >= 0).sum(axis=1), kind="stable")
        choices = np.full((len(relations), max_paths_per_pair), -1)
        choices[pair_indices, compute_segment_ranks(pair_indices)] = np.argsort(order)[path_ids]
        return cls(relations, choices, steps[example_rows[order]], types[example_rows[order]])

    @classmethod
    def from_rule_matches(
        cls, matches: RuleMatches, rules: Rules, heads: IntArray, relations: IntArray, entity_types: IntArray
    ) -> Self:
        """Build the set from the rule paths of each row of `matches`, whose queries are `heads` and `relations`."""
        pair_indices, rule_ranks = np.nonzero(matches.rule_ids >= 0)
        steps = rules.bodies[matches.rule_ids[pair_indices, rule_ranks]]
        path_entities = matches.path_entities[pair_indices, rule_ranks]
        types = np.column_stack(
            [
                entity_types[heads[matches.query_indices[pair_indices]]],
                np.where(path_entities < 0, 0, entity_types[path_entities]),
            ]
        )
        return cls.from_paths(relations[matches.query_indices], pair_indices, steps, types, matches.rule_ids.shape[1])

    def take(self, pair_indices: IntArray) -> Self:
        choices = self.choices[pair_indices]
        is_path = choices >= 0
        used_rows, inverse_indices = np.unique(choices[is_path], return_inverse=True)
        choices[is_path] = inverse_indices
        return type(self)(self.relations[pair_indices], choices, self.steps[used_rows], self.types[used_rows])


class ModelSizes(NamedTuple):
    types: int
    steps: int  # the number of directed relations that can occur on a path
    questions: int  # the number of query relations
    dimensions: int
    filters: int


class PathModel(nn.Module, ABC):
    """Scores pairs by their paths: `embed` each step, `read` each path into a vector, and `pool` a pair's vectors."""

    one_for_all_tasks = False
    reads_types = True

    def __init__(self, sizes: ModelSizes) -> None:
        super().__init__()
        self.types = nn.Embedding(sizes.types, sizes.dimensions)
        self.steps = nn.Embedding(sizes.steps, sizes.dimensions)
        self.questions = nn.Parameter(0.1 * torch.randn(sizes.questions, sizes.dimensions))

    @abstractmethod
    def embed(self, steps: Tensor, types: Tensor) -> Tensor:
        """Map `steps` [paths, steps] and `types` [paths, steps + 1] to [paths, steps, width]."""

    @abstractmethod
    def read(self, steps: Tensor) -> Tensor:
        """Encode embedded paths of equal length as [paths, dimensions]."""

    @abstractmethod
    def pool(self, vectors: Tensor, choices: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs of `forward`. `choices` [pairs, paths] indexes `vectors`, whose row 0 is padding."""

    def forward(self, paths: PathSet) -> tuple[Tensor, Tensor]:
        """Return each pair's logit [pairs], and the weight of each of its paths [pairs, paths]."""
        return self.pool(*self.encode(paths))

    def encode(self, paths: PathSet) -> tuple[Tensor, Tensor, Tensor]:
        """Return the arguments of `pool`. Paths are encoded in one block per length, so padding is never encoded."""
        lengths = (paths.steps >= 0).sum(axis=1)
        relations, choices, steps, types = (to_model_device(array, self).long() for array in paths)
        embedded = self.embed(steps.clamp(min=0), types)
        offsets = compute_run_offsets(lengths)
        blocks = zip(pairwise(offsets), embedded.split(np.diff(offsets).tolist()), strict=True)
        vectors = [self.read(block[:, : lengths[start]]) for (start, _), block in blocks]
        return torch.cat([self.questions.new_zeros(1, self.questions.shape[1]), *vectors]), choices + 1, relations


def compute_attention_logits(keys: Tensor, path_indices: Tensor, relation_vectors: Tensor) -> Tensor:
    """Return [pairs, paths]: the dot product of each path's key and its pair's relation vector; -1e4 for padding."""
    logits = (nn.functional.embedding(path_indices, keys) * relation_vectors[:, None]).sum(2)
    return logits.masked_fill(path_indices == 0, -1e4)


def apply_attention(
    vectors: Tensor, keys: Tensor, path_indices: Tensor, relation_vectors: Tensor
) -> tuple[Tensor, Tensor]:
    """Return each pair's attention-weighted sum of `vectors`, and the weights. A pair with no path gets zeros."""
    weights = compute_attention_logits(keys, path_indices, relation_vectors).softmax(1) * (path_indices > 0)
    return nn.functional.embedding_bag(path_indices, vectors, mode="sum", per_sample_weights=weights), weights
