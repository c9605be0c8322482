"""Forward and backward passes in probabilities that are rescaled at every step."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel, reordering_kernel


@reordering_kernel
def forward(
    unrolled: tuple[int, ...],
    initial: Floats,
    transitions: Floats,
    final: Floats,
    likelihoods: Floats,
    shifts: Floats,
    floor: float,
    symbols: Ints,
    offsets: Ints,
    beliefs: Floats,
    rescalings: Floats,
    totals: Floats,
) -> None:
    """Fill `totals` with log-likelihoods, and `beliefs`, unless it has just one row, with filtered beliefs.

    `rescalings` gets the factor of each row.
    A total is NaN where a positive weight fell below `floor`, so that a later one might have underflowed.
    """
    n = len(unrolled) or len(initial)
    stride = 1 if len(beliefs) > 1 else 0
    belief, predicted = np.empty(n), np.empty(n)
    for sequence in range(len(totals)):
        total, pending, rescaling = (np.nan if floor > 1 else 0.0), 1.0, 1.0
        for j in range(n):
            predicted[j] = initial[j]
        for t in range(offsets[sequence], offsets[sequence + 1]):
            symbol = symbols[t]
            scale, sunk = 0.0, 0
            for j in range(n):
                weight = predicted[j] * rescaling * likelihoods[symbol, j]
                belief[j] = weight
                scale += weight
                sunk += (weight > 0) & (weight < floor)
            if sunk or scale == 0:
                total += np.nan if sunk else -np.inf
                break
            _multiply(n, belief, transitions, predicted)  # need not wait for the division
            rescalings[t * stride] = rescaling = 1 / scale
            for j in range(n):
                beliefs[t * stride, j] = belief[j] * rescaling
            total += shifts[symbol]
            pending *= scale
            if pending < 1e-20:
                total += math.log(pending)
                pending = 1.0
        else:
            ending = 0.0
            for j in range(n):
                ending += belief[j] * final[j]
            total += math.log(pending) + math.log(ending * rescaling)
        totals[sequence] = total


@reordering_kernel
def backward(
    unrolled: tuple[int, ...],
    transposed: Floats,
    final: Floats,
    likelihoods: Floats,
    symbols: Ints,
    offsets: Ints,
    totals: Floats,
    rescalings: Floats,
    beliefs: Floats,
    counts: Floats,
) -> None:
    """Turn filtered `beliefs` into posteriors wherever the total is finite. `counts` is (N, N) or empty."""
    n = len(unrolled) or len(final)
    future, onward = np.empty(n), np.empty(n)
    for sequence in range(len(totals)):
        if not totals[sequence] > -np.inf:
            continue
        last = offsets[sequence + 1] - 1
        ending, correction = 0.0, 1.0
        for j in range(n):
            ending += beliefs[last, j] * final[j]
        for j in range(n):
            future[j] = final[j] / ending
        for t in range(last, offsets[sequence] - 1, -1):
            if len(counts) and t < last:
                for i in range(n):
                    for j in range(n):
                        counts[i, j] += beliefs[t, i] * transposed[j, i] * onward[j]
            symbol, rescaling, total = symbols[t], rescalings[t], 0.0
            for j in range(n):
                # The future of a state that the past rules out could grow without limit.
                ratio = future[j] if beliefs[t, j] > 0 else 0.0
                onward[j] = ratio * likelihoods[symbol, j] * rescaling
                posterior = beliefs[t, j] * ratio
                total += posterior
                beliefs[t, j] = posterior * correction
            correction = 1 / total  # the total is 1, but for the rounding that has built up
            _multiply(n, onward, transposed, future)


def _multiply(n: int, vector: Floats, matrix: Floats, out: Floats) -> None:
    """out = vector @ matrix, four rows at a time to save loads and stores of `out`."""
    for j in range(n):
        out[j] = 0.0
    for block in range(n // 4):
        i = 4 * block
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(n):
            out[j] += a * matrix[i, j] + b * matrix[i + 1, j] + c * matrix[i + 2, j] + d * matrix[i + 3, j]
    for i in range(n - n % 4, n):
        a = vector[i]
        for j in range(n):
            out[j] += a * matrix[i, j]


_multiply = kernel(_multiply, inline="always")
