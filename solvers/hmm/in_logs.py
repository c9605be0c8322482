"""Forward and backward passes in logarithms, for one sequence whose weights span more than float64 does."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel


@kernel
def forward(
    initial: Floats,
    transitions: Floats,
    final: Floats,
    likelihoods: Floats,
    probabilities: Floats,
    symbols: Ints,
    beliefs: Floats,
) -> float:
    """The log-likelihood. Fills `beliefs`, unless it has just one row, with log filtered beliefs."""
    n = len(initial)
    stride = 1 if len(beliefs) > 1 else 0
    predicted, belief, weights, terms = initial.copy(), np.empty(n), np.empty(n), np.empty(n)
    total = 0.0
    for t in range(len(symbols)):
        for j in range(n):
            belief[j] = predicted[j] + likelihoods[symbols[t], j]
        scale = _log_sum(belief)
        if scale == -np.inf:
            return scale
        total += scale
        for j in range(n):
            belief[j] -= scale
            beliefs[t * stride, j] = belief[j]
            weights[j] = math.exp(belief[j])
        for j in range(n):
            plain = 0.0
            for i in range(n):
                plain += weights[i] * probabilities[i, j]
            if plain > 1e-280:  # whatever underflowed is too small to count
                predicted[j] = math.log(plain)
                continue
            for i in range(n):
                terms[i] = belief[i] + transitions[i, j]
            predicted[j] = _log_sum(terms)
    for j in range(n):
        terms[j] = belief[j] + final[j]
    return total + _log_sum(terms)


@kernel
def backward(transitions: Floats, final: Floats, beliefs: Floats, counts: Floats) -> None:
    """Turn log filtered `beliefs` into posteriors: p(i at t | x) = sum_j p(i | j at t+1, x_0..x_t) p(j | x)."""
    n = len(final)
    terms, posterior = np.empty(n), np.empty(n)
    for t in range(len(beliefs) - 1, -1, -1):
        last = t == len(beliefs) - 1
        for i in range(n):
            posterior[i] = 0.0
        for j in range(1 if last else n):
            following = 1.0 if last else beliefs[t + 1, j]
            if following == 0:
                continue
            top = -np.inf
            for i in range(n):
                terms[i] = beliefs[t, i] + (final[i] if last else transitions[i, j])
                top = max(top, terms[i])
            scale = 0.0
            for i in range(n):
                terms[i] = math.exp(terms[i] - top)
                scale += terms[i]
            for i in range(n):
                flow = terms[i] / scale * following
                posterior[i] += flow
                if len(counts) and not last:
                    counts[i, j] += flow
        for i in range(n):
            beliefs[t, i] = posterior[i]


@kernel
def _log_sum(logs: Floats) -> float:
    top = -np.inf
    for value in logs:
        top = max(top, value)
    if top == -np.inf:
        return top
    total = 0.0
    for value in logs:
        total += math.exp(value - top)
    return top + math.log(total)
