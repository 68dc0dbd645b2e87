"""Evidence on the known facts that lack their mirror or copy, computed with those facts hidden.

Such a fact is either true, or an error that was entered once. An error is modeled as a random pair of the relation's
heads and tails, so the likelihood ratio of "true" to "error" is the pair's predicted odds over a random pair's odds.
The odds come from the inductive ranker: an embedding would have memorized the hidden fact.
"""

from dataclasses import replace

import numpy as np

from factpath.completion.predictor import LinkPredictor
from factpath.completion.redundancy import PairEvidence
from factpath.core.arrays import FloatArray, IntArray, hash_rows
from factpath.graph.adjacency import facts_to_edges, to_forward_edges

MAX_SCORED_FACTS = 10_000  # per call; the mirrors of further facts keep their relation's rate
# Facts are hidden in folds of at most this fraction of a relation, so that the remaining graph stays dense.
MAX_HIDDEN_FRACTION = 0.1
MAX_FOLD_COUNT = 4


def add_mirror_evidence(predictor: LinkPredictor, relations: IntArray) -> LinkPredictor:
    """Return `predictor` with evidence on each fact of `relations` that lacks a mirror or copy, and has no evidence."""
    graph = predictor.extractor.graph
    redundant_relations = predictor.redundant_relations
    facts = redundant_relations.find_unpaired_facts(graph)
    facts = facts[np.isin(facts[:, 1], relations)]
    evidence = redundant_relations.evidence
    facts = facts[evidence.find_rows(to_forward_edges(facts)) < 0][:MAX_SCORED_FACTS]
    if not len(facts):
        return predictor

    hidden_fractions = np.bincount(facts[:, 1])[facts[:, 1]] / np.bincount(graph.facts[:, 1])[facts[:, 1]]
    fold_count = min(int(np.ceil(hidden_fractions.max() / MAX_HIDDEN_FRACTION)), MAX_FOLD_COUNT)
    fold_ids = hash_rows(*np.sort(facts[:, ::2]).T) % np.uint64(fold_count)  # a pair's copies share a fold
    log_ratios = np.zeros(len(facts))
    for fold_id in np.unique(fold_ids):
        log_ratios[fold_ids == fold_id] = _compute_log_likelihood_ratios(predictor, facts[fold_ids == fold_id])
    evidence = PairEvidence(np.concatenate([evidence.facts, facts]), np.concatenate([evidence.log_ratios, log_ratios]))
    return replace(predictor, redundant_relations=replace(redundant_relations, evidence=evidence))


def _compute_log_likelihood_ratios(predictor: LinkPredictor, facts: IntArray) -> FloatArray:
    """Return the log likelihood ratio of each of `facts`, on the graph without them."""
    graph = predictor.extractor.graph
    is_hidden = graph.with_facts(facts).contains_facts(graph.facts)
    remaining_graph = graph.remove_facts(is_hidden)
    log_odds = predictor.bind_graph(remaining_graph).score_structure(facts_to_edges(facts))

    counts = predictor.extractor.count_features
    relations = 2 * facts[:, 1]
    densities = counts.edge_counts[relations] / counts.head_counts[relations] / counts.head_counts[relations + 1]
    random_pair_log_odds = np.log(predictor.inductive_ranker.calibration.lacking * densities)
    log_ratios = log_odds.reshape(2, -1).mean(axis=0) - random_pair_log_odds
    # The graph has no evidence for or against a fact whose endpoint has no other fact.
    has_context = (remaining_graph.adjacency.get_degrees(facts[:, ::2]) > 0).all(axis=1)
    return np.where(has_context, log_ratios, 0.0)
