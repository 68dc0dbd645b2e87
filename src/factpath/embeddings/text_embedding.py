"""An embedding computed from each entity's text, so that it applies to entities without facts."""

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import FloatArray, IntArray, make_batch_slices
from factpath.core.options import Options
from factpath.embeddings.base import EmbeddingModel
from factpath.embeddings.fitting import Validator
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.graph import Graph
from factpath.training.hardware import to_model_device
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    make_shuffled_batches,
    run_training,
    take_gradient_step,
    use_torch_seed,
)

INVERSE_TEMPERATURE = 20.0
DROPOUT = 0.1


class TextEmbeddingOptions(Options):
    hidden: PositiveInt
    learning_rate: PositiveFloat
    edges: PositiveInt
    schedule: EarlyStoppingOptions


class TextEmbeddingModel(EmbeddingModel):
    """Two towers under a contrastive loss with in-batch and self negatives, after SimKGC (Wang et al., 2022).

    Departures: the text encoder is frozen, and only a residual layer on top of it is trained. The relation
    is not encoded as text: it selects the bias and gate of a second residual layer, which maps the head's vector to
    the query vector.
    """

    def __init__(self, entity_count: int, relation_count: int, dimensions: int, hidden_size: int) -> None:
        super().__init__(entity_count, relation_count, dimensions)
        self.up, self.down = nn.Linear(dimensions, hidden_size), nn.Linear(hidden_size, dimensions)
        self.biases = nn.Parameter(0.5 * torch.randn(relation_count, hidden_size))
        self.gates = nn.Parameter(torch.ones(relation_count, hidden_size))

    def query(self, head_vectors: Tensor, relations: Tensor) -> Tensor:
        scaled_heads = head_vectors * head_vectors.shape[1] ** 0.5
        hidden = functional.gelu(self.up(scaled_heads) + self.biases[relations]) * self.gates[relations]
        query_vectors = scaled_heads * (1 + self.relations[relations]) + self.down(
            functional.dropout(hidden, DROPOUT, self.training)
        )
        return INVERSE_TEMPERATURE * functional.normalize(query_vectors.float())


class _ContrastiveTrainer:
    """Trains both towers. The entity table is not trained: `update_entity_table` computes it from the texts."""

    def __init__(
        self, text_embeddings: FloatArray, graph: Graph, options: TextEmbeddingOptions, context: TrainingContext
    ) -> None:
        width = text_embeddings.shape[1]
        self.hardware = context.hardware
        self.embedding_model = TextEmbeddingModel(
            len(graph.nodes), graph.directed_relation_count, width, options.hidden
        )
        layers = nn.Linear(width, options.hidden), nn.GELU(), nn.Dropout(DROPOUT), nn.Linear(options.hidden, width)
        self.tower = nn.Sequential(*layers)
        self.model = nn.ModuleList([self.embedding_model, self.tower]).to(self.hardware.device)
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), options.learning_rate, weight_decay=0.05, fused=True
        )
        self.text_embeddings = torch.as_tensor(text_embeddings * width**0.5)
        self.edges = facts_to_edges(graph.facts)
        self.epoch_size = options.edges

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        rows = rng.permutation(len(self.edges))[: self.epoch_size]
        return make_shuffled_batches(rows, int(np.clip(len(rows) // 40, 64, 1024)), rng)

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        entities, inverse_indices = np.unique(self.edges[batch][:, ::2], return_inverse=True)
        use_bfloat16 = self.hardware.dtype == torch.bfloat16
        heads, tails = to_model_device(inverse_indices, self.model).T
        relations = to_model_device(self.edges[batch, 1], self.model)
        with (
            use_torch_seed(int(rng.integers(2**31))),
            torch.autocast(self.hardware.device.type, torch.bfloat16, use_bfloat16),
        ):
            vectors = self.encode_entities(entities)
            scores = self.embedding_model.query(vectors.index_select(0, heads), relations) @ vectors.T
        return take_gradient_step(self.optimizer, functional.cross_entropy(scores.float(), tails))

    def encode_entities(self, entities: IntArray | slice) -> Tensor:
        text_embeddings = to_model_device(self.text_embeddings[entities], self.model)
        return functional.normalize(text_embeddings + self.tower(text_embeddings))

    @torch.no_grad()
    def update_entity_table(self, entity_count: int) -> TextEmbeddingModel:
        self.embedding_model.entities.data = torch.cat(
            [self.encode_entities(batch) for batch in make_batch_slices(entity_count, 4096)]
        )
        return self.embedding_model


def train_text_embedding(
    name: str,
    text_embeddings: FloatArray,
    graph: Graph,
    *,
    validator: Validator,
    options: TextEmbeddingOptions,
    context: TrainingContext,
) -> tuple[TextEmbeddingModel, pd.DataFrame]:
    """Return the trained model and its history.

    `text_embeddings` has a unit vector for each entity of `graph`, optionally followed by those of additional
    entities. The model gets a row for each.
    """
    # Noise breaks ties between equal texts, which rounding would otherwise break differently in each batch.
    noise = np.random.default_rng(context.seed).standard_normal(text_embeddings.shape, np.float32)
    text_embeddings = text_embeddings + noise * np.float32(1e-3)
    with use_torch_seed(context.seed):
        trainer = _ContrastiveTrainer(text_embeddings, graph, options, context)
    entity_count = len(graph.nodes)
    score_model = validator.score_model
    validate = (lambda: score_model(trainer.update_entity_table(entity_count))) if score_model else None
    history = run_training(
        name,
        trainer,
        validate,
        options.schedule,
        context=context,
        cache_inputs=[text_embeddings[:entity_count], graph.facts, *validator.checkpoint_inputs, options],
    )
    return trainer.update_entity_table(len(text_embeddings)), history
