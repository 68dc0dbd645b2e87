"""Reading a graph from its input files, and splitting it."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray, compute_run_offsets
from factpath.core.errors import FactpathError, format_suggestions
from factpath.graph.adjacency import compute_row_keys
from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.episodes import BenchmarkRelations
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.scopes import add_scope_column, collect_endpoint_attributes
from factpath.graph.splits import (
    REJECTED,
    SPLIT_NAMES,
    TEST,
    TRAIN,
    VALID,
    SplitOptions,
    Splits,
    assign_splits,
    renumber_by_split,
)
from factpath.graph.tasks import BenchmarkTasks
from factpath.io.graphs.collisions import (
    check_identifier_collisions,
    qualify_fact_identifiers,
    qualify_node_identifiers,
)
from factpath.io.graphs.facts import parse_rejected
from factpath.io.graphs.nodes import merge_nodes, read_attributed_node_rows, read_node_rows, read_node_tables
from factpath.io.graphs.roles import list_graph_files
from factpath.io.graphs.sources import TableSource, read_sources
from factpath.io.streams import list_files
from factpath.io.tables.formats import read_tables

log = logging.getLogger(__name__)

_NELL_TYPE_PATTERN = r"^concept[_:]([a-z]+)[_:]"  # NELL writes an entity's type into its identifier


@dataclass(frozen=True, eq=False)
class GraphFiles:
    """A parsed input graph. Labels and facts are sorted, so it does not depend on the row order of the files."""

    source: Path
    graph: Graph
    split_ids: IntArray  # [facts] from the files; a fact in two splits belongs to the earlier one
    false_facts: dict[str, pd.DataFrame]
    duplicate_count: int
    digest: str
    benchmark: BenchmarkTasks | BenchmarkRelations | None = None
    layouts: Sequence[dict[str, Any]] = ()  # the detected layout of each fact table
    node_layouts: Sequence[dict[str, Any]] = ()


class _LabelledRows(NamedTuple):
    true_facts: pd.DataFrame
    false_facts: dict[str, pd.DataFrame]


def read_graph(
    source: Path, *, node_paths: Sequence[Path] = (), encoding: str = "utf-8", columns: Sequence[str] = ()
) -> GraphFiles:
    """Read one file of facts, or a directory, archive or workbook of splits, with optional node tables."""
    files = list_graph_files(source)
    node_paths = [*node_paths, *files.pop("nodes", [])]
    sources = {
        role: TableSource(
            paths[0] if len(paths) == 1 else source, [table for path in paths for table in read_tables(path, encoding)]
        )
        for role, paths in files.items()
    }
    digest = hash_files([*chain.from_iterable(files.values()), *node_paths])
    return assemble_graph(source, sources, digest, node_paths=node_paths, encoding=encoding, columns=columns)


def assemble_graph(
    source: Path,
    sources: dict[str, TableSource],
    digest: str,
    *,
    node_paths: Sequence[Path] = (),
    encoding: str = "utf-8",
    columns: Sequence[str] = (),
) -> GraphFiles:
    """Build the graph from parsed `sources`, keyed by role. This empties `sources`, to release their memory."""
    training_location = sources["train"].location
    facts_by_role, embedded_nodes, layouts, rdf_attributes = read_sources(sources, columns)
    fact_tables, scopes = qualify_fact_identifiers(list(facts_by_role.values()))
    rows, false_facts = _separate_false_facts(dict(zip(facts_by_role, fact_tables, strict=True)))
    if not (rows["part"] == TRAIN).any():
        raise FactpathError(f"{training_location} holds no facts.")
    node_tables = [table for path in node_paths for table in read_node_tables(path, encoding)]
    external_rows, external_layouts = read_attributed_node_rows(node_tables)
    external_nodes = qualify_node_identifiers(external_rows, scopes)
    node_rows = read_node_rows([], external_nodes, qualify_node_identifiers(embedded_nodes.rows, scopes))
    endpoint_rows = collect_endpoint_attributes(fact_tables, ["name", "type"])
    node_attributes = merge_nodes(read_node_rows([], node_rows, endpoint_rows))
    graph_files = build_graph_files(source, rows, node_attributes, digest)
    entities = graph_files.graph.entities
    if node_paths and (entities.get_indexer(external_nodes["id"]) < 0).all():
        raise FactpathError(
            f"{', '.join(map(str, node_paths))}: no identifier is an entity of the graph, such as {entities[0]!r}."
        )
    check_identifier_collisions(node_rows, entities, scopes)
    attributes = replace(
        AttributeTables.from_rows(node_rows, fact_tables),
        statements=rdf_attributes.statements,
        prefixes=rdf_attributes.prefixes,
    )
    graph = replace(
        graph_files.graph, nodes=add_scope_column(graph_files.graph.nodes, fact_tables), attributes=attributes
    )
    node_layouts = external_layouts + embedded_nodes.layouts
    return replace(graph_files, graph=graph, false_facts=false_facts, layouts=layouts, node_layouts=node_layouts)


def _separate_false_facts(tables: dict[str, pd.DataFrame]) -> _LabelledRows:
    """Split the rows of `tables`, keyed by role, into true facts and negated or rejected ones."""
    split_tables = [
        tables[name].assign(part=np.int8(split_id)) for split_id, name in enumerate(SPLIT_NAMES) if name in tables
    ]
    rows = pd.concat(split_tables, ignore_index=True)
    rejected = rows.loc[parse_rejected(rows), FACT_COLUMNS]
    rows = rows[[*FACT_COLUMNS, "negated", "part"]]
    if len(rejected):  # a verdict overrides the other rows of its fact
        rows = rows.merge(rejected, "left_anti", FACT_COLUMNS).astype(rows.dtypes)
    negated = rows[rows["negated"]]
    if len(negated):
        rows = rows[~rows["negated"]]
    is_test = negated["part"] == TEST
    false_facts = {
        "valid": pd.concat([negated[~is_test], tables.get("valid_negatives")])[FACT_COLUMNS],
        "test": pd.concat([negated[is_test], tables.get("test_negatives")])[FACT_COLUMNS],
    }
    if len(rejected):
        false_facts[REJECTED] = rejected
    return _LabelledRows(rows, false_facts)


def build_graph_files(
    source: Path, rows: pd.DataFrame, node_attributes: pd.DataFrame, digest: str, *, pairs: pd.DataFrame | None = None
) -> GraphFiles:
    """Build the graph from `rows` of head, relation, tail and `part`, the split ID.

    The endpoints of `pairs` are entities too, even if they are in no fact.
    """
    tables = [rows] if pairs is None else [rows, pairs]
    entity_ids, entities = _factorize_labels(
        pd.concat([table[endpoint] for table in tables for endpoint in ("head", "tail")], ignore_index=True)
    )
    relation_ids, relations = _factorize_labels(rows["relation"])
    columns = (entity_ids[: len(rows)], relation_ids, entity_ids[len(rows) : 2 * len(rows)])
    keys = compute_row_keys(*columns)
    order = np.argsort(keys)
    first_indices = np.minimum.reduceat(order, compute_run_offsets(keys[order])[:-1])
    nodes = node_attributes.reindex(entities, fill_value="")
    untyped = entities[(nodes["type"] == "").to_numpy() & entities.str.startswith("concept")]
    nodes.loc[untyped, "type"] = untyped.str.extract(_NELL_TYPE_PATTERN, expand=False).fillna("")
    graph = Graph(nodes, relations, np.array([column[first_indices] for column in columns], np.int64).T)
    no_false_facts = dict.fromkeys(("valid", "test"), rows[FACT_COLUMNS][:0])
    split_ids = rows["part"].to_numpy()[first_indices].astype(np.int64)
    return GraphFiles(source, graph, split_ids, no_false_facts, len(rows) - len(first_indices), digest)


def _factorize_labels(labels: pd.Series) -> tuple[IntArray, pd.Index]:
    """Return each label's index among the sorted unique labels, and those labels."""
    codes, unique_labels = pd.factorize(labels, sort=True)
    return codes.astype(np.int32), unique_labels


