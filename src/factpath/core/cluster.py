"""Distributed execution: on the workers of a Dask scheduler while one is connected, and locally otherwise."""

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

from factpath.core import parallel, progress
from factpath.core.arrays import make_batch_slices
from factpath.core.errors import FactpathError, import_optional
from factpath.core.redaction import redact_text, redact_url

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 120
BLOCKS_PER_THREAD = 16
PREFETCH_PER_THREAD = 3


# Other threads and processes do not inherit it, so a nested `parallel_map` runs locally.
_CLUSTER: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], progress_label: str = ""
) -> list[Result]:
    """Run `parallel.parallel_map`, on the cluster if one is connected.

    On a cluster, `function` may run twice for an item, and its side effects apply to a copy of its closure.
    """
    cluster = _CLUSTER.get()
    if cluster is None or len(items) < 2:
        return parallel.parallel_map(function, items, progress_label)
    block_size = -(-len(items) // (BLOCKS_PER_THREAD * len(cluster.list_thread_workers())))
    blocks = [items[block] for block in make_batch_slices(len(items), block_size)]
    results = chain.from_iterable(cluster.map(partial(parallel.parallel_map, function), blocks, len(blocks)))
    return list(progress.track_progress(results, len(items), progress_label))


def parallel_imap[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map lazily, on the cluster if one is connected, with at most `PREFETCH_PER_THREAD` pending items per thread."""
    cluster = _CLUSTER.get()
    if cluster is None:
        return map(function, items)
    return cluster.map(function, items, PREFETCH_PER_THREAD * len(cluster.list_thread_workers()))


def is_connected() -> bool:
    return _CLUSTER.get() is not None


def get_thread_count() -> int:
    """Return the number of items that `parallel_map` processes concurrently."""
    cluster = _CLUSTER.get()
    return len(cluster.list_thread_workers()) if cluster else parallel.get_thread_count()


@contextmanager
def connect_scheduler(address: str | None, get_version: Callable[[], str]) -> Iterator[None]:
    """Connect to the scheduler at `address`, unless it is None. `get_version` must agree on client and workers."""
    if address is None:
        yield
        return
    distributed = import_optional("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FactpathError(f"No Dask scheduler answers at {redact_url(address)}: {redact_text(str(error))}") from None
    try:
        cluster = _Cluster(client, get_version)
        log.info(
            "%d worker threads are connected to the scheduler at %s",
            len(cluster.list_thread_workers(CONNECT_TIMEOUT_SECONDS)),
            redact_url(address),
        )
        cluster.check_workers()
        _CLUSTER.set(cluster)
        yield
    finally:
        _CLUSTER.set(None)
        client.close()


@dataclass(frozen=True)
class _Cluster:
    client: Any
    get_version: Callable[[], str]

    def list_thread_workers(self, timeout_seconds: int | None = None) -> list[str]:
        """Return the address of each thread's worker, waiting up to `timeout_seconds` for the first worker."""
        with self._translate_errors(OSError):
            while not (thread_counts := self.client.nthreads()):
                self.client.wait_for_workers(1, timeout=timeout_seconds or WORKER_TIMEOUT_SECONDS)
        return [worker for worker, thread_count in thread_counts.items() for _ in range(thread_count)]

    def check_workers(self) -> None:
        with self._translate_errors(OSError):
            versions = self.client.run(self.get_version, on_error="return")
        for worker, version in versions.items():
            # An OSError means that the worker has just died.
            if version != self.get_version() and not isinstance(version, OSError):
                raise _make_version_error(worker)

    def map[Result](
        self, function: Callable[[Any], Result], blocks: Iterable[Any], max_pending: int
    ) -> Iterator[Result]:
        """Yield the result of each block in order, with at most `max_pending` blocks in flight."""
        # Submitted rather than scattered: Dask cannot recompute scattered data when its worker dies.
        task = self._submit(_SerializedTask, _serialize(function), self.get_version, self.get_version())
        pending_futures: deque[Any] = deque()
        unassigned_workers: list[str] = []
        for block in blocks:
            # Round robin: by default Dask runs all blocks on the worker that holds `task`. Work stealing still applies.
            unassigned_workers = unassigned_workers or self.list_thread_workers()
            pending_futures.append(self._submit(_run_task, task, _serialize(block), workers=[unassigned_workers.pop()]))
            if len(pending_futures) >= max_pending:
                yield self._wait_for_result(pending_futures.popleft())
        while pending_futures:
            yield self._wait_for_result(pending_futures.popleft())

    def _submit(self, function: Callable[..., Any], *arguments: Any, workers: list[str] | None = None) -> Any:
        with self._translate_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(
                function, *arguments, pure=False, workers=workers, allow_other_workers=bool(workers)
            )

    def _wait_for_result(self, future: Any) -> Any:
        while True:
            with self._translate_errors():
                try:
                    return pickle.loads(future.result(timeout=CONNECT_TIMEOUT_SECONDS))
                except TimeoutError:
                    if future.status == "error":
                        raise
            self.list_thread_workers()  # raises if no worker is left, where Dask would block indefinitely

    @contextmanager
    def _translate_errors(self, *connection_errors: type[Exception]) -> Iterator[None]:
        """Translate Dask's errors to `FactpathError`. `connection_errors` also indicate a lost scheduler."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
        from distributed.exceptions import WorkerStartTimeoutError

        disconnection_errors: Any = (CancelledError, ClosedClientError, CommClosedError, *connection_errors)
        try:
            yield
        except WorkerStartTimeoutError:
            raise FactpathError("The Dask scheduler has no workers. Start some with: dask worker ADDRESS") from None
        except KilledWorker:
            raise FactpathError(
                "Several workers died on the same task. They may need more memory: "
                "start fewer, with a higher --memory-limit."
            ) from None
        except disconnection_errors:
            raise FactpathError("The Dask scheduler was lost. Once it is back, the same command resumes.") from None


class _SerializedTask:
    """A pickled function. A worker holds one copy for all its blocks, and deserializes it once."""

    def __init__(self, content: bytes, get_version: Callable[[], str], expected_version: str) -> None:
        self.content = content
        self.get_version = get_version
        self.expected_version = expected_version

    def __reduce__(self) -> tuple[Any, ...]:
        return _SerializedTask, (self.content, self.get_version, self.expected_version)

    @cached_property
    def function(self) -> Any:
        if self.get_version() != self.expected_version:
            raise _make_version_error("that has joined")
        return pickle.loads(self.content)


def _run_task(task: _SerializedTask, block: bytes) -> bytes:
    return _serialize(task.function(pickle.loads(block)))


def _serialize(value: Any) -> bytes:
    """Pickle `value`. Dask passes bytes unchanged, but would search lists for tasks and make arrays read-only."""
    import cloudpickle

    content: bytes = cloudpickle.dumps(value)
    return content


def _make_version_error(worker: str) -> FactpathError:
    return FactpathError(
        f"The worker {worker} runs other code. Install the same Factpath and torch on every machine, and restart it."
    )
