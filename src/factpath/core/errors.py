"""The exception for user errors, and helpers that format its messages."""

import importlib
from collections.abc import Iterable
from typing import Any

from factpath.core.redaction import redact_user_info


class FactpathError(ValueError):
    """Invalid input. The message is shown to the user without a traceback."""

    def __str__(self) -> str:
        return redact_user_info(super().__str__())


def find_close_match_indices(label: str, choices: list[str], max_matches: int) -> list[int]:
    """Return the indices of the `choices` most similar to `label`, best first."""
    from rapidfuzz import fuzz, process  # imported lazily: only error paths need it

    matches = process.extract(
        label, choices, scorer=fuzz.ratio, processor=str.casefold, limit=max_matches, score_cutoff=55
    )
    return [index for _, _, index in matches]


def format_suggestions(label: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest `choices`, with a leading space, or "" if none is close."""
    choice_list = list(choices)
    matches = [repr(choice_list[index]) for index in find_close_match_indices(label, choice_list, 3)]
    return f" Did you mean {' or '.join(matches)}?" if matches else ""


def find_user_error(error: BaseException | None) -> FactpathError | None:
    """Return the first `FactpathError` in the `__cause__` chain of `error`, or None."""
    while error is not None and not isinstance(error, FactpathError):
        error = error.__cause__
    return error


def check_format_version(directory: object, version: int, max_version: int) -> None:
    if version > max_version:
        raise FactpathError(
            f"{directory} is in format {version}, and this Factpath reads up to {max_version}. Upgrade it."
        )


def import_optional(module_name: str, extra: str) -> Any:
    """Import a module that only the optional dependency group `extra` installs."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError:
        raise FactpathError(
            f'This needs the package {module_name}. In Factpath\'s directory: pip install ".[{extra}]"'
        ) from None
