"""Factpath finds the facts that a knowledge graph is missing, with probabilities and reasons."""

import gc
import os
from typing import TYPE_CHECKING, Any, overload

from factpath.core.errors import FactpathError

if TYPE_CHECKING:
    from factpath.comparison.embedding_predictor import EmbeddingPredictor
    from factpath.report.run_model import RunModel

__all__ = ["FactpathError", "fit", "load", "record_verdicts"]

# Kedro imports this package before its plugins run, so these apply to `kedro run` too.
os.environ.setdefault("KEDRO_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
# Idle OpenMP threads spin for milliseconds by default. On a busy machine that makes training ten times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
# torch caches a matmul primitive of several megabytes for each of 1,024 shapes, but sampled batch shapes never repeat.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
os.environ.setdefault("LRU_CACHE_CAPACITY", "32")


@overload
def load(folder: str | os.PathLike[str], *, model: None = None) -> RunModel: ...
@overload
def load(folder: str | os.PathLike[str], *, model: str) -> EmbeddingPredictor: ...
def load(folder: str | os.PathLike[str], *, model: str | None = None) -> RunModel | EmbeddingPredictor:
    """Load the model of a finished run. `folder` is the run directory, or the `model/` directory inside it.

    `model` selects a model of the `embeddings` pipeline instead, by its name or by its class's import path.
    """
    was_gc_enabled = gc.isenabled()
    gc.disable()  # imports create no garbage, and collections would add a third to their time
    try:
        if model is not None:
            from factpath.comparison.embedding_predictor import EmbeddingPredictor

            return EmbeddingPredictor.load(folder, model)
        from factpath.report.run_model import RunModel  # imports torch, which `factpath --help` should not wait for

        return RunModel.load(folder)
    finally:
        if not gc.get_freeze_count():  # moves all objects to the oldest generation without a scan
            gc.freeze()
            gc.unfreeze()
        if was_gc_enabled:
            gc.enable()


def fit(
    facts: Any, nodes: Any = None, relation: Any = None, effort: str = "standard", seed: int = 0, *, params: str = ""
) -> RunModel:
    """Train as `factpath run` does, and return the model with its `missing_facts` and `metrics`.

    `facts` is a DataFrame, a list of triples or dictionaries, a networkx or rdflib graph, or a path. `nodes` has the
    entities' `id`, `name`, `type` and attributes, as a DataFrame, a list of dictionaries or a path. `relation` is one
    relation to focus on, or several. `effort` is quick, standard or best. `params` has the syntax of `--params`.
    No file remains until the model's `save` writes a run's directory.
    """
    from factpath.app.fitting import fit_model

    return fit_model(facts, nodes, relation=relation, effort=effort, seed=seed, params=params)


def record_verdicts(folder: str | os.PathLike[str], verdicts: Any) -> None:
    """Store `verdicts` in the run directory `folder`, as the explorer does. If one row is invalid, none is stored.

    `verdicts` is a DataFrame or a list of dictionaries with `head`, `relation`, `tail` and `verdict`, which is
    `accepted`, `rejected`, or empty for a row to skip.
    """
    from factpath.report.reviews import record_verdict_table

    record_verdict_table(folder, verdicts)
