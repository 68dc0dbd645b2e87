"""An embedding model's vectors by label, and the nearest neighbours of an entity."""

from typing import Literal

import numpy as np
import pandas as pd

from factpath.core.errors import FactpathError
from factpath.embeddings.base import Ranker
from factpath.graph.graph import Graph

type EmbeddingKind = Literal["entity", "relation"]


def get_embeddings(ranker: Ranker, graph: Graph, kind: EmbeddingKind) -> pd.DataFrame:
    """Return a copy of the trained vectors, indexed by identifier. A relation's vector is that of its tail queries."""
    if kind not in ("entity", "relation"):
        raise FactpathError(f"kind must be 'entity' or 'relation', not {kind!r}.")
    vectors, labels = (
        (ranker.entities, graph.entities) if kind == "entity" else (ranker.relations[::2], graph.relations)
    )
    return pd.DataFrame(vectors.detach().numpy(), index=labels[: len(vectors)].rename(kind), copy=True)


def find_similar_entities(ranker: Ranker, graph: Graph, entity_id: int, top_k: int) -> pd.DataFrame:
    """Return the `top_k` other entities by cosine similarity. Entities without facts are left out."""
    # Any further column is a bias or a norm, and no coordinate.
    vectors = ranker.entities.detach().numpy()[:, : ranker.relations.shape[1]]
    if entity_id >= len(vectors):
        raise FactpathError(f"No training fact has the entity {graph.entities[entity_id]!r}, so it has no embedding.")
    norms = np.linalg.norm(vectors, axis=1).clip(min=1e-12)
    similarities = vectors @ vectors[entity_id] / norms / norms[entity_id]
    ids = np.flatnonzero(graph.adjacency.get_degrees(np.arange(len(vectors))) > 0)
    ids = ids[ids != entity_id]
    ids = ids[np.argsort(-similarities[ids], kind="stable")[:top_k]]
    return pd.DataFrame(
        {
            "entity": graph.entities[ids],
            "similarity": similarities[ids].clip(-1, 1).astype(float),
            "name": graph.names[ids],
            "type": graph.nodes["type"].array.take(ids),
        }
    )
