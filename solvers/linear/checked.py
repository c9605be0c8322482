"""Solutions that need no further check: by elimination of any range, or by iteration with a proven error."""

import math

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats
from ..csr import off_diagonal, row_sums
from ..errors import ConvergenceError
from .factorize import factorize, plan_after_all
from .iterative import IterativeSystem
from .plan import plan_elimination
from .symbolic import Plan
from .wide import WideElimination, narrow

ITERATION_TOLERANCE = 1e-9


def solve_checked(moves: csr_array, leak: Floats, b: Floats, *, transposed: bool = False) -> Floats:
    """The solution of `factorize`'s system for a nonnegative `b`, `(n,)` or `(n, k)`.

    It is accurate in each component where elimination is affordable, and otherwise as `iterate_checked`.
    """
    plan = plan_elimination(moves)
    if math.isinf(plan.work):
        try:
            return iterate_checked(moves, leak, b, transposed=transposed)
        except ConvergenceError:
            plan = plan_after_all(moves)
    return _eliminate(moves, leak, b, transposed, plan)


def _eliminate(moves: csr_array, leak: Floats, b: Floats, transposed: bool, plan: Plan) -> Floats:
    system = factorize(moves, leak, plan)
    if math.isfinite(system.relative_error):
        return system.solve_transposed(b) if transposed else system.solve(b)
    wide = WideElimination(moves, leak)
    return narrow(np.apply_along_axis(wide.solve_transposed if transposed else wide.solve, 0, b))


def iterate_checked(moves: csr_array, leak: Floats, b: Floats, *, transposed: bool = False) -> Floats:
    """Iterate until the error is provably within ITERATION_TOLERANCE of the largest component, or raise.

    If `transposed`, the summed error is within that share of the summed components. The error is at most the
    residual times the longest expected time; both are bounded in extended precision, rounding included.
    """
    system = IterativeSystem(moves, leak)
    precise = off_diagonal(moves).astype(np.longdouble)
    leaving = leak + row_sums(precise)
    terms = np.diff(precise.indptr) + np.bincount(precise.indices, minlength=len(leak)) + 4
    rounding = terms * np.finfo(np.longdouble).eps

    def apply(matrix: csr_array, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The left-hand side at a nonnegative x, and a bound on its rounding."""
        out, back = leaving * x, matrix @ x
        return out - back, rounding * (out + back)

    # If A t >= least > 0, then the expected times A^-1 1 are at most t / least.
    times = np.abs(system.rough_times())
    least = np.subtract(*apply(precise, times)).min()
    longest = times.max() / least if least > 0 else math.inf
    solve, matrix, norm = (
        (system.solve_transposed, precise.T, np.sum) if transposed else (system.solve, precise, np.max)
    )

    def refine(column: Floats) -> Floats:
        x, residual = np.zeros(len(column), dtype=np.longdouble), column
        for _ in range(3 if math.isfinite(longest) else 0):
            x = np.maximum(x + solve(residual.astype(np.float64)), 0)
            left, slack = apply(matrix, x)
            residual = column - left
            if norm(np.abs(residual) + slack) * longest <= 0.99 * ITERATION_TOLERANCE * norm(x):
                return x.astype(np.float64)
        raise ConvergenceError("The error of the iteration cannot be bounded.")

    return np.apply_along_axis(refine, 0, b)
