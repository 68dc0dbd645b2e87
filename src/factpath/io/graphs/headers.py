"""The recognized column names of fact tables and node tables."""

import re
import unicodedata
from collections.abc import Collection

from factpath.graph.graph import FACT_COLUMNS
from factpath.io.tables.table import find_columns, normalize_header

# In order of preference: KGX has both `subject` and `from`, and only the first contains identifiers.
_ENDPOINT_ALIASES = [
    pair.split("/")
    for pair in re.findall(
        r"\S+",
        "~from/~to :startid/:endid head/tail subject/object xindex/yindex source/target from/to start/end src/dst "
        "source/destination headid/tailid headentity/tailentity subjectid/objectid sourceid/targetid srcid/dstid "
        "sourcenode/targetnode fromid/toid startid/endid startnode/endnode xid/yid node1/node2 entity1/entity2 "
        "headname/tailname subjectname/objectname sourcename/targetname xname/yname h/t s/o "
        "头实体/尾实体 主语/宾语 主体/客体 实体1/实体2 起点/终点 头/尾 头节点/尾节点 源节点/目标节点 "
        "实体/属性值 实体/值",
    )
]
# These names are too general to count apart from their pair.
_PAIRED_ENDPOINT_ALIASES = [
    pair.split("/")
    for pair in (
        "sub/obj subj/obj participanta/participantb fromnodeid/tonodeid fromnode/tonode sourceentity/targetentity "
        "srcid/tgtid"
    ).split()
]
# With a relation these are endpoints. Without one they are no sign of an edge list.
_VALUE_ALIASES = [["item", "value"], ["subject", "value"], ["entity", "value"], ["n", "m"]]
_LOADER_ENDPOINTS = [{":startid", ":endid"}, {"~from", "~to"}]
_CYPHER_TYPE = re.compile(r"(?i)type\(\w+\)|\w+\.(?:type|label)|relation(?:ship)?|rel|predicate")
_CYPHER_ENDPOINT = re.compile(r"(?i)(?:element)?id\((\w+)\)|(\w+)\.(`[^`]+`|\w+)")
_CYPHER_VARIABLE_PAIRS = [["a", "b"], ["n", "m"], ["n1", "n2"], ["s", "t"], *_ENDPOINT_ALIASES]
_CYPHER_KEY_PROPERTIES = ["", "id", "identifier", "uri", "name", "title"]  # "" stands for `id(a)`
_OTHER_FACT_ALIASES = {
    "relation": "~label :type relation predicate metaedge relationship relationtype relationshiptype edgetype "
    "relationid predicateid relationname property type rel edge interaction interactiontype reltype "
    "prop pred kind labele edgelabel label r p attribute key "
    "关系 谓语 谓词 关系类型 关系名称 属性",
    "negated": "negated",
}
_ENDPOINT_ATTRIBUTE_SUFFIXES = {
    "type": ["type", "kind", "category", "labels", "类型", "类别"],
    "name": ["name", "label", "名称"],
}
_NODE_ALIASES = {
    "id": "nodeindex ~id :id id identifier nodeid entityid node entity curie iri uri 编号 标识 实体",
    "name": "name nodename entityname displayname label title nameen labelen symbol desc code 名称 名字",
    "synonyms": "synonyms synonym aliases alias 别名",
    "type": "~label :label type kind category nodetype entitytype class labels labelv 类型 类别",
    "category": "category",  # in addition to `type`
    "description": "description definition text 描述 简介",
}
_NODE_KEY_NAMES = {"~id", "id", "identifier", "nodeid", "entityid", "name", "编号"}
_EXTRA_NAME_COLUMN = re.compile(
    r"(?i)(?:name|label)[ _:@-][a-z]{2}(?:[_-]\w+)?|(?:code|symbol)(?::string)?|[中英]文名称?"
)


def find_fact_columns(header: list[str], *, column_names: dict[str, str] | None = None) -> dict[str, int]:
    """Return the indices of head, relation, tail and `negated`, where present. `column_names` overrides the aliases."""
    keys = set(normalize_header(header))
    # A complete pair takes precedence: with `from` and `to`, a `source` column is provenance.
    all_pairs = _ENDPOINT_ALIASES + _PAIRED_ENDPOINT_ALIASES + _VALUE_ALIASES
    alias_pairs = [pair for pair in all_pairs if keys.issuperset(pair)] or _ENDPOINT_ALIASES
    aliases = {"head": " ".join(head for head, _ in alias_pairs), "tail": " ".join(tail for _, tail in alias_pairs)}
    indices = find_columns(header, aliases | _OTHER_FACT_ALIASES | (column_names or {}))
    if column_names or indices.keys() >= set(FACT_COLUMNS):
        return indices
    return indices | (_find_cypher_columns(header) or _find_labelled_variables(header))


def list_relation_columns(header: list[str], used_indices: Collection[int]) -> list[int]:
    """Return the indices of the columns that are named like a relation, best first."""
    keys = normalize_header(header)
    # KGX has the relation in `predicate`, and its source's own term, if any, in `relation`.
    preferred_names = ["predicate"] if {"subject", "object"} <= set(keys) else []
    names = dict.fromkeys(preferred_names + _OTHER_FACT_ALIASES["relation"].split())
    return [keys.index(name) for name in names if name in keys and keys.index(name) not in used_indices]


