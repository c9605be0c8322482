"""Q at every time step, by the rows of `mdp.dynamics`. Results themselves hold only time 0."""

import numpy as np

from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.results import Solution
from mdpgym.models.mdp import MDP
from solvers.arrays import Floats
from solvers.backup import row_values


def optimal_action_values(solution: Solution) -> Floats:
    """(1 or H, rows)."""
    mdp = solution.mdp
    if solution.values_by_time is None:
        return solution.q[mdp.mask][None]
    return np.array([row_values(mdp.dynamics, mdp.objective.discount, later) for later in solution.values_by_time[1:]])


def action_values(mdp: MDP, weights: Floats) -> Floats:
    """(1 or H, rows), of the policy that plays with (1 or H, rows) `weights`."""
    if not mdp.horizon:
        return evaluate_weights(mdp, weights).q[mdp.mask][None]
    dynamics = mdp.dynamics
    q, values = np.empty((mdp.horizon, dynamics.n_rows)), np.zeros(mdp.n_states)
    for time in reversed(range(mdp.horizon)):
        q[time] = row_values(dynamics, mdp.objective.discount, values)
        values = np.add.reduceat(q[time] * weights[time % len(weights)], dynamics.first_row[:-1])
    return q
