"""Where a policy loses value, by the performance-difference identity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpgym.exact.occupancy import occupancy
from mdpgym.exact.results import Solution
from solvers.arrays import Floats, Ints


@dataclass(frozen=True)
class LossMap:
    """`total` is the optimum minus the policy's value, from the start.

    `by_action[s, a]` is the expected (discounted) number of times that a is played in s, times its shortfall
    `V*(s) - Q*(s, a)`; it is infinite where a losing action is repeated for ever. At discount 1 a policy can
    also lose by circling among optimal actions and never collecting V*, which is `never_finishes`. For the
    average reward the losses are per step: the long-run share of time times the shortfall in bias, and on the
    way there the gain that an action gives up for good.

    If the state is hidden, V* is that of an agent who sees it, and `unavoidable` is that agent's advantage
    over the optimum. It is taken off the total.
    """

    by_action: Floats  # (S, A)
    never_finishes: Floats  # (S,)
    plays: Floats  # (S, A): expected discounted count, or for the average reward the long-run share
    better: Ints  # (S,): an optimal action; with a horizon, at `worst_time`
    endless: float  # at discount 1, the probability that the process never stops
    worst_time: Ints | None = None  # (S,), with a horizon: the step at which each state loses most
    unavoidable: float = 0.0

    @property
    def by_state(self) -> Floats:
        """(S,): both kinds of loss."""
        return self.by_action.sum(axis=1) + self.never_finishes

    @property
    def total(self) -> float:
        return float(self.by_state.sum()) - self.unavoidable


class Losses:
    """The losses of any policy against one solution, whose value at the start must be finite."""

    def __init__(self, solution: Solution) -> None:
        self.solution, self.mdp = solution, solution.mdp
        shortfalls = solution.shortfalls()[:, self.mdp.mask]
        if self.mdp.horizon:
            shortfalls[shortfalls <= 2 * solution.error_bound] = 0.0
        self.shortfalls: Floats = shortfalls  # (1 or H, rows of `mdp.dynamics`)

    def map(self, weights: Floats) -> LossMap:
        """`weights` is (1 or H, rows of `mdp.dynamics`)."""
        mdp, owner = self.mdp, self.mdp.dynamics.owner
        where, better = occupancy(mdp, weights), self.solution.policy
        plays, never_finishes = where.visits[:, owner] * weights, np.zeros(mdp.n_states)
        if mdp.average:
            shares = where.long_run[owner] * weights[0]
            losses = _product(shares, self.shortfalls[0]) + _product(plays[0], self._gains_given_up)
            return LossMap(mdp.by_pair(losses, 0.0), never_finishes, mdp.by_pair(shares, 0.0), better, 0.0)
        plays[:, where.trapped[owner] & (weights[0] > 0)] = np.inf
        by_time = _product(plays, self.shortfalls)
        losses, worst_time = by_time.sum(axis=0), None
        if mdp.horizon:
            worst_time = np.add.reduceat(by_time, mdp.dynamics.first_row[:-1], axis=1).argmax(axis=0)
            better = better[worst_time, np.arange(mdp.n_states)]
        if np.isfinite(losses).all():
            values = self.solution.values  # where infinities of both signs cancel, no state has a share
            never_finishes = _product(where.long_run, np.where(np.isfinite(values), values, np.nan))
        by_pair = mdp.by_pair(plays.sum(axis=0), 0.0)
        return LossMap(
            mdp.by_pair(losses, 0.0), never_finishes, by_pair, better, float(where.long_run.sum()), worst_time
        )

    @cached_property
    def _gains_given_up(self) -> Floats:
        """For each row, its state's gain minus the expected gain after it."""
        dynamics, gain = self.mdp.dynamics, self.solution.values
        return np.where(np.isinf(self.shortfalls[0]), gain[dynamics.owner] - dynamics.moves @ gain, 0.0)


def _product(first: Floats, second: Floats) -> Floats:
    """With 0 times infinity taken as 0."""
    return np.multiply(first, second, out=np.zeros(first.shape), where=(first != 0) & (second != 0))
