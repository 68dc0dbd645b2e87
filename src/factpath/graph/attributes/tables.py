"""The raw text of the further columns of node and fact files. Rows are keyed by label, so ids may be renumbered."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

# Distinguishes the attribute columns of a table that also has keys, whatever the user named them.
ATTRIBUTE_PREFIX = "attribute:"
_FACT_KEY_COLUMNS = ["head", "relation", "tail"]
_NODE_FILENAME = "node_attributes.parquet"
_EDGE_FILENAME = "edge_attributes.parquet"
_STATEMENT_FILENAME = "rdf_statements.parquet"
_PREFIX_FILENAME = "prefixes.parquet"
# The type annotation of a Gremlin or Neo4j header, as in `lat:double`.
_TYPE_ANNOTATION = re.compile(
    r"(?i)(?<=.):(string|char|byte|short|int|long|float|double|bool|boolean|date|(?:local)?datetime|point)(?:\[\])?$"
)


def get_attribute_name(header: str) -> str:
    """Return `header` without its type annotation."""
    return _TYPE_ANNOTATION.sub("", header)


def get_declared_type(header: str) -> str:
    """Return the type annotation of `header` in lower case, or an empty string."""
    match = _TYPE_ANNOTATION.search(header)
    return match[1].lower() if match else ""


def _create_empty_statements() -> pd.DataFrame:
    return pd.DataFrame(columns=_FACT_KEY_COLUMNS, dtype="str")


@dataclass(frozen=True, eq=False)
class AttributeTables:
    """Text cells under the files' headers, with an empty string for no value.

    `edges` may have rows for facts that the graph lacks, such as held-out ones. Read it through
    `columns.iter_attribute_columns`, which omits them.
    """

    nodes: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by identifier
    edges: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by head, relation and tail
    # The head, relation and tail of the RDF triples that are no facts, such as labels. Only queries read them.
    statements: pd.DataFrame = field(default_factory=_create_empty_statements)
    prefixes: Mapping[str, str] = field(default_factory=dict)  # the namespace of each prefix that RDF input declared

    @classmethod
    def from_rows(cls, node_rows: pd.DataFrame, fact_rows: Iterable[pd.DataFrame]) -> Self:
        """Collect the columns that start with `ATTRIBUTE_PREFIX`. A key's first value is used, and no `negated` row."""
        return cls(
            _merge_tables([_select_attributes(node_rows, ["id"])]),
            _merge_tables([_select_true_facts(rows) for rows in fact_rows]),
        )

    def merge(self, newer: Self) -> Self:
        """Return the union of both, with the values of `newer` where both have one."""
        return type(self)(
            _merge_tables([self.nodes[:0], newer.nodes, self.nodes]),
            _merge_tables([self.edges[:0], newer.edges, self.edges]),
            pd.concat([self.statements, newer.statements]).drop_duplicates(ignore_index=True),
            {**self.prefixes, **newer.prefixes},
        )

    def export_artifacts(self) -> dict[str, pd.DataFrame]:
        tables = {_NODE_FILENAME: self.nodes, _EDGE_FILENAME: self.edges}
        artifacts = {name: table.add_prefix(ATTRIBUTE_PREFIX).reset_index() for name, table in tables.items()}
        artifacts[_STATEMENT_FILENAME] = self.statements
        artifacts[_PREFIX_FILENAME] = pd.DataFrame(sorted(self.prefixes.items()), columns=["prefix", "namespace"])
        return {name: table for name, table in artifacts.items() if len(table)}

    @classmethod
    def from_artifacts(cls, artifacts: Mapping[str, Any]) -> Self:
        return cls(
            _select_attributes(artifacts.get(_NODE_FILENAME, pd.DataFrame()), ["id"]),
            _select_attributes(artifacts.get(_EDGE_FILENAME, pd.DataFrame()), _FACT_KEY_COLUMNS),
            artifacts.get(_STATEMENT_FILENAME, _create_empty_statements()),
            dict(artifacts.get(_PREFIX_FILENAME, pd.DataFrame()).itertuples(index=False)),
        )


def _select_attributes(rows: pd.DataFrame, key_columns: list[str]) -> pd.DataFrame:
    headers = {name: name.removeprefix(ATTRIBUTE_PREFIX) for name in rows if name.startswith(ATTRIBUTE_PREFIX)}
    if not headers:
        return pd.DataFrame()
    return rows[[*key_columns, *headers]].set_index(key_columns).rename(columns=headers)


def _select_true_facts(rows: pd.DataFrame) -> pd.DataFrame:
    attributes = _select_attributes(rows, _FACT_KEY_COLUMNS)
    return attributes[~rows["negated"].to_numpy()] if len(attributes) else attributes


def _merge_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the first value of each key and attribute name, under that name's first header."""
    headers_by_name: dict[str, str] = {}
    renamed_tables = []
    for table in tables:
        columns: dict[str, pd.Series] = {}
        for header in table:
            first_header = headers_by_name.setdefault(get_attribute_name(header), header)
            cells = table[header].mask(table[header] == "")
            columns[first_header] = (
                columns[first_header].where(columns[first_header].notna(), cells.array)
                if first_header in columns
                else cells
            )
        if columns and len(table):
            renamed_tables.append(pd.DataFrame({name: cells.array for name, cells in columns.items()}, table.index))
    if not renamed_tables:
        return pd.DataFrame()
    merged = pd.concat(renamed_tables).dropna(how="all")
    if not merged.index.is_unique:
        merged = merged.groupby(level=merged.index.names, sort=False).first()
    return merged.fillna("").astype("str")
