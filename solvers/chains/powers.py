"""A chain after a given number of steps. Powers are taken by squaring, with stopping as one more state."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats
from ..errors import ConvergenceError

_MOST_STORED = 2e8  # numbers in the powers that the mixing time keeps
_TIE = 1e-14


def power(moves: csr_array, leak: Floats, steps: int) -> Floats:
    """(n, n): P^steps."""
    matrix = _closed(moves, leak)
    result = matrix if steps else np.eye(len(matrix))
    for bit in bin(steps)[3:]:
        result = _product(result, result)
        if bit == "1":
            result = _product(result, matrix)
    return np.ascontiguousarray(result[:-1, :-1])


def power_sum(moves: csr_array, leak: Floats, steps: int) -> Floats:
    """(n, n): I + P + ... + P^steps."""
    matrix = _closed(moves, leak)
    total, following = np.eye(len(matrix)), matrix
    for bit in bin(steps + 1)[3:]:
        total, following = total + following @ total, _product(following, following)
        if bit == "1":
            total, following = total + following, _product(following, matrix)
    return np.ascontiguousarray(total[:-1, :-1])


def step_by_step(moves: csr_array, start: Floats, steps: int, summed: bool) -> Floats:
    """(n,): the distribution after `steps` steps or, if `summed`, the sum of those from step 0 on."""
    backward, current = moves.T, start.copy()
    for _ in range(steps):
        current = backward @ current
        if summed:
            current += start
    return current


def mixing_time(moves: csr_array, leak: Floats, stationary: Floats, distance: float) -> int:
    """The fewest steps after which every start is within that total variation of `stationary`."""
    limit = np.append(stationary, 0.0)

    def has_mixed(matrix: Floats) -> bool:
        return np.abs(matrix[:-1] - limit).sum(axis=1).max() / 2 <= distance + _TIE

    current, steps = np.eye(len(limit)), 0
    if has_mixed(current):
        return 0
    squares = [_closed(moves, leak)]
    while not has_mixed(squares[-1]):
        if len(squares) * current.size > _MOST_STORED or len(squares) > 1000:
            raise ConvergenceError(f"The chain takes over 2^{len(squares) - 1} steps to mix. Try its spectral gap.")
        squares.append(_product(squares[-1], squares[-1]))
    # The distance never grows, so the last unmixed step can be found bit by bit.
    for bit in reversed(range(len(squares) - 1)):
        further = _product(current, squares[bit]) if steps else squares[bit]
        if not has_mixed(further):
            current, steps = further, steps + 2**bit
    return steps + 1


def _closed(moves: csr_array, leak: Floats) -> Floats:
    return np.block([[moves.toarray(), leak[:, None]], [np.zeros(len(leak)), 1.0]])


def _product(first: Floats, second: Floats) -> Floats:
    """Rescaled, because squaring would otherwise double the rounding of the row sums each time."""
    product = first @ second
    return product / product.sum(axis=1, keepdims=True)
