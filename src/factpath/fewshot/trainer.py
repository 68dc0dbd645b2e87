"""Episodic training of a `Matcher`, and ranking with it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveFloat
from torch.nn import functional

from factpath.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    make_batch_slices,
    pack_pairs,
    select_top_k_per_group,
    subsample_rows,
)
from factpath.core.options import Options
from factpath.embeddings.base import Ranker
from factpath.evaluation.fewshot_ranking import compute_fewshot_ranks
from factpath.evaluation.metrics import compute_mrr
from factpath.fewshot.matchers import Matcher, PairBatch
from factpath.graph.entity_types import infer_type_ids
from factpath.graph.episodes import Episodes, FewShotTask
from factpath.graph.graph import Graph
from factpath.paths.base import ModelSizes, PathSet
from factpath.training.hardware import to_model_device
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    run_training,
    take_gradient_step,
    use_torch_seed,
)
from factpath.traversal.path_search import Paths, find_paths, find_paths_from_heads

MAX_PATH_LENGTH = 3
MAX_SEARCH_WIDTH = 1000
MAX_PATHS_PER_PAIR = 4
EPISODES_PER_EPOCH = 200
QUERIES_PER_EPISODE = 16
MAX_FACTS_PER_RELATION = 100
MAX_TRAINING_CANDIDATES = 5000
NEGATIVES_PER_QUERY = 24
NEGATIVE_POOL_SIZE = 4 * NEGATIVES_PER_QUERY
MAX_VALIDATION_FACTS = 100
MAX_VALIDATION_CANDIDATES = 1000


class MatcherOptions(Options):
    dimensions: int = Field(ge=2, multiple_of=2)
    learning_rate: PositiveFloat
    schedule: EarlyStoppingOptions


class MatcherRanker:
    """Builds the inputs of a `Matcher`, and scores candidates with it. `type_ids` has each entity's type, from 0."""

    def __init__(self, model: Matcher, type_ids: IntArray) -> None:
        self.model = model
        self.type_ids = type_ids

    def build_example_pairs(self, graph: Graph, pairs: IntArray) -> PairBatch:
        heads, tails = pairs.T
        path_set = None
        if self.model.reads_paths:
            paths = find_paths(graph.adjacency, heads, tails, MAX_PATH_LENGTH, max_width=MAX_SEARCH_WIDTH, max_paths=50)
            path_set = self._build_path_set(paths, len(pairs))
        return PairBatch(graph, heads, tails, path_set)

    def build_candidate_pairs(self, task: FewShotTask, heads: IntArray) -> PairBatch:
        """Return the Cartesian product of `heads` and `task.candidates`."""
        candidates = task.candidates
        path_set = None
        if self.model.reads_paths:
            paths = find_paths_from_heads(task.graph.adjacency, heads, candidates, MAX_PATH_LENGTH, MAX_SEARCH_WIDTH)
            path_set = self._build_path_set(paths, len(heads) * len(candidates))
        return PairBatch(task.graph, np.repeat(heads, len(candidates)), np.tile(candidates, len(heads)), path_set)

    def _build_path_set(self, paths: Paths, pair_count: int) -> PathSet:
        rows = select_top_k_per_group(
            paths.pair_indices, paths.probabilities / 4.0 ** (paths.relations >= 0).sum(axis=1), MAX_PATHS_PER_PAIR
        )
        types = np.append(self.type_ids, 0)[paths.entities[rows]]
        return PathSet.from_paths(
            np.zeros(pair_count, np.int64), paths.pair_indices[rows], paths.relations[rows], types, MAX_PATHS_PER_PAIR
        )

    def __call__(self, task: FewShotTask, examples: IntArray) -> Callable[[IntArray], FloatArray]:
        example_pairs = self.build_example_pairs(task.graph, examples)

        @torch.no_grad()
        def score_heads(heads: IntArray) -> FloatArray:
            batches = make_batch_slices(len(heads), math.ceil(8192 / len(task.candidates)))
            scores = [
                self.model(example_pairs, self.build_candidate_pairs(task, heads[batch])).cpu().numpy()
                for batch in batches
            ]
            return np.concatenate(scores).reshape(len(heads), -1).round(5)  # so that equal pairs tie

        return score_heads


class _EpisodePool(NamedTuple):
    """The pairs from which the episodes of one relation are sampled."""

    examples: PairBatch  # [facts]
    queries: PairBatch  # [facts * (1 + NEGATIVE_POOL_SIZE)]: the positive, its negatives, then the positive as padding
    is_negative: BoolArray  # [facts, 1 + NEGATIVE_POOL_SIZE]


