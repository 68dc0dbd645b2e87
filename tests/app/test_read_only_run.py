"""Every query works on a run directory that the process cannot write to."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from factpath.search.index import PassageIndex

STORED_RUN = Path(__file__).parents[1] / "stored/format-1-full/run"
QUERY = {"head": "Athens", "relation": "in country"}
FACT = QUERY | {"tail": "Greece"}
# Root ignores file modes unless it drops this capability.
COMMAND_PREFIX = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
PYTHON = [*COMMAND_PREFIX, sys.executable]


@pytest.fixture
def run_directory(tmp_path):
    if COMMAND_PREFIX and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be bound by file modes")
    directory = shutil.copytree(STORED_RUN, tmp_path / "run", ignore=shutil.ignore_patterns("mlflow*"))
    subprocess.run(["chmod", "-R", "a-w", directory], check=True)
    try:
        if subprocess.run([*COMMAND_PREFIX, "test", "!", "-w", directory], check=False).returncode:
            pytest.skip("this process cannot be denied write access")
        yield directory
    finally:
        subprocess.run(["chmod", "-R", "u+w", directory], check=True)


def test_search_uses_the_stored_index(run_directory, tmp_path):
    writable_copy = shutil.copytree(STORED_RUN / "passages", tmp_path / "passages")
    expected_texts = PassageIndex.from_directory(writable_copy).search_passages("Athens 雅典")["text"].tolist()
    (run_directory / "passages").chmod(0o755)
    (run_directory / "passages/passages").chmod(0o755)
    shutil.rmtree(run_directory / "passages/passages")  # so that indexing them again in memory would fail
    arguments = [*PYTHON, "-m", "factpath", "search", run_directory, "Athens 雅典", "--json"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert expected_texts
    assert [row["text"] for row in json.loads(result.stdout)] == expected_texts


def test_every_read_endpoint_works_and_a_verdict_is_refused(run_directory):
    arguments = [*PYTHON, "-m", "factpath", "serve", run_directory, "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = next(match[0] for line in process.stdout if (match := re.search(r"http://[\d.:]+\d", line)))
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                bodies = {
                    "/search": {"words": "Athens"},
                    "/predict": QUERY,
                    "/predict_many": {"queries": [QUERY]},
                    "/score": {"facts": [FACT]},
                    "/explain": FACT,
                }
                if os.environ.get("FACTPATH_TEST_ENCODER"):
                    bodies["/ask"] = {"question": "Which country is Athens in?"}
                paths = ["/complete?prefix=A", "/entity?name=Athens", "/about", "/missing", "/suspects", "/export"]
                status_codes = {path: client.post(path, json=body).status_code for path, body in bodies.items()}
                status_codes |= {path: client.get(path).status_code for path in paths}
                assert status_codes == dict.fromkeys(status_codes, 200)
                assert len(client.get("/verdicts").json()) > 0
                assert client.get("/health").json() == {"status": "ok"}
                response = client.post("/verdicts", json=FACT | {"verdict": "accepted"})
                assert response.status_code == 422
                assert "writable copy" in response.json()["detail"]
        finally:
            process.terminate()
