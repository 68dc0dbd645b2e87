"""The representation adapter (Wu et al., ACL 2019), and the seven model variants of its paper.

An affine map G takes a relation's frozen pretrained vector to the detector's input vector. Its targets are the
vectors that a trained HR-BiLSTM learned for the seen relations. The basic adapter's loss is the mean squared error.
The adversarial adapter's is a Wasserstein critic's, with weights clipped to 0.1. The reconstruction loss trains a
reverse map to recover the pretrained vector of any relation, seen or unseen. Detector and adapter are trained jointly.

Departures: a batch shares its negatives and has questions of one length; the adapter's RMSProp has Adam's bias
correction; G starts as the identity; and early stopping uses the accuracy on seen validation questions.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from factpath.core.arrays import FloatArray, IntArray, make_batch_slices
from factpath.core.options import Options
from factpath.evaluation.detection import compute_expected_accuracy
from factpath.questions.detectors.hr_bilstm import PADDING_ID, HrBiLstm, TokenizedQuestions
from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.question_sets import QuestionSet, QuestionSplit
from factpath.training.hardware import Hardware, to_model_device
from factpath.training.loop import (
    EarlyStoppingOptions,
    TrainingContext,
    make_shuffled_batches,
    run_training,
    take_gradient_step,
    use_torch_seed,
)

MARGIN = 0.1
CRITIC_WEIGHT_CLIP = 0.1


class AdapterOptions(Options):
    dimensions: PositiveInt
    hidden: PositiveInt
    batch: PositiveInt
    negatives: PositiveInt
    negatives_from: Literal["all", "seen"]
    learning_rate: PositiveFloat
    adapter_rate: PositiveFloat
    dropout: float = Field(ge=0, lt=1)
    schedule: EarlyStoppingOptions


class AdapterVariant(NamedTuple):
    vector_mode: Literal["tuned", "frozen", "mapped"]
    loss: Literal["", "squared", "adversarial"] = ""
    has_reconstruction: bool = False


BASELINE_VARIANT = "hr_bilstm"
FULL_VARIANT = "adversarial_adapter_reconstruction"
ADAPTER_VARIANTS = {
    BASELINE_VARIANT: AdapterVariant("tuned"),
    "frozen_vectors": AdapterVariant("frozen"),
    "plain_mapping": AdapterVariant("mapped"),
    "basic_adapter": AdapterVariant("mapped", "squared"),
    "basic_adapter_reconstruction": AdapterVariant("mapped", "squared", has_reconstruction=True),
    "adversarial_adapter": AdapterVariant("mapped", "adversarial"),
    FULL_VARIANT: AdapterVariant("mapped", "adversarial", has_reconstruction=True),
}


class AdapterModel(nn.Module):
    def __init__(
        self,
        variant: AdapterVariant,
        tokenized: TokenizedQuestions,
        pretrained_vectors: PretrainedVectors,
        options: AdapterOptions,
    ) -> None:
        super().__init__()
        dimensions = pretrained_vectors.relations.shape[1]
        self.detector = HrBiLstm(tokenized, pretrained_vectors, options.hidden, options.dropout)
        self.relation_embeddings = nn.Parameter(
            torch.tensor(pretrained_vectors.relations), requires_grad=variant.vector_mode == "tuned"
        )
        self.adapter: nn.Module = (
            _create_identity_layer(dimensions) if variant.vector_mode == "mapped" else nn.Identity()
        )
        self.reverse_adapter = _create_identity_layer(dimensions)
        self.critic = nn.Sequential(nn.Linear(dimensions, dimensions), nn.LeakyReLU(0.2), nn.Linear(dimensions, 1))

    def compute_relation_vectors(self, relations: Tensor | slice) -> Tensor:
        """Return the detector's input vector for each of `relations`."""
        return self.adapter(self.relation_embeddings[relations])


