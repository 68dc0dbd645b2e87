"""Identifiers that are unique only within a scope: a type, as in PrimeKG, or a Neo4j ID space."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.scopes import ENDPOINTS, collect_endpoint_attributes

log = logging.getLogger(__name__)


class QualifiedFacts(NamedTuple):
    tables: list[pd.DataFrame]
    scopes: pd.DataFrame  # the distinct pairs of unqualified `id` and `scope`


def qualify_fact_identifiers(tables: Sequence[pd.DataFrame]) -> QualifiedFacts:
    """Rewrite each identifier that occurs in several scopes as `scope:id`."""
    scopes = collect_endpoint_attributes(tables, ["scope"]).query("scope != ''")
    colliding_ids = _find_colliding_ids(scopes)
    if not len(colliding_ids):
        return QualifiedFacts(list(tables), scopes)
    example = scopes[scopes["id"] == colliding_ids[0]]
    log.warning(
        "%d identifiers occur under several types and are read as separate entities, such as %s.",
        len(colliding_ids), " and ".join(_qualify_labels(example["id"], example["scope"], colliding_ids)[:2]),
    )  # fmt: skip
    qualified_tables = []
    for table in tables:
        qualified_columns = {
            endpoint: _qualify_labels(table[endpoint], table[f"{endpoint}_scope"], colliding_ids)
            for endpoint in ENDPOINTS
            if f"{endpoint}_scope" in table
        }
        qualified_tables.append(table.assign(**qualified_columns))
    return QualifiedFacts(qualified_tables, scopes)


def qualify_node_identifiers(nodes: pd.DataFrame, scopes: pd.DataFrame) -> pd.DataFrame:
    """Qualify node identifiers as `qualify_fact_identifiers` does, and drop homonyms from scopes that no fact uses."""
    if len(scopes):
        node_scopes = nodes["space"].mask(nodes["space"] == "", nodes["type"])
        matches_scope = pd.MultiIndex.from_arrays([nodes["id"], node_scopes]).isin(pd.MultiIndex.from_frame(scopes))
        is_homonym = ~matches_scope & nodes["id"].isin(scopes["id"])
        is_homonym &= (nodes["space"] != "") | ((node_scopes != "") & nodes["id"].isin(nodes["id"][matches_scope]))
        nodes = nodes.assign(id=_qualify_labels(nodes["id"], node_scopes, _find_colliding_ids(scopes)))[~is_homonym]
    return nodes


def check_identifier_collisions(nodes: pd.DataFrame, entities: pd.Index, scopes: pd.DataFrame) -> None:
    """Raise if facts without types use an identifier that several nodes share."""
    rows = nodes[nodes["id"].duplicated(keep=False)]
    rows = rows[(entities.get_indexer(rows["id"]) >= 0) & ~rows["id"].isin(scopes["id"])]
    rows_with_space = rows[rows["space"] != ""].drop_duplicates(["id", "space"]).assign(type=lambda rows: rows["space"])
    rows_with_type = rows[(rows["type"] != "") & (rows["name"] != "")]
    rows_with_type = rows_with_type.drop_duplicates(["source_location", "id", "type"]).drop_duplicates(
        ["source_location", "id", "name"]
    )
    for candidates, key_columns in ((rows_with_space, ["id"]), (rows_with_type, ["source_location", "id"])):
        if len(duplicates := candidates[candidates.duplicated(key_columns)]):
            source_location, label = duplicates.iloc[0][["source_location", "id"]]
            type_names = " and ".join(candidates["type"][candidates["id"] == label][:2])
            raise FactpathError(
                f"{source_location}: the identifier {label!r} stands for different nodes, of the types {type_names}, "
                "and the facts are ambiguous. Add the columns head_type and tail_type, or make identifiers unique."
            )


def _find_colliding_ids(scopes: pd.DataFrame) -> pd.Index:
    return pd.Index(scopes["id"][scopes["id"].duplicated()].unique())


def _qualify_labels(labels: pd.Series, scopes: pd.Series, colliding_ids: pd.Index) -> pd.Series:
    return labels.mask(labels.isin(colliding_ids) & (scopes != ""), scopes + ":" + labels)
