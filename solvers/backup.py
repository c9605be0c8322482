"""The Bellman backup, and the loops that repeat it.

Indices are cast to unsigned, which spares Numba its test for negative ones.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from .arrays import Floats, Ints
from .dynamics import Dynamics
from .jit import kernel, reordering_kernel


@register_jitable
def _expectation(indptr: Ints, indices: Ints, data: Floats, row: Any, values: Floats) -> float:
    total = 0.0
    for entry in range(np.uint32(indptr[np.uint32(row)]), np.uint32(indptr[np.uint32(row + 1)])):
        total += data[np.uint32(entry)] * values[np.uint32(indices[np.uint32(entry)])]
    return total


def row_values(model: Dynamics, discount: float, values: Floats) -> Floats:
    """Q = r + discount * P values, for each row."""
    return model.reward + discount * (model.moves @ values)


@reordering_kernel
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
) -> tuple[float, float, float, int]:
    """improved = max over rows of r + discount * P values. `policy` switches only to a better row.

    If `improved` is `values`, this is a Gauss-Seidel sweep. `ceiling` is empty, or such that no row is worth more
    than its ceiling plus `rise`; rows that cannot win are then skipped, and the others' ceilings are renewed.
    Returns the least and greatest change, the size of the largest value, and how many states switched.
    """
    least, greatest, size, switches = np.inf, -np.inf, 0.0, 0
    screens = len(ceiling) > 0
    for state in range(len(values)):
        held = best_row = np.int64(policy[state])
        best = reward[np.uint32(held)] + discount * _expectation(indptr, indices, data, held, values)
        if screens:
            ceiling[np.uint32(held)] = best - rise
        for row in range(first_row[state], first_row[state + 1]):
            if row == held or (screens and ceiling[np.uint32(row)] + rise < best):
                continue
            value = reward[np.uint32(row)] + discount * _expectation(indptr, indices, data, row, values)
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
    own_indptr: Ints,
    own_indices: Ints,
    own_data: Floats,
    own_reward: Floats,
) -> None:
    """Copy a policy's rows next to one another, so that sweeps read memory in order."""
    end = 0
    for state in range(len(policy)):
        row = policy[state]
        for entry in range(indptr[row], indptr[row + 1]):
            own_indices[np.uint32(end)], own_data[np.uint32(end)] = indices[np.uint32(entry)], data[np.uint32(entry)]
            end += 1
        own_indptr[state + 1], own_reward[state] = end, reward[row]


@reordering_kernel
def policy_sweeps(
    indptr: Ints,
    indices: Ints,
    data: Floats,
    reward: Floats,
    discount: float,
    step_size: float,
    values: Floats,
    scratch: Floats,
    most: int,
    enough: float,
    by_span: bool,
) -> tuple[int, float]:
    """Move `values` towards r + discount * P values, two sweeps at a time, until the change is `enough`.

    Returns the number of sweeps, and the last change: the largest, or the span of them all.
    """
    sweeps, left = 0, np.inf
    while sweeps < most and not left <= enough:
        least = greatest = 0.0
        for _ in range(2):
            least, greatest = np.inf, -np.inf
            for state in range(len(values)):
                expected = _expectation(indptr, indices, data, state, values)
                change = reward[state] + discount * expected - values[state]
                scratch[state] = values[state] + step_size * change
                least, greatest = min(least, change), max(greatest, change)
            values, scratch = scratch, values
        sweeps += 2
        left = greatest - least if by_span else max(greatest, -least)
    return sweeps, left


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
        sizes[time] = backup(first_row, indptr, indices, data, reward, discount, later, now, chosen, sizes[:0], 0.0)[2]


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
                    total += played[row] * (reward[row] + discount * _expectation(indptr, indices, data, row, later))
                    terms += played[row] * abs(reward[row])
            now[state] = total
            size = max(size, terms + abs(total))
        sizes[time] = size
