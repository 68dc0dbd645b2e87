"""Queries to real PostgreSQL and Oxigraph servers on loopback. Tests are skipped where a program is absent."""

import base64
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, quote

import pytest
import requests
from commands import invoke_command
from inputs import list_facts, parse_hints

from factpath import FactpathError
from factpath.io.loading import load_graph
from factpath.io.locations import parse_location
from factpath.io.servers.paging import PASSWORD_VARIABLE, TOKEN_VARIABLE, SourceOptions

SECRET = "s3cret"
PASSWORD = f"p@/{SECRET}"
FACTS = sorted((f"x:e{index}", f"x:r{index % 3}", f"x:e{index * 7 % 25}") for index in range(25))
SELECT_ALL = "SELECT ?s ?p ?o { ?s ?p ?o }"


def find_program(name):
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=search_path) or pytest.skip(f"{name} is not installed")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def run_server(arguments, is_ready, **options):
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield
        finally:
            process.send_signal(2)  # SIGINT: PostgreSQL then does not wait for its clients


@pytest.fixture(scope="module")
def postgresql_address():
    psycopg = pytest.importorskip("psycopg")
    initdb, postgres = map(find_program, ["initdb", "postgres"])
    port = find_free_port()
    connection_options = {"host": "127.0.0.1", "port": port, "user": "ann", "password": PASSWORD, "dbname": "postgres"}

    def load_facts():
        try:
            connection = psycopg.connect(**connection_options)
        except psycopg.OperationalError:
            return False
        with connection:
            connection.execute("CREATE TABLE facts (head text, relation text, tail text); CREATE SEQUENCE counter")
            connection.cursor().executemany("INSERT INTO facts VALUES (%s, %s, %s)", FACTS)
        return True

    with tempfile.TemporaryDirectory() as directory:
        options = {"cwd": directory, "user": "nobody" if os.geteuid() == 0 else None}  # PostgreSQL refuses root
        shutil.chown(directory, options["user"] or os.geteuid())
        Path(directory, "password").write_text(PASSWORD)
        initdb_options = "-D data -U ann --pwfile password --auth scram-sha-256 --no-sync --no-locale -E UTF8"
        subprocess.run([initdb, *initdb_options.split()], check=True, capture_output=True, **options)
        with run_server([postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""], load_facts, **options):
            yield f"127.0.0.1:{port}/postgres"


@pytest.fixture(scope="module")
def oxigraph_url():
    address = f"127.0.0.1:{find_free_port()}"
    triples = " ".join(f"<{head}> <{relation}> <{tail}> ." for head, relation, tail in FACTS)
    blank_nodes = " ".join(f'[] <x:size> "{index}"@en .' for index in range(6))

    def load_facts():
        update = f"INSERT DATA {{ {triples} GRAPH <x:g> {{ {blank_nodes} }} }}"
        try:
            return requests.post(f"http://{address}/update", {"update": update}, timeout=30).ok
        except requests.ConnectionError:
            return False

    with run_server([find_program("oxigraph"), "serve", "--bind", address], load_facts):
        yield f"http://{address}/query"


@pytest.fixture
def gateway(oxigraph_url):
    """Oxigraph behind a proxy with what other endpoints have: authentication, a row limit, and local blank nodes."""
    state = SimpleNamespace(authorization=None, max_rows=100, offsets=[], is_stalled=False, ignores_offset=False)
    has_finished = threading.Event()

    class GatewayHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            [query] = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"]
            if state.is_stalled:
                has_finished.wait(30)
                return
            status = 200 if self.headers["Authorization"] == state.authorization else 401
            body = self.forward_query(query) if status == 200 else f"{self.headers['Authorization']} {self.path}"
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def forward_query(self, query):
            start, _, offset = query.partition(" OFFSET ")
            state.offsets.append(offset)
            results = requests.post(
                oxigraph_url, {"query": start if state.ignores_offset else query}, timeout=30
            ).json()
            del results["results"]["bindings"][state.max_rows :]
            labels = {}
            for term in (term for row in results["results"]["bindings"] for term in row.values()):
                if term["type"] == "bnode":
                    term["value"] = labels.setdefault(term["value"], f"b{len(labels)}")
            return json.dumps(results)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), GatewayHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.address = f"127.0.0.1:{server.server_port}/sparql"
        yield state
        has_finished.set()
        server.shutdown()


