"""Latent semantic analysis: unit vectors for the rows and columns of a sparse matrix, from its truncated SVD."""

from typing import Any, NamedTuple

import numpy as np

from factpath.core.arrays import FloatArray, normalize_rows


class LsaModel(NamedTuple):
    left_vectors: FloatArray  # [rows, rank]
    singular_values: FloatArray  # [rank]
    right_vectors: FloatArray  # [rank, columns]

    def embed_fitted_rows(self) -> FloatArray:
        return _to_unit_vectors(self.left_vectors * np.sqrt(self.singular_values))

    def embed_columns(self) -> FloatArray:
        return _to_unit_vectors(self.right_vectors.T * np.sqrt(self.singular_values))

    def embed_rows(self, matrix: Any) -> FloatArray:
        """Project the rows of `matrix`, which need not have been fitted."""
        return _to_unit_vectors(matrix @ self.right_vectors.T / np.sqrt(self.singular_values + 1e-6))


def fit_lsa(matrix: Any, dimensions: int, *, seed: int) -> LsaModel:
    """Factorize `matrix`. The rank is `dimensions`, or the smaller side of `matrix` if that is less."""
    from sklearn.utils.extmath import randomized_svd  # slow to import, and prediction does not need it

    return LsaModel(*randomized_svd(matrix, min(dimensions, *matrix.shape), random_state=seed))


def _to_unit_vectors(rows: FloatArray) -> FloatArray:
    return np.ascontiguousarray(normalize_rows(rows), np.float32)
