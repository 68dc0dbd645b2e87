"""Multithreading: compiled kernels that release the GIL, and a thread pool that runs them.

It uses Python threads rather than Numba's `parallel=True`, which compiles several times slower and would add a third
thread pool that contends with those of torch and BLAS.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from factpath.core import progress


def kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile `function` at its first call, and cache the machine code on disk."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def inner_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile an inlined `kernel` without reference counting, for tight loops. It must not allocate arrays."""
    jit_options: dict[str, Any] = {"_nrt": False, "forceinline": True}
    return numba.njit(cache=True, nogil=True, error_model="numpy", **jit_options)(function)


def vector_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a `kernel` whose floating-point sums may be reordered, so that its loops vectorize."""
    fastmath_flags = {"reassoc", "contract", "nsz", "arcp"}
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath_flags)(function)


@vector_kernel
def compute_shifted_exp(scores: Any, out: Any) -> np.float32:
    """Fill `out` with `exp(scores - max(scores))`, to five digits, and return `max(scores)`.

    libm's exp does not vectorize, and a softmax over all entities would spend more time in it than in the matrix
    product. This computes 2^x from its exponent bits and a polynomial.
    """
    # Integer maxima vectorize where floating-point ones do not; flipping a negative float's bits keeps its order.
    bits = scores.view(np.int32)
    max_bits = np.int32(-(2**31))
    for index in range(len(bits)):
        max_bits = max(max_bits, np.int32(bits[index] ^ ((bits[index] >> 31) & 0x7FFFFFFF)))
    max_score = np.int32(max_bits ^ ((max_bits >> 31) & 0x7FFFFFFF)).view(np.float32)
    for index in range(len(scores)):
        exponent = (scores[index] - max_score) * np.float32(1.442695)
        exponent = exponent if exponent > np.float32(-80) else np.float32(-80)
        integer_exponent = np.floor(exponent)
        fractional_exponent = exponent - integer_exponent
        polynomial = np.float32(0.0520115) + fractional_exponent * np.float32(0.0135342)
        polynomial = np.float32(0.6930038) + fractional_exponent * (
            np.float32(0.2414428) + fractional_exponent * polynomial
        )
        scale = np.int32((np.int32(integer_exponent) + 127) << 23).view(np.float32)
        out[index] = (np.float32(1.0000026) + fractional_exponent * polynomial) * scale
    return max_score


@kernel
def select_top_k(values: Any, labels: Any, top_k: int, threshold: float) -> Any:
    """Return the unordered indices of the `top_k` largest `values` above `threshold`. The lower label wins a tie."""
    heap = np.empty(top_k + 1, np.int64)  # a one-based min-heap
    heap_size = 0
    for item in range(len(values) if top_k else 0):
        if values[item] <= threshold and (
            heap_size < top_k or values[item] < threshold or labels[item] > labels[heap[1]]
        ):
            continue
        if heap_size < top_k:
            heap_size += 1
            position = heap_size
            while position > 1 and _is_worse(values, labels, item, heap[position >> 1]):
                heap[position] = heap[position >> 1]
                position = position >> 1
        else:
            position = 1
            while 2 * position <= heap_size:
                child = 2 * position
                if child < heap_size and _is_worse(values, labels, heap[child + 1], heap[child]):
                    child += 1
                if not _is_worse(values, labels, heap[child], item):
                    break
                heap[position] = heap[child]
                position = child
        heap[position] = item
        if heap_size == top_k:
            threshold = values[heap[1]]
    return heap[1 : heap_size + 1]


@kernel
def _is_worse(values: Any, labels: Any, first: int, second: int) -> bool:
    return values[first] < values[second] or (values[first] == values[second] and labels[first] > labels[second])


def get_thread_count() -> int:
    """Return torch's thread count, which `OMP_NUM_THREADS` sets."""
    return torch.get_num_threads()


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], progress_label: str = ""
) -> list[Result]:
    """Apply `function` to each item in a thread pool, with a progress bar if `progress_label` is set."""
    if get_thread_count() < 2:
        return [function(item) for item in progress.track_progress(items, len(items), progress_label)]
    if len(items) == 1:  # without a limit, the thread pools of BLAS and torch would contend
        with _get_threadpool_controller().limit(limits=1):
            return [function(items[0])]
    with _get_threadpool_controller().limit(limits=1, user_api="blas"):
        results = _get_executor(get_thread_count(), os.getpid(), threading.get_ident()).map(function, items)
        return list(progress.track_progress(results, len(items), progress_label))


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


@lru_cache(maxsize=8)
def _get_executor(thread_count: int, process_id: int, caller_thread_id: int) -> ThreadPoolExecutor:
    """Return one executor per calling thread, so that its tasks do not queue behind another caller's.

    `process_id` is in the key because a forked child inherits an executor but not its threads.
    """
    return ThreadPoolExecutor(thread_count, initializer=_limit_openmp_threads)


def _limit_openmp_threads() -> None:
    get_thread_count()  # torch sets a new thread's OpenMP limit at first use, and would undo the next line
    _get_threadpool_controller().select(user_api="openmp").limit(limits=1)
