"""Training questions, and whether a candidate query agrees with one's answers."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from factpath.names.tokens import normalize_name
from factpath.questions.logic import forms
from factpath.questions.logic.execution import Denotation
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.parsing.parser import Candidate

RELATIVE_TOLERANCE = 1e-4
_BOOLEAN_WORDS = {True: {"yes", "true", "是"}, False: {"no", "false", "否"}}


class TrainingQuestion(NamedTuple):
    question: str
    answers: frozenset[str] | None  # identifiers, names or values; None if only `relation` is known
    relation: int = -1


def label_candidates(candidates: list[Candidate], example: TrainingQuestion, index: GraphIndex) -> list[bool]:
    """Return whether each candidate is correct. If none gives exactly one stated answer, it may be one of many."""
    if example.relation >= 0:
        return [_list_properties(candidate) == [example.relation] for candidate in candidates]
    answers = example.answers or frozenset()
    labels = [matches_answers(candidate.denotation, answers, index) for candidate in candidates]
    if len(answers) != 1 or any(labels):
        return labels
    return [
        len(_list_properties(candidate)) == 1
        and isinstance(candidate.denotation, np.ndarray)
        and bool(select_answer_nodes(candidate.denotation, answers, index).any())
        for candidate in candidates
    ]


def matches_answers(denotation: Denotation, answers: Collection[str], index: GraphIndex) -> bool:
    """Return whether the identifiers or the names of `denotation` are exactly `answers`."""
    if isinstance(denotation, bool):
        return len(answers) == 1 and next(iter(answers)).lower() in _BOOLEAN_WORDS[denotation]
    if isinstance(denotation, float):
        return are_equal_sets([repr(denotation)], answers)
    if not len(answers) <= len(denotation) <= 20 * len(answers):
        return False
    return any(
        are_equal_sets(map(get_text, denotation.tolist()), answers)
        for get_text in (index.get_identifier, index.get_name)
    )


def select_answer_nodes(nodes: np.ndarray, answers: Collection[str], index: GraphIndex) -> np.ndarray:
    """Return whether each of `nodes` has its identifier or name in `answers`."""
    return np.array(
        [index.get_identifier(node) in answers or index.get_name(node) in answers for node in nodes.tolist()], bool
    )


def are_equal_sets(texts: Iterable[str], expected_texts: Iterable[str]) -> bool:
    """Compare as numbers if all are numbers, and otherwise as normalized names."""
    actual, expected = set(texts), set(expected_texts)
    if actual == expected:
        return True
    try:
        numbers, expected_numbers = (sorted(set(map(float, items))) for items in (actual, expected))
    except ValueError:
        return len(actual) == len(expected) and set(map(normalize_name, actual)) == set(map(normalize_name, expected))
    return len(numbers) == len(expected_numbers) and all(
        math.isclose(*pair, rel_tol=RELATIVE_TOLERANCE * (not all(map(float.is_integer, pair))))
        for pair in zip(numbers, expected_numbers, strict=True)
    )


def _list_properties(candidate: Candidate) -> list[int]:
    return [form.step // 2 for form in forms.iterate_subforms(candidate.query) if isinstance(form, forms.Join)]
