"""Stationary distributions."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..classes import smallest_states
from ..linear import factorize
from ..linear.csr import entry_rows, keep_entries


def stationary_by_class(moves: csr_array, labels: Ints) -> Floats:
    pinned = labels < 0
    first = smallest_states(labels)
    pinned[first] = True
    start = np.zeros(len(labels))
    start[first] = 1
    weights = factorize(keep_entries(moves, ~pinned[entry_rows(moves)]), pinned * 1.0).solve_transposed(start @ moves)
    weights[first] = 1
    return weights / np.append(np.bincount(labels + 1, weights)[1:], 1)[labels]
