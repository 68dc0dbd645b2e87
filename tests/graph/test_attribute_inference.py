import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies

from factpath.graph.attributes.columns import NODE, AttributeColumn
from factpath.graph.attributes.inference import infer_specs, parse_values


def make_column(texts, *, name="value", declared_type=""):
    return AttributeColumn(name, NODE, declared_type, np.arange(len(texts)), pd.Series(texts, dtype="str"))


def read_column(texts, **options):
    column = make_column(texts, **options)
    [spec] = infer_specs([column])
    return spec, parse_values(column.texts, spec)


def to_days(timestamp):
    return (pd.Timestamp(timestamp) - pd.Timestamp(0)) / pd.Timedelta(days=1)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.5", "-2", "3e2", ".5", "+4"], [1.5, -2, 300, 0.5, 4]),
        (["1,5", "1.234,56", "1.234"], [1.5, 1234.56, 1234]),
        (["1,234", "1,234,567", "12,34,567.5"], [1234, 1234567, 1234567.5]),
        (["1 234,5", "2\u202f000", "3’000"], [1234.5, 2000, 3000]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["(12)", "−3", "4-"], [-12, -3, -4]),
        (["$5", "-$7.25", "$1,000.00"], [5, -7.25, 1000]),
        (["54 km", "1,5 km"], [54, 1.5]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["7", "N/A", "-", "unknown", "#N/A", "NULL", "8"], [7, *[np.nan] * 5, 8]),
    ],
)
def test_numbers_are_read_in_the_one_notation_that_fits(texts, expected):
    spec, values = read_column(texts)
    assert spec.type == "number"
    np.testing.assert_allclose(values, expected)


@given(strategies.lists(strategies.integers(-(10**10), 10**10), min_size=1, max_size=5), strategies.data())
def test_a_formatted_number_is_read_exactly_or_not_at_all(integers, data):
    decimals = data.draw(strategies.integers(0, 4))
    separator, decimal_mark = data.draw(strategies.sampled_from([",.", ".,", " ,", "'.", ("", ","), ("", ".")]))
    numbers = [integer / 10**decimals for integer in integers]
    translation = str.maketrans({",": separator, ".": decimal_mark})
    spec, values = read_column([f"{number:,.{decimals}f}".translate(translation) for number in numbers])
    if spec.type == "number":
        np.testing.assert_allclose(values, numbers)
    else:
        assert "ambiguous" in spec.note


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["2024-02-01", "1969/7/20", "2024年2月3日", "1990-05"],
            ["2024-02-01", "1969-07-20", "2024-02-03", "1990-05-01"],
        ),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "1/13/2024 1:30 PM"], ["2024-01-02", "2024-01-13 13:30"]),
        (["01.02.2024", "3.4.2024"], ["2024-02-01", "2024-04-03"]),
        (["1 Feb 2024", "March 3rd, 1999", "05-Sep-2001"], ["2024-02-01", "1999-03-03", "2001-09-05"]),
        (["2024-02-01T06:00:00+02:00", "2025-10-22 13:56:29 UTC"], ["2024-02-01 04:00", "2025-10-22 13:56:29"]),
    ],
)
def test_dates_are_read_in_the_one_order_that_fits(texts, expected):
    spec, values = read_column(texts)
    assert spec.type == "date"
    np.testing.assert_allclose(values, list(map(to_days, expected)), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["1.234", "12"], "'1.234' is ambiguous"),
        (["1,234", "5,678"], "'1,234' is ambiguous"),
        (["1,5", "2.5"], "mixes notations"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024' is ambiguous: day first or month first"),
        (["13/02/2024", "02/13/2024"], "mixes notations"),
        (["01/02/24", "01/02/24"], "no known date format"),
        (["2024-02-30", "2024-02-01"], "unreadable, such as '2024-02-30'"),
        (["5 km", "6 km", "3 mi"], "unreadable, such as '3 mi'"),
        (["5k", "6k", "300"], "unreadable, such as '300'"),
        (["n/a", "?"], "no values"),
        (["007", "123"], "identifiers"),
    ],
)
def test_an_uncertain_column_stays_text_with_the_reason(texts, reason):
    spec, _ = read_column(texts)
    assert (spec.type, spec.is_used) == ("text", False)
    assert reason in spec.note


def test_a_declared_type_resolves_the_decimal_mark():
    assert read_column(["1.234", "12"], declared_type="double")[1].tolist() == [1.234, 12]


def test_a_rare_unreadable_value_is_missing_and_reported():
    spec, values = read_column([*map(str, range(40)), "about 5"])
    assert np.isnan(values).tolist() == [False] * 40 + [True]
    assert "1 of 41" in spec.note


def test_na_is_a_category_only_among_two_letter_codes():
    assert not np.isnan(read_column(["NA", "NA", "DE", "DE"])[1]).any()
    assert np.isnan(read_column(["NA", "red", "red"])[1]).tolist() == [True, False, False]


def test_numbers_under_an_identifier_name_are_categories():
    assert read_column(["10", "10", "20", "20"], name="regionId")[0].type == "category"


def test_degrees_are_coordinates_only_as_a_pair():
    columns = [
        make_column(["50,866", "33.9 S"], name="birthLat"),
        make_column(["7.143", "70.6° W"], name="birth_longitude"),
        make_column(["1.5", "2.5"], name="long term rate"),
        make_column(["Point(7.1 50.9)"], name="location"),
    ]
    specs = infer_specs(columns)
    assert [spec.type for spec in specs] == ["coordinates", "coordinates", "number", "coordinates"]
    values = [parse_values(column.texts, spec).tolist() for column, spec in zip(columns, specs, strict=True)]
    assert values == [[50.866, -33.9], [7.143, -70.6], [1.5, 2.5], [[50.9, 7.1]]]
