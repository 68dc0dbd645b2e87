import os

import pytest
from clusters import serve_directory
from graphs import write_facts

from factpath import FactpathError
from factpath.datasets import GraphFilesDataset, SourcesDataset


@pytest.fixture
def base_url(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTPATH_CACHE", str(tmp_path / "cache"))
    write_facts(tmp_path / "site/graph/train.tsv", [("a", "r", "b"), ("b", "r", "c")])
    write_facts(tmp_path / "site/graph/text/福 州.txt", [["One."]])
    with serve_directory(tmp_path / "site") as url:
        yield url


def test_graph_and_text_are_fetched_from_a_url(base_url, tmp_path):
    for url in (f"{base_url}/graph/", f"{base_url}/graph/train.tsv", (tmp_path / "site/graph").as_uri()):
        assert len(GraphFilesDataset(url).load().graph.facts) == 2
    (text_directory,) = SourcesDataset(None, f"{base_url}/graph/", "text").load().paths
    assert (text_directory / "福 州.txt").read_text() == "One.\n"


def test_cached_copy_is_reused_until_the_remote_file_changes(base_url, tmp_path):
    sources = SourcesDataset(f"{base_url}/graph/train.tsv", None, "text").load()
    state = sources.get_file_state()
    (cached_path,) = sources.paths
    creation_time = cached_path.stat().st_ctime_ns
    assert (sources.get_file_state(), sources.paths[0].stat().st_ctime_ns) == (state, creation_time)
    os.utime(write_facts(tmp_path / "site/graph/train.tsv", [("a", "r", "b"), ("b", "r", "d")]), (0, 1e9))
    assert sources.get_file_state() != state
    assert "d" in sources.paths[0].read_text()
    assert not cached_path.exists()


def test_invalid_url_raises_an_error(base_url):
    with pytest.raises(Exception, match="does not exist") as raised:
        GraphFilesDataset(f"{base_url}/absent.tsv").load()
    assert isinstance(raised.value.__cause__, FactpathError)
    with pytest.raises(Exception, match="cannot be read: Protocol not known"):
        GraphFilesDataset("nonesuch://facts.tsv").load()
