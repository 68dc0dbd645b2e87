"""Kedro's settings for the project."""

from factpath.core.garbage_collection import configure_gc

configure_gc()

from factpath.pipelines.config import PresetConfigLoader  # noqa: E402 - configure_gc must precede the slow imports
from factpath.pipelines.hooks import RunHooks  # noqa: E402

HOOKS = (RunHooks(),)
# Kedro-Viz works without its hooks, which would write files into the working directory of each run.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")

CONFIG_LOADER_CLASS = PresetConfigLoader
CONFIG_LOADER_ARGS = {
    "base_env": "base",
    "default_run_env": "local",
    # So that an environment can override one parameter of a group without repeating the others.
    "merge_strategy": {"parameters": "soft"},
}
