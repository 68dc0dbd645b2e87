"""The default model on a benchmark's labeled pairs: its usual features, and features from the training pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.completion.features.extractor import Components, FeatureExtractor
from factpath.completion.features.gnn import GNNProvider
from factpath.completion.features.rules import RuleProvider
from factpath.completion.predictor import map_candidate_sets
from factpath.core.arrays import FloatArray, compute_offsets, pack_pairs
from factpath.graph.entity_types import infer_type_ids
from factpath.graph.splits import TRAIN, VALID
from factpath.graph.tasks import Task, split_scores_by_task
from factpath.paths.regression import build_metapath_matrix, compute_regression_logits, compute_tail_positive_rates
from factpath.ranking.boosting import RerankerOptions, fit_reranker
from factpath.traversal.metapaths import PairMetapaths

INITIAL_WEIGHTS = {"pair_regression": 0.7, "embedding_among_new": 0.1, "rule_1": 1.0}


def extract_pair_features(components: Components, task: Task, pair_metapaths: PairMetapaths) -> pd.DataFrame:
    """Return one row per validation or test pair.

    The positive training pairs are added to the task's graph as the known facts of the relation. Features that
    traverse the relation are excluded: the rules that contain it, the random walks and the GNN.
    """
    is_scored = task.split_ids != TRAIN
    heads, _, tails = task.edges[is_scored].T
    unique_heads, query_indices = np.unique(heads, return_inverse=True)
    tables = map_candidate_sets(
        _create_task_extractor(components, task),
        unique_heads,
        np.full(len(unique_heads), task.relation),
        lambda candidates: candidates.features.set_axis(pack_pairs(*candidates.edges[:, ::2].T)),
        required_candidates=np.unique(pack_pairs(query_indices, tails)),
    )
    features = pd.concat(tables).loc[pack_pairs(heads, tails)].reset_index(drop=True)
    features = features.drop(columns=features.filter(regex="^near_").columns)
    supervised_features = _compute_supervised_features(task, pair_metapaths)
    return features.assign(**{name: values[is_scored] for name, values in supervised_features.items()}).astype(
        np.float32
    )


def _create_task_extractor(components: Components, task: Task) -> FeatureExtractor:
    positive_facts = np.unique(task.edges[task.get_positive_rows(TRAIN)], axis=0) // [1, 2, 1]
    graph = task.graph.with_facts(np.concatenate([task.graph.facts, positive_facts]))
    rules = components.rules
    avoids_relation = (rules.bodies // 2 != task.relation // 2).all(axis=1)
    rules = rules.take(np.flatnonzero((rules.relations // 2 == task.relation // 2) & avoids_relation))
    providers = tuple(
        RuleProvider(graph, rules) if isinstance(provider, RuleProvider) else provider.bind_graph(graph)
        for provider in components.providers
        if not isinstance(provider, GNNProvider)
    )
    # Every pair is seen from its head, which is the only end that the tasks query.
    orientation = components.orientation and components.orientation._replace(
        is_reversed=np.zeros(rules.relation_count, bool)
    )
    return FeatureExtractor(replace(components, providers=providers, orientation=orientation))


def _compute_supervised_features(task: Task, pair_metapaths: PairMetapaths) -> dict[str, FloatArray]:
    pair_count = len(task.is_positive)
    tails = task.edges[:, 2]
    metapath_matrix = build_metapath_matrix(pair_metapaths, 0.3 + pair_metapaths.probabilities**0.25, pair_count)
    tail_indicators = [
        sparse.csr_array((np.ones(pair_count), ids, compute_offsets(np.ones(pair_count, int))))
        for ids in (tails, infer_type_ids(task.graph)[tails])
    ]
    tail_relations = (task.graph.relation_entity_counts.T.tocsr()[tails] > 0) * 0.3
    rates = compute_tail_positive_rates(task)
    return {
        "pair_regression": compute_regression_logits(
            task, sparse.hstack([metapath_matrix, *tail_indicators, tail_relations], "csr")
        ),
        "shape_regression": compute_regression_logits(task, metapath_matrix),
        "tail_regression": compute_regression_logits(task, sparse.hstack([*tail_indicators, tail_relations], "csr")),
        "tail_rate": rates,
        "tail_pairs": np.log1p(np.bincount(tails[task.split_ids == TRAIN], minlength=tails.max() + 1)[tails]),
        "routes": np.log1p(np.bincount(pair_metapaths.pair_indices, minlength=pair_count)),
    }


def score_task_pairs(
    tasks: list[Task], feature_tables: list[pd.DataFrame], options: RerankerOptions, seed: int
) -> list[FloatArray]:
    """Return each task's scores from one reranker, fitted on all validation pairs. Those get out-of-fold scores."""
    features = pd.concat(feature_tables, ignore_index=True)
    edges, is_positive, split_ids = (
        np.concatenate([getattr(task, key)[task.split_ids != TRAIN] for task in tasks])
        for key in ("edges", "is_positive", "split_ids")
    )
    validation_rows = np.flatnonzero(split_ids == VALID)
    validation_rows = validation_rows[np.lexsort((edges[validation_rows, 0], edges[validation_rows, 1]))]
    reranker = fit_reranker(
        features.iloc[validation_rows],
        edges[validation_rows],
        is_positive[validation_rows],
        np.ones(len(validation_rows)),
        initial_weights=INITIAL_WEIGHTS,
        options=options,
        seed=seed,
    )
    scores = reranker.score(features)
    scores[validation_rows] = reranker.score_out_of_fold(features.iloc[validation_rows], edges[validation_rows])
    return split_scores_by_task(tasks, scores)
