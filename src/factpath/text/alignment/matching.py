"""One-to-one matching of the entities of two sources, in which any entity may remain unmatched."""

from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy import sparse

from factpath.core import progress
from factpath.core.arrays import BoolArray, FloatArray, IntArray, make_batch_slices
from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.names.tokens import fold_text
from factpath.text.alignment.similarity import (
    EntitySource,
    FeatureView,
    LabelPropagator,
    NameTranslator,
    ParallelTextProjector,
    compute_name_keys,
    compute_name_views,
    compute_text_views,
)
from factpath.training.hardware import Hardware

MAX_ENTITIES = 100_000  # per side, because all pairs are compared
CANDIDATES_PER_ENTITY = 48
TEMPERATURE = 0.03
SINKHORN_ITERATIONS = 60
MIN_SIMILARITY = 0.2
# A match without comparable texts or a common name needs this many shared neighbors: similar spelling is not enough.
MIN_SHARED_NEIGHBORS = 2
MIN_TRAINING_PAIRS = 300  # for `NameTranslator` and `ParallelTextProjector`
MIN_ANCHOR_PROBABILITY = 0.3  # a match above it is an anchor in the next round
_SCORES_PER_BATCH = 2**23


class AlignmentOptions(Options):
    encoder: str | None
    rounds: PositiveInt
    least_probability: float = Field(ge=0.5, le=1)
    all_match: bool


class EntityMatches(NamedTuple):
    """The most probable match of each left candidate."""

    pairs: IntArray  # [n, 2]
    probabilities: FloatArray
    is_accepted: BoolArray  # False if the left entity has no match


class _Candidates(NamedTuple):
    """The most similar right entities of each left entity, in descending order."""

    scores: FloatArray  # [left entities, candidates]
    right_indices: IntArray  # [left entities, candidates]


class _Assignment(NamedTuple):
    right_indices: IntArray  # [left entities]
    probabilities: FloatArray  # [left entities]


class _ViewBuilder:
    """Computes the feature views of each round, of which some depend on the anchor pairs."""

    def __init__(self, left: EntitySource, right: EntitySource, encoder_name: str | None, seed: int) -> None:
        self.static_views = [
            *compute_name_views(left, right, encoder_name),
            *compute_text_views(left, right, encoder_name),
        ]
        self.propagator = LabelPropagator(left, right)
        self.rng = np.random.default_rng(seed)
        is_cross_lingual = left.language != right.language
        has_texts = any(left.texts) and any(right.texts)
        self.translator = NameTranslator(left, right, self.rng) if is_cross_lingual and any(left.names) else None
        self.projector = ParallelTextProjector(left, right) if is_cross_lingual and has_texts else None

    def compute_views(self, anchor_pairs: IntArray, anchor_weights: FloatArray) -> list[FeatureView]:
        views = self.static_views + self.propagator.compute_views(anchor_pairs, anchor_weights, self.rng)
        if len(anchor_pairs) >= MIN_TRAINING_PAIRS:
            if self.translator:
                views.append(self.translator.compute_view(anchor_pairs))
            if self.projector:
                views.append(self.projector.compute_view(anchor_pairs, self.rng))
        return views


def align_entities(
    left: EntitySource,
    right: EntitySource,
    seed_pairs: IntArray,
    options: AlignmentOptions,
    *,
    hardware: Hardware,
    seed: int,
    candidate_ids: tuple[IntArray, IntArray] | None = None,
) -> EntityMatches:
    """Match the left and right `candidate_ids`, by default all entities outside the known `seed_pairs` [n, 2].

    Each round scores names, texts and neighborhoods, normalizes the scores with the Sinkhorn algorithm, and adds the
    probable matches to the anchors of the next round.
    """
    entity_counts = (len(left.names), len(right.names))
    if max(entity_counts) > MAX_ENTITIES:
        raise FactpathError(f"A side has {max(entity_counts):,} entities, and alignment's limit is {MAX_ENTITIES:,}.")
    left_ids, right_ids = candidate_ids or [
        np.setdiff1d(np.arange(count), seed_ids) for count, seed_ids in zip(entity_counts, seed_pairs.T, strict=True)
    ]
    if not len(left_ids) or not len(right_ids):
        return EntityMatches(np.zeros((0, 2), int), np.zeros(0), np.zeros(0, bool))
    view_builder = _ViewBuilder(left, right, options.encoder, seed)
    are_texts_comparable = left.language == right.language or bool(options.encoder)
    round_count = _compute_round_count(left, right, options.rounds)
    anchor_pairs = seed_pairs
    anchor_weights = np.ones(len(seed_pairs))
    for _ in progress.track_progress(range(round_count), round_count, "Aligning"):
        views = view_builder.compute_views(anchor_pairs, anchor_weights)
        candidates = _select_candidates(views, left_ids, len(left.names) + right_ids, hardware)
        right_indices, probabilities = _run_sinkhorn(candidates, len(right_ids), all_match=options.all_match)
        pairs = np.column_stack([left_ids, right_ids[right_indices]])
        is_supported = options.all_match | _check_text_support(left, right, pairs, compare_texts=are_texts_comparable)
        is_supported |= view_builder.propagator.count_shared_neighbors(anchor_pairs, pairs) >= MIN_SHARED_NEIGHBORS
        is_anchor = is_supported & (probabilities > MIN_ANCHOR_PROBABILITY)
        anchor_pairs = np.concatenate([seed_pairs, pairs[is_anchor]])
        anchor_weights = np.append(np.ones(len(seed_pairs)), probabilities[is_anchor])
    is_accepted = is_supported & (probabilities > options.least_probability)
    is_accepted &= _mark_group_maxima(right_indices, probabilities * is_accepted)
    return EntityMatches(pairs, probabilities, is_accepted)


