"""A damaged verdict file is reported, is never written to, and does not stop predictions."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from browsers import CHROMIUM_OFFLINE_FLAGS, CHROMIUM_PATH
from edge_cases import run_service
from graphs import make_planted_facts, write_facts
from playwright.sync_api import expect, sync_playwright

from factpath import FactpathError
from factpath.core.errors import find_user_error
from factpath.store.verdicts import VERDICTS_FILENAME, VerdictStore

STORED_RUN = Path(__file__).parents[1] / "stored/format-1-full/run"
FACT = ("a", "r", "b")
QUERY = {"head": "Athens", "relation": "in country"}
REMEDY = "Restore it from a backup"
PAGE_SIZE = 4096


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


CORRUPTIONS = {
    "zero bytes": lambda path: path.write_bytes(b""),
    "no database": lambda path: path.write_text("no database" * 20),
    "no table": lambda path: execute_sql(path, "DROP TABLE verdicts"),
    "missing column": lambda path: execute_sql(path, "ALTER TABLE verdicts DROP COLUMN time"),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-PAGE_SIZE]),
    "zeroed page": lambda path: path.write_bytes(path.read_bytes()[:-PAGE_SIZE] + bytes(PAGE_SIZE)),
}


@pytest.fixture
def run_directory(tmp_path):
    return shutil.copytree(STORED_RUN, tmp_path / "run", ignore=shutil.ignore_patterns("mlflow*"))


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_every_operation_reports_damage_and_leaves_the_file_unchanged(tmp_path, corruption):
    store = VerdictStore(tmp_path / "a?b#%41" / VERDICTS_FILENAME)
    store.path.parent.mkdir()
    store.record_verdict(FACT, "accepted")
    assert store.get_verdicts([FACT]) == ["accepted"]
    CORRUPTIONS[corruption](store.path)
    expected_content = store.path.read_bytes()
    operations = [
        store.read_table,
        lambda: store.get_verdicts([FACT]),
        lambda: store.delete_verdict(FACT),
        lambda: store.record_verdict(FACT, "rejected"),
    ]
    for operation in operations:
        with pytest.raises(FactpathError, match=REMEDY):
            operation()
    assert not store.is_readable(timeout=1)
    assert store.path.read_bytes() == expected_content


def test_a_locked_file_is_not_reported_as_damaged(tmp_path):
    store = VerdictStore(tmp_path / VERDICTS_FILENAME)
    store.record_verdict(FACT, "accepted")
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        with pytest.raises(FactpathError, match="has locked the file"), store._open_connection(timeout=0):
            pass
    assert store.is_readable(timeout=0)


def test_a_failed_first_verdict_leaves_no_file(tmp_path):
    store = VerdictStore(tmp_path / VERDICTS_FILENAME)
    with pytest.raises(FactpathError):
        store.record_verdict(FACT, "invalid")
    assert not store.path.exists()


def test_concurrent_first_verdicts_are_all_stored_and_no_reader_sees_an_empty_file(tmp_path):
    facts = [(f"head{index}", "r", "b") for index in range(4)]
    for attempt in range(10):
        path = tmp_path / f"{attempt}.sqlite"
        with ThreadPoolExecutor(len(facts)) as executor:
            futures = [executor.submit(VerdictStore(path).record_verdict, fact, "accepted") for fact in facts]
            while not all(future.done() for future in futures):
                assert not path.exists() or len(VerdictStore(path).read_table()) > 0
        assert [future.exception() for future in futures] == [None] * len(facts)
        assert VerdictStore(path).get_verdicts(facts) == ["accepted"] * len(facts)


@pytest.mark.parametrize("corruption", ["zero bytes", "no database"])
def test_the_service_predicts_reports_damage_and_recovers(run_directory, corruption):
    path = run_directory / VERDICTS_FILENAME
    CORRUPTIONS[corruption](path)
    expected_content = path.read_bytes()
    verdict = QUERY | {"tail": "Greece", "verdict": "accepted"}
    with run_service(run_directory) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        prediction = client.post("/predict", json=QUERY).json()[0]
        assert (prediction["tail_name"], prediction["verdict"]) == ("Greece", None)
        assert client.get("/missing").status_code == 200
        health = client.get("/health")
        assert (health.status_code, health.json()["status"]) == (200, "degraded")
        assert str(run_directory) not in health.text
        for response in (client.get("/verdicts"), client.post("/verdicts", json=verdict), client.get("/export")):
            assert response.status_code == 422
            assert REMEDY in response.json()["detail"]
        assert path.read_bytes() == expected_content
        path.rename(path.with_suffix(".damaged"))
        assert client.post("/verdicts", json=verdict).json()["verdict"] == "accepted"
        assert client.get("/health").json() == {"status": "ok"}


def test_export_and_a_new_run_report_an_emptied_file(run_directory, tmp_path, command, run_in_process):
    (run_directory / VERDICTS_FILENAME).write_bytes(b"")
    result = command("export", run_directory, "--what", "verdicts", "--out", "verdicts.csv")
    assert result.returncode != 0
    assert REMEDY in " ".join(result.stderr.split())
    assert "Traceback" not in result.stderr
    with pytest.raises(Exception, match=REMEDY) as raised:
        run_in_process(write_facts(tmp_path / "facts.tsv", make_planted_facts()[0]), run_directory)
    assert find_user_error(raised.value)
    assert (run_directory / VERDICTS_FILENAME).read_bytes() == b""


@pytest.mark.skipif(not CHROMIUM_PATH, reason="needs chromium")
def test_the_explorer_warns_until_the_file_is_restored(run_directory):
    (run_directory / VERDICTS_FILENAME).write_bytes(b"")
    with (
        run_service(run_directory) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_OFFLINE_FLAGS) as browser,
    ):
        page = browser.new_page()
        page.goto(address)
        expect(page.locator("tr.fact").first).to_be_visible()
        expect(page.locator("#health:visible")).to_contain_text("verdicts.sqlite cannot be read")
        page.get_by_role("link", name="Verdicts").click()
        expect(page.locator("#view")).to_contain_text(REMEDY)
        shutil.copy(STORED_RUN / VERDICTS_FILENAME, run_directory / VERDICTS_FILENAME)
        page.get_by_role("link", name="Missing facts").click()
        expect(page.locator("#health")).to_be_hidden()
