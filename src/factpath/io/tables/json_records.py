"""JSON tables: JSON Lines, an array of records, or an object of such arrays. Numbers keep their source text."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import LIST_SEPARATOR
from factpath.io.limits import check_nesting_depth
from factpath.io.tables.table import NamedTable, Table, build_text_frame

_STRING_PATTERN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_WHITESPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

Records = list[tuple[int, Any]]  # each with its line number or record number


def parse_json_values(source_location: str, text: str) -> Records:
    check_json_nesting(source_location, text.encode())
    return list(_iter_values(source_location, text))


def check_json_nesting(source_location: str, content: bytes) -> None:
    check_nesting_depth(source_location, content, _STRING_PATTERN)


def build_json_tables(source_location: str, name: str, values: Records) -> list[Table]:
    if len(values) == 1 and _is_record_array(values[0][1]):
        return _build_tables(source_location, name, "record", list(enumerate(values[0][1], 1)))
    members = values[0][1] if len(values) == 1 and isinstance(values[0][1], dict) else {}
    nested_tables = (
        _build_tables(f"{source_location}: {key}", key, "record", list(enumerate(value, 1)))
        for key, value in members.items()
        if _is_record_array(value)
    )
    return [*_build_tables(source_location, name, "line", values), *chain.from_iterable(nested_tables)]


def _is_record_array(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _iter_values(source_location: str, text: str) -> Iterator[tuple[int, Any]]:
    """Yield the line number and value of each top-level JSON value."""
    line_number = 1
    start = 0
    end = 0
    while (whitespace := _WHITESPACE.match(text, end)) and whitespace.end() < len(text):
        line_number += text.count("\n", start, whitespace.end())
        start = whitespace.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # The decoder reports a truncated record on the following line.
            error_line = line_number + text[start : error.pos].rstrip().count("\n")
            reason = error.msg.removesuffix(" at")
            raise FactpathError(f"{source_location}, line {error_line}: not JSON: {reason}.") from None
        yield line_number, value


def _build_tables(source_location: str, name: str, row_unit: str, records: Records) -> list[Table]:
    """Return one table, or two if Neo4j's APOC wrote nodes and relationships into one file."""
    groups: dict[str, Records] = {}
    for row_number, record in records:
        if not isinstance(record, dict | list):
            raise FactpathError(f"{source_location}, {row_unit} {row_number}: expected an object or an array.")
        fields = (
            record
            if isinstance(record, dict)
            else {str(column_number): value for column_number, value in enumerate(record, 1)}
        )
        is_node = fields.get("type") == "node" and "id" in fields and ("labels" in fields or "properties" in fields)
        groups.setdefault("nodes" if is_node else name, []).append(
            (row_number, _flatten_record(fields, is_node=is_node))
        )
    return [
        build_record_table(source_location, key, rows, row_unit=row_unit, format_name="JSON")
        for key, rows in groups.items()
        if any(fields for _, fields in rows)
    ]


def _flatten_record(record: dict[str, Any], *, is_node: bool) -> dict[str, Any]:
    """Flatten the fields of nested objects into columns such as `start.id`."""
    if is_node:
        properties = record.get("properties")
        return {":ID": record["id"], ":LABEL": record.get("labels")} | (
            properties if isinstance(properties, dict) else {}
        )
    if record.get("type") == "relationship" and isinstance(record.get("start"), dict):
        record = {":TYPE": record.get("label"), "start": record["start"], "end": record.get("end")}
    if dict not in map(type, record.values()):
        return record
    flat_record: dict[str, Any] = {}
    for key, value in record.items():
        flat_record |= (
            {f"{key}.{nested_key}": item for nested_key, item in value.items()}
            if isinstance(value, dict)
            else {key: value}
        )
    return flat_record


def build_record_table(source_location: str, name: str, records: Records, *, row_unit: str, format_name: str) -> Table:
    """Return a table of flat objects, with a column for each key that any of them has."""
    names = list(dict.fromkeys(chain.from_iterable(record for _, record in records)))

    def load_columns(column_indices: list[int], scalar_indices: list[int]) -> pd.DataFrame:
        required_keys = {names[index] for index in scalar_indices}
        columns = {}
        if invalid_row := next(
            (row_number for row_number, record in records if record and required_keys.isdisjoint(record)), None
        ):
            raise table.make_error(invalid_row, f"the record has no {' or '.join(sorted(required_keys))}")
        for key in (names[index] for index in column_indices):
            is_scalar = key in required_keys
            values = ((row_number, record.get(key)) for row_number, record in records)
            columns[key] = [
                value
                if type(value) is str and value.isascii()
                else format_value(key, row_number, value, is_scalar=is_scalar)
                for row_number, value in values
            ]
        return build_text_frame(columns, (row_number for row_number, _ in records))

    def format_value(key: str, row_number: int, value: Any, *, is_scalar: bool) -> str:
        if isinstance(value, dict | list) and is_scalar:
            raise table.make_error(row_number, f"{key} holds several values. Give one label per record")
        items = value if isinstance(value, list) else [value]
        text = LIST_SEPARATOR.join(
            item if isinstance(item, str) else json.dumps(item) for item in items if isinstance(item, str | bool)
        )
        if re.search("[\ud800-\udfff]", text):
            raise table.make_error(row_number, f"{key} contains an unpaired surrogate")
        return text

    table = NamedTable(
        source_location=source_location,
        name=name,
        format=format_name,
        row_unit=row_unit,
        names=names,
        load_columns=load_columns,
    )
    return table
