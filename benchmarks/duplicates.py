"""Split 2% of a graph's entities in two, corrupt one name of each, and evaluate the list of duplicates.

    python benchmarks/duplicates.py GRAPH [--nodes FILE] [--seeds 0 1 2] [--run DIR]

Each fact of a split entity goes to one of its halves at random. Half of the names are misspelled and half are
abbreviated, by code that shares nothing with the product's synthetic training examples. Every listed pair that was
not planted counts as wrong. With --run, the list is the duplicates.csv of `factpath run --effort quick`.
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from factpath.duplicates.detection import find_duplicates
from factpath.graph.graph import Graph
from factpath.io.graphs.files import read_graph
from factpath.report.spreadsheets import read_escaped_csv

SPLIT_FRACTION = 0.02
KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
PHONETIC_REPLACEMENTS = (("ph", "f"), ("c", "k"), ("y", "i"), ("s", "z"), ("ie", "ei"), ("ll", "l"), ("ou", "u"))
FUNCTION_WORDS = {"of", "the", "and", "for", "in", "de", "von", "van"}


def list_misspellings(name: str, random: Random) -> dict[str, str]:
    index = random.choice([index for index, character in enumerate(name) if character.isalpha()])
    character = name[index]
    row = next((row for row in KEYBOARD_ROWS if character.lower() in row), None)
    adjacent_key = row[abs(row.index(character.lower()) - 1)] if row else chr(ord(character) + 1)
    replacements = [pair for pair in PHONETIC_REPLACEMENTS if pair[0] in name]
    return {
        "deletion": name[:index] + name[index + 1 :],
        "doubling": name[:index] + character + name[index:],
        "substitution": name[:index] + adjacent_key + name[index + 1 :],
        "transposition": name[:index] + name[index : index + 2][::-1] + name[index + 2 :],
        "phonetic": name.replace(*random.choice(replacements)) if replacements else name,
    }


def list_abbreviations(name: str, random: Random) -> dict[str, str]:
    words = name.split()
    longest_word = max(words, key=len)
    truncation = longest_word[: max(3, len(longest_word) // 2)] + "."
    variants = {"truncated word": name.replace(longest_word, truncation) if len(longest_word) > 4 else name}
    if len(words) > 1:
        variants["initials"] = " ".join([f"{word[0]}." for word in words[:-1]] + words[-1:])
        variants["acronym"] = "".join(word[0].upper() for word in words if word not in FUNCTION_WORDS)
    if len(words) > 2:
        dropped_index = random.randrange(len(words))
        variants["dropped word"] = " ".join(words[:dropped_index] + words[dropped_index + 1 :])
    return variants


def corrupt_name(name: str, random: Random) -> tuple[str, str]:
    """Return the type of corruption and the new name. A name that cannot be abbreviated is misspelled."""
    variants = list_abbreviations(name, random) if random.random() < 0.5 else {}
    if set(variants.values()) <= {name}:
        variants = list_misspellings(name, random)
    return random.choice(
        [(corruption_type, variant) for corruption_type, variant in variants.items() if variant != name]
    )


def plant_duplicates(graph: Graph, seed: int) -> tuple[Graph, dict[frozenset[str], str]]:
    """Return the new graph, and the type of corruption of each planted pair of identifiers."""
    random = Random(seed)
    names = graph.names.tolist()
    degrees = graph.adjacency.get_degrees(np.arange(len(names)))
    eligible = [entity for entity, name in enumerate(names) if degrees[entity] > 1 and sum(map(str.isalpha, name)) > 1]
    sources = random.sample(eligible, round(SPLIT_FRACTION * len(names)))
    facts = graph.facts.copy()
    new_nodes = graph.nodes.iloc[sources].assign(synonyms="", description="")
    new_nodes.index = pd.Index([f"new:{index}" for index in range(len(sources))], name=graph.entities.name)
    corruption_types = {}
    for index, source in enumerate(sources):
        rows = np.flatnonzero((facts[:, 0] == source) | (facts[:, 2] == source)).tolist()
        moved_rows = random.sample(rows, len(rows) // 2)
        for column in (0, 2):
            endpoints = facts[moved_rows, column]
            facts[moved_rows, column] = np.where(endpoints == source, len(names) + index, endpoints)
        corruption_type, new_nodes.loc[new_nodes.index[index], "name"] = corrupt_name(names[source], random)
        corruption_types[frozenset([graph.entities[source], new_nodes.index[index]])] = corruption_type
    return Graph(pd.concat([graph.nodes, new_nodes]), graph.relations, facts), corruption_types


def run_pipeline(graph: Graph, output_directory: Path) -> pd.DataFrame:
    output_directory.mkdir(parents=True, exist_ok=True)
    facts_path = output_directory / "facts.csv"
    nodes_path = output_directory / "nodes.csv"
    graph.decode_facts(graph.facts).to_csv(facts_path, index=False)
    graph.nodes[["name", "type"]].to_csv(nodes_path, index_label="id")
    arguments = [facts_path, "--nodes", nodes_path, "--out", output_directory / "out", "--effort", "quick"]
    subprocess.run([sys.executable, "-m", "factpath", "run", *arguments], check=True)
    return read_escaped_csv(output_directory / "out/duplicates.csv")


def print_metrics(table: pd.DataFrame, corruption_types: dict[frozenset[str], str]) -> None:
    listed_pairs = set(map(frozenset, zip(table["entity"], table["duplicate"], strict=True)))
    correct_count = len(listed_pairs & corruption_types.keys())
    missed_types = Counter(
        corruption_type for pair, corruption_type in corruption_types.items() if pair not in listed_pairs
    )
    print(
        f"  {len(corruption_types)} planted, {len(table)} listed: precision {correct_count / max(len(table), 1):.3f}, "
        f"recall {correct_count / len(corruption_types):.3f}, mean probability {table['probability'].mean():.3f}; "
        f"missed {dict(missed_types)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--nodes", type=Path, action="append", default=[])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--run", type=Path)
    arguments = parser.parse_args()
    graph = read_graph(arguments.graph, node_paths=arguments.nodes).graph
    start_time = time.process_time()
    print(
        f"Unchanged graph: {len(find_duplicates(graph))} listed in {time.process_time() - start_time:.1f} CPU seconds"
    )
    for seed in arguments.seeds:
        split_graph, corruption_types = plant_duplicates(graph, seed)
        table = run_pipeline(split_graph, arguments.run / str(seed)) if arguments.run else find_duplicates(split_graph)
        print_metrics(table, corruption_types)


if __name__ == "__main__":
    main()
