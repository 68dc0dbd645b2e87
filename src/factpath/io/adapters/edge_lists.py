"""Line-oriented notations that are not plain tables: networkx's edge lists, tuples in brackets, and SIF."""

import ast
import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.io.adapters.property_graphs import EdgeRecord, build_property_graph_tables
from factpath.io.limits import MAX_LABEL_LENGTH
from factpath.io.tables.delimited import DelimitedTable
from factpath.io.tables.table import PADDING_CHARACTERS, Row, Table, TableSpec, build_text_frame, is_comment

_SAMPLE_CHARACTERS = 20_000
_NEWLINE = re.compile(r"\r\n|[\r\n]")
_DICTIONARY_EDGE = re.compile(r"([^{]+)([ \t,;|])(\{(?:'.*)?\})")
# An optional list marker or spreadsheet quote, the opening bracket, the fields, and the closing bracket.
_TUPLE = re.compile(r"""(?:(?:[-*•]|\d+[.)]) +)?("?)(?:[(（](.*)[)）]|\[(.*)\]|<([^<>]*)>)("?)[,;.，；。\t ]*""")
_QUOTED_STRING = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*')(?!\w)""")
_TUPLE_FRAME = re.compile(r"```\w*|(?:\w+ *= *)?\[|\]|#.*|[^,;\t|]*[:：]")  # lines around a list of tuples


def is_dictionary_edge_list(text: str) -> bool:
    """Return whether the first line is as networkx's `write_edgelist` writes it: `a b {'weight': 1}`."""
    first_line = next((line for line in _list_sample_lines(text) if not line.startswith("#")), "")
    if not (match := _DICTIONARY_EDGE.fullmatch(first_line)):
        return False
    endpoints, separator, _ = match.groups()
    # A third field before the dictionary makes it an ordinary table.
    return "\t" not in endpoints if separator == " " else endpoints.count(separator) == 1


def read_dictionary_edge_tables(source_location: str, text: str) -> list[Table]:
    edges = []
    for line_number, raw_line in enumerate(_NEWLINE.split(text), 1):
        line = raw_line.strip(PADDING_CHARACTERS)
        if not line or line.startswith("#"):
            continue
        match = _DICTIONARY_EDGE.fullmatch(line)
        endpoints = [label for label in match[1].split(match[2]) if label] if match else []
        properties = _parse_dictionary(match[3]) if match else None
        if len(endpoints) != 2 or properties is None:
            raise FactpathError(
                f"{source_location}, line {line_number}: expected two nodes and a dictionary. "
                "If labels contain spaces, write the edge list with a tab as its delimiter."
            )
        edges.append(EdgeRecord(endpoints[0], endpoints[1], properties))
    return build_property_graph_tables(source_location, "networkx edge list", nodes=[], edges=edges)


def is_tuple_list(text: str) -> bool:
    """Return whether most lines are like `(head, relation, tail)`, as language models write them."""
    lines = [line for line in _list_sample_lines(text) if not _TUPLE_FRAME.fullmatch(line)]
    return 2 * sum(bool(_split_tuples(line)) for line in lines) >= max(len(lines), 1)


def convert_tuples(text: str) -> str:
    """Return `text` as delimited text, one tuple a line. Other lines remain, for that reader to judge."""
    lines: list[str] = []
    for raw_line in _NEWLINE.split(text):
        line = raw_line.strip(PADDING_CHARACTERS)
        if tuples := _split_tuples(line):
            lines += map(_convert_python_strings, tuples)
        else:
            lines.append("" if _TUPLE_FRAME.fullmatch(line) else raw_line)
    return "\n".join(lines)


