"""The role of each file or table of a graph: a split, false facts, or nodes."""

import re
from pathlib import Path

from factpath.core.errors import FactpathError
from factpath.io.graphs.headers import is_loader_header
from factpath.io.streams import strip_compression_suffix
from factpath.io.tables.table import EDGE_ROW_UNIT, Table

_ROLE_BY_STEM = {
    **dict.fromkeys(["train", "training", "facts"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
    **{name: name for name in ("valid_negatives", "test_negatives", "nodes")},
}
_ROLE_BY_LAST_WORD = {"edges": "train", "relationships": "train", "nodes": "nodes"}


def list_graph_files(source: Path) -> dict[str, list[Path]]:
    """Return the files that `read_graph` reads, keyed by role. The files of one role are read like one archive."""
    from factpath.io.adapters.bundles import list_bundle_files

    if not source.is_dir() or any(source.glob("part-*.parquet")):
        return {"train": list_bundle_files(source) or [source]}
    paths = [path for path in sorted(source.iterdir()) if path.is_file() or any(path.glob("*.parquet"))]
    roles = {path: _get_role(path.name) for path in paths}
    if "train" not in roles.values():  # an export, such as `kg_edges.tsv` beside `kg_nodes.tsv`
        if bundle_files := list_bundle_files(source):
            other_files = {role: [path] for path, role in roles.items() if role and path not in bundle_files}
            return {"train": bundle_files} | other_files
        roles = {path: roles[path] or _get_export_role(path.name) for path in paths}
    files: dict[str, list[Path]] = {}
    for path, role in roles.items():
        if role in files and role != "nodes":
            raise FactpathError(f"{source} has two {role} files: {files[role][0].name} and {path.name}. Keep one.")
        if role:
            files.setdefault(role, []).append(path)
    if "train" not in files:
        raise FactpathError(f"{source} has no train file, such as train.tsv. To read a single file, name the file.")
    return files


def assign_table_roles(tables: list[Table]) -> list[tuple[str, Table]]:
    """Pair each table of one source with its role. Return [] if they are neither splits nor parts of one export."""
    role_tables = [(role, table) for table in tables if (role := _get_role(table.name)) and role != "nodes"]
    roles = [role for role, _ in role_tables]
    # A table with a fact header and no role may contain more facts, so it must not be skipped.
    is_complete = len(role_tables) == len(tables) or not tables[0].header
    if is_complete and "train" in roles and len(set(roles)) == len(roles):
        return sorted(role_tables, key=lambda role_table: role_table[0] != "train")
    if all(table.row_unit != EDGE_ROW_UNIT and is_loader_header(table.header or []) for table in tables):
        return [*role_tables, *(("train", table) for table in tables if _get_role(table.name) in (None, "nodes"))]
    return []


def _get_role(name: str) -> str | None:
    return _ROLE_BY_STEM.get(Path(strip_compression_suffix(name)).stem)


def _get_export_role(name: str) -> str | None:
    stem = Path(strip_compression_suffix(name)).stem
    last_word = re.split(r"[-_. ]", stem)[-1]
    is_graphrag_entities = last_word == "entities" and name.endswith(".parquet")
    return "nodes" if is_graphrag_entities else _ROLE_BY_LAST_WORD.get(last_word)
