"""Rows of a fact table that give names and not facts: KGTK's labels, and RDF's in query results saved as CSV."""

import logging
from typing import NamedTuple

import pandas as pd

from factpath.graph.attributes.tables import ATTRIBUTE_PREFIX
from factpath.io.adapters.annotations import FIELD_BY_PREDICATE
from factpath.io.tables.table import Table, normalize_header

log = logging.getLogger(__name__)

_KGTK_COLUMNS = {"node1", "label", "node2"}
_KGTK_FIELDS = {"label": "name", "alias": "synonyms", "description": "description"}
_QUOTED_TEXT = r"""(?s)^(?:'(.*)'|"(.*)")(?:@[\w-]+|\^\^<[^<>]*>)?$"""
_OTHER_LANGUAGE = r"""(?s).*['"]@(?:[^e]|e[^n])[\w-]*"""


class SeparatedRows(NamedTuple):
    facts: pd.DataFrame
    node_rows: pd.DataFrame  # `id`, and one of `name`, `synonyms` and `description` in each row


def separate_name_rows(table: Table, rows: pd.DataFrame) -> SeparatedRows:
    is_kgtk = _KGTK_COLUMNS.issubset(normalize_header(table.header or []))
    if is_kgtk:
        fields_by_relation = _KGTK_FIELDS
        rows = _remove_qualifiers(table, rows)
    elif table.row_unit != "triple" and rows["relation"][:1].str.startswith("http").any():  # RDF has none left
        fields_by_relation = FIELD_BY_PREDICATE
    else:
        return SeparatedRows(rows, pd.DataFrame())
    is_name_row = rows["relation"].isin(fields_by_relation) & ~rows["negated"]
    is_name_row &= ~rows["tail"].str.match("https?://|_:")
    name_rows = rows[is_name_row].sort_values(
        "tail", key=lambda tails: tails.str.fullmatch(_OTHER_LANGUAGE), kind="stable", ignore_index=True
    )
    texts = name_rows["tail"].str.replace(_QUOTED_TEXT, r"\1\2", regex=True)
    texts = texts.str.replace(r"""\\(['"\\|])""", r"\1", regex=True)
    fields = name_rows["relation"].map(fields_by_relation)
    node_rows = pd.DataFrame({field: texts.where(fields == field, "") for field in _KGTK_FIELDS.values()})
    return SeparatedRows(rows[~is_name_row], node_rows.assign(id=name_rows["head"]))


def _remove_qualifiers(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Remove KGTK's edges about edges, whose head is the `id` of another row."""
    id_column = next((name for name in rows if name.lower() == f"{ATTRIBUTE_PREFIX}id"), None)
    if id_column is None:
        return rows
    is_qualifier = rows["head"].isin(rows[id_column]) & ~rows["head"].isin(rows["tail"])
    is_qualifier &= ~rows["head"].str.isdecimal()  # row numbers coincide with numeric identifiers
    if is_qualifier.any():
        log.warning("%s: %d qualifiers of edges are not facts.", table.source_location, is_qualifier.sum())
    return rows[~is_qualifier]
