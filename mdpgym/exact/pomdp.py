"""The best return where the state is hidden."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mdpgym.errors import InputError, UndefinedValueError
from mdpgym.exact.occupancy import occupancy
from mdpgym.exact.results import Solution
from mdpgym.exact.solving import solve
from mdpgym.models.inputs import positive_number, whole_number
from mdpgym.models.policy import policy_weights
from mdpgym.models.pomdp import POMDP, pomdp_of
from mdpgym.models.product import grown_from
from mdpgym.models.view import View
from solvers.answer import largest
from solvers.arrays import Floats, Ints
from solvers.errors import ConvergenceError
from solvers.pomdp.beliefs import Hidden
from solvers.pomdp.point_based import MOST_NUMBERS, PointBased
from solvers.pomdp.unfolding import unfold
from solvers.product import with_forbidden_played

DEFAULT_TOLERANCE, DEFAULT_TIME_LIMIT = 1e-3, 60.0
_UNFOLDING_WORK, _POINT_WORK = 1e6, 1e9
_EXACT_WITHIN = 1e-7  # of the size of the value, or of the rewards

Kind = Literal["exact", "upper_bound"]


@dataclass(frozen=True, eq=False)
class Bounds:
    """`lower <= the best return from the start <= upper`, for policies with any memory, rounding included.

    `converged` says whether they are within the tolerance; if not, time or memory ran out.
    """

    pomdp: POMDP
    lower: float
    upper: float
    converged: bool
    _plans: tuple[Floats, Ints, Ints] | None = field(default=None, repr=False)  # vectors, time steps, first actions

    @property
    def start_value(self) -> float:
        """The middle of the bounds."""
        return (self.lower + self.upper) / 2

    @property
    def error_bound(self) -> float:
        return 0.0 if self.lower == self.upper else (self.upper - self.lower) / 2

    def action(self, belief: Any, step: int = 0) -> int:
        """The first action of the plan, among those behind `lower`, that is best for an (S,) belief at this step."""
        if self._plans is None:
            raise InputError("Only a POMDP with a discount or a horizon has plans. Give it one with replace().")
        vectors, steps, actions = self._plans
        if (step := whole_number("step", step, 0) if self.pomdp.horizon else 0) > steps.max():
            raise InputError(f"step is {step}, but the last step of this horizon is {steps.max()}.")
        now = np.flatnonzero(steps == step)
        return int(actions[now[(vectors[now] @ self.pomdp.belief(belief)).argmax()]])

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<Bounds lower={self.lower:.10g}, upper={self.upper:.10g}{state}; {self.pomdp.objective}>"


def solve_pomdp(pomdp: POMDP, tol: float | None = None, time_limit: float | None = None) -> Bounds:
    """Tighten both bounds until they are within `tol` (by default 1e-3), or for `time_limit` seconds (60).

    Without a discount or a horizon, this needs the beliefs that can be reached to be few.
    """
    tol = DEFAULT_TOLERANCE if tol is None else positive_number("tol", tol)
    began, seconds = (
        time.monotonic(),
        DEFAULT_TIME_LIMIT if time_limit is None else positive_number("time_limit", time_limit),
    )
    if pomdp.objective.kind in ("total", "average"):
        value, error, kind = _by_beliefs(pomdp)
        if kind != "exact":
            raise InputError(
                f"The {pomdp.objective} of this POMDP is at most {value + error:.10g}, but no method closes such bounds "
                "in general. Give it a discount below 1 or a horizon, as in model.replace(discount=0.95)."
            )
        return Bounds(pomdp, value - error, value + error, 2 * error <= tol)
    if (size := _vector_size(pomdp)) > MOST_NUMBERS:
        raise InputError(f"This POMDP has {size:,} steps x states x actions; the limit is {MOST_NUMBERS:,}.")
    solver = _point_based(pomdp)
    value, error, kind = _by_beliefs(pomdp)
    lower, upper, lap = -np.inf, value + error, 0.0
    while upper - solver.lower > tol and solver.upper - solver.lower > tol:
        # A round takes longer than the one before, so do not begin one that would overrun.
        if (now := time.monotonic()) + 1.5 * lap > began + seconds or not solver.tighten():
            break
        lap = time.monotonic() - now
    lower, upper = max(solver.lower, value - error if kind == "exact" else lower), min(upper, solver.upper)
    below = solver.below
    plans = below.vectors[below.useful], below.layer[below.useful], below.action[below.useful]
    return Bounds(pomdp, lower, upper, upper - lower <= tol, plans)


def best_return(view: View) -> tuple[float, float, Kind]:
    """The best return of any policy with any memory, its error, and whether it is that or only an upper bound.

    The effort is bounded by a count, so the answer is the same on every run.
    """
    while isinstance(getattr(view, "origin", None), View):
        view = view.origin  # type: ignore[attr-defined]
    if not view.hides_state:
        return _exactly(solve(view.mdp))
    pomdp = pomdp_of(view)
    value, error, kind = _by_beliefs(pomdp)
    if kind == "exact" or pomdp.objective.kind in ("total", "average") or 100 * _vector_size(pomdp) > MOST_NUMBERS:
        return value, error, kind
    solver = _point_based(pomdp)
    close = _EXACT_WITHIN * max(abs(value), np.abs(pomdp.mdp.rewards).max())
    while (upper := min(solver.upper, value + error)) - solver.lower > close:
        if solver.work + solver.last_work > _POINT_WORK or not solver.tighten():
            return min(solver.upper, upper), 0.0, "upper_bound"
    return (solver.lower + upper) / 2, (upper - solver.lower) / 2, "exact"


def _exactly(solution: Solution) -> tuple[float, float, Kind]:
    return solution.start_value, solution.error_bound, "exact"


def _by_beliefs(pomdp: POMDP) -> tuple[float, float, Kind]:
    """From an MDP: the hidden one if the state can be tracked, and otherwise that of the beliefs."""
    mdp, model = pomdp.mdp, Hidden(pomdp.rows, pomdp.observed, pomdp.starts)
    if model.is_trackable():
        return _exactly(solve(mdp))
    rows, initial, complete, relative_error = unfold(model, _UNFOLDING_WORK + min(10 * model.moves.nnz, 2e7))
    try:
        solution = solve(grown_from(mdp, rows, initial, rows.mask))
    except (ConvergenceError, UndefinedValueError):
        return *_exactly(solve(mdp))[:2], "upper_bound"
    error = solution.error_bound + relative_error * _sensitivity(solution)
    return solution.start_value, error, "exact" if complete else "upper_bound"


def _sensitivity(solution: Solution) -> float:
    """How far the start value moves, to first order, if each probability and reward changes by its own size."""
    mdp = solution.mdp
    if not np.isfinite(solution.start_value):
        return 0.0
    visits = occupancy(mdp, policy_weights(mdp, solution.policy))
    later = solution.values if solution.values_by_time is None else solution.values_by_time
    size = largest(mdp.rewards) + largest(later) + (largest(solution.bias) if solution.bias is not None else 0.0)
    return float(size * (visits.visits.sum() + 1))


def _vector_size(pomdp: POMDP) -> int:
    return (pomdp.horizon or 1) * pomdp.n_states * pomdp.n_actions


def _point_based(pomdp: POMDP) -> PointBased:
    rows, entries = with_forbidden_played(pomdp.rows)
    return PointBased(Hidden(rows, pomdp.observed[entries], pomdp.starts), pomdp.objective.discount, pomdp.horizon)
