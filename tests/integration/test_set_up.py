"""scripts/set-up, in a copy of the project whose only dependency is a local package."""

import os
import shutil
import subprocess
import sys

import pytest
from graphs import PROJECT_ROOT

PYTHON_VERSION = (PROJECT_ROOT / ".python-version").read_text().strip()
# A build backend without dependencies, so that pip needs no package index.
BUILD_BACKEND = """
import zipfile

def build_editable(directory, config_settings=None, metadata_directory=None):
    files = {
        "METADATA": "Metadata-Version: 2.1\\nName: example\\nVersion: 1\\n",
        "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(f"{directory}/example-1-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(f"example-1.dist-info/{name}", content)
    return "example-1-py3-none-any.whl"
"""


def write_wrong_version_interpreter(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("#!/bin/sh\necho 3.9\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(PROJECT_ROOT / "scripts", tmp_path / "scripts")
    for name in (".python-version", "constraints.txt"):
        shutil.copy(PROJECT_ROOT / name, tmp_path)
    (tmp_path / "backend.py").write_text(BUILD_BACKEND)
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    write_wrong_version_interpreter(tmp_path / "bin/python3")
    for program in ("bash", "cat", "dirname", "tr"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return tmp_path


def run_set_up(checkout):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON"}
    environment |= {"PATH": str(checkout / "bin"), "PIP_NO_INDEX": "1"}
    return subprocess.run([checkout / "scripts/set-up"], env=environment, capture_output=True, text=True, check=False)


def test_missing_interpreter_is_reported_and_nothing_is_deleted(checkout):
    write_wrong_version_interpreter(checkout / ".venv/bin/python")
    result = run_set_up(checkout)
    assert result.returncode == 1
    assert f"uv python install {PYTHON_VERSION}" in result.stderr
    assert (checkout / ".venv/bin/python").exists()


def test_environment_of_another_version_is_rebuilt_once(checkout):
    write_wrong_version_interpreter(checkout / ".venv/bin/python")
    (checkout / f"bin/python{PYTHON_VERSION}").symlink_to(sys._base_executable)
    result = run_set_up(checkout)
    assert result.returncode == 0, result.stderr
    assert "Rebuilding .venv" in result.stderr
    assert (checkout / f".venv/lib/python{PYTHON_VERSION}/site-packages/example-1.dist-info").is_dir()
    assert run_set_up(checkout).stderr == ""
