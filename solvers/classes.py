"""The structure of a chain: communicating classes, recurrence and period. Stored zeros are not moves."""

import numpy as np
from scipy.sparse import csr_array

from .arrays import Bools, Floats, Ints
from .csr import parts
from .jit import kernel
from .rows import row_of_entries


def communicating_classes(moves: csr_array) -> Ints:
    """The class of each state, `(n,)`, numbered so that no move leads to a higher class."""
    size = moves.shape[0]
    labels = np.full(size, -1, dtype=np.int32)
    found, low, path, waiting = np.zeros((4, size), dtype=np.int32)
    _tarjan(*parts(moves), labels, found, low, path, waiting, np.empty(size, dtype=np.int64))
    return labels


def recurrent_labels(moves: csr_array, leak: Floats) -> Ints:
    """The number of each state's closed class that does not leak, or -1 for a transient state.

    Classes are ordered by their smallest state. A state with no moves and no leak is absorbing.
    """
    classes = communicating_classes(moves)
    if not classes.any():
        return np.full(len(classes), -1 if leak.any() else 0)
    sources = np.repeat(classes, np.diff(moves.indptr))
    is_open = np.zeros(len(classes), dtype=bool)
    is_open[sources[(sources != classes[moves.indices]) & (moves.data > 0)]] = True
    is_open[classes[leak > 0]] = True
    return by_smallest_state(np.where(is_open[classes], -1, classes))


def by_smallest_state(labels: Ints) -> Ints:
    """The same classes, renumbered from 0 in the order of their smallest states. -1 stays."""
    first = smallest_states(labels)
    numbers = np.full(len(first) + 1, -1)
    used = np.flatnonzero(first < len(labels))
    numbers[used[np.argsort(first[used])]] = np.arange(len(used))
    return numbers[labels]


def smallest_states(labels: Ints) -> Ints:
    """The smallest state of each class; `len(labels)` for a number that is not used."""
    first = np.full(labels.max(initial=-1) + 2, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return first[:-1]


def periods_and_phases(moves: csr_array, labels: Ints) -> tuple[Ints, Ints]:
    """The period of each recurrent class, and each state's phase. Here the diagonal counts.

    A move adds 1 to the phase, modulo the period. Each class's smallest state and the transient states
    have phase 0.
    """
    first = smallest_states(labels)
    depth = distances(moves, first)
    sources = row_of_entries(moves.indptr)
    inside = (labels[sources] >= 0) & (moves.data > 0)
    sources, targets = sources[inside], moves.indices[inside]
    periods = np.zeros(len(first), dtype=np.int64)
    np.gcd.at(periods, labels[sources], depth[sources] + 1 - depth[targets])
    periods = np.maximum(periods, 1)
    return periods, depth % np.append(periods, 1)[labels]


def distances(moves: csr_array, sources: Ints) -> Ints:
    """The fewest moves from any of the distinct `sources` to each state; -1 where there is no way."""
    depth = np.full(moves.shape[0], -1, dtype=np.int64)
    queue = np.empty(moves.shape[0], dtype=np.int32)
    depth[sources] = 0
    queue[: len(sources)] = sources
    _breadth_first(*parts(moves), depth, queue, len(sources))
    return depth


def reachable(moves: csr_array, start: Floats) -> Bools:
    """The states that can be visited from an (n,) start distribution, its own included."""
    return distances(moves, np.flatnonzero(start)) >= 0


def can_reach(moves: csr_array, targets: Bools) -> Bools:
    """The states from which some target can be reached, the targets included."""
    return distances(moves.T.tocsr(), np.flatnonzero(targets)) >= 0


@kernel
def _breadth_first(starts: Ints, columns: Ints, values: Floats, depth: Ints, queue: Ints, end: int) -> None:
    head = 0
    while head < end:
        state = queue[head]
        head += 1
        for entry in range(starts[state], starts[state + 1]):
            target = columns[entry]
            if values[entry] > 0 and depth[target] < 0:
                depth[target] = depth[state] + 1
                queue[end] = target
                end += 1


@kernel
def _tarjan(
    starts: Ints,
    columns: Ints,
    values: Floats,
    labels: Ints,
    found: Ints,
    low: Ints,
    path: Ints,
    waiting: Ints,
    cursor: Ints,
) -> None:
    """Tarjan's search, with an explicit path. SciPy's promises no order and needs canonical rows."""
    n_found = n_waiting = n_classes = 0
    for root in range(len(labels)):
        depth = -1 if found[root] else 0
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if found[state] == 0:
                n_found += 1
                found[state] = low[depth] = n_found
                cursor[depth] = starts[state]
                waiting[n_waiting] = state
                n_waiting += 1
            entry, end = cursor[depth], starts[state + 1]
            while entry < end:
                if values[entry] > 0:
                    seen = found[columns[entry]]
                    if seen == 0:
                        break
                    if seen < low[depth]:
                        low[depth] = seen
                entry += 1
            if entry < end:
                cursor[depth] = entry + 1
                depth += 1
                path[depth] = columns[entry]
                continue
            if low[depth] == found[state]:
                while labels[state] < 0:
                    n_waiting -= 1
                    labels[waiting[n_waiting]] = n_classes
                    found[waiting[n_waiting]] = 2**31 - 1  # too high to lower anyone's `low`
                n_classes += 1
            elif low[depth] < low[depth - 1]:
                low[depth - 1] = low[depth]
            depth -= 1
