"""The embedding family. Each model trains once, and is evaluated by full ranking and by task ranking."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from factpath.comparison import baselines
from factpath.comparison.data import ModelInputs
from factpath.comparison.family import Family, ModelSpec
from factpath.comparison.model_run import ModelRun, Predictions, TrainedModel
from factpath.comparison.selection import CUSTOM_MODELS, get_options_field
from factpath.core.arrays import FloatArray, IntArray, make_batch_slices
from factpath.core.options import Options
from factpath.embeddings.base import EmbeddingModel, Ranker
from factpath.embeddings.complex import ComplEx
from factpath.embeddings.conve import ConvE
from factpath.embeddings.distmult import DistMult
from factpath.embeddings.fitting import EmbeddingOptions, Validator, create_mrr_validator, train_embedding
from factpath.embeddings.ggat import Ggat, GgatOptions, train_ggat
from factpath.embeddings.transe import TransE
from factpath.evaluation.full_ranking import compute_model_ranks
from factpath.evaluation.task_ranking import compute_mean_average_precision
from factpath.graph.graph import Graph
from factpath.graph.splits import TRAIN, VALID
from factpath.graph.tasks import Task, split_scores_by_task

MODEL_REGISTRY: dict[str, type[Ranker]] = {
    "transe": TransE,
    "distmult": DistMult,
    "complex": ComplEx,
    "conve": ConvE,
    "ggat": Ggat,
}
SCORING_BATCH_SIZE = 4096


class EmbeddingsOptions(Options):
    transe: EmbeddingOptions
    distmult: EmbeddingOptions
    complex: EmbeddingOptions
    conve: EmbeddingOptions
    ggat: GgatOptions
    own: EmbeddingOptions


def train_embedding_model(
    run: ModelRun, *, model_class: type[EmbeddingModel], options: EmbeddingOptions
) -> TrainedModel:
    """Train on the training graph. Every family that needs the model uses the same checkpoint."""
    model, history = train_embedding(
        f"embeddings/{run.model_name}",
        model_class,
        run.inputs.data.splits.training_graph,
        validator=_create_validator(run.inputs),
        options=options,
        context=run.context,
    )
    return TrainedModel(model, history["seconds"].sum(), history, options)


def train_ggat_model(
    run: ModelRun, *, model_class: type[Ggat], options: GgatOptions, pretrained: TrainedModel
) -> TrainedModel:
    """Train G-GAT from `pretrained` TransE. Its history continues that of TransE."""
    model, history = train_ggat(
        f"embeddings/{run.model_name}",
        run.inputs.data.splits.training_graph,
        pretrained.state,
        validator=_create_validator(run.inputs),
        options=options,
        context=run.context,
    )
    if pretrained.history is not None:
        history = pd.concat([pretrained.history, history.assign(epoch=history["epoch"] + len(pretrained.history))])
    return TrainedModel(model, history["seconds"].sum(), history, options)


def pretrain_embedding(run: ModelRun, model_name: str, options: EmbeddingsOptions) -> TrainedModel:
    """Train the registered model `model_name` with its dependencies, for a model that has no edge to its node."""
    spec = FAMILY.models[model_name]
    arguments = {"options": getattr(options, get_options_field(model_name, EmbeddingsOptions))}
    if spec.dependency:
        arguments["pretrained"] = pretrain_embedding(run, spec.dependency, options)
    return spec.train(replace(run, model_name=model_name), model_class=spec.model_class, **arguments)


def build_vector_table(model: Ranker, graph: Graph) -> pd.DataFrame:
    """Return the vector of each entity, relation and inverse relation of the training `graph`."""
    return pd.DataFrame(
        {
            "kind": ["entity"] * len(graph.nodes) + ["relation", "inverse relation"] * len(graph.relations),
            "id": graph.entities.append(graph.relations.repeat(2)),
            "vector": [row for table in (model.entities, model.relations) for row in table.detach().numpy()],
        }
    )


def _create_validator(inputs: ModelInputs) -> Validator:
    """Validate by the tasks' MAP on a benchmark with predefined tasks, and otherwise by MRR."""
    data = inputs.data
    if not data.predefined_tasks:
        return create_mrr_validator(data.splits.training_graph, data.splits.validation_facts, data.seed)
    tasks = [task for task in inputs.tasks if len(task.get_positive_rows(VALID))]

    def compute_mean_map(model: Ranker) -> float:
        return float(np.mean([_compute_validation_map(model, task) for task in tasks]))

    return Validator(compute_mean_map if tasks else None, [data.cache_key])


def _compute_validation_map(model: Ranker, task: Task) -> float:
    rows = task.get_rows(VALID)
    scores = _score_edges(model, task.edges[rows])
    return compute_mean_average_precision(task.query_ids[rows], task.is_positive[rows], scores)


def _score_edges(model: Ranker, edges: IntArray) -> FloatArray:
    """Score `edges`. A tail that is not in the training graph ranks last, as in full ranking."""
    batches = make_batch_slices(len(edges), SCORING_BATCH_SIZE)
    scores = np.concatenate([model.score_edges(edges[batch]) for batch in batches])
    return np.where(edges[:, 2] < len(model.entities), scores, np.finfo(np.float32).min)


def _predict_links(run: ModelRun, trained: TrainedModel) -> Predictions:
    tasks = run.inputs.tasks
    splits = run.inputs.data.splits
    holdout_edges = np.concatenate([task.edges[task.split_ids != TRAIN] for task in tasks])
    scores = split_scores_by_task(tasks, _score_edges(trained.state, holdout_edges))
    score_entities = partial(trained.state.score_widely, entity_count=len(splits.graph.nodes))

    def rank_edges(edges: IntArray) -> FloatArray:
        progress_label = f"Ranking with {run.model_name}"
        return compute_model_ranks(score_entities, edges, splits.graph.adjacency, progress_label=progress_label)

    return Predictions(scores, ranks=baselines.build_full_rank_table(splits, rank_edges))


def _create_spec(model_name: str, model_class: type[Ranker] | None) -> ModelSpec:
    spec = ModelSpec(
        train=train_embedding_model,
        predict=_predict_links,
        model_class=model_class,
        parameters={"options": f"embeddings.{get_options_field(model_name, EmbeddingsOptions)}"},
        datasets=["tasks"],
    )
    return replace(spec, train=train_ggat_model, dependency="transe") if model_class is Ggat else spec


FAMILY = Family(
    name="embeddings",
    models={name: _create_spec(name, model_class) for name, model_class in MODEL_REGISTRY.items()},
    baselines=baselines.FULL_RANKING_BASELINES,
    base_class=EmbeddingModel,
    custom_spec=_create_spec(CUSTOM_MODELS, None),
    trains_per_task=False,
)
