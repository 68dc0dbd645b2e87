"""Conversion between the notations of Freebase and Wikidata identifiers."""

import re

_PREFIX = r"<?(?:https?://rdf\.freebase\.com/ns/|https?://www\.wikidata\.org/(?:entity|wiki|prop/direct)/|ns:|wdt?:)?"
FREEBASE_ID_PATTERN = f"^{_PREFIX}/?([mg])[./]([0-9a-z_]+)>?$"


def normalize_freebase_id(label: str) -> str:
    """Convert `m.0ccvx` or its IRI to `/m/0ccvx`. Any other label is returned unchanged."""
    return re.sub(FREEBASE_ID_PATTERN, r"/\1/\2", label)


def to_local_name(label: str) -> str:
    """Return the identifier without its namespace prefix: `m.0ccvx`, `film.film.genre` or `Q8`."""
    return re.sub(f"^{_PREFIX}|>$", "", label.strip()).strip("/").replace("/", ".")


def to_schema_path(label: str) -> str:
    """Return a domain or relation in a subset's notation.

    Examples: `/film`, `/film/film/starring./film/performance/actor`, `P31`.
    """
    steps = map(to_local_name, label.split("./"))
    return ".".join(step if re.fullmatch(r"[PQ]\d+", step) else "/" + step.replace(".", "/") for step in steps)
