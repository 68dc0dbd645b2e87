"""A Kedro session on the packaged configuration, independent of the working directory."""

import os
import re
from pathlib import Path
from typing import Any

from factpath.core.errors import FactpathError, format_suggestions
from factpath.io.graphs.files import find_entries
from factpath.io.locations import parse_location

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel contains a copy of conf/ inside the package. A checkout has it in the repository root.
CONF_DIRECTORY = (
    _PACKAGE_DIRECTORY / "conf" if (_PACKAGE_DIRECTORY / "conf").is_dir() else _PACKAGE_DIRECTORY.parents[1] / "conf"
)


def run_pipeline(pipeline: str, params: str, options: dict[str, Any]) -> None:
    """Run `pipeline`. `params` has the syntax of Kedro's `--params`. `options` are literal values that override it."""
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(CONF_DIRECTORY / "logging.yml"))  # Kedro reads it on import
    from kedro.framework.project import configure_project, pipelines
    from kedro.framework.session import KedroSession
    from omegaconf import OmegaConf

    parameters = OmegaConf.merge(
        {"tracking": {"folder": _escape_interpolations(options["out"])}},
        _parse_params(params),
        _escape_interpolations(options),
    )
    configure_project("factpath")
    if pipeline not in pipelines:
        raise FactpathError(f"There is no pipeline {pipeline!r}.{format_suggestions(pipeline, pipelines)}")
    runtime_parameters: Any = OmegaConf.to_container(parameters)
    session = KedroSession.create(
        Path.cwd(), save_on_close=False, env="base", runtime_params=runtime_parameters, conf_source=str(CONF_DIRECTORY)
    )
    with session:
        session.run(pipeline_names=[pipeline])


def to_absolute_location(location: str) -> str:
    """Return a local path as an absolute path, and a URL unchanged."""
    parsed_location = parse_location(location)
    return str(parsed_location.absolute()) if isinstance(parsed_location, Path) else location


def build_source_parameters(pipeline: str, source: str, text_paths: list[str]) -> dict[str, Any]:
    """Return the Kedro parameters that correspond to the GRAPH argument (`source`) and --text (`text_paths`)."""
    source_key = {"freebase": "dump", "bilingual": "encyclopedias", "passages": "text"}.get(pipeline)
    if source_key is None or find_entries(Path(source), source_key) or (source_key == "text" and text_paths):
        return {"graph": source, "text": text_paths}
    return {source_key: [source, *text_paths]}


def _parse_params(params: str) -> Any:
    from omegaconf import OmegaConf
    from yaml import YAMLError

    # Commas inside a list's brackets are not separators.
    pairs = [pair.strip() for pair in re.split(r",(?![^\[]*\])", params) if pair.strip()]
    if invalid_pairs := [pair for pair in pairs if not re.match(r"[\w.]+\s*=", pair)]:
        # A comma may have split a URL, and the remainder of its password or query cannot be recognised.
        description = f"item {pairs.index(invalid_pairs[0]) + 1}" if "://" in params else repr(invalid_pairs[0])
        raise FactpathError(f"--params takes KEY=VALUE pairs with commas between them, not {description}.")
    try:
        return OmegaConf.from_dotlist([re.sub(r"\s*=", "=", pair, count=1) for pair in pairs])
    except YAMLError as error:
        reason = getattr(error, "problem", "invalid YAML") if "://" in params else error  # `error` quotes the value
        raise FactpathError(f"--params cannot be read: {reason}") from None


def _escape_interpolations(value: Any) -> Any:
    """Escape `${...}` in a user's path or label, so that OmegaConf does not interpolate it."""
    if isinstance(value, dict):
        return {key: _escape_interpolations(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escape_interpolations(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value
