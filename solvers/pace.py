"""How much sweeping an iterative method does, and when it is not worth going on."""

import math

from .dynamics import Dynamics

_MOST_BACKUPS = 200_000
_MOST_ENTRIES = 2e11
_SWEEPS_WORTH_TRYING = 1_500  # of one policy; about what policy iteration costs in all


class Pace:
    """For `method="auto"` it gives up once measured progress says that another method would be quicker."""

    def __init__(self, model: Dynamics, method: str) -> None:
        self.sweeps_policies = method != "value_iteration"
        self._n_states = model.n_states
        self._backup_cost = model.n_rows / model.n_states
        self._is_trial = method == "auto"
        self._budget = min(_MOST_BACKUPS * (10 + self._backup_cost), _MOST_ENTRIES / (1 + len(model.data)))
        self._spent = 0.0
        self._backups = 0
        self._mark = (0.0, math.inf)

    def count(self, sweeps: int) -> None:
        self._spent += sweeps

    def goes_on(self, shortfall: float) -> bool:
        """Called after each backup, with the error bound as a multiple of the tolerance."""
        self._spent += self._backup_cost
        self._backups += 1
        if not self._is_trial:
            return self._backups < _MOST_BACKUPS and self._spent < self._budget and not math.isnan(shortfall)
        marked_at, marked_shortfall = self._mark
        window = self._spent - marked_at
        if math.isinf(marked_shortfall) or window >= max(40 + 3 * self._backup_cost, marked_at / 2):
            self._mark = (self._spent, shortfall)
            if math.isfinite(marked_shortfall):
                rate = math.log(marked_shortfall / shortfall) / window
                return rate * (_SWEEPS_WORTH_TRYING + 10 * self._backup_cost) > math.log(shortfall)
        return math.isfinite(shortfall)

    def next_sweeps(self, switches: int, shortfall: float) -> tuple[int, float]:
        """At most how many sweeps of the policy to do, and by how much they should shrink the residual.

        A policy that is still changing is not worth evaluating well.
        """
        unsettled = switches / self._n_states
        most = int((10 + 4 * self._backup_cost) * (1 if unsettled > 0.01 else 4))
        return most, max(min(0.1, unsettled**1.5), 0.3 / shortfall)
