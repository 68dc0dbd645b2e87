"""Training jobs that continue on a Dask cluster while the caller starts those of other models."""

import pickle
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

from factpath.core import cluster


def run_jobs[Key, Job, Result](
    function: Callable[[Job], Result], jobs: Mapping[Key, Job], *, distribute: bool = True
) -> dict[Key, Result]:
    """Apply `function` to each job, on the cluster if `distribute` is set and one is connected."""
    map_jobs: Any = cluster.parallel_imap if distribute else map
    return dict(zip(jobs, map_jobs(function, jobs.values()), strict=True))


def start_jobs[Key, Job, Result](
    function: Callable[[Job], Result], create_jobs: Callable[[], Mapping[Key, Job]], *, distribute: bool = True
) -> Future[dict[Key, Result]]:
    """Start `run_jobs`. The future is pending only if the jobs run on a cluster; otherwise they run in this call.

    `create_jobs` may wait for the future of another model.
    """
    future: Future[dict[Key, Result]] = Future()
    if not (distribute and cluster.is_connected()):
        future.set_result(run_jobs(function, create_jobs(), distribute=False))
        return future

    import cloudpickle  # a dependency of Dask

    # Serialized in the calling thread, which may go on to fill cached properties of the captured objects.
    serialized_function = cloudpickle.dumps(function)

    def run_serialized_function(job: Job) -> Any:
        return pickle.loads(serialized_function)(job)

    def wait_for_results() -> None:
        try:
            future.set_result(run_jobs(run_serialized_function, create_jobs()))
        except BaseException as error:
            future.set_exception(error)

    # A daemon thread does not delay the exit after Ctrl-C. The copied context holds the connection to the cluster.
    threading.Thread(target=copy_context().run, args=[wait_for_results], daemon=True).start()
    return future
