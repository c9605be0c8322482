"""Krylov iteration, for chains that are too densely linked to have sparse factors."""

import math
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, sparray, tril, triu

from ..arrays import EPS, Floats, Ints
from ..blas import one_blas_thread
from ..csr import off_diagonal, parts, row_sums
from ..errors import ConvergenceError
from ..jit import kernel
from .system import TransientSystem

_ROUNDS = 8
_PLAIN_STEPS, _PRECONDITIONED_STEPS = 50, 1000


class IterativeSystem(TransientSystem):
    """Solves until the residual is as small as rounding allows. That alone does not bound the error."""

    relative_error = math.inf

    def __init__(self, moves: csr_array, leak: Floats) -> None:
        jumps = off_diagonal(moves)
        self._leaving = leak + row_sums(jumps)
        jumps.data /= np.repeat(self._leaving, np.diff(jumps.indptr))
        self._forward, self._backward = _Iteration(jumps), _Iteration(jumps.T)

    def solve(self, b: Floats) -> Floats:
        return np.apply_along_axis(lambda column: self._forward.solve(column / self._leaving), 0, b)

    def solve_transposed(self, b: Floats) -> Floats:
        return np.apply_along_axis(lambda column: self._backward.solve(column) / self._leaving, 0, b)

    def rough_times(self) -> Floats:
        """`solve(1)` to within a quarter, which takes far fewer steps."""
        return self._forward.solve(1 / self._leaving, enough=0.25 / self._leaving.max())


class _Iteration:
    """x = b + jumps x, by BiCGSTAB restarted from the true residual. Preconditioned once that proves slow."""

    def __init__(self, jumps: sparray) -> None:
        self._jumps, self._is_slow = jumps, False

    @np.errstate(all="ignore")
    def solve(self, b: Floats, enough: float = 0.0) -> Floats:
        from scipy.sparse.linalg import LinearOperator, bicgstab  # slow to import, and seldom needed

        operator = LinearOperator(self._jumps.shape, lambda x: x - self._jumps @ x, dtype=np.float64)
        # A residual with few nonzeros breaks the method down; a random start spreads it.
        start = np.random.default_rng(0).random(len(b)) / math.sqrt(len(b))
        x, residual, worst = np.zeros(len(b)), b, math.inf
        for _ in range(_ROUNDS):
            before, worst = worst, np.abs(residual).max()
            # Beside a huge x even a residual as large as b is mere rounding, but it proves nothing.
            rounding = min(EPS * max(np.abs(x).max(), np.abs(b).max()), 1e-5 * np.abs(b).max())
            if worst <= max(8 * rounding, enough) or before / 4 < worst <= 256 * rounding:
                return x
            if not worst < before:
                break
            problem = operator, residual / worst, start
            wanted = max(max(rounding, enough / 1000) / worst, 1e-9)
            with one_blas_thread(len(b)):
                if not self._is_slow:
                    step, self._is_slow = bicgstab(*problem, rtol=wanted, maxiter=_PLAIN_STEPS)
                if self._is_slow:
                    inverse = LinearOperator(operator.shape, self._precondition, dtype=np.float64)
                    step, _ = bicgstab(*problem, rtol=wanted, maxiter=_PRECONDITIONED_STEPS, M=inverse)
            x = x + worst * step
            residual = b - operator @ x
        raise ConvergenceError("The iteration has stalled.")

    @cached_property
    def _incomplete_factors(self) -> tuple[csr_array, csr_array, Floats]:
        """An elimination that changes only the diagonal. It is exact on a line of states."""
        lower, upper = tril(self._jumps, format="csr"), triu(self._jumps, format="csr")
        reciprocals = np.ones(lower.shape[0])
        _incomplete_pivots(*parts(lower * upper.T), reciprocals)
        return lower, upper, reciprocals

    def _precondition(self, b: Floats) -> Floats:
        lower, upper, reciprocals = self._incomplete_factors
        x = b * reciprocals
        _sweep(*parts(lower), reciprocals, x, False)
        _sweep(*parts(upper), reciprocals, x, True)
        return x


@kernel
def _incomplete_pivots(starts: Ints, columns: Ints, round_trips: Floats, reciprocals: Floats) -> None:
    for state in range(len(reciprocals)):
        pivot = 1.0
        for entry in range(starts[state], starts[state + 1]):
            pivot -= round_trips[entry] * reciprocals[columns[entry]]
        reciprocals[state] = 1 / max(pivot, EPS)


@kernel
def _sweep(starts: Ints, columns: Ints, values: Floats, reciprocals: Floats, x: Floats, backward: bool) -> None:
    for step in range(len(x)):
        state = len(x) - 1 - step if backward else step
        total = 0.0
        for entry in range(starts[state], starts[state + 1]):
            total += values[entry] * x[columns[entry]]
        x[state] += total * reciprocals[state]
