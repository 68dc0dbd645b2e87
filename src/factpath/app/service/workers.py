"""The threads that run the handlers: one for each class of work, so that a slow request delays only its own class."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum, auto
from typing import Any

# A query with its default ten rows has a cost of 1.
ROWS_PER_COST_UNIT = 10
MAX_INTERACTIVE_COST = 16
MAX_MEDIUM_COST = 128


class WorkClass(StrEnum):
    INTERACTIVE = auto()
    COMPLETION = auto()  # the first one indexes all names
    MEDIUM = auto()  # lists, exports and small batches
    BATCH = auto()
    SPARQL = auto()  # a query may run until its timeout
    QUESTION = auto()  # the first question loads an encoder, and may download it


def classify_batch(query_count: int, *, rows_per_query: int = 1) -> WorkClass:
    cost = query_count * max(1, rows_per_query / ROWS_PER_COST_UNIT)
    if cost <= MAX_INTERACTIVE_COST:
        return WorkClass.INTERACTIVE
    return WorkClass.MEDIUM if cost <= MAX_MEDIUM_COST else WorkClass.BATCH


class Workers:
    """Runs the requests of one class in arrival order, which bounds memory to one request a class."""

    def __init__(self) -> None:
        self._executors = {work_class: ThreadPoolExecutor(1, work_class) for work_class in WorkClass}

    async def run_function(self, work_class: WorkClass, function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._executors[work_class].submit(function, *arguments))
