"""The softmax over candidate entities, and sampling from it.

Its gradient is the expected candidate under the softmax. Taking that expectation exactly costs two more
matrix products as large as the scoring. A few dozen systematic samples from the exact softmax estimate it
without bias, and with far less noise than the batch itself has.
"""

import numpy as np
import torch
from torch import Tensor

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, make_batch_slices

SAMPLE_COUNT = 32
_BLOCK_SIZE = 64
_MIN_SCORES_PER_THREAD = 100_000


class SoftmaxSampler:
    """Reuses its score matrix between calls: allocating it costs a third as much as filling it."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self._score_buffer = np.empty(0, np.float32)

    def sample_candidates(
        self, queries: Tensor, candidates: Tensor, logit_offsets: Tensor | None, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return samples [queries, SAMPLE_COUNT] of softmax(queries @ candidates.T + logit_offsets), and logsumexps."""
        phases = rng.random(len(queries))
        if queries.is_cuda:
            scores = (queries.to(self.dtype) @ candidates.to(self.dtype).T).float()
            return sample_with_torch(scores if logit_offsets is None else scores + logit_offsets, phases)
        size = len(queries) * len(candidates)
        if len(self._score_buffer) < size:
            self._score_buffer = np.empty(size, np.float32)
        matrix = self._score_buffer[:size].reshape(len(queries), len(candidates))
        samples = np.empty((len(queries), SAMPLE_COUNT), np.int64)
        log_normalizers = np.empty(len(queries), np.float32)
        query_matrix = queries.to(self.dtype)
        candidate_matrix = candidates.to(self.dtype).T

        def sample_chunk(rows: slice) -> None:
            if self.dtype == torch.float32:
                np.matmul(query_matrix[rows].numpy(), candidate_matrix.numpy(), out=matrix[rows])
            else:
                for chunk in make_batch_slices(rows.stop - rows.start, 256):
                    torch.from_numpy(matrix[rows][chunk]).copy_(query_matrix[rows][chunk] @ candidate_matrix)
            if logit_offsets is not None:
                matrix[rows] += logit_offsets.numpy()
            _sample_rows(matrix[rows], phases[rows], samples[rows], log_normalizers[rows])

        thread_count = int(np.clip(size // _MIN_SCORES_PER_THREAD, 2, max(2, parallel.get_thread_count())))
        parallel.parallel_map(sample_chunk, make_batch_slices(len(queries), -(-len(queries) // thread_count)))
        return torch.from_numpy(samples), torch.from_numpy(log_normalizers)


def sample_with_torch(scores: Tensor, phases: FloatArray) -> tuple[Tensor, Tensor]:
    """Return the samples and log normalizers that `_sample_rows` computes, using torch operations for a GPU."""
    quantiles = torch.as_tensor((phases[:, None] + np.arange(SAMPLE_COUNT)) / SAMPLE_COUNT).to(scores)
    samples = torch.searchsorted(scores.softmax(1).cumsum(1), quantiles)
    return samples.clamp_(max=scores.shape[1] - 1), scores.logsumexp(1)


@parallel.vector_kernel
def _sample_rows(scores: FloatArray, phases: FloatArray, samples: IntArray, log_normalizers: FloatArray) -> None:
    """Write the indices at which each row's cumulative softmax reaches (phase + i) / SAMPLE_COUNT, skipping blocks."""
    candidate_count = scores.shape[1]
    weights = np.zeros((candidate_count + _BLOCK_SIZE - 1) // _BLOCK_SIZE * _BLOCK_SIZE, np.float32)
    block_sums = np.empty(len(weights) // _BLOCK_SIZE, np.float32)
    for row in range(len(scores)):
        max_score = parallel.compute_shifted_exp(scores[row], weights)
        total = 0.0
        for block in range(len(block_sums)):
            block_weights = weights[block * _BLOCK_SIZE : (block + 1) * _BLOCK_SIZE]
            block_sum = np.float32(0)
            for index in range(len(block_weights)):
                block_sum += block_weights[index]
            block_sums[block] = block_sum
            total += float(block_sum)
        log_normalizers[row] = max_score + np.log(total)
        block = 0
        preceding_sum = 0.0
        for sample_index in range(SAMPLE_COUNT):
            threshold = (phases[row] + sample_index) / SAMPLE_COUNT * total
            while block < len(block_sums) - 1 and preceding_sum + block_sums[block] < threshold:
                preceding_sum += block_sums[block]
                block += 1
            entity = block * _BLOCK_SIZE
            cumulative_sum = preceding_sum + weights[entity]
            while entity < candidate_count - 1 and cumulative_sum < threshold:
                entity += 1
                cumulative_sum += weights[entity]
            samples[row, sample_index] = entity
