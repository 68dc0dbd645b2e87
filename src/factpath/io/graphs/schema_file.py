"""schema.yml: a mapping from each relation to its laws, which a run writes and a user edits."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

import yaml
from pydantic import ValidationError

from factpath.core.errors import FactpathError, format_suggestions
from factpath.graph.graph import Graph
from factpath.graph.schema.index import GraphIndex
from factpath.graph.schema.inference import group_by_relation, infer_schema, override_schema
from factpath.graph.schema.laws import ENDPOINT_LAW_TYPES, PAIR_LAW_TYPES, Law, LawType, Schema
from factpath.graph.schema.vocabulary import find_ontology_laws
from factpath.io.streams import ArchiveMember, iter_text_chunks, open_stream

SCHEMA_FILENAME = "schema.yml"
MAX_CHARACTER_COUNT = 2**24
_TYPES = get_args(LawType.__value__)
_FIELDS_BY_TYPE = {
    **dict.fromkeys(PAIR_LAW_TYPES, ("other_relation",)),
    "single_valued": ("per", "head_type", "tail_type"),
    "max_values": ("count", "per", "head_type", "tail_type"),
    **dict.fromkeys(ENDPOINT_LAW_TYPES, ("types",)),
}
_STATISTICS = ("source", "support", "exceptions")
_CHECKSUM_PREFIX = "# checksum, which tells a run whether this file was edited: "
_HEADER = """\
# The laws of each relation. To change them, edit this file and run again with --schema FILE.
# A relation that is listed has exactly these laws ({} is none). The laws of the others are inferred.
#
#   holds: true     an entailed fact scores 1, a cycle scores 0, and violations lead suspect_facts.csv
#   holds: likely   no probability changes, but a fact that would break the law goes to conflicts.csv
#   holds: false    the law is ignored
#
# Short forms: `symmetric: true`, `transitive: true`, `acyclic: true`, `single_valued: true`,
# `inverse_of: RELATION`, `equivalent_to: RELATION`, `max_values: 2`, `domain: TYPE`, `range: [TYPE, TYPE]`.
# `source`, `support` and `exceptions` are for your information, and are not read.
"""


class SchemaFile(NamedTuple):
    """A user's schema. Without one, it is `NO_SCHEMA_FILE`."""

    location: str  # for messages
    text: str
    laws_by_relation: dict[str, list[Law]]


NO_SCHEMA_FILE = SchemaFile("", "", {})


class _TextLoader(yaml.BaseLoader):
    """Reads every scalar as text, since `no` and `007` are labels, and rejects a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen_keys = set()
        for key_node, _ in node.value:
            if key_node.value in seen_keys:
                raise yaml.MarkedYAMLError(problem=f"{key_node.value!r} is repeated", problem_mark=key_node.start_mark)
            seen_keys.add(key_node.value)
        return mapping


def read_schema_file(path: Path) -> SchemaFile:
    if not path.is_file():
        raise FactpathError(f"The schema {path} {'is not a file' if path.exists() else 'does not exist'}.")
    text = ""
    with open_stream(path) as stream:
        for chunk in iter_text_chunks(ArchiveMember(str(path), path.name, stream), "utf-8"):
            text += chunk
            if len(text) > MAX_CHARACTER_COUNT:
                raise FactpathError(f"The schema {path} has more than {MAX_CHARACTER_COUNT:,} characters.")
    return parse_schema(text, str(path))


def parse_schema(text: str, location: str) -> SchemaFile:
    try:
        document = yaml.load(text, _TextLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FactpathError(f"{location}{line}: invalid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        line_number = text.count("\n", 0, error.position) + 1
        raise FactpathError(f"{location}, line {line_number}: not UTF-8 text. Save the schema as UTF-8.") from None
    except RecursionError:
        raise FactpathError(f"{location}: invalid YAML: it is nested too deeply.") from None
    if not isinstance(document, dict):
        raise FactpathError(f"{location} must map each relation to its laws, such as `borders: {{symmetric: true}}`.")
    laws_by_relation = {
        relation: _parse_relation(f"{location}, relation {relation!r}", relation, entries or {})
        for relation, entries in document.items()
    }
    return SchemaFile(location, text, laws_by_relation)


def build_schema(graph: Graph, schema_file: SchemaFile) -> Schema:
    """Return the laws of `schema_file`, and the inferred laws of the relations that it does not list."""
    return override_schema(graph, infer_schema(graph), schema_file.laws_by_relation)


def check_schema_labels(schema_file: SchemaFile, graph: Graph) -> None:
    """Raise FactpathError for a relation or type that `graph` lacks. An ontology's class need not have instances."""
    if not schema_file.laws_by_relation:
        return
    ontology_laws = find_ontology_laws(graph)
    known_types = {*GraphIndex(graph).type_names, *(name for law in ontology_laws for name in law.types)}
    laws = [law for relation_laws in schema_file.laws_by_relation.values() for law in relation_laws]
    relations = [*schema_file.laws_by_relation, *(law.other_relation for law in laws if law.other_relation)]
    types = [name for law in laws for name in (law.head_type, law.tail_type, *law.types) if name]
    for noun, labels, known_labels in (("relation", relations, set(graph.relations)), ("type", types, known_types)):
        for label in labels:
            if label not in known_labels:
                hint = format_suggestions(label, sorted(known_labels))
                raise FactpathError(f"{schema_file.location}: the graph has no {noun} {label!r}.{hint}")


