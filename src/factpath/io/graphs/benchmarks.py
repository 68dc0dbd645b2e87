"""Readers of the benchmarks that have tasks in addition to facts: DeepPath, NELL-One and FC17."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.episodes import BenchmarkRelations
from factpath.graph.graph import FACT_COLUMNS, LIST_SEPARATOR, NODE_COLUMNS
from factpath.graph.splits import SPLIT_NAMES, TEST, TRAIN, VALID
from factpath.graph.tasks import BenchmarkTasks
from factpath.io.graphs.facts import read_facts
from factpath.io.graphs.files import GraphFiles, build_graph_files, hash_files
from factpath.io.graphs.nodes import read_nodes
from factpath.io.tables.table import read_text, stream_lines

# The training pairs of one head in this many move to the validation split.
HEADS_PER_VALIDATION_HEAD = 5
# The reference implementation drops longer paths too.
FC17_MAX_PATH_LENGTH = 7
_FC17_SPLIT_BY_FILE = {"positive": TRAIN, "negative": TRAIN, "dev": VALID, "test": TEST}


class _Fc17Record(NamedTuple):
    head: str
    tail: str
    paths_text: str
    is_positive: bool
    split_id: int


def read_deeppath(directory: Path, graph_directory: Path, *, node_paths: Sequence[Path] = ()) -> GraphFiles:
    """Read the pairs in `directory/tasks/*/` and the facts in `graph_directory`, whose split the tasks ignore."""
    task_directories = sorted(path for path in (directory / "tasks").glob("*") if path.is_dir())
    file_names = {TRAIN: ["train.pairs"], TEST: ["sort_test.pairs", "sort_test.diva.pairs"]}
    files = [
        (task, split_id, _find_file(task, *file_names[split_id]))
        for task in task_directories
        for split_id in file_names
    ]
    if not files:
        raise FactpathError(f"{directory} has no tasks/ directory with a subdirectory for each task.")
    pairs = pd.concat(
        [_read_pairs(file, task.name).assign(part=split_id) for task, split_id, file in files], ignore_index=True
    )
    # A few facts are positive pairs of both splits, and must not leak into training.
    pairs = pairs.sort_values("part", ascending=False, kind="stable")
    is_leaked = pairs.duplicated([*FACT_COLUMNS, "truth"]) & pairs["truth"] & (pairs["part"] == TRAIN)
    pairs = pairs[~is_leaked].sort_index()
    is_validation = pd.util.hash_array(pairs["head"].to_numpy(object)) % HEADS_PER_VALIDATION_HEAD == 0
    pairs["part"] = pairs["part"].mask(is_validation & (pairs["part"] == TRAIN), VALID)

    sources = [_find_file(graph_directory, f"{name}.txt") for name in SPLIT_NAMES]
    facts = pd.concat([pairs[pairs["truth"]], *(read_facts(path).assign(part=TRAIN) for path in sources)])
    type_files = [] if node_paths else sorted(graph_directory.glob("entity2type.txt*"))[:1]
    node_attributes = _read_types(type_files[0]) if type_files else read_nodes(node_paths)
    digest = hash_files([*sources, *type_files, *(file for _, _, file in files)])
    return replace(
        build_graph_files(directory, facts, node_attributes, digest, pairs=pairs),
        duplicate_count=0,
        benchmark=BenchmarkTasks(pairs),
    )


def _read_pairs(path: Path, task: str) -> pd.DataFrame:
    lines = pd.Series(read_text(path).splitlines(), dtype="str")
    pairs = lines[lines != ""].str.extract(r"^thing\$(?P<head>.+),thing\$(?P<tail>.+): (?P<truth>[-+])\s*$")
    if len(invalid_indices := pairs.index[pairs["truth"].isna()]):
        raise FactpathError(f"{path}, line {invalid_indices[0] + 1}: expected thing$HEAD,thing$TAIL: + or -.")
    relation = "/" + task.replace("@", "/") if "@" in task else task.replace("_", ":", 1)
    endpoints = {endpoint: pairs[endpoint].str.replace(r"^m_", "/m/", regex=True) for endpoint in ("head", "tail")}
    return pairs.assign(**endpoints, relation=relation, truth=pairs["truth"] == "+")


def _read_types(path: Path) -> pd.DataFrame:
    """Read one entity per line, followed by its tab-separated types."""
    rows = (line.partition("\t") for line in read_text(path).splitlines())
    types = pd.Series(
        {entity: type_text.strip().replace("\t", LIST_SEPARATOR) for entity, _, type_text in rows}, dtype="str"
    )
    return types.to_frame("type").reindex(columns=NODE_COLUMNS, fill_value="")


def read_nell_one(directory: Path, node_paths: Sequence[Path] = ()) -> GraphFiles:
    task_paths = [_find_file(directory, f"{name}_tasks.json") for name in ("train", "dev", "test")]
    graph_path = _find_file(directory, "path_graph")
    candidates_path = _find_file(directory, "rel2candidates.json", "rel2candidates.rebuilt.json")
    rows = [
        (*fact, split_id)
        for split_id, path in enumerate(task_paths)
        for facts in json.loads(read_text(path)).values()
        for fact in facts
    ]
    facts = pd.DataFrame(rows, columns=[*FACT_COLUMNS, "part"])
    all_facts = pd.concat([facts, read_facts(graph_path).assign(part=TRAIN)])
    files = build_graph_files(
        directory, all_facts, read_nodes(node_paths), hash_files([graph_path, candidates_path, *task_paths])
    )
    return replace(files, benchmark=BenchmarkRelations(facts, json.loads(read_text(candidates_path))))


def read_fc17(directory: Path, node_paths: Sequence[Path] = ()) -> GraphFiles:
    """Read FC17. The graph has only the positive pairs. The paths stay on disk and are streamed on demand."""
    relation_directories = {
        path.parent.name: path.parent for path in sorted(directory.glob("*/positive_matrix.tsv.translated*"))
    }
    if not relation_directories:
        raise FactpathError(f"{directory} has no relation directory with a positive_matrix.tsv.translated.")
    rows = [
        (head, name, tail, is_positive, split_id)
        for name, path in relation_directories.items()
        for head, tail, _, is_positive, split_id in _iter_fc17_records(path)
    ]
    pairs = pd.DataFrame(rows, columns=[*FACT_COLUMNS, "truth", "part"])

    def iter_paths(relation: str) -> Iterator[list[list[str]]]:
        for record in _iter_fc17_records(relation_directories[relation]):
            paths = (path.split("-") for path in record.paths_text.split("###") if path)
            yield [path for path in paths if len(path) % 2 and len(path) < 2 * FC17_MAX_PATH_LENGTH]

    digest = hash_files(
        [
            _find_file(path, f"{name}_matrix.tsv.translated")
            for path in relation_directories.values()
            for name in _FC17_SPLIT_BY_FILE
        ]
    )
    return replace(
        build_graph_files(directory, pairs[pairs["truth"]], read_nodes(node_paths), digest, pairs=pairs),
        benchmark=BenchmarkTasks(pairs, iter_paths),
    )


def _iter_fc17_records(directory: Path) -> Iterator[_Fc17Record]:
    for name, split_id in _FC17_SPLIT_BY_FILE.items():
        path = _find_file(directory, f"{name}_matrix.tsv.translated")
        for line_number, line in stream_lines(path):
            head, *cells = line.split("\t")
            expected_count = 2 if split_id == TRAIN else 3
            if len(cells) != expected_count or not set(cells[2:]) <= {"1", "-1"}:
                label = "" if split_id == TRAIN else " and 1 or -1"
                raise FactpathError(f"{path}, line {line_number}: expected head, tail, paths{label}, between tabs.")
            yield _Fc17Record(head, cells[0], cells[1], name == "positive" or cells[2:] == ["1"], split_id)


def _find_file(directory: Path, *names: str) -> Path:
    for path in (directory / f"{name}{suffix}" for name in names for suffix in ("", ".gz")):
        if path.is_file():
            return path
    raise FactpathError(f"{directory} has no {names[0]}.")
