"""Kedro's configuration, with presets."""

import copy
from functools import cached_property
from typing import Any

from kedro.config import OmegaConfigLoader
from omegaconf import OmegaConf

from factpath.core.errors import FactpathError, format_suggestions


class PresetConfigLoader(OmegaConfigLoader):
    """The selected `effort` and `preset` override the parameter files, and `--params` overrides all of them.

    The catalog reads a parameter's final value as `${parameters:KEY}`.
    """

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters":
            return copy.deepcopy(self._parameters)
        if key == "catalog":  # OmegaConf's resolvers are global, and another loader may have registered its own
            parameters = self["parameters"]
            OmegaConf.register_resolver("parameters", lambda name: parameters[name], replace=True)
        return super().__getitem__(key)

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        """Cached, because a run reads the parameters several times and parsing them takes 0.2 s."""
        parameters = super().__getitem__("parameters")
        runtime_parameters = OmegaConf.to_container(OmegaConf.create(self.runtime_params))
        for key in ("effort", "preset"):
            presets = parameters.pop(f"{key}s", {})
            name = parameters.get(key)
            if name is None:
                continue
            if str(name) not in presets:
                hint = format_suggestions(str(name), presets) or f" Choose {' or '.join(presets)}."
                raise FactpathError(f"There is no {key} {name!r}.{hint}")
            parameters = _apply_preset(parameters, presets[name], runtime_parameters)
        return parameters


def _apply_preset(parameters: Any, preset: Any, runtime_parameters: Any) -> Any:
    """Merge `preset` into `parameters` recursively, except for the keys in `runtime_parameters`."""
    if not all(isinstance(value, dict) for value in (parameters, preset, runtime_parameters)):
        return preset if runtime_parameters == {} else parameters
    return parameters | {
        key: _apply_preset(parameters.get(key), value, runtime_parameters.get(key, {})) for key, value in preset.items()
    }
