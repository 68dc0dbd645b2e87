"""Candidates and features from an embedding model that computes entity vectors from names and descriptions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import PositiveInt

from factpath.completion.features.complex import EmbeddingProvider
from factpath.completion.features.descriptions import DescriptionIndex, get_entity_texts
from factpath.completion.features.provider import (
    Artifact,
    CrossFittingRound,
    load_weights,
)
from factpath.core.arrays import (
    FloatArray,
)
from factpath.embeddings.fitting import create_mrr_validator
from factpath.embeddings.text_embedding import TextEmbeddingModel, TextEmbeddingOptions, train_text_embedding
from factpath.graph.graph import Graph
from factpath.training.encoders import encode_texts, select_encoder
from factpath.training.loop import TrainingContext
from factpath.training.lsa import fit_lsa

MAX_TEXT_CHARACTERS = 600


class TextEncoderOptions(TextEmbeddingOptions):
    encoder: str | None
    dimensions: PositiveInt


@dataclass(eq=False)
class TextEmbeddingProvider(EmbeddingProvider):
    name = "text_embedding"
    option_groups: ClassVar = {"described": TextEncoderOptions}
    initial_weights: ClassVar = {"described_embedding_among_new": 0.15, "described_backward_among_new": 0.15}
    feature_prefix = "described_"
    candidate_count_option = "described"

    # Both are None in a loaded model, which is never retrained.
    text_embeddings: FloatArray | None = None
    options: TextEncoderOptions | None = None

    def retrain(self, cross_fitting_round: CrossFittingRound) -> Self:
        assert self.text_embeddings is not None
        assert self.options is not None
        graph = cross_fitting_round.graph
        context = cross_fitting_round.context
        model, _ = train_text_embedding(
            f"{cross_fitting_round.name}_described",
            self.text_embeddings,
            graph,
            validator=create_mrr_validator(graph, cross_fitting_round.holdout_facts, context.seed),
            options=self.options,
            context=context,
        )
        return replace(self, graph=graph, model=model)

    def export_artifacts(self) -> dict[str, Artifact]:
        return {"described.safetensors": self.model.state_dict()}

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        weights = artifacts.get("described.safetensors")
        if weights is None:
            return None
        relation_count, width = weights["relations"].shape
        model = TextEmbeddingModel(len(weights["entities"]), relation_count, width, len(weights["up.bias"]))
        return cls(graph, load_weights(model, weights))


def compute_text_embeddings(
    graph: Graph,
    training_entity_count: int,
    descriptions: DescriptionIndex,
    *,
    options: TextEncoderOptions,
    context: TrainingContext,
) -> FloatArray:
    """Return unit vectors [entities, width] from a sentence encoder, or from LSA if `options.encoder` is None.

    The vectors of the first `training_entity_count` entities do not depend on the other entities.
    """
    if options.encoder is None:
        return _compute_lsa_embeddings(descriptions, training_entity_count, options.dimensions, seed=context.seed)
    texts = [text[:MAX_TEXT_CHARACTERS] for text in get_entity_texts(graph)]
    encoder_name = options.encoder
    if encoder_name == "auto":
        encoder_name = select_encoder(graph.nodes["description"][:training_entity_count])
    checkpoint = context.get_checkpoint("text_embeddings", [encoder_name, texts, training_entity_count])
    if state := checkpoint.read_state():
        tensors, _ = state
        return tensors["vectors"].numpy()
    text_groups = (texts[:training_entity_count], texts[training_entity_count:])
    vectors = np.concatenate(
        [encode_texts(encoder_name, group, progress_label="Encoding descriptions") for group in text_groups if group]
    )
    checkpoint.write_state({"vectors": torch.as_tensor(vectors)}, None)
    return vectors


def _compute_lsa_embeddings(
    descriptions: DescriptionIndex, training_entity_count: int, dimensions: int, *, seed: int
) -> FloatArray:
    """Apply LSA to the words that occur for more than one training entity."""
    document_frequencies = (descriptions.words[:training_entity_count] > 0).sum(axis=0)
    words = descriptions.words[:, np.flatnonzero(document_frequencies > 1)]
    if not words.shape[1]:
        return np.zeros((words.shape[0], 1), np.float32)
    return fit_lsa(words[:training_entity_count], dimensions, seed=seed).embed_rows(words)
