"""Detailed balance, by Kolmogorov's criterion, which needs no stationary distribution."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import EPS, Floats
from ..classes import communicating_classes, distances, smallest_states
from ..csr import off_diagonal
from ..rows import row_of_entries

_TOLERANCE = 1e-11


def balancing_logs(moves: csr_array) -> Floats | None:
    """The logarithms of weights with w[i] P[i, j] = w[j] P[j, i] within rounding, or None if there are none.

    `moves` must be canonical: sorted rows without duplicates.
    """
    forward = off_diagonal(moves)
    backward = forward.T.tocsr()
    if not (np.array_equal(forward.indptr, backward.indptr) and np.array_equal(forward.indices, backward.indices)):
        return None
    sources, targets = row_of_entries(forward.indptr), forward.indices
    rises = np.log(forward.data) - np.log(backward.data)
    # Fix the weights along a breadth-first tree, by pointer doubling; then every other move must agree.
    depth = distances(forward, smallest_states(communicating_classes(forward)))
    outward = np.flatnonzero(depth[targets] > depth[sources])
    reached, first = np.unique(targets[outward], return_index=True)
    above, logs = np.arange(len(depth)), np.zeros(len(depth))
    above[reached], logs[reached] = sources[outward[first]], rises[outward[first]]
    for _ in range(int(depth.max()).bit_length()):
        above, logs = above[above], logs + logs[above]
    mismatch = np.abs(logs[targets] - logs[sources] - rises).max(initial=0)
    return logs if mismatch <= _TOLERANCE + 64 * EPS * np.abs(logs).max() else None
