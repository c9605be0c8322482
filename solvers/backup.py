"""The Bellman backup, and the loops that repeat it.

Indices are cast to unsigned, which spares Numba its test for negative ones.
"""

import numpy as np
from numba.extending import register_jitable

from .arrays import Floats, Ints
from .dynamics import Dynamics
from .jit import kernel


@register_jitable
def _expectation(indptr: Ints, indices: Ints, data: Floats, row: int, values: Floats) -> float:
    total = 0.0
    for entry in range(np.uint32(indptr[np.uint32(row)]), np.uint32(indptr[np.uint32(row + 1)])):
        total += data[np.uint32(entry)] * values[np.uint32(indices[np.uint32(entry)])]
    return total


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
) -> tuple[float, float, float, int]:
    """improved = max over rows of r + discount * P values, and `policy` the first rows that attain it.

    Returns the least and greatest change, the size of the largest value, and how many choices changed.
    """
    least, greatest, size, switches = np.inf, -np.inf, 0.0, 0
    for state in range(len(values)):
        best, best_row = -np.inf, first_row[state]
        for row in range(first_row[state], first_row[state + 1]):
            value = reward[np.uint32(row)] + discount * _expectation(indptr, indices, data, row, values)
            best_row = row if value > best else best_row
            best = max(best, value)
        switches += policy[state] != best_row
        improved[state], policy[state] = best, best_row
        change = best - values[state]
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


@kernel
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
) -> int:
    """Move `values` towards r + discount * P values, two sweeps at a time, until the change is `enough`."""
    sweeps = 0
    while sweeps < most:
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
        if (greatest - least if by_span else max(greatest, -least)) <= enough:
            break
    return sweeps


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
        sizes[time] = backup(
            first_row, indptr, indices, data, reward, discount, values[time + 1], values[time], policy[time]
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
                    total += played[row] * (reward[row] + discount * _expectation(indptr, indices, data, row, later))
                    terms += played[row] * abs(reward[row])
            now[state] = total
            size = max(size, terms + abs(total))
        sizes[time] = size


class PolicySweeper:
    """Partial evaluation of one policy after another, in buffers that are reused."""

    def __init__(self, model: Dynamics, discount: float, step_size: float = 1.0) -> None:
        self._model, self._factors = model, (discount, step_size)
        entries = min(len(model.data), model.n_states * model.longest_row)
        indptr, indices = np.zeros(model.n_states + 1, dtype=np.int32), np.empty(entries, dtype=np.int32)
        self._own = (indptr, indices, np.empty(entries), np.empty(model.n_states))
        self._scratch = np.empty(model.n_states)

    def follow(self, policy: Ints) -> None:
        gather_policy(*self._model.arrays[1:], policy, *self._own)

    def sweep(self, values: Floats, most: int, enough: float, by_span: bool) -> int:
        return policy_sweeps(*self._own, *self._factors, values, self._scratch, most, enough, by_span)
