"""Which indices a rebuild may delete, and what Elastic Cloud Serverless accepts."""

import secrets

import pytest
from corpora import get_env_or_skip
from fake_elasticsearch import FakeElasticsearch

from factpath import FactpathError
from factpath.search.backend import Passage
from factpath.search.server_backend import INDEX_DEFINITION, ServerBackend, ServerCredentials

PASSAGES = [Passage(index, f"d{index}", "", f"zebra {index}") for index in range(3)]
GENERATED_SUFFIX = "-1767225600-0a1b2c"
UNMARKED_MAPPINGS = {
    "dynamic": "strict",
    "_source": {"excludes": ["words", "chinese"]},
    "properties": {
        "number": {"type": "long", "index": False},
        **{field: {"type": "text", "index": False} for field in ("document", "title", "text")},
        **{field: {"type": "text", "analyzer": field, "index_options": "freqs"} for field in ("words", "chinese")},
    },
}


@pytest.fixture
def fake_server():
    server = FakeElasticsearch()
    yield server
    server.stop_server()


@pytest.fixture(params=["fake elasticsearch", "fake opensearch", "real opensearch", "real elasticsearch"])
def backend(request, fake_server):
    server_type, product = request.param.split()
    url = fake_server.url if server_type == "fake" else get_env_or_skip(f"FACTPATH_TEST_{product.upper()}")
    backend = ServerBackend(product, ServerCredentials(url=url), f"factpath-test-{secrets.token_hex(4)}")
    yield backend
    if server_type == "real":
        for name in get_indices(backend, f"{backend.alias}*"):
            backend.client.indices.delete(index=name)


def get_indices(backend, name):
    return dict(backend.client.indices.get(index=name, ignore_unavailable=True))


def add_alias(backend, name, alias):
    backend.client.indices.update_aliases(body={"actions": [{"add": {"index": name, "alias": alias}}]})


def create_index(backend, name, mappings):
    body = {"settings": {"analysis": INDEX_DEFINITION["settings"]["analysis"]}, "mappings": mappings}
    backend.client.indices.create(index=name, body=body)


@pytest.mark.parametrize("suffix", ["-000001", GENERATED_SUFFIX, "_orders", ""])
def test_a_users_index_keeps_its_alias(backend, suffix):
    name = backend.alias + suffix
    create_index(backend, name, {"properties": {"price": {"type": "long"}}})
    if suffix:
        add_alias(backend, name, backend.alias)
    expected_indices = get_indices(backend, backend.alias)
    passages = iter(PASSAGES)
    with pytest.raises(FactpathError, match=f"the index {name}, which Factpath did not create"):
        backend.rebuild_index(passages)
    assert get_indices(backend, backend.alias) == expected_indices
    assert list(passages) == PASSAGES


@pytest.mark.parametrize("suffix", ["-backup", GENERATED_SUFFIX])
def test_a_users_copy_of_a_factpath_index_is_not_deleted(backend, suffix):
    backend.rebuild_index(PASSAGES)
    [(name, definition)] = get_indices(backend, backend.alias).items()
    create_index(backend, backend.alias + suffix, definition["mappings"])
    add_alias(backend, backend.alias + suffix, backend.alias)
    with pytest.raises(FactpathError, match="did not create"):
        backend.rebuild_index(PASSAGES)
    assert get_indices(backend, backend.alias).keys() == {name, backend.alias + suffix}


def test_an_index_that_gets_the_alias_during_a_rebuild_is_not_deleted(backend):
    name = f"{backend.alias}-000001"

    def generate_passages():
        yield from PASSAGES
        create_index(backend, name, {})
        add_alias(backend, name, backend.alias)

    with pytest.raises(FactpathError, match="did not create"):
        backend.rebuild_index(generate_passages())
    assert get_indices(backend, backend.alias).keys() == {name}


def test_a_rebuild_deletes_its_previous_index_unless_it_has_another_alias(backend):
    backend.rebuild_index(PASSAGES)
    [first_name] = get_indices(backend, backend.alias)
    backend.rebuild_index(PASSAGES)
    assert get_indices(backend, first_name) == {}
    [second_name] = get_indices(backend, backend.alias)
    add_alias(backend, second_name, f"{backend.alias}-pinned")
    backend.rebuild_index(PASSAGES[:1])
    assert get_indices(backend, second_name)[second_name]["aliases"].keys() == {f"{backend.alias}-pinned"}
    assert [hit.passage for hit in backend.search_passages("zebra", 9)] == PASSAGES[:1]


def test_an_unmarked_factpath_index_is_searchable_and_replaceable(backend, fake_server):
    name = backend.alias + GENERATED_SUFFIX
    if fake_server.url in backend.description:  # its create API rejects this mapping
        fake_server.indices[name] = {"mappings": UNMARKED_MAPPINGS, "written": {}, "visible": {}}
    else:
        create_index(backend, name, UNMARKED_MAPPINGS)
    backend._index_passages(name, PASSAGES)
    backend.client.indices.refresh(index=name)
    add_alias(backend, name, backend.alias)
    assert {hit.passage for hit in backend.search_passages("zebra", 9)} == set(PASSAGES)
    backend.rebuild_index(PASSAGES[:1])
    assert get_indices(backend, name) == {}
    assert len(backend.search_passages("zebra", 9)) == 1


@pytest.mark.parametrize(
    "body",
    [
        {"settings": {"number_of_shards": 1}},
        {"settings": {"auto_expand_replicas": "0-1"}},
        {"mappings": {"_source": {"excludes": ["words"]}}},
    ],
)
def test_a_rebuild_passes_the_serverless_restrictions(fake_server, body):
    backend = ServerBackend("elasticsearch", ServerCredentials(url=fake_server.url), "test")
    with pytest.raises(backend.error_types, match=r"serverless mode|not allowed in source"):
        backend.client.indices.create(index="rejected", body=body)
    backend.rebuild_index(PASSAGES)
    assert {hit.passage for hit in backend.search_passages("zebra", 9)} == set(PASSAGES)
