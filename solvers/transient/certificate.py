"""Proofs that values are near the optimum, and that a policy earns them.

Let w >= 0 have drift d = w(s) - discount * P w. If d is at least the advantage of every row, then v + w
satisfies Bellman's inequality and so lies above the optimum. If d is positive and at least minus the
advantage on a policy's rows, then that policy stops and earns at least v - w. So it is enough to find a shape
u with positive drift on the rows that matter, and the least multiple w of it that passes both tests.
"""

import numpy as np

from ..arrays import EPS, Bools, Floats, Ints
from ..dynamics import Dynamics
from ..graphs import always_stops
from ..residuals import Precise, Residuals, residuals
from .evaluation import Factorizer, PolicyValues

_LEAST_DRIFT = 0.125
_MOST_ROUNDS = 25


def certify(
    factorizer: Factorizer,
    discount: float,
    values: Precise,
    policy: Ints,
    found: Residuals,
    doubt: float = 0.0,
    evaluated: PolicyValues | None = None,
    wanted: float = np.inf,
) -> tuple[Floats, float]:
    """The error of each of `values.high`, infinite if there is no proof, and the length of the process.

    `found` holds the residuals of `values`, and `doubt` bounds the error in any reward. The search for a
    proof ends once it cannot come within `wanted`.
    """
    model = factorizer.model
    needed = found.advantage + found.slack + doubt
    needed[policy] = np.abs(found.advantage[policy]) + found.slack[policy] + doubt
    if discount < 1:
        steps = 1 / (1 - discount)
        proof = np.full(model.n_states, needed.max() * steps), steps
    else:
        proof = _by_cost(model, values.high, needed, found) or _by_time(factorizer, policy, needed, evaluated, wanted)
    return proof[0] * (1 + 8 * EPS) + np.abs(values.low), proof[1]


def _by_cost(model: Dynamics, values: Floats, needed: Floats, found: Residuals) -> tuple[Floats, float] | None:
    """Where every step costs, the cost to go is itself a shape: its drift is the advantage minus the reward."""
    if values.max() > 0 or model.reward.max() > 0:
        return None
    matters = needed > 0
    drift = (found.advantage - found.slack - model.reward)[matters]
    cheapest = -model.reward[model.leak < 1].max(initial=-np.inf)
    if not (cheapest > 0 and (drift > 0).all()):
        return None
    # Any other row passes for a multiple up to 1, as its need less that multiple of its drift is then negative.
    multiple = (needed[matters] / drift).max(initial=0.0)
    doubt = (needed - found.advantage).max()
    if multiple > 1e-3 or doubt > cheapest:
        return None
    return -(1 + 1e-3) * multiple * values, 1 - values.min() / cheapest


def _by_time(
    factorizer: Factorizer, policy: Ints, needed: Floats, evaluated: PolicyValues | None, wanted: float
) -> tuple[Floats, float]:
    """The shape is the time that the slowest of the nearly optimal policies takes to stop."""
    model = factorizer.model
    watched = np.zeros(model.n_rows, dtype=bool)
    watched[policy] = True
    slowest, ones = policy, np.ones(model.n_states)
    for _ in range(_MOST_ROUNDS):
        if evaluated is None:
            if not always_stops(model.select(slowest)):
                break
            evaluated = PolicyValues(factorizer, 1.0, slowest)
        shape = evaluated.refine(evaluated.steps, ones)
        change = residuals(model, 1.0, shape, np.zeros(model.n_rows))
        drift = -change.advantage - change.slack
        helps = drift >= _LEAST_DRIFT
        if not (helps[slowest].all() and shape.high.min() > 0):
            break
        multiple = max((needed[helps] / drift[helps]).max(), 0.0)
        failing: Bools = ~helps & (watched | (needed > multiple * drift * (1 + 8 * EPS)))
        if not failing.any():
            return multiple * shape.high, float(shape.high.max())
        if multiple * shape.high.max() > wanted:
            break
        watched |= failing
        slower = np.logical_or.reduceat(failing, model.first_row[:-1])
        slowest, evaluated = np.where(slower, model.greedy(np.where(failing, -drift, -np.inf)), slowest), None
    return np.full(model.n_states, np.inf), np.inf
