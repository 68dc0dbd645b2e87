"""The models and seeds that the parameters `model` and `seeds` select."""

import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from factpath.core.errors import FactpathError
from factpath.core.options import Options, to_string_list

# The namespace, and the parameter group, of all models that are specified by import path.
CUSTOM_MODELS = "own"


class Selection(NamedTuple):
    evaluated_models: list[str]
    trained_models: list[str]  # `evaluated_models` and their dependencies
    seeds: list[int]
    custom_classes: dict[str, type]  # by class name


def select_names(model_names: Iterable[str], requested_models: Any) -> list[str]:
    """Return the `model_names` that are in `requested_models`, or all of them if it is None."""
    return [name for name in model_names if requested_models is None or name in to_string_list(requested_models)]


def find_custom_classes(base_class: type, requested_models: Any) -> dict[str, type]:
    """Import the import paths in `requested_models`, and return the subclasses of `base_class` by class name."""
    classes = [load_class(name) for name in to_string_list(requested_models) if is_import_path(name)]
    return {model_class.__name__: model_class for model_class in classes if issubclass(model_class, base_class)}


def get_options_field(model_name: str, options_class: type[Options]) -> str:
    """Return the field of a family's `options_class` that configures a model: its name, or else `own`."""
    return model_name if model_name in options_class.model_fields else CUSTOM_MODELS


def is_import_path(name: str) -> bool:
    return "." in name or ":" in name


def load_class(import_path: str) -> type:
    """Import `package.module.Class` or `package.module:Class` from an installed package or the working directory."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        imported = pkgutil.resolve_name(import_path)
    except (ImportError, AttributeError, ValueError) as error:
        raise FactpathError(f"The model {import_path} cannot be imported: {error}.") from None
    if not isinstance(imported, type):
        raise FactpathError(f"The model {import_path} is not a class.")
    return imported


def resolve_seeds(seeds: int | list[int] | None, first_seed: int, *, default_count: int = 1) -> list[int]:
    """Return distinct seeds. `seeds` is a list, or a count of consecutive seeds from `first_seed`."""
    if isinstance(seeds, list):
        return list(dict.fromkeys(seeds))
    return list(range(first_seed, first_seed + (seeds or default_count)))
