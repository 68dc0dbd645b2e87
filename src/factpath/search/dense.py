"""Cross-lingual dense retrieval: one embedding per sentence, combined with any backend's BM25 scores."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import torch

from factpath.core import progress
from factpath.io.streams import Batch
from factpath.search.backend import Hit, Passage
from factpath.store.table_directory import ROWS_PER_BATCH, TableDirectory
from factpath.text.sentences import find_sentence_spans
from factpath.training.encoders import encode_texts

LEXICAL_SCORE_WEIGHT = 0.01  # the weight of a hit's BM25 score, relative to the cosine similarity


def encode_sentences(corpus: TableDirectory, encoder_name: str) -> Iterator[Batch]:
    """Yield batches of the table `vectors`, with one row per sentence: its passage's index and its embedding."""
    batches = corpus.iter_batches("passages", ["text"])
    batch_count = math.ceil(corpus.summary["rows"]["passages"] / ROWS_PER_BATCH)
    offset = 0
    for batch in progress.track_progress(batches, batch_count, "Encoding passages"):
        passage_ids = []
        sentences = []
        for passage_id, text in enumerate(batch["text"].to_pylist(), offset):
            for start, end in find_sentence_spans(text):
                passage_ids.append(passage_id)
                sentences.append(text[start:end])
        vectors = encode_texts(encoder_name, sentences).astype(np.float16)
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        yield "vectors", pa.table({"passage": passage_ids, "vector": column})
        offset += len(batch)


class DenseRetriever:
    """Scores a passage by the cosine similarity of its best sentence and of its mean sentence embedding."""

    def __init__(self, index_directory: TableDirectory, encoder_name: str) -> None:
        self.encoder_name = encoder_name
        self.passages = pa.concat_tables(index_directory.iter_batches("passages", list(Passage._fields[1:])))
        table = pa.concat_tables(index_directory.iter_batches("vectors"))
        self.passage_ids = torch.tensor(table["passage"].to_numpy())
        self.vectors = torch.tensor(table["vector"].combine_chunks().flatten().to_numpy()).float().view(len(table), -1)
        vector_sums = torch.zeros(len(self.passages), self.vectors.shape[1]).index_add_(
            0, self.passage_ids, self.vectors
        )
        self.passage_norms = vector_sums.norm(dim=1)

    def search_hybrid(self, query: str, lexical_hits: list[Hit], top_k: int) -> list[Hit]:
        cosines = self.vectors @ torch.as_tensor(encode_texts(self.encoder_name, [query])[0])
        zeros = torch.zeros(len(self.passages))
        max_cosines = zeros.scatter_reduce(0, self.passage_ids, cosines, "amax", include_self=False)
        scores = (max_cosines + zeros.index_add(0, self.passage_ids, cosines) / self.passage_norms) / 2
        for hit in lexical_hits:
            scores[hit.passage.number] += LEXICAL_SCORE_WEIGHT * hit.score
        scores, top_ids = scores.topk(min(top_k, len(scores)))
        rows = self.passages.take(top_ids.numpy()).to_pylist()
        return [
            Hit(Passage(passage_id, **row), score)
            for passage_id, row, score in zip(top_ids.tolist(), rows, scores.tolist(), strict=True)
        ]
