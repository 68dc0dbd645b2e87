"""Exports that spread one graph over several files: OpenKE's, and those for Neo4j's and Gremlin's bulk loaders."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import compute

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.streams import open_stream, strip_compression_suffix
from factpath.io.tables.delimited import DelimitedTable
from factpath.io.tables.table import HEADER_SEARCH_ROW_COUNT, Table, build_column_table

_OPENKE_SPLITS = ("train", "valid", "test")
_OPENKE_NAME = re.compile(r"(train|valid|test|entity|relation)2id\.\w+")
_LOADER_COLUMN = re.compile(rb"""(?i)(?::(?:(?:START|END)[_ ]?)?ID|(?<![\w/])~(?:from|id))(?=[ "']*(?:[,;|\t({]|$))""")
_EDGE_COLUMN = re.compile(rb"(?i):START[_ ]?ID|~from")
_FILE_NAME_WORDS = {"nodes", "relationships", "edges", "rels"}
_LOADER_EXTENSIONS = (".csv", ".tsv", ".txt")
_HEADER_SAMPLE_BYTES = 2**16


class _HeaderLine(NamedTuple):
    text: bytes  # empty if the file has no header of a bulk loader
    is_alone: bool  # the file has no rows, so it is the header of other files


def list_bundle_files(source: Path) -> list[Path]:
    """Return the files of the export that `source`, a directory or an OpenKE file of facts, belongs to, or []."""
    if not source.is_dir():
        if _get_openke_role(source.name) not in _OPENKE_SPLITS or not source.exists():
            return []
        siblings = sorted(source.parent.iterdir())
        return [source, *(path for path in siblings if _get_openke_role(path.name) in ("entity", "relation"))]
    paths = [path for path in sorted(source.iterdir()) if path.is_file() and not path.name.startswith(".")]
    if any(_get_openke_role(path.name) == "train" for path in paths):
        return [path for path in paths if _get_openke_role(path.name)]
    text_paths = [path for path in paths if strip_compression_suffix(path.name).endswith(_LOADER_EXTENSIONS)]
    header_lines = {path: _find_header_line(_read_first_block(path)) for path in text_paths}
    if not any(_EDGE_COLUMN.search(line.text) for line in header_lines.values()):
        return []
    header_keys = {get_group_key(path.name) for path, line in header_lines.items() if line.is_alone}
    return [
        path
        for path, line in header_lines.items()
        if line.text or get_group_key(path.name) in header_keys or _FILE_NAME_WORDS & set(get_group_key(path.name))
    ]


def resolve_bundle(tables: Sequence[Table]) -> list[Table]:
    """Return `tables`, with OpenKE's numbers replaced by labels, and each separate header applied to its files."""
    openke_tables = {
        role: table for table in tables if isinstance(table, DelimitedTable) and (role := _get_openke_role(table.name))
    }
    if not openke_tables.keys().isdisjoint(_OPENKE_SPLITS) and not any(_is_train_name(table.name) for table in tables):
        return _read_openke_tables(openke_tables)
    header_lines = {table: _find_header_line(table.content) for table in tables if isinstance(table, DelimitedTable)}
    if len(tables) == 1 or not any(line.text for line in header_lines.values()):
        return list(tables)
    header_tables = {get_group_key(table.name): table for table, line in header_lines.items() if line.is_alone}
    replacements: dict[Table, Table | None] = {}
    for table, line in header_lines.items():
        key = get_group_key(table.name)
        if line.text or not table.content.strip():
            continue
        if key in header_tables:
            replacements[table] = _prepend_header(table, header_tables[key].name, header_lines[header_tables[key]].text)
            replacements[header_tables[key]] = None
        elif "nodes" not in key and _FILE_NAME_WORDS.intersection(key):
            raise FactpathError(
                f"{table.source_location} has no header with :START_ID and :END_ID, as the other files of its export "
                f"do. Put one in its first line, or in a file named {PurePath(table.name).stem}_header.csv."
            )
    return [resolved for table in tables if (resolved := replacements.get(table, table))]


def _prepend_header(table: DelimitedTable, header_name: str, header_line: bytes) -> DelimitedTable:
    separators = set(header_line) & set(b",;|\t")
    if separators and separators.isdisjoint(table.content[:_HEADER_SAMPLE_BYTES]):
        raise FactpathError(f"{table.source_location} and its header {header_name} have different separators.")
    location = f"{table.source_location} (below the line of {header_name})"
    return replace(table, content=header_line + b"\n" + table.content, source_location=location)


def _is_train_name(name: str) -> bool:
    return PurePath(name).stem == "train"


def _read_first_block(path: Path) -> bytes:
    with open_stream(path) as stream:
        return stream.read(_HEADER_SAMPLE_BYTES).replace(b"\0", b"")  # the header's keywords are ASCII, also in UTF-16


def _find_header_line(content: bytes) -> _HeaderLine:
    lines = content[:_HEADER_SAMPLE_BYTES].splitlines()
    for index, line in enumerate(lines[:HEADER_SEARCH_ROW_COUNT]):
        if _LOADER_COLUMN.search(line):
            return _HeaderLine(line, not any(row.strip(b",;|`\t\x1a ") for row in lines[index + 1 :]))
    return _HeaderLine(b"", is_alone=False)


def get_group_key(name: str) -> tuple[str, ...]:
    """Return the words that a header file shares with its parts: `roles_header.csv`, `roles-part2.csv.gz`."""
    words = re.findall(r"[^\W\d_]+", PurePath(strip_compression_suffix(name)).stem)
    return tuple(word for word in words if word not in ("header", "headers", "part", "data"))


def _get_openke_role(name: str) -> str | None:
    match = _OPENKE_NAME.fullmatch(strip_compression_suffix(name))
    return match[1] if match else None


def _read_openke_tables(tables: dict[str, DelimitedTable]) -> list[Table]:
    """Convert rows of head, tail and relation numbers. Without a mapping file, the numbers are the labels."""
    labels = {role: _read_openke_labels(tables[role]) for role in ("entity", "relation") if role in tables}
    splits = [split for split in _OPENKE_SPLITS if split in tables]
    fact_tables: list[Table] = []
    for split in splits:
        table = tables[split]
        rows = _read_openke_rows(table, r"(?P<head>\d+)[\s,;]+(?P<tail>\d+)[\s,;]+(?P<relation>\d+)", "three numbers")
        for field in FACT_COLUMNS:
            role = "relation" if field == "relation" else "entity"
            if role in labels:
                rows[field] = rows[field].map(labels[role]).astype("str")
                table.raise_if_invalid(rows[field].isna(), f"the {field} is not in {tables[role].name}")
        columns = [rows[field] for field in FACT_COLUMNS]
        fact_tables.append(
            build_column_table(table.source_location, split, "OpenKE", names=FACT_COLUMNS, columns=columns)
        )
    return fact_tables


def _read_openke_labels(table: DelimitedTable) -> pd.Series:
    rows = _read_openke_rows(table, r"(?P<label>.*[^\t ])(?:[\t ]+|[,;])(?P<number>\d+)", "a label and a number")
    table.raise_if_invalid(rows["number"].duplicated(), "the number has an earlier label")
    return rows.set_index("number")["label"]


def _read_openke_rows(table: DelimitedTable, row_pattern: str, expected: str) -> pd.DataFrame:
    """Return the groups of `row_pattern` in each line. A first line with the row count is checked and skipped."""
    lines = pd.Series(pa.array(table.content.splitlines(), pa.large_string()), dtype="str").str.strip()
    lines = lines.set_axis(lines.index + 1).loc[lambda lines: lines != ""]
    if len(lines) and (count := re.fullmatch(r"([0-9]{1,18})[,;]*", lines.iloc[0])):
        lines = lines.iloc[1:]
        if int(count[1]) != len(lines):
            raise FactpathError(
                f"{table.source_location} states {int(count[1])} rows in its first line, but has {len(lines)}. "
                "If it is complete, correct or delete that line."
            )
    groups = compute.extract_regex(pa.array(lines), f"^{row_pattern}$")
    table.raise_if_invalid(pd.Series(groups.is_null(), lines.index, bool), f"expected {expected}")
    return pd.DataFrame(
        {field.name: pd.array(compute.struct_field(groups, field.name), "str") for field in groups.type}, lines.index
    )
