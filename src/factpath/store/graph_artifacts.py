"""A graph as files of a model directory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from factpath.graph.attributes.tables import AttributeTables
from factpath.graph.graph import FACT_COLUMNS, Graph


def serialize_graph(graph: Graph) -> dict[str, pd.DataFrame]:
    return {
        "entities.parquet": graph.nodes.reset_index(names="id"),
        "relations.parquet": pd.DataFrame({"id": graph.relations}),
        "facts.parquet": pd.DataFrame(graph.facts.astype(np.int32), columns=FACT_COLUMNS),
        **graph.attributes.export_artifacts(),
    }


def deserialize_graph(files: Mapping[str, Any]) -> Graph:
    nodes = files["entities.parquet"].set_index("id").rename_axis(None)
    relations = pd.Index(files["relations.parquet"]["id"].array)
    return Graph(nodes, relations, files["facts.parquet"].to_numpy(np.int64), AttributeTables.from_artifacts(files))
