"""Forward and backward passes in probabilities that are rescaled at every step."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel, reordering_kernel


@reordering_kernel
def forward(
    initial: Floats,
    transitions: Floats,
    final: Floats,
    likelihoods: Floats,
    shifts: Floats,
    floor: float,
    symbols: Ints,
    offsets: Ints,
    beliefs: Floats,
    totals: Floats,
) -> None:
    """Fill `totals` with log-likelihoods, and `beliefs`, unless it has just one row, with filtered beliefs.

    A total is NaN where a positive weight fell below `floor`, so that a later one might have underflowed.
    """
    n = len(initial)
    stride = 1 if len(beliefs) > 1 else 0
    belief, predicted = np.empty(n), np.empty(n)
    for sequence in range(len(totals)):
        total, pending = (np.nan if floor > 1 else 0.0), 1.0
        for j in range(n):
            predicted[j] = initial[j]
        for t in range(offsets[sequence], offsets[sequence + 1]):
            symbol = symbols[t]
            scale, sunk = 0.0, 0
            for j in range(n):
                weight = predicted[j] * likelihoods[symbol, j]
                belief[j] = weight
                scale += weight
                sunk += (weight > 0) & (weight < floor)
            if sunk or scale == 0:
                total += np.nan if sunk else -np.inf
                break
            for j in range(n):
                belief[j] *= 1 / scale
                beliefs[t * stride, j] = belief[j]
            _multiply(belief, transitions, predicted)
            total += shifts[symbol]
            pending *= scale
            if pending < 1e-20:
                total += math.log(pending)
                pending = 1.0
        else:
            ending = 0.0
            for j in range(n):
                ending += belief[j] * final[j]
            total += math.log(pending) + math.log(ending)
        totals[sequence] = total


@reordering_kernel
def backward(
    transposed: Floats,
    final: Floats,
    likelihoods: Floats,
    symbols: Ints,
    offsets: Ints,
    totals: Floats,
    beliefs: Floats,
    counts: Floats,
) -> None:
    """Turn filtered `beliefs` into posteriors wherever the total is finite. `counts` is (N, N) or empty."""
    n = len(final)
    future, onward = np.empty(n), np.empty(n)
    for sequence in range(len(totals)):
        if not totals[sequence] > -np.inf:
            continue
        for j in range(n):
            future[j] = final[j]
        last = offsets[sequence + 1] - 1
        for t in range(last, offsets[sequence] - 1, -1):
            scale = 0.0
            for j in range(n):
                scale += beliefs[t, j] * future[j]
            if len(counts) and t < last:
                for i in range(n):
                    weight = beliefs[t, i] / scale
                    for j in range(n):
                        counts[i, j] += weight * transposed[j, i] * onward[j]
            symbol = symbols[t]
            for j in range(n):
                # The future of a state that the past rules out could grow without limit.
                ratio = future[j] * (1 / scale) if beliefs[t, j] > 0 else 0.0
                beliefs[t, j] *= ratio
                onward[j] = ratio * likelihoods[symbol, j]
            _multiply(onward, transposed, future)


def _multiply(vector: Floats, matrix: Floats, out: Floats) -> None:
    """out = vector @ matrix, four rows at a time to save loads and stores of `out`."""
    n = len(vector)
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
