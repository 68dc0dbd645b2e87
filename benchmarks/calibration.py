"""Compare the probabilities in `missing_facts.csv` with facts that were removed before the run.

    python benchmarks/calibration.py GRAPH DIR [--nodes FILE] [--seed N] [--effort quick|standard|best]
    python benchmarks/calibration.py --removed FILE DIR

The first form removes a tenth of the facts, each with its mirror and copies, and runs on the others in `DIR/out`. The
second evaluates the finished run in `DIR` against the facts in `FILE`. A listed fact counts as true only if it was
removed, so facts that the source graph itself lacks count as false.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from factpath.evaluation.metrics import split_into_equal_mass_bins
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.splits import TEST, SplitOptions, assign_splits
from factpath.io.graphs.files import read_graph
from factpath.report.spreadsheets import read_escaped_csv

REMOVED_FRACTION = 0.1
# The run splits by the same hash. With its seed, the removed facts would be exactly its test facts.
SEED_OFFSET = 1000


def run_on_reduced_graph(arguments: argparse.Namespace) -> pd.DataFrame:
    """Run the default pipeline without a tenth of the facts, and return the labels of those facts."""
    graph = read_graph(arguments.graph, node_paths=arguments.nodes).graph
    options = SplitOptions(share=REMOVED_FRACTION, most=len(graph.facts))
    is_removed = assign_splits(graph, np.zeros(0, np.int64), [TEST], options, seed=SEED_OFFSET + arguments.seed) == TEST
    remaining_graph = graph.remove_facts(is_removed)
    arguments.directory.mkdir(parents=True, exist_ok=True)
    facts_path = arguments.directory / "facts.csv"
    remaining_graph.decode_facts(remaining_graph.facts).to_csv(facts_path, index=False)
    nodes_path = arguments.directory / "nodes.csv"
    remaining_graph.nodes.to_csv(nodes_path, index_label="id")
    # The user's node files keep their attribute columns. Otherwise the graph's own names and types are passed.
    node_options = [f"--nodes={path}" for path in arguments.nodes or [nodes_path]]
    run_options = [f"--out={arguments.directory / 'out'}", f"--effort={arguments.effort}", *node_options]
    subprocess.run([sys.executable, "-m", "factpath", "run", facts_path, *run_options], check=True)
    return graph.decode_facts(graph.facts[is_removed])


def compute_bin_table(run_directory: Path, removed_facts: pd.DataFrame) -> pd.DataFrame:
    listed_facts = read_escaped_csv(run_directory / "missing_facts.csv", required_columns=FACT_COLUMNS)
    probabilities = listed_facts["probability"].to_numpy(float)
    removed_index = pd.MultiIndex.from_frame(removed_facts[FACT_COLUMNS])
    is_true = pd.MultiIndex.from_frame(listed_facts[FACT_COLUMNS]).isin(removed_index)
    bins = split_into_equal_mass_bins(probabilities)
    rows = [(len(indices), probabilities[indices].mean(), is_true[indices].mean()) for indices in bins]
    return pd.DataFrame(rows, columns=["count", "probability", "true_fraction"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path, nargs="?")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--removed", type=Path)
    parser.add_argument("--nodes", type=Path, action="append", default=[])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="standard")
    arguments = parser.parse_args()
    if (arguments.graph is None) == (arguments.removed is None):
        parser.error("give either GRAPH or --removed")
    if arguments.removed:
        removed_graph = read_graph(arguments.removed).graph
        table = compute_bin_table(arguments.directory, removed_graph.decode_facts(removed_graph.facts))
    else:
        table = compute_bin_table(arguments.directory / "out", run_on_reduced_graph(arguments))
    errors = (table["probability"] - table["true_fraction"]).abs()
    print(table.round(3).to_string(index=False))
    print(f"Calibration error: mean {errors.mean():.3f}, top bin {errors.iloc[-1]:.3f}")


if __name__ == "__main__":
    main()
