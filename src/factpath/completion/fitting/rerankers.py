"""Fitting the rerankers, their calibrations and the triple classifier. No test fact is read."""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.completion.calibration import (
    RELATION_FEATURES,
    Calibration,
    CalibrationOptions,
    build_calibration_inputs,
    fit_calibration,
)
from factpath.completion.discovery import select_discovery_queries
from factpath.completion.features.extractor import FeatureExtractor
from factpath.completion.features.provider import CandidateSet
from factpath.completion.features.registry import INDUCTIVE_INITIAL_WEIGHTS, INITIAL_WEIGHTS
from factpath.completion.fitting.cross_fitting import RankingDatasets
from factpath.completion.predictor import CalibratedRanker, LinkPredictor, map_candidate_sets
from factpath.completion.redundancy import RedundantRelations
from factpath.core.arrays import BoolArray, IntArray, select_top_k_per_group
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.splits import REJECTED, TEST, Splits
from factpath.ranking.boosting import RerankerOptions, fit_classifier, fit_reranker
from factpath.ranking.reranker import Reranker

CALIBRATION_ROWS_PER_QUERY = 30
MIN_FALSE_FACTS = 20
CLASSIFIER_FOLD_COUNT = 6
MAX_INDUCTIVE_TREES = 80
CLASSIFIER_INITIAL_WEIGHTS = {"log_odds": 0.6}
# The classifier has one row for each fact, so far fewer than a reranker.
CLASSIFIER_OPTIONS = {
    "random_splits": True, "learning_rate": 0.04, "feature_fraction": 0.4, "min_hessian": 1.0, "l2_penalty": 3.0,
}  # fmt: skip


class Rerankers(NamedTuple):
    transductive: Reranker
    inductive: Reranker


def fit_rerankers(datasets: RankingDatasets, *, options: RerankerOptions, seed: int) -> Rerankers:
    inductive_options = options.model_copy(
        update={"trees": min(options.trees, MAX_INDUCTIVE_TREES), "learning_rate": 0.2}
    )
    return Rerankers(
        fit_reranker(*datasets.transductive, initial_weights=INITIAL_WEIGHTS, options=options, seed=seed),
        fit_reranker(
            *datasets.inductive, initial_weights=INDUCTIVE_INITIAL_WEIGHTS, options=inductive_options, seed=seed
        ),
    )


def calibrate_rerankers(
    extractor: FeatureExtractor, rerankers: Rerankers, splits: Splits, *, options: CalibrationOptions
) -> LinkPredictor:
    """Simulate discovery on the training graph, with the queries that a fold of each reranker held out."""

    @cache
    def select_queries(query_count: int) -> tuple[IntArray, IntArray]:
        return select_discovery_queries(extractor, splits.target_relations, query_count)

    def calibrate_reranker(reranker: Reranker, *, structural_only: bool) -> CalibratedRanker:
        query_count = options.queries * reranker.partition_count // len(reranker.fold_scorers)
        heads, relations = select_queries(query_count if len(splits.validation_facts) else 0)
        is_held_out = reranker.get_holdout_folds(heads, relations) >= 0
        chunks = map_candidate_sets(
            extractor,
            heads[is_held_out],
            relations[is_held_out],
            partial(_select_top_candidates, reranker=reranker),
            progress_label="Calibrating",
            structural_only=structural_only,
        )
        table = pd.concat(chunks, ignore_index=True).drop_duplicates(FACT_COLUMNS)  # a fact may be found from both ends
        return CalibratedRanker(reranker, _fit_split_calibration(table, splits, options))

    return LinkPredictor(
        extractor=extractor,
        transductive_ranker=calibrate_reranker(rerankers.transductive, structural_only=False),
        inductive_ranker=calibrate_reranker(rerankers.inductive, structural_only=True),
        redundant_relations=RedundantRelations.from_splits(splits),
        rejected_facts=splits.false_facts.get(REJECTED, np.zeros((0, 3), np.int64)),
    )


