"""The contribution of each feature provider: the test MRR of a reranker that is fitted without its features.

    python benchmarks/ablations.py GRAPH DIR

DIR is a finished run on GRAPH with the default parameters. Every row keeps the run's providers and candidates, and is
fitted on the validation facts alone, so the run's own MRR shows what cross-fitting adds. The seconds are the training
time of the provider's nodes in the run.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from mlflow import MlflowClient

import factpath
from factpath.app.session import CONF_DIRECTORY
from factpath.completion.features.extractor import FeatureExtractor
from factpath.completion.features.registry import INITIAL_WEIGHTS
from factpath.completion.fitting.cross_fitting import label_candidates
from factpath.core.arrays import FloatArray, IntArray, compute_dense_ranks
from factpath.evaluation.full_ranking import compute_full_ranks
from factpath.evaluation.metrics import compute_mrr
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.splits import TEST, SplitOptions, Splits
from factpath.io.graphs.files import read_graph, split_graph
from factpath.ranking.boosting import RerankerOptions, fit_reranker
from factpath.ranking.reranker import Reranker

# The features of other providers that are computed from a provider's output, and so are removed with it.
DERIVED_FEATURE_PATTERNS = {"rules": "^pkicla", "missing_edges": "_rate"}


def list_ablated_features(extractor: FeatureExtractor) -> dict[str, list[str]]:
    """Return by provider name its features, and the features that are derived from them."""
    candidates = extractor.extract_features(np.zeros(1, np.int64), np.zeros(1, np.int64))
    features_by_provider = {}
    for provider in extractor.components.providers:
        names = list(provider.compute_features(candidates))
        if pattern := DERIVED_FEATURE_PATTERNS.get(provider.name):
            names += list(candidates.features.filter(regex=pattern))
        features_by_provider[provider.name] = names
    return features_by_provider


def fit_ablated_rerankers(extractor: FeatureExtractor, splits: Splits, options: RerankerOptions) -> dict[str, Reranker]:
    dataset = label_candidates(extractor, splits.validation_facts, splits.validation_facts)

    def fit_without(feature_names: list[str], *, tree_count: int = options.trees) -> Reranker:
        return fit_reranker(
            *dataset._replace(features=dataset.features.drop(columns=feature_names, errors="ignore")),
            initial_weights=INITIAL_WEIGHTS,
            options=options.model_copy(update={"trees": tree_count}),
            seed=0,
        )

    return {
        "nothing": fit_without([]),
        **{name: fit_without(feature_names) for name, feature_names in list_ablated_features(extractor).items()},
        "trees": fit_without([], tree_count=0),
    }


def read_run_metrics(run_directory: Path) -> dict[str, float]:
    client = MlflowClient(f"sqlite:///{run_directory / 'mlflow.db'}")
    experiment_id = client.get_experiment_by_name("factpath").experiment_id
    return client.search_runs([experiment_id], "tags.pipeline = 'completion'")[0].data.metrics


def sum_node_seconds(metrics: dict[str, float], namespace: str) -> float:
    return sum(value for key, value in metrics.items() if key.startswith(f"seconds.completion.{namespace}."))


def main() -> None:
    parameters = {}
    for path in CONF_DIRECTORY.glob("base/parameters_*"):
        parameters |= yaml.safe_load(path.read_text())
    splits = split_graph(read_graph(Path(sys.argv[1])), [], SplitOptions(**parameters["split"]), 0)
    run_directory = Path(sys.argv[2])
    extractor = factpath.load(run_directory).predictor.bind_graph(splits.evaluation_graph).extractor
    rerankers = fit_ablated_rerankers(extractor, splits, RerankerOptions(**parameters["combiner"]))

    def iter_model_scores(heads: IntArray, relations: IntArray) -> Iterator[tuple[str, FloatArray]]:
        scores = extractor.components.embedding.score_widely(heads, relations, len(splits.graph.nodes))
        candidates = extractor.extract_features(heads, relations)
        cells = (candidates.query_indices, candidates.tails)
        score_offset = np.ceil(scores.max())
        for name, reranker in rerankers.items():
            scores[cells] = score_offset + compute_dense_ranks(reranker.score(candidates.columns))
            yield name, scores

    ranks = compute_full_ranks(
        iter_model_scores, facts_to_edges(splits.get_holdout_facts(TEST)), splits.graph.adjacency
    )
    metrics = read_run_metrics(run_directory)
    rows = {f"without {name}": (compute_mrr(ranks[name]), sum_node_seconds(metrics, name)) for name in rerankers}
    rows["the run, with cross-fitting"] = (metrics["test.full.mrr"], sum_node_seconds(metrics, "reranker"))
    print(pd.DataFrame(rows, ["MRR", "seconds"]).T.round(4).to_string())


if __name__ == "__main__":
    main()
