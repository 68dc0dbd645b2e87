import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from factpath.ranking.gap_features import compute_gap_features, compute_gap_to_best

# Each row is a query index, a value, and whether the candidate was retrieved.
candidate_rows = st.lists(st.tuples(st.integers(0, 5), st.floats(-1e6, 1e6), st.booleans()), max_size=30).map(
    lambda rows: sorted(rows, key=lambda row: row[0])
)


def compute_brute_force_gaps(rows):
    gaps = []
    for query_index, value, _ in rows:
        retrieved_values = [other for index, other, is_retrieved in rows if index == query_index and is_retrieved]
        gaps.append(value - max(retrieved_values, default=value))
    return gaps


def split_columns(rows):
    return [np.array([row[column] for row in rows], dtype) for column, dtype in enumerate((int, float, bool))]


@given(candidate_rows)
def test_gap_to_best_equals_brute_force(rows):
    query_indices, values, _ = split_columns(rows)
    expected = compute_brute_force_gaps([(query_index, value, True) for query_index, value, _ in rows])
    assert compute_gap_to_best(values, query_indices).tolist() == expected


@given(candidate_rows)
def test_only_retrieved_rows_count_toward_the_maximum(rows):
    query_indices, values, is_retrieved = split_columns(rows)
    gaps = compute_gap_to_best(values, query_indices, is_retrieved=is_retrieved)
    assert gaps.tolist() == compute_brute_force_gaps(rows)


@given(candidate_rows)
def test_gap_features_cover_the_requested_names_that_exist_in_order(rows):
    query_indices, values, is_retrieved = split_columns(rows)
    features = {"score": values, "negated": -values, "other": values}
    gaps = compute_gap_features(features, ["negated", "absent", "score"], query_indices, is_retrieved=is_retrieved)
    assert list(gaps) == ["negated_behind", "score_behind"]
    assert gaps["score_behind"].tolist() == compute_brute_force_gaps(rows)
    negated_rows = [(query_index, -value, is_retrieved) for query_index, value, is_retrieved in rows]
    assert gaps["negated_behind"].tolist() == compute_brute_force_gaps(negated_rows)


def test_gap_features_are_empty_if_no_name_exists():
    assert compute_gap_features({"score": np.ones(2)}, ["absent"], np.zeros(2, int)) == {}


def test_gap_features_have_the_requested_dtype():
    gaps = compute_gap_features({"score": np.array([1.0, 3.0])}, ["score"], np.zeros(2, int), dtype=np.float32)
    assert gaps["score_behind"].dtype == np.float32
    assert gaps["score_behind"].tolist() == [-2, 0]
