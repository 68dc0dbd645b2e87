import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from factpath.core.parallel import select_top_k


@given(st.lists(st.integers(0, 5), max_size=30), st.integers(0, 12))
def test_select_top_k_matches_sorting(values, top_k):
    labels = np.random.default_rng(0).permutation(len(values))
    positive_indices = [index for index, value in enumerate(values) if value > 0]
    expected = sorted(positive_indices, key=lambda index: (-values[index], labels[index]))[:top_k]
    assert sorted(select_top_k(np.array(values, np.float32), labels, top_k, np.float32(0))) == sorted(expected)
