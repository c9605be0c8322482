"""Value iteration, and modified policy iteration, which follows each backup with sweeps of the greedy policy."""

import math

import numpy as np

from ..answer import Answer, Progress, largest
from ..arrays import EPS, Floats, Ints
from ..dynamics import Dynamics
from ..pace import Pace
from ..residuals import Precise, residuals
from ..sweeper import Sweeper
from .certificate import certify
from .evaluation import Factorizer


def value_iteration(
    model: Dynamics, discount: float, progress: Progress, pace: Pace, start: Floats | None, doubt: float = 0.0
) -> Answer:
    """Runs until the tolerance is met, or `pace` gives up on it."""
    request = progress.request
    sweeper = Sweeper(model, discount, start)
    size = largest(sweeper.values)
    least_leak, most_leak = model.leak_range
    # The chances of going on for one more step, at most and at least.
    slowest, quickest = discount * (1 - least_leak), discount * (1 - most_leak)
    steps = 1 / ((1 - discount) + discount * least_leak) if slowest < 1 else math.inf
    extrapolates = slowest < 1 and least_leak == most_leak and not request.keep_iterates
    factorizer, next_proof = Factorizer(model), math.inf
    while True:
        least, greatest, new_size, switches = sweeper.back_up()
        values, policy = sweeper.values, sweeper.policy
        rounding = (model.longest_row + 4) * EPS * (size + new_size) + doubt
        has_shrunk, size, change = new_size < size / 2, new_size, max(greatest, -least)
        must_stop = progress.record(values, change)
        if slowest < 1:
            # Every later change lies between these two, shrunk at each step by a chance of going on.
            above = _sum_of_later(greatest + rounding, slowest, quickest, steps) + rounding
            below = -_sum_of_later(rounding - least, slowest, quickest, steps) - rounding
            shift = (above + below) / 2 if extrapolates and not must_stop else 0.0
            bound = max(above - shift, shift - below) + 8 * EPS * (abs(shift) + abs(above))
            scale = max(size, abs(shift)) if request.tol is not None or not shift else _size_after(values, shift)
            tolerance = request.tolerance(scale)
            answer = None
            shortfall = bound / tolerance
        else:
            tolerance, shift = request.tolerance(size), 0.0
            answer, shortfall = None, max(change / tolerance, 2.0)
            if must_stop or change <= min(next_proof, tolerance):
                answer = _proven(factorizer, values, policy, doubt, progress)
                shortfall = answer.bound / tolerance
                next_proof = change / min(max(shortfall, 2.0), 1e3)
        residual = greatest - least if extrapolates else change
        is_level = residual <= rounding / 8 and not has_shrunk
        if is_level and shortfall > 1 and abs(shift) > size / 2:
            # The rounding of values that are still far out may be all that is in the way.
            values += shift
            size, is_level, shift = largest(values), False, 0.0
        if must_stop or shortfall <= 1 or is_level or not pace.goes_on(shortfall):
            if slowest < 1:
                return Answer(values + shift, policy, np.full(model.n_states, bound), steps, progress)
            return answer or Answer(values, policy, np.full(model.n_states, np.inf), steps, progress)
        if pace.sweep(sweeper, switches, residual, shortfall, extrapolates):
            size = largest(values)


def _sum_of_later(change: float, slowest: float, quickest: float, steps: float) -> float:
    """The most that all later changes can add up to, if none exceeds `change` now."""
    return change * (slowest * steps if change >= 0 or quickest == slowest else quickest / (1 - quickest))


def _size_after(values: Floats, shift: float) -> float:
    return max(values.max() + shift, -(values.min() + shift))


def _proven(factorizer: Factorizer, values: Floats, policy: Ints, doubt: float, progress: Progress) -> Answer:
    precise = Precise.of(values)
    errors, steps = certify(factorizer, 1.0, precise, policy, residuals(factorizer.model, 1.0, precise), doubt)
    return Answer(values, policy, errors, steps, progress)
