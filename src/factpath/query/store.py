"""Exact evaluation by pyoxigraph in a worker process, under limits on time, memory and rows."""

import json
import os
import subprocess
import sys
import time
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import batched
from typing import Any, NamedTuple

import psutil

from factpath.core.errors import FactpathError
from factpath.query import worker
from factpath.query.view import RdfView

_TRIPLES_PER_REQUEST = 100_000
_POLL_INTERVAL_SECONDS = 0.05


class QueryLimits(NamedTuple):
    timeout_seconds: float = 30  # excludes loading the store
    max_rows: int = 500_000
    max_memory_bytes: int = 2 * 2**30  # beyond that of the store


class QueryLimitError(FactpathError):
    """A query exceeded one of its `QueryLimits`."""


class QuerySyntaxError(FactpathError):
    """The store's parser rejected a query. The message starts with `error at LINE:COLUMN`, if it has a location."""


class Deadline:
    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._end_time = time.monotonic() + timeout_seconds

    def raise_if_expired(self) -> None:
        if time.monotonic() > self._end_time:
            raise QueryLimitError(f"The query exceeded the time limit of {self._timeout_seconds:g} seconds.")


class Solutions(NamedTuple):
    """For ASK, there are no variables, and one row if it holds."""

    variables: list[str]
    rows: list[list[str | None]]  # terms, with None for an unbound variable


class _WorkerProcess:
    def __init__(self) -> None:
        self.loaded_predicates: set[str] = set()
        self._parent_id = os.getpid()
        self._process = subprocess.Popen(
            [sys.executable, "-P", worker.__file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._monitor = psutil.Process(self._process.pid)
        self._executor = ThreadPoolExecutor(1, "triple-store")
        self.stop = weakref.finalize(self, _stop_process, self._process, self._parent_id)

    @property
    def is_usable(self) -> bool:
        """A forked child must not share its parent's pipes."""
        return self._parent_id == os.getpid() and self._process.poll() is None

    def send_request(self, request: dict[str, Any], *, deadline: Deadline, max_memory_bytes: float) -> dict[str, Any]:
        """Return the response. After any exception, also an interrupt, the process is stopped."""
        try:
            memory_limit = self._monitor.memory_info().rss + max_memory_bytes
            future = self._executor.submit(_exchange_lines, self._process, json.dumps(request).encode() + b"\n")
            while not wait([future], _POLL_INTERVAL_SECONDS).done:
                deadline.raise_if_expired()
                if self._monitor.memory_info().rss > memory_limit:
                    raise QueryLimitError(f"The query exceeded the memory limit of {max_memory_bytes / 2**20:g} MiB.")
            return dict(json.loads(future.result()))
        except (json.JSONDecodeError, BrokenPipeError, psutil.NoSuchProcess) as error:
            self.stop()
            raise FactpathError(
                f"The triple store's process ended with status {self._process.returncode}. "
                "The query may be too complex, or the machine out of memory."
            ) from error
        except BaseException:
            self.stop()
            raise


def _exchange_lines(process: subprocess.Popen[bytes], line: bytes) -> bytes:
    assert process.stdin
    assert process.stdout
    process.stdin.write(line)
    process.stdin.flush()
    return bytes(process.stdout.readline())


def _stop_process(process: subprocess.Popen[bytes], parent_id: int) -> None:
    if parent_id == os.getpid():
        with suppress(BrokenPipeError), process:  # closes the pipes, and waits
            process.kill()


class TripleStore:
    """Holds only the predicates that queries have needed so far. Not thread-safe."""

    def __init__(self, view: RdfView) -> None:
        self._view = view
        self._worker: _WorkerProcess | None = None

    def load_predicates(self, predicates: Iterable[str]) -> None:
        """Start the worker if none runs, and add the triples of those `predicates` that it lacks."""
        if not (self._worker and self._worker.is_usable):
            self._worker = _WorkerProcess()
        for predicate in sorted((self._view.predicates.keys() & predicates) - self._worker.loaded_predicates):
            for lines in batched(self._view.generate_triples(predicate), _TRIPLES_PER_REQUEST, strict=False):
                request = {"triples": "".join(lines)}
                self._worker.send_request(request, deadline=Deadline(float("inf")), max_memory_bytes=float("inf"))
            self._worker.loaded_predicates.add(predicate)

    def evaluate_query(self, sparql: str, *, limits: QueryLimits, deadline: Deadline) -> Solutions:
        """Evaluate a SELECT or ASK query, after `load_predicates`."""
        assert self._worker is not None
        request = {"sparql": sparql, "max_rows": limits.max_rows, "timeout": limits.timeout_seconds}
        response = self._worker.send_request(request, deadline=deadline, max_memory_bytes=limits.max_memory_bytes)
        match response.get("error"):
            case "rows":
                raise QueryLimitError(f"The query exceeded the limit of {limits.max_rows} rows. Add a LIMIT clause.")
            case "syntax":
                raise QuerySyntaxError(response["message"])
            case "evaluation":
                raise FactpathError(f"The query cannot be evaluated: {response['message'][:300]}")
        return Solutions(**response)
