"""Time the completion pipeline on generated graphs, and measure its peak memory.

    python benchmarks/size.py DIR [CASE...]

`small` and `large` have 50,000 and 500,000 entities, with six facts per entity. `hub` is `small` with 100,000 more
edges at one entity, and `relations` has 5,000 relations.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd


class GraphSize(NamedTuple):
    entity_count: int
    relation_count: int
    hub_degree: int = 0


CASES = {
    "small": GraphSize(50_000, 20),
    "large": GraphSize(500_000, 20),
    "hub": GraphSize(50_000, 20, hub_degree=100_000),
    "relations": GraphSize(20_000, 5000),
}


def generate_graph(path: Path, size: GraphSize) -> None:
    script = Path(__file__).with_name("make_graph.py")
    subprocess.run([sys.executable, script, str(size.entity_count), path, str(size.relation_count)], check=True)
    with path.open("a") as file:
        file.writelines(f"{index // 2}\tother{index % 2}\thub\n" for index in range(size.hub_degree))


def main() -> None:
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True, exist_ok=True)
    for case in sys.argv[2:] or CASES:
        graph_path = output_directory / f"{case}.tsv"
        run_directory = output_directory / case
        generate_graph(graph_path, CASES[case])
        start_time = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "factpath", "run", graph_path, "--out", run_directory])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"`factpath run` failed for the case `{case}`.")
        seconds = time.perf_counter() - start_time
        metrics = pd.read_csv(run_directory / "metrics_by_relation.csv").set_index(["relation", "model"])
        hits = metrics.loc[("reaches", "completion"), "full.hits_at_10"]
        print(f"{case}: {seconds:.0f} s, {usage.ru_maxrss / 2**20:.1f} GiB, planted Hits@10 {hits:.3f}", flush=True)


if __name__ == "__main__":
    main()
