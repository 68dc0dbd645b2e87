"""The full explanation of a fact: its weighted paths, the rules that they instantiate, and its passages."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factpath.completion.explanation.objections import Objection
from factpath.completion.explanation.paths import ExplanationPath, WeightedPath, find_explanation_paths
from factpath.completion.explanation.reasons import format_paths, format_step
from factpath.completion.predictor import LinkPredictor
from factpath.core.arrays import IntArray, concatenate_ranges, subsample_rows
from factpath.graph.adjacency import invert_relation, to_forward_edges
from factpath.graph.graph import Graph
from factpath.rules.constant_rules import PSEUDOCOUNT, SAMPLE_SIZE

COLUMNS = ["row", "kind", "weight", "text", "facts", "document", "marks"]
MAX_DISPLAYED_RULES = 3
MIN_CONSTANT_RULE_SUPPORT = 2
MAX_GROUP_SIZE = 2000


class _RuleExplanation(NamedTuple):
    confidence: float
    text: str
    path: ExplanationPath


def explain_facts(
    predictor: LinkPredictor, facts: IntArray, top_k: int, *, objections_by_row: list[list[Objection]] | None = None
) -> pd.DataFrame:
    """Return for each fact, by its `row`: any objections, up to `top_k` paths, rules and passages, each best first."""
    edges = to_forward_edges(facts)
    graph = predictor.extractor.graph
    mention_index = predictor.extractor.components.mention_index
    rows: list[tuple[Any, ...]] = []
    paths_by_row = find_explanation_paths(predictor, facts, top_k)
    lines = format_paths(graph, [[weighted_path.path for weighted_path in paths] for paths in paths_by_row])
    citations = mention_index.find_citations(edges[:, 0], edges[:, 2]) if mention_index else [[] for _ in edges]
    for row, (edge, paths) in enumerate(zip(edges, paths_by_row, strict=True)):
        for index, objection in enumerate(objections_by_row[row] if objections_by_row else []):
            cited_facts = _decode_path_facts(graph, objection.path) if objection.path else []
            rows.append((row, "against", 1 / (1 + index), objection.text, cited_facts, "", []))
        for weighted_path, line in zip(paths, lines[row], strict=True):
            rows.append(
                (row, "path", weighted_path.weight, line, _decode_path_facts(graph, weighted_path.path), "", [])
            )
        rules = sorted(
            [*_explain_path_rules(predictor, edge, paths), *_explain_constant_rule(graph, edge)],
            key=lambda rule: -rule.confidence,
        )
        for confidence, text, path in rules[: min(top_k, MAX_DISPLAYED_RULES)]:
            rows.append((row, "rule", confidence, text, _decode_path_facts(graph, path), "", []))
        for index, (sentence, document, spans) in enumerate(citations[row]):
            rows.append((row, "passage", 1 / (1 + index), sentence, [], document, spans))
    dtypes = {"row": int, "kind": "str", "weight": float, "text": "str", "document": "str"}
    return pd.DataFrame(rows, columns=COLUMNS).astype(dtypes)


def _explain_path_rules(
    predictor: LinkPredictor, edge: IntArray, paths: list[WeightedPath]
) -> Iterator[_RuleExplanation]:
    graph = predictor.extractor.graph
    confidences = predictor.extractor.components.rules.confidences
    for rule, path in {
        weighted_path.rule_id: weighted_path.path for weighted_path in reversed(paths) if weighted_path.rule_id >= 0
    }.items():
        variables = [*"BCDEF"[: len(path.steps) - 1], "Z"]
        body = "".join(format_step(graph, step) + letter for step, letter in zip(path.steps, variables, strict=True))
        text = f"Where A{body}, {confidences[rule]:.0%} of the time A{format_step(graph, edge[1])}Z"
        yield _RuleExplanation(float(confidences[rule]), text, path)


def _explain_constant_rule(graph: Graph, edge: IntArray) -> Iterator[_RuleExplanation]:
    """Yield the best rule with a constant: among entities that share an edge with the head, how many have the tail."""
    adjacency = graph.adjacency
    head, relation, tail = edge
    first, last = adjacency.group_offsets[adjacency.entity_offsets[head : head + 2]]
    sampled_edges = subsample_rows(np.arange(first, last), SAMPLE_SIZE, np.random.default_rng(0))
    groups = adjacency.inverse_groups[sampled_edges]
    sizes = np.minimum(adjacency.group_offsets[groups + 1] - adjacency.group_offsets[groups], MAX_GROUP_SIZE)
    segment_ids = np.repeat(np.arange(len(sampled_edges)), sizes)
    body_entities = adjacency.tails[concatenate_ranges(adjacency.group_offsets[groups], sizes)]
    has_relation = (body_entities != head) & (
        adjacency.locate_answers(body_entities, np.full(len(body_entities), relation))[1] > 0
    )
    has_tail = has_relation & adjacency.contains_edges(
        np.column_stack([body_entities, np.full(len(body_entities), relation), np.full(len(body_entities), tail)])
    )
    body_counts, supports = (np.bincount(segment_ids, mask, len(sampled_edges)) for mask in (has_relation, has_tail))
    steps = invert_relation(adjacency.group_relations[groups])
    confidences = (
        supports
        / (body_counts + PSEUDOCOUNT)
        * (supports >= MIN_CONSTANT_RULE_SUPPORT)
        * ((steps != relation) | (adjacency.tails[sampled_edges] != tail))
    )
    if confidences.any():
        best_index = confidences.argmax()
        step = steps[best_index]
        constant = adjacency.tails[sampled_edges[best_index]]
        text = (
            f"Of {body_counts[best_index]:.0f} others with A{format_step(graph, step)}{graph.names[constant]}, "
            f"{supports[best_index]:.0f} have A{format_step(graph, relation)}{graph.names[tail]}"
        )
        yield _RuleExplanation(
            float(confidences[best_index]), text, ExplanationPath.from_padded([head, constant], [step])
        )


def _decode_path_facts(graph: Graph, path: ExplanationPath) -> list[tuple[str, str, str]]:
    return [
        (graph.entities[head], graph.relations[relation], graph.entities[tail]) for head, relation, tail in path.facts
    ]