def _build_episode_pool(ranker: MatcherRanker, task: FewShotTask, rng: np.random.Generator) -> _EpisodePool:
    pairs = subsample_rows(task.pairs, MAX_FACTS_PER_RELATION, rng)
    heads, tails = pairs.T
    candidates = np.union1d(subsample_rows(task.candidates, MAX_TRAINING_CANDIDATES, rng), tails)
    candidate_pairs = ranker.build_candidate_pairs(replace(task, candidates=candidates), heads)
    positive_rows = np.arange(len(pairs)) * len(candidates) + np.searchsorted(candidates, tails)
    pair_keys = pack_pairs(candidate_pairs.heads, candidate_pairs.tails)
    negative_rows = np.flatnonzero(~np.isin(pair_keys, pack_pairs(*task.positive_pairs.T)))
    # Where possible, half of the pool consists of hard negatives: tails that a path connects to the head.
    has_path = candidate_pairs.paths.choices[negative_rows, 0] >= 0 if candidate_pairs.paths else False
    query_indices = negative_rows // len(candidates)
    priorities = rng.random(len(negative_rows))
    priorities[select_top_k_per_group(query_indices, priorities + has_path, NEGATIVE_POOL_SIZE // 2)] += 1
    sampled_indices = select_top_k_per_group(query_indices, priorities, NEGATIVE_POOL_SIZE)
    pool_rows = np.repeat(positive_rows[:, None], 1 + NEGATIVE_POOL_SIZE, axis=1)
    negative_counts = np.bincount(query_indices[sampled_indices], minlength=len(pairs))
    pool_rows[:, 1:][np.arange(NEGATIVE_POOL_SIZE) < negative_counts[:, None]] = negative_rows[sampled_indices]
    return _EpisodePool(
        examples=ranker.build_example_pairs(task.graph, pairs),
        queries=candidate_pairs.take(pool_rows.ravel()),
        is_negative=pool_rows != positive_rows[:, None],
    )


class _EpisodeTrainer:
    """An episode has examples and queries of one relation. Each query lists its positive tail first, then negatives."""

    def __init__(
        self, ranker: MatcherRanker, tasks: list[FewShotTask], learning_rate: float, rng: np.random.Generator
    ) -> None:
        self.model = ranker.model
        self.optimizer = torch.optim.Adam(ranker.model.parameters(), learning_rate, fused=True)
        self.pools = [_build_episode_pool(ranker, task, rng) for task in tasks]

    def make_batches(self, rng: np.random.Generator) -> list[Any]:
        return list(rng.integers(0, len(self.pools), EPISODES_PER_EPOCH))

    def train_batch(self, batch: int, rng: np.random.Generator) -> float:
        examples, queries, is_negative = self.pools[batch]
        fact_count, column_count = is_negative.shape
        permutation = rng.permutation(fact_count)
        shot_count = min(int(rng.choice([1, 1, 3, 5])), fact_count - 1)
        query_rows = permutation[shot_count : shot_count + QUERIES_PER_EPISODE]
        columns = np.append(0, 1 + rng.permutation(column_count - 1)[:NEGATIVES_PER_QUERY])
        pair_indices = query_rows[:, None] * column_count + columns
        scores = self.model(examples.take(permutation[:shot_count]), queries.take(pair_indices.ravel()))
        is_padding = to_model_device(~is_negative.ravel()[pair_indices] & (columns > 0), self.model)
        logits = scores.view(pair_indices.shape).masked_fill(is_padding, -1e4)
        return take_gradient_step(self.optimizer, -functional.log_softmax(logits, 1)[:, 0].mean())


def train_matcher(
    name: str,
    model_class: type[Matcher],
    episodes: Episodes,
    embedding: Ranker | None,
    *,
    options: MatcherOptions,
    checkpoint_inputs: list[Any],
    context: TrainingContext,
) -> tuple[MatcherRanker, pd.DataFrame]:
    """Return the trained ranker and its training history.

    Early stopping uses the one-shot MRR on a sample of the validation relations' facts and candidates.
    """
    graph = episodes.background
    rng = np.random.default_rng(context.seed)
    type_ids = infer_type_ids(graph)
    with use_torch_seed(context.seed):
        sizes = ModelSizes(
            int(type_ids.max()) + 1, graph.directed_relation_count, 1, options.dimensions, options.dimensions
        )
        ranker = MatcherRanker(model_class(sizes, embedding).to(context.hardware.device), type_ids)
    validation_tasks = []
    for task in episodes.valid:
        pairs = subsample_rows(task.pairs, MAX_VALIDATION_FACTS, rng)
        candidates = np.union1d(subsample_rows(task.candidates, MAX_VALIDATION_CANDIDATES, rng), pairs[:, 1])
        validation_tasks.append(replace(task, pairs=pairs, candidates=candidates))

    def compute_validation_mrr() -> float:
        return compute_mrr(np.concatenate([compute_fewshot_ranks(ranker, task, 1) for task in validation_tasks]))

    trainer = _EpisodeTrainer(ranker, episodes.train, options.learning_rate, rng)
    return ranker, run_training(
        name,
        trainer,
        compute_validation_mrr if validation_tasks else None,
        options.schedule,
        context=context,
        cache_inputs=[model_class, *checkpoint_inputs, options],
    )
