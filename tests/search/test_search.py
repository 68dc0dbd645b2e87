"""The contract of every search backend, followed by the tests of the server backends."""

import base64
import shutil
import socket
import ssl

import pytest
import trustme
from corpora import get_env_or_skip, make_corpus
from fake_elasticsearch import FakeElasticsearch

from factpath import FactpathError
from factpath.search import server_backend
from factpath.search.backend import Passage
from factpath.search.index import IndexOptions, PassageIndex, build_index
from factpath.search.server_backend import ServerBackend, ServerCredentials

DOCUMENTS = [
    {"id": "007", "title": "Harbours", "text": "Fishing boats leave the harbour before dawn."},
    {"id": "river", "title": "", "text": "The Rhine flows from the Alps to the North Sea."},
    {"id": "福州", "title": "福州", "text": "福州是福建省的省会，位于闽江下游。"},
    {"id": "臺北", "title": "", "text": "臺北市立圖書館有許多分館。"},
    {"id": "cafe", "title": "", "text": "A café in Zürich sells NOT only coffee (and tea)."},
    {"id": "Ada", "title": "Ada Lovelace", "text": "She was born in London.\n" + "Her notes were long. " * 90},
    {"id": "fog", "title": "Fog", "text": "London had fog, and London had rain."},
]


@pytest.fixture
def fake_server(monkeypatch):
    monkeypatch.setattr(server_backend, "INITIAL_BACKOFF_SECONDS", 0.001)
    server = FakeElasticsearch()
    yield server
    server.stop_server()


@pytest.fixture(params=["tantivy", "fake", "opensearch", "elasticsearch"])
def index_documents(request, tmp_path):
    """A function that indexes documents. A real server's URL is in FACTPATH_TEST_OPENSEARCH or _ELASTICSEARCH."""
    backend = request.param.replace("fake", "elasticsearch")
    credentials = None
    opened_indices = []
    if request.param == "fake":
        credentials = ServerCredentials(url=request.getfixturevalue("fake_server").url)
    elif backend != "tantivy":
        credentials = ServerCredentials(url=get_env_or_skip(f"FACTPATH_TEST_{backend.upper()}"))

    def build_and_open_index(documents, encoder=None):
        options = IndexOptions(backend=backend, index=None, encoder=encoder)
        build_index(tmp_path / "passages", make_corpus(tmp_path, documents), options, credentials)
        opened_indices.append(PassageIndex.from_directory(tmp_path / "passages"))
        return opened_indices[-1]

    yield build_and_open_index
    if credentials and opened_indices:
        indices = opened_indices[0].backend.client.indices
        indices.delete(index=",".join(indices.get_alias(name=opened_indices[0].backend.alias)))


def test_search_matches_english_and_chinese_terms(index_documents):
    index = index_documents(DOCUMENTS)
    expected_documents = {
        "boat": "007",
        "Harbours": "007",
        "闽江": "福州",
        "台北图书馆": "臺北",
        "省會": "福州",
        "cafe zurich": "cafe",
    }
    assert {query: index.search_passages(query)["document"][0] for query in expected_documents} == expected_documents
    hits = index.search_passages("Rhine London fog", top_k=2)
    assert list(hits) == ["document", "title", "text", "score"]
    assert len(hits) == 2
    assert hits["score"].is_monotonic_decreasing
    assert hits.equals(index.search_passages("Rhine London fog", top_k=50)[:2])
    assert index.search_passages("闽江")["text"].tolist() == [DOCUMENTS[2]["text"]]
    assert index.search_passages("zebra").empty


def test_a_query_is_never_parsed_as_query_syntax(index_documents):
    index = index_documents(DOCUMENTS)
    for query in ["-Rhine", "NOT Rhine", "title:Rhine", '"Rhine', "Rhine^9 (", "Rhine~ \\", '{"match_all": {}} Rhine']:
        assert "river" in index.search_passages(query)["document"].tolist(), query
    assert all(index.search_passages(query).empty for query in ["*", "*:*", "Rh*", "/R.*/", "\ud800"])


def test_evidence_search_ranks_the_passage_about_both_entities_first(index_documents):
    assert (
        index_documents(DOCUMENTS)
        .search_evidence(["Ada Lovelace", "Ada"], ["London"])["text"][0]
        .startswith("She was born")
    )


def test_a_rebuild_is_atomic(index_documents):
    index = index_documents(DOCUMENTS)

    def generate_passages(should_fail):
        for passage_id in range(2500):  # more than one bulk request
            yield Passage(passage_id, f"new{passage_id}", "", "Zebras graze.")
        assert index.search_passages("zebra").empty
        assert len(index.search_passages("Rhine")) == 1
        if should_fail:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.backend.rebuild_index(generate_passages(should_fail=True))
    assert len(index.search_passages("Rhine zebra")) == 1
    index.backend.rebuild_index(generate_passages(should_fail=False))
    assert index.search_passages("Rhine").empty
    assert len(index.backend.search_passages("zebra", 3000)) == 2500


def test_dense_retrieval_is_cross_lingual(index_documents):
    index = index_documents(DOCUMENTS, get_env_or_skip("FACTPATH_TEST_ENCODER"))
    assert index.search_passages("渔船什么时候出港？")["document"][0] == "007"
    assert index.search_passages("Which city is the capital of Fujian?")["document"][0] == "福州"


