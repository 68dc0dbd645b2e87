"""Inference of an attribute's type and notation from all of its values. An ambiguous column stays text."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import FloatArray
from factpath.graph.attributes import formats
from factpath.graph.attributes.columns import AttributeColumn
from factpath.graph.attributes.formats import Parser

NUMBER = "number"
DATE = "date"
CATEGORY = "category"
COORDINATES = "coordinates"
TEXT = "text"

# The other values count as missing.
MIN_PARSED_FRACTION = 0.95
MAX_CATEGORY_LENGTH = 60
_SAMPLE_SIZE = 200
_NUMERIC_TYPES = {"byte", "short", "int", "long", "float", "double"}
_IDENTIFIER_NAME = (
    r"(?:^| )(?:id|ids|uuid|key|index|idx|code|zip|zipcode|postcode|phone|isbn|pmid|编号)$|^(?:from|to|id .*)$"
)
_COORDINATE_NAMES = {
    formats.LATITUDE: r"(?:^| )(?:lat|latitude|纬度)(?= |$)",
    formats.LONGITUDE: r"(?:^| )(?:lon|lng|long|longitude|经度)(?= |$)",
}
_COORDINATE_PAIR_NAME = r"(?:^| )lat(?:itude)? ?(?:lon|lng|long|longitude)(?: |$)"
_ISO_DATE_REMEDY = "write dates as 2024-02-01"
_REMEDIES = {
    **dict.fromkeys(formats.NUMBER_PARSERS, "write 1234.0 or 1.2340, or end the header in :double"),
    **dict.fromkeys(formats.DATE_PARSERS, _ISO_DATE_REMEDY),
}
_DATE_LIKE = r"\d{1,4}[-/. ]+(?:\d\d?|[^\d\s]{3,10})[-/. ]+\d{2,4}(?:[T ].*)?"


class AttributeSpec(NamedTuple):
    """How an attribute is read. It is stored in models."""

    name: str
    source: str
    type: str
    format: str = ""  # a key of the type's parsers in `formats`
    unit: str = ""
    is_used: bool = True  # by the reranker
    note: str = ""  # why it is not used, or which values and relations it is not used for


class _Reading(NamedTuple):
    format: str  # empty if none fits
    note: str


def infer_specs(columns: Sequence[AttributeColumn]) -> list[AttributeSpec]:
    """Return for each column the one type and format that explain it, or `TEXT` with the reason."""
    specs = [_infer_spec(column, allow_degrees=True) for column in columns]
    return [
        _infer_spec(column, allow_degrees=False)
        if _find_degree_format(column.name) and find_partner(spec, specs) is None
        else spec
        for column, spec in zip(columns, specs, strict=True)
    ]


def find_partner(spec: AttributeSpec, specs: Sequence[AttributeSpec]) -> AttributeSpec | None:
    """Return the longitude of a latitude, or the reverse. Their names share the other words, as in `birthLat`."""

    def get_key(degrees: AttributeSpec) -> tuple[str, list[str]]:
        return degrees.source, re.sub(_COORDINATE_NAMES[degrees.format], "", _split_words(degrees.name)).split()

    if spec.format not in _COORDINATE_NAMES:
        return None
    candidates = (other for other in specs if other.format in _COORDINATE_NAMES.keys() - {spec.format})
    return next((other for other in candidates if get_key(other) == get_key(spec)), None)


def _infer_spec(column: AttributeColumn, *, allow_degrees: bool) -> AttributeSpec:
    spec = AttributeSpec(column.name, column.source, TEXT, is_used=False)
    codes, distinct_index = pd.factorize(column.texts)
    texts = pd.Series(distinct_index)
    is_present = ~formats.is_missing(texts)
    counts = np.bincount(codes, minlength=len(texts))[is_present]
    texts = texts[is_present].reset_index(drop=True)
    if not len(texts):
        return spec._replace(note="it has no values")
    sample = texts[:: len(texts) // _SAMPLE_SIZE + 1]
    unit = _find_most_frequent_unit(sample)
    for type_name, parsers in _list_parsers(column, texts, unit, allow_degrees=allow_degrees):
        if not any(_is_parsed(parser(sample)).mean() >= 0.3 for parser in parsers.values()):
            continue
        format_name, note = _select_format(texts, counts, parsers)
        if not format_name:
            return spec._replace(note=note)
        return AttributeSpec(
            column.name, column.source, type_name, format_name, unit * (type_name == NUMBER), note=note
        )
    if sample.str.fullmatch(_DATE_LIKE).mean() > 0.5:
        return spec._replace(note=f"{sample[0]!r} is in no known date format; {_ISO_DATE_REMEDY}")
    if texts.str.len().median() > MAX_CATEGORY_LENGTH:
        return spec._replace(note="it is free text")
    if counts[counts > 1].sum() < counts.sum() / 2:
        return spec._replace(note="its values are identifiers or names, which rarely repeat")
    return AttributeSpec(column.name, column.source, CATEGORY)


def parse_values(texts: pd.Series, spec: AttributeSpec) -> FloatArray:
    """Return floats [texts], or [texts, 2] for points, with NaN for no value. A category is an arbitrary code."""
    codes, distinct_index = pd.factorize(texts)
    distinct_texts = pd.Series(distinct_index)
    if spec.type == NUMBER:
        values = formats.NUMBER_PARSERS[spec.format](distinct_texts, unit=spec.unit)
    elif spec.type in (DATE, COORDINATES):
        values = (formats.DATE_PARSERS | formats.COORDINATE_PARSERS)[spec.format](distinct_texts)
    else:
        values = np.where(formats.is_missing(distinct_texts), np.nan, np.arange(len(distinct_texts)))
    return values[codes]


def _find_degree_format(name: str) -> str | None:
    words = _split_words(name)
    return next((format_name for format_name, pattern in _COORDINATE_NAMES.items() if re.search(pattern, words)), None)


def _split_words(name: str) -> str:
    """Return the lowercase words of `name`, or of its local part if it is an IRI."""
    local_name = re.split("[/#]", name)[-1] if "://" in name else name
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", local_name).lower()))


def _find_most_frequent_unit(texts: pd.Series) -> str:
    quantities = formats.split_quantities(texts)
    units = quantities["unit"][quantities["digits"] != ""]
    return str(units.mode().iloc[0]) if len(units) else ""


def _list_parsers(
    column: AttributeColumn, texts: pd.Series, unit: str, *, allow_degrees: bool
) -> list[tuple[str, Mapping[str, Parser]]]:
    """Return the types that `column` may have, in order of precedence, each with its parsers by format name."""
    words = _split_words(column.name)
    coordinate_formats = [formats.WKT_POINT]
    if re.search(_COORDINATE_PAIR_NAME, words):
        coordinate_formats.append(formats.COORDINATE_PAIR)
    elif allow_degrees and (degree_format := _find_degree_format(column.name)):
        coordinate_formats.append(degree_format)
    candidates: list[tuple[str, Mapping[str, Parser]]] = [
        (COORDINATES, {name: formats.COORDINATE_PARSERS[name]}) for name in coordinate_formats
    ]
    candidates.append((DATE, formats.DATE_PARSERS))
    has_leading_zeros = texts.str.fullmatch(r"0\d+").any()
    if not (has_leading_zeros or column.declared_type == "string" or re.search(_IDENTIFIER_NAME, words)):
        names = [formats.DECIMAL_POINT] if column.declared_type in _NUMERIC_TYPES else list(formats.NUMBER_PARSERS)
        candidates.append((NUMBER, {name: partial(formats.NUMBER_PARSERS[name], unit=unit) for name in names}))
    return candidates


def _is_parsed(values: FloatArray) -> np.ndarray:
    return np.asarray(~np.isnan(values.reshape(len(values), -1)[:, 0]))


def _select_format(texts: pd.Series, counts: np.ndarray, parsers: Mapping[str, Parser]) -> _Reading:
    """Return the format that reads the distinct `texts`, which occur `counts` times, unless another competes."""
    values = {name: parser(texts) for name, parser in parsers.items()}
    is_parsed = {name: _is_parsed(format_values) for name, format_values in values.items()}
    best = max(parsers, key=lambda name: counts[is_parsed[name]].sum())
    for other in parsers:
        if (only_other := is_parsed[other] & ~is_parsed[best]).any():
            only_best = is_parsed[best] & ~is_parsed[other]
            examples = f"{texts[only_best.argmax()]!r} ({best}) and {texts[only_other.argmax()]!r} ({other})"
            return _Reading("", f"it mixes notations, as in {examples}")
    for other in parsers:
        is_competitor = other != best and (is_parsed[other] == is_parsed[best]).all()
        if is_competitor and (differs := is_parsed[best] & (values[other] != values[best])).any():
            return _Reading("", f"{texts[differs.argmax()]!r} is ambiguous: {best} or {other}; {_REMEDIES[best]}")
    if is_parsed[best].all():
        return _Reading(best, "")
    unparsed_count = counts[~is_parsed[best]].sum()
    note = f"{unparsed_count} of {counts.sum()} values are unreadable, such as {texts[is_parsed[best].argmin()][:40]!r}"
    return _Reading(best if unparsed_count <= (1 - MIN_PARSED_FRACTION) * counts.sum() else "", note)