def split_graph(files: GraphFiles, relations: Sequence[str], options: SplitOptions, seed: int) -> Splits:
    """Keep the splits of the input files, and sample the missing ones from the training facts.

    Test facts are sampled only if the files have neither a validation nor a test split.
    """
    graph, split_ids = renumber_by_split(files.graph, files.split_ids)
    training_relations = graph.relations[: graph.facts[split_ids == TRAIN, 1].max() + 1]
    available_relations = training_relations
    if isinstance(files.benchmark, BenchmarkTasks):
        available_relations = pd.Index(files.benchmark.pairs["relation"].unique())
    for label in relations:
        if label not in available_relations:
            source_name = "training fact" if available_relations is training_relations else "task"
            raise FactpathError(
                f"No {source_name} has the relation {label!r}.{format_suggestions(label, available_relations)}"
            )
    requested_relations = np.unique(
        graph.relations.get_indexer(
            list(relations or ([] if available_relations is training_relations else available_relations))
        )
    )
    should_sample = VALID not in split_ids and files.benchmark is None
    if should_sample:
        training_graph = Splits(graph, split_ids, requested_relations, should_sample).training_graph
        split_ids[split_ids == TRAIN] = assign_splits(
            training_graph, requested_relations, [VALID] if TEST in split_ids else [VALID, TEST], options, seed=seed
        )
    false_facts = {name: np.unique(graph.encode_facts(table), axis=0) for name, table in files.false_facts.items()}
    splits = Splits(
        graph,
        split_ids,
        requested_relations,
        should_sample,
        {name: ids[(ids >= 0).all(axis=1)] for name, ids in false_facts.items()},
    )
    if not len(splits.target_relations):
        raise FactpathError(
            "Every relation seems to hold measurements, dates or text. Name the others with --relation."
        )
    log.info(
        "Read %d facts about %d entities and %d relations: %d train, %d valid, %d test%s",
        len(split_ids), len(graph.nodes), len(graph.relations), *np.bincount(split_ids, minlength=3),
        f"; {files.duplicate_count} repeated rows count once" if files.duplicate_count else "",
    )  # fmt: skip
    return splits


def find_entries(directory: Path, name: str) -> list[Path]:
    """Return the entries of `directory` that are named `name`, with any extensions. A file has no entries."""
    if not directory.is_dir():
        return []
    return sorted(path for path in directory.iterdir() if path.name.lower().split(".")[0] == name)


def hash_files(paths: list[Path]) -> str:
    hasher = hashlib.sha256()
    write_ahead_logs = [log_path for path in paths if (log_path := Path(f"{path}-wal")).is_file()]  # SQLite's
    for path in chain.from_iterable(
        map(list_files, paths + [path for path in write_ahead_logs if path.stat().st_size])
    ):
        with path.open("rb") as file:
            hasher.update(hashlib.file_digest(file, "sha256").digest())
    return hasher.hexdigest()
