"""An estimate of the peak memory of the `completion` pipeline, checked before training starts."""

from contextlib import suppress
from pathlib import Path

import psutil

from factpath.completion.features.descriptions import has_descriptions
from factpath.core.errors import FactpathError
from factpath.graph.graph import Graph

GIB = 2**30
# Fitted to the peaks of runs with up to three million facts.
BASE_BYTES = 1.2 * GIB
BYTES_PER_FACT = 400
BYTES_PER_ENTITY = 900
BYTES_PER_RANKING_FACT = 70_000
# Descriptions add an encoder and entity vectors, and triple the size of the ranking dataset.
TEXT_BASE_BYTES = 0.5 * GIB
TEXT_BYTES_PER_ENTITY = 12_000
# An attribute adds about six features, up to nearly as many as a graph without attributes has.
ATTRIBUTES_TO_DOUBLE_FEATURES = 13
# Training also holds a running average, the best weights so far, and the buffer of a checkpoint.
EMBEDDING_TABLE_COPIES = 5
_FALLBACK_DIMENSIONS = (96, 64, 48, 32, 16)


def estimate_peak_memory(graph: Graph, *, dimensions: int, ranking_fact_count: int) -> float:
    """Return the peak in GiB, for ComplEx with `dimensions` and a reranker fitted on `ranking_fact_count` facts."""
    embedding_bytes = 8 * dimensions * (len(graph.nodes) + graph.directed_relation_count)
    ranking_bytes = BYTES_PER_RANKING_FACT * ranking_fact_count
    total_bytes = (
        BASE_BYTES
        + BYTES_PER_FACT * len(graph.facts)
        + BYTES_PER_ENTITY * len(graph.nodes)
        + ranking_bytes
        + EMBEDDING_TABLE_COPIES * embedding_bytes
    )
    if has_descriptions(graph):
        total_bytes += TEXT_BASE_BYTES + TEXT_BYTES_PER_ENTITY * len(graph.nodes) + 2 * ranking_bytes
    attribute_count = graph.attributes.nodes.shape[1] + graph.attributes.edges.shape[1]
    total_bytes += ranking_bytes * min(attribute_count / ATTRIBUTES_TO_DOUBLE_FEATURES, 1)
    return total_bytes / GIB


def check_memory(graph: Graph, *, dimensions: int, ranking_fact_count: int, limit_gib: float | None) -> float:
    """Return the estimate in GiB, or raise an error if it exceeds `limit_gib`, which defaults to the total memory."""
    required_gib = estimate_peak_memory(graph, dimensions=dimensions, ranking_fact_count=ranking_fact_count)
    limit_gib = limit_gib or _get_total_memory_gib()
    if required_gib <= limit_gib:
        return required_gib
    advice = "Leave out relations or rare entities"
    for size in _FALLBACK_DIMENSIONS:
        estimate_gib = estimate_peak_memory(graph, dimensions=size, ranking_fact_count=ranking_fact_count)
        if size < dimensions and estimate_gib <= limit_gib:
            advice = f"Pass --params embedding.dimensions={size}"
            break
    raise FactpathError(
        f"This run would need about {required_gib:.1f} GiB of memory, and the limit is {limit_gib:.1f} GiB. {advice}, "
        f"or use a larger machine. To override the limit, pass --params memory={required_gib + 1:.0f}."
    )


def _get_total_memory_gib() -> float:
    """Return the machine's memory, or the container's cgroup limit if that is lower."""
    total_bytes = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # the file contains "max" if there is no limit
        total_bytes = min(total_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return float(total_bytes / GIB)
