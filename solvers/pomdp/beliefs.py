"""Sparse beliefs, and all that can follow them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Ints
from ..csr import one_hot, row_sums
from ..lumping import rounded
from ..rows import Rows, indptr_of, reduce_rows, row_of_entries


class Successors(NamedTuple):
    """One row for each belief, action and observation that can happen, sorted in that order."""

    pair: Ints  # belief * A + action
    signal: Ints
    probability: Floats
    beliefs: sp.csr_array


class Hidden:
    """A model whose entry e shows `observed[e]`. A signal is an action together with what is then seen.

    `starts` holds the joint distribution of the first observation and the first state.
    """

    def __init__(self, rows: Rows, observed: Ints, starts: sp.csr_array, zero_if_fair: bool = False) -> None:
        self.n_states, self.n_actions, self.mask = rows.n_states, rows.n_actions, rows.mask
        self.reward = rows.expected_rewards(zero_if_fair).reshape(self.mask.shape)
        self.leak = reduce_rows(np.add, rows.probability * rows.stops, rows.indptr).reshape(self.mask.shape)
        state, action = np.divmod(row_of_entries(rows.indptr)[~rows.stops].astype(np.int64), rows.n_actions)
        width = int(observed.max()) + 1
        signals, signal = np.unique(action * width + observed[~rows.stops], return_inverse=True)
        columns, column = np.unique(signal * self.n_states + rows.target[~rows.stops], return_inverse=True)
        self.signal_action = signals // width
        self.column_signal, self.column_state = np.divmod(columns, self.n_states)
        # Columns are (signal, next state), so one sparse product steps a batch under every action at once.
        self.moves = sp.csr_array((rows.probability[~rows.stops], (state, column)), shape=(self.n_states, len(columns)))
        self.moves.sum_duplicates()
        self.start_probability, self.start_beliefs = normalized(starts[np.flatnonzero(np.diff(starts.indptr))])

    def successors(self, beliefs: sp.csr_array) -> Successors:
        joint = beliefs @ self.moves
        joint.eliminate_zeros()
        joint.sort_indices()
        parent, signal = row_of_entries(joint.indptr).astype(np.int64), self.column_signal[joint.indices]
        first = np.flatnonzero(np.diff(parent * len(self.signal_action) + signal, prepend=-1))
        parts = (joint.data, self.column_state[joint.indices], np.append(first, joint.nnz))
        pair = parent[first] * self.n_actions + self.signal_action[signal[first]]
        return Successors(pair, signal[first], *normalized(sp.csr_array(parts, shape=(len(first), self.n_states))))

    def is_trackable(self) -> bool:
        """Whether the observations always leave one state possible."""
        steps = (self.start_beliefs, self.successors(one_hot(np.arange(self.n_states), self.n_states)).beliefs)
        return all(beliefs.nnz == beliefs.shape[0] for beliefs in steps)


def normalized(weights: sp.csr_array) -> tuple[Floats, sp.csr_array]:
    """The row sums, and the rows divided by them."""
    sums = row_sums(weights)
    data = weights.data / np.repeat(sums, np.diff(weights.indptr))
    return sums, sp.csr_array((data, weights.indices, weights.indptr), shape=weights.shape)


def gathering(pair: Ints, weights: Floats, n_pairs: int) -> sp.csr_array:
    """(n_pairs, successors): the weighted sum over the successors of each pair, which are sorted by pair."""
    indptr = indptr_of(np.bincount(pair, minlength=n_pairs))
    return sp.csr_array((weights, np.arange(len(pair)), indptr), shape=(n_pairs, len(pair)))


def keys_of(beliefs: sp.csr_array) -> list[bytes]:
    """Equal for beliefs that differ only by rounding."""
    text = np.column_stack([beliefs.indices, rounded(beliefs.data)]).tobytes()
    ends = (16 * beliefs.indptr.astype(np.int64)).tolist()
    return [text[first:end] for first, end in pairwise(ends)]
