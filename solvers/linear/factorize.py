"""The choice between dense elimination, sparse elimination and iteration."""

import math
from collections.abc import Callable

from scipy.sparse import csr_array

from ..arrays import Floats
from ..errors import ConvergenceError
from .dense import DenseElimination
from .iterative import IterativeSystem
from .plan import plan_elimination, plan_fronts
from .sparse import SparseElimination
from .symbolic import Plan
from .system import TransientSystem


def factorize(moves: csr_array, leak: Floats, plan: Plan | None = None) -> TransientSystem:
    """Prepare to solve `(D - offdiag(moves)) x = b`, where D is `leak` plus the off-diagonal row sums.

    `moves` is `(n, n)` and nonnegative; its rows may be unsorted and hold duplicates, and its diagonal is
    ignored. `leak` is `(n,)`, and every state must be able to reach a leak.
    """
    plan = plan or plan_elimination(moves)
    if plan.fronts:
        return SparseElimination(moves, leak, plan.fronts)
    if math.isfinite(plan.work):
        return DenseElimination(moves, leak)
    return _IterationFirst(moves, leak)


def plan_after_all(moves: csr_array) -> Plan:
    """An expensive elimination, for when iteration has failed."""
    plan = plan_fronts(moves)
    if plan.fronts is None:
        raise ConvergenceError(
            f"A chain of {moves.shape[0]:,} states is too densely linked to eliminate, and mixes too slowly to "
            "iterate on. Try a smaller model or, for an MDP, a smaller discount."
        ) from None
    return plan


class _IterationFirst(TransientSystem):
    """Iterates; if that fails, pays for an elimination after all, where one fits in memory."""

    relative_error = math.inf

    def __init__(self, moves: csr_array, leak: Floats) -> None:
        self._moves, self._leak = moves, leak
        self._system: TransientSystem = IterativeSystem(moves, leak)

    def solve(self, b: Floats) -> Floats:
        return self._attempt(lambda: self._system.solve(b))

    def solve_transposed(self, b: Floats) -> Floats:
        return self._attempt(lambda: self._system.solve_transposed(b))

    def _attempt(self, solve: Callable[[], Floats]) -> Floats:
        try:
            return solve()
        except ConvergenceError:
            self._system = factorize(self._moves, self._leak, plan_after_all(self._moves))
            return solve()
