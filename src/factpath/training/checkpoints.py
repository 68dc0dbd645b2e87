"""Checkpoints, keyed by their input, settings and code."""

import hashlib
import inspect
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from factpath.core.atomic import PRIVATE_DIRECTORY, replace_file_atomically

Tensors = dict[str, torch.Tensor]


def compute_digest(values: Iterable[Any]) -> str:
    """Return a SHA-256 of `values`: of an array's content, a class's `repr` and source file, or else the `repr`."""
    hasher = hashlib.sha256()
    for value in values:
        content = value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
        if isinstance(value, type):  # a user-defined model may change between runs
            content += Path(inspect.getfile(value)).read_bytes()
        hasher.update(hashlib.sha256(content).digest())
    return hasher.hexdigest()


@cache
def compute_code_digest() -> str:
    package_directory = Path(__file__).parents[1]
    return compute_digest([torch.__version__, *(file.read_bytes() for file in sorted(package_directory.rglob("*.py")))])


def compute_cache_key(inputs: Iterable[Any]) -> str:
    """Return a digest of the code and `inputs`. Equal keys imply equal results."""
    return compute_digest([compute_code_digest(), *inputs])


class CheckpointState(NamedTuple):
    tensors: Tensors
    state: Any  # JSON-serializable


class Checkpoint:
    """One file per model. A file with a different key is treated as absent, and is overwritten.

    It stores nothing if `path` is None, or on a cluster worker that cannot access the run directory.
    """

    def __init__(self, path: Path | None, inputs: Iterable[Any]) -> None:
        is_unreachable = path and any(
            parent.name == PRIVATE_DIRECTORY and not parent.is_dir() for parent in path.parents
        )
        self.path = None if is_unreachable else path
        self.key = compute_cache_key(inputs)

    def read_state(self) -> CheckpointState | None:
        if self.path is None:
            return None
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("key") != self.key:
                    return None
                names = file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
                return CheckpointState(tensors, json.loads(metadata["state"]))
        except FileNotFoundError, SafetensorError:
            return None

    def write_state(self, tensors: Tensors, state: Any) -> None:
        if self.path is None:
            return
        with replace_file_atomically(self.path) as temporary_path:
            contiguous_tensors = {
                name: tensor.contiguous() for name, tensor in tensors.items()
            }  # as safetensors requires
            save_file(contiguous_tensors, temporary_path, {"key": self.key, "state": json.dumps(state)})
