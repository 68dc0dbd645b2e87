"""The time of exact SPARQL queries on a generated graph, first and repeated.

    python benchmarks/query_size.py ENTITIES

The graph has three facts an entity in ten relations, and each entity has a name, a type and a numeric attribute.
"""

import sys
import time

import numpy as np
import pandas as pd
import psutil

from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.graph import Graph
from factpath.query.engine import QueryEngine

QUERIES = [
    "SELECT ?x { <e0> <r0>/<r1> ?x }",
    "SELECT ?x { ?x <r0> <Name 5> ; <size> ?size FILTER(?size > 100) }",
    "SELECT (COUNT(*) AS ?n) { ?x <r0> ?y }",
]


def generate_graph(entity_count: int) -> Graph:
    rng = np.random.default_rng(0)
    fact_count = 3 * entity_count
    endpoints = (entity_count * rng.random((2, fact_count)) ** 2).astype(int)
    facts = np.unique(np.column_stack([endpoints[0], rng.integers(0, 10, fact_count), endpoints[1]]), axis=0)
    numbers = pd.Index(np.arange(entity_count)).astype("str")
    nodes = pd.DataFrame({"name": "Name " + numbers, "synonyms": "", "type": "thing", "description": ""}, "e" + numbers)
    attributes = AttributeTables(pd.DataFrame({"size": numbers}, nodes.index))
    return Graph(nodes, pd.Index([f"r{index}" for index in range(10)]), facts, attributes)


def get_cpu_seconds() -> float:
    """Include the triple store's process."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def main() -> None:
    graph = generate_graph(int(sys.argv[1]))
    start_time = get_cpu_seconds()
    engine = QueryEngine(graph)
    print(f"{get_cpu_seconds() - start_time:6.2f} s of CPU to create the engine")
    for sparql in QUERIES:
        for label in ("first", "repeated"):
            start_time = get_cpu_seconds()
            row_count = len(engine.query(sparql))
            print(f"{get_cpu_seconds() - start_time:6.2f} s of CPU, {label}, {row_count} rows: {sparql}")
    [store_process] = psutil.Process().children()
    print(f"The store takes {store_process.memory_info().rss / 2**30:.2f} GiB")


if __name__ == "__main__":
    main()
