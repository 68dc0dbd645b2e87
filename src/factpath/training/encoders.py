"""Pretrained sentence encoders."""

import logging
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from factpath.core import progress
from factpath.core.arrays import FloatArray, make_batch_slices
from factpath.core.errors import FactpathError
from factpath.training.hardware import HardwareOptions, choose_hardware

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MODEL_FILE_PATTERNS = ["*.json", "*.txt", "*.model", "*.safetensors"]
MAX_CACHE_SIZE = 200_000


def encode_texts(model_name: str, texts: Sequence[str], *, progress_label: str = "") -> FloatArray:
    """Return a unit vector per text. `model_name` is a sentence-transformers directory or a Hugging Face name."""
    if not len(texts):
        return np.zeros((0, 1), np.float32)
    model = _load_encoder(model_name)
    distinct_texts, inverse_indices = np.unique(np.array(texts, object), return_inverse=True)
    order = np.argsort([len(text) for text in distinct_texts], kind="stable")
    vectors = np.zeros((len(distinct_texts), model.get_embedding_dimension()), np.float32)
    chunks = make_batch_slices(len(order), 1024)
    hardware = choose_hardware(HardwareOptions(device="auto", precision="auto"))
    with torch.autocast(hardware.device.type, torch.bfloat16, hardware.dtype == torch.bfloat16 and len(texts) > 8):
        for chunk in progress.track_progress(chunks, len(chunks), progress_label):
            batch = distinct_texts[order[chunk]].tolist()
            batch_size = int(np.clip(8000 // max(len(batch[-1]), 1), 16, 256))
            vectors[order[chunk]] = model.encode(
                batch, batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
            )
    return vectors[inverse_indices]


def select_encoder(*columns: pd.Series | pd.Index) -> str:
    """Return the English encoder, unless at least 2% of any column's texts contain a non-Latin script."""
    samples = (pd.Series(texts).iloc[:: 1 + len(texts) // 20_000] for texts in columns if len(texts))
    has_non_latin_script = any(texts.str.contains("[\u0370-\u1dff\u2e80-\ud7af]").mean() >= 0.02 for texts in samples)
    return MULTILINGUAL_ENCODER if has_non_latin_script else ENGLISH_ENCODER


class CachedEncoder:
    """`encode_texts` with a cache, which is cleared when it reaches `MAX_CACHE_SIZE` texts."""

    def __init__(self, model_name: str) -> None:
        self.model_name = model_name
        self.vector_cache: dict[str, FloatArray] = {}

    def encode_texts(self, texts: Sequence[str], *, progress_label: str = "") -> FloatArray:
        if len(self.vector_cache) >= MAX_CACHE_SIZE:
            self.vector_cache = {}
        vector_cache = self.vector_cache  # another thread may replace the attribute
        if new_texts := [text for text in dict.fromkeys(texts) if text not in vector_cache]:
            new_vectors = encode_texts(self.model_name, new_texts, progress_label=progress_label)
            vector_cache.update(zip(new_texts, new_vectors, strict=True))
        return np.array([vector_cache[text] for text in texts], np.float32)

    def is_in_vocabulary(self, word: str) -> bool:
        """Return whether `word` is a single token of the encoder's vocabulary, and so not a misspelling."""
        return len(_load_encoder(self.model_name).tokenizer.tokenize(word)) == 1


@cache
def _load_encoder(model_name: str) -> Any:
    import sentence_transformers
    from transformers.utils.logging import disable_progress_bar

    logging.getLogger("sentence_transformers").setLevel(logging.WARNING)
    disable_progress_bar()
    model_directory = Path(model_name).expanduser()
    try:
        return sentence_transformers.SentenceTransformer(
            str(model_directory if model_directory.is_dir() else _download_encoder(model_name)), local_files_only=True
        )
    except (OSError, ValueError) as error:
        reason = re.split(r"\.\s|\n", str(error))[0]
        raise FactpathError(
            f"The encoder {model_name} is not a local directory, "
            f"and cannot be downloaded from Hugging Face: {reason}. "
            "Connect once, or copy the model's directory to this machine and pass its path as the `encoder` parameter."
        ) from None


def _download_encoder(model_name: str) -> str:
    """Return the directory of the model. No network request is made if it is already cached."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import enable_progress_bars

    with suppress(OSError):
        model_directory = snapshot_download(model_name, local_files_only=True, allow_patterns=_MODEL_FILE_PATTERNS)
        if any(Path(model_directory).glob("*.safetensors")):
            return model_directory
    print(f"Downloading the encoder {model_name}, once.", file=sys.stderr)
    enable_progress_bars()
    return snapshot_download(model_name, allow_patterns=_MODEL_FILE_PATTERNS)