def format_schema(schema: Schema, schema_file: SchemaFile) -> str:
    """Return the text of schema.yml. A user's `schema_file` is kept verbatim, and the other relations are appended."""
    if not schema_file.text:
        body = _HEADER + _format_relations(group_by_relation(schema))
        return f"{_CHECKSUM_PREFIX}{_compute_checksum(body)}\n{body}"
    inferred_laws = group_by_relation(tuple(law for law in schema if law.relation not in schema_file.laws_by_relation))
    if not inferred_laws:
        return schema_file.text
    text = f"{schema_file.text.rstrip()}\n{_format_relations(inferred_laws)}"
    try:
        if parse_schema(text, schema_file.location).laws_by_relation.keys() >= inferred_laws.keys():
            return text
    except FactpathError:  # nothing can follow a document in flow style, such as JSON
        pass
    return schema_file.text + "\n" + re.sub(r"(?m)^(?=.)", "# ", _format_relations(inferred_laws))


def is_generated(text: str) -> bool:
    """Return whether `text` is what a run wrote without a user's schema."""
    first_line, _, body = text.partition("\n")
    return first_line == _CHECKSUM_PREFIX + _compute_checksum(body)


def _compute_checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def _format_relations(laws_by_relation: dict[str, list[Law]]) -> str:
    blocks = []
    for relation, laws in laws_by_relation.items():
        lines = [_format_yaml({relation: {}}, is_inline=False).removesuffix(" {}")]
        for law_type in _TYPES:
            entries = [_format_law(law) for law in laws if law.law_type == law_type]
            if len(entries) == 1:
                lines.append(f"  {law_type}: {entries[0]}")
            elif entries:
                lines += [f"  {law_type}:", *(f"    - {entry}" for entry in entries)]
        blocks.append("\n" + "\n".join(lines) + "\n")
    return "".join(blocks)


def _format_law(law: Law) -> str:
    fields = tuple((name, getattr(law, name)) for name in ("holds", *_FIELDS_BY_TYPE.get(law.law_type, ())))
    statistics = ", ".join(f"{name}: {getattr(law, name)}" for name in _STATISTICS)
    return f"{{{_format_fields(fields)}, {statistics}}}"


@lru_cache(1024)  # PyYAML is slow, and thousands of relations share a few statements
def _format_fields(fields: tuple[tuple[str, Any], ...]) -> str:
    return _format_yaml({name: value for name, value in fields if value != ""}, is_inline=True)[1:-1]


def _format_yaml(mapping: dict[str, Any], *, is_inline: bool) -> str:
    return yaml.safe_dump(
        mapping, default_flow_style=is_inline, allow_unicode=True, sort_keys=False, width=2**30
    ).strip()


def _parse_relation(location: str, relation: str, entries: Any) -> list[Law]:
    if not isinstance(entries, dict):
        raise FactpathError(f"{location}: expected a mapping of laws, such as `symmetric: true`.")
    laws = []
    for law_type, value in entries.items():
        if law_type not in _TYPES:
            hint = format_suggestions(law_type, _TYPES) or f" The laws are {', '.join(_TYPES)}."
            raise FactpathError(f"{location}: there is no law {law_type!r}.{hint}")
        laws += [
            _parse_law(f"{location}, {law_type}", relation, law_type, fields)
            for fields in _expand_entry(law_type, value)
        ]
    if {law.law_type for law in laws if law.holds} >= {"symmetric", "acyclic"}:
        raise FactpathError(f"{location}: a relation cannot be both symmetric and acyclic. Remove one of the laws.")
    return laws


def _expand_entry(law_type: str, value: Any) -> Iterator[Any]:
    """Yield the fields of each law in `value`, which may be a short form or a list."""
    items = value if isinstance(value, list) else [value]
    if law_type in ENDPOINT_LAW_TYPES and items and all(isinstance(item, str) for item in items):
        items = [{"types": items}]
    main_field = "holds" if law_type == "single_valued" else _FIELDS_BY_TYPE.get(law_type, ("holds",))[0]
    for item in items:
        yield {main_field: item} if isinstance(item, str) else item


def _parse_law(location: str, relation: str, law_type: str, fields: Any) -> Law:
    if not isinstance(fields, dict):
        raise FactpathError(f"{location}: expected a value or a mapping, not a list within a list.")
    allowed_names = ["holds", *_FIELDS_BY_TYPE.get(law_type, ())]
    for name in sorted(fields.keys() - {*allowed_names, *_STATISTICS}):
        raise FactpathError(f"{location}: there is no field {name!r}. The fields are {', '.join(allowed_names)}.")
    values = {name: fields[name] for name in allowed_names if name in fields}
    values |= {name: values[name].lower() for name in ("holds", "per") if isinstance(values.get(name), str)}
    if isinstance(values.get("types"), str):
        values["types"] = [values["types"]]
    if law_type in (*PAIR_LAW_TYPES, "max_values", *ENDPOINT_LAW_TYPES):
        required_name = _FIELDS_BY_TYPE[law_type][0]
        if not values.get(required_name):
            raise FactpathError(f"{location}: {required_name} is missing.")
    if values.get("other_relation") == relation:
        raise FactpathError(f"{location}: other_relation is the relation itself. Its own inverse is `symmetric: true`.")
    try:
        return Law.model_validate({"relation": relation, "law_type": law_type, **values})
    except ValidationError as error:
        detail = error.errors()[0]
        name = detail["loc"][0]
        reason = "it must be true, likely or false" if name == "holds" else detail["msg"].lower()
        value = repr(detail["input"]) if isinstance(detail["input"], str) else "a list or a mapping"
        raise FactpathError(f"{location}: {name} is {value}, but {reason}.") from None
