"""End components, each shrunk to one state that may either rest for good or take any member's way out."""

from dataclasses import replace
from functools import partial

import numpy as np

from .answer import Answer, Request, largest
from .arrays import EPS, Bools, Floats, Ints, maxima_by
from .dynamics import Dynamics
from .graphs import Graph, always_stops
from .rows import indptr_of
from .transient.solving import solve_transient


def solve_quotient(
    model: Dynamics,
    component: Ints,
    inside: Bools,
    rest_value: Floats,
    rest_policy: Ints,
    request: Request,
    doubt: float = 0.0,
) -> Answer:
    """The best total reward, if moves `inside` a component are free and resting there pays `rest_value` once.

    `component` is -1 outside them. Where resting is best, the policy follows `rest_policy`.
    """
    count = len(rest_value)
    if not count:
        return _solve(model, request, doubt)
    alone = component < 0
    merged = np.where(alone, count + np.cumsum(alone) - 1, component).astype(np.int32)
    quotient = _with_rests(model, merged, np.flatnonzero(~inside), rest_value)
    answer = _solve(quotient, request.starting_from(partial(maxima_by, merged)), doubt)
    chosen = quotient.origin[answer.policy]
    exits = chosen[chosen >= 0]
    policy = rest_policy.astype(np.int32)
    if (chosen[:count] >= 0).any():
        leaves = np.zeros(model.n_states, dtype=bool)
        leaves[model.owner[exits]] = True
        # A greedy choice among free moves might circle for ever, so each member heads for the way out.
        policy = np.where(chosen[merged] >= 0, Graph(model).attract(leaves, inside)[1], policy)
    policy[model.owner[exits]] = exits
    progress = answer.progress.convert(lambda values: values[merged])
    return replace(answer, values=answer.values[merged], policy=policy, errors=answer.errors[merged], progress=progress)


def _solve(model: Dynamics, request: Request, doubt: float) -> Answer:
    answer = solve_transient(model, 1.0, request, doubt)
    tolerance = request.tolerance(largest(answer.values))
    if answer.bound <= tolerance or answer.progress.stopped_early or not tolerance or model.n_rows == model.n_states:
        return answer
    errors = np.fmin(answer.errors, _errors_by_merging(model, answer, tolerance, doubt))
    if errors.max() <= tolerance or request.only_sweeps:
        return replace(answer, errors=errors)
    exactly = Request("policy_iteration", start=answer.values, share=0.0)
    return replace(solve_transient(model, 1.0, exactly, doubt), progress=answer.progress)


def _errors_by_merging(model: Dynamics, answer: Answer, tolerance: float, doubt: float) -> Floats:
    """A proof for plateaus of nearly equal value, on which nearly optimal policies may wander almost for ever.

    Merging states lets a policy jump between them, which can only raise the optimum. Merging each plateau
    raises it by little, and makes the wandering free.
    """
    values = answer.values
    level = np.unique(np.round((values.max() - values) / (tolerance / 64)), return_inverse=True)[1].astype(np.int32)
    if level.max() + 1 == model.n_states or doubt or not always_stops(chain := model.select(answer.policy)):
        return np.full(model.n_states, np.inf)
    merged = model.regroup(np.argsort(level[model.owner], kind="stable"), level)
    component, inside = Graph(merged).end_components(merged.reward == 0)
    never_best = np.full(component.max() + 1, values.min() - tolerance)
    request = Request(tol=tolerance / 4, start=maxima_by(level, values))
    above = solve_quotient(merged, component, inside, never_best, merged.first_flagged_row(inside), request)
    own = solve_transient(chain, 1.0, Request(tol=tolerance / 4))
    excess = (above.values + above.errors)[level] - values
    return np.maximum(excess, np.abs(own.values - values) + own.errors) + 2 * EPS * np.abs(values)


def _with_rests(model: Dynamics, merged: Ints, rows: Ints, rest_value: Floats) -> Dynamics:
    """The components come first, and each one's first row rests. Its origin is -1."""
    base = model.regroup(rows[np.argsort(merged[model.owner[rows]], kind="stable")], merged)
    places = base.first_row[: len(rest_value)]
    counts = np.diff(base.first_row)
    counts[: len(rest_value)] += 1
    return Dynamics(
        indptr_of(counts),
        np.insert(base.indptr, places, base.indptr[places]),
        base.indices,
        base.data,
        np.insert(base.leak, places, 1.0),
        np.insert(base.reward, places, rest_value),
        np.insert(base.origin, places, -1),
    )
