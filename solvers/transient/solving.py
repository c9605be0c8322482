"""The choice of method."""

from dataclasses import replace

import numpy as np

from ..answer import RELATIVE_TOLERANCE, Answer, Progress, Request, largest
from ..arrays import Bools
from ..backup import row_values
from ..classes import can_reach
from ..dynamics import Dynamics
from ..improvement import SMALL_MODEL
from ..linear_program import least_values
from ..pace import Pace
from .gauss_seidel import head_start, is_thin
from .policy_iteration import policy_iteration
from .value_iteration import value_iteration

_FAR_SMALLER = 1e-3
_BLURRED = 1e-6
_ROUNDING = 1e-10  # more than that of any row
_LARGE_MODEL = 2_000  # states


def solve_transient(model: Dynamics, discount: float, request: Request, doubt: float = 0.0) -> Answer:
    """`doubt` bounds the error in each reward.

    The default tolerance comes from the largest value, so states of far smaller value are then looked at again.
    """
    answer = _solve(model, discount, request, doubt)
    if request.tol is not None or answer.progress.stopped_early or not request.tolerance(0.0) < answer.bound < np.inf:
        return answer
    answer = _sharpened(answer, model, discount, request, doubt)
    if request.only_sweeps or not request.share or not _is_blurred(answer, model):
        return answer
    exact = policy_iteration(model, discount, Progress(Request(share=0.0)), answer.values, doubt)
    return replace(exact, progress=answer.progress) if exact.bound < answer.bound else answer


def _solve(model: Dynamics, discount: float, request: Request, doubt: float) -> Answer:
    progress, start = Progress(request), request.start
    zeros = np.zeros(model.n_states)
    progress.begin(zeros if start is None else start)
    if not model.n_states:
        return Answer(zeros, model.first_row[:-1], zeros, 0.0, progress)
    if request.only_sweeps:
        return value_iteration(model, discount, progress, Pace(model, request.method), start, doubt)
    if request.method == "linear_program":
        start = least_values(model, discount)
    elif request.method == "auto" and model.n_states > SMALL_MODEL and request.share:
        if start is None and model.n_states > _LARGE_MODEL and is_thin(model):
            start = head_start(model, discount, request)
        answer = value_iteration(model, discount, progress, Pace(model, "auto"), start, doubt)
        if answer.bound <= request.tolerance(largest(answer.values)):
            return answer
        start = answer.values
    return policy_iteration(model, discount, progress, start, doubt)


def _sharpened(answer: Answer, model: Dynamics, discount: float, request: Request, doubt: float) -> Answer:
    """Solve again, on their own scale, the states of small value that have no cause to reach a large one."""
    sizes = np.abs(answer.values)
    small = sizes < _FAR_SMALLER * sizes.max(initial=0.0)
    if not (small & (answer.errors > RELATIVE_TOLERANCE * sizes)).any():
        return answer
    # A row that is certainly worse, such as one that leads to a great penalty, does not count as reaching.
    highest = answer.values + answer.errors + _ROUNDING * sizes
    lowest = answer.values - answer.errors - _ROUNDING * sizes
    wanted = row_values(model, discount, highest) + doubt + _ROUNDING * np.abs(model.reward) >= lowest[model.owner]
    wanted[answer.policy] = True
    closed = _closed_part(model, small, wanted)
    if not closed.any():
        return answer
    part = model.restrict(closed, wanted)
    values, policy, errors = answer.values.copy(), answer.policy.copy(), answer.errors.copy()
    if not part.reward.any() and not doubt:
        values[closed] = errors[closed] = 0.0
    elif (again := solve_transient(part, discount, request.for_stage(1.0), doubt)).bound < errors[closed].max():
        values[closed], policy[closed], errors[closed] = again.values, part.origin[again.policy], again.errors
        # The new choices can cost the states upstream no more than this.
        errors[~closed] += 2 * again.bound
    return replace(answer, values=values, policy=policy, errors=errors)


def _is_blurred(answer: Answer, model: Dynamics) -> bool:
    """Whether some error is large beside both its state's value and the ordinary rewards."""
    unsure = answer.errors > _BLURRED * np.abs(answer.values)
    if not unsure.any():
        return False
    sizes = np.abs(model.reward[model.reward != 0])
    return len(sizes) > 0 and bool(answer.errors[unsure].max() > _BLURRED * np.quantile(sizes, 0.25, method="lower"))


def _closed_part(model: Dynamics, chosen: Bools, rows: Bools) -> Bools:
    """The chosen states from which these rows reach no others."""
    part = model.restrict(chosen, rows)
    kept, had = np.diff(part.indptr), model.indptr[part.origin + 1] - model.indptr[part.origin]
    escapes = np.logical_or.reduceat(kept < had, part.first_row[:-1])
    closed = chosen.copy()
    closed[chosen] = ~can_reach(part.state_graph, escapes)
    return closed
