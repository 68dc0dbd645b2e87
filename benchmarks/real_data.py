"""Default parameters, and loaders for the public datasets in the directory `$FACTPATH_DATA`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import yaml

from factpath.io.tables.table import read_text

DEFAULT_PARAMETERS = {
    key: value
    for name in ("text", "questions")
    for key, value in yaml.safe_load(
        (Path(__file__).parents[1] / f"conf/base/parameters_{name}.yml").read_text()
    ).items()
}


def get_data_path(relative_path: str) -> Path:
    if "FACTPATH_DATA" not in os.environ:
        sys.exit("Set FACTPATH_DATA to the directory of the public datasets. docs/figures.md describes its layout.")
    return Path(os.environ["FACTPATH_DATA"], relative_path)


def load_json(relative_path: str) -> Any:
    return json.loads(read_text(get_data_path(relative_path)))


def load_rows(relative_path: str) -> list[list[str]]:
    return [
        line.rstrip("\r").split("\t") for line in read_text(get_data_path(relative_path)).split("\n") if line.strip()
    ]
