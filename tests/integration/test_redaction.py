"""Credentials in a URL reach the server that it names, and nothing else."""

import base64
import json
import pickle
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest
from graphs import get_tracked_runs, make_planted_facts, write_facts

from factpath import FactpathError
from factpath.app.session import run_pipeline
from factpath.core.redaction import redact_text, redact_url
from factpath.datasets import BenchmarkDataset, GraphFilesDataset, SourcesDataset
from factpath.io.locations import fetch_location, list_file_infos, parse_location
from factpath.pipelines import mlflow_model
from factpath.pipelines.provenance import list_input_names

SECRET = "s3cr3t"


class AuthenticatingHandler(SimpleHTTPRequestHandler):
    def send_head(self):
        expected_header = "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()
        if self.headers["Authorization"] == expected_header or self.path.endswith(f"sig={SECRET}"):
            return super().send_head()
        return self.send_error(403)

    def log_message(self, *arguments):
        pass


class TrackingHandler(BaseHTTPRequestHandler):
    """Answers every request of MLflow's REST API with one experiment and one run."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        info = {"run_id": "0" * 32, "experiment_id": "1", "artifact_uri": self.server.artifact_uri}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"experiment": {"experiment_id": "1"}, "run": {"info": info}}).encode())

    def do_POST(self):
        self.do_GET()


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTPATH_CACHE", str(tmp_path / "cache"))
    site = tmp_path / "site"
    write_facts(site / "graph/train.tsv", make_planted_facts()[0])
    write_facts(site / "nodes.tsv", [("id", "name"), ("p0", "Alex")])
    write_facts(site / "text.txt", [["Alex lives here."]])
    triple = (
        "<http://rdf.freebase.com/ns/m.0{}> <http://rdf.freebase.com/ns/a.b.c> <http://rdf.freebase.com/ns/m.0{}> ."
    )
    write_facts(site / "dump.nt", [[triple.format(index, index + 1)] for index in range(9)] + [["malformed"]])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(AuthenticatingHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def find_leaks(directory):
    def read_content(path):
        return pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()

    files = [path for path in directory.rglob("*") if path.is_file()]
    return [path for path in files if SECRET in str(path) or SECRET.encode() in read_content(path)]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://ann:pw@example.org:8443/a.tsv?sig=x#y", "https://example.org:8443/a.tsv"),
        ("https://token@example.org/a.tsv", "https://example.org/a.tsv"),
        ("ftp://ann:p@w@example.org/a.tsv", "ftp://example.org/a.tsv"),
        ("ftp://ann:p/w?d #@example.org/a.tsv", "ftp://example.org/a.tsv"),
        ("https://example.org?user=a@b&sig=x", "https://example.org"),
        ("https://example.org:80/pkg@1/a.tsv", "https://example.org:80/pkg@1/a.tsv"),
        ("https://[::1]:80/pkg@1/a.tsv?sig=x::y", "https://[::1]:80/pkg@1/a.tsv"),
        ("zip://a.tsv::simplecache::s3://key:pw@bucket/a.zip?sig=x", "zip://a.tsv::simplecache::s3://bucket/a.zip"),
        ("http://example.org/schema#partOf", "http://example.org/schema#partOf"),
        ("ssh://git@example.org/repository", "ssh://git@example.org/repository"),
        ("data/why?@.tsv", "data/why?@.tsv"),
    ],
)
def test_redact_url(url, expected):
    assert redact_url(url) == expected


def test_messages_keep_everything_but_credentials():
    assert redact_text("403, url='http://a:pw@h/f?sig=x'. Retry?") == "403, url='http://h/f'. Retry?"
    assert str(FactpathError("tcp://a:pw@h:1 lacks 'http://h/e?id=5'.")) == "tcp://h:1 lacks 'http://h/e?id=5'."


def test_a_run_stores_and_prints_no_credentials(host, tmp_path, command):
    arguments = [f"http://ann:{SECRET}@{host}/graph/", "--nodes", f"http://{host}/nodes.tsv?sig={SECRET}"]
    arguments += ["--text", f"simplecache::http://{host}/text.txt?sig={SECRET}"]
    result = command("run", *arguments, "--out", "out", "--pipeline", "nyt")
    assert result.returncode == 0, result.stderr
    assert SECRET not in result.stdout + result.stderr
    assert find_leaks(tmp_path / "out") + find_leaks(tmp_path / "cache") == []
    (run,) = get_tracked_runs(tmp_path / "out")[1]
    assert run.data.params["graph"] == f"http://{host}/graph/"


def test_a_failed_run_stores_and_prints_no_credentials(host, tmp_path, caplog):
    url = f"http://ann:wrong-{SECRET}@{host}/graph/train.tsv?token={SECRET}"
    options = dict.fromkeys(["graph", "nodes", "questions", "general_vectors"], url)
    with pytest.raises(Exception, match=f"http://{host}/graph/train.tsv") as failure:
        run_pipeline("graph", "", options | {"out": str(tmp_path / "out")})
    assert SECRET not in str(failure.value) + caplog.text
    assert find_leaks(tmp_path / "out") == []
    (run,) = get_tracked_runs(tmp_path / "out")[1]
    assert run.info.run_name == "graph: train.tsv"
    assert "train.tsv" in run.data.tags["error"]


def test_a_tracking_servers_password_is_not_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "false")
    graph = write_facts(tmp_path / "facts.tsv", make_planted_facts()[0])
    with ThreadingHTTPServer(("127.0.0.1", 0), TrackingHandler) as server:
        server.artifact_uri = (tmp_path / "artifacts").as_uri()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:{SECRET}@127.0.0.1:{server.server_port}")
        run_pipeline("graph", "", {"graph": str(graph), "out": str(tmp_path / "out")})
        server.shutdown()
    output = capsys.readouterr()
    assert "MLflow run:" in output.out
    assert f"http://127.0.0.1:{server.server_port}/#/experiments/1/runs?" in output.out
    assert SECRET not in output.out + output.err


def test_the_rejected_lines_of_a_dump_name_no_credentials(host, tmp_path):
    run_pipeline("freebase", "", {"dump": f"http://{host}/dump.nt?sig={SECRET}", "out": str(tmp_path / "out")})
    assert f"http://{host}/dump.nt, line 10" in pd.read_parquet(tmp_path / "out/freebase/rejects").to_csv()
    assert find_leaks(tmp_path / "out") == []


def test_urls_that_differ_in_their_query_are_different_inputs(host):
    first, second = (parse_location(f"http://{host}/text.txt?id={index}&sig={SECRET}") for index in range(2))
    assert list_file_infos(first) != list_file_infos(second)
    assert fetch_location(first) != fetch_location(second)
    assert fetch_location(pickle.loads(pickle.dumps(first))) == fetch_location(first)


def test_dataset_descriptions_have_no_credentials():
    url = f"http://ann:{SECRET}@127.0.0.1/facts.tsv?sig={SECRET}"
    for dataset in (GraphFilesDataset(url, [url]), SourcesDataset([url], url, "text")):
        assert "http://127.0.0.1/facts.tsv" in repr(dataset)
        assert SECRET not in repr(dataset) + str(dataset)


def test_the_input_name_of_a_report_has_no_credentials():
    url = f"http://ann:{SECRET}@127.0.0.1/facts.tsv?sig={SECRET}"
    assert list_input_names(benchmark=None, graph=url, dump=None, encyclopedias=None) == ["http://127.0.0.1/facts.tsv"]


def test_a_failed_benchmark_download_names_no_credentials(host):
    with pytest.raises(Exception, match="Could not fetch") as failure:
        BenchmarkDataset("custom", "custom", {f"http://{host}/custom.zip?token={SECRET}": None}).load()
    assert SECRET not in str(failure.value)


@pytest.mark.parametrize("params", [f"graph=http://h/f?ids=1,{SECRET}", f"text=[http://h/f?sig={SECRET}"])
def test_malformed_params_are_not_quoted(params, tmp_path):
    with pytest.raises(FactpathError, match="--params") as failure:
        run_pipeline("graph", params, {"out": str(tmp_path)})
    assert SECRET not in str(failure.value)


def test_the_logged_requirement_has_no_credentials():
    origin = {"url": f"https://ann:{SECRET}@example.org/factpath.whl?sig={SECRET}"}
    distribution = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    assert mlflow_model._format_requirement(distribution) == "factpath @ https://example.org/factpath.whl"
