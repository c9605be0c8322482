"""Krylov iteration, for chains that mix too quickly to have sparse factors."""

import math

import numpy as np
from scipy.sparse import csr_array, sparray

from ..arrays import EPS, Floats
from ..csr import off_diagonal, row_sums
from ..errors import ConvergenceError
from .system import TransientSystem

_ROUNDS = 8
_STEPS_PER_ROUND = 150


class IterativeSystem(TransientSystem):
    """Solves until the residual is as small as rounding allows. That alone does not bound the error."""

    relative_error = math.inf

    def __init__(self, moves: csr_array, leak: Floats) -> None:
        self._jumps = off_diagonal(moves)
        self._leaving = leak + row_sums(self._jumps)
        self._jumps.data /= np.repeat(self._leaving, np.diff(self._jumps.indptr))

    def solve(self, b: Floats) -> Floats:
        return np.apply_along_axis(lambda column: _iterate(self._jumps, column / self._leaving), 0, b)

    def solve_transposed(self, b: Floats) -> Floats:
        return np.apply_along_axis(lambda column: _iterate(self._jumps.T, column) / self._leaving, 0, b)


@np.errstate(all="ignore")
def _iterate(jumps: sparray, b: Floats) -> Floats:
    """x = b + jumps x, by BiCGSTAB restarted from the true residual."""
    from scipy.sparse.linalg import LinearOperator, bicgstab  # slow to import, and seldom needed

    operator = LinearOperator(jumps.shape, lambda x: x - jumps @ x, dtype=np.float64)
    x, residual, worst = np.zeros(len(b)), b, math.inf
    for _ in range(_ROUNDS):
        before, worst = worst, np.abs(residual).max()
        rounding = EPS * max(np.abs(x).max(), np.abs(b).max())
        if worst <= 8 * rounding or before / 4 < worst <= 256 * rounding:
            return x
        if not math.isfinite(worst):
            break
        # A residual with few nonzeros breaks the method down; a random start spreads it.
        start = np.random.default_rng(0).random(len(b)) / math.sqrt(len(b))
        wanted = max(rounding / worst, 1e-9)
        x = x + worst * bicgstab(operator, residual / worst, start, rtol=wanted, maxiter=_STEPS_PER_ROUND)[0]
        residual = b - operator @ x
    raise ConvergenceError("The iteration has stalled.")