def run_query(url, query, **options):
    source_options = SourceOptions(query=query, **options)
    return load_graph(parse_location(url), nodes=[], encoding="utf-8", columns=[], options=source_options)


def format_database_url(address, password=PASSWORD):
    return f"postgresql://ann:{quote(password, safe='')}@{address}"


def assert_no_secret(directory, text):
    assert SECRET not in text
    assert [path for path in directory.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


def test_sql_pages_give_every_row_and_the_digest_follows_the_content(postgresql_address, monkeypatch):
    url = format_database_url(postgresql_address)
    query = "SELECT *, 1.50::numeric AS weight FROM facts WHERE head LIKE 'x:e%' ORDER BY tail {};"
    files = run_query(url, query.format("ASC"), page_size=4)
    assert (list_facts(files.graph), set(files.graph.attributes.edges["weight"])) == (FACTS, {"1.50"})
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    assert run_query(f"postgres://ann@{postgresql_address}", query.format("DESC")).digest == files.digest
    assert run_query(url, query.format("LIMIT 24")).digest != files.digest


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT head, nextval('counter'), tail FROM facts", "read-only transaction"),
        ("SELECT * FROM absent", 'relation "absent" does not exist'),
        ("SELECT * FROM facts LIMIT 0", "the query has no results"),
        ("SELECT head, NULL AS relation, tail FROM facts LIMIT 1", "row 1: the relation is empty"),
    ],
)
def test_sql_errors_name_their_cause(postgresql_address, query, message):
    with pytest.raises(FactpathError, match=message):
        run_query(format_database_url(postgresql_address), query)


def test_hints_for_a_missing_query_and_a_timeout_work(postgresql_address):
    url = format_database_url(postgresql_address)
    with pytest.raises(FactpathError, match="needs a query") as raised:
        invoke_command("inspect", url)
    assert invoke_command("inspect", url, *parse_hints(raised.value)[0], "--json")["facts"] == len(FACTS)
    arguments = ["inspect", url, "--json", "--query", "SELECT facts.* FROM facts, pg_sleep(0.6)"]
    with pytest.raises(FactpathError, match=r"within the timeout of 0\.5 s") as raised:
        invoke_command(*arguments, "--timeout", "0.5")
    assert invoke_command(*arguments, *parse_hints(raised.value)[0])["facts"] == len(FACTS)


def test_sqlite_file_is_queried_read_only(tmp_path):
    path = tmp_path / "my facts#1.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE t AS SELECT 'a' AS x, 7 AS y")
    assert list_facts(run_query(path, "SELECT x AS head, y AS tail FROM t").graph) == [("a", "related_to", "7")]
    with pytest.raises(FactpathError, match="readonly"):
        run_query(path, "DROP TABLE t")
    with pytest.raises(FactpathError, match="unable to open"):
        run_query(f"sqlite:///{tmp_path}/absent.db", "SELECT 1")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "query",
    [
        SELECT_ALL,
        "# SELECT {\nPREFIX select: <x:> select * where { ?z ?y ?x FILTER NOT EXISTS { ?x select:no ?w } } # LIMIT 1",
        "SELECT (?a AS ?from) ?to $link { ?a ?link ?to } ORDER BY DESC(?a) LIMIT 25",
        "CONSTRUCT WHERE { ?s ?p ?o }",
    ],
)
def test_sparql_pages_give_every_triple(oxigraph_url, query):
    assert list_facts(run_query(oxigraph_url, query, page_size=10).graph) == FACTS


