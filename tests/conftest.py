import gc
import shutil
import subprocess
import sys

import edge_cases
import pytest
from graphs import FAST_PARAMS, PROJECT_ROOT, make_planted_facts, write_facts
from hypothesis import settings

import factpath
from factpath.core.garbage_collection import configure_gc
from factpath.search.server_backend import ENVIRONMENT_VARIABLES
from factpath.store.verdicts import VerdictStore

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Exclude the imported modules, which are millions of objects, from each later garbage collection."""
    configure_gc()
    gc.freeze()


@pytest.fixture(autouse=True)
def _isolated_environment(monkeypatch):
    for name in (
        "MLFLOW_TRACKING_URI",
        "FACTPATH_DATA",
        "FACTPATH_TOKEN",
        "KEDRO_ENV",
        *ENVIRONMENT_VARIABLES.values(),
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def run_in_process():
    """A function that runs a real Kedro session on the packaged configuration, as `factpath run` does."""
    from factpath.app.session import run_pipeline

    def run_session(graph, out, params="", pipeline="completion", **options):
        run_pipeline(pipeline, f"{FAST_PARAMS},{params}", {"graph": str(graph), "out": str(out), **options})
        return out

    return run_session


@pytest.fixture(scope="session")
def planted_run(tmp_path_factory, run_in_process):
    """The directory of a finished run on the planted graph."""
    directory = tmp_path_factory.mktemp("planted")
    facts, _ = make_planted_facts()
    people = [(f"p{index}", f"Person {index}", "person") for index in range(2, 240)]
    nodes = [
        ("id", "name", "type"),
        ("p0", "Alex", "person"),
        ("p1", "Alex", "person"),
        ("c0", "福州", "city"),
        *people,
    ]
    write_facts(directory / "nodes.tsv", nodes)
    return run_in_process(
        write_facts(directory / "facts.tsv", facts), directory / "out", nodes=[str(directory / "nodes.tsv")]
    )


@pytest.fixture(scope="session")
def model(planted_run):
    return factpath.load(planted_run)


@pytest.fixture(scope="session")
def edge_case_run(tmp_path_factory, run_in_process):
    """The directory of a finished run with text, on the planted graph with edge-case labels."""
    directory = tmp_path_factory.mktemp("edge_cases")
    graph = write_facts(directory / "facts.tsv", edge_cases.INPUT_FACTS)
    return run_in_process(graph, directory / "out", **edge_cases.write_inputs(directory))


@pytest.fixture
def writable_run(edge_case_run, tmp_path):
    """A writable copy of `edge_case_run`, for tests that store verdicts."""
    return shutil.copytree(edge_case_run, tmp_path / "run", ignore=shutil.ignore_patterns("mlflow*"))


@pytest.fixture(scope="session")
def second_run(edge_case_run, tmp_path_factory, run_in_process):
    """A copy of `edge_case_run` with verdicts, rerun on an input that has gained one of the missing facts."""
    directory = tmp_path_factory.mktemp("second")
    output_directory = shutil.copytree(edge_case_run, directory / "out", ignore=shutil.ignore_patterns("mlflow*"))
    verdicts = VerdictStore(output_directory / "verdicts.sqlite")
    for fact, verdict in edge_cases.VERDICT_BY_FACT.items():
        verdicts.record_verdict(fact, verdict)
    return run_in_process(
        write_facts(directory / "facts.tsv", [*edge_cases.INPUT_FACTS, edge_cases.ADDED_FACT]), output_directory
    )


@pytest.fixture
def command(tmp_path):
    """A function that runs `factpath` or `kedro` in a subprocess."""

    def run_command(*arguments, program="factpath", cwd=tmp_path):
        command_line = [sys.executable, "-m", program, *map(str, arguments)]
        return subprocess.run(command_line, cwd=cwd, capture_output=True, text=True, check=False)

    return run_command


@pytest.fixture
def project(tmp_path):
    """A copy of the Kedro project, so that `kedro run` writes nothing into the checkout."""
    directory = tmp_path / "project"
    shutil.copytree(
        PROJECT_ROOT / "conf", directory / "conf", ignore=lambda path, names: names if path.endswith("local") else []
    )
    shutil.copytree(PROJECT_ROOT / "data/01_raw/sample", directory / "data/01_raw/sample")
    shutil.copy(PROJECT_ROOT / "pyproject.toml", directory)
    (directory / "src").mkdir()
    return directory


@pytest.fixture
def run_kedro(project, monkeypatch):
    """A function that invokes `kedro run` in `project`, in this process, and raises the run's exception."""
    from kedro.framework.cli.project import run
    from kedro.framework.project import configure_project

    def invoke_run(*arguments):
        monkeypatch.chdir(project)
        configure_project("factpath")
        run.main(list(map(str, arguments)), standalone_mode=False)

    return invoke_run
