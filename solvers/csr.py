"""CSR matrices: their arrays in the one form that the kernels are compiled for, and small operations on them."""

import numpy as np
from scipy.sparse import csr_array

from .arrays import Bools, Floats, Ints, frozen
from .rows import indptr_of, row_of_entries


def structure(matrix: csr_array) -> tuple[Ints, Ints]:
    """Row starts (int64) and columns (int32), read-only."""
    return _read_only(matrix.indptr, np.int64), _read_only(matrix.indices, np.int32)


def parts(matrix: csr_array) -> tuple[Ints, Ints, Floats]:
    """Row starts, columns and values, read-only."""
    return *structure(matrix), _read_only(matrix.data, np.float64)


def one_hot(columns: Ints, width: int) -> csr_array:
    """One row for each of `columns`, with a 1 there."""
    return csr_array((np.ones(len(columns)), columns, np.arange(len(columns) + 1)), shape=(len(columns), width))


def keep_entries(matrix: csr_array, keep: Bools) -> csr_array:
    """A new matrix with only the stored entries where `keep` is true."""
    return csr_array(
        (matrix.data[keep], matrix.indices[keep], indptr_of(keep.view(np.int8))[matrix.indptr]), matrix.shape
    )


def off_diagonal(matrix: csr_array) -> csr_array:
    """A new matrix without the diagonal and without stored zeros."""
    return keep_entries(matrix, (matrix.indices != row_of_entries(matrix.indptr)) & (matrix.data != 0))


def row_sums(matrix: csr_array) -> Floats:
    return matrix @ np.ones(matrix.shape[1])


def restrict(matrix: csr_array, keep: Bools) -> csr_array:
    """The rows and columns where `keep` is true."""
    return matrix if keep.all() else matrix[keep][:, keep]


def _read_only(array: np.ndarray, dtype: type) -> np.ndarray:
    return frozen(np.ascontiguousarray(array, dtype=dtype).view())
