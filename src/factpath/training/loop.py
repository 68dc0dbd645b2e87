"""The training loop that every model shares."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import torch
from pydantic import NonNegativeFloat, PositiveInt

from factpath.core import progress
from factpath.core.arrays import IntArray
from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.training.checkpoints import Checkpoint, Tensors
from factpath.training.hardware import Hardware

log = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_SECONDS = 20.0
# Validation uses an exponential moving average (EMA) of the weights, which ranks better than the noisy last step.
EMA_UPDATES_PER_EPOCH = 4
EMA_RATE = 0.2
_TORCH_RNG_LOCK = threading.RLock()


class EarlyStoppingOptions(Options):
    """Stop after `epochs`, or once the last `patience` epochs have gained less than `min_gain`."""

    epochs: PositiveInt
    patience: PositiveInt
    min_gain: NonNegativeFloat


@dataclass(frozen=True)
class TrainingContext:
    """The settings that all models of a run share. Without a `checkpoint_directory`, no checkpoints are written."""

    seed: int
    hardware: Hardware
    checkpoint_directory: Path | None = None

    def get_checkpoint(self, name: str, cache_inputs: Sequence[Any]) -> Checkpoint:
        """Return the checkpoint `name`. `cache_inputs` are all the data and settings that the result depends on."""
        path = self.checkpoint_directory / f"{name}.safetensors" if self.checkpoint_directory else None
        return Checkpoint(path, [*cache_inputs, self.seed, self.hardware])


@contextmanager
def use_torch_seed(seed: int) -> Iterator[None]:
    """Seed torch's global generator under a lock, and restore the caller's generator state afterwards."""
    with _TORCH_RNG_LOCK, torch.random.fork_rng(devices=[]):
        # Without an accelerator, `torch.manual_seed` formats the call stack for its deferred calls, which is slow.
        (torch if torch.accelerator.is_available() else torch.default_generator).manual_seed(seed)
        yield


def take_gradient_step(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> float:
    """Backpropagate `loss`, update the parameters, and return the value of `loss`."""
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def make_shuffled_batches(rows: IntArray, batch_size: int, rng: np.random.Generator) -> list[IntArray]:
    """Shuffle `rows` and split them into batches of nearly equal size, at most `batch_size`."""
    return np.array_split(rng.permutation(rows), -(-len(rows) // batch_size)) if len(rows) else []


class Trainer(Protocol):
    """A model with its optimizer, batching and training step."""

    @property
    def model(self) -> torch.nn.Module: ...

    @property
    def optimizer(self) -> torch.optim.Optimizer: ...

    def make_batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """Return the batches of one epoch."""

    def train_batch(self, batch: Any, rng: np.random.Generator) -> float:
        """Update the weights, and return the batch's loss."""


def run_training(
    name: str,
    trainer: Trainer,
    validate: Callable[[], float] | None,
    schedule: EarlyStoppingOptions,
    *,
    context: TrainingContext,
    cache_inputs: Sequence[Any],
) -> pd.DataFrame:
    """Train `trainer.model`, leave it on the CPU with its best weights, and return its history by epoch.

    `validate` scores the current model; higher is better. Without it, every epoch runs and the last is kept.
    `cache_inputs` are all the data and settings that the result depends on: they key the checkpoint.
    """
    state = _TrainingState(trainer)
    checkpoint = context.get_checkpoint(name, [*cache_inputs, schedule])
    if saved_state := checkpoint.read_state():
        state.restore_tensors(*saved_state)
        log.info("%s: resuming after epoch %d", name, len(state.history))
    last_save_time = time.monotonic()
    while not state.should_stop(schedule):
        epoch = len(state.history) + 1
        state.run_epoch(f"{name}, epoch {epoch}", np.random.default_rng([context.seed, epoch]), validate)
        is_save_due = time.monotonic() - last_save_time >= CHECKPOINT_INTERVAL_SECONDS
        if is_save_due or state.should_stop(schedule):
            log.info("%s: %s", name, ", ".join(f"{key} {value:.4g}" for key, value in state.history[-1].items()))
            checkpoint.write_state(state.export_tensors(is_finished=state.should_stop(schedule)), state.history)
            last_save_time = time.monotonic()
    trainer.model.load_state_dict(state.best_weights)
    trainer.model.cpu().eval()
    return pd.DataFrame(state.history).assign(model=name)


