"""Elimination of a small or full matrix, as one block."""

from functools import lru_cache

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.sparse import csr_array

from ..arrays import Floats
from ..blas import one_blas_thread
from .front import blas_arguments, eliminate
from .system import Elimination, count_roundings


class DenseElimination(Elimination):
    def __init__(self, moves: csr_array, leak: Floats) -> None:
        size = len(leak)
        super().__init__(leak, _roundings(size) + len(moves.data))
        front = np.empty((size, size + 1))
        front[:, :size] = moves.toarray()
        front[:, size] = leak
        with one_blas_thread(size):
            eliminate(front.reshape(-1), size, size, *blas_arguments())
        # L and U in one array. BLAS subtracts these negative entries, which is to add.
        self._factors = -front[:, :size]
        self._factors.reshape(-1)[:: size + 1] *= -1

    def solve(self, b: Floats) -> Floats:
        return self._substitute(b, transposed=False)

    def solve_transposed(self, b: Floats) -> Floats:
        return self._substitute(b, transposed=True)

    def _substitute(self, b: Floats, transposed: bool) -> Floats:
        if b.size == 0:
            return np.zeros(b.shape)
        x = columns = b.reshape(len(b), -1)
        with one_blas_thread(len(b)):
            for unit in (transposed, not transposed):
                x = dtrsm(1.0, self._factors.T, x, lower=unit, trans_a=not transposed, diag=unit)
        if not np.isfinite(x).all():
            x = self._substitute_past_overflow(columns, transposed)
        return x.reshape(b.shape)

    @np.errstate(over="ignore", invalid="ignore")
    def _substitute_past_overflow(self, b: Floats, transposed: bool) -> Floats:
        """Skips the zeros, so that an infinite answer reaches only the states that depend on it."""
        factors = self._factors.T if transposed else self._factors
        x = b.astype(np.float64)
        for forward in (True, False):
            for k in range(len(x)) if forward else reversed(range(len(x))):
                used = np.flatnonzero(factors[k])
                used = used[used < k] if forward else used[used > k]
                x[k] -= factors[k, used] @ x[used]
                if forward != transposed:
                    x[k] /= factors[k, k]
        return x


@lru_cache(maxsize=256)
def _roundings(size: int) -> float:
    earlier = np.arange(size)
    return count_roundings(earlier[::-1], earlier)
