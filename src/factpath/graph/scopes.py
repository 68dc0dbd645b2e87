"""The scope of an identifier: the type or ID space in which it is unique."""

from collections.abc import Sequence

import pandas as pd

SCOPE = "scope"  # a column of `Graph.nodes`, only if the facts stated scopes
ENDPOINTS = ("head", "tail")


def collect_endpoint_attributes(tables: Sequence[pd.DataFrame], fields: list[str]) -> pd.DataFrame:
    """Return the distinct rows of `id` and `fields`, from the `head_FIELD` and `tail_FIELD` columns of `tables`."""
    attribute_tables = [pd.DataFrame(columns=["id", *fields], dtype="str")]
    for table in tables:
        for endpoint in ENDPOINTS:
            if column_names := {f"{endpoint}_{field}": field for field in fields if f"{endpoint}_{field}" in table}:
                attribute_tables.append(
                    table[[endpoint, *column_names]].rename(columns={endpoint: "id"} | column_names).drop_duplicates()
                )
    return pd.concat(attribute_tables, ignore_index=True).fillna("").drop_duplicates()


def add_scope_column(nodes: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Record each entity's scope, for resolving later files. The `type` from a node file may differ from it."""
    scopes = (
        collect_endpoint_attributes(tables, [SCOPE]).query("scope != ''").drop_duplicates("id").set_index("id")[SCOPE]
    )
    return nodes.assign(**{SCOPE: scopes.reindex(nodes.index, fill_value="").astype("str")}) if len(scopes) else nodes
