"""A Parquet file or dataset directory as a table. Rows are numbered from 1."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from factpath.core.errors import FactpathError
from factpath.graph.graph import LIST_SEPARATOR
from factpath.io.limits import DecompressionLimit
from factpath.io.tables.table import NamedTable, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class ParquetTable(NamedTable):
    load_typed: Callable[[], pd.DataFrame]  # every column, with its stored type


def read_parquet_table(
    source_location: str, name: str, sources: list[Path] | list[pa.Buffer], limit: DecompressionLimit
) -> Table:
    with _translate_errors(source_location):
        names = [field for field in parquet.read_schema(sources[0]).names if not field.startswith("__index_level_")]

    def load_columns(column_indices: list[int], scalar_indices: list[int]) -> pd.DataFrame:
        selected_columns = [names[index] for index in column_indices]
        batches = [pa.table([pa.array([], pa.large_string())] * len(selected_columns), selected_columns)]
        with _translate_errors(source_location):
            for batch in _iter_batches(sources, selected_columns, limit):
                for index in scalar_indices:
                    if pa.types.is_nested(batch[names[index]].type):
                        raise FactpathError(
                            f"{source_location}: the column {names[index]} holds lists. Give one label per row."
                        )
                batches.append(
                    pa.table([_cast_to_string(batch[column]) for column in selected_columns], selected_columns)
                )
                limit.consume_label_bytes(batches[-1].nbytes)
        table = pa.concat_tables(batches).to_pandas()
        return table.set_axis(table.index + 1)

    def load_typed() -> pd.DataFrame:
        tables = []
        with _translate_errors(source_location):
            for batch in _iter_batches(sources, names, limit):
                limit.consume_label_bytes(batch.nbytes)
                tables.append(pa.table(batch))
            empty_table = parquet.read_schema(sources[0]).empty_table().select(names)
            table = pa.concat_tables([empty_table, *tables], promote_options="permissive")
        frame = table.to_pandas(ignore_metadata=True, types_mapper=_get_dtype)
        return frame.set_axis(frame.index + 1)

    return ParquetTable(
        source_location=source_location,
        name=name,
        format="Parquet",
        row_unit="row",
        names=names,
        load_columns=load_columns,
        load_typed=load_typed,
    )


def _get_dtype(arrow_type: pa.DataType) -> pd.ArrowDtype | None:
    """Return pandas' default dtype for strings, and otherwise an Arrow dtype, which keeps nullable integers exact."""
    value_type = arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type
    if pa.types.is_string(value_type) or pa.types.is_large_string(value_type):
        return pd.api.types.pandas_dtype("str")
    return pd.ArrowDtype(arrow_type)


def _iter_batches(
    sources: list[Path] | list[pa.Buffer], selected_columns: list[str], limit: DecompressionLimit
) -> Iterator[pa.RecordBatch]:
    for source in sources:
        with parquet.ParquetFile(source) as file:
            row_groups = map(file.metadata.row_group, range(file.num_row_groups))
            limit.check_size(sum(group.total_byte_size + group.num_rows for group in row_groups))
            yield from file.iter_batches(4096, columns=selected_columns)


def _cast_to_string(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = compute.binary_join(column.cast(pa.list_(pa.string())), LIST_SEPARATOR)
    return column.cast(pa.large_string()).fill_null("")


@contextmanager
def _translate_errors(source_location: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError) as error:
        raise FactpathError(f"{source_location} cannot be read as Parquet: {error}") from None
