"""A model directory: safetensors, Parquet and text files under one JSON manifest, without pickle or paths."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import safetensors.torch

from factpath.core.atomic import get_sibling_path, replace_directory_atomically
from factpath.core.errors import FactpathError, check_format_version
from factpath.store.run_directory import recover_commit

FORMAT_VERSION = 2
MANIFEST_FILENAME = "manifest.json"
EMBEDDING_MODELS_DIRECTORY = "embedding_models"  # in a run directory: a model directory for each embedding model
_CHECKSUM_KEY = "sha256"  # the checksum of the manifest's other keys


@dataclass(frozen=True)
class ModelContents:
    """`files` maps a file name to its content: a dictionary of tensors, a DataFrame or text, by its suffix."""

    manifest: dict[str, Any]
    files: dict[str, Any]


def write_model(model_directory: Path, contents: ModelContents) -> None:
    """Replace `model_directory` atomically, so that a crash leaves the previous model intact."""
    with replace_directory_atomically(model_directory, MANIFEST_FILENAME) as temporary_directory:
        digests = {
            name: _write_file(temporary_directory / name, _encode_file(name, content))
            for name, content in contents.files.items()
        }
        _write_manifest(temporary_directory, {"format": FORMAT_VERSION, **contents.manifest, "files": digests})


def copy_model(source: Path, destination: Path, *, excluded_files: Container[str]) -> None:
    """Copy the model directory `source` to the new directory `destination`, omitting `excluded_files`."""
    manifest = _read_manifest(source)
    digests = {name: digest for name, digest in manifest["files"].items() if name not in excluded_files}
    destination.mkdir()
    for name in digests:
        shutil.copyfile(source / name, destination / name)
    _write_manifest(destination, manifest | {"files": digests})


def read_model(directory: Path) -> ModelContents:
    """Read the model in `directory`, which is a model directory or a run directory."""
    recover_commit(directory.parent if directory.name == "model" else directory)
    try:
        return _read_model_once(directory)
    except FactpathError:  # a run may have replaced it meanwhile
        return _read_model_once(directory)


def _read_model_once(directory: Path) -> ModelContents:
    # The last path holds the model between the two renames of a commit.
    search_paths = [directory / "model", directory, get_sibling_path(directory / "model", "previous")]
    model_directory = next((path for path in search_paths if (path / MANIFEST_FILENAME).is_file()), None)
    if model_directory is None and (
        model_directory := next((path for path in search_paths if any(path.glob("*.safetensors"))), None)
    ):
        raise FactpathError(f"The model in {model_directory} is damaged: it has no {MANIFEST_FILENAME}")
    if model_directory is None and (stored_model := next((directory / EMBEDDING_MODELS_DIRECTORY).glob("[!.]*"), None)):
        raise FactpathError(
            f"{directory} holds only embedding models. Load one with: factpath.load(DIR, model={stored_model.name!r})"
        )
    if model_directory is None:
        raise FactpathError(f"{directory} holds no model. Make one with: factpath run GRAPH --out {directory}")
    try:
        manifest = _read_manifest(model_directory)
        files = {
            name: _read_file(model_directory / Path(name).name, digest) for name, digest in manifest["files"].items()
        }
    except OSError as error:
        raise FactpathError(f"The model in {model_directory} is damaged: {error}") from None
    return ModelContents(manifest, files)


def _read_manifest(directory: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((directory / MANIFEST_FILENAME).read_bytes())
        is_valid = manifest["format"] > FORMAT_VERSION or (
            manifest["files"].keys() and manifest.pop(_CHECKSUM_KEY) == _compute_checksum(manifest)
        )
    except ValueError, KeyError, TypeError, AttributeError:
        is_valid = False
    if not is_valid:
        raise OSError(f"{MANIFEST_FILENAME} is not the file that was stored")
    check_format_version(directory, manifest["format"], FORMAT_VERSION)
    return manifest


def _write_manifest(directory: Path, manifest: dict[str, Any]) -> None:
    checksummed_manifest = manifest | {_CHECKSUM_KEY: _compute_checksum(manifest)}
    _write_file(directory / MANIFEST_FILENAME, json.dumps(checksummed_manifest, indent=1, ensure_ascii=False).encode())


def _compute_checksum(manifest: dict[str, Any]) -> str:
    """Hash `manifest`: predictions depend on its numbers, and a corrupted digit is still valid JSON."""
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()


def _encode_file(name: str, content: Any) -> bytes:
    if name.endswith(".safetensors"):
        return safetensors.torch.save(content)
    return content.to_parquet(index=False) if name.endswith(".parquet") else content.encode()


def _write_file(path: Path, content: bytes) -> str:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return hashlib.sha256(content).hexdigest()


def _read_file(path: Path, digest: str) -> Any:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise OSError(f"{path.name} is not the file that was stored")
    if path.suffix == ".safetensors":
        return safetensors.torch.load(content)
    return pd.read_parquet(io.BytesIO(content)) if path.suffix == ".parquet" else content.decode()
