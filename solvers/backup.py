"""The Bellman backup, and the loops that repeat it.

Indices are cast to unsigned, which spares Numba its test for negative ones.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from .arrays import Floats, Ints
from .dynamics import Dynamics
from .jit import kernel

# A policy's rows side by side, so that sweeps read memory in order: each state's first entry and the end of its
# entries, then indices, data and rewards. A state has room for its longest row.
OwnRows = tuple[Ints, Ints, Ints, Floats, Floats]


@register_jitable
def _term(entry: Any, indices: Ints, data: Floats, values: Floats) -> float:
    return data[np.uint64(entry)] * values[np.uint32(indices[np.uint64(entry)])]


@register_jitable(forceinline=True)
def _expectation(first: Any, end: Any, indices: Ints, data: Floats, values: Floats) -> float:
    # Four sums at a time hide the latency of addition, and beat the processor's gather instructions.
    entry, total = np.int64(first), 0.0
    if end - entry >= 4:
        second = third = fourth = 0.0
        while entry + 4 <= end:
            total += _term(entry, indices, data, values)
            second += _term(entry + 1, indices, data, values)
            third += _term(entry + 2, indices, data, values)
            fourth += _term(entry + 3, indices, data, values)
            entry += 4
        total = (total + second) + (third + fourth)
    while entry < end:
        total += _term(entry, indices, data, values)
        entry += 1
    return total


@register_jitable(forceinline=True)
def _of_row(indptr: Ints, indices: Ints, data: Floats, row: Any, values: Floats) -> float:
    return _expectation(indptr[np.uint32(row)], indptr[np.uint32(row + 1)], indices, data, values)


def row_values(model: Dynamics, discount: float, values: Floats) -> Floats:
    """Q = r + discount * P values, for each row."""
    return model.reward + discount * (model.moves @ values)


@kernel
def backup(
    first_row: Ints,
    indptr: Ints,
    indices: Ints,
    data: Floats,
    reward: Floats,
    discount: float,
    values: Floats,
    improved: Floats,
    policy: Ints,
    ceiling: Floats,
    rise: float,
    states: tuple[int, int],
) -> tuple[float, float, float, int]:
    """improved = max over rows of r + discount * P values, in a range of states. `policy` switches only to gain.

    If `improved` is `values`, this is a Gauss-Seidel sweep. `ceiling` is empty, or such that no row is worth more
    than its ceiling plus `rise`; rows that cannot win are then skipped, and the others' ceilings are renewed.
    With ceilings, `improved` must already hold the values of `policy`'s rows.
    Returns the least and greatest change, the size of the largest value, and how many states switched.
    """
    least, greatest, size, switches = np.inf, -np.inf, 0.0, 0
    screens = len(ceiling) > 0
    for signed_state in range(states[0], states[1]):
        state = np.uint32(signed_state)
        held = best_row = np.int64(policy[state])
        if screens:
            best = improved[state]
            ceiling[np.uint32(held)] = best - rise
        else:
            best = reward[np.uint32(held)] + discount * _of_row(indptr, indices, data, held, values)
        for row in range(first_row[state], first_row[np.uint32(signed_state + 1)]):
            if row == held or (screens and ceiling[np.uint32(row)] + rise < best):
                continue
            value = reward[np.uint32(row)] + discount * _of_row(indptr, indices, data, row, values)
            if screens:
                ceiling[np.uint32(row)] = value - rise
            best_row = np.int64(row) if value > best else best_row
            best = max(best, value)
        change = best - values[state]
        switches += held != best_row
        improved[state], policy[state] = best, best_row
        least, greatest, size = min(least, change), max(greatest, change), max(size, abs(best))
    return least, greatest, size, switches


@kernel
def gather_policy(
    indptr: Ints,
    indices: Ints,
    data: Floats,
    reward: Floats,
    policy: Ints,
    gathered: Ints,
    own: OwnRows,
    states: tuple[int, int],
) -> None:
    """Copy into `own` the rows of `policy` that differ from those `gathered` before."""
    first, end, own_indices, own_data, own_reward = own
    for state in range(states[0], states[1]):
        row = policy[state]
        if row != gathered[state]:
            place = np.int64(first[state])
            for entry in range(indptr[row], indptr[row + 1]):
                own_indices[np.uint32(place)] = indices[np.uint32(entry)]
                own_data[np.uint32(place)] = data[np.uint32(entry)]
                place += 1
            end[state], own_reward[state], gathered[state] = place, reward[row], row


@kernel
def policy_sweep(
    own: OwnRows, discount: float, step_size: float, values: Floats, out: Floats, states: tuple[int, int]
) -> tuple[float, float]:
    """Move `values` towards r + discount * P values, into `out`. Returns the least and greatest full change."""
    first, end, indices, data, reward = own
    least, greatest = np.inf, -np.inf
    for signed_state in range(states[0], states[1]):
        state = np.uint32(signed_state)
        value = reward[state] + discount * _expectation(first[state], end[state], indices, data, values)
        change = value - values[state]
        out[state] = value if step_size == 1 else values[state] + step_size * change
        least, greatest = min(least, change), max(greatest, change)
    return least, greatest


@kernel
def backward_induction(
    first_row: Ints,
    indptr: Ints,
    indices: Ints,
    data: Floats,
    reward: Floats,
    discount: float,
    values: Floats,
    policy: Ints,
    sizes: Floats,
) -> None:
    """Fill `values` (H + 1, S), `policy` (H, S) and each time's largest value, from the last time back."""
    for time in range(len(policy) - 1, -1, -1):
        later, now, chosen = values[time + 1], values[time], policy[time]
        for state in range(len(now)):
            chosen[state] = first_row[state]
        sizes[time] = backup(
            first_row, indptr, indices, data, reward, discount, later, now, chosen, sizes[:0], 0.0, (0, len(now))
        )[2]


@kernel
def backward_evaluation(
    first_row: Ints,
    indptr: Ints,
    indices: Ints,
    data: Floats,
    reward: Floats,
    discount: float,
    weights: Floats,
    values: Floats,
    sizes: Floats,
) -> None:
    """Evaluate (1 or H, rows) weights. Time t goes to `values[t % 2]`, and the size of its terms to `sizes`."""
    for time in range(len(sizes) - 1, -1, -1):
        played, later, now = weights[min(time, len(weights) - 1)], values[(time + 1) % 2], values[time % 2]
        size = 0.0
        for state in range(len(now)):
            total = terms = 0.0
            for row in range(first_row[state], first_row[state + 1]):
                if played[row] > 0:
                    total += played[row] * (reward[row] + discount * _of_row(indptr, indices, data, row, later))
                    terms += played[row] * abs(reward[row])
            now[state] = total
            size = max(size, terms + abs(total))
        sizes[time] = size
