"""Time a warm `predict` with reasons, from both ends of random facts.

    python benchmarks/warm_predict.py DIR FACTS.tsv

It uses only the public API, so another version's interpreter can run it on that version's run, for a comparison.
"""

import sys
import time

import numpy as np
import pandas as pd

import factpath

FACT_COUNT = 150


def main() -> None:
    model = factpath.load(sys.argv[1])
    facts = pd.read_csv(sys.argv[2], sep="\t", dtype=str, keep_default_na=False).sample(2 * FACT_COUNT, random_state=0)
    milliseconds = []
    for head, relation, tail in facts.to_numpy():
        for query in ({"head": head}, {"tail": tail}):
            start = time.perf_counter()
            model.predict(relation=relation, **query)
            milliseconds.append(1000 * (time.perf_counter() - start))
    warm_milliseconds = milliseconds[2 * FACT_COUNT :]  # the first half of the queries fills the caches
    print(f"median {np.median(warm_milliseconds):.1f} ms, mean {np.mean(warm_milliseconds):.1f} ms")


if __name__ == "__main__":
    main()
