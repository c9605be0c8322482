"""The optimum of a model."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpgym.errors import InputError, suggestion
from mdpgym.exact.objectives import LOOSEST, input_rounding, least_scale, solve_stationary, tolerance_of, widened
from mdpgym.exact.results import Basis, Solution
from mdpgym.models.inputs import floats, positive_number, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.models.view import Model
from solvers.answer import Request, largest
from solvers.arrays import Ints, frozen
from solvers.errors import ConvergenceError
from solvers.horizon import solve_horizon

if TYPE_CHECKING:
    from mdpgym.models.pomdp import POMDP

METHODS = ("auto", "value_iteration", "policy_iteration", "modified_policy_iteration", "linear_program")
MAX_TIMED_STATES = 200_000_000


def solve(
    model: "MDP | POMDP",
    method: str = "auto",
    tol: float | None = None,
    *,
    initial_values: Any = None,
    max_iterations: int | None = None,
    threshold: float | None = None,
    keep_iterates: bool = False,
    time_limit: float | None = None,
) -> Any:
    """The optimal values and a policy that earns them, as a `Solution`, with a proven error bound.

    Args:
        method: one of `METHODS`. A horizon is solved by backward induction, which is its value iteration.
        tol: the absolute error allowed. By default 1e-9 of the largest finite value.
        initial_values: (S,), where the iteration starts.
        max_iterations, threshold: stop after so many iterations, or once no value changes by as much as
            `threshold`. The result then says whether it has converged, and its bound still holds.
        keep_iterates: record every iterate. With this or an early stop, `auto` is value iteration.
        time_limit: in seconds, for a POMDP, which gets lower and upper bounds instead.

    Raises:
        ConvergenceError: the tolerance could not be met.
        UndefinedValueError: the total reward has no limit.
    """
    if method not in (*METHODS, "backward_induction"):
        raise InputError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    teaches = max_iterations is not None or threshold is not None or keep_iterates
    if not isinstance(model, MDP):
        if teaches or initial_values is not None or method != "auto":
            raise InputError(f"solve takes only tol and time_limit for a {type(model).__name__}.")
        return _solve_other(model, tol, time_limit)
    if time_limit is not None:
        raise InputError("A time limit is only for models with hidden state. Leave it out.")
    request = Request(
        method="value_iteration" if method == "auto" and teaches else method,
        tol=None if tol is None else positive_number("tol", tol),
        start=None if initial_values is None else _start_vector(initial_values, model),
        max_iterations=None if max_iterations is None else whole_number("max_iterations", max_iterations),
        threshold=None if threshold is None else positive_number("threshold", threshold),
        keep_iterates=keep_iterates,
        least_scale=least_scale(model.dynamics) if tol is None else 0.0,
    )
    return _solve_horizon(model, model.horizon, request) if model.horizon else _solve_stationary(model, request)


def _solve_other(model: Any, tol: float | None, time_limit: float | None) -> Any:
    from mdpgym.exact.pomdp import solve_pomdp
    from mdpgym.models.pomdp import POMDP

    if isinstance(model, POMDP):
        return solve_pomdp(model, tol, time_limit)
    if not isinstance(model, Model):
        raise InputError(f"solve needs a model, not a {type(model).__name__}. For an environment, use model_of(env).")
    view = model.view()
    return solve(POMDP.from_view(view) if view.hides_state else view.mdp, tol=tol, time_limit=time_limit)


def _solve_stationary(mdp: MDP, request: Request) -> Solution:
    if request.method == "backward_induction":
        raise InputError('Backward induction needs a horizon. Use method="auto".')
    model = mdp.dynamics
    answer, bias = solve_stationary(mdp, model, request)
    progress, tolerance = answer.progress, tolerance_of(answer, model, request)
    if request.max_iterations is None and request.threshold is None:
        _require(answer.bound, tolerance, request)
    return Solution(
        mdp,
        frozen(answer.values),
        widened(answer.bound, input_rounding(mdp, largest(answer.values), answer.steps), tolerance),
        Basis(solved=model, errors=answer.errors, bias=bias),
        _actions(mdp, answer.policy),
        progress.iterations,
        answer.bound <= tolerance,
        frozen(np.array(progress.iterates or [answer.values])) if request.keep_iterates else None,
    )


def _solve_horizon(mdp: MDP, horizon: int, request: Request) -> Solution:
    if request.method not in ("auto", "value_iteration", "backward_induction"):
        raise InputError(f'A horizon is solved by backward induction, not {request.method}. Use method="auto".')
    if request.start is not None or request.max_iterations or request.threshold:
        raise InputError("Backward induction starts from 0 and takes one sweep a step. Change the horizon instead.")
    if horizon * mdp.n_states > MAX_TIMED_STATES:
        raise InputError(
            f"A policy for {horizon:,} steps x {mdp.n_states:,} states is past the limit of {MAX_TIMED_STATES:,} "
            "entries. Use a discount instead of the horizon."
        )
    plan = solve_horizon(mdp.dynamics, mdp.objective.discount, horizon)
    by_time, tolerance = frozen(plan.values), request.tolerance(largest(plan.values))
    _require(plan.bound, tolerance * (LOOSEST if request.tol is None else 1), request)
    errors = np.minimum(plan.bound, horizon * 1e-15 * np.abs(by_time[1]))
    return Solution(
        mdp,
        by_time[0],
        widened(plan.bound, input_rounding(mdp, 0.0, horizon), tolerance),
        Basis(solved=mdp.dynamics, errors=errors, next_values=by_time[1]),
        _actions(mdp, plan.policy),
        horizon,
        True,
        by_time[::-1] if request.keep_iterates else None,
        by_time,
    )


def _require(bound: float, tolerance: float, request: Request) -> None:
    if not bound <= tolerance:
        name = "The solver" if request.method == "auto" else request.method
        proved = f"proved an error of only {bound:.2g}" if math.isfinite(bound) else "could prove no bound"
        remedies = ["a larger tol"] if math.isfinite(bound) else ["a discount further below 1"]
        if request.method not in ("auto", "policy_iteration"):
            remedies.insert(0, 'method="auto"')
        raise ConvergenceError(f"{name} {proved}, against a tolerance of {tolerance:.2g}. Try {' or '.join(remedies)}.")


def _actions(mdp: MDP, rows: Ints) -> Ints:
    return frozen((mdp.dynamics.origin[rows] % mdp.n_actions).astype(np.int64))


def _start_vector(initial_values: Any, mdp: MDP) -> np.ndarray:
    start = floats("initial_values", initial_values)
    if start.shape not in ((), (mdp.n_states,)) or not (np.abs(start) <= 1e200).all():
        raise InputError(f"initial_values must be {mdp.n_states} finite numbers, one for each state.")
    return np.full(mdp.n_states, start)
