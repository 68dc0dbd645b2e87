"""JointNRE (Han, Liu and Sun, AAAI 2018): graph and text models with shared embeddings and mutual attention.

Text: a CNN of width 3 over words and positions encodes each sentence as x. A bag is the sum of its sentences under
the attention softmax(tanh(W x + b) . (tail - head)), and a softmax over the relations' text vectors M classifies it.
Graph: TransE with a margin loss, in which the pairs of a relation r are weighted by
softmax(tanh(W' M_r + b') . (tail - head)).

Departures: the two models are trained alternately at a fixed ratio, not in parallel threads; Adam replaces SGD; word
embeddings are initialized randomly, not by skip-gram; the softmax over a relation's pairs is taken within a batch; and
a fraction of the mentions is masked in training, so that the model generalizes to entities without an embedding.
"""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import (
    FloatArray,
    IntArray,
    compute_offsets,
    compute_segment_ids,
    concatenate_ranges,
    hash_rows,
    make_batch_slices,
    select_top_k_per_group,
    subsample_rows,
)
from factpath.core.options import Options
from factpath.graph.splits import TRAIN
from factpath.text.extraction.bags import PADDING_ID, UNKNOWN_ID, BagDataset
from factpath.training.hardware import Hardware, to_model_device
from factpath.training.loop import EarlyStoppingOptions, make_shuffled_batches, take_gradient_step

POSITION_DIMENSIONS = 5
MAX_RELATIVE_POSITION = 60
MARGIN = 1.0
MENTION_MASK_RATE = 0.3
# `NA` bags far outnumber the positive bags, so each epoch subsamples them.
NEGATIVE_BAGS_PER_POSITIVE = 3
MAX_SENTENCES_PER_BAG = 200  # in prediction
BAGS_PER_PREDICTION_BATCH = 128


class JointOptions(Options):
    dimensions: PositiveInt
    filters: PositiveInt
    longest: int = Field(ge=2)
    sentences: PositiveInt
    bags: PositiveInt
    facts: PositiveInt
    graph_steps: NonNegativeInt
    learning_rate: PositiveFloat
    dropout: float = Field(ge=0, lt=1)
    extracted: PositiveInt
    schedule: EarlyStoppingOptions


class BagOutput(NamedTuple):
    logits: Tensor  # [bags, classes]
    attention: Tensor  # [sentences]


class BagPredictions(NamedTuple):
    probabilities: FloatArray  # [bags, classes]
    sentence_indices: IntArray  # [bags] the sentence with the highest attention


class _BagBatch(NamedTuple):
    sentence_indices: IntArray  # [sentences] into the dataset
    token_ids: IntArray  # [sentences, tokens]
    mention_positions: IntArray  # [sentences, 2]
    bag_ids: IntArray  # [sentences] within the batch
    entity_token_ids: IntArray  # [bags, 2]


