"""A judgment on a fact also covers its mirror and its copies."""

import numpy as np
import pandas as pd

from factpath.graph.adjacency import edges_to_facts, to_forward_edges
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.schema.index import GraphIndex
from factpath.graph.schema.laws import Schema
from factpath.graph.schema.reasoner import RelationClasses


def add_covered_facts(graph: Graph, schema: Schema, statements: pd.DataFrame) -> pd.DataFrame:
    """Append a row for each mirror and copy of the `statements` that have a `verdict` or are `negated`.

    A fact's own row takes precedence, and then the earliest row. A law that is only likely extends only verdicts, and
    not the rejection of a fact that `graph` lacks to a counterpart that it has, such as a one-way route.
    """
    verdicts = statements.get("verdict", pd.Series("", statements.index)).str.lower()
    has_verdict = verdicts.isin(["accepted", "rejected"]).to_numpy()
    is_false = ((verdicts == "rejected") | statements.get("negated", False)).to_numpy()
    facts = graph.encode_facts(statements)
    judged_rows = np.flatnonzero((facts >= 0).all(axis=1) & (has_verdict | is_false))
    if not len(judged_rows):
        return statements
    index = GraphIndex(graph)
    is_rejected_suggestion = is_false & ~graph.contains_facts(facts)
    tables = [statements]
    for is_certain in (True, False):
        laws = tuple(law for law in schema if (law.is_certain if is_certain else law.holds))
        rows, edges = RelationClasses.from_schema(index, laws).expand_edges(to_forward_edges(facts[judged_rows]))
        rows = judged_rows[rows]
        is_exception = is_rejected_suggestion[rows] & graph.adjacency.contains_edges(edges)
        is_covered = is_certain | (has_verdict[rows] & ~is_exception)
        labels = graph.get_labels(edges_to_facts(edges[is_covered]))
        tables.append(statements.iloc[rows[is_covered]].assign(**labels))
    table = pd.concat(tables, ignore_index=True)
    return table[(table.index < len(statements)) | ~table.duplicated(FACT_COLUMNS)]
