"""The choice of method."""

from dataclasses import replace

import numpy as np

from ..answer import RELATIVE_TOLERANCE, Answer, Progress, Request, largest
from ..arrays import Bools
from ..classes import can_reach
from ..dynamics import Dynamics
from ..improvement import SMALL_MODEL
from ..linear_program import least_values
from ..pace import Pace
from .gauss_seidel import head_start, is_thin
from .policy_iteration import policy_iteration
from .value_iteration import value_iteration

_FAR_SMALLER = 1e-3
_LARGE_MODEL = 2_000  # states


def solve_transient(model: Dynamics, discount: float, request: Request, doubt: float = 0.0) -> Answer:
    """`doubt` bounds the error in each reward."""
    answer = _solve(model, discount, request, doubt)
    if request.tol is None and not answer.progress.stopped_early:
        return _sharpened(answer, model, discount, request, doubt)
    return answer


def _solve(model: Dynamics, discount: float, request: Request, doubt: float) -> Answer:
    progress, start = Progress(request), request.start
    zeros = np.zeros(model.n_states)
    progress.begin(zeros if start is None else start)
    if not model.n_states:
        return Answer(zeros, model.first_row[:-1], zeros, 0.0, progress)
    if request.method in ("value_iteration", "modified_policy_iteration"):
        return value_iteration(model, discount, progress, Pace(model, request.method), start, doubt)
    if request.method == "linear_program":
        start = least_values(model, discount)
    elif request.method == "auto" and model.n_states > SMALL_MODEL:
        if start is None and model.n_states > _LARGE_MODEL and is_thin(model):
            start = head_start(model, discount, request)
        answer = value_iteration(model, discount, progress, Pace(model, "auto"), start, doubt)
        if answer.bound <= request.tolerance(largest(answer.values)):
            return answer
        start = answer.values
    return policy_iteration(model, discount, progress, start, doubt)


def _sharpened(answer: Answer, model: Dynamics, discount: float, request: Request, doubt: float) -> Answer:
    """Solve again, on their own scale, the states of small value that cannot reach a large one."""
    if answer.bound <= request.tolerance(0.0) or not np.isfinite(answer.bound):
        return answer
    sizes = np.abs(answer.values)
    small = sizes < _FAR_SMALLER * sizes.max(initial=0.0)
    if not (small & (answer.errors > RELATIVE_TOLERANCE * sizes)).any():
        return answer
    closed = _closed_part(model, small)
    if not closed.any():
        return answer
    part = model.restrict(closed)
    values, policy, errors = answer.values.copy(), answer.policy.copy(), answer.errors.copy()
    if not part.reward.any() and not doubt:
        values[closed] = errors[closed] = 0.0
    elif (again := solve_transient(part, discount, request.for_stage(1.0), doubt)).bound < errors[closed].max():
        values[closed], policy[closed], errors[closed] = again.values, part.origin[again.policy], again.errors
        # The new choices can cost the states upstream no more than this.
        errors[~closed] += 2 * again.bound
    return replace(answer, values=values, policy=policy, errors=errors)


def _closed_part(model: Dynamics, chosen: Bools) -> Bools:
    """The chosen states from which no others can be reached."""
    part = model.restrict(chosen)
    kept, had = np.diff(part.indptr), model.indptr[part.origin + 1] - model.indptr[part.origin]
    escapes = np.logical_or.reduceat(kept < had, part.first_row[:-1])
    closed = chosen.copy()
    closed[chosen] = ~can_reach(part.state_graph, escapes)
    return closed
