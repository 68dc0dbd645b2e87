"""The summary of an input graph, for `factpath inspect` and the run report."""

from typing import Any

import numpy as np
import pandas as pd

from factpath.graph.attributes.selection import select_attributes
from factpath.graph.relation_properties import (
    find_redundant_relations,
    is_literal_valued,
    is_single_valued,
    is_symmetric,
)
from factpath.graph.splits import SPLIT_NAMES
from factpath.io.graphs.files import GraphFiles

_MAX_EXAMPLE_GROUPS = 20


def summarize_graph(files: GraphFiles) -> dict[str, Any]:
    """Return the counts of distinct facts, without inverse edges, and the properties of each relation."""
    graph = files.graph
    redundant_relations = find_redundant_relations(files.graph)
    properties = {
        "symmetric": is_symmetric(graph, redundant_relations),
        "single-valued": is_single_valued(graph)[0::2],
        "literal values": is_literal_valued(graph),
    }
    notes = [
        [name for name, flags in properties.items() if flags[relation]] for relation in range(len(graph.relations))
    ]
    redundant_pairs = []
    labels = graph.relations.tolist()
    forward_pairs = redundant_relations[
        (redundant_relations["relation"] % 2 == 0)
        & (redundant_relations["relation"] // 2 != redundant_relations["twin"] // 2)
    ]
    for relation, other_relation, overlap in forward_pairs[["relation", "twin", "share"]].itertuples(index=False):
        redundancy_type = "inverse" if other_relation % 2 else "copy"
        pair = [labels[relation // 2], labels[other_relation // 2]]
        notes[relation // 2].append(f"{redundancy_type} of {pair[1]}")
        if relation < other_relation:
            redundant_pairs.append({"relations": pair, "kind": redundancy_type, "share": round(overlap, 3)})
    _, example_indices, fact_counts = np.unique(graph.facts[:, 1], return_index=True, return_counts=True)
    return {
        "facts": len(graph.facts),
        "entities": len(graph.nodes),
        "relations": len(graph.relations),
        "repeats": files.duplicate_count,
        "false_facts": sum(map(len, files.false_facts.values())),
        "named_entities": int((graph.nodes["name"] != "").sum()),
        "typed_entities": int((graph.nodes["type"] != "").sum()),
        "given_splits": dict(zip(SPLIT_NAMES, np.bincount(files.split_ids, minlength=3).tolist(), strict=True)),
        "by_relation": [
            {"relation": relation, "facts": int(fact_count), "example": [head, tail], "notes": relation_notes}
            for (head, relation, tail), fact_count, relation_notes in zip(
                graph.decode_facts(graph.facts[example_indices]).to_numpy(), fact_counts, notes, strict=True
            )
        ],
        "tables": list(files.layouts),
        "node_tables": list(files.node_layouts),
        "attributes": [attribute.spec._asdict() for attribute in select_attributes(graph)],
        "case_variants": {
            "entities": _find_case_variants(graph.entities),
            "relations": _find_case_variants(graph.relations),
        },
        "twins": redundant_pairs,
        "digest": files.digest,
    }


def _find_case_variants(labels: pd.Index) -> dict[str, Any]:
    """Return the count of label groups that differ only in letter case, and examples of the first groups."""
    lowercase_labels = labels.str.lower()
    has_variant = lowercase_labels.duplicated(keep=False)
    group_ids, group_labels = pd.factorize(lowercase_labels[has_variant])
    example_groups = range(min(len(group_labels), _MAX_EXAMPLE_GROUPS))
    return {
        "groups": len(group_labels),
        "examples": [labels[has_variant][group_ids == group][:5].tolist() for group in example_groups],
    }
