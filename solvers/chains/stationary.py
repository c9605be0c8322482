"""Stationary distributions, as the expected visits between two visits to one *anchor* state."""

import math

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, maxima_by
from ..classes import by_smallest_state, smallest_states
from ..csr import off_diagonal, restrict, row_sums
from ..errors import ConvergenceError
from ..linear import Plan, factorize, plan_elimination
from ..linear.checked import iterate_checked
from ..linear.factorize import plan_after_all
from ..linear.wide import WideElimination, narrow

# Leaking this much at every step keeps all numbers finite. It changes nothing while times are far shorter.
_GUARD = 1e-200
_UNAFFECTED_TIME = 1e170


def stationary_by_class(moves: csr_array, labels: Ints) -> Floats:
    """The stationary probability of each state within its recurrent class, `(n,)`; 0 on transient states.

    `labels` comes from `recurrent_labels`, and the diagonal of `moves` is ignored. Elimination gives each
    probability above 1e-100 to nearly full relative precision, however weakly the chain's parts are joined.
    A chain too densely linked for that gets a proven summed error of at most 2e-9, or a ConvergenceError.
    """
    probabilities = (labels >= 0).astype(np.float64)
    shared = (labels >= 0) & (np.bincount(labels + 1)[labels + 1] > 1)
    if shared.any():
        classes = labels if shared.all() else by_smallest_state(labels[shared])
        weights = _weights(off_diagonal(restrict(moves, shared)), classes)
        probabilities[shared] = weights / np.bincount(classes, weights)[classes]
    probabilities[probabilities < np.finfo(np.float64).tiny] = 0  # subnormal numbers stop shrinking
    return probabilities


def _weights(moves: csr_array, classes: Ints) -> Floats:
    plan = plan_elimination(moves)
    if math.isinf(plan.work):
        try:
            return _by_iteration(moves, classes)
        except ConvergenceError:
            plan = plan_after_all(moves)
    return _by_elimination(moves, classes, plan)


def _by_elimination(moves: csr_array, classes: Ints, plan: Plan) -> Floats:
    ones = np.ones(len(classes))
    with np.errstate(over="ignore"):
        anchors = _heaviest(ones @ moves / row_sums(moves), classes)
    for _ in range(2):
        cut, leak, start = excursions(moves, anchors)
        system = factorize(cut, leak + _GUARD, plan)
        slow = np.bincount(classes, system.solve(ones) > _UNAFFECTED_TIME) > 0
        if not slow.any():
            return _with_anchors(system.solve_transposed(start), anchors)
        # The anchor is hard to reach, so move it to where the chain lingers.
        anchors = np.where(slow, _heaviest(system.solve_transposed(ones), classes), anchors)
        del system
    # Several wells, each too deep to leave within the range of floats.
    cut, leak, start = excursions(moves, anchors)
    visits = _with_anchors(WideElimination(cut, leak).solve_transposed(start), anchors)
    visits.imag -= visits.imag[_heaviest(visits.imag, classes)][classes] - 1
    return narrow(visits)


def _by_iteration(moves: csr_array, classes: Ints) -> Floats:
    """One class at a time, so that each has its own error bound."""
    sizes = np.bincount(classes)
    if len(sizes) > 1:
        one_half = classes == sizes.argmax() if 2 * sizes.max() > len(classes) else classes % 2 == 0
        weights = np.empty(len(classes))
        for half in (one_half, ~one_half):
            weights[half] = _weights(restrict(moves, half), by_smallest_state(classes[half]))
        return weights
    leaving = row_sums(moves)
    flow = np.ones(len(classes))
    for _ in range(10):  # a busy anchor is reached soon, which keeps the error bound small
        flow += (flow / leaving) @ moves
    anchors = _heaviest(flow, classes)
    return _with_anchors(iterate_checked(*excursions(moves, anchors), transposed=True), anchors)


def excursions(moves: csr_array, anchors: Ints | np.integer) -> tuple[csr_array, Floats, Floats]:
    """The chain that stops at the anchors, its leak, and where it goes from them."""
    at_anchor = np.zeros(moves.shape[0])
    at_anchor[anchors] = 1
    going_on = moves.data * np.repeat(at_anchor == 0, np.diff(moves.indptr))
    return csr_array((going_on, moves.indices, moves.indptr), moves.shape), at_anchor, at_anchor @ moves


def _with_anchors(visits: np.ndarray, anchors: Ints) -> np.ndarray:
    visits[anchors] = 1
    return visits


def _heaviest(weights: Floats, classes: Ints) -> Ints:
    """The state of each class that has the most weight."""
    return smallest_states(np.where(weights == maxima_by(classes, weights)[classes], classes, -1))
