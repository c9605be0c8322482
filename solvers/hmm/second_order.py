"""Viterbi for a second-order model with many states, of which each symbol allows only a few."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel


class Transitions(NamedTuple):
    """log p(c | a, b) = `to_group[contexts[a, b], groups[c]] + within_group[b, c]`.

    The last state is the boundary: a path starts after two of them and ends with a step to one.
    """

    groups: Ints
    contexts: Ints
    to_group: Floats
    within_group: Floats

    def log_probability(self, a: int, b: int, c: int) -> float:
        return float(self.to_group[self.contexts[a, b], self.groups[c]] + self.within_group[b, c])


class Candidates(NamedTuple):
    """Item x allows `states[starts[x]:starts[x + 1]]`, at least one, with these finite log-likelihoods."""

    starts: Ints
    states: Ints
    log_likelihoods: Floats


def gather(known: Candidates, others: Candidates, items: Ints) -> Candidates:
    """The candidates of each item in turn: x >= 0 is item x of `known`, and x < 0 item ~x of `others`."""
    return Candidates(*_gather(*known, *others, items))


def viterbi(transitions: Transitions, candidates: Candidates, offsets: Ints) -> Ints:
    """The most probable group of each item, where `offsets` cuts the items into sequences. No beam is used."""
    return _viterbi(*transitions, *candidates, offsets)


@kernel
def _gather(
    starts: Ints,
    states: Ints,
    logs: Floats,
    other_starts: Ints,
    other_states: Ints,
    other_logs: Floats,
    items: Ints,
) -> tuple[Ints, Ints, Floats]:
    new_starts = np.empty(len(items) + 1, np.int64)
    new_starts[0] = 0
    for t in range(len(items)):
        x = items[t]
        width = starts[x + 1] - starts[x] if x >= 0 else other_starts[~x + 1] - other_starts[~x]
        new_starts[t + 1] = new_starts[t] + width
    new_states, new_logs = np.empty(new_starts[-1], np.int64), np.empty(new_starts[-1])
    for t in range(len(items)):
        x = items[t]
        shift = (starts[x] if x >= 0 else other_starts[~x]) - new_starts[t]
        for k in range(new_starts[t], new_starts[t + 1]):
            new_states[k] = states[k + shift] if x >= 0 else other_states[k + shift]
            new_logs[k] = logs[k + shift] if x >= 0 else other_logs[k + shift]
    return new_starts, new_states, new_logs


@kernel
def _viterbi(
    groups: Ints,
    contexts: Ints,
    to_group: Floats,
    within_group: Floats,
    starts: Ints,
    states: Ints,
    log_likelihoods: Floats,
    offsets: Ints,
) -> Ints:
    widest, cells = 1, 0
    for t in range(len(starts) - 1):
        widest = max(widest, starts[t + 1] - starts[t])
    for sequence in range(len(offsets) - 1):
        cells = max(cells, starts[offsets[sequence + 1]] - starts[offsets[sequence]])
    # A position holds a cell for each pair of its own and the previous candidates.
    best, came_from = np.empty((2, widest, widest)), np.empty(cells * widest, np.int64)
    paths = np.empty(len(starts) - 1, np.int64)
    boundary = len(groups) - 1
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        if first == stop:
            continue
        # Where the candidates of the two previous positions start (-1: the boundary), and their numbers.
        older, older_count, old, old_count = -1, 1, -1, 1
        best[first % 2, 0, 0] = 0.0
        cell = 0
        for t in range(first, stop):
            new, new_count = starts[t], starts[t + 1] - starts[t]
            for j in range(old_count):
                b = boundary if old < 0 else states[old + j]
                for k in range(new_count):
                    c = states[new + k]
                    top, argument = -np.inf, 0
                    for i in range(older_count):
                        a = boundary if older < 0 else states[older + i]
                        score = best[t % 2, i, j] + to_group[contexts[a, b], groups[c]]
                        if score > top:
                            top, argument = score, i
                    best[1 - t % 2, j, k] = top + within_group[b, c] + log_likelihoods[new + k]
                    came_from[cell] = argument
                    cell += 1
            older, older_count, old, old_count = old, old_count, new, new_count
        top, previous, current = -np.inf, 0, 0
        for i in range(older_count):
            a = boundary if older < 0 else states[older + i]
            for j in range(old_count):
                b = states[old + j]
                score = best[stop % 2, i, j] + to_group[contexts[a, b], groups[boundary]]
                if score > top:
                    top, previous, current = score, i, j
        for t in range(stop - 1, first - 1, -1):
            new, new_count = starts[t], starts[t + 1] - starts[t]
            old_count = 1 if t == first else starts[t] - starts[t - 1]
            paths[t] = groups[states[new + current]]
            cell -= old_count * new_count
            previous, current = came_from[cell + previous * new_count + current], previous
    return paths
