"""Time name completion among generated names: the first call, which builds the index, and each kind of match.

python benchmarks/name_search.py [--names 1000000]
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from factpath.graph.graph import NODE_COLUMNS, Graph
from factpath.names.lookup import NameLookup
from factpath.names.search_index import remove_accents

QUERY_COUNT = 30
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in [*"aeiou" * 6, "é"]]
QUERY_BUILDERS: dict[str, Callable[[str], str]] = {
    "first letter": lambda name: name[0],
    "prefix": lambda name: name[:4],
    "whole name, without accents": remove_accents,
    "second word": lambda name: name.split()[1],
    "typo": lambda name: name[0] + name[2] + name[1] + name[3:],
    "no match": lambda name: f"Which country is {name} in",
}


def generate_graph(name_count: int) -> Graph:
    rng = np.random.default_rng(0)
    syllables = np.array(SYLLABLES, object)[rng.integers(0, len(SYLLABLES), (7, name_count))]
    nodes = pd.DataFrame("", index=pd.Index([f"Q{index}" for index in range(name_count)]), columns=NODE_COLUMNS)
    nodes["name"] = pd.array(syllables[:3].sum(axis=0) + " " + syllables[3:].sum(axis=0), "str")
    tails = rng.zipf(1.5, name_count) % name_count
    return Graph(nodes, pd.Index(["r"]), np.column_stack([np.arange(name_count), np.zeros(name_count, int), tails]))


def time_completion(lookup: NameLookup, text: str) -> float:
    """Return the CPU milliseconds of one completion."""
    start_time = time.process_time()
    lookup.find_completions(text, 8)
    return 1000 * (time.process_time() - start_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--names", type=int, default=1_000_000)
    graph = generate_graph(parser.parse_args().names)
    lookup = NameLookup.from_entities(graph)
    print(f"first call: {time_completion(lookup, 'a') / 1000:.1f} s of CPU")
    names = graph.nodes["name"].sample(QUERY_COUNT, random_state=0)
    for label, build_query in QUERY_BUILDERS.items():
        milliseconds = [time_completion(lookup, build_query(name)) for name in names]
        print(f"{label}: median {np.median(milliseconds):.1f} ms, maximum {max(milliseconds):.1f} ms")


if __name__ == "__main__":
    main()