class JointNRE(nn.Module):
    def __init__(self, bags: BagDataset, options: JointOptions) -> None:
        super().__init__()
        dimensions = options.dimensions
        self.token_embeddings = nn.Embedding(bags.vocabulary_size, dimensions, PADDING_ID)
        self.relation_embeddings = nn.Embedding(len(bags.relations), dimensions)
        self.position_embeddings = nn.Embedding(2 * (2 * MAX_RELATIVE_POSITION + 1), POSITION_DIMENSIONS)
        self.convolution = nn.Conv1d(dimensions + 2 * POSITION_DIMENSIONS, options.filters, 3, padding=1)
        self.classifier = nn.Linear(options.filters, bags.is_positive.shape[1])
        self.sentence_projection = nn.Linear(options.filters, dimensions)
        self.relation_projection = nn.Linear(options.filters, dimensions)
        with torch.no_grad():
            for embeddings in (self.token_embeddings, self.relation_embeddings, self.position_embeddings):
                embeddings.weight.mul_(0.1)

    def classify_bags(
        self,
        token_ids: Tensor,
        mention_positions: Tensor,
        bag_ids: Tensor,
        entity_token_ids: Tensor,
        *,
        dropout_mask: Tensor | float = 1.0,
    ) -> BagOutput:
        """Classify the bags whose heads and tails are `entity_token_ids` [bags, 2].

        The sentences have `token_ids` [sentences, tokens], `mention_positions` [sentences, 2] and `bag_ids`
        [sentences]. `dropout_mask` is [bags, filters].
        """
        token_positions = torch.arange(token_ids.shape[1], device=token_ids.device)[:, None]
        distances = (token_positions - mention_positions[:, None]).clamp(-MAX_RELATIVE_POSITION, MAX_RELATIVE_POSITION)
        position_ids = distances + distances.new_tensor([MAX_RELATIVE_POSITION, 3 * MAX_RELATIVE_POSITION + 1])
        position_vectors = self.position_embeddings(position_ids).flatten(2)
        token_mask = (token_ids != PADDING_ID)[..., None]
        inputs = torch.cat([self.token_embeddings(token_ids), position_vectors], dim=2) * token_mask
        sentence_vectors = self.convolution(inputs.mT).masked_fill(~token_mask.mT, -1e4).max(dim=2).values.tanh()
        heads, tails = self.token_embeddings(entity_token_ids).unbind(1)
        attention_logits = (self.sentence_projection(sentence_vectors).tanh() * (tails - heads)[bag_ids]).sum(1)
        attention = _compute_group_softmax(attention_logits, bag_ids, len(entity_token_ids))
        bag_vectors = sentence_vectors.new_zeros(len(entity_token_ids), sentence_vectors.shape[1])
        bag_vectors = bag_vectors.index_add(0, bag_ids, attention[:, None] * sentence_vectors)
        return BagOutput(self.classifier(bag_vectors * dropout_mask), attention)

    def compute_graph_loss(self, facts: Tensor, corrupted_pairs: Tensor) -> Tensor:
        """Return the weighted margin loss of `facts` [facts, 3] against `corrupted_pairs` [facts, 2]."""
        relations = facts[:, 1]
        pair_vectors = self.token_embeddings(torch.stack([facts[:, ::2], corrupted_pairs]))
        heads, tails = functional.normalize(pair_vectors, dim=-1).unbind(2)
        translations = tails - heads  # [2, facts, dimensions]: positive, then negative
        distances = (translations - self.relation_embeddings(relations)).abs().sum(-1)
        positive_distances, negative_distances = distances / translations.shape[-1] ** 0.5 * 2
        fact_counts = torch.bincount(relations, minlength=self.relation_embeddings.num_embeddings)
        weights = self.compute_pair_weights(relations, translations[0]) * fact_counts[relations]
        return (weights * (MARGIN + positive_distances - negative_distances).relu()).mean()

    def compute_pair_weights(self, relations: Tensor, translations: Tensor) -> Tensor:
        """Return each pair's attention within its relation, which is uniform if no sentence expresses the relation."""
        relation_count = self.relation_embeddings.num_embeddings
        text_vectors = functional.pad(
            self.relation_projection(self.classifier.weight.detach()).tanh(),
            (0, 0, 0, relation_count - self.classifier.out_features),
        )
        attention_logits = (text_vectors[relations] * translations.detach()).sum(1)
        return _compute_group_softmax(attention_logits, relations, relation_count)


