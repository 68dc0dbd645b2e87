"""A backup of an edited schema.yml, before a run that was not given it replaces it."""

import hashlib
import logging
from pathlib import Path

from factpath.core.atomic import write_bytes_atomically
from factpath.io.graphs.schema_file import SCHEMA_FILENAME, is_generated

log = logging.getLogger(__name__)


def back_up_edited_schema(output_directory: Path, stated_text: str) -> None:
    """Copy the directory's schema.yml, unless a run generated it or it equals `stated_text`, the new run's schema."""
    path = output_directory / SCHEMA_FILENAME
    if not path.is_file():
        return
    content = path.read_bytes()
    text = path.read_text("utf-8-sig", "surrogateescape")
    if is_generated(text) or text == stated_text:
        return
    backup_path = path.with_stem(f"schema.edited-{hashlib.sha256(content).hexdigest()[:8]}")
    write_bytes_atomically(backup_path, content)
    log.warning("%s has edits that this run was not given with --schema. They are kept in %s", path, backup_path)
