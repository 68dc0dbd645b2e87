"""Selecting and reading the fact tables and node tables among those of a graph's sources."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import pandas as pd

from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.splits import SPLIT_NAMES
from factpath.io.graphs.facts import FactRows, find_fact_tables, read_attributed_fact_rows
from factpath.io.graphs.name_rows import separate_name_rows
from factpath.io.graphs.nodes import NodeRows, filter_node_tables, read_attributed_node_rows
from factpath.io.graphs.roles import assign_table_roles
from factpath.io.tables.formats import get_single_table
from factpath.io.tables.table import Table, is_apoc_header

log = logging.getLogger(__name__)


class TableSource(NamedTuple):
    """The tables of a file, an archive, the files of one export, or a query."""

    location: Path | str  # for messages
    tables: list[Table]


class SourceRows(NamedTuple):
    facts_by_role: dict[str, pd.DataFrame]
    node_rows: NodeRows  # from the node tables and name rows of the sources
    layouts: list[dict[str, Any]]  # of each fact table
    rdf_attributes: AttributeTables  # only `statements` and `prefixes`


def read_sources(sources: dict[str, TableSource], columns: Sequence[str]) -> SourceRows:
    """Read and remove each of `sources`, which are keyed by role. A sole source may contain several splits."""
    from factpath.io.adapters.bundles import resolve_bundle

    parts_by_role: dict[str, list[FactRows]] = defaultdict(list)
    node_tables: list[Table] = []
    name_tables = []
    rdf_attributes = AttributeTables()
    is_sole_source = len(sources) == 1
    for source_role in sorted(sources, key=lambda role: role != "train"):
        location, raw_tables = sources.pop(source_role)
        tables = resolve_bundle(raw_tables)
        candidates = find_fact_tables(tables, columns)
        role_tables = assign_table_roles(candidates) if source_role == "train" else []
        if not role_tables or not (is_sole_source or all(role == "train" for role, _ in role_tables)):
            role_tables = [(source_role, get_single_table(location, candidates, "facts"))]
        for role, table in role_tables:
            training_rows = next(iter(parts_by_role.get("train", [])), None)
            part = read_attributed_fact_rows(table, columns, training_rows=training_rows)
            if "relation" not in part.column_indices and [role for role, _ in role_tables].count(role) > 1:
                part = _name_relation_by_file(table, part)
            facts, name_rows = separate_name_rows(table, part.rows)
            parts_by_role[role].append(part._replace(rows=facts))
            name_tables.append(name_rows)
            if table.statements is not None and role in SPLIT_NAMES:
                table_attributes = AttributeTables(statements=table.statements, prefixes=table.prefixes)
                rdf_attributes = rdf_attributes.merge(table_attributes)
        node_tables += _find_node_tables(location, tables, [table for _, table in role_tables])
    node_rows = read_attributed_node_rows(node_tables, *filter(len, name_tables))
    return SourceRows(
        {role: _concatenate_parts(parts) for role, parts in parts_by_role.items()},
        node_rows,
        [part.layout for parts in parts_by_role.values() for part in parts],
        rdf_attributes,
    )


def _name_relation_by_file(table: Table, part: FactRows) -> FactRows:
    """Keep apart the files of an export whose relationship types are only in the loader's command line."""
    from factpath.io.adapters.bundles import get_group_key

    relation = "_".join(get_group_key(table.name)) or PurePath(table.name).stem
    log.warning("%s is one of several files of edges, so its relation is %s instead.", table.source_location, relation)
    first_rows = [[head, relation, tail] for head, _, tail in part.layout["first_rows"]]
    return part._replace(rows=part.rows.assign(relation=relation), layout=part.layout | {"first_rows": first_rows})


def _find_node_tables(location: Path | str, tables: list[Table], fact_tables: list[Table]) -> list[Table]:
    """Return the node tables among `tables`, and warn of those that are neither these nor `fact_tables`."""
    used_keys = {(table.source_location, table.name) for table in fact_tables if not is_apoc_header(table.header or [])}
    node_tables = filter_node_tables(
        [table for table in tables if (table.source_location, table.name) not in used_keys]
    )
    used_locations = {table.source_location for table in [*fact_tables, *node_tables]}
    unused_names = [
        table.name for table in tables if not any(used.startswith(table.source_location) for used in used_locations)
    ]
    if unused_names:
        log.warning("%s: not read as facts or nodes: %s", location, ", ".join(unused_names[:10]))
    return node_tables


def _concatenate_parts(parts: list[FactRows]) -> pd.DataFrame:
    return parts[0].rows if len(parts) == 1 else pd.concat([part.rows for part in parts], ignore_index=True).fillna("")
