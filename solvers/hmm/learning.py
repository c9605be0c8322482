"""Estimating a hidden Markov model: by counting where the states are known, else by Baum-Welch."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from .forward_backward import smoothed
from .trellis import Batch, Trellis, logarithm


class Parameters(NamedTuple):
    """Probabilities, or counts: (N,), (N, N), (N, M) and, if there is an end event, (N,)."""

    initial: Floats
    transitions: Floats
    emissions: Floats
    final: Floats | None

    @classmethod
    def uniform(cls, n_states: int, n_symbols: int, ends: bool) -> "Parameters":
        move = 1 / (n_states + ends)
        return cls(
            np.full(n_states, 1 / n_states),
            np.full((n_states, n_states), move),
            np.full((n_states, n_symbols), 1 / n_symbols),
            np.full(n_states, move) if ends else None,
        )

    @property
    def onward(self) -> Floats:
        """The transitions, with the end event as a last column if there is one."""
        return self.transitions if self.final is None else np.column_stack([self.transitions, self.final])

    def trellis(self) -> Trellis:
        final = np.zeros(len(self.initial)) if self.final is None else logarithm(self.final)
        return Trellis(logarithm(self.initial), logarithm(self.transitions), final, logarithm(self.emissions.T))

    def normalized(self, fallback: "Parameters") -> "Parameters":
        """Counts as probabilities. A row with no counts is taken from `fallback`."""

        def rows(counts: Floats, otherwise: Floats) -> Floats:
            totals = counts.sum(axis=-1, keepdims=True)
            return np.divide(counts, totals, out=otherwise.copy(), where=totals > 0)

        n, onward = len(self.initial), rows(self.onward, fallback.onward)
        return Parameters(
            rows(self.initial, fallback.initial),
            onward[:, :n],
            rows(self.emissions, fallback.emissions),
            None if self.final is None else onward[:, n],
        )


def by_counting(states: Ints, batch: Batch, blank: Parameters, smoothing: float) -> Parameters:
    """Relative frequencies, with `smoothing` added to every count. `blank` gives the shapes and empty rows."""
    transitions, emissions = np.full_like(blank.transitions, smoothing), np.full_like(blank.emissions, smoothing)
    within = np.delete(np.arange(len(states)), batch.offsets[:-1])
    np.add.at(transitions, (states[within - 1], states[within]), 1)
    np.add.at(emissions, (states, batch.symbols), 1)
    first, last = (
        np.bincount(states[steps], minlength=len(transitions)) + np.float64(smoothing)
        for steps in (batch.offsets[:-1], batch.offsets[1:] - 1)
    )
    return Parameters(first, transitions, emissions, None if blank.final is None else last).normalized(blank)


def random_start(blank: Parameters, batch: Batch, random: np.random.Generator) -> Parameters:
    """Random rows, with the emissions scattered about the symbols' frequencies."""
    n_states, n_symbols = blank.emissions.shape
    emissions = random.exponential(size=(n_states, n_symbols)) * np.bincount(batch.symbols, minlength=n_symbols)
    transitions = random.exponential(size=(n_states, n_states))
    transitions += random.uniform(0, 2 * n_states) * np.eye(n_states)  # some starts are sticky, as data often is
    final = None if blank.final is None else transitions.sum(axis=1) / batch.lengths.mean()
    return Parameters(blank.initial, transitions, emissions, final).normalized(blank)


def baum_welch(start: Parameters, batch: Batch, tol: float, iterations: int | None) -> tuple[Parameters, float]:
    """The parameters and their log-likelihood, once an update gains less than `tol` a symbol.

    No update lowers the likelihood, which must be positive at the start; so this ends. Zeros stay zero.
    """
    steps = np.arange(len(batch.symbols))
    shape = (start.emissions.shape[1], len(steps))
    by_symbol = sparse.csc_array((np.ones(len(steps)), (batch.symbols, steps)), shape=shape)
    current, previous_total, done = start, -np.inf, 0
    while True:
        transitions = np.zeros_like(start.transitions, order="C")
        totals, posteriors = smoothed(current.trellis(), batch, transitions)
        total = float(totals.sum())
        if done == iterations or not total - previous_total > tol * len(steps):
            return current, total
        first, last = posteriors[batch.offsets[:-1]].sum(axis=0), posteriors[batch.offsets[1:] - 1].sum(axis=0)
        counts = Parameters(first, transitions, (by_symbol @ posteriors).T, None if start.final is None else last)
        current, previous_total, done = counts.normalized(current), total, done + 1
