"""Tool results of bounded size, which state what was truncated."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

MAX_ROWS = 200
MAX_TABLE_CHARACTERS = 30_000
MAX_TEXT_CHARACTERS = 2_000
MAX_LIST_ITEMS = 50
TRUNCATION_MARKER = "[truncated]"

type Record = dict[str, Any]


class Table(BaseModel):
    rows: list[Record]
    is_truncated: bool = Field(description="True if further rows exist: do not count or report `rows` as complete.")
    notes: list[str] = Field(description="Limits and warnings that apply to `rows`.")


class Answers(Table):
    is_declined: bool = Field(description="True if the question was not understood. That does not mean 'none' or 'no'.")
    reading: str = Field(description="How the question was understood, or why it was declined.")
    sparql: str | None = Field(description="The query that was run.")
    alternatives: list[Record] = Field(description="Other readings. Pass the `sparql` of one to `query`.")


class Explanation(Table):
    fact: Record


class GraphSchema(BaseModel):
    fact_count: int
    entity_count: int
    relations: Table
    types: Table
    attributes: Table


def build_table(
    records: Iterable[Record], *, max_rows: int, group_column: str | None = None, notes: Iterable[str] = ()
) -> Table:
    """Return the first `records` that fit in `MAX_TABLE_CHARACTERS`, at most `max_rows` per `group_column` value."""
    rows: list[Record] = []
    row_counts: Counter[str] = Counter()
    character_count = 0
    truncation_notes = []
    for record in records:
        group = f' whose `{group_column}` is "{record[group_column]}"' if group_column else ""
        row_counts[group] += 1
        if row_counts[group] == max_rows + 1:
            truncation_notes.append(f"Only the first {max_rows} rows{group} are listed. `top` can be up to {MAX_ROWS}.")
            if not group_column:
                break
        if row_counts[group] > max_rows:
            continue
        row = to_json_value(record)
        character_count += len(json.dumps(row, ensure_ascii=False))
        if character_count > MAX_TABLE_CHARACTERS:
            truncation_notes.append(f"Only {len(rows)} rows fit in {MAX_TABLE_CHARACTERS} characters. Request less.")
            break
        rows.append(row)
    return Table(rows=rows, is_truncated=bool(truncation_notes), notes=to_json_value([*truncation_notes, *notes]))


def to_json_value(value: Any) -> Any:
    """Convert `value` to JSON types, with None for NaN. A long text or list ends with `TRUNCATION_MARKER`."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [to_json_value(item) for item in value[:MAX_LIST_ITEMS]]
        return items if len(value) <= MAX_LIST_ITEMS else [*items, TRUNCATION_MARKER]
    if pd.isna(value):
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = str(value)
    return text if len(text) <= MAX_TEXT_CHARACTERS else text[:MAX_TEXT_CHARACTERS] + TRUNCATION_MARKER