def is_loader_header(header: list[str]) -> bool:
    """Return whether `header` marks its endpoints as Neo4j's or Gremlin's bulk loader requires."""
    keys = set(normalize_header(header))
    return any(keys >= endpoints for endpoints in _LOADER_ENDPOINTS)


def is_edges_header(header: list[str]) -> bool:
    """Return whether `header` names both endpoints. It need not name a relation."""
    keys = set(normalize_header(header))
    has_pair = any(keys.issuperset(pair) for pair in _ENDPOINT_ALIASES + _PAIRED_ENDPOINT_ALIASES)
    return has_pair or bool(_find_labelled_variables(header))


def _find_labelled_variables(header: list[str]) -> dict[str, int]:
    """Return the columns of Wikidata's query results, where `itemLabel` stands beside `item`, or {}."""
    names = set(header)
    label_names = {name for name in names if name.endswith("Label") and name.removesuffix("Label") in names}
    indices = [index for index, name in enumerate(header) if name not in label_names]
    if len(label_names) < 2 or len(indices) > len(FACT_COLUMNS):
        return {}
    if len(indices) < len(FACT_COLUMNS):
        return dict(zip(["head", "tail"], indices, strict=False))
    [relation_index, *_] = [*(index for index in list_relation_columns(header, []) if index in indices), indices[1]]
    head_index, tail_index = (index for index in indices if index != relation_index)
    return {"head": head_index, "relation": relation_index, "tail": tail_index}


def _find_cypher_columns(header: list[str]) -> dict[str, int]:
    """Return the columns of a Cypher result such as `a.name, type(r), b.name`, or {}."""
    header = [unicodedata.normalize("NFKC", name[:200]) for name in header]
    relation_indices = [index for index, name in enumerate(header) if _CYPHER_TYPE.fullmatch(name)]
    if not relation_indices:
        return {}
    relation_index = min(relation_indices, key=lambda index: "(" not in header[index])
    relation_variable = re.sub(r"(?i)type\(|\)|\..*", "", header[relation_index])
    ranked_indices: dict[str, list[tuple[int, int]]] = {}  # by variable
    for index, name in enumerate(header):
        if (match := _CYPHER_ENDPOINT.fullmatch(name)) and (match[1] or match[2]) != relation_variable:
            key = (match[3] or "").lower()
            if key in _CYPHER_KEY_PROPERTIES or "(" in header[relation_index]:
                rank = [*_CYPHER_KEY_PROPERTIES, key].index(key)
                ranked_indices.setdefault(match[1] or match[2], []).append((rank, index))
    if len(ranked_indices) != 2:
        return {}
    variables = list(ranked_indices)
    if variables[::-1] in _CYPHER_VARIABLE_PAIRS:
        variables.reverse()
    (_, head_index), (_, tail_index) = (min(ranked_indices[variable]) for variable in variables)
    return {"head": head_index, "relation": relation_index, "tail": tail_index}


def is_facts_header(header: list[str], *, column_names: dict[str, str] | None = None) -> bool:
    if not column_names and is_loader_header(header):
        return True
    return set(column_names or FACT_COLUMNS) <= find_fact_columns(header, column_names=column_names).keys()


def find_endpoint_columns(header: list[str], column_indices: dict[str, int]) -> dict[str, int]:
    """Return the indices of `head_type`, `tail_name` and so on, matched by stem: `x_type` belongs to `x_id`."""
    keys = normalize_header(header)
    attribute_indices: dict[str, int] = {}
    stems = {
        endpoint: re.sub(r"(?:index|id|name)$", "", keys[column_indices[endpoint]]) for endpoint in ("head", "tail")
    }
    for field, suffixes in _ENDPOINT_ATTRIBUTE_SUFFIXES.items():
        aliases = {
            f"{endpoint}_{field}": " ".join(stem + suffix for suffix in suffixes)
            for endpoint, stem in stems.items()
            if stem
        }
        pair_indices = find_columns(header, aliases)
        if len(pair_indices) == 2 and not set(pair_indices.values()) & set(column_indices.values()):
            attribute_indices |= pair_indices
    return attribute_indices


def parse_id_space(column_name: str) -> str:
    """Return the Neo4j ID space of a column: `City` for `:START_ID(City)` or `code:ID(City)`."""
    match = re.search(r":(?:START_|END_)?ID\(([^()]+)\)", column_name, re.IGNORECASE)
    return match[1] if match else ""


def find_node_columns(header: list[str]) -> dict[str, int]:
    column_indices = find_columns(header, _NODE_ALIASES)
    # The graph's labels are the names themselves. GraphRAG's entities have an `id` that no relationship uses.
    if "name" in column_indices and ("id" not in column_indices or "human_readable_id" in header):
        column_indices["id"] = column_indices.pop("name")
    used_indices = set(column_indices.values())
    extra_indices = [
        index for index, name in enumerate(header) if _EXTRA_NAME_COLUMN.fullmatch(name) and index not in used_indices
    ]
    return column_indices | {f"name {index}": index for index in extra_indices}


def is_attributes_header(header: list[str]) -> bool:
    """Return whether `header` has a key and other columns. That suffices for a file that is known to contain nodes."""
    keys = normalize_header(header)
    return len(keys) >= 2 and not _NODE_KEY_NAMES.isdisjoint(keys)


def is_nodes_header(header: list[str]) -> bool:
    column_indices = find_node_columns(header)
    return "id" in column_indices and (len(column_indices) >= 2 or ":id" in normalize_header(header))
