"""Small graphs and settings for the tests."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml
from hypothesis import strategies
from mlflow import MlflowClient

from factpath.graph.graph import FACT_COLUMNS, NODE_COLUMNS, Graph
from factpath.training.hardware import Hardware
from factpath.training.loop import TrainingContext

PROJECT_ROOT = Path(__file__).parents[2]
FAST_PARAMS = (
    "embedding.dimensions=16,embedding.schedule.epochs=10,pkicla.schedule.epochs=1,"
    "shortfall.schedule.epochs=3,rules.steps=3,lessons.rounds=0,"
    "suspects.epochs=3,messenger.epochs=3"
)
DEFAULT_PARAMETERS = {
    key: value
    for file in PROJECT_ROOT.glob("conf/base/parameters_*.yml")
    for key, value in yaml.safe_load(file.read_text()).items()
}


def make_training_context(*, checkpoint_directory=None, dtype=torch.float32):
    return TrainingContext(0, Hardware(torch.device("cpu"), dtype), checkpoint_directory)


def make_graph(facts, *, entity_count=None, relation_count=None):
    facts = np.unique(np.asarray(facts, np.int64).reshape(-1, 3), axis=0)
    entity_count = entity_count or facts[:, [0, 2]].max() + 1
    relation_count = relation_count or facts[:, 1].max() + 1
    nodes = pd.DataFrame("", index=pd.Index([f"e{index}" for index in range(entity_count)]), columns=NODE_COLUMNS)
    return Graph(nodes, pd.Index([f"r{index}" for index in range(relation_count)]), facts)


def make_labelled_graph(facts, *, has_types=False):
    """Return the graph of triples of labels. With `has_types`, an entity's type is its label without the digits."""
    table = pd.DataFrame(facts, columns=FACT_COLUMNS)
    nodes = pd.DataFrame("", index=pd.Index(sorted({*table["head"], *table["tail"]})), columns=NODE_COLUMNS)
    if has_types:
        nodes["type"] = nodes.index.str.rstrip("0123456789")
    graph = Graph(nodes, pd.Index(sorted(set(table["relation"]))), np.zeros((0, 3), np.int64))
    return graph.with_facts(np.unique(graph.encode_facts(table), axis=0))


def make_random_graph(seed, entity_count, relation_count, fact_count):
    return make_graph(
        np.random.default_rng(seed).integers(0, [entity_count, relation_count, entity_count], (fact_count, 3)),
        entity_count=entity_count,
        relation_count=relation_count,
    )


def make_hub_graph():
    """Return a graph of 2,000 entities whose degrees fall with their ids, from thousands to a few."""
    rng = np.random.default_rng(0)
    heads, tails = (2000 * rng.random((2, 30_000)) ** 4).astype(int)
    return make_graph(np.column_stack([heads, rng.integers(0, 2, 30_000), tails]), entity_count=2000)


def make_block_graph(*, is_cyclic=True):
    """Return a graph of 30 blocks of 10 entities, and held-out facts. Relation r maps to the block r + 1 strides on."""
    rng = np.random.default_rng(0)
    heads = rng.integers(0, 300, 6000)
    relations = rng.integers(0, 2, 6000)
    heads = heads if is_cyclic else heads % 100  # translational models cannot represent a cycle
    tails = (heads // 10 + (relations + 1) * (1 if is_cyclic else 10)) % 30 * 10 + rng.integers(0, 10, 6000)
    facts = rng.permutation(make_graph(np.column_stack([heads, relations, tails])).facts)
    return make_graph(facts[200:]), facts[:200]


def make_chain_graph():
    """Return a graph in which relation 3 is the composition of relations 0, 1 and 2. Relation 4 is noise."""
    rng = np.random.default_rng(0)
    starts = np.arange(300)
    path_entities = [starts, 300 + starts % 100, 400 + starts % 50, 450 + starts % 25]
    facts = [np.column_stack([path_entities[step], np.full(300, step), path_entities[step + 1]]) for step in range(3)]
    noise = np.column_stack([rng.integers(0, 475, 900), np.full(900, 4), rng.integers(0, 475, 900)])
    return make_graph(np.concatenate([*facts, np.column_stack([starts, np.full(300, 3), path_entities[3]]), noise]))


small_graphs = strategies.builds(
    make_random_graph,
    strategies.integers(0, 10**6),
    strategies.integers(2, 9),
    strategies.integers(1, 3),
    strategies.integers(1, 22),
)


def build_edge_set(graph):
    return {
        edge
        for head, relation, tail in graph.facts.tolist()
        for edge in ((head, 2 * relation, tail), (tail, 2 * relation + 1, head))
    }


def enumerate_simple_paths(graph, head, max_length):
    """Return every simple path from `head`, as (entities, directed relations), by brute force."""
    edges = build_edge_set(graph)
    paths = []
    frontier = [((head,), ())]
    for _ in range(max_length):
        frontier = [
            ((*path_entities, tail), (*metapath, relation))
            for path_entities, metapath in frontier
            for edge_head, relation, tail in edges
            if edge_head == path_entities[-1] and tail not in path_entities
        ]
        paths += frontier
    return paths


def make_planted_facts():
    """Return facts in which `citizen of` follows from a three-step path, and the held-out `citizen of` facts."""
    rng = np.random.default_rng(0)
    facts = []
    held_out_facts = []
    facts += [(f"c{city}", "lies in", f"n{city % 10}") for city in range(30)]
    facts += [(f"f{firm}", "based in", f"c{firm % 30}") for firm in range(90)]
    for person, firm in enumerate(rng.integers(0, 90, 240)):
        facts += [(f"p{person}", "works at", f"f{firm}"), (f"p{person}", "height", f"{1.5 + person / 500:.3f}")]
        destination = held_out_facts if person % 10 == 3 else facts
        destination.append((f"p{person}", "citizen of", f"n{firm % 10}"))
    for person_index in range(0, 240, 2):
        facts += [
            (f"p{person_index}", "married to", f"p{person_index + 1}"),
            (f"p{person_index + 1}", "married to", f"p{person_index}"),
        ]
    facts.remove(("p1", "married to", "p0"))
    return facts, held_out_facts


def write_facts(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def read_run_metrics(run_directory):
    return json.loads((run_directory / "metrics.json").read_text())


def get_tracked_runs(tracking_directory):
    client = MlflowClient(f"sqlite:///{tracking_directory}/mlflow.db")
    return client, client.search_runs([client.get_experiment_by_name("factpath").experiment_id])


def make_tar_archive(mode, files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, file_content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(file_content)
            archive.addfile(entry, io.BytesIO(file_content))
    return content.getvalue()
