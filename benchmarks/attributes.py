"""What attributes add: two runs on one graph, with and without their features.

    python benchmarks/attributes.py GRAPH NODES RELATION DIR [HEAD TAIL]

A finished run in DIR/with or DIR/without is reused. HEAD and TAIL are a candidate whose rank is also printed.
"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

import factpath


def measure_run(run_directory: Path, relation: str, pair: list[str]) -> dict[str, float]:
    metrics = json.loads((run_directory / "metrics.json").read_text())
    row = {name: metrics[f"test.full.{name}"] for name in ("mrr", "mrr_low", "mrr_high", "hits_at_1", "hits_at_10")}
    if pair:
        model = factpath.load(run_directory)
        [scored] = model.score([(pair[0], relation, pair[1])]).to_dict("records")
        tails = model.predict(pair[0], relation, top=len(model.graph.nodes), reasons=False)["tail"].tolist()
        row |= {"pair_probability": scored["probability"], "pair_rank": tails.index(scored["tail"]) + 1}
    return row


def main() -> None:
    graph, nodes, relation, output_directory, *pair = sys.argv[1:]
    rows = {}
    for name, is_enabled in (("without", "false"), ("with", "true")):
        run_directory = Path(output_directory) / name
        if not (run_directory / "metrics.json").exists():
            options = ["--nodes", nodes, "--relation", relation, "--params", f"attributes.enabled={is_enabled}"]
            command = [sys.executable, "-m", "factpath", "run", graph, *options, "--out", str(run_directory)]
            subprocess.run(command, check=True)
        rows[name] = measure_run(run_directory, relation, pair)
    print(pd.DataFrame(rows).T.round(5).to_string())


if __name__ == "__main__":
    main()