def test_a_servers_row_limit_loses_no_row(gateway):
    gateway.max_rows = 10
    assert list_facts(run_query(f"http://{gateway.address}", SELECT_ALL).graph) == FACTS
    assert gateway.offsets == ["0", "10", "20", "25"]


def test_blank_nodes_of_different_pages_stay_distinct(gateway):
    arguments = (f"http://{gateway.address}", "SELECT ?s ?p ?o FROM <x:g> WHERE { ?s ?p ?o }")
    assert len({head for head, *_ in list_facts(run_query(*arguments, page_size=2).graph)}) == 6
    gateway.max_rows = 2
    with pytest.raises(FactpathError, match="only 2 of 6 rows"):
        run_query(*arguments)


@pytest.mark.parametrize(
    ("query", "settings", "message"),
    [
        (SELECT_ALL, {"is_stalled": True}, "within the timeout"),
        (SELECT_ALL, {"ignores_offset": True}, "ignores OFFSET"),
        ("DELETE WHERE { ?s ?p ?o }", {}, "must be a SPARQL SELECT"),
        ("SELECT * { ?s <x:absent> ?o }", {}, "the query has no results"),
    ],
)
def test_sparql_errors_name_their_cause(gateway, query, settings, message):
    vars(gateway).update(settings)
    with pytest.raises(FactpathError, match=message):
        run_query(f"http://{gateway.address}", query, timeout=0.2 if gateway.is_stalled else 30)


def test_errors_contain_no_credentials(postgresql_address, gateway, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, f"token-{SECRET}")
    encoded_pair = base64.b64encode(f"ann:{SECRET}".encode()).decode()
    for url, message in {
        format_database_url(postgresql_address, SECRET): "password authentication failed",
        f"postgresql://ann@{postgresql_address}?password={SECRET}": "password authentication failed",
        f"postgresql://ann:p@{SECRET}@{postgresql_address}": "Percent-encode",
        f"http://ann:p/{SECRET}@{gateway.address}": "Percent-encode",
        f"http://ann:{SECRET}@{gateway.address}": "HTTP 401",
        f"http://{gateway.address}?key=k-{SECRET}": "HTTP 401",
    }.items():
        with pytest.raises(FactpathError, match=message) as raised:
            run_query(url, SELECT_ALL)
        assert SECRET not in str(raised.value)
        assert encoded_pair not in str(raised.value)
    gateway.authorization = f"Bearer token-{SECRET}"
    assert list_facts(run_query(f"http://{gateway.address}", SELECT_ALL).graph) == FACTS


def test_a_run_on_a_database_stores_and_logs_no_credentials(
    postgresql_address, tmp_path, run_in_process, caplog, capfd
):
    source = {"query": "SELECT head, relation, tail FROM facts"}
    run_in_process(format_database_url(postgresql_address), tmp_path / "out", pipeline="graph", source=source)
    assert json.loads((tmp_path / "out/graph.json").read_text())["facts"] == len(FACTS)
    with pytest.raises(Exception, match="password authentication failed"):
        run_in_process(
            format_database_url(postgresql_address, SECRET), tmp_path / "out", pipeline="graph", source=source
        )
    assert_no_secret(tmp_path, caplog.text + "".join(capfd.readouterr()))


def test_kedro_reads_an_endpoint_and_stores_no_credentials(gateway, project, run_kedro, caplog, capfd):
    gateway.authorization = "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()
    (project / "facts.rq").write_text(SELECT_ALL)
    params = f"graph=http://ann:{SECRET}@{gateway.address},source.query=facts.rq,source.page_size=20,out=out"
    run_kedro("--pipelines", "graph", "--params", params)
    assert json.loads((project / "out/graph.json").read_text())["facts"] == len(FACTS)
    assert_no_secret(project, caplog.text + "".join(capfd.readouterr()))
