"""Measure each process's CPU time while extracting a dump's subset: python benchmarks/cluster.py DUMP [SCHEDULER]

DUMP is a file written by make_dump.py, or a directory of its shards. The CPU times of the client, the scheduler and the
workers predict the speedup from more machines, even if all three run on one. A warm-up pass over the sample imports
the workers' modules.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from distributed import Client
from real_data import DEFAULT_PARAMETERS

from factpath.core import cluster
from factpath.io.dumps.subsets import SubsetOptions, extract_subset
from factpath.training.checkpoints import compute_code_digest

OPTIONS = SubsetOptions(**DEFAULT_PARAMETERS["freebase"] | {"domains": ["film"]})
SAMPLE_DUMP = Path(__file__).parents[1] / "data/01_raw/sample/dump.nt"


def get_cpu_times(client: Client | None) -> np.ndarray:
    """Return the CPU seconds of this process, of the scheduler and of all workers."""
    if client is None:
        return np.array([time.process_time(), 0, 0])
    worker_seconds = sum(client.run(time.process_time).values())
    return np.array([time.process_time(), client.run_on_scheduler(time.process_time), worker_seconds])


def main(dump_path: str, scheduler_address: str | None = None) -> None:
    client = Client(scheduler_address, set_as_default=False) if scheduler_address else None
    with cluster.connect_scheduler(scheduler_address, compute_code_digest), tempfile.TemporaryDirectory() as directory:
        warmup_options = OPTIONS.model_copy(update={"domains": None})
        list(extract_subset([SAMPLE_DUMP] * cluster.get_thread_count(), warmup_options, Path(directory)))
        start_times = get_cpu_times(client)
        scan_end_time = 0.0
        fact_count = 0
        for table_name, table in extract_subset([Path(dump_path)], OPTIONS, Path(directory)):
            if table_name == "rejects":  # the last table of each scanned batch
                scan_end_time = time.process_time()
            elif table_name == "facts":
                fact_count += len(table)
        join_seconds = time.process_time() - scan_end_time
        client_seconds, scheduler_seconds, worker_seconds = get_cpu_times(client) - start_times
    print(f"{fact_count:,} facts. Client: {client_seconds - join_seconds:.1f} s scan, {join_seconds:.1f} s join.")
    print(f"Scheduler: {scheduler_seconds:.1f} s. Workers: {worker_seconds:.1f} s.")


if __name__ == "__main__":
    main(*sys.argv[1:])