def _select_top_candidates(candidates: CandidateSet, *, reranker: Reranker) -> pd.DataFrame:
    """Return the oriented edge, the scores and `RELATION_FEATURES` of each query's best out-of-fold candidates."""
    edges = np.column_stack(candidates.edge_columns)
    scores = reranker.score_out_of_fold(candidates.columns, edges)
    rows = select_top_k_per_group(candidates.query_indices, scores, CALIBRATION_ROWS_PER_QUERY)
    rows = rows[reranker.get_holdout_folds(edges[rows, 0], edges[rows, 1]) >= 0]
    features = {name: values[rows] for name, values in candidates.columns.items()}
    return pd.DataFrame(edges[rows], columns=FACT_COLUMNS).assign(
        out_of_fold_score=scores[rows],
        score=reranker.score(features),
        **{name: features[name] for name in RELATION_FEATURES},
    )


def _estimate_score_shift(table: pd.DataFrame, is_positive: BoolArray) -> float:
    """Return the mean difference between the delivered and the out-of-fold scores of the most probable negatives.

    Those are largely missing facts. The delivered scorer was trained with them as negatives, and so rates them lower.
    """
    negatives = table[~is_positive]
    negatives = negatives.loc[(negatives["score"] + negatives["out_of_fold_score"]).nlargest(is_positive.sum()).index]
    return float((negatives["score"] - negatives["out_of_fold_score"]).mean()) if len(negatives) else 0.0


def _fit_split_calibration(table: pd.DataFrame, splits: Splits, options: CalibrationOptions) -> Calibration:
    edges = table[FACT_COLUMNS].to_numpy()
    is_positive = splits.training_graph.with_facts(splits.validation_facts).adjacency.contains_edges(edges)
    scores = table["out_of_fold_score"].to_numpy() + _estimate_score_shift(table, is_positive)
    validation_ratio = len(splits.validation_facts) / splits.target_fact_count
    # The test facts are assumed to be as many as the validation facts, so that not even their number is read.
    holdout_split_count = 2 if np.any(splits.split_ids == TEST) else 1
    return fit_calibration(
        build_calibration_inputs(table, scores),
        edges[:, 1] // 2,
        is_positive,
        validation_ratio=validation_ratio,
        holdout_ratio=validation_ratio * holdout_split_count,
        missing_fact_ratio=options.lacking,
    )


def fit_triple_classifier(
    predictor: LinkPredictor, splits: Splits, *, options: RerankerOptions, seed: int
) -> LinkPredictor:
    """Record the false validation facts, and fit a triple classifier if each class has `MIN_FALSE_FACTS` facts."""
    false_facts = splits.filter_seen_facts(splits.false_facts["valid"])
    false_facts = false_facts[~splits.training_graph.contains_facts(false_facts)]
    classifier = None
    if min(len(false_facts), len(splits.validation_facts)) >= MIN_FALSE_FACTS:
        options = options.model_copy(update=CLASSIFIER_OPTIONS)
        classifier = fit_classifier(
            *build_classifier_dataset(predictor, splits, false_facts, seed=seed),
            initial_weights=CLASSIFIER_INITIAL_WEIGHTS,
            options=options,
            seed=seed,
        )
    return replace(predictor.add_rejected_facts(splits.false_facts["valid"]), triple_classifier=classifier)


def build_classifier_dataset(
    predictor: LinkPredictor, splits: Splits, false_facts: IntArray, *, seed: int
) -> tuple[pd.DataFrame, BoolArray]:
    """Return features and labels. The final model knows the validation facts, so each fold sees all other folds."""
    graph = splits.training_graph
    facts = np.concatenate([splits.validation_facts, false_facts])
    is_positive = np.arange(len(facts)) < len(splits.validation_facts)
    folds = np.random.default_rng(seed).permutation(len(facts)) % CLASSIFIER_FOLD_COUNT
    tables = []
    for fold in range(CLASSIFIER_FOLD_COUNT):
        fold_graph = graph.with_facts(np.concatenate([graph.facts, facts[is_positive & (folds != fold)]]))
        fold_predictor = predictor.bind_graph(fold_graph).add_rejected_facts(facts[~is_positive & (folds != fold)])
        tables.append(fold_predictor.extract_bidirectional_features(to_forward_edges(facts[folds == fold])))
    # Only the share of false facts differs between an edge and its inverse.
    features = pd.concat(tables, ignore_index=True).filter(regex="^(?!inverse_)|share_of_false")
    return features, is_positive[np.argsort(folds, kind="stable")]
