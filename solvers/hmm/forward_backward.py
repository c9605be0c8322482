"""Likelihoods, filtered beliefs, posteriors and expected transition counts.

Each sequence is first run in rescaled probabilities, which needs no logarithm a step. If a weight sinks so
low that it might underflow, that sequence is run again in logarithms: the state may yet be the only one that
explains a later symbol. So nothing is floored, and only an impossible sequence has likelihood zero.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from . import in_logs, rescaled
from .trellis import Batch, Trellis


class Beliefs(NamedTuple):
    """`states` is (T, N), end to end like the symbols. Rows of an impossible sequence mean nothing."""

    log_likelihoods: Floats
    states: Floats


def log_likelihoods(trellis: Trellis, batch: Batch) -> Floats:
    """log p(x) of each sequence, in O(N) memory."""
    return _sweep(trellis, batch, rows=1, smooth=False).log_likelihoods


def filtered(trellis: Trellis, batch: Batch) -> Beliefs:
    """p(s_t | x_0..x_t). The end event plays no part."""
    return _sweep(trellis.unfinished, batch, rows=len(batch.symbols), smooth=False)


def smoothed(trellis: Trellis, batch: Batch, transition_counts: Floats | None = None) -> Beliefs:
    """p(s_t | x). Adds the expected number of each transition to `transition_counts`, (N, N), if given."""
    return _sweep(trellis, batch, rows=len(batch.symbols), smooth=True, counts=transition_counts)


def lagged(trellis: Trellis, batch: Batch, lag: int) -> Floats:
    """(T, N): p(s_t | x_0..x_t+lag), where the end event is the symbol after the last."""
    if lag == 0:
        return filtered(trellis, batch).states
    states = smoothed(trellis, batch).states
    for symbols, rows in zip(batch.split(batch.symbols), batch.split(states), strict=True):
        for t in range(len(symbols) - lag):
            rows[t] = smoothed(trellis.unfinished, Batch.of([symbols[: t + lag + 1]])).states[t]
    return states


def _sweep(trellis: Trellis, batch: Batch, *, rows: int, smooth: bool, counts: Floats | None = None) -> Beliefs:
    linear = trellis.linear
    states = np.empty((rows, len(trellis.initial)))
    totals = np.empty(len(batch.offsets) - 1)
    counts = np.empty((0, 0)) if counts is None else counts
    rescalings = np.empty(rows)
    rescaled.forward(trellis.unrolled, *linear, *batch, states, rescalings, totals)
    if smooth:
        tables = np.ascontiguousarray(linear.transitions.T), linear.final, linear.likelihoods
        rescaled.backward(trellis.unrolled, *tables, *batch, totals, rescalings, states, counts)
    for sequence in np.flatnonzero(np.isnan(totals)):
        steps = slice(*batch.offsets[sequence : sequence + 2])
        logs = states[steps] if rows == len(batch.symbols) else states
        totals[sequence] = in_logs.forward(*trellis.logs, linear.transitions, batch.symbols[steps], logs)
        if smooth and totals[sequence] > -np.inf:
            in_logs.backward(trellis.transitions, trellis.final, logs, counts)
        elif totals[sequence] > -np.inf:
            np.exp(logs, out=logs)
    return Beliefs(totals, states)
