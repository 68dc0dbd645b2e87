"""No command writes over its own input."""

import re
import shutil

import pytest
from commands import invoke_command
from graphs import PROJECT_ROOT, write_facts

from factpath import FactpathError
from factpath.store.run_files import RUN_ENTRIES

FACTS = [("head", "relation", "tail"), ("Peru", "borders", "Italy")]


@pytest.fixture
def run_directory(tmp_path):
    return shutil.copytree(PROJECT_ROOT / "tests/stored/format-1-full/run", tmp_path / "run")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_refused(directory, function, *arguments, **options):
    contents = read_files(directory)
    with pytest.raises(FactpathError, match="would overwrite the input"):
        function(*arguments, **options)
    assert read_files(directory) == contents


@pytest.mark.parametrize("link", [None, "symlink_to", "hardlink_to"])
def test_score_keeps_its_input(run_directory, tmp_path, link):
    output_file = write_facts(tmp_path / "input.csv", FACTS)
    input_file = tmp_path / "link.csv" if link else output_file
    if link:
        getattr(input_file, link)(output_file)
    assert_refused(tmp_path, invoke_command, "score", run_directory, input_file, "--out", output_file)


@pytest.mark.parametrize("name", ["verdicts.sqlite", "model/facts.parquet", "missing_facts.csv", "splits.parquet"])
@pytest.mark.parametrize("subdirectory", ["", "model"])
def test_score_and_export_keep_the_files_of_the_run(run_directory, tmp_path, name, subdirectory):
    facts = write_facts(tmp_path / "input.csv", FACTS)
    assert_refused(tmp_path, invoke_command, "export", run_directory / subdirectory, "--out", run_directory / name)
    assert_refused(
        tmp_path, invoke_command, "score", run_directory / subdirectory, facts, "--out", run_directory / name
    )


def test_an_earlier_export_in_the_run_directory_is_replaced(run_directory):
    output_file = run_directory / "input.csv"
    output_file.write_text("earlier")
    invoke_command("export", run_directory, "--out", output_file)
    assert "head,relation,tail" in output_file.read_text()


def test_add_facts_keeps_the_model_that_it_reads(run_directory, tmp_path):
    facts = write_facts(tmp_path / "input.csv", FACTS)
    extended = tmp_path / "extended"
    invoke_command("add-facts", run_directory, facts, "--out", extended)
    (tmp_path / "link").symlink_to(extended)
    for source in (extended, extended / "model", tmp_path / "link"):
        assert_refused(tmp_path, invoke_command, "add-facts", source, facts, "--out", extended)
    inner_facts = shutil.copy(facts, extended / "model")
    assert_refused(tmp_path, invoke_command, "add-facts", run_directory, inner_facts, "--out", extended)


@pytest.mark.parametrize("setting", ["nodes", "text", "questions"])
def test_a_run_keeps_its_further_inputs(run_directory, tmp_path, run_in_process, setting):
    graph = write_facts(tmp_path / "input.csv", FACTS)
    assert_refused(tmp_path, run_in_process, graph, run_directory, **{setting: [str(run_directory / "mirrors.csv")]})


def test_a_run_keeps_its_graph(run_directory, tmp_path, run_in_process):
    (tmp_path / "graph").mkdir()
    (tmp_path / "graph/train.csv").symlink_to(run_directory / "missing_facts.csv")
    for graph in (run_directory / "missing_facts.csv", run_directory / "model/facts.parquet", tmp_path / "graph"):
        assert_refused(tmp_path, run_in_process, graph, run_directory)


def test_every_output_of_the_catalog_is_protected():
    catalog = "".join(file.read_text() for file in PROJECT_ROOT.glob("conf/base/catalog*.yml"))
    names = set(re.findall(r"\$\{_\w+\}/([\w.]+)", catalog))
    assert "model" in names
    assert names <= set(RUN_ENTRIES)
