"""The choices that make up a policy with no memory, and what steers a search among them."""

import math
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import UndefinedValueError
from mdpgym.exact.action_values import action_values
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.objectives import least_scale, solve_stationary
from mdpgym.exact.occupancy import occupancy
from mdpgym.exact.results import Solution
from mdpgym.models.mdp import MDP
from mdpgym.models.policy import as_played, played_weights, uniform_weights
from mdpgym.models.view import View
from solvers.answer import Request
from solvers.arrays import EPS, Bools, Floats, Ints
from solvers.backup import row_values
from solvers.errors import ConvergenceError
from solvers.linear.checked import solve_checked
from solvers.rows import indptr_of, reduce_rows

_GUIDING_DISCOUNT = 0.999


class Cells:
    """A cell is an observation that occurs, with a time step if `clocked`. A table is (cells, A) probabilities."""

    def __init__(self, view: View, clocked: bool) -> None:
        self.mdp = mdp = view.mdp
        self.observations, shown = np.unique(view.shown, return_inverse=True)
        self.n_times = mdp.horizon if mdp.horizon and clocked else 1
        times = np.arange(mdp.horizon or 1) % self.n_times
        self.cell: Ints = times[:, None] * len(self.observations) + shown  # (1 or H, S)
        self.count = self.n_times * len(self.observations)
        mask = np.ones((len(self.observations), mdp.n_actions), dtype=bool)
        mask[shown[~mdp.terminal]] = mdp.mask[~mdp.terminal]
        self.mask: Bools = np.tile(mask, (self.n_times, 1))
        members = (np.ones(self.cell.size), (self.cell.ravel(), np.arange(self.cell.size)))
        self._members = sp.csr_array(members, shape=(self.count, self.cell.size))
        # Roughly the nanoseconds that one solve takes.
        entries = len(mdp.rows.target)
        self.cost = mdp.horizon * (4e4 + 20 * entries) if mdp.horizon else 1e6 + 200 * entries

    def total(self, visits: Floats, values: Floats) -> Floats:
        """(cells, n): the sum over each cell of `values`, (1 or H, S, n), weighted by `visits`, (1 or H, S)."""
        weighted = np.multiply(visits[..., None], values, out=np.zeros(values.shape), where=visits[..., None] > 0)
        return self._members @ weighted.reshape(self.cell.size, -1)

    def value(self, table: Floats) -> float:
        """A lower bound on what the table earns."""
        try:
            evaluation = evaluate_weights(self.mdp, played_weights(self.mdp, table[self.cell]))
            return evaluation.start_value - evaluation.error_bound
        except (UndefinedValueError, ConvergenceError):
            return -math.inf

    def guide(self, by_state: Floats) -> tuple[Floats, Floats]:
        """A policy's visits, (1 or H, S), and its Q. They only steer, so a discount stands in where there is none."""
        mdp, weights = self._guiding, played_weights(self.mdp, by_state)
        q = np.array([mdp.by_pair(rows, 0.0) for rows in action_values(mdp, weights)])
        return occupancy(mdp, weights).visits, q

    @cached_property
    def _guiding(self) -> MDP:
        endless = self.mdp.objective.kind in ("total", "average")
        return self.mdp.replace(discount=_GUIDING_DISCOUNT) if endless else self.mdp

    def relax(self, options: Floats, usable: Bools) -> tuple[float, Ints]:
        """An upper bound from letting each state choose for itself among its cell's `usable` `options`.

        `options` is (cells, n, A) probabilities. Also returns the choices, (1 or H, S).
        """
        mdp, model = self.mdp, self.mdp.dynamics
        if mdp.horizon:
            return self._relax_by_time(options, usable, mdp.horizon)
        state, option = np.nonzero(usable[self.cell[0]])
        by_option = options[self.cell[0]].transpose(1, 0, 2)
        mixtures = as_played(by_option, mdp.mask)[option, state]
        row, action = np.nonzero(mixtures)
        column = mdp.by_pair(np.arange(model.n_rows), 0)[state[row], action]
        mixing = sp.csr_array((mixtures[row, action], (row, column)), shape=(len(state), model.n_rows))
        relaxed = model.mixtures(mixing, indptr_of(np.bincount(state)), option)
        answer = solve_stationary(mdp, relaxed, Request(least_scale=least_scale(relaxed)))[0]
        with np.errstate(invalid="ignore"):
            value = mdp.initial[mdp.initial > 0] @ answer.values[mdp.initial > 0] + answer.bound
        return math.inf if math.isnan(value) else float(value), option[answer.policy][None]

    def _relax_by_time(self, options: Floats, usable: Bools, horizon: int) -> tuple[float, Ints]:
        mdp, model = self.mdp, self.mdp.dynamics
        chosen, values = np.empty(self.cell.shape, dtype=np.int64), np.zeros(mdp.n_states)
        for time in reversed(range(horizon)):
            q = mdp.by_pair(row_values(model, mdp.objective.discount, values), 0.0)
            q = np.where(mdp.mask, q, (q.sum(axis=1) / mdp.mask.sum(axis=1))[:, None])
            by_option = np.where(usable[self.cell[time]], np.einsum("soa,sa->so", options[self.cell[time]], q), -np.inf)
            chosen[time], values = by_option.argmax(axis=1), by_option.max(axis=1)
        rounding = (model.longest_row + mdp.n_actions + 4) * EPS * np.abs(model.reward).max() * horizon**2
        return float(mdp.initial @ values + rounding), chosen

    def unavoidable_loss(self, solution: Solution) -> tuple[float, Floats]:
        """A lower bound on how far any table falls short of the optimum in full view, and the losses by cell.

        The shortfall is the sum of visits times V* - Q*, and some visits happen whatever the actions are.
        """
        if not np.isfinite(solution.values).all():
            return 0.0, np.zeros(self.mask.shape)
        visits = self._certain_visits()
        losses = np.where(self.mask, self.total(visits, solution.shortfalls()), np.inf)
        error = 2 * solution.error_bound * visits.sum()
        return max(float(losses.min(axis=1).sum()) * (1 - 1e-12) - error, 0.0), losses

    def _certain_visits(self) -> Floats:
        mdp, model = self.mdp, self.mdp.dynamics
        moves = model.moves.tocoo(copy=True)
        moves.sum_duplicates()
        key = model.owner[moves.row] * np.int64(mdp.n_states) + moves.col
        keys, counts = np.unique(key, return_counts=True)
        least = reduce_rows(np.minimum, moves.data[np.argsort(key, kind="stable")], indptr_of(counts))
        state, target = np.divmod(keys, mdp.n_states)
        least *= counts == mdp.mask.sum(axis=1)[state]
        common = sp.csr_array((least, (state, target)), shape=(mdp.n_states,) * 2)
        common.eliminate_zeros()
        if mdp.average:
            if not np.allclose(moves.data, least[np.searchsorted(keys, key)], rtol=8 * EPS, atol=0):
                return np.zeros(self.cell.shape)
            return occupancy(mdp, uniform_weights(mdp)).long_run[None]
        if mdp.horizon:
            visits = [mdp.initial]
            for _ in range(mdp.horizon - 1):
                visits.append(mdp.objective.discount * (visits[-1] @ common))
            return np.array(visits)
        common *= min(mdp.objective.discount, 1 - 1e-9)
        return solve_checked(common, 1 - common.sum(axis=1), mdp.initial.copy(), transposed=True)[None]
