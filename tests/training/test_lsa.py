import numpy as np
import pytest
from scipy import sparse

from factpath.training.lsa import fit_lsa


def sample_counts(row_count, column_count, *, seed=0):
    return np.random.default_rng(seed).poisson(2, (row_count, column_count)).astype(float)


def compute_cosines(first, second):
    """Return all pairwise cosines, which do not depend on the signs of the singular vectors."""
    return np.array([[row @ other / np.linalg.norm(row) / np.linalg.norm(other) for other in second] for row in first])


@pytest.mark.parametrize(("shape", "dimensions", "expected_rank"), [((12, 8), 3, 3), ((5, 9), 20, 5), ((9, 4), 20, 4)])
def test_embeddings_match_the_exact_svd(shape, dimensions, expected_rank):
    counts = sample_counts(*shape)
    unseen_counts = sample_counts(3, shape[1], seed=1)
    left_vectors, singular_values, right_vectors = np.linalg.svd(counts)
    scales = np.sqrt(singular_values[:expected_rank])
    column_basis = right_vectors[:expected_rank].T
    expected = np.vstack(
        [left_vectors[:, :expected_rank] * scales, column_basis * scales, unseen_counts @ column_basis / scales]
    )
    model = fit_lsa(sparse.csr_array(counts), dimensions, seed=0)
    unseen_vectors = model.embed_rows(sparse.csr_array(unseen_counts))
    vectors = np.vstack([model.embed_fitted_rows(), model.embed_columns(), unseen_vectors])
    assert vectors.shape == expected.shape
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors @ vectors.T, compute_cosines(expected, expected), atol=1e-5)


def test_projection_reproduces_fitted_rows_and_maps_an_empty_row_to_zero():
    matrix = sparse.csr_array(sample_counts(12, 8))
    model = fit_lsa(matrix, 3, seed=0)
    np.testing.assert_allclose(model.embed_rows(matrix), model.embed_fitted_rows(), atol=1e-5)
    assert model.embed_rows(sparse.csr_array((1, 8))).tolist() == [[0, 0, 0]]