class AdapterTrainer:
    def __init__(
        self,
        variant: AdapterVariant,
        questions: QuestionSet,
        split: QuestionSplit,
        *,
        pretrained_vectors: PretrainedVectors,
        target_vectors: Tensor | None,
        options: AdapterOptions,
        hardware: Hardware,
    ) -> None:
        self.variant = variant
        self.questions = questions
        self.split = split
        self.options = options
        self.hardware = hardware
        self.tokenized = TokenizedQuestions.from_question_set(questions, split.train)
        self.target_vectors = target_vectors
        self.question_lengths = (self.tokenized.question_token_ids != PADDING_ID).sum(axis=1)
        self.seen_relations = np.flatnonzero(questions.compute_seen_mask(split.train))
        self.model = model = AdapterModel(variant, self.tokenized, pretrained_vectors, options).to(hardware.device)
        adapter_modules = (model.adapter, model.reverse_adapter, model.critic)
        adapter_parameters = [parameter for module in adapter_modules for parameter in module.parameters()]
        groups: list[dict[str, Any]] = [
            {"params": [*model.detector.parameters(), model.relation_embeddings]},
            {"params": adapter_parameters, "lr": options.adapter_rate, "betas": (0.0, 0.99)},
        ]
        self.optimizer = torch.optim.Adam(groups, options.learning_rate, fused=True)

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        batches = [
            batch
            for rows in self._group_by_length(self.split.train)
            for batch in make_shuffled_batches(self.split.train[rows], self.options.batch, rng)
        ]
        return [batches[index] for index in rng.permutation(len(batches))]

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        def sample_relations(relations: IntArray) -> IntArray:
            return rng.choice(relations, min(self.options.negatives, len(relations)), replace=False)

        model = self.model
        all_relations = np.arange(len(model.relation_embeddings))
        negatives = sample_relations(all_relations if self.options.negatives_from == "all" else self.seen_relations)
        adapter_sample = sample_relations(self.seen_relations)
        reconstruction_sample = sample_relations(all_relations)
        relations, columns = np.unique(
            np.append(self.questions.target_relations[batch], negatives), return_inverse=True
        )
        target_columns = to_model_device(columns[: len(batch), None], model)
        negative_columns = to_model_device(columns[len(batch) :], model)
        with use_torch_seed(int(rng.integers(2**31))):
            scores = self._encode_questions(batch) @ self._encode_relations(relations).T
        hinge_losses = (MARGIN - scores.gather(1, target_columns) + scores[:, negative_columns]).relu()
        loss = (hinge_losses * (target_columns != negative_columns)).sum() / self.options.batch
        if self.target_vectors is not None:
            targets = to_model_device(self.target_vectors[adapter_sample], model)
            loss = loss + self._compute_adapter_loss(to_model_device(adapter_sample, model), targets)
        if self.variant.has_reconstruction:
            rows = to_model_device(reconstruction_sample, model)
            reconstructions = model.reverse_adapter(model.compute_relation_vectors(rows))
            loss = loss + (reconstructions - model.relation_embeddings[rows]).square().sum(1).mean()
        return take_gradient_step(self.optimizer, loss)

    @torch.no_grad()
    def score_candidates(self, rows: IntArray) -> FloatArray:
        """Return a score for each pair of `QuestionSet.get_candidate_pairs(rows)`."""
        question_indices, candidates = self.questions.get_candidate_pairs(rows)
        relations, inverse_indices = np.unique(candidates, return_inverse=True)
        batches = make_batch_slices(len(relations), 1024)
        relation_vectors = torch.cat([self._encode_relations(relations[batch]) for batch in batches])
        question_vectors = relation_vectors.new_zeros(len(rows), relation_vectors.shape[1])
        for group in self._group_by_length(rows):
            for batch in make_batch_slices(len(group), 1024):
                question_vectors[group[batch]] = self._encode_questions(rows[group[batch]])
        return np.asarray((question_vectors[question_indices] * relation_vectors[inverse_indices]).sum(1).cpu())

    def _compute_adapter_loss(self, seen_relations: Tensor, targets: Tensor) -> Tensor:
        model = self.model
        if self.variant.loss == "squared":
            return (model.compute_relation_vectors(seen_relations) - targets).square().sum(1).mean()
        take_gradient_step(
            self.optimizer,
            (model.critic(model.compute_relation_vectors(seen_relations).detach()) - model.critic(targets)).mean(),
        )
        for parameter in model.critic.parameters():
            parameter.data.clamp_(-CRITIC_WEIGHT_CLIP, CRITIC_WEIGHT_CLIP)
        frozen_parameters = {name: parameter.detach() for name, parameter in model.critic.named_parameters()}
        return -torch.func.functional_call(
            model.critic, frozen_parameters, model.compute_relation_vectors(seen_relations)
        ).mean()

    def _encode_questions(self, rows: IntArray) -> Tensor:
        """Encode the questions in `rows`, which must have equal lengths."""
        token_ids = self.tokenized.question_token_ids[rows, : self.question_lengths[rows[0]]]
        with self._create_autocast_context():
            return self.model.detector.encode_questions(to_model_device(token_ids, self.model))

    def _encode_relations(self, relations: IntArray) -> Tensor:
        vectors = self.model.compute_relation_vectors(to_model_device(relations, self.model))
        token_ids = to_model_device(self.tokenized.name_token_ids[relations], self.model)
        with self._create_autocast_context():
            return self.model.detector.encode_relations(token_ids, vectors)

    def _create_autocast_context(self) -> torch.autocast:
        use_bfloat16 = self.hardware.dtype == torch.bfloat16 and self.model.training
        return torch.autocast(self.model.relation_embeddings.device.type, torch.bfloat16, use_bfloat16)

    def _group_by_length(self, rows: IntArray) -> list[IntArray]:
        return [
            np.flatnonzero(self.question_lengths[rows] == length) for length in np.unique(self.question_lengths[rows])
        ]


def train_adapter_variant(
    variant_name: str,
    questions: QuestionSet,
    split: QuestionSplit,
    *,
    pretrained_vectors: PretrainedVectors,
    options: AdapterOptions,
    context: TrainingContext,
    target_vectors: Tensor | None,
) -> tuple[AdapterTrainer, pd.DataFrame]:
    """Return the trainer and its history. A variant with a `loss` needs `target_vectors`, the baseline's embeddings."""
    with use_torch_seed(context.seed):
        trainer = AdapterTrainer(
            ADAPTER_VARIANTS[variant_name],
            questions,
            split,
            pretrained_vectors=pretrained_vectors,
            target_vectors=target_vectors,
            options=options,
            hardware=context.hardware,
        )
    validation_rows = split.valid[questions.compute_seen_mask(split.train)[questions.target_relations[split.valid]]]

    def compute_validation_accuracy() -> float:
        question_indices, candidates = questions.get_candidate_pairs(validation_rows)
        is_target = candidates == questions.target_relations[validation_rows][question_indices]
        scores = trainer.score_candidates(validation_rows)
        return float(compute_expected_accuracy(question_indices, scores, is_target).mean())

    cache_inputs = [
        trainer.tokenized.question_token_ids,
        trainer.tokenized.name_token_ids,
        questions.target_relations,
        split.train,
        split.valid,
        pretrained_vectors.relations,
        options,
    ]
    return trainer, run_training(
        variant_name,
        trainer,
        compute_validation_accuracy if len(validation_rows) else None,
        options.schedule,
        context=context,
        cache_inputs=cache_inputs,
    )


def _create_identity_layer(dimensions: int) -> nn.Linear:
    layer = nn.Linear(dimensions, dimensions)
    nn.init.eye_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
