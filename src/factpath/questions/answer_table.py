"""The table that `Model.ask` returns."""

import numpy as np
import pandas as pd

from factpath.completion.explanation.paths import ExplanationPath, find_explanation_paths
from factpath.completion.explanation.reasons import format_explanations
from factpath.completion.predictor import LinkPredictor
from factpath.graph.graph import FACT_COLUMNS
from factpath.query.results import ABSENT, KNOWN, PREDICTED, ProofFact, ResultRow
from factpath.query.view import RdfView
from factpath.questions.answering import Response


def build_answer_table(response: Response, view: RdfView, predictor: LinkPredictor, *, top: int | None) -> pd.DataFrame:
    rows = response.result.rows[:top]
    answers = [format_answer(row, view) for row in rows]
    entities = [view.find_entity(row.terms[0] or "") for row in rows]
    names = [answer if entity is None else view.names[entity] for answer, entity in zip(answers, entities, strict=True)]
    key_facts = [_select_key_fact(row) for row in rows]
    reasons = [
        text if fact else response.interpretation.reading
        for fact, text in zip(key_facts, _format_reasons(rows, predictor), strict=True)
    ]
    table = pd.DataFrame(
        {
            "answer": pd.array(answers, "str"),
            "probability": np.array([row.probability for row in rows], float),
            "origin": pd.array([row.origin for row in rows], "str"),
            "reasons": pd.array(reasons, "str"),
            "answer_name": pd.array(names, "str"),
            **{name: pd.array([fact and getattr(fact, name) for fact in key_facts], "str") for name in FACT_COLUMNS},
        }
    )
    table.attrs = response.interpretation._asdict() | {
        "unknown_words": list(response.interpretation.unknown_words),
        "alternatives": list(response.interpretation.alternatives),
        "notes": list(response.result.notes),
        "proofs": [[fact._asdict() for fact in row.proof] for row in rows],
    }
    return table


def format_answer(row: ResultRow, view: RdfView) -> str:
    """Return the identifier or the value in the first column of `row`."""
    value = view.decode_term(row.terms[0])
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _select_key_fact(row: ResultRow) -> ProofFact | None:
    """Return the first predicted fact of the proof, or else its last known one."""
    facts = [fact for fact in row.proof if fact.status != ABSENT]
    return next((fact for fact in facts if fact.status == PREDICTED), facts[-1] if facts else None)


def _format_reasons(rows: list[ResultRow], predictor: LinkPredictor) -> list[str]:
    """Return for each row its known facts as paths, the paths that support its predicted facts, and passages."""
    graph = predictor.extractor.graph
    facts = [(row_index, fact) for row_index, row in enumerate(rows) for fact in row.proof if fact.status != ABSENT]
    paths: list[list[ExplanationPath]] = [[] for _ in rows]
    citations: list[list[tuple[str, str]]] = [[] for _ in rows]
    if facts:
        row_indices = np.array([row_index for row_index, _ in facts])
        fact_ids = graph.encode_facts(pd.DataFrame([fact for _, fact in facts]))
        is_known = np.array([fact.status == KNOWN for _, fact in facts])
        for row_index, fact in zip(row_indices[is_known], fact_ids[is_known].tolist(), strict=True):
            _append_fact(paths[row_index], *fact)
        if not is_known.all():
            supporting_paths = find_explanation_paths(predictor, fact_ids[~is_known])
            for row_index, weighted_paths in zip(row_indices[~is_known], supporting_paths, strict=True):
                paths[row_index] += [weighted_path.path for weighted_path in weighted_paths]
        if mention_index := predictor.extractor.components.mention_index:
            cited_sentences = mention_index.find_cited_sentences(fact_ids[:, 0], fact_ids[:, 2])
            for row_index, sentences in zip(row_indices, cited_sentences, strict=True):
                citations[row_index] += sentences[:1]
    return format_explanations(graph, paths, citations)


def _append_fact(paths: list[ExplanationPath], head: int, relation: int, tail: int) -> None:
    """Extend the last of `paths` if the fact continues it, and otherwise start a path."""
    end = paths[-1].entities[-1] if paths else None
    if end in (head, tail):
        entities, steps = paths.pop()
        paths.append(ExplanationPath([*entities, head + tail - end], [*steps, 2 * relation + (end != head)]))
    else:
        paths.append(ExplanationPath([head, tail], [2 * relation]))
