"""The answers to queries that lack one part of a fact."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factpath.completion.explanation.paths import find_fewshot_paths
from factpath.completion.fewshot_ranker import FewShotRanker
from factpath.completion.predictor import Predictions
from factpath.core.arrays import IntArray
from factpath.core.errors import FactpathError
from factpath.graph.adjacency import edges_to_facts
from factpath.inference.context import InferenceContext
from factpath.inference.tables import build_explained_table, build_prediction_table
from factpath.names.lookup import to_fact_table

FEWSHOT_RELATION_LABEL = "as in the examples"


class AnswerOptions(NamedTuple):
    top_k: int  # for each query
    include_known: bool
    candidate_ids: IntArray | None  # None admits all entities
    include_reasons: bool


class QueryEntity(NamedTuple):
    """The endpoint that a query gives."""

    entity_id: int
    is_tail: bool


def predict_entities(
    context: InferenceContext, entity: QueryEntity, relation: Any, options: AnswerOptions
) -> pd.DataFrame:
    directed_relation = 2 * context.find_trained_relation_id(relation) + entity.is_tail
    return _rank_answers(context, np.array([entity.entity_id]), np.array([directed_relation]), options)[1]


def predict_relations(context: InferenceContext, head: Any, tail: Any, options: AnswerOptions) -> pd.DataFrame:
    """Rank the calibrated relations from `head` to `tail`. `options.candidate_ids` are relations."""
    relation_ids = np.arange(len(context.graph.relations)) if options.candidate_ids is None else options.candidate_ids
    head_id, tail_id = map(context.entity_lookup.find_id, (head, tail))
    edges = np.column_stack(np.broadcast_arrays(head_id, 2 * relation_ids, tail_id))
    is_known = context.graph.adjacency.contains_edges(edges)
    is_new = ~is_known & ~context.uncalibrated_relations.mask[relation_ids]
    known_predictions = Predictions.create_known(edges[is_known & options.include_known])
    predictions = Predictions.concatenate([known_predictions, context.predictor.score_edges(edges[is_new])])
    order = np.argsort(-predictions.log_odds, kind="stable")
    rows = order[predictions.log_odds[order] > -np.inf][: options.top_k]
    return build_prediction_table(context, predictions.take(rows), include_reasons=options.include_reasons)


def predict_from_examples(
    context: InferenceContext,
    ranker: FewShotRanker,
    entity: QueryEntity,
    options: AnswerOptions,
    *,
    examples: Any,
    relation: Any,
) -> pd.DataFrame:
    """Answer for the relation that the pairs in `examples` define. `relation`, or None, only names it."""
    pairs = context.encode_examples(examples)
    predictions = ranker.rank_answers(
        context.graph,
        entity.entity_id,
        pairs[:, ::-1] if entity.is_tail else pairs,
        options.top_k,
        include_known=options.include_known,
        candidate_ids=options.candidate_ids,
    )
    predictions.edges[:, 1] = entity.is_tail
    label = FEWSHOT_RELATION_LABEL if relation is None else str(relation)
    facts = edges_to_facts(predictions.edges)
    paths = find_fewshot_paths(context.graph, pairs, facts, label=label) if options.include_reasons else None
    probabilities = np.where(np.isfinite(predictions.log_odds), np.nan, predictions.probabilities)
    table = build_explained_table(context, facts, probabilities, paths)
    return table.assign(relation=label, score=predictions.probabilities)


def predict_batch(context: InferenceContext, queries: Any, options: AnswerOptions) -> pd.DataFrame:
    """Answer each row of `queries`, and give its index as `query`."""
    table = to_fact_table(queries, allow_missing_endpoint=True)
    is_backward = (table["head"] == "").to_numpy()
    if len(invalid_rows := np.flatnonzero(is_backward == (table["tail"] == ""))):
        raise FactpathError(f"Query {invalid_rows[0]} must have either a head or a tail, and None for the other.")
    ids = context.encode_facts(table)
    entities = np.where(is_backward, ids[:, 2], ids[:, 0])
    valid_rows = np.flatnonzero((entities >= 0) & context.is_trained_relation(ids[:, 1]))
    if skipped_count := len(table) - len(valid_rows):
        warnings.warn(
            f"{skipped_count} of {len(table)} queries have an unknown or ambiguous name, and get no rows.",
            stacklevel=3,
        )
    relations = 2 * ids[:, 1] + is_backward
    query_indices, answers = _rank_answers(context, entities[valid_rows], relations[valid_rows], options)
    return answers.assign(query=valid_rows[query_indices])


def _rank_answers(
    context: InferenceContext, entities: IntArray, relations: IntArray, options: AnswerOptions
) -> tuple[IntArray, pd.DataFrame]:
    query_indices, predictions = context.predictor.rank_answers(
        entities, relations, options.top_k, include_known=options.include_known, candidate_ids=options.candidate_ids
    )
    return query_indices, build_prediction_table(context, predictions, include_reasons=options.include_reasons)
