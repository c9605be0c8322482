"""Bellman residuals in about twice the precision of a float, each with a bound on its own rounding."""

from typing import NamedTuple

import numpy as np

from .arrays import EPS, Floats, Ints
from .compensated import add_product, two_sum
from .dynamics import Dynamics
from .jit import kernel


class Precise(NamedTuple):
    """Values held as the unrounded sum of two floats."""

    high: Floats
    low: Floats

    @classmethod
    def of(cls, values: Floats) -> "Precise":
        return cls(values, np.zeros(len(values)))

    def plus(self, correction: Floats) -> "Precise":
        high, error = two_sum(self.high, correction)
        return Precise(*two_sum(high, error + self.low))


class Residuals(NamedTuple):
    """For each row."""

    advantage: Floats  # r - charge(s) + discount * P v - v(s)
    slack: Floats  # bounds the rounding of `advantage`
    size: Floats  # of the terms that it sums, once v(s) is taken from each successor's value


def residuals(
    model: Dynamics, discount: float, values: Precise, reward: Floats | None = None, charge: Floats | None = None
) -> Residuals:
    """`reward` replaces the model's. `charge` is (S,), and is subtracted from it without rounding."""
    result = Residuals(*np.empty((3, model.n_rows)))
    earned = model.reward if reward is None else reward
    charged = np.zeros(model.n_states) if charge is None else charge
    earned, high, low, charged = (np.require(array, np.float64, ["C", "W"]) for array in (earned, *values, charged))
    _residuals(*model.arrays[:4], model.leak, float(discount), earned, high, low, charged, *result)
    return result


@kernel
def _residuals(
    first_row: Ints,
    indptr: Ints,
    indices: Ints,
    data: Floats,
    leak: Floats,
    discount: float,
    reward: Floats,
    high: Floats,
    low: Floats,
    charge: Floats,
    advantage: Floats,
    slack: Floats,
    size: Floats,
) -> None:
    # Written as r + discount * (sum of p (v' - v) - leak v) - (1 - discount) v, which never needs the
    # chance of staying put: that is where a row's rounding would be multiplied by a large value.
    fade, fade_low = two_sum(1.0, -discount)
    for state in range(len(high)):
        here, here_low = high[state], low[state]
        for row in range(first_row[state], first_row[state + 1]):
            sums = add_product((0.0, 0.0, 0.0), -leak[row], here, here_low, abs(here_low))
            terms = leak[row] * abs(here)
            for entry in range(indptr[row], indptr[row + 1]):
                target, probability = np.uint32(indices[np.uint32(entry)]), data[np.uint32(entry)]
                step, step_error = two_sum(high[target], -here)
                step_low = low[target] - here_low
                sums = add_product(sums, probability, step, step_error + step_low, abs(step_error) + abs(step_low))
                terms += probability * abs(step)
            earned, earned_error = two_sum(reward[row], -charge[state])
            sums = add_product((earned, earned_error, abs(earned_error)), discount, sums[0], sums[1], sums[2])
            sums = add_product(sums, -fade, here, here_low, abs(here_low))
            total, lost, lost_size = add_product(sums, -fade_low, here, here_low, abs(here_low))
            advantage[row] = total + lost
            slack[row] = EPS * (abs(total + lost) + (indptr[row + 1] - indptr[row] + 12) * lost_size)
            size[row] = abs(reward[row]) + abs(charge[state]) + discount * terms + fade * abs(here)
