"""Result columns that are added to a user's table without overwriting its values."""

import pandas as pd

from factpath.io.graphs.user_columns import find_unused_name
from factpath.names.lookup import to_labels


def add_result_columns(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Add `results` to `table` by row position. A column whose values would change is kept as `input_NAME`."""
    columns = {name: results[name].array for name in results}
    for name in results:
        if name in table and not to_labels(table[name]).equals(to_labels(results[name])):
            columns[find_unused_name(f"input_{name}", table.columns)] = table[name].array
    return table.assign(**columns)
