"""Mean first-passage times between all pairs of states, in cubic time and without subtraction."""

import math

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Bools, Floats, Ints
from ..blas import one_blas_thread
from ..classes import can_reach, distances
from ..errors import ConvergenceError
from ..linear import plan_elimination
from ..linear.dense import DenseElimination
from ..linear.system import LONGEST_SAFE_TIME
from .hitting import hitting_times, sum_until_exit

_MOST_WORK_BY_COLUMN = 2e10


def first_passage_times(moves: csr_array, leak: Floats, labels: Ints) -> Floats:
    """(n, n): the expected steps from i until the chain is in j; 0 for i = j, inf where it may never be."""
    try:
        with one_blas_thread(len(leak)):
            return _all_at_once(moves, leak, labels)
    except OverflowError:
        if plan_elimination(moves).work * len(leak) > _MOST_WORK_BY_COLUMN:
            raise ConvergenceError(
                "Some passage times exceed 1e270 steps. Ask for the hitting times of one target at a time."
            ) from None
    states = np.arange(len(leak))
    return np.column_stack([hitting_times(moves, leak, states == target) for target in states])


def _all_at_once(moves: csr_array, leak: Floats, labels: Ints) -> Floats:
    matrix, transient = moves.toarray(), labels < 0
    times = np.full(matrix.shape, math.inf)
    for label in range(labels.max() + 1):
        members = labels == label
        within = _irreducible(matrix[np.ix_(members, members)], np.ones(members.sum()))
        times[np.ix_(members, members)] = within
        bound_for = transient & ~can_reach(moves, (leak > 0) | ~(transient | members))
        step_and_rest = 1 + matrix[np.ix_(bound_for, members)] @ within
        times[np.ix_(bound_for, members)] = sum_until_exit(moves, leak, bound_for, step_and_rest)
    if count := transient.sum():
        # One more state stands for all the rest and restarts the chain, which is then irreducible. That
        # changes no passage that is certain to be over before the chain leaves its transient states.
        closed = np.full((count + 1, count + 1), 1 / count)
        closed[:count, :count] = matrix[np.ix_(transient, transient)]
        closed[:count, count] = (leak + moves @ ~transient)[transient]
        passages = np.where(_unavoidable(closed > 0), _irreducible(closed, np.ones(count + 1)), math.inf)
        times[np.ix_(transient, transient)] = passages[:count, :count]
    return times


@np.errstate(over="ignore", invalid="ignore")
def _irreducible(matrix: Floats, durations: Floats) -> Floats:
    """Passage times where a step from i takes `durations[i]`.

    Those into one half of the states are found on the chain watched only there, whose steps take longer.
    """
    size = len(matrix)
    times = np.zeros((size, size))
    halves = slice(size // 2), slice(size // 2, size)
    for kept, hidden in (halves, halves[::-1]) if size > 1 else ():
        exits = matrix[hidden, kept]
        system = DenseElimination(csr_array(matrix[hidden, hidden]), exits.sum(axis=1))
        hidden_time, arrivals = system.solve(durations[hidden]), system.solve(exits)
        if not hidden_time.max() < LONGEST_SAFE_TIME:
            raise OverflowError
        detours = matrix[kept, hidden]
        watched = matrix[kept, kept] + detours @ arrivals
        times[kept, kept] = _irreducible(watched, durations[kept] + detours @ hidden_time)
        times[hidden, kept] = hidden_time[:, None] + arrivals @ times[kept, kept]
    return times


def _unavoidable(edges: Bools) -> Bools:
    """Whether every path from i to the last state passes through j."""
    size = len(edges)
    nearest_first = np.argsort(distances(csr_array(edges.T), np.array([size - 1])))[1:]
    own = np.packbits(np.eye(size, dtype=bool), axis=1)
    passed, before = np.full_like(own, 255), own
    passed[-1] = own[-1]
    while not np.array_equal(passed, before):
        before = passed.copy()
        for state in nearest_first:
            passed[state] = own[state] | np.bitwise_and.reduce(passed[edges[state]])
    return np.unpackbits(passed, axis=1, count=size).astype(bool)
