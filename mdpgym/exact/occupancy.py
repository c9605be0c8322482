"""Where a policy spends its time."""

from dataclasses import dataclass

import numpy as np

from mdpgym.models.mdp import MDP
from solvers.arrays import Bools, Floats
from solvers.chains.hitting import class_probabilities, visits_from
from solvers.chains.stationary import stationary_by_class
from solvers.classes import recurrent_labels
from solvers.linear.checked import solve_checked


@dataclass(frozen=True)
class Occupancy:
    """From the model's start. Only an undiscounted process without a horizon can be `trapped`."""

    visits: Floats  # (1 or H, S): expected discounted visits, and 0 where trapped
    long_run: Floats  # (S,): the long-run share of time, which is 0 unless trapped
    trapped: Bools  # (S,): reached, and then visited for ever


def occupancy(mdp: MDP, weights: Floats) -> Occupancy:
    """`weights` is (1 or H, rows of `mdp.dynamics`). Visits are the sum over t of `discount**t * P(s_t = s)`."""
    discount, nowhere = mdp.objective.discount, np.zeros(mdp.n_states)
    if mdp.horizon:
        return Occupancy(_visits_by_time(mdp, weights, mdp.horizon), nowhere, nowhere > 0)
    chain = mdp.dynamics.mix(weights[0])
    if discount < 1:
        moves, leak = discount * chain.moves, (1 - discount) + discount * chain.leak
        return Occupancy(solve_checked(moves, leak, mdp.initial.copy(), transposed=True)[None], nowhere, nowhere > 0)
    labels = recurrent_labels(chain.moves, chain.leak)
    visits = visits_from(chain.moves, chain.leak, labels, mdp.initial)
    trapped = (labels >= 0) & (visits > 0)
    if not trapped.any():
        return Occupancy(visits[None], nowhere, trapped)
    entered = np.append(class_probabilities(chain.moves, chain.leak, labels, mdp.initial), 0.0)[labels]
    return Occupancy(np.where(trapped, 0.0, visits)[None], entered * stationary_by_class(chain.moves, labels), trapped)


def _visits_by_time(mdp: MDP, weights: Floats, horizon: int) -> Floats:
    dynamics, visits = mdp.dynamics, np.empty((horizon, mdp.n_states))
    arrivals = mdp.objective.discount * dynamics.moves.T
    visits[0] = mdp.initial
    for time in range(horizon - 1):
        visits[time + 1] = arrivals @ (visits[time, dynamics.owner] * weights[time % len(weights)])
    return visits
