"""The nodes that infer the graph's schema and list the facts that it entails."""

import numpy as np
import pandas as pd
from kedro.pipeline import Node, Pipeline

from factpath.completion.discovery import DiscoveryOptions
from factpath.completion.explanation.paths import ExplanationPath
from factpath.completion.explanation.reasons import format_paths
from factpath.graph.adjacency import edges_to_facts
from factpath.graph.schema.laws import Schema
from factpath.graph.splits import Splits
from factpath.io.graphs.schema_file import SchemaFile, build_schema, format_schema
from factpath.model import Model


def infer_schema(splits: Splits, schema_file: SchemaFile) -> tuple[Schema, str]:
    """Return the schema and the text of schema.yml. It reads the held-out facts, so only the final model gets it."""
    schema = build_schema(splits.graph, schema_file)
    return schema, format_schema(schema, schema_file)


def list_entailed_facts(model: Model, options: DiscoveryOptions) -> pd.DataFrame:
    """Return up to `options.entailed` entailed facts with their chains, shortest first."""
    predictor = model.predictor
    edges = predictor.reasoner.list_entailed_edges(model.target_relations[::2], options.entailed)
    edges = edges[~predictor.is_rejected(edges)]
    chains = predictor.reasoner.find_chains(edges)
    lines = format_paths(model.graph, [[ExplanationPath(*chains[row])] for row in range(len(edges))])
    columns = {"probability": np.ones(len(edges)), "reasons": pd.array([line for [line] in lines], "str")}
    return model.build_fact_table(edges_to_facts(edges), columns)


def create_schema_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=infer_schema,
                inputs={"splits": "checked_splits", "schema_file": "schema_file"},
                outputs=["schema", "schema_text"],
                name="infer_schema",
                namespace="completion",
            ),
            Node(
                func=list_entailed_facts,
                inputs={"model": "model", "options": "params:discovery"},
                outputs="entailed_facts",
                name="list_entailed_facts",
                namespace="completion",
            ),
        ]
    )
