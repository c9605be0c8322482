"""A head start for long, thin models such as mazes, in which value spreads outwards from where the process ends.

Nothing here proves anything: the result is only a start vector.
"""

import numpy as np

from ..answer import Progress, Request, largest
from ..arrays import Bools, Floats, Ints, distinct
from ..dynamics import Dynamics
from ..graphs import Graph
from ..jit import kernel
from ..rows import entries_of_rows, indptr_of
from ..sweeper import Sweeper
from .policy_iteration import policy_iteration

_PROBES, _PROBE_DEPTH, _WIDEST_PROBE = 4, 8, 1_000
_MOST_SWEEPS = 1_500


def is_thin(model: Dynamics) -> bool:
    """Whether few states lie within a few steps of some states picked evenly."""
    indptr = model.indptr[model.first_row]
    near = np.linspace(0, model.n_states - 1, _PROBES + 2, dtype=np.int32)[1:-1]
    for _ in range(_PROBE_DEPTH):
        entries = entries_of_rows(indptr, near)[1]
        if len(entries) > 20 * _WIDEST_PROBE:
            return False
        near = distinct(np.append(near, model.indices[entries]))
        if len(near) > _WIDEST_PROBE:
            return False
    return True


def head_start(model: Dynamics, discount: float, request: Request) -> Floats | None:
    """Values from Gauss-Seidel sweeps away from the ends. None unless most states can reach an end."""
    ends = np.empty(model.n_rows, dtype=bool)
    _find_ends(*model.arrays[:3], ends)
    # Under a discount a row that stays put ends the matter too, but in most states that is a wall, not a goal.
    absorbing = np.logical_and.reduceat(ends, model.first_row[:-1])
    finishing = (model.leak > 0) | absorbing[model.owner]
    if not finishing.any():
        return None
    nowhere, every_row = np.zeros(model.n_states, dtype=bool), np.ones(model.n_rows, dtype=bool)
    reached, policy, order = Graph(model).attract(nowhere, every_row, finishing)
    if 2 * len(order) < model.n_states:
        return None
    values = np.zeros(model.n_states)
    if not reached.all():
        sealed = policy_iteration(model.restrict(~reached), discount, Progress(request.for_stage(0.1)), None)
        values[~reached] = sealed.values
    ordered = _in_order(model, discount, order, values)
    ordered_policy = ordered.first_row[:-1] + (policy - model.first_row[:-1])[order]
    values[order] = _sweep_until_settled(ordered, ordered_policy.astype(np.int32), discount, request)
    return values


def _sweep_until_settled(model: Dynamics, policy: Ints, discount: float, request: Request) -> Floats:
    start = np.zeros(model.n_states)
    _first_guess(*model.arrays[1:], model.leak, policy, start)
    sweeper = Sweeper(model, 1.0, start, policy=policy, in_place=True)
    # The proof multiplies the last change by about the number of steps that the process runs.
    steps = 1 / (1 - discount) if discount < 1 else 4 * np.sqrt(model.n_states) + 100
    sweeps, most = 0.0, 4
    while sweeps < _MOST_SWEEPS:
        least, greatest, size, _ = sweeper.back_up()
        enough = max(request.tolerance(size) / steps / 2, 1e-15 * size)
        if not max(greatest, -least) > enough:
            break
        sweeps += model.n_rows / model.n_states + sweeper.sweep(most, enough / 4, False)[0]
        most = min(most + 2, 12)
    return sweeper.values if largest(sweeper.values) < 1e200 and np.isfinite(sweeper.values).all() else start


def _in_order(model: Dynamics, discount: float, order: Ints, known: Floats) -> Dynamics:
    """The states of `order`, undiscounted and with no self-loops. The others' `known` values become rewards."""
    place = np.full(model.n_states, -1, dtype=np.int32)
    place[order] = np.arange(len(order))
    first_row = indptr_of(np.diff(model.first_row)[order])
    indptr, (leak, reward) = np.zeros(first_row[-1] + 1, dtype=np.int32), np.empty((2, first_row[-1]))
    indices, data = np.empty(len(model.data), dtype=np.int32), np.empty(len(model.data))
    _reorder(*model.arrays, model.leak, discount, order, place, known, indptr, indices, data, leak, reward)
    return Dynamics(first_row, indptr, indices[: indptr[-1]], data[: indptr[-1]], leak, reward, indptr[:-1])


@kernel
def _find_ends(first_row: Ints, indptr: Ints, indices: Ints, ends: Bools) -> None:
    """Flag the rows that move to no other state."""
    for state in range(len(first_row) - 1):
        for row in range(first_row[state], first_row[state + 1]):
            entry = indptr[row]
            while entry < indptr[row + 1] and indices[entry] == state:
                entry += 1
            ends[row] = entry == indptr[row + 1]


@kernel
def _reorder(
    first_row: Ints,
    indptr: Ints,
    indices: Ints,
    data: Floats,
    reward: Floats,
    leak: Floats,
    discount: float,
    order: Ints,
    place: Ints,
    known: Floats,
    new_indptr: Ints,
    new_indices: Ints,
    new_data: Floats,
    new_leak: Floats,
    new_reward: Floats,
) -> None:
    new_row = end = 0
    for state in order:
        for row in range(first_row[state], first_row[state + 1]):
            earned, stopping, moving = reward[row], 1 - discount + discount * leak[row], 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                target, chance = indices[entry], discount * data[entry]
                if place[target] < 0:
                    earned += chance * known[target]
                    stopping += chance
                elif target != state:
                    new_indices[end], new_data[end] = place[target], chance
                    moving += chance
                    end += 1
            stays = 1 / max(stopping + moving, 1e-100)
            for entry in range(new_indptr[new_row], end):
                new_data[entry] *= stays
            new_leak[new_row], new_reward[new_row] = stopping * stays, earned * stays
            new_row += 1
            new_indptr[new_row] = end


@kernel
def _first_guess(
    indptr: Ints, indices: Ints, data: Floats, reward: Floats, leak: Floats, policy: Ints, values: Floats
) -> None:
    """One sweep, in which a state not yet reached is taken to be worth as much as the one at hand."""
    for state in range(len(values)):
        row = policy[state]
        total, weight = reward[row], leak[row]
        for entry in range(indptr[row], indptr[row + 1]):
            if indices[entry] < state:
                total += data[entry] * values[indices[entry]]
                weight += data[entry]
        values[state] = total / max(weight, 1e-100)
