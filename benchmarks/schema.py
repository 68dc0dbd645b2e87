"""Check a run's laws through the public API, or count the held-out facts that a benchmark's laws would decide.

    python benchmarks/schema.py run DIR
    python benchmarks/schema.py holdout GRAPH_DIRECTORY

`run` computes the closure of each certain hierarchy by matrix products, independently of the reasoner.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import factpath
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.schema.inference import infer_schema
from factpath.graph.schema.reasoner import Reasoner
from factpath.graph.splits import TEST
from factpath.io.graphs.files import read_graph


def compute_entailed_facts(graph: Graph, relation: str) -> pd.DataFrame:
    relation_id = graph.relations.get_loc(relation)
    heads, _, tails = graph.facts[graph.facts[:, 1] == relation_id].T
    edges = sparse.csr_array((np.ones(len(heads), bool), (heads, tails)), (len(graph.nodes), len(graph.nodes)))
    closure = edges
    while (extended_closure := closure + closure @ edges).nnz > closure.nnz:
        closure = extended_closure
    heads, tails = (closure != edges).nonzero()
    return graph.decode_facts(np.column_stack([heads, np.full(len(heads), relation_id), tails]))


def check_run(run_directory: Path) -> None:
    model = factpath.load(run_directory)
    missing = pd.read_csv(run_directory / "missing_facts.csv", dtype=str, keep_default_na=False)[FACT_COLUMNS]
    known = model.graph.decode_facts(model.graph.facts)
    types = model.graph.nodes["type"]
    for law in model.predictor.schema:
        if law.is_certain and law.law_type == "transitive":
            entailed = compute_entailed_facts(model.graph, law.relation)
            closure = pd.concat([entailed, known[known["relation"] == law.relation]])
            cycles = closure.rename(columns={"head": "tail", "tail": "head"})[FACT_COLUMNS]
            for name, facts, expected in (("entailed facts", entailed, 1), ("cycles", cycles, 0)):
                match_count = (model.score(facts)["probability"] == expected).sum()
                listed_count = len(missing.merge(facts))
                print(f"{law.relation}: {match_count} of {len(facts)} {name} score {expected}; {listed_count} listed")
        elif law.is_certain and law.law_type == "single_valued" and law.head_type and law.tail_type:
            facts = pd.concat([known, missing]).query("relation == @law.relation")
            facts = facts[(facts["head"].map(types) == law.head_type) & (facts["tail"].map(types) == law.tail_type)]
            print(f"{law.relation}, {law.format_statement()}: {facts[law.per].duplicated().sum()} second values")


def check_holdout(graph_directory: Path) -> None:
    files = read_graph(graph_directory)
    graph = files.graph.with_facts(files.graph.facts[files.split_ids != TEST])
    reasoner = Reasoner(graph, infer_schema(graph))
    edges = to_forward_edges(files.graph.facts[files.split_ids == TEST])
    print(
        f"{len(edges)} test facts: {reasoner.is_entailed(edges).sum()} score 1, {reasoner.closes_cycle(edges).sum()} 0"
    )


if __name__ == "__main__":
    {"run": check_run, "holdout": check_holdout}[sys.argv[1]](Path(sys.argv[2]))
