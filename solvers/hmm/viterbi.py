"""The most probable path."""

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel
from .trellis import Batch, Trellis


def viterbi(trellis: Trellis, batch: Batch) -> tuple[Ints, Floats]:
    """The best paths, end to end like the symbols, and their scores. O(N^2) a step.

    An impossible sequence scores -inf, and its path means nothing.
    """
    paths = np.empty(len(batch.symbols), np.int64)
    scores = np.empty(len(batch.offsets) - 1)
    shape = (batch.lengths.max(), len(trellis.initial))
    if trellis.unrolled:
        _viterbi_of_few(trellis.unrolled, *trellis.logs, *batch, np.empty(shape, np.uint8), paths, scores)
    else:
        _viterbi(*trellis.logs, *batch, np.empty(shape), paths, scores)
    return paths, scores


def best_prefixes(trellis: Trellis, symbols: Ints) -> Floats:
    """(T, N): the best score of the first t + 1 symbols on a path that is then in each state."""
    best = np.empty((len(symbols), len(trellis.initial)))
    _viterbi(*trellis.logs, *Batch.of([symbols]), best, np.empty(len(symbols), np.int64), np.empty(1))
    return best


def viable_states(trellis: Trellis, symbols: Ints) -> np.ndarray:
    """(T, N): whether each state can emit symbol t and go on to emit all the rest."""
    backwards = Trellis(
        trellis.final, np.ascontiguousarray(trellis.transitions.T), trellis.initial, trellis.likelihoods
    )
    return best_prefixes(backwards, symbols[::-1])[::-1] > -np.inf


def first_impossible(trellis: Trellis, symbols: Ints) -> int:
    """The first position that no path reaches, or the length if only the end event is impossible."""
    return int((best_prefixes(trellis, symbols).max(axis=1) > -np.inf).sum())


@kernel
def _viterbi(
    initial: Floats,
    transitions: Floats,
    final: Floats,
    likelihoods: Floats,
    symbols: Ints,
    offsets: Ints,
    best: Floats,
    paths: Ints,
    scores: Floats,
) -> None:
    # The forward pass keeps maxima only, so it vectorises; the way back finds each argmax again in O(N).
    n = len(initial)
    now, arrivals = np.empty(n), np.empty((n, n))
    for i in range(n):
        for j in range(n):
            arrivals[j, i] = transitions[i, j]
    for sequence in range(len(scores)):
        start = offsets[sequence]
        length = offsets[sequence + 1] - start
        for j in range(n):
            best[0, j] = initial[j] + likelihoods[symbols[start], j]
        for t in range(1, length):
            for j in range(n):
                now[j] = -np.inf
            for block in range(n // 4):
                i = 4 * block
                a, b, c, d = best[t - 1, i], best[t - 1, i + 1], best[t - 1, i + 2], best[t - 1, i + 3]
                for j in range(n):
                    low = _larger(a + transitions[i, j], b + transitions[i + 1, j])
                    high = _larger(c + transitions[i + 2, j], d + transitions[i + 3, j])
                    now[j] = _larger(now[j], _larger(low, high))
            for i in range(n - n % 4, n):
                a = best[t - 1, i]
                for j in range(n):
                    now[j] = _larger(now[j], a + transitions[i, j])
            symbol = symbols[start + t]
            for j in range(n):
                best[t, j] = now[j] + likelihoods[symbol, j]
        state, scores[sequence] = _best_ending(best[length - 1], final)
        paths[start + length - 1] = state
        for t in range(length - 2, -1, -1):
            following, state = state, n - 1
            emitted, reached = likelihoods[symbols[start + t + 1], following], best[t + 1, following]
            for i in range(n):
                state = min(state, i if best[t, i] + arrivals[following, i] + emitted == reached else n)
            paths[start + t] = state


@kernel
def _viterbi_of_few(
    unrolled: tuple[int, ...],
    initial: Floats,
    transitions: Floats,
    final: Floats,
    likelihoods: Floats,
    symbols: Ints,
    offsets: Ints,
    came_from: np.ndarray,
    paths: Ints,
    scores: Floats,
) -> None:
    n = len(unrolled)
    before, now = np.empty(n), np.empty(n)
    for sequence in range(len(scores)):
        start = offsets[sequence]
        length = offsets[sequence + 1] - start
        for j in range(n):
            before[j] = initial[j] + likelihoods[symbols[start], j]
        for t in range(1, length):
            symbol = symbols[start + t]
            for j in range(n):
                state, top = 0, before[0] + transitions[0, j]
                for i in range(1, n):
                    score = before[i] + transitions[i, j]
                    state += (i - state) * (score > top)
                    top = _larger(score, top)
                now[j], came_from[t, j] = top + likelihoods[symbol, j], state
            for j in range(n):
                before[j] = now[j]
        state, scores[sequence] = _best_ending(before, final)
        for t in range(length - 1, -1, -1):
            paths[start + t] = state
            state = came_from[t, state]


@kernel
def _best_ending(best: Floats, final: Floats) -> tuple[int, float]:
    state, top = 0, -np.inf
    for i in range(len(final)):
        if best[i] + final[i] > top:
            state, top = i, best[i] + final[i]
    return state, top


@kernel
def _larger(a: float, b: float) -> float:
    return a if a > b else b  # one instruction; max() also looks for NaN
