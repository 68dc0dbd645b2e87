"""A real Dask scheduler and its workers, each a process that can reach nothing but 127.0.0.1."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

# Installed as sitecustomize, so that it also runs in the workers that a nanny spawns.
# Dask learns its own address by opening a socket towards an outside one, unless every host is given.
_SOCKET_GUARD_SOURCE = """
import os, sys

def check_socket_address(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != "127.0.0.1":
        print("Refused:", event, arguments[1], file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(check_socket_address)
"""
_LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition, *, timeout_seconds=180):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextmanager
def serve_directory(directory):
    """Serve `directory` over HTTP on loopback, and yield its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class DaskTestCluster:
    def __init__(self, directory):
        self.directory = directory
        self.processes = []
        (directory / "sitecustomize.py").write_text(_SOCKET_GUARD_SOURCE)
        scheduler_file = directory / "scheduler.json"
        self.scheduler = self._start_process("scheduler", "--port", "0", "--scheduler-file", scheduler_file)
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        self.address = json.loads(scheduler_file.read_text())["address"]

    def get_running_workers(self):
        return [process for process in self.processes[1:] if process.poll() is None]

    def start_workers(self, worker_count):
        """Start workers until `worker_count` are connected."""
        from distributed import Client

        for _ in range(worker_count - len(self.get_running_workers())):
            options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
            self.run_worker_command(options)
        with Client(self.address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == worker_count)
        return self

    def run_worker_command(self, options):
        """Run `dask worker` with `options`, on loopback, and return its process."""
        return self._start_process("worker", self.address, *options, "--local-directory", self.directory)

    def stop_processes(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start_process(self, *arguments):
        command_line = [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK_OPTIONS]
        with (self.directory / f"{len(self.processes)}.log").open("w") as log:
            environment = os.environ | {
                "OMP_NUM_THREADS": "1",
                "FACTPATH_CACHE": str(self.directory / "cache"),
                "PYTHONPATH": os.pathsep.join(filter(None, [str(self.directory), os.environ.get("PYTHONPATH")])),
            }
            self.processes.append(subprocess.Popen(command_line, cwd=self.directory, env=environment, stderr=log))
        return self.processes[-1]
