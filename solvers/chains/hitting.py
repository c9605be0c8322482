"""Whether, when and how often a chain gets somewhere. The graph decides what is 0, 1 or infinite."""

import math

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Bools, Floats, Ints
from ..classes import can_reach, distances, reachable
from ..csr import keep_entries, restrict
from ..linear.checked import solve_checked
from ..rows import row_of_entries


def sum_until_exit(moves: csr_array, leak: Floats, inside: Bools, b: Floats, transposed: bool = False) -> Floats:
    """The expected sum of `b` (one row for each state inside) before the chain leaves `inside` or leaks."""
    if not b.size:
        return b
    return solve_checked(restrict(moves, inside), (leak + moves @ ~inside)[inside], b, transposed=transposed)


def hitting_probabilities(moves: csr_array, leak: Floats, targets: Bools) -> Floats:
    """(n,): the probability of ever being in `targets`, time 0 included."""
    possible, certain = _prospects(moves, leak, targets)
    probabilities, unsure = certain.astype(np.float64), possible & ~certain
    probabilities[unsure] = np.minimum(sum_until_exit(moves, leak, unsure, (moves @ certain)[unsure]), 1)
    return probabilities


def hitting_times(moves: csr_array, leak: Floats, targets: Bools) -> Floats:
    """(n,): the expected steps until the chain is in `targets`; inf where it may never be."""
    on_the_way = _prospects(moves, leak, targets)[1] & ~targets
    return np.where(targets | on_the_way, exit_times(moves, leak, on_the_way), math.inf)


def exit_times(moves: csr_array, leak: Floats, inside: Bools) -> Floats:
    """(n,): the expected steps until the chain leaves `inside` or leaks, which must be certain."""
    times = np.zeros(len(leak))
    times[inside] = sum_until_exit(moves, leak, inside, np.ones(np.count_nonzero(inside)))
    return times


def absorption_probabilities(moves: csr_array, leak: Floats, ends: Ints) -> Floats:
    """(n, k): the probability of entering each closed set. `ends` numbers the sets, and is -1 elsewhere."""
    free = ends < 0
    probabilities = (ends[:, None] == np.arange(ends.max() + 1)).astype(np.float64)
    probabilities[free] = np.minimum(sum_until_exit(moves, leak, free, moves[free] @ probabilities), 1)
    return probabilities


def class_probabilities(moves: csr_array, leak: Floats, labels: Ints, start: Floats) -> Floats:
    """(classes,): the probability of ending in each recurrent class, from a start distribution."""
    reached = reachable(moves, start)
    possible = np.bincount(labels[reached] + 1, minlength=labels.max() + 2)[1:] > 0
    if not possible.any() or (possible.sum() == 1 and not leak[reached].any()):
        return possible.astype(np.float64)
    passed = reached & (labels < 0)
    visits = sum_until_exit(moves, leak, passed, start[passed], transposed=True)
    if np.isfinite(visits).all():
        return np.bincount(labels + 1, start + visits @ moves[passed])[1:].astype(np.float64)
    # The visits overflow, though the probabilities do not.
    probabilities = np.zeros(len(possible))
    for label in np.flatnonzero(possible):
        probabilities[label] = start @ hitting_probabilities(moves, leak, labels == label)
    return probabilities


def visits_from(moves: csr_array, leak: Floats, labels: Ints, start: Floats) -> Floats:
    """(n,): the expected visits to each state over all time, the start included."""
    reached = reachable(moves, start)
    visits, passed = np.where(reached, math.inf, 0.0), reached & (labels < 0)
    visits[passed] = sum_until_exit(moves, leak, passed, start[passed], transposed=True)
    return visits


def visits(moves: csr_array, leak: Floats, labels: Ints) -> Floats:
    """(n, n): the sum of all powers of the matrix."""
    transient, backward = labels < 0, moves.T.tocsr()
    table = np.zeros(moves.shape)
    table[np.ix_(transient, transient)] = sum_until_exit(moves, leak, transient, np.eye(transient.sum()))
    for label in range(labels.max() + 1):
        members = np.flatnonzero(labels == label)
        table[np.ix_(distances(backward, members) >= 0, members)] = math.inf
    return table


def _prospects(moves: csr_array, leak: Floats, targets: Bools) -> tuple[Bools, Bools]:
    """The states from which hitting `targets` is possible, and those from which it is certain."""
    until_hit = keep_entries(moves, ~targets[row_of_entries(moves.indptr)])
    possible = can_reach(until_hit, targets)
    return possible, ~can_reach(until_hit, ~possible | ((leak > 0) & ~targets))
