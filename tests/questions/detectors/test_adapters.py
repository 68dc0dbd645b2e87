"""The adapter variants of Wu et al. (2019). These tests need no sentence encoder."""

import pytest
import torch
from graphs import DEFAULT_PARAMETERS, make_training_context
from synthetic_questions import make_compositional_questions

from factpath.evaluation.detection import compute_detection_metrics
from factpath.questions import question_sets
from factpath.questions.detectors import adapters
from factpath.questions.detectors.adapters import (
    ADAPTER_VARIANTS,
    BASELINE_VARIANT,
    FULL_VARIANT,
    AdapterOptions,
    train_adapter_variant,
)

SMALL_OVERRIDES = {
    "hidden": 24,
    "batch": 64,
    "negatives": 32,
    "dropout": 0,
    "schedule": {"epochs": 8, "patience": 8, "min_gain": 0},
}
OPTIONS = AdapterOptions(**DEFAULT_PARAMETERS["adapters"] | SMALL_OVERRIDES)
QUESTIONS, PRETRAINED_VECTORS = make_compositional_questions(1500)


@pytest.fixture(scope="module")
def trainers():
    """A trained `AdapterTrainer` for each variant name."""
    split = question_sets.sample_balanced_split(QUESTIONS, 0)

    def train_variant(name, target_vectors):
        trainer, _ = train_adapter_variant(
            name,
            QUESTIONS,
            split,
            pretrained_vectors=PRETRAINED_VECTORS,
            options=OPTIONS,
            context=make_training_context(),
            target_vectors=target_vectors,
        )
        return trainer

    trainer_by_name = {BASELINE_VARIANT: train_variant(BASELINE_VARIANT, None)}
    target_vectors = trainer_by_name[BASELINE_VARIANT].model.relation_embeddings.detach()
    for name, variant in ADAPTER_VARIANTS.items():
        if name != BASELINE_VARIANT:
            trainer_by_name[name] = train_variant(name, target_vectors if variant.loss else None)
    return trainer_by_name


def compute_test_metrics(trainer):
    split = trainer.split
    return compute_detection_metrics(
        *QUESTIONS.get_candidate_pairs(split.test),
        trainer.score_candidates(split.test),
        QUESTIONS.target_relations[split.test],
        QUESTIONS.compute_seen_mask(split.train),
    )


@pytest.mark.parametrize("name", ADAPTER_VARIANTS)
def test_every_variant_detects_seen_relations(trainers, name):
    assert compute_test_metrics(trainers[name])["micro_seen"] > 0.85


def test_adapter_generalizes_to_unseen_relations_better_than_fine_tuning(trainers):
    baseline_metrics = compute_test_metrics(trainers[BASELINE_VARIANT])
    adapter_metrics = compute_test_metrics(trainers[FULL_VARIANT])
    assert adapter_metrics["micro_unseen"] > max(0.95, baseline_metrics["micro_unseen"] + 0.05)
    assert adapter_metrics["seen_rate"] < baseline_metrics["seen_rate"]


def test_only_the_baseline_updates_the_pretrained_vectors(trainers):
    initial_vectors = torch.tensor(PRETRAINED_VECTORS.relations)
    updated_variants = [
        name
        for name, trainer in trainers.items()
        if not torch.equal(trainer.model.relation_embeddings, initial_vectors)
    ]
    assert updated_variants == [BASELINE_VARIANT]


def test_adapter_loss_reduces_the_distance_to_the_target_vectors(trainers):
    baseline = trainers[BASELINE_VARIANT]

    def compute_distance(name):
        vectors = trainers[name].model.compute_relation_vectors(slice(None))
        return (vectors - baseline.model.relation_embeddings)[baseline.seen_relations].norm()

    assert compute_distance("basic_adapter") < compute_distance("plain_mapping")


def test_reconstruction_loss_reduces_the_reconstruction_error(trainers):
    def compute_error(name):
        model = trainers[name].model
        reconstructions = model.reverse_adapter(model.compute_relation_vectors(slice(None)))
        return (reconstructions - torch.tensor(PRETRAINED_VECTORS.relations)).norm()

    assert compute_error("basic_adapter_reconstruction") < compute_error("basic_adapter")
    assert compute_error(FULL_VARIANT) < compute_error("adversarial_adapter")


def test_critic_weights_are_clipped(trainers):
    max_weight = max(parameter.abs().max() for parameter in trainers[FULL_VARIANT].model.critic.parameters())
    assert max_weight <= adapters.CRITIC_WEIGHT_CLIP + 1e-6
