"""The diameter: the longest of the least expected times from one state to another."""

import numpy as np
import scipy.sparse as sp

from .answer import Request
from .arrays import Floats
from .classes import communicating_classes, distances
from .dynamics import Dynamics
from .transient.solving import solve_transient

_MOST_WORK = 3e7  # entries times targets
_MOST_TARGETS = 1_000
_FAR_TARGETS = 4


def diameter(model: Dynamics, initial: Floats) -> tuple[float, bool]:
    """Among the states that can be visited, if the process starts again whenever it stops.

    Also returns whether the figure is exact. For a large model it is a lower bound, from a few far targets.
    """
    looped = _with_restart(model, initial)
    restart = looped.n_states - 1
    visited = distances(looped.state_graph, np.array([restart])) >= 0
    visited[restart] = model.leak[visited[model.owner]].any()
    looped, count = looped.restrict(visited), int(visited[:-1].sum())
    if communicating_classes(looped.state_graph).max() > 0:
        return np.inf, True
    if count <= _MOST_TARGETS and count * len(looped.data) <= _MOST_WORK:
        bounds = np.array([_times_to(looped, target, count)[1:] for target in range(count)])
        return float(bounds[:, 0].max()), bool(bounds[:, 1].max() <= bounds[:, 0].max() * (1 + 1e-6))
    longest, target = 0.0, int(distances(looped.state_graph, np.array([0]))[:count].argmax())
    for _ in range(_FAR_TARGETS):
        target, least, _ = _times_to(looped, target, count)
        longest = max(longest, least)
    return longest, False


def _with_restart(model: Dynamics, initial: Floats) -> Dynamics:
    """Each step costs 1. Stopping leads to one more state, which moves to the start for nothing."""
    moves = sp.block_array(
        [[model.moves, sp.csr_array(model.leak[:, None])], [sp.csr_array(initial[None, :]), None]], format="csr"
    )
    first_row = np.append(model.first_row, model.n_rows + 1)
    reward = np.append(np.full(model.n_rows, -1.0), 0.0)
    rows = np.arange(len(reward))
    return Dynamics(first_row, moves.indptr, moves.indices, moves.data, np.zeros(len(rows)), reward, rows)


def _times_to(model: Dynamics, target: int, count: int) -> tuple[int, float, float]:
    """The furthest of the first `count` states, and bounds on its least expected time to `target`."""
    others = np.arange(model.n_states) != target
    hops = distances(model.state_graph.T.tocsr(), np.array([target]))
    # Left to itself, policy iteration may turn a corridor round one state at a time. Large models have a better start.
    start = -1.0 * hops[others] if count <= _MOST_TARGETS else None
    answer = solve_transient(model.restrict(others), 1.0, Request(share=100.0, start=start))
    times, errors = (np.insert(array, target, 0.0)[:count] for array in (-answer.values, answer.errors))
    steps = hops[:count].max() // 2
    least = times.max() if errors.max() <= 1e-6 * times.max() else max((times - errors).max(), steps)
    return int(times.argmax()), float(least), float((times + errors).max())
