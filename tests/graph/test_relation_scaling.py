from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from graphs import DEFAULT_PARAMETERS

from factpath.graph.adjacency import facts_to_edges, invert_relation
from factpath.graph.relation_properties import find_redundant_relations, is_symmetric
from factpath.graph.splits import SplitOptions
from factpath.io.graphs.files import read_graph, split_graph
from factpath.io.graphs.summary import summarize_graph
from factpath.report.inspection import format_graph_summary


def read_rows(directory, rows):
    path = directory / "graph.csv"
    path.write_text("".join(f"{head},{relation},{tail}\n" for head, relation, tail in rows))
    return read_graph(path)


@pytest.mark.parametrize("row_count", [1000, 10_000])
def test_inspection_is_linear_in_the_relations_of_one_pair(tmp_path, row_count):
    files = read_rows(tmp_path, [("a", f"r{index}", "b") for index in range(row_count)])
    assert len(find_redundant_relations(files.graph)) <= 4 * row_count
    assert len("\n".join(format_graph_summary(summarize_graph(files)))) < 200 * row_count


def test_hundreds_of_copies_share_a_split_and_stay_symmetric(tmp_path):
    pairs = list(permutations("abcdefghijklmnopqrst", 2))
    files = read_rows(tmp_path, [(head, f"r{index}", tail) for head, tail in pairs for index in range(120)])
    assert is_symmetric(files.graph, find_redundant_relations(files.graph)).all()
    splits = split_graph(files, [], SplitOptions(**DEFAULT_PARAMETERS["split"]), 0)
    assignments = np.unique(np.column_stack([np.sort(splits.graph.facts[:, ::2]), splits.split_ids]), axis=0)
    assert len(assignments) == len(pairs) // 2
    assert set(splits.split_ids) == {0, 1, 2}


def test_redundant_relations_match_brute_force(tmp_path):
    triples = np.random.default_rng(0).integers(5, size=(120, 3))
    graph = read_rows(tmp_path, [(f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in triples]).graph
    edges = [edge for edge in facts_to_edges(graph.facts).tolist() if edge[0] != edge[2]]
    sizes = Counter(edge[1] for edge in edges)
    counts = Counter((first[1], second[1]) for first, second in permutations(edges, 2) if first[::2] == second[::2])
    expected = [
        [relation, other_relation, count]
        for (relation, other_relation), count in sorted(counts.items())
        if relation == invert_relation(other_relation) or 2 * count >= max(sizes[relation], sizes[other_relation])
    ]
    assert find_redundant_relations(graph)[["relation", "twin", "shared"]].to_numpy().tolist() == expected
