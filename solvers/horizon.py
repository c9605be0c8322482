"""The sum of a fixed number of rewards."""

from typing import NamedTuple

import numpy as np

from .arrays import EPS, Floats, Ints
from .backup import backward_evaluation, backward_induction
from .dynamics import Dynamics


class Plan(NamedTuple):
    values: Floats  # (H + 1, S), by time
    policy: Ints  # (H, S) rows
    bound: float


def solve_horizon(model: Dynamics, discount: float, horizon: int) -> Plan:
    """V_t = max r + discount * P V_{t+1}, from V_H = 0. The only error is rounding."""
    values, sizes = np.zeros((horizon + 1, model.n_states)), np.zeros(horizon)
    policy = np.zeros((horizon, model.n_states), dtype=np.int32)
    backward_induction(*model.arrays, discount, values, policy, sizes)
    return Plan(values, policy, _rounding(sizes, discount, model.longest_row))


def evaluate_horizon(model: Dynamics, discount: float, horizon: int, weights: Floats) -> tuple[Floats, Floats, float]:
    """The values at times 0 and 1 of playing rows with (1 or H, rows) `weights`, and a bound on their error."""
    values, sizes = np.zeros((2, model.n_states)), np.zeros(horizon)
    backward_evaluation(*model.arrays, discount, np.require(weights, np.float64, ["C", "W"]), values, sizes)
    most_rows = int(np.diff(model.first_row).max())
    return values[0], values[1], _rounding(sizes, discount, model.longest_row + 2 * most_rows)


def _rounding(sizes: Floats, discount: float, terms: int) -> float:
    """Each step rounds sums of `terms` terms, no larger than its own values and those of the step after."""
    return float((terms + 4) * EPS * (discount ** np.arange(len(sizes)) @ np.maximum(sizes, np.append(sizes[1:], 0))))
