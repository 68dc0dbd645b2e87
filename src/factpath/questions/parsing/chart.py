"""A CKY parser with beam search. It spans the tokens other than function words, and may skip any at a cost."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from factpath.questions.parsing import modifier_rules, relation_rules, set_rules
from factpath.questions.parsing.context import Context
from factpath.questions.parsing.items import Category, Features, Item, Shape, merge_items, score_features

BEAM_SIZE = 14
BEAM_MARGIN = 7.0  # below the best score of a cell
MAX_PAIRS_PER_CELL = 50
MAX_SEGMENTATION_LOSS = 5.0  # a span is not parsed if it splits the best lexical items by more than this

type Span = tuple[int, int]


def parse_chart(context: Context, lexical_items: list[Item], skip_features: dict[int, Features]) -> list[Item]:
    """Return the sets that cover the question. The keys of `skip_features` are the sorted indices of its tokens."""
    positions = list(skip_features)
    size = len(positions)
    lexical_cells: dict[Span, list[Item]] = defaultdict(list)
    for item in lexical_items:
        covered = [slot for slot, position in enumerate(positions) if item.start <= position < item.end]
        lexical_cells[covered[0], covered[-1] + 1].append(item)
    bounds = _compute_score_bounds(lexical_cells, [score_features(features) for features in skip_features.values()])

    def skip_token(item: Item, slot: int) -> Item:
        return item.add_features(skip_features[positions[slot]], skipped=(*item.skipped, positions[slot]))

    cells: dict[Span, list[Item]] = defaultdict(list)
    roots: list[Item] = []
    for length in range(1, size + 1):
        for start in range(size - length + 1):
            end = start + length
            if bounds[0, start] + bounds[start, end] + bounds[end, size] < bounds[0, size] - MAX_SEGMENTATION_LOSS:
                continue
            items = [*lexical_cells[start, end], *_combine_cells(context, cells, start, end)]
            items += [
                new_item for item in items if item.modifier for new_item in modifier_rules.convert_to_set(context, item)
            ]
            items += [skip_token(item, end - 1) for item in cells[start, end - 1]]
            cells[start, end] = _prune_items(items, BEAM_SIZE * (3 if end == size else 1))
    for start in range(size):
        roots = [item for item in cells[size - start - 1, size] if item.category is Category.SET] + roots
    return [_skip_prefix(item, skip_features) for item in roots]


def _skip_prefix(item: Item, skip_features: dict[int, Features]) -> Item:
    prefix = tuple(position for position in skip_features if position < item.start)
    features = tuple(feature for position in prefix for feature in skip_features[position])
    return item.add_features(features, skipped=prefix + item.skipped)


def _compute_score_bounds(lexical_cells: dict[Span, list[Item]], skip_scores: list[float]) -> dict[Span, float]:
    """Return for each span the best total score of lexical items and skipped tokens that cover it."""
    best_scores = {span: max(item.score for item in items) for span, items in lexical_cells.items()}
    bounds = {}
    for start in range(len(skip_scores) + 1):
        bounds[start, start] = 0.0
        for end in range(start + 1, len(skip_scores) + 1):
            scores = [
                bounds[start, middle] + best_scores[middle, end]
                for middle in range(start, end)
                if (middle, end) in best_scores
            ]
            bounds[start, end] = max([bounds[start, end - 1] + skip_scores[end - 1], *scores])
    return bounds


def _combine_cells(context: Context, cells: dict[Span, list[Item]], start: int, end: int) -> Iterator[Item]:
    """Apply the rules to the best pairs, until enough pairs have had a result."""
    pairs = [
        (left, right)
        for middle in range(start + 1, end)
        for left, right in product(cells[start, middle], cells[middle, end])
        if not left.category is right.category is Category.RELATION
    ]
    pairs = heapq.nlargest(4 * MAX_PAIRS_PER_CELL, pairs, key=lambda pair: pair[0].score + pair[1].score)
    productive_count = 0
    best_score = -float("inf")
    for left, right in pairs:
        if productive_count == MAX_PAIRS_PER_CELL or left.score + right.score < best_score - BEAM_MARGIN:
            break
        items = list(_apply_rules(context, left, right))
        productive_count += bool(items)
        best_score = max([best_score, *(item.score for item in items)])
        yield from items


def _apply_rules(context: Context, left: Item, right: Item) -> Iterable[Item]:
    first, second = (left, right) if left.category <= right.category else (right, left)
    match first.category, second.category:
        case Category.SET, Category.SET:
            return set_rules.combine_sets(context, left, right)
        case Category.RELATION, Category.SET:
            return relation_rules.apply_relation(context, first, second)
        case Category.MODIFIER, Category.SET:
            return modifier_rules.attach_set(context, first, second)
        case Category.MODIFIER, Category.RELATION:
            return modifier_rules.attach_relation(context, first, second)
        case Category.MODIFIER, Category.MODIFIER:
            return modifier_rules.combine_modifiers(context, left, right)
        case Category.OPERATOR, category if category is not Category.OPERATOR and not second.operator:
            return _attach_operator(context, first, second)
    return ()


def _attach_operator(context: Context, operator: Item, operand: Item) -> Iterator[Item]:
    """Mark `operand` with `not`, `or` or `same`, which a later rule applies."""
    if operator.operator != "same":
        if operator.start < operand.start and not (operator.operator == "or" and operand.category is Category.RELATION):
            yield merge_items(operand, operator, operator=operator.operator)
    elif operand.category is Category.RELATION:
        domains = context.index.domains[2 * operand.property_id :]
        if not operator.kinds or operator.kinds & (domains[0] | domains[1]):
            yield merge_items(operand, operator, operator="same")
    elif operand.category is Category.SET and operator.kinds:
        yield from relation_rules.apply_sharing(context, operator, operand)
    elif operand.shape is Shape.NOUN and operand.property_id < 0:
        yield merge_items(operator, operand, kinds=operand.kinds)


def _prune_items(items: list[Item], beam_size: int) -> list[Item]:
    """Keep the best item with each meaning, and the best `beam_size` of those in each category."""
    best_items: dict[object, Item] = {}
    counts = dict.fromkeys(Category, 0)
    items.sort(key=lambda item: -item.score)
    for item in items:
        if item.score < items[0].score - BEAM_MARGIN:
            break
        key = (item.form, item.modifier, item.property_id, item.operator, item.head, item.shape, item.category)
        if counts[item.category] < beam_size and best_items.setdefault(key, item) is item:
            counts[item.category] += 1
    return list(best_items.values())
