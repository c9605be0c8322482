"""How much sweeping an iterative method does, and when it is not worth going on."""

import math

from .dynamics import Dynamics
from .sweeper import Sweeper

_MOST_BACKUPS = 100_000
_MOST_ENTRIES = 2e11


class Pace:
    """Work is counted in sweeps of one policy.

    For `method="auto"` this is a trial, which ends once measured progress says that policy iteration is quicker.
    """

    def __init__(self, model: Dynamics, method: str) -> None:
        self._n_states = model.n_states
        self._sweeps_policies, self._is_trial = method != "value_iteration", method == "auto"
        self._backup_cost = cost = model.n_rows / model.n_states
        most_work = min(_MOST_BACKUPS * (10 + cost), _MOST_ENTRIES * cost / (1 + len(model.data)))
        self._budget = 900 + 30 * cost if self._is_trial else most_work
        self._spent, self._backups = 0.0, 0
        self._most, self._left = 0.0, math.inf
        self._recent_sweeps, self._recent_gain = 0, 0.0

    def goes_on(self, shortfall: float) -> bool:
        """Called after each backup, with the error bound as a multiple of the tolerance."""
        self._spent += self._backup_cost
        self._backups += 1
        if self._is_trial and self._recent_sweeps >= 24 + 5 * self._backup_cost:
            if self._recent_gain * self._budget < self._recent_sweeps * math.log(shortfall):
                return False
            self._recent_sweeps, self._recent_gain = 0, 0.0
        return self._backups < _MOST_BACKUPS and self._spent < self._budget and not math.isnan(shortfall)

    def sweep(self, sweeper: Sweeper, switches: int, residual: float, shortfall: float, by_span: bool) -> bool:
        """Evaluate the greedy policy, as well as it deserves: one that is still changing deserves little.

        Returns whether the values were touched.
        """
        if not self._sweeps_policies or not residual:
            return False
        unsettled = 1.0 if self._backups == 1 else switches / self._n_states
        if unsettled > 0.01:
            self._most = 4 + 2 * sweeper.backup_cost
        else:
            wasted = switches and residual > 3 * self._left
            self._most = max(self._most / 2, sweeper.backup_cost) if wasted else min(4 * self._most, 256.0)
        reduction = max(min(0.1, unsettled**1.5), 0.3 / shortfall)
        sweeps, self._left = sweeper.sweep(int(self._most), reduction * residual, by_span)
        self._spent += sweeps
        self._recent_sweeps += sweeps
        self._recent_gain += math.log(residual / self._left) if 0 < self._left < math.inf else 50.0
        return True