def _compute_round_count(left: EntitySource, right: EntitySource, max_rounds: int) -> int:
    """Without facts, only the cross-lingual views depend on the anchors, and they need one extra round."""
    if len(left.facts) and len(right.facts):
        return max_rounds
    return min(max_rounds, 1 if left.language == right.language else 2)


def _mark_group_maxima(group_ids: IntArray, values: FloatArray) -> BoolArray:
    """Mark the first row with the largest value in each group."""
    order = np.argsort(-values, kind="stable")
    _, first_positions = np.unique(group_ids[order], return_index=True)
    is_maximum = np.zeros(len(values), bool)
    is_maximum[order[first_positions]] = True
    return is_maximum


def _select_candidates(
    views: list[FeatureView], left_rows: IntArray, right_rows: IntArray, hardware: Hardware
) -> _Candidates:
    """Score each pair by the weighted mean of the views that both entities have, plus the additive views."""
    view_masks = [np.ravel(abs(view.vectors).sum(axis=1) > 0) & (not view.is_additive) for view in views]
    has_view = torch.as_tensor(np.array(view_masks, np.float32))  # [views, entities]
    right_weights = has_view[:, right_rows] * torch.tensor([view.weight for view in views])[:, None]
    right_operands = [_make_operand(view.vectors[right_rows], hardware).T for view in views]
    top_scores = []
    top_indices = []
    for batch_slice in make_batch_slices(len(left_rows), max(_SCORES_PER_BATCH // len(right_rows), 1)):
        batch_rows = left_rows[batch_slice]
        averaged_sums, additive_sums = torch.zeros(2, len(batch_rows), len(right_rows))
        for view, right_operand in zip(views, right_operands, strict=True):
            product = _make_operand(view.vectors[batch_rows], hardware) @ right_operand
            similarities = torch.as_tensor(product.toarray()) if sparse.issparse(product) else product.cpu()
            if view.is_additive:
                additive_sums.add_(similarities.clamp_(max=1), alpha=view.weight)
            else:
                averaged_sums.add_(similarities, alpha=view.weight)
        scores = averaged_sums / (has_view[:, batch_rows].T @ right_weights).clamp_(min=0.1) + additive_sums
        values, indices = scores.topk(min(CANDIDATES_PER_ENTITY, len(right_rows)))
        top_scores.append(values)
        top_indices.append(indices)
    return _Candidates(torch.cat(top_scores).double().numpy(), torch.cat(top_indices).numpy())


def _make_operand(vectors: Any, hardware: Hardware) -> Any:
    if sparse.issparse(vectors):
        return sparse.csc_array(vectors)
    return torch.as_tensor(vectors).to(hardware.device, hardware.dtype)


def _run_sinkhorn(candidates: _Candidates, right_count: int, *, all_match: bool) -> _Assignment:
    """Return each row's most probable column. Unless `all_match`, "no match" has the median second-best score."""
    scores, columns = candidates
    second_best_score = np.median(scores[:, 1]) if scores.shape[1] > 1 else 0.0
    unmatched_score = scores.min() if all_match else max(second_best_score, MIN_SIMILARITY)
    odds = np.exp((scores - unmatched_score) / TEMPERATURE)
    column_scales = np.ones(right_count)
    for _ in range(SINKHORN_ITERATIONS):
        row_scales = 1 / ((odds * column_scales[columns]).sum(axis=1, keepdims=True) + 1)
        column_scales = 1 / (np.bincount(columns.ravel(), (odds * row_scales).ravel(), right_count) + 1)
    odds *= column_scales[columns]
    return _Assignment(columns[np.arange(len(odds)), odds.argmax(axis=1)], odds.max(axis=1) / (odds.sum(axis=1) + 1))


def _check_text_support(left: EntitySource, right: EntitySource, pairs: IntArray, *, compare_texts: bool) -> BoolArray:
    """Return whether each pair has a common name or, if `compare_texts`, two texts.

    If a text is missing, the names must be equal including qualifiers: `Android` need not be `Android (robot)`.
    """

    def is_supported(left_id: int, right_id: int) -> bool:
        left_names = left.names[left_id]
        right_names = right.names[right_id]
        if left.texts[left_id] and right.texts[right_id]:
            return compare_texts or bool(compute_name_keys(left_names) & compute_name_keys(right_names))
        return not set(map(fold_text, left_names)).isdisjoint(map(fold_text, right_names))

    return np.array([is_supported(*pair) for pair in pairs.tolist()])
