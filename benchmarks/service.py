"""Load-test `factpath serve` with concurrent clients on loopback, and report errors, latency and the server's memory.

    python benchmarks/service.py DIR [--requests 5000] [--clients 16] [--ask]
    python benchmarks/service.py DIR --batch [--rounds 3] [--reasons]

With --batch, idle phases alternate with phases in which another client runs a batch of 1,000 queries.
The server runs on a copy of DIR, so no verdicts are written to DIR.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import pandas as pd
import psutil

from factpath.report.spreadsheets import read_escaped_csv

WARMUP_REQUEST_COUNT = 200
BATCH_QUERY_COUNT = 1000
IDLE_REQUEST_COUNT = 60
MAX_SLOWDOWN = 10


class Request(NamedTuple):
    method: str
    path: str
    payload: dict[str, Any]  # the JSON body of a POST, or the query parameters of a GET


class Server(NamedTuple):
    url: str
    process: psutil.Process


def get_triple(fact: dict[str, Any]) -> dict[str, Any]:
    return {column: fact[column] for column in ("head", "relation", "tail")}


def generate_requests(run_directory: Path, request_count: int, *, include_questions: bool) -> list[Request]:
    """Return random requests about the run's missing facts, so that every name is in the graph."""
    rng = random.Random(0)
    facts = read_escaped_csv(run_directory / "missing_facts.csv").to_dict("records")

    def sample_request(fact: dict[str, Any]) -> Request:
        triple = get_triple(fact)
        requests = [
            *[Request("POST", "/predict", triple | {side: None}) for side in ("tail", "tail", "head")],
            Request("POST", "/score", {"facts": list(map(get_triple, rng.choices(facts, k=10)))}),
            Request("POST", "/explain", triple),
            Request("POST", "/verdicts", triple | {"verdict": rng.choice(["accepted", "rejected", None])}),
            Request("GET", "/complete", {"prefix": fact["head_name"][:3]}),
            Request("GET", "/entity", {"name": fact["head"]}),
            Request("GET", "/health", {}),
        ]
        if (run_directory / "passages").exists():
            requests.append(Request("POST", "/search", {"words": fact["head_name"]}))
        if include_questions:
            requests.append(Request("POST", "/ask", {"question": f"{fact['head_name']} {fact['relation']}"[:300]}))
        return rng.choice(requests)

    return [sample_request(fact) for fact in rng.choices(facts, k=request_count)]


