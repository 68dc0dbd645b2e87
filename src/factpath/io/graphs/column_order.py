"""The column order of a table without a known header, from the statistics of its columns.

Heads and tails share labels, and a column of relations has few values, which occur in no other column.
"""

import logging
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.header_detection import (
    find_named_relation,
    format_columns_option,
    is_column_name,
    is_verb_phrase,
    remove_unknown_header,
)
from factpath.io.tables.table import RowTable, Table

log = logging.getLogger(__name__)

_DEFAULT_ORDER = {"head": 0, "relation": 1, "tail": 2}
_RELATION_LAST = {"head": 0, "relation": 2, "tail": 1}
_RELATION_FIRST = {"head": 1, "relation": 0, "tail": 2}
_NO_RELATION = {"head": 0, "tail": 1}
_EDGE_LIST_SUFFIXES = (".edgelist", ".edges", ".ncol")
_WEIGHT_NAMES = ("weight", "score", "count", "strength", "distance", "权重")
_WEIGHT = r"(?i)[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?%?|\{.*\}|nan|-?inf"
_SAMPLE_SIZE = 2000
_BRACKET_SAMPLE_SIZE = 10
_MIN_OVERLAP = 0.2  # of two columns of entities, as a fraction of the one with fewer labels
_MAX_RELATION_OVERLAP = 0.1
_MIN_DISTINCT_RATIO = 3  # of entities to relations, where overlaps say nothing
_MIN_DISTINCT_ENTITIES = 8
_MIN_ROWS_FOR_PAIR_HEADER = 5


class OrderedFacts(NamedTuple):
    rows: pd.DataFrame
    column_indices: dict[str, int]


def order_columns(
    table: Table,
    rows: pd.DataFrame,
    column_indices: dict[str, int],
    *,
    columns: Sequence[str],
    known_order: dict[str, int] | None,
) -> OrderedFacts:
    """Remove an unknown header from `rows`, read at `column_indices`, and correct an order that was only assumed."""
    if "relation" not in column_indices:
        if known_order and "relation" in known_order and not columns:
            raise FactpathError(f"{table.source_location} has two columns, but the training facts have a relation.")
        return OrderedFacts(_check_pairs(table, rows, is_confirmed=bool(columns or known_order)), column_indices)
    is_edge_list = not columns and ("relation" not in known_order if known_order else _has_weights(table, rows))
    if is_edge_list:
        rows = _remove_weights_header(table, rows)
    elif isinstance(table, RowTable) and not columns and (relation_index := find_named_relation(rows)) is not None:
        known_order = (_RELATION_FIRST, _DEFAULT_ORDER, _RELATION_LAST)[relation_index]
        rows = _remove_named_header(table, rows, known_order)
    elif isinstance(table, RowTable):
        rows = remove_unknown_header(table, rows, columns)
    if columns:
        return OrderedFacts(rows, column_indices)
    _check_brackets(table, rows)
    order = _NO_RELATION if is_edge_list else known_order or infer_column_order(table, rows)
    order = {field: index for field, index in order.items() if field in FACT_COLUMNS}
    if order == _DEFAULT_ORDER:
        return OrderedFacts(rows, column_indices)
    other_indices = {field: index for field, index in column_indices.items() if field not in FACT_COLUMNS}
    sources = {field: FACT_COLUMNS[index] for field, index in order.items()} | {field: field for field in other_indices}
    return OrderedFacts(rows[list(sources.values())].set_axis(list(sources), axis=1), order | other_indices)


