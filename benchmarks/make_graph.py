"""Generate a graph with skewed degrees and a planted rule, as input for timings.

    python benchmarks/make_graph.py ENTITIES FILE [RELATIONS]

The graph has about six facts per entity. `reaches` is the composition of `first` and `second`. The other facts are
noise, with RELATIONS relations (20 by default). The largest hub has about ENTITIES^0.75 incoming `first` edges.
"""

import sys

import numpy as np
import pandas as pd


def main() -> None:
    entity_count = int(sys.argv[1])
    relation_count = int(sys.argv[3]) if len(sys.argv) > 3 else 20
    noise_count = 3 * entity_count
    rng = np.random.default_rng(0)

    def sample_skewed_entities(sample_size: int) -> np.ndarray:
        return (entity_count * rng.random(sample_size) ** 4).astype(int)

    entities = np.arange(entity_count)
    first_tails = sample_skewed_entities(entity_count)
    second_tails = rng.integers(0, entity_count, entity_count)
    noise_relations = np.char.add("other", (relation_count * rng.random(noise_count) ** 2).astype(int).astype(str))
    fact_groups = [
        (entities, "first", first_tails),
        (entities, "second", second_tails),
        (entities, "reaches", second_tails[first_tails]),
        (rng.integers(0, entity_count, noise_count), noise_relations, sample_skewed_entities(noise_count)),
    ]
    tables = [
        pd.DataFrame({"head": heads, "relation": relations, "tail": tails}) for heads, relations, tails in fact_groups
    ]
    pd.concat(tables).to_csv(sys.argv[2], sep="\t", index=False)


if __name__ == "__main__":
    main()
