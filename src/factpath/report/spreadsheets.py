"""CSV files whose labels are escaped against formula injection in spreadsheets."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.facts import ESCAPED_FORMULA_PATTERN, FORMULA_PATTERN

_SIGNED_NUMBER_PATTERN = r"[-+]\d+(?:\.\d+)?"
TEXT_COLUMNS = [*FACT_COLUMNS, "head_name", "tail_name", "instead", "reasons", "against"]
TEXT_COLUMNS += ["entity", "duplicate", "entity_name", "duplicate_name", "reason"]


def escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Prefix an apostrophe to each cell that a spreadsheet would evaluate as a formula."""
    text_columns = {name: column for name, column in table.items() if isinstance(column.dtype, pd.StringDtype)}
    escaped_columns = {}
    for name, column in text_columns.items():
        escaped_column = column.str.replace(f"^{FORMULA_PATTERN}", r"'\1", regex=True)
        escaped_columns[name] = column.where(column.str.fullmatch(_SIGNED_NUMBER_PATTERN), escaped_column)
    return table.assign(**escaped_columns)


def encode_csv(table: pd.DataFrame, *, separator: str = ",") -> bytes:
    """Encode `table` as UTF-8. CSV gets a byte-order mark, without which Excel decodes non-ASCII names incorrectly."""
    # Arrow columns come from a user's Parquet file. As objects, their floats are not rounded.
    object_dtypes = {name: object for name, dtype in table.dtypes.items() if isinstance(dtype, pd.ArrowDtype)}
    text: str = escape_formulas(table).astype(object_dtypes).to_csv(sep=separator, index=False, float_format="%.6g")
    return text.encode("utf-8-sig" if separator == "," else "utf-8")


def read_escaped_csv(path: Path, *, required_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Read a file written by `encode_csv`, which a user may have saved again from a spreadsheet."""
    try:
        table = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), keep_default_na=False)
        table = table[list(dict.fromkeys([*required_columns, *table]))]
    except (OSError, ValueError, KeyError) as error:
        raise FactpathError(f"{path} is no longer as the run wrote it: {error}") from None
    return table.assign(
        **{
            name: table[name].str.replace(ESCAPED_FORMULA_PATTERN, r"\1", regex=True)
            for name in table.filter(TEXT_COLUMNS)
        }
    )