def infer_column_order(table: Table, rows: pd.DataFrame) -> dict[str, int]:
    """Return the index of each field, given `rows` in the default order. Raise if that is contradicted but unclear."""
    sample = rows[FACT_COLUMNS][:: max(1, len(rows) // _SAMPLE_SIZE)]
    distinct_counts = sample.nunique()
    min_entity_count = min(distinct_counts["head"], distinct_counts["tail"])
    if 2 * distinct_counts["relation"] <= min_entity_count:
        return _DEFAULT_ORDER
    first, second, third = (pd.Index(rows[name].unique()) for name in FACT_COLUMNS)
    if all(labels.str.isdecimal().all() for labels in (first, second, third)):  # numbers overlap by coincidence
        has_shared_range = _compute_jaccard(first, second) > max(0.5, _compute_jaccard(first, third))
        if _has_few_labels(third, first, second) or (has_shared_range and len(second) >= _MIN_DISTINCT_ENTITIES):
            raise _make_order_error(table, third, second)
        return _DEFAULT_ORDER
    for order, relations, endpoints in ((_RELATION_LAST, third, first), (_RELATION_FIRST, first, third)):
        is_distinct = max(_compute_overlap(relations, other) for other in (second, endpoints)) <= _MAX_RELATION_OVERLAP
        if len(relations) >= len(second) or not is_distinct:
            continue
        # Capitalized names such as `Athens` end like verbs.
        has_verbs = _has_verbs(relations) and not relations.str.match(r"\p{Lu}\p{Ll}").any() and not _has_verbs(second)
        has_few_relations = _has_few_labels(relations, endpoints, second)
        if _compute_overlap(second, endpoints) >= _MIN_OVERLAP or (
            has_verbs and has_few_relations and len(relations) > 1
        ):
            log.warning(
                "%s: column %d has %d values that are not entities, so it is read as the relation. "
                "Pass --columns 1,2,3 if the order is head, relation, tail.",
                table.source_location, order["relation"] + 1, len(relations),
            )  # fmt: skip
            return order
        if order is _RELATION_LAST and (has_verbs or (has_few_relations and not _has_verbs(second))):
            raise _make_order_error(table, third, second)
    return _DEFAULT_ORDER


def _check_brackets(table: Table, rows: pd.DataFrame) -> None:
    """Reject tuples such as `(a, r, b)` that were split into cells, whose brackets would become part of the labels."""
    first_rows = rows[:_BRACKET_SAMPLE_SIZE]
    for name in ("head", "tail"):
        if len(first_rows) > 1 and all(label[:1] == "(" and ")" not in label for label in first_rows[name]):
            raise table.make_error(rows.index[0], f"each {name} opens a parenthesis. Remove the tuples' parentheses")


def _compute_overlap(labels: pd.Index, other_labels: pd.Index) -> float:
    smaller, larger = sorted((labels, other_labels), key=len)
    return float((larger.get_indexer(smaller) >= 0).mean()) if len(smaller) else 0.0


def _compute_jaccard(labels: pd.Index, other_labels: pd.Index) -> float:
    shared_count = int(labels.isin(other_labels).sum())
    return shared_count / (len(labels) + len(other_labels) - shared_count)


def _has_few_labels(relations: pd.Index, *entity_columns: pd.Index) -> bool:
    return min(map(len, entity_columns)) >= max(_MIN_DISTINCT_ENTITIES, _MIN_DISTINCT_RATIO * len(relations))


def _has_verbs(labels: pd.Index) -> bool:
    sample = labels[:100]
    return 2 * sum(map(is_verb_phrase, sample)) > len(sample)


def _make_order_error(table: Table, third: pd.Index, second: pd.Index) -> FactpathError:
    weights_hint = " Pass --columns 1,2 if column 3 holds weights." if third.str.fullmatch(_WEIGHT).all() else ""
    return FactpathError(
        f"{table.source_location} has no header, and its column order is unclear: column 2 has {len(second)} distinct "
        f"values and column 3 has {len(third)}. Pass --columns 1,3,2 if the relation is last.{weights_hint} "
        "Pass --columns 1,2,3 if the order is head, relation, tail."
    )


def _has_weights(table: Table, rows: pd.DataFrame) -> bool:
    """Return whether `rows` are two nodes and a weight each, and not an entity, an attribute and its value."""
    body = rows[1:] if len(rows) > 1 else rows
    if body.empty or body["tail"][:_SAMPLE_SIZE].str.fullmatch(_WEIGHT).mean() < 0.9:
        return False
    if rows["tail"].iloc[0].lower() in _WEIGHT_NAMES or PurePath(table.name).suffix in _EDGE_LIST_SUFFIXES:
        return True
    sample = body[FACT_COLUMNS][:_SAMPLE_SIZE].apply(lambda cells: cells.str.isdecimal().all())
    if sample["head"] and sample["tail"]:  # the tails may be numbered entities
        return False
    first, second = (pd.Index(body[name].unique()) for name in FACT_COLUMNS[:2])
    if _compute_overlap(first, second) >= _MIN_OVERLAP:
        return True
    # Two kinds of node, such as users and items: as relations, the labels of column 2 would hardly repeat.
    if len(second) >= max(_MIN_DISTINCT_ENTITIES, len(body) / 10) and len(first) > 1 and not _has_verbs(second):
        raise _make_order_error(table, pd.Index(body["tail"].unique()), second)
    return False


def _remove_named_header(table: Table, rows: pd.DataFrame, order: dict[str, int]) -> pd.DataFrame:
    names = rows[FACT_COLUMNS].iloc[0].tolist()
    log.warning(
        "%s, %s %d is taken as a header: the head is %r, the relation %r and the tail %r.",
        table.source_location, table.row_unit, rows.index[0], *(names[order[field]] for field in FACT_COLUMNS),
    )  # fmt: skip
    return rows[(rows[FACT_COLUMNS] != names).any(axis=1)]


def _remove_weights_header(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    is_weight = rows["tail"].str.fullmatch(_WEIGHT)
    table.raise_if_invalid(~is_weight.iloc[1:], "expected two nodes and a weight, as in the other rows")
    if not is_weight.all():
        log.warning("%s, %s %d is taken as a header.", table.source_location, table.row_unit, rows.index[0])
    return rows[is_weight]


def _check_pairs(table: Table, rows: pd.DataFrame, *, is_confirmed: bool) -> pd.DataFrame:
    """Return the edges of a table of two columns. Unless `is_confirmed`, the columns must share labels."""
    rows = rows[~rows["head"].str.startswith("# ")]  # SNAP's header is a comment
    if is_confirmed or rows.empty:
        return rows
    names = rows[["head", "tail"]].iloc[0].tolist()
    body = rows[["head", "tail"]][1:]
    heads, tails = (pd.Index(body[name].unique()) for name in body)
    may_be_header = isinstance(table, RowTable) and names[0] != names[1] and all(map(is_column_name, names))
    may_be_header &= len(body) >= _MIN_ROWS_FOR_PAIR_HEADER and not body.isin(names).any(axis=None)
    is_edge_list = PurePath(table.name).suffix in _EDGE_LIST_SUFFIXES and not heads.str.contains(" ").any()
    if is_edge_list or (not may_be_header and _compute_overlap(heads, tails) >= _MIN_OVERLAP):
        return rows
    header_hint = f" Pass {format_columns_option(names)} if this row is their header." if may_be_header else ""
    reason = table.format_width_mismatch(3, 2) if isinstance(table, RowTable) else "expected 3 columns, found 2"
    raise FactpathError(
        f"{table.make_error(rows.index[0], reason)} Pass --columns 1,2 if each row is an edge of one relation."
        + header_hint
    )
