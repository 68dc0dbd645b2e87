import functools
import hashlib
import http.server
import shutil
import threading

import pytest
import yaml
from graphs import PROJECT_ROOT, write_facts

from factpath import FactpathError
from factpath.datasets import BenchmarkDataset


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    """The URL of a loopback server that has one benchmark as plain files, a tar archive and a zip archive."""
    monkeypatch.setenv("FACTPATH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, count in {"train": 3, "valid": 2, "test": 1}.items():
        write_facts(tmp_path / f"site/Release/{name}.txt", [(name, "r", index) for index in range(count)])
    for archive_format in ("zip", "gztar"):
        shutil.make_archive(tmp_path / "site/toy", archive_format, tmp_path / "site", "Release")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def load_benchmark(downloads, split_sizes=(3, 2, 1)):
    try:
        return BenchmarkDataset("toy", "Release", downloads, list(split_sizes)).load()
    except Exception as error:
        raise error.__cause__ from None


@pytest.mark.parametrize(
    "files", [["toy.zip"], ["toy.tar.gz"], ["Release/train.txt", "Release/valid.txt", "Release/test.txt"]]
)
def test_a_benchmark_is_fetched_once(server_url, tmp_path, files):
    downloads = {
        server_url + name: hashlib.sha256((tmp_path / "site" / name).read_bytes()).hexdigest() for name in files
    }
    first_load = load_benchmark(downloads)
    shutil.rmtree(tmp_path / "site")
    assert (len(first_load.graph.facts), load_benchmark(downloads).digest) == (6, first_load.digest)


def test_an_invalid_download_is_refused(server_url):
    with pytest.raises(FactpathError, match="SHA256"):
        load_benchmark({server_url + "toy.zip": "0" * 64})
    with pytest.raises(FactpathError, match=r"404.*FACTPATH_DATA"):
        load_benchmark({server_url + "absent.zip": None})
    with pytest.raises(FactpathError, match=r"splits of \[3, 2, 1]"):
        load_benchmark({server_url + "toy.zip": None}, (4, 2, 1))


def test_a_preview_starts_no_download(server_url):
    dataset = BenchmarkDataset("toy", "Release", {server_url + "toy.zip": None})
    assert dataset.preview()["data"] == []
    dataset.load()
    assert len(dataset.preview()["data"]) == 6


def test_local_data_is_preferred(server_url, tmp_path, monkeypatch):
    monkeypatch.setenv("FACTPATH_DATA", str(tmp_path / "site"))
    assert load_benchmark({server_url + "absent.zip": None}).source == tmp_path / "site/Release"


def test_an_environment_switches_the_run_to_its_benchmark(server_url, command, project):
    catalog = yaml.safe_load((PROJECT_ROOT / "conf/fb15k237/catalog.yml").read_text())
    catalog["graph_files"] |= {"downloads": {server_url + "toy.zip": None}, "facts": [3, 2, 1]}
    (project / "conf/fb15k237/catalog.yml").write_text(yaml.safe_dump(catalog))
    result = command("run", "--env", "fb15k237", "--pipeline", "graph", program="kedro", cwd=project)
    assert "3 train, 2 valid, 1 test" in result.stderr
    assert (project / "data/08_reporting/fb15k237/splits.parquet").exists()