@pytest.mark.parametrize(
    ("query", "top_k", "message"), [(" ", 1, "some words"), ("a" * 501, 1, "limit"), ("a", 0, "top")]
)
def test_invalid_search_arguments_are_rejected(query, top_k, message):
    with pytest.raises(FactpathError, match=message):
        PassageIndex.from_passages([]).search_passages(query, top_k=top_k)


def test_missing_tantivy_files_are_rebuilt_from_the_stored_passages(tmp_path):
    options = IndexOptions(backend="tantivy", index=None, encoder=None)
    build_index(tmp_path / "passages", make_corpus(tmp_path, DOCUMENTS), options, None)
    expected_hits = PassageIndex.from_directory(tmp_path / "passages").search_passages("London")
    shutil.rmtree(tmp_path / "passages/tantivy")
    assert PassageIndex.from_directory(tmp_path / "passages").search_passages("London").equals(expected_hits)


PASSAGES = [Passage(passage_id, f"d{passage_id}", "", f"zebra {passage_id}") for passage_id in range(9)]


@pytest.mark.parametrize("product", ["elasticsearch", "opensearch"])
def test_bulk_indexing_retries_when_throttled_and_checks_every_item(fake_server, product):
    backend = ServerBackend(product, ServerCredentials(url=fake_server.url), "test")
    fake_server.throttled_request_count = 2
    fake_server.throttled_item_count = 12
    backend.rebuild_index(PASSAGES)
    backend.rebuild_index(PASSAGES)
    assert {hit.passage for hit in backend.search_passages("zebra", 20)} == set(PASSAGES)
    fake_server.rejected_texts = ["zebra 4"]
    with pytest.raises(FactpathError, match=r"refused passage 4 \(400\)"):
        backend.rebuild_index(PASSAGES[3:])
    fake_server.rejected_texts = []
    fake_server.throttled_item_count = 10**6
    with pytest.raises(FactpathError, match="429"):
        backend.rebuild_index(PASSAGES[3:])
    assert len(fake_server.indices) == 1
    assert len(backend.search_passages("zebra", 20)) == len(PASSAGES)


@pytest.mark.parametrize("product", ["elasticsearch", "opensearch"])
def test_a_server_that_is_down_gives_a_clear_error(product):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        backend = ServerBackend(
            product, ServerCredentials(url=f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}"), "test"
        )
        for send_request in (lambda: backend.search_passages("zebra", 1), lambda: backend.rebuild_index(PASSAGES)):
            with pytest.raises(FactpathError, match="cannot be reached"):
                send_request()


@pytest.mark.parametrize("product", ["elasticsearch", "opensearch"])
def test_certificates_are_verified(tmp_path, product):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls_server = FakeElasticsearch(tls_context=context)
    with pytest.raises(FactpathError, match="certificate"):
        ServerBackend(product, ServerCredentials(url=tls_server.url), "test").rebuild_index(PASSAGES)
    assert not tls_server.requests
    ServerBackend(
        product, ServerCredentials(url=tls_server.url, ca_certs=str(tmp_path / "ca.pem")), "test"
    ).rebuild_index(PASSAGES)
    tls_server.stop_server()
    assert len(tls_server.indices) == 1


@pytest.mark.parametrize(
    ("credentials", "message"),
    [
        ({"url": "http://search.invalid:9200", "username": "u"}, "unencrypted"),
        ({"url": "https://u:secret@search.invalid:9200"}, "must not contain a password"),
        ({"url": "search.invalid"}, "needs a scheme"),
    ],
)
def test_unsafe_addresses_are_refused_before_any_request(credentials, message):
    with pytest.raises(FactpathError, match=message):
        ServerBackend("elasticsearch", ServerCredentials(**credentials), "test")


def test_credentials_come_through_kedro_and_are_stored_nowhere(fake_server, tmp_path, monkeypatch, run_in_process):
    secret = "s3cret${x}"
    output_directory = tmp_path / "out"
    fake_server.authorization = f"ApiKey {secret}"
    monkeypatch.setenv("FACTPATH_SEARCH_URL", fake_server.url)
    monkeypatch.setenv("FACTPATH_SEARCH_API_KEY", secret)
    (tmp_path / "news.txt").write_text("Zebras graze.")
    run_in_process(
        tmp_path, output_directory, "passages.backend=elasticsearch", "passages", text=[str(tmp_path / "news.txt")]
    )
    assert len(PassageIndex.from_directory(output_directory / "passages").search_passages("zebra")) == 1
    assert not any(b"s3cret" in file.read_bytes() for file in output_directory.rglob("*") if file.is_file())
    # Credentials are not sent to a URL that is only stored in the index directory.
    monkeypatch.delenv("FACTPATH_SEARCH_URL")
    with pytest.raises(FactpathError, match="refused the credentials"):
        PassageIndex.from_directory(output_directory / "passages").search_passages("zebra")
    assert fake_server.requests[-1][2] is None


def test_credentials_can_be_kept_in_conf_local(fake_server, project, run_kedro):
    fake_server.authorization = "Basic " + base64.b64encode(b"reader:1234").decode()
    entry = f"search_server: {{url: '{fake_server.url}', username: reader, password: 1234}}"
    (project / "conf/local/credentials.yml").write_text(entry)
    run_kedro("--pipelines", "passages", "--params", "passages.backend=opensearch")
    assert [len(index["visible"]) for index in fake_server.indices.values()] == [17]
