import numpy as np
import pytest

from factpath.graph.adjacency import compute_row_keys


@pytest.mark.parametrize("max_id", [5, 2**31 - 1])
def test_row_keys_preserve_lexicographic_order_for_large_ids(max_id):
    rows = np.unique(np.random.default_rng(0).integers(0, max_id, (200, 3)), axis=0)
    assert (np.diff(compute_row_keys(*rows.T)) > 0).all()
