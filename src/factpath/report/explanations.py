"""Facts and their reasons as JSON records, in the format that the report and the explorer both render."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factpath.graph.graph import Graph
from factpath.names.namesakes import NamesakeIndex

MAX_SCALAR_LOOKUPS = 30  # up to this many labels, `get_loc` is faster than `get_indexer`


def build_json_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `table` as dictionaries, with None for NaN."""
    names = table.columns.tolist()
    rows = table.to_numpy(object).tolist()
    return [{name: None if cell != cell else cell for name, cell in zip(names, row, strict=True)} for row in rows]


def get_entity_names(graph: Graph, labels: Iterable[str]) -> list[str]:
    """Return each entity's display name. A label that is not in `graph` is returned unchanged."""
    labels = list(labels)
    entities = graph.entities
    if len(labels) <= MAX_SCALAR_LOOKUPS:
        return [graph.names[entities.get_loc(label)] if label in entities else label for label in labels]
    entity_ids = entities.get_indexer(labels)
    names = graph.names.array.take(entity_ids).tolist()
    return [name if entity_id >= 0 else label for label, entity_id, name in zip(labels, entity_ids, names, strict=True)]


def add_name_columns(graph: Graph, facts: pd.DataFrame) -> pd.DataFrame:
    return facts.assign(
        **{f"{side}_name": pd.array(get_entity_names(graph, facts[side]), "str") for side in ("head", "tail")}
    )


def add_qualifiers(records: list[dict[str, Any]], namesakes: NamesakeIndex) -> None:
    """Set `head_qualifier` and `tail_qualifier` in the fact `records` whose endpoint shares its name."""
    for side in ("head", "tail"):
        for record, qualifier in zip(records, namesakes.get_qualifiers(row[side] for row in records), strict=True):
            if qualifier:
                record[f"{side}_qualifier"] = qualifier


def build_reason_records(graph: Graph, reasons: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `Model.explain` as records, each with the `names` of the entities in its facts."""
    rows = build_json_records(reasons)
    labels_by_row = [[label for head, _, tail in row["facts"] for label in (head, tail)] for row in rows]
    labels = list({label for row_labels in labels_by_row for label in row_labels})
    names = dict(zip(labels, get_entity_names(graph, labels), strict=True))
    return [
        row
        | {
            "marks": np.asarray(row["marks"] or [], int).tolist(),
            "document": row["document"] or "",
            "names": {label: names[label] for label in row_labels},
        }
        for row, row_labels in zip(rows, labels_by_row, strict=True)
    ]