@contextmanager
def start_server(run_directory: Path) -> Iterator[Server]:
    """Serve a temporary copy of `run_directory` on a free port."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_copy = Path(temporary_directory, "run")
        shutil.copytree(run_directory, run_copy, ignore=shutil.ignore_patterns("mlflow*", ".factpath"))
        command = [sys.executable, "-m", "factpath", "serve", str(run_copy), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout is not None
                yield Server(process.stdout.readline().split()[-1], psutil.Process(process.pid))
            finally:
                process.terminate()


def time_request(client: httpx.Client, server: Server, request: Request) -> dict[str, Any]:
    start_time = time.perf_counter()
    try:
        if request.method == "POST":
            response = client.post(request.path, json=request.payload)
        else:
            response = client.get(request.path, params=request.payload)
        error = "" if response.is_success else f"{response.status_code} {response.text[:100]}"
    except httpx.HTTPError as exception:
        error = repr(exception)
    milliseconds = 1000 * (time.perf_counter() - start_time)
    megabytes = server.process.memory_info().rss / 1e6
    return {"path": request.path, "ms": milliseconds, "error": error, "megabytes": megabytes}


def measure_load(options: argparse.Namespace) -> None:
    request_count = WARMUP_REQUEST_COUNT + options.requests
    requests = generate_requests(options.run_directory, request_count, include_questions=options.ask)
    with (
        start_server(options.run_directory) as server,
        httpx.Client(base_url=server.url, timeout=300, trust_env=False) as client,
        ThreadPoolExecutor(options.clients) as executor,
    ):
        sequential = pd.DataFrame(time_request(client, server, request) for request in requests[:WARMUP_REQUEST_COUNT])
        start_time = time.perf_counter()
        concurrent = pd.DataFrame(
            executor.map(lambda request: time_request(client, server, request), requests[WARMUP_REQUEST_COUNT:])
        )
        seconds = time.perf_counter() - start_time
    errors = pd.concat([sequential, concurrent]).query("error != ''")
    print(f"{len(concurrent)} requests from {options.clients} clients in {seconds:.1f} s: {len(errors)} errors")
    latency = concurrent.groupby("path")["ms"].describe([0.5, 0.99])[["count", "50%", "99%"]]
    print("\nLatency in milliseconds under load, and the median with a single client:")
    print(latency.assign(single_client=sequential.groupby("path")["ms"].median()).round(1).to_string())
    peak_megabytes = concurrent["megabytes"].groupby(concurrent.index * 10 // len(concurrent)).max()
    print("\nThe server's peak memory in MB, for each tenth of the requests:", *peak_megabytes.round().astype(int))
    if len(errors):
        sys.exit(errors.value_counts(["path", "error"])[:10].to_string())


def build_batch_request(run_directory: Path, *, include_reasons: bool) -> Request:
    """Return distinct queries, since the model computes a repeated one only once."""
    facts = pd.concat(read_escaped_csv(run_directory / name) for name in ("missing_facts.csv", "suspect_facts.csv"))
    queries = [
        query for side in ("head", "tail") for query in facts[[side, "relation"]].drop_duplicates().to_dict("records")
    ]
    if len(queries) < BATCH_QUERY_COUNT:
        sys.exit(f"The lists of {run_directory} give only {len(queries)} distinct queries.")
    queries = random.Random(0).sample(queries, BATCH_QUERY_COUNT)
    return Request("POST", "/predict_many", {"queries": queries, "reasons": include_reasons})


def measure_batch_interference(options: argparse.Namespace) -> None:
    """Compare one client's latency on an idle server with that during another client's batch."""
    requests = cycle(generate_requests(options.run_directory, 2000, include_questions=options.ask))
    batch_request = build_batch_request(options.run_directory, include_reasons=options.reasons)
    timings = []
    with (
        start_server(options.run_directory) as server,
        httpx.Client(base_url=server.url, timeout=300, trust_env=False) as client,
        ThreadPoolExecutor(1) as executor,
    ):
        for request in islice(requests, IDLE_REQUEST_COUNT):  # warms up
            time_request(client, server, request)
        for _ in range(options.rounds):
            for request in islice(requests, IDLE_REQUEST_COUNT):
                timings.append(time_request(client, server, request) | {"phase": "idle"})
            batch = executor.submit(time_request, client, server, batch_request)
            while not batch.done():
                timings.append(time_request(client, server, next(requests)) | {"phase": "busy"})
            timings.append(batch.result() | {"phase": "batch"})
    table = pd.DataFrame(timings)
    if len(errors := table.query("error != ''")):
        sys.exit(errors.value_counts(["path", "error"])[:10].to_string())
    print(f"A batch of {BATCH_QUERY_COUNT} took {table.query('phase == "batch"')['ms'].median() / 1000:.1f} s.")
    table = table.query("phase != 'batch'")
    groups = pd.concat([table, table.assign(path="all")]).groupby(["path", "phase"])["ms"]
    latency = pd.concat({"count": groups.size(), "p95_ms": groups.quantile(0.95)}, axis=1).unstack()
    latency["slowdown", ""] = latency["p95_ms", "busy"] / latency["p95_ms", "idle"]
    print(latency.round(1).to_string())
    if latency["slowdown", ""]["all"] > MAX_SLOWDOWN:
        sys.exit(f"The 95th percentile is over {MAX_SLOWDOWN} times the idle one.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run_directory", type=Path)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--ask", action="store_true", help="include questions, which need a sentence encoder")
    parser.add_argument("--batch", action="store_true", help="measure how much a batch delays another client")
    parser.add_argument("--reasons", action="store_true", help="make the batch explain its rows")
    parser.add_argument("--rounds", type=int, default=3, help="the number of batches")
    options = parser.parse_args()
    if options.batch:
        measure_batch_interference(options)
    else:
        measure_load(options)


if __name__ == "__main__":
    main()
