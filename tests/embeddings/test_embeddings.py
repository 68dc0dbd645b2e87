import copy

import numpy as np
import pytest
import torch
from graphs import DEFAULT_PARAMETERS, make_block_graph, make_random_graph, make_training_context

from factpath.embeddings import fitting
from factpath.embeddings.base import Regularization
from factpath.embeddings.complex import ComplEx
from factpath.embeddings.softmax import SAMPLE_COUNT, SoftmaxSampler, sample_with_torch
from factpath.embeddings.trainer import SoftmaxTrainer
from factpath.training import loop
from factpath.training.hardware import Hardware


def make_options(epochs=12, **overrides):
    schedule = {"epochs": epochs, "patience": 3, "min_gain": 0.001}
    return fitting.EmbeddingOptions(
        **DEFAULT_PARAMETERS["embedding"] | {"dimensions": 16, "schedule": schedule} | overrides
    )


def train_complex(graph, validation_facts, options, context):
    return fitting.train_embedding(
        "complex",
        ComplEx,
        graph,
        validator=fitting.create_mrr_validator(graph, validation_facts, 0),
        options=options,
        context=context,
    )


def test_complex_scores_and_auxiliary_losses_equal_the_published_formulas():
    torch.manual_seed(0)
    model = ComplEx(6, 4, 5, Regularization(n3=0.3, relation_loss=0.7))
    for table in model.parameters():
        torch.nn.init.normal_(table)
    entities, relations = (torch.complex(table[:, 0::2], table[:, 1::2]) for table in (model.entities, model.relations))
    scores = torch.einsum("hd,rd,td->hrt", entities, relations, entities.conj()).real
    np.testing.assert_allclose(
        model.score_all(np.array([1, 4]), np.array([3, 0])), scores[[1, 4], [3, 0]].detach(), atol=1e-5
    )
    expected = (
        0.3 * (2 * entities[1].abs() ** 3 + relations[3].abs() ** 3).sum() - 0.7 * scores[1, :, 2].log_softmax(0)[3]
    )
    loss = model.side_loss(model.entities[[1]], torch.tensor([3]), model.entities[[2]])[0]
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(value, list(model.parameters())) for value in (loss, expected)))


def test_cpu_and_gpu_samplers_follow_the_softmax():
    torch.manual_seed(0)
    queries = torch.randn(50, 4)
    candidates = torch.randn(333, 4)
    logit_offsets = torch.randn(333)
    scores = queries @ candidates.T + logit_offsets
    samples, log_normalizers = SoftmaxSampler(torch.float32).sample_candidates(
        queries, candidates, logit_offsets, np.random.default_rng(0)
    )
    torch.testing.assert_close(log_normalizers, scores.logsumexp(1), atol=1e-4, rtol=0)
    counts = torch.zeros_like(scores).scatter_add_(1, samples, torch.ones(samples.shape))
    assert (counts - SAMPLE_COUNT * scores.softmax(1)).abs().max() < 1.001
    assert (samples == sample_with_torch(scores, np.random.default_rng(0).random(50))[0]).float().mean() > 0.995


def test_the_sparse_gradient_is_the_softmax_gradient_in_expectation(monkeypatch):
    torch.manual_seed(0)
    graph = make_random_graph(0, 20, 2, 80)
    model = ComplEx(20, 4, 3)
    rng = np.random.default_rng(0)
    for table in model.parameters():
        torch.nn.init.normal_(table)
    trainer = SoftmaxTrainer(
        copy.deepcopy(model),
        graph.adjacency,
        batch_size=1000,
        learning_rate=0.0,
        negative_count=None,
        hardware=make_training_context().hardware,
    )
    gradient_sum = torch.zeros(20, 6)
    monkeypatch.setattr(
        trainer,
        "_update_entity_rows",
        lambda vectors, rows, sources, weights: gradient_sum.index_add_(0, rows, vectors[sources] * weights[:, None]),
    )
    losses = [trainer.train_batch(trainer.make_batches(rng)[0], rng) for _ in range(100)]
    heads, relations, tails = torch.as_tensor(fitting.facts_to_edges(graph.facts)).T
    loss = torch.nn.functional.cross_entropy(model.query(model.entities[heads], relations) @ model.entities.T, tails)
    assert losses[0] == pytest.approx(loss.item(), rel=1e-4)
    torch.testing.assert_close(gradient_sum / 100, torch.autograd.grad(loss, model.entities)[0], atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("overrides", "hardware"),
    [
        ({}, make_training_context().hardware),
        ({"sample_above": 100, "negatives": 32}, make_training_context().hardware),
        ({}, make_training_context(dtype=torch.bfloat16).hardware),
        pytest.param(
            {},
            Hardware(torch.device("cuda"), torch.float32),
            marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"),
        ),
    ],
    ids=["all entities", "sampled", "bfloat16", "cuda"],
)
def test_complex_learns_a_directed_pattern(overrides, hardware):
    _, history = train_complex(*make_block_graph(), make_options(**overrides), loop.TrainingContext(0, hardware))
    assert history["valid"].max() > 0.4  # the right block in any order gets about 0.48, and a random order 0.02


def test_a_sampled_step_updates_few_entities():
    trainer = fitting.create_embedding_trainer(
        ComplEx,
        make_random_graph(0, 5000, 2, 9000),
        make_options(sample_above=100, negatives=50, batch=16),
        make_training_context(),
    )
    initial_entities = trainer.model.entities.detach().clone()
    rng = np.random.default_rng(0)
    trainer.train_batch(trainer.make_batches(rng)[0], rng)
    assert 16 <= (trainer.model.entities != initial_entities).any(1).sum() < 120


def test_training_stops_early_and_keeps_the_best_epoch():
    trainer = fitting.create_embedding_trainer(ComplEx, make_block_graph()[0], make_options(), make_training_context())
    scores = iter([0.1, 0.5, 0.4, 0.3, 0.9])
    snapshots = []

    def get_next_score():
        snapshots.append(trainer.model.entities.detach().clone())
        return next(scores)

    history = loop.run_training(
        "model",
        trainer,
        get_next_score,
        loop.EarlyStoppingOptions(epochs=9, patience=2, min_gain=0),
        context=make_training_context(),
        cache_inputs=[],
    )
    assert len(history) == 4
    assert torch.equal(trainer.model.entities, snapshots[1])


def test_an_interrupted_run_resumes_to_the_same_weights_and_changed_inputs_restart_it(tmp_path, monkeypatch):
    graph, validation_facts = make_block_graph()
    uninterrupted, _ = train_complex(graph, validation_facts, make_options(4), make_training_context())
    make_batches = SoftmaxTrainer.make_batches
    epochs = []

    def interrupt_third_epoch(trainer, rng):
        epochs.append(None)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return make_batches(trainer, rng)

    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(SoftmaxTrainer, "make_batches", interrupt_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        train_complex(graph, validation_facts, make_options(4), make_training_context(checkpoint_directory=tmp_path))
    for _ in range(2):
        resumed, history = train_complex(
            graph, validation_facts, make_options(4), make_training_context(checkpoint_directory=tmp_path)
        )
        assert (len(epochs), len(history)) == (5, 4)
        torch.testing.assert_close(resumed.state_dict(), uninterrupted.state_dict(), atol=0, rtol=0)
    train_complex(
        graph, validation_facts, make_options(4, n3=0.2), make_training_context(checkpoint_directory=tmp_path)
    )
    train_complex(
        graph.with_facts(graph.facts[1:]),
        validation_facts,
        make_options(4, n3=0.2),
        make_training_context(checkpoint_directory=tmp_path),
    )
    assert len(epochs) == 13
