"""G-GAT (KBGAT): graph attention as the encoder, and ConvKB as the decoder."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_group_offsets, select_top_k_per_group
from factpath.core.options import Options
from factpath.embeddings.base import Ranker
from factpath.embeddings.fitting import Validator
from factpath.embeddings.transe import TransE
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

ATTENTION_HEAD_COUNT = 2
ENCODER_STEPS_PER_EPOCH = 10
DECODER_STEPS_PER_EPOCH = 400
MARGIN = 1.0


class GgatOptions(Options):
    dimensions: PositiveInt
    neighbours: PositiveInt
    filters: PositiveInt
    negatives: PositiveInt
    learning_rate: PositiveFloat
    encoder_epochs: PositiveInt
    schedule: EarlyStoppingOptions


class TripleAttention(nn.Module):
    """h' = ELU(sum of a c) over an entity's triples, with c = W [h; t; r] and a = softmax of LeakyReLU(w . c).

    c is linear in its three parts, so no vector is built for any one triple.
    """

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.head_projection = nn.Linear(input_size, output_size, bias=False)
        self.tail_projection = nn.Linear(input_size, output_size, bias=False)
        self.relation_projection = nn.Linear(input_size, output_size, bias=False)
        self.attention = nn.Parameter(0.1 * torch.randn(output_size))

    def forward(self, entities: Tensor, relations: Tensor, edges: Tensor, edge_offsets: Tensor) -> Tensor:
        """Return the new entity vectors. `edges` [3, n] are sorted by head, and start at its `edge_offsets` entry."""
        edge_heads, edge_relations, edge_tails = edges
        head_table = self.head_projection(entities)
        relation_table = self.relation_projection(relations)
        tail_table = self.tail_projection(entities)
        tables = head_table, relation_table, tail_table
        logits = torch.stack(
            [(table @ self.attention).index_select(0, ids) for table, ids in zip(tables, edges, strict=True)]
        )
        exp_logits = functional.leaky_relu(logits.sum(0), 0.2).clamp(max=30).exp()
        normalizers = exp_logits.new_zeros(len(entities)).index_add(0, edge_heads, exp_logits)
        weights = exp_logits / normalizers.index_select(0, edge_heads)
        relation_sums = functional.embedding_bag(
            edge_relations, relation_table, edge_offsets, mode="sum", per_sample_weights=weights
        )
        tail_sums = functional.embedding_bag(
            edge_tails, tail_table, edge_offsets, mode="sum", per_sample_weights=weights
        )
        return functional.elu(head_table + relation_sums + tail_sums)


class GraphAttentionEncoder(nn.Module):
    """Two layers of attention, the first with several heads, plus a residual connection."""

    def __init__(self, graph: Graph, initial_model: TransE, options: GgatOptions, rng: np.random.Generator) -> None:
        super().__init__()
        vectors = initial_model.entities.detach()[:, :-1]
        width = ATTENTION_HEAD_COUNT * math.ceil(options.dimensions / ATTENTION_HEAD_COUNT)
        scale = vectors.norm(dim=1).mean()
        self.entities = nn.Buffer(vectors / scale, persistent=False)
        self.relations = nn.Parameter(initial_model.relations.detach() / scale)
        self.first_layer_heads = nn.ModuleList(
            TripleAttention(vectors.shape[1], width // ATTENTION_HEAD_COUNT) for _ in range(ATTENTION_HEAD_COUNT)
        )
        self.second_layer = TripleAttention(width, width)
        self.residual = nn.Linear(vectors.shape[1], width, bias=False)
        self.relation_projection = nn.Linear(vectors.shape[1], width, bias=False)
        nn.init.orthogonal_(self.residual.weight)
        self.relation_projection.load_state_dict(self.residual.state_dict())  # preserves TransE's initial geometry
        edges = facts_to_edges(graph.facts)
        edges = edges[select_top_k_per_group(edges[:, 0], rng.random(len(edges)), options.neighbours)]
        edge_offsets = compute_group_offsets(edges[:, 0], len(vectors))[:-1]
        self.edges = nn.Buffer(torch.as_tensor(edges.T.copy()), persistent=False)
        self.edge_offsets = nn.Buffer(torch.as_tensor(edge_offsets.copy()), persistent=False)

    def forward(self) -> tuple[Tensor, Tensor]:
        hidden = torch.cat(
            [head(self.entities, self.relations, self.edges, self.edge_offsets) for head in self.first_layer_heads],
            dim=1,
        )
        relations = self.relation_projection(self.relations)
        entities = self.second_layer(hidden, relations, self.edges, self.edge_offsets) + self.residual(self.entities)
        return functional.normalize(entities), relations


class Ggat(Ranker):
    """Nathani, Chauhan, Sharma and Kaul (2019).

    `GraphAttentionEncoder` starts from TransE and minimizes a margin loss on |h + r - t|. Its output feeds ConvKB:
    score = w . ReLU([h; r; t] * filters), with 1x3 filters and a soft-margin loss.

    Departures: an entity attends to a sample of its triples, inverses included, and to no two-hop shortcuts.
    Entities keep their TransE vectors in the encoder and its output in the decoder. Negatives are never checked
    against held-out facts, and ties get their mean rank: the published result did otherwise (Sun et al., 2020).
    """

    def __init__(self, entities: Tensor, relations: Tensor, filter_count: int) -> None:
        super().__init__()
        standard_deviation = entities.std()
        self.entities = nn.Parameter(entities / standard_deviation, requires_grad=False)
        self.relations = nn.Parameter(relations / standard_deviation)
        # The filters start near +-(h + r - t), so the initial score approximates the encoder's.
        signs = torch.tensor([1.0, -1.0]).repeat(filter_count)[:filter_count, None]
        self.filters = nn.Parameter(signs * torch.tensor([1.0, 1.0, -1.0, 0.0]) + 0.2 * torch.randn(filter_count, 4))
        self.output = nn.Parameter(
            torch.full((filter_count, entities.shape[1]), -4 / filter_count / entities.shape[1] ** 0.5)
        )
        self.bias = nn.Parameter(torch.tensor(1.5 * entities.shape[1] ** 0.5))

    def forward(self, heads: IntArray, relations: IntArray, tails: IntArray) -> Tensor:
        """Return the scores of `tails` [queries, candidates]."""
        candidates = self.vectors_of(tails.ravel()).unflatten(0, tails.shape)
        features = torch.addcmul(
            self._compute_query_features(heads, relations)[:, None], candidates[:, :, None], self.filters[:, 2:3]
        )
        return features.relu_().flatten(2) @ self.output.flatten() + self.bias

    def _compute_query_features(self, heads: IntArray, relations: IntArray) -> Tensor:
        """Return [queries, filters, dimensions]: the convolution without its tail term."""
        relation_vectors = self.relations.index_select(0, to_model_device(relations, self))
        head_tap, relation_tap, _, offset = self.filters.split(1, dim=1)
        return self.vectors_of(heads)[:, None] * head_tap + relation_vectors[:, None] * relation_tap + offset

    @torch.no_grad()
    def score_edges(self, edges: IntArray) -> FloatArray:
        return self(edges[:, 0], edges[:, 1], edges[:, 2:])[:, 0].cpu().numpy()

    @torch.no_grad()
    def score_all(self, heads: IntArray, relations: IntArray) -> FloatArray:
        tensors = self._compute_query_features(heads, relations), self.entities, self.filters[:, 2], self.output
        return _convolve_all(*(tensor.detach().contiguous().cpu().numpy() for tensor in tensors)) + self.bias.item()


@parallel.vector_kernel
def _convolve_all(queries: FloatArray, entities: FloatArray, taps: FloatArray, output: FloatArray) -> FloatArray:
    scores = np.empty((len(queries), len(entities)), np.float32)
    flat_queries = queries.reshape(len(queries), -1)
    weights = output.ravel()
    for entity in range(len(entities)):
        tail_term = np.outer(taps, entities[entity]).ravel()
        for query in range(len(queries)):
            total = np.float32(0)
            query_features = flat_queries[query]
            for cell in range(len(tail_term)):
                value = query_features[cell] + tail_term[cell]
                total += weights[cell] * (value if value > 0 else np.float32(0))
            scores[query, entity] = total
    return scores


class _NegativeSamplingTrainer:
    """Contrasts each edge with `options.negatives` tails, sampled in proportion to their degree."""

    def __init__(
        self,
        model: nn.Module,
        compute_loss: Callable[[IntArray, IntArray], Tensor],
        edges: IntArray,
        options: GgatOptions,
        *,
        batch_size: int,
        max_steps: int,
    ) -> None:
        self.model = model
        self.compute_loss = compute_loss
        self.edges = edges
        self.options = options
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.optimizer = torch.optim.Adam(model.parameters(), options.learning_rate)

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        return make_shuffled_batches(np.arange(len(self.edges)), self.batch_size, rng)[: self.max_steps]

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        negatives = self.edges[rng.integers(0, len(self.edges), (len(batch), self.options.negatives)), 2]
        tails = np.column_stack([self.edges[batch, 2], negatives])
        return take_gradient_step(self.optimizer, self.compute_loss(self.edges[batch], tails))


def train_ggat(
    name: str,
    graph: Graph,
    initial_model: TransE,
    *,
    validator: Validator,
    options: GgatOptions,
    context: TrainingContext,
) -> tuple[Ggat, pd.DataFrame]:
    """Return the trained model and its history: the encoder's epochs, then the decoder's."""
    device = context.hardware.device
    edges = facts_to_edges(graph.facts)
    cache_inputs = [graph.facts, initial_model.entities.detach().numpy(), *validator.checkpoint_inputs, options]
    with use_torch_seed(context.seed):
        encoder = GraphAttentionEncoder(graph, initial_model, options, np.random.default_rng(context.seed)).to(device)

    def compute_margin_loss(batch: IntArray, tails: IntArray) -> Tensor:
        entities, relations = encoder()
        head_vectors = functional.embedding(to_model_device(batch[:, 0], encoder), entities)
        queries = head_vectors + functional.embedding(to_model_device(batch[:, 1], encoder), relations)
        tail_vectors = functional.embedding(to_model_device(tails, encoder), entities)
        distances = (queries[:, None] - tail_vectors).abs().sum(2)
        return (MARGIN + distances[:, :1] - distances[:, 1:]).relu().mean()

    batch_size = min(math.ceil(len(edges) / ENCODER_STEPS_PER_EPOCH), 8192)
    trainer = _NegativeSamplingTrainer(
        encoder, compute_margin_loss, edges, options, batch_size=batch_size, max_steps=ENCODER_STEPS_PER_EPOCH
    )
    schedule = EarlyStoppingOptions(epochs=options.encoder_epochs, patience=1, min_gain=0)
    encoder_history = run_training(
        f"{name}_encoder", trainer, None, schedule, context=context, cache_inputs=cache_inputs
    )
    with torch.no_grad(), use_torch_seed(context.seed):
        entities, relations = encoder()
        model = Ggat(entities, relations, options.filters).to(device)

    def compute_soft_margin_loss(batch: IntArray, tails: IntArray) -> Tensor:
        scores = model(batch[:, 0], batch[:, 1], tails)
        return functional.softplus(-scores[:, 0]).mean() + functional.softplus(scores[:, 1:]).mean()

    batch_size = int(np.clip(len(edges) // 50, 32, 512))
    trainer = _NegativeSamplingTrainer(
        model, compute_soft_margin_loss, edges, options, batch_size=batch_size, max_steps=DECODER_STEPS_PER_EPOCH
    )
    decoder_history = run_training(
        name, trainer, validator.bind_model(model), options.schedule, context=context, cache_inputs=cache_inputs
    )
    decoder_history = decoder_history.assign(epoch=decoder_history["epoch"] + len(encoder_history))
    return model, pd.concat([encoder_history, decoder_history]).assign(model=name)
