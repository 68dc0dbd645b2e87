"""Previews in the formats that Kedro-Viz renders. It selects the renderer by the return annotation of `preview`."""

import json
from typing import Any

import pandas as pd
from kedro_datasets._typing import JSONPreview, TablePreview

__all__ = ["PREVIEW_ROW_COUNT", "JSONPreview", "TablePreview", "build_json_preview", "build_table_preview"]

PREVIEW_ROW_COUNT = 10
_MAX_CELL_LENGTH = 200
_DECIMAL_DIGITS = 4


def build_table_preview(table: pd.DataFrame, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
    """Return the first `nrows` rows of `table`, with a number, a string or None in every cell."""
    head = table.head(nrows).reset_index(drop=True)
    preview = json.loads(head.to_json(orient="split", date_format="iso", double_precision=_DECIMAL_DIGITS))
    preview["data"] = [[_format_cell(cell) for cell in row] for row in preview["data"]]
    return TablePreview(preview)


def build_json_preview(document: Any) -> JSONPreview:
    """Serialize `document`. NaN and infinity become null, since the browser's JSON parser rejects them."""
    finite_document = json.loads(json.dumps(document), parse_constant=lambda constant: None)
    return JSONPreview(json.dumps(finite_document))


def _format_cell(cell: Any) -> Any:
    if isinstance(cell, bool | list | dict):  # Kedro-Viz renders none of these
        cell = json.dumps(cell, ensure_ascii=False)
    return cell[:_MAX_CELL_LENGTH] if isinstance(cell, str) else cell
