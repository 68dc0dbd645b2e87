"""A user's schema file, and the schema.yml of a run."""

from typing import Any

import yaml
from kedro.io import AbstractDataset, DatasetError

from factpath.core.atomic import write_bytes_atomically
from factpath.core.redaction import redact_url
from factpath.datasets.previews import JSONPreview, build_json_preview
from factpath.datasets.results import PathDataset
from factpath.io.graphs.schema_file import NO_SCHEMA_FILE, SchemaFile, read_schema_file
from factpath.io.locations import fetch_location, parse_location


class SchemaFileDataset(AbstractDataset[None, SchemaFile]):
    """`location` is a path or a URL. It is not named `path`, because a run may read the file that it then writes."""

    def __init__(self, location: str | None, metadata: dict[str, Any] | None = None) -> None:
        self.location = location
        self.metadata = metadata

    def load(self) -> SchemaFile:
        return read_schema_file(fetch_location(parse_location(self.location))) if self.location else NO_SCHEMA_FILE

    def save(self, data: None) -> None:
        raise DatasetError("The schema file dataset is read-only.")

    def preview(self) -> JSONPreview:
        return _build_preview(self.load().text)

    def _describe(self) -> dict[str, Any]:
        return {"location": self.location and redact_url(str(self.location))}


class SchemaTextDataset(PathDataset):
    def load(self) -> str:
        return self.path.read_text("utf-8")

    def save(self, data: str) -> None:
        write_bytes_atomically(self.path, data.encode())

    def preview(self) -> JSONPreview:
        return _build_preview(self.load() if self.exists() else "")


def _build_preview(text: str) -> JSONPreview:
    return build_json_preview(yaml.load(text, yaml.BaseLoader) or {})
