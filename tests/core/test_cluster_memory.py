"""The worker commands in docs/cluster.md give each worker the memory that the page states."""

import re
from pathlib import Path

import pytest
from clusters import DaskTestCluster, wait_until

distributed = pytest.importorskip("distributed")

PAGE = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
# Each command's options between its --host and $quiet, which DaskTestCluster replaces with loopback ones.
WORKER_OPTIONS = [line.split() for line in re.findall(r"^dask worker \S+ --host \S+ (.*) \$quiet", PAGE, re.MULTILINE)]


def get_option(options, flag):
    return float(options[options.index(flag) + 1])


def test_each_command_divides_most_of_the_memory_among_its_workers():
    totals = [get_option(options, "--nworkers") * get_option(options, "--memory-limit") for options in WORKER_OPTIONS]
    assert totals
    assert all(0.9 <= total <= 1 for total in totals)


def test_the_command_for_a_large_graph_sets_each_workers_memory_limit(tmp_path):
    options = WORKER_OPTIONS[-1]
    expected_limit = int(get_option(options, "--memory-limit") * distributed.system.MEMORY_LIMIT)
    worker_count = int(get_option(options, "--nworkers"))
    cluster = DaskTestCluster(tmp_path)
    process = cluster.run_worker_command(options)
    try:
        with distributed.Client(cluster.address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == worker_count or process.poll() is not None)
            limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
        assert list(limits.values()) == [expected_limit] * worker_count
    finally:
        process.terminate()  # lets the nannies stop their workers
        process.wait()
        cluster.stop_processes()
