"""Parsers for the notations of numbers, dates and coordinates.

Each maps distinct, trimmed texts to floats, with NaN for a text that is not in its notation. A date is in days since
1970. The format names are stored in models.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, FloatArray

type Parser = Callable[[pd.Series], FloatArray]

DECIMAL_POINT = "decimal point"
DECIMAL_COMMA = "decimal comma"
LATITUDE = "latitude"
LONGITUDE = "longitude"
WKT_POINT = "POINT(longitude latitude)"
COORDINATE_PAIR = "latitude, longitude"
SECONDS_PER_DAY = 86_400

_MISSING_VALUE = (
    r"(?i)|n/?a|n\.a\.?|#n/a|<na>|nan|nat|null|\(null\)|nil|none|unknown|missing|not available|not applicable|tbd"
    r"|n/?d|n\.d\.|k\.a\.|\\N|[-–—?.]+|#(?:div/0!|value!|ref!|num!|name\?)|未知|无"
)
_CURRENCY = "[$€£¥₹]"
# A unit may contain a digit only as its exponent, and starts with no separator or sign.
_UNIT = r"[^\d\s.,'’()+:/\-][^\d()]{0,11}[23]?"
_QUANTITY = re.compile(
    rf"^(?P<open>\()?(?P<sign>[-+])?(?P<prefix>{_CURRENCY}|[A-Z]{{3}} )? ?(?P<inner_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<trailing_sign>-)?"
    rf" ?(?P<suffix>{_UNIT})?(?(open)\))$"
)
_ZONE = r"(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:[T ,]+(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?) ?{_ZONE}?|Z)?"
_MONTH_NAMES = "january february march april may june july august september october november december".split()
_MONTH_NUMBERS = {name[:length]: str(index + 1) for index, name in enumerate(_MONTH_NAMES) for length in (3, 4, 9)}
_YEAR = r"(?P<year>\d{4})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[A-Za-z]{3,9})\.?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_DATE_PATTERNS = {
    "year first": [
        rf"{_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?{_DAY}[日.]?",
        rf"{_YEAR}[-年](?P<month>\d\d|\d(?=月))月?",
    ],
    "day first": [rf"{_DAY}[-/.] ?(?P<month>\d\d?)[-/.] ?{_YEAR}"],
    "month first": [rf"(?P<month>\d\d?)[-/]{_DAY}[-/]{_YEAR}"],
}
# A month's name leaves no doubt about the order, so these belong to every date format.
_NAMED_MONTH_PATTERNS = [
    rf"{_WEEKDAY}(?:{_DAY}\.?[- ])?{_MONTH_NAME},?[- ]{_YEAR}",
    rf"{_WEEKDAY}{_MONTH_NAME} {_DAY},? {_YEAR}",
]
_DEGREES = r"[-+]?\d{1,3}(?:\.\d+)?(?:[eE]-\d+)?"


def is_missing(texts: pd.Series) -> BoolArray:
    """Return whether each text is a word for no value. Among two-letter codes, `NA` is a code."""
    is_missing_word: BoolArray = texts.str.fullmatch(_MISSING_VALUE).to_numpy(bool)
    other_texts = texts[~is_missing_word]
    if len(other_texts) and other_texts.str.fullmatch("[A-Z]{2}").all():
        return is_missing_word & ~texts.isin(["NA", "ND"]).to_numpy()
    return is_missing_word


def split_quantities(texts: pd.Series) -> pd.DataFrame:
    """Return the `digits`, `exponent`, `unit` and `is_negative` of each text. `digits` is empty if it is no number."""
    normalized = texts.str.replace("[−–]", "-", regex=True).str.replace("’", "'")
    parts = normalized.str.replace("[\u2009\u202f]", " ", regex=True).astype(object).str.extract(_QUANTITY).fillna("")
    parts = parts.astype("str")
    return parts[["digits", "exponent"]].assign(
        unit=(parts["prefix"] + parts["suffix"]).str.strip(),
        is_negative=(parts["open"] + parts["sign"] + parts["inner_sign"] + parts["trailing_sign"]).isin(["(", "-"]),
    )


def parse_numbers(texts: pd.Series, *, decimal_mark: str, unit: str = "") -> FloatArray:
    """Parse numbers with optional thousands separators. One whose unit is not `unit` is NaN."""
    plain_pattern = rf"-?[0-9]+(?:[{decimal_mark}][0-9]+)?"
    is_plain = texts.str.fullmatch(plain_pattern).to_numpy(bool) & (unit == "")
    values = np.full(len(texts), np.nan)
    values[is_plain] = texts[is_plain].str.replace(decimal_mark, ".").astype(float)
    parts = split_quantities(texts[~is_plain])
    separator = "[,' ]" if decimal_mark == "." else "[.' ]"
    # Groups of two digits before the last group are India's.
    leading_groups = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})*|[1-9][0-9]?(?:{separator}[0-9]{{2}})+"
    integer = rf"[0-9]*|(?:{leading_groups}){separator}[0-9]{{3}}"
    is_valid = parts["digits"].str.fullmatch(rf"(?:{integer})(?:[{decimal_mark}][0-9]+)?") & (parts["digits"] != "")
    is_valid &= parts["unit"] == unit
    digits = parts["digits"].str.replace(separator, "", regex=True).str.replace(decimal_mark, ".") + parts["exponent"]
    values[~is_plain] = digits.where(is_valid).astype(float) * np.where(parts["is_negative"], -1, 1)
    return np.where(np.isfinite(values), values, np.nan)


def parse_dates(texts: pd.Series, *, patterns: list[str]) -> FloatArray:
    """Parse dates with an optional time. A date without a day is its month's first, and a time without a zone UTC."""
    days = np.full(len(texts), np.nan)
    for pattern in patterns:
        is_match = np.isnan(days) & texts.astype(object).str.fullmatch(pattern + _TIME).to_numpy(bool)
        if not is_match.any():
            continue
        parts = texts[is_match].astype(object).str.extract(f"^{pattern}{_TIME}$")
        parts = parts.reindex(columns=["year", "month", "day", "time", "zone"]).astype("str")
        months = parts["month"].str.lower().replace(_MONTH_NUMBERS)
        dates = parts["year"] + "-" + months.str.zfill(2) + "-" + parts["day"].fillna("1").str.zfill(2)
        zones = parts["zone"].fillna("Z").replace({"UTC": "Z", "GMT": "Z"})
        timestamps = pd.to_datetime(
            dates + "T" + _convert_to_24_hours(parts["time"].fillna("00:00")) + zones,
            format="ISO8601",
            errors="coerce",
            utc=True,
        )
        days[is_match] = (timestamps - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() / SECONDS_PER_DAY
    return days


def _convert_to_24_hours(times: pd.Series) -> pd.Series:
    """Return `times` as ISO 8601, with two digits for the hour and at most microseconds."""
    parts = times.str.lower().str.extract(r"^(\d+)(:[\d:]+(?:\.\d{1,6})?)\d* ?([ap]m)?$")
    hours = parts[0].astype(int)
    hours = hours.where(parts[2].isna(), hours % 12 + 12 * (parts[2] == "pm"))
    return hours.astype("str").str.zfill(2) + parts[1]


def parse_degrees(texts: pd.Series, *, hemispheres: str, limit: float) -> FloatArray:
    """Parse decimal degrees. `hemispheres` has the letters for positive and negative values, such as `NS`."""
    normalized = texts.str.replace(",", ".").str.replace("−", "-")
    parts = normalized.str.extract(rf"^({_DEGREES}) ?°? ?([{hemispheres}])?$")
    degrees = parts[0].astype(float).to_numpy()
    degrees = np.where(parts[1] == hemispheres[1], -np.abs(degrees), degrees)
    return np.where(np.abs(degrees) <= limit, degrees, np.nan)


def parse_points(texts: pd.Series, *, pattern: str) -> FloatArray:
    """Return [texts, 2] latitudes and longitudes."""
    points: FloatArray = texts.str.extract(pattern)[["latitude", "longitude"]].astype(float).to_numpy()
    return np.where((np.abs(points) <= [90, 180]).all(axis=1, keepdims=True), points, np.nan)


NUMBER_PARSERS = {
    DECIMAL_POINT: partial(parse_numbers, decimal_mark="."),
    DECIMAL_COMMA: partial(parse_numbers, decimal_mark=","),
}
DATE_PARSERS: dict[str, Parser] = {
    name: partial(parse_dates, patterns=patterns + _NAMED_MONTH_PATTERNS) for name, patterns in _DATE_PATTERNS.items()
}
COORDINATE_PARSERS: dict[str, Parser] = {
    LATITUDE: partial(parse_degrees, hemispheres="NS", limit=90),
    LONGITUDE: partial(parse_degrees, hemispheres="EW", limit=180),
    WKT_POINT: partial(
        parse_points, pattern=rf"(?i)^point ?\( ?(?P<longitude>{_DEGREES}) (?P<latitude>{_DEGREES}) ?\)$"
    ),
    COORDINATE_PAIR: partial(
        parse_points, pattern=rf"^[(\[]?(?P<latitude>{_DEGREES})(?:[,;] ?| )(?P<longitude>{_DEGREES})[)\]]?$"
    ),
}
