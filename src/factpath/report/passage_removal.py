"""Copies of result files that contain no text of the user's documents."""

import json
import re
from pathlib import Path

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from pyarrow import parquet

from factpath.completion.explanation.reasons import NO_PATH_MESSAGE, OPENING_QUOTE, SEPARATOR
from factpath.report.spreadsheets import encode_csv, read_escaped_csv

_CITATION_PATTERN = re.compile(rf"{OPENING_QUOTE}.*” \[.*\]")
_REPORT_DATA_PATTERN = re.compile(r'(?<=<script type="application/json" id="data">).*?(?=</script>)', re.DOTALL)


def remove_passages(path: Path, scratch_directory: Path) -> Path:
    """Return a copy of `path` in `scratch_directory` without passage text, or `path` if its file type never has any.

    A file type is recognised by its suffix and columns, since the catalog can give the file any name.
    """
    if path.suffix == ".csv" and {"reasons", "sentence"} & set(_read_header(path)):
        facts = read_escaped_csv(path).drop(columns=["sentence", "document"], errors="ignore")
        if "reasons" in facts:
            facts["reasons"] = facts["reasons"].map(_remove_citations).astype("str")
        content = encode_csv(facts)
    elif path.suffix == ".parquet" and parquet.read_schema(path).names == ["kind", "id", "vector"]:
        # The word rows are the documents' vocabulary.
        content = pd.read_parquet(path, filters=[("kind", "!=", "word")]).to_parquet(index=False)
    elif path.suffix == ".html":
        content = _REPORT_DATA_PATTERN.sub(_remove_passage_reasons, path.read_bytes().decode()).encode()
    else:
        return path
    copy = scratch_directory / path.name
    copy.write_bytes(content)
    return copy


def _read_header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline().strip().split(",")


def _remove_citations(reasons: str) -> str:
    return (
        SEPARATOR.join(reason for reason in reasons.split(SEPARATOR) if not _CITATION_PATTERN.fullmatch(reason))
        or NO_PATH_MESSAGE
    )


def _remove_passage_reasons(match: re.Match[str]) -> str:
    tables = json.loads(match[0])
    for rows in tables.values():
        for row in rows:
            if "reasons" in row:
                row["reasons"] = [reason for reason in row["reasons"] if reason["kind"] != "passage"]
    return htmlsafe_json_dumps(tables, ensure_ascii=False, separators=(",", ":"))
