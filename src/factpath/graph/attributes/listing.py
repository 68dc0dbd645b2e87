"""Attributes as tables for users: how each is read, and its typed values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from factpath.core.errors import FactpathError, format_suggestions
from factpath.graph.attributes.columns import (
    EDGE,
    RELATION,
    AttributeColumn,
    get_relation_column,
    iter_attribute_columns,
)
from factpath.graph.attributes.formats import SECONDS_PER_DAY
from factpath.graph.attributes.inference import CATEGORY, DATE, TEXT, AttributeSpec, infer_specs, parse_values
from factpath.graph.graph import FACT_COLUMNS, Graph

_VALUE_COLUMNS = ["attribute", "type", "value", "unit", "text"]


class AttributeReader:
    """Reads the attributes of `graph` as in `trained_specs`, and infers the types of those that were added later."""

    def __init__(self, graph: Graph, trained_specs: Sequence[AttributeSpec]) -> None:
        self._graph = graph
        specs = {(spec.source, spec.name): spec for spec in trained_specs}
        columns = {(column.source, column.name): column for column in iter_attribute_columns(graph)}
        for source, name in specs:  # later facts may have changed which relations count as literal-valued
            if source == RELATION and (source, name) not in columns:
                columns[source, name] = get_relation_column(graph, graph.relations.get_indexer([name])[0])
        for spec in infer_specs([column for key, column in columns.items() if key not in specs]):
            note = "the model was trained without it" if spec.is_used else spec.note
            specs[spec.source, spec.name] = spec._replace(is_used=False, note=note)
        self.attributes = [(specs[key], column) for key, column in columns.items()]

    def list_attributes(self) -> pd.DataFrame:
        return pd.DataFrame([spec for spec, _ in self.attributes], columns=AttributeSpec._fields)

    def get_entity_values(self, entity_id: int | None, name: str | None) -> pd.DataFrame:
        tables = [pd.DataFrame(columns=["entity", *_VALUE_COLUMNS])]
        for spec, column in self._find_attributes(name, is_edge=False):
            rows = slice(None) if entity_id is None else column.keys == entity_id
            entities = self._graph.entities.array.take(column.keys[rows])
            tables.append(pd.DataFrame({"entity": entities, **_build_value_columns(column, spec, rows)}))
        return _concatenate_tables(tables)

    def get_edge_values(self, entity_id: int | None, name: str | None) -> pd.DataFrame:
        tables = [pd.DataFrame(columns=[*FACT_COLUMNS, *_VALUE_COLUMNS])]
        for spec, column in self._find_attributes(name, is_edge=True):
            rows = slice(None) if entity_id is None else (column.keys[:, ::2] == entity_id).any(axis=1)
            labels = self._graph.get_labels(column.keys[rows])
            tables.append(pd.DataFrame(labels | _build_value_columns(column, spec, rows)))
        return _concatenate_tables(tables)

    def _find_attributes(self, name: str | None, *, is_edge: bool) -> list[tuple[AttributeSpec, AttributeColumn]]:
        attributes = [(spec, column) for spec, column in self.attributes if (spec.source == EDGE) == is_edge]
        names = pd.Index([spec.name for spec, _ in attributes], dtype="str")
        if name is not None and name not in names:
            owner = "fact" if is_edge else "entity"
            raise FactpathError(f"No {owner} has the attribute {name!r}.{format_suggestions(str(name), names)}")
        return [(spec, column) for spec, column in attributes if name in (None, spec.name)]


def _concatenate_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    return table.astype({name: "str" for name in table if name != "value"})


def _build_value_columns(column: AttributeColumn, spec: AttributeSpec, rows: Any) -> dict[str, Any]:
    """Return `_VALUE_COLUMNS` for `rows` of `column`, with None as the value of a missing or unreadable text."""
    texts = column.texts[rows]
    # Whether `NA` is a category depends on the whole column.
    floats = parse_values(column.texts, spec)[rows] if spec.type in (CATEGORY, TEXT) else parse_values(texts, spec)
    is_missing = np.isnan(floats if floats.ndim == 1 else floats[:, 0])
    values: Iterable[Any]
    if spec.type in (CATEGORY, TEXT):
        values = texts
    elif spec.type == DATE:
        milliseconds = np.round(np.nan_to_num(floats) * SECONDS_PER_DAY * 1000).astype("datetime64[ms]")
        values = pd.DatetimeIndex(milliseconds)
    else:
        values = floats.tolist() if floats.ndim == 1 else map(tuple, floats.tolist())
    typed_values = pd.Series(
        [None if missing else value for value, missing in zip(values, is_missing, strict=True)], dtype=object
    )
    return dict(zip(_VALUE_COLUMNS, (spec.name, spec.type, typed_values, spec.unit, texts.array), strict=True))
