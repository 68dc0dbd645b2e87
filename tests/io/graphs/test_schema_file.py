import pytest
from graphs import make_labelled_graph

from factpath.core.errors import FactpathError
from factpath.io.graphs.schema_file import (
    NO_SCHEMA_FILE,
    build_schema,
    check_schema_labels,
    format_schema,
    is_generated,
    parse_schema,
    read_schema_file,
)
from factpath.store.schema_backup import back_up_edited_schema

RELATIONS = ["is_a", "no", "007", "a: b # c", "!!python/name:os.system", "属于", "two\nlines", "{}", "x" * 200]
GRAPH = make_labelled_graph(
    [(f"n{index}", relation, f"n{index // 3}") for relation in RELATIONS for index in range(1, 40)], has_types=True
)
SCHEMA = build_schema(GRAPH, NO_SCHEMA_FILE)
TEXT = format_schema(SCHEMA, NO_SCHEMA_FILE)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_generated_file_round_trips(tmp_path, encoding, newline):
    (tmp_path / "schema.yml").write_text(TEXT, encoding, newline=newline)
    schema_file = read_schema_file(tmp_path / "schema.yml")
    check_schema_labels(schema_file, GRAPH)
    assert set(schema_file.laws_by_relation) == set(RELATIONS)
    assert set(build_schema(GRAPH, schema_file)) == set(SCHEMA)
    assert format_schema(SCHEMA, schema_file) == TEXT


@pytest.mark.parametrize(
    "text", ["# mine\nis_a:\n  symmetric: LIKELY\n  range: n\n", '{"is_a": {"symmetric": true, "range": ["n"]}}']
)
def test_listed_relation_has_exactly_the_users_laws(text):
    schema_file = parse_schema(text, "schema.yml")
    schema = build_schema(GRAPH, schema_file)
    assert {law.law_type for law in schema if law.relation == "is_a"} == {"symmetric", "range"}
    assert {law for law in schema if law.relation == "007"} == {law for law in SCHEMA if law.relation == "007"}
    written_text = format_schema(schema, schema_file)
    assert written_text.startswith(text)
    assert set(build_schema(GRAPH, parse_schema(written_text, "schema.yml"))) == set(schema)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("is_a:\n\tsymmetric: true", "line 2: invalid YAML"),
        ("is_a: {}\nis_a: {}", "line 2.*'is_a' is repeated"),
        ("- is_a", "must map each relation"),
        ("is_a: symmetric", "expected a mapping"),
        ("is_a: {symetric: true}", "Did you mean 'symmetric'"),
        ("is_a: {symmetric: maybe}", "true, likely or false"),
        ("is_a: {symmetric: {hold: false}}", "no field 'hold'"),
        ("is_a: {symmetric: true, acyclic: true}", "both symmetric and acyclic"),
        ("is_a: {inverse_of: {holds: true}}", "other_relation is missing"),
        ("is_a: {max_values: 0}", "count is '0'"),
        ("isa: {}", "no relation 'isa'. Did you mean 'is_a'"),
        ("is_a: {inverse_of: gone}", "no relation 'gone'"),
        ("is_a: {domain: person}", "no type 'person'"),
        ("is_a: {} # caf\udce9", "line 1.*UTF-8"),
    ],
)
def test_invalid_file_names_the_cause(text, message):
    with pytest.raises(FactpathError, match=message):
        check_schema_labels(parse_schema(text, "schema.yml"), GRAPH)


def test_only_edits_that_a_run_would_lose_are_backed_up(tmp_path):
    path = tmp_path / "schema.yml"
    path.write_text(TEXT)
    back_up_edited_schema(tmp_path, "")
    edited_text = TEXT.replace("holds: likely,", "holds: true,", 1)
    assert not is_generated(edited_text)
    path.write_text(edited_text)
    back_up_edited_schema(tmp_path, read_schema_file(path).text)
    assert list(tmp_path.iterdir()) == [path]
    back_up_edited_schema(tmp_path, "")
    assert [backup.read_text() for backup in tmp_path.glob("schema.edited-*.yml")] == [edited_text]
