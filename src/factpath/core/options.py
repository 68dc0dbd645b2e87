"""The base class of all parameter groups. `conf/base/parameters*.yml` holds their defaults and documentation."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Immutable settings that reject unknown keys, so that a misspelled key does not silently use the default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def to_string_list(setting: Any) -> list[str]:
    """Convert None, a scalar or a list to a list of strings. YAML parses some labels as numbers."""
    if setting is None:
        return []
    return [str(item) for item in (setting if isinstance(setting, list | tuple) else [setting])]
