"""Garbage collector settings that avoid scanning the objects of torch, MLflow and pandas in Factpath's processes."""

import atexit
import gc
import sys


def configure_gc() -> None:
    """Collect less often. Imports allocate millions of live objects, and scanning them takes a third of startup."""
    gc.set_threshold(50_000)
    atexit.register(_skip_final_collection)


def _skip_final_collection() -> None:
    """Skip the full collection at exit, unless Triton, which torch's optimizers import, is loaded.

    Its nanobind module prints a leak report for every object that is not collected.
    """
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()