@dataclass(frozen=True, eq=False, kw_only=True)
class SifTable(DelimitedTable):
    """Cytoscape's simple interaction format: a line is a lone node, or a source, a relation and its targets."""

    def detect_layout(self, spec: TableSpec) -> Self:
        table = DelimitedTable.detect_layout(replace(self, separators="\t") if b"\t" in self.content else self, spec)
        if table.header:  # an extended SIF, whose further columns are not targets
            return table
        separator = table.separators if table.separators.encode() in self.content else " "
        return replace(table, separators=separator, format="SIF", width=3, skipped_line_count=0)

    def read_cells(self, column_indices: dict[str, int], required_columns: list[str]) -> pd.DataFrame:
        if self.header:
            return super().read_cells(column_indices, required_columns)
        regular_cells = None if b'"' in self.content else self._read_with_arrow(column_indices)
        if regular_cells is not None and (regular_cells != "").all(axis=None):  # one target in each line
            return regular_cells
        rows = list(self._iter_interactions())
        columns = {name: [cells[index] for _, cells in rows] for name, index in column_indices.items()}
        return build_text_frame(columns, [line for line, _ in rows])

    def _iter_interactions(self) -> Iterator[Row]:
        for line, raw_cells in self.iter_rows():
            cells = [cell for cell in raw_cells if cell.strip(PADDING_CHARACTERS)]
            if is_comment(cells):
                continue
            if len(cells) == 2:
                raise self.make_error(line, "expected a node alone, or a source, a relation and its targets")
            if self.separators == "\t":
                cells = [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in cells]
            yield from ((line, [cells[0], cells[1], target]) for target in cells[2:])


def _list_sample_lines(text: str) -> list[str]:
    lines = (line.strip(PADDING_CHARACTERS) for line in _NEWLINE.split(text[:_SAMPLE_CHARACTERS]))
    return [line for line in lines if line][:50]


def _parse_expression(text: str) -> ast.expr | None:
    """Return the syntax tree of a Python expression, which is never evaluated, or None."""
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return ast.parse(text, mode="eval").body if len(text) <= MAX_LABEL_LENGTH else None
    except SyntaxError, RecursionError, MemoryError:
        return None


@lru_cache(maxsize=1024)
def _parse_dictionary(text: str) -> dict[str, Any] | None:
    tree = _parse_expression(text)
    if not isinstance(tree, ast.Dict):
        return None
    properties = {}
    for key, node in zip(tree.keys, tree.values, strict=True):
        value = node.args[0] if isinstance(node, ast.Call) and len(node.args) == 1 else node  # `np.float64(0.5)`
        if isinstance(key, ast.Constant):
            cell = value.value if isinstance(value, ast.Constant) else ast.get_source_segment(text, value)
            properties[str(key.value)] = cell
    return properties


def _split_tuples(line: str) -> list[str]:
    """Return the fields of each tuple in `line`, which may start or end a list of them, or []."""
    line = re.sub(r"^\[(?=\()|(?<=\))\]$", "", line)
    if fields := _strip_brackets(line):
        return [fields]
    tuples = list(map(_strip_brackets, re.split(r"(?<=\))[,;]? ?(?=\()", line)))
    return list(filter(None, tuples)) if all(tuples) else []


def _strip_brackets(line: str) -> str | None:
    """Return the fields between a pair of brackets that encloses `line`, or None. `(a) b,r,c (d)` has no such pair."""
    match = _TUPLE.fullmatch(line)
    if not match:
        return None
    fields = match[2] or match[3] or match[4] or ""
    depth = 0
    # Inside a spreadsheet's quotes, further quotes delimit cells and not strings.
    unquoted_text = fields if match[1] else _QUOTED_STRING.sub("", fields)
    for bracket in re.findall(r"[()（）\[\]]", unquoted_text):
        depth += 1 if bracket in "(（[" else -1
        if depth < 0:
            return None
    if len(re.findall(r"[,;\t|，]", fields)) < 2:
        return None
    if match[1] and match[5] and '"' not in fields:  # a spreadsheet quoted the whole line
        return fields
    return match[1] + (fields if re.search(r"[,;\t|]", fields) else fields.replace("，", ",")) + match[5]


def _convert_python_strings(fields: str) -> str:
    """Rewrite `'a', 'b', 'c'` as CSV. Any other text is returned unchanged."""
    tree = _parse_expression(fields.strip()) if fields.lstrip().startswith(("'", '"')) else None
    if not isinstance(tree, ast.Tuple) or not all(isinstance(item, ast.Constant) for item in tree.elts):
        return fields
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(item.value for item in tree.elts if isinstance(item, ast.Constant))
    return line.getvalue()
