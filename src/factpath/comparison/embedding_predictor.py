"""A trained model of the `embeddings` pipeline, stored with its graph. It ranks, and gives no probabilities."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from factpath.comparison.embeddings import MODEL_REGISTRY, SCORING_BATCH_SIZE
from factpath.comparison.selection import is_import_path, load_class
from factpath.core.arrays import make_batch_slices
from factpath.core.errors import FactpathError
from factpath.embeddings.base import Ranker
from factpath.embeddings.ggat import Ggat
from factpath.graph.adjacency import edges_to_facts, to_forward_edges
from factpath.graph.graph import Graph
from factpath.inference import vectors
from factpath.inference.context import LabelEncoder, check_top
from factpath.inference.tables import build_fact_table
from factpath.names.lookup import to_fact_table
from factpath.store.graph_artifacts import deserialize_graph, serialize_graph
from factpath.store.model_directory import (
    EMBEDDING_MODELS_DIRECTORY,
    MANIFEST_FILENAME,
    ModelContents,
    read_model,
    write_model,
)
from factpath.store.run_directory import recover_commit

_WEIGHTS_FILENAME = "embedding.safetensors"


class EmbeddingPredictor:
    """`graph` also has the held-out facts, and `ranker` was created with `dimensions`.

    A `score` orders the answers of one query. It is not calibrated, and not comparable between queries.
    """

    def __init__(self, ranker: Ranker, graph: Graph, *, dimensions: int) -> None:
        self.ranker = ranker
        self.graph = graph
        self.dimensions = dimensions
        self._encoder = LabelEncoder(graph, trained_relation_count=len(ranker.relations) // 2)

    @classmethod
    def load(cls, run_directory: str | os.PathLike[str], model_name: str) -> Self:
        """`model_name` is a registered name, or a class's import path. No stored file ever names code to import."""
        run_directory = Path(run_directory).expanduser()
        recover_commit(run_directory)
        model_class = load_class(model_name) if is_import_path(model_name) else MODEL_REGISTRY.get(model_name)
        stored_name = model_class.__name__ if model_class and is_import_path(model_name) else model_name
        manifests = sorted((run_directory / EMBEDDING_MODELS_DIRECTORY).glob(f"*/{MANIFEST_FILENAME}"))
        if stored_name not in (stored_names := [path.parent.name for path in manifests]):
            raise FactpathError(
                f"{run_directory} has no embedding model {stored_name!r}. It has: {', '.join(stored_names) or 'none'}. "
                "`--pipeline embeddings` trains them."
            )
        if model_class is None:
            raise FactpathError(f"Give the import path of the class {model_name}, as in the parameter `model`.")
        contents = read_model(run_directory / EMBEDDING_MODELS_DIRECTORY / stored_name)
        dimensions = contents.manifest["dimensions"]
        ranker = _restore_ranker(model_class, contents.files[_WEIGHTS_FILENAME], dimensions)
        return cls(ranker, deserialize_graph(contents.files), dimensions=dimensions)

    def write_directory(self, directory: Path) -> None:
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.ranker.state_dict().items()}
        files = {**serialize_graph(self.graph), _WEIGHTS_FILENAME: weights}
        write_model(directory, ModelContents({"dimensions": self.dimensions}, files))

    def predict(
        self,
        head: Any = None,
        relation: Any = None,
        tail: Any = None,
        *,
        top: int = 10,
        known: bool = False,
        candidates: Iterable[Any] | None = None,
    ) -> pd.DataFrame:
        """Return the `top` tails for a `head`, or heads for a `tail`, by `score`. `known` keeps the graph's facts."""
        if relation is None or (head is None) == (tail is None):
            raise FactpathError("Give a relation, and either a head or a tail.")
        check_top(top)
        label = tail if head is None else head
        entity_id = self._encoder.entity_lookup.find_id(label)
        if entity_id >= len(self.ranker.entities):
            raise FactpathError(f"No training fact has the entity {label!r}, so it has no embedding.")
        query = np.array([[entity_id, 2 * self._encoder.find_trained_relation_id(relation) + (head is None)]])
        [scores] = self.ranker.score_all(query[:, 0], query[:, 1])
        answers = np.argsort(-scores, kind="stable")
        if (candidate_ids := self._encoder.find_candidate_ids(candidates)) is not None:
            answers = answers[np.isin(answers, candidate_ids)]
        edges = np.column_stack([query.repeat(len(answers), axis=0), answers])
        edges = (edges if known else edges[~self.graph.adjacency.contains_edges(edges)])[:top]
        return build_fact_table(self.graph, edges_to_facts(edges), {"score": scores[edges[:, 2]].astype(float)})

    def score(self, facts: Any) -> pd.DataFrame:
        """Return `facts` with the `score` of `predict(head=...)`, which is NaN if a label has no embedding."""
        table = to_fact_table(facts)
        ids = self._encoder.encode_facts(table)
        has_vectors = ((ids[:, ::2] >= 0) & (ids[:, ::2] < len(self.ranker.entities))).all(axis=1)
        rows = np.flatnonzero(has_vectors & self._encoder.is_trained_relation(ids[:, 1]))
        scores = np.full(len(ids), np.nan)
        for batch in make_batch_slices(len(rows), SCORING_BATCH_SIZE):
            scores[rows[batch]] = self.ranker.score_edges(to_forward_edges(ids[rows[batch]]))
        return table.assign(score=scores)

    def find_similar(self, entity: Any, top: int = 10) -> pd.DataFrame:
        """See `Model.find_similar`."""
        check_top(top)
        return vectors.find_similar_entities(self.ranker, self.graph, self._encoder.entity_lookup.find_id(entity), top)

    def get_embeddings(self, *, kind: vectors.EmbeddingKind = "entity") -> pd.DataFrame:
        """See `Model.get_embeddings`."""
        return vectors.get_embeddings(self.ranker, self.graph, kind)


def _restore_ranker(model_class: Any, weights: dict[str, torch.Tensor], dimensions: int) -> Ranker:
    ranker: Ranker
    with torch.random.fork_rng(devices=[]):  # constructing a module draws random initial weights
        if model_class is Ggat:
            ranker = Ggat(weights["entities"], weights["relations"], len(weights["filters"]))
        else:
            ranker = model_class(len(weights["entities"]), len(weights["relations"]), dimensions, None)
    try:
        ranker.load_state_dict(weights)
    except RuntimeError as error:
        raise FactpathError(f"The stored weights do not fit the class {model_class.__name__}: {error}") from None
    return ranker.eval()
