"""Corrupt the tails of 2% of a graph's facts, run the completion pipeline, and evaluate its error detection.

    python benchmarks/suspects.py GRAPH DIR [SEED]

A corrupted tail is type-compatible: it is the tail of another fact of the same relation. Half are sampled uniformly
from those tails, and half in proportion to their frequency, which is harder to detect.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.io.graphs.files import read_graph

MAX_ATTEMPTS = 50


def corrupt_facts(graph: Graph, rng: np.random.Generator) -> pd.DataFrame:
    """Return all facts, with a `corruption` column of `uniform`, `frequency`, or an empty string if unchanged."""
    facts = graph.facts.copy()
    _, relations, tails = graph.facts.T
    existing_facts = set(map(tuple, facts))
    corruptions = np.full(len(facts), "", object)
    for sample_index, fact_index in enumerate(rng.choice(len(facts), len(facts) // 50, replace=False)):
        head, relation, _ = facts[fact_index]
        corruption = "frequency" if sample_index % 2 else "uniform"
        candidates = tails[relations == relation]
        if corruption == "uniform":
            candidates = np.unique(candidates)
        for tail in rng.choice(candidates, MAX_ATTEMPTS):
            corrupted_fact = (head, relation, tail)
            if corrupted_fact not in existing_facts:
                existing_facts.add(corrupted_fact)
                facts[fact_index] = corrupted_fact
                corruptions[fact_index] = corruption
                break
    return graph.decode_facts(facts).assign(corruption=corruptions)


def main() -> None:
    graph = read_graph(Path(sys.argv[1])).graph
    output_directory = Path(sys.argv[2])
    seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    table = corrupt_facts(graph, np.random.default_rng(seed))
    output_directory.mkdir(parents=True, exist_ok=True)
    graph_path = output_directory / "corrupted.csv"
    run_directory = output_directory / "out"
    table.drop(columns="corruption").to_csv(graph_path, index=False)
    subprocess.run([sys.executable, "-m", "factpath", "run", graph_path, "--out", run_directory], check=True)
    table = table.merge(pd.read_parquet(run_directory / "suspicions.parquet"), how="left", on=FACT_COLUMNS)
    table["is_corrupted"] = table["corruption"] != ""
    subsets = {
        "all": table,
        "uniform": table[table["corruption"] != "frequency"],
        "frequency": table[table["corruption"] != "uniform"],
    }
    for name, rows in subsets.items():
        print(f"{name:14} AUROC {roc_auc_score(rows['is_corrupted'], rows['suspicion'].fillna(0)):.3f}")
    print(f"Corrupted facts in the top 100: {table.nlargest(100, 'suspicion')['is_corrupted'].sum()}")


if __name__ == "__main__":
    main()