class JointTrainer:
    """Trains JointNRE or, if `options.graph_steps` is 0, the same text model without the graph."""

    def __init__(self, model: JointNRE, bags: BagDataset, options: JointOptions, hardware: Hardware) -> None:
        self.model = model.to(hardware.device)
        self.bags = bags
        self.options = options
        # No momentum: in the embedding rows without a gradient, it would decay into slow subnormal numbers.
        self.optimizer = torch.optim.Adam(model.parameters(), options.learning_rate, (0.0, 0.999), fused=True)
        self.entity_token_ids = np.unique(bags.facts[:, ::2])
        # An entity whose embedding gets no gradient is replaced by `UNKNOWN_ID`.
        self.is_trained = np.zeros(bags.vocabulary_size, bool)
        self.is_trained[bags.entity_token_ids[bags.get_split_indices(TRAIN)]] = True
        if options.graph_steps:
            self.is_trained[self.entity_token_ids] = True

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        """Return batches whose rows are a bag index and one of that bag's classes."""
        examples = np.argwhere(self.bags.is_positive & (self.bags.pairs["split_id"] == TRAIN).to_numpy()[:, None])
        _, class_ids = examples.T
        positives = examples[class_ids > 0]
        negatives = subsample_rows(examples[class_ids == 0], NEGATIVE_BAGS_PER_POSITIVE * len(positives), rng)
        return make_shuffled_batches(np.concatenate([positives, negatives]), self.options.bags, rng)

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        bag_indices, class_ids = batch.T
        is_active = rng.random((len(batch), self.options.filters), np.float32) >= self.options.dropout
        dropout_mask = to_model_device(is_active / np.float32(1 - self.options.dropout), self.model)
        logits = self._classify_batch(self._build_batch(bag_indices, rng), dropout_mask=dropout_mask).logits
        text_loss = functional.cross_entropy(logits, to_model_device(class_ids, self.model))
        loss = take_gradient_step(self.optimizer, text_loss)
        for _ in range(self.options.graph_steps):
            self._take_graph_step(rng)
        return loss

    @torch.no_grad()
    def predict_bags(self, bag_indices: IntArray) -> BagPredictions:
        probabilities = []
        sentence_indices = []
        for batch_slice in make_batch_slices(len(bag_indices), BAGS_PER_PREDICTION_BATCH):
            batch = self._build_batch(bag_indices[batch_slice], rng=None)
            logits, attention = self._classify_batch(batch)
            probabilities.append(logits.softmax(1).cpu().numpy())
            top_rows = select_top_k_per_group(batch.bag_ids, attention.cpu().numpy(), 1)
            sentence_indices.append(batch.sentence_indices[top_rows])
        return BagPredictions(np.concatenate(probabilities), np.concatenate(sentence_indices))

    def _take_graph_step(self, rng: np.random.Generator) -> None:
        facts = self.bags.facts[rng.integers(len(self.bags.facts), size=self.options.facts)]
        replacements = rng.choice(self.entity_token_ids, len(facts))
        corrupted_pairs = facts[:, ::2].copy()
        corrupted_pairs[np.arange(len(facts)), rng.integers(2, size=len(facts))] = replacements
        loss = self.model.compute_graph_loss(
            to_model_device(facts, self.model), to_model_device(corrupted_pairs, self.model)
        )
        take_gradient_step(self.optimizer, loss)

    def _build_batch(self, bag_indices: IntArray, rng: np.random.Generator | None) -> _BagBatch:
        """Select the bags' sentences. With `rng`, sample them and mask mentions, for training."""
        bags = self.bags
        bag_sizes = np.diff(bags.sentence_offsets)[bag_indices]
        sentence_indices = concatenate_ranges(bags.sentence_offsets[bag_indices], bag_sizes)
        bag_ids = compute_segment_ids(compute_offsets(bag_sizes))
        priorities = rng.random(len(sentence_indices)) if rng else hash_rows(sentence_indices) / 2.0**64
        rows = select_top_k_per_group(bag_ids, priorities, self.options.sentences if rng else MAX_SENTENCES_PER_BAG)
        sentence_indices = sentence_indices[rows]
        bag_ids = bag_ids[rows]
        is_unmasked = self.is_trained[bags.entity_token_ids[bag_indices]]
        if rng:
            is_unmasked &= rng.random((len(bag_indices), 2)) >= MENTION_MASK_RATE
        entity_token_ids = np.where(is_unmasked, bags.entity_token_ids[bag_indices], UNKNOWN_ID)
        token_ids = bags.token_ids[sentence_indices]
        mention_positions = bags.mention_positions[sentence_indices]
        np.put_along_axis(token_ids, mention_positions, entity_token_ids[bag_ids], 1)
        max_length = (token_ids != PADDING_ID).sum(axis=1).max()
        return _BagBatch(sentence_indices, token_ids[:, :max_length], mention_positions, bag_ids, entity_token_ids)

    def _classify_batch(self, batch: _BagBatch, *, dropout_mask: Tensor | float = 1.0) -> BagOutput:
        arrays = (batch.token_ids, batch.mention_positions, batch.bag_ids, batch.entity_token_ids)
        tensors = [to_model_device(array, self.model) for array in arrays]
        return self.model.classify_bags(*tensors, dropout_mask=dropout_mask)


def _compute_group_softmax(logits: Tensor, group_ids: Tensor, group_count: int) -> Tensor:
    maxima = logits.new_zeros(group_count).scatter_reduce(0, group_ids, logits.detach(), "amax", include_self=False)
    weights = (logits - maxima[group_ids]).exp()
    return weights / weights.new_zeros(group_count).index_add(0, group_ids, weights)[group_ids]
