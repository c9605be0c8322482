"""The best return where the state is hidden."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from mdpgym.errors import InputError
from mdpgym.exact.memoryless import meeting_distance
from mdpgym.exact.occupancy import occupancy
from mdpgym.exact.results import Solution
from mdpgym.exact.solving import solve
from mdpgym.models.inputs import positive_number, whole_number
from mdpgym.models.policy import policy_weights
from mdpgym.models.pomdp import POMDP, pomdp_of
from mdpgym.models.product import grown_from
from mdpgym.models.view import View
from solvers.answer import largest
from solvers.arrays import Bools, Floats, Ints
from solvers.errors import ConvergenceError
from solvers.pomdp.beliefs import Hidden
from solvers.pomdp.point_based import MOST_NUMBERS, PointBased
from solvers.pomdp.unfolding import unfold
from solvers.product import with_forbidden_played

DEFAULT_TOLERANCE, DEFAULT_TIME_LIMIT = 1e-3, 60.0
_UNFOLDING_WORK, _POINT_WORK = 1e6, 1e9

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
    _act: Callable[[Floats, int], Any] | None = field(default=None, repr=False)

    @property
    def start_value(self) -> float:
        """The middle of the bounds."""
        return (self.lower + self.upper) / 2

    @property
    def error_bound(self) -> float:
        return 0.0 if self.lower == self.upper else (self.upper - self.lower) / 2

    def action(self, belief: Any, step: int = 0) -> int:
        """The first action of the best plan that was found for an (S,) belief. `step` matters with a horizon."""
        if self._act is None:
            raise InputError("These bounds come with no plans. Solve the model with a discount or a shorter horizon.")
        horizon = self.pomdp.horizon
        if (step := whole_number("step", step, 0) if horizon else 0) >= (horizon or 1):
            raise InputError(f"step is {step}, but the horizon is {horizon}. Count steps from 0.")
        return int(self._act(self.pomdp.belief(belief), step))

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<Bounds lower={self.lower:.10g}, upper={self.upper:.10g}{state}; {self.pomdp.objective}>"


def solve_pomdp(pomdp: POMDP, tol: float | None = None, time_limit: float | None = None) -> Bounds:
    """Tighten both bounds until they are within `tol` (by default 1e-3), or for `time_limit` seconds (60).

    Without a discount or a horizon, this needs the beliefs that can be reached to be few.
    """
    tol = DEFAULT_TOLERANCE if tol is None else positive_number("tol", tol)
    deadline = time.monotonic() + positive_number(
        "time_limit", DEFAULT_TIME_LIMIT if time_limit is None else time_limit
    )
    if (model := _hidden(pomdp)).is_trackable():
        solution = solve(pomdp.mdp)
        lower, upper = _enclosure(*_exactly(solution))
        return Bounds(pomdp, lower, upper, upper <= lower + tol, partial(_by_state, np.atleast_2d(solution.policy)))
    if not _has_points(pomdp, 1):
        lower, upper = _enclosure(*(unfolded := _by_beliefs(pomdp, model)))
        if unfolded[2] != "exact":
            raise InputError(
                f"The best return of this POMDP is at most {upper:.10g}. A lower bound needs a discount below 1 or a "
                f"horizon, as in model.replace(discount=0.95), and at most {MOST_NUMBERS:,} steps x states x actions."
            )
        return Bounds(pomdp, lower, upper, upper <= lower + tol)
    solver, lap, known = _point_based(pomdp), 0.0, None
    lower, upper = solver.lower, solver.upper
    # A round takes longer than the one before, so do not begin one that would overrun.
    while upper - lower > tol and (now := time.monotonic()) + 1.5 * lap < deadline:
        gained, lap = solver.tighten(), time.monotonic() - now
        lower, upper = max(lower, solver.lower), min(upper, solver.upper)
        if known is None and not (gained and _can_afford(solver)):  # points are slow here; few beliefs may not be
            known = _enclosure(*_by_beliefs(pomdp, model))
            lower, upper = max(lower, known[0]), min(upper, known[1])
        if not gained:
            break
    below = solver.below
    plans = below.vectors[below.useful], below.layer[below.useful], below.action[below.useful]
    return Bounds(pomdp, lower, upper, upper <= lower + tol, partial(_by_plan, *plans, pomdp.mdp.mask))


def _enclosure(value: float, error: float, kind: Kind) -> tuple[float, float]:
    return value - error if kind == "exact" else -np.inf, value + error


def _by_state(policy: Ints, belief: Floats, step: int) -> Any:
    return policy[step, belief.argmax()]


def _by_plan(vectors: Floats, steps: Ints, actions: Ints, mask: Bools, belief: Floats, step: int) -> Any:
    """A plan may open with a forbidden action, which stands for a random allowed one and can tie with the best."""
    values = np.where(steps == step, vectors @ belief, -np.inf)
    allowed = mask[belief > 0][:, actions].all(axis=0)
    return actions[np.where(allowed | ~allowed.any(), values, -np.inf).argmax()]


def best_return(view: View) -> tuple[float, float, Kind]:
    """The best return of any policy with any memory, its error, and whether it is that or only an upper bound.

    The effort is bounded by a count, so the answer is the same on every run.
    """
    while isinstance(view.origin, View):
        view = view.origin
    if not view.hides_state:
        return _exactly(solve(view.mdp))
    pomdp = pomdp_of(view)
    if (model := _hidden(pomdp)).is_trackable():
        return _exactly(solve(pomdp.mdp))
    value, error, kind = _by_beliefs(pomdp, model)
    if kind == "exact" or not _has_points(pomdp, 100):
        return value, error, kind
    solver = _point_based(pomdp)
    while (upper := min(solver.upper, value + error)) - solver.lower > meeting_distance(pomdp.mdp, upper):
        if not _can_afford(solver) or not solver.tighten():
            return min(solver.upper, upper), 0.0, "upper_bound"
    return (solver.lower + upper) / 2, (upper - solver.lower) / 2, "exact"


def _exactly(solution: Solution) -> tuple[float, float, Kind]:
    return solution.start_value, solution.error_bound, "exact"


def _hidden(pomdp: POMDP) -> Hidden:
    return Hidden(pomdp.rows, pomdp.observed, pomdp.starts, pomdp.objective.kind == "total")


def _by_beliefs(pomdp: POMDP, model: Hidden) -> tuple[float, float, Kind]:
    """The optimum of the MDP of the beliefs, as far as they can be listed."""
    mdp = pomdp.mdp
    rows, initial, complete, relative_error = unfold(model, _UNFOLDING_WORK + min(10 * model.moves.nnz, 2e7))
    try:
        solution = solve(grown_from(mdp, rows, initial, rows.mask))
        error = solution.error_bound + relative_error * _sensitivity(solution)
    except (ConvergenceError, InputError):  # too faint, too large or oscillating: reveal every state instead
        solution = solve(mdp)
        error, complete = solution.error_bound, False
    return solution.start_value, error, "exact" if complete or solution.start_value == -np.inf else "upper_bound"


def _sensitivity(solution: Solution) -> float:
    """How far the start value moves, to first order, if each probability and reward changes by its own size."""
    mdp = solution.mdp
    if not np.isfinite(solution.start_value):
        return 0.0
    visits = occupancy(mdp, policy_weights(mdp, solution.policy))
    later = solution.values if solution.values_by_time is None else solution.values_by_time
    size = largest(mdp.rewards) + largest(later) + (largest(solution.bias) if solution.bias is not None else 0.0)
    return float(size * (visits.visits.sum() + 1))


def _has_points(pomdp: POMDP, spare: int) -> bool:
    """Whether the point-based method applies, with room for `spare` times its first vectors."""
    size = (pomdp.horizon or 1) * pomdp.n_states * pomdp.n_actions
    return pomdp.objective.kind in ("discounted", "horizon") and spare * size <= MOST_NUMBERS


def _can_afford(solver: PointBased) -> bool:
    return solver.work + solver.last_work <= _POINT_WORK


def _point_based(pomdp: POMDP) -> PointBased:
    rows, entries = with_forbidden_played(pomdp.rows)
    return PointBased(Hidden(rows, pomdp.observed[entries], pomdp.starts), pomdp.objective.discount, pomdp.horizon)