class _TrainingState:
    """The state that training needs in order to resume exactly."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.ema_weights = _clone_tensors(trainer.model.state_dict())
        self.best_weights: Tensors = {}
        self.history: list[dict[str, float]] = []

    def run_epoch(self, progress_label: str, rng: np.random.Generator, validate: Callable[[], float] | None) -> None:
        start_time = time.perf_counter()
        self.trainer.model.train()
        batches = self.trainer.make_batches(rng)
        ema_steps = {
            math.ceil(len(batches) * (index + 1) / EMA_UPDATES_PER_EPOCH) for index in range(EMA_UPDATES_PER_EPOCH)
        }
        loss = 0.0
        for step, batch in enumerate(progress.track_progress(batches, len(batches), progress_label), start=1):
            loss += self.trainer.train_batch(batch, rng) / len(batches)
            if step in ema_steps:
                self._update_ema(EMA_RATE if self.history else 1.0)
        if not math.isfinite(loss):
            raise FactpathError(f"{progress_label}: the loss is no longer finite. Lower the learning rate.")
        row = {"epoch": len(self.history) + 1, "loss": loss, "seconds": time.perf_counter() - start_time}
        if validate:
            row["valid"] = self._validate_ema(validate)
        if not validate or all(row["valid"] >= earlier_row["valid"] for earlier_row in self.history):
            self.best_weights = _clone_tensors(self.ema_weights)
        self.history.append(row)

    def should_stop(self, schedule: EarlyStoppingOptions) -> bool:
        scores = [row["valid"] for row in self.history if "valid" in row]
        earlier_scores = scores[: -schedule.patience]
        recent_scores = scores[-schedule.patience :]
        has_plateaued = bool(earlier_scores) and max(recent_scores) < max(earlier_scores) + schedule.min_gain
        return len(self.history) >= schedule.epochs or has_plateaued

    def _update_ema(self, rate: float) -> None:
        for key, weights in self.trainer.model.state_dict().items():
            if weights.is_floating_point():
                self.ema_weights[key].lerp_(weights, rate)

    def _validate_ema(self, validate: Callable[[], float]) -> float:
        model = self.trainer.model
        current_weights = _clone_tensors(model.state_dict())
        model.load_state_dict(self.ema_weights)
        model.eval()
        with torch.no_grad():
            score = validate()
        model.load_state_dict(current_weights)
        return score

    def export_tensors(self, *, is_finished: bool) -> Tensors:
        groups = {"best": self.best_weights}
        if not is_finished:
            groups |= {"model": self.trainer.model.state_dict(), "average": self.ema_weights}
            groups |= {str(index): state for index, state in self.trainer.optimizer.state_dict()["state"].items()}
        return {f"{group}/{key}": value.cpu() for group, tensors in groups.items() for key, value in tensors.items()}

    def restore_tensors(self, tensors: Tensors, history: list[dict[str, float]]) -> None:
        groups: dict[str, Tensors] = {}
        for label, value in tensors.items():
            group, key = label.split("/")
            groups.setdefault(group, {})[key] = value
        self.best_weights = groups.pop("best")
        self.history = history
        if groups:
            self.trainer.model.load_state_dict(groups.pop("model"))
            for key, value in groups.pop("average").items():
                self.ema_weights[key].copy_(value)
            optimizer_state = {int(index): parameter_state for index, parameter_state in groups.items()}
            self.trainer.optimizer.load_state_dict({**self.trainer.optimizer.state_dict(), "state": optimizer_state})


def _clone_tensors(tensors: Tensors) -> Tensors:
    return {key: value.detach().clone() for key, value in tensors.items()}
