"""Reranking of the hits for two entities' names, by how likely each passage is to state a fact between them."""

from collections import defaultdict
from collections.abc import Sequence

from factpath.names.tokens import normalize_name
from factpath.search.backend import Hit

EVIDENCE_CANDIDATE_COUNT = 30
# Weights of a logistic regression on Re-DocRED's development set.
LEXICAL_SCORE_WEIGHT = 4.8
DOCUMENT_COOCCURRENCE_WEIGHT = 4.3
FIRST_MENTION_WEIGHT = 2.2
TITLE_COOCCURRENCE_WEIGHT = 1.3
PASSAGE_COOCCURRENCE_WEIGHT = -0.9


def rescore_evidence_hits(hits: Sequence[Hit], head_names: Sequence[str], tail_names: Sequence[str]) -> list[Hit]:
    """Return `hits` with scores that favor documents that mention both entities, and their first mentions."""
    keys_by_side = [
        [f" {key} " for name in names if (key := normalize_name(name))] for names in (head_names, tail_names)
    ]

    def find_mentioned_sides(text: str) -> set[int]:
        """Return the sides that `text` mentions: 0 for the head, 1 for the tail."""
        padded_text = f" {normalize_name(text)} "
        return {side for side, keys in enumerate(keys_by_side) if any(key in padded_text for key in keys)}

    text_sides_by_document: dict[str, set[int]] = defaultdict(set)
    title_sides_by_document: dict[str, set[int]] = {}
    scores = {}
    for passage, score in sorted(hits):
        passage_sides = find_mentioned_sides(passage.text)
        title_sides = title_sides_by_document.setdefault(passage.document, find_mentioned_sides(passage.title))
        scores[passage] = (
            LEXICAL_SCORE_WEIGHT * score / hits[0].score
            + FIRST_MENTION_WEIGHT * len(passage_sides - text_sides_by_document[passage.document])
            + TITLE_COOCCURRENCE_WEIGHT * any(1 - side in title_sides for side in passage_sides)
            + PASSAGE_COOCCURRENCE_WEIGHT * (len(passage_sides) == 2)
        )
        text_sides_by_document[passage.document] |= passage_sides
    for passage in scores:
        if len(text_sides_by_document[passage.document] | title_sides_by_document[passage.document]) == 2:
            scores[passage] += DOCUMENT_COOCCURRENCE_WEIGHT
    return [Hit(passage, score) for passage, score in scores.items()]
