"""The rerankers' training data: the candidates of held-out facts' queries, labeled by those facts.

The validation facts come first. If they are few, each cross-fitting round adds them to the graph, holds out training
facts instead, and retrains the providers that memorize facts. Without that exchange, a round's graph would be sparser
than the training graph, and the validation facts would be labeled negative. No test fact is read.
"""

from collections.abc import Iterator
from dataclasses import replace
from operator import methodcaller
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from factpath.completion.features.extractor import CROSS_FITTING_FEATURE, FeatureExtractor
from factpath.completion.features.provider import CandidateSet, CrossFittingRound
from factpath.completion.features.registry import INDUCTIVE_INITIAL_WEIGHTS, INITIAL_WEIGHTS
from factpath.completion.predictor import map_candidate_sets
from factpath.core.arrays import BoolArray, FloatArray, IntArray, subsample_rows
from factpath.core.options import Options
from factpath.evaluation.full_ranking import deduplicate_queries
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.graph import Graph
from factpath.graph.splits import VALID, SplitOptions, Splits
from factpath.ranking.boosting import subsample_negatives
from factpath.training.loop import TrainingContext


class CrossFittingOptions(Options):
    facts: PositiveInt
    newcomer_facts: PositiveInt
    rounds: NonNegativeInt
    work: NonNegativeInt
    share: float = Field(gt=0, le=0.3)

    def compute_round_count(self, graph: Graph) -> int:
        return min(self.rounds, self.work // (len(graph.facts) + 4 * len(graph.nodes)))

    def estimate_fact_count(self, splits: Splits) -> int:
        """Return an upper estimate of the number of held-out facts that the reranker is fitted on."""
        validation_count = len(splits.validation_facts)
        holdout_count = int(self.compute_round_count(splits.training_graph) * self.share * splits.target_fact_count)
        return max(validation_count, min(self.facts, validation_count + holdout_count))


class RankingDataset(NamedTuple):
    """Labeled candidates, grouped by query."""

    features: pd.DataFrame
    edges: IntArray
    is_positive: BoolArray
    weights: FloatArray
    oriented_edges: IntArray  # which the features describe

    @classmethod
    def concatenate(cls, chunks: list[Self]) -> Self:
        tables, *array_fields = zip(*chunks, strict=True)
        # Row-major, as the reranker reads it: this is a run's largest table, and must not be copied again.
        matrix = np.empty((sum(map(len, tables)), tables[0].shape[1]), np.float32)
        np.concatenate([table.to_numpy() for table in tables], out=matrix)
        return cls(pd.DataFrame(matrix, columns=tables[0].columns, copy=False), *map(np.concatenate, array_fields))


class RankingDatasets(NamedTuple):
    transductive: RankingDataset
    inductive: RankingDataset  # in which every entity is treated as unseen in training


def build_ranking_datasets(
    extractor: FeatureExtractor, splits: Splits, *, options: CrossFittingOptions, context: TrainingContext
) -> RankingDatasets:
    transductive_chunks = []
    inductive_chunks = []
    inductive_budget = options.newcomer_facts
    for round_extractor, facts in _iter_extractors(extractor, splits, options=options, context=context):
        is_cross_fitting = round_extractor is not extractor
        transductive_chunks.append(label_candidates(round_extractor, facts, facts, is_cross_fitting=is_cross_fitting))
        sample = subsample_rows(facts, inductive_budget, np.random.default_rng(context.seed))
        inductive_chunks.append(
            label_candidates(round_extractor, sample, facts, structural_only=True, is_cross_fitting=is_cross_fitting)
        )
        inductive_budget -= len(sample)
    return RankingDatasets(
        RankingDataset.concatenate(transductive_chunks), RankingDataset.concatenate(inductive_chunks)
    )


def iter_rounds(
    splits: Splits, *, options: CrossFittingOptions, context: TrainingContext
) -> Iterator[CrossFittingRound]:
    graph = splits.training_graph
    fact_count = len(splits.validation_facts)
    holdout_fraction = float(np.clip(fact_count / splits.target_fact_count, options.share / 2, options.share))
    for round_number in range(1, 1 + options.compute_round_count(graph)):
        seed = context.seed + round_number
        split_options = SplitOptions(share=holdout_fraction, most=max(options.facts - fact_count, 1))
        holdout = splits.sample_holdout(split_options, seed)
        holdout_facts = graph.facts[holdout]
        if len(holdout_facts) <= fact_count // 10:
            return
        remaining_graph = graph.remove_facts(holdout)
        validation_facts = splits.filter_seen_facts(splits.get_facts(VALID))
        yield CrossFittingRound(
            name=f"round_{round_number}",
            graph=remaining_graph.with_facts(np.concatenate([remaining_graph.facts, validation_facts])),
            holdout_facts=holdout_facts,
            splits=splits,
            context=replace(context, seed=seed),
        )
        fact_count += len(holdout_facts)


def _iter_extractors(
    extractor: FeatureExtractor, splits: Splits, *, options: CrossFittingOptions, context: TrainingContext
) -> Iterator[tuple[FeatureExtractor, IntArray]]:
    """Yield `extractor` and then one extractor per round, each with true facts that its graph lacks."""
    yield extractor, splits.validation_facts
    for cross_fitting_round in iter_rounds(splits, options=options, context=context):
        components = extractor.components.map_providers(methodcaller("retrain", cross_fitting_round))
        yield FeatureExtractor(components), cross_fitting_round.holdout_facts


def label_candidates(
    extractor: FeatureExtractor,
    query_facts: IntArray,
    positive_facts: IntArray,
    *,
    structural_only: bool = False,
    is_cross_fitting: bool = False,
) -> RankingDataset:
    """Return the candidates for the queries of `query_facts`, labeled by `positive_facts`, with sampled negatives."""
    edges = facts_to_edges(query_facts)
    positives = extractor.graph.with_facts(positive_facts).adjacency
    heads, relations, _ = deduplicate_queries(edges[:, 0], edges[:, 1])
    initial_weights = INDUCTIVE_INITIAL_WEIGHTS if structural_only else INITIAL_WEIGHTS

    def label_chunk(candidates: CandidateSet) -> RankingDataset:
        candidates.columns[CROSS_FITTING_FEATURE][:] = is_cross_fitting
        is_positive = positives.contains_edges(candidates.edges)
        rows, weights = subsample_negatives(candidates.features, candidates.edges, is_positive, initial_weights)
        oriented_edges = np.column_stack(candidates.edge_columns)[rows]
        return RankingDataset(
            candidates.features.iloc[rows], candidates.edges[rows], is_positive[rows], weights, oriented_edges
        )

    chunks = map_candidate_sets(
        extractor, heads, relations, label_chunk, progress_label="Extracting features", structural_only=structural_only
    )
    return RankingDataset.concatenate(chunks)
