"""Resolution of the labels in added facts and nodes to identifiers, through `NameLookup`."""

import logging

import numpy as np
import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.scopes import ENDPOINTS, SCOPE, collect_endpoint_attributes
from factpath.io.graphs.collisions import check_identifier_collisions, qualify_fact_identifiers
from factpath.io.graphs.nodes import read_node_rows
from factpath.names.lookup import NameLookup

log = logging.getLogger(__name__)


def resolve_facts(facts: pd.DataFrame, *, entities: NameLookup, relations: NameLookup) -> pd.DataFrame:
    """Replace the labels of a `to_fact_table` by identifiers. An unknown label is new; an ambiguous one raises."""
    for name in FACT_COLUMNS:
        if len(empty_rows := np.flatnonzero(facts[name] == "")):
            raise FactpathError(f"Row {empty_rows[0]} has no {name}.")
    relation_ids = relations.find_unambiguous_ids(facts["relation"])
    resolved = facts.assign(relation=facts["relation"].mask(relation_ids >= 0, relations.identifiers[relation_ids]))
    entity_ids = {
        endpoint: entities.find_unambiguous_ids(facts[endpoint], scopes=entities.get_scopes(facts, endpoint))
        for endpoint in ENDPOINTS
    }
    _check_scope_conflicts(facts, entity_ids, entities)
    qualified_facts = qualify_fact_identifiers([facts])[0][0]
    for endpoint, ids in entity_ids.items():
        labels = qualified_facts[endpoint]
        if f"{endpoint}_scope" in facts:
            scopes = facts[f"{endpoint}_scope"]
            # Without its scope, the new entity's label would mean an entity that the graph has.
            is_label_in_use = facts.index.isin(entities.find_matches(facts[endpoint])["row"]) & (scopes != "")
            labels = labels.mask(is_label_in_use, scopes + ":" + facts[endpoint])
        resolved[endpoint] = labels.mask(ids >= 0, entities.identifiers[ids])
        if (is_alias := (ids >= 0) & (resolved[endpoint] != facts[endpoint])).any():
            row = is_alias.idxmax()
            log.info(
                "%d %ss name existing entities: %r is %r",
                is_alias.sum(),
                endpoint,
                facts[endpoint][row],
                resolved[endpoint][row],
            )
    return resolved


def resolve_nodes(rows: pd.DataFrame, *, graph: Graph, facts: pd.DataFrame, old_entity_count: int) -> pd.DataFrame:
    """Return node `rows` with resolved identifiers, then the endpoint names and types of resolved `facts`.

    `graph` has the new entities after its first `old_entity_count`. Rows about other entities are omitted.
    """
    entities = NameLookup.from_entities(graph)
    scopes = rows["space"].mask(rows["space"] == "", rows["type"])
    ids = entities.find_unambiguous_ids(rows["id"], scopes=scopes)
    # As in a run, a node's type need not be spelled as in the facts, unless another row fits better.
    unscoped_ids = graph.entities.get_indexer(rows["id"])
    is_unmatched = (ids < 0) & (unscoped_ids >= 0) & ~np.isin(unscoped_ids, ids)
    ids = np.where(is_unmatched & (unscoped_ids >= old_entity_count) & (rows["space"] == ""), unscoped_ids, ids)
    _check_type_conflicts(rows[is_unmatched & (ids < 0)], graph, facts)
    resolved_rows = rows.assign(id=graph.entities[ids])[ids >= 0]
    new_entities = graph.entities[old_entity_count:]
    check_identifier_collisions(
        resolved_rows, new_entities, collect_endpoint_attributes([facts], [SCOPE]).query("scope != ''")
    )
    endpoint_attributes = collect_endpoint_attributes([facts], ["name", "type"])
    return read_node_rows([], resolved_rows, endpoint_attributes[endpoint_attributes["id"].isin(new_entities)])


def _check_scope_conflicts(facts: pd.DataFrame, entity_ids: dict[str, np.ndarray], entities: NameLookup) -> None:
    """Raise if an untyped entity, which matches its label in any scope, is matched in several scopes."""
    endpoints = collect_endpoint_attributes(
        [facts.assign(**{f"{endpoint}_entity": ids for endpoint, ids in entity_ids.items()})], [SCOPE, "entity"]
    )
    endpoints = endpoints.reindex(columns=["id", SCOPE, "entity"], fill_value="").query("scope != '' and entity >= 0")
    endpoints = endpoints[~entities.has_scope(endpoints["entity"].to_numpy(int), endpoints[SCOPE])]
    if len(duplicates := endpoints[endpoints.duplicated(["id", "entity"], keep=False)]):
        label = duplicates["id"].iloc[0]
        scopes = " and ".join(duplicates.loc[duplicates["id"] == label, SCOPE])
        raise FactpathError(
            f"{label!r} occurs under the types {scopes}, and the model does not say which its entity {label!r} has. "
            "Give the new one another identifier."
        )


def _check_type_conflicts(rows: pd.DataFrame, graph: Graph, facts: pd.DataFrame) -> None:
    """Raise if one of `rows`, which reuse an identifier with another type, also has another name."""
    nodes = graph.nodes.loc[rows["id"]].set_axis(rows.index)
    untyped_labels = [
        facts[endpoint][facts.get(f"{endpoint}_scope", facts[endpoint].str[:0]) == ""] for endpoint in ENDPOINTS
    ]
    is_conflict = (rows["name"] != "") & (nodes["name"] != rows["name"]) & rows["id"].isin(pd.concat(untyped_labels))
    if is_conflict.any():
        row = rows.loc[is_conflict.idxmax()]
        raise FactpathError(
            f"{row['source_location']}: the identifier {row['id']!r} has the type {row['type']}, "
            f"but in the model the type {nodes['type'][row.name]}. "
            "Give the facts head_type and tail_type columns, or use unique identifiers."
        )
