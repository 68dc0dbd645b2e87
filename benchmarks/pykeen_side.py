"""The PyKEEN measurements of `against_pykeen.py`, which runs this script as a subprocess and parses its JSON."""

import json
import logging
import sys
import time
from typing import NamedTuple

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.predict import predict_target
from pykeen.training import LCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

logging.disable(logging.WARNING)
TENSORS = {name: torch.as_tensor(array) for name, array in np.load(sys.argv[1]).items()}
TRAINING_BATCH_SIZES = (256, 512, 1024, 2048, 4096)
EVALUATION_BATCH_SIZES = (32, 64, 128, 256, 1024)
QUERY_COUNT = 100


class EvaluationResult(NamedTuple):
    seconds: float
    mrr: float


class EpochTimer(TrainingCallback):
    """Measures from the first batch to the end of the epoch, which excludes building the training instances."""

    def __init__(self) -> None:
        super().__init__()
        self.start_time = 0.0
        self.seconds = 0.0

    def pre_batch(self, **_: object) -> None:
        self.start_time = self.start_time or time.perf_counter()

    def post_epoch(self, *_: object, **__: object) -> None:
        self.seconds = time.perf_counter() - self.start_time


def create_triples_factory(facts: torch.Tensor) -> CoreTriplesFactory:
    entity_count = len(TENSORS["entities"])
    relation_count = len(TENSORS["relations"]) // 2
    return CoreTriplesFactory(facts, entity_count, relation_count, create_inverse_triples=True)


def create_model() -> ComplEx:
    return ComplEx(
        triples_factory=create_triples_factory(TENSORS["train"]),
        embedding_dim=TENSORS["entities"].shape[1] // 2,
        loss="crossentropy",
        regularizer=None,
        random_seed=0,
    )


def load_factpath_weights(model: ComplEx) -> None:
    representations = {"entities": model.entity_representations, "relations": model.relation_representations}
    with torch.no_grad():
        for name, (representation,) in representations.items():
            (weights,) = representation.parameters()
            weights.copy_(TENSORS[name])


def time_epoch(facts: torch.Tensor, batch_size: int) -> float:
    triples = create_triples_factory(facts)
    timer = EpochTimer()
    loop = LCWATrainingLoop(
        model=create_model(),
        triples_factory=triples,
        optimizer="adagrad",
        optimizer_kwargs={"lr": 0.1},
        automatic_memory_optimization=False,
    )
    loop.train(triples, num_epochs=1, batch_size=batch_size, use_tqdm=False, pin_memory=False, callbacks=timer)
    return timer.seconds


def evaluate_model(model: ComplEx, facts: torch.Tensor, batch_size: int) -> EvaluationResult:
    start_time = time.perf_counter()
    evaluator = RankBasedEvaluator(metrics=["mrr", "hits@k"], add_defaults=False)
    filter_facts = [TENSORS["train"], TENSORS["valid"]]
    results = evaluator.evaluate(
        model, facts, batch_size=batch_size, additional_filter_triples=filter_facts, use_tqdm=False
    )
    return EvaluationResult(time.perf_counter() - start_time, results.get_metric("both.realistic.mrr"))


def time_query(model: ComplEx) -> float:
    start_time = time.perf_counter()
    for head, relation, _ in TENSORS["test"][:QUERY_COUNT].tolist():
        predict_target(model, head=head, relation=relation)
    return (time.perf_counter() - start_time) / QUERY_COUNT


def main() -> None:
    permutation = torch.randperm(len(TENSORS["train"]), generator=torch.Generator().manual_seed(0))
    sampled_facts = TENSORS["train"][permutation[:4600]]
    training_batch_size = min(TRAINING_BATCH_SIZES, key=lambda batch_size: time_epoch(sampled_facts, batch_size))
    model = create_model()
    load_factpath_weights(model)
    evaluation_batch_size = min(
        EVALUATION_BATCH_SIZES, key=lambda batch_size: evaluate_model(model, TENSORS["test"][:1024], batch_size).seconds
    )
    evaluation = evaluate_model(model, TENSORS["test"], evaluation_batch_size)
    results = {
        "evaluation": evaluation.seconds,
        "mrr": evaluation.mrr,
        "query": time_query(model),
        "epoch": time_epoch(TENSORS["train"], training_batch_size),
        "training_batch_size": training_batch_size,
        "evaluation_batch_size": evaluation_batch_size,
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
