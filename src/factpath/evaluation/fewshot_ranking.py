"""Few-shot ranking: a relation's first pairs are its examples, and each other pair ranks its tail."""

from collections.abc import Callable

import numpy as np

from factpath.core.arrays import FloatArray, IntArray
from factpath.evaluation.full_ranking import compute_model_ranks
from factpath.graph.adjacency import Adjacency
from factpath.graph.episodes import FewShotTask

# Maps a task and its example pairs [n, 2] to a function from heads to scores [heads, candidates].
FewShotScorer = Callable[[FewShotTask, IntArray], Callable[[IntArray], FloatArray]]


def compute_fewshot_ranks(scorer: FewShotScorer, task: FewShotTask, shot_count: int) -> FloatArray:
    """Return the filtered rank among `task.candidates` of each tail after the first `shot_count` pairs."""

    def to_candidate_edges(pairs: IntArray) -> IntArray:
        pairs = pairs[np.isin(pairs[:, 1], task.candidates)]
        return np.column_stack([pairs[:, 0], np.zeros(len(pairs), int), np.searchsorted(task.candidates, pairs[:, 1])])

    score_heads = scorer(task, task.pairs[:shot_count])
    known_edges = Adjacency.from_facts(
        np.unique(to_candidate_edges(task.positive_pairs), axis=0), len(task.graph.nodes)
    )
    return compute_model_ranks(
        lambda heads, _: score_heads(heads), to_candidate_edges(task.pairs[shot_count:]), known_edges
    )
