"""Measure how much a prediction's score drops after deleting the top three paths of `explain`, or three control paths.

    python benchmarks/faithfulness.py DIR [test|valid] [PREDICTIONS]

The model is bound to the run's training graph. A prediction is the top tail for a held-out fact's query, and is used if
it has at least six paths. Deleting a path deletes its facts. The control paths are sampled from ranks 4 to 20.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import factpath
from factpath.completion.explanation.paths import WeightedPath, find_explanation_paths
from factpath.core.arrays import IntArray
from factpath.graph.adjacency import edges_to_facts

DELETED_PATH_COUNT = 3
MAX_PATHS = 20


def collect_path_facts(weighted_paths: list[WeightedPath]) -> IntArray:
    return np.concatenate([weighted_path.path.facts for weighted_path in weighted_paths])


def main() -> None:
    run_directory = Path(sys.argv[1])
    split_name = sys.argv[2] if len(sys.argv) > 2 else "test"
    prediction_count = int(sys.argv[3]) if len(sys.argv) > 3 else 500
    model = factpath.load(run_directory)
    rng = np.random.default_rng(0)
    splits = pd.read_parquet(run_directory / "splits.parquet")
    training_facts = model.graph.encode_facts(splits[splits["split"] == "train"])
    held_out_facts = model.graph.encode_facts(splits[splits["split"] == split_name])
    index_by_fact = {tuple(fact): index for index, fact in enumerate(training_facts)}
    predictor = model.predictor.bind_graph(model.graph.with_facts(training_facts))
    heads, relations = rng.permutation(np.unique(held_out_facts[:, :2], axis=0))[: 3 * prediction_count].T
    predictions = predictor.predict_top_k(heads, 2 * relations, top_k=1)
    predictions = predictions.take(rng.permutation(len(predictions.edges)))

    def score_without_paths(edge: IntArray, paths: list[WeightedPath]) -> float:
        deleted_indices = [index_by_fact[tuple(fact)] for fact in collect_path_facts(paths)]
        remaining_graph = model.graph.with_facts(np.delete(training_facts, deleted_indices, axis=0))
        return predictor.bind_graph(remaining_graph).score_edges(edge[None]).log_odds[0]

    score_drops: list[np.ndarray] = []
    paths_by_edge = find_explanation_paths(predictor, edges_to_facts(predictions.edges), MAX_PATHS)
    for edge, original_score, paths in zip(predictions.edges, predictions.log_odds, paths_by_edge, strict=True):
        if len(paths) >= 2 * DELETED_PATH_COUNT and len(score_drops) < prediction_count:
            top_paths = paths[:DELETED_PATH_COUNT]
            other_paths = paths[DELETED_PATH_COUNT:]
            control_indices = rng.choice(len(other_paths), DELETED_PATH_COUNT, replace=False)
            control_paths = [other_paths[index] for index in control_indices]
            scores = [score_without_paths(edge, top_paths), score_without_paths(edge, control_paths)]
            score_drops.append(original_score - np.array(scores))
    top_drop, control_drop = np.mean(score_drops, axis=0)
    print(f"{len(score_drops)} predictions. Mean drop in log odds: top {top_drop:.3f}, control {control_drop:.3f}")
    print(f"Ratio {top_drop / control_drop:.2f}")


if __name__ == "__main__":
    main()
