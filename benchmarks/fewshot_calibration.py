"""Check the few-shot reranker's sigmoid output against relations that are held out of its graph and its training.

    python benchmarks/fewshot_calibration.py GRAPH [--nodes FILE] [--seeds N]

Each seed holds out a fifth of the relations, with three examples each. The queries are heads that have an answer,
which is the case that the reranker is trained for. The outcome is whether the first answer is a fact of the graph.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from factpath.completion.fewshot_ranker import FewShotRanker
from factpath.completion.fitting.episodes import FewShotRankerOptions, fit_fewshot_ranker
from factpath.evaluation.metrics import compute_probability_metrics
from factpath.graph.episodes import FewShotTask, sample_episodes
from factpath.graph.splits import TRAIN, Splits
from factpath.io.graphs.files import read_graph

EXAMPLE_COUNT = 3
HEADS_PER_RELATION = 30


def predict_first_answers(ranker: FewShotRanker, task: FewShotTask) -> pd.DataFrame:
    true_pairs = set(map(tuple, task.positive_pairs.tolist()))
    rows = []
    for head in pd.unique(task.pairs[EXAMPLE_COUNT:, 0])[:HEADS_PER_RELATION]:
        predictions = ranker.rank_answers(
            task.graph, head, task.pairs[:EXAMPLE_COUNT], 1, include_known=False, candidate_ids=None
        )
        rows.append((task.label, predictions.probabilities[0], (head, predictions.edges[0, 2]) in true_pairs))
    return pd.DataFrame(rows, columns=["relation", "output", "is_true"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--nodes", type=Path, action="append", default=[])
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    parameters = yaml.safe_load((Path(__file__).parents[1] / "conf/base/parameters_completion.yml").read_text())
    options = FewShotRankerOptions(**parameters["examples"])
    graph = read_graph(arguments.graph, node_paths=arguments.nodes).graph
    splits = Splits(graph, np.full(len(graph.facts), TRAIN), np.zeros(0, np.int64), groups_redundant_facts=True)
    tables = []
    for seed in range(arguments.seeds):
        episodes = sample_episodes(splits, options, seed)
        ranker = fit_fewshot_ranker(episodes.train, options, seed)
        tables += [predict_first_answers(ranker, task).assign(seed=seed) for task in episodes.valid + episodes.test]
    table = pd.concat(tables)
    means = table.groupby(["seed", "relation"])[["output", "is_true"]].mean()
    errors = (means["output"] - means["is_true"]).abs()
    metrics = compute_probability_metrics(table["output"].to_numpy(), table["is_true"].to_numpy())
    print(means.round(2).to_string())
    print(f"Calibration error over {len(table)} answers: {metrics['calibration_error']:.3f}")
    print(f"Error per relation: mean {errors.mean():.3f}, maximum {errors.max():.3f}, of {len(errors)} relations")


if __name__ == "__main__":
    main()
