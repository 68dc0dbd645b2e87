"""Facts as Cypher statements and as KGX edges."""

import json
import re
import uuid

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS, LIST_SEPARATOR, Graph
from factpath.graph.scopes import ENDPOINTS, SCOPE

# Biolink's terms for a model's prediction that a person has accepted.
_KGX_PROVENANCE = {"knowledge_level": "prediction", "agent_type": "manual_validation_of_automated_agent"}
_INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,17}")


def restore_scoped_identifiers(facts: pd.DataFrame, graph: Graph | None) -> pd.DataFrame:
    """Turn `gene:5` back into `5` with the `head_type` or `tail_type` gene, if the input used 5 in several scopes."""
    if graph is None or SCOPE not in graph.nodes:
        return facts
    nodes = graph.nodes
    prefixes = nodes[SCOPE] + ":"
    local_ids = pd.Series(list(map(str.removeprefix, nodes.index, prefixes, strict=True)), nodes.index, "str")
    local_ids = local_ids[local_ids.duplicated(keep=False)]
    if local_ids.empty:
        return facts
    types = nodes["type"].str.split(LIST_SEPARATOR, regex=False).str[0]
    for endpoint in ENDPOINTS:
        labels = facts[endpoint]
        facts = facts.assign(
            **{endpoint: labels.map(local_ids).fillna(labels), f"{endpoint}_type": labels.map(types).fillna("")}
        )
    return facts.astype(dict.fromkeys((*ENDPOINTS, "head_type", "tail_type"), "str"))


def encode_cypher(facts: pd.DataFrame, *, key: str) -> bytes:
    """Return an idempotent statement for each fact. It matches nodes by their property `key`, and creates none."""
    lines = []
    for fact in facts.to_dict("records"):
        patterns = [
            f"({endpoint}:{_quote_name(label)})" if (label := fact.get(f"{endpoint}_type")) else f"({endpoint})"
            for endpoint in ENDPOINTS
        ]
        conditions = [f"{endpoint}.{_quote_name(key)} {_format_match(fact[endpoint])}" for endpoint in ENDPOINTS]
        lines.append(
            f"MATCH {patterns[0]} WHERE {conditions[0]} MATCH {patterns[1]} WHERE {conditions[1]} "
            f"MERGE (head)-[:{_quote_name(fact['relation'])}]->(tail);\n"
        )
    return "".join(lines).encode()


def encode_kgx_edges(facts: pd.DataFrame) -> bytes:
    """Return KGX's TSV of edges. An edge's `id` depends only on its fact, so that a second import adds nothing."""
    rows = [["id", "subject", "predicate", "object", *_KGX_PROVENANCE]]
    for fact in facts[FACT_COLUMNS].to_numpy().tolist():
        if any(re.search(r"[\t\r\n]", label) for label in fact):
            raise FactpathError(f"KGX's TSV has no quoting for the tab or line break in {tuple(fact)}.")
        rows.append([uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(fact)).urn, *fact, *_KGX_PROVENANCE.values()])
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def _format_match(identifier: str) -> str:
    """A file does not say whether the database stores `5` as text or as an integer."""
    text = json.dumps(identifier, ensure_ascii=False)  # JSON's string escapes are valid in Cypher
    return f"IN [{text}, {identifier}]" if _INTEGER_PATTERN.fullmatch(identifier) else f"= {text}"


def _quote_name(name: str) -> str:
    if re.search(r"(?i)\\u", name):  # Cypher decodes \u0060 to a backtick, which would end the name
        raise FactpathError(f"Cypher cannot quote the name {name!r}, which contains \\u.")
    return "`" + name.replace("`", "``") + "`"
