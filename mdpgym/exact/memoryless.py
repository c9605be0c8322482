"""The best policy that sees only the current observation."""

import heapq
import itertools
import math
from dataclasses import dataclass

import numpy as np

from mdpgym.errors import UndefinedValueError
from mdpgym.exact.memoryless_cells import Cells
from mdpgym.exact.objectives import smallest_reward
from mdpgym.exact.solving import solve
from mdpgym.models.mdp import MDP
from mdpgym.models.view import View
from solvers.arrays import Bools, Floats, Ints
from solvers.errors import ConvergenceError

CLOSE = 1e-7  # bounds this near, beside the size of the values, have met
_WORK = 7e8
_LEAST_SOLVES, _MOST_HALVINGS = 12, 6


def meeting_distance(mdp: MDP, value: float) -> float:
    """How near two bounds on `value` must be to count as one number.

    A value of 0 takes its scale from the smallest reward: the largest may be a penalty that is never paid.
    """
    return CLOSE * max(abs(value) if math.isfinite(value) else 0.0, smallest_reward(mdp.dynamics))


@dataclass(frozen=True, eq=False)
class Memoryless:
    """`lower <= the best return <= upper`. `policy`, (1 or H, observations, A), earns at least `lower`."""

    lower: float
    upper: float
    policy: Floats


def best_memoryless(
    view: View, deterministic: bool = False, clocked: bool = True, ceiling: float = math.inf
) -> Memoryless:
    """Bounds from local search, and branch and bound. The problem is NP-hard, so they need not meet.

    With a horizon, the policy may depend on the time if `clocked`. `ceiling` is an upper bound that is already
    known. The effort is bounded by a count, so the answer is the same on every run.
    """
    cells = Cells(view, clocked)
    search = _Search(cells, deterministic)
    solution = solve(view.mdp)
    loss, losses = cells.unavoidable_loss(solution)
    ceiling = min(ceiling, solution.start_value + solution.error_bound - loss)
    search.aim(ceiling)
    search.offer(np.eye(view.mdp.n_actions)[losses.argmin(axis=1)])
    upper = search.run()
    policy = np.zeros((cells.n_times, view.n_observations, view.mdp.n_actions))
    policy[..., 0] = 1.0
    policy[:, cells.observations] = search.best.reshape(cells.n_times, len(cells.observations), -1)
    return Memoryless(search.lower, max(upper, search.lower), policy)


@dataclass(frozen=True, eq=False)
class _Region:
    """The tables in which each cell plays one of its usable options or, unless deterministic, a mixture of them."""

    options: Floats  # (cells, A, A)
    usable: Bools  # (cells, A)


class _Search:
    def __init__(self, cells: Cells, deterministic: bool) -> None:
        self._cells, self._deterministic = cells, deterministic
        self._solves = max(_LEAST_SOLVES, _WORK / cells.cost)
        self._even = cells.mask / cells.mask.sum(axis=1, keepdims=True)
        # A forbidden action is played as a random allowed one, so even a deterministic policy has that option.
        options = np.where(cells.mask[:, :, None], np.eye(cells.mdp.n_actions), self._even[:, None])
        self._whole = _Region(options, cells.mask | deterministic)
        self.lower, self.best = -math.inf, options[:, 0]

    def aim(self, ceiling: float) -> None:
        self._ceiling, self._close = ceiling, 0.5 * meeting_distance(self._cells.mdp, ceiling)

    def offer(self, table: Floats) -> float:
        self._solves -= 1
        if (value := self._cells.value(table)) > self.lower:
            self.lower, self.best = value, table
        return value

    def _settled(self, bound: float) -> bool:
        return min(bound, self._ceiling) <= self.lower + self._close

    def run(self) -> float:
        """Returns the upper bound."""
        count = itertools.count()
        regions, closed = [(-self._ceiling, next(count), self._whole)], -math.inf
        while regions and self._solves > 0 and not self._settled(-regions[0][0]):
            inherited, number, region = heapq.heappop(regions)
            bound, parts = self._examine(region, -inherited)
            closed = closed if parts else max(closed, bound)
            for part in parts:
                heapq.heappush(regions, (-bound, next(count), part))
            if number == 0:
                self._climb(self.best)
                if not self._deterministic:
                    self._climb(self._even)
        if self._solves <= 0:
            self._solves = _LEAST_SOLVES
            self._climb(self.best)
        return min(self._ceiling, max(closed, -regions[0][0] if regions else -math.inf))

    def _examine(self, region: _Region, inherited: float) -> tuple[float, list[_Region]]:
        """A bound on the region, and its two halves unless it needs no more search."""
        cells, n_actions = self._cells, self._cells.mdp.n_actions
        self._solves -= 3
        try:
            bound, chosen = cells.relax(region.options, region.usable)
        except (UndefinedValueError, ConvergenceError):
            return inherited, []
        if self._settled(bound := min(bound, inherited)):
            return bound, []
        visits, q = cells.guide(region.options[cells.cell, chosen])
        by_option = np.einsum("tsoa,tsa->tso", region.options[cells.cell], q)
        scores = np.where(region.usable, cells.total(visits + _faint(visits), by_option), -np.inf)
        played = cells.total(visits, (chosen[..., None] == np.arange(n_actions)).astype(np.float64))
        torn = np.count_nonzero(played, axis=1) > 1
        best = np.where(torn | ~played.any(axis=1), scores.argmax(axis=1), played.argmax(axis=1))
        self.offer(region.options[np.arange(cells.count), best])
        if not torn.any() or self._settled(bound):
            return bound, []
        own = cells.total(visits, np.take_along_axis(by_option, chosen[..., None], axis=2))[:, 0]
        cell = int(np.where(torn, own - scores.max(axis=1), -np.inf).argmax())
        return bound, self._halves(region, cell, np.argsort(-played[cell], kind="stable")[:2])

    def _halves(self, region: _Region, cell: int, rivals: Ints) -> list[_Region]:
        if self._deterministic:
            alone, without = region.usable.copy(), region.usable.copy()
            alone[cell], without[cell, rivals[0]] = np.arange(alone.shape[1]) == rivals[0], False
            return [_Region(region.options, alone), _Region(region.options, without)]
        halves = [region.options.copy(), region.options.copy()]
        for options, rival in zip(halves, rivals, strict=True):
            options[cell, rival] = region.options[cell, rivals].mean(axis=0)
        return [_Region(options, region.usable) for options in halves]

    def _climb(self, table: Floats) -> None:
        """Move towards the table that is greedy for this one's Q, as far as that helps, and repeat."""
        cells, value, spare = self._cells, self.offer(table), self._solves * 2 / 3
        while self._solves > spare and not self._settled(math.inf):
            self._solves -= 2
            visits, q = cells.guide(table[cells.cell])
            scores = cells.total(visits + _faint(visits), q)
            greedy = np.eye(table.shape[1])[np.where(cells.mask, scores, -np.inf).argmax(axis=1)]
            rank = np.argsort(np.argsort(((table - greedy) * scores).sum(axis=1), kind="stable"))[:, None]
            changes = np.count_nonzero((table != greedy).any(axis=1))
            for step in 0.5 ** np.arange(_MOST_HALVINGS if changes else 0):
                share = rank < step * changes if self._deterministic else step
                if (better := self.offer(trial := share * greedy + (1 - share) * table)) > value + self._close:
                    table, value = trial, better
                    break
            else:
                return


def _faint(visits: Floats) -> float:
    """Added to the visits, so that a cell which is never reached still gets a sensible action."""
    return 1e-12 * float(visits.max())
