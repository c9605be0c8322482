"""End components, each shrunk to one state that may either rest for good or take any member's way out."""

from dataclasses import replace

import numpy as np

from .answer import Answer, Request
from .arrays import Bools, Floats, Ints
from .dynamics import Dynamics
from .graphs import Graph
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
        return solve_transient(model, 1.0, request, doubt)
    alone = component < 0
    merged = np.where(alone, count + np.cumsum(alone) - 1, component).astype(np.int32)
    quotient = _with_rests(model, merged, np.flatnonzero(~inside), rest_value)

    def best_member(values: Floats) -> Floats:
        best = np.full(quotient.n_states, -np.inf)
        np.maximum.at(best, merged, values)
        return best

    answer = solve_transient(quotient, 1.0, request.starting_from(best_member), doubt)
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
