"""Small random HMMs, and their answers by enumeration of every path."""

import itertools

import numpy as np

from mdpgym.models.hmm import HMM


def random_hmm(seed, n_states, n_symbols, *, zeros=0.3, ends=False, spread=1.0):
    """With a large `spread`, probabilities differ by hundreds of orders of magnitude."""
    random = np.random.default_rng(seed)

    def rows(count, width):
        weights = random.uniform(0.01, 1, (count, width)) ** spread * (random.random((count, width)) >= zeros)
        weights[np.arange(count), random.integers(width, size=count)] += 0.5
        return weights / weights.sum(axis=1, keepdims=True)

    onward = rows(n_states, n_states + ends)
    final = onward[:, -1] if ends else None
    return HMM(rows(1, n_states)[0], onward[:, :n_states], rows(n_states, n_symbols), final=final)


def every_path(hmm, symbols, *, ended=True):
    """(paths, T) states, and each path's log p(path, symbols)."""
    paths = np.array(list(itertools.product(range(len(hmm.states)), repeat=len(symbols))))
    with np.errstate(divide="ignore"):
        logs = np.log(hmm.initial[paths[:, 0]]) + np.log(hmm.emissions[paths, symbols]).sum(axis=1)
        logs += np.log(hmm.transitions[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
        if ended and hmm.final is not None:
            logs += np.log(hmm.final[paths[:, -1]])
    return paths, logs


def marginals(hmm, symbols, *, ended=True):
    """(T, N): the probability of each state given these symbols."""
    paths, logs = every_path(hmm, symbols, ended=ended)
    weights = np.exp(logs - logs.max())
    return np.array([np.bincount(column, weights, len(hmm.states)) for column in paths.T]) / weights.sum()
