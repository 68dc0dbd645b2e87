"""Nodes that are skipped when an input is absent. Kedro itself runs every node of a pipeline."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from factpath.datasets.absent import ABSENT


def skip_if_absent(*, output_count: int = 1) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a node function to return `ABSENT` for each of its `output_count` outputs if any input is `ABSENT`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run_unless_absent(*arguments: Any, **named_arguments: Any) -> Any:
            if any(value is ABSENT for value in (*arguments, *named_arguments.values())):
                return ABSENT if output_count == 1 else (ABSENT,) * output_count
            return function(*arguments, **named_arguments)

        return run_unless_absent

    return decorate
