"""Episodic training of the default few-shot model, on relations that are treated as new."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from factpath.completion.fewshot_ranker import INITIAL_WEIGHTS, FewShotRanker
from factpath.core import parallel
from factpath.core.arrays import BoolArray, FloatArray, IntArray, hash_rows, pack_pairs
from factpath.graph.episodes import EpisodeOptions, FewShotTask
from factpath.ranking.boosting import L2_PENALTY, RankingExamples, RerankerOptions, fit_scorer, subsample_negatives
from factpath.ranking.reranker import Reranker

SHOT_COUNTS = (1, 5, 1, 3)
QUERIES_PER_EPISODE = 12
# With fewer relations the model overfits to them, so it gets no trees and a stronger L2 penalty.
MIN_RELATIONS_FOR_TREES = 20


class FewShotRankerOptions(EpisodeOptions):
    episodes: PositiveInt
    combiner: RerankerOptions


class _Episode(NamedTuple):
    features: pd.DataFrame
    query_ids: IntArray
    is_positive: BoolArray
    weights: FloatArray


def fit_fewshot_ranker(tasks: list[FewShotTask], options: FewShotRankerOptions, seed: int) -> FewShotRanker:
    ranker = FewShotRanker.from_initial_weights()
    if not tasks:
        return ranker
    for task in tasks:  # fills the ranker's cache once, before the threads start
        ranker.create_extractor(task.graph, task.pairs[:1], task.pairs[:1, 1])
    episode_count = min(options.episodes, 4 * len(SHOT_COUNTS) * len(tasks))
    episodes = parallel.parallel_map(
        partial(_sample_episode, ranker=ranker, tasks=tasks, seed=seed),
        range(episode_count),
        "Sampling few-shot episodes",
    )
    tables, *array_fields = zip(*episodes, strict=True)
    feature_names = list(tables[0])
    examples = RankingExamples(pd.concat(tables).to_numpy(), *map(np.concatenate, array_fields))
    reranker_options = options.combiner
    if len(tasks) < MIN_RELATIONS_FOR_TREES:
        reranker_options = reranker_options.model_copy(update={"trees": 0})
    l2_penalty = L2_PENALTY * max(MIN_RELATIONS_FOR_TREES / len(tasks), 1) ** 2
    scorer = fit_scorer(
        examples,
        None,
        feature_names,
        initial_weights=INITIAL_WEIGHTS,
        options=reranker_options,
        seed=seed,
        l2_penalty=l2_penalty,
    )
    return FewShotRanker(Reranker(feature_names, scorer))


def _sample_episode(episode_index: int, *, ranker: FewShotRanker, tasks: list[FewShotTask], seed: int) -> _Episode:
    task = tasks[episode_index % len(tasks)]
    shot_count = SHOT_COUNTS[episode_index // len(tasks) % len(SHOT_COUNTS)]
    pairs = np.random.default_rng([seed, episode_index]).permutation(task.pairs)
    support_pairs = pairs[:shot_count]
    heads = np.unique(pairs[shot_count : shot_count + QUERIES_PER_EPISODE, 0])
    (matches, features), _ = ranker.create_extractor(task.graph, support_pairs, task.candidates).extract_features(heads)
    edges = np.column_stack([heads[matches.query_indices], np.full(len(features), episode_index), matches.tails])
    is_query = ~_is_in_pairs(edges, support_pairs)
    edges = edges[is_query]
    features = features[is_query]
    is_positive = _is_in_pairs(edges, task.positive_pairs)
    rows, weights = subsample_negatives(features, edges, is_positive, INITIAL_WEIGHTS)
    return _Episode(features.iloc[rows], hash_rows(*edges[rows, :2].T).view(np.int64), is_positive[rows], weights)


def _is_in_pairs(edges: IntArray, pairs: IntArray) -> BoolArray:
    return np.isin(pack_pairs(edges[:, 0], edges[:, 2]), pack_pairs(pairs[:, 0], pairs[:, 1]))
