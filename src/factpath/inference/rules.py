"""The mined path rules as a table."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from factpath.completion.explanation.reasons import format_step
from factpath.inference.context import InferenceContext


def list_rules(context: InferenceContext, relation_id: int | None) -> pd.DataFrame:
    """Return the rules of one relation, or of all, by descending confidence.

    Rules are mined for each direction. One that predicts heads is listed, reversed, only if it was not also mined for
    tails, so that a rule has the confidence that `explain` shows.
    """
    graph = context.graph
    rules = context.predictor.extractor.components.rules
    if relation_id is not None:
        rules = rules.take(np.flatnonzero(rules.relations // 2 == relation_id))
    confidences: dict[tuple[int, tuple[int, ...]], float] = {}
    for row in np.argsort(rules.relations & 1, kind="stable").tolist():
        steps = rules.bodies[row, : rules.lengths[row]]
        forward_steps = steps[::-1] ^ 1 if rules.relations[row] & 1 else steps
        key = int(rules.relations[row]) // 2, tuple(forward_steps.tolist())
        confidences.setdefault(key, float(rules.confidences[row]))
    labels = graph.relations.tolist()
    arrows = [format_step(graph, step) for step in range(graph.directed_relation_count)]
    rows = [
        (
            labels[relation],
            f"{_format_path([arrows[step] for step in body])} => {_format_path([arrows[2 * relation]])}",
            confidence,
            [(labels[step // 2], bool(step & 1)) for step in body],
        )
        for (relation, body), confidence in confidences.items()
    ]
    table = pd.DataFrame(rows, columns=["relation", "rule", "confidence", "body"])
    table = table.astype({"relation": "str", "rule": "str", "confidence": float})
    return table.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)


def _format_path(arrows: list[str]) -> str:
    """Return the path from the variable A to the variable Z."""
    variables = [*ascii_uppercase[1 : len(arrows)], "Z"]
    return "A" + "".join(arrow + variable for arrow, variable in zip(arrows, variables, strict=True))
