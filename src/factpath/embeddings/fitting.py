"""Training an embedding model on a graph, with defaults derived from the graph's size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from factpath.core.arrays import IntArray, subsample_rows
from factpath.core.options import Options
from factpath.embeddings.base import EmbeddingModel, Ranker, Regularization
from factpath.embeddings.trainer import SoftmaxTrainer
from factpath.evaluation.full_ranking import compute_model_ranks
from factpath.evaluation.metrics import compute_mrr
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.graph import Graph
from factpath.training.loop import EarlyStoppingOptions, TrainingContext, run_training, use_torch_seed

MIN_EPOCHS = 2  # the lower bound on the epoch limit that `most_edges` sets


class EmbeddingOptions(Options):
    dimensions: PositiveInt
    learning_rate: PositiveFloat
    n3: NonNegativeFloat | None
    relation_loss: NonNegativeFloat | None
    dropout: float = Field(ge=0, lt=1)
    batch: PositiveInt | None
    sample_above: PositiveInt
    negatives: PositiveInt
    schedule: EarlyStoppingOptions
    most_edges: PositiveInt | None = None


class Validator(NamedTuple):
    """The early-stopping metric, `score_model` (None without validation data), and the data that it depends on."""

    score_model: Callable[[Ranker], float] | None
    checkpoint_inputs: Sequence[Any]

    def bind_model(self, model: Ranker) -> Callable[[], float] | None:
        score_model = self.score_model
        return None if score_model is None else lambda: score_model(model)


def create_mrr_validator(graph: Graph, validation_facts: IntArray, seed: int) -> Validator:
    """Create a validator that computes the full-ranking MRR on a sample of `validation_facts`."""
    known_edges = graph.with_facts(np.concatenate([graph.facts, validation_facts])).adjacency
    sample_size = int(np.clip(60_000_000 // len(graph.nodes), 500, 3000))
    edges = facts_to_edges(subsample_rows(validation_facts, sample_size, np.random.default_rng(seed)))

    def compute_validation_mrr(model: Ranker) -> float:
        return compute_mrr(compute_model_ranks(model.score_all, edges, known_edges))

    return Validator(compute_validation_mrr if len(validation_facts) else None, [validation_facts])


def create_embedding_trainer(
    model_class: type[EmbeddingModel], graph: Graph, options: EmbeddingOptions, context: TrainingContext
) -> SoftmaxTrainer:
    """Create an untrained model and its trainer. The `options` that are None are derived from `graph`."""
    n3 = options.n3 if options.n3 is not None else _choose_n3_weight(graph)
    # Relation prediction is a more informative task in a graph with more relations.
    relation_loss_weight = (
        options.relation_loss if options.relation_loss is not None else min(len(graph.relations) / 100, 2.0)
    )
    batch_size = options.batch or int(np.clip(len(graph.adjacency.group_keys) // 50, 64, 1024))
    with use_torch_seed(context.seed):
        regularization = Regularization(n3, relation_loss_weight, options.dropout)
        model = model_class(len(graph.nodes), graph.directed_relation_count, options.dimensions, regularization)
    negative_count = options.negatives if len(graph.nodes) > options.sample_above else None
    return SoftmaxTrainer(
        model,
        graph.adjacency,
        batch_size=batch_size,
        learning_rate=options.learning_rate,
        negative_count=negative_count,
        hardware=context.hardware,
    )


def _choose_n3_weight(graph: Graph) -> float:
    """Return a higher N3 weight for fewer answers per query, since such queries overfit more easily."""
    answers_per_query = len(graph.adjacency.tails) / len(graph.adjacency.group_keys)
    return float(np.clip(0.2 / answers_per_query**1.4, 0.005, 0.09))


def train_embedding[Embedding: EmbeddingModel](
    name: str,
    model_class: type[Embedding],
    graph: Graph,
    *,
    validator: Validator,
    options: EmbeddingOptions,
    context: TrainingContext,
) -> tuple[Embedding, pd.DataFrame]:
    """Return the trained model and its history."""
    trainer = create_embedding_trainer(model_class, graph, options, context)
    cache_inputs = [model_class, graph.facts, len(graph.nodes), *validator.checkpoint_inputs, options]
    schedule = options.schedule
    if options.most_edges:
        epochs = max(round(options.most_edges / len(graph.adjacency.tails)), MIN_EPOCHS)
        schedule = schedule.model_copy(update={"epochs": min(epochs, schedule.epochs)})
    history = run_training(
        name, trainer, validator.bind_model(trainer.model), schedule, context=context, cache_inputs=cache_inputs
    )
    return cast(Embedding, trainer.model), history
