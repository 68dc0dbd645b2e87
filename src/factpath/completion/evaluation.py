"""Evaluation on the test facts: of the full model, of its components, and of two baselines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from factpath.completion.features.complex import ComplExProvider
from factpath.completion.predictor import LinkPredictor
from factpath.core import cluster
from factpath.core.arrays import FloatArray, IntArray, compute_dense_ranks
from factpath.evaluation.full_ranking import compute_full_ranks, sample_random_ranks
from factpath.evaluation.metrics import compute_probability_metrics, compute_rank_metrics
from factpath.graph.adjacency import facts_to_edges, to_forward_edges
from factpath.graph.entity_types import infer_type_ids
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.splits import TEST, Splits

DEFAULT_MODEL_NAME = "completion"
# The metric key prefixes of the rankings within the answer's type.
_TYPED_MODEL = "test.typed"
_TYPED_POPULARITY = "popularity.test.typed"


def rank_test_facts(predictor: LinkPredictor, splits: Splits, seed: int) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return a row per model and test fact, with `tail_rank` and `head_rank`, and further metrics.

    Those are the recall of the candidates, the ranks within the answer's type, and the facts with unseen entities.
    The model sees only the training facts. It ranks the other entities after its candidates, in ComplEx's order.
    The rules and PKICLA leave those entities tied.
    """
    facts = splits.get_holdout_facts(TEST)
    entity_count = len(splits.graph.nodes)
    if not len(facts):
        return pd.DataFrame(columns=[*FACT_COLUMNS, "model", "tail_rank", "head_rank"]), {}
    predictor = predictor.bind_graph(splits.evaluation_graph)
    extractor = predictor.extractor
    answers = splits.graph.with_facts(facts).adjacency

    def iter_model_scores(heads: IntArray, relations: IntArray) -> Iterator[tuple[str, FloatArray]]:
        scores = extractor.graph.compute_popularity(relations)
        yield "popularity", scores
        yield _TYPED_POPULARITY, scores
        trained_rows = np.flatnonzero(relations < splits.training_graph.directed_relation_count)
        scores = extractor.components.embedding.score_widely(heads, relations, entity_count)
        embedding_scores = scores[trained_rows, : len(splits.training_graph.nodes)]
        implied_candidates = predictor.redundant_relations.generate_candidates(
            extractor.graph.adjacency, heads[trained_rows], relations[trained_rows]
        )
        candidates = extractor.extract_features(
            heads[trained_rows],
            relations[trained_rows],
            required_candidates=implied_candidates,
            precomputed_scores={ComplExProvider.name: embedding_scores},
        )
        cells = trained_rows[candidates.query_indices], candidates.tails
        yield "complex_part", scores
        scores[cells] = np.ceil(embedding_scores.max(initial=0)) + compute_dense_ranks(
            predictor.score_candidates(candidates).log_odds
        )
        yield DEFAULT_MODEL_NAME, scores
        yield _TYPED_MODEL, scores
        scores[:] = 0
        assert candidates.retrieval_matches is not None
        scores[cells] = candidates.retrieval_matches.scores
        yield "rules_part", scores
        scores[cells] = compute_dense_ranks(candidates.columns["pkicla"]) * (candidates.columns["rule_1"] > 0)
        yield "pkicla_part", scores
        scores[cells] = answers.contains_edges(candidates.edges)  # an answer ranks first if it was retrieved
        yield "candidate_oracle", scores

    edges = facts_to_edges(facts)
    known_edges = splits.graph.adjacency
    ranks = compute_full_ranks(
        iter_model_scores,
        edges,
        known_edges,
        progress_label="Ranking the test facts",
        map_function=cluster.parallel_map,
        type_ids_by_model=dict.fromkeys([_TYPED_MODEL, _TYPED_POPULARITY], infer_type_ids(splits.graph)),
    )
    ranks["random"] = sample_random_ranks(edges, known_edges, np.random.default_rng(seed))
    labels = splits.graph.decode_facts(facts)
    tables = [
        labels.assign(model=name, tail_rank=ranks[name][: len(facts)], head_rank=ranks[name][len(facts) :])
        for name in (DEFAULT_MODEL_NAME, "complex_part", "rules_part", "pkicla_part", "popularity", "random")
    ]
    has_unseen_entity = (splits.evaluation_graph.adjacency.get_degrees(facts[:, ::2]) == 0).any(axis=1)
    metrics = {
        "test.shortlist_recall": float(np.mean(ranks["candidate_oracle"] == 1)),
        "test.unseen_entities.count": int(has_unseen_entity.sum()),
    }
    for prefix in (_TYPED_MODEL, _TYPED_POPULARITY):
        typed_metrics = compute_rank_metrics(ranks[prefix].reshape(2, -1).T)
        metrics |= {f"{prefix}.{key}": value for key, value in typed_metrics.items()}
    return pd.concat(tables, ignore_index=True), metrics


def evaluate_triple_classifier(predictor: LinkPredictor, splits: Splits) -> dict[str, float]:
    """Return classification metrics on the true and false test facts, if the model has a triple classifier.

    The graph includes the validation facts, as it does for a user who withholds the test facts.
    """
    true_facts, false_facts = (
        splits.filter_seen_facts(facts) for facts in (splits.get_holdout_facts(TEST), splits.false_facts["test"])
    )
    if not (len(true_facts) and len(false_facts) and predictor.triple_classifier):
        return {}
    test_predictor = predictor.bind_graph(splits.graph.remove_facts(splits.split_ids == TEST))
    probabilities = test_predictor.classify_edges(to_forward_edges(np.concatenate([true_facts, false_facts])))
    metrics = compute_probability_metrics(probabilities, np.arange(len(probabilities)) < len(true_facts))
    return {f"test.negatives.{key}": value for key, value in metrics.items()}
