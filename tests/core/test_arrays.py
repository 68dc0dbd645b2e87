import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from factpath.core.arrays import compute_group_offsets


@given(st.lists(st.integers(0, 8), max_size=30).map(sorted), st.integers(0, 12))
@example([], 0)
@example([], 3)
def test_group_offsets_match_brute_force(group_ids, group_count):
    expected_group_count = max(group_count, max(group_ids, default=-1) + 1)
    expected = [sum(group_id < group for group_id in group_ids) for group in range(expected_group_count + 1)]
    offsets = compute_group_offsets(np.array(group_ids, np.int32), group_count)
    assert offsets.tolist() == expected
    assert offsets.dtype == np.int64
